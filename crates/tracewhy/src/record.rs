//! `record`: OpenTelemetry data to a folder that the other commands read.

use std::path::Path;

use tracewhy_record::{Notice, RecordOptions, Recorded};

use crate::Error;

/// Receives OTLP into `folder` until the command of `options` ends or, with none, until the process
/// is told to stop. `notify` hears the endpoints and each warning at once.
///
/// It takes over the process's signals for good and, with a command, reaps all of its children. So
/// it suits a program that does nothing else.
pub fn record(
    folder: impl AsRef<Path>,
    options: &RecordOptions,
    notify: impl Fn(Notice<'_>) + Send + Sync + 'static,
) -> Result<Recorded, Error> {
    tracewhy_record::record(folder.as_ref(), options, notify).map_err(crate::error::recording)
}
