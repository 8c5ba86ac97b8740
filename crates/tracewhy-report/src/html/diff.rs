//! The page of a workflow diff: both graphs, with the changes marked.

use std::collections::BTreeMap;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use tracewhy_model::workflow::{self, Change, ChangeKind, Comparison, Diff, Verdict, Workflow};

use super::graph::{Edge, Graph, Node};
use super::shell::{Error, render};
use crate::text::clip;
use crate::workflow::diff::{facts, failing, headline, label, next_step, sentence, spread};

/// How many workflows of a set are shown, and how many of those are drawn.
const MOST_SHOWN: usize = 500;
const MOST_DRAWN: usize = 40;
/// A step's text is wrapped to this many columns and lines. Its tooltip has more.
const BOX: (usize, usize) = (32, 3);
/// Longer texts are shown without their differing words marked.
const MOST_MARKED: usize = 5_000;

#[derive(Serialize)]
struct Page<'a> {
    summary: String,
    class: &'static str,
    is_set: bool,
    facts: Vec<(&'static str, String)>,
    pairs: Vec<Pair<'a>>,
    more: usize,
    next_step: Option<&'static str>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Pair<'a> {
    name: &'a str,
    summary: String,
    facts: Vec<(&'static str, String)>,
    graphs: Option<[Graph; 2]>,
    changes: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    change: &'a Change,
    label: &'static str,
    class: &'static str,
    /// Each side's text in pieces, each with whether it differs.
    texts: [Vec<(String, bool)>; 2],
}

/// Writes a diff as one page that needs nothing else.
pub fn diff_html(diff: &Diff) -> Result<String, Error> {
    let is_set = diff.summary.is_some();
    let reworded = diff
        .workflows
        .iter()
        .filter(|it| it.verdict == Verdict::Same && !it.changes.is_empty());
    let pairs = if is_set {
        failing(diff).into_iter().chain(reworded).collect()
    } else {
        vec![&diff.whole]
    };
    let page = Page {
        summary: headline(diff),
        class: ["no_change", "changed", "worse"][diff.whole.verdict as usize],
        is_set,
        facts: spread(diff)
            .map(|it| ("Changes", it))
            .into_iter()
            .chain(facts(&diff.whole, is_set))
            .collect(),
        more: pairs.len().saturating_sub(MOST_SHOWN),
        pairs: pairs
            .into_iter()
            .take(MOST_SHOWN)
            .enumerate()
            .map(shown)
            .collect(),
        next_step: next_step(diff),
        warnings: &diff.warnings,
    };
    render("diff.html", &page)
}

fn shown((index, pair): (usize, &Comparison)) -> Pair<'_> {
    let sides = pair.sides.as_deref().filter(|_| index < MOST_DRAWN);
    let graphs = sides.and_then(|sides| {
        Some([
            graph(pair, index, 0, &sides[0])?,
            graph(pair, index, 1, &sides[1])?,
        ])
    });
    let row = |change| Row {
        change,
        label: label(change),
        class: class(change),
        texts: marked(change),
    };
    Pair {
        name: pair.id.as_deref().unwrap_or_default(),
        summary: sentence(pair),
        facts: facts(pair, false),
        graphs,
        changes: pair.changes.iter().map(row).collect(),
    }
}

fn class(change: &Change) -> &'static str {
    ["region", "review", "cause"][change.verdict as usize]
}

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
        workflow::Node::Step(at) => at,
        workflow::Node::Start => steps,
        workflow::Node::End => steps + 1,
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
        edges.insert(
            ends,
            Edge {
                ends,
                anchor: format!("pair-{index}"),
                class: "",
            },
        );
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
        nodes.extend(["start", "end"].map(|name| Node {
            name: name.to_owned(),
            notes: Vec::new(),
            class: "users",
            anchor: None,
        }));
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
