//! Time windows of equal traffic.

use tracewhy_model::Nanos;

/// A pause between traces counts as a hole in the recording when it is longer than both this many
/// seconds and this many typical pauses.
const HOLE_SECONDS: f64 = 10.0;
const HOLE_PAUSES: f64 = 20.0;

/// Consecutive time windows. Each holds about as many traces, so they widen on thin traffic and
/// step over holes in a recording.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Windows {
    /// When each window starts. Earlier times count towards the first.
    pub starts: Vec<Nanos>,
    /// When the last trace starts.
    pub end: Nanos,
    /// For how long traces were arriving, without the holes.
    pub active_seconds: f64,
}

impl Windows {
    /// At most `count` windows over sorted trace start times.
    pub(crate) fn over(times: &[Nanos], count: usize) -> Self {
        let Some(&end) = times.last() else {
            return Self::default();
        };
        let mut starts: Vec<_> = (0..count).map(|i| times[i * times.len() / count]).collect();
        starts.dedup();
        let pause = |pair: &[Nanos]| pair[1].seconds_since(pair[0]);
        let mut pauses: Vec<_> = times.windows(2).map(pause).collect();
        pauses.sort_by(f64::total_cmp);
        let typical = pauses.get(pauses.len() * 3 / 4).copied().unwrap_or(0.0);
        let hole = HOLE_SECONDS.max(HOLE_PAUSES * typical);
        let active_seconds = pauses.iter().filter(|&&pause| pause <= hole).sum();
        Self {
            starts,
            end,
            active_seconds,
        }
    }

    /// The window that `time` falls in.
    pub fn index_of(&self, time: Nanos) -> usize {
        let started = self.starts.partition_point(|&start| start <= time);
        started.saturating_sub(1)
    }

    /// When a window starts or, past the last one, when that ends.
    pub fn start_of(&self, window: usize) -> Nanos {
        self.starts.get(window).copied().unwrap_or(self.end)
    }
}
