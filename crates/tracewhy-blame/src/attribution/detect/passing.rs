//! Where a run departs from passing runs of its task.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use tracewhy_agents::index::text::stable_hash;
use tracewhy_agents::index::{Call, IndexedRun, Role, Turn};

use super::results::UNUSABLE;
use super::{Input, contrast};
use crate::attribution::signal::{Marks, Signal, signals};

/// An argument with more words than this is prose, which differs between any two runs.
const PROSE_WORDS: usize = 12;

signals! {
    /// A passing run has the very same step.
    IN_PASSING_RUN = "in_passing_run", Context, -2.9;
    /// No passing run makes this call.
    OTHER_CALL = "differs_from_passing", Error, 0.3;
    /// A passing run gets another result for the same call.
    OTHER_RESULT = "result_differs", Error, 1.5;
    /// It is the first step that differs from all passing runs.
    FIRST_DIVERGENCE = "first_divergence", Error, 1.8;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let &Input {
        turns: ours,
        passing,
        ..
    } = input;
    let mut results = HashMap::<_, Vec<&Call<'_>>>::default();
    for call in passing.iter().flat_map(IndexedRun::tool_calls) {
        results.entry(identity(call)).or_default().push(call);
    }
    let speeches = passing
        .iter()
        .flat_map(IndexedRun::turns)
        .filter(Turn::is_speech);
    let said: HashSet<_> = speeches.map(|turn| stable_hash(turn.text)).collect();
    let (mut is_same_so_far, mut spoke_alike) = (true, false);
    for (index, turn) in ours.iter().enumerate().filter(|_| !passing.is_empty()) {
        let unseen = turn
            .calls
            .iter()
            .find(|call| !results.contains_key(&identity(call)));
        let differs = match (turn.role, unseen, turn.calls.first()) {
            (Role::User, ..) | (Role::Result, Some(_), _) | (Role::Result, _, None) => continue,
            (Role::Act, Some(call), _) => {
                let reason = format!("no passing run makes this call to {}", call.name());
                marks.add(index, Signal::OTHER_CALL, reason);
                true
            }
            (Role::Act, None, Some(_)) => false,
            (Role::Act, None, None) if said.contains(&stable_hash(turn.text)) => {
                spoke_alike = true;
                false
            }
            // Wording varies, so another message counts only where the last one was word for word.
            (Role::Act, None, None) if std::mem::take(&mut spoke_alike) => true,
            (Role::Act, None, None) => continue,
            (Role::Result, None, Some(call)) => {
                let alike = &results[&identity(call)];
                let is_same = alike.iter().any(|it| it.text == call.text);
                let theirs: Vec<_> = alike
                    .iter()
                    .map(|it| it.result.unwrap_or_default())
                    .collect();
                let differs = theirs
                    .iter()
                    .all(|text| stable_hash(text) != stable_hash(turn.text));
                // Other words get another answer, which says nothing unless it is of no use.
                if differs && !is_same && !marks.any(index, UNUSABLE) {
                    continue;
                }
                if differs {
                    let which = if is_same { "the same" } else { "a similar" };
                    let [old, new] = contrast(theirs[0], turn.text);
                    let reason = format!("for {which} call a passing run gets {old}, not {new}");
                    marks.add(index, Signal::OTHER_RESULT, reason);
                }
                differs
            }
        };
        if !differs {
            marks.add(index, Signal::IN_PASSING_RUN, "");
        } else if std::mem::take(&mut is_same_so_far) {
            let reason = "it is the first step that differs from all passing runs";
            marks.add(index, Signal::FIRST_DIVERGENCE, reason);
        }
    }
}

/// A call's tool and arguments, without the prose among them.
fn identity(call: &Call<'_>) -> (u64, u64) {
    fn drop_prose(json: &mut Value) {
        match json {
            Value::String(text) if is_prose(text) => text.clear(),
            Value::Array(items) => items.iter_mut().for_each(drop_prose),
            Value::Object(members) => members.values_mut().for_each(drop_prose),
            _ => {}
        }
    }
    let mut text = Cow::from(call.text.unwrap_or_default());
    if is_prose(&text) {
        let mut json = call.json().clone();
        drop_prose(&mut json);
        text = json.to_string().into();
    }
    (call.tool.hash, stable_hash(&text))
}

fn is_prose(text: &str) -> bool {
    text.split_whitespace().nth(PROSE_WORDS).is_some()
}
