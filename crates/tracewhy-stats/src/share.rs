//! Comparing two proportions.

use std::iter::Sum;
use std::ops::Add;

use statrs::function::factorial::ln_binomial;

/// So many hits out of so many trials.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Share {
    /// The hits, at most `total`.
    pub hits: u64,
    /// The trials.
    pub total: u64,
}

impl Share {
    /// `hits` out of `total`. Hits beyond the total are dropped.
    pub fn new(hits: u64, total: u64) -> Self {
        let hits = hits.min(total);
        Self { hits, total }
    }

    /// The proportion, or 0 without trials.
    pub fn rate(self) -> f64 {
        self.hits as f64 / self.total.max(1) as f64
    }

    /// The misses out of the same trials.
    pub fn complement(self) -> Self {
        Self::new(self.total - self.hits, self.total)
    }

    /// Shrinks both counts by a design effect, for trials that come in clusters (Kish, 1965).
    pub fn deflate(self, design_effect: f64) -> Self {
        let shrink = |count: u64| (count as f64 / design_effect.max(1.0)).round() as u64;
        Self::new(shrink(self.hits), shrink(self.total))
    }
}

impl Add for Share {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.hits + other.hits, self.total + other.total)
    }
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), Add::add)
    }
}

/// The p-value that `after` has the higher rate: Fisher's exact test, one-sided (Fisher, 1935).
pub fn fisher_rise(before: Share, after: Share) -> f64 {
    if after.hits == 0 || before.hits == before.total {
        return 1.0;
    }
    if after.rate() >= before.rate() {
        return upper_tail(before, after);
    }
    // The long tail is one minus the short one, which starts a hit lower.
    let before = Share::new(before.hits + 1, before.total);
    let after = Share::new(after.hits - 1, after.total);
    (1.0 - upper_tail(after, before)).max(0.0)
}

/// The least p-value that [`fisher_rise`] could give for any table with the same margins.
pub fn fisher_min_p_value(before: Share, after: Share) -> f64 {
    let hits = before.hits + after.hits;
    let extreme = Share::new(hits, after.total);
    fisher_rise(Share::new(hits - extreme.hits, before.total), extreme)
}

/// Sums hypergeometric terms outwards from the table, until they no longer count.
fn upper_tail(before: Share, after: Share) -> f64 {
    let all = before + after;
    let first = ln_binomial(before.total, before.hits) + ln_binomial(after.total, after.hits)
        - ln_binomial(all.total, all.hits);
    let (mut term, mut sum) = (1.0, 1.0);
    for moved in 0..before.hits.min(after.total - after.hits) {
        let ways_out = (before.hits - moved) as f64 * (after.total - after.hits - moved) as f64;
        let ways_back =
            (after.hits + moved + 1) as f64 * (before.total - before.hits + moved + 1) as f64;
        term *= ways_out / ways_back;
        sum += term;
        if term < sum * f64::EPSILON {
            break;
        }
    }
    (first.exp() * sum).clamp(f64::MIN_POSITIVE, 1.0)
}
