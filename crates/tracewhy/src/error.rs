//! The errors of the feature crates, as the one error type of the public API.

use tracewhy_agents::{GroupingError, RunSetError};

use crate::Error;

pub(crate) fn experimenting(error: tracewhy_experiment::Error) -> Error {
    Error::new(error.to_string(), error.hint(), error.is_bad_input())
}

pub(crate) fn modelling(error: tracewhy_text::Error) -> Error {
    Error::new(error.to_string(), error.hint(), error.is_bad_input())
}

#[cfg(unix)]
pub(crate) fn recording(error: tracewhy_record::Error) -> Error {
    Error::new(
        error.to_string(),
        Some(error.hint().to_owned()),
        error.is_bad_input(),
    )
}

pub(crate) fn grouping(error: GroupingError) -> Error {
    Error::bad_input(
        error.to_string(),
        "--side-table FILE adds fields from a table",
    )
}

pub(crate) fn run_set(error: RunSetError) -> Error {
    match error {
        RunSetError::Grouping(error) => grouping(error),
        RunSetError::Io(cause) => Error::spill(cause),
    }
}
