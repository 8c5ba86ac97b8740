//! Reads the files that tracewhy wrote earlier: approvals and calibrations.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

const MOST_BYTES: usize = 64 << 20;

/// A JSON file of the format `schema`. `hint` says how to make one.
pub(super) fn read<T: DeserializeOwned>(path: &Path, schema: &str, hint: &str) -> Result<T, Error> {
    let refuse =
        |cause: String, hint| Error::bad_input(format!("{}: {cause}", path.display()), hint);
    let text = tracewhy_ingest::read_text(path, MOST_BYTES)
        .map_err(|error| Error::bad_input(error.to_string(), hint))?;
    let damaged = |error| refuse(format!("it is not a whole {schema} file: {error}"), hint);
    let document: Value = serde_json::from_str(&text).map_err(damaged)?;
    let family = |schema: &str| schema.split('/').next().map(str::to_owned);
    match document["schema"].as_str() {
        Some(found) if found == schema => serde_json::from_value(document).map_err(damaged),
        Some(found) if family(found) == family(schema) => Err(refuse(
            format!("its format is {found}, and this version reads {schema}"),
            "upgrade tracewhy",
        )),
        _ => Err(refuse(format!("it is not a {schema} file"), hint)),
    }
}
