//! The trajectories of SWE-agent and of mini-swe-agent. They hold no score: a patch that was
//! submitted need not solve its task.

use serde_json::Value;
use tracewhy_chat::value::{Json, squeezed};
use tracewhy_chat::{Kept, Message, Part, Speaker, ToolResult, ToolUse, usage};
use tracewhy_input::Source;
use tracewhy_model::run::{Ending, Reply, Step};

use super::Format;
use crate::context::Context;
use crate::draft::Draft;
use crate::{outcome, setup};

/// The only tool of mini-swe-agent.
const SHELL: &str = "bash";
/// Parts of the statuses of runs that were stopped for their cost, context, time or bad replies.
const LIMITS: &[&str] = &[
    "exitcost",
    "exitcontext",
    "exitformat",
    "exittotalexecutiontime",
];

pub(super) static FORMAT: Format = Format::new(
    "SWE-agent",
    |record, _| is_run(&record.head),
    |record, entry| {
        let source = entry.source();
        entry.whole(record, |record, context| read(record, source, context));
    },
);

fn is_run(record: &Value) -> bool {
    let is_full = record.any(&["trajectory"]).is_array()
        && (record.has("environment") || record.any(&["info"]).has("model_stats"));
    is_full
        && (record["trajectory"][0].has("action") || record.has("history") || record.has("info"))
        || record
            .any(&["trajectory_format"])
            .str()
            .starts_with("mini-swe-agent")
        || record.any(&["info"]).has("mini_version")
}

fn read(record: &Value, source: &Source, context: &Context<'_>) -> Draft {
    let mut draft = Draft::new(context);
    match record["trajectory"].as_array() {
        Some(steps) => add_trajectory(&mut draft, steps, record["history"].items()),
        None => add_messages(&mut draft, record["messages"].items()),
    }
    let name = source
        .shown
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let named = name
        .rsplit_once(".traj")
        .map(|(instance, _)| instance.into());
    let stated = record["instance_id"].as_str().map(Into::into);
    draft.set_task("", stated.or(named).unwrap_or_default());

    let (info, replay) = (&record["info"], record["replay_config"].decoded());
    let setup = &mut draft.run.setup;
    for model in [&replay["agent"]["model"], &info["config"]["model"]] {
        setup::add_request(setup, model);
        setup::add_parameters(setup, &model["model_kwargs"]);
        if setup.model.is_empty() {
            setup.model = model["name"].label();
        }
    }
    for (name, value) in info["config"]["agent"]
        .entries()
        .filter(|(name, _)| name.ends_with("_limit"))
    {
        setup::add_parameter(setup, name, value);
    }
    let head = &mut draft.run.head;
    let replies = record["messages"]
        .items()
        .iter()
        .map(|message| &message["extra"]["response"]["usage"]);
    head.usage = usage::or(
        usage::parse(&info["model_stats"]),
        usage::total(replies.map(usage::parse)),
    );
    let status = info["exit_status"].str();
    match squeezed(status).as_str() {
        "" => head.ending = Ending::CutOff,
        words if LIMITS.iter().any(|limit| words.contains(limit)) => {
            outcome::end(head, Ending::Limit, status)
        }
        "submitted" | "exitcommand" | "exitforfeit" => {}
        _ => outcome::end_with_error(head, status),
    }
    draft
}

fn add_trajectory(draft: &mut Draft, steps: &[Value], history: &[Value]) {
    let said = history
        .iter()
        .filter(|message| !message["is_demo"].is_set());
    let said = said.filter_map(|value| Some((value, Message::parse(value)?)));
    for (value, message) in said.take_while(|(_, message)| message.speaker != Speaker::Agent) {
        draft.enter(value);
        draft.add(0, message);
    }
    for (position, step) in steps.iter().enumerate() {
        draft.enter(step);
        draft.record(|| Message::saying(Speaker::Agent, step.any(&["response", "thought"]).str()));
        draft.record(|| Message::saying(Speaker::User, step["observation"].text()));
        draft.say(position, "", step["thought"].str());
        let action = step["action"].str().trim();
        if let Some(tool) = action.split_whitespace().next() {
            let call = draft.push_call(position, "", command(tool, action));
            let reply = Reply::Text(step["observation"].text());
            draft.reply(
                call,
                position,
                ToolResult {
                    reply,
                    ..ToolResult::default()
                },
            );
        }
    }
}

fn command(tool: &str, text: &str) -> ToolUse {
    let arguments = Kept::of(Some(&Value::from_iter([("command", text)])));
    ToolUse {
        tool: tool.into(),
        arguments,
        ..ToolUse::default()
    }
}

/// Without tool calling, a command is a block in the reply, and its output is the user's next turn.
fn add_messages(draft: &mut Draft, messages: &[Value]) {
    let mut waiting = Vec::new();
    for (position, value) in messages.iter().enumerate() {
        let Some(message) = Message::parse(value) else {
            draft.add_value(position, value);
            continue;
        };
        let (speaker, text) = (message.speaker, message.text());
        let has_calls = message
            .parts
            .iter()
            .any(|part| matches!(part, Part::Call(_)));
        let is_exit = value["role"] == "exit";
        draft.enter(value);
        if (speaker == Speaker::User || is_exit) && !waiting.is_empty() {
            draft.record(|| Message {
                speaker: Speaker::User,
                ..message
            });
            let response = ToolResult {
                reply: Reply::Text(text),
                ..ToolResult::default()
            };
            let flagged = value["extra"]["exception_info"].is_set();
            draft.reply(
                waiting.remove(0),
                position,
                ToolResult {
                    flagged,
                    ..response
                },
            );
        } else if is_exit {
            // The call that submits is answered by the end of the run.
            let last = draft.steps().rposition(|step| step.actor != Step::USER);
            if let Some(step) = last {
                draft.reply(
                    step,
                    position,
                    ToolResult {
                        reply: Reply::Text(text),
                        ..ToolResult::default()
                    },
                );
            }
        } else {
            draft.add(position, message);
            if speaker == Speaker::Agent && !has_calls {
                let call = |text: &str| draft.push_call(position, "", command(SHELL, text));
                waiting = commands(value, &text).into_iter().map(call).collect();
            }
        }
    }
}

/// The commands that the agent took from a reply: it only runs a block that is the only one.
fn commands<'a>(message: &'a Value, text: &'a str) -> Vec<&'a str> {
    if let Some(actions) = message["extra"]["actions"].as_array() {
        return actions
            .iter()
            .map(|action| action.get("command").unwrap_or(action).str())
            .collect();
    }
    let blocks = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'));
    let shell = blocks.filter(|(language, _)| language.contains(SHELL));
    let blocks: Vec<_> = shell.map(|(_, command)| command.trim()).collect();
    if blocks.len() == 1 {
        blocks
    } else {
        Vec::new()
    }
}
