//! A model's `config.json`, and whether we can run what it describes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::kernels::LANES;
use crate::{Error, files};

/// A bound on every size, far above that of any model, so that no product of two overflows.
const LARGEST: usize = 1 << 15;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Family {
    #[default]
    Bert,
    Deberta,
}

impl Family {
    /// Each setting that changes the arithmetic, and the values that we implement. Null stands for
    /// a setting that is left out, where its default is one of them.
    fn settings(self) -> Vec<(&'static str, Value)> {
        match self {
            Self::Bert => vec![
                ("model_type", json!(["bert"])),
                ("hidden_act", json!(["gelu", null])),
                ("position_embedding_type", json!(["absolute", null])),
                ("is_decoder", json!([false, null])),
            ],
            Self::Deberta => vec![
                ("model_type", json!(["deberta-v2"])),
                ("hidden_act", json!(["gelu", null])),
                ("pooler_hidden_act", json!(["gelu", null])),
                ("relative_attention", json!([true])),
                ("share_att_key", json!([true])),
                ("position_biased_input", json!([false])),
                ("norm_rel_ebd", json!(["layer_norm"])),
                ("type_vocab_size", json!([0, null])),
                ("conv_kernel_size", json!([0, null])),
                ("max_relative_positions", json!([-1, null])),
                ("position_buckets", json!([256])),
                ("max_position_embeddings", json!([512])),
                (
                    "pos_att_type",
                    json!([["p2c", "c2p"], ["c2p", "p2c"], "p2c|c2p", "c2p|p2c"]),
                ),
            ],
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Config {
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    pub(super) family: Family,
    pub(super) hidden_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_attention_heads: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) max_position_embeddings: usize,
    pub(super) layer_norm_eps: f32,
    #[serde(default)]
    pub(super) id2label: BTreeMap<usize, String>,
}

impl Config {
    pub(crate) fn read(folder: &Path, family: Family) -> Result<Self, Error> {
        let path = folder.join(files::CONFIG);
        let bytes = fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
        let damaged = |cause| Error::file(&path, cause);
        let json: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        for (name, known) in family.settings() {
            let found = &json[name];
            if !known.as_array().is_some_and(|known| known.contains(found)) {
                let cause = format!("its {name} is {found}, not {}", known[0]);
                return Err(Error::Unsupported { path, cause });
            }
        }
        let sizes = serde_json::from_value(json).map_err(damaged)?;
        let config = Self {
            path,
            family,
            ..sizes
        };
        config.check_sizes()?;
        Ok(config)
    }

    fn check_sizes(&self) -> Result<(), Error> {
        let sizes = [
            ("hidden_size", self.hidden_size, LANES),
            ("intermediate_size", self.intermediate_size, LANES),
            ("num_attention_heads", self.num_attention_heads, 1),
            ("num_hidden_layers", self.num_hidden_layers, 1),
            ("max_position_embeddings", self.max_position_embeddings, 3),
        ];
        for (name, size, least) in sizes {
            if !(least..=LARGEST).contains(&size) {
                return Err(self.unsupported(format!("its {name} is {size}")));
            }
        }
        let step = self.num_attention_heads * LANES;
        if !self.hidden_size.is_multiple_of(step) {
            return Err(self.unsupported(format!("its hidden_size is no multiple of {step}")));
        }
        Ok(())
    }

    /// The place of a label among the classifier's outputs.
    pub(crate) fn label(&self, name: &str) -> Result<usize, Error> {
        (self.id2label.iter())
            .find(|&(&id, label)| id < self.id2label.len() && label.eq_ignore_ascii_case(name))
            .map(|(&id, _)| id)
            .ok_or_else(|| self.unsupported(format!("its id2label has no \"{name}\"")))
    }

    fn unsupported(&self, cause: String) -> Error {
        Error::Unsupported {
            path: self.path.clone(),
            cause,
        }
    }
}
