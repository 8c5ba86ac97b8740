//! Agent runs as CSV, one row a run.

use std::collections::BTreeSet;

use tracewhy_model::experiment::Unlabelled;
use tracewhy_model::run::RunHead;
use tracewhy_model::{Component, ComponentRow, Side};

use crate::plain;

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
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// What [`run_table`] shows of a run.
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

/// Writes runs as CSV, numbered from 0 in the order given. What is unknown is an empty cell.
///
/// Each field and further score of the runs has a column, with `field_` before a name that is taken. Text that a
/// spreadsheet would run as a formula gets a leading apostrophe.
pub fn run_table<'a>(rows: impl IntoIterator<Item = TableRun<'a>>) -> String {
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
    as_csv(header, records)
}

/// Writes trials as CSV, for someone to fill in the column `label`.
pub fn label_table(trials: &[Unlabelled]) -> String {
    let header = ["run_id", "label", "task", "answer", "expected"].map(str::to_owned);
    let record = |it: &Unlabelled| {
        vec![
            text(&it.run_id),
            known(it.label),
            text(&it.task),
            text(&it.answer),
            text(&it.expected),
        ]
    };
    as_csv(header.into(), trials.iter().map(record))
}

fn as_csv(header: Vec<String>, records: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Records of one length cannot fail to be written to memory.
    for record in [header].into_iter().chain(records) {
        let _ = writer.write_record(record);
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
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

fn known(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}

pub(crate) fn text(text: &str) -> String {
    let text = plain(text);
    let text = tracewhy_io::ci::defuse(&text);
    let is_number = text.parse().is_ok_and(f64::is_finite);
    match text.trim_start().starts_with(FORMULA_STARTS) && !is_number {
        true => format!("'{text}"),
        false => text.into_owned(),
    }
}
