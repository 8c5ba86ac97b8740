//! Graph F1, Chain F1 and Kendall's tau, given which steps are paired.

use fixedbitset::FixedBitSet;

use super::antichain::maximum_antichain;
use super::independent::maximum_independent;
use crate::align::{CANDIDATE, GOLDEN, Pair, ranks};
use crate::shape::Relation;

/// The three scores.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Structure {
    /// The least and the most that it can be, which are equal unless its search reached a limit.
    pub graph_f1: [f64; 2],
    /// Over all valid orders of the golden workflow.
    pub chain_f1: f64,
    /// Over the pairs of steps that the golden workflow orders.
    pub kendall_tau: f64,
}

/// The paired steps, and each side's order among them by their place in `pairs`.
pub(crate) struct Common {
    pub pairs: Vec<(usize, usize)>,
    pub later: [Relation; 2],
}

impl Common {
    pub(crate) fn new(pair: &Pair<'_>) -> Self {
        let pairs: Vec<_> = pair.partners.pairs().collect();
        let later = [GOLDEN, CANDIDATE].map(|side| {
            let steps: Vec<_> = pairs.iter().map(|&(g, c)| [g, c][side]).collect();
            let later = &pair.shapes[side].later;
            relation(steps.len(), |early, late| {
                later[steps[early]].contains(steps[late])
            })
        });
        Self { pairs, later }
    }

    /// The most pairs of which none is golden-before and yet `is_after` another.
    pub(crate) fn in_order(&self, is_after: impl Fn(usize, usize) -> bool) -> FixedBitSet {
        let inverted =
            |early: usize, late| self.later[GOLDEN][early].contains(late) && is_after(early, late);
        maximum_antichain(&relation(self.pairs.len(), inverted))
    }
}

fn relation(size: usize, holds: impl Fn(usize, usize) -> bool) -> Relation {
    let row = |from| {
        let mut row = FixedBitSet::with_capacity(size);
        (0..size)
            .filter(|&to| holds(from, to))
            .for_each(|to| row.insert(to));
        row
    };
    (0..size).map(row).collect()
}

impl Structure {
    pub(crate) fn new(pair: &Pair<'_>) -> Self {
        if pair.has_one_shape() {
            return Self {
                graph_f1: [1.0; 2],
                chain_f1: 1.0,
                kendall_tau: 1.0,
            };
        }
        let common = Common::new(pair);
        let [golden, candidate] = &pair.shapes;
        let f1 = |shared: usize| 2.0 * shared as f64 / (golden.steps + candidate.steps) as f64;
        let rank = ranks(&candidate.order(|step| step));
        let listed = |at: usize| rank[common.pairs[at].1];
        Self {
            graph_f1: common_subgraph(pair, &common).map(f1),
            chain_f1: f1(common
                .in_order(|early, late| listed(early) > listed(late))
                .count_ones(..)),
            kendall_tau: tau(pair, &common),
        }
    }
}

/// The size of a maximum common induced subgraph of the two orders, with the edges that close loops.
fn common_subgraph(pair: &Pair<'_>, common: &Common) -> [usize; 2] {
    let size = common.pairs.len();
    let [golden, candidate] = &common.later;
    let differs = |from: usize, to| golden[from].contains(to) != candidate[from].contains(to);
    let mut conflicts = relation(size, |one, other| {
        differs(one, other) || differs(other, one)
    });
    let mut among = FixedBitSet::with_capacity(size);
    among.insert_range(..);
    for side in [GOLDEN, CANDIDATE] {
        let partner = |node: usize| *pair.partners.0[side].get(node)?;
        for &(from, to) in &pair.shapes[side].back {
            let Some(there) = partner(from).zip(partner(to)) else {
                continue;
            };
            if pair.shapes[1 - side].back.binary_search(&there).is_err() {
                let place = |step| common.pairs.partition_point(|it| it.0 < step);
                let (from, to) = [(from, to), there][side];
                let (from, to) = (place(from), place(to));
                if from == to {
                    among.remove(from);
                } else {
                    conflicts[from].insert(to);
                    conflicts[to].insert(from);
                }
            }
        }
    }
    maximum_independent(&conflicts, among)
}

/// Concordant less discordant pairs (Kendall, 1938), over all that the golden workflow orders, so
/// a lost step counts against it. If it orders none, the share of its steps that were kept.
fn tau(pair: &Pair<'_>, common: &Common) -> f64 {
    let shape = &pair.shapes[GOLDEN];
    let rows = shape.later[..shape.steps].iter();
    let ordered: usize = rows.map(|row| row.count_ones(..shape.steps)).sum();
    if ordered == 0 {
        return common.pairs.len() as f64 / shape.steps as f64;
    }
    let [golden, candidate] = &common.later;
    let mut balance = 0.0;
    for (early, row) in golden.iter().enumerate() {
        let discordant = row
            .ones()
            .filter(|&late| candidate[late].contains(early))
            .count();
        balance += row.intersection_count(&candidate[early]) as f64 - discordant as f64;
    }
    balance / ordered as f64
}
