//! WM-SAR beside the baselines, on the same graphs.

use rayon::prelude::*;

use super::baselines::Baselines;
use super::network::Network;
use super::operator::Residual;
use super::origin::origins;
use super::rollout::stability;
use super::search::{Region, Search};
use crate::graph::{Comparison, ErrorGraph, MeanAndError, MethodScore, Stability};

/// What a method has to go on.
struct Case<'a> {
    rooted: Region,
    search: Search<'a>,
    baselines: Baselines<'a>,
}

/// A name, whether the method takes as many nodes as WM-SAR, and its choice.
type Method = (&'static str, bool, fn(&Case<'_>) -> Region);

const METHODS: &[Method] = &[
    ("WM-SAR", false, |it| it.rooted.clone()),
    ("WM-SAR as published", false, |it| {
        it.search.published(&it.search.seeds())
    }),
    ("top-k", true, |it| it.baselines.top(it.rooted.len())),
    ("window", true, |it| it.baselines.window(it.rooted.len())),
    ("k-hop", true, |it| it.baselines.nearest(it.rooted.len())),
    ("cascade scan", true, |it| {
        it.baselines.earliest(it.rooted.len())
    }),
    ("top-1", false, |it| it.baselines.top(1)),
    ("top-3", false, |it| it.baselines.top(3)),
    ("top-5", false, |it| it.baselines.top(5)),
    ("window of 2", false, |it| it.baselines.window(2)),
    ("window of 4", false, |it| it.baselines.window(4)),
    ("window of 8", false, |it| it.baselines.window(8)),
    ("2-hop", false, |it| it.baselines.within_hops(2)),
    ("3-hop", false, |it| it.baselines.within_hops(3)),
    ("cascade scan to threshold", false, |it| {
        it.baselines.cascade()
    }),
    ("whole graph", false, |it| it.baselines.top(usize::MAX)),
    ("no repair", false, |_| Region::new()),
];

/// One method on one graph.
struct Trial {
    size: usize,
    cost: f64,
    holds_root: bool,
    is_connected: bool,
    left: Stability,
}

/// Tries every method on `graphs`, each with the position of its root if that is known.
///
/// The `budget` binds WM-SAR, and through its size the baselines of equal size.
pub fn compare_regions(graphs: &[(ErrorGraph, Option<usize>)], budget: Option<f64>) -> Comparison {
    let (trials, warnings): (Vec<_>, Vec<_>) = (graphs.par_iter())
        .inspect(|_| tracewhy_model::interrupt::checkpoint())
        .map(|(graph, root)| try_all(graph, *root, budget))
        .unzip();
    let score = |(index, &(name, equal_size, _)): (usize, &Method)| {
        let own = || trials.iter().map(|all| &all[index]);
        let mean_of = |figure: fn(&Trial) -> f64| mean(own().map(figure).collect());
        let excess =
            |all: &Vec<Trial>| all[index].left.spectral_radius - all[0].left.spectral_radius;
        MethodScore {
            method: name.into(),
            equal_size,
            size: mean_of(|it| it.size as f64).mean,
            cost: mean_of(|it| it.cost).mean,
            root_held: own().filter(|it| it.holds_root).count(),
            connected: own().filter(|it| it.is_connected).count(),
            radius: mean_of(|it| it.left.spectral_radius),
            excess_radius: mean(trials.iter().map(excess).collect()),
            rollout_error: mean_of(|it| it.left.rollout_error).mean,
            rollout_slope: mean_of(|it| it.left.rollout_slope).mean,
            regret_bound: mean_of(|it| it.left.regret_bound).mean,
        }
    };
    let methods = METHODS.iter().filter(|_| !graphs.is_empty());
    let mut warnings = warnings.concat();
    warnings.sort();
    warnings.dedup();
    Comparison {
        graphs: graphs.len(),
        known_roots: graphs.iter().filter(|(_, root)| root.is_some()).count(),
        budget,
        methods: methods.enumerate().map(score).collect(),
        warnings,
    }
}

fn try_all(
    graph: &ErrorGraph,
    root: Option<usize>,
    budget: Option<f64>,
) -> (Vec<Trial>, Vec<String>) {
    let network = Network::new(graph);
    let residual = Residual::new(&network);
    let search = Search::new(&residual, budget);
    let case = Case {
        rooted: super::rooted(&search, &origins(&network)),
        baselines: Baselines::new(&network),
        search,
    };
    let mut warnings = network.warnings.clone();
    let trials = METHODS.iter().map(|(_, _, choose)| {
        let region = choose(&case);
        let (left, doubt) = stability(&residual, &region);
        warnings
            .extend(doubt.map(|_| "some spectral radii did not settle, and are estimates".into()));
        Trial {
            size: region.len(),
            cost: network.cost_of(&region),
            holds_root: region.iter().any(|&it| Some(network.position[it]) == root),
            is_connected: network.neighbours.joins(&region),
            left,
        }
    });
    (trials.collect(), warnings)
}

/// Sorted first, so that the order of the graphs does not show in the last digit.
fn mean(mut values: Vec<f64>) -> MeanAndError {
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    let mean = (values.iter().sum::<f64>() / count).min(f64::MAX);
    let spread = values.iter().fold(0.0, |sum: f64, it| sum.hypot(it - mean));
    let standard_error = (count > 1.0).then(|| spread / (count * (count - 1.0)).sqrt());
    MeanAndError {
        mean,
        standard_error,
    }
}
