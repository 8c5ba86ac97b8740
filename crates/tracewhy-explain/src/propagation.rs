//! An explanation's causes, hops and users as the nodes and edges of a graph.

use tracewhy_report::{Edge, Node};

use crate::{Explanation, Verdict, words};

/// The nodes, and the edges from cause to effect. Each links to its evidence on the page.
pub(super) fn nodes_and_edges(explanation: &Explanation) -> (Vec<Node>, Vec<Edge>) {
    let mut parts = Parts::default();
    for (index, cause) in explanation.root_causes.iter().enumerate() {
        let at = parts.component(&cause.component);
        let node = &mut parts.nodes[at];
        if node.anchor.is_none() {
            node.class = "cause";
            node.anchor = Some(format!("cause-{}", index + 1));
            node.notes.push("root cause".to_owned());
        }
        node.notes.push(cause.fault_kind.phrase().to_owned());
    }
    for (index, hop) in explanation.propagation.iter().enumerate() {
        let ends = (parts.component(&hop.from), parts.component(&hop.to));
        parts.connect(ends, format!("hop-{}", index + 1));
    }
    if explanation.verdict == Verdict::Worse {
        parts.users(explanation);
    }
    (parts.nodes, parts.edges)
}

#[derive(Default)]
struct Parts {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl Parts {
    /// The position of a component's node, which is added if it is new.
    fn component(&mut self, name: &str) -> usize {
        let known = self.nodes.iter().position(|node| node.name == name);
        known.unwrap_or_else(|| {
            self.nodes.push(Node::new(name, "affected"));
            self.nodes.len() - 1
        })
    }

    /// Adds an arrow, unless it is there already or would lead nowhere.
    fn connect(&mut self, ends: (usize, usize), anchor: String) {
        if ends.0 != ends.1 && self.edges.iter().all(|edge| edge.ends != ends) {
            self.edges.push(Edge::new(ends, anchor, ""));
        }
    }

    /// The users' node comes last, so that a service named `users` is never taken for it.
    fn users(&mut self, explanation: &Explanation) {
        let hurt = || {
            explanation
                .impact
                .iter()
                .filter(|it| words::hurts(it.effect))
        };
        let entries: Vec<_> = hurt().map(|it| self.component(&it.component)).collect();
        if entries.is_empty() {
            return;
        }
        let mut effects: Vec<_> = hurt().map(|impact| impact.effect).collect();
        effects.sort();
        effects.dedup();
        let notes = effects.into_iter().map(|it| words::harm(it).to_owned());
        self.nodes.push(Node {
            name: "users".to_owned(),
            notes: notes.collect(),
            class: "users",
            anchor: Some("impact".to_owned()),
        });
        for entry in entries {
            self.connect((entry, self.nodes.len() - 1), "impact".to_owned());
        }
    }
}
