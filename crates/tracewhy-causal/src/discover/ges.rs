//! Greedy equivalence search (Chickering, 2002).

use foldhash::HashMap;

use super::graph::{Graph, Set, each_subset, has, members, only, set_of};
use super::moments::Moments;

/// A gain under this is rounding.
const LEAST_GAIN: f64 = 1e-6;
/// One step directs at most this many other edges, which keeps a dense graph from taking for ever.
const MOST_DIRECTED: usize = 4;

/// An edge to add or remove, and the undirected edges that get an arrow with it.
#[derive(Clone, Copy)]
struct Step {
    gain: f64,
    from: usize,
    to: usize,
    directed: Set,
}

struct Search<'a> {
    moments: &'a Moments,
    scores: HashMap<(usize, Set), f64>,
}

impl Search<'_> {
    /// What `from` adds as a parent of `to`.
    fn gain(&mut self, from: usize, to: usize, others: Set) -> f64 {
        let mut score = |parents| {
            *self
                .scores
                .entry((to, parents))
                .or_insert_with(|| self.moments.score(to, parents))
        };
        score(others | only(from)) - score(others & !only(from))
    }

    fn best(&mut self, graph: &Graph, is_forward: bool) -> Option<Step> {
        let mut best = None::<Step>;
        for to in graph.nodes() {
            let (parents, peers) = (graph.parents(to), graph.peers(to));
            let sources = if is_forward {
                set_of(graph.nodes()) & !graph.adjacent[to] & !only(to)
            } else {
                parents | peers
            };
            for from in members(sources) {
                let shared = peers & graph.adjacent[from];
                let pool = if is_forward { peers & !shared } else { shared };
                let mut consider = |directed: Set| {
                    let kept = shared ^ directed;
                    if graph.is_clique(kept) {
                        let gain = self.gain(from, to, parents | kept)
                            * if is_forward { 1.0 } else { -1.0 };
                        if gain > best.map_or(0.0, |it| it.gain) + LEAST_GAIN
                            && !(is_forward && graph.leads(to, from, kept, true))
                        {
                            best = Some(Step {
                                gain,
                                from,
                                to,
                                directed,
                            });
                        }
                    }
                };
                (0..=MOST_DIRECTED).for_each(|size| each_subset(pool, size, 0, &mut consider));
            }
        }
        best
    }
}

pub(super) fn search(moments: &Moments) -> Graph {
    let (mut search, mut graph) = (
        Search {
            moments,
            scores: HashMap::default(),
        },
        Graph::empty(moments.size),
    );
    // Each phase adds or removes one edge a step, so it ends.
    while let Some(Step {
        from, to, directed, ..
    }) = search.best(&graph, true)
    {
        members(directed | only(from)).for_each(|it| graph.point(it, to));
        graph = graph.completed();
    }
    while let Some(Step {
        from, to, directed, ..
    }) = search.best(&graph, false)
    {
        graph.unlink(from, to);
        for other in members(directed) {
            graph.point(to, other);
            if has(graph.peers(from), other) {
                graph.point(from, other);
            }
        }
        graph = graph.completed();
    }
    graph
}
