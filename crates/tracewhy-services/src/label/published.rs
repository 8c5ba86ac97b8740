//! PAVE's three tests of deviation, with the constants of the authors' code.

/// How far a value lies from its baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Severity {
    Normal,
    Moderate,
    Warning,
    Critical,
}

/// The first severity, from the worst, whose condition holds.
fn graded([critical, warning, moderate]: [bool; 3]) -> Severity {
    match (critical, warning, moderate) {
        (true, ..) => Severity::Critical,
        (_, true, _) => Severity::Warning,
        (.., true) => Severity::Moderate,
        _ => Severity::Normal,
    }
}

/// The z-score test, for CPU and memory.
pub(super) fn z_score(value: f64, baseline: &[f64]) -> Severity {
    let count = baseline.len() as f64;
    let mean = baseline.iter().sum::<f64>() / count;
    let variance = baseline.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / count;
    let z = (value - mean) / variance.sqrt().max(1e-6);
    graded([z > 3.0, z > 2.0, z > 1.5])
}

/// The percentile test, for counts.
pub(super) fn percentile(value: f64, baseline: &[f64]) -> Severity {
    let mut sorted = baseline.to_vec();
    sorted.sort_by(f64::total_cmp);
    let [p90, p99, p999] = [900, 990, 999].map(|permille| {
        let rank = (sorted.len() * permille).div_ceil(1000).max(1);
        sorted.get(rank - 1).copied().unwrap_or(f64::INFINITY)
    });
    graded([
        value > p999 || value > 2.0 * p99,
        value > p99 || value > 1.5 * p99,
        value > p90 || value > 1.2 * p99,
    ])
}

/// The adaptive latency test: by what factor a latency of `seconds`, with this coefficient of
/// variation, must grow to be slow.
pub(super) fn tau(seconds: f64, variation: f64) -> f64 {
    let noise = 1.5 + 3.0 * (1.0 - (-variation / 0.15).exp());
    (noise * (0.2 / seconds.max(1e-6)).powf(0.6)).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::Severity::*;
    use super::*;

    #[test]
    fn tau_has_the_published_values() {
        for (seconds, variation, wanted) in [
            (0.001, 0.05, 56.5),
            (0.2, 0.0, 1.5),
            (0.3, 0.2, 2.91),
            (5.0, 0.3, 1.0),
        ] {
            let found = tau(seconds, variation);
            assert!((found / wanted - 1.0).abs() < 0.002, "{found}");
        }
    }

    #[test]
    fn each_severity_starts_above_its_threshold() {
        let grades = [11.5, 11.6, 12.1, 13.0, 13.1].map(|value| z_score(value, &[9.0, 11.0]));
        assert_eq!(grades, [Normal, Moderate, Warning, Warning, Critical]);
        assert_eq!(z_score(1.001, &[1.0, 1.0]), Critical);
        let counts: Vec<_> = (1..=1000).map(f64::from).collect();
        let grades = [900.0, 901.0, 991.0, 1000.0].map(|value| percentile(value, &counts));
        assert_eq!(grades, [Normal, Moderate, Warning, Critical]);
        assert_eq!([z_score(1.0, &[]), percentile(1.0, &[])], [Normal; 2]);
    }
}
