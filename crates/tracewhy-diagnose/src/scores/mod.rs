//! Whether an agent's score really moved. Only the heads of runs are read.

mod claim;
mod design;
mod fields;
mod flaws;
mod groups;
mod measure;
mod sides;
mod verdict;

use tracewhy_model::{
    AgentFindings, Outcome, Side, Sides, Standing, UsageEffect, Verdict, counted,
};
use tracewhy_stats::Test;
use tracewhy_summary::Runs;

use design::{Design, Tested};
pub use fields::{Grouping, GroupingError};
use measure::Measure;
pub(crate) use measure::Scale;
use verdict::Tests;

/// What the scores, crashes and usage of two sets of runs show.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// `Worse`, `Better`, `NoChange` or `Inconclusive`.
    pub verdict: Verdict,
    /// The verdict and its figures, without a full stop.
    pub sentence: String,
    /// The figures.
    pub findings: AgentFindings,
    /// What would settle an inconclusive result.
    pub needed: Option<String>,
    /// What the reader should know about the comparison.
    pub warnings: Vec<String>,
}

impl Scores {
    /// Puts a fall that was within chance in doubt, as a cause is shown to lower the score. A fault
    /// that always breaks a few tasks escapes the test over tasks, however often it is repeated.
    pub(crate) fn doubt_fall(&mut self) {
        let Some(Outcome { effect, .. }) = &mut self.findings.outcome else {
            return;
        };
        if effect.standing == Standing::WithinChance && effect.difference < 0.0 {
            effect.standing = Standing::Borderline;
            if self.verdict == Verdict::NoChange {
                (self.verdict, self.sentence, self.needed) =
                    verdict::narrow_fall(effect, self.findings.notation);
            }
        }
    }
}

/// Tests whether the candidate scores, crashes or consumes otherwise than the baseline.
pub fn compare_scores(runs: &Runs, grouping: &Grouping) -> Result<Scores, GroupingError> {
    let mut warnings = Vec::new();
    let design = Design::new(runs, grouping, &mut warnings)?;
    let test = |measure: &Measure| design.test(&design.everything(), measure);
    let is_scored = design.has_scores(Side::Baseline) && design.has_scores(Side::Candidate);
    let mut tests = Tests {
        score: is_scored.then(|| test(&measure::SCORE)).flatten(),
        crashes: test(&measure::CRASHES),
        limits: test(&measure::LIMITS),
        missing: design
            .expects_scores()
            .then(|| test(&measure::MISSING))
            .flatten(),
    };
    tests.share_error_rate();
    if is_scored && design.falls_with_mishaps() {
        tests.doubt_mishaps();
    }
    let usage = |measure: &Measure| {
        Some(UsageEffect {
            measure: measure.sql,
            effect: test(measure)?.effect,
        })
    };
    let effect = |tested: &Option<Tested>| tested.as_ref().map(|tested| tested.effect.clone());
    let mut findings = AgentFindings::default();
    findings.notation = design.scale.notation;
    findings.outcome = tests.score.as_ref().map(|score| outcome(&design, score));
    findings.sides = Sides {
        baseline: Some(sides::describe(&design, Side::Baseline)),
        candidate: sides::describe(&design, Side::Candidate),
    };
    findings.crashes = effect(&tests.crashes);
    findings.limits = effect(&tests.limits);
    findings.missing_scores = effect(&tests.missing);
    findings.usage = measure::USAGE.iter().filter_map(usage).collect();
    if is_scored {
        findings.groups = groups::compared(&design, &mut warnings);
    }
    warnings.extend(sides::warnings(&design, &findings.sides));
    let flaw = flaws::flaw(runs, &mut warnings);
    let (verdict, sentence, needed) = verdict::decide(&design, &tests, &findings, flaw.as_ref());
    findings.flaw = flaw.map(|flaw| flaw.what);
    Ok(Scores {
        verdict,
        sentence,
        findings,
        needed,
        warnings,
    })
}

/// The score of one set of runs, in all and by group.
pub(crate) fn describe_set(
    runs: &Runs,
    grouping: &Grouping,
    warnings: &mut Vec<String>,
) -> Result<AgentFindings, GroupingError> {
    let design = Design::new(runs, grouping, warnings)?;
    let mut findings = AgentFindings::default();
    findings.notation = design.scale.notation;
    findings.sides.candidate = sides::describe(&design, Side::Candidate);
    if design.has_scores(Side::Candidate) {
        findings.groups = groups::alone(&design, warnings);
    }
    Ok(findings)
}

fn outcome(design: &Design, score: &Tested) -> Outcome {
    let clusters = design.cluster_field.as_ref().map(|_| score.clusters);
    let sides = [Side::Baseline, Side::Candidate];
    let has_repeats = design.runs.tasks().iter().any(|task| {
        sides
            .iter()
            .any(|&side| design::repeats(task, side).len() > 1)
    });
    let is_binary = design.scale.is_pass_fail() && !has_repeats && clusters.is_none();
    let mut method = String::from(match score.difference.test {
        Test::SignFlip if is_binary => "exact McNemar test, paired by task",
        Test::SignFlip => "sign-flip test, paired by task",
        Test::SignFlipAndScore => "sign-flip and score tests, paired by task",
        Test::Fisher => "Fisher's exact test, unpaired",
        Test::Permutation => "exact permutation test, unpaired",
        Test::T => "Welch's and Student's t-tests, unpaired",
    });
    if has_repeats {
        method += ", repeats averaged";
    }
    if let Some(field) = &design.cluster_field {
        method += &format!(", in {} by {field}", counted(score.clusters, "cluster"));
    }
    Outcome {
        effect: score.effect.clone(),
        method,
        paired: design.is_paired,
        gained: design.is_paired.then_some(score.rose),
        lost: design.is_paired.then_some(score.fell),
        clusters,
        detectable: score.difference.detectable,
    }
}

/// An SQL constant whose value is `text`, on one line and without control characters.
pub(crate) fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '\'' => "''".to_owned(),
        _ if c.is_control() => format!("' || chr({}) || '", u32::from(c)),
        _ => c.to_string(),
    };
    let quoted: String = text.chars().map(escape).collect();
    match text.contains(char::is_control) {
        true => format!("('{quoted}')"),
        false => format!("'{quoted}'"),
    }
}
