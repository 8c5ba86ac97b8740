//! Many blamed runs, grouped by cause.

use std::collections::BTreeMap;

use tracewhy_model::counted;

use crate::results::{Blame, BlamedRun, CauseGroup};

const UNCLEAR: &str = "unclear";

/// Groups the runs by the signal and the tool or agent of the step that stands out in each.
pub fn summarise(runs: Vec<BlamedRun>) -> Blame {
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (index, run) in runs.iter().enumerate() {
        let key = run.candidates.first().map(|first| match run.stands_out {
            true => (
                first.cause,
                first.tool.as_ref().unwrap_or(&first.agent).clone(),
            ),
            false => (UNCLEAR, String::new()),
        });
        key.into_iter()
            .for_each(|key| groups.entry(key).or_default().push(index));
    }
    let group = |((cause, component), runs)| CauseGroup {
        cause,
        component,
        runs,
    };
    let mut blame = Blame {
        groups: groups.into_iter().map(group).collect(),
        ..Blame::default()
    };
    blame
        .groups
        .sort_by_key(|it| (it.cause == UNCLEAR, std::cmp::Reverse(it.runs.len())));
    let blamed = runs.iter().filter(|run| run.step.is_some()).count();
    let clear = runs.iter().filter(|run| run.stands_out).count();
    let all = counted(runs.len() as u64, "run");
    let commonest = blame.groups.first().filter(|group| group.cause != UNCLEAR);
    blame.summary = match (&runs[..], commonest) {
        ([only], _) => only.summary.clone(),
        _ if blamed == 0 => {
            format!("None of the {all} has a step to blame: each passed, or is too short.")
        }
        (_, None) => format!("Of {all}, {blamed} have a likeliest step, but none stands out."),
        (_, Some(group)) => format!(
            "Of {all}, {blamed} have a likeliest step, and it stands out in {clear}. The commonest cause is at {} ({}), in {}.",
            group.component,
            group.cause.replace('_', " "),
            counted(group.runs.len() as u64, "run")
        ),
    };
    blame.runs = runs;
    blame
}
