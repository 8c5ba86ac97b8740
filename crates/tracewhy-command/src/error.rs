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
}

/// The constructors, which are no part of the public API.
#[doc(hidden)]
impl Error {
    pub fn new(message: String, hint: Option<String>, bad_input: bool) -> Self {
        Self {
            message,
            hint,
            bad_input,
        }
    }

    pub fn bad_input(message: String, hint: &str) -> Self {
        Self::new(message, Some(hint.to_owned()), true)
    }

    pub fn writing(path: &Path, cause: io::Error) -> Self {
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

    pub fn environment(message: String) -> Self {
        Self::new(message, None, false)
    }

    pub fn threads(cause: impl std::fmt::Display) -> Self {
        Self {
            message: format!("cannot start a thread: {cause}"),
            hint: Some("lower --jobs".to_owned()),
            bad_input: false,
        }
    }

    pub fn spill(cause: io::Error) -> Self {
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

    pub fn reading(error: tracewhy_input::Error) -> Self {
        let formats = error
            .is_unknown_format()
            .then(tracewhy_transcript::known_formats);
        Self::new(
            error.to_string(),
            formats.or_else(|| error.hint()),
            error.is_bad_input(),
        )
    }

    pub fn asking(error: tracewhy_llm::Error) -> Self {
        Self::new(error.to_string(), error.hint(), error.is_bad_input())
    }

    pub fn querying(error: tracewhy_sql::Error) -> Self {
        Self::new(error.to_string(), error.hint(), error.is_bad_input())
    }
}
