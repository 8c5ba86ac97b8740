//! Arguments that nothing supports, and the results that should have supported them.

use foldhash::HashSet;
use serde_json::Value;
use tracewhy_agents::index::{Call, Role, Turn, leaves};
use tracewhy_model::run::ExpectedCall;

use super::results::UNUSABLE;
use super::{Input, mentions, of_role, quote};
use crate::attribution::flow::{Flow, Passed};
use crate::attribution::signal::{Marks, Signal, signals};
use crate::attribution::terms::{key, terms};

/// Verbs in the name of a tool that only reads.
const READING: &[&str] = &[
    "get", "list", "search", "find", "read", "check", "look", "fetch", "query", "view", "show",
    "describe", "calc", "think", "count",
];
pub(super) const UNKNOWN: &[&str] = &["found", "exist", "unknown", "invalid", "no such"];
/// How an error says that there is no such tool.
const NO_TOOL: &[&str] = &[
    "unknown tool",
    "unknown function",
    "no such tool",
    "invalid tool",
    "not a valid tool",
    "tool not found",
];
/// How an error says that a call is ill-formed, and what it calls the call's parts.
const ILL_FORMED: &[&str] = &[
    "missing",
    "required",
    "invalid",
    "unexpected",
    "unknown",
    "validation",
    "must be",
];
const ARGUMENT: &[&str] = &["argument", "parameter", "field", "property"];
/// A larger result is not parsed to compare it with its call.
const PARSED_BYTES: usize = 64 << 10;

signals! {
    /// It passes a value that nothing earlier gave.
    UNSUPPORTED = "unsupported_argument", Error, 0.3;
    /// That value is an id, which cannot be worked out.
    UNSUPPORTED_ID = "unsupported_id", Error, 0.3;
    /// It is nearly one that was given.
    ALTERED = "altered_value", Error, 0.3;
    /// It is only a number or a date, which may have been worked out.
    WORKED_OUT = "worked_out", Context, -0.3;
    /// Such a value is then refused, finds nothing, or is not the one that comes back.
    REJECTED = "rejected_argument", Error, 2.9;
    /// Such a value is no id, and the call finds nothing.
    IN_VAIN = "fruitless_argument", Error, 2.8;
    /// Such a value comes back in a sound result.
    CONFIRMED = "confirmed", Context, -0.2;
    /// Its arguments are not JSON.
    UNPARSED = "unparsed_arguments", Error, 3.0;
    /// Its call fails.
    CALL_FAILS = "failing_call", Error, 0.3;
    /// Its code fails, or prints nothing.
    CODE_FAILS = "failing_code", Error, 1.1;
    /// It repeats an earlier call or message.
    REPEAT = "repeat", Error, 0.3;
    /// Its tool is not named as one that only reads.
    CHANGES_STATE = "changes_state", Context, 0.7;
    /// It changes state in a way that the task does not expect.
    UNEXPECTED = "unexpected_call", Error, 3.0;
    /// It ends the run with an expected change not made.
    OMITS_EXPECTED = "omits_expected", Error, 2.5;
    /// It is about another thing than was asked for.
    MISMATCH = "mismatched_result", Error, 1.1;
    /// After it, the agent passes an id that it did not give.
    GAP = "missing_value", Error, 1.5;
    /// It is the source of an id that a later call is refused for.
    BAD_SOURCE = "rejected_value", Error, 1.4;
    /// A later call succeeds with an id that it has slightly otherwise.
    CONTRADICTED = "contradicted_result", Error, 1.4;
    /// Its own call was at fault.
    PROVOKED = "provoked", Context, -1.0;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let &Input {
        run, turns, flow, ..
    } = input;
    let mut made = HashSet::default();
    // The latest result without use, until an id that nothing gave is put down to it.
    let mut unusable = None;
    for (index, turn) in turns.iter().enumerate() {
        if let Some(asker) = turn.asker {
            answer(turns, flow, [asker, index], marks);
            unusable = marks.any(index, UNUSABLE).then_some(index).or(unusable);
        }
        for call in turn.calls.iter().filter(|_| turn.role == Role::Act) {
            let tool = call.name();
            if call.text.is_some() && !made.insert(call.request()) {
                let reason = format!("it repeats a call to {tool}");
                marks.add(index, Signal::REPEAT, reason);
            }
            if call.unparsed {
                let reason = format!("its arguments for {tool} are not JSON");
                marks.add(index, Signal::UNPARSED, reason);
            }
            if let Some(name) = blank_id(call) {
                let reason = format!("it passes {tool} an empty {name}");
                marks.add(index, Signal::UNSUPPORTED, reason);
                marks.add(index, Signal::UNSUPPORTED_ID, "");
            }
            if changes_state(tool) && !call.by_user {
                let reason = format!("it acts through {tool}");
                marks.add(index, Signal::CHANGES_STATE, reason);
            }
        }
        let unknown = flow.passed[index]
            .iter()
            .rev()
            .filter(|it| it.origin.is_none());
        if let Some(passed) = unknown.max_by_key(|it| (it.is_id, it.like.is_some(), !is_number(it)))
        {
            unsupported(index, passed, marks);
            if let Some(source) = unusable.take_if(|_| passed.is_id) {
                let reason = format!(
                    "step {} then passes {}, which no result gave",
                    turn.position,
                    quote(&passed.value)
                );
                marks.add(source, Signal::GAP, reason);
            }
        }
    }
    if let Some(expected) = &run.expected.calls {
        against_expected(turns, expected, marks);
    }
}

fn blank_id(call: &Call<'_>) -> Option<String> {
    let is_id = |name: &str| name == "id" || name.ends_with("_id") || name.ends_with("Id");
    let mut members = call.json().as_object()?.iter();
    members
        .find(|(name, value)| is_id(name) && *value == "")
        .map(|(name, _)| name.clone())
}

fn is_number(passed: &Passed<'_>) -> bool {
    passed.value.starts_with(char::is_numeric)
}

fn unsupported(index: usize, passed: &Passed<'_>, marks: &mut Marks) {
    let Passed {
        call, name, value, ..
    } = passed;
    let reason = format!(
        "it passes {} to {} as {name}, which nothing earlier gave",
        quote(value),
        call.name()
    );
    marks.add(index, Signal::UNSUPPORTED, reason);
    if passed.is_id {
        marks.add(index, Signal::UNSUPPORTED_ID, "");
    } else if is_number(passed) {
        marks.add(index, Signal::WORKED_OUT, "");
    }
    if let Some((like, _)) = passed.like {
        let reason = format!("the run had {}, not {}", quote(like), quote(value));
        marks.add(index, Signal::ALTERED, reason);
    }
}

/// What a result says of its call's arguments, and of where they came from.
fn answer(turns: &[Turn<'_>], flow: &Flow<'_>, [act, index]: [usize; 2], marks: &mut Marks) {
    let result = &turns[index];
    let (tool, step) = (result.tool().unwrap_or_default(), result.position);
    let is_unusable = marks.any(index, &[Signal::FAILS, Signal::EMPTY]);
    let open = result
        .calls
        .first()
        .filter(|_| is_unusable && !marks.has(index, Signal::RECOVERED));
    if let Some(fault) = open.and_then(|call| misuse(call, result.text)) {
        let reason = format!("{fault}, and gets {} at step {step}", quote(result.text));
        marks.add(act, Signal::REJECTED, reason);
        marks.add(index, Signal::PROVOKED, "");
    }
    if result.calls.is_empty() && (result.failed || is_unusable) {
        let outcome = if result.failed {
            "fails"
        } else {
            "gives nothing"
        };
        let reason = format!("its code {outcome} at step {step}");
        marks.add(act, Signal::CODE_FAILS, reason);
    } else if result.failed {
        let reason = format!("{tool} then fails at step {step}");
        marks.add(act, Signal::CALL_FAILS, reason);
    }
    let finds_nothing = is_unusable && (!result.failed || mentions(result.text, UNKNOWN).is_some());
    let is_own = |it: &&Passed<'_>| result.calls.iter().any(|&call| std::ptr::eq(call, it.call));
    let own: Vec<_> = flow.passed[act].iter().filter(is_own).collect();
    if own.is_empty() {
        return;
    }
    let held: HashSet<_> = terms(result.text).map(key).collect();
    let mut json = None;
    for passed in own {
        let (is_echoed, value) = (held.contains(&key(&passed.value)), quote(&passed.value));
        let is_other = !is_echoed
            && !is_unusable
            && passed.is_id
            && has_member(
                json.get_or_insert_with(|| parsed(result.text)),
                &passed.name,
            );
        let has_the_like = !is_echoed
            && !is_unusable
            && passed
                .like
                .is_some_and(|(like, _)| held.contains(&key(like)));
        let is_distinct = passed.is_id || passed.like.is_some();
        match passed.origin {
            None if is_other
                || has_the_like
                || finds_nothing && is_distinct
                || is_unusable && is_echoed =>
            {
                let answer = match (is_unusable, result.failed) {
                    (false, _) => "returns something other than",
                    (true, false) => "gives nothing for",
                    (true, true) => "refuses",
                };
                let reason = format!("{tool} {answer} {value} at step {step}");
                marks.add(act, Signal::REJECTED, reason);
                marks.add(index, Signal::PROVOKED, "");
            }
            None if finds_nothing => marks.add(
                act,
                Signal::IN_VAIN,
                format!("{tool} gives nothing for {value} at step {step}"),
            ),
            None if !is_unusable => {
                marks.graded(act, Signal::CONFIRMED, f64::from(u8::from(is_echoed)), "");
                let source = passed
                    .like
                    .filter(|&(_, at)| turns.get(at).is_some_and(|it| it.role == Role::Result));
                if let Some((like, source)) = source.filter(|(like, _)| {
                    passed.is_id && is_echoed && !held.contains(&key(like)) && !flow.is_passed(like)
                }) {
                    let reason = format!("it has {}, where step {step} has {value}", quote(like));
                    marks.add(source, Signal::CONTRADICTED, reason);
                }
            }
            Some(source)
                if finds_nothing
                    && is_echoed
                    && passed.is_id
                    && turns.get(source).is_some_and(|it| it.role != Role::User) =>
            {
                let reason =
                    format!("it is the source of {value}, which {tool} refuses at step {step}");
                marks.add(source, Signal::BAD_SOURCE, reason);
                marks.add(index, Signal::PROVOKED, "");
            }
            Some(_) if is_other => {
                let reason = format!(
                    "{tool} was asked for {value}, and returns another {}",
                    passed.name
                );
                marks.add(index, Signal::MISMATCH, reason);
            }
            _ => {}
        }
    }
}

/// What is wrong with a call, if the result that it got in vain shows that the call was at fault.
fn misuse(call: &Call<'_>, result: &str) -> Option<String> {
    let (tool, given) = (call.name(), call.text.map(|_| call.json())?);
    let says = |phrases| mentions(result, phrases).is_some();
    let named = |name: &str| terms(result).any(|term| term == name);
    let members = || given.as_object().into_iter().flatten();
    if says(NO_TOOL) {
        return Some(format!("it calls {tool}, which is not an available tool"));
    }
    if says(ILL_FORMED) {
        if let Some((name, _)) =
            members().find(|(name, _)| named(name) && (says(ARGUMENT) || says(&["value"])))
        {
            return Some(format!("it passes {tool} a {name} that is refused"));
        }
        if says(ARGUMENT) {
            return Some(format!("its arguments do not fit {tool}"));
        }
    }
    let is_blank = |value: &Value| value.as_str().is_some_and(|text| text.trim().is_empty());
    let (name, _) = members()
        .find(|(name, value)| is_blank(value) && (named(name) || members().count() == 1))?;
    Some(format!("it passes {tool} an empty {name}"))
}

fn parsed(text: &str) -> Value {
    let text = Some(text).filter(|text| text.len() <= PARSED_BYTES);
    text.and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

fn has_member(json: &Value, name: &str) -> bool {
    json.is_object() && leaves(json).iter().any(|(path, _)| path == name)
}

pub(super) fn changes_state(tool: &str) -> bool {
    let name = tool.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    !words.any(|word| READING.iter().any(|verb| word.starts_with(verb)))
}

/// Expected calls are one valid path, so only those that change state are held against a run.
fn against_expected(turns: &[Turn<'_>], expected: &[ExpectedCall], marks: &mut Marks) {
    let acts = of_role(turns, Role::Act);
    let mut called = HashSet::default();
    for (index, call) in acts
        .clone()
        .flat_map(|(index, turn)| turn.calls.iter().map(move |call| (index, call)))
    {
        called.insert(call.name());
        let is_judged =
            marks.has(index, Signal::CHANGES_STATE) && changes_state(call.name()) && !call.failed;
        if is_judged && call.text.is_some() && call.expected().is_empty() {
            let reason = match expected.iter().any(|wanted| wanted.tool == call.name()) {
                true => format!(
                    "it calls {} with other arguments than the task expects",
                    call.name()
                ),
                false => format!("it calls {}, which the task does not expect", call.name()),
            };
            marks.add(index, Signal::UNEXPECTED, reason);
        }
    }
    let mut tools = expected.iter().map(|wanted| wanted.tool.as_str());
    let omitted = tools.find(|tool| changes_state(tool) && !called.contains(tool));
    if let Some((tool, (last, _))) = omitted.zip(acts.clone().next_back()) {
        let reason = format!("it ends the run without the expected call to {tool}");
        marks.add(last, Signal::OMITS_EXPECTED, reason);
    }
}
