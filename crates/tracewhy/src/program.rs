//! Programs that users name.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

/// A larger file is no script, and is slow to read.
const MOST_SCRIPT_BYTES: u64 = 64 << 20;

/// The words of a command, and a digest of each file in `folder` that one of them names, so that a
/// changed script is not taken for the old one.
pub(crate) fn identity(words: &[String], folder: &Path) -> Vec<String> {
    let digest = |word: &String| {
        let path = folder.join(word);
        path.metadata()
            .ok()
            .filter(|it| it.is_file() && it.len() <= MOST_SCRIPT_BYTES)?;
        Some(format!("{:032x}", xxh3_128(&std::fs::read(path).ok()?)))
    };
    words
        .iter()
        .cloned()
        .chain(words.iter().filter_map(digest))
        .collect()
}
