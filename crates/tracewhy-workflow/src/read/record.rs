//! Finds the workflow in a JSON or YAML value, and tells one workflow from a list of them.

use tracewhy_input::ReadError;

use super::document::Item;
use super::draft::marker_name;
use super::formats::{document_format, plain, runs};
use super::syntax::{self, Syntax};
use super::text::ParseState;
use super::{WorkflowError, settings};
use crate::model::{Node, Note, Settings, Workflow};

/// Whether a value is a whole file, or a record whose unknown keys describe the record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Alone,
    InSet,
}

const IDS: &[&str] = &["id", "workflow_id", "task_id", "uid", "uuid", "key", "name"];
/// Keys under which a record holds its workflow, as a value or as text.
const HOLDERS: &[&str] = &["workflow", "text", "graph", "plan", "result"];
/// Keys under which an object holds a set.
const LISTS: &[&str] = &["workflows", "records", "data"];
/// Keys that describe a workflow and cannot change what it does.
const ABOUT: &[&str] = &[
    "schema",
    "$schema",
    "id",
    "workflow_id",
    "uid",
    "uuid",
    "name",
    "title",
    "version",
    "version_id",
    "created_at",
    "updated_at",
    "generated_at",
    "timestamp",
    "perturbation",
];

pub(super) fn id(record: &Item) -> Option<&str> {
    let ids = IDS.iter().filter_map(|key| record.word(key));
    ids.map(str::trim).find(|id| !id.is_empty())
}

/// The records in `document`, if it is a list of workflows and not a list of steps.
pub(super) fn list(document: &Item) -> Option<&[Item]> {
    let inner = document
        .all(LISTS)
        .next()
        .filter(|_| document_format(document).is_none());
    let items = inner.unwrap_or(document).items();
    let workflows = items.iter().filter(|item| holds_workflow(item)).count();
    (workflows > 0 && workflows * 2 >= items.len()).then_some(items)
}

pub(super) fn read(
    record: &Item,
    standing: Standing,
    reading: &mut ParseState,
) -> Result<Workflow, ReadError> {
    reading.may_be_log |= runs::is_harness_log(record)
        || runs::is_log(record) && (plain::recognises(record) || !holds_workflow(record));
    if let Some(read_as) = document_format(record) {
        let Some(text) = record.get("text").filter(|text| is_drawing(text)) else {
            let workflow = read_as(record, standing)?;
            let has_more = || {
                read_as(record, Standing::Alone)
                    .is_ok_and(|alone| alone.settings != workflow.settings)
            };
            if standing == Standing::InSet && record.entries().count() > 2 && has_more() {
                let remark =
                    "a record's other keys are not compared, unless they are under `settings`";
                reading.remarks.push((record.line, remark));
            }
            return Ok(workflow);
        };
        let mut workflow = reading.string(text)?;
        note_disagreement(&mut workflow, read_as(record, Standing::InSet).ok());
        return Ok(workflow);
    }
    if record.text().is_some() {
        return reading.string(record);
    }
    if let Some(answer) = answer(record) {
        return reading.string(answer);
    }
    let held = || {
        HOLDERS
            .iter()
            .filter_map(|&key| Some((key, record.get(key)?)))
    };
    let (key, inner) = (held().find(|(_, inner)| holds_workflow(inner)))
        .or_else(|| held().find(|(_, inner)| inner.text().is_some()))
        .ok_or_else(|| WorkflowError::Foreign("there is no key such as `steps`").at(record.line))?;
    let mut workflow = read(inner, Standing::Alone, reading)?;
    unknown_keys(&mut workflow.settings, record, standing, &[&[key]])?;
    Ok(workflow)
}

/// Keeps the keys at the top of a file that its format did not use.
pub(super) fn unknown_keys(
    into: &mut Settings,
    document: &Item,
    standing: Standing,
    used: &[&[&str]],
) -> Result<(), ReadError> {
    if standing == Standing::InSet {
        return Ok(());
    }
    let except = [used, &[ABOUT]].concat();
    settings::rest(into, "", document, &except, &settings::keep)
}

fn holds_workflow(record: &Item) -> bool {
    let is_list = |text: &Item| {
        let first = text.text().unwrap_or_default().trim_start();
        first.contains('\n') && (syntax::is_ordered_item(first) || first.starts_with(['#', '-']))
    };
    document_format(record).is_some()
        || is_drawing(record)
        || answer(record).is_some()
        || (record.all(HOLDERS)).any(|inner| holds_workflow(inner) || is_list(inner))
}

/// Whether a string is in a notation for workflows, and so is no mere step.
fn is_drawing(string: &Item) -> bool {
    let syntax = string.text().map(|text| Syntax::of(text, None));
    matches!(syntax, Some(Syntax::Notation(_)))
}

/// The last message of a conversation, in which a model gave a workflow.
fn answer(record: &Item) -> Option<&Item> {
    let last = record.get("conversations")?.items().last()?;
    (last.all(&["content", "value"])).find(|content| is_drawing(content))
}

/// A record may hold its workflow twice. The text is read, but an edit to the copy must show too.
fn note_disagreement(workflow: &mut Workflow, copy: Option<Workflow>) {
    let outline = |workflow: &Workflow| {
        let name = |node| match node {
            Node::Step(step) => workflow.steps[step].text.as_str(),
            marker => marker_name(marker),
        };
        let edges = workflow.edges.iter();
        let edges = edges.map(|edge| format!("{} -> {}", name(edge.from), name(edge.to)));
        let mut lines = Vec::from_iter(edges.chain(workflow.steps.iter().map(|s| s.text.clone())));
        lines.sort();
        lines.join("; ")
    };
    let copy = copy.as_ref().map_or_else(|| "no workflow".into(), outline);
    if copy != outline(workflow) {
        workflow.notes.push(Note {
            text: format!("The record's own steps and edges differ from its text: {copy}"),
            is_code: false,
            after: 0,
        });
    }
}
