//! The rows of one side table, whichever format it has.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use tracewhy_chat::value::Json;
use tracewhy_input::cell::{Cell, excerpt, is_one_of};
use tracewhy_input::table::records;
use tracewhy_input::{Cause, Damage, Error, Place, ReadError};
use tracewhy_model::{Side, is_same_name, names_a_score};

use crate::draft::Draft;
use crate::error::RunError;
use crate::formats::swe_bench;
use crate::roles::{Labels, Role, Roles, plain_name};
use crate::scores::{self, Named};
use crate::{labels, outcome};

const SIDES: &[(Side, &[&str])] = &[
    (
        Side::Baseline,
        &[
            "baseline", "base", "before", "old", "control", "normal", "a",
        ],
    ),
    (
        Side::Candidate,
        &["candidate", "after", "new", "treatment", "abnormal", "b"],
    ),
];
/// Columns that tell apart tasks with the same id.
const SUITES: &[&str] = &["suite", "domain"];
/// Keys under which a JSON document keeps its rows.
const LISTS: &[&str] = &[
    "tasks", "cases", "rows", "scores", "results", "runs", "data",
];

#[derive(Debug)]
pub(super) struct Row {
    pub(super) place: Place,
    pub(super) id: String,
    pub(super) task: String,
    pub(super) trial: String,
    pub(super) side: Option<Side>,
    /// The name of the field that says which suite the task is in, and its value.
    pub(super) suite: Option<(String, String)>,
    pub(super) values: Vec<(Role, Value)>,
    pub(super) fields: BTreeMap<String, String>,
    /// The scores beside the one among `values`.
    pub(super) scores: Vec<Named>,
}

impl Row {
    pub(super) fn key(&self) -> &str {
        if self.id.is_empty() {
            &self.task
        } else {
            &self.id
        }
    }

    pub(super) fn has_score(&self) -> bool {
        self.values
            .iter()
            .any(|(role, value)| *role == Role::Score && !value.is_null())
    }

    fn new(place: Place, record: &Value, roles: &Roles) -> Result<Self, Damage> {
        let labels = Labels::new(record);
        let label = |role| roles.label(role, &labels);
        let mut draft = Draft::default();
        let entries = labels.entries.iter().map(|entry| (entry.key, entry.value));
        labels::add_fields(&mut draft, entries, roles);
        // A spreadsheet's `Template` and a log's `template` are one field.
        let fields = draft
            .run
            .head
            .fields
            .into_iter()
            .map(|(name, value)| (name.to_lowercase(), value));
        let fields: BTreeMap<_, _> = fields.collect();
        let side = match label(Role::Side) {
            word if word.is_empty() => fields.get("variant").and_then(|word| side(word)),
            word => Some(side(&word).ok_or_else(|| {
                format!(
                    "the side `{}` is neither baseline nor candidate",
                    excerpt(&word)
                )
            })?),
        };
        let main = roles.get(Role::Score, &labels).map(|(name, _)| name);
        let is_further = |score: &Named| Some(&score.name) != main.as_ref();
        let row = Self {
            place,
            id: label(Role::Id),
            task: label(Role::Task),
            trial: label(Role::Trial),
            side,
            suite: SUITES
                .iter()
                .find_map(|&name| Some((name.into(), fields.get(name)?.clone()))),
            values: values(&labels, roles)?,
            scores: scores::in_record(&labels)
                .into_iter()
                .filter(is_further)
                .collect(),
            fields,
        };
        match row.key() {
            "" => Err("the row has neither a run id nor a task".into()),
            _ => Ok(row),
        }
    }
}

fn side(word: &str) -> Option<Side> {
    SIDES
        .iter()
        .find(|(_, words)| is_one_of(word, words))
        .map(|(side, _)| *side)
}

fn values(labels: &Labels<'_>, roles: &Roles) -> Result<Vec<(Role, Value)>, Damage> {
    let mut values = Vec::new();
    // Beside a task, and with no run in sight, an answer is the expected one.
    let answer = labels
        .entries
        .iter()
        .find(|entry| entry.name == "answer" && entry.value.is_set());
    let is_scored = roles.get(Role::Score, labels).is_some();
    values.extend(
        answer
            .filter(|_| !is_scored)
            .map(|entry| (Role::Answer, entry.value.clone())),
    );
    for role in [
        Role::Score,
        Role::Expected,
        Role::Answer,
        Role::Error,
        Role::Status,
    ] {
        let Some((name, value)) = roles.get(role, labels) else {
            continue;
        };
        let refuse =
            |what: &str, why: &str| format!("the {what} `{}` {why}", excerpt(&value.text()));
        match role {
            // Another column would measure something else than the one that was asked for.
            Role::Score
                if roles
                    .name(role)
                    .is_some_and(|given| plain_name(given) != name) => {}
            Role::Score => {
                let score = outcome::score(&value)
                    .map_err(|_| refuse("score", "is not a number, pass or fail"))?;
                values.push((role, score.into()));
            }
            _ if value.is_null() || value.is_string() && Cell::Text(value.str()).is_missing() => {}
            Role::Expected | Role::Answer
                if roles.name(role).is_none() && !labels::fits(role, &name, &value) => {}
            Role::Expected if labels::expected_calls(&value).is_none() => {
                return Err(refuse(
                    "expected calls",
                    "are neither a JSON list of calls nor names of tools",
                ));
            }
            _ => values.push((role, value)),
        }
    }
    Ok(values)
}

/// The rows, and what the user should know of how they were read.
pub(super) fn read(path: &Path, roles: &Roles) -> Result<(Vec<Row>, Vec<String>), Error> {
    let read =
        roles.in_table(|wanted| records::all(path, wanted, |why| RunError::BadRow(why).into()))?;
    let rows = rows(read.rows, read.is_json, roles).map_err(|it| Error::new(path.display(), it))?;
    Ok((rows, read.layout.warnings()))
}

fn rows(
    mut records: Vec<(Place, Value)>,
    is_json: bool,
    roles: &Roles,
) -> Result<Vec<Row>, ReadError> {
    let bad = |place, why| Cause::from(RunError::BadRow(why)).at(place);
    let has_key = |record: &Value| {
        let labels = Labels::new(record);
        [Role::Id, Role::Task]
            .iter()
            .any(|&role| roles.get(role, &labels).is_some())
    };
    if let [(place, document)] = &records[..]
        && is_json
        && !has_key(document)
    {
        records = unfolded(document, has_key)
            .into_iter()
            .map(|record| (*place, record))
            .collect();
    }
    let (_, first) = records.first().ok_or(RunError::NoRows)?;
    if !records.iter().any(|(_, record)| has_key(record)) {
        let columns: Vec<_> = first
            .entries()
            .map(|(name, _)| format!("`{}`", excerpt(name)))
            .collect();
        return Err(RunError::NoKeyColumn(columns.join(", ")).into());
    }
    let rows = records
        .into_iter()
        .flat_map(|(place, record)| {
            by_side(record, roles)
                .into_iter()
                .map(move |it| (place, it))
        })
        .map(|(place, record)| Row::new(place, &record, roles).map_err(|why| bad(place, why)));
    rows.collect()
}

/// The side and the score of a column such as `baseline_toxicity` or `Score (after)`.
fn sided_score(column: &str, roles: &Roles) -> Option<(Side, String)> {
    let column = column.to_lowercase();
    let words = column.split(|letter: char| !letter.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let ends = [words.split_first()?, words.split_last()?];
    // `score_a` and `score_b` may as well be those of two raters.
    let mut ends = ends.into_iter().filter(|(word, _)| word.len() > 1);
    let (side, name) = ends.find_map(|(word, rest)| Some((side(word)?, rest.join("_"))))?;
    let is_given = (roles.name(Role::Score)).is_some_and(|given| is_same_name(given, &name));
    let is_score = names_a_score(&name) || outcome::is_usual(&name) || roles.is_scored(&name);
    (is_score || is_given).then_some((side, name))
}

/// A row for each side, if the record has a score's column for each. Otherwise the record itself.
fn by_side(record: Value, roles: &Roles) -> Vec<Value> {
    let sided = Vec::from_iter(record.entries().map(|(key, _)| sided_score(key, roles)));
    let is_paired = |(side, name): &&(Side, String)| {
        let mut others = sided.iter().flatten();
        others.any(|(other, own)| other != side && own == name)
    };
    let is_wide = sided.iter().flatten().any(|column| is_paired(&column));
    if !is_wide || roles.get(Role::Side, &Labels::new(&record)).is_some() {
        return vec![record];
    }
    let row = |&(side, words): &(Side, &[&str])| {
        let cells = record.entries().zip(&sided);
        let cells =
            cells.filter_map(
                |((key, value), column)| match column.as_ref().filter(is_paired) {
                    Some((own, name)) => (*own == side).then(|| (name.clone(), value.clone())),
                    None => Some((key.clone(), value.clone())),
                },
            );
        Value::from_iter(cells.chain([("side".into(), words[0].into())]))
    };
    SIDES.iter().map(row).collect()
}

/// The rows of a document that lists them under a key, or maps ids to rows or to scores.
fn unfolded(document: &Value, has_key: impl Fn(&Value) -> bool) -> Vec<Value> {
    let row = |(id, value): (&String, &Value)| match value {
        Value::Object(_) if has_key(value) => value.clone(),
        Value::Object(entries) => entries
            .clone()
            .into_iter()
            .chain([("id".into(), id.as_str().into())])
            .collect(),
        Value::Array(_) => Value::from_iter([
            ("id", id.as_str().into()),
            ("expected_calls", value.clone()),
        ]),
        _ => Value::from_iter([("id", id.as_str().into()), ("score", value.clone())]),
    };
    if let Some(outcomes) = swe_bench::outcomes(document) {
        let row = |(task, resolved): (&str, bool)| json!({"task": task, "resolved": resolved});
        return outcomes.into_iter().map(row).collect();
    }
    match document.any(LISTS) {
        Value::Array(rows) => rows.clone(),
        map @ Value::Object(_) => map.entries().map(row).collect(),
        _ => document.entries().map(row).collect(),
    }
}
