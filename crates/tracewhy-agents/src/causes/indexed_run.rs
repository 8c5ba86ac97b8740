//! A run, prepared for comparison with other runs of its task.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use memchr::memmem;
use serde_json::Value;
use tracewhy_model::run::{Action, Arguments, Failure, Reply, Run, Step, ToolCall};

use super::text::{self, Label, SHORTEST_VALUE, excerpt};

/// The component that stands for an agent whose log gives it no name.
pub(crate) const NAMELESS: &str = "agent";
/// Longer values are prose that the agent wrote, and are not looked for in what it read.
const LONGEST_VALUE: usize = 80;
/// How many values of one call or answer are followed.
const MOST_VALUES: usize = 64;
/// How much of a run's text is searched for them, which keeps long runs linear.
const SEARCHED_BYTES: usize = 256 << 10;

pub(super) struct IndexedRun<'a> {
    pub run: &'a Run,
    pub agent: Label,
    /// The wording of a crash.
    pub reason: Label,
    /// Tool calls, and the turns of agents other than the first.
    pub calls: Vec<Call<'a>>,
    /// The agent's last message, if no call follows it.
    pub answer: Option<Answer<'a>>,
}

pub(super) struct Call<'a> {
    pub step: usize,
    pub tool: Label,
    pub by_user: bool,
    pub arguments: Vec<Argument>,
    /// The arguments as logged.
    pub text: Option<&'a str>,
    /// A hash of all the arguments, if they were recorded.
    pub given: Option<u64>,
    pub unparsed: bool,
    pub result: Option<&'a str>,
    /// A hash of the result that ignores generated ids.
    pub got: Option<u64>,
    pub wording: Label,
    pub failed: bool,
    pub unanswered: bool,
    /// Which of the task's expected calls it fulfils.
    pub expected: Vec<usize>,
    fields: OnceCell<Vec<Label>>,
}

/// The values at one path of a call's arguments.
pub(super) struct Argument {
    pub name: Label,
    /// `name = value`.
    pub setting: Label,
    pub value: u64,
    /// `name as form`.
    pub form: Label,
    pub parts: Vec<Taken>,
}

pub(super) struct Answer<'a> {
    pub step: usize,
    pub text: &'a str,
    pub wording: Label,
    pub values: Vec<Taken>,
}

/// A value, and where the run first met it.
pub(super) struct Taken {
    pub value: String,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// In the prompt or from the user.
    Told,
    /// In the result of the call at this step.
    Result(usize),
    /// Nowhere: the agent made it up or worked it out.
    Nowhere,
}

impl<'a> IndexedRun<'a> {
    pub(super) fn new(run: &'a Run) -> Self {
        let mut actors = run.steps.iter().map(|step| step.actor.as_str());
        let first = actors
            .find(|&actor| actor != Step::USER)
            .unwrap_or_default();
        let names = [&run.setup.agent, first, NAMELESS];
        let agent = names.into_iter().find(|name| !name.is_empty());
        let expected = expected_calls(run);
        let mut read = Read::default();
        read.add(&run.setup.system_prompt, Origin::Told);
        let (mut calls, mut answer) = (Vec::new(), None);
        for (step, Step { actor, action, .. }) in run.steps.iter().enumerate() {
            match action {
                Action::Say(text) if actor == Step::USER => read.add(text, Origin::Told),
                Action::Say(text) => {
                    answer = Some((step, text.as_str(), read.text.len()));
                    if actor != first && !actor.is_empty() {
                        calls.push(Call::new(step, actor, Some(text)));
                        read.add(text, Origin::Result(step));
                    }
                }
                Action::Call(call) => {
                    let by_user = actor == Step::USER;
                    calls.push(Call {
                        by_user,
                        ..Call::of_tool(step, call, &read, &expected)
                    });
                    read.add(call.reply.text().unwrap_or_default(), Origin::Result(step));
                    answer = answer.filter(|_| actor == Step::USER);
                }
            }
        }
        let answer = answer.map(|(step, text, end)| {
            let values = text::values(text).take(MOST_VALUES);
            Answer {
                step,
                text,
                wording: text::wording(text),
                values: values.map(|value| read.find(value, end)).collect(),
            }
        });
        Self {
            run,
            agent: Label::new(agent.unwrap_or(NAMELESS)),
            reason: text::wording(&run.head.reason),
            calls,
            answer,
        }
    }

    /// The step of a call or, past the last call, the step after it.
    pub(super) fn step_of(&self, call: usize) -> usize {
        let after = || self.calls.last().map_or(0, |last| last.step + 1);
        self.calls.get(call).map_or_else(after, |call| call.step)
    }

    /// The step of the answer, or the one at which it is missing.
    pub(super) fn end(&self) -> usize {
        let answer = self.answer.as_ref().map(|answer| answer.step);
        answer
            .unwrap_or(self.run.steps.len())
            .max(self.step_of(usize::MAX).saturating_sub(1))
    }

    pub(super) fn call_at(&self, step: usize) -> Option<&Call<'a>> {
        let found = self.calls.binary_search_by_key(&step, |call| call.step);
        found.ok().map(|index| &self.calls[index])
    }

    /// The values that step `to` has from the result of step `from`.
    pub(super) fn passed(&self, from: usize, to: usize) -> impl Iterator<Item = &str> {
        let arguments = self
            .call_at(to)
            .into_iter()
            .flat_map(|call| &call.arguments);
        let answer = self.answer.iter().filter(move |answer| answer.step == to);
        let used = arguments.flat_map(|argument| &argument.parts);
        used.chain(answer.flat_map(|answer| &answer.values))
            .filter(move |taken| taken.origin == Origin::Result(from))
            .map(|taken| taken.value.as_str())
    }
}

impl<'a> Call<'a> {
    fn new(step: usize, tool: &str, result: Option<&'a str>) -> Self {
        Self {
            step,
            tool: Label::new(tool),
            by_user: false,
            arguments: Vec::new(),
            text: None,
            given: None,
            unparsed: false,
            result,
            got: result.map(text::steady_hash),
            wording: text::wording(result.unwrap_or_default()),
            failed: false,
            unanswered: false,
            expected: Vec::new(),
            fields: OnceCell::new(),
        }
    }

    fn of_tool(step: usize, call: &'a ToolCall, read: &Read, expected: &[(&str, Value)]) -> Self {
        let json = match &call.arguments {
            Arguments::Json(text) => serde_json::from_str(text).unwrap_or_default(),
            _ => Value::Null,
        };
        let fulfils = |&index: &usize| {
            let (tool, wanted) = &expected[index];
            let mut wanted = wanted.as_object().into_iter().flatten();
            *tool == call.tool && wanted.all(|(key, value)| json.get(key) == Some(value))
        };
        Self {
            arguments: arguments(&json, read),
            text: call.arguments.text(),
            given: call.arguments.text().map(text::steady_hash),
            unparsed: matches!(call.arguments, Arguments::Unparsed(_)),
            failed: call.failure != Failure::None,
            unanswered: call.reply == Reply::Missing,
            expected: (0..expected.len()).filter(fulfils).collect(),
            ..Self::new(step, &call.tool, call.reply.text())
        }
    }

    /// The paths in its result if that is JSON, and else the names that start its lines.
    pub(super) fn fields(&self) -> &[Label] {
        self.fields.get_or_init(|| {
            let result = self.result.unwrap_or_default();
            let Ok(json) = serde_json::from_str(result) else {
                let names: BTreeSet<_> = text::line_names(result).take(MOST_VALUES).collect();
                return names.into_iter().map(Label::new).collect();
            };
            let paths = leaves(&json).into_iter().map(|(path, _)| path);
            paths
                .filter(|path| !path.is_empty())
                .map(Label::new)
                .collect()
        })
    }
}

fn expected_calls(run: &Run) -> Vec<(&str, Value)> {
    let calls = run.expected.calls.iter().flatten();
    let parsed = |text| serde_json::from_str(text).unwrap_or_default();
    calls
        .map(|call| (call.tool.as_str(), parsed(&call.arguments)))
        .collect()
}

fn arguments(json: &Value, read: &Read) -> Vec<Argument> {
    let argument = |(name, values): (String, Vec<&Value>)| {
        let shown = |value: &&Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let texts: Vec<_> = values.iter().map(shown).collect();
        let whole = texts.join(", ");
        let form = match values[0] {
            Value::String(text) => text::form(text),
            Value::Number(_) => "a number".to_owned(),
            Value::Bool(_) => "true or false".to_owned(),
            empty => empty.to_string(),
        };
        let is_followed = |text: &&String| (SHORTEST_VALUE..=LONGEST_VALUE).contains(&text.len());
        let followed = texts.iter().filter(is_followed).take(MOST_VALUES);
        Argument {
            setting: Label::new(format!("{name} = {}", excerpt(&whole, LONGEST_VALUE))),
            value: text::steady_hash(&whole),
            form: Label::new(format!("{name} as {form}")),
            parts: followed
                .map(|text| read.find(text, read.text.len()))
                .collect(),
            name: Label::new(name),
        }
    };
    let named = leaves(json)
        .into_iter()
        .filter(|(path, _)| !path.is_empty());
    named.map(argument).collect()
}

/// The plain values of a document, by path. The items of a list share one.
pub(crate) fn leaves(json: &Value) -> Vec<(String, Vec<&Value>)> {
    let mut found: Vec<(String, Vec<&Value>)> = Vec::new();
    let mut open = vec![(String::new(), json)];
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(map) if !map.is_empty() => {
                let dot = if path.is_empty() { "" } else { "." };
                let member = |(key, value)| (format!("{path}{dot}{key}"), value);
                open.extend(map.iter().rev().map(member));
            }
            Value::Array(list) if !list.is_empty() => {
                open.extend(list.iter().rev().map(|item| (format!("{path}[]"), item)));
            }
            _ => match found.iter().position(|(known, _)| *known == path) {
                Some(known) => found[known].1.push(value),
                None if found.len() < MOST_VALUES => found.push((path, vec![value])),
                None => {}
            },
        }
    }
    found
}

/// All that the agent has read so far, in lower case.
#[derive(Default)]
struct Read {
    text: Vec<u8>,
    /// Where each piece ends, and what it was.
    pieces: Vec<(usize, Origin)>,
}

impl Read {
    fn add(&mut self, text: &str, origin: Origin) {
        self.text
            .extend(text.bytes().map(|byte| byte.to_ascii_lowercase()));
        self.text.push(0);
        self.pieces.push((self.text.len(), origin));
    }

    /// Looks for a value in what was read before `end`: at the start, and in the latest part.
    fn find(&self, value: &str, end: usize) -> Taken {
        let wanted = value.to_ascii_lowercase();
        let search = |start: usize, end: usize| {
            memmem::find(&self.text[start..end], wanted.as_bytes()).map(|at| start + at)
        };
        let head = end.min(SEARCHED_BYTES / 2);
        let tail = end.saturating_sub(SEARCHED_BYTES / 2);
        let found = search(0, head).or_else(|| search(tail, end).filter(|_| head < end));
        let piece = |at| self.pieces[self.pieces.partition_point(|&(end, _)| end <= at)].1;
        Taken {
            value: value.to_owned(),
            origin: found.map_or(Origin::Nowhere, piece),
        }
    }
}
