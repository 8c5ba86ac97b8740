//! What is asked of language models, which run elsewhere.

use foldhash::HashMap;
use serde_json::Value;

/// An embedding model and an entailment model.
pub trait Language: Sync {
    /// Why they could not answer.
    type Error;

    /// A vector of unit length for each text.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Self::Error>;

    /// For each text, such a vector for each of its tokens, one after another.
    fn tokens(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Self::Error>;

    /// Whether the first text of each pair entails the second.
    fn entail(&self, pairs: &[(&str, &str)]) -> Result<Vec<Entailment>, Self::Error>;
}

/// What the entailment model makes of a pair.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entailment {
    /// Its probabilities.
    Read {
        /// That the second text follows from the first.
        entailment: f32,
        /// That it cannot hold with the first.
        contradiction: f32,
    },
    /// It cannot read the whole pair.
    TooLong,
    /// It does not know the words.
    UnknownLanguage,
}

/// A chat model.
pub trait Adviser {
    /// Why it could not answer.
    type Error;

    /// JSON that fits `schema` and that `check` accepts. The model is shown each complaint, and
    /// tries again. The inner error is the last complaint, if it never succeeded.
    fn ask<T>(
        &self,
        instructions: &str,
        input: &Value,
        schema: Value,
        check: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<Result<T, String>, Self::Error>;
}

/// Vectors by their text.
#[derive(Debug, Default)]
pub(crate) struct Vectors<'a>(HashMap<&'a str, Vec<f32>>);

impl<'a> Vectors<'a> {
    /// Asks for each distinct text once, and not at all if there is none.
    pub(crate) fn fetch<E>(
        texts: impl Iterator<Item = &'a str>,
        ask: impl FnOnce(&[&str]) -> Result<Vec<Vec<f32>>, E>,
    ) -> Result<Self, E> {
        let mut texts: Vec<_> = texts.collect();
        texts.sort_unstable();
        texts.dedup();
        let vectors = if texts.is_empty() {
            Vec::new()
        } else {
            ask(&texts)?
        };
        Ok(Self(texts.into_iter().zip(vectors).collect()))
    }

    pub(crate) fn get(&self, text: &str) -> Option<&[f32]> {
        self.0.get(text).map(Vec::as_slice)
    }
}

/// Summed in lanes, which lets the compiler use vector instructions.
pub(crate) fn dot(one: &[f32], other: &[f32]) -> f32 {
    let ((ones, one_rest), (others, other_rest)) = (one.as_chunks::<32>(), other.as_chunks::<32>());
    let mut lanes = [0.0; 32];
    for (one, other) in ones.iter().zip(others) {
        for lane in 0..32 {
            lanes[lane] += one[lane] * other[lane];
        }
    }
    let rest = one_rest
        .iter()
        .zip(other_rest)
        .map(|(one, other)| one * other);
    lanes.into_iter().chain(rest).sum()
}
