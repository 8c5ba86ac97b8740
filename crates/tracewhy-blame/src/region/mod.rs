//! The least region of a graph to redo: WM-SAR (arXiv 2607.01767), its baselines and its testbed.

mod baselines;
mod compare;
mod digraph;
mod eliminate;
mod network;
mod operator;
mod origin;
mod radius;
mod rollout;
mod search;
mod seeds;
mod testbed;

use network::Network;
use operator::Residual;
use origin::{Origin, origins};
use search::{Region, Search};
use tracewhy_model::Notation::{Percent, Plain};

use crate::graph::{ErrorGraph, Repair, RootCandidate};

pub use compare::compare_regions;
pub use testbed::testbed;

/// The method's H: the hops that GEAF looks ahead, and the steps over which regret is bounded.
const HORIZON: usize = 4;
/// A root stands out when it has this many times the share of the next.
const CLEAR_LEAD: f64 = 2.0;
/// A root with less of the error than this leaves too much unaccounted for.
const CLEAR_SHARE: f64 = 0.25;

/// The connected region to redo, at a cost of at most `budget`.
///
/// This is WM-SAR, with each seed joined to the node that the most error traces back to, which
/// stays in the region. A candidate's score is that share of the error.
pub fn wm_sar(graph: &ErrorGraph, budget: Option<f64>) -> Repair {
    let network = Network::new(graph);
    let residual = Residual::new(&network);
    let origins = origins(&network);
    let region = rooted(&Search::new(&residual, budget), &origins);
    let candidates = origins.iter().map(|it| it.candidate(&network)).collect();
    let mut repair = repair(&residual, &region, candidates);
    repair.warnings.extend(doubts(&network, &origins, &region));
    repair
}

/// WM-SAR as it was published, except that the region stays connected.
///
/// The candidates are its seeds, which are where error is loudest and seldom where it began.
pub fn wm_sar_published(graph: &ErrorGraph, budget: Option<f64>) -> Repair {
    let network = Network::new(graph);
    let residual = Residual::new(&network);
    let search = Search::new(&residual, budget);
    let seeds = search.seeds();
    let total: f64 = seeds.iter().map(|(_, score)| score).sum();
    let candidates = seeds.iter().map(|&(node, score)| RootCandidate {
        node: network.position[node],
        score: score / total.max(f64::MIN_POSITIVE),
        reason: format!(
            "it has an error ({}), and scores {} as a seed",
            Plain.value(network.error[node]),
            Plain.value(score)
        ),
    });
    let region = search.published(&seeds);
    let mut repair = repair(&residual, &region, candidates.collect());
    if region.is_empty() {
        let warning =
            "no node with an error can be repaired, apart from the sink or within the budget";
        repair.warnings.push(warning.into());
    }
    repair
}

/// The region around the likeliest origin that the budget allows.
fn rooted(search: &Search<'_>, origins: &[Origin]) -> Region {
    let root = origins.iter().find(|it| search.affords(&[it.node]));
    root.map(|it| search.rooted(it.node)).unwrap_or_default()
}

fn repair(residual: &Residual<'_>, region: &[usize], candidates: Vec<RootCandidate>) -> Repair {
    let network = residual.network;
    let (before, doubt_before) = rollout::stability(residual, &[]);
    let (after, doubt_after) = rollout::stability(residual, region);
    let mut warnings = network.warnings.clone();
    warnings.extend(doubt_before.into_iter().chain(doubt_after));
    warnings.dedup();
    let mut positions: Vec<_> = region.iter().map(|&it| network.position[it]).collect();
    positions.sort_unstable();
    Repair {
        region: positions,
        cost: network.cost_of(region),
        candidates,
        before,
        after,
        warnings,
    }
}

/// What the reader must know before acting on the first of `origins`.
fn doubts(network: &Network<'_>, origins: &[Origin], region: &[usize]) -> Vec<String> {
    let Some(first) = origins.first() else {
        let reason = match network.error.iter().any(|&error| error > 0.0) {
            true => "no error that leads to the sink starts before it",
            false => "no node has an error",
        };
        return vec![format!("{reason}, so there is nothing to repair")];
    };
    let (id, share) = (network.id(first.node), Percent.value(first.share));
    let mut doubts = Vec::new();
    match origins.get(1) {
        Some(next) if first.share < CLEAR_LEAD * next.share => doubts.push(format!(
            "no root stands out: {share} of the error traces back to `{id}`, and {} to `{}`",
            Percent.value(next.share),
            network.id(next.node)
        )),
        _ if first.share < CLEAR_SHARE => doubts.push(format!(
            "no root stands out: only {share} of the error traces back to `{id}`"
        )),
        _ => {}
    }
    if !region.contains(&first.node) {
        let cost = Plain.value(network.cost[first.node]);
        doubts.push(format!(
            "the likeliest root, `{id}`, is not in the region: its cost of {cost} is over the budget"
        ));
    }
    doubts
}

/// Whether error can come back to where it was. If not, the graph's own spectral radius is 0.
pub fn has_cycles(graph: &ErrorGraph) -> bool {
    let edges = graph.edges.iter().map(|edge| (edge.from, edge.to));
    !digraph::Digraph::new(graph.nodes.len(), edges)
        .loops()
        .is_empty()
}
