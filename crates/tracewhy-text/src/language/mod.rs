//! Whether the entailment model can read a pair. A model that cannot read two texts tends to find
//! that each entails the other, so this errs on the side of refusing.

mod english;
mod words;

use tokenizers::Tokenizer;

/// Signs beyond ASCII that English prose uses, and that keep their meaning in the model's tokens.
const TYPOGRAPHY: &str = "‘’“”–—…°€£";

pub(crate) fn is_readable(tokenizer: &Tokenizer, premise: &str, hypothesis: &str) -> bool {
    // SentencePiece numbers its tokens by frequency.
    let rank = |word: &str| tokenizer.token_to_id(&format!("▁{word}"));
    let opaque = |text| opaque_words(tokenizer, text);
    [premise, hypothesis]
        .iter()
        .all(|text| english::is_english(text, &rank) && !has_marker(tokenizer, text))
        && opaque(premise) == opaque(hypothesis)
}

/// Whether the text spells out a token such as `[SEP]`, which would move the border of the pair.
fn has_marker(tokenizer: &Tokenizer, text: &str) -> bool {
    let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
    added.values().any(|token| text.contains(&token.content))
}

/// The words that the model would lose or blur. They are in order, as two may have changed places.
fn opaque_words<'a>(tokenizer: &Tokenizer, text: &'a str) -> Vec<&'a str> {
    let is_plain = |c: char| c.is_ascii_graphic() || words::is_latin(c) || TYPOGRAPHY.contains(c);
    let unknown = tokenizer.token_to_id("[UNK]");
    let has_tokens = |word: &str| {
        let tokens = tokenizer.encode_fast(word, false);
        tokens.is_ok_and(|tokens| tokens.get_ids().iter().all(|&id| Some(id) != unknown))
    };
    text.split_whitespace()
        .filter(|word| !(word.chars().all(is_plain) && has_tokens(word)))
        .map(|word| word.trim_end_matches(['.', ',', ':', ';']))
        .collect()
}
