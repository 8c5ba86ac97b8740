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

/// For tests that reject only at their least possible p-value: the largest floor that may reject.
///
/// Each such test errs with the chance of its floor, so the floors allowed add up to at most `alpha`
/// (Bonferroni's bound on exact sizes; Westfall and Wolfinger, 1997).
pub fn extreme_level(floors: &[f64], alpha: f64) -> f64 {
    let mut floors = floors.to_vec();
    floors.sort_by(f64::total_cmp);
    let (mut level, mut spent) = (0.0, 0.0);
    for equal in floors.chunk_by(|a, b| a == b) {
        spent += equal.iter().sum::<f64>();
        if spent > alpha {
            break;
        }
        level = equal[0];
    }
    level
}
