//! The cache on disk.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tracewhy_text::{Models, Options};

use crate::folders::{WIDTH, small_model, write_weights};
use crate::{MODELS, uncached};

const TEXTS: [&str; 2] = ["stop", "go"];

fn models(model: &TempDir, cache: &Path) -> Models {
    Models::new(Options {
        embedder: model.path().display().to_string(),
        cache: Some(cache.into()),
        ..uncached()
    })
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    let list = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = list(cache.join("text")).flat_map(|folder| list(folder.path()));
    entries.map(|entry| entry.path()).collect()
}

#[test]
fn one_pass_serves_both_kinds_of_vector_in_a_later_run() {
    let (model, cache) = (small_model(), TempDir::new().unwrap());
    let vectors = models(&model, cache.path()).embed(&TEXTS).unwrap();
    let later = models(&model, cache.path());
    assert_eq!(later.embed(&TEXTS).unwrap(), vectors);
    // Nothing has been loaded yet, so from here on a miss is an error.
    drop(model);
    assert_eq!(later.tokens(&TEXTS).unwrap()[0].len(), WIDTH);
    assert!(later.embed(&["stop go"]).is_err());
}

#[test]
fn cached_readings_equal_fresh_ones() {
    let cache = TempDir::new().unwrap();
    let options = Options {
        cache: Some(cache.path().into()),
        ..uncached()
    };
    let long = "go ".repeat(600);
    let pairs = [("ab", "c"), ("a", "bc"), ("go", &long), ("go", "停止")];
    for _ in 0..2 {
        let readings = Models::new(options.clone()).entail(&pairs).unwrap();
        assert_eq!(readings, MODELS.entail(&pairs).unwrap());
    }
}

#[test]
fn changed_weights_in_the_same_folder_miss() {
    let (model, cache) = (small_model(), TempDir::new().unwrap());
    let embed = || models(&model, cache.path()).embed(&TEXTS).unwrap();
    let before = embed();
    write_weights(model.path(), 2.0);
    assert_ne!(embed(), before);
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let (model, cache) = (small_model(), TempDir::new().unwrap());
    let both = || {
        let models = models(&model, cache.path());
        [
            models.embed(&TEXTS).unwrap(),
            models.tokens(&TEXTS).unwrap(),
        ]
    };
    let before = both();
    let another = fs::read(&entries(cache.path())[0]).unwrap();
    type Damage<'a> = &'a dyn Fn(&mut Vec<u8>);
    let damages: [Damage; 4] = [
        &Vec::clear,
        &|bytes| bytes.truncate(40),
        &|bytes| bytes[40] ^= 1,
        &|bytes| bytes.clone_from(&another),
    ];
    for damage in damages {
        for path in entries(cache.path()) {
            let mut bytes = fs::read(&path).unwrap();
            bytes.resize(bytes.len().max(41), 0);
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(both(), before);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_one_warning() {
    let model = small_model();
    let models = models(&model, &model.path().join("config.json"));
    assert_eq!(models.embed(&TEXTS).unwrap().len(), 2);
    assert!(matches!(&models.warnings()[..], [warning] if warning.contains("TRACEWHY_CACHE")));
}
