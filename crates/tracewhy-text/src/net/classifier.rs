//! DeBERTa's head: the state of the first token to the probability of each label.

use super::{Config, Weights, kernels};
use crate::Error;

pub(crate) struct Classifier {
    pooler: Affine,
    labels: Affine,
}

impl Classifier {
    pub(crate) fn load(config: &Config, weights: &Weights) -> Result<Self, Error> {
        let width = config.hidden_size;
        let load = |name, outputs| -> Result<_, Error> {
            Ok(Affine {
                matrix: weights.tensor(&format!("{name}.weight"), &[outputs, width])?,
                bias: weights.tensor(&format!("{name}.bias"), &[outputs])?,
                width,
            })
        };
        Ok(Self {
            pooler: load("pooler.dense", width)?,
            labels: load("classifier", config.id2label.len())?,
        })
    }

    pub(crate) fn probabilities(&self, rows: &[f32]) -> Vec<f32> {
        let first = &rows[..self.pooler.width];
        let pooled: Vec<_> = self.pooler.apply(first).map(kernels::gelu).collect();
        let mut scores: Vec<_> = self.labels.apply(&pooled).collect();
        kernels::softmax(&mut scores);
        scores
    }
}

/// A dense layer for one row. A product of matrices would sum in another order for a batch of one.
struct Affine {
    matrix: Vec<f32>,
    bias: Vec<f32>,
    width: usize,
}

impl Affine {
    fn apply(&self, row: &[f32]) -> impl Iterator<Item = f32> {
        (self.matrix.chunks_exact(self.width).zip(&self.bias))
            .map(move |(weights, bias)| kernels::dot(weights, row) + bias)
    }
}
