//! Models in folders, sound and damaged.

use std::fs;
use std::path::Path;

use half::{bf16, f16};
use serde_json::{Value, json};
use tempfile::TempDir;
use tracewhy_text::{Error, Models, Options};

use crate::uncached;

pub(crate) const WIDTH: usize = 16;

fn write(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    fs::write(folder.join(name), bytes).expect("the folder should be writable");
}

fn config(changes: Value) -> String {
    let mut config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": WIDTH,
        "num_attention_heads": 1, "num_hidden_layers": 1, "max_position_embeddings": 8,
        "layer_norm_eps": 1e-12,
    });
    for (name, value) in changes.as_object().into_iter().flatten() {
        config[name] = value.clone();
    }
    config.to_string()
}

/// A BERT of one layer, which knows the words "stop" and "go".
pub(crate) fn small_model() -> TempDir {
    let folder = TempDir::new().expect("there should be a temporary folder");
    let tokenizer = json!({
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["c", 0], "sep": ["s", 1]},
        "model": {"type": "WordLevel", "unk_token": "go", "vocab": {"stop": 2, "go": 3}},
    });
    write(folder.path(), "tokenizer.json", tokenizer.to_string());
    write(folder.path(), "config.json", config(json!({})));
    write_weights(folder.path(), 1.0);
    folder
}

pub(crate) fn write_weights(folder: &Path, seed: f32) {
    write_weights_as(folder, "F32", |at| (at * seed).sin().to_le_bytes());
}

fn write_weights_as<const SIZE: usize>(
    folder: &Path,
    dtype: &str,
    weight: impl Fn(f32) -> [u8; SIZE],
) {
    let (mut header, mut data) = (json!({}), Vec::new());
    let mut add = |name: String, shape: &[usize]| {
        let start = data.len();
        for at in 0..shape.iter().product::<usize>() {
            data.extend(weight((start / SIZE * 4 + at) as f32));
        }
        header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": [start, data.len()]});
    };
    for (table, rows) in [("word", 4), ("position", 8), ("token_type", 2)] {
        add(
            format!("embeddings.{table}_embeddings.weight"),
            &[rows, WIDTH],
        );
    }
    let parts = "attention.self.query attention.self.key attention.self.value \
        attention.output.dense attention.output.LayerNorm intermediate.dense output.dense \
        output.LayerNorm";
    let parts = parts
        .split(' ')
        .map(|part| format!("encoder.layer.0.{part}"));
    for part in parts.chain(["embeddings.LayerNorm".into()]) {
        let rank = if part.ends_with("Norm") { 1 } else { 2 };
        add(format!("{part}.weight"), &[WIDTH; 2][..rank]);
        add(format!("{part}.bias"), &[WIDTH]);
    }
    let header = header.to_string();
    let length = (header.len() as u64).to_le_bytes();
    let bytes = [&length, header.as_bytes(), &data].concat();
    write(folder, "model.safetensors", bytes);
}

fn models(folder: &Path) -> Models {
    Models::new(Options {
        embedder: folder.display().to_string(),
        entailer: folder.display().to_string(),
        ..uncached()
    })
}

fn assert_refused<T>(result: Result<T, Error>, cause: &str) {
    let error = result.err().expect(cause);
    assert!(error.to_string().contains(cause), "{error}");
    assert!(error.is_bad_input() && error.hint().is_some(), "{error}");
}

#[test]
fn a_missing_folder_is_not_looked_for_on_the_hub() {
    let models = Models::new(Options {
        cache: None,
        ..Options::in_folder("absent")
    });
    assert!(models.embed(&[]).unwrap().is_empty());
    assert_refused(models.embed(&["go"]), "no model folder");
}

#[test]
fn a_missing_or_cut_file_is_named() {
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let model = small_model();
        let bytes = fs::read(model.path().join(name)).unwrap();
        for kept in [0, 20, bytes.len() - 1] {
            write(model.path(), name, &bytes[..kept]);
            assert_refused(models(model.path()).embed(&["go"]), name);
        }
        fs::remove_file(model.path().join(name)).unwrap();
        assert_refused(models(model.path()).embed(&["go"]), name);
    }
}

#[test]
fn weights_that_are_no_numbers_are_refused() {
    let model = small_model();
    write_weights(model.path(), f32::NAN);
    assert_refused(models(model.path()).embed(&["go"]), "damaged");
}

#[test]
fn half_precision_weights_are_widened_and_integers_are_refused() {
    let model = small_model();
    let embed = || models(model.path()).embed(&["stop go"]);
    // Every type holds these values exactly.
    let weight = |at: f32| (at.sin() * 16.0).round() / 16.0;
    write_weights_as(model.path(), "F32", |at| weight(at).to_le_bytes());
    let expected = embed().unwrap();
    write_weights_as(model.path(), "F16", |at| {
        f16::from_f32(weight(at)).to_le_bytes()
    });
    assert_eq!(embed().unwrap(), expected);
    write_weights_as(model.path(), "BF16", |at| {
        bf16::from_f32(weight(at)).to_le_bytes()
    });
    assert_eq!(embed().unwrap(), expected);
    write_weights_as(model.path(), "I32", |_| [0; 4]);
    assert_refused(embed(), "the type I32");
}

#[test]
fn a_model_that_we_cannot_run_is_refused() {
    let model = small_model();
    let changes = [
        (json!({"model_type": "mpnet"}), "model_type is \"mpnet\""),
        (json!({"hidden_act": "relu"}), "hidden_act"),
        (json!({"num_attention_heads": 0}), "num_attention_heads"),
        (json!({"num_hidden_layers": 2}), "no tensor encoder.layer.1"),
        (json!({"intermediate_size": 32}), "shape"),
    ];
    for (change, cause) in changes {
        write(model.path(), "config.json", config(change));
        assert_refused(models(model.path()).embed(&["go"]), cause);
    }
    assert_refused(models(model.path()).entail(&[("go", "go")]), "deberta");
}

#[test]
fn an_entailer_must_name_its_labels() {
    let model = small_model();
    let deberta = config(json!({
        "model_type": "deberta-v2", "relative_attention": true, "share_att_key": true,
        "position_biased_input": false, "norm_rel_ebd": "layer_norm", "position_buckets": 256,
        "max_position_embeddings": 512, "pos_att_type": "p2c|c2p",
        "id2label": {"0": "ENTAILMENT", "1": "not_entailment"},
    }));
    write(model.path(), "config.json", deberta);
    let result = models(model.path()).entail(&[("go", "go")]);
    assert_refused(result, "id2label has no \"contradiction\"");
}
