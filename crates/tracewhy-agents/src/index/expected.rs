//! Whether a run does and says what its task expects.

use std::collections::BTreeMap;

use serde_json::Value;
use tracewhy_model::run::{Action, Run, Step};

use super::Call;
use super::call::{members, parse};
use super::text::mentions;

/// A call that a run should make.
pub struct Wanted {
    pub tool: String,
    pub arguments: BTreeMap<String, Value>,
    /// Its place as it was listed.
    pub place: usize,
}

impl Wanted {
    pub fn new(tool: &str, arguments: &str, place: usize) -> Self {
        let owned = |(name, value): (&str, &Value)| (name.to_owned(), value.clone());
        Self {
            tool: tool.to_owned(),
            arguments: members(&parse(arguments)).map(owned).collect(),
            place,
        }
    }

    /// Whether each argument fits. Arguments that the log leaves out are not held against a call.
    pub fn fits(&self, call: &Call<'_>) -> impl Iterator<Item = bool> {
        self.arguments.iter().map(|(name, wanted)| {
            let given = call.members().find(|(given, _)| given == name);
            call.text.is_none() || covers(given.map_or(&Value::Null, |(_, value)| value), wanted)
        })
    }

    pub(super) fn is_fulfilled_by(&self, call: &Call<'_>) -> bool {
        call.is_tool && self.tool == call.name() && self.fits(call).all(|fits| fits)
    }
}

/// Whether a value is the one wanted. An object may have further keys.
fn covers(given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::Object(given), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| covers(given.get(key).unwrap_or(&Value::Null), wanted)),
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| covers(a, b))
        }
        _ => given == wanted,
    }
}

/// An answer may be given in any message, or through the call that ends the run.
pub(super) fn is_said(run: &Run) -> Option<bool> {
    if run.expected.answers.is_empty() {
        return None;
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
    (!said.is_empty()).then(|| run.expected.answers.iter().all(is_said))
}

/// Without case, commas or runs of spaces.
fn comparable(text: &str) -> String {
    let text = text.to_lowercase().replace(',', "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
