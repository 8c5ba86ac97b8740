//! Metric series, thinned to a few chunks.

use tracewhy_model::Nanos;

use crate::Name;

/// Enough chunks to take a median and to place a step in time.
const MAX_CHUNKS: usize = 64;

/// What identifies a metric series.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct SeriesKey {
    /// The service.
    pub service: Name,
    /// The metric.
    pub metric: Name,
    /// The pod or instance.
    pub instance: Name,
    /// The other attributes.
    pub labels: Name,
    /// Whether the metric is a total, whose level is its growth in a second.
    pub is_total: bool,
}

/// Consecutive samples of a series.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Chunk {
    /// The time of the first.
    pub start: Nanos,
    /// A gauge's sum of values, or a total's growth.
    pub sum: f64,
    /// A gauge's number of values, or the seconds over which a total grew.
    pub weight: f64,
}

impl Chunk {
    /// A gauge's mean, or a total's growth in a second.
    pub fn level(&self) -> f64 {
        self.sum / self.weight
    }
}

/// One metric series.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Series {
    /// How many samples it has.
    pub samples: u64,
    /// The time of the first.
    pub first: Nanos,
    /// The time of the last.
    pub last: Nanos,
    /// The greatest value.
    pub max: f64,
    /// The samples, in order of time.
    pub chunks: Vec<Chunk>,
}

/// How a series' values are to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum MetricKind {
    Gauge,
    Counter,
    Delta,
}

impl Series {
    /// Thins samples that are sorted by time, then value.
    pub(crate) fn of(samples: &[(Nanos, f64)], reading: MetricKind) -> Option<Self> {
        let growth = |pair: &[(Nanos, f64)]| Chunk {
            start: pair[0].0,
            sum: match reading {
                MetricKind::Delta => pair[1].1,
                _ => (pair[1].1 - pair[0].1).max(0.0),
            },
            weight: pair[1].0.seconds_since(pair[0].0),
        };
        let level = |&(start, sum): &(Nanos, f64)| Chunk {
            start,
            sum,
            weight: 1.0,
        };
        let points: Vec<_> = match reading {
            MetricKind::Gauge => samples.iter().map(level).collect(),
            _ => samples
                .windows(2)
                .map(growth)
                .filter(|point| point.weight > 0.0)
                .collect(),
        };
        let join = |points: &[Chunk]| Chunk {
            start: points[0].start,
            sum: points.iter().map(|point| point.sum).sum(),
            weight: points.iter().map(|point| point.weight).sum(),
        };
        let per_chunk = points.len().div_ceil(MAX_CHUNKS).max(1);
        Some(Self {
            samples: samples.len() as u64,
            first: samples.first()?.0,
            last: samples.last()?.0,
            max: samples.iter().map(|sample| sample.1).reduce(f64::max)?,
            chunks: points.chunks(per_chunk).map(join).collect(),
        })
    }
}
