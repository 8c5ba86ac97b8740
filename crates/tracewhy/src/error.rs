//! The one error type of the public API.

use std::io;
use std::path::Path;

use tracewhy_io::mask::mask;
use tracewhy_io::{describe, is_disk_full};

/// Why a command could not give a result.
#[derive(Debug, thiserror::Error)]
#[error("{}", mask(message))]
pub struct Error {
    message: String,
    hint: Option<String>,
    bad_input: bool,
}

impl Error {
    /// What to try next.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// Whether the input or the usage is at fault, and not the environment or tracewhy.
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }

    pub(crate) fn bad_input(message: String, hint: &str) -> Self {
        Self {
            message,
            hint: Some(hint.to_owned()),
            bad_input: true,
        }
    }

    pub(crate) fn writing(path: &Path, cause: io::Error) -> Self {
        let hint = match is_disk_full(&cause) {
            true => "free some space there, or choose another place",
            false => "check its permissions and the free space there",
        };
        Self {
            message: format!("{}: cannot write it: {}", path.display(), describe(&cause)),
            hint: Some(hint.to_owned()),
            bad_input: false,
        }
    }

    pub(crate) fn environment(message: String) -> Self {
        Self {
            message,
            hint: None,
            bad_input: false,
        }
    }

    pub(crate) fn threads(cause: impl std::fmt::Display) -> Self {
        Self {
            message: format!("cannot start a thread: {cause}"),
            hint: Some("lower --jobs".to_owned()),
            bad_input: false,
        }
    }

    pub(crate) fn spill(cause: io::Error) -> Self {
        Self {
            message: format!(
                "cannot keep records in {}: {}",
                std::env::temp_dir().display(),
                describe(&cause)
            ),
            hint: Some(
                "free some space there, point TMPDIR elsewhere, or raise --memory".to_owned(),
            ),
            bad_input: false,
        }
    }

    pub(crate) fn reading(error: tracewhy_ingest::Error) -> Self {
        let formats = error
            .is_unknown_format()
            .then(tracewhy_transcript::known_formats);
        Self {
            message: error.to_string(),
            hint: formats.or_else(|| error.hint()),
            bad_input: error.is_bad_input(),
        }
    }

    pub(crate) fn asking(error: tracewhy_llm::Error) -> Self {
        Self {
            message: error.to_string(),
            hint: error.hint(),
            bad_input: error.is_bad_input(),
        }
    }

    pub(crate) fn experimenting(error: tracewhy_experiment::Error) -> Self {
        Self {
            message: error.to_string(),
            hint: error.hint(),
            bad_input: error.is_bad_input(),
        }
    }

    pub(crate) fn modelling(error: tracewhy_text::Error) -> Self {
        Self {
            message: error.to_string(),
            hint: error.hint(),
            bad_input: error.is_bad_input(),
        }
    }

    #[cfg(unix)]
    pub(crate) fn recording(error: tracewhy_record::Error) -> Self {
        Self {
            message: error.to_string(),
            hint: Some(error.hint().to_owned()),
            bad_input: error.is_bad_input(),
        }
    }

    pub(crate) fn grouping(error: tracewhy_agents::GroupingError) -> Self {
        Self::bad_input(
            error.to_string(),
            "--side-table FILE adds fields from a table",
        )
    }

    pub(crate) fn run_set(error: tracewhy_agents::RunSetError) -> Self {
        match error {
            tracewhy_agents::RunSetError::Grouping(error) => Self::grouping(error),
            tracewhy_agents::RunSetError::Io(cause) => Self::spill(cause),
        }
    }

    pub(crate) fn querying(error: tracewhy_sql::Error) -> Self {
        Self {
            message: error.to_string(),
            hint: error.hint(),
            bad_input: error.is_bad_input(),
        }
    }
}
