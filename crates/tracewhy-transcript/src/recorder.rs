//! Keeps the events and model calls of a [`Draft`], for a caller that wants whole transcripts.
//!
//! Copying every payload would double the work of reading, so nothing here runs for one that wants only runs.

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Speaker, usage};
use tracewhy_input::parse_time;
use tracewhy_model::run::Usage;

use crate::draft::Draft;
use crate::{Event, ModelCall};

/// Where a draft is in its log.
#[derive(Default)]
pub(crate) struct Recorder {
    /// The event from which steps are being read.
    pub(crate) current: Option<usize>,
    /// The model call that it stands for if an agent speaks in it, and how it holds the reply.
    implied: Option<(ModelCall, Holds)>,
    /// Whether the last reply ended in a [`Holds::Item`].
    follows_item: bool,
    /// Whether the log lists its model calls apart from its messages.
    pub(crate) lists_calls: bool,
}

impl Event {
    fn of(item: &Value) -> Self {
        let time = |keys| parse_time(&item.any(keys).label()).ok();
        Self {
            id: item.any(&["uuid", "id", "step_id"]).label(),
            start: time(&["timestamp", "started_at", "created_at", "created"]),
            end: time(&["completed", "completed_at", "finished_at"]),
            raw: item.to_string(),
            ..Self::default()
        }
    }
}

impl ModelCall {
    /// What an item of a log says of the call that it came from, itself or in the response that it wraps.
    pub(crate) fn of(item: &Value) -> Self {
        let holders = [
            &item["message"],
            &item["extra"]["response"],
            &item["output"],
            item,
        ];
        let find = |keys| {
            holders
                .iter()
                .map(|holder| holder.any(keys))
                .find(|value| value.is_set())
        };
        let label = |keys| find(keys).map(Json::label).unwrap_or_default();
        Self {
            id: label(&["id", "uuid"]),
            model: label(&["model", "model_name"]),
            usage: find(&["usage", "usage_metadata", "metrics"])
                .map_or_else(Usage::default, usage::parse),
            ..Self::default()
        }
    }
}

/// How much of a model's reply one item of a log holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Whole,
    /// The Responses API gives the reasoning and each call as items that follow each other.
    Item,
    /// Lines that wrap messages with one id are parts of one reply.
    Chunk,
}

impl Holds {
    fn of(item: &Value) -> Self {
        match item["type"].str() {
            kind if kind == "reasoning" || kind.ends_with("_call") => Self::Item,
            _ if item["message"]["id"].is_set() => Self::Chunk,
            _ => Self::Whole,
        }
    }
}

impl Draft {
    /// Begins an item of the log. The steps and results that follow are read from it.
    pub(crate) fn enter(&mut self, item: &Value) -> Option<&mut Event> {
        let recorder = self.recorder.as_mut()?;
        recorder.current = Some(self.run.events.len());
        recorder.implied = (!recorder.lists_calls).then(|| (ModelCall::of(item), Holds::of(item)));
        Some(self.run.events.push_mut(Event::of(item)))
    }

    /// Goes to an event that is already kept, or with None to what no event holds.
    pub(crate) fn revisit(&mut self, event: Option<usize>) {
        if let Some(recorder) = &mut self.recorder {
            (recorder.current, recorder.implied) = (event, None);
        }
    }

    pub(crate) fn current_event(&self) -> Option<usize> {
        self.recorder.as_ref()?.current
    }

    /// Adds a message to the current event. An agent's is the reply of a model call.
    pub(crate) fn record(&mut self, message: impl FnOnce() -> Message) {
        let (Some(event), Some(recorder)) = (self.current_event(), &mut self.recorder) else {
            return;
        };
        let message = self.run.events[event].messages.push_mut(message());
        let Some((mut call, holds)) = recorder
            .implied
            .take_if(|_| message.speaker == Speaker::Agent)
        else {
            return;
        };
        let is_item = holds == Holds::Item;
        let joins_previous = std::mem::replace(&mut recorder.follows_item, is_item) || is_item;
        let is_same = |last: &mut ModelCall| {
            holds == Holds::Chunk && last.id == call.id
                || joins_previous && last.events.last() == event.checked_sub(1).as_ref()
        };
        if let Some(last) = self.run.model_calls.pop_if(is_same) {
            call = ModelCall {
                usage: usage::or(call.usage, last.usage),
                ..last
            };
        }
        call.agent.clone_from(&message.name);
        call.events.push(event);
        self.run.model_calls.push(call);
    }

    /// Makes the current event a model call whose request is logged.
    pub(crate) fn record_call(&mut self, mut call: ModelCall, reply: Vec<Message>) {
        if let Some(event) = self.current_event() {
            self.run.events[event].messages = reply;
            call.events = vec![event];
            self.run.model_calls.push(call);
        }
    }
}
