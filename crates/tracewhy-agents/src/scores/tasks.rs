//! Each task by itself: its status, and the tasks that broke outright.

use std::collections::BTreeMap;

use tracewhy_explain::{BrokenTasks, TaskOutcome, TaskStatus};
use tracewhy_model::{Evidence, Side, counted};
use tracewhy_stats::{Stratum, sign_flip, stratified_rise};
use tracewhy_summary::{Entry, Task};

use super::design::{Design, ROUNDING, SIDES};
use super::scale::{Scale, extent};
use crate::query::with_counts;

/// The runs of a task on one side that have a score.
fn scored<'a>(
    design: &'a Design,
    scale: Scale<'a>,
    task: &Task,
    side: Side,
) -> impl Iterator<Item = &'a Entry> + Clone {
    let runs = design.runs.entries()[task.side(side)].iter();
    runs.filter(move |run| scale.score.of(&run.head).is_some())
}

/// How many scored runs of a task passed and how many failed, on each side.
fn tallies(design: &Design, scale: Scale, task: &Task) -> [[usize; 2]; 2] {
    SIDES.map(|side| {
        let runs = scored(design, scale, task, side);
        let count = |passed| {
            let alike = |run: &&Entry| scale.has_passed(&run.head) == Some(passed);
            runs.clone().filter(alike).count()
        };
        [count(true), count(false)]
    })
}

pub(super) fn outcomes(design: &Design) -> Vec<TaskOutcome> {
    let outcome = |task: &Task| {
        let [baseline, candidate] = SIDES.map(|side| {
            let runs = design.runs.entries()[task.side(side)].iter();
            let values = Vec::from_iter(runs.filter_map(&design.headline.value));
            (!values.is_empty()).then(|| tracewhy_stats::mean(&values))
        });
        TaskOutcome {
            id: design.runs.name(task).to_owned(),
            baseline,
            candidate,
            status: status(design, task),
        }
    };
    design.runs.tasks().iter().map(outcome).collect()
}

fn status(design: &Design, task: &Task) -> Option<TaskStatus> {
    let scale = design.scale;
    let [before, after] = SIDES.map(|side| {
        extent(scored(design, scale, task, side).filter_map(|run| scale.merit(&run.head)))
    });
    let is_compared = [before, after].iter().all(|[low, high]| low <= high);
    let is_below = |high: f64, low: f64| is_compared && low - high > ROUNDING * low.abs();
    let is_flaky = |tally: &[usize; 2]| !tally.contains(&0);
    match () {
        () if is_below(after[1], before[0]) => Some(TaskStatus::Lost),
        () if is_below(before[1], after[0]) => Some(TaskStatus::Gained),
        () if tallies(design, scale, task).iter().any(is_flaky) => Some(TaskStatus::Flaky),
        () => is_compared.then_some(TaskStatus::Same),
    }
}

/// The tasks whose repeats all passed and now all fail, with an uncorrected p-value.
///
/// A test of the mean over tasks cannot establish a few such tasks, however often they are
/// repeated. This one relabels the runs within each task, as the sides are alike if nothing changed.
/// With clusters, whose runs may share their luck, it flips the sign of each cluster instead.
pub(super) fn broken(design: &Design, scale: Scale) -> Option<BrokenTasks> {
    let (mut names, mut fixed, mut strata) = (Vec::new(), 0, Vec::new());
    let mut by_cluster = BTreeMap::<usize, f64>::new();
    for (task, cluster) in design.runs.tasks().iter().zip(&design.clusters) {
        let [before, after] = tallies(design, scale, task);
        let [old, new] = [before, after].map(|[passed, failed]| passed + failed);
        if !design.is_paired || old.min(new) < 2 {
            continue;
        }
        let is_broken = before[1] == 0 && after[0] == 0;
        let is_fixed = before[0] == 0 && after[1] == 0;
        names.extend(is_broken.then(|| design.runs.name(task)));
        fixed += u64::from(is_fixed);
        *by_cluster.entry(*cluster).or_default() += f64::from(is_broken) - f64::from(is_fixed);
        if before[0] + after[0] == old {
            let ways = (1..=new).map(|k| (old + k) as f64 / k as f64).product();
            strata.push(Stratum::one_in(ways, is_broken));
        }
    }
    let count = Some(names.len() as u64).filter(|&count| count > 0)?;
    let mut p_value = stratified_rise(&strata).p;
    if design.cluster_field.is_some() {
        p_value = p_value.max(sign_flip(&Vec::from_iter(by_cluster.into_values())) / 2.0);
    }
    Some(BrokenTasks {
        tasks: names.into_iter().collect(),
        fixed,
        p_value,
        is_harm: false,
        evidence: vec![claim(scale, count, fixed)],
    })
}

fn claim(scale: Scale, broken: u64, fixed: u64) -> Evidence {
    let claim = format!(
        "By {}, {} went from always passing to always failing, and {fixed} the other way.",
        scale.score.name,
        counted(broken, "task")
    );
    let sql = format!(
        "SELECT count(*) FILTER (baseline = 0 AND candidate = 1) AS broken,\n  \
         count(*) FILTER (baseline = 1 AND candidate = 0) AS fixed\nFROM (\n  \
         SELECT avg(fails) FILTER (side = 'baseline') AS baseline,\n    \
         avg(fails) FILTER (side = 'candidate') AS candidate\n  \
         FROM (SELECT task, side, ({})::INTEGER AS fails FROM runs WHERE {} IS NOT NULL)\n  \
         GROUP BY task\n  \
         HAVING count(*) FILTER (side = 'baseline') > 1 AND count(*) FILTER (side = 'candidate') > 1)",
        scale.failure_in_sql(),
        scale.sql()
    );
    with_counts(claim, sql, &[("broken", broken), ("fixed", fixed)])
}
