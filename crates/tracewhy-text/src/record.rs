//! Results as the bytes that are cached. A fresh result passes through them too, so that it equals
//! a cached one.

/// How a hypothesis stands to a premise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entailment {
    /// The model's probabilities. What is left of 1 is that of "neutral".
    Read {
        /// That the hypothesis follows.
        entailment: f32,
        /// That the hypothesis cannot hold.
        contradiction: f32,
    },
    /// The pair does not fit the model whole. It is not cut, as the edit may lie in the tail.
    TooLong,
    /// A text is not English, or the two differ in something that the model cannot read.
    UnknownLanguage,
}

impl Entailment {
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Read {
                entailment,
                contradiction,
            } => exact(&[entailment, contradiction]),
            Self::TooLong => b"L".into(),
            Self::UnknownLanguage => b"U".into(),
        }
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        match from_exact(bytes)[..] {
            [entailment, contradiction] => Self::Read {
                entailment,
                contradiction,
            },
            _ if bytes == b"L" => Self::TooLong,
            _ => Self::UnknownLanguage,
        }
    }
}

pub(crate) fn exact(values: &[f32]) -> Vec<u8> {
    let words: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
    words.into_flattened()
}

pub(crate) fn from_exact(bytes: &[u8]) -> Vec<f32> {
    let (words, _) = bytes.as_chunks();
    words.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

const ONE: f32 = i16::MAX as f32;

/// Values from -1 to 1 in 16-bit fixed point, which for unit vectors is about as fine as `f16`.
pub(crate) fn compact(values: &[f32]) -> Vec<u8> {
    let round = |value: &f32| ((value * ONE + 0.5f32.copysign(*value)) as i16).to_le_bytes();
    let words: Vec<_> = values.iter().map(round).collect();
    words.into_flattened()
}

pub(crate) fn from_compact(bytes: &[u8]) -> Vec<f32> {
    let (words, _) = bytes.as_chunks();
    let value = |&word| f32::from(i16::from_le_bytes(word)) / ONE;
    words.iter().map(value).collect()
}
