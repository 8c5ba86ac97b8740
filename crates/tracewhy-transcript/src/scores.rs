//! A run's named scores: where logs keep them, and which is the headline.

use serde_json::Value;
use tracewhy_chat::value::{Json, shortened};
use tracewhy_input::cell::excerpt;
use tracewhy_model::run::{ChosenBy, Reduced};
use tracewhy_model::yes_no::success;
use tracewhy_model::{is_same_name, names_a_grade, names_a_score, names_usage_or_setting};

use crate::draft::Draft;
use crate::notes::Note;
use crate::outcome;
use crate::roles::{Labels, Role, Roles};

/// Keys under which a record lists nothing but scores.
const LISTS: &[&str] = &["scores", "rewards", "grades", "evaluations", "evals"];
/// The key under which it lists them among its usage.
const MIXED_LIST: &str = "metrics";
/// Keys whose objects were given to the run, or are the API's own account of it.
#[rustfmt::skip]
const INPUTS: &[&str] = &[
    "parameters", "params", "config", "settings", "request", "response", "body", "input", "inputs",
    "task", "usage", "experiment",
];
/// Keys of an object that is one score, with its reason or threshold beside it.
const VALUES: &[&str] = &["value", "score"];
/// Keys that name an item in a list of scores.
const NAMES: &[&str] = &["name", "key", "metric"];

/// One score as it is logged.
#[derive(Debug, Clone)]
pub(crate) struct Named {
    /// The scorer or object that holds it beside others. Empty if it stands alone.
    pub(crate) group: String,
    pub(crate) name: String,
    pub(crate) value: Value,
    /// The score of the run's whole task by it, if the harness does not take the mean.
    pub(crate) reduced: Option<Reduced>,
}

impl Named {
    pub(crate) fn new(group: &str, name: &str, value: &Value) -> Self {
        Self {
            group: shortened(group),
            name: shortened(name),
            value: value.clone(),
            reduced: None,
        }
    }

    fn full_name(&self) -> String {
        match self.group.is_empty() {
            true => self.name.clone(),
            false => format!("{}.{}", self.group, self.name),
        }
    }
}

/// The scores in a value: itself, or the entries of an object that holds several.
pub(crate) fn within(name: &str, value: &Value) -> Vec<Named> {
    let value = value.decoded();
    let inner = VALUES
        .iter()
        .find_map(|key| value.get(key))
        .unwrap_or(&value);
    if inner.entries().count() < 2 {
        return vec![Named::new("", name, inner)];
    }
    // A text beside the numbers is their explanation.
    let scores = inner.entries().filter(|(_, it)| outcome::score(it).is_ok());
    scores.map(|(key, it)| Named::new(name, key, it)).collect()
}

/// The scores of an object that maps names to them, or of a list whose items name themselves.
pub(crate) fn listed(list: &Value) -> Vec<Named> {
    let list = list.decoded();
    let entries = list.entries().flat_map(|(name, value)| within(name, value));
    let items = list.items().iter().filter_map(|item| {
        let (name, value) = (
            item.any(NAMES).as_str()?,
            VALUES.iter().find_map(|key| item.get(key))?,
        );
        Some(Named::new("", name, value))
    });
    entries.chain(items).collect()
}

/// The scores that a record lists, or has under a usual name.
pub(crate) fn in_record(labels: &Labels<'_>) -> Vec<Named> {
    let usual = labels.usual(Role::Score);
    let mut scores = Vec::from_iter(usual.flat_map(|entry| within(&entry.name, entry.value)));
    for entry in &labels.entries {
        if LISTS.contains(&entry.name.as_str()) {
            scores.extend(listed(entry.value));
        } else if entry.name == MIXED_LIST {
            let mixed = listed(entry.value).into_iter();
            scores.extend(mixed.filter(|score| !names_usage_or_setting(&score.full_name())));
        }
    }
    scores
}

/// The scores that only their own names give away, in any object or list of a record.
fn nested(labels: &Labels<'_>, roles: &Roles) -> Vec<Named> {
    let mut scores = Vec::new();
    for entry in &labels.entries {
        let name = entry.name.as_str();
        if roles.is_role(name)
            || [INPUTS, LISTS, &[MIXED_LIST]]
                .iter()
                .any(|it| it.contains(&name))
        {
            continue;
        }
        let is_score = |it: &Named| {
            (names_a_score(&it.name) || roles.is_scored(&it.name))
                && !outcome::is_usual(&it.name)
                && !it.value.is_array()
        };
        let inner = entry
            .value
            .entries()
            .map(|(key, value)| Named::new("", key, value));
        let items = entry.value.is_array().then(|| listed(entry.value));
        let own = [Named::new("", name_of_path(entry.key), entry.value)];
        let found = own
            .into_iter()
            .chain(inner)
            .chain(items.into_iter().flatten());
        scores.extend(found.filter(is_score));
    }
    scores
}

/// Whether a record has any score, under whatever name.
pub(crate) fn has_any(labels: &Labels<'_>, roles: &Roles) -> bool {
    let mut entries = labels.entries.iter();
    !in_record(labels).is_empty()
        || entries.any(|it| {
            it.value.number().is_some() && (names_a_score(it.key) || roles.is_scored(it.key))
        })
}

/// The place of the score that the user calls `name`. A group stands for its usual score.
pub(crate) fn find(scores: &[Named], name: &str) -> Option<usize> {
    let tests: [&dyn Fn(&Named) -> bool; 3] = [
        &|score| is_same_name(&score.full_name(), name),
        &|score| is_same_name(&score.name, name),
        &|score| is_same_name(&score.group, name) && outcome::is_usual(&score.name),
    ];
    tests.iter().find_map(|test| scores.iter().position(test))
}

/// The name of a score within `scores`, which has its group's only if it needs it.
fn unique_name(score: &Named, scores: &[Named]) -> String {
    match scores
        .iter()
        .any(|it| it.name == score.name && it.group != score.group)
    {
        true => score.full_name(),
        false => score.name.clone(),
    }
}

/// Gives the run its headline score, or a note of why `value` is none.
pub(crate) fn set_headline(draft: &mut Draft, name: &str, value: &Value, chosen_by: ChosenBy) {
    let (head, score) = (&mut draft.run.head, outcome::score(value));
    head.score = *score.as_ref().unwrap_or(&None);
    (head.measure, head.chosen_by, head.reduced) = (name.to_owned(), chosen_by, None);
    draft.has_headline = true;
    draft
        .notes
        .retain(|(note, _)| *note != Note::UnreadableScore);
    if score.is_err() {
        let shown = format!("`{}`", excerpt(&value.text()));
        draft.note(Note::UnreadableScore, shown);
    }
}

/// Makes one of the draft's named scores the headline.
pub(crate) fn choose(draft: &mut Draft, place: usize, chosen_by: ChosenBy) {
    let score = draft.scores[place].clone();
    let name = unique_name(&score, &draft.scores);
    set_headline(draft, &name, &score.value, chosen_by);
    draft.run.head.reduced = score.reduced;
}

/// Takes the score with the most usual name as the headline, if the run has none yet.
pub(crate) fn choose_usual(draft: &mut Draft) {
    let mut usual = Role::Score.usual_names().iter();
    let place =
        usual.find_map(|usual| (draft.scores.iter()).position(|it| is_same_name(&it.name, usual)));
    if let Some(place) = place.filter(|_| !draft.has_headline) {
        choose(draft, place, ChosenBy::Name);
    }
}

/// The last part of a dotted path that says what it leads to.
pub(crate) fn name_of_path(path: &str) -> &str {
    let mut parts = path.rsplit('.');
    parts.find(|part| !VALUES.contains(part)).unwrap_or(path)
}

/// Moves all the scores of a draft into its run.
pub(crate) fn settle(draft: &mut Draft, labels: &Labels<'_>, roles: &Roles) {
    choose_usual(draft);
    let mut scores = std::mem::take(&mut draft.scores);
    let (head, setup) = (&mut draft.run.head, &draft.run.setup);
    let is_result = |name: &str| {
        let is_joined = (draft.joined_fields.iter()).any(|joined| is_same_name(joined, name));
        (is_joined || !draft.are_fields_inputs) && !setup.parameters.contains_key(name)
    };
    let fields = head.fields.iter().filter(|(name, text)| {
        is_result(name) && (names_a_score(name) || success(text).is_some()) || roles.is_scored(name)
    });
    let fields =
        fields.map(|(name, text)| Named::new("", name_of_path(name), &text.as_str().into()));
    let given = roles
        .scored()
        .filter_map(|name| Some(Named::new("", name, &labels.named(name)?)));
    let nested = (!draft.are_fields_inputs).then(|| nested(labels, roles));
    let nested = nested
        .into_iter()
        .flatten()
        .filter(|it| is_result(&it.name));
    let is_readable = |it: &Named| outcome::score(&it.value).is_ok() || names_a_grade(&it.name);
    for extra in fields.chain(given).chain(nested).filter(is_readable) {
        if find(&scores, &extra.name).is_none() {
            scores.push(extra);
        }
    }
    for score in &scores {
        let name = unique_name(score, &scores);
        if success(score.value.str()).is_some() || ["C", "I"].contains(&score.value.str()) {
            head.pass_fail_names.insert(name.clone());
        }
        if draft.has_headline && is_same_name(&name, head.score_name()) {
            continue;
        }
        match outcome::score(&score.value) {
            Ok(Some(number)) => _ = head.scores.entry(name).or_insert(number),
            Ok(None) => {}
            Err(_) => {
                _ = head
                    .labels
                    .entry(name)
                    .or_insert(shortened(&score.value.text()))
            }
        }
    }
    if head.is_invalid {
        head.score = None;
        head.scores.clear();
        head.labels.clear();
    }
}
