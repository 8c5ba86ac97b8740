//! The page of a graded run, or of many.

mod charts;

use serde::Serialize;
use tracewhy_model::rca::{
    EdgeVerdict, EvidenceUse, FailureMode, Grade, Graded, Grades, Intent, Navigation, SetupGrades,
};
use tracewhy_model::{Notation, counted};

use self::charts::{Scatter, Walk};
use super::graph::{Edge, Graph, Node};
use super::shell::{Error, render};
use crate::grade::{comparisons, facts, halves, mode, not_judged, rate, setups};
use crate::grid::Grid;
use crate::text::shorten;

/// How many runs of a set are drawn, and how many columns of a query are shown.
const MOST_RUNS: usize = 200;
const QUERY_COLUMNS: usize = 600;
/// A larger graph cannot be read, and takes long to lay out.
const MOST_NODES: usize = 80;
const MOST_EDGES: usize = 240;

#[derive(Serialize)]
struct Page<'a> {
    summary: &'a str,
    set: Option<Set<'a>>,
    runs: Vec<Run<'a>>,
    more: usize,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Set<'a> {
    names: Vec<&'a str>,
    setups: Option<Grid>,
    comparisons: Option<Grid>,
    halves: Option<Grid>,
    scatter: Option<Scatter<'a>>,
    /// Tables with a column for each set-up, by heading.
    tables: Vec<(&'static str, Vec<Vec<String>>)>,
}

#[derive(Serialize)]
struct Run<'a> {
    name: String,
    summary: &'a str,
    facts: Vec<(&'static str, String)>,
    /// The mode, its round and its reason.
    failures: Vec<(String, usize, &'a str)>,
    not_judged: Vec<String>,
    graph: Option<Graph>,
    walk: Option<Walk>,
    rounds: Vec<RoundRow<'a>>,
}

#[derive(Serialize)]
struct RoundRow<'a> {
    primary: &'a str,
    intent: &'static str,
    navigation: &'static str,
    evidence_use: &'static str,
    /// The failure modes that it shows.
    codes: String,
    /// Each with what came of it.
    queries: Vec<(String, String)>,
}

/// Renders one grade or a set of them as a self-contained page.
pub fn grade_html(graded: &Graded) -> Result<String, Error> {
    let page = match graded {
        Graded::One(grade) => Page {
            summary: &grade.summary,
            set: None,
            runs: vec![run(grade, 0, true)],
            more: 0,
            warnings: &grade.warnings,
        },
        Graded::Many(grades) => Page {
            summary: &grades.summary,
            set: Some(set(grades)),
            runs: grades
                .runs
                .iter()
                .zip(0..MOST_RUNS)
                .map(|(it, index)| run(it, index, false))
                .collect(),
            more: grades.runs.len().saturating_sub(MOST_RUNS),
            warnings: &grades.warnings,
        },
    };
    render("grade.html", &page)
}

fn set(grades: &Grades) -> Set<'_> {
    let row = |name: String, cell: &dyn Fn(&SetupGrades) -> String| -> Vec<String> {
        [name]
            .into_iter()
            .chain(grades.setups.iter().map(cell))
            .collect()
    };
    let share = |count: Option<&usize>, all: usize| match all {
        0 => "-".to_owned(),
        _ => Notation::Percent.value(count.copied().unwrap_or_default() as f64 / all as f64),
    };
    macro_rules! shares {
        ($label:ident, $field:ident) => {
            Vec::from_iter($label::ALL.iter().map(|label| {
                let name = format!("{} ({})", label.meaning(), label.name());
                row(name, &|it| {
                    share(it.$field.get(label), it.$field.values().sum())
                })
            }))
        };
    }
    let modes = FailureMode::ALL.iter().enumerate();
    let modes = modes.map(|(index, &it)| row(mode(it), &|setup| rate(&setup.failures[index])));
    Set {
        names: grades.setups.iter().map(|it| &*it.setup).collect(),
        setups: setups(grades),
        comparisons: comparisons(grades),
        halves: halves(grades),
        scatter: Scatter::of(grades),
        tables: vec![
            (
                "Failure modes, of the runs that can be judged",
                modes.collect(),
            ),
            ("Moves on the true graph", shares!(Navigation, navigation)),
            (
                "Use of the services in the last result",
                shares!(EvidenceUse, evidence_use),
            ),
            ("What queries are for", shares!(Intent, intents)),
        ],
    }
}

/// In a set, a run has its walk and not its graph or its rounds.
fn run(grade: &Grade, index: usize, in_full: bool) -> Run<'_> {
    let rounds = grade.rounds.iter().enumerate().filter(|_| in_full);
    let rounds = rounds.map(|(number, round)| {
        let arrival = grade.transitions.iter().find(|it| it.to == number);
        let shown = grade.failures.iter().filter(|it| it.round == number);
        let queries = round.queries.iter().map(|query| {
            let outcome = match query.rows {
                _ if query.failed => "failed".to_owned(),
                Some(rows) => counted(rows as u64, "row"),
                None => String::new(),
            };
            (shorten(&query.sql, QUERY_COLUMNS), outcome)
        });
        RoundRow {
            primary: round.primary.as_deref().unwrap_or_default(),
            intent: round.intent.name(),
            navigation: arrival.map_or("", |it| it.navigation.name()),
            evidence_use: arrival.map_or("", |it| it.evidence_use.name()),
            codes: Vec::from_iter(shown.map(|it| &*it.code)).join(" "),
            queries: queries.collect(),
        }
    });
    Run {
        name: format!("{}, {}", grade.setup, grade.case),
        summary: &grade.summary,
        facts: facts(grade),
        failures: grade
            .failures
            .iter()
            .map(|it| (mode(it.mode), it.round, &*it.reason))
            .collect(),
        not_judged: not_judged(grade),
        graph: in_full.then(|| graph(grade, index)).flatten(),
        walk: Walk::of(grade),
        rounds: rounds.collect(),
    }
}

/// The true graph, with the rounds spent at each service and the answer's false edges.
fn graph(grade: &Grade, index: usize) -> Option<Graph> {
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
            anchor: rounds.first().map(|round| format!("round-{index}-{round}")),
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
    let edge = |([from, to], class): ([&String; 2], _)| Edge {
        ends: (place(from), place(to)),
        anchor: "failures".to_owned(),
        class,
    };
    let edges: Vec<_> = all.into_iter().map(edge).collect();
    Graph::draw(&nodes, &edges)
}
