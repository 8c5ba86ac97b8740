//! Counts and timings, kept for each time window.

use std::ops::Range;

use foldhash::HashMap;
use tracewhy_stats::{Share, Sketch};

/// Bits kept after the leading one in a window's sketch: four buckets to a doubling. Windows only
/// place a change in time, so they need little precision, and there are many of them.
const COARSE_BITS: u32 = 2;

/// A count for each window.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Tally(Vec<u64>);

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, window: usize, count: u64) {
        if count > 0 {
            if self.0.len() <= window {
                self.0.resize(window + 1, 0);
            }
            self.0[window] = self.0[window].saturating_add(count);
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
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Timings {
    whole: Sketch,
    /// By window and coarse bucket, the count and the sum. One map for all windows costs fewer
    /// cache misses than one each.
    cells: HashMap<Cell, [u64; 2]>,
}

/// A window and a bucket's lower edge, which is its leading bits shifted left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
struct Cell(u32);

impl Cell {
    fn new(window: usize, value: u64) -> Self {
        let shift = coarse_shift(value);
        Self((window as u32) << 16 | shift << 8 | (value >> shift) as u32)
    }

    fn window(self) -> usize {
        (self.0 >> 16) as usize
    }

    fn edge(self) -> u64 {
        u64::from(self.0 as u8) << (self.0 >> 8) as u8
    }
}

impl Timings {
    /// Counts a value in a window.
    #[inline]
    pub fn insert(&mut self, window: usize, value: u64) {
        self.whole.insert(value);
        self.add(Cell::new(window, value), [1, value]);
    }

    /// Adds the values of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.whole.merge(&other.whole);
        for (&cell, &figures) in &other.cells {
            self.add(cell, figures);
        }
    }

    #[inline]
    fn add(&mut self, cell: Cell, [count, sum]: [u64; 2]) {
        let figures = self.cells.entry(cell).or_default();
        *figures = [figures[0] + count, figures[1].saturating_add(sum)];
    }

    /// The distribution over all windows.
    pub fn whole(&self) -> &Sketch {
        &self.whole
    }

    /// The mean, or 0 when empty.
    pub fn mean(&self) -> f64 {
        let sum: u128 = self.cells.values().map(|&[_, sum]| u128::from(sum)).sum();
        sum as f64 / self.whole.count().max(1) as f64
    }

    /// The mean in each window that has values.
    pub fn window_means(&self) -> Vec<(usize, f64)> {
        let (mut counts, mut sums) = (Tally::default(), Tally::default());
        for (cell, &[count, sum]) in &self.cells {
            counts.add(cell.window(), count);
            sums.add(cell.window(), sum);
        }
        let filled = counts.0.iter().enumerate().filter(|(_, count)| **count > 0);
        filled
            .map(|(window, &count)| (window, sums.at(window) as f64 / count as f64))
            .collect()
    }

    /// The mean and the coarse maximum of the values in some windows, if there are any.
    pub fn mean_and_peak(&self, windows: Range<usize>) -> Option<[f64; 2]> {
        let cells = self.cells.iter();
        let cells = cells.filter(|(cell, _)| windows.contains(&cell.window()));
        let (mut values, mut total, mut peak) = (0, 0, 0);
        for (_, &[count, sum]) in cells {
            (values, total) = (values + count, total + u128::from(sum));
            peak = peak.max(sum / count);
        }
        (values > 0).then(|| [total as f64 / values as f64, peak as f64])
    }

    /// For each window, the share of values at or above `edge`, one of [`coarse_edges`].
    pub fn shares_from(&self, edge: u64) -> Vec<Share> {
        let (mut counts, mut above) = (Tally::default(), Tally::default());
        for (cell, &[count, _]) in &self.cells {
            counts.add(cell.window(), count);
            above.add(cell.window(), if cell.edge() >= edge { count } else { 0 });
        }
        above.out_of(&counts)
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
