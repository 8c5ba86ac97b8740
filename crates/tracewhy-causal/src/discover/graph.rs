//! A graph with directed and undirected edges, as sets of bits.

/// A set of variables.
pub(super) type Set = u128;
pub(super) const MOST_VARIABLES: usize = Set::BITS as usize;

pub(super) fn only(node: usize) -> Set {
    1 << node
}

pub(super) fn has(set: Set, node: usize) -> bool {
    set >> node & 1 == 1
}

pub(super) fn members(mut set: Set) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

pub(super) fn set_of(nodes: impl Iterator<Item = usize>) -> Set {
    nodes.fold(0, |set, node| set | only(node))
}

/// Hands on `chosen` with each choice of `size` more from `pool`.
pub(super) fn each_subset(mut pool: Set, size: usize, chosen: Set, visit: &mut impl FnMut(Set)) {
    if size == 0 {
        return visit(chosen);
    }
    while pool.count_ones() as usize >= size {
        let first = only(pool.trailing_zeros() as usize);
        pool ^= first;
        each_subset(pool, size - 1, chosen | first, visit);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Graph {
    /// Each node's neighbours of any kind.
    pub adjacent: Vec<Set>,
    /// The neighbours with an arrowhead at this node. An edge with one at both ends is unresolved.
    pub heads: Vec<Set>,
}

impl Graph {
    pub(super) fn empty(size: usize) -> Self {
        Self {
            adjacent: vec![0; size],
            heads: vec![0; size],
        }
    }

    pub(super) fn nodes(&self) -> std::ops::Range<usize> {
        0..self.adjacent.len()
    }

    pub(super) fn point(&mut self, from: usize, to: usize) {
        self.adjacent[from] |= only(to);
        self.adjacent[to] |= only(from);
        self.heads[to] |= only(from);
    }

    pub(super) fn unlink(&mut self, a: usize, b: usize) {
        for (a, b) in [(a, b), (b, a)] {
            self.adjacent[a] &= !only(b);
            self.heads[a] &= !only(b);
        }
    }

    pub(super) fn parents(&self, node: usize) -> Set {
        set_of(members(self.heads[node]).filter(|&it| !has(self.heads[it], node)))
    }

    /// The neighbours along undirected edges.
    pub(super) fn peers(&self, node: usize) -> Set {
        set_of(
            members(self.adjacent[node] & !self.heads[node])
                .filter(|&it| !has(self.heads[it], node)),
        )
    }

    pub(super) fn is_clique(&self, set: Set) -> bool {
        members(set).all(|it| set & !self.adjacent[it] == only(it))
    }

    /// Whether a way that goes against no arrow leads from one node to another, outside `walls`.
    pub(super) fn leads(
        &self,
        from: usize,
        to: usize,
        walls: Set,
        may_be_undirected: bool,
    ) -> bool {
        let (mut seen, mut fresh) = (only(from) | walls, only(from));
        let onward = |node: usize| {
            self.adjacent[node]
                & !self.heads[node]
                & !if may_be_undirected {
                    0
                } else {
                    self.peers(node)
                }
        };
        while fresh != 0 && !has(fresh, to) {
            fresh = members(fresh).fold(0, |next, it| next | onward(it)) & !seen;
            seen |= fresh;
        }
        fresh != 0
    }

    /// Adds the arrows that the others imply (Meek, 1995). Each round adds all at once, so that a
    /// conflict shows as two heads and no order decides it. `is_non_collider` says that a triple is no collider.
    pub(super) fn propagate(&mut self, is_non_collider: impl Fn(usize, usize, usize) -> bool) {
        loop {
            let (parents, peers): (Vec<_>, Vec<_>) = self
                .nodes()
                .map(|it| (self.parents(it), self.peers(it)))
                .unzip();
            let is_implied = |from: usize, to: usize| {
                let between = peers[from] & parents[to];
                members(parents[from] & !self.adjacent[to]).any(|it| is_non_collider(it, from, to))
                    || members(parents[to]).any(|it| has(parents[it], from))
                    || members(between).any(|one| {
                        members(between & !self.adjacent[one] & !only(one))
                            .any(|other| is_non_collider(one, from, other))
                    })
            };
            let edges = self
                .nodes()
                .flat_map(|from| members(peers[from]).map(move |to| (from, to)));
            let implied = Vec::from_iter(edges.filter(|&(from, to)| is_implied(from, to)));
            if implied.is_empty() {
                return;
            }
            implied
                .into_iter()
                .for_each(|(from, to)| self.point(from, to));
        }
    }

    /// The class of graphs that fit as this one does: one of its DAGs (Dor and Tarsi, 1992), with
    /// only the arrows that its colliders force.
    pub(super) fn completed(&self) -> Self {
        let (mut dag, mut rest, mut left) = (self.clone(), self.clone(), set_of(self.nodes()));
        let is_sink = |rest: &Self, node: usize| {
            let peers = rest.peers(node);
            rest.adjacent[node] == peers | rest.heads[node]
                && members(peers).all(|it| rest.adjacent[node] & !rest.adjacent[it] == only(it))
        };
        while let Some(sink) = members(left).find(|&it| is_sink(&rest, it)) {
            for other in members(rest.adjacent[sink]) {
                dag.point(other, sink);
                rest.unlink(other, sink);
            }
            left ^= only(sink);
        }
        let colliding = |parents: &Set| {
            set_of(members(*parents).filter(|&it| parents & !dag.adjacent[it] != only(it)))
        };
        let mut class = Self {
            heads: dag.heads.iter().map(colliding).collect(),
            adjacent: dag.adjacent.clone(),
        };
        class.propagate(|_, _, _| true);
        class
    }
}
