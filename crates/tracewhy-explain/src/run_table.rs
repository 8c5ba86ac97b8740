//! Agent runs as a table, one row a run.

use std::collections::BTreeSet;

use tracewhy_model::run::RunHead;
use tracewhy_model::{Component, ComponentRow, Side};
use tracewhy_report::csv::{known, text};

const COLUMNS: [&str; 14] = [
    "run",
    "side",
    "task",
    "trial",
    "id",
    "source",
    "score",
    "ending",
    "calls",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "cost",
    "seconds",
];
const AFTER_COMPONENTS: [&str; 3] = ["first_wrong", "tool", "judged_against"];

/// What [`run_rows`] shows of a run.
#[derive(Debug, Clone, Copy)]
pub struct TableRun<'a> {
    /// Its side.
    pub side: Side,
    /// Its facts.
    pub head: &'a RunHead,
    /// How many tool calls it made.
    pub calls: u32,
    /// Its row of the component matrix.
    pub components: &'a ComponentRow,
}

/// The header and the rows of a table of runs, numbered from 0 in the order given. What is unknown is an empty cell.
///
/// Each field and further score of the runs has a column, with `field_` before a name that is taken. Text that a
/// spreadsheet would run as a formula gets a leading apostrophe.
pub fn run_rows<'a>(
    rows: impl IntoIterator<Item = TableRun<'a>>,
) -> (Vec<String>, Vec<Vec<String>>) {
    let rows: Vec<_> = rows.into_iter().collect();
    let names = rows
        .iter()
        .flat_map(|row| row.head.fields.keys().chain(row.head.scores.keys()));
    let fields: BTreeSet<_> = names.collect();
    let fixed = COLUMNS
        .into_iter()
        .chain(Component::ALL.map(Component::name))
        .chain(AFTER_COMPONENTS);
    let mut header: Vec<_> = fixed.map(str::to_owned).collect();
    let mut taken: BTreeSet<_> = header.iter().cloned().collect();
    for field in &fields {
        let mut name = text(field);
        while !taken.insert(name.to_lowercase()) {
            name.insert_str(0, "field_");
        }
        header.push(name);
    }
    let records = rows.iter().enumerate().map(|(index, row)| {
        let value = |&name: &&String| match row.head.fields.get(name) {
            Some(field) => text(field),
            None => known(row.head.scores.get(name)),
        };
        let mut cells = cells(index, row);
        cells.extend(fields.iter().map(value));
        cells
    });
    (header, records.collect())
}

fn cells(
    index: usize,
    &TableRun {
        side,
        head,
        calls,
        components,
    }: &TableRun,
) -> Vec<String> {
    let usage = &head.usage;
    let mut cells = vec![index.to_string(), side.name().to_owned()];
    cells.extend([&head.task, &head.trial, &head.id, &head.source].map(|it| text(it)));
    cells.extend([
        known(head.score),
        head.ending.name().to_owned(),
        calls.to_string(),
    ]);
    cells.extend([usage.input_tokens, usage.cached_tokens, usage.output_tokens].map(known));
    cells.extend([usage.cost, usage.seconds].map(known));
    cells.extend(components.fine.map(known));
    cells.push(known(components.first_wrong.map(Component::name)));
    cells.push(known(components.tool.as_deref().map(text)));
    cells.push(components.judged_against.name().to_owned());
    cells
}

/// The same as CSV.
pub fn run_table<'a>(runs: impl IntoIterator<Item = TableRun<'a>>) -> String {
    let (header, rows) = run_rows(runs);
    tracewhy_report::csv::write(header, rows.into_iter())
}
