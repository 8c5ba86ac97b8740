//! Each metric's mean by kind and level.

use std::collections::BTreeMap;

use super::Trial;
use crate::model::{Curve, Metric, Perturbation, Point};

pub(super) fn curves(trials: &[Trial]) -> Vec<Curve> {
    let mut scores = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (trial, metric) in trials
        .iter()
        .flat_map(|trial| Metric::ALL.map(|metric| (trial, metric)))
    {
        if let Some(score) = trial.result.metrics.get(metric) {
            scores
                .entry((trial.kind, metric))
                .or_default()
                .entry(trial.level)
                .or_default()
                .push(score);
        }
    }
    let curve = |((kind, metric), levels): (_, BTreeMap<u8, Vec<f64>>)| {
        let points: Vec<_> = levels
            .iter()
            .map(|(&level, scores)| point(kind, level, scores))
            .collect();
        let sensitivity = match &points[..] {
            [first, .., last] => Some((first.mean - last.mean) / (last.level - first.level)),
            _ => None,
        };
        Curve {
            kind,
            metric,
            points,
            sensitivity,
        }
    };
    scores.into_iter().map(curve).collect()
}

fn point(kind: Perturbation, level: u8, scores: &[f64]) -> Point {
    let (level, count) = (f64::from(level) / 100.0, scores.len() as f64);
    let mean = scores.iter().sum::<f64>() / count;
    let squares: f64 = scores.iter().map(|it| (it - mean).powi(2)).sum();
    let expected = if kind == Perturbation::Reworded {
        1.0
    } else {
        1.0 - level
    };
    Point {
        level,
        variants: scores.len(),
        mean,
        se: (scores.len() > 1).then(|| (squares / (count - 1.0) / count).sqrt()),
        residual: mean - expected,
    }
}
