//! Whether the entailment model can read a pair.

use tokenizers::Tokenizer;

/// Errs on the side of refusing.
pub(crate) fn is_readable(_: &Tokenizer, premise: &str, hypothesis: &str) -> bool {
    premise.is_ascii() && hypothesis.is_ascii()
}
