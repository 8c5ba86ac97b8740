//! Inspect's logs: a header about the eval, and a sample for each task and epoch.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Part, ToolResult, ToolUse, error_text, messages_in, usage};
use tracewhy_input::Damage;
use tracewhy_model::run::{Ending, Setup, Usage};

use super::Format;
use super::inspect_scores::Scoring;
use crate::context::Context;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::record::Record;
use crate::roles::Role;
use crate::{ModelCall, TracedStep, labels, outcome, setup};

const ATTACHMENT: &str = "attachment://";

pub(super) static FORMAT: Format =
    Format::new("Inspect", |record, _| is_log(&record.head), read_log);

fn read_log(record: Record<'_>, entry: &mut Entry<'_>) {
    let log = Log::new(&record.head);
    entry.each_item(&record, |sample, entry| {
        let sample = sample.whole();
        match log.read(&sample, entry.context) {
            Ok(draft) => entry.emit(draft, &sample),
            Err(why) => entry.damage(why),
        }
    });
    if let Some(why) = log.why_unfinished().filter(|_| !entry.is_cut()) {
        entry.damage(why);
    }
}

pub(crate) fn is_log(record: &Value) -> bool {
    record.any(&["eval"]).has("task") && record.has("version")
}

/// What all samples share.
pub(crate) struct Log {
    task: String,
    status: String,
    scoring: Scoring,
    setup: Setup,
}

impl Log {
    pub(crate) fn new(header: &Value) -> Self {
        let (eval, plan) = (&header["eval"], &header["plan"]);
        let mut setup = Setup {
            model: eval["model"].label(),
            ..Setup::default()
        };
        for settings in [
            &plan["config"],
            &eval["model_generate_config"],
            &eval["model_args"],
            &eval["task_args"],
        ] {
            setup::add_parameters(&mut setup, settings);
        }
        for (name, value) in eval["config"]
            .entries()
            .filter(|(name, _)| name.ends_with("_limit"))
        {
            setup::add_parameter(&mut setup, name, value);
        }
        let solvers: Vec<_> = plan["steps"]
            .items()
            .iter()
            .map(|step| step["solver"].str())
            .collect();
        if !solvers.is_empty() {
            setup.parameters.insert("solver".into(), solvers.join(", "));
        }
        Self {
            task: eval["task"].label(),
            status: header["status"].label(),
            scoring: Scoring::new(header),
            setup,
        }
    }

    /// Why samples may be missing, if the eval did not run to its end.
    pub(crate) fn why_unfinished(&self) -> Option<Damage> {
        let status = if self.status.is_empty() {
            "started"
        } else {
            &self.status
        };
        (status != "success")
            .then(|| format!("the eval's status is `{status}`, so samples may be missing"))
    }

    pub(crate) fn read(&self, sample: &Value, context: &Context<'_>) -> Result<Draft, Damage> {
        let roles = &context.roles;
        if sample["id"].label().is_empty() {
            return Err("the sample has no id".into());
        }
        let resolve = |value: &Value| resolved(value, &sample["attachments"]);
        let mut draft = Draft::new(context);
        draft.run.setup = self.setup.clone();
        draft.set_task(&self.task, sample["id"].label());
        draft.set_field("eval", &self.task.as_str().into());
        let events = Events::new(
            sample
                .get("events")
                .unwrap_or(&sample["transcript"]["events"])
                .items(),
        );
        if let Some(recorder) = &mut draft.recorder {
            recorder.lists_calls = events.solving.iter().any(|event| event["event"] == "model");
        }
        let messages = resolve(&sample["messages"]);
        let messages = messages.items();
        let mut delegated = events.delegated_calls(messages);
        for (position, value) in messages.iter().enumerate() {
            let parts = Message::parse(value)
                .map(|message| message.parts)
                .unwrap_or_default();
            draft.add_value(position, value);
            for part in parts {
                let Part::Call(ToolUse { id, .. }) = part else {
                    continue;
                };
                for (actor, event) in delegated.remove(id.as_str()).unwrap_or_default() {
                    add_event(&mut draft, position, actor, &resolve(event));
                }
            }
        }
        for (actor, event) in delegated.remove("").unwrap_or_default() {
            add_event(
                &mut draft,
                messages.len().saturating_sub(1),
                actor,
                &resolve(event),
            );
        }
        if draft.recorder.is_some() {
            record_events(&mut draft, events.solving, sample);
        }
        draft.open_with(0, resolve(&sample["input"]).str());
        if let Some(first) = events
            .solving
            .iter()
            .find(|event| event["event"] == "model")
        {
            setup::add_tools(&mut draft.run.setup, &resolve(&first["tools"]));
        }

        self.scoring.read(sample, &mut draft);
        draft.are_fields_inputs = true;
        let is_unchosen = |_: &_| roles.name(Role::Score).is_none();
        (draft.unchecked).extend(self.scoring.other_metric.clone().filter(is_unchosen));
        draft.run.expected.answers = labels::answers(&sample["target"]);
        draft.run.expected.calls =
            labels::expected_calls(sample["metadata"].any(&["expected_calls", "expected_tools"]));
        labels::add_fields(
            &mut draft,
            sample["metadata"]
                .entries()
                .map(|(key, value)| (key.as_str(), value)),
            roles,
        );

        let head = &mut draft.run.head;
        head.eval.clone_from(&self.task);
        head.id = sample["uuid"].label();
        head.trial = sample["epoch"].label();
        head.usage = Usage {
            seconds: sample["total_time"].number(),
            ..events.usage(&sample["model_usage"])
        };
        outcome::end_with_error(head, &error_text(&sample["error"]));
        if let Some(limit) = sample.get("limit").filter(|limit| limit.is_set()) {
            let reason = format!("{} limit {}", limit["type"].str(), limit["limit"].text());
            outcome::end(head, Ending::Limit, &reason);
        }
        Ok(draft)
    }
}

/// Keeps the events of the solver, which have the requests and the times that the messages lack.
fn record_events(draft: &mut Draft, events: &[Value], sample: &Value) {
    let resolve = |value: &Value| resolved(value, &sample["attachments"]);
    let pool = sample["events_data"]["messages"].items();
    for event in events {
        let awaiting = |traced: &TracedStep| {
            traced.call_id == event["id"].str() && traced.step.call().is_some()
        };
        let mut steps = (0..draft.run.steps.len())
            .filter(|&step| event["event"] == "tool" && awaiting(&draft.run.steps[step]));
        let (is_call, step) = (
            steps.clone().next().is_some(),
            steps.find(|&step| draft.run.steps[step].execution.is_none()),
        );
        if is_call && step.is_none() {
            continue;
        }
        let event = resolve(event);
        draft.enter(&event);
        if let Some(step) = step {
            draft.run.steps[step].execution = draft.current_event();
        } else if event["event"] == "model" {
            // A request is written in place, or as ranges of a pool that the sample's events share.
            let range =
                |range: &Value| pool.get(range[0].count()? as usize..range[1].count()? as usize);
            let pooled = event["input_refs"]
                .items()
                .iter()
                .filter_map(range)
                .flatten();
            let sent = event["input"].items().iter().chain(pooled);
            let sent = Some(
                sent.filter_map(|message| Message::parse(&resolve(message)))
                    .collect(),
            );
            draft.record_call(
                ModelCall {
                    sent,
                    ..ModelCall::of(&event)
                },
                messages_in(&event["output"]),
            );
        }
    }
}

fn add_event(draft: &mut Draft, position: usize, actor: &str, event: &Value) {
    draft.enter(event);
    let step = draft.push_call(position, actor, ToolUse::parse(event));
    draft.run.steps[step].execution = draft.current_event();
    draft.reply(step, position, ToolResult::parse(event));
}

/// `value` with the long texts that were moved out of it.
fn resolved(value: &Value, attachments: &Value) -> Value {
    match value {
        Value::String(text) => {
            let attached = text
                .strip_prefix(ATTACHMENT)
                .and_then(|key| attachments.get(key));
            attached.unwrap_or(value).clone()
        }
        Value::Array(items) => items
            .iter()
            .map(|item| resolved(item, attachments))
            .collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, item)| (key, resolved(item, attachments)))
            .collect(),
        other => other.clone(),
    }
}

/// A sample's events before and after the scorers start.
struct Events<'a> {
    solving: &'a [Value],
    scoring: &'a [Value],
}

impl<'a> Events<'a> {
    fn new(events: &'a [Value]) -> Self {
        let first_scorer = events.iter().position(|event| event["type"] == "scorers");
        let first_scorer =
            first_scorer.or_else(|| events.iter().position(|event| event["type"] == "scorer"));
        let (solving, scoring) = events.split_at(first_scorer.unwrap_or(events.len()));
        Self { solving, scoring }
    }

    /// What all models used, less the graders' share.
    fn usage(&self, by_model: &Value) -> Usage {
        let of = |events: &[Value]| {
            usage::total(
                events
                    .iter()
                    .map(|event| usage::parse(&event["output"]["usage"])),
            )
        };
        let all = usage::total(by_model.entries().map(|(_, usage)| usage::parse(usage)));
        let graders = of(self.scoring);
        let less =
            |all: Option<u64>, part: Option<u64>| Some(all?.saturating_sub(part.unwrap_or(0)));
        let stated = Usage {
            input_tokens: less(all.input_tokens, graders.input_tokens),
            cached_tokens: less(all.cached_tokens, graders.cached_tokens),
            output_tokens: less(all.output_tokens, graders.output_tokens),
            cost: all.cost.map(|cost| cost - graders.cost.unwrap_or(0.0)),
            seconds: None,
        };
        usage::or(stated, of(self.solving))
    }

    /// Calls that only the events have, such as a sub-agent's, each with the agent that made it.
    /// They are listed under the id of the last call before them that `messages` have.
    fn delegated_calls(&self, messages: &[Value]) -> HashMap<&'a str, Vec<(&'a str, &'a Value)>> {
        let calls = messages
            .iter()
            .flat_map(|message| message["tool_calls"].items());
        let answered = messages.iter().map(|message| message["tool_call_id"].str());
        let known: HashSet<_> = calls.map(|call| call["id"].str()).chain(answered).collect();
        let mut agents = HashMap::new();
        let mut delegated: HashMap<_, Vec<_>> = HashMap::new();
        let mut last_known = "";
        let mut waiting: Vec<_> = self.solving.iter().rev().collect();
        while let Some(event) = waiting.pop() {
            let id = event["id"].str();
            let agent_of = |key: &str| agents.get(event[key].str()).copied().unwrap_or("");
            match event["event"].str() {
                "span_begin" => {
                    let own = (event["type"] == "agent").then(|| event["name"].str());
                    agents.insert(id, own.unwrap_or_else(|| agent_of("parent_id")));
                }
                "tool" if known.contains(id) => last_known = id,
                "tool" => delegated
                    .entry(last_known)
                    .or_default()
                    .push((agent_of("span_id"), event)),
                _ => {}
            }
            // Older logs nest a sub-agent's events in the call that started it.
            waiting.extend(event["events"].items().iter().rev());
        }
        delegated
    }
}
