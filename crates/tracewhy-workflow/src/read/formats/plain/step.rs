//! One entry in a list or map of steps.

use tracewhy_input::ReadError;

use super::{KEY, ROLES, SETTINGS, links};
use crate::model::{Node, Role, Settings, Step};
use crate::read::document::{Data, Item, is_among};
use crate::read::draft::one_line;
use crate::read::{WorkflowError, limits, settings};

const IDS: &[&str] = &["id", "step_id", "node_id", "task_id"];
/// Keys that number a step, where their value is a number.
const NUMBERS: &[&str] = &["step", "number", "step_number"];
/// A step's text is all of these that it has, in this order.
const TEXTS: &[&str] = &[
    "name",
    "title",
    "label",
    "step",
    "task",
    "action",
    "text",
    "instruction",
    "summary",
    "description",
    "content",
];
/// Without a text, one of these names what runs.
const TOOLS: &[&str] = &["tool", "function", "uses", "call"];
const COSMETIC: &[&str] = &[
    "position_absolute",
    "x",
    "y",
    "width",
    "height",
    "style",
    "selected",
    "dragging",
    "created_at",
    "updated_at",
];
/// Cosmetic in a drawing, or as a code. Elsewhere `blue` may name a deployment.
const COLOURS: &[&str] = &["color", "colour"];

pub(super) struct Listed<'a> {
    pub(super) item: &'a Item,
    pub(super) id: Option<&'a str>,
    /// The text, from all the keys in `used`.
    pub(super) text: String,
    /// The role, if the entry states one.
    role: Option<Role>,
    used: Vec<&'a str>,
}

pub(super) fn list(steps: &Item) -> Result<Vec<Listed<'_>>, ReadError> {
    let named = steps.entries().map(|(id, item)| (Some(id), item));
    let entries = named.chain(steps.items().iter().map(|item| (None, item)));
    if steps.scalar().is_some() {
        return Err(steps.expected("a list or a map of steps"));
    }
    // The draft counts exactly. This only spares the work on a list that is far too long.
    if steps.items().len() + steps.entries().count() > 2 * limits::STEPS {
        return Err(WorkflowError::Limit(limits::STEPS, "steps").at(steps.line));
    }
    entries.map(|(id, item)| Listed::new(id, item)).collect()
}

/// Whether a name only counts, as `step_3` does.
fn is_counter(name: &str) -> bool {
    let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
    word.len() < name.len() && is_among(word, &["", "s", "n", "t", "step", "node", "task"])
}

impl<'a> Listed<'a> {
    fn new(id: Option<&'a str>, item: &'a Item) -> Result<Self, ReadError> {
        if item.is_list() {
            return Err(item.expected("a step: a text or an object"));
        }
        let mut used = Vec::new();
        // Keys are marked as used one by one, so that a second synonym becomes a setting.
        let mut take = |names: &[&str], fits: &dyn Fn(&Item) -> bool| {
            let mut entries = item.entries().filter(|(key, _)| !used.contains(key));
            let (key, value) = entries.find(|(key, value)| is_among(key, names) && fits(value))?;
            used.push(key);
            value.scalar()
        };
        let is_text = |value: &Item| value.text().is_some();
        let is_number = |value: &Item| matches!(value.data, Data::Literal(_));
        let has_words = |value: &Item| value.text().is_some_and(|text| !is_counter(text));
        let role = |value: &Item| ROLES.iter().find(|(name, _)| value.text() == Some(name));
        let own_id = IDS
            .iter()
            .find_map(|&key| take(&[key], &|it| it.scalar().is_some()));
        let number = take(NUMBERS, &is_number);
        let counter = (item.all(TEXTS).any(has_words))
            .then(|| take(&["name", "step"], &|it| it.text().is_some_and(is_counter)));
        let texts = TEXTS.iter().filter_map(|&key| take(&[key], &is_text));
        let mut texts = Vec::from_iter(texts.chain(item.scalar()).map(one_line));
        texts.retain(|text| !text.is_empty());
        texts.dedup();
        let mut role = take(&["role"], &|it| role(it).is_some())
            .and_then(|name| ROLES.iter().find(|(known, _)| *known == name))
            .map(|&(_, role)| role);
        if texts.is_empty()
            && let Some(tool) = TOOLS.iter().find_map(|&key| take(&[key], &is_text))
        {
            texts.push(one_line(tool));
            role = role.or(Some(Role::Name));
        }
        take(&[KEY], &is_text);
        Ok(Self {
            item,
            id: id.or(own_id).or(number).or(counter.flatten()),
            text: texts.join(": "),
            role,
            used,
        })
    }

    pub(super) fn step(
        &self,
        position: usize,
        rule: settings::Rule<'_>,
    ) -> Result<Step, ReadError> {
        let mut settings = Settings::new();
        // Beside a tool, a key such as `width` may be its argument.
        let is_call = self.item.all(TOOLS).next().is_some();
        let is_drawn = self.item.has("x") || self.item.has("position");
        for (key, value) in self.item.entries() {
            let is_code = value.text().is_some_and(|it| it.starts_with('#'));
            let is_paint = is_among(key, COLOURS) && (is_drawn || is_code);
            let is_cosmetic = (is_among(key, COSMETIC) || is_paint) && !is_call
                || key == "position" && value.text().is_none();
            let is_link = is_among(key, links::BEFORE) || is_among(key, links::AFTER);
            if !(self.used.contains(&key) || is_cosmetic || is_link || is_among(key, SETTINGS)) {
                settings::flatten(&mut settings, key, value, rule)?;
            }
        }
        let (text, role) = match self.role {
            None if self.text.is_empty() => self.stand_in(&settings)?,
            role => (self.text.clone(), role.unwrap_or_default()),
        };
        let key = self.item.word(KEY).or(self.id);
        Ok(Step {
            key: key.map_or_else(|| position.to_string(), String::from),
            text,
            role,
            settings,
        })
    }

    /// The text of a step that has none: its id, or else its first setting.
    fn stand_in(&self, settings: &Settings) -> Result<(String, Role), ReadError> {
        let first = settings.iter().find(|(_, it)| it.references.is_empty());
        match (self.id, first) {
            (Some(id), first) if !is_counter(id) || first.is_none() && self.item.is_map() => {
                Ok((one_line(id), Role::Name))
            }
            (_, Some((path, it))) => Ok((one_line(&format!("{path}: {}", it.value)), Role::Title)),
            _ => Err(WorkflowError::EmptyStep.at(self.item.line)),
        }
    }

    pub(super) fn marker(&self, step: &Step, named: fn(&str) -> Option<Node>) -> Option<Node> {
        named(&step.text).filter(|_| self.role.is_none() && step.settings.is_empty())
    }
}
