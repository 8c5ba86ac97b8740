//! Agent runs, ordered by task. Their heads stay in memory, and their steps may spill to disk.

mod collect;
mod copies;
mod scores;
mod spill_buffer;
mod stamps;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use tracewhy_model::Side;
use tracewhy_model::run::{Run, RunHead};

pub use collect::RunCollector;
pub use copies::CopyOf;
pub use scores::{Directions, Score};
use spill_buffer::{Slot, SpillBuffer};
pub use stamps::Stamp;

/// All the runs of a comparison, in an order that does not depend on how they were read.
///
/// One set of runs without a baseline is all on the candidate side.
#[derive(Debug)]
pub struct Runs {
    entries: Vec<Entry>,
    tasks: Vec<Task>,
    are_paired: bool,
    naming: Naming,
    duplicates: u64,
    copies: Vec<CopyOf>,
    with_possible_repeats: Option<Box<Runs>>,
    scores: Vec<Score>,
    buffer: Arc<SpillBuffer>,
    stamps: Vec<Stamp>,
}

/// One run, without its steps. Its index in [`Runs::entries`] is its `run` in the SQL views.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its side.
    pub side: Side,
    /// Its facts. `task` is never empty.
    pub head: RunHead,
    /// Whether its log, or a side table, named its task.
    pub has_task_id: bool,
    /// How many tool calls it made.
    pub calls: u32,
    /// A hash of its model, prompt, parameters and tools.
    pub setup: u64,
    /// Its model. Empty if the log does not say.
    pub model: String,
    /// A hash of its first user message.
    pub request: Option<u64>,
    /// A hash of its steps and its ending, if the log records all that the agent said and did.
    pub transcript: Option<u64>,
    /// A hash of the agent's last message.
    pub answer: Option<u64>,
    /// A hash of all that is known of it, but for its file.
    pub fingerprint: u64,
    /// A hash of its set-up, steps and expectations.
    content: u64,
    /// A name for its task, made from the first user message, if the log gives none.
    prompt: Option<String>,
    slot: Slot,
}

impl Entry {
    /// Whether it has an id or a trial number, so that a run that equals it is the same run.
    fn is_identified(&self) -> bool {
        !(self.head.id.is_empty() && self.head.trial.is_empty())
    }
}

/// The runs of one task, as ranges of [`Runs::entries`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    /// The baseline's repeats.
    pub baseline: Range<usize>,
    /// The candidate's repeats.
    pub candidate: Range<usize>,
}

impl Task {
    /// Its runs on both sides.
    pub fn runs(&self) -> Range<usize> {
        self.baseline.start..self.candidate.end
    }

    /// Its runs on one side.
    pub fn side(&self, side: Side) -> Range<usize> {
        match side {
            Side::Baseline => self.baseline.clone(),
            Side::Candidate => self.candidate.clone(),
        }
    }

    /// Whether both sides ran it.
    pub fn is_paired(&self) -> bool {
        !self.baseline.is_empty() && !self.candidate.is_empty()
    }
}

/// How many runs got their task in another way than from a task id.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Naming {
    /// From their first user message.
    pub by_prompt: u64,
    /// From nothing: each is a task of its own.
    pub unnamed: u64,
}

impl Runs {
    /// Every run: by task, then side, then trial.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Every task, in order of name.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// A task's name.
    pub fn name(&self, task: &Task) -> &str {
        &self.entries[task.baseline.start].head.task
    }

    /// The runs of one side.
    pub fn side(&self, side: Side) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter().filter(move |entry| entry.side == side)
    }

    /// Whether runs can be compared task by task: at least half of the smaller side's tasks are
    /// on both sides.
    pub fn are_paired(&self) -> bool {
        self.are_paired
    }

    /// How tasks were named.
    pub fn naming(&self) -> Naming {
        self.naming
    }

    /// How many runs were left out as further copies of another.
    pub fn duplicates(&self) -> u64 {
        self.duplicates
    }

    /// The files and folders that were left out as copies of another.
    pub fn copies(&self) -> &[CopyOf] {
        &self.copies
    }

    /// These runs and those of the [`Self::copies`] that may as well be identical repeats, if there
    /// are any.
    pub fn with_possible_repeats(&self) -> Option<&Runs> {
        self.with_possible_repeats.as_deref()
    }

    /// Every named score: the headline, and then those that most runs have. Never empty.
    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// The fields that the candidate adds to every result of a tool.
    pub fn stamps(&self) -> &[Stamp] {
        &self.stamps
    }

    /// One run as it is compared with others: without the [`Self::stamps`].
    pub fn load_bare(&self, index: usize) -> io::Result<Run> {
        let mut run = self.load(index)?;
        stamps::remove(&self.stamps, &mut run);
        Ok(run)
    }

    /// The whole of one run.
    pub fn load(&self, index: usize) -> io::Result<Run> {
        tracewhy_model::interrupt::checkpoint();
        let entry = &self.entries[index];
        let bytes = self.buffer.get(&entry.slot)?;
        let (setup, steps, expected) = postcard::from_bytes(&bytes).map_err(io::Error::other)?;
        Ok(Run {
            head: entry.head.clone(),
            setup,
            steps,
            expected,
        })
    }
}
