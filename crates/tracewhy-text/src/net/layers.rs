//! The dense layer and layer normalisation, on rows that lie one after another.

use super::kernels::{self, vectorised};
use super::{Config, Weights, matmul};
use crate::Error;

pub(super) struct Dense {
    /// Inputs by outputs, which is the faster way round to multiply by.
    matrix: Vec<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

impl Dense {
    /// The named layers side by side, each with `outputs` outputs.
    pub(super) fn load(
        weights: &Weights,
        names: &[String],
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, Error> {
        let (mut stored, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            stored.extend(weights.tensor(&format!("{name}.weight"), &[outputs, inputs])?);
            bias.extend(weights.tensor(&format!("{name}.bias"), &[outputs])?);
        }
        Ok(Self {
            matrix: transposed(&stored, inputs),
            bias,
            inputs,
        })
    }

    /// `activation` is applied to every output.
    pub(super) fn apply(&self, rows: &[f32], activation: impl Fn(f32) -> f32) -> Vec<f32> {
        let mut outputs = matmul::product(rows, &self.matrix, self.inputs);
        vectorised(
            #[inline(always)]
            || {
                for row in outputs.chunks_exact_mut(self.bias.len()) {
                    for (output, bias) in row.iter_mut().zip(&self.bias) {
                        *output = activation(*output + bias);
                    }
                }
            },
        );
        outputs
    }
}

fn transposed(matrix: &[f32], columns: usize) -> Vec<f32> {
    /// Rows that are read together, so that each write fills a cache line.
    const BAND: usize = 16;
    let rows = matrix.len() / columns;
    let mut turned = vec![0.0; matrix.len()];
    for (at, band) in matrix.chunks(BAND * columns).enumerate() {
        for (column, line) in turned.chunks_exact_mut(rows).enumerate() {
            for (value, row) in line[at * BAND..].iter_mut().zip(band.chunks(columns)) {
                *value = row[column];
            }
        }
    }
    turned
}

pub(super) struct Norm {
    scale: Vec<f32>,
    shift: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub(super) fn load(config: &Config, weights: &Weights, owner: &str) -> Result<Self, Error> {
        let part = |part| {
            let name = format!("{owner}.LayerNorm.{part}");
            weights.tensor(&name, &[config.hidden_size])
        };
        Ok(Self {
            scale: part("weight")?,
            shift: part("bias")?,
            epsilon: config.layer_norm_eps,
        })
    }

    pub(super) fn apply(&self, rows: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for row in rows.chunks_exact_mut(self.scale.len()) {
                    kernels::standardise(row, self.epsilon);
                    for ((value, scale), shift) in row.iter_mut().zip(&self.scale).zip(&self.shift)
                    {
                        *value = *value * scale + shift;
                    }
                }
            },
        );
    }
}
