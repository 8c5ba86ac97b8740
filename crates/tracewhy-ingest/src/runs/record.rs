//! One JSON record, and which format it has.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::formats::{agentdojo, atif, claude_code, inspect, plain, swe_agent, tau, tau2, team};
use super::roles::{Role, Roles};
use super::spans::{exported, langfuse};
use super::value::{Json, parse};
use crate::json::{JsonError, repair};

/// Keys under which one document lists many runs, spans or traces.
const BULK: &[&str] = &[
    "simulations",
    "samples",
    "spans",
    "runs",
    "results",
    "episodes",
    "trajectories",
    "records",
    "data",
    "traces",
];

/// A record whose long list, if it has one, is still text. Its items are parsed one at a time,
/// since parsed JSON takes many times the room.
pub(super) struct Record<'a> {
    pub(super) head: Value,
    pub(super) bulk: Option<Bulk<'a>>,
}

pub(super) struct Bulk<'a> {
    pub(super) key: String,
    pub(super) items: Vec<&'a RawValue>,
    /// Whether nothing follows it in the record.
    pub(super) is_last: bool,
}

impl Record<'_> {
    /// The record with its list parsed and in place.
    pub(super) fn whole(mut self) -> Value {
        if let (Some(bulk), Value::Object(head)) = (self.bulk, &mut self.head) {
            let items = bulk
                .items
                .iter()
                .map(|item| parse(item.get()).unwrap_or_default());
            head.insert(bulk.key, items.collect());
        }
        self.head
    }
}

impl From<Value> for Record<'_> {
    fn from(head: Value) -> Self {
        Self { head, bulk: None }
    }
}

impl<'de> Deserialize<'de> for Record<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    /// A list on a line of its own holds the messages of one run.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut messages: Vec<Value> = Vec::new();
        while let Some(message) = items.next_element()? {
            messages.push(message);
        }
        Ok(Value::from_iter([("messages", messages)]).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut head = Map::new();
        let mut bulk: Option<Bulk<'de>> = None;
        while let Some(key) = entries.next_key::<String>()? {
            if let Some(bulk) = &mut bulk {
                bulk.is_last = false;
            }
            if bulk.is_some() || !BULK.contains(&key.as_str()) {
                head.insert(key, entries.next_value()?);
                continue;
            }
            let text = entries.next_value::<&RawValue>()?.get();
            if let Ok(items) = serde_json::from_str(text) {
                bulk = Some(Bulk {
                    key,
                    items,
                    is_last: true,
                });
            } else {
                head.insert(key, parse(text).map_err(serde::de::Error::custom)?);
            }
        }
        Ok(Record {
            head: head.into(),
            bulk,
        })
    }
}

/// Hands on the records in `text`, which is nearly always one, or none if any is damaged.
pub(super) fn each(text: &[u8], mut take: impl FnMut(Record<'_>)) -> Result<(), JsonError> {
    fn all(text: &str) -> serde_json::Result<Vec<Record<'_>>> {
        serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect()
    }
    let text = str::from_utf8(text).map_err(|_| JsonError::Encoding)?;
    // Files that were joined end to end keep their byte order marks.
    let text = text.trim_start_matches('\u{feff}');
    match all(text) {
        Ok(records) => records.into_iter().for_each(take),
        Err(error) => {
            let repaired = repair::standardised(text).ok_or(JsonError::Syntax(error))?;
            all(&repaired)
                .map_err(JsonError::Syntax)?
                .into_iter()
                .for_each(&mut take);
        }
    }
    Ok(())
}

/// What a record is. To read a further format, add it here and in `File::take`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Tau,
    Tau2Results,
    Tau2Simulation,
    AgentDojo,
    Team,
    Inspect,
    Atif,
    SweAgent,
    ClaudeCode,
    Langfuse,
    /// One span or observation, as a flat record.
    Span,
    /// Any other record with a list of messages or steps.
    Plain,
    /// A wrapper around a list of records.
    List,
    /// One message, of a run that has a line for each.
    Message,
    /// A task and how it went, without steps.
    Outcome,
    Foreign,
}

type Test = fn(&Value) -> bool;

/// The first test that a record passes gives its format.
const FORMATS: &[(Kind, Test)] = &[
    (Kind::Tau, tau::is_run),
    (Kind::Tau2Results, tau2::is_results),
    (Kind::Tau2Simulation, tau2::is_simulation),
    (Kind::AgentDojo, agentdojo::is_run),
    (Kind::Team, team::is_run),
    (Kind::Inspect, inspect::is_log),
    (Kind::Atif, atif::is_trajectory),
    (Kind::SweAgent, swe_agent::is_run),
    (Kind::ClaudeCode, claude_code::is_line),
    (Kind::Langfuse, langfuse::is_trace),
    (Kind::Span, langfuse::is_observation),
    (Kind::Span, exported::is_span),
];

impl Kind {
    pub(super) fn of(record: &Record<'_>, roles: &Roles) -> Self {
        let head = &record.head;
        let bulk = record.bulk.as_ref().map(|bulk| bulk.key.as_str());
        let is_named = bulk.is_some() && bulk == roles.name(Role::Messages);
        match FORMATS.iter().find(|(_, test)| test(head)) {
            Some((kind, _)) => *kind,
            None if plain::is_message(head) && !head.has("messages") => Self::Message,
            None if is_named || plain::has_steps(head, roles) => Self::Plain,
            None if record.bulk.is_some() => Self::List,
            None if plain::is_outcome(head, roles) => Self::Outcome,
            None => Self::Foreign,
        }
    }
}
