//! Whether an agent's score really moved. Only the heads of runs are read.

mod claim;
mod coverage;
mod design;
mod fields;
mod grading;
mod groups;
mod measure;
mod metrics;
mod outliers;
mod scale;
mod sides;
mod tasks;
mod validity;
mod verdict;

use design::{Design, Tested};
use grading::Regrading;
use measure::Measure;
use metrics::TestedScore;
use tracewhy_explain::{AgentFindings, Metric, Sides, Standing, UsageEffect, Verdict};
use tracewhy_model::{Side, Unchecked};
use tracewhy_summary::Runs;
use verdict::Tests;

pub use fields::{Grouping, GroupingError};
pub use scale::Scale;

/// What the scores, crashes and usage of two sets of runs show.
#[derive(Debug, Clone, PartialEq)]
pub struct Scores {
    /// Any verdict but `NoBaseline`, before what is `unchecked` is taken into account.
    pub verdict: Verdict,
    /// The verdict and its figures, without a full stop.
    pub sentence: String,
    /// The figures.
    pub findings: AgentFindings,
    /// What would settle an inconclusive result.
    pub needed: Option<String>,
    /// What the tests do not cover.
    pub unchecked: Vec<Unchecked>,
    /// What the reader should know about the comparison.
    pub warnings: Vec<String>,
    /// The place in the metrics of the score whose causes are sought.
    pub(crate) traced: usize,
    /// Whether the grading or the harness accounts for the harm, so that no step of the agent can.
    pub(crate) is_outside_agent: bool,
    /// Each task's cluster, if a field was given to cluster by.
    pub(crate) clusters: Option<Vec<usize>>,
    /// The same comparison for [`Runs::with_possible_repeats`].
    pub(crate) with_possible_repeats: Option<Box<Scores>>,
}

impl Scores {
    /// The scale of the score whose causes are sought.
    pub(crate) fn traced_scale<'a>(&self, runs: &'a Runs) -> Scale<'a> {
        let name = self.findings.metrics.get(self.traced).map(|it| &it.name);
        let score = runs.scores().iter().find(|score| Some(&score.name) == name);
        score.map_or_else(|| Scale::of(runs), |score| Scale::new(runs, score))
    }

    /// Puts a harm that was within chance in doubt, as a cause is shown to bring it about. A fault
    /// that always breaks a few tasks escapes the test over tasks, however often it is repeated.
    pub(crate) fn doubt_harm(&mut self) {
        let Some(metric) = self.findings.metrics.get_mut(self.traced) else {
            return;
        };
        if metric.outcome.effect.standing == Standing::WithinChance && metric.harm() > 0.0 {
            metric.outcome.effect.standing = Standing::Borderline;
            if matches!(self.verdict, Verdict::NoChange | Verdict::Changed) {
                (self.verdict, self.sentence, self.needed) = verdict::narrow_fall(metric);
            }
            self.findings.outcome = Some(self.findings.metrics[0].outcome.clone());
        }
    }
}

/// Tests whether the candidate scores, crashes or consumes otherwise than the baseline.
pub fn compare_scores(runs: &Runs, grouping: &Grouping) -> Result<Scores, GroupingError> {
    let mut warnings = Vec::new();
    let design = Design::new(runs, grouping, &mut warnings)?;
    let test = |measure: Measure| design.test(&design.everything(), &measure);
    let crashes = test(Measure::crashes());
    let mut tests = Tests {
        are_crashes_invalid: crashes
            .as_ref()
            .is_some_and(|it| design.rests_on_invalid_runs(it)),
        scores: metrics::compare(&design),
        crashes,
        limits: test(Measure::limits()),
        missing: (design.expects_scores().then(|| test(Measure::missing()))).flatten(),
    };
    tests.share_error_rate();
    if !tests.scores.is_empty() && design.worsens_with_run_errors() {
        tests.doubt_run_errors();
    }
    let usage = measure::USAGE.into_iter().filter_map(|amount| {
        Some(UsageEffect {
            measure: amount.0,
            effect: test(Measure::amount(amount))?.effect,
        })
    });
    let effect = |tested: &Option<Tested>| tested.as_ref().map(|tested| tested.effect.clone());
    let mut findings = of_tasks(&design);
    findings.metrics = tests.scores.iter().map(|it| it.metric.clone()).collect();
    findings.outcome = findings.metrics.first().map(|it| it.outcome.clone());
    findings.sides = Sides {
        baseline: Some(sides::describe(&design, Side::Baseline)),
        candidate: sides::describe(&design, Side::Candidate),
    };
    findings.crashes = effect(&tests.crashes);
    findings.limits = effect(&tests.limits);
    findings.missing_scores = effect(&tests.missing);
    findings.usage = usage.collect();
    if design.has_scores(Side::Baseline) && design.has_scores(Side::Candidate) {
        findings.groups = groups::compared(&design, &mut warnings);
    }
    warnings.extend(sides::warnings(&design, &findings.sides));
    warnings.extend(sides::score_warnings(&design));
    let threat = validity::threat(&design, &tests.scores, &mut warnings);
    let (verdict, mut sentence, needed) =
        verdict::decide(&design, &tests, &findings, threat.as_ref());
    findings.is_incomparable = threat.as_ref().is_some_and(|threat| threat.is_total);
    findings.flaw = threat.map(|threat| threat.what);
    let (traced, mut is_outside_agent) = (traced(&tests.scores), tests.are_crashes_invalid);
    if let Some(score) = tests
        .scores
        .get(traced)
        .filter(|_| !findings.is_incomparable)
        && let Some(regrading) = Regrading::find(&design, score)
    {
        is_outside_agent |= regrading.accounts_for_move(score);
        match regrading.explains_move(score) {
            true => sentence += &format!("; {}", regrading.clause(score)),
            false => warnings.push(regrading.clause(score)),
        }
    }
    let with_possible_repeats = (runs.with_possible_repeats())
        .map(|all| compare_scores(all, grouping).map(Box::new))
        .transpose()?;
    Ok(Scores {
        with_possible_repeats,
        verdict,
        sentence,
        unchecked: coverage::unchecked(&design, &tests.scores, &findings),
        findings,
        needed,
        warnings,
        traced,
        is_outside_agent,
        clusters: design
            .cluster_field
            .is_some()
            .then(|| design.clusters.clone()),
    })
}

/// The first score that got worse significantly, or else that broke tasks, or else the headline.
fn traced(scores: &[TestedScore]) -> usize {
    let first = |test: fn(&Metric) -> bool| {
        (scores.iter()).position(|TestedScore { metric, .. }| metric.gates && test(metric))
    };
    first(|it| it.harm() > 0.0 && it.outcome.effect.standing == Standing::Established)
        .or_else(|| first(|it| it.outcome.broken_tasks.iter().any(|tasks| tasks.is_harm)))
        .unwrap_or(0)
}

/// The findings that need no second side.
fn of_tasks(design: &Design) -> AgentFindings {
    let mut findings = AgentFindings::default();
    findings.notation = design.scale.notation;
    findings.direction = design.scale.direction();
    findings.tasks = tasks::outcomes(design);
    findings
}

/// The score of one set of runs, in all and by group.
pub(crate) fn describe_set(
    runs: &Runs,
    grouping: &Grouping,
    warnings: &mut Vec<String>,
) -> Result<AgentFindings, GroupingError> {
    let design = Design::new(runs, grouping, warnings)?;
    warnings.extend(sides::score_warnings(&design));
    let mut findings = of_tasks(&design);
    findings.sides.candidate = sides::describe(&design, Side::Candidate);
    if design.has_scores(Side::Candidate) {
        findings.groups = groups::of_one_set(&design, warnings);
    }
    Ok(findings)
}
