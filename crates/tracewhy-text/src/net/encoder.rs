//! Token ids to the states of the last layer.

use std::convert::identity;

use super::attention::{self, Attention};
use super::layers::{Dense, Norm};
use super::{Config, Family, Weights, kernels};
use crate::Error;

const WORDS: &str = "embeddings.word_embeddings.weight";
const TYPES: &str = "embeddings.token_type_embeddings.weight";
const PLACES: &str = "embeddings.position_embeddings.weight";

/// More rows at once are no faster, and take more memory on every thread.
const MAX_ROWS: usize = 1024;

pub(crate) struct Encoder {
    weights: Weights,
    /// What BERT adds to the token at each place. It is empty for DeBERTa.
    places: Vec<f32>,
    norm: Norm,
    blocks: Vec<Block>,
    width: usize,
    max_tokens: usize,
}

impl Encoder {
    pub(crate) fn load(config: &Config, weights: Weights) -> Result<Self, Error> {
        let (width, max_tokens) = (config.hidden_size, config.max_position_embeddings);
        let mut places = Vec::new();
        if config.family == Family::Bert {
            let first_type = weights.row(TYPES, 0, width)?;
            places = weights.tensor(PLACES, &[max_tokens, width])?;
            for place in places.chunks_exact_mut(width) {
                kernels::add(place, &first_type);
            }
        }
        let positions = attention::positions(config, &weights)?;
        let blocks = (0..config.num_hidden_layers)
            .map(|layer| Block::load(config, &weights, layer, positions.clone()))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            norm: Norm::load(config, &weights, "embeddings")?,
            weights,
            places,
            blocks,
            width,
            max_tokens,
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn max_tokens(&self) -> usize {
        self.max_tokens
    }

    /// For each text, a row for each of its tokens.
    pub(crate) fn states(&self, texts: &[&[u32]]) -> Result<Vec<Vec<f32>>, Error> {
        let lengths: Vec<_> = texts.iter().map(|ids| ids.len()).collect();
        if lengths.iter().sum::<usize>() > MAX_ROWS && texts.len() > 1 {
            let (first, second) = texts.split_at(texts.len() / 2);
            return Ok([self.states(first)?, self.states(second)?].concat());
        }
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let mut rows = self.embed(texts)?;
        for block in &self.blocks {
            block.apply(&mut rows, &lengths);
        }
        let mut rows = self.weights.finite(rows)?.into_iter();
        let text = |length| rows.by_ref().take(length * self.width).collect();
        Ok(lengths.into_iter().map(text).collect())
    }

    fn embed(&self, texts: &[&[u32]]) -> Result<Vec<f32>, Error> {
        let mut rows = Vec::new();
        for ids in texts {
            if ids.len() < 2 {
                let cause = "tokenizer.json is not this model's: it adds no CLS and SEP";
                return Err(self.weights.damaged(cause.into()));
            }
            let start = rows.len();
            for &id in *ids {
                rows.extend(self.weights.row(WORDS, id as usize, self.width)?);
            }
            kernels::add(&mut rows[start..], &self.places);
        }
        self.norm.apply(&mut rows);
        Ok(rows)
    }
}

struct Block {
    attention: Attention,
    after_attention: Residual,
    widen: Dense,
    narrow: Residual,
}

impl Block {
    fn load(
        config: &Config,
        weights: &Weights,
        layer: usize,
        positions: Option<Vec<f32>>,
    ) -> Result<Self, Error> {
        let layer = format!("encoder.layer.{layer}");
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let dense = |owner: &str, inputs, outputs| {
            let name = format!("{layer}.{owner}.dense");
            Dense::load(weights, &[name], inputs, outputs)
        };
        let residual = |owner, inputs| -> Result<_, Error> {
            Ok(Residual {
                dense: dense(owner, inputs, width)?,
                norm: Norm::load(config, weights, &format!("{layer}.{owner}"))?,
            })
        };
        Ok(Self {
            attention: Attention::load(config, weights, &layer, positions)?,
            after_attention: residual("attention.output", width)?,
            widen: dense("intermediate", width, wide)?,
            narrow: residual("output", wide)?,
        })
    }

    fn apply(&self, rows: &mut [f32], lengths: &[usize]) {
        let mixed = self.attention.apply(rows, lengths);
        self.after_attention.add_to(rows, &mixed);
        let wide = self.widen.apply(rows, kernels::gelu);
        self.narrow.add_to(rows, &wide);
    }
}

struct Residual {
    dense: Dense,
    norm: Norm,
}

impl Residual {
    fn add_to(&self, rows: &mut [f32], inputs: &[f32]) {
        kernels::add(rows, &self.dense.apply(inputs, identity));
        self.norm.apply(rows);
    }
}
