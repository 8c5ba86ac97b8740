//! Merges and splits: a step without a partner, whose words live on in a neighbour's partner.

use std::collections::VecDeque;

use super::Pair;
use crate::words::Bag;

/// The least [`evidence`] for a merge. It leans to `missing`, which is the graver finding.
const TAKEN_IN: f32 = 0.65;
/// What it adds that the host grew by the step's length.
const GROWTH: f32 = 0.15;
/// Makes one shared word of one count for less than three of three.
const PRIOR_WORDS: f32 = 0.3;
/// How many hosts a step is tried with, of which a wide graph offers very many.
const MOST_HOSTS: usize = 64;

/// For each step of `side` that has no partner, the step of the other side that took it in.
pub(super) fn hosts(pair: &Pair<'_>, side: usize) -> Vec<Option<usize>> {
    let shape = &pair.shapes[side];
    let mut hosts = vec![None; shape.steps];
    let mut queue: VecDeque<_> = pair.partners.free(side).collect();
    if queue.is_empty() {
        return hosts;
    }
    let mut before = vec![Vec::new(); shape.steps + 2];
    shape
        .links
        .iter()
        .for_each(|link| before[link.to].push(link.from));
    while let Some(step) = queue.pop_front() {
        let beside = before[step].iter().flat_map(|&parent| &shape.next[parent]);
        let near = || {
            before[step]
                .iter()
                .chain(&shape.next[step])
                .chain(beside.clone())
                .copied()
                .filter(|&it| it < shape.steps)
        };
        let offered = near().filter_map(|near| pair.partners.0[side][near].or(hosts[near]));
        let kept = offered.filter_map(|host| Some((host, pair.partners.0[1 - side][host]?)));
        let reworded =
            kept.filter(|&(host, first)| pair.prints[1 - side][host] != pair.prints[side][first]);
        let scored = reworded.take(MOST_HOSTS).map(|(host, first)| {
            let text = |side: usize, step: usize| &*pair.workflows[side].steps[step].text;
            (
                evidence(text(side, step), text(side, first), text(1 - side, host)),
                host,
            )
        });
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, host)) = best.filter(|best| best.0 >= TAKEN_IN && hosts[step].is_none()) {
            hosts[step] = Some(host);
            let waiting = near().filter(|&it| pair.partners.0[side][it].or(hosts[it]).is_none());
            queue.extend(waiting.take(MOST_HOSTS).collect::<Vec<_>>());
        }
    }
    hosts
}

/// How much `whole` says of `part` that `first`, its other part, does not account for.
fn evidence(part: &str, first: &str, whole: &str) -> f32 {
    let own = Bag::of_text(part).without(&Bag::of_text(first));
    let found = own.shared(&Bag::of_text(whole)) as f32 / (own.len() as f32 + PRIOR_WORDS);
    let size = |text: &str| text.chars().count() as f32;
    let grown = (size(whole) - size(first)) / size(part).max(1.0);
    // A step that the host repeats in full needs no words of its own.
    let is_quoted = whole.len() + 2 >= first.len() + part.len()
        && whole
            .to_lowercase()
            .contains(part.to_lowercase().trim_end_matches('.'));
    found.max(f32::from(is_quoted)) + GROWTH * grown.clamp(-1.0, 1.0)
}
