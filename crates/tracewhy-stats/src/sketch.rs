//! A mergeable quantile sketch.

use foldhash::HashMap;

/// Bits kept after the leading one: a bucket's middle is within 0.4% of all that it holds.
const PRECISION: u32 = 7;

/// Counts of whole numbers in log-linear buckets, as in HdrHistogram (Tene), but sparse.
///
/// Merging is exact, so the result does not depend on how the values were divided or ordered.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Sketch {
    buckets: HashMap<u16, u64>,
}

impl Sketch {
    /// Counts one value.
    #[inline]
    pub fn insert(&mut self, value: u64) {
        *self.buckets.entry(bucket_of(value)).or_default() += 1;
    }

    /// Counts all that `other` holds.
    pub fn merge(&mut self, other: &Self) {
        for (&bucket, &count) in &other.buckets {
            *self.buckets.entry(bucket).or_default() += count;
        }
    }

    /// How many values it holds.
    pub fn count(&self) -> u64 {
        self.buckets.values().sum()
    }

    /// How many values lie in the bucket of `threshold` or above.
    pub fn count_from(&self, threshold: u64) -> u64 {
        let first = bucket_of(threshold);
        let above = self.buckets.iter().filter(|(bucket, _)| **bucket >= first);
        above.map(|(_, count)| count).sum()
    }

    /// The standard deviation of the values, or 0 when empty.
    pub fn deviation(&self) -> f64 {
        let mut buckets: Vec<_> = self.buckets.iter().collect();
        buckets.sort_unstable();
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            let terms = buckets.iter();
            let terms =
                terms.map(|&(&bucket, &count)| term(middle_of(bucket) as f64) * count as f64);
            terms.sum::<f64>() / self.count().max(1) as f64
        };
        let mean = mean_of(&|value| value);
        mean_of(&|value| (value - mean).powi(2)).sqrt()
    }

    /// The nearest-rank percentile, within 0.4%. None when empty.
    pub fn percentile(&self, percent: u8) -> Option<u64> {
        let rank = (self.count() * u64::from(percent)).div_ceil(100).max(1);
        let mut buckets: Vec<_> = self.buckets.iter().collect();
        buckets.sort_unstable();
        let mut seen = 0;
        let (&bucket, _) = buckets.into_iter().find(|(_, count)| {
            seen += **count;
            seen >= rank
        })?;
        Some(middle_of(bucket))
    }
}

#[inline]
fn bucket_of(value: u64) -> u16 {
    let shift = (value | 1).ilog2().saturating_sub(PRECISION);
    ((shift << PRECISION) + (value >> shift) as u32) as u16
}

fn middle_of(bucket: u16) -> u64 {
    let shift = (u32::from(bucket) >> PRECISION).saturating_sub(1);
    let leading = u64::from(bucket) - (u64::from(shift) << PRECISION);
    (leading << shift) + ((1 << shift) >> 1)
}
