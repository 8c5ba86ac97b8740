//! Whether two texts say the same. Rules can only object; passing takes entailment both ways.

mod details;
mod edit;
pub(crate) mod facts;
pub(crate) mod lexicon;
pub(crate) mod quantity;
mod rules;
pub(crate) mod tokens;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use tracewhy_io::mask::marks;

use self::edit::Edit;
use self::lexicon::without_opening;
pub(crate) use self::rules::Objection;
use crate::language::{Entailment, Language};

/// The model misses a small edit in a longer text, so past this many words each edit is also read
/// by itself.
const SHORT: usize = 16;
/// Past this many, only the edits are read, and a free rewording is not passed.
const LONG: usize = 60;
/// Past this many characters a text is not taken apart.
const LONGEST: usize = 20_000;
/// The least probability of entailment at which a reading passes.
const ENTAILED: f32 = 0.7;
/// The least probability of contradiction, both ways, at which a small edit counts as altered.
const CONTRADICTED: f32 = 0.9;

/// What became of a step's meaning.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// Each text entails the other.
    Kept,
    /// Nothing shows that it was kept, or that it was not.
    Unsure(String),
    /// The model finds the two at odds. A person may overrule it.
    Contradicted,
    /// A rule finds a difference.
    Altered(String),
}

/// What the rules have against a rewording.
pub(crate) fn objection(golden: &str, candidate: &str) -> Option<Objection> {
    Question::new([golden, candidate]).objection
}

/// To the other rules and to the model, the mark of one credential reads much like another's.
fn credential_change(texts: [&str; 2]) -> Option<Objection> {
    let [old, new] = texts.map(|text| BTreeSet::from_iter(marks(text)));
    match (old.is_subset(&new), new.is_subset(&old)) {
        (true, true) => None,
        (false, false) => Some(Objection::Altered("a credential changed".to_owned())),
        // Other wording may hide a value from the mask.
        _ => Some(Objection::Doubt("a credential came or went".to_owned())),
    }
}

/// A pair of texts, and what the model must still read of it.
struct Question<'a> {
    texts: [&'a str; 2],
    objection: Option<Objection>,
    is_small: bool,
    /// All must be entailed both ways.
    probes: Vec<[&'a str; 2]>,
    /// So must these, the words that gave way to others. The model passes too much when all
    /// the rest of a sentence agrees.
    words: Vec<[String; 2]>,
}

impl<'a> Question<'a> {
    fn new(texts: [&'a str; 2]) -> Self {
        let too_long = || Some(Objection::Doubt("it is too long to check".to_owned()));
        let rotated = credential_change(texts);
        if rotated.is_some() || texts.iter().any(|it| it.len() > LONGEST) {
            return Self {
                texts,
                objection: rotated.or_else(too_long),
                is_small: false,
                probes: Vec::new(),
                words: Vec::new(),
            };
        }
        let edit = Edit::new(texts.map(without_opening));
        let (mut objection, is_small) = (rules::object(&edit), edit.is_small());
        let length = edit.tokens[0].len().max(edit.tokens[1].len());
        let mut probes = Vec::from_iter((length <= LONG).then_some(edit.texts));
        if length > SHORT && is_small {
            probes.extend(edit.excerpts());
        }
        match objection {
            Some(Objection::Altered(_)) => probes.clear(),
            Some(Objection::Doubt(_)) if !is_small => probes.clear(),
            None if probes.is_empty() => objection = too_long(),
            _ => {}
        }
        Self {
            texts,
            words: match objection {
                None => details::substitutions(&edit),
                Some(_) => Vec::new(),
            },
            objection,
            is_small,
            probes,
        }
    }

    fn words(&self) -> impl Iterator<Item = [&str; 2]> {
        self.words
            .iter()
            .map(|it| it.each_ref().map(String::as_str))
    }

    /// Whether the reading of one direction leaves the other worth asking for.
    fn is_open(&self, reading: Entailment) -> bool {
        (is_entailed(reading) && self.objection.is_none())
            || (is_contradicted(reading) && self.is_small)
    }

    fn conclude(&self, readings: Option<&HashMap<(&str, &str), Entailment>>) -> Meaning {
        let both = |&[one, other]: &[&str; 2]| {
            [(one, other), (other, one)].map(|it| readings?.get(&it).copied())
        };
        let read: Vec<_> = self.probes.iter().map(both).collect();
        let is_always = |ways: &[Option<Entailment>; 2], test: fn(Entailment) -> bool| {
            ways.iter().all(|it| it.is_some_and(test))
        };
        let has = |reading| read.iter().flatten().any(|it| *it == Some(reading));
        let unsure = |reason: &str| Meaning::Unsure(reason.to_owned());
        match self.objection.clone() {
            Some(Objection::Altered(reason)) => Meaning::Altered(reason),
            _ if self.is_small && read.iter().any(|it| is_always(it, is_contradicted)) => {
                Meaning::Contradicted
            }
            _ if has(Entailment::UnknownLanguage) => unsure("the model does not know its language"),
            Some(Objection::Doubt(reason)) => Meaning::Unsure(reason),
            None if readings.is_none() => unsure("without a model, no rewording passes"),
            None if has(Entailment::TooLong) => unsure("it is too long to check"),
            None if !read.iter().all(|it| is_always(it, is_entailed)) => {
                unsure("the two are not shown to entail each other")
            }
            None => match self
                .words()
                .find(|words| !is_always(&both(words), is_entailed))
            {
                Some([old, new]) => Meaning::Unsure(format!(
                    "\u{201c}{new}\u{201d} may not mean \u{201c}{old}\u{201d}"
                )),
                None => Meaning::Kept,
            },
        }
    }
}

fn is_entailed(reading: Entailment) -> bool {
    matches!(reading, Entailment::Read { entailment, .. } if entailment >= ENTAILED)
}

fn is_contradicted(reading: Entailment) -> bool {
    matches!(reading, Entailment::Read { contradiction, .. } if contradiction >= CONTRADICTED)
}

/// The meaning of each pair of a golden text and a candidate's.
pub(crate) fn meanings<'a, L: Language>(
    mut pairs: Vec<[&'a str; 2]>,
    language: Option<&L>,
) -> Result<HashMap<[&'a str; 2], Meaning>, L::Error> {
    pairs.sort_unstable();
    pairs.dedup();
    let questions: Vec<_> = pairs.into_par_iter().map(Question::new).collect();
    let readings = language.map(|language| {
        let mut readings = HashMap::new();
        let probes = || {
            questions.iter().flat_map(|it| {
                it.probes
                    .iter()
                    .copied()
                    .chain(it.words())
                    .map(move |probe| (it, probe))
            })
        };
        read(
            probes().map(|(_, [one, other])| (one, other)).collect(),
            language,
            &mut readings,
        )?;
        let open = probes().filter(|&(it, [one, other])| it.is_open(readings[&(one, other)]));
        read(
            open.map(|(_, [one, other])| (other, one)).collect(),
            language,
            &mut readings,
        )?;
        Ok(readings)
    });
    let readings = readings.transpose()?;
    Ok(questions
        .iter()
        .map(|it| (it.texts, it.conclude(readings.as_ref())))
        .collect())
}

fn read<'a, L: Language>(
    pairs: Vec<(&'a str, &'a str)>,
    language: &L,
    readings: &mut HashMap<(&'a str, &'a str), Entailment>,
) -> Result<(), L::Error> {
    if !pairs.is_empty() {
        let read = language.entail(&pairs)?;
        readings.extend(pairs.into_iter().zip(read));
    }
    Ok(())
}
