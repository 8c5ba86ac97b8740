//! The wording and tables of grades, which the terminal and the page share.

use tracewhy_model::Notation::{self, Percent, Plain};
use tracewhy_model::rca::{
    Comparison, Failure, FailureMode, FailureRate, Grade, Grades, SetupGrades,
};

use crate::grid::Grid;
use crate::words::counted;

fn optional(notation: Notation, value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |it| notation.value(it))
}

fn score(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |it| format!("{it:.2}"))
}

pub(crate) fn measure(key: &str) -> &str {
    match key {
        "service_f1" => "Service F1",
        "edge_f1" => "Edge F1",
        "verified_path" => "Verified path",
        "on_graph" => "On the graph",
        "evidence_used" => "Evidence used",
        other => other,
    }
}

pub(crate) fn mode(mode: FailureMode) -> String {
    format!("{} {}", mode.code(), mode.meaning())
}

pub(crate) fn failure(it: &Failure) -> String {
    format!("{}, round {}: {}", mode(it.mode), it.round, it.reason)
}

/// The modes that cannot be judged, by reason.
pub(crate) fn not_judged(grade: &Grade) -> Vec<String> {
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
pub(crate) fn facts(grade: &Grade) -> Vec<(&'static str, String)> {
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
    facts.into_iter().filter(|it| !it.1.is_empty()).collect()
}

pub(crate) fn setups(grades: &Grades) -> Option<Grid> {
    let header = [
        "Set-up", "Runs", "Service", "Edge F1", "Verified", "On graph", "Leads", "Queries",
        "Tokens",
    ];
    let has_tokens = grades.setups.iter().any(|it| it.cost.tokens.is_some());
    let columns = header.len() - usize::from(!has_tokens);
    let row = |it: &SetupGrades| {
        let cells = [
            it.setup.clone(),
            it.runs.to_string(),
            optional(Percent, it.metrics.any_service),
            score(it.metrics.edge_f1),
            optional(Percent, it.metrics.verified_path),
            optional(Percent, it.on_graph),
            optional(Percent, it.evidence_used),
            Plain.value(it.cost.queries),
            optional(Plain, it.cost.tokens),
        ];
        cells[..columns].to_vec()
    };
    Grid::of_cells(&header[..columns], grades.setups.iter().map(row))
}

pub(crate) fn rate(rate: &FailureRate) -> String {
    match rate.judged {
        0 => "-".to_owned(),
        judged => format!("{} of {judged}", rate.fired),
    }
}

fn interval([low, high]: [f64; 2]) -> String {
    format!("{low:+.2} to {high:+.2}")
}

pub(crate) fn comparison(it: &Comparison) -> String {
    let ([first, second], cases) = (&it.setups, counted(it.cases as u64, "case"));
    let (name, interval) = (measure(it.measure), interval(it.interval));
    format!(
        "{name}: {second} is {:+.2} against {first} ({interval}, {cases})",
        it.difference
    )
}

pub(crate) fn comparisons(grades: &Grades) -> Option<Grid> {
    let header = [
        "Set-up",
        "Against",
        "Measure",
        "Cases",
        "Difference",
        "95% interval",
        "Corrected",
    ];
    let row = |it: &Comparison| {
        vec![
            it.setups[1].clone(),
            it.setups[0].clone(),
            measure(it.measure).to_owned(),
            it.cases.to_string(),
            format!("{:+.2}", it.difference),
            interval(it.interval),
            Notation::p_value(it.p_value),
        ]
    };
    Grid::of_cells(&header, grades.comparisons.iter().map(row))
}

/// The quality of each set-up's cheaper and costlier half.
pub(crate) fn halves(grades: &Grades) -> Option<Grid> {
    let rows = grades.setups.iter().filter_map(|it| {
        let halves = it.cost_and_quality?;
        let half = |index: usize| {
            let (quality, cost) = (halves.quality[index], Plain.value(halves.cost[index]));
            format!("{quality:.2} at {cost} {}", grades.cost_unit)
        };
        Some(vec![
            it.setup.clone(),
            half(0),
            half(1),
            interval(halves.interval),
        ])
    });
    let name = if grades.quality == "edge_f1" {
        "Edge F1 by cost"
    } else {
        "Service F1 by cost"
    };
    Grid::of_cells(&[name, "Cheaper half", "Costlier half", "Difference"], rows)
}
