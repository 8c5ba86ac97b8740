//! Whether a result may pass a release gate.

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_model::{Notation, counted};

use crate::{AgentFindings, Effect, Explanation, Metric, Standing, Verdict};

/// A change that equals its tolerance but for rounding error is within it.
const ROUNDING: f64 = 1e-9;

/// How much worse an agent may get and still pass.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Tolerances {
    /// How much worse the headline score may get, in its unit. Any other score may get worse by the
    /// same share of its scale.
    pub score: f64,
    /// The rise in the share of runs that crash, from 0 to 1.
    pub crashes: f64,
    /// The rise in the cost of a run, as a share of the baseline's. `None` is not checked.
    pub cost: Option<f64>,
    /// The rise in the time of a run, as a share of the baseline's. `None` is not checked.
    pub latency: Option<f64>,
}

/// One condition of a gate, which passes if all its checks do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Check {
    /// `verdict`, `input`, `score`, `crashes`, `cost` or `latency`.
    pub name: &'static str,
    /// Whether it holds.
    pub passed: bool,
    /// Why, in a phrase.
    pub message: String,
}

/// Why a check passes, or why it fails.
type Judged = Result<String, String>;

impl Explanation {
    /// The checks of a release gate. A change fails its check if it is established or borderline,
    /// and its estimate is beyond the tolerance. What could not be read or judged never passes.
    pub fn gate(&self, tolerances: &Tolerances) -> Vec<Check> {
        let agents = self.agents.as_ref();
        let mut checks = vec![("verdict", self.conclusive()), ("input", self.complete())];
        if let Some(agents) = agents.filter(|_| self.verdict != Verdict::NoBaseline) {
            checks.push(("score", scores(agents, tolerances.score)));
            checks.push(("crashes", crashes(agents, tolerances.crashes)));
        }
        for (name, measure, tolerance) in [
            ("cost", "cost", tolerances.cost),
            ("latency", "seconds", tolerances.latency),
        ] {
            checks.extend(tolerance.map(|most| (name, usage(agents, name, measure, most))));
        }
        let check = |(name, judged): (_, Judged)| Check {
            name,
            passed: judged.is_ok(),
            message: judged.unwrap_or_else(|message| message),
        };
        checks.into_iter().map(check).collect()
    }

    /// Doubt about a change that was tested is left to the check of that change. Otherwise a small
    /// fall could fail where a larger one is tolerated, and a rise where no change passes.
    fn conclusive(&self) -> Judged {
        let is_tested = |agents: &AgentFindings| {
            let outcome = agents.outcome.as_ref();
            outcome.is_some_and(|outcome| outcome.effect.standing != Standing::TooFew)
        };
        match (self.verdict, &self.agents) {
            (Verdict::Inconclusive, Some(agents)) if is_tested(agents) => {
                Ok("there are enough tasks to test".into())
            }
            (Verdict::Inconclusive, _) => Err("the data cannot tell".into()),
            (Verdict::NoBaseline, _) => Err("there is no baseline to compare with".into()),
            (Verdict::Worse, None) => Err("users were hurt".into()),
            (_, None) => Ok("no harm to users was found".into()),
            (_, Some(_)) => Ok("the data gives an answer".into()),
        }
    }

    fn complete(&self) -> Judged {
        if self.skipped_records > 0 {
            let records = counted(self.skipped_records, "damaged record");
            return Err(format!("part of the input could not be read: {records}"));
        }
        if let Some(AgentFindings { sides, flaw, .. }) = &self.agents {
            if sides.baseline.iter().any(|side| side.score.is_none()) {
                return Err("the baseline has no scores".into());
            }
            if sides.candidate.score.is_none() {
                return Err("the candidate has no scores".into());
            }
            if sides.candidate.unscored > 0 {
                let runs = counted(sides.candidate.unscored, "run");
                return Err(format!("the candidate has {runs} without a score"));
            }
            if let Some(flaw) = flaw {
                return Err(flaw.clone());
            }
        }
        match self.unchecked.iter().find(|item| item.could_hide_harm()) {
            Some(gap) => Err(gap.clause()),
            None if self.unchecked.is_empty() => Ok("all of the input was checked".into()),
            None => Ok("nothing that was left unchecked is likely to hide harm".into()),
        }
    }
}

fn is_within(harm: f64, tolerance: f64) -> bool {
    harm <= tolerance * (1.0 + ROUNDING)
}

/// Fails if any score that gates does, and then speaks only of those.
fn scores(agents: &AgentFindings, tolerance: f64) -> Judged {
    let headline = agents.outcome.as_ref().and(agents.metrics.first());
    let headline = headline.ok_or("there are no scores to compare")?;
    if agents.is_incomparable {
        return Err("the scores of the two sides cannot be compared".into());
    }
    let effect = &headline.outcome.effect;
    let is_share = |mean| (0.0..=1.0).contains(mean);
    if tolerance >= 1.0 && [effect.baseline, effect.candidate].iter().all(is_share) {
        return Err(format!(
            "a tolerance of {tolerance} would allow any fall of a score from 0 to 1; \
             for points, write it with a % sign"
        ));
    }
    let share = tolerance / headline.range.max(f64::MIN_POSITIVE);
    // One large count would stretch a scale, and with it the tolerance.
    let allowed = |metric: &Metric| match std::ptr::eq(metric, headline) {
        true => tolerance,
        false => {
            share
                * metric
                    .range
                    .min(metric.outcome.effect.baseline.abs().max(1.0))
        }
    };
    let gating = agents.metrics.iter().filter(|metric| metric.gates);
    let (passed, failed): (Vec<_>, Vec<_>) =
        (gating.map(|metric| score(metric, allowed(metric), share))).partition(Result::is_ok);
    let joined = |all: Vec<Judged>| {
        Vec::from_iter(all.into_iter().map(|each| each.unwrap_or_else(|why| why))).join("; ")
    };
    match failed.is_empty() {
        true => Ok(joined(passed)),
        false => Err(joined(failed)),
    }
}

/// `tolerance` is in the score's unit, and `share` is of the tasks that may break.
fn score(metric: &Metric, tolerance: f64, share: f64) -> Judged {
    let outcome = &metric.outcome;
    let effect = Effect {
        p_value: metric.corrected_p_value,
        ..outcome.effect.clone()
    };
    let allowed = (tolerance, metric.notation.size(tolerance));
    let mean = judge(
        &metric.subject,
        &effect,
        metric.notation,
        metric.harm(),
        allowed,
    )?;
    match outcome.broken_tasks.iter().find(|it| it.is_harm) {
        Some(broken) if !is_within(broken.tasks.count as f64 / effect.tasks as f64, share) => {
            Err(format!("{mean}, but {}", broken.clause()))
        }
        _ => Ok(mean),
    }
}

/// Crashes where there were none need no test: those runs were never scored.
fn crashes(agents: &AgentFindings, tolerance: f64) -> Judged {
    let effect = agents
        .crashes
        .as_ref()
        .ok_or("there are no runs to compare")?;
    let allowed = Notation::Percent.size(tolerance);
    if effect.baseline == 0.0 && !is_within(effect.difference, tolerance) {
        let share = Notation::Percent.value(effect.candidate);
        return Err(format!(
            "crashes rose from none to {share}, beyond the tolerance of {allowed}"
        ));
    }
    judge(
        "crashes",
        effect,
        Notation::Percent,
        effect.difference,
        (tolerance, allowed),
    )
}

fn usage(agents: Option<&AgentFindings>, name: &str, measure: &str, tolerance: f64) -> Judged {
    let agents = agents.ok_or(format!("a tolerance for {name} needs agent runs"))?;
    let usage = agents.usage.iter().find(|usage| usage.measure == measure);
    let tasks = agents.crashes.as_ref().map_or(0, |all| all.tasks);
    let effect = (usage.map(|usage| &usage.effect))
        .filter(|effect| effect.candidate > 0.0 && 2 * effect.tasks >= tasks)
        .ok_or(format!("most tasks have no {name} logged on both sides"))?;
    let allowed = (tolerance, Notation::Percent.value(tolerance));
    let rise = effect.difference / effect.baseline;
    judge(name, effect, Notation::Plain, rise, allowed)
}

fn judge(
    subject: &str,
    effect: &Effect,
    notation: Notation,
    harm: f64,
    (tolerance, allowed): (f64, String),
) -> Judged {
    let [from, to] = notation.pair([effect.baseline, effect.candidate]);
    let p = Notation::p_value(effect.p_value);
    let moved = match effect.difference {
        0.0 => format!("{subject} stayed at {from}"),
        ..0.0 => format!("{subject} fell from {from} to {to} ({p})"),
        _ => format!("{subject} rose from {from} to {to} ({p})"),
    };
    match effect.standing {
        Standing::TooFew => Err(format!("{moved}, over too few tasks to tell")),
        _ if harm <= 0.0 => Ok(moved),
        Standing::WithinChance => Ok(format!("{moved}, which is within chance")),
        _ if is_within(harm, tolerance) => {
            Ok(format!("{moved}, within the tolerance of {allowed}"))
        }
        Standing::Borderline => Err(format!(
            "{moved}, which is in doubt and beyond the tolerance of {allowed}"
        )),
        Standing::Established => Err(format!("{moved}, beyond the tolerance of {allowed}")),
    }
}
