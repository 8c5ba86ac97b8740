//! The report of many graded runs, by set-up.

use std::collections::BTreeMap;

use tracewhy_model::Notation::{self, Percent, Plain};
use tracewhy_model::counted;
use tracewhy_report::{Chart, Format, Grid, Report, first};

use super::grade::{findings, mode};
use super::walk;
use crate::results::{
    Comparison, EvidenceUse, FailureMode, FailureRate, Grades, Intent, Navigation, SetupGrades,
};

/// How many runs a page draws, and how many differences a terminal lists.
const MOST_RUNS: usize = 200;
const DIFFERENCES: usize = 3;
/// In a terminal's table of failure modes, set-ups go by these letters. A page has the rest.
const LETTERS: [&str; 6] = ["A", "B", "C", "D", "E", "F"];

pub(super) fn report(grades: &Grades, format: Format) -> Report {
    let mut report = Report::new("rca grade", &grades.summary, &grades.warnings);
    let mut names = Vec::from_iter(grades.setups.iter().map(|setup| setup.setup.clone()));
    let mut columns = Vec::from_iter(grades.setups.iter().map(|setup| &*setup.setup));
    if let Format::Terminal(_) = format {
        names
            .iter_mut()
            .zip(LETTERS)
            .for_each(|(name, letter)| *name = format!("{letter} {name}"));
        columns = LETTERS.into_iter().take(names.len()).collect();
    }
    let by_setup = |heading, rows: Vec<(String, Vec<String>)>| {
        let rows = rows
            .into_iter()
            .map(|(name, cells)| [&[name], &cells[..columns.len()]].concat());
        Grid::of_cells(&[&[heading], &columns[..]].concat(), rows)
    };
    let modes = FailureMode::ALL
        .iter()
        .enumerate()
        .map(|(index, &failure)| {
            (
                mode(failure),
                grades
                    .setups
                    .iter()
                    .map(|setup| rate(&setup.failures[index]))
                    .collect(),
            )
        });
    report.figure("Set-ups", "Service: a faulty one is named. On graph: rounds about a service of the true graph. Leads: rounds that ask only about such services from the last result.", setups(grades, &names), None);
    report.figure(
        "Failure modes, of the runs that can be judged",
        "",
        by_setup("Failure mode", modes.collect()),
        None,
    );
    report.figure("Cost against quality", "This is an association. Hard cases take longer, so it does not say what a larger budget would buy.", halves(grades), scatter(grades));
    if format != Format::Html {
        report
            .section("", "")
            .facts("Differences", differences(grades));
        return report;
    }
    report.figure(
        "Differences on the same cases",
        "The p-values are corrected for the number of rows, and the intervals are not.",
        comparisons(grades),
        None,
    );
    macro_rules! shares {
        ($heading:literal, $label:ident, $field:ident) => {
            let rows = $label::ALL.iter().map(|label| {
                let shares = grades
                    .setups
                    .iter()
                    .map(|setup| share(&setup.$field, label));
                (
                    format!("{} ({})", label.meaning(), label.name()),
                    shares.collect(),
                )
            });
            report.figure($heading, "", by_setup("", rows.collect()), None);
        };
    }
    shares!("Moves on the true graph", Navigation, navigation);
    shares!(
        "Use of the services in the last result",
        EvidenceUse,
        evidence_use
    );
    shares!("What queries are for", Intent, intents);
    report.section("Runs", "");
    for run in grades.runs.iter().take(MOST_RUNS) {
        report
            .card(&format!("{}, {}: {}", run.setup, run.case, run.summary), "")
            .foldable(false);
        findings(&mut report, run, format);
        walk::draw(&mut report, run, false);
    }
    report.more(grades.runs.len(), MOST_RUNS);
    report
}

fn share<T: Ord>(counts: &BTreeMap<T, usize>, label: &T) -> String {
    let (count, all) = (
        counts.get(label).unwrap_or(&0),
        counts.values().sum::<usize>(),
    );
    optional(Percent, (all > 0).then(|| *count as f64 / all as f64))
}

/// A dot for each run.
fn scatter(grades: &Grades) -> Option<Chart> {
    let groups = grades.setups.iter().map(|setup| {
        let runs = grades.runs.iter().filter(|run| run.setup == setup.setup);
        let dots = runs.filter_map(|run| {
            Some((
                format!("{}, {}", run.setup, run.case),
                grades.cost_and_quality(run)?,
            ))
        });
        (&*setup.setup, dots.collect())
    });
    Chart::dots(
        grades.cost_unit,
        measure(grades.quality),
        &Vec::from_iter(groups),
    )
}

/// The established differences between set-ups, or why there are none.
fn differences(grades: &Grades) -> Vec<String> {
    let established = grades
        .comparisons
        .iter()
        .filter(|difference| difference.established);
    let mut differences = first(established.map(comparison), DIFFERENCES);
    if differences.is_empty() && grades.setups.len() > 1 {
        differences.push(match grades.comparisons.is_empty() {
            true => "None can be tested, since no two set-ups ran the same case.".to_owned(),
            false => "None is beyond chance on the cases that set-ups share.".to_owned(),
        });
    }
    differences
}

fn optional(notation: Notation, value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |it| notation.value(it))
}

fn score(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |it| format!("{it:.2}"))
}

fn measure(key: &str) -> &str {
    match key {
        "service_f1" => "Service F1",
        "edge_f1" => "Edge F1",
        "verified_path" => "Verified path",
        "on_graph" => "On the graph",
        "evidence_used" => "Evidence used",
        other => other,
    }
}

fn setups(grades: &Grades, names: &[String]) -> Option<Grid> {
    let header = [
        "Set-up", "Runs", "Service", "Edge F1", "Verified", "On graph", "Leads", "Queries",
        "Tokens",
    ];
    let has_tokens = grades.setups.iter().any(|it| it.cost.tokens.is_some());
    let columns = header.len() - usize::from(!has_tokens);
    let row = |(it, name): (&SetupGrades, &String)| {
        let cells = [
            name.clone(),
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
    Grid::of_cells(&header[..columns], grades.setups.iter().zip(names).map(row))
}

fn rate(rate: &FailureRate) -> String {
    match rate.judged {
        0 => "-".to_owned(),
        judged => format!("{} of {judged}", rate.fired),
    }
}

fn interval([low, high]: [f64; 2]) -> String {
    format!("{low:+.2} to {high:+.2}")
}

fn comparison(it: &Comparison) -> String {
    let ([first, second], cases) = (&it.setups, counted(it.cases as u64, "case"));
    let (name, interval) = (measure(it.measure), interval(it.interval));
    format!(
        "{name}: {second} is {:+.2} against {first} ({interval}, {cases})",
        it.difference
    )
}

fn comparisons(grades: &Grades) -> Option<Grid> {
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
fn halves(grades: &Grades) -> Option<Grid> {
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
