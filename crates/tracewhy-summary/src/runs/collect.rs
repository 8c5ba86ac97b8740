//! Takes runs from any number of threads, and puts them in order.

use std::cmp::Ordering;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use tracewhy_model::run::{Action, Arguments, Reply, Run, Step};
use tracewhy_model::{Side, stable_hash};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::spill_buffer::SpillBuffer;
use super::{Directions, Entry, Naming, Runs, Task, copies, scores, stamps};

/// How much of a first message goes into the name of a task that has no id.
const PROMPT_CHARACTERS: usize = 48;

/// Gathers [`Runs`].
#[derive(Debug)]
pub struct RunCollector {
    buffer: SpillBuffer,
    directions: Directions,
    /// The entries so far, or the first failure to keep one.
    entries: Mutex<io::Result<Vec<Entry>>>,
}

impl RunCollector {
    /// A collector that holds about `memory` bytes of steps, and spills the rest.
    pub fn new(memory: usize) -> Self {
        Self {
            buffer: SpillBuffer::new(memory),
            directions: Directions::default(),
            entries: Mutex::new(Ok(Vec::new())),
        }
    }

    /// Sets which way some scores are better, whatever their names say.
    pub fn with_directions(self, directions: Directions) -> Self {
        Self { directions, ..self }
    }

    /// Takes a run.
    pub fn push(&self, side: Side, run: Run) {
        let entry = self.entry(side, run);
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        match (&mut *entries, entry) {
            (Ok(entries), Ok(entry)) => entries.push(entry),
            (entries, Err(error)) => *entries = Err(error),
            (Err(_), Ok(_)) => {}
        }
    }

    fn entry(&self, side: Side, mut run: Run) -> io::Result<Entry> {
        let mut bytes = postcard::to_stdvec(&run.setup).map_err(io::Error::other)?;
        let (setup, steps_start) = (xxh3_64(&bytes), bytes.len());
        postcard::to_io(&run.steps, &mut bytes).map_err(io::Error::other)?;
        let transcript = xxh3_64_with_seed(&bytes[steps_start..], run.head.ending as u64);
        postcard::to_io(&run.expected, &mut bytes).map_err(io::Error::other)?;
        let content = xxh3_64(&bytes);
        let source = std::mem::take(&mut run.head.source);
        let head = postcard::to_stdvec(&run.head).map_err(io::Error::other)?;
        run.head.source = source;
        Ok(Entry {
            side,
            has_task_id: !run.head.task.is_empty(),
            calls: run.steps.iter().filter_map(Step::call).count() as u32,
            setup,
            request: request(&run).map(|text| xxh3_64(text.as_bytes())),
            transcript: is_recorded(&run).then_some(transcript),
            answer: answer(&run).map(|text| xxh3_64(text.as_bytes())),
            fingerprint: xxh3_64_with_seed(&head, content),
            content,
            prompt: run.head.task.is_empty().then(|| prompt(&run)).flatten(),
            slot: self.buffer.put(bytes)?,
            model: run.setup.model,
            head: run.head,
        })
    }

    /// Names the tasks that have no id, orders the runs, drops further copies of them and settles
    /// their scores.
    pub fn finish(self) -> io::Result<Runs> {
        let entries = self.entries.into_inner();
        let mut entries = entries.unwrap_or_else(PoisonError::into_inner)?;
        let mut naming = Naming::default();
        for entry in entries.iter_mut().filter(|e| e.head.task.is_empty()) {
            entry.head.task = match entry.prompt.take() {
                Some(prompt) => {
                    naming.by_prompt += 1;
                    prompt
                }
                None => {
                    naming.unnamed += 1;
                    unnamed(entry)
                }
            };
        }
        let (copies, possible_repeats) = copies::remove(&mut entries);
        let buffer = Arc::new(self.buffer);
        let arrange = |entries| arrange(entries, naming, &self.directions, Arc::clone(&buffer));
        let with_possible_repeats = (!possible_repeats.is_empty())
            .then(|| arrange([&entries[..], &possible_repeats].concat()).map(Box::new))
            .transpose()?;
        Ok(Runs {
            copies,
            with_possible_repeats,
            ..arrange(entries)?
        })
    }
}

fn arrange(
    mut entries: Vec<Entry>,
    naming: Naming,
    directions: &Directions,
    buffer: Arc<SpillBuffer>,
) -> io::Result<Runs> {
    entries.sort_by(|a, b| order(a, b).then_with(|| a.head.source.cmp(&b.head.source)));
    let read = entries.len();
    // Without an id or a trial, equal runs may be true repeats of a deterministic agent.
    entries.dedup_by(|a, b| a.is_identified() && order(a, b).is_eq());
    let tasks = tasks(&entries);
    let mut runs = Runs {
        scores: scores::settle(&mut entries, directions),
        copies: Vec::new(),
        with_possible_repeats: None,
        are_paired: are_paired(&tasks),
        tasks,
        duplicates: (read - entries.len()) as u64,
        entries,
        naming,
        buffer,
        stamps: Vec::new(),
    };
    runs.stamps = stamps::find(&runs)?;
    Ok(runs)
}

fn request(run: &Run) -> Option<&String> {
    run.steps.iter().find_map(|step| match &step.action {
        Action::Say(text) if step.actor == Step::USER => Some(text),
        _ => None,
    })
}

fn answer(run: &Run) -> Option<&String> {
    run.steps.iter().rev().find_map(|step| match &step.action {
        Action::Say(text) if step.actor != Step::USER => Some(text),
        _ => None,
    })
}

/// Whether the agent acts in the log, and no call's content is left out.
fn is_recorded(run: &Run) -> bool {
    let mut calls = run.steps.iter().filter_map(Step::call);
    run.steps.iter().any(|step| step.actor != Step::USER)
        && calls
            .all(|call| call.arguments != Arguments::Unrecorded && call.reply != Reply::Unrecorded)
}

/// The start of the first user message, and a hash of all of it.
fn prompt(run: &Run) -> Option<String> {
    let text = request(run)?
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let start: String = text.chars().take(PROMPT_CHARACTERS).collect();
    Some(match start.len() == text.len() {
        true => start,
        false => format!("{start}… {:012x}", stable_hash(text.as_bytes()) >> 16),
    })
}

fn unnamed(entry: &Entry) -> String {
    let side = entry.side.name();
    match entry.head.id.as_str() {
        "" => format!("{side} run {:016x}", entry.content),
        id => format!("{side} run {id}"),
    }
}

fn order(a: &Entry, b: &Entry) -> Ordering {
    fn key(entry: &Entry) -> impl Ord {
        let (head, usage) = (&entry.head, &entry.head.usage);
        (
            (&head.task, entry.side, head.trial.len(), &head.trial),
            (&head.id, entry.content, head.ending as u8, &head.fields),
            [head.score, usage.cost, usage.seconds].map(|number| number.map(f64::to_bits)),
            (usage.input_tokens, usage.output_tokens, entry.fingerprint),
        )
    }
    key(a).cmp(&key(b))
}

fn are_paired(tasks: &[Task]) -> bool {
    let count = |has: fn(&Task) -> bool| tasks.iter().filter(|task| has(task)).count();
    let smaller = count(|t| !t.baseline.is_empty()).min(count(|t| !t.candidate.is_empty()));
    smaller > 0 && 2 * count(Task::is_paired) >= smaller
}

fn tasks(entries: &[Entry]) -> Vec<Task> {
    let mut start = 0;
    let task = |runs: &[Entry]| {
        let middle = start + runs.partition_point(|entry| entry.side == Side::Baseline);
        let task = Task {
            baseline: start..middle,
            candidate: middle..start + runs.len(),
        };
        start = task.candidate.end;
        task
    };
    let same_task = |a: &Entry, b: &Entry| a.head.task == b.head.task;
    entries.chunk_by(same_task).map(task).collect()
}
