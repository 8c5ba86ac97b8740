//! The means of many scores.

use std::collections::BTreeMap;

use tracewhy_model::{Notation, counted};
use tracewhy_stats::{Observation, bounded_mean};

use crate::results::{Metrics, Score, Scores, SetupScores};

/// Values with their cases. Those of one case are not independent.
pub(crate) fn clustered<'a>(values: impl Iterator<Item = (&'a str, f64)>) -> Vec<Observation> {
    let mut clusters = BTreeMap::new();
    let observation = |(case, value)| {
        let next = clusters.len();
        let cluster = *clusters.entry(case).or_insert(next);
        Observation { value, cluster }
    };
    values.map(observation).collect()
}

/// Each measure's mean and 95% interval, over the cases that can give it.
pub(crate) fn means(scores: &[&Score]) -> (Metrics, BTreeMap<&'static str, [f64; 2]>) {
    let mut intervals = BTreeMap::new();
    let metrics = Metrics::from_fn(|key| {
        // As in the benchmark, a graph without an alarm counts as one whose alarm is not reached.
        let is_path = key.contains("path");
        let needs = if key.contains("hit") { "f1" } else { "edge_f1" };
        let values = clustered(scores.iter().filter_map(|it| {
            let unreached = it
                .metrics
                .edge_f1
                .and(it.metrics.get(needs))
                .filter(|_| is_path);
            Some((&*it.case, it.metrics.get(key).or(unreached.map(|_| 0.0))?))
        }));
        // A case counts once, however many answers it has.
        let mut by_case = BTreeMap::<usize, Vec<f64>>::new();
        values
            .iter()
            .for_each(|it| by_case.entry(it.cluster).or_default().push(it.value));
        let mean = |(cluster, own): (usize, Vec<f64>)| Observation {
            value: own.iter().sum::<f64>() / own.len() as f64,
            cluster,
        };
        let values: Vec<_> = by_case.into_iter().map(mean).collect();
        let (mean, interval) = (!values.is_empty()).then(|| bounded_mean(&values, [0.0, 1.0]))?;
        intervals.insert(key, interval);
        Some(mean)
    });
    (metrics, intervals)
}

/// Each warning once, with how many of `noun` it is for.
pub(crate) fn shared_warnings<'a>(
    all: impl Iterator<Item = &'a String>,
    noun: &str,
) -> Vec<String> {
    let mut warned: BTreeMap<&String, u64> = BTreeMap::new();
    all.for_each(|it| *warned.entry(it).or_default() += 1);
    let warning = |(text, count)| format!("for {}: {text}", counted(count, noun));
    warned.into_iter().map(warning).collect()
}

/// Sums up the scores of each set-up.
pub fn scores(setups: BTreeMap<String, Vec<Score>>) -> Scores {
    let warnings = shared_warnings(
        setups.values().flatten().flat_map(|it| &it.warnings),
        "answer",
    );
    let setup = |(setup, cases): (String, Vec<Score>)| {
        let (metrics, intervals) = means(&Vec::from_iter(&cases));
        SetupScores {
            unanswered: cases.iter().filter(|it| it.problem.is_some()).count(),
            setup,
            metrics,
            intervals,
            cases,
        }
    };
    let setups: Vec<_> = setups.into_iter().map(setup).collect();
    let (summary, metrics) = match &setups[..] {
        [one] => (sentence(one), Some(one.metrics)),
        all => {
            let answers = all.iter().map(|it| it.cases.len() as u64).sum();
            (
                format!(
                    "Scored {} of {} set-ups.",
                    counted(answers, "answer"),
                    all.len()
                ),
                None,
            )
        }
    };
    Scores {
        summary,
        metrics,
        setups,
        warnings,
    }
}

fn sentence(setup: &SetupScores) -> String {
    let parts = [
        ("a faulty service is named in", setup.metrics.any_service),
        ("with a verified path in", setup.metrics.verified_path),
        (
            "and the causes are exactly right in",
            setup.metrics.exact_match,
        ),
    ];
    let part = |(text, share): (&str, Option<f64>)| {
        Some(format!("{text} {}", Notation::Percent.value(share?)))
    };
    let parts: Vec<_> = parts.into_iter().filter_map(part).collect();
    format!(
        "Of {}, {}.",
        counted(
            std::collections::BTreeSet::from_iter(setup.cases.iter().map(|it| &it.case)).len()
                as u64,
            "case"
        ),
        parts.join(", ")
    )
}
