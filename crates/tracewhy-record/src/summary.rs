//! What a recorder did.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

/// What one run of the recorder added to its folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.record/1")]
#[non_exhaustive]
pub struct Recorded {
    /// The folder, as it was given.
    pub folder: String,
    /// The URLs at which the recorder listened.
    pub endpoints: Vec<String>,
    /// Spans stored. One that was sent twice counts twice.
    pub spans: u64,
    /// Log records stored.
    pub logs: u64,
    /// Data points of metrics stored.
    pub samples: u64,
    /// Records that came along with sound ones, and that readers will skip.
    pub damaged: u64,
    /// Requests stored.
    pub requests: u64,
    /// Bytes written.
    pub bytes: u64,
    /// Requests refused, by reason.
    pub refused: BTreeMap<&'static str, u64>,
    /// The command's exit status, or 128 plus the signal that ended it.
    pub command_status: Option<u8>,
    /// Every warning that was given.
    pub warnings: Vec<String>,
}
