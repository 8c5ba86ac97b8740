//! What a run shows by itself: rejected calls, loops, limits, and an answer that lacks its facts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tracewhy_model::Component;
use tracewhy_model::run::Ending;

use super::assessment::Assessment;
use crate::index::text::mentions;
use crate::index::{Call, IndexedRun, LOOP_REPEATS, repeats};

/// A shorter name or value turns up in an error message by chance.
const SHORTEST_QUOTED: usize = 4;

/// `as_asked` has the steps of the calls that are just what the path asks for.
pub(super) fn sheet(attempt: &IndexedRun, as_asked: &BTreeSet<usize>) -> Assessment {
    let mut sheet = Assessment::default();
    sheet.has_failed_call = attempt.calls.iter().any(|call| call.failed);
    let calls: Vec<_> = attempt
        .own_calls()
        .filter(|call| !as_asked.contains(&call.step))
        .collect();
    rejections(attempt, &calls, &mut sheet);
    efficiency(attempt, &calls, &mut sheet);
    answer(attempt, &mut sheet);
    sheet
}

/// A call may fail through no fault of the agent's. It counts only with a sign that the call itself
/// was bad: the tool is not on offer, the error quotes the arguments, or other arguments then work.
fn rejections(attempt: &IndexedRun, calls: &[&Call], sheet: &mut Assessment) {
    let worked = attempt.own_calls().filter(|call| !call.failed);
    let requests: BTreeSet<_> = worked.clone().map(Call::request).collect();
    let last_success: BTreeMap<_, _> = worked.map(|call| (call.name(), call.step)).collect();
    let offered = &attempt.run.setup.tools;
    let mut is_unclear = false;
    for call in calls.iter().filter(|call| call.failed) {
        let (step, tool) = (call.step, call.name());
        let success = last_success.get(tool);
        if !offered.is_empty() && !offered.contains_key(tool) && success.is_none() {
            sheet.fault(step, Component::ToolChoice, Some(tool));
        } else if requests.contains(&call.request()) {
            continue;
        } else if call.unparsed || is_quoted(call) || success.is_some_and(|&it| it > step) {
            sheet.fault(step, Component::Arguments, Some(tool));
        } else {
            is_unclear = true;
        }
    }
    let has_arguments = attempt.own_calls().any(|call| call.text.is_some());
    sheet.judge(Component::Arguments, has_arguments && !is_unclear);
}

fn is_quoted(call: &Call) -> bool {
    let error = call.result.unwrap_or_default();
    let quotes = |text: &str| text.len() >= SHORTEST_QUOTED && mentions(error, text);
    call.members().any(|(name, value)| {
        // A name is often a plain word, so it must be marked as a name.
        let is_named = ['\'', '"', '`']
            .iter()
            .any(|mark| quotes(&format!("{mark}{name}{mark}")));
        is_named
            || match value {
                Value::String(text) => quotes(text),
                _ => quotes(&value.to_string()),
            }
    })
}

fn efficiency(attempt: &IndexedRun, calls: &[&Call], sheet: &mut Assessment) {
    let run = attempt.run;
    sheet.judge(Component::Efficiency, !run.steps.is_empty());
    // With no other run to compare with, calls that show only their tool may all differ.
    let recorded = calls.iter().copied().filter(|call| call.text.is_some());
    if let Some((call, _)) = repeats(recorded).find(|&(_, count)| count >= LOOP_REPEATS) {
        sheet.fault(call.step, Component::Efficiency, Some(call.name()));
    } else if run.head.ending == Ending::Limit {
        sheet.fault(run.steps.len(), Component::Efficiency, None);
    }
}

fn answer(attempt: &IndexedRun, sheet: &mut Assessment) {
    match attempt.says_expected() {
        Some(true) => sheet.judge(Component::Answer, true),
        Some(false) if attempt.run.head.ending == Ending::Finished => {
            sheet.fault(attempt.run.steps.len(), Component::Answer, None);
        }
        _ => {}
    }
}
