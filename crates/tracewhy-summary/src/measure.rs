//! Counts and timings, kept for each time window.

use tracewhy_stats::{Share, Sketch};

/// Bits kept after the leading one in a window's sketch: four buckets to a doubling. Windows only
/// place a change in time, so they need little precision, and there are many of them.
const COARSE_BITS: u32 = 2;

/// A count for each window.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally(Vec<u64>);

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, window: usize, count: u64) {
        if count > 0 {
            let sum = slot(&mut self.0, window);
            *sum = sum.saturating_add(count);
        }
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (window, &count) in other.0.iter().enumerate() {
            self.add(window, count);
        }
    }

    /// The count over all windows.
    pub fn total(&self) -> u64 {
        self.0.iter().copied().fold(0, u64::saturating_add)
    }

    /// The count in one window.
    pub fn at(&self, window: usize) -> u64 {
        self.0.get(window).copied().unwrap_or(0)
    }

    /// These counts as a share of `total`, window by window.
    pub fn out_of(&self, total: &Self) -> Vec<Share> {
        let share = |(window, &total)| Share::new(self.at(window), total);
        total.0.iter().enumerate().map(share).collect()
    }
}

/// A distribution of durations or sizes: precise over the whole period, coarse for each window.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Timings {
    whole: Sketch,
    sums: Tally,
    windows: Vec<Sketch>,
}

impl Timings {
    /// Counts a value in a window.
    #[inline]
    pub fn insert(&mut self, window: usize, value: u64) {
        self.whole.insert(value);
        self.sums.add(window, value);
        slot(&mut self.windows, window).insert(coarse_floor(value));
    }

    /// Adds the values of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.whole.merge(&other.whole);
        self.sums.merge(&other.sums);
        for (window, sketch) in other.windows.iter().enumerate() {
            slot(&mut self.windows, window).merge(sketch);
        }
    }

    /// The distribution over all windows.
    pub fn whole(&self) -> &Sketch {
        &self.whole
    }

    /// The mean in each window that has values.
    pub fn window_means(&self) -> impl Iterator<Item = (usize, f64)> {
        let counts = self.windows.iter().map(Sketch::count).enumerate();
        let mean = |(window, count)| (window, self.sums.at(window) as f64 / count as f64);
        counts.filter(|&(_, count)| count > 0).map(mean)
    }

    /// The mean, or 0 when empty.
    pub fn mean(&self) -> f64 {
        self.sums.total() as f64 / self.whole.count().max(1) as f64
    }

    /// For each window, the share of values at or above `edge`, one of [`coarse_edges`].
    pub fn shares_from(&self, edge: u64) -> Vec<Share> {
        let share = |sketch: &Sketch| Share::new(sketch.count_from(edge), sketch.count());
        self.windows.iter().map(share).collect()
    }
}

/// The thresholds above `low` and up to `high` at which windows can be counted exactly.
pub fn coarse_edges(low: u64, high: u64) -> impl Iterator<Item = u64> {
    let next = |&edge: &u64| edge.checked_add(1 << coarse_shift(edge));
    std::iter::successors(next(&coarse_floor(low)), next).take_while(move |&edge| edge <= high)
}

fn coarse_shift(value: u64) -> u32 {
    (value | 1).ilog2().saturating_sub(COARSE_BITS)
}

fn coarse_floor(value: u64) -> u64 {
    let shift = coarse_shift(value);
    value >> shift << shift
}

#[inline]
fn slot<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
