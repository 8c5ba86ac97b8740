//! Steps that moved, and edges that changed for any other reason.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{change, name, of_steps, sided};
use crate::align::{CANDIDATE, GOLDEN, Pair};
use crate::metrics::Common;
use crate::model::{Change, ChangeKind};
use crate::shape::Link;

pub(super) fn compare(pair: &Pair<'_>, changes: &mut Vec<Change>) {
    let common = Common::new(pair);
    let is_swapped = |early: usize, late: usize| common.later[CANDIDATE][late].contains(early);
    let stayed = common.in_order(is_swapped);
    let mut fixed = Fixed {
        pair,
        partners: pair.partners.0.clone(),
    };
    for moved in stayed.zeroes() {
        let (g, c) = common.pairs[moved];
        (fixed.partners[GOLDEN][g], fixed.partners[CANDIDATE][c]) = (None, None);
        let is_passed = |early: usize, late| {
            common.later[GOLDEN][early].contains(late) && is_swapped(early, late)
        };
        let passed = stayed
            .ones()
            .find(|&other| is_passed(other, moved))
            .map(|other| ("before", other));
        let passed = passed.or_else(|| {
            Some((
                "after",
                stayed.ones().rfind(|&other| is_passed(moved, other))?,
            ))
        });
        let reason = passed.map(|(word, other)| {
            format!(
                "it now comes {word} \u{201c}{}\u{201d}",
                name(pair, GOLDEN, common.pairs[other].0, false)
            )
        });
        changes.push(of_steps(
            pair,
            ChangeKind::Reordered,
            [vec![g], vec![c]],
            reason.unwrap_or_default(),
        ));
    }
    let [lost, mut new] = [GOLDEN, CANDIDATE].map(|side| fixed.unmatched(side));
    for old in lost {
        let (from, to) = (
            fixed.partner(GOLDEN, old.from),
            fixed.partner(GOLDEN, old.to),
        );
        let tests: [&dyn Fn(&Link) -> bool; 3] = [
            &|it| Some(it.from) == from && it.label == old.label,
            &|it| (Some(it.from), Some(it.to)) == (from, to),
            &|it| Some(it.to) == to && it.label == old.label,
        ];
        let heir = tests
            .iter()
            .find_map(|test| new.iter().position(test))
            .map(|at| new.remove(at));
        changes.push(of_links(pair, [Some(old), heir]));
    }
    changes.extend(
        new.into_iter()
            .map(|link| of_links(pair, [None, Some(link)])),
    );
}

/// The steps that are on both sides and did not move.
struct Fixed<'p> {
    pair: &'p Pair<'p>,
    partners: [Vec<Option<usize>>; 2],
}

impl Fixed<'_> {
    fn partner(&self, side: usize, node: usize) -> Option<usize> {
        match node.checked_sub(self.pair.shapes[side].steps) {
            Some(marker) => Some(self.pair.shapes[1 - side].steps + marker),
            None => self.partners[side][node],
        }
    }

    /// The links between fixed nodes that the other side lacks, and that no other change explains.
    fn unmatched(&self, side: usize) -> Vec<Link> {
        let [here, there] = sided(
            side,
            &self.pair.shapes[GOLDEN],
            &self.pair.shapes[CANDIDATE],
        );
        let mut unmatched = Vec::new();
        for from in 0..here.steps + 2 {
            let Some(other) = self.partner(side, from) else {
                continue;
            };
            let bridged = self.bridged(1 - side, other);
            for link in here.leaving(from) {
                let Some(to) = self.partner(side, link.to) else {
                    continue;
                };
                let twin = Link {
                    from: other,
                    to,
                    label: link.label.clone(),
                };
                let is_implied = link.label.is_none() && there.implies(other, to);
                if there.links.binary_search(&twin).is_err()
                    && !is_implied
                    && !bridged.contains(&to)
                {
                    unmatched.push(link.clone());
                }
            }
            // An order that ran through a step which is gone must still hold.
            let is_marker = |node| node >= here.steps;
            for to in self
                .bridged(side, from)
                .into_iter()
                .filter(|&to| side == GOLDEN && !is_marker(from) && !is_marker(to))
            {
                let is_kept = self
                    .partner(side, to)
                    .is_some_and(|to| there.later[other].contains(to) || bridged.contains(&to));
                if here.implies(from, to) && !is_kept {
                    unmatched.push(Link {
                        from,
                        to,
                        label: None,
                    });
                }
            }
        }
        unmatched
    }

    /// The fixed nodes that `from` reaches through one or more steps that are not fixed.
    fn bridged(&self, side: usize, from: usize) -> BTreeSet<usize> {
        let shape = &self.pair.shapes[side];
        let loose = shape
            .leaving(from)
            .iter()
            .filter(|it| self.partner(side, it.to).is_none());
        let mut stack: Vec<_> = loose.map(|it| it.to).collect();
        let (mut seen, mut reached) =
            (FixedBitSet::with_capacity(shape.steps + 2), BTreeSet::new());
        while let Some(node) = stack.pop() {
            if self.partner(side, node).is_some() {
                reached.insert(node);
            } else if !seen.put(node) {
                stack.extend(shape.leaving(node).iter().map(|it| it.to));
            }
        }
        reached
    }
}

fn of_links(pair: &Pair<'_>, links: [Option<Link>; 2]) -> Change {
    let written = |side: usize, is_key: bool| {
        let link = links[side].as_ref()?;
        let label = link
            .label
            .as_ref()
            .filter(|_| !is_key)
            .map(|it| format!(" [{}]", if it.is_empty() { "conditional" } else { it }));
        Some(format!(
            "{} \u{2192} {}{}",
            name(pair, side, link.from, is_key),
            name(pair, side, link.to, is_key),
            label.unwrap_or_default()
        ))
    };
    let (kind, reason) = match &links {
        [Some(old), Some(new)] if old.label != new.label => {
            (ChangeKind::Altered, "the edge has another condition")
        }
        [Some(_), Some(_)] => (ChangeKind::Rewired, "the edge joins other steps"),
        [Some(_), None] => (ChangeKind::Rewired, "the edge is gone"),
        [None, _] => (ChangeKind::Rewired, "the edge is new"),
    };
    let side = usize::from(links[GOLDEN].is_none());
    let place = format!(
        "{}edge {}",
        ["", "new "][side],
        written(side, true).unwrap_or_default()
    );
    let sides = [GOLDEN, CANDIDATE];
    let [golden_steps, candidate_steps] = sides.map(|side| {
        let ends = links[side].iter().flat_map(|it| [it.from, it.to]);
        ends.filter(|&end| end < pair.shapes[side].steps).collect()
    });
    let edges = sides.map(|side| {
        links[side].as_ref().map(|it| {
            (
                pair.shapes[side].node(it.from),
                pair.shapes[side].node(it.to),
            )
        })
    });
    Change {
        golden_steps,
        candidate_steps,
        edges,
        ..change(
            kind,
            sides.map(|side| written(side, false)),
            place,
            reason.to_owned(),
        )
    }
}
