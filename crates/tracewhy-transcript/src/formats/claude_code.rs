//! Claude Code's sessions, as it keeps them on disk and as it streams them with `--output-format`.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{Message, Part, Speaker, usage};
use tracewhy_input::cell::Cell;
use tracewhy_input::time;
use tracewhy_model::run::{Ending, Usage};

use super::Format;
use crate::context::Context;
use crate::draft::Draft;
use crate::spill_buffer::{self, Origin};
use crate::{outcome, setup};

/// Sub-agents have only random ids, which would differ between runs.
const SUB_AGENT: &str = "subagent";

pub(super) static FORMAT: Format = Format::new(
    "Claude Code",
    |record, _| is_line(&record.head),
    |record, entry| {
        // Half a line would pass for a whole one.
        if !entry.is_cut() {
            let line = record.whole();
            entry.count.ignores_typed = true;
            entry.defer(&FORMAT, spill_buffer::key(session(&line)), &line);
        }
    },
)
.assembled_by(|context, lines| {
    let main = lines.iter().find(|line| !is_delegated(&line.record));
    let draft = read(
        lines
            .iter()
            .map(|line| (line.origin, &line.record))
            .collect(),
        context,
    );
    main.unwrap_or(&lines[0]).emit(context, draft, &lines);
});

fn is_line(record: &Value) -> bool {
    let is_turn =
        record.any(&["message"]).has("role") || record.has("parentUuid") || record.has("subtype");
    is_turn && record.has("type") && !session(record).is_empty()
}

fn session(line: &Value) -> &str {
    line.any(&["sessionId", "session_id"]).str()
}

fn is_delegated(line: &Value) -> bool {
    line["isSidechain"].is_set() || line["parent_tool_use_id"].is_set()
}

/// One run from the lines of a session, which come file by file.
fn read(mut lines: Vec<(Origin, &Value)>, context: &Context<'_>) -> Draft {
    let time = |line: &Value| {
        time::instant(Cell::Text(line["timestamp"].str()), None)
            .ok()
            .map(|time| time.0)
    };
    let mut seen = HashSet::new();
    lines.retain(|(_, line)| !line["uuid"].is_set() || seen.insert(line["uuid"].str()));
    // A sub-agent's lines are in a file of their own.
    if lines
        .iter()
        .any(|(origin, _)| origin.source != lines[0].0.source)
    {
        lines.sort_by_cached_key(|(_, line)| time(line).unwrap_or(i64::MAX));
    }
    let has_main = lines.iter().any(|(_, line)| !is_delegated(line));
    let mut draft = Draft::new(context);
    let mut usages = BTreeMap::new();
    let mut stated = Usage::default();
    let mut error = String::new();
    for &(origin, line) in &lines {
        let (body, is_delegated) = (&line["message"], has_main && is_delegated(line));
        if let Some(event) = draft.enter(line).filter(|_| is_delegated) {
            event.thread = format!(
                "{SUB_AGENT} {}",
                line.any(&["agentId", "parent_tool_use_id"]).label()
            );
        }
        let setup = &mut draft.run.setup;
        draft.run.head.id = session(line).into();
        setup::add_parameter(setup, "version", &line["version"]);
        if line["subtype"] == "init" {
            setup::add_request(setup, line);
        } else if line["type"] == "result" {
            stated.cost = line["total_cost_usd"].number();
            stated.seconds = line["duration_ms"].number().map(|millis| millis / 1e3);
            outcome::end_with_status(&mut draft.run.head, line["subtype"].str());
            if line["is_error"].is_set() {
                error = line["result"].text();
            }
        }
        let Some(mut message) = Message::parse(body) else {
            continue;
        };
        if line["isApiErrorMessage"].is_set() {
            error = message.text();
            continue;
        }
        if message.speaker == Speaker::Agent {
            error.clear();
            // One reply is split over lines that share its id, each with the usage so far.
            let id = Some(body["id"].str()).filter(|id| !id.is_empty());
            usages.insert(id.ok_or(origin), usage::parse(&body["usage"]));
            match is_delegated {
                true => message.name = SUB_AGENT.into(),
                false => setup::add_request(&mut draft.run.setup, body),
            }
        } else if is_delegated
            || line.any(&["isMeta"]).is_set()
            || line["isCompactSummary"].is_set()
        {
            // The model is sent these words, but they are not the user's.
            let words = message
                .parts
                .extract_if(.., |part| matches!(part, Part::Text(_)));
            let words = Message::new(message.speaker, words.collect());
            if !words.parts.is_empty() {
                draft.record(|| words);
            }
            if message.parts.is_empty() {
                continue;
            }
        }
        draft.add(origin.rank as usize, message);
    }
    let head = &mut draft.run.head;
    if head.ending == Ending::Finished {
        outcome::end_with_error(head, &error);
    }
    let times = || lines.iter().filter_map(|(_, line)| time(line));
    let seconds = times()
        .min()
        .zip(times().max())
        .map(|(start, end)| usage::seconds(start, end));
    head.usage = usage::or(
        stated,
        Usage {
            seconds,
            ..usage::total(usages.into_values())
        },
    );
    draft
}
