//! What the telemetry says of an answer's claims.

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_model::Evidence;

/// How a claim stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    /// The telemetry shows it.
    Verified,
    /// The telemetry cannot tell.
    Undecided,
    /// The telemetry would show it, and does not.
    Refuted,
}

/// How a claim stands, and why.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Judgement {
    /// How it stands.
    pub support: Support,
    /// Why.
    pub reason: String,
    /// What shows it, if it is verified.
    pub evidence: Vec<Evidence>,
}

/// A claimed root cause, checked.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct CheckedCause {
    /// The service, as the answer spells it.
    pub service: String,
    /// How it stands.
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// A claimed hop, checked.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct CheckedEdge {
    /// The cause.
    pub from: String,
    /// The effect.
    pub to: String,
    /// How it stands.
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// All claims of an answer, checked against the telemetry alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.check/1")]
pub struct Checks {
    /// Why the answer should be sent back: each refuted claim, and what it leaves out.
    pub objections: Vec<String>,
    /// Its root causes.
    pub root_causes: Vec<CheckedCause>,
    /// Its hops.
    pub propagation: Vec<CheckedEdge>,
    /// What the reader should know about the input.
    pub warnings: Vec<String>,
}
