//! The size of a maximum independent set, by branch and bound.

use fixedbitset::FixedBitSet;

/// The most nodes that the search visits before it settles for bounds. It is a count and not a
/// time, so that the result is the same on every machine.
const MOST_VISITS: usize = 3_000_000;
/// How deep it may branch, which keeps it within a thread's stack.
const MOST_DEPTH: usize = 400;

/// The least and the most that the size can be. They are equal unless the search reached its limit.
pub(super) fn maximum_independent(conflicts: &[FixedBitSet], among: FixedBitSet) -> [usize; 2] {
    Search {
        conflicts,
        visits: 0,
    }
    .solve(among, 0, 0)
}

struct Search<'a> {
    conflicts: &'a [FixedBitSet],
    visits: usize,
}

impl Search<'_> {
    /// A size of `known` or less is of no interest, and is left with loose bounds.
    fn solve(&mut self, mut open: FixedBitSet, known: usize, depth: usize) -> [usize; 2] {
        let mut bounds = [self.take_safe(&mut open); 2];
        let parts = self.components(open);
        let known = if parts.len() == 1 {
            known.saturating_sub(bounds[0])
        } else {
            0
        };
        for part in parts {
            let [least, most] = self.branch(part, known, depth);
            bounds = [bounds[0] + least, bounds[1] + most];
        }
        bounds
    }

    fn branch(&mut self, mut open: FixedBitSet, known: usize, depth: usize) -> [usize; 2] {
        let mut nodes: Vec<_> = open.ones().collect();
        nodes.sort_by_cached_key(|&node| self.conflicts[node].intersection_count(&open));
        self.visits += 4 * nodes.len();
        let (least, most) = (self.greedy(&nodes, &open), self.cliques(&nodes, &open));
        let is_spent = self.visits > MOST_VISITS || depth >= MOST_DEPTH;
        let Some(&pivot) = nodes
            .last()
            .filter(|_| most > least.max(known) && !is_spent)
        else {
            return [least, most];
        };
        open.remove(pivot);
        let without = self.solve(open.clone(), known.max(least), depth + 1);
        open.difference_with(&self.conflicts[pivot]);
        let known = known.max(least).max(without[0]);
        let with = self.solve(open, known - 1, depth + 1).map(|size| size + 1);
        [
            least.max(without[0]).max(with[0]),
            most.min(without[1].max(with[1])),
        ]
    }

    /// Takes each node with at most one conflict, which some maximum set holds.
    fn take_safe(&mut self, open: &mut FixedBitSet) -> usize {
        let mut taken = 0;
        loop {
            let before = taken;
            for node in open.clone().ones() {
                self.visits += 1;
                if open.contains(node) && self.conflicts[node].intersection_count(open) <= 1 {
                    open.remove(node);
                    open.difference_with(&self.conflicts[node]);
                    taken += 1;
                }
            }
            if taken == before || self.visits > MOST_VISITS {
                return taken;
            }
        }
    }

    fn components(&self, mut open: FixedBitSet) -> Vec<FixedBitSet> {
        let mut parts = Vec::new();
        while let Some(first) = open.minimum() {
            let (mut part, mut stack) = (FixedBitSet::with_capacity(open.len()), vec![first]);
            open.remove(first);
            while let Some(node) = stack.pop() {
                part.insert(node);
                let mut near = self.conflicts[node].clone();
                near.intersect_with(&open);
                stack.extend(near.ones());
                open.difference_with(&near);
            }
            parts.push(part);
        }
        parts
    }

    /// The size of one independent set.
    fn greedy(&self, nodes: &[usize], open: &FixedBitSet) -> usize {
        let mut open = open.clone();
        let take = |&&node: &&usize| {
            let is_open = open.contains(node);
            if is_open {
                open.difference_with(&self.conflicts[node]);
            }
            is_open
        };
        nodes.iter().filter(take).count()
    }

    /// The size of one cover by cliques, each of which holds at most one node of the set.
    fn cliques(&self, nodes: &[usize], open: &FixedBitSet) -> usize {
        let (mut open, mut cliques) = (open.clone(), 0);
        for &first in nodes {
            if open.contains(first) {
                cliques += 1;
                let (mut fitting, mut next) = (open.clone(), Some(first));
                while let Some(node) = next {
                    open.remove(node);
                    fitting.intersect_with(&self.conflicts[node]);
                    next = fitting.minimum();
                }
            }
        }
        cliques
    }
}
