//! The choices that no other beats on both quality and cost.

/// The positions of the `(quality, cost)` points on the Pareto front, cheapest first.
///
/// More quality and less cost are better. Equal points are all kept, and one with a NaN is not.
pub fn pareto_front(points: &[(f64, f64)]) -> Vec<usize> {
    let is_known = |&at: &usize| !points[at].0.is_nan() && !points[at].1.is_nan();
    let mut order: Vec<usize> = (0..points.len()).filter(is_known).collect();
    // Adding zero makes -0 and 0 one value.
    order.sort_by(|&a, &b| {
        let by_cost = (points[a].1 + 0.0).total_cmp(&(points[b].1 + 0.0));
        by_cost.then(points[b].0.total_cmp(&points[a].0))
    });
    let mut front: Vec<usize> = Vec::new();
    for at in order {
        let best = front.last().map(|&last| points[last]);
        if best.is_none_or(|best| points[at].0 > best.0 || points[at] == best) {
            front.push(at);
        }
    }
    front
}
