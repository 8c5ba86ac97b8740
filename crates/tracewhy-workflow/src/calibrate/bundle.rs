//! Thresholds that tell damage from harmless rewording, and their error rates by cross-validation.

use std::collections::BTreeSet;

use tracewhy_stats::{Observation, bounded_mean};

use super::{Trial, trips};
use crate::model::{Calibration, KindResult, Metric, Perturbation, Rate, Threshold, Verdict};

const FOLDS: usize = 5;
/// A threshold that lets more of its kind by than this would give false comfort, and is left out.
const MOST_MISSES: f64 = 0.5;
/// The alerts that WorkflowPerturb recommends (Kanda and others, 2026).
const PUBLISHED: [(Metric, f64); 5] = [
    (Metric::GraphF1, 0.75),
    (Metric::ChainF1, 0.75),
    (Metric::KendallTau, 0.65),
    (Metric::Bleu, 0.7),
    (Metric::Gleu, 0.7),
];

/// A trial, and what a bundle that never saw its workflow makes of it.
struct Tested<'a> {
    trial: &'a Trial,
    cluster: usize,
    /// The kinds whose thresholds it trips.
    alerts: Vec<Perturbation>,
}

pub(super) fn fit_and_test(trials: &[Trial], false_alarms: f64, calibration: &mut Calibration) {
    let families: Vec<_> = trials
        .iter()
        .map(|it| it.family)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let cluster = |trial: &Trial| families.partition_point(|&it| it < trial.family);
    let without = |fold| {
        fit(
            &trials
                .iter()
                .filter(|it| cluster(it) % FOLDS != fold)
                .collect::<Vec<_>>(),
            false_alarms,
        )
    };
    let folds: Vec<_> = (0..FOLDS).map(without).collect();
    let test = |trial| {
        let tripped = folds[cluster(trial) % FOLDS]
            .iter()
            .filter(|it| trips(it, &trial.result.metrics).is_some());
        Tested {
            trial,
            cluster: cluster(trial),
            alerts: tripped.map(|it| it.kind).collect(),
        }
    };
    let tested: Vec<_> = trials.iter().map(test).collect();
    let share = |kind, holds: &dyn Fn(&Tested<'_>) -> bool| {
        rate(tested.iter().filter(|it| it.trial.kind == kind), holds)
    };

    calibration.bundle = fit(&trials.iter().collect::<Vec<_>>(), false_alarms);
    for threshold in &mut calibration.bundle {
        let kind = threshold.kind;
        threshold.misses = share(kind, &|it| !it.alerts.contains(&kind))
            .filter(|_| kind != Perturbation::Reworded);
        threshold.false_alarms = share(Perturbation::Reworded, &|it| it.alerts.contains(&kind));
    }
    calibration.false_alarms = share(Perturbation::Reworded, &|it| !it.alerts.is_empty());
    let passes_published = |it: &Tested<'_>| {
        PUBLISHED
            .iter()
            .all(|&(metric, least)| it.trial.result.metrics.get(metric) >= Some(least))
    };
    let result = |kind| {
        Some(KindResult {
            kind,
            pass_bundle: share(kind, &|it| it.alerts.is_empty())?,
            pass_published: share(kind, &passes_published)?,
            pass_verdict: share(kind, &|it| it.trial.result.verdict == Verdict::Same)?,
            named: share(kind, &|it| it.trial.is_named())?,
        })
    };
    calibration.kinds = Perturbation::ALL.into_iter().filter_map(result).collect();
}

/// For each kind, the metric with the fewest misses at its share of the false alarms. The judge
/// has no part, as a diff may run without it.
fn fit(trials: &[&Trial], false_alarms: f64) -> Vec<Threshold> {
    let scores = |kind, metric| {
        let of_kind = trials.iter().filter(move |it| it.kind == kind);
        of_kind.filter_map(move |it| it.result.metrics.get(metric))
    };
    let below = |metric| {
        let mut harmless: Vec<_> = scores(Perturbation::Reworded, metric).collect();
        harmless.sort_by(f64::total_cmp);
        let allowed = false_alarms / Perturbation::ALL.len() as f64 * harmless.len() as f64;
        harmless.get(allowed as usize).copied()
    };
    let threshold = |kind, metric, below| Threshold {
        kind,
        metric,
        below,
        misses: None,
        false_alarms: None,
    };
    let best = |kind| {
        if kind == Perturbation::Reworded {
            return Some(threshold(kind, Metric::Bleu, below(Metric::Bleu)?))
                .filter(|it| it.below > 0.0);
        }
        let metrics = Metric::ALL
            .into_iter()
            .filter(|&it| it != Metric::Judge && scores(kind, it).next().is_some());
        let tried = metrics.map(|metric| {
            // With nothing to reword, the only harmless variant is the workflow itself.
            let below = below(metric).unwrap_or(1.0);
            let misses = scores(kind, metric).filter(|&it| it >= below).count();
            (
                misses as f64 / scores(kind, metric).count() as f64,
                threshold(kind, metric, below),
            )
        });
        let (misses, best) = tried.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (misses <= MOST_MISSES).then_some(best)
    };
    Perturbation::ALL.into_iter().filter_map(best).collect()
}

fn rate<'a>(
    tested: impl Iterator<Item = &'a Tested<'a>>,
    holds: &dyn Fn(&Tested<'_>) -> bool,
) -> Option<Rate> {
    let observations: Vec<_> = tested
        .map(|it| Observation {
            value: f64::from(holds(it)),
            cluster: it.cluster,
        })
        .collect();
    (!observations.is_empty()).then(|| {
        let (rate, interval) = bounded_mean(&observations, [0.0, 1.0]);
        Rate {
            count: observations.iter().filter(|it| it.value > 0.0).count(),
            of: observations.len(),
            rate,
            interval,
        }
    })
}
