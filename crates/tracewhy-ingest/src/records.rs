//! A small file of records, as JSON values, whichever format it has.

use std::ops::ControlFlow;
use std::path::Path;

use serde_json::Value;
use tracewhy_model::table::loose;

use crate::Input;
use crate::error::{Cause, Error, Fault, Place};
use crate::format::{self, ARCHIVE, Content};
use crate::runs::{Problem, is_json, json_records};
use crate::table;
use crate::tally::Damage;

type Records = Vec<(Place, Value)>;

/// Each record with its place, and whether they were JSON. A damaged one is an error.
pub(crate) fn all(
    path: &Path,
    is_known: &dyn Fn(&str) -> bool,
    damaged: fn(Damage) -> Problem,
) -> Result<Result<(Records, bool), Fault>, Error> {
    let source = match crate::open(path)? {
        Input::Recording(mut sources) if !path.is_dir() => sources.pop(),
        _ => None,
    };
    let (mut records, mut damage) = (Vec::new(), None);
    let mut keep = |place, record: Result<Value, Damage>| {
        match record {
            Ok(record) => records.push((place, record)),
            Err(why) => damage = Some(Cause::Runs(damaged(why)).at(place)),
        }
        if damage.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let read = || -> Result<bool, Fault> {
        let source = source.ok_or(Cause::UnknownFormat("a folder, where a table is wanted"))?;
        match format::open(&source, None)? {
            Content::Parquet(file) => {
                table::records::parquet(file.path(), &mut keep).map(|()| false)
            }
            Content::Text(text) if is_json(&text.head) => {
                json_records(text, &mut keep).map(|()| true)
            }
            Content::Text(text) => {
                table::delimited::records(text, is_known, &mut keep).map(|()| false)
            }
            Content::Zip(_) => Err(Cause::UnknownFormat(ARCHIVE).into()),
            Content::Protobuf(..) => {
                Err(Cause::UnknownFormat("OTLP, where a table is wanted").into())
            }
        }
    };
    let is_json = { read }();
    Ok(is_json.and_then(|is_json| damage.map_or(Ok((records, is_json)), Err)))
}

/// The records of JSON lines, a JSON list, CSV or Parquet, each with its file and line. `names` are
/// columns that help to find a header. Without any, the first line is one.
pub fn read_records(path: &Path, names: &[&str]) -> Result<Vec<(String, Value)>, Error> {
    let is_known = |name: &str| names.is_empty() || names.iter().any(|it| loose(it) == loose(name));
    let (records, _) =
        all(path, &is_known, Problem::BadRecord)?.map_err(|fault| match fault.cause {
            Cause::UnknownFormat(what) => Error::new(path.display(), Problem::NoRecords(what)),
            _ => Error::new(path.display(), fault),
        })?;
    Ok(records
        .into_iter()
        .map(|(place, record)| (format!("{}, {place}", path.display()), record))
        .collect())
}
