//! What can be wrong with agent runs, with their side tables or with the flags that describe them.

use tracewhy_input::{Class, FormatError};

use crate::roles::Role;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RunError {
    #[error("holds no runs of an agent")]
    NoRuns,
    #[error("unknown format: {0}")]
    UnknownFormat(String),
    #[error("no run can be read ({count} damaged); the first: {first}")]
    AllDamaged { count: u64, first: String },
    #[error("holds spans, but none with GenAI or OpenInference attributes")]
    NoAgentSpans,
    #[error("its samples are stored as folders, which is not supported")]
    ChunkedSamples,
    #[error("there is no role `{0}`")]
    UnknownRole(String),
    #[error("the role `{0}` is named twice")]
    RepeatedRole(&'static str),
    #[error("no run in {input} has a key or attribute `{name}`, and no side table has that column")]
    UnusedName { name: String, input: String },
    #[error("the table has no rows")]
    NoRows,
    #[error("no column says which run or task a row is about, among {0}")]
    NoKeyColumn(String),
    #[error("{0}")]
    BadRow(String),
    #[error("the row for `{key}` disagrees with the one at {other}")]
    ConflictingRows { key: String, other: String },
    #[error("the row for `{0}` would give one score to both the baseline and the candidate")]
    ScoreOnBothSides(String),
    #[error("the row for `{key}` fits two tasks, `{}` and `{}`", .tasks[0], .tasks[1])]
    AmbiguousRow { key: String, tasks: [String; 2] },
}

impl FormatError for RunError {
    fn class(&self) -> Class {
        match self {
            Self::NoRuns => Class::NoRecords,
            Self::UnknownFormat(_) => Class::Unknown,
            Self::AllDamaged { .. } => Class::Damaged,
            _ => Class::Blocked,
        }
    }

    fn hint(&self) -> String {
        match self {
            Self::NoRuns | Self::UnknownFormat(_) => return crate::known_formats(),
            Self::AllDamaged { .. } => "fix the log, or export it again",
            Self::NoAgentSpans => "turn on the agent framework's OpenTelemetry instrumentation",
            Self::ChunkedSamples => "use the log as it was before it was converted",
            Self::UnknownRole(_) => return format!("the roles are {}", Role::names()),
            Self::RepeatedRole(_) => "give one --field for each role",
            Self::UnusedName { .. } => {
                "check its spelling; a nested key is written with dots, as in metadata.case"
            }
            Self::NoRows => "check that the export ran",
            Self::NoKeyColumn(_) => "name it with --field id=COLUMN or --field task=COLUMN",
            Self::BadRow(_) => "fix the row, or choose another column with --field ROLE=COLUMN",
            Self::ConflictingRows { .. } => {
                "remove one, or tell them apart with a column `trial` or a column `side` that says \
                 baseline or candidate"
            }
            Self::ScoreOnBothSides(_) => {
                "add a column `side` that says baseline or candidate, or join by run id"
            }
            Self::AmbiguousRow { .. } => "write the task id in full, or add a column `suite`",
        }
        .into()
    }
}
