//! Fair shares of a cooperative game.

/// The most players of [`shapley_values`], whose work doubles with each.
pub const MAX_PLAYERS: usize = 24;

/// Exact Shapley values (Shapley, 1953), or `None` past [`MAX_PLAYERS`].
///
/// Bit `i` of a coalition says that player `i` is in it, and `worth` is asked once for each
/// coalition. The values add up to the worth of all less the worth of none.
pub fn shapley_values(players: usize, mut worth: impl FnMut(u32) -> f64) -> Option<Vec<f64>> {
    if players > MAX_PLAYERS {
        return None;
    }
    let weights: Vec<f64> = (0..players).map(|k| shapley_weight(k, players)).collect();
    let (mut values, alone) = (vec![0.0; players], worth(0));
    for coalition in 1..1_u32 << players {
        let (gain, size) = (worth(coalition) - alone, coalition.count_ones() as usize);
        for (player, value) in values.iter_mut().enumerate() {
            match coalition >> player & 1 {
                1 => *value += weights[size - 1] * gain,
                _ => *value -= weights[size] * gain,
            }
        }
    }
    Some(values)
}

/// The chance that just one given set of `before` others precedes a player, among `players`.
pub fn shapley_weight(before: usize, players: usize) -> f64 {
    (1..=before).fold(1.0 / players as f64, |weight, k| {
        weight * k as f64 / (players - k) as f64
    })
}
