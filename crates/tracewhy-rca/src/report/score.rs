//! The score of an answer, or of a set, on one screen.

use tracewhy_report::{Grid, Report, first, listed};

use crate::results::{
    ClaimVerdict, EdgeVerdict, JudgedClaim, Metrics, QueryStatus, Score, Scored, Scores, TrueCause,
};

/// How many items of a list are shown.
const ITEMS: usize = 4;

/// The measures on each line of a score.
const GROUPS: [(&str, &[&str]); 5] = [
    ("Causes", &["exact_match", "precision", "recall", "f1"]),
    (
        "Services",
        &["any_service", "all_services", "service_f1", "kind_accuracy"],
    ),
    ("Graph", &["node_f1", "edge_f1"]),
    ("Path", &["path_reachability", "verified_path"]),
    ("Evidence", &["sql_exec"]),
];

const EDGES: [(EdgeVerdict, &str); 4] = [
    (EdgeVerdict::Reversed, "Reversed"),
    (EdgeVerdict::Shortcut, "Shortcut"),
    (EdgeVerdict::Invented, "Invented"),
    (EdgeVerdict::Missing, "Missing"),
];

fn figure(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.2}"))
}

/// Some measures in one paragraph, if the case gives any of them.
fn measures(metrics: &Metrics, keys: &[&str]) -> Option<String> {
    let entries = metrics.entries().into_iter();
    let shown = entries.filter(|(key, _, value)| keys.contains(key) && value.is_some());
    let shown: Vec<_> = shown
        .map(|(_, title, value)| format!("{title} {}", figure(value)))
        .collect();
    (!shown.is_empty()).then(|| shown.join(", "))
}

fn fault(cause: &TrueCause) -> String {
    match cause.fault_type {
        Some(kind) => format!("{} ({})", cause.service, kind.label),
        None => cause.service.clone(),
    }
}

fn claim(claim: &JudgedClaim) -> String {
    let kind = claim.fault_kind.as_ref().map(|it| format!(" ({it})"));
    let verdict = match (claim.verdict, &claim.truth) {
        (ClaimVerdict::Hit, _) => "right".to_owned(),
        (ClaimVerdict::WrongKind, Some(truth)) => format!("the fault is {}", fault(truth)),
        (ClaimVerdict::RightService, _) => "the right service".to_owned(),
        _ => "wrong".to_owned(),
    };
    format!("{}{}: {verdict}", claim.service, kind.unwrap_or_default())
}

/// Lays out one score or a set of them.
pub fn score_report(scored: &Scored) -> Report {
    match scored {
        Scored::One(score) => one(score),
        Scored::Many(scores) => many(scores),
    }
}

fn one(score: &Score) -> Report {
    let mut report = Report::new("rca score", &score.summary, &score.warnings);
    for (label, keys) in GROUPS {
        report.facts(label, measures(&score.metrics, keys));
    }
    report.card("", "");
    report.facts("Claims", first(score.claims.iter().map(claim), ITEMS));
    report.facts("Not named", first(score.missed.iter().map(fault), ITEMS));
    for (verdict, label) in EDGES {
        let edges = score.edges.iter().filter(|it| it.verdict == verdict);
        report.facts(
            label,
            listed(edges.map(|it| format!("{} → {}", it.from, it.to)), ITEMS),
        );
    }
    let failed = score
        .queries
        .iter()
        .zip(1..)
        .filter(|it| it.0.status != QueryStatus::Ok);
    let failed = failed.map(|(query, number)| {
        let error = query.error.as_deref().and_then(|it| it.lines().next());
        format!("{number}: {}", error.unwrap_or("it returns no row"))
    });
    report.facts("Queries", first(failed, ITEMS));
    report
}

fn many(scores: &Scores) -> Report {
    let mut report = Report::new("rca score", &scores.summary, &scores.warnings);
    let grid = match &scores.setups[..] {
        [one] => {
            let rows = one
                .metrics
                .entries()
                .into_iter()
                .filter_map(|(key, title, mean)| {
                    let [low, high] = one.intervals.get(key)?;
                    Some(vec![
                        title.to_owned(),
                        figure(mean),
                        format!("{low:.2} to {high:.2}"),
                    ])
                });
            Grid::of_cells(&["Measure", "Mean", "95% interval"], rows)
        }
        all => {
            let header = [
                "Set-up", "Cases", "Exact", "F1", "Service", "Edge F1", "Path", "Verified", "SQL",
            ];
            let rows = all.iter().map(|it| {
                let m = &it.metrics;
                let means = [
                    m.exact_match,
                    m.f1,
                    m.any_service,
                    m.edge_f1,
                    m.path_reachability,
                    m.verified_path,
                    m.sql_exec,
                ];
                let names = [it.setup.clone(), it.cases.len().to_string()];
                names.into_iter().chain(means.map(figure)).collect()
            });
            Grid::of_cells(&header, rows)
        }
    };
    report.table(grid);
    let cases = || {
        scores
            .setups
            .iter()
            .flat_map(|it| it.cases.iter().map(move |case| (it, case)))
    };
    let name = |setup: &str, case: &str| match scores.setups.len() {
        1 => case.to_owned(),
        _ => format!("{setup}/{case}"),
    };
    let zeros = cases().filter_map(|(it, case)| {
        Some(format!(
            "{}: {}",
            name(&it.setup, &case.case),
            case.problem.as_ref()?
        ))
    });
    report.facts("Scored zero", first(zeros, ITEMS));
    let ungrounded = cases().filter(|it| it.1.metrics.ungrounded == Some(1.0));
    let ungrounded = ungrounded.map(|(it, case)| name(&it.setup, &case.case));
    report.facts("Ungrounded", listed(ungrounded, 2 * ITEMS));
    report
}
