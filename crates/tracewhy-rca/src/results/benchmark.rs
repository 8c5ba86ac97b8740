//! A curated benchmark, and the account of how it was chosen.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One line of `manifest.jsonl`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.manifest/1")]
pub struct ManifestEntry {
    /// The case's folder under `cases/`.
    pub name: String,
    /// The system that it was recorded on.
    pub system: String,
    /// The `chaos_type` of its first fault.
    pub primary_kind: String,
    /// The targets of its faults.
    pub root_services: Vec<String>,
    /// The family of its fault, or `hybrid` for several faults.
    #[serde(default)]
    pub family: String,
    /// The hops between services on its longest path to users.
    #[serde(default)]
    pub hops: usize,
}

/// Why a case of a pool is not in the benchmark.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rejection {
    /// Its telemetry or its injection cannot be read, or the two do not go together.
    Unreadable,
    /// Some of its records are damaged.
    Damaged,
    /// It has too few traces.
    Thin,
    /// Something was wrong before the injection.
    DirtyBaseline,
    /// One of its faults left no trace.
    Ineffective,
    /// Users felt nothing of one of its faults.
    NoUserImpact,
    /// Users were hurt, but no verified path leads there from one of its faults.
    NoPath,
    /// Its paths are too short to need any reasoning.
    Trivial,
    /// Its services affect one another in a circle.
    Cyclic,
    /// Another case has the same telemetry.
    Duplicate,
    /// It is of a system, family or root service that was not asked for.
    FilteredOut,
    /// The benchmark was full.
    NotSelected,
}

impl Rejection {
    /// Its name in a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Unreadable => "unreadable",
            Self::Damaged => "damaged records",
            Self::Thin => "too few traces",
            Self::DirtyBaseline => "dirty baseline",
            Self::Ineffective => "ineffective fault",
            Self::NoUserImpact => "no user impact",
            Self::NoPath => "no path",
            Self::Trivial => "trivial path",
            Self::Cyclic => "cyclic graph",
            Self::Duplicate => "duplicate",
            Self::FilteredOut => "filtered out",
            Self::NotSelected => "not selected",
        }
    }
}

/// What became of one case of a pool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Decision {
    /// Its folder within the pool.
    pub source: String,
    /// Its name in the benchmark, if it was kept.
    pub name: Option<String>,
    /// Why it was dropped.
    pub reason: Option<Rejection>,
    /// The reason in words.
    pub detail: Option<String>,
    /// The warnings of its label.
    pub warnings: Vec<String>,
}

/// The answer of `rca curate`, and its `summary.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.curation/1")]
#[non_exhaustive]
pub struct Curation {
    /// The answer in a sentence.
    pub summary: String,
    /// The cases in the pool.
    pub pool: usize,
    /// The cases in the benchmark.
    pub kept: usize,
    /// How many were dropped for each reason.
    pub dropped: BTreeMap<Rejection, usize>,
    /// How many were kept of each system.
    pub systems: BTreeMap<String, usize>,
    /// How many were kept of each fault family.
    pub families: BTreeMap<String, usize>,
    /// How many were kept with each root service.
    pub root_services: BTreeMap<String, usize>,
    /// How many were kept with each length of path.
    pub hops: BTreeMap<usize, usize>,
    /// The names of a uniform sample of the kept cases, each of which has a page under `audit/`.
    pub audit: Vec<String>,
    /// Every case of the pool.
    pub cases: Vec<Decision>,
    /// What the reader should know about the input.
    pub warnings: Vec<String>,
}
