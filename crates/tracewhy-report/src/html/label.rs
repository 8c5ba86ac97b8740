//! The page of a label.

use serde::Serialize;
use tracewhy_model::Evidence;
use tracewhy_model::rca::{self, Label, LabelVerdict, Stage, State};

use super::claim::Claim;
use super::graph::{Edge, Graph, Node};
use super::shell::{Error, render};
use crate::label::{dropped_services, fault_in_time, reason, states};
use crate::words::{self, counted, first, utc};

/// The most stretches of one timeline, and the most rows of dropped candidates.
const STRETCHES: usize = 4;
const DROPPED_ROWS: usize = 300;
/// The most services that can be read in a drawing of half the page's width.
const SIDE_BY_SIDE: usize = 14;

/// Renders a label as one page that needs no network and no script.
pub fn label_html(label: &Label) -> Result<String, Error> {
    render("label.html", &Page::new(label))
}

#[derive(Serialize)]
struct Page<'a> {
    /// The class of the heading in the style sheet.
    tone: &'static str,
    summary: &'a str,
    needed: Option<&'a str>,
    baseline: String,
    candidate: String,
    graph: Option<Graph>,
    /// Each with its size in words.
    stages: [(Option<Graph>, String); 3],
    /// Whether each stage needs the whole width.
    large: bool,
    faults: Vec<Fault<'a>>,
    /// Each with its two services.
    hops: Vec<(&'a str, &'a str, Vec<Claim<'a>>)>,
    unexplained: Vec<Claim<'a>>,
    /// Each with its role, its states and its timeline.
    nodes: Vec<(&'a str, &'static str, String, String)>,
    edges: &'a [rca::Edge],
    /// Each with its reason and its detail.
    dropped_services: Vec<(String, &'static str, &'a str)>,
    dropped: Vec<(String, &'static str, &'a str)>,
    more_dropped: usize,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Fault<'a> {
    heading: String,
    verdict: &'static str,
    expected: &'static str,
    path: &'a [String],
    claims: Vec<Claim<'a>>,
}

impl<'a> Page<'a> {
    fn new(label: &'a Label) -> Self {
        let extents = [&label.baseline, &label.candidate].map(|side| [side.start, side.end]);
        let claims = |all: &'a [Evidence]| all.iter().map(|it| Claim::new(it, extents)).collect();
        let fault = |it: &'a rca::LabelledFault| Fault {
            heading: fault_in_time(&it.fault),
            verdict: it.verdict.name(),
            expected: it.expected,
            path: &it.path,
            claims: claims(&it.evidence),
        };
        let dropped = |it: &'a rca::Dropped| {
            let ends: Vec<_> = it
                .source
                .iter()
                .chain([&it.target])
                .map(String::as_str)
                .collect();
            (ends.join(" → "), reason(it.reason), &*it.detail)
        };
        let by_service = dropped_services(label).into_iter();
        let stages = &label.stages;
        Self {
            tone: match label.verdict {
                LabelVerdict::Attributed => "worse",
                LabelVerdict::UnexplainedImpact | LabelVerdict::Absorbed => "changed",
                LabelVerdict::Ineffective => "",
            },
            summary: &label.summary,
            needed: label.needed.as_deref(),
            baseline: words::period(&label.baseline),
            candidate: words::period(&label.candidate),
            graph: verified(label),
            stages: [
                stage(label, &stages.observed, "flagged"),
                stage(label, &stages.candidates, "flagged"),
                stage(label, &stages.verified, "verified"),
            ],
            large: stages.observed.services.len() > SIDE_BY_SIDE,
            faults: label.faults.iter().map(fault).collect(),
            hops: label
                .propagation
                .iter()
                .map(|hop| (&*hop.from, &*hop.to, claims(&hop.evidence)))
                .collect(),
            unexplained: claims(&label.unexplained),
            nodes: label.nodes.iter().map(|node| row(label, node)).collect(),
            edges: &label.edges,
            dropped_services: by_service
                .map(|(name, it)| (name, reason(it.reason), &*it.detail))
                .collect(),
            dropped: label
                .dropped
                .iter()
                .take(DROPPED_ROWS)
                .map(dropped)
                .collect(),
            more_dropped: label.dropped.len().saturating_sub(DROPPED_ROWS),
            warnings: &label.warnings,
        }
    }
}

fn row<'a>(label: &Label, node: &'a rca::Node) -> (&'a str, &'static str, String, String) {
    let roles = [("root", &label.root_causes), ("alarm", &label.alarm_nodes)];
    let role = roles.iter().find(|(_, nodes)| nodes.contains(node));
    let stretches = node.timeline.iter().map(|it| {
        format!(
            "{} {}–{}",
            it.state.short(),
            utc(it.start, "%T"),
            utc(it.end, "%T")
        )
    });
    let timeline = first(stretches, STRETCHES).join(", ");
    (
        &node.component,
        role.map_or("", |it| it.0),
        states(&node.state),
        timeline,
    )
}

fn fault_at(label: &Label, service: &str) -> Option<usize> {
    label
        .faults
        .iter()
        .position(|it| it.fault.service == service)
}

/// The verified hops between services, and from the alarms to users.
fn verified(label: &Label) -> Option<Graph> {
    let services = &label.stages.verified.services;
    let node = |(name, all): (&String, &Vec<State>)| {
        let fault = fault_at(label, name).filter(|&at| !label.faults[at].evidence.is_empty());
        let measured: Vec<_> = all
            .iter()
            .copied()
            .filter(|&it| it != State::Injected)
            .collect();
        let kind = fault.map(|at| label.faults[at].fault.fault_type.name.to_owned());
        Node {
            name: name.clone(),
            notes: kind
                .into_iter()
                .chain([states(&measured)])
                .filter(|it| !it.is_empty())
                .collect(),
            class: if fault.is_some() { "cause" } else { "affected" },
            anchor: fault.map(|at| format!("fault-{}", at + 1)),
        }
    };
    let mut nodes: Vec<_> = services.iter().map(node).collect();
    let at = |service: &str| services.keys().position(|name| name == service);
    let hops = label
        .propagation
        .iter()
        .enumerate()
        .filter_map(|(index, hop)| {
            let ends = at(&hop.from).zip(at(&hop.to))?;
            Some(Edge {
                ends,
                anchor: format!("hop-{}", index + 1),
                class: "",
            })
        });
    let entries = (0..services.len()).filter(|&it| {
        label
            .alarm_nodes
            .iter()
            .any(|node| at(&node.service) == Some(it))
    });
    let alarms = entries.map(|entry| Edge {
        ends: (entry, services.len()),
        anchor: "nodes".to_owned(),
        class: "",
    });
    let edges: Vec<_> = hops.chain(alarms).collect();
    if !label.alarm_nodes.is_empty() {
        nodes.push(Node {
            name: "users".to_owned(),
            notes: Vec::new(),
            class: "users",
            anchor: None,
        });
    }
    Graph::draw(&nodes, &edges)
}

/// The whole system, with all that a stage has dropped faded. Every stage thus has one layout.
fn stage(label: &Label, stage: &Stage, deviating: &'static str) -> (Option<Graph>, String) {
    let whole = &label.stages.observed;
    let node = |name: &String| Node {
        name: name.clone(),
        notes: Vec::new(),
        class: match stage.services.get(name) {
            None => "gone",
            Some(_) if fault_at(label, name).is_some() => "cause",
            Some(states) if states.is_empty() => "affected",
            Some(_) => deviating,
        },
        anchor: None,
    };
    let at = |service: &String| whole.services.keys().position(|name| name == service);
    let edge = |hop: &(String, String)| {
        let anchor = if stage.edges.contains(hop) {
            "stages"
        } else {
            "dropped"
        };
        Some(Edge {
            ends: at(&hop.0).zip(at(&hop.1))?,
            anchor: anchor.to_owned(),
            class: "",
        })
    };
    // A rule may join services that do not call each other.
    let beside = label
        .stages
        .candidates
        .edges
        .iter()
        .filter(|hop| !whole.edges.contains(hop));
    let edges: Vec<_> = whole.edges.iter().chain(beside).filter_map(edge).collect();
    let nodes: Vec<_> = whole.services.keys().map(node).collect();
    let size = [
        (stage.services.len(), "service"),
        (stage.edges.len(), "hop"),
    ];
    (
        Graph::draw(&nodes, &edges),
        size.map(|(count, noun)| counted(count as u64, noun))
            .join(", "),
    )
}
