//! Runs that are spread over several records or files, other than as spans.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::Value;
use tracewhy_input::json::parse;

use crate::context::Context;
use crate::draft::Draft;
use crate::formats::{FORMATS, Format};
use crate::spill_buffer::{Key, Origin, SpillBuffer};

/// One record of such a run.
pub(crate) struct Fragment {
    pub(crate) origin: Origin,
    /// Whether it says how the run went, rather than what happened in it.
    pub(crate) is_outcome: bool,
    pub(crate) record: Value,
    /// Whether its file breaks off in or after it.
    pub(crate) is_cut: bool,
}

impl Fragment {
    /// Hands on the run that this record speaks for. It is cut off if any part of `group` is.
    pub(crate) fn emit(&self, context: &Context<'_>, draft: Draft, group: &[Self]) {
        let is_cut = self.is_cut || group.iter().any(|part| part.is_cut);
        context.emit(self.origin.source, draft, &self.record, is_cut);
    }
}

/// How far a file has been read.
#[derive(Default)]
struct Progress {
    last_rank: AtomicU32,
    /// Whether it is cut off. Unset for a file that was skipped.
    is_cut: OnceLock<bool>,
}

/// A fragment as it waits: its format's place in the registry, whether it is an outcome, and its text.
type Stored = (usize, bool, String);

pub(crate) struct Fragments {
    spill_buffer: SpillBuffer,
    files: Vec<Progress>,
}

impl Fragments {
    pub(crate) fn new(files: usize) -> Self {
        Self {
            spill_buffer: SpillBuffer::default(),
            files: (0..files).map(|_| Progress::default()).collect(),
        }
    }

    /// Keeps `record` for `format` to assemble with the others under `key`.
    pub(crate) fn put(
        &self,
        format: &Format,
        key: Key,
        origin: Origin,
        is_outcome: bool,
        record: &Value,
    ) {
        let place = FORMATS
            .iter()
            .position(|&known| std::ptr::eq(known, format));
        let file = &self.files[origin.source as usize];
        file.last_rank.fetch_max(origin.rank, Ordering::Relaxed);
        let stored: Stored = (
            place.expect("only a registered format is asked to read"),
            is_outcome,
            record.to_string(),
        );
        self.spill_buffer.put(key, origin, &stored);
    }

    /// Says that a file has been read, and that its fragments count.
    pub(crate) fn close(&self, source: u32, is_cut: bool) {
        self.files[source as usize].is_cut.get_or_init(|| is_cut);
    }

    /// Has the formats put their runs together and hand them on.
    pub(crate) fn assemble(&self, context: &Context<'_>) -> io::Result<()> {
        self.spill_buffer.drain(
            |key| key,
            |stored: Vec<(Origin, Stored)>| {
                let mut format = None;
                let group = stored
                    .into_iter()
                    .filter_map(|(origin, (place, is_outcome, text))| {
                        let file = &self.files[origin.source as usize];
                        let is_cut = *file.is_cut.get()?
                            && origin.rank == file.last_rank.load(Ordering::Relaxed);
                        let record = parse(&text).ok()?;
                        format = Some(FORMATS[place]);
                        Some(Fragment {
                            origin,
                            is_outcome,
                            record,
                            is_cut,
                        })
                    });
                let mut group = Vec::from_iter(group);
                group.sort_by_key(|fragment| &context.source(fragment.origin.source).shown);
                if let Some(format) = format {
                    (format.assemble)(context, group);
                }
            },
        )
    }
}
