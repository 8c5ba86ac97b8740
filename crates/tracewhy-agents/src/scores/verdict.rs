//! From the tests to a verdict, and its sentence.

use tracewhy_explain::{AgentFindings, Effect, GroupScore, Metric, Standing, Verdict};
use tracewhy_model::{Notation, Side, counted};

use super::design::{Design, LEVEL, Tested, standing};
use super::metrics::{TestedScore, has_broken_tasks};
use super::validity::ValidityThreat;

// Chance may give `worse` or `better` 5% of the time in all. A fall in the scores always has half of
// that. A rise has the other half, unless there are enough run errors to test: then it is split.
// These levels are two-sided, so each spends half its size.
/// What the tests of run errors (crashes, missing scores and limits) share. It lets
/// six new crashes against none be established.
const RUN_ERROR_LEVEL: f64 = 0.04;
/// What is then left for a rise in the score.
const RISE_LEVEL: f64 = LEVEL - RUN_ERROR_LEVEL;

const MORE: &str = "More tasks, or more repeats of each, on both sides.";

/// The tests that a verdict rests on.
pub(super) struct Tests<'a> {
    /// The headline first. Empty if a side has no scores.
    pub(super) scores: Vec<TestedScore<'a>>,
    pub(super) crashes: Option<Tested>,
    pub(super) missing: Option<Tested>,
    pub(super) limits: Option<Tested>,
    /// Whether a rise in crashes rests on runs that the harness marks as invalid, as it does when
    /// a provider or a sandbox is at fault.
    pub(super) are_crashes_invalid: bool,
}

/// The verdict, its sentence, and what would settle it.
type Decision = (Verdict, String, Option<String>);

/// One thing that got worse, or may have.
struct Harm<'a> {
    subject: &'a str,
    effect: &'a Effect,
    notation: Notation,
    /// How many times as many runs would establish it.
    growth: f64,
}

impl Tests<'_> {
    /// Divides the error rate among the tests that could reach it (Tarone, 1990).
    pub(super) fn share_error_rate(&mut self) {
        let limits = self.limits.as_mut().filter(|_| self.scores.is_empty());
        let run_errors = [self.crashes.as_mut(), self.missing.as_mut(), limits];
        let run_errors: Vec<_> = run_errors.into_iter().flatten().collect();
        let least = run_errors
            .iter()
            .map(|test| test.difference.least_by_values);
        let live = least.filter(|&p| p <= RUN_ERROR_LEVEL).count();
        for Tested { effect, .. } in run_errors {
            if effect.standing == Standing::Established && effect.difference > 0.0 {
                effect.standing = standing(effect.p_value, RUN_ERROR_LEVEL / live.max(1) as f64);
            }
        }
        if let Some(TestedScore { metric, .. }) = self.scores.first_mut().filter(|_| live > 0)
            && metric.outcome.effect.standing == Standing::Established
            && metric.harm() < 0.0
        {
            metric.outcome.effect.standing = standing(metric.corrected_p_value, RISE_LEVEL);
        }
    }

    /// A harm that is split between lost tasks and run errors may escape each test by itself.
    pub(super) fn doubt_run_errors(&mut self) {
        for Tested { effect, .. } in [&mut self.crashes, &mut self.missing].into_iter().flatten() {
            if effect.standing == Standing::WithinChance && effect.difference > 0.0 {
                effect.standing = Standing::Borderline;
            }
        }
    }

    fn gating(&self) -> impl Iterator<Item = &TestedScore<'_>> {
        self.scores.iter().filter(|score| score.metric.gates)
    }

    /// The harms of one standing. What a limit cost is in the score, if there is one.
    fn harms(&self, wanted: Standing) -> Vec<Harm<'_>> {
        let growth =
            |test: &Tested, level| test.difference.power.growth(test.effect.difference, level);
        let scores = self.gating().filter(|score| score.metric.harm() > 0.0);
        let scores = scores.map(|score| Harm {
            subject: &score.metric.subject,
            effect: &score.metric.outcome.effect,
            notation: score.metric.notation,
            growth: growth(&score.tested, score.level),
        });
        let limits = self.limits.as_ref().filter(|_| self.scores.is_empty());
        let run_errors = [
            (
                "crashes",
                self.crashes.as_ref().filter(|_| !self.are_crashes_invalid),
            ),
            ("runs without a score", self.missing.as_ref()),
            ("runs that hit a limit", limits),
        ];
        let run_errors = run_errors.into_iter().filter_map(|(subject, test)| {
            test.filter(|it| it.effect.difference > 0.0)
                .map(|test| Harm {
                    subject,
                    effect: &test.effect,
                    notation: Notation::Percent,
                    growth: growth(test, RUN_ERROR_LEVEL),
                })
        });
        let all = scores.chain(run_errors);
        all.filter(|harm| harm.effect.standing == wanted).collect()
    }

    /// The first score whose broken tasks are a harm, in words.
    fn broken(&self) -> Option<String> {
        self.gating().find_map(|TestedScore { metric, .. }| {
            let broken = metric.outcome.broken_tasks.iter().find(|it| it.is_harm)?;
            let (tasks, change) = (broken.clause(), change(metric));
            Some(format!(
                "{tasks}; {change}, which is not established for the suite as a whole"
            ))
        })
    }
}

fn described(harms: &[Harm<'_>], design: &Design) -> String {
    let phrases = harms.iter().enumerate().map(|(index, harm)| match index {
        0 => moved_over_tasks(harm.subject, harm.effect, harm.notation),
        _ => moved(harm.subject, harm.effect, harm.notation),
    });
    Vec::from_iter(phrases).join(", and ") + unpaired(design)
}

pub(super) fn decide(
    design: &Design,
    tests: &Tests,
    findings: &AgentFindings,
    threat: Option<&ValidityThreat>,
) -> Decision {
    let headline = tests.scores.first();
    if let Some(threat) = threat.filter(|threat| threat.is_total) {
        return inconclusive(threat.what.clone(), threat.needed);
    }
    let harms = tests.harms(Standing::Established);
    if !harms.is_empty() {
        return (
            Verdict::Worse,
            format!("Worse: {}", described(&harms, design)),
            None,
        );
    }
    if let Some(crashes) = tests.crashes.as_ref().filter(|_| tests.are_crashes_invalid) {
        let change = moved_over_tasks("crashes", &crashes.effect, Notation::Percent);
        let why = format!("{change}, but the harness marks those runs as invalid");
        return inconclusive(why, "Valid scores for those runs: run them again.");
    }
    let Some(score) = headline else {
        return match threat {
            Some(ValidityThreat { what, needed, .. }) => inconclusive(what.clone(), needed),
            None => without_scores(findings),
        };
    };
    let (metric, effect) = (&score.metric, &score.metric.outcome.effect);
    let change = change(metric) + unpaired(design);
    if let Some(ValidityThreat { what, needed, .. }) = threat {
        return inconclusive(format!("{change}, but {what}"), needed);
    }
    if let Some(broken) = tests.broken() {
        return inconclusive(broken, "A fix for those tasks, or more tasks like them.");
    }
    if effect.standing == Standing::TooFew {
        return too_few(design, &score.tested, &change);
    }
    let doubts = tests.harms(Standing::Borderline);
    if let Some(growth) = doubts.iter().map(|harm| harm.growth).reduce(f64::min) {
        let why = format!(
            "{}, which chance could still explain",
            described(&doubts, design)
        );
        return inconclusive(why, &more_runs(design, growth));
    }
    if effect.standing == Standing::WithinChance || metric.harm() == 0.0 {
        return no_harm(tests, &change, findings);
    }
    improvement(design, score, &change)
}

fn improvement(design: &Design, score: &TestedScore, change: &str) -> Decision {
    let (metric, effect) = (&score.metric, &score.metric.outcome.effect);
    if metric.corrected_p_value > LEVEL {
        let growth = score
            .tested
            .difference
            .power
            .growth(effect.difference, score.level);
        let why = format!("{change}, which chance could still explain");
        return inconclusive(why, &more_runs(design, growth));
    }
    let holds = |Tested { effect, .. }| {
        effect.p_value <= LEVEL && metric.direction.harm(effect.difference) < 0.0
    };
    if !design.test_at_worst().is_some_and(holds) {
        return inconclusive(
            format!(
                "{change}, but no gain is established once the candidate's crashed, unscored and \
                 missing runs count as failures"
            ),
            "A score for the candidate on every task: run again those that crashed or are missing.",
        );
    }
    match effect.standing {
        Standing::Established => (Verdict::Better, format!("Better: {change}"), None),
        _ => inconclusive(
            format!(
                "{change}, which chance could still explain, as crashes and missing scores are tested too"
            ),
            MORE,
        ),
    }
}

/// How many more runs it takes to have `growth` times as many.
fn more_runs(design: &Design, growth: f64) -> String {
    let runs = design.runs.side(Side::Candidate).count() as f64;
    let more = ((growth - 1.0) * runs).max(runs / 10.0);
    // The estimate is rough, so it is rounded up to two digits.
    let unit = 10_f64.powf((more.log10().floor() - 1.0).max(0.0));
    let more = counted(((more / unit).ceil() * unit) as u64, "more run");
    let how = match &design.cluster_field {
        Some(field) => format!("on tasks with new values of {field}"),
        None => "on new tasks, or as repeats if results vary between runs".to_owned(),
    };
    format!("About {more} on each side, {how}. That gives 80% power for a change of this size.")
}

pub(super) fn narrow_fall(metric: &Metric) -> Decision {
    inconclusive(
        format!(
            "{}, which is not established for the suite as a whole",
            change(metric)
        ),
        "A fix for the cause, or more tasks like those that it touches.",
    )
}

fn inconclusive(why: String, needed: &str) -> Decision {
    let sentence = format!("Inconclusive: {why}");
    (Verdict::Inconclusive, sentence, Some(needed.to_owned()))
}

fn unpaired(design: &Design) -> &'static str {
    match design.is_paired {
        true => "",
        false => " (unpaired, as the tasks differ)",
    }
}

fn without_scores(findings: &AgentFindings) -> Decision {
    let candidate = &findings.sides.candidate;
    let baseline = findings
        .sides
        .baseline
        .as_ref()
        .filter(|side| side.runs > 0);
    let Some(baseline) = baseline.filter(|_| candidate.runs > 0) else {
        return inconclusive("one side has no runs".to_owned(), "Runs on both sides.");
    };
    let why = match (&baseline.score, &candidate.score) {
        (None, None) => "the runs have no scores",
        (None, _) => "the baseline has no scores",
        (_, None) => "the candidate has no scores",
        _ => "no task has a score on both sides",
    };
    let needed = "A score for each run of both sides, in the log or in a table beside it.";
    inconclusive(why.to_owned(), needed)
}

fn too_few(design: &Design, score: &Tested, change: &str) -> Decision {
    let (units, few) = match &design.cluster_field {
        Some(field) => (
            format!("values of {field}"),
            counted(score.clusters, "cluster"),
        ),
        None => ("tasks".to_owned(), "so few".to_owned()),
    };
    // The least numbers at which the exact tests can give p ≤ 0.05.
    let needed = match design.is_paired {
        true => format!(
            "At least 6 {units} with a score on both sides, and dozens to see a moderate change."
        ),
        false => format!(
            "At least 4 {units} with a score on each side, and dozens to see a moderate change."
        ),
    };
    inconclusive(
        format!("{change}, but no significance test is possible with {few}"),
        &needed,
    )
}

/// `NoChange`, or `Changed` if a score or some tasks moved significantly, though not for the worse.
fn no_harm(tests: &Tests, change: &str, findings: &AgentFindings) -> Decision {
    let headline = &tests.scores[0].metric;
    let effect = &headline.outcome.effect;
    let is_moved = |metric: &&Metric| metric.outcome.effect.standing == Standing::Established;
    let mut sentence = change.to_owned();
    if effect.standing == Standing::WithinChance {
        sentence += if effect.difference == 0.0 {
            ""
        } else {
            ", which is within chance"
        };
        let size = findings.notation.size(headline.outcome.detectable);
        sentence += &format!("; a change of up to {size} could have been missed");
    }
    let metrics = || tests.scores.iter().map(|score| &score.metric);
    for metric in metrics().skip(1).filter(is_moved) {
        sentence += &format!(
            "; {}",
            moved(&metric.subject, &metric.outcome.effect, metric.notation)
        );
        sentence += if metric.gates {
            ""
        } else {
            ", but does not gate"
        };
    }
    let swapped = metrics().find(|metric| has_broken_tasks(metric));
    if let Some(broken) = swapped.and_then(|metric| metric.outcome.broken_tasks.as_ref()) {
        sentence += &format!("; {}, and {} the other way", broken.clause(), broken.fixed);
    }
    let fallen = findings.groups.iter().find(|group| {
        matches!(&group.score, GroupScore::Compared { effect, .. }
            if effect.standing == Standing::Established && headline.direction.harm(effect.difference) > 0.0)
    });
    if let Some(group) = fallen {
        sentence += &format!(
            "; it did get worse where {} is {}",
            group.field, group.value
        );
    }
    let baseline = findings.sides.baseline.as_ref();
    let scored = baseline.and_then(|side| side.score.as_ref());
    let lacking = scored.map_or(0, |all| all.tasks.saturating_sub(effect.tasks));
    if lacking > 0 {
        sentence += &format!(
            "; the candidate has no score on {}",
            counted(lacking, "more task")
        );
    }
    match swapped.is_some_and(|it| it.gates) || metrics().filter(is_moved).any(|it| it.gates) {
        true => (Verdict::Changed, format!("Changed: {sentence}"), None),
        false => (
            Verdict::NoChange,
            format!("No change established: {sentence}"),
            None,
        ),
    }
}

fn change(metric: &Metric) -> String {
    moved_over_tasks(&metric.subject, &metric.outcome.effect, metric.notation)
}

fn moved(subject: &str, effect: &Effect, notation: Notation) -> String {
    let [from, to] = notation.pair([effect.baseline, effect.candidate]);
    match effect.difference {
        _ if from == to => format!("{subject} stayed at {from}"),
        ..0.0 => format!("{subject} fell from {from} to {to}"),
        _ => format!("{subject} rose from {from} to {to}"),
    }
}

fn moved_over_tasks(subject: &str, effect: &Effect, notation: Notation) -> String {
    let tasks = counted(effect.tasks, "task");
    format!("{} over {tasks}", moved(subject, effect, notation))
}
