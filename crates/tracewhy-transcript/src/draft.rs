//! A run while it is put together: steps from messages, with each result joined to its call.

use std::collections::VecDeque;

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Part, Speaker, ToolResult, ToolUse};
use tracewhy_model::Unchecked;
use tracewhy_model::run::{Action, Failure, Reply, Step, ToolCall};

use crate::context::Context;
use crate::notes::Note;
use crate::outcome::reads_like_error;
use crate::recorder::Recorder;
use crate::scores::Named;
use crate::{TracedStep, Transcript};

/// The name of a tool that the log does not name.
const UNNAMED_TOOL: &str = "(unnamed)";

#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) run: Transcript,
    /// None if only the run is wanted.
    pub(crate) recorder: Option<Recorder>,
    /// Further ids under which a side table may know the run, such as its session's.
    pub(crate) other_ids: Vec<String>,
    /// The task's id within its suite, if `run` has it with the suite's name.
    pub(crate) local_task: String,
    /// Scores that the log gives by name.
    pub(crate) scores: Vec<Named>,
    /// Whether it is settled which score is the headline, though the run may have no value for it.
    pub(crate) has_headline: bool,
    /// Whether its fields were given to the run, so that none is a score, whatever its name.
    pub(crate) are_fields_inputs: bool,
    /// The fields from side tables, which may be scores whatever the log's own fields are.
    pub(crate) joined_fields: Vec<String>,
    /// What its log holds that cannot be judged.
    pub(crate) unchecked: Vec<Unchecked>,
    /// What the user should know of it, each with a detail that may be empty.
    pub(crate) notes: Vec<(Note, String)>,
    /// The step of each call that awaits its result, earliest first.
    unanswered: VecDeque<usize>,
}

impl Draft {
    pub(crate) fn new(context: &Context<'_>) -> Self {
        Self {
            recorder: context.keeps_payloads.then(Recorder::default),
            ..Self::default()
        }
    }

    pub(crate) fn step(&self, step: usize) -> &Step {
        &self.run.steps[step].step
    }

    pub(crate) fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> + ExactSizeIterator {
        self.run.steps.iter().map(|traced| &traced.step)
    }

    pub(crate) fn note(&mut self, note: Note, detail: impl Into<String>) {
        self.notes.push((note, detail.into()));
    }

    /// Sets the task to one whose `id` is unique only within its `suite`.
    pub(crate) fn set_task(&mut self, suite: &str, id: String) {
        let is_bare = suite.is_empty() || id.is_empty();
        self.run.head.task = if is_bare {
            id.clone()
        } else {
            format!("{suite}/{id}")
        };
        self.local_task = id;
    }

    pub(crate) fn set_field(&mut self, name: &str, value: &Value) {
        let value = value.label();
        if !value.is_empty() {
            self.run.head.fields.insert(name.into(), value);
        }
    }

    /// Adds a list of messages, each at its own position.
    pub(crate) fn add_all(&mut self, messages: &[Value]) {
        for (position, value) in messages.iter().enumerate() {
            self.add_value(position, value);
        }
    }

    pub(crate) fn add_value(&mut self, position: usize, value: &Value) {
        self.enter(value);
        match Message::parse(value) {
            Some(message) => self.add(position, message),
            None => self.note(Note::UnknownMessage, format!("position {position}")),
        }
    }

    pub(crate) fn add(&mut self, position: usize, message: Message) {
        self.record(|| message.clone());
        let text = message.text();
        let actor = match message.speaker {
            Speaker::System => return self.instruct(&text),
            Speaker::User => Step::USER,
            Speaker::Agent | Speaker::Tool => &message.name,
        };
        // A person's words come after the results that share their message; an agent's come first.
        if message.speaker != Speaker::User {
            self.say(position, actor, &text);
        }
        for part in message.parts {
            match part {
                Part::Text(_) => {}
                Part::Call(request) => self.call(position, actor, request),
                Part::Result(response) => self.answer(position, response),
            }
        }
        if message.speaker == Speaker::User {
            self.say(position, actor, &text);
        }
    }

    /// Adds to the system prompt. Notices in mid-run are not part of the set-up.
    pub(crate) fn instruct(&mut self, text: &str) {
        let prompt = &mut self.run.setup.system_prompt;
        if prompt.is_empty() {
            prompt.push_str(text);
        } else if self.run.steps.is_empty() && !prompt.contains(text) {
            prompt.extend(["\n\n", text]);
        }
    }

    pub(crate) fn say(&mut self, position: usize, actor: &str, text: &str) {
        if !text.trim().is_empty() {
            self.push(position, actor, Action::Say(text.into()), String::new());
        }
    }

    pub(crate) fn call(&mut self, position: usize, actor: &str, request: ToolUse) {
        let step = self.push_call(position, actor, request);
        self.unanswered.push_back(step);
    }

    /// Adds a call that the caller will answer, and returns its step.
    pub(crate) fn push_call(&mut self, position: usize, actor: &str, request: ToolUse) -> usize {
        let call = ToolCall {
            tool: if request.tool.is_empty() {
                UNNAMED_TOOL.into()
            } else {
                request.tool
            },
            arguments: request.arguments,
            ..ToolCall::default()
        };
        self.push(position, actor, Action::Call(call), request.id);
        self.run.steps.len() - 1
    }

    fn push(&mut self, position: usize, actor: &str, action: Action, call_id: String) {
        let (position, actor) = (position as u32, actor.into());
        let (step, event) = (
            Step {
                position,
                actor,
                action,
            },
            self.current_event(),
        );
        self.run.steps.push(TracedStep {
            step,
            call_id,
            event,
            execution: None,
            result: None,
        });
    }

    /// Gives a result to the earliest unanswered call with its id or, failing ids, its tool.
    pub(crate) fn answer(&mut self, position: usize, response: ToolResult) {
        let has_id = !response.id.is_empty();
        let id = |step: usize| &self.run.steps[step].call_id;
        let by_id = self
            .unanswered
            .iter()
            .position(|&step| has_id && *id(step) == response.id);
        let found = by_id.or_else(|| {
            self.unanswered.iter().position(|&step| {
                (id(step).is_empty() || !has_id)
                    && (response.tool.is_empty() || self.tool(step) == response.tool)
            })
        });
        let step = match found.and_then(|index| self.unanswered.remove(index)) {
            Some(step) => step,
            None => {
                self.note(Note::ResultWithoutCall, "");
                let tool = response.tool.clone();
                self.push_call(
                    position,
                    "",
                    ToolUse {
                        tool,
                        ..ToolUse::default()
                    },
                )
            }
        };
        self.reply(step, position, response);
    }

    /// Gives a result to the call at `step`, which keeps a text that it already has.
    pub(crate) fn reply(&mut self, step: usize, position: usize, response: ToolResult) {
        let (own_position, event) = (self.step(step).position, self.current_event());
        let traced = &mut self.run.steps[step];
        let Action::Call(call) = &mut traced.step.action else {
            return;
        };
        if call.reply.text().is_none() {
            if call.reply == Reply::Missing || response.reply.text().is_some() {
                call.reply_position = Some(position as u32).filter(|&at| at != own_position);
                traced.result = event;
            }
            call.reply = response.reply;
        }
        if response.flagged {
            call.failure = Failure::Flagged;
        } else if call.failure == Failure::None && call.reply.text().is_some_and(reads_like_error) {
            call.failure = Failure::Guessed;
        }
    }

    pub(crate) fn tool(&self, step: usize) -> &str {
        self.step(step).call().map_or("", |call| &call.tool)
    }

    pub(crate) fn call_mut(&mut self, step: usize) -> Option<&mut ToolCall> {
        match &mut self.run.steps.get_mut(step)?.step.action {
            Action::Call(call) => Some(call),
            Action::Say(_) => None,
        }
    }

    /// Puts the user's request first, unless the steps have one.
    pub(crate) fn open_with(&mut self, position: usize, request: &str) {
        if !request.trim().is_empty() && self.steps().all(|step| step.actor != Step::USER) {
            self.revisit(None);
            self.say(position, Step::USER, request);
            self.run.steps.rotate_right(1);
            self.unanswered.iter_mut().for_each(|step| *step += 1);
        }
    }

    /// Whether the agent has the last word.
    pub(crate) fn is_answered(&self) -> bool {
        let last = self.steps().next_back();
        last.is_some_and(|step| step.actor != Step::USER && step.call().is_none())
    }
}
