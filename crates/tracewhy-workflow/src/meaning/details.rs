//! Differences so slight that the model overlooks them, though each can change what is done.

use super::edit::Edit;
use super::facts::{Class, Fact, facts};
use super::lexicon::{
    OPERATIONS, SEQUENCING, TARGETS, are_synonyms, is_among, is_grammar, is_idle, is_slight,
};
use super::tokens::Token;
use crate::words::{Bag, stem, words};

/// The most words in a phrase that is read against the one in its place.
const PHRASE: usize = 3;

/// Why a person should look, if there is a reason.
pub(super) fn doubt(edit: &Edit<'_>, facts: &[Vec<Fact>; 2]) -> Option<String> {
    retargeted(edit)
        .or_else(|| reformed(edit))
        .or_else(|| rejoined(edit))
        .or_else(|| retimed(edit, facts))
        .or_else(|| repunctuated(edit, facts))
        .or_else(|| resequenced(edit))
        .or_else(|| other_operation(edit))
}

/// The plain words that gave way to others in place, and are no known synonyms.
pub(super) fn substitutions(edit: &Edit<'_>) -> Vec<[String; 2]> {
    let is_telling = |word: &str| !is_idle(word) && !is_grammar(word);
    let is_sole = (0..2).all(|side| edit.touched(side).filter(|it| is_telling(it)).count() == 1);
    let facts = edit.tokens.each_ref().map(|it| facts(it));
    // The rules have compared the facts, and a possessive is no other word.
    let plain = |side: usize, at: usize| {
        let token = &edit.tokens[side][at];
        // A verb takes its sense from the words after it, so alone it says little if they changed.
        let is_verb = token.opens_sentence
            || at > 0 && is_among(&edit.tokens[side][at - 1].lower, SEQUENCING);
        let is_fact = facts[side]
            .iter()
            .any(|it| it.span.contains(&at) && it.class != Class::Command);
        (is_telling(&token.lower)
            && !token.lower.contains('\'')
            && !is_fact
            && (is_sole || !is_verb))
            .then_some(token)
    };
    let in_place =
        (edit.hunks.iter()).filter(|[old, new]| old.len() == new.len() && old.len() <= PHRASE);
    let phrases = in_place.filter_map(|[old, new]| {
        let pairs = old
            .clone()
            .zip(new.clone())
            .filter_map(|(old, new)| plain(0, old).zip(plain(1, new)));
        let (old, new): (Vec<_>, Vec<_>) = pairs
            .filter(|(old, new)| !are_synonyms(&old.lower, &new.lower))
            .map(|(old, new)| (&*old.lower, &*new.lower))
            .unzip();
        (!old.is_empty()).then(|| [old.join(" "), new.join(" ")])
    });
    phrases.collect()
}

fn became(old: &str, new: &str) -> String {
    format!("\u{201c}{old}\u{201d} became \u{201c}{new}\u{201d}")
}

/// One environment or role for another. The model takes "staging" for "production".
fn retargeted(edit: &Edit<'_>) -> Option<String> {
    let [old, new] = edit.texts.map(|text| {
        let named = |names: &&str| words(text).any(|it| is_among(&it, names));
        Vec::from_iter(TARGETS.into_iter().filter(named))
    });
    (old != new).then(|| "it names another environment or role".to_owned())
}

fn other_operation(edit: &Edit<'_>) -> Option<String> {
    let has = |text, operation| words(text).any(|it| stem(&it) == stem(operation));
    let lone = OPERATIONS
        .into_iter()
        .find(|it| has(edit.texts[0], it) != has(edit.texts[1], it))?;
    Some(format!("only one of the two says \u{201c}{lone}\u{201d}"))
}

/// "Backups" for "backup", or "MBps" for "Mbps", where the words beside it call for no new form.
fn reformed(edit: &Edit<'_>) -> Option<String> {
    let is_kept = |side: usize, at: usize| {
        let beside =
            |hunk: &[std::ops::Range<usize>; 2]| hunk[side].start <= at + 1 && at <= hunk[side].end;
        !edit.hunks.iter().any(beside)
    };
    edit.aligned().find_map(|[at, there]| {
        let (old, new) = (&edit.tokens[0][at], &edit.tokens[1][there]);
        let differs = if old.lower == new.lower {
            let is_initial = old.text.chars().skip(1).eq(new.text.chars().skip(1));
            old.text.replace('\u{2019}', "'") != new.text.replace('\u{2019}', "'")
                && !(old.opens_sentence || new.opens_sentence)
                && (edit.hunks.is_empty() || !is_initial)
        } else {
            is_kept(0, at) && is_kept(1, there)
        };
        differs.then(|| became(old.text, new.text))
    })
}

/// Only words of grammar changed, as in "scale up" for "scale", or "should" for "must".
fn rejoined(edit: &Edit<'_>) -> Option<String> {
    if !(0..2).all(|side| edit.touched(side).all(is_grammar)) {
        return None;
    }
    edit.hunks.iter().find_map(|hunk| {
        let [old, new] = [0, 1].map(|side| {
            let words = edit.tokens[side][hunk[side].clone()]
                .iter()
                .map(|it| &*it.lower);
            Vec::from_iter(words.filter(|it| !is_slight(it))).join(" ")
        });
        match (&*old, &*new) {
            (old, new) if old == new || are_synonyms(old, new) => None,
            (old, "") => Some(format!("it drops \u{201c}{old}\u{201d}")),
            ("", new) => Some(format!("it adds \u{201c}{new}\u{201d}")),
            (old, new) => Some(became(old, new)),
        }
    })
}

/// "After 5 minutes" for "within 5 minutes", however the rest was reworded.
fn retimed(edit: &Edit<'_>, facts: &[Vec<Fact>; 2]) -> Option<String> {
    let lead = |side: usize, fact: &Fact| {
        let word = &*edit.tokens[side][fact.span.start.checked_sub(1)?].lower;
        let is_timing = is_among(word, "within|in|after|before|for|every|until|by");
        (fact.class == Class::Number && is_timing).then_some(word)
    };
    let pairs = facts[0].iter().zip(&facts[1]);
    pairs
        .filter(|(old, new)| old.key == new.key)
        .find_map(|(old, new)| {
            let (was, is) = lead(0, old)
                .zip(lead(1, new))
                .filter(|(was, is)| was != is)?;
            let number = edit.quote(0, &old.span);
            Some(became(
                &format!("{was} {number}"),
                &format!("{is} {number}"),
            ))
        })
}

/// The same words, grouped otherwise. A comma counts where it may bound a negation or an operator.
fn repunctuated(edit: &Edit<'_>, facts: &[Vec<Fact>; 2]) -> Option<String> {
    let has_scope =
        (facts[0].iter()).any(|it| matches!(it.class, Class::Negation | Class::Operator));
    let [old, new] = [0, 1].map(|side| {
        let marks =
            edit.texts[side].match_indices(|it| "?();".contains(it) || (has_scope && it == ','));
        let place = |at| edit.tokens[side].partition_point(|it| it.at < at);
        Vec::from_iter(marks.map(|(at, mark)| (place(at), mark)))
    });
    (edit.hunks.is_empty() && old != new).then(|| "its punctuation changed".to_owned())
}

/// "Drop it, then copy it" for "copy it, then drop it". Either entails the other.
fn resequenced(edit: &Edit<'_>) -> Option<String> {
    let [old, new] = [0, 1].map(|side| {
        let clauses = edit.tokens[side]
            .chunk_by(|_, next| !next.opens_sentence && !is_among(&next.lower, SEQUENCING));
        let bag = |clause: &[Token<'_>]| {
            Bag::of_text(&Vec::from_iter(clause.iter().map(|it| stem(&it.lower))).join(" "))
        };
        Vec::from_iter(clauses.map(bag))
    });
    let places = old.iter().filter_map(|clause| {
        let most = new.iter().map(|it| it.shared(clause)).max()?;
        let mut best = (0..new.len()).filter(|&at| most > 0 && new[at].shared(clause) == most);
        best.next().filter(|_| best.next().is_none())
    });
    (!places.is_sorted()).then(|| "its parts come in another order".to_owned())
}
