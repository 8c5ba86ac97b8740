//! The two models and their cache.

use crate::cache::Cache;
use crate::embedder::{self, Embedder};
use crate::entailer::Entailer;
use crate::lazy::Lazy;
use crate::{Entailment, Error, Options, record};

/// The embedding model and the entailment model, behind one cache. Many texts in one call are
/// faster than a call for each.
pub struct Models {
    embedder: Lazy<Embedder, 1>,
    entailer: Lazy<Entailer, 2>,
    cache: Cache,
}

impl std::fmt::Debug for Models {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Models").finish_non_exhaustive()
    }
}

impl Models {
    /// Does no work: a model is downloaded and loaded when a text first misses the cache.
    pub fn new(options: Options) -> Self {
        Self {
            embedder: Lazy::new(options.embedder, options.progress),
            entailer: Lazy::new(options.entailer, options.progress),
            cache: Cache::new(options.cache.as_deref()),
        }
    }

    /// The unit-length vector of each text, from its first 254 tokens.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        self.vectors(texts, embedder::SENTENCE, record::from_exact)
    }

    /// For each text, the unit-length last-layer vectors of its first 254 tokens, without CLS and
    /// SEP. They lie row after row, each as wide as a vector of [`embed`](Self::embed).
    pub fn tokens(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        self.vectors(texts, embedder::TOKENS, record::from_compact)
    }

    /// For each premise and hypothesis, whether the second follows from the first.
    pub fn entail(&self, pairs: &[(&str, &str)]) -> Result<Vec<Entailment>, Error> {
        let inputs: Vec<_> = pairs.iter().map(|&pair| pair.into()).collect();
        let records = self.entailer.records(&inputs, 0, &self.cache)?;
        let results = records.iter().map(|record| Entailment::from_bytes(record));
        Ok(results.collect())
    }

    /// What went wrong without changing a result, such as a cache that cannot be written.
    pub fn warnings(&self) -> Vec<String> {
        self.cache.warning().into_iter().cloned().collect()
    }

    fn vectors(
        &self,
        texts: &[&str],
        part: u8,
        decode: fn(&[u8]) -> Vec<f32>,
    ) -> Result<Vec<Vec<f32>>, Error> {
        let (inputs, _) = texts.as_chunks();
        let records = self.embedder.records(inputs, part, &self.cache)?;
        Ok(records.iter().map(|record| decode(record)).collect())
    }
}
