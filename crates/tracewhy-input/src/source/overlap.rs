//! Files that are reached twice: through a link, as a copy, or from both sides of a comparison.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::folder::is_unrelated;
use super::{Found, Source};

/// Keeps one path to each file: its own, if that is among them.
pub(super) fn drop_links(files: &mut Vec<PathBuf>) {
    let links_in = |path: &Path| path.ancestors().filter(|it| it.is_symlink()).count();
    let real: Vec<_> = files.par_iter().map(|it| it.canonicalize().ok()).collect();
    let mut paths = HashMap::<_, Vec<&PathBuf>>::new();
    for (file, real) in files
        .iter()
        .zip(&real)
        .filter(|(file, _)| !is_unrelated(file))
    {
        real.iter()
            .for_each(|real| paths.entry(real).or_default().push(file));
    }
    let mut further = HashSet::new();
    for mut paths in paths.into_values().filter(|paths| paths.len() > 1) {
        paths.sort_by_cached_key(|path| links_in(path));
        further.extend(paths.into_iter().skip(1).cloned());
    }
    files.retain(|file| !further.contains(file));
}

/// For each source, an earlier one with the same bytes. Only files of equal size are read.
pub fn originals(sources: &[Source]) -> Vec<Option<&Source>> {
    let size = |source: &Source| {
        source
            .shared_size()
            .filter(|_| source.found == Found::InFolder)
    };
    let sizes = Vec::from_iter(sources.iter().map(size));
    let mut counts = HashMap::<_, usize>::new();
    sizes
        .iter()
        .flatten()
        .for_each(|size| *counts.entry(size).or_default() += 1);
    let hash = |(source, size): (&Source, &Option<u64>)| {
        size.filter(|size| *size > 0 && counts[size] > 1)?;
        let mut hasher = Xxh3::new();
        std::io::copy(&mut source.open().ok()?, &mut hasher).ok()?;
        Some(hasher.digest128())
    };
    let hashes: Vec<_> = sources.par_iter().zip(&sizes).map(hash).collect();
    let mut first = HashMap::new();
    let original = |(index, hash): (usize, Option<u128>)| {
        let first = *first.entry(hash?).or_insert(index);
        (first != index).then(|| &sources[first])
    };
    hashes.into_iter().enumerate().map(original).collect()
}

/// Takes from each side the files that belong to the other, as when one folder lies inside the
/// other. Returns false, and takes none, if that would leave a side with no file of its own.
pub fn separate(sides: [&mut Vec<Source>; 2]) -> bool {
    let real = sides.each_ref().map(|sources| -> Vec<_> {
        let real = |it: &Source| {
            it.file()?
                .canonicalize()
                .ok()
                .filter(|_| it.found != Found::Unrelated)
        };
        sources.par_iter().map(real).collect()
    });
    let [ours, theirs] = real
        .each_ref()
        .map(|it| HashSet::<_>::from_iter(it.iter().flatten()));
    if ours.is_subset(&theirs) && theirs.is_subset(&ours) {
        return ours.is_empty();
    }
    // A file that both reach belongs to the input that holds it most closely.
    let roots = (sides.each_ref()).map(|sources| sources.first()?.input.canonicalize().ok());
    let closeness = |side: usize, file: &Path| {
        let root = roots[side].as_ref().filter(|root| file.starts_with(root));
        root.map(|root| root.components().count())
    };
    let is_foreign = |side: usize, file: &PathBuf| {
        ours.contains(file)
            && theirs.contains(file)
            && closeness(1 - side, file) > closeness(side, file)
    };
    if (0..2).any(|side| {
        real[side]
            .iter()
            .flatten()
            .all(|file| is_foreign(side, file))
    }) {
        return false;
    }
    for (side, sources) in sides.into_iter().enumerate() {
        let mut real = real[side].iter();
        sources.retain(|_| {
            !real
                .next()
                .into_iter()
                .flatten()
                .any(|it| is_foreign(side, it))
        });
    }
    true
}
