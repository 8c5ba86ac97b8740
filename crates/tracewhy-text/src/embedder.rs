//! Texts to vectors, by mean pooling (Reimers and Gurevych, Sentence-BERT).

use std::path::Path;

use tokenizers::{Tokenizer, TruncationParams};

use crate::cache::Record;
use crate::lazy::{Input, Model};
use crate::net::{Config, Encoder, Family, Weights, kernels};
use crate::{Error, files, record};

/// The places of an input's two records.
pub(crate) const SENTENCE: u8 = 0;
pub(crate) const TOKENS: u8 = 1;

/// Where sentence-transformers cuts a text for the default model.
const MAX_TOKENS: usize = 256;

pub(crate) struct Embedder {
    tokenizer: Tokenizer,
    encoder: Encoder,
}

impl Model<1> for Embedder {
    const METHOD: &str = "embed/1";
    const DOING: &str = "Embedding texts";
    const BATCH: usize = 32;

    fn load(folder: &Path) -> Result<Self, Error> {
        let config = Config::read(folder, Family::Bert)?;
        let encoder = Encoder::load(&config, Weights::open(folder)?)?;
        let mut tokenizer = files::tokenizer(folder)?;
        let cut = TruncationParams {
            max_length: MAX_TOKENS.min(encoder.max_tokens()),
            ..TruncationParams::default()
        };
        tokenizer.with_truncation(Some(cut)).map_err(Error::run)?;
        Ok(Self { tokenizer, encoder })
    }

    fn run(&self, inputs: &[Input<1>]) -> Result<Vec<Vec<Record>>, Error> {
        let encode = |&[text]: &Input<1>| self.tokenizer.encode_fast(text, true);
        let encodings: Result<Vec<_>, _> = inputs.iter().map(encode).collect();
        let encodings = encodings.map_err(Error::run)?;
        let ids: Vec<_> = encodings.iter().map(|text| text.get_ids()).collect();
        let states = self.encoder.states(&ids)?;
        Ok(states.into_iter().map(|rows| self.records(rows)).collect())
    }
}

impl Embedder {
    fn records(&self, mut rows: Vec<f32>) -> Vec<Record> {
        let width = self.encoder.width();
        let mut sentence = vec![0.0; width];
        for row in rows.chunks_exact_mut(width) {
            kernels::add(&mut sentence, row);
            kernels::to_unit_length(row);
        }
        kernels::to_unit_length(&mut sentence);
        let inner = rows.get(width..rows.len().saturating_sub(width));
        let tokens = record::compact(inner.unwrap_or_default());
        vec![record::exact(&sentence).into(), tokens.into()]
    }
}
