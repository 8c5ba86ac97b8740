//! Choosing the fewest components that account for all the deviations that need a cause.

use std::collections::{BTreeMap, BTreeSet};

use crate::forward::{Graph, Reach, Standing};

/// What each further deviation adds to a score, beside the strongest. Several signs of one fault
/// are not independent, so they must not outweigh one plain fault elsewhere.
const FURTHER_DEVIATION: f64 = 0.15;
/// What is left of a deviation's weight once another component accounts for it.
const EXPLAINED_AWAY: f64 = 0.3;

/// A component that is taken for a cause.
#[derive(Debug)]
pub struct Cause {
    /// The service, tool or agent.
    pub component: String,
    /// Its own deviations that stand as causes, strongest first.
    pub seeds: Vec<usize>,
    /// All that follows from its seeds.
    pub reach: Reach,
    /// The deviations in need of a cause that it accounts for.
    covers: BTreeSet<usize>,
}

/// The outcome of trying every component as the cause.
#[derive(Debug)]
pub struct Cover {
    /// Strongest first.
    pub causes: Vec<Cause>,
    /// The causes, then the other components that deviate in themselves.
    pub suspects: Vec<(String, f64)>,
}

/// Greedy weighted set cover (Chvátal, 1979), followed by dropping what became redundant.
pub fn cover<State: PartialEq>(graph: &Graph<State>) -> Cover {
    let mut candidates = candidates(graph);
    let mut causes: Vec<Cause> = Vec::new();
    let mut covered = BTreeSet::new();
    loop {
        let gain = |cause: &Cause| -> f64 {
            let fresh = cause.covers.difference(&covered);
            fresh.map(|&node| graph.nodes[node].weight).sum()
        };
        // Of two that cover the same, the one that reaches further lies nearer the start.
        let order = |a: &Cause, b: &Cause| {
            let further = a.reach.nodes.len().cmp(&b.reach.nodes.len());
            gain(a).total_cmp(&gain(b)).then(further)
        };
        let useful = (0..candidates.len()).filter(|&i| !candidates[i].covers.is_subset(&covered));
        let Some(best) = useful.max_by(|&a, &b| order(&candidates[a], &candidates[b])) else {
            break;
        };
        covered.extend(candidates[best].covers.iter().copied());
        causes.push(candidates.remove(best));
    }
    for index in (0..causes.len()).rev() {
        let shared = |node: &usize| causes.iter().filter(|c| c.covers.contains(node)).count() > 1;
        if causes[index].covers.iter().all(shared) {
            causes.remove(index);
        }
    }
    rank(graph, causes)
}

fn candidates<State: PartialEq>(graph: &Graph<State>) -> Vec<Cause> {
    let nodes = &graph.nodes;
    let reached = |seed: usize| graph.forward(&[seed]).nodes.into_keys();
    let harms = |node: usize| reached(node).any(|effect| nodes[effect].alarm);
    let harmful: Vec<_> = (0..nodes.len())
        .map(|node| nodes[node].standing > Standing::Hint && harms(node))
        .collect();
    let better_cause = nodes
        .iter()
        .zip(&harmful)
        .any(|(node, &harms)| harms && node.standing > Standing::IfNothingElse);
    let needs_cause = |&node: &usize| match nodes[node].standing {
        Standing::Alone => true,
        Standing::IfItHarms => harmful[node],
        Standing::IfNothingElse => harmful[node] && !better_cause,
        _ => false,
    };
    let wanted: BTreeSet<_> = (0..nodes.len()).filter(needs_cause).collect();
    let mut seeds = BTreeMap::<&str, Vec<usize>>::new();
    for (index, node) in nodes.iter().enumerate() {
        if node.standing >= Standing::IfItExplains && reached(index).any(|n| wanted.contains(&n)) {
            seeds.entry(&node.component).or_default().push(index);
        }
    }
    let candidate = |(component, mut seeds): (&str, Vec<usize>)| {
        seeds.sort_by(|&a, &b| nodes[b].weight.total_cmp(&nodes[a].weight));
        let reach = graph.forward(&seeds);
        let covers = reach
            .nodes
            .keys()
            .copied()
            .filter(|node| wanted.contains(node))
            .collect();
        Cause {
            component: component.to_owned(),
            seeds,
            reach,
            covers,
        }
    };
    seeds.into_iter().map(candidate).collect()
}

fn rank<State: PartialEq>(graph: &Graph<State>, mut causes: Vec<Cause>) -> Cover {
    let mut weights = BTreeMap::<&str, Vec<f64>>::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        if node.standing == Standing::Effect {
            continue;
        }
        let mut own = node.weight;
        for cause in causes
            .iter()
            .filter(|cause| cause.component != node.component)
        {
            if cause.reach.nodes.contains_key(&index) {
                own = node.weight * EXPLAINED_AWAY;
                if cause.covers.contains(&index) {
                    weights
                        .entry(&cause.component)
                        .or_default()
                        .push(node.weight);
                }
            }
        }
        weights.entry(&node.component).or_default().push(own);
    }
    let score = |(component, mut weights): (&str, Vec<f64>)| {
        weights.sort_by(|a, b| b.total_cmp(a));
        let further: f64 = weights.iter().skip(1).take(2).sum();
        (
            component.to_owned(),
            weights[0] + FURTHER_DEVIATION * further,
        )
    };
    let mut suspects: Vec<_> = weights.into_iter().map(score).collect();
    // One more point puts every cause above every mere suspect, whose score is squeezed below 1.
    for (component, score) in &mut suspects {
        let is_cause = causes.iter().any(|cause| cause.component == *component);
        *score = if is_cause {
            1.0 + *score
        } else {
            *score / (1.0 + *score)
        };
    }
    suspects.sort_by(|a, b| b.1.total_cmp(&a.1));
    causes.sort_by_key(|cause| {
        suspects
            .iter()
            .position(|(name, _)| *name == cause.component)
    });
    Cover { causes, suspects }
}
