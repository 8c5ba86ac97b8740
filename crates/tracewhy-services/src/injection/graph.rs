//! A propagation graph, as a benchmark's `causal_graph.json` holds it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The verified paths of one case. A component is `service|S`, `pod|P`, `container|C`, `host|H`
/// or `span|S::name`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CausalGraph {
    /// Every component on a path.
    pub nodes: Vec<GraphNode>,
    /// From cause to effect.
    pub edges: Vec<GraphEdge>,
    /// Where the paths start.
    pub root_causes: Vec<GraphNode>,
    /// The operations at which they reach users.
    pub alarm_nodes: Vec<GraphNode>,
    /// The service of every component.
    pub component_to_service: BTreeMap<String, String>,
}

/// A component that deviates, or that an effect passes through.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GraphNode {
    /// Its name.
    pub component: String,
    /// Its states.
    pub state: Vec<String>,
    /// When it began to deviate, in Unix seconds.
    pub timestamp: Option<i64>,
}

/// One hop between components.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GraphEdge {
    /// The cause.
    pub source: String,
    /// The effect.
    pub target: String,
}

impl CausalGraph {
    /// The service of a component. One that is not in the map stands for itself.
    pub fn service_of<'a>(&'a self, component: &'a str) -> &'a str {
        let service = self.component_to_service.get(component);
        service.map_or(component, String::as_str)
    }

    /// The hops between different services.
    pub fn service_edges(&self) -> BTreeSet<(&str, &str)> {
        let edges = self.edges.iter();
        edges
            .map(|edge| (self.service_of(&edge.source), self.service_of(&edge.target)))
            .filter(|(from, to)| from != to)
            .collect()
    }
}
