//! Correcting for many tests.

/// How many tests a Bonferroni correction at level `alpha` must count, given the least p-value
/// that each could reach. Discrete tests that cannot be significant do not count (Tarone, 1990).
pub fn tarone_count(floors: &[f64], alpha: f64) -> usize {
    let mut floors = floors.to_vec();
    floors.sort_by(f64::total_cmp);
    (1..floors.len())
        .find(|&k| floors[k] > alpha / k as f64)
        .unwrap_or(floors.len().max(1))
}
