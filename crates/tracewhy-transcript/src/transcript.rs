//! All that a log holds of one run, with its credentials masked.

use tracewhy_chat::{Message, Speaker};
use tracewhy_model::Nanos;
use tracewhy_model::run::{Expected, Run, RunHead, Setup, Step, Usage};

/// One run as it was logged. The [`Run`] that is analysed is what is left without ids, times and payloads.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Transcript {
    /// What is known of it as a whole.
    pub head: RunHead,
    /// What the agent was given to work with.
    pub setup: Setup,
    /// What was said and done, in order.
    pub steps: Vec<TracedStep>,
    /// What should have happened.
    pub expected: Expected,
    /// The log's own messages, lines, events or spans, also those that are no step.
    pub events: Vec<Event>,
    /// The requests to models, in order.
    pub model_calls: Vec<ModelCall>,
    /// The record that the run was read from, as JSON. Of a run in several records, the one that speaks for it.
    pub raw: String,
}

/// A step, with the [`Transcript::events`] that it was read from.
#[derive(Debug, Clone, PartialEq)]
pub struct TracedStep {
    /// The step.
    pub step: Step,
    /// The id of a tool call. Empty if the log has none.
    pub call_id: String,
    /// Where it was said, or where the call was first seen.
    pub event: Option<usize>,
    /// The tool's own span or event, which has the times of the call.
    pub execution: Option<usize>,
    /// Where the call's result is.
    pub result: Option<usize>,
}

/// One item of a log.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Event {
    /// Its own id. Empty if it has none.
    pub id: String,
    /// The sub-agent whose conversation it is part of. Empty for the main one.
    pub thread: String,
    /// When it began, or its only time.
    pub start: Option<Nanos>,
    /// When it ended.
    pub end: Option<Nanos>,
    /// What it adds to the conversation.
    pub messages: Vec<Message>,
    /// The item as JSON. A span has one shape, whichever format carried it.
    pub raw: String,
}

/// One request to a model, with its reply.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ModelCall {
    /// The id of the response, or else of its event. Empty if the log has none.
    pub id: String,
    /// The agent that made it. Empty for one without a name.
    pub agent: String,
    /// The model. Empty if the log names it only in the set-up.
    pub model: String,
    /// What it consumed.
    pub usage: Usage,
    /// The messages that were sent, if the log has them apart from the conversation.
    pub sent: Option<Vec<Message>>,
    /// The [`Transcript::events`] with its times and its reply, of which there is at least one.
    pub events: Vec<usize>,
}

impl Transcript {
    /// The messages that were sent. Where the log keeps only a conversation, those before the call.
    pub fn request<'a>(&'a self, call: &'a ModelCall) -> Vec<&'a Message> {
        if let Some(sent) = &call.sent {
            return sent.iter().collect();
        }
        let (before, own) = (&self.events[..call.events[0]], &self.events[call.events[0]]);
        let before = before.iter().filter(|event| event.thread == own.thread);
        before.flat_map(|event| &event.messages).collect()
    }

    /// What the model answered.
    pub fn reply<'a>(&'a self, call: &'a ModelCall) -> impl Iterator<Item = &'a Message> {
        let messages = call
            .events
            .iter()
            .flat_map(|&event| &self.events[event].messages);
        messages.filter(|message| message.speaker == Speaker::Agent)
    }
}

impl From<Transcript> for Run {
    fn from(transcript: Transcript) -> Self {
        Self {
            head: transcript.head,
            setup: transcript.setup,
            steps: transcript
                .steps
                .into_iter()
                .map(|traced| traced.step)
                .collect(),
            expected: transcript.expected,
        }
    }
}
