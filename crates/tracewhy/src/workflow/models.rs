//! The models that align steps and check rewordings.

use std::path::Path;

use tracewhy_text::Options;
use tracewhy_workflow::{Entailment, Language};

use crate::Error;
use crate::error::modelling;

/// An embedding model and an entailment model. By default each is downloaded when first needed.
#[derive(Debug, Clone)]
pub struct Models(Option<Options>);

impl Default for Models {
    fn default() -> Self {
        Self(Some(Options::default()))
    }
}

impl Models {
    /// No models. Steps are aligned by their words, and no rewording passes.
    pub fn none() -> Self {
        Self(None)
    }

    /// The default models, from subfolders named `all-MiniLM-L6-v2` and `nli-deberta-v3-xsmall`.
    pub fn in_folder(folder: impl AsRef<Path>) -> Self {
        Self(Some(Options::in_folder(folder)))
    }

    /// With another embedding model, by its name on the hub or its folder.
    pub fn embedder(self, name: &str) -> Self {
        Self(self.0.map(|it| Options {
            embedder: name.to_owned(),
            ..it
        }))
    }

    /// With another entailment model, by its name on the hub or its folder.
    pub fn entailer(self, name: &str) -> Self {
        Self(self.0.map(|it| Options {
            entailer: name.to_owned(),
            ..it
        }))
    }

    /// The embedding model's name, wherever it is kept.
    pub(super) fn name(&self) -> Option<String> {
        let name = Path::new(&self.0.as_ref()?.embedder).file_name()?;
        Some(name.to_string_lossy().into_owned())
    }

    pub(super) fn open(&self) -> Option<Opened> {
        self.0.clone().map(tracewhy_text::Models::new).map(Opened)
    }
}

pub(super) struct Opened(pub tracewhy_text::Models);

impl Language for Opened {
    type Error = Error;

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        self.0.embed(texts).map_err(modelling)
    }

    fn tokens(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        self.0.tokens(texts).map_err(modelling)
    }

    fn entail(&self, pairs: &[(&str, &str)]) -> Result<Vec<Entailment>, Error> {
        let readings = self.0.entail(pairs).map_err(modelling)?.into_iter();
        Ok(readings
            .map(|reading| match reading {
                tracewhy_text::Entailment::Read {
                    entailment,
                    contradiction,
                } => Entailment::Read {
                    entailment,
                    contradiction,
                },
                tracewhy_text::Entailment::TooLong => Entailment::TooLong,
                tracewhy_text::Entailment::UnknownLanguage => Entailment::UnknownLanguage,
            })
            .collect())
    }
}
