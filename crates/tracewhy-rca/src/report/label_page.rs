//! The parts of a label that only a page shows.

use tracewhy_model::counted;
use tracewhy_report::{Edge, Graph, Grid, Node, Report, first, utc};

use super::label::{dropped_services, reason, states};
use crate::results::{self, Dropped, Label, Stage, State};

/// The most stretches of one timeline, and the most rows of dropped candidates.
const STRETCHES: usize = 4;
const DROPPED_ROWS: usize = 300;
/// The most services that can be read in a drawing of half the page's width.
const SIDE_BY_SIDE: usize = 14;

/// The verified paths, and the system at each stage of the labelling.
pub(super) fn graphs(report: &mut Report, label: &Label) {
    report
        .section("How it spread", "path")
        .graph("The verified paths", verified(label));
    let stages = &label.stages;
    report
        .section("From coarse to fine", "stages")
        .side_by_side(stages.observed.services.len() <= SIDE_BY_SIDE);
    for (heading, meaning, reached, class) in [
        (
            "Observed",
            "All that the telemetry shows.",
            &stages.observed,
            "flagged",
        ),
        (
            "Phase 1: candidates",
            "Where the rules could lead from a target.",
            &stages.candidates,
            "flagged",
        ),
        (
            "Phase 2: verified",
            "Each deviates, by a rule, and after its cause.",
            &stages.verified,
            "verified",
        ),
    ] {
        let (graph, size) = stage(label, reached, class);
        let apology = if graph.is_none() {
            "The graph could not be drawn."
        } else {
            ""
        };
        report
            .card(heading, "")
            .note(&format!("{size}. {meaning}"))
            .graph(heading, graph)
            .paragraph(apology);
    }
    report.card("Key", "");
    for (colour, meaning) in [
        ("Red", "The target of a fault"),
        (
            "Amber",
            "Flagged by the paper's z-score, percentile or latency test",
        ),
        ("Blue", "On a verified path"),
        ("Faded", "Dropped by this phase, or by the one before"),
    ] {
        report.fact(colour, meaning.to_owned());
    }
}

/// The evidence for each hop, and every candidate, node and edge.
pub(super) fn details(report: &mut Report, label: &Label) {
    report
        .section("Harm to users that no path leads to", "")
        .claims(&label.unexplained);
    report.section("Hops", "hops");
    for (hop, number) in label.propagation.iter().zip(1..) {
        report
            .card(
                &format!("{} → {}", hop.from, hop.to),
                &format!("hop-{number}"),
            )
            .claims(&hop.evidence);
    }
    let reasons = |rows: Vec<(String, &Dropped)>| {
        let rows = rows.into_iter().map(|(name, dropped)| {
            vec![
                name,
                reason(dropped.reason).to_owned(),
                dropped.detail.clone(),
            ]
        });
        Some(
            Grid::of_cells(&["Candidate", "Reason", ""], rows)?
                .of_prose()
                .top(DROPPED_ROWS),
        )
    };
    report
        .section("Dropped candidates", "dropped")
        .table(reasons(dropped_services(label)));
    let by_operation = label.dropped.iter().map(|dropped| match &dropped.source {
        Some(source) => (format!("{source} → {}", dropped.target), dropped),
        None => (dropped.target.clone(), dropped),
    });
    if let grid @ Some(_) = reasons(by_operation.collect()) {
        report.fold("By operation").table(grid);
    }
    let header = [
        "Component",
        "Role",
        "Verified",
        "Flagged by the paper's tests, UTC",
    ];
    let nodes = Grid::of_cells(&header, label.nodes.iter().map(|node| row(label, node)));
    report
        .section("Nodes and edges", "nodes")
        .table(nodes.map(Grid::of_prose));
    let edges = label.edges.iter().map(|edge| {
        let rules = if edge.rules.is_empty() {
            "injected".to_owned()
        } else {
            edge.rules.join(", ")
        };
        let branch = if edge.reaches_users {
            ""
        } else {
            "side branch"
        };
        vec![
            edge.source.clone(),
            edge.target.clone(),
            rules,
            branch.to_owned(),
        ]
    });
    report
        .card("", "")
        .table(Grid::of_cells(&["From", "To", "Rules", ""], edges));
}

fn row(label: &Label, node: &results::Node) -> Vec<String> {
    let roles = [("root", &label.root_causes), ("alarm", &label.alarm_nodes)];
    let role = roles.iter().find(|(_, nodes)| nodes.contains(node));
    let stretches = node.timeline.iter().map(|stretch| {
        let [start, end] = [stretch.start, stretch.end].map(|time| utc(time, "%T"));
        format!("{} {start}–{end}", stretch.state.short())
    });
    vec![
        node.component.clone(),
        role.map_or("", |role| role.0).to_owned(),
        states(&node.state),
        first(stretches, STRETCHES).join(", "),
    ]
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
            Some(Edge::new(ends, format!("hop-{}", index + 1), ""))
        });
    let entries = (0..services.len()).filter(|&it| {
        label
            .alarm_nodes
            .iter()
            .any(|node| at(&node.service) == Some(it))
    });
    let alarms = entries.map(|entry| Edge::new((entry, services.len()), "nodes", ""));
    let edges: Vec<_> = hops.chain(alarms).collect();
    if !label.alarm_nodes.is_empty() {
        nodes.push(Node::new("users", "users"));
    }
    Graph::draw(&nodes, &edges)
}

/// The whole system, with all that a stage has dropped faded. Every stage thus has one layout.
fn stage(label: &Label, stage: &Stage, deviating: &'static str) -> (Option<Graph>, String) {
    let whole = &label.stages.observed;
    let node = |name: &String| {
        Node::new(
            name,
            match stage.services.get(name) {
                None => "gone",
                Some(_) if fault_at(label, name).is_some() => "cause",
                Some(states) if states.is_empty() => "affected",
                Some(_) => deviating,
            },
        )
    };
    let at = |service: &String| whole.services.keys().position(|name| name == service);
    let edge = |hop: &(String, String)| {
        let (anchor, class) = if stage.edges.contains(hop) {
            ("stages", "")
        } else {
            ("dropped", "faint")
        };
        Some(Edge::new(at(&hop.0).zip(at(&hop.1))?, anchor, class))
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
