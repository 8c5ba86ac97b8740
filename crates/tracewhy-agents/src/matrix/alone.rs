//! What a run shows by itself: rejected calls, loops, limits, and an answer that lacks its facts.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tracewhy_model::Component;
use tracewhy_model::run::{Action, Ending, Step};

use super::assessment::Assessment;
use super::attempt::{Attempt, Call, mentions};

/// The same call with the same result this often is a loop. Twice is a retry.
const LOOP: usize = 3;
/// A shorter name or value turns up in an error message by chance.
const SHORTEST_QUOTED: usize = 4;

/// `as_asked` has the steps of the calls that are just what the path asks for.
pub(super) fn sheet(attempt: &Attempt, as_asked: &BTreeSet<usize>) -> Assessment {
    let mut sheet = Assessment::default();
    sheet.has_failed_call = attempt.calls.iter().any(Call::has_failed);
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
fn rejections(attempt: &Attempt, calls: &[&Call], sheet: &mut Assessment) {
    let worked = attempt.own_calls().filter(|call| !call.has_failed());
    let requests: BTreeSet<_> = worked.clone().map(Call::request).collect();
    let last_success: BTreeMap<_, _> = worked.map(|call| (call.tool(), call.step)).collect();
    let offered = &attempt.run.setup.tools;
    let mut is_unclear = false;
    for call in calls.iter().filter(|call| call.has_failed()) {
        let (step, tool) = (call.step, call.tool());
        let success = last_success.get(tool);
        if !offered.is_empty() && !offered.contains_key(tool) && success.is_none() {
            sheet.fault(step, Component::ToolChoice, Some(tool));
        } else if requests.contains(&call.request()) {
            continue;
        } else if call.is_unparsed() || is_quoted(call) || success.is_some_and(|&it| it > step) {
            sheet.fault(step, Component::Arguments, Some(tool));
        } else {
            is_unclear = true;
        }
    }
    let has_arguments = attempt.own_calls().any(|call| call.arguments.is_some());
    sheet.judge(Component::Arguments, has_arguments && !is_unclear);
}

fn is_quoted(call: &Call) -> bool {
    let error = call.logged.reply.text().unwrap_or_default();
    let quotes = |text: &str| text.len() >= SHORTEST_QUOTED && mentions(error, text);
    call.arguments.iter().flatten().any(|(name, value)| {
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

fn efficiency(attempt: &Attempt, calls: &[&Call], sheet: &mut Assessment) {
    let run = attempt.run;
    sheet.judge(Component::Efficiency, !run.steps.is_empty());
    let mut seen = BTreeMap::<_, usize>::new();
    let looped = calls
        .iter()
        .filter(|call| call.arguments.is_some())
        .find(|call| {
            let count = seen
                .entry((call.request(), call.logged.reply.text()))
                .or_default();
            *count += 1;
            *count >= LOOP
        });
    if let Some(call) = looped {
        sheet.fault(call.step, Component::Efficiency, Some(call.tool()));
    } else if run.head.ending == Ending::Limit {
        sheet.fault(run.steps.len(), Component::Efficiency, None);
    }
}

/// An answer may be given in any message, or through the call that ends the run.
fn answer(attempt: &Attempt, sheet: &mut Assessment) {
    let run = attempt.run;
    if run.expected.answers.is_empty() {
        return;
    }
    let own = run.steps.iter().filter(|step| step.actor != Step::USER);
    let messages = own.clone().filter_map(|step| match &step.action {
        Action::Say(text) => Some(text.as_str()),
        Action::Call(_) => None,
    });
    let last_call = own
        .clone()
        .next_back()
        .and_then(|step| step.call()?.arguments.text());
    let said: Vec<_> = messages.chain(last_call).map(comparable).collect();
    let is_said = |answer: &String| {
        let answer = comparable(answer);
        said.iter().any(|text| mentions(text, &answer))
    };
    if run.expected.answers.iter().all(is_said) {
        sheet.judge(Component::Answer, true);
    } else if run.head.ending == Ending::Finished && !said.is_empty() {
        sheet.fault(run.steps.len(), Component::Answer, None);
    }
}

/// Without case, commas or runs of spaces.
fn comparable(text: &str) -> String {
    let text = text.to_lowercase().replace(',', "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
