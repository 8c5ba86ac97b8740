//! The spans of one trace, each with what follows from the spans above it.

use std::collections::HashMap;

use super::Span;
use super::conventions::Kind;

pub(super) struct Node {
    pub(super) span: Span,
    pub(super) kind: Kind,
    pub(super) parent: Option<usize>,
    /// The nearest agent or tool above it.
    pub(super) owner: Option<usize>,
    /// Who acts in it.
    pub(super) actor: String,
    pub(super) in_tool: bool,
    /// Whether it is, or is part of, the scoring of the run.
    pub(super) is_judging: bool,
}

/// A node's index is its position: spans are ordered by start time, then id.
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
    /// Every index, with parents before their children.
    pub(super) downwards: Vec<usize>,
}

impl Tree {
    /// `spans` must be in order, each only once.
    pub(super) fn new(spans: Vec<Span>) -> Self {
        let index_of: HashMap<_, _> = spans
            .iter()
            .zip(0..)
            .map(|(span, index)| ((&span.trace, &span.id), index))
            .collect();
        let mut parents: Vec<Option<usize>> = spans
            .iter()
            .map(|span| index_of.get(&(&span.trace, &span.parent)).copied())
            .collect();
        // A span whose parent was not exported is still somewhere under the root.
        let mut roots = (0..spans.len()).filter(|&index| spans[index].parent.is_empty());
        if let (Some(root), None) = (roots.next(), roots.next()) {
            let orphans = parents
                .iter_mut()
                .enumerate()
                .filter(|(index, parent)| parent.is_none() && *index != root);
            orphans.for_each(|(_, parent)| *parent = Some(root));
        }
        let downwards = downwards(&mut parents);
        let node = |(span, parent): (Span, _)| Node {
            kind: span.kind(),
            span,
            parent,
            owner: None,
            actor: String::new(),
            in_tool: false,
            is_judging: false,
        };
        let mut tree = Self {
            nodes: spans.into_iter().zip(parents).map(node).collect(),
            downwards,
        };
        for at in 0..tree.downwards.len() {
            tree.inherit(tree.downwards[at]);
        }
        tree
    }

    fn inherit(&mut self, index: usize) {
        let node = &self.nodes[index];
        let above = node.parent.map(|parent| &self.nodes[parent]);
        let is_below_tool = above.is_some_and(|above| above.kind == Kind::Tool);
        let inherited = above.map(|above| match above.kind {
            Kind::Tool => above.span.call().0.tool,
            _ => above.actor.clone(),
        });
        // Tracers copy an agent's name to all spans below it, even to a model that a tool uses.
        let stated = node.span.agent(node.kind).filter(|name| {
            !is_below_tool
                || node.kind == Kind::Agent
                || above.is_some_and(|tool| tool.actor != *name)
        });
        let actor = stated.map(Into::into).or(inherited).unwrap_or_default();
        let owner = match above {
            Some(above) if matches!(above.kind, Kind::Agent | Kind::Tool) => node.parent,
            above => above.and_then(|above| above.owner),
        };
        let in_tool = is_below_tool || above.is_some_and(|above| above.in_tool);
        let is_judging = node.kind == Kind::Judge || above.is_some_and(|above| above.is_judging);
        let node = &mut self.nodes[index];
        (node.actor, node.owner, node.in_tool, node.is_judging) =
            (actor, owner, in_tool, is_judging);
    }

    /// The nodes with parents before their children.
    pub(super) fn outermost_first(&self) -> impl Iterator<Item = &Node> + Clone {
        self.downwards.iter().map(|&index| &self.nodes[index])
    }

    /// Of the nodes that `has`, those with no such node below them. Parents restate what their
    /// children say, but a model's span does not speak for a tool or an agent that is put under it.
    pub(super) fn innermost(&self, has: impl Fn(&Node) -> bool) -> Vec<usize> {
        // Whether one is below each node at all, and whether one is with no tool or agent between.
        let mut below = vec![(false, false); self.nodes.len()];
        let mut found = Vec::new();
        for &index in self.downwards.iter().rev() {
            let (node, (any, direct)) = (&self.nodes[index], below[index]);
            let has = !node.is_judging && has(node);
            if has
                && !(if node.kind == Kind::Model {
                    direct
                } else {
                    any
                })
            {
                found.push(index);
            }
            if let Some(parent) = node.parent {
                below[parent].0 |= has || any;
                below[parent].1 |=
                    (has || direct) && !matches!(node.kind, Kind::Tool | Kind::Agent);
            }
        }
        found.sort_unstable();
        found
    }
}

/// A breadth-first order. A loop of parents is broken at its first span.
fn downwards(parents: &mut [Option<usize>]) -> Vec<usize> {
    let mut children = vec![Vec::new(); parents.len()];
    for (child, parent) in parents.iter().enumerate() {
        parent
            .iter()
            .for_each(|&parent| children[parent].push(child));
    }
    let mut order: Vec<_> = (0..parents.len())
        .filter(|&index| parents[index].is_none())
        .collect();
    let mut is_placed: Vec<_> = parents.iter().map(Option::is_none).collect();
    let mut unplaced = 0..parents.len();
    for next in 0..parents.len() {
        if next == order.len()
            && let Some(index) = unplaced.find(|&index| !is_placed[index])
        {
            (parents[index], is_placed[index]) = (None, true);
            order.push(index);
        }
        for &child in &children[order[next]] {
            if !std::mem::replace(&mut is_placed[child], true) {
                order.push(child);
            }
        }
    }
    order
}
