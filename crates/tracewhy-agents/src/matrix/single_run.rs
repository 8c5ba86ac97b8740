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
pub(super) fn assess(indexed: &IndexedRun, as_asked: &BTreeSet<usize>) -> Assessment {
    let mut assessment = Assessment::default();
    assessment.has_failed_call = indexed.calls.iter().any(|call| call.failed);
    let calls: Vec<_> = indexed
        .own_calls()
        .filter(|call| !as_asked.contains(&call.step))
        .collect();
    rejections(indexed, &calls, &mut assessment);
    efficiency(indexed, &calls, &mut assessment);
    answer(indexed, &mut assessment);
    assessment
}

/// A call may fail through no fault of the agent's. It counts only with evidence that the call itself
/// was bad: the tool is not on offer, the error quotes the arguments, or other arguments then work.
fn rejections(indexed: &IndexedRun, calls: &[&Call], assessment: &mut Assessment) {
    let worked = indexed.own_calls().filter(|call| !call.failed);
    let requests: BTreeSet<_> = worked.clone().map(Call::request).collect();
    let last_success: BTreeMap<_, _> = worked.map(|call| (call.name(), call.step)).collect();
    let offered = &indexed.run.setup.tools;
    let mut is_unclear = false;
    for call in calls.iter().filter(|call| call.failed) {
        let (step, tool) = (call.step, call.name());
        let success = last_success.get(tool);
        if !offered.is_empty() && !offered.contains_key(tool) && success.is_none() {
            assessment.fault(step, Component::ToolChoice, Some(tool));
        } else if requests.contains(&call.request()) {
            continue;
        } else if call.unparsed || is_quoted(call) || success.is_some_and(|&it| it > step) {
            assessment.fault(step, Component::Arguments, Some(tool));
        } else {
            is_unclear = true;
        }
    }
    let has_arguments = indexed.own_calls().any(|call| call.text.is_some());
    assessment.judge(Component::Arguments, has_arguments && !is_unclear);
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

fn efficiency(indexed: &IndexedRun, calls: &[&Call], assessment: &mut Assessment) {
    let run = indexed.run;
    assessment.judge(Component::Efficiency, !run.steps.is_empty());
    // With no other run to compare with, calls that show only their tool may all differ.
    let recorded = calls.iter().copied().filter(|call| call.text.is_some());
    if let Some((call, _)) = repeats(recorded).find(|&(_, count)| count >= LOOP_REPEATS) {
        assessment.fault(call.step, Component::Efficiency, Some(call.name()));
    } else if run.head.ending == Ending::Limit {
        assessment.fault(run.steps.len(), Component::Efficiency, None);
    }
}

fn answer(indexed: &IndexedRun, assessment: &mut Assessment) {
    match indexed.says_expected() {
        Some(true) => assessment.judge(Component::Answer, true),
        Some(false) if indexed.run.head.ending == Ending::Finished => {
            assessment.fault(indexed.run.steps.len(), Component::Answer, None);
        }
        _ => {}
    }
}
