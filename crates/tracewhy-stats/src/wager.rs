//! Tests and intervals for a bounded mean that stay valid however often they are looked at: testing
//! by betting (Waudby-Smith and Ramdas, 2024), with wealth shared among a few constant bets.

use crate::mean::boundary;

/// The shares of its wealth that each bettor can lose on one value. Small ones find small effects.
const STAKES: [f64; 6] = [0.02, 0.06, 0.15, 0.3, 0.55, 0.9];

/// Bets against one value of the mean. If that value is true, the chance is at most `alpha` that
/// [`Self::is_above`] or [`Self::is_below`] ever holds (Ville, 1939).
#[derive(Debug, Clone)]
pub struct Wager {
    mean: f64,
    bounds: [f64; 2],
    goal: f64,
    /// The logarithm of each bettor's wealth: of those who bet on more, and on less.
    wealth: [[f64; STAKES.len()]; 2],
}

impl Wager {
    /// For values within `bounds`.
    pub fn new(mean: f64, bounds: [f64; 2], alpha: f64) -> Self {
        Self {
            mean,
            bounds,
            goal: 2.0 / alpha,
            wealth: Default::default(),
        }
    }

    /// Settles the bets on one more value.
    pub fn add(&mut self, value: f64) {
        (0..2).for_each(|side| self.settle(side, value));
    }

    fn settle(&mut self, side: usize, value: f64) {
        let room = (self.mean - self.bounds[side])
            .abs()
            .max(f64::MIN_POSITIVE.sqrt());
        let gain = ([1.0, -1.0][side] * (value - self.mean) / room).max(-1.0);
        for (wealth, stake) in self.wealth[side].iter_mut().zip(STAKES) {
            *wealth += (stake * gain).ln_1p();
        }
    }

    fn has_won(&self, side: usize) -> bool {
        self.wealth[side].iter().map(|it| it.exp()).sum::<f64>() / STAKES.len() as f64 >= self.goal
    }

    /// Whether the true mean is shown to be greater.
    pub fn is_above(&self) -> bool {
        self.has_won(0)
    }

    /// Whether the true mean is shown to be less.
    pub fn is_below(&self) -> bool {
        self.has_won(1)
    }
}

/// The means that no [`Wager`] on at least one value has ruled out. It does not depend on their order.
pub fn anytime_interval(values: &[f64], bounds: [f64; 2], alpha: f64) -> [f64; 2] {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    [0, 1].map(|side| {
        boundary(mean, bounds[side], |tried| {
            let mut wager = Wager::new(tried, bounds, alpha);
            values.iter().for_each(|&it| wager.settle(side, it));
            wager.has_won(side)
        })
    })
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_ends_are_where_the_mean_wealth_reaches_its_goal() {
        // 30 passes and 10 failures. The ends solve the same equation with SciPy's brentq.
        let values = [vec![1.0; 30], vec![0.0; 10]].concat();
        let [low, high] = anytime_interval(&values, [0.0, 1.0], 0.05);
        assert!(
            (low - 0.502_866).abs() < 1e-6 && (high - 0.918_406).abs() < 1e-6,
            "{low} {high}"
        );
    }

    #[test]
    fn a_true_mean_is_rarely_ruled_out_at_any_of_many_looks() {
        let mut random = StdRng::seed_from_u64(1);
        for chance in [0.03, 0.5] {
            let wrong = (0..1000).filter(|_| {
                let mut wager = Wager::new(chance, [0.0, 1.0], 0.1);
                (0..400).any(|_| {
                    wager.add(f64::from(u8::from(random.random_bool(chance))));
                    wager.is_above() || wager.is_below()
                })
            });
            assert!((20..=100).contains(&wrong.count()));
        }
    }
}
