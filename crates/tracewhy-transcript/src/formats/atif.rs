//! Harbor's Agent Trajectory Interchange Format.

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Part, Speaker, ToolResult, ToolUse, result_text, usage};
use tracewhy_input::Source;
use tracewhy_model::run::{Reply, Step};

use super::{Format, harbor};
use crate::context::Context;
use crate::draft::Draft;
use crate::entry::Entry;
use crate::fragments::Fragment;
use crate::record::Record;
use crate::roles::Labels;
use crate::{labels, locked, setup, spill_buffer};

pub(super) static FORMAT: Format = Format::new(
    "Harbor and ATIF",
    |record, _| is_trajectory(&record.head),
    defer,
)
.assembled_by(assemble);

/// A trajectory waits, since another may continue it or refer to it, and a Harbor trial may score it.
fn defer(record: Record<'_>, entry: &mut Entry<'_>) {
    let (trajectory, source, context) = (record.whole(), entry.source(), entry.context);
    let folder = source.shown.parent().unwrap_or(&source.shown);
    locked(&context.delegated).extend(delegated(&trajectory).map(|path| folder.join(path)));
    let key = match context.trials.folder(source) {
        Some(trial) => spill_buffer::key(trial),
        None => spill_buffer::key((
            folder,
            part(source).0,
            entry.frame.list,
            entry.origin().rank,
        )),
    };
    entry.defer(&FORMAT, key, &trajectory);
}

fn assemble(context: &Context<'_>, mut group: Vec<Fragment>) {
    let source = |fragment: &Fragment| context.source(fragment.origin.source);
    if matches!(&group[..], [only] if locked(&context.delegated).contains(&source(only).shown)) {
        return;
    }
    group.sort_by_key(|fragment| (fragment.is_outcome, part(source(fragment)).1));
    let origin = group[0].origin;
    let trial = group.pop_if(|last| last.is_outcome);
    let mut draft = read(
        &Vec::from_iter(group.iter().map(|part| &part.record)),
        context,
    );
    match trial {
        Some(trial) => {
            harbor::complete(&mut draft, &trial.record);
            Fragment { origin, ..trial }.emit(context, draft, &group);
        }
        None => group[0].emit(context, draft, &group),
    }
}

fn is_trajectory(record: &Value) -> bool {
    record.any(&["schema_version"]).str().starts_with("ATIF")
}

/// A file's name without its `.cont-N`, and that number. The first part of a run has 0.
pub(crate) fn part(source: &Source) -> (String, u32) {
    let name = source
        .shown
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let numbered = name.rsplit_once(".cont-").and_then(|(stem, rest)| {
        let (number, extension) = rest.split_once('.')?;
        Some((format!("{stem}.{extension}"), number.parse().ok()?))
    });
    numbered.unwrap_or_else(|| (name.into(), 0))
}

fn results(step: &Value) -> &[Value] {
    step["observation"]["results"].items()
}

/// The paths of the trajectories of the sub-agents that a trajectory started.
fn delegated(record: &Value) -> impl Iterator<Item = &str> {
    let results = record["steps"].items().iter().flat_map(results);
    let references = results.flat_map(|result| result["subagent_trajectory_ref"].items());
    references.filter_map(|reference| reference["trajectory_path"].as_str())
}

/// One run from its trajectory and the continuations of that, in order.
fn read(parts: &[&Value], context: &Context<'_>) -> Draft {
    let mut draft = Draft::new(context);
    let (Some(first), Some(last)) = (parts.first(), parts.last()) else {
        return draft;
    };
    let steps = parts
        .iter()
        .enumerate()
        .flat_map(|(part, record)| record["steps"].items().iter().map(move |step| (part, step)));
    let mut metrics = Vec::new();
    for (position, (part, step)) in steps.enumerate() {
        let is_copy = step["is_copied_context"].is_set();
        // Without the part that it continues, a copy is all that says what the task was.
        if !is_copy || part == 0 && step["source"] != "agent" {
            add_step(&mut draft, position, step);
        }
        metrics
            .extend((!is_copy && step["metrics"].is_set()).then(|| usage::parse(&step["metrics"])));
    }
    let (agent, setup) = (&first["agent"], &mut draft.run.setup);
    setup.agent = agent["name"].label();
    setup::add_request(setup, agent);
    setup::add_parameter(setup, "version", &agent["version"]);
    setup::add_parameters(setup, &agent["extra"]);
    // The last part's totals cover the parts before it, and sub-agents too.
    draft.run.head.usage = usage::or(
        usage::parse(&last["final_metrics"]),
        usage::of_calls(metrics),
    );
    labels::apply_usual(&mut draft, &Labels::new(first), &context.roles);
    let extra = first["extra"]
        .entries()
        .map(|(key, value)| (key.as_str(), value));
    labels::add_fields(&mut draft, extra, &context.roles);
    draft
}

fn add_step(draft: &mut Draft, position: usize, step: &Value) {
    let text = result_text(&step["message"]);
    draft.enter(step);
    draft.record(|| {
        let speaker = match step["source"].str() {
            "system" => Speaker::System,
            "user" => Speaker::User,
            _ => Speaker::Agent,
        };
        let calls = step["tool_calls"]
            .items()
            .iter()
            .map(|call| Part::Call(ToolUse::parse(call)));
        Message::new(
            speaker,
            [Part::Text(text.clone())]
                .into_iter()
                .chain(calls)
                .collect(),
        )
    });
    for result in results(step) {
        let id = || result["source_call_id"].label();
        draft.record(|| {
            Message::new(
                Speaker::Tool,
                vec![Part::Result(ToolResult {
                    id: id(),
                    ..ToolResult::parse(result)
                })],
            )
        });
    }
    match step["source"].str() {
        "system" if draft.run.steps.is_empty() => return draft.instruct(&text),
        "system" => return,
        "user" => draft.say(position, Step::USER, &text),
        _ => draft.say(position, "", &text),
    }
    let requests = step["tool_calls"].items().iter().map(ToolUse::parse);
    let mut open: Vec<_> = requests
        .map(|request| (request.id.clone(), draft.push_call(position, "", request)))
        .collect();
    let (named, unnamed): (Vec<_>, Vec<_>) = results(step)
        .iter()
        .partition(|result| result["source_call_id"].is_set());
    let mut others = Vec::new();
    for result in named {
        match open
            .iter()
            .position(|(id, _)| *id == result["source_call_id"].label())
        {
            Some(index) => draft.reply(open.remove(index).1, position, ToolResult::parse(result)),
            None => others.push(result),
        }
    }
    others.extend(unnamed);
    // One observation may answer several calls, as a terminal's screen does. It follows the last.
    while !others.is_empty() && open.len() > others.len() {
        let response = ToolResult {
            reply: Reply::Unrecorded,
            ..ToolResult::default()
        };
        draft.reply(open.remove(0).1, position, response);
    }
    let mut open = open.into_iter();
    for result in others {
        match open.next() {
            Some((_, call)) => draft.reply(call, position, ToolResult::parse(result)),
            // Without tool calling, the model is shown an observation as the user's turn.
            None => draft.say(position, Step::USER, &result_text(&result["content"])),
        }
    }
}
