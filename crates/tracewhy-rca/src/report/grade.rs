//! The report of one graded run.

use tracewhy_model::Notation::{Percent, Plain};
use tracewhy_model::counted;
use tracewhy_report::{Edge, Format, Graph, Grid, GridRow, Node, Report, shorten};

use super::{grades, walk};
use crate::results::{EdgeVerdict, Failure, FailureMode, Grade, Graded};

/// How many columns of a query are shown.
const QUERY_COLUMNS: usize = 600;
/// A larger graph cannot be read, and takes long to lay out.
const MOST_NODES: usize = 80;
const MOST_EDGES: usize = 240;

/// Lays out one grade or a set of them.
pub fn grade_report(graded: &Graded, format: Format) -> Report {
    let mut report = match graded {
        Graded::One(grade) => one(grade, format),
        Graded::Many(all) => grades::report(all, format),
    };
    report.paragraph_columns *= 2;
    report.footer = "In a walk, rounds run from left to right and roots lie on top. A filled dot is a service that the round asked about, a hollow one a service that it only got back, and a red one shows a failure mode. All labels come from rules over the queries and their results.";
    report
}

fn one(grade: &Grade, format: Format) -> Report {
    let mut report = Report::new("rca grade", &grade.summary, &grade.warnings);
    findings(
        report.section("Failure modes and facts", "failures"),
        grade,
        format,
    );
    if format != Format::Html {
        return report;
    }
    if let graph @ Some(_) = graph(grade) {
        report.section("The true graph", "").graph(
            "The true graph, with the rounds spent at each service",
            graph,
        );
        report.note("Arrows run from cause to effect. A dashed one is claimed by the answer and is not true. A round counts for the service nearest a root that it asked about or, if it asked about none, that it got back.");
    }
    walk::draw(report.section("The walk", ""), grade, true);
    report.section("Rounds", "").table(rounds(grade));
    report
}

/// A run's failure modes and its facts.
pub(super) fn findings(report: &mut Report, grade: &Grade, format: Format) {
    let is_page = format == Format::Html;
    if is_page && grade.failures.is_empty() {
        report.paragraph("No failure mode was found.");
    }
    report.list(grade.failures.iter().map(failure));
    for (label, fact) in facts(grade) {
        report.fact(label, fact);
    }
    report
        .fact("Walk", walk::stays(grade).filter(|_| !is_page))
        .facts("Not judged", not_judged(grade));
}

/// A row for each query, the first of each round with the round's labels.
fn rounds(grade: &Grade) -> Option<Grid> {
    let mut rows = Vec::new();
    for (number, round) in grade.rounds.iter().enumerate() {
        let arrival = grade.transitions.iter().find(|step| step.to == number);
        let failures = grade
            .failures
            .iter()
            .filter(|failure| failure.round == number);
        let codes = String::from_iter(failures.map(|failure| format!(" {}", failure.code)));
        let mut labels = [
            format!("{number}{codes}"),
            round.primary.clone().unwrap_or_default(),
            round.intent.name().to_owned(),
            arrival.map_or_else(String::new, |step| {
                format!("{}, {}", step.navigation.name(), step.evidence_use.name())
            }),
        ];
        let queries = round.queries.iter().map(|query| {
            let sql = shorten(&query.sql, QUERY_COLUMNS);
            match query.rows {
                _ if query.failed => format!("{sql} → failed"),
                Some(rows) => format!("{sql} → {}", counted(rows as u64, "row")),
                None => sql,
            }
        });
        let mut anchor = format!("round-{number}");
        for query in queries.chain(round.queries.is_empty().then(String::new)) {
            rows.push(GridRow {
                cells: labels
                    .iter_mut()
                    .map(std::mem::take)
                    .chain([query])
                    .collect(),
                span: None,
                anchor: std::mem::take(&mut anchor),
                class: if codes.is_empty() { "" } else { "cause" },
            });
        }
    }
    Grid::new(
        &["Round", "About", "Intent", "Move", "Queries"],
        rows.into_iter(),
    )
    .map(Grid::of_prose)
}

pub(super) fn mode(mode: FailureMode) -> String {
    format!("{} {}", mode.code(), mode.meaning())
}

fn failure(it: &Failure) -> String {
    format!("{}, round {}: {}", mode(it.mode), it.round, it.reason)
}

/// The modes that cannot be judged, by reason.
fn not_judged(grade: &Grade) -> Vec<String> {
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for it in &grade.not_judged {
        match reasons.iter_mut().find(|known| known.0 == it.reason) {
            Some(known) => known.1.push(it.mode.code()),
            None => reasons.push((&it.reason, vec![it.mode.code()])),
        }
    }
    reasons
        .iter()
        .map(|(reason, codes)| format!("{}: {reason}", codes.join(", ")))
        .collect()
}

/// A run in a few labelled lines.
fn facts(grade: &Grade) -> Vec<(&'static str, String)> {
    let (score, cost) = (&grade.score, grade.cost);
    let paired = score.claims.iter().filter_map(|it| it.truth.as_ref());
    let causes: Vec<_> = paired.chain(&score.missed).map(|it| &*it.service).collect();
    let blamed: Vec<_> = score.claims.iter().map(|it| &*it.service).collect();
    let shares = [
        grade
            .conduct
            .on_graph
            .map(|it| format!("{} of rounds on the true graph", Percent.value(it))),
        grade
            .conduct
            .evidence_used
            .map(|it| format!("{} of leads followed up", Percent.value(it))),
    ];
    let spent = [
        Some(format!(
            "{} {}",
            cost.queries,
            if cost.queries == 1.0 {
                "query"
            } else {
                "queries"
            }
        )),
        cost.tokens.map(|it| counted(it as u64, "token")),
        cost.seconds.map(|it| format!("{} s", Plain.value(it))),
    ];
    let facts = [
        ("True cause", causes.join(", ")),
        ("Blamed", blamed.join(", ")),
        (
            "Conduct",
            Vec::from_iter(shares.into_iter().flatten()).join(", "),
        ),
        (
            "Cost",
            Vec::from_iter(spent.into_iter().flatten()).join(", "),
        ),
    ];
    facts.into()
}

/// The true graph, with the rounds spent at each service and the answer's false edges.
fn graph(grade: &Grade) -> Option<Graph> {
    let node = |name: &str, class, is_blamed: bool, role: Option<&str>| {
        let rounds = grade.rounds.iter().enumerate();
        let rounds: Vec<_> = rounds
            .filter(|it| it.1.primary.as_deref() == Some(name))
            .map(|it| it.0)
            .collect();
        let visits = match rounds.first() {
            None => "never the focus".to_owned(),
            Some(first) => format!(
                "{}, first in {first}",
                counted(rounds.len() as u64, "round")
            ),
        };
        let roles: Vec<_> = role
            .into_iter()
            .chain(is_blamed.then_some("blamed"))
            .collect();
        Node {
            name: name.to_owned(),
            notes: [roles.join(", "), visits]
                .into_iter()
                .filter(|it| !it.is_empty())
                .collect(),
            class: match class {
                "" if is_blamed => "flagged",
                "" if !rounds.is_empty() => "verified",
                class => class,
            },
            anchor: rounds.first().map(|round| format!("round-{round}")),
        }
    };
    let on_graph = grade.services.iter().map(|it| match it.distance {
        Some(0) => node(&it.name, "cause", it.blamed, Some("root")),
        _ => node(&it.name, "", it.blamed, None),
    });
    let mut nodes: Vec<_> = on_graph.collect();
    let is_false = |verdict| !matches!(verdict, EdgeVerdict::True | EdgeVerdict::Missing);
    let false_edges = grade.score.edges.iter().filter(|it| is_false(it.verdict));
    let all = grade.true_edges.iter().map(|[from, to]| ([from, to], ""));
    let all: Vec<_> = all
        .chain(false_edges.map(|it| ([&it.from, &it.to], "cause")))
        .collect();
    if nodes.len() > MOST_NODES || all.len() > MOST_EDGES {
        return None;
    }
    let mut place = |name: &String| {
        nodes
            .iter()
            .position(|it| it.name == *name)
            .unwrap_or_else(|| {
                let is_blamed = grade.score.claims.iter().any(|it| it.service == *name);
                nodes.push(node(name, "off", is_blamed, Some("off the graph")));
                nodes.len() - 1
            })
    };
    let edge = |([from, to], class): ([&String; 2], _)| {
        Edge::new((place(from), place(to)), "failures", class)
    };
    let edges: Vec<_> = all.into_iter().map(edge).collect();
    Graph::draw(&nodes, &edges)
}
