//! Reads the files that tracewhy wrote earlier: approvals and calibrations.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tracewhy_command::Error;

const MOST_BYTES: usize = 64 << 20;

/// A JSON file of the format `schema`. `hint` says how to make one.
pub(super) fn read<T: DeserializeOwned>(path: &Path, schema: &str, hint: &str) -> Result<T, Error> {
    let refuse =
        |cause: String, hint| Error::bad_input(format!("{}: {cause}", path.display()), hint);
    let text = tracewhy_input::read_text(path, MOST_BYTES).map_err(|error| {
        match error.is_bad_input() {
            true => Error::bad_input(error.to_string(), hint),
            false => Error::reading(error),
        }
    })?;
    let damaged = |error| refuse(format!("it is not a whole {schema} file: {error}"), hint);
    let document: Value = serde_json::from_str(&text).map_err(damaged)?;
    let found = document["schema"].as_str();
    match tracewhy_model::other_version(found, schema) {
        Some(cause) => Err(refuse(cause, "upgrade tracewhy")),
        None if found == Some(schema) => serde_json::from_value(document).map_err(damaged),
        None => Err(refuse(format!("it is not a {schema} file"), hint)),
    }
}
