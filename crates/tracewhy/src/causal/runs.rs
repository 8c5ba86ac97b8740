//! Agent runs as a table: that of `explain --table`, with each run's set-up and tool calls.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::run::Run;
use tracewhy_model::table::{Column, Table};
use tracewhy_model::{Component, Side, stable_hash};

use crate::inputs::Files;
use crate::runs::AgentRuns;
use crate::{Error, Options};

pub(super) const SCORE: &str = "score";
pub(super) const TOOLS: &str = "tools";
/// What the names of a run's parameters begin with.
const SETTINGS: &str = "settings.";

fn setup(run: Run) -> BTreeMap<String, String> {
    let tools = Vec::from_iter(
        run.steps
            .iter()
            .filter_map(|it| it.call())
            .map(|it| it.tool.replace('>', "›")),
    );
    let prompt = (!run.setup.system_prompt.is_empty()).then(|| {
        format!(
            "prompt-{:08x}",
            stable_hash(run.setup.system_prompt.as_bytes()) as u32
        )
    });
    let named = [
        ("agent", run.setup.agent),
        ("model", run.setup.model),
        ("system_prompt", prompt.unwrap_or_default()),
    ];
    let named = named
        .into_iter()
        .filter(|it| !it.1.is_empty())
        .chain([(TOOLS, tools.join(" > "))]);
    run.setup
        .parameters
        .into_iter()
        .map(|(name, value)| (format!("{SETTINGS}{name}"), value))
        .chain(named.map(|(name, value)| (name.to_owned(), value)))
        .collect()
}

pub(super) fn table(files: &Files, options: &Options) -> Result<Table, Error> {
    let runs = AgentRuns::of_sides(&[(Side::Candidate, files)], options)?;
    let mut table = tracewhy_ingest::parse_table(runs.table()?).map_err(Error::reading)?;
    let setups = (0..runs.runs.entries().len())
        .map(|it| runs.runs.load(it).map(setup))
        .collect::<Result<Vec<_>, _>>()
        .map_err(Error::spill)?;
    for name in BTreeSet::from_iter(setups.iter().flat_map(|it| it.keys())) {
        let cells = setups.iter().map(|it| it.get(name).map(String::as_str));
        let number = |cell: Option<&str>| {
            cell.map_or(Some(f64::NAN), |it| {
                it.parse().ok().filter(|it: &f64| it.is_finite())
            })
        };
        let column = cells
            .clone()
            .map(number)
            .collect::<Option<Vec<_>>>()
            .map_or_else(
                || Column::labels(name, cells),
                |it| Column::numbers(name, it),
            );
        if table.column(name).is_none() {
            table.columns.push(column);
        }
    }
    table.warnings.extend(runs.skipped.warnings);
    Ok(table)
}

pub(super) fn is_run_table(table: &Table) -> bool {
    Component::ALL
        .iter()
        .all(|it| table.column(it.name()).is_some())
}

/// What is worth predicting a run's outcome from: an experiment's settings, or else the components. Other tables get none.
pub(super) fn features(table: &mut Table, outcome: Option<&str>) -> Vec<String> {
    let varies = |column: &&Column| match &column.values {
        tracewhy_model::table::Values::Numbers(numbers) => numbers
            .iter()
            .any(|it| it.to_bits() != numbers[0].to_bits()),
        tracewhy_model::table::Values::Labels { levels, .. } => levels.len() > 1,
    };
    let usable = |wanted: &dyn Fn(&str) -> bool| {
        Vec::from_iter(
            table
                .columns
                .iter()
                .filter(varies)
                .map(|it| it.name.clone())
                .filter(|it| wanted(it) && Some(&**it) != outcome),
        )
    };
    let settings = usable(&|name| name.starts_with(SETTINGS));
    if !settings.is_empty() || !is_run_table(table) {
        return settings;
    }
    let names = usable(&|name| {
        ["side", "input", "model", "calls"].contains(&name)
            || Component::ALL.iter().any(|it| it.name() == name)
    });
    table.warnings.push("the components are judged from the runs themselves, so their values are not the gain from fixing them".to_owned());
    names
}

/// Drops the columns that only number the runs.
pub(super) fn drop_numbering(table: &mut Table) {
    if is_run_table(table) {
        table
            .columns
            .retain(|it| !["run", "task", "trial"].contains(&&*it.name));
    }
}
