//! The default models, which are downloaded on first use.

mod cache;
mod folders;
mod language;
mod reference;
mod results;

use std::sync::LazyLock;

use tracewhy_text::{Models, Options};

fn uncached() -> Options {
    Options {
        cache: None,
        progress: false,
        ..Options::default()
    }
}

/// Shared, so that each model is loaded once.
static MODELS: LazyLock<Models> = LazyLock::new(|| Models::new(uncached()));
