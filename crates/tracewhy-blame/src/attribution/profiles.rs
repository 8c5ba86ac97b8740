//! How each tool usually answers, as sound calls show it.

use std::collections::BTreeMap;
use std::io;

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use tracewhy_agents::Scale;
use tracewhy_agents::index::text::stable_hash;
use tracewhy_agents::index::{Call, IndexedRun, leaves};
use tracewhy_model::Side;
use tracewhy_summary::Runs;

use super::detect::is_empty;
use super::terms::{key, terms};

/// How many passing runs are learnt from, evenly spread, and how many calls of each.
const LEARNT: (usize, usize) = (500, 100);
/// How many different results of one tool its form is learnt from.
const MOST_RESULTS: u32 = 200;
/// Of a longer result, only the start is looked at.
const READ_BYTES: usize = 8 << 10;
/// How many of a tool's usual words are kept.
const MOST_WORDS: usize = 200;
/// What this share of a tool's results do is usual for it.
const NEARLY_ALWAYS: f64 = 0.9;
/// An argument of more terms than this is prose, which no result need repeat.
const LONGEST_VALUE: usize = 6;

#[derive(Debug, Default)]
pub(super) struct ToolProfiles(HashMap<String, ToolProfile>);

#[derive(Debug, Default)]
pub(super) struct ToolProfile {
    /// By the hash of the arguments.
    answers: HashMap<u64, Answers>,
    /// Of the calls that a further task makes again, those that get the first answer, and all.
    again: (u32, u32),
    /// How many different results with content the counts below are of.
    pub results: u32,
    words: BTreeMap<String, u32>,
    endings: HashMap<char, u32>,
    /// For each argument, the results that repeat its value, and those that could have.
    echoes: HashMap<String, (u32, u32)>,
    seen: HashSet<u64>,
}

/// What one call gets.
#[derive(Debug)]
pub(super) struct Answers {
    /// The start of the first result.
    pub example: String,
    /// The hashes of all.
    pub results: Vec<u64>,
    last_task: usize,
}

/// What a result looks like.
pub(super) struct Form {
    words: HashSet<String>,
    /// Its last character, unless that is part of a word.
    ending: Option<char>,
    /// Each argument with a short value, that value, and whether the result repeats any of it.
    pub echoes: Vec<(String, String, bool)>,
}

impl ToolProfiles {
    /// Runs that failed teach nothing: a tool may be broken in all of them.
    pub(super) fn of_passing(runs: &Runs, scale: Scale) -> io::Result<Self> {
        let has_passed = |&(_, run): &(usize, usize)| {
            let entry = &runs.entries()[run];
            let is_taken_to = entry.side == Side::Baseline;
            scale.has_passed(&entry.head).unwrap_or(is_taken_to)
        };
        let tasks = runs.tasks().iter().enumerate();
        let all = tasks.flat_map(|(index, task)| task.runs().map(move |run| (index, run)));
        let passing: Vec<_> = all.filter(has_passed).collect();
        let stride = passing.len().div_ceil(LEARNT.0).max(1);
        let mut profiles = Self::default();
        for (task, run) in passing.into_iter().step_by(stride) {
            let run = runs.load_bare(run)?;
            let run = IndexedRun::new(&run);
            let calls = run.tool_calls().take(LEARNT.1);
            calls.for_each(|call| profiles.learn(call, task));
        }
        Ok(profiles.settled())
    }

    /// From the calls of one run.
    pub(super) fn of_calls<'a>(calls: impl Iterator<Item = &'a Call<'a>>) -> Self {
        let mut profiles = Self::default();
        calls.for_each(|call| profiles.learn(call, 0));
        profiles.settled()
    }

    pub(super) fn of(&self, call: &Call<'_>) -> Option<&ToolProfile> {
        self.0.get(call.name())
    }

    fn learn(&mut self, call: &Call<'_>, task: usize) {
        let Some((result, hash)) = call.result.zip(call.result_hash()) else {
            return;
        };
        let profile = self.0.entry(call.name().to_owned()).or_default();
        if let Some(arguments) = call.arguments_hash {
            let answers = profile.answers.entry(arguments);
            let answers = answers.or_insert_with(|| Answers {
                example: start(result).to_owned(),
                results: vec![hash],
                last_task: task,
            });
            let is_first = answers.results[0] == hash;
            if std::mem::replace(&mut answers.last_task, task) != task || !is_first {
                profile.again = (profile.again.0 + u32::from(is_first), profile.again.1 + 1);
            }
            if !answers.results.contains(&hash) {
                answers.results.push(hash);
            }
        }
        let has_content = !call.failed && !is_empty(result.trim());
        if has_content && profile.results < MOST_RESULTS && profile.seen.insert(hash) {
            profile.add(Form::of(call));
        }
    }

    /// Without the words that too few results have.
    fn settled(mut self) -> Self {
        for profile in self.0.values_mut() {
            let others = profile.results.saturating_sub(1);
            let words = std::mem::take(&mut profile.words).into_iter();
            let usual = words.filter(|&(_, count)| is_usual(count, others));
            profile.words = usual.take(MOST_WORDS).collect();
        }
        self
    }
}

impl ToolProfile {
    fn add(&mut self, form: Form) {
        self.results += 1;
        for word in form.words {
            *self.words.entry(word).or_default() += 1;
        }
        if let Some(ending) = form.ending {
            *self.endings.entry(ending).or_default() += 1;
        }
        for (name, _, is_echoed) in form.echoes {
            let count = self.echoes.entry(name).or_default();
            *count = (count.0 + u32::from(is_echoed), count.1 + 1);
        }
    }

    pub(super) fn answers(&self, call: &Call<'_>) -> Option<&Answers> {
        self.answers.get(&call.arguments_hash?)
    }

    /// If the same call is seen to get the same answer whatever the task, the chance that it does
    /// so once more, by Laplace's rule.
    pub(super) fn determinism(&self) -> Option<f64> {
        let (same, all) = self.again;
        is_usual(same, all).then(|| f64::from(same + 1) / f64::from(all + 2))
    }

    /// Whether a result is among those that it was learnt from.
    pub(super) fn has_seen(&self, result: &str) -> bool {
        self.seen.contains(&stable_hash(result))
    }

    /// The usual words that a result lacks, and how many are usual. `own` is 1 if the result is
    /// itself counted, and else 0.
    pub(super) fn lacked(&self, form: &Form, own: u32) -> (Vec<&str>, usize) {
        let (mut lacked, mut usual) = (Vec::new(), 0);
        for (word, &count) in &self.words {
            let has = form.words.contains(word);
            if is_usual(
                count.saturating_sub(own * u32::from(has)),
                self.results - own,
            ) {
                usual += 1;
                lacked.extend((!has).then_some(word.as_str()));
            }
        }
        (lacked, usual)
    }

    /// Whether all other results end in one way, and this one within a word.
    pub(super) fn ends_otherwise(&self, form: &Form, own: u32) -> bool {
        let is_always = |&count: &u32| count == self.results - own;
        form.ending.is_none() && self.endings.values().any(is_always)
    }

    /// If the other results repeat an argument, for a result that does not: how many do.
    pub(super) fn echoing(&self, name: &str, own: u32) -> Option<u32> {
        let &(echoed, all) = self.echoes.get(name)?;
        is_usual(echoed, all.saturating_sub(own)).then_some(echoed)
    }
}

impl Form {
    pub(super) fn of(call: &Call<'_>) -> Self {
        let result = call.result.unwrap_or_default();
        let is_word = |term: &&str| term.len() > 1 && !term.contains(char::is_numeric);
        let held: HashSet<_> = terms(result).map(key).collect();
        let echo = |(name, values): (String, Vec<&Value>)| {
            let value = values[0].as_str()?;
            let count = terms(value).take(LONGEST_VALUE + 1).count();
            let is_echoed = terms(value).any(|term| held.contains(&key(term)));
            (1..=LONGEST_VALUE)
                .contains(&count)
                .then(|| (name, value.to_owned(), is_echoed))
        };
        Self {
            words: terms(start(result))
                .filter(is_word)
                .map(str::to_owned)
                .collect(),
            ending: result
                .chars()
                .next_back()
                .filter(|it| !it.is_alphanumeric()),
            echoes: leaves(call.json()).into_iter().filter_map(echo).collect(),
        }
    }
}

fn is_usual(count: u32, all: u32) -> bool {
    all > 0 && f64::from(count) >= NEARLY_ALWAYS * f64::from(all)
}

fn start(text: &str) -> &str {
    &text[..text.floor_char_boundary(READ_BYTES)]
}
