//! Self-attention within each text, with DeBERTa's terms for relative position (He et al., 2021).

use std::convert::identity;

use super::kernels::{self, Sum, vectorised};
use super::layers::{Dense, Norm};
use super::{Config, Family, Weights};
use crate::Error;

/// DeBERTa-v3 sorts distances of up to `FARTHEST` tokens into this many buckets on either side.
const BUCKETS: usize = 256;
const FARTHEST: usize = 511;

/// The places of the three projections in a row.
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

/// The embeddings of relative positions, which all layers share.
pub(super) fn positions(config: &Config, weights: &Weights) -> Result<Option<Vec<f32>>, Error> {
    if config.family == Family::Bert {
        return Ok(None);
    }
    let shape = [2 * BUCKETS, config.hidden_size];
    let mut rows = weights.tensor("encoder.rel_embeddings.weight", &shape)?;
    Norm::load(config, weights, "encoder")?.apply(&mut rows);
    Ok(Some(rows))
}

/// The row of [`positions`] for a query and a key: exact when they are near, logarithmic beyond.
#[inline(always)]
fn bucket(query: usize, key: usize) -> usize {
    const NEAR: usize = BUCKETS / 2;
    let mut distance = query.abs_diff(key);
    if distance > NEAR {
        let log = |distance: usize| (distance as f32 / NEAR as f32).ln();
        distance = NEAR + (log(distance) / log(FARTHEST) * (NEAR - 1) as f32).ceil() as usize;
    }
    if query < key {
        BUCKETS.saturating_sub(distance)
    } else {
        (BUCKETS + distance).min(2 * BUCKETS - 1)
    }
}

pub(super) struct Attention {
    projection: Dense,
    /// The projections of [`positions`], which do not depend on the text.
    positions: Option<Vec<f32>>,
    width: usize,
    head_width: usize,
}

impl Attention {
    pub(super) fn load(
        config: &Config,
        weights: &Weights,
        layer: &str,
        positions: Option<Vec<f32>>,
    ) -> Result<Self, Error> {
        let suffix = match config.family {
            Family::Bert => "",
            Family::Deberta => "_proj",
        };
        let name = |part| format!("{layer}.attention.self.{part}{suffix}");
        let width = config.hidden_size;
        let projection = Dense::load(weights, &["query", "key", "value"].map(name), width, width)?;
        let positions = positions.map(|rows| projection.apply(&rows, identity));
        Ok(Self {
            positions,
            projection,
            width,
            head_width: width / config.num_attention_heads,
        })
    }

    /// `rows` holds texts of these `lengths`, one after another.
    pub(super) fn apply(&self, rows: &[f32], lengths: &[usize]) -> Vec<f32> {
        let projected = self.projection.apply(rows, identity);
        let mut mixed = vec![0.0; rows.len()];
        let mut start = 0;
        for length in lengths {
            let end = start + length * self.width;
            vectorised(
                #[inline(always)]
                || self.mix(&projected[3 * start..3 * end], &mut mixed[start..end]),
            );
            start = end;
        }
        mixed
    }

    #[inline(always)]
    fn mix(&self, text: &[f32], mixed: &mut [f32]) {
        let terms = if self.positions.is_some() { 3 } else { 1 };
        let scale = ((terms * self.head_width) as f32).sqrt().recip();
        let length = mixed.len() / self.width;
        let mut scores = vec![0.0; length];
        let mut buckets = vec![0; length];
        for (token, row) in mixed.chunks_exact_mut(self.width).enumerate() {
            for (other, slot) in buckets.iter_mut().enumerate() {
                *slot = bucket(token, other);
            }
            for (head, output) in row.chunks_exact_mut(self.head_width).enumerate() {
                let query = self.part(text, token, QUERY, head);
                for (other, (score, &bucket)) in scores.iter_mut().zip(&buckets).enumerate() {
                    let key = self.part(text, other, KEY, head);
                    let mut sum = Sum::default().plus_products(query, key);
                    if let Some(positions) = &self.positions {
                        sum = sum
                            .plus_products(query, self.part(positions, bucket, KEY, head))
                            .plus_products(key, self.part(positions, bucket, QUERY, head));
                    }
                    *score = sum.total() * scale;
                }
                kernels::softmax(&mut scores);
                for (other, &share) in scores.iter().enumerate() {
                    kernels::add_scaled(output, share, self.part(text, other, VALUE, head));
                }
            }
        }
    }

    #[inline(always)]
    fn part<'a>(&self, rows: &'a [f32], row: usize, projection: usize, head: usize) -> &'a [f32] {
        &rows[(3 * row + projection) * self.width + head * self.head_width..][..self.head_width]
    }
}
