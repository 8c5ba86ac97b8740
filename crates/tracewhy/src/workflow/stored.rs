//! Reads the files that tracewhy wrote earlier: approvals and calibrations.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;

/// A JSON file of the format `schema`. `hint` says how to make one.
pub(super) fn read<T: DeserializeOwned>(path: &Path, schema: &str, hint: &str) -> Result<T, Error> {
    let refuse =
        |cause: String, hint| Error::bad_input(format!("{}: {cause}", path.display()), hint);
    let file =
        File::open(path).map_err(|error| refuse(format!("cannot read it: {error}"), hint))?;
    let damaged = |error| refuse(format!("it is not a whole {schema} file: {error}"), hint);
    let document: Value =
        serde_json::from_reader(BufReader::new(DecodeReaderBytes::new(file))).map_err(damaged)?;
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
