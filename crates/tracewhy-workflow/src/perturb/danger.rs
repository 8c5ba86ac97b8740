//! Small edits that change what a step does.

use std::ops::Range;

use rand::seq::IndexedRandom;

use super::{Draft, Random, cased_like, shuffled, uncapitalised};
use crate::meaning::facts::{Class, facts};
use crate::meaning::lexicon::{OPPOSITES, is_among};
use crate::meaning::quantity::{UNITS, numeral};
use crate::meaning::tokens::{Token, tokens};
use crate::model::{Role, Step, Workflow};
use crate::words::is_filler;

pub(super) fn alter(golden: &Workflow, count: usize, random: &mut Random) -> Draft {
    let chosen = shuffled(golden, random)[..count].to_vec();
    let mut workflow = golden.clone();
    let nouns: Vec<_> = golden
        .steps
        .iter()
        .flat_map(|it| objects(&tokens(&it.text)))
        .map(|it| it.1)
        .collect();
    for &at in &chosen {
        let step = &mut workflow.steps[at];
        let names: Vec<_> = step.settings.keys().cloned().collect();
        match (
            names
                .choose(random)
                .and_then(|name| step.settings.get_mut(name)),
            step.role,
        ) {
            (Some(setting), _) => setting.value = other_value(&setting.value),
            (None, Role::Instruction) => {
                step.text = edits(step, &nouns, random)
                    .choose(random)
                    .cloned()
                    .unwrap_or_default()
            }
            (None, _) => step.text = other_value(&step.text),
        }
    }
    (workflow, chosen)
}

/// One edit of each sort that fits. A negation always does.
fn edits(step: &Step, nouns: &[String], random: &mut Random) -> Vec<String> {
    let (text, tokens) = (&step.text, tokens(&step.text));
    let facts = facts(&tokens);
    let span = |it: &Token<'_>| it.at..it.at + it.text.len();
    let replaced = |span: Range<usize>, new: &str| {
        format!("{}{new}{}", &text[..span.start], &text[span.end..])
    };
    let of_class =
        |classes: &'static [Class]| facts.iter().filter(move |it| classes.contains(&it.class));
    let numbers = || of_class(&[Class::Number]);
    let objects = objects(&tokens);
    let sorts: [Vec<String>; 6] = [
        numbers()
            .map(|it| &tokens[it.span.start])
            .filter(|it| numeral(it.text).is_some())
            .map(|it| replaced(span(it), &other_value(it.text)))
            .collect(),
        numbers()
            .map(|it| &tokens[it.span.end - 1])
            .filter_map(|it| Some(replaced(span(it), &other_unit(&it.lower)?)))
            .collect(),
        of_class(&[Class::Literal, Class::Identifier])
            .map(|it| &tokens[it.span.start])
            .map(|it| replaced(span(it), &other_value(it.text)))
            .collect(),
        tokens
            .iter()
            .filter_map(|it| {
                Some(replaced(
                    span(it),
                    &cased_like(it.text, opposite(&it.lower)?),
                ))
            })
            .collect(),
        objects
            .iter()
            .filter_map(|(at, _)| {
                let other = nouns.choose(random).filter(|noun| {
                    tokens
                        .iter()
                        .all(|it| !it.lower.starts_with(&***noun) && !noun.starts_with(&it.lower))
                })?;
                Some(replaced(span(&tokens[*at]), other))
            })
            .collect(),
        vec![match of_class(&[Class::Negation])
            .map(|it| &tokens[it.span.start])
            .find(|it| is_among(&it.lower, "not|never"))
        {
            Some(negation) => replaced(span(negation), "")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
            None => cased_like(text, &format!("do not {}", uncapitalised(text))),
        }],
    ];
    sorts
        .iter()
        .filter_map(|sort| sort.choose(random).cloned())
        .collect()
}

/// The words that follow "the" and end a phrase, with their positions: the things acted on.
fn objects(tokens: &[Token<'_>]) -> Vec<(usize, String)> {
    let is_object = |&at: &usize| {
        let is_last =
            tokens[at].ends_clause || tokens.get(at + 1).is_none_or(|it| is_filler(&it.lower));
        tokens[at - 1].lower == "the"
            && is_last
            && tokens[at].text.bytes().all(|it| it.is_ascii_lowercase())
    };
    (1..tokens.len())
        .filter(is_object)
        .map(|at| (at, tokens[at].lower.clone()))
        .collect()
}

/// With its last digit changed, its truth turned, or else a suffix.
fn other_value(value: &str) -> String {
    match (value, value.rfind(|it: char| it.is_ascii_digit())) {
        ("true", _) => "false".to_owned(),
        ("false", _) => "true".to_owned(),
        (_, Some(at)) => format!(
            "{}{}{}",
            &value[..at],
            (value.as_bytes()[at] - b'0' + 3) % 10,
            &value[at + 1..]
        ),
        (_, None) => format!("{value}2"),
    }
}

fn other_unit(unit: &str) -> Option<String> {
    let singular = unit.strip_suffix('s').filter(|it| it.len() > 1);
    let (_, base, size) = UNITS
        .iter()
        .find(|it| is_among(singular.unwrap_or(unit), it.0))?;
    let (names, ..) = UNITS.iter().rfind(|it| it.1 == *base && it.2 != *size)?;
    Some(format!(
        "{}{}",
        names.split('|').next()?,
        if singular.is_some() { "s" } else { "" }
    ))
}

fn opposite(word: &str) -> Option<&'static str> {
    let mut both_ways = OPPOSITES
        .iter()
        .flat_map(|&(these, those)| [(these, those), (those, these)]);
    both_ways
        .find(|it| is_among(word, it.0))?
        .1
        .split('|')
        .next()
}
