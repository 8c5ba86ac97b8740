//! Correcting for many tests.

/// How many tests a Bonferroni correction at level `alpha` must count, given the least p-value
/// that each could reach. Discrete tests that cannot be significant do not count (Tarone, 1990).
pub fn tarone_count(min_p_values: &[f64], alpha: f64) -> usize {
    let mut min_p_values = min_p_values.to_vec();
    min_p_values.sort_by(f64::total_cmp);
    (1..min_p_values.len())
        .find(|&k| min_p_values[k] > alpha / k as f64)
        .unwrap_or(min_p_values.len().max(1))
}

/// P-values corrected for their number, in the order given: the step-down method of Holm (1979).
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![1.0; order.len()];
    let mut highest = 0.0_f64;
    for (rank, &index) in order.iter().enumerate() {
        highest = highest.max(p_values[index] * (order.len() - rank) as f64);
        corrected[index] = highest.min(1.0);
    }
    corrected
}

/// For tests that reject only at their least possible p-value: the largest such value that may reject.
///
/// Each such test errs with the chance of that value, so the values allowed add up to at most `alpha`
/// (Bonferroni's bound on exact sizes; Westfall and Wolfinger, 1997).
pub fn extreme_level(min_p_values: &[f64], alpha: f64) -> f64 {
    let mut min_p_values = min_p_values.to_vec();
    min_p_values.sort_by(f64::total_cmp);
    let (mut level, mut spent) = (0.0, 0.0);
    for equal in min_p_values.chunk_by(|a, b| a == b) {
        spent += equal.iter().sum::<f64>();
        if spent > alpha {
            break;
        }
        level = equal[0];
    }
    level
}
