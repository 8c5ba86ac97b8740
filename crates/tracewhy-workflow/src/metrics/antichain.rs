//! The most steps among which none is out of order with another.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

/// A maximum antichain of a partial order, by bipartite matching (Dilworth, 1950; Fulkerson, 1956).
pub(crate) fn maximum_antichain(above: &[FixedBitSet]) -> FixedBitSet {
    let size = above.len();
    let mut search = Search {
        above,
        left: vec![None; size],
        right: vec![None; size],
        came_from: vec![0; size],
    };
    for root in (0..size).filter(|&root| !above[root].is_clear()) {
        let mut end = search.explore([root]).2;
        while let Some(right) = end {
            let left = search.came_from[right];
            search.right[right] = Some(left);
            end = search.left[left].replace(right);
        }
    }
    // By König's theorem, these are the ones that a minimum vertex cover leaves out on both sides.
    let unmatched: Vec<_> = (0..size).filter(|&it| search.left[it].is_none()).collect();
    let (mut left, right, _) = search.explore(unmatched);
    left.difference_with(&right);
    left
}

struct Search<'a> {
    above: &'a [FixedBitSet],
    left: Vec<Option<usize>>,
    right: Vec<Option<usize>>,
    came_from: Vec<usize>,
}

impl Search<'_> {
    /// Follows alternating paths. Returns what they reach on each side, and a free end if any.
    fn explore(
        &mut self,
        roots: impl IntoIterator<Item = usize>,
    ) -> (FixedBitSet, FixedBitSet, Option<usize>) {
        let empty = || FixedBitSet::with_capacity(self.above.len());
        let (mut left, mut right, mut new) = (empty(), empty(), empty());
        let mut queue = VecDeque::from_iter(roots);
        while let Some(from) = queue.pop_front() {
            left.insert(from);
            new.clone_from(&self.above[from]);
            new.difference_with(&right);
            right.union_with(&new);
            for to in new.ones() {
                self.came_from[to] = from;
                match self.right[to] {
                    Some(next) => queue.push_back(next),
                    None => return (left, right, Some(to)),
                }
            }
        }
        (left, right, None)
    }
}
