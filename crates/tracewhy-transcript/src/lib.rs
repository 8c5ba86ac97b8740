//! The runs of an agent, from the logs of harnesses, chat APIs and tracers.
//!
//! Every format is read into a [`Transcript`], from which the run that is analysed is derived.
//!
//! A record that is a whole run goes to the sink at once. Spans and other parts of runs wait in a
//! [`spill_buffer`] until every file is read, since one run may cross lines and files.

mod agent_spans;
mod context;
mod draft;
mod entry;
mod error;
mod file;
mod folder;
mod formats;
mod fragments;
mod labels;
mod long_format;
mod notes;
mod outcome;
mod read;
mod record;
mod recorder;
mod roles;
mod scores;
mod secrets;
mod setup;
mod side;
mod sniff;
mod spans;
mod spill_buffer;
mod transcript;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::agent_spans::{AgentSpans, agent_spans};
pub use self::formats::known_formats;
pub use self::read::{read_runs, read_transcripts};
pub use self::roles::RunOptions;
pub use self::side::SideTables;
pub use self::sniff::holds_runs;
pub use self::transcript::{Event, ModelCall, TracedStep, Transcript};

/// The steps of one conversation, in the shape of any chat API.
pub fn steps_of(messages: &[serde_json::Value]) -> Vec<tracewhy_model::run::Step> {
    let mut draft = draft::Draft::default();
    draft.add_all(messages);
    tracewhy_model::run::Run::from(draft.run).steps
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A score as people write one, such as `0.5`, `85%`, `true` or `pass`. The outer `None` is for what is
/// no score, and the inner one for a missing score.
pub fn parse_score(value: &serde_json::Value) -> Option<Option<f64>> {
    outcome::score(value).ok()
}
