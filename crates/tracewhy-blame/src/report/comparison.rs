//! Ways to choose a repair region, side by side.

use comfy_table::{CellAlignment, Table, presets};
use textwrap::core::display_width;
use tracewhy_model::Notation::Plain;
use tracewhy_model::counted;
use tracewhy_report::plain;

use crate::graph::{Comparison, MeanAndError, MethodScore};

/// Below this width there is no room for a word.
const NARROWEST: usize = 20;
/// A difference of fewer standard errors than this may be chance.
const CLEAR_ERRORS: f64 = 2.0;
/// With fewer graphs, that many standard errors are too easily reached.
const FEWEST_GRAPHS: usize = 10;
const HEADER: [&str; 7] = [
    "Method",
    "Size",
    "Root held",
    "Connected",
    "Radius left",
    "Rollout error",
    "Regret",
];

/// The answer in a paragraph and then a row for each method, within `width` columns.
///
/// The text ends with a line break. Warnings are left to the caller.
pub fn comparison(comparison: &Comparison, width: usize) -> String {
    let width = width.max(NARROWEST);
    let Some(ours) = comparison.methods.first() else {
        return textwrap::fill("There are no graphs to compare on.", width) + "\n";
    };
    let rows: Vec<_> = comparison
        .methods
        .iter()
        .map(|it| row(comparison, it))
        .collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(HEADER).add_rows(&rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((u16::from(index > 0), 0));
        if index > 0 {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let mut body = table.trim_fmt();
    if body.lines().any(|line| display_width(line) > width) {
        let options = textwrap::Options::new(width).subsequent_indent("  ");
        let paragraphs = rows
            .iter()
            .map(|row| textwrap::fill(&sentence(row), &options));
        body = Vec::from_iter(paragraphs).join("\n");
    }
    let key = "Figures are means over the graphs, and ± gives a standard error. Where the spectral \
               radius is above 1, error grows. No method repairs the sink.";
    let [answer, key] = [&answer(comparison, ours), key].map(|text| textwrap::fill(text, width));
    format!("{answer}\n\n{body}\n\n{key}\n")
}

fn answer(comparison: &Comparison, ours: &MethodScore) -> String {
    let budget = comparison
        .budget
        .map(|it| format!(" with a budget of {}", figure(it)));
    let mut text = format!(
        "On {}{}, {} repairs {:.1} nodes and leaves a spectral radius of {}.",
        counted(comparison.graphs as u64, "graph"),
        budget.unwrap_or_default(),
        plain(&ours.method),
        ours.size,
        figure(ours.radius.mean),
    );
    if comparison.known_roots > 0 {
        let (held, known) = (ours.root_held, comparison.known_roots);
        text += &format!(" Its region holds the root in {held} of {known}.");
    }
    let rivals = comparison.methods.iter().filter(|it| it.equal_size);
    let Some(best) = rivals.min_by(|a, b| a.radius.mean.total_cmp(&b.radius.mean)) else {
        return text;
    };
    let MeanAndError {
        mean,
        standard_error,
    } = best.excess_radius;
    let is_clear = comparison.graphs >= FEWEST_GRAPHS
        && standard_error.is_some_and(|error| mean.abs() > CLEAR_ERRORS * error);
    let gap = match (mean == 0.0, mean > 0.0) {
        (true, _) => "the same".to_owned(),
        (_, is_more) => format!(
            "{} {}{}",
            with_error(mean.abs(), standard_error),
            if is_more { "more" } else { "less" },
            if is_clear {
                ""
            } else {
                ", which may be chance"
            },
        ),
    };
    let name = plain(&best.method);
    format!("{text} The best baseline of that size, {name}, leaves {gap}.")
}

fn row(comparison: &Comparison, score: &MethodScore) -> [String; 7] {
    let suffix = if score.equal_size { ", equal size" } else { "" };
    [
        format!("{}{suffix}", plain(&score.method)),
        format!("{:.1}", score.size),
        match comparison.known_roots {
            0 => "-".into(),
            known => format!("{}/{known}", score.root_held),
        },
        format!("{}/{}", score.connected, comparison.graphs),
        with_error(score.radius.mean, score.radius.standard_error),
        figure(score.rollout_error),
        figure(score.regret_bound),
    ]
}

fn sentence(row: &[String; 7]) -> String {
    let cells = HEADER.iter().zip(row).skip(1);
    let cells = cells.map(|(name, cell)| format!("{} {cell}", name.to_lowercase()));
    format!("{}: {}", row[0], Vec::from_iter(cells).join("; "))
}

fn with_error(mean: f64, standard_error: Option<f64>) -> String {
    let show = |value: f64| {
        if value < 1e6 {
            format!("{value:.4}")
        } else {
            figure(value)
        }
    };
    match standard_error {
        Some(error) => format!("{} ± {}", show(mean), show(error)),
        None => show(mean),
    }
}

fn figure(value: f64) -> String {
    match value == 0.0 || (1e-4..1e6).contains(&value.abs()) {
        true => Plain.value(value),
        false => format!("{value:.1e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(excess: f64) -> Comparison {
        let estimate = |mean| MeanAndError {
            mean,
            standard_error: Some(0.01),
        };
        let score = |method: &str, excess: f64, equal_size| MethodScore {
            method: method.into(),
            equal_size,
            size: 8.4,
            root_held: 49,
            connected: 50,
            radius: estimate(0.5 + excess),
            excess_radius: estimate(excess),
            rollout_error: 3e-9,
            regret_bound: 12.34,
            ..MethodScore::default()
        };
        Comparison {
            graphs: 50,
            known_roots: 50,
            methods: vec![
                score("WM-SAR", 0.0, false),
                score("window", 0.4, true),
                score("top-k", excess, true),
            ],
            ..Comparison::default()
        }
    }

    #[test]
    fn the_answer_says_who_leads_and_how_surely() {
        for (excess, words) in [
            (0.1, "top-k, leaves 0.1000 ± 0.0100 more.\n"),
            (-0.1, "top-k, leaves 0.1000 ± 0.0100 less.\n"),
            (0.01, "more, which may be chance.\n"),
            (0.0, "leaves the same.\n"),
        ] {
            let text = comparison(&result(excess), 300);
            assert!(text.contains(words), "{text}");
        }
        assert!(comparison(&Comparison::default(), 80).starts_with("There are no graphs"));
    }

    #[test]
    fn every_width_holds_every_figure() {
        let row =
            "top-k, equal size   8.4      49/50      50/50  0.6000 ± 0.0100         3.0e-9    12.3";
        let text = comparison(&result(0.1), 100);
        assert!(
            text.lines()
                .any(|line| line.split_whitespace().eq(row.split_whitespace())),
            "{text}"
        );
        for width in [20, 50, 80, 100] {
            let text = comparison(&result(0.1), width);
            assert!(
                text.lines().all(|line| display_width(line) <= width),
                "{text}"
            );
            assert_eq!(text.matches("12.3").count(), 3);
        }
    }
}
