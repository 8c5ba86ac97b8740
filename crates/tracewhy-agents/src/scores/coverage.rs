//! What the runs hold, or lack, that the tests of their scores do not cover.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_explain::{AgentFindings, Effect, RunSet, Standing, TaskList};
use tracewhy_model::run::Ending;
use tracewhy_model::{
    Direction, Notation, Side, TOLERATED_GAP, Unchecked, counted, is_same_name,
    names_usage_or_setting,
};
use tracewhy_summary::{Entry, Score, Task};

use super::design::{Design, LEVEL, SIDES, Tested};
use super::measure::{Kind, USAGE};
use super::metrics::{MOST_SCORES, TestedScore};
use super::scale::extent;

/// A label with more values than this is free text.
const MOST_CATEGORIES: usize = 12;
/// Crashes have a test of their own, but past this share of the runs too little else was tested.
const MANY_CRASHES: f64 = 0.2;
const MOST_NAMED: usize = 4;
const SHARE: Kind = Kind::Score([0.0, 1.0], Direction::Unknown);

pub(super) fn unchecked(
    design: &Design,
    scores: &[TestedScore],
    findings: &AgentFindings,
) -> Vec<Unchecked> {
    let sides = &findings.sides;
    let of_sides = SIDES
        .iter()
        .zip(sides.baseline.iter().chain([&sides.candidate]));
    let mut all =
        Vec::from_iter(of_sides.flat_map(|(&side, set)| runs_left_out(design, side, set)));
    all.extend(uncompared_tasks(findings));
    all.extend(SIDES.iter().filter_map(|&side| pooled_models(design, side)));
    if let Some(headline) = scores.first() {
        // Once the user has chosen one score, no other can trip the gate.
        let all_gate = !design.is_score_chosen();
        let others = design.runs.scores().iter().skip(1).take(MOST_SCORES - 1);
        let mut of_others = Vec::from_iter(others.filter_map(|it| missing_values(design, it)));
        of_others.extend(scores.iter().skip(1).filter_map(unknown_direction));
        of_others.extend(excess_scores(design));
        of_others.extend(labels(design));
        of_others.extend(numeric_fields(design));
        for item in of_others.iter_mut().filter(|_| !all_gate) {
            item.needed = None;
        }
        all.extend(unknown_direction(headline).into_iter().chain(of_others));
    }
    all.extend(missing_usage(design));
    all.extend(behaviour(design));
    all
}

fn is_large(part: u64, all: u64) -> bool {
    part as f64 > TOLERATED_GAP * all as f64
}

fn runs_left_out(design: &Design, side: Side, set: &RunSet) -> Vec<Unchecked> {
    let name = side.name();
    let runs = |count, why: &str, needed: &str| {
        let what = format!("{} of the {name}", counted(count, "run"));
        (count > 0)
            .then(|| Unchecked::new(what, why).hiding_harm_if(is_large(count, set.runs), needed))
    };
    let only = set.unmatched_tasks.count;
    let unmatched = (design.is_paired && only > 0).then(|| {
        let what = format!("{only} of the {name}'s {}", counted(set.tasks, "task"));
        Unchecked::new(what, "the other side did not run them").hiding_harm_if(
            side == Side::Baseline && is_large(only, set.tasks),
            "The candidate's runs of those tasks, or a baseline without them.",
        )
    });
    let invalid = runs(
        set.invalid,
        "the harness marks their scores as invalid",
        "Valid scores for those runs: run them again.",
    );
    let unscored = runs(
        set.unscored,
        "they have no score",
        "A score for each run, in the log or in a table beside it.",
    );
    let is_lost = |Entry { head, .. }: &&Entry| {
        head.ending == Ending::Crashed && head.score.is_none() && !head.is_invalid
    };
    let lost = design.runs.side(side).filter(is_lost).count() as u64;
    let needed = "Runs that finish: fix what crashed them, and run them again.";
    let crashed = runs(lost, "they crashed and have no score", needed)
        .map(|it| it.hiding_harm_if(lost as f64 > MANY_CRASHES * set.runs as f64, needed));
    [invalid, unscored, crashed, unmatched]
        .into_iter()
        .flatten()
        .collect()
}

/// Runs of several models on one task are no repeats: a fall of one may hide behind another.
fn pooled_models(design: &Design, side: Side) -> Option<Unchecked> {
    let models = |task: &Task| {
        let runs = design.runs.entries()[task.side(side)].iter();
        BTreeSet::from_iter(
            runs.map(|run| run.model.as_str())
                .filter(|it| !it.is_empty()),
        )
    };
    let all = design
        .runs
        .tasks()
        .iter()
        .map(models)
        .filter(|it| !it.is_empty());
    let (mixed, single): (Vec<_>, Vec<_>) = all.partition(|models| models.len() > 1);
    let names: TaskList = mixed.first()?.iter().copied().collect();
    let what = format!("each model of the {} by itself", side.name());
    let why = format!(
        "the runs of {} are pooled as repeats",
        names.listed(MOST_NAMED)
    );
    let needed = "The logs of one model on each side.";
    Some(Unchecked::new(what, why).hiding_harm_if(mixed.len() > single.len(), needed))
}

fn uncompared_tasks(findings: &AgentFindings) -> Option<Unchecked> {
    let (all, compared) = (
        findings.sides.candidate.tasks,
        findings.outcome.as_ref()?.effect.tasks,
    );
    (2 * compared < all).then(|| {
        let what = format!("{} of the candidate's {all} tasks", all - compared);
        Unchecked::new(what, "they lack a score on one side")
            .hiding_harm("Scores for the same tasks on both sides.")
    })
}

/// A further score that one side logs for fewer of its scored runs than the other.
fn missing_values(design: &Design, score: &Score) -> Option<Unchecked> {
    let has = |run: &Entry| score.of(&run.head).is_some();
    let runs = design.runs;
    let is_absent = SIDES.map(|side| !runs.side(side).any(has));
    // Tasks that one side lacks are told of elsewhere, unless the score goes with them.
    let is_counted =
        |task: &&Task| task.is_paired() || !design.is_paired || is_absent != [false; 2];
    let [before, after] = SIDES.map(|side| {
        let all = runs.tasks().iter().filter(is_counted);
        let all = all.flat_map(|task| &runs.entries()[task.side(side)]);
        share(
            all.filter(|run| run.head.score.is_some() && !run.head.is_imputed),
            has,
        )
    });
    let name = &score.name;
    ((before - after).abs() > TOLERATED_GAP && !score.is_view || is_absent != [false; 2]).then(
        || {
            let needed =
                format!("{name} in the candidate too, or --field score=NAME to gate on one score.");
            Unchecked::new(format!("the score {name}"), logged_in([before, after]))
                .hiding_harm_if(before > after, needed)
        },
    )
}

fn share<'a>(runs: impl Iterator<Item = &'a Entry> + Clone, holds: impl Fn(&Entry) -> bool) -> f64 {
    runs.clone().filter(|run| holds(run)).count() as f64 / runs.count().max(1) as f64
}

fn logged_in(shares: [f64; 2]) -> String {
    let [before, after] = shares.map(|share| Notation::Percent.value(share));
    format!("it is logged in {before} of the baseline's runs and {after} of the candidate's")
}

fn directions(name: &str) -> String {
    format!(
        "--higher-is-better {name} or --lower-is-better {name}, or --field score=NAME to gate on one score."
    )
}

/// A score that moved, and may have got worse.
fn unknown_direction(score: &TestedScore) -> Option<Unchecked> {
    let (metric, effect) = (&score.metric, &score.metric.outcome.effect);
    let has_moved = matches!(
        effect.standing,
        Standing::Established | Standing::Borderline
    );
    let [from, to] = metric.notation.pair([effect.baseline, effect.candidate]);
    let what = format!("the change in {} from {from} to {to}", metric.name);
    let why = "its name does not say whether higher is better";
    match metric.direction {
        _ if !has_moved => None,
        Direction::Unknown => Some(Unchecked::new(what, why).hiding_harm(directions(&metric.name))),
        // A fall trips the gate as it is, and a rise may be one of a harm.
        _ if score.scale.score.is_direction_assumed && metric.harm() < 0.0 => {
            let is_sure = effect.standing == Standing::Established;
            Some(Unchecked::new(what, why).hiding_harm_if(is_sure, directions(&metric.name)))
        }
        _ => None,
    }
}

fn excess_scores(design: &Design) -> Option<Unchecked> {
    let excess = design.runs.scores().len().saturating_sub(MOST_SCORES);
    let what = counted(excess as u64, "named score");
    let why = format!("only the {MOST_SCORES} that most runs have are compared");
    let needed = "Fewer scores, or --field score=NAME to gate on one.";
    (excess > 0).then(|| Unchecked::new(what, why).hiding_harm(needed))
}

/// The effect, if it is beyond chance after Bonferroni's correction for `tests`.
fn moved(tested: Option<Tested>, tests: usize) -> Option<Effect> {
    Some(tested?.effect).filter(|effect| effect.p_value * tests as f64 <= LEVEL)
}

/// Scores that are categories. If their shares moved, there is no telling whether for the worse.
fn labels(design: &Design) -> Vec<Unchecked> {
    let mut categories = BTreeMap::<&String, BTreeSet<&String>>::new();
    for (name, label) in design
        .runs
        .entries()
        .iter()
        .flat_map(|run| &run.head.labels)
    {
        categories.entry(name).or_default().insert(label);
    }
    let free_texts = categories
        .values_mut()
        .filter(|it| it.len() > MOST_CATEGORIES);
    free_texts.for_each(BTreeSet::clear);
    let tests = categories.values().map(BTreeSet::len).sum();
    let item = |(name, labels): (&&String, &BTreeSet<&String>)| {
        let first_moved = labels.iter().find_map(|&label| {
            let is_it = |run: &Entry| Some(f64::from(run.head.labels.get(*name)? == label));
            Some((label, moved(design.test_value(is_it, SHARE), tests)?))
        });
        let (what, why) = (format!("the score {name}"), "it is not a number");
        let Some((label, effect)) = first_moved else {
            return Unchecked::new(what, why);
        };
        let [from, to] = Notation::Percent.pair([effect.baseline, effect.candidate]);
        Unchecked::new(
            what,
            format!("{why}, and its value {label} went from {from} to {to} of the runs"),
        )
        .hiding_harm(format!(
            "A number for {name}, or --field score=NAME to gate on one score."
        ))
    };
    categories.iter().take(MOST_SCORES).map(item).collect()
}

/// Numeric fields that moved. One looks like a score if its values lie from 0 to 1 and vary within a
/// side, which those of a setting do not.
fn numeric_fields(design: &Design) -> Vec<Unchecked> {
    let runs = design.runs;
    let value = |run: &Entry, name: &str| match run.head.fields.get(name)?.as_str() {
        "true" | "True" => Some(1.0),
        "false" | "False" => Some(0.0),
        text => text.parse().ok().filter(|it: &f64| it.is_finite()),
    };
    let mut names = BTreeSet::from_iter(runs.entries().iter().flat_map(|it| it.head.fields.keys()));
    names.retain(|&name| {
        let mut holders = (runs.entries().iter()).filter(|run| run.head.fields.contains_key(name));
        !names_usage_or_setting(name)
            && !runs
                .scores()
                .iter()
                .any(|score| is_same_name(&score.name, name))
            && holders.all(|run| value(run, name).is_some())
    });
    let item = |name: &&String| {
        let extents = SIDES.map(|side| extent(runs.side(side).filter_map(|run| value(run, name))));
        let is_share = extents.iter().all(|&[low, high]| low >= 0.0 && high <= 1.0);
        let varies = extents.iter().any(|[low, high]| low < high);
        let kind = if is_share { SHARE } else { Kind::Amount };
        let tested = design.test_value(|run| value(run, name), kind);
        let effect = moved(tested, names.len())?;
        let [from, to] = Notation::Plain.pair([effect.baseline, effect.candidate]);
        let what = format!("the change in {name} from {from} to {to}");
        let why = "it may be a score, but the log does not say so";
        // Between different tasks, a property of the tasks moves too.
        let is_like_score = design.is_paired && is_share && varies;
        Some(Unchecked::new(what, why).hiding_harm_if(is_like_score, directions(name)))
    };
    names.iter().filter_map(item).collect()
}

/// Usage that some runs log and many others do not.
fn missing_usage(design: &Design) -> impl Iterator<Item = Unchecked> {
    USAGE.into_iter().filter_map(|(_, subject, value)| {
        let shares = SIDES.map(|side| share(design.runs.side(side), |run| value(run).is_some()));
        let is_partial = shares != [0.0; 2] && shares.iter().any(|it| 1.0 - it > TOLERATED_GAP);
        is_partial.then(|| Unchecked::new(format!("the {subject} of some runs"), logged_in(shares)))
    })
}

fn behaviour(design: &Design) -> Option<Unchecked> {
    let fingerprints = |side| Vec::from_iter(design.runs.side(side).map(|run| run.fingerprint));
    let is_silent = |side| {
        design
            .runs
            .side(side)
            .all(|run| run.calls == 0 && run.answer.is_none())
    };
    if SIDES.into_iter().any(is_silent) {
        let why = "the logs of one side or both hold no steps";
        return Some(Unchecked::new("the agent's behaviour", why));
    }
    (fingerprints(Side::Baseline) == fingerprints(Side::Candidate)).then(|| {
        let why = "its runs equal the baseline's in every detail";
        Unchecked::new("whether the candidate was run afresh", why)
    })
}
