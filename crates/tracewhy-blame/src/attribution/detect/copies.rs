//! Two different calls that get one result, as from a stale cache or crossed replies.

use foldhash::{HashMap, HashSet};
use tracewhy_agents::index::Turn;

use super::{Input, unmarked};
use crate::attribution::profiles::Form;
use crate::attribution::signal::{Marks, Signal, signals};
use crate::attribution::terms::{key, pieces, terms};

/// A result of fewer terms is a stock phrase, which any call may get.
const FEWEST_TERMS: usize = 6;
/// What it counts for if nothing but their order says which call the result is for.
const BY_ORDER: f64 = 0.5;

signals! {
    /// It is just what another call gets, and fits that call better.
    COPIED = "copied_result", Error, 2.5;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let turns = input.turns;
    let mut alike = HashMap::<&str, Vec<&Turn<'_>>>::default();
    for turn in turns.iter().filter(|it| it.answered().is_some()) {
        alike.entry(turn.text).or_default().push(turn);
    }
    alike.retain(|text, all| all.len() > 1 && terms(text).nth(FEWEST_TERMS - 1).is_some());
    let owners: HashMap<_, _> = (alike.into_iter())
        .filter_map(|(text, all)| {
            let fits = all.into_iter().rev().map(|turn| (fit(turn), turn));
            Some((text, fits.max_by_key(|(fit, _)| *fit)?))
        })
        .collect();
    for (index, turn) in unmarked(turns, marks) {
        let Some(&(best, owner)) = owners.get(turn.text) else {
            continue;
        };
        let ours = fit(turn);
        let is_same_tool = turn.tool() == owner.tool();
        // One tool may well give one answer to two questions that it does not repeat.
        if ours.0 > 0 || is_same_tool && ours == best {
            continue;
        }
        let reason = format!(
            "{} returns just what {} did at step {}, and nothing that it was asked for",
            turn.tool().unwrap_or_default(),
            owner.tool().unwrap_or_default(),
            owner.position
        );
        let strength = if ours == best { BY_ORDER } else { 1.0 };
        marks.graded(index, Signal::COPIED, strength, reason);
    }
}

/// How many of its call's arguments a result repeats, and how many words of its tool's name.
fn fit(result: &Turn<'_>) -> (usize, usize) {
    let echoes = result
        .answered()
        .into_iter()
        .flat_map(|call| Form::of(call).echoes);
    let stem = |word: &str| key(word.trim_end_matches('s'));
    let held: HashSet<_> = terms(result.text).flat_map(pieces).map(stem).collect();
    let name = pieces(result.tool().unwrap_or_default());
    (
        echoes.filter(|it| it.2).count(),
        name.filter(|word| word.len() > 3 && held.contains(&stem(word)))
            .count(),
    )
}
