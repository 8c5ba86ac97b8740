//! Files and folders that hold the runs of another again, and so are no further trials.
//!
//! One run that equals another may be a true repeat of a deterministic agent. So a copy is told by
//! many tasks whose runs all equal another place's, or by a few and its name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use tracewhy_model::Side;

use super::Entry;

/// With fewer tasks, equal runs are too likely to be true repeats.
const FEWEST_TASKS: usize = 5;
/// A place that is named as a copy may differ in the rest, as the original was edited since.
const EQUAL_IF_NAMED: f64 = 0.9;
/// What file managers and people add to the name of a copy.
const COPY_WORDS: &[&str] = &["copy", "backup", "bak", "old", "orig"];

/// A file or folder that was left out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CopyOf {
    /// Its path.
    pub copy: String,
    /// The path of the one that was kept.
    pub original: String,
}

/// A file, a folder with all below it, or the files that lie directly in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Place<'a> {
    path: &'a Path,
    is_shallow: bool,
}

/// The runs in a place.
#[derive(Default)]
struct Content<'a> {
    runs: Vec<usize>,
    /// For each task, the sum of the fingerprints of its runs.
    tasks: HashMap<&'a str, u64>,
}

/// What becomes of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Kept,
    Copy,
    /// It is left out, but nothing in it tells a copy from an identical repeat.
    PossibleRepeat,
}

/// Removes the runs of copies from `entries`, whose tasks are named. Returns the copies, and those
/// of their runs that may be repeats.
pub(super) fn remove(entries: &mut Vec<Entry>) -> (Vec<CopyOf>, Vec<Entry>) {
    let mut statuses = vec![Status::Kept; entries.len()];
    let found = [Side::Baseline, Side::Candidate].map(|side| find(entries, side, &mut statuses));
    let in_doubt = (entries.iter().zip(&statuses))
        .filter(|(_, status)| **status == Status::PossibleRepeat)
        .map(|(entry, _)| entry.clone())
        .collect();
    let mut statuses = statuses.into_iter();
    entries.retain(|_| statuses.next() == Some(Status::Kept));
    (found.concat(), in_doubt)
}

/// A true repeat would have another id or trial number, and would not take just as long.
fn status_of_copy(entries: &[Entry], runs: &[usize]) -> Status {
    let is_marked = |run: &&Entry| run.is_identified() || run.head.usage.seconds > Some(0.0);
    let marked = runs.iter().map(|&run| &entries[run]).filter(is_marked);
    match 2 * marked.count() > runs.len() {
        true => Status::Copy,
        false => Status::PossibleRepeat,
    }
}

fn find(entries: &[Entry], side: Side, statuses: &mut [Status]) -> Vec<CopyOf> {
    let runs = || {
        entries
            .iter()
            .enumerate()
            .filter(|(_, run)| run.side == side)
    };
    let mut first_sources = HashMap::new();
    let has_twin = |(_, run): (usize, &Entry)| {
        let source = first_sources.entry((run.head.task.clone(), run.fingerprint));
        *source.or_insert_with(|| run.head.source.clone()) != run.head.source
    };
    if !runs().any(has_twin) {
        return Vec::new();
    }
    let mut contents = BTreeMap::<Place<'_>, Content<'_>>::new();
    for (index, run) in runs() {
        let file = Path::new(&run.head.source);
        let deep = file.ancestors().map(|path| (path, false));
        for (path, is_shallow) in deep.chain(file.parent().map(|path| (path, true))) {
            let content = contents.entry(Place { path, is_shallow }).or_default();
            content.runs.push(index);
            let sum = content.tasks.entry(&run.head.task).or_default();
            *sum = sum.wrapping_add(run.fingerprint);
        }
    }
    // Originals come first: they are not named as copies, and are the fuller or have the shorter name.
    let mut places = Vec::from_iter(contents);
    places.sort_by_cached_key(|(place, content)| {
        let length = place.path.as_os_str().len();
        (
            is_named_as_copy(place.path),
            Reverse(content.runs.len()),
            length,
        )
    });
    let mut holders = HashMap::<(&str, u64), Vec<usize>>::new();
    let mut copies = Vec::new();
    for (index, (place, content)) in places.iter().enumerate() {
        if content
            .runs
            .iter()
            .any(|&run| statuses[run] != Status::Kept)
        {
            continue;
        }
        let own = HashSet::<usize>::from_iter(content.runs.iter().copied());
        let is_original = |other: &Content<'_>| {
            (other.runs.iter()).all(|run| !own.contains(run) && statuses[*run] == Status::Kept)
        };
        let (tasks, is_named) = (content.tasks.len(), is_named_as_copy(place.path));
        let mut equal = BTreeMap::<usize, usize>::new();
        if is_named || tasks >= FEWEST_TASKS {
            for (task, sum) in &content.tasks {
                for &other in holders.get(&(*task, *sum)).into_iter().flatten() {
                    *equal.entry(other).or_default() += 1;
                }
            }
        }
        let is_copied = |&(other, count): &(usize, usize)| match is_named
            && !is_named_as_copy(places[other].0.path)
        {
            true => count as f64 >= EQUAL_IF_NAMED * tasks as f64,
            false => count == tasks && tasks >= FEWEST_TASKS,
        };
        let mut others = equal.into_iter().rev().filter(is_copied);
        let original = others.find(|&(other, _)| is_original(&places[other].1));
        match original {
            Some((original, _)) => {
                let status = status_of_copy(entries, &content.runs);
                content.runs.iter().for_each(|&run| statuses[run] = status);
                copies.push(CopyOf {
                    copy: place.path.display().to_string(),
                    original: places[original].0.path.display().to_string(),
                });
            }
            None => (content.tasks.iter())
                .for_each(|(task, sum)| holders.entry((task, *sum)).or_default().push(index)),
        }
    }
    copies.sort_by(|a, b| a.copy.cmp(&b.copy));
    copies
}

/// As `runs copy.jsonl`, `runs (1).jsonl` and `backup` are.
fn is_named_as_copy(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_numbered = name
        .rsplit_once('(')
        .and_then(|(_, rest)| rest.split_once(')'));
    is_numbered.is_some_and(|(number, _)| number.parse::<u8>().is_ok())
        || (name.split(|letter: char| !letter.is_alphabetic())).any(|word| {
            COPY_WORDS
                .iter()
                .any(|known| known.eq_ignore_ascii_case(word))
        })
}
