//! The forward pass of BERT and DeBERTa-v3.
//!
//! `candle-transformers` has both, but it pads, and it projects DeBERTa's positions anew for every
//! batch. Here the tokens of all texts are the rows of one matrix, and no row depends on another
//! text. `gemm` multiplies the matrices, and the loops between the products are in [`kernels`].

mod attention;
mod classifier;
mod config;
mod encoder;
pub(crate) mod kernels;
mod layers;
mod matmul;
mod weights;

pub(crate) use classifier::Classifier;
pub(crate) use config::{Config, Family};
pub(crate) use encoder::Encoder;
pub(crate) use weights::Weights;
