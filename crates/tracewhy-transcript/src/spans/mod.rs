//! Runs that are logged as spans. Each container yields [`Span`]s, and each trace yields a run.

mod conventions;
mod exchange;
pub(super) mod exported;
pub(super) mod langfuse;
mod run;
mod steps;
pub(super) mod telemetry;
mod tree;

use std::collections::HashMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_input::Damage;

use super::context::Context;
use super::locked;
use super::roles::Role;
use super::spill_buffer::{self, Key, Origin, SpillBuffer};
use crate::entry::Entry;

/// Attributes that name the conversation which a trace is a turn of.
const SESSIONS: &[&str] = &["session.id", "gen_ai.conversation.id"];
/// Under which the count of attributes that an SDK dropped is kept.
const DROPPED: &str = tracewhy_telemetry::DROPPED_KEY;

/// Named values as text, with lists and maps as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Attributes(Vec<(String, String)>);

impl Attributes {
    /// The first of `keys` that is there.
    fn any(&self, keys: &[&str]) -> Option<&str> {
        keys.iter()
            .find_map(|key| self.iter().find(|(name, _)| name == key))
            .map(|(_, value)| value)
    }

    fn get(&self, key: &str) -> &str {
        self.any(&[key]).unwrap_or_default()
    }

    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Adds a value, unless it is null.
    fn add(&mut self, key: &str, value: &Value) {
        if !value.is_null() {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            self.0.push((key.into(), text));
        }
    }

    fn of(object: &Value) -> Self {
        let mut attributes = Self::default();
        object
            .entries()
            .for_each(|(key, value)| attributes.add(key, value));
        attributes
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Event {
    name: String,
    attributes: Attributes,
}

/// The fields are in the order that spans are sorted by.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Span {
    start: i64,
    id: String,
    trace: String,
    /// Empty for a root.
    parent: String,
    end: i64,
    name: String,
    failed: bool,
    /// The message of its status.
    message: String,
    attributes: Attributes,
    events: Vec<Event>,
}

/// An event that is stored apart from its span, such as a log record or a score.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct LooseEvent {
    time: i64,
    /// Empty if it is about the whole trace.
    span: String,
    event: Event,
}

#[derive(Serialize, Deserialize)]
enum Item {
    Span(Span),
    Event(LooseEvent),
}

/// The spans of all files, by trace.
#[derive(Default)]
pub(super) struct Spans {
    spill_buffer: SpillBuffer,
    /// The session of each trace that has one, or its value of the id that the user named.
    sessions: Mutex<HashMap<Key, Key>>,
}

fn put(context: &Context<'_>, origin: Origin, trace: &str, item: &Item) {
    context.mark_emitted(origin.source);
    let attributes = match item {
        Item::Span(span) => &span.attributes,
        Item::Event(loose) => &loose.event.attributes,
    };
    let session = match context.roles.name(Role::Id) {
        Some(name) => run::named(attributes, name),
        None => attributes.any(SESSIONS).map(Into::into),
    };
    let trace = spill_buffer::key(trace);
    if let Some(session) = session
        .filter(|session| !session.is_empty())
        .map(spill_buffer::key)
    {
        let mut sessions = locked(&context.spans.sessions);
        let known = sessions.entry(trace).or_insert(session);
        *known = session.min(*known);
    }
    context.spans.spill_buffer.put(trace, origin, item);
}

fn put_span(context: &Context<'_>, origin: Origin, span: Span) {
    put(context, origin, &span.trace.clone(), &Item::Span(span));
}

/// Keeps a span that is a record of its own, whose JSON is `text`.
fn take(entry: &mut Entry<'_>, span: Result<Span, Damage>) {
    match span {
        // Half a span would pass for a whole one.
        _ if entry.is_cut() => {}
        Ok(span) => {
            put_span(entry.context, entry.origin(), span);
            entry.count.tally.spans += 1;
        }
        Err(why) => entry.damage(why),
    }
}

/// Puts the runs together and hands them on. Returns how many traces were not an agent's.
pub(super) fn assemble(context: &Context<'_>) -> io::Result<usize> {
    let sessions = std::mem::take(&mut *locked(&context.spans.sessions));
    let joins_sessions = context.roles.name(Role::Id).is_some();
    let mut traces_of = HashMap::<Key, u32>::new();
    sessions
        .values()
        .for_each(|session| *traces_of.entry(*session).or_default() += 1);
    let merged = |trace| {
        sessions
            .get(&trace)
            .filter(|_| joins_sessions)
            .map_or(trace, |[a, b]| [!a, *b])
    };
    let others = AtomicUsize::new(0);
    context
        .spans
        .spill_buffer
        .drain(merged, |items: Vec<(Origin, Item)>| {
            let (mut spans, mut events, mut sources) = (Vec::new(), Vec::new(), Vec::new());
            for (origin, item) in items {
                match item {
                    Item::Span(span) => {
                        spans.push(span);
                        sources.push(origin.source);
                    }
                    Item::Event(event) => events.push(event),
                }
            }
            let Some(source) = sources
                .into_iter()
                .min_by_key(|&source| &context.source(source).shown)
            else {
                return;
            };
            let session = sessions.get(&spill_buffer::key(spans[0].trace.as_str()));
            let shares_session =
                !joins_sessions && session.is_some_and(|session| traces_of[session] > 1);
            if run::emit_all(context, source, spans, events, shares_session) == 0 {
                others.fetch_add(1, Ordering::Relaxed);
            }
        })?;
    Ok(others.into_inner())
}
