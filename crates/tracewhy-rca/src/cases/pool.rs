//! The cases of a pool, and what their files hold.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use tracewhy_command::Error;
use xxhash_rust::xxh3::Xxh3;

use crate::cases::files::{CONVERTED, ENV, INJECTION, beside};

const SIDES: [&str; 2] = ["normal_", "abnormal_"];
/// How deep cases are looked for.
const MOST_DEPTH: usize = 8;

/// One folder of a pool.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Source {
    /// Where it is.
    pub folder: PathBuf,
    /// Its path within the pool.
    pub name: String,
}

/// Every folder under `pool` that has a case's files, or that cannot be listed, in name order.
pub fn find(pool: &Path) -> Result<Vec<Source>, Error> {
    let refuse =
        |cause: String, hint| Error::bad_input(format!("{}: {cause}", pool.display()), hint);
    entries(pool).map_err(|error| {
        refuse(
            format!("cannot be opened: {error}"),
            "give a folder of case folders",
        )
    })?;
    let mut folders = Vec::new();
    walk(pool, 0, &mut BTreeSet::new(), &mut folders);
    if folders.is_empty() {
        return Err(refuse(
            format!("no folder in it has an {INJECTION}, or normal_* and abnormal_* files"),
            "`tracewhy rca cut` makes a case folder from a recording",
        ));
    }
    let source = |folder: PathBuf| {
        let within = folder
            .strip_prefix(pool)
            .ok()
            .filter(|it| !it.as_os_str().is_empty());
        let name = within.unwrap_or(Path::new(".")).display().to_string();
        Source { folder, name }
    };
    Ok(folders.into_iter().map(source).collect())
}

fn walk(folder: &Path, depth: usize, seen: &mut BTreeSet<PathBuf>, found: &mut Vec<PathBuf>) {
    // Links can lead to a folder again, even in a circle.
    if folder.canonicalize().is_ok_and(|real| !seen.insert(real)) {
        return;
    }
    let is_case =
        beside(folder, INJECTION).is_some() || !telemetry(folder).is_ok_and(|it| it.is_empty());
    if is_case {
        found.push(folder.to_owned());
    } else if depth < MOST_DEPTH {
        for inner in entries(folder).into_iter().flatten() {
            if inner.is_dir() && !file_name(&inner).starts_with('.') {
                walk(&inner, depth + 1, seen, found);
            }
        }
    }
}

/// What a folder holds, in name order.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The last part of a path.
pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The files of both sides of a case.
pub(super) fn telemetry(case: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = entries(case)?;
    files.retain(|path| {
        path.is_file()
            && SIDES
                .iter()
                .any(|side| file_name(path).to_lowercase().starts_with(side))
    });
    let converted = case.join(CONVERTED);
    match files.is_empty() && converted.is_dir() && !case.ends_with(CONVERTED) {
        true => telemetry(&converted),
        false => Ok(files),
    }
}

impl Source {
    /// Digests of its telemetry, and of all that its label depends on.
    pub(super) fn digests(&self) -> io::Result<[u128; 2]> {
        let mut hasher = hashed(&self.folder)?;
        let telemetry = hasher.digest128();
        let described = [INJECTION, ENV].map(|name| beside(&self.folder, name));
        described
            .iter()
            .flatten()
            .try_for_each(|path| digest(path, &mut hasher))?;
        Ok([telemetry, hasher.digest128()])
    }
}

/// A digest of a case's telemetry.
pub fn telemetry_digest(case: &Path) -> io::Result<u128> {
    Ok(hashed(case)?.digest128())
}

fn hashed(case: &Path) -> io::Result<Xxh3> {
    let mut hasher = Xxh3::new();
    for path in telemetry(case)? {
        digest(&path, &mut hasher)?;
    }
    Ok(hasher)
}

fn digest(path: &Path, hasher: &mut Xxh3) -> io::Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    hasher.update(
        format!(
            "{}\n{}\n",
            file_name(path),
            file.get_ref().metadata()?.len()
        )
        .as_bytes(),
    );
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let count = bytes.len();
        file.consume(count);
    }
    Ok(())
}
