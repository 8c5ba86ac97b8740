//! Sentence embeddings and entailment, in process and on the CPU.
//!
//! A model is downloaded and loaded only when a text misses the cache. On one machine, a result is
//! the same bytes whatever the batch, the order, the thread count or the state of the cache.
//!
//! ```no_run
//! use tracewhy_text::{Models, Options, Entailment};
//!
//! let models = Models::new(Options::default());
//! let results = models.entail(&[("Stop the service", "Shut the service down")])?;
//! let follows = matches!(results[0], Entailment::Read { entailment, .. } if entailment > 0.5);
//! # Ok::<(), tracewhy_text::Error>(())
//! ```

mod cache;
mod embedder;
mod entailer;
mod error;
mod files;
mod hub;
mod language;
mod lazy;
mod models;
mod net;
mod options;
mod progress;
mod record;

pub use error::Error;
pub use models::Models;
pub use options::Options;
pub use record::Entailment;
