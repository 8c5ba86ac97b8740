//! The text between a runbook's steps. Its code counts as a step's does; its prose needs a review.

use std::borrow::Cow;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Found, Rewording, change};
use crate::align::{CANDIDATE, GOLDEN, Pair};
use crate::model::{Change, ChangeKind, Note, Verdict};
use crate::words::{Bag, normalise};

/// The least share of words by which one note stands for another.
const ALIKE: f32 = 0.25;
/// How far on a note's counterpart is sought.
const REACH: usize = 8;

pub(super) fn compare<'a>(pair: &Pair<'a>, found: &mut Found<'a>) {
    let [old, new] = pair.workflows.map(|it| &it.notes);
    let keys = [old, new].map(|notes| notes.iter().map(key).collect::<Vec<_>>());
    for edit in capture_diff_slices(Algorithm::Patience, &keys[GOLDEN], &keys[CANDIDATE]) {
        let (old, mut new) = (&old[edit.old_range()], &new[edit.new_range()]);
        if edit.tag() == DiffTag::Equal {
            let moved = old
                .iter()
                .zip(new)
                .filter(|(old, new)| has_moved(pair, old, new));
            found.changes.extend(moved.map(|(old, new)| {
                of_notes(
                    pair,
                    ChangeKind::Reordered,
                    [Some(old), Some(new)],
                    "it stands by other steps",
                )
            }));
            continue;
        }
        let added = |note| {
            of_notes(
                pair,
                ChangeKind::Added,
                [None, Some(note)],
                "this text outside the steps is new",
            )
        };
        let is_swap = (old.len(), new.len()) == (1, 1);
        for note in old {
            let words = Bag::of_text(&note.text);
            let is_alike = |it: &Note| {
                it.is_code == note.is_code
                    && (is_swap || words.likeness(&Bag::of_text(&it.text)) >= ALIKE)
            };
            let Some(at) = new.iter().take(REACH).position(is_alike) else {
                found.changes.push(of_notes(
                    pair,
                    ChangeKind::Missing,
                    [Some(note), None],
                    "this text outside the steps is gone",
                ));
                continue;
            };
            found.changes.extend(new[..at].iter().map(added));
            let (heir, notes) = (&new[at], [Some(note), Some(&new[at])]);
            new = &new[at + 1..];
            if note.is_code {
                found.changes.push(of_notes(
                    pair,
                    ChangeKind::Altered,
                    notes,
                    "the code changed",
                ));
            } else if has_moved(pair, note, heir) {
                found.changes.push(of_notes(
                    pair,
                    ChangeKind::Reordered,
                    notes,
                    "it stands by other steps",
                ));
            } else {
                let change = of_notes(pair, ChangeKind::Reworded, notes, "");
                found.rewordings.push(Rewording {
                    texts: [&note.text, &heir.text],
                    is_binding: false,
                    change,
                });
            }
        }
        found.changes.extend(new.iter().map(added));
    }
}

fn key(note: &Note) -> Cow<'_, str> {
    if note.is_code {
        Cow::Borrowed(&note.text)
    } else {
        normalise(&note.text).into()
    }
}

/// Whether a step next to the note is now on its other side.
fn has_moved(pair: &Pair<'_>, old: &Note, new: &Note) -> bool {
    let (before, after) =
        pair.partners.0[GOLDEN].split_at(old.after.min(pair.shapes[GOLDEN].steps));
    before
        .iter()
        .rev()
        .flatten()
        .next()
        .is_some_and(|&step| step >= new.after)
        || after
            .iter()
            .flatten()
            .next()
            .is_some_and(|&step| step < new.after)
}

fn of_notes(pair: &Pair<'_>, kind: ChangeKind, notes: [Option<&Note>; 2], reason: &str) -> Change {
    let side = usize::from(notes[GOLDEN].is_none());
    let is_code = notes[side].is_some_and(|it| it.is_code);
    let step = notes[side].and_then(|it| pair.workflows[side].steps.get(it.after.checked_sub(1)?));
    let position = step.map_or("before the steps".to_owned(), |step| {
        format!("after step {}", step.key)
    });
    let place = format!("{} {position}", if is_code { "code" } else { "note" });
    let verdict = if is_code {
        Verdict::Changed
    } else {
        Verdict::Review
    };
    // Where it now stands or, if it is gone, where it stood.
    let last = usize::from(notes[CANDIDATE].is_some());
    let between = notes[last].filter(|_| kind != ChangeKind::Reworded);
    let text = |at: usize| pair.workflows[last].steps.get(at).map(|it| it.text.clone());
    let around = |note: &Note| [note.after.checked_sub(1).and_then(text), text(note.after)];
    Change {
        verdict,
        between: between.map(|note| around(note).map(Option::unwrap_or_default)),
        ..change(
            kind,
            notes.map(|it| Some(it?.text.clone())),
            place,
            reason.to_owned(),
        )
    }
}
