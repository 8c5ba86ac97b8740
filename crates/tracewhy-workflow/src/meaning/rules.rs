//! What can be told of two texts without a model.

use std::collections::BTreeSet;

use super::details;
use super::edit::Edit;
use super::facts::{Class, Fact, facts};
use super::lexicon::{are_opposites, is_among, is_grammar, is_idle, is_negative};
use super::tokens::Token;
use crate::words::{stem, words};

/// What stands against a rewording.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Objection {
    /// It says something else.
    Altered(String),
    /// It may.
    Doubt(String),
}

/// The gravest objection, if there is one.
pub(super) fn object(edit: &Edit<'_>) -> Option<Objection> {
    let facts = [0, 1].map(|side| facts(&edit.tokens[side]));
    let mut lone = unmatched(edit, &facts);
    lone.iter_mut()
        .for_each(|facts| facts.sort_by_key(|it| it.class));
    let altered = replaced(edit, &lone)
        .or_else(|| opposed(edit))
        .or_else(|| rebased(edit, &facts))
        .map(Objection::Altered);
    altered
        .or_else(|| one_sided(edit, &lone))
        .or_else(|| exchanged(edit, &facts))
        .or_else(|| extended(edit))
        .or_else(|| details::doubt(edit, &facts).map(Objection::Doubt))
}

/// "By 10" for "to 10".
fn rebased(edit: &Edit<'_>, facts: &[Vec<Fact>; 2]) -> Option<String> {
    let lead = |side: usize, fact: &Fact| {
        let word = &edit.tokens[side][fact.span.start.checked_sub(1)?].lower;
        (fact.class == Class::Number && is_among(word, "by|to|from")).then_some(word)
    };
    let mut pairs = facts[0]
        .iter()
        .zip(&facts[1])
        .filter(|(old, new)| old.key == new.key && edit.is_small());
    pairs.find_map(|(old, new)| {
        let (was, is) = lead(0, old)
            .zip(lead(1, new))
            .filter(|(was, is)| was != is)?;
        let number = edit.quote(0, &old.span);
        Some(format!(
            "\u{201c}{was} {number}\u{201d} became \u{201c}{is} {number}\u{201d}"
        ))
    })
}

/// The facts of each side that the other lacks.
fn unmatched<'f>(edit: &Edit<'_>, facts: &'f [Vec<Fact>; 2]) -> [Vec<&'f Fact>; 2] {
    [0, 1].map(|side| {
        let mut others: Vec<_> = facts[1 - side].iter().collect();
        let is_lone = |fact: &&Fact| {
            let twin = others
                .iter()
                .position(|it| (it.class, &it.key) == (fact.class, &fact.key));
            twin.map(|at| others.swap_remove(at)).is_none() && !is_spelled_out(fact, edit, 1 - side)
        };
        facts[side].iter().filter(is_lone).collect()
    })
}

/// Whether the other side has a fact in a form that was not marked as one.
fn is_spelled_out(fact: &Fact, edit: &Edit<'_>, other: usize) -> bool {
    let (text, tokens) = (edit.texts[other], &edit.tokens[other]);
    let lower = fact.key.to_lowercase();
    match fact.class {
        Class::Literal | Class::Identifier | Class::Command => {
            let is_end = |at: usize| {
                tokens.iter().any(|it| {
                    it.at + it.text.len() == at
                        || text[it.at..].get(..at.saturating_sub(it.at) + 2)
                            == Some(&format!("{}'s", fact.key))
                })
            };
            let mut found = text.match_indices(&*fact.key);
            found.any(|(at, key)| tokens.iter().any(|it| it.at == at) && is_end(at + key.len()))
        }
        Class::Name => {
            let words: Vec<_> = words(text).filter(|it| !it.is_empty()).collect();
            let is_letter = fact.key.len() == 1;
            !is_letter
                && (words.iter().any(|it| stem(it) == stem(&lower))
                    || is_short_for(&fact.key, &words))
        }
        Class::Compound => text
            .to_lowercase()
            .replace(['-', ' '], "")
            .contains(&lower.replace('-', "")),
        Class::Number => fact.key == "1" && tokens.iter().any(|it| is_among(&it.lower, "a|an")),
        Class::Operator | Class::Negation => false,
    }
}

/// Whether an acronym has the initials of some words in a row, or letters of one long word.
fn is_short_for(name: &str, words: &[impl AsRef<str>]) -> bool {
    let name = name.trim_end_matches('s');
    if name.len() < 2 || name.contains(char::is_lowercase) {
        return false;
    }
    let name = name.to_lowercase();
    let initials: String = words
        .iter()
        .filter_map(|it| it.as_ref().chars().next())
        .collect();
    let is_within = |word: &str| {
        let mut letters = word.chars();
        word.len() >= 2 * name.len() + 2
            && word.chars().next() == name.chars().next()
            && name.chars().all(|it| letters.any(|letter| letter == it))
    };
    initials.contains(&name) || words.iter().any(|it| is_within(it.as_ref()))
}

fn noun(class: Class) -> &'static str {
    match class {
        Class::Literal => "code or quoted text",
        Class::Operator => "operator",
        Class::Negation => "negation",
        Class::Number => "number",
        Class::Identifier => "identifier",
        Class::Command => "command",
        Class::Name | Class::Compound => "name",
    }
}

/// A fact that gave way to another of its class.
fn replaced(edit: &Edit<'_>, [old, new]: &[Vec<&Fact>; 2]) -> Option<String> {
    let parts = |fact: &Fact| {
        words(&fact.key)
            .map(|it| it.into_owned())
            .collect::<Vec<_>>()
    };
    let is_rival = |one: &Fact, other: &Fact| match (one.class, other.class) {
        (Class::Literal | Class::Identifier, Class::Literal | Class::Identifier) => true,
        (one, other) if one != other => false,
        (Class::Command, _) => parts(one).first() == parts(other).first(),
        (Class::Compound, _) => {
            edit.is_small() && parts(one).iter().any(|it| parts(other).contains(it))
        }
        (Class::Name, _) => edit.is_small(),
        (Class::Number, _) => {
            !(one.is_weak || other.is_weak) || (one.is_weak != other.is_weak && edit.is_small())
        }
        _ => {
            edit.is_small()
                || [one, other]
                    .iter()
                    .all(|it| it.key.contains(['<', '>', '=']))
        }
    };
    let (one, other) = old
        .iter()
        .find_map(|one| Some((one, new.iter().find(|other| is_rival(one, other))?)))?;
    let is_unit = one.number.is_some() && one.number == other.number && one.key.contains(' ');
    let what = if is_unit { "unit" } else { noun(one.class) };
    Some(format!(
        "the {what} \u{201c}{}\u{201d} became \u{201c}{}\u{201d}",
        edit.quote(0, &one.span),
        edit.quote(1, &other.span)
    ))
}

fn opposed(edit: &Edit<'_>) -> Option<String> {
    let mut hunks = edit.hunks.iter().filter(|_| edit.is_small());
    hunks.find_map(|[old, new]| {
        let mut pairs = edit.tokens[0][old.clone()].iter().flat_map(|one| {
            edit.tokens[1][new.clone()]
                .iter()
                .map(move |other| (one, other))
        });
        let (one, other) = pairs.find(|(one, other)| are_opposites(&one.lower, &other.lower))?;
        // "Not pass" for "fail" is an opposite and a negation, which may cancel out.
        let is_negated = |side| {
            edit.touched(side)
                .any(|it| is_among(it, "not|no|never") || it.ends_with("n't"))
        };
        let said = format!(
            "\u{201c}{}\u{201d} became its opposite, \u{201c}{}\u{201d}",
            one.text, other.text
        );
        (is_negated(0) == is_negated(1)).then_some(said)
    })
}

/// A fact that came or went. In a free rewording, other words may stand for it.
fn one_sided(edit: &Edit<'_>, lone: &[Vec<&Fact>; 2]) -> Option<Objection> {
    let all = [0, 1]
        .into_iter()
        .flat_map(|side| lone[side].iter().map(move |fact| (side, fact)));
    let objections = all
        .filter(|(_, it)| !it.is_weak && it.class != Class::Compound)
        .map(|(side, fact)| {
            let mut stand_ins = edit.touched(1 - side).filter(|it| !is_idle(it));
            let is_certain = edit.is_small()
                && match fact.class {
                    Class::Negation => !stand_ins.any(is_negative),
                    Class::Command | Class::Name => false,
                    Class::Operator => stand_ins.next().is_none(),
                    _ => true,
                };
            let (what, verb) = (noun(fact.class), ["is gone", "is new"][side]);
            (
                is_certain,
                format!(
                    "the {what} \u{201c}{}\u{201d} {verb}",
                    edit.quote(side, &fact.span)
                ),
            )
        });
    let (is_certain, reason) = objections.min_by_key(|it| !it.0)?;
    Some(if is_certain {
        Objection::Altered(reason)
    } else {
        Objection::Doubt(reason)
    })
}

/// The same words in the same frame of grammar, but in one another's roles.
fn exchanged(edit: &Edit<'_>, facts: &[Vec<Fact>; 2]) -> Option<Objection> {
    let is_listing = |side| edit.touched(side).any(|it| is_among(it, "and|or"));
    let [old, new] = [0, 1].map(|side| {
        let firm = facts[side].iter().filter(|it| {
            !it.is_weak && matches!(it.class, Class::Literal | Class::Number | Class::Identifier)
        });
        firm.map(|it| &*it.key).collect::<Vec<_>>()
    });
    let frames = [0, 1].map(|side| {
        let mut frame: Vec<_> = edit.tokens[side]
            .iter()
            .map(|it| Some(&*it.lower).filter(|it| is_grammar(it)))
            .collect();
        frame.dedup();
        frame
    });
    let is_framed = frames[0] == frames[1];
    if is_permuted(old, new) {
        let reason = "its numbers or identifiers changed places".to_owned();
        return Some(if is_framed && !is_listing(0) {
            Objection::Altered(reason)
        } else {
            Objection::Doubt(reason)
        });
    }
    let telling = |it: &&Token<'_>| !is_grammar(&it.lower);
    let [old, new] = [0, 1].map(|side| {
        edit.tokens[side]
            .iter()
            .filter(telling)
            .map(|it| stem(&it.lower))
            .collect::<Vec<_>>()
    });
    // Words that only move within their phrase, or to an end of the sentence, keep their roles.
    let [old_phrases, new_phrases] = [0, 1].map(|side| {
        let phrases = edit.tokens[side].split(|it| is_grammar(&it.lower));
        phrases
            .map(|phrase| {
                phrase
                    .iter()
                    .map(|it| stem(&it.lower))
                    .collect::<BTreeSet<_>>()
            })
            .collect::<Vec<_>>()
    });
    let gaining = old_phrases
        .iter()
        .zip(&new_phrases)
        .filter(|(old, new)| !new.is_subset(old));
    let is_exchange = is_framed && gaining.count() > 1 && is_permuted(old, new);
    is_exchange.then(|| Objection::Doubt("its words changed places".to_owned()))
}

fn is_permuted(mut one: Vec<&str>, mut other: Vec<&str>) -> bool {
    let differ = one != other;
    one.sort_unstable();
    other.sort_unstable();
    differ && one == other
}

/// One text is the other and more, so it can hardly follow from it.
fn extended(edit: &Edit<'_>) -> Option<Objection> {
    let own = [0, 1].map(|side| {
        let others: Vec<_> = words(edit.texts[1 - side]).collect();
        let joined = others.concat();
        let is_new = |word: &str| !is_idle(word) && !joined.contains(stem(word));
        edit.touched(side)
            .flat_map(words)
            .filter(|it| is_new(it))
            .collect::<Vec<_>>()
    });
    let side = [0, 1].into_iter().find(|&side| {
        !own[side].is_empty()
            && edit
                .touched(1 - side)
                .all(|it| is_idle(it) && is_grammar(it))
    })?;
    let is_replaced = |hunk: &[std::ops::Range<usize>; 2]| !hunk[1 - side].is_empty();
    if own[side].iter().all(|it| is_grammar(it)) && edit.hunks.iter().all(is_replaced) {
        return None;
    }
    Some(Objection::Doubt(format!(
        "it {} \u{201c}{}\u{201d}",
        ["drops", "adds"][side],
        own[side].join(" ")
    )))
}
