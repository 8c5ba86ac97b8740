//! The steps of a run from its spans.
//!
//! One call can be seen three times: in a model's reply, in the span of the tool, and in the
//! history that every later request repeats. Each sighting fills in what the others left out.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tracewhy_chat::{Message, Part, Speaker, ToolResult, ToolUse};
use tracewhy_model::Nanos;
use tracewhy_model::run::{Action, Arguments, Reply, Step};

use super::Attributes;
use super::conventions::{Kind, MODELS};
use super::exchange::Exchange;
use super::tree::{Node, Tree};
use crate::draft::Draft;
use crate::notes::Note;
use crate::{Event, ModelCall};

/// Where a call has been seen so far.
struct Sighting {
    id: String,
    step: usize,
    /// The agent or tool whose work it is.
    owner: Option<usize>,
    in_reply: bool,
    in_span: bool,
    in_history: bool,
    /// Whether a later request had its result.
    is_shown: bool,
}

struct Builder<'a> {
    tree: &'a Tree,
    draft: &'a mut Draft,
    calls: Vec<Sighting>,
    /// The last request of each agent or tool.
    histories: HashMap<Option<usize>, Vec<Message>>,
    /// All that the user has said.
    heard: HashSet<String>,
    /// Whether the last request's reply was recorded.
    knows_reply: bool,
}

pub(super) fn add(tree: &Tree, draft: &mut Draft) {
    let mut exchanges = exchanges(tree);
    let is_step = |&index: &usize| {
        let node = &tree.nodes[index];
        !node.is_judging && (node.kind == Kind::Tool || exchanges.contains_key(&index))
    };
    let mut order: Vec<_> = (0..tree.nodes.len()).filter(is_step).collect();
    // Clocks are coarse. Of two spans that start together, the one that ends first came first.
    order.sort_by_key(|&index| {
        let node = &tree.nodes[index];
        (node.span.start, node.in_tool, node.span.end)
    });
    if draft.recorder.is_some() {
        draft.run.events.extend(tree.nodes.iter().map(event));
    }
    let mut builder = Builder {
        tree,
        draft,
        calls: Vec::new(),
        histories: HashMap::new(),
        heard: HashSet::new(),
        knows_reply: false,
    };
    let mut tool_steps = HashMap::new();
    for index in order {
        builder.draft.revisit(Some(index));
        match exchanges.remove(&index) {
            Some(exchange) => builder.exchange(index, exchange),
            None => builder.tool(index, &mut tool_steps),
        }
    }
    builder.draft.revisit(None);
    builder.conclude();
}

/// A span as an event, whose index is that of its node.
fn event(node: &Node) -> Event {
    let span = &node.span;
    let object = |attributes: &Attributes| Value::from_iter(attributes.iter());
    let events = span
        .events
        .iter()
        .map(|event| json!({"name": event.name, "attributes": object(&event.attributes)}));
    let raw = json!({
        "trace_id": span.trace, "span_id": span.id, "parent_span_id": span.parent, "name": span.name,
        "start": span.start, "end": span.end, "failed": span.failed, "status_message": span.message,
        "attributes": object(&span.attributes), "events": Value::from_iter(events),
    });
    Event {
        id: span.id.clone(),
        thread: if node.in_tool {
            node.actor.clone()
        } else {
            String::new()
        },
        start: Some(Nanos(span.start)),
        end: Some(Nanos(span.end)),
        messages: Vec::new(),
        raw: raw.to_string(),
    }
}

fn model_call(node: &Node, instructions: &str, input: &[Message]) -> ModelCall {
    let instructions =
        (!instructions.is_empty()).then(|| Message::saying(Speaker::System, instructions));
    let is_repeated = input
        .first()
        .is_some_and(|first| first.speaker == Speaker::System);
    let sent = instructions
        .filter(|_| !is_repeated)
        .into_iter()
        .chain(input.iter().cloned());
    let attributes = &node.span.attributes;
    ModelCall {
        id: attributes
            .any(&["gen_ai.response.id"])
            .unwrap_or(&node.span.id)
            .into(),
        agent: node.actor.clone(),
        model: attributes.any(MODELS).unwrap_or_default().into(),
        usage: node.span.usage(),
        sent: Some(sent.collect()),
        events: Vec::new(),
    }
}

/// The spans that speak for each request to a model. Where a framework and its client both trace
/// one request, that is the one with more detail.
fn exchanges(tree: &Tree) -> HashMap<usize, Exchange> {
    let mut below: Vec<Vec<(usize, Exchange)>> = tree.nodes.iter().map(|_| Vec::new()).collect();
    let mut chosen = HashMap::new();
    for &index in tree.downwards.iter().rev() {
        let (node, mut inner) = (&tree.nodes[index], std::mem::take(&mut below[index]));
        if node.kind == Kind::Model {
            let own = Exchange::of(&node.span);
            let most = inner.iter().map(|(_, exchange)| exchange.detail).max();
            if most.is_none_or(|most| own.detail > most && (inner.len() == 1 || most == 0)) {
                inner = vec![(index, own)];
            }
        }
        match node
            .parent
            .filter(|_| !matches!(node.kind, Kind::Tool | Kind::Agent))
        {
            Some(parent) if inner.len() > below[parent].len() => {
                inner.append(&mut below[parent]);
                below[parent] = inner;
            }
            Some(parent) => below[parent].append(&mut inner),
            None => chosen.extend(inner),
        }
    }
    chosen
}

impl Builder<'_> {
    fn exchange(&mut self, index: usize, exchange: Exchange) {
        let node = &self.tree.nodes[index];
        let Exchange {
            instructions,
            input,
            output,
            ..
        } = exchange;
        if self.draft.recorder.is_some() {
            self.draft
                .record_call(model_call(node, &instructions, &input), output.clone());
        }
        if !node.in_tool && self.draft.run.setup.system_prompt.is_empty() {
            self.draft.instruct(&instructions);
            for message in input
                .iter()
                .take_while(|message| message.speaker == Speaker::System)
            {
                self.draft.instruct(&message.text());
            }
        }
        let earlier = self.histories.remove(&node.owner).unwrap_or_default();
        let repeated = earlier
            .iter()
            .zip(&input)
            .take_while(|(a, b)| a == b)
            .count();
        self.history(
            index,
            &input,
            repeated,
            repeated > 0 && repeated == earlier.len(),
        );
        self.histories
            .insert(node.owner, if input.is_empty() { earlier } else { input });

        self.knows_reply = !output.is_empty();
        let said: String = output
            .iter()
            .filter(|message| message.speaker == Speaker::Agent)
            .map(Message::text)
            .collect();
        self.draft.say(index, &node.actor, &said);
        for part in output.into_iter().flat_map(|message| message.parts) {
            match part {
                Part::Call(request) => self.add_call(index, request).in_reply = true,
                Part::Result(response) => self.show(index, &response),
                Part::Text(_) => {}
            }
        }
    }

    /// Takes what is new in a request, whose first `repeated` messages were in the one before.
    /// If that one `is_extended`, all the rest is new; otherwise the history was rewritten.
    fn history(&mut self, index: usize, input: &[Message], repeated: usize, is_extended: bool) {
        let node = &self.tree.nodes[index];
        let is_first = self.draft.run.steps.is_empty();
        let last_reply = input
            .iter()
            .rposition(|message| message.speaker == Speaker::Agent);
        let mut is_stale = false;
        for (at, message) in input.iter().enumerate().skip(repeated) {
            let text = message.text();
            if message.speaker == Speaker::Agent {
                // LangChain gives a result the role of its tool's name.
                let reply = Reply::Text(text.clone());
                let response = ToolResult {
                    tool: message.name.clone(),
                    reply,
                    ..ToolResult::default()
                };
                if !message.name.is_empty() && self.awaiting(index, &response).is_some() {
                    self.show(index, &response);
                } else if is_first || is_extended && !self.knows_reply {
                    self.draft.say(index, &node.actor, &text);
                }
                is_stale = false;
            }
            for part in &message.parts {
                match part {
                    Part::Call(request) => {
                        is_stale = !self.recall(index, request, is_extended || is_first)
                    }
                    Part::Result(response) if !is_stale => self.show(index, response),
                    Part::Result(_) | Part::Text(_) => {}
                }
            }
            // Inside a tool, the user's part is played by whoever called it.
            if message.speaker == Speaker::User && !node.in_tool {
                let is_latest =
                    last_reply.is_some_and(|last| at > last) && !self.ends_with_user(&text);
                if self.heard.insert(text.clone()) || is_extended || is_first || is_latest {
                    self.draft.say(index, Step::USER, &text);
                }
            }
        }
    }

    fn ends_with_user(&self, text: &str) -> bool {
        let last = self.draft.steps().next_back();
        last.is_some_and(|step| matches!(&step.action, Action::Say(said) if said == text))
    }

    fn add_call(&mut self, index: usize, request: ToolUse) -> &mut Sighting {
        let node = &self.tree.nodes[index];
        self.calls.push_mut(Sighting {
            id: request.id.clone(),
            step: self.draft.push_call(index, &node.actor, request),
            owner: node.owner,
            in_reply: false,
            in_span: false,
            in_history: false,
            is_shown: false,
        })
    }

    /// The earliest of the `open` calls that a sighting in the span at `index` can be of: by its
    /// id or, where either has none, by its tool, and if possible by its arguments.
    fn find(
        &self,
        index: usize,
        request: &ToolUse,
        open: impl Fn(&Sighting) -> bool,
    ) -> Option<usize> {
        let owner = self.tree.nodes[index].owner;
        let open = || self.calls.iter().enumerate().filter(|(_, call)| open(call));
        let is_tool =
            |call: &Sighting| request.tool.is_empty() || self.draft.tool(call.step) == request.tool;
        let alike = || {
            open()
                .filter(|(_, call)| (call.id.is_empty() || request.id.is_empty()) && is_tool(call))
        };
        let has_arguments = |call: &Sighting| {
            self.draft
                .step(call.step)
                .call()
                .is_some_and(|call| call.arguments == request.arguments)
        };
        let by_id = || open().filter(|(_, call)| !request.id.is_empty() && call.id == request.id);
        let found = by_id().find(|(_, call)| is_tool(call));
        let found = found.or_else(|| by_id().find(|(_, call)| call.owner == owner));
        let found = found.or_else(|| alike().find(|(_, call)| has_arguments(call)));
        let is_near = |call: &Sighting| {
            call.owner == owner || !request.tool.is_empty() && !self.is_in_tool(index, call)
        };
        found
            .or_else(|| alike().find(|(_, call)| is_near(call)))
            .map(|(at, _)| at)
    }

    /// Whether one of the span at `index` and `call` is a tool's own work, and the other is not.
    fn is_in_tool(&self, index: usize, call: &Sighting) -> bool {
        let position = self.draft.step(call.step).position as usize;
        self.tree.nodes[index].in_tool != self.tree.nodes[position].in_tool
    }

    /// Fills in what a further sighting knows of a call.
    fn merge(&mut self, at: usize, request: &ToolUse) {
        let sighting = &mut self.calls[at];
        if sighting.id.is_empty() {
            sighting.id.clone_from(&request.id);
            self.draft.run.steps[sighting.step]
                .call_id
                .clone_from(&request.id);
        }
        if let Some(call) = self.draft.call_mut(sighting.step)
            && call.arguments.text().is_none_or(|text| text == "{}")
            && request.arguments != Arguments::Unrecorded
        {
            call.arguments = request.arguments.clone();
        }
    }

    /// Takes a call from a request's history, and returns whether no earlier request had it.
    fn recall(&mut self, index: usize, request: &ToolUse, is_new: bool) -> bool {
        let was_recalled = || {
            let same = |call: &Sighting| {
                self.draft
                    .step(call.step)
                    .call()
                    .is_some_and(|call| call.arguments == request.arguments)
            };
            self.find(index, request, |call| {
                call.in_history && (!request.id.is_empty() || same(call))
            })
            .is_some()
        };
        match self.find(index, request, |call| !call.in_history) {
            Some(at) => {
                self.merge(at, request);
                self.calls[at].in_history = true;
            }
            None if !is_new && was_recalled() => return false,
            None => self.add_call(index, request.clone()).in_history = true,
        }
        true
    }

    fn awaiting(&self, index: usize, response: &ToolResult) -> Option<usize> {
        let request = ToolUse {
            id: response.id.clone(),
            tool: response.tool.clone(),
            ..ToolUse::default()
        };
        self.find(index, &request, |call| !call.is_shown)
    }

    /// Takes a result that the model was shown.
    fn show(&mut self, index: usize, response: &ToolResult) {
        if let Some(at) = self.awaiting(index, response) {
            self.calls[at].is_shown = true;
            self.draft
                .reply(self.calls[at].step, index, response.clone());
        } else if !response.id.is_empty() && self.calls.iter().all(|call| call.id != response.id) {
            self.draft.note(Note::ResultWithoutCall, "");
            let request = ToolUse {
                id: response.id.clone(),
                tool: response.tool.clone(),
                ..ToolUse::default()
            };
            let call = self.add_call(index, request);
            call.is_shown = true;
            let step = call.step;
            self.draft.reply(step, index, response.clone());
        }
    }

    /// Takes a tool's span. `steps` has the step of each one before it.
    fn tool(&mut self, index: usize, steps: &mut HashMap<usize, usize>) {
        let (request, response) = self.tree.nodes[index].span.call();
        // A framework and the tool's own server may both trace one call.
        let outer = self.tree.nodes[index]
            .owner
            .and_then(|owner| steps.get(&owner).copied());
        let step = match outer.filter(|&step| self.draft.tool(step) == request.tool) {
            Some(step) => step,
            None => match self.find(index, &request, |call| !call.in_span && !call.is_shown) {
                Some(at) => {
                    self.merge(at, &request);
                    self.calls[at].in_span = true;
                    self.calls[at].step
                }
                None => {
                    let call = self.add_call(index, request);
                    call.in_span = true;
                    call.step
                }
            },
        };
        steps.insert(index, step);
        let event = self.draft.current_event();
        let execution = &mut self.draft.run.steps[step].execution;
        *execution = execution.or(event);
        self.draft.reply(step, index, response);
    }

    /// Takes the request and the answer from the agent's own span, where no other has them.
    fn conclude(self) {
        let is_outer = |node: &&Node| {
            !node.is_judging
                && node.owner.is_none()
                && matches!(node.kind, Kind::Agent | Kind::Other)
        };
        let outer = self
            .tree
            .nodes
            .iter()
            .zip(0..)
            .filter(|(node, _)| is_outer(node));
        let outer = outer.filter(|(node, _)| node.kind == Kind::Agent || node.parent.is_none());
        let outer: Vec<_> = outer
            .map(|(node, index)| (index, node, Exchange::of(&node.span)))
            .collect();
        let text = |messages: &[Message], speaker| {
            let said = messages
                .iter()
                .filter(|message| message.speaker == speaker)
                .map(Message::text);
            said.filter(|text| !text.trim().is_empty())
                .collect::<Vec<_>>()
        };
        let last = self
            .draft
            .steps()
            .next_back()
            .map_or(0, |step| step.position as usize);
        let answers = outer
            .iter()
            .rev()
            .filter(|(_, node, _)| node.span.error().is_none());
        let mut answers = answers.filter_map(|(_, node, exchange)| {
            Some((node, text(&exchange.output, Speaker::Agent).pop()?))
        });
        if let Some((node, answer)) = answers.next().filter(|_| !self.draft.is_answered()) {
            // A call that only hands over the answer is not run as a tool.
            for call in self
                .calls
                .iter()
                .filter(|call| call.in_reply && !call.in_span)
            {
                if self.draft.step(call.step).position as usize == last {
                    self.draft.reply(
                        call.step,
                        last,
                        ToolResult {
                            reply: Reply::Unrecorded,
                            ..ToolResult::default()
                        },
                    );
                }
            }
            self.draft.say(last, &node.actor, &answer);
        }
        for (index, _, exchange) in &outer {
            if self.draft.run.setup.system_prompt.is_empty() {
                self.draft.instruct(&exchange.instructions);
            }
            if let Some(request) = text(&exchange.input, Speaker::User).first() {
                self.draft.open_with(*index, request);
            }
        }
    }
}
