//! The files of a case folder, written whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tracewhy_command::Error;
use tracewhy_io::mask::mask_json;
use tracewhy_io::temp::TempDir;

pub use tracewhy_io::{UNFINISHED, parent};

pub use tracewhy_command::update as write;

/// What was injected.
pub const INJECTION: &str = "injection.json";
/// The case's system and time windows.
pub const ENV: &str = "env.json";
/// The true graph.
pub const GRAPH: &str = "causal_graph.json";
/// Where some cases keep their files.
pub const CONVERTED: &str = "converted";
/// A case's file of this name, if it has one.
pub fn beside(case: &Path, name: &str) -> Option<PathBuf> {
    let places = [case.join(name), case.join(CONVERTED).join(name)];
    places.into_iter().find(|path| path.is_file())
}

pub(super) fn pretty(document: &impl Serialize) -> String {
    // Our own types have only text for keys, so this cannot fail.
    let json = serde_json::to_string_pretty(document).unwrap_or_default();
    format!("{}\n", mask_json(&json))
}

/// Fills a folder beside `path`, and then gives it that name.
pub fn write_folder<T>(
    path: &Path,
    fill: impl FnOnce(&Path) -> Result<T, Error>,
) -> Result<T, Error> {
    let failed = |error| Error::writing(path, error);
    let holder = TempDir::with_prefix_in(UNFINISHED, parent(path)).map_err(failed)?;
    // A temporary folder is private to its owner, so the case is made within it.
    let folder = holder.path().join("case");
    fs::create_dir(&folder).map_err(failed)?;
    let result = fill(&folder)?;
    fs::rename(&folder, path).map_err(failed)?;
    Ok(result)
}

/// Fails if a file is there in another version of the format `schema`, so that it is left as it is.
pub fn check_version(path: &Path, schema: &str) -> Result<(), Error> {
    let bytes = std::fs::read(path).unwrap_or_default();
    let document: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
    tracewhy_model::other_version(document["schema"].as_str(), schema).map_or(Ok(()), |cause| {
        let message = format!("{}: {cause}", path.display());
        Err(Error::bad_input(message, "upgrade tracewhy"))
    })
}
