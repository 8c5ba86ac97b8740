//! One call with its result.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;
use tracewhy_model::run::{Arguments, Failure, Reply, Step, ToolCall};

use super::text::{self, Label, SHORTEST_VALUE, excerpt};
use super::{Context, MOST_VALUES, UsedValue};

/// Longer values are prose that the agent wrote, and are not looked for in what it read.
const LONGEST_VALUE: usize = 80;

/// A call to a tool, or another agent's turn, which has a result and no arguments.
pub struct Call<'a> {
    pub step: usize,
    pub tool: Label,
    pub is_tool: bool,
    pub by_user: bool,
    /// The arguments as logged, if they were.
    pub text: Option<&'a str>,
    /// A hash of them without generated ids, by which the calls of two runs are compared.
    pub arguments_hash: Option<u64>,
    /// Whether the arguments are not JSON.
    pub unparsed: bool,
    pub result: Option<&'a str>,
    pub failed: bool,
    pub unanswered: bool,
    context: Rc<Context<'a>>,
    cache: Cache,
}

#[derive(Default)]
struct Cache {
    parsed: OnceCell<Value>,
    arguments: OnceCell<Vec<Argument>>,
    expected: OnceCell<Vec<usize>>,
    result_hash: OnceCell<Option<u64>>,
    strict_hash: OnceCell<Option<u64>>,
    wording: OnceCell<Label>,
    fields: OnceCell<Vec<Label>>,
}

/// The values at one path of a call's arguments.
pub struct Argument {
    pub name: Label,
    /// `name = value`.
    pub setting: Label,
    pub value: u64,
    /// `name as form`.
    pub form: Label,
    pub parts: Vec<UsedValue>,
}

impl<'a> Call<'a> {
    pub(super) fn of_turn(
        context: &Rc<Context<'a>>,
        step: usize,
        name: &str,
        result: Option<&'a str>,
    ) -> Self {
        Self {
            step,
            tool: Label::new(name),
            is_tool: false,
            by_user: false,
            text: None,
            arguments_hash: None,
            unparsed: false,
            result,
            failed: false,
            unanswered: false,
            context: Rc::clone(context),
            cache: Cache::default(),
        }
    }

    pub(super) fn of_tool(context: &Rc<Context<'a>>, step: usize, call: &'a ToolCall) -> Self {
        Self {
            is_tool: true,
            by_user: context.run.steps[step].actor == Step::USER,
            text: call.arguments.text(),
            arguments_hash: call.arguments.text().map(text::stable_hash),
            unparsed: matches!(call.arguments, Arguments::Unparsed(_)),
            failed: call.failure != Failure::None,
            unanswered: call.reply == Reply::Missing,
            ..Self::of_turn(context, step, &call.tool, call.reply.text())
        }
    }

    pub fn name(&self) -> &str {
        &self.tool.text
    }

    /// The same for the calls of one run that ask the same. Within a run, ids tell calls apart.
    pub fn request(&self) -> (&str, Option<&'a str>) {
        (self.name(), self.text)
    }

    fn parsed(&self) -> Option<&Value> {
        (self.text).map(|text| self.cache.parsed.get_or_init(|| parse(text)))
    }

    /// Its arguments, or null if they are not recorded or not JSON.
    pub fn json(&self) -> &Value {
        (self.parsed().filter(|_| !self.unparsed)).unwrap_or(&Value::Null)
    }

    /// Its arguments by name, as [`members`] gives them.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.parsed().into_iter().flat_map(members)
    }

    /// Its arguments by path.
    pub fn arguments(&self) -> &[Argument] {
        self.cache.arguments.get_or_init(|| {
            let named = leaves(self.json()).into_iter();
            let named = named.filter(|(path, _)| !path.is_empty());
            (named.map(|(name, values)| self.argument(name, &values))).collect()
        })
    }

    fn argument(&self, name: String, values: &[&Value]) -> Argument {
        let shown =
            |value: &&Value| (value.as_str()).map_or_else(|| value.to_string(), str::to_owned);
        let texts: Vec<_> = values.iter().map(shown).collect();
        let whole = texts.join(", ");
        let form = match values[0] {
            Value::String(text) => text::form(text),
            Value::Number(_) => "a number".to_owned(),
            Value::Bool(_) => "true or false".to_owned(),
            empty => empty.to_string(),
        };
        let is_followed = |text: &&String| (SHORTEST_VALUE..=LONGEST_VALUE).contains(&text.len());
        let followed = texts.iter().filter(is_followed).take(MOST_VALUES);
        Argument {
            setting: Label::new(format!("{name} = {}", excerpt(&whole, LONGEST_VALUE))),
            value: text::stable_hash(&whole),
            form: Label::new(format!("{name} as {form}")),
            parts: followed
                .map(|text| self.context.find(text, self.step))
                .collect(),
            name: Label::new(name),
        }
    }

    /// Which of the task's expected calls it fulfils.
    pub fn expected(&self) -> &[usize] {
        self.cache.expected.get_or_init(|| {
            let expected = self.context.expected().iter();
            let fulfilled = expected.filter(|wanted| wanted.is_fulfilled_by(self));
            fulfilled.map(|wanted| wanted.place).collect()
        })
    }

    /// A hash of the result without generated ids.
    pub fn result_hash(&self) -> Option<u64> {
        *(self.cache.result_hash).get_or_init(|| self.result.map(text::stable_hash))
    }

    /// A hash of the result, by which the calls of one run are compared.
    pub(super) fn strict_hash(&self) -> Option<u64> {
        *(self.cache.strict_hash).get_or_init(|| self.result.map(text::strict_hash))
    }

    /// The start of the result, without its values.
    pub fn wording(&self) -> &Label {
        (self.cache.wording).get_or_init(|| text::wording(self.result.unwrap_or_default()))
    }

    /// The paths in its result if that is JSON, and else the names that start its lines.
    pub fn fields(&self) -> &[Label] {
        self.cache.fields.get_or_init(|| {
            let result = self.result.unwrap_or_default();
            let Ok(json) = serde_json::from_str(result) else {
                let names: BTreeSet<_> = text::line_names(result).take(MOST_VALUES).collect();
                return names.into_iter().map(Label::new).collect();
            };
            let paths = leaves(&json).into_iter().map(|(path, _)| path);
            paths
                .filter(|path| !path.is_empty())
                .map(Label::new)
                .collect()
        })
    }
}

/// Arguments that are not JSON are one string.
pub(super) fn parse(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

/// Arguments by name. Arguments that are not an object are one value without a name.
pub(super) fn members(arguments: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let named = arguments.as_object().into_iter().flatten();
    let whole = (!arguments.is_object()).then_some(("", arguments));
    named.map(|(name, value)| (&**name, value)).chain(whole)
}

/// The plain values of a document, by path. The items of a list share one.
pub fn leaves(json: &Value) -> Vec<(String, Vec<&Value>)> {
    let mut found: Vec<(String, Vec<&Value>)> = Vec::new();
    let mut open = vec![(String::new(), json)];
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(map) if !map.is_empty() => {
                let dot = if path.is_empty() { "" } else { "." };
                let member = |(key, value)| (format!("{path}{dot}{key}"), value);
                open.extend(map.iter().rev().map(member));
            }
            Value::Array(list) if !list.is_empty() => {
                open.extend(list.iter().rev().map(|item| (format!("{path}[]"), item)));
            }
            _ => match found.iter().position(|(known, _)| *known == path) {
                Some(known) => found[known].1.push(value),
                None if found.len() < MOST_VALUES => found.push((path, vec![value])),
                None => {}
            },
        }
    }
    found
}
