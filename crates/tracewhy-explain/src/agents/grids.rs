//! The tables of agent results.

use tracewhy_model::{Direction, Notation};
use tracewhy_report::{Grid, GridRow};

use crate::{AgentFindings, Effect, Group, GroupScore, Matrix, Mean, RunCount, Standing};

/// The scores, and then the mishaps that either side had and usage, established changes first.
pub(crate) fn measures(findings: &AgentFindings) -> Option<Grid> {
    let is_alone = findings.metrics.len() == 1;
    let mut scores = Vec::from_iter(&findings.metrics);
    if let Some((_, further)) = scores.split_first_mut() {
        further.sort_by(|a, b| a.corrected_p_value.total_cmp(&b.corrected_p_value));
    }
    let scores = scores.into_iter().map(|it| {
        let name = match (it.direction, it.gates) {
            (_, false) => format!("{} (no gate)", it.name),
            (Direction::Lower, _) => format!("{} (lower is better)", it.name),
            (Direction::Higher, _) if is_alone || it.name == "score" => "Score".to_owned(),
            _ => it.name.clone(),
        };
        compared(name, &it.outcome.effect, it.corrected_p_value, it.notation)
    });
    let mishaps = [
        ("Crashed", &findings.crashes),
        ("No score", &findings.missing_scores),
        ("Hit a limit", &findings.limits),
    ];
    let mishaps = mishaps
        .into_iter()
        .filter_map(|(name, it)| Some((name, it.as_ref()?, Notation::Percent)));
    let usage = findings
        .usage
        .iter()
        .map(|it| (usage_name(it.measure), &it.effect, Notation::Plain));
    let is_seen = |(_, it, _): &(_, &Effect, _)| it.baseline != 0.0 || it.candidate != 0.0;
    let mut others: Vec<_> = mishaps.chain(usage).filter(is_seen).collect();
    others.sort_by_key(|(_, effect, _)| effect.standing != Standing::Established);
    let others = (others.into_iter()).map(|(name, effect, notation)| {
        compared(name.to_owned(), effect, effect.p_value, notation)
    });
    Grid::new(
        &[
            "Per run",
            "Before",
            "After",
            "Change (95% interval)",
            "Test",
        ],
        scores.chain(others),
    )
}

fn usage_name(measure: &str) -> &str {
    match measure {
        "calls" => "Tool calls",
        "input_tokens" => "Tokens in",
        "output_tokens" => "Tokens out",
        "cost" => "Cost",
        "seconds" => "Seconds",
        other => other,
    }
}

/// The groups, those that surely moved or that score lowest first.
pub(crate) fn groups(findings: &AgentFindings) -> Option<Grid> {
    let rank = |group: &Group| match &group.score {
        GroupScore::Compared {
            effect,
            corrected_p_value,
        } => (*corrected_p_value, effect.difference),
        GroupScore::Alone(mean) => (0.0, mean.mean),
    };
    let mut groups: Vec<_> = findings.groups.iter().collect();
    groups.sort_by(|a, b| {
        rank(a)
            .0
            .total_cmp(&rank(b).0)
            .then(rank(a).1.total_cmp(&rank(b).1))
    });
    let header: &[_] = match findings.sides.baseline {
        Some(_) => &[
            "Group (tasks)",
            "Before",
            "After",
            "Change (95% interval)",
            "Corrected test",
        ],
        None => &["Group (tasks)", "Score (95% interval)"],
    };
    let row = |group: &Group| {
        let name = |tasks| format!("{}={} ({tasks})", group.field, group.value);
        match &group.score {
            GroupScore::Compared {
                effect,
                corrected_p_value,
            } => compared(
                name(effect.tasks),
                effect,
                *corrected_p_value,
                findings.notation,
            ),
            GroupScore::Alone(it) => GridRow {
                cells: vec![name(it.tasks), mean(it, findings.notation)],
                span: Some([it.interval[0], it.mean, it.interval[1]]),
                ..GridRow::default()
            },
        }
    };
    Grid::new(header, groups.into_iter().map(row))
}

fn mean(mean: &Mean, notation: Notation) -> String {
    let [low, high] = notation.pair(mean.interval);
    format!("{} ({low} to {high})", notation.value(mean.mean))
}

fn compared(name: String, effect: &Effect, p_value: f64, notation: Notation) -> GridRow {
    let [before, after] = notation.pair([effect.baseline, effect.candidate]);
    let [low, high] = effect.interval;
    let change = format!(
        "{}{} ({} to {})",
        notation.signed(effect.difference),
        notation.change_unit(),
        notation.signed(low),
        notation.signed(high)
    );
    let p = Notation::p_value(p_value);
    let test = match effect.standing {
        Standing::Established => format!("established, {p}"),
        Standing::Borderline => format!("in doubt, {p}"),
        Standing::WithinChance => format!("within chance, {p}"),
        Standing::TooFew => "too few tasks".to_owned(),
    };
    GridRow {
        cells: vec![name, before, after, change, test],
        span: Some([low, effect.difference, high]),
        ..GridRow::default()
    }
}

/// The components, unless none could be judged.
pub(crate) fn matrix(matrix: &Matrix) -> Option<Grid> {
    let failing = |runs: RunCount| match (runs.runs, runs.failed + runs.passed) {
        (0, _) => "no runs".to_owned(),
        (all, 0) => format!("{all} unscored"),
        (_, scored) => format!("{} of {scored}", runs.failed),
    };
    let is_judged = matrix
        .components
        .iter()
        .any(|it| it.wrong.runs + it.fine.runs > 0);
    let rows = matrix.components.iter().filter(|_| is_judged).map(|share| {
        let figures = match share.wrong.runs + share.fine.runs {
            0 => ["not judged", "", "", ""].map(str::to_owned),
            _ => [
                format!("{} of {}", share.first_in_failures, matrix.failed),
                failing(share.wrong),
                failing(share.fine),
                (share.tool.as_ref())
                    .map_or(String::new(), |it| format!("{} ({})", it.tool, it.failures)),
            ],
        };
        let name = share.component.phrase().to_owned();
        GridRow {
            cells: [name].into_iter().chain(figures).collect(),
            ..GridRow::default()
        }
    });
    Grid::new(
        &[
            "Component",
            "First in failures",
            "Failed if wrong",
            "Failed if fine",
            "Most often at",
        ],
        rows,
    )
}
