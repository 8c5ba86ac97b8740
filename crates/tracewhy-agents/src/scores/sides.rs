//! Each set of runs by itself.

use tracewhy_explain::{RunSet, Sides};
use tracewhy_model::run::{ChosenBy, Ending};
use tracewhy_model::{Direction, Evidence, Figure, Notation, Row, Side, counted};
use tracewhy_stats::all_pass;
use tracewhy_summary::{Entry, Task};

use super::design::{Design, SIDES};
use super::measure::{UNSCORED, is_unscored, measures};
use crate::query::with_counts;

/// The columns of pass^k. Few evaluations repeat a task more often than this.
const PASS_K: [&str; 8] = [
    "pass_1", "pass_2", "pass_3", "pass_4", "pass_5", "pass_6", "pass_7", "pass_8",
];
/// A warning names no more tasks than this.
const MOST_NAMED: usize = 5;

pub(super) fn describe(design: &Design, side: Side) -> RunSet {
    let runs = design.runs;
    let count = |test: fn(&Entry) -> bool| runs.side(side).filter(|e| test(e)).count() as u64;
    let tasks = || runs.tasks().iter().filter(|t| !t.side(side).is_empty());
    let is_compared = runs.side(Side::Baseline).next().is_some();
    let unmatched = tasks().filter(|task| is_compared && !task.is_paired());
    let mut set = RunSet {
        runs: count(|_| true),
        tasks: tasks().count() as u64,
        crashed: count(|entry| entry.head.ending == Ending::Crashed),
        limited: count(|entry| entry.head.ending == Ending::Limit),
        unscored: count(is_unscored),
        invalid: count(|entry| entry.head.is_invalid),
        unmatched_tasks: unmatched.map(|task| runs.name(task)).collect(),
        ..RunSet::default()
    };
    let name = side.name();
    let subject = match is_compared {
        true => format!("The {name}"),
        false => "The input".to_owned(),
    };
    set.evidence.push(counts(&set, &subject, name));
    set.evidence.extend(about_tasks(
        set.unmatched_tasks.count,
        |tasks| format!("{subject} has {tasks} that the other side lacks."),
        &format!("FROM (SELECT task FROM runs GROUP BY task HAVING bool_and(side = '{name}'))"),
    ));
    if design.has_scores(side) {
        set.score = design.mean(&design.everything(), side);
        set.measures = Vec::from_iter(measures(runs.side(side)).into_iter().cloned());
        if design.scale.is_pass_fail() {
            reliability(design, side, &subject, &mut set);
        }
    }
    set
}

/// A claim about the tasks that a query's `source` selects, if there are any.
fn about_tasks(count: u64, claim: impl Fn(String) -> String, source: &str) -> Option<Evidence> {
    let sql = format!("SELECT count(*) AS tasks\n{source}");
    (count > 0).then(|| with_counts(claim(counted(count, "task")), sql, &[("tasks", count)]))
}

fn counts(set: &RunSet, subject: &str, side: &str) -> Evidence {
    let claim = format!(
        "{subject} has {} of {}: {} crashed, {} hit a limit, and {} ended in another way with no score.",
        counted(set.runs, "run"),
        counted(set.tasks, "task"),
        set.crashed,
        set.limited,
        set.unscored
    );
    let sql = format!(
        "SELECT count(*) AS runs, count(DISTINCT task) AS tasks,\n  \
         count(*) FILTER (ending = 'crashed') AS crashed,\n  \
         count(*) FILTER (ending = 'limit') AS limited,\n  \
         count(*) FILTER ({UNSCORED}) AS unscored\n\
         FROM runs WHERE side = '{side}'"
    );
    let row = [
        ("runs", set.runs),
        ("tasks", set.tasks),
        ("crashed", set.crashed),
        ("limited", set.limited),
        ("unscored", set.unscored),
    ];
    with_counts(claim, sql, &row)
}

/// Adds the flaky tasks and pass^k. Every k is over the same tasks, so that the figures compare.
fn reliability(design: &Design, side: Side, subject: &str, set: &mut RunSet) {
    let runs = design.runs;
    let tally = |task: &Task| {
        let entries = runs.entries()[task.side(side)].iter();
        let scored = entries.filter(|entry| entry.head.score.is_some());
        let passed = scored.filter_map(|entry| design.scale.has_passed(&entry.head));
        let (passes, tries) = passed.fold((0, 0), |(p, t), passed| (p + u64::from(passed), t + 1));
        (tries > 0).then_some((runs.name(task), passes, tries))
    };
    let mut tallies: Vec<(&str, u64, u64)> = runs.tasks().iter().filter_map(tally).collect();
    let flaky = tallies
        .iter()
        .filter(|(_, passes, tries)| (1..*tries).contains(passes));
    set.flaky_tasks = flaky.map(|&(name, ..)| name).collect();
    let per_task = format!(
        "FROM (\n  SELECT sum({}) AS passes, count(score) AS tries\n  \
         FROM runs WHERE side = '{}' GROUP BY task)",
        match design.scale.direction() {
            Direction::Lower => "1 - score",
            _ => "score",
        },
        side.name()
    );
    set.evidence.extend(about_tasks(
        set.flaky_tasks.count,
        |tasks| format!("{subject} both passes and fails {tasks}."),
        &format!("{per_task}\nWHERE passes > 0 AND passes < tries"),
    ));

    let mut tries: Vec<u64> = tallies.iter().map(|&(.., tries)| tries).collect();
    tries.sort_unstable();
    let median = tries.get(tries.len().saturating_sub(1) / 2).copied();
    let Some(most @ 2..) = median.map(|tries| tries.min(PASS_K.len() as u64)) else {
        return;
    };
    tallies.retain(|&(.., tries)| tries >= most);
    let tasks = tallies.len() as u64;
    let mut row = Row::from([("tasks", Figure::Count(tasks))]);
    let (mut columns, mut chance, mut stated) =
        (String::new(), "passes / tries".to_owned(), vec![]);
    for (k, column) in (1..=most).zip(PASS_K) {
        let chances = tallies
            .iter()
            .map(|&(_, passes, tries)| all_pass(passes, tries, k));
        let mean = chances.sum::<f64>() / tasks as f64;
        set.pass_k.push(mean);
        row.insert(column, Figure::Number(mean));
        stated.push(format!("pass^{k} {}", Notation::Plain.value(mean)));
        columns += &format!(",\n  avg({chance}) AS {column}");
        chance += &format!(" * (passes - {k}) / (tries - {k})");
    }
    set.evidence.push(Evidence::new(
        format!(
            "{subject} has {}, over {} with at least {most} scored runs.",
            stated.join(", "),
            counted(tasks, "task")
        ),
        format!("SELECT count(*) AS tasks{columns}\n{per_task}\nWHERE tries >= {most}"),
        vec![row],
    ));
}

/// What was left out of a comparison, and what weakens it.
pub(super) fn warnings(design: &Design, sides: &Sides) -> Vec<String> {
    let mut warnings = Vec::new();
    let Some(baseline) = &sides.baseline else {
        return warnings;
    };
    if !design.is_paired && baseline.runs > 0 && sides.candidate.runs > 0 {
        warnings.push(
            "the two sides share few tasks or none, so the tests are unpaired, and a difference \
             may come from the tasks themselves; give both sides the same task ids"
                .to_owned(),
        );
    }
    for (side, set) in SIDES.into_iter().zip([baseline, &sides.candidate]) {
        let name = side.name();
        if design.is_paired && set.unmatched_tasks.count > 0 {
            warnings.push(format!(
                "left out {} that only the {name} ran: {}",
                counted(set.unmatched_tasks.count, "task"),
                set.unmatched_tasks.listed(MOST_NAMED)
            ));
        }
        let runs = design.runs.side(side);
        let left_out = runs
            .filter(|e| e.head.score.is_none() && !e.head.is_invalid)
            .count() as u64;
        if set.score.is_some() && left_out > 0 {
            warnings.push(format!(
                "the {name}'s score leaves out {} without one, of which {} crashed",
                counted(left_out, "run"),
                left_out - set.unscored
            ));
        }
    }
    warnings
}

/// How the headline score was come by, where the logs left that open.
pub(super) fn score_warnings(design: &Design) -> Vec<String> {
    let heads = || design.runs.entries().iter().map(|run| &run.head);
    let (scores, mut warnings) = (design.runs.scores(), Vec::new());
    if scores.len() > 1 && heads().any(|head| head.chosen_by == ChosenBy::Nobody) {
        warnings.push(format!(
            "no score has a usual name for the main one, so `{}` is shown first; --field \
             score=NAME chooses one",
            scores[0].name
        ));
    }
    if scores[0].is_direction_assumed {
        warnings.push(format!(
            "`{0}` is taken to be better when higher; --lower-is-better {0} or --higher-is-better \
             {0} says which",
            scores[0].name
        ));
    }
    let imputed = heads().filter(|head| head.is_imputed).count() as u64;
    if imputed > 0 {
        let runs = counted(imputed, "run");
        warnings.push(format!(
            "{runs} hit a limit and got no score, which counts as 0"
        ));
    }
    warnings
}
