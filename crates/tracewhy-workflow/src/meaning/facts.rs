//! The parts of a step that no rewording may change.

use std::ops::Range;

use super::lexicon::{NEGATIONS, OPERATORS, RUNNING, is_among, is_grammar};
use super::quantity::quantity;
use super::tokens::{Token, spells};

/// In the order in which a difference is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    /// What stands in backticks or quotes.
    Literal,
    Operator,
    Negation,
    Number,
    /// A path, flag, address, variable or the like.
    Identifier,
    /// Plain words that look like a command line.
    Command,
    /// An acronym, or a word with a capital.
    Name,
    /// Words joined by hyphens, which may be a name.
    Compound,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fact {
    pub class: Class,
    /// Equal for facts that say the same.
    pub key: String,
    /// Which tokens.
    pub span: Range<usize>,
    /// For a quantity, the number as written.
    pub number: Option<f64>,
    /// A weak fact matches a firm one, but is not missed.
    pub is_weak: bool,
}

pub(crate) fn facts(tokens: &[Token<'_>]) -> Vec<Fact> {
    let mut facts = commands(tokens);
    // In a text that is all capitals, they mark nothing.
    let has_case = tokens.iter().any(|it| it.text.contains(char::is_lowercase));
    let mut at = 0;
    while at < tokens.len() {
        match fact_at(tokens, at, has_case) {
            Some(fact) => {
                at = fact.span.end;
                facts.push(fact);
            }
            None => at += 1,
        }
    }
    facts
}

fn fact_at(tokens: &[Token<'_>], at: usize, has_case: bool) -> Option<Fact> {
    let (token, rest) = (&tokens[at], &tokens[at..]);
    let fact = |class, key: &str, length| {
        Some(Fact {
            class,
            key: key.to_owned(),
            span: at..at + length,
            number: None,
            is_weak: false,
        })
    };
    let longest = |phrases: &str| {
        let lengths = phrases
            .split('|')
            .filter_map(|it| spells(rest, it, |it| quantity(it).is_some()));
        lengths.max()
    };
    let operators = OPERATORS
        .iter()
        .filter_map(|(key, phrases)| Some((longest(phrases)?, key)));
    if token.is_quoted {
        fact(Class::Literal, token.text, 1)
    } else if let Some((length, key)) = operators.max() {
        fact(Class::Operator, key, length)
    } else if let Some(length) = longest(NEGATIONS).or(token.lower.ends_with("n't").then_some(1)) {
        fact(Class::Negation, "not", length)
    } else if let Some(found) = quantity(rest) {
        let plain = fact(Class::Number, &found.key, found.tokens)?;
        Some(Fact {
            number: Some(found.number),
            is_weak: found.is_weak,
            ..plain
        })
    } else {
        let word = token
            .text
            .trim_end_matches("'s")
            .trim_end_matches("\u{2019}s");
        let class =
            class_of(word, token.opens_sentence).filter(|&it| has_case || it != Class::Name)?;
        fact(class, word, 1)
    }
}

fn class_of(word: &str, opens_sentence: bool) -> Option<Class> {
    let lower = word.to_lowercase();
    let is_prose = is_among(&lower, "e.g|i.e|a.m|p.m|i|&|-") || lower.split('/').all(is_grammar);
    let is_wordlike = |it: char| it.is_alphabetic() || "-'\u{2019}".contains(it);
    let capitals = word.chars().filter(|it| it.is_uppercase()).count();
    let is_camel = word
        .as_bytes()
        .windows(2)
        .any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    // "Plan A" names something, though "a" is grammar.
    let is_letter = word.len() == 1 && capitals == 1 && word != "I" && !opens_sentence;
    if is_prose && !is_letter {
        None
    } else if !word.chars().all(is_wordlike) || word.starts_with('-') || is_camel {
        Some(Class::Identifier)
    } else if word.contains('-') {
        Some(Class::Compound)
    } else {
        (capitals > usize::from(opens_sentence)).then_some(Class::Name)
    }
}

/// Runs of words without grammar, that have a flag, follow "run", or make up a whole step in small
/// letters.
fn commands(tokens: &[Token<'_>]) -> Vec<Fact> {
    let is_break =
        |it: &Token<'_>| it.is_quoted || is_grammar(&it.lower) || is_among(&it.lower, RUNNING);
    let is_flag = |it: &Token<'_>| {
        it.text
            .trim_start_matches('-')
            .starts_with(char::is_alphabetic)
            && it.text.starts_with('-')
    };
    let (mut facts, mut at) = (Vec::new(), 0);
    for run in tokens.chunk_by(|one, next| !is_break(one) && !is_break(next) && !one.ends_clause) {
        let is_run = at > 0 && is_among(&tokens[at - 1].lower, RUNNING);
        let is_terse = run.len() == tokens.len()
            && run.len() > 2
            && run[0].text.starts_with(char::is_lowercase);
        let has_flag = run.iter().any(is_flag);
        if run.len() > 1 && (has_flag || is_run || is_terse) {
            // Nothing else shows where a command ends, and a verb most often has one argument.
            let run = if has_flag || is_terse { run } else { &run[..2] };
            let key = run.iter().map(|it| it.text).collect::<Vec<_>>().join(" ");
            facts.push(Fact {
                class: Class::Command,
                key,
                span: at..at + run.len(),
                number: None,
                is_weak: false,
            });
        }
        at += run.len();
    }
    facts
}
