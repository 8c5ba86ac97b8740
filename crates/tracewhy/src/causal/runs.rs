//! Agent runs as a table: that of `explain --table`, with each run's set-up and tool calls.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::run::Run;
use tracewhy_model::table::{Column, SETTINGS, Table, Values, loose};
use tracewhy_model::{Component, Direction, Side, stable_hash};

use crate::inputs::Files;
use crate::runs::AgentRuns;
use crate::{Error, Options};

pub(super) const SCORE: &str = "score";
pub(super) const TOOLS: &str = "tools";
/// What the names begin with under which an experiment keeps its own account of a trial.
const BOOKKEEPING: &str = "experiment.";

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
    // Estimates take a score to be better when higher, so any other goes by its own name.
    let headline = &runs.runs.scores()[0];
    let is_chosen = (options.fields.iter()).any(|(role, _)| role.eq_ignore_ascii_case(SCORE));
    if headline.direction != Direction::Higher && !is_chosen {
        table.columns.retain(|it| it.name != headline.name);
        for column in table.columns.iter_mut().filter(|it| it.name == SCORE) {
            column.name.clone_from(&headline.name);
        }
    }
    let setups = (0..runs.runs.entries().len())
        .map(|it| runs.runs.load(it).map(setup))
        .collect::<Result<Vec<_>, _>>()
        .map_err(Error::spill)?;
    let is_field = |name: &String| {
        runs.runs
            .entries()
            .iter()
            .any(|it| it.head.fields.contains_key(name))
    };
    let own = Vec::from_iter(
        table
            .columns
            .iter()
            .map(|it| it.name.clone())
            .filter(|it| !is_field(it)),
    );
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
        // An experiment's setting is also a field of its runs, and goes by both names.
        let field = name.strip_prefix(SETTINGS);
        let is_copy = |it: &Column| {
            Some(&*it.name) == field && !own.contains(&it.name) && is_same(it, &column)
        };
        if let Some(copy) = table.columns.iter().position(is_copy) {
            table.columns[copy].name.clone_from(name);
        } else if table
            .columns
            .iter()
            .all(|it| loose(&it.name) != loose(name))
        {
            table.columns.push(column);
        }
    }
    table.warnings.extend(runs.skipped.warnings);
    Ok(table)
}

/// Whether two columns sort their rows into the same groups, however they spell them.
fn is_same(one: &Column, other: &Column) -> bool {
    let keys = |column: &Column| match &column.values {
        Values::Numbers(numbers) => Vec::from_iter(numbers.iter().map(|it| it.to_bits())),
        Values::Labels { codes, .. } => {
            Vec::from_iter(codes.iter().map(|it| it.map_or(u64::MAX, u64::from)))
        }
    };
    let (one, other) = (keys(one), keys(other));
    let pairs = BTreeSet::from_iter(one.iter().zip(&other)).len();
    [&one, &other]
        .iter()
        .all(|it| BTreeSet::from_iter(*it).len() == pairs)
}

pub(super) fn is_run_table(table: &Table) -> bool {
    Component::ALL
        .iter()
        .all(|it| table.column(it.name()).is_some())
}

/// What is worth predicting a run's outcome from: an experiment's settings, or else the components. Other tables get none.
pub(super) fn features(table: &mut Table, outcome: Option<&str>) -> Vec<String> {
    let varies = |column: &&Column| match &column.values {
        Values::Numbers(numbers) => numbers
            .iter()
            .any(|it| it.to_bits() != numbers[0].to_bits()),
        Values::Labels { levels, .. } => levels.len() > 1,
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

/// Drops the columns that only number the runs, or that an experiment keeps for itself.
pub(super) fn drop_bookkeeping(table: &mut Table) {
    if is_run_table(table) || table.column(&format!("{BOOKKEEPING}slot")).is_some() {
        let is_numbering =
            |name: &str| ["run", "task", "trial", "task_id", "run_id", "arm"].contains(&name);
        table
            .columns
            .retain(|it| !is_numbering(&it.name) && !it.name.starts_with(BOOKKEEPING));
    }
}
