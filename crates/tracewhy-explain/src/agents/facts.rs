//! What surrounds the figures of agent results, as labelled lines.

use tracewhy_model::{Notation, counted};
use tracewhy_report::shorten;

use crate::{AgentFindings, Outcome, RunSet, Standing, TaskList};

/// The most columns of a task's name.
const TASK_COLUMNS: usize = 32;

/// Each line with its label. A list of tasks names no more than `names`.
pub(crate) fn facts(findings: &AgentFindings, names: usize) -> Vec<(&'static str, String)> {
    let (before, after) = (findings.sides.baseline.as_ref(), &findings.sides.candidate);
    let both = |fact: &dyn Fn(&RunSet) -> Option<String>| match before {
        None => fact(after),
        Some(before) => match [before, after].map(fact) {
            [Some(old), Some(new)] if old == new => Some(format!("{old}, on each side")),
            [Some(old), Some(new)] => Some(format!("before, {old}; after, {new}")),
            [old, new] => {
                (old.map(|it| format!("before, {it}"))).or(new.map(|it| format!("after, {it}")))
            }
        },
    };
    let score = |set: &RunSet| {
        let (score, notation) = (set.score.as_ref()?, findings.notation);
        let [low, high] = notation.pair(score.interval);
        Some(format!(
            "{} (95% interval {low} to {high})",
            notation.value(score.mean)
        ))
    };
    // The comparison leaves out the tasks that one side lacks, which the harness's own figure has.
    let is_shown = |outcome: &Outcome| {
        let shown = |mean| findings.notation.value(mean);
        let means = [before, Some(after)].map(|set| Some(shown(set?.score.as_ref()?.mean)));
        means == [outcome.effect.baseline, outcome.effect.candidate].map(|it| Some(shown(it)))
    };
    let score = both(&score).filter(|_| !findings.outcome.as_ref().is_some_and(is_shown));
    let broken = findings.metrics.iter().find_map(|metric| {
        let (broken, subject) = (metric.outcome.broken_tasks.as_ref()?, &metric.subject);
        let (tasks, p) = (
            tasks(&broken.tasks, names)?,
            Notation::p_value(broken.p_value),
        );
        Some(format!(
            "{tasks} from always passing to always failing by {subject}, {p}"
        ))
    });
    let hidden = findings
        .matrix
        .as_ref()
        .and_then(|it| tasks(&it.hidden_tasks, names));
    let facts = [
        (
            if findings.outcome.is_some() {
                "All tasks"
            } else {
                "Score"
            },
            score,
        ),
        ("Test", test(findings)),
        ("Detectable", detectable(findings)),
        ("Runs", both(&|set| Some(size(set)))),
        ("Broken", broken),
        ("pass^k", both(&pass_k)),
        ("Flaky", both(&|set| tasks(&set.flaky_tasks, names))),
        ("Unmatched", both(&|set| tasks(&set.unmatched_tasks, names))),
        (
            "Hidden slips",
            hidden.map(|it| format!("in passes of {it}")),
        ),
    ];
    facts
        .into_iter()
        .filter_map(|(label, text)| Some((label, text?)))
        .collect()
}

fn test(findings: &AgentFindings) -> Option<String> {
    let outcome = findings.outcome.as_ref()?;
    Some(match outcome.gained.zip(outcome.lost) {
        Some((gained, lost)) => format!(
            "{}: {} gained, {lost} lost",
            outcome.method,
            counted(gained, "task")
        ),
        None => outcome.method.clone(),
    })
}

fn detectable(findings: &AgentFindings) -> Option<String> {
    let outcome = findings
        .outcome
        .as_ref()
        .filter(|it| it.effect.standing != Standing::TooFew)?;
    let size = findings.notation.size(outcome.detectable);
    Some(format!("a change of {size} or more (80% power)"))
}

fn size(set: &RunSet) -> String {
    let mishaps = [
        (set.crashed, "crashed"),
        (set.limited, "at a limit"),
        (set.unscored, "unscored"),
        (set.invalid, "invalid"),
    ];
    let mishaps = mishaps.into_iter().filter(|&(runs, _)| runs > 0);
    let mishaps: Vec<_> = mishaps
        .map(|(runs, what)| format!("{runs} {what}"))
        .collect();
    let size = format!(
        "{} of {}",
        counted(set.runs, "run"),
        counted(set.tasks, "task")
    );
    match mishaps.is_empty() {
        true => size,
        false => format!("{size} ({})", mishaps.join(", ")),
    }
}

fn pass_k(set: &RunSet) -> Option<String> {
    let chances: Vec<_> = set
        .pass_k
        .iter()
        .map(|&it| Notation::Percent.value(it))
        .collect();
    (!chances.is_empty()).then(|| format!("{} for k = 1 to {}", chances.join(", "), chances.len()))
}

fn tasks(list: &TaskList, most: usize) -> Option<String> {
    let mut names: Vec<_> = list
        .names
        .iter()
        .take(most)
        .map(|it| shorten(it, TASK_COLUMNS))
        .collect();
    if list.count > names.len() as u64 {
        names.push("…".to_owned());
    }
    (list.count > 0).then(|| format!("{} ({})", counted(list.count, "task"), names.join(", ")))
}
