//! The queries of a conversation, each with what came back.

use serde_json::{Map, Value};
use tracewhy_model::run::{Failure, Step, ToolCall};

use super::names::{Id, Names, is_service_column};
use super::sql::{Channel, Sql, column_name};

/// How the benchmark's query tool cuts a result when it is given no `limit`.
const DEFAULT_ROWS: usize = 10;
/// Parts of the names of tools that tell nothing of the incident.
const BOOKKEEPING: [&str; 3] = ["list", "schema", "think"];

pub(super) type Row = Map<String, Value>;

/// What came back.
#[derive(Debug)]
pub(super) enum Outcome {
    Unrecorded,
    Failed,
    /// A result that is not JSON.
    Text,
    Rows(Vec<Row>),
}

#[derive(Debug)]
pub(super) struct Probe<'a> {
    pub round: usize,
    pub step: u32,
    pub text: String,
    pub is_parsed: bool,
    /// Empty if it does not parse.
    pub sql: Sql,
    pub reply: &'a str,
    pub outcome: Outcome,
    /// Whether there may be more rows than came back.
    pub may_be_cut: bool,
    /// The services that its conditions name, and of those the ones that it keeps.
    pub named: Vec<Id>,
    pub aimed_at: Vec<Id>,
    /// The services in its reply.
    pub shown: Vec<Id>,
}

/// What a conversation did with its tools.
#[derive(Debug, Default)]
pub(super) struct Calls<'a> {
    pub probes: Vec<Probe<'a>>,
    /// A tool that gave evidence other than by a query.
    pub other_tool: Option<&'a str>,
    /// The list of tables, if it was asked for.
    pub listing: Option<&'a str>,
}

impl<'a> Calls<'a> {
    pub(super) fn of(steps: &'a [Step]) -> Self {
        let mut calls = Self::default();
        for (step, call) in steps.iter().filter_map(|step| Some((step, step.call()?))) {
            let tool = call.tool.to_lowercase();
            let reply = call.reply.text().filter(|_| call.failure == Failure::None);
            if let Some(mut probe) = Probe::new(step, call) {
                let last = calls.probes.last();
                probe.round = last.map_or(0, |it| it.round + usize::from(it.step != step.position));
                calls
                    .probes
                    .extend((!probe.sql.is_discovery).then_some(probe));
            } else if tool.contains("list") && tool.contains("table") {
                calls.listing = reply.or(calls.listing);
            } else if reply.is_some() && !BOOKKEEPING.iter().any(|it| tool.contains(it)) {
                calls.other_tool = Some(&call.tool);
            }
        }
        calls
    }
}

fn outcome(call: &ToolCall) -> (Outcome, bool) {
    let Some(reply) = call.reply.text() else {
        return (Outcome::Unrecorded, true);
    };
    let rows = |rows: Vec<Value>| {
        let object = |row| {
            if let Value::Object(row) = row {
                Some(row)
            } else {
                None
            }
        };
        rows.into_iter()
            .map(object)
            .collect::<Option<_>>()
            .map_or(Outcome::Text, Outcome::Rows)
    };
    match serde_json::from_str(reply) {
        _ if call.failure == Failure::Flagged => (Outcome::Failed, true),
        Ok(Value::Array(all)) => (rows(all), false),
        Ok(Value::Object(mut result)) => match result.remove("rows") {
            Some(Value::Array(all)) => {
                (rows(all), result.get("cut").is_some_and(|it| !it.is_null()))
            }
            _ if result.contains_key("error") => (Outcome::Failed, true),
            _ => (Outcome::Text, true),
        },
        _ if call.failure == Failure::Guessed => (Outcome::Failed, true),
        _ => (Outcome::Text, true),
    }
}

impl<'a> Probe<'a> {
    fn new(step: &Step, call: &'a ToolCall) -> Option<Self> {
        let arguments: Value = serde_json::from_str(call.arguments.text()?).ok()?;
        let text = ["query", "sql"]
            .iter()
            .find_map(|&key| arguments[key].as_str())?;
        let (sql, tool) = (Sql::parse(text), call.tool.to_lowercase());
        // Other tools have a `query` too, such as a search.
        if sql.is_none() && !tool.contains("query") && !tool.contains("sql") {
            return None;
        }
        let (is_parsed, sql) = (sql.is_some(), sql.unwrap_or_default());
        let (outcome, is_cut) = outcome(call);
        let room = arguments["limit"]
            .as_u64()
            .map_or(DEFAULT_ROWS, |it| it as usize);
        let is_full = |rows: usize| rows == room || sql.limit == Some(rows);
        Some(Self {
            round: 0,
            step: step.position,
            text: text.to_owned(),
            reply: call.reply.text().unwrap_or_default(),
            may_be_cut: is_cut || matches!(&outcome, Outcome::Rows(rows) if is_full(rows.len())),
            is_parsed,
            sql,
            outcome,
            named: Vec::new(),
            aimed_at: Vec::new(),
            shown: Vec::new(),
        })
    }

    /// Finds the services in its conditions and its reply.
    pub(super) fn resolve(&mut self, names: &Names) {
        for condition in &self.sql.conditions {
            let named = names.named_by(condition);
            self.aimed_at
                .extend(named.iter().filter(|_| !condition.negated));
            self.named.extend(named);
        }
        self.shown = names.mentioned(self.reply);
    }

    pub(super) fn rows(&self) -> &[Row] {
        match &self.outcome {
            Outcome::Rows(rows) => rows,
            _ => &[],
        }
    }

    /// The names of the result's columns.
    pub(super) fn columns(&self) -> impl Iterator<Item = String> {
        self.rows()
            .iter()
            .take(1)
            .flat_map(Map::keys)
            .map(|it| column_name(it))
    }

    /// The values in the result's columns of services, row by row.
    pub(super) fn services(&self) -> impl Iterator<Item = (&Row, &str)> {
        self.values(is_service_column)
    }

    /// The text in the columns that `fits`, row by row.
    pub(super) fn values(&self, fits: fn(&str) -> bool) -> impl Iterator<Item = (&Row, &str)> {
        let keys = self.rows().iter().take(1).flat_map(Map::keys);
        let keys: Vec<_> = keys.filter(|it| fits(&column_name(it))).collect();
        self.rows().iter().flat_map(move |row| {
            let values = keys.iter().filter_map(|&key| row.get(key)?.as_str());
            values.map(|it| (row, it)).collect::<Vec<_>>()
        })
    }

    pub(super) fn is_answered(&self) -> bool {
        matches!(self.outcome, Outcome::Text | Outcome::Rows(_))
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(&self.outcome, Outcome::Rows(rows) if rows.is_empty())
    }

    pub(super) fn has_data(&self) -> bool {
        self.is_answered() && !self.is_empty()
    }

    pub(super) fn reads(&self, channel: Channel) -> bool {
        self.sql.reads(channel)
    }

    /// Whether it asks for a service, or returns it.
    pub(super) fn covers(&self, service: Id) -> bool {
        self.aimed_at.contains(&service) || self.shown.contains(&service)
    }
}
