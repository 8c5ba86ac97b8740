//! From the tests to a verdict, and its sentence.

use tracewhy_model::{AgentFindings, Effect, GroupScore, Notation, Standing, Verdict, counted};

use super::design::{Design, LEVEL, Tested, standing};
use super::flaws::Flaw;

// Chance may give `worse` or `better` 5% of the time in all. A fall in the score always has half of
// that. A rise has the other half, unless there are enough mishaps to test: then it is split.
// These levels are two-sided, so each spends half its size.
/// What the tests of mishaps share. It lets six new crashes against none be established.
const MISHAP_LEVEL: f64 = 0.04;
/// What is then left for a rise in the score.
const RISE_LEVEL: f64 = LEVEL - MISHAP_LEVEL;

/// The tests that a verdict rests on.
pub(super) struct Tests {
    pub(super) score: Option<Tested>,
    pub(super) crashes: Option<Tested>,
    pub(super) missing: Option<Tested>,
    pub(super) limits: Option<Tested>,
}

/// The verdict, its sentence, and what would settle it.
type Decision = (Verdict, String, Option<String>);

impl Tests {
    /// Divides the error rate among the tests that could reach it (Tarone, 1990).
    pub(super) fn share_error_rate(&mut self) {
        let limits = self.limits.as_mut().filter(|_| self.score.is_none());
        let mishaps = [self.crashes.as_mut(), self.missing.as_mut(), limits];
        let mishaps: Vec<_> = mishaps.into_iter().flatten().collect();
        let least = mishaps.iter().map(|test| test.difference.least_by_values);
        let live = least.filter(|&p| p <= MISHAP_LEVEL).count();
        let tighten = |test: &mut Tested, level| {
            if test.effect.standing == Standing::Established && test.effect.difference > 0.0 {
                test.effect.standing = standing(test.effect.p_value, level);
            }
        };
        for test in mishaps {
            tighten(test, MISHAP_LEVEL / live.max(1) as f64);
        }
        if let Some(score) = self.score.as_mut().filter(|_| live > 0) {
            tighten(score, RISE_LEVEL);
        }
    }

    /// A harm that is split between lost tasks and mishaps may escape each test by itself.
    pub(super) fn doubt_mishaps(&mut self) {
        for Tested { effect, .. } in [&mut self.crashes, &mut self.missing].into_iter().flatten() {
            if effect.standing == Standing::WithinChance && effect.difference > 0.0 {
                effect.standing = Standing::Borderline;
            }
        }
    }

    /// The harms of one standing, in words. A run at a limit is in the score, if there is one.
    fn harms(&self, notation: Notation, wanted: Standing) -> Option<String> {
        let limits = self.limits.as_ref().filter(|_| self.score.is_none());
        let all = [
            ("the score", self.score.as_ref(), notation, -1.0),
            ("crashes", self.crashes.as_ref(), Notation::Percent, 1.0),
            (
                "runs without a score",
                self.missing.as_ref(),
                Notation::Percent,
                1.0,
            ),
            ("runs that hit a limit", limits, Notation::Percent, 1.0),
        ];
        let harms = all
            .into_iter()
            .filter_map(|(subject, test, notation, bad)| {
                let effect = &test?.effect;
                (effect.standing == wanted && effect.difference * bad > 0.0)
                    .then_some((subject, effect, notation))
            });
        let phrases: Vec<_> = (harms.enumerate())
            .map(|(index, (subject, effect, notation))| match index {
                0 => moved_over_tasks(subject, effect, notation),
                _ => moved(subject, effect, notation),
            })
            .collect();
        (!phrases.is_empty()).then(|| phrases.join(", and "))
    }
}

pub(super) fn decide(
    design: &Design,
    tests: &Tests,
    findings: &AgentFindings,
    flaw: Option<&Flaw>,
) -> Decision {
    let notation = findings.notation;
    if let Some(flaw) = flaw.filter(|flaw| flaw.is_total) {
        return inconclusive(flaw.what.clone(), flaw.needed);
    }
    if let Some(harms) = tests.harms(notation, Standing::Established) {
        let caveat = unpaired(design);
        return (Verdict::Worse, format!("Worse: {harms}{caveat}"), None);
    }
    let Some(score) = &tests.score else {
        return without_scores(findings);
    };
    let effect = &score.effect;
    let change = moved_over_tasks("the score", effect, notation) + unpaired(design);
    let more = "More tasks, or more repeats of each, on both sides.";
    if let Some(Flaw { what, needed, .. }) = flaw {
        return inconclusive(format!("{change}, but {what}"), needed);
    }
    if effect.standing == Standing::TooFew {
        return too_few(design, score, &change);
    }
    if let Some(harms) = tests.harms(notation, Standing::Borderline) {
        let caveat = unpaired(design);
        return inconclusive(
            format!("{harms}{caveat}, which chance could still explain"),
            more,
        );
    }
    if effect.standing == Standing::WithinChance {
        return (Verdict::NoChange, no_change(score, &change, findings), None);
    }
    if effect.p_value > LEVEL {
        return inconclusive(format!("{change}, which chance could still explain"), more);
    }
    let holds = |worst: Tested| worst.effect.p_value <= LEVEL && worst.effect.difference > 0.0;
    if !design.test_at_worst().is_some_and(holds) {
        return inconclusive(
            format!(
                "{change}, but no rise is established once the candidate's crashed, unscored and \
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
            more,
        ),
    }
}

pub(super) fn narrow_fall(effect: &Effect, notation: Notation) -> Decision {
    let change = moved_over_tasks("the score", effect, notation);
    inconclusive(
        format!("{change}, which is not established for the suite as a whole"),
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
        format!("{change}, but no test can tell with {few}"),
        &needed,
    )
}

fn no_change(score: &Tested, change: &str, findings: &AgentFindings) -> String {
    let is_still = score.effect.difference == 0.0;
    let mut sentence = format!(
        "No change established: {change}{}; a change of up to {} could have been missed",
        if is_still {
            ""
        } else {
            ", which is within chance"
        },
        findings.notation.size(score.difference.detectable)
    );
    let fallen = findings.groups.iter().find(|group| {
        matches!(&group.score, GroupScore::Compared { effect, .. }
            if effect.standing == Standing::Established && effect.difference < 0.0)
    });
    if let Some(group) = fallen {
        sentence += &format!("; it did fall where {} is {}", group.field, group.value);
    }
    let baseline = findings.sides.baseline.as_ref();
    let scored = baseline.and_then(|side| side.score.as_ref());
    let lacking = scored.map_or(0, |all| all.tasks.saturating_sub(score.effect.tasks));
    if lacking > 0 {
        sentence += &format!(
            "; the candidate has no score on {}",
            counted(lacking, "more task")
        );
    }
    sentence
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
