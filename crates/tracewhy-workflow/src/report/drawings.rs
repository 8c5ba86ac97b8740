//! What a page shows of a pair: the words that differ, and both graphs with the changes marked.

use std::collections::BTreeMap;

use similar::{ChangeTag, TextDiff};
use tracewhy_report::{Edge, Graph, Node, Report, Template, clip};

use super::words::{detail, label};
use crate::model::{self, Change, ChangeKind, Comparison, Workflow};

/// How many workflows of a set are drawn.
const MOST_DRAWN: usize = 40;
/// A step's text is wrapped to this many columns and lines. Its tooltip has more.
const BOX: (usize, usize) = (32, 3);
/// Longer texts are shown without their differing words marked.
const MOST_MARKED: usize = 5_000;

const TEMPLATE: Template = Template {
    name: "changes.html",
    source: include_str!("changes.html"),
    style: include_str!("changes.css"),
};

/// `index` tells the pairs of one page apart.
pub(super) fn draw(report: &mut Report, pair: &Comparison, index: usize) {
    let row = |change| (label(change), detail(change), class(change), marked(change));
    report.drawing(
        TEMPLATE,
        (index, Vec::from_iter(pair.changes.iter().map(row))),
    );
    let sides = pair.sides.as_deref().filter(|_| index < MOST_DRAWN);
    let side =
        |side: usize, name: &str| Some((name.to_owned(), graph(pair, index, side, &sides?[side])?));
    match side(0, "Golden").zip(side(1, "Candidate")) {
        Some(graphs) => report.graphs(<[_; 2]>::from(graphs)),
        None if pair.error.is_some() => report,
        None => report
            .note("The graphs are left out, since there are too many steps or workflows to draw."),
    };
}

fn class(change: &Change) -> &'static str {
    ["region", "review", "cause"][change.verdict as usize]
}

/// Each side's text in pieces, each with whether it differs.
fn marked(change: &Change) -> [Vec<(String, bool)>; 2] {
    let texts = [&change.golden, &change.candidate].map(|it| it.as_deref().unwrap_or_default());
    if texts
        .iter()
        .any(|it| it.is_empty() || it.len() > MOST_MARKED)
    {
        return texts.map(|it| vec![(it.to_owned(), false)]);
    }
    let words = TextDiff::from_words(texts[0], texts[1]);
    [ChangeTag::Insert, ChangeTag::Delete].map(|foreign| {
        let own = words.iter_all_changes().filter(|it| it.tag() != foreign);
        own.map(|it| (it.value().to_owned(), it.tag() != ChangeTag::Equal))
            .collect()
    })
}

fn graph(pair: &Comparison, index: usize, side: usize, workflow: &Workflow) -> Option<Graph> {
    let anchor = |change: usize| format!("change-{index}-{change}");
    let steps = workflow.steps.len();
    let place = |node| match node {
        model::Node::Step(at) => at,
        model::Node::Start => steps,
        model::Node::End => steps + 1,
    };
    let mut nodes: Vec<_> = workflow
        .steps
        .iter()
        .map(|step| Node {
            name: clip(&step.key, BOX.0),
            notes: wrapped(&step.text),
            class: "",
            anchor: None,
        })
        .collect();
    let mut edges = BTreeMap::new();
    for edge in &workflow.edges {
        let ends = (place(edge.from), place(edge.to));
        let target = workflow.steps.get(ends.1).map_or("end", |it| &it.key);
        let branch = edge.label.as_deref().filter(|it| !it.is_empty());
        let note = branch
            .map(|it| format!("{it} \u{2192} {target}"))
            .or((ends.0 == ends.1).then(|| "may repeat".to_owned()));
        nodes
            .get_mut(ends.0)
            .into_iter()
            .for_each(|it| it.notes.extend(note.clone()));
        edges.insert(ends, Edge::new(ends, format!("pair-{index}"), ""));
    }
    // The worst change comes first, and so is marked last.
    for (at, change) in pair.changes.iter().enumerate().rev() {
        if let Some(edge) =
            change.edges[side].and_then(|(from, to)| edges.get_mut(&(place(from), place(to))))
        {
            (edge.anchor, edge.class) = (anchor(at), class(change));
        } else if change.kind != ChangeKind::Rewired && change.edges == [None; 2] {
            for &step in [&change.golden_steps, &change.candidate_steps][side] {
                let node = &mut nodes[step];
                node.name = format!(
                    "{} \u{b7} {}",
                    clip(&workflow.steps[step].key, BOX.0 / 2),
                    label(change)
                );
                (node.class, node.anchor) = (class(change), Some(anchor(at)));
            }
        }
    }
    if edges.keys().any(|&(from, to)| from.max(to) >= steps) {
        nodes.extend(["start", "end"].map(|name| Node::new(name, "users")));
    }
    let edges: Vec<_> = edges
        .into_values()
        .filter(|it| it.ends.0 != it.ends.1)
        .collect();
    Graph::draw_down(&nodes, &edges)
}

fn wrapped(text: &str) -> Vec<String> {
    let text = clip(text, BOX.0 * BOX.1 - BOX.0 / 2);
    textwrap::wrap(&text, BOX.0)
        .into_iter()
        .map(Into::into)
        .collect()
}
