//! A run's calls, with their arguments parsed.

use std::collections::BTreeMap;

use serde_json::Value;
use tracewhy_model::run::{Arguments, Failure, Run, Step, ToolCall};

/// Arguments by name. Arguments that are not an object are one value without a name.
pub(super) type Named = BTreeMap<String, Value>;

pub(super) struct Attempt<'a> {
    pub(super) run: &'a Run,
    pub(super) calls: Vec<Call<'a>>,
}

pub(super) struct Call<'a> {
    pub(super) step: usize,
    pub(super) logged: &'a ToolCall,
    /// `None` if the log leaves them out.
    pub(super) arguments: Option<Named>,
    pub(super) is_agents: bool,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(run: &'a Run) -> Self {
        let call = |(step, each): (usize, &'a Step)| {
            let logged = each.call()?;
            Some(Call {
                step,
                logged,
                arguments: logged.arguments.text().map(named),
                is_agents: each.actor != Step::USER,
            })
        };
        let calls = run.steps.iter().enumerate().filter_map(call).collect();
        Self { run, calls }
    }

    /// The calls that the agent made, and not a simulated user.
    pub(super) fn own_calls(&self) -> impl DoubleEndedIterator<Item = &Call<'a>> + Clone {
        self.calls.iter().filter(|call| call.is_agents)
    }
}

impl<'a> Call<'a> {
    pub(super) fn tool(&self) -> &'a str {
        &self.logged.tool
    }

    pub(super) fn has_failed(&self) -> bool {
        self.logged.failure != Failure::None
    }

    pub(super) fn is_unparsed(&self) -> bool {
        matches!(self.logged.arguments, Arguments::Unparsed(_))
    }

    /// The same for calls that ask the same.
    pub(super) fn request(&self) -> (&'a str, Option<&'a str>) {
        (self.tool(), self.logged.arguments.text())
    }
}

pub(super) fn named(text: &str) -> Named {
    match serde_json::from_str(text) {
        Ok(Value::Object(fields)) => fields.into_iter().collect(),
        Ok(value) => Named::from([(String::new(), value)]),
        Err(_) => Named::from([(String::new(), text.into())]),
    }
}

/// Whether `text` has `part`, and not as a piece of a longer word or number.
pub(super) fn mentions(text: &str, part: &str) -> bool {
    let joins = |a: Option<char>, b: Option<char>| {
        [a, b]
            .iter()
            .all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    text.match_indices(part).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + part.len()..]);
        !joins(before.chars().next_back(), part.chars().next())
            && !joins(part.chars().next_back(), after.chars().next())
    })
}
