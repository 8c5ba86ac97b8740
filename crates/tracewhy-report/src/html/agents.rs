//! The parts of a page that only agent runs have, for `agents.html`.

use serde::Serialize;
use tracewhy_model::{
    AgentFindings, AlignedStep, Evidence, Example, RootCause, ShownStep, TaskList,
};

use super::claim::Claim;
use super::shell::coordinate;
use crate::agents::facts::facts;
use crate::agents::grids;
use crate::agents::{ASSOCIATIONS, elsewhere, example, reach};
use crate::grid::{Grid, GridRow};

#[derive(Serialize)]
pub(super) struct Agents<'a> {
    measures: Option<Table>,
    facts: Vec<(&'static str, String)>,
    claims: Vec<Claim<'a>>,
    groups: Option<Table>,
    group_claims: Vec<Claim<'a>>,
    matrix: Option<Matrix<'a>>,
    differences: Vec<Difference<'a>>,
}

#[derive(Serialize)]
struct Table {
    header: Vec<&'static str>,
    rows: Vec<(Vec<String>, Option<Bar>)>,
}

/// An interval, in hundredths of the width of its drawing.
#[derive(Serialize)]
struct Bar {
    zero: f64,
    low: f64,
    estimate: f64,
    high: f64,
}

#[derive(Serialize)]
struct Matrix<'a> {
    table: Option<Table>,
    caveat: &'static str,
    next_step: Option<&'a str>,
    claims: Vec<Claim<'a>>,
}

#[derive(Serialize)]
struct Difference<'a> {
    component: &'a str,
    phrase: &'static str,
    claims: Vec<Claim<'a>>,
}

/// Which runs a cause touches.
#[derive(Serialize)]
pub(super) struct Reach<'a> {
    finding: &'a str,
    runs: String,
    elsewhere: Vec<&'a str>,
    example: Option<Runs<'a>>,
}

#[derive(Serialize)]
struct Runs<'a> {
    task: &'a str,
    /// Each side's `run`, and how it ended.
    sides: [(u64, String); 2],
    rows: Vec<Steps<'a>>,
}

#[derive(Serialize)]
struct Steps<'a> {
    #[serde(flatten)]
    aligned: &'a AlignedStep,
    label: &'static str,
    sides: [Option<(String, &'a ShownStep)>; 2],
}

fn claims<'a>(evidence: impl IntoIterator<Item = &'a Evidence>) -> Vec<Claim<'a>> {
    evidence
        .into_iter()
        .map(|it| Claim::new(it, [[None; 2]; 2]))
        .collect()
}

impl<'a> Agents<'a> {
    pub(super) fn new(findings: &'a AgentFindings) -> Self {
        let matrix = findings.matrix.as_ref().map(|matrix| Matrix {
            table: grids::matrix(matrix).map(|grid| Table::new(grid, false)),
            caveat: ASSOCIATIONS,
            next_step: matrix.next_step.as_deref(),
            claims: claims(matrix.evidence()),
        });
        let differences = findings.differences.iter().map(|it| Difference {
            component: &it.component,
            phrase: it.kind.phrase(),
            claims: claims(&it.evidence),
        });
        Self {
            measures: grids::measures(findings).map(|grid| Table::new(grid, false)),
            facts: facts(findings, TaskList::MOST_NAMED),
            claims: claims(findings.outcome_evidence()),
            groups: grids::groups(findings).map(|grid| Table::new(grid, true)),
            group_claims: claims(findings.groups.iter().flat_map(|it| it.score.evidence())),
            matrix,
            differences: differences.collect(),
        }
    }
}

impl Table {
    /// Rows in different units each have a scale of their own, with 0 in the middle.
    fn new(grid: Grid, has_one_unit: bool) -> Self {
        let ends = grid.rows.iter().flat_map(|row| row.span).flatten();
        let shared = ends.fold([0.0_f64; 2], |[low, high], end| {
            [low.min(end), high.max(end)]
        });
        let bar = |span: [f64; 3]| {
            let reach = span[0].abs().max(span[2].abs());
            let [from, to] = if has_one_unit {
                shared
            } else {
                [-reach, reach]
            };
            let place = |value: f64| coordinate(100.0 * (value - from) / (to - from));
            let ([low, estimate, high], zero) = (span.map(place), place(0.0));
            (low + estimate + high + zero).is_finite().then_some(Bar {
                zero,
                low,
                estimate,
                high,
            })
        };
        let row = |GridRow { cells, span }| (cells, span.and_then(bar));
        Self {
            header: grid.header,
            rows: grid.rows.into_iter().map(row).collect(),
        }
    }
}

impl<'a> Reach<'a> {
    pub(super) fn new(cause: &'a RootCause) -> Option<Self> {
        let exposure = cause.exposure.as_ref()?;
        Some(Self {
            finding: &exposure.finding,
            runs: reach(exposure),
            elsewhere: elsewhere(cause).collect(),
            example: exposure.example.as_ref().map(Runs::new),
        })
    }
}

impl<'a> Runs<'a> {
    fn new(runs: &'a Example) -> Self {
        let steps = |aligned: &'a AlignedStep| Steps {
            aligned,
            label: example::part(aligned.part),
            sides: [&aligned.baseline, &aligned.candidate]
                .map(|step| step.as_ref().map(|it| (example::action(it), it))),
        };
        Self {
            task: &runs.task,
            sides: [&runs.baseline, &runs.candidate].map(|it| (it.run, example::ending(it))),
            rows: runs.steps.iter().map(steps).collect(),
        }
    }
}
