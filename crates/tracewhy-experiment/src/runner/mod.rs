//! Running the trials that a folder lacks.

mod meter;
mod resume;

use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use tracewhy_model::interrupt::{Interrupt, checkpoint};

pub(crate) use self::meter::{Amount, Meter, Ticket, spent};
use self::resume::{Resumed, resume};
use crate::analysis::Monitor;
use crate::store::{Folder, Format, Own, Trial, hex};
use crate::{Error, Plan, lock};

/// So many scores in a row that fail, with none before them, mean that the scorer is broken.
const BROKEN_SCORER: usize = 5;

/// Why no further trial starts.
#[derive(Debug)]
pub(crate) enum Halt {
    /// The next call might pass this limit.
    Budget(&'static str),
    /// The experiment has its answer, or its caller has asked for an end.
    Enough,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Runner<'a> {
    plan: &'a Plan,
    meter: Meter,
    batch: String,
    state: Mutex<State<'a>>,
    progress: &'a (dyn Fn(usize, usize) -> ControlFlow<()> + Sync),
}

struct State<'a> {
    folder: Resumed,
    schedule: Box<dyn Iterator<Item = usize> + Send + 'a>,
    monitor: Monitor<'a>,
    halt: Option<Halt>,
    /// The answers that were only scored anew.
    recalled: usize,
    /// None once a score has been given.
    unscored: Option<usize>,
}

/// Runs what `folder` lacks of a plan, and returns how many trials it had, and warnings. The caller has made and locked the
/// folder's [`STATE`](crate::STATE). `progress` is told how many of how many trials are done.
pub fn run(
    plan: &Plan,
    folder: &Path,
    retry_errors: bool,
    progress: &(dyn Fn(usize, usize) -> ControlFlow<()> + Sync),
) -> Result<(usize, Vec<String>), Error> {
    let folder = Folder(folder);
    let resumed = resume(plan, folder, retry_errors)?;
    let reused = resumed.scores.done();
    let mut monitor = Monitor::new(&plan.layout);
    let is_over =
        monitor.look(&resumed.scores).is_some() || resumed.scores.done() == plan.layout.slots();
    if !is_over {
        plan.scorer.prepare()?;
    }
    let runner = Runner {
        plan,
        meter: Meter::open(&folder.ledger(), plan.budget, plan.limits.per_minute)?,
        batch: hex(plan
            .keys
            .iter()
            .fold(0, |sum: u128, key| sum.wrapping_add(*key)))[..8]
            .to_owned(),
        state: Mutex::new(State {
            folder: resumed,
            schedule: Box::new(plan.layout.schedule()),
            monitor,
            halt: is_over.then_some(Halt::Enough),
            recalled: 0,
            unscored: Some(0),
        }),
        progress,
    };
    let interrupt = Interrupt::current();
    let work = || {
        interrupt.watch();
        runner.work();
    };
    thread::scope(|scope| {
        for _ in 0..plan.limits.concurrency {
            if let Err(cause) = thread::Builder::new().spawn_scoped(scope, work) {
                runner.halt(Error::System("a thread".into(), cause).into());
            }
        }
    });
    let mut state = lock(&runner.state);
    state.folder.log.sync()?;
    let mut warnings = std::mem::take(&mut state.folder.warnings);
    warnings.extend(runner.meter.close()?);
    warnings.extend(
        plan.system
            .chat()
            .into_iter()
            .chain(plan.scorer.judge())
            .flat_map(|it| it.warnings()),
    );
    match state.halt.take() {
        Some(Halt::Failed(error)) => return Err(error),
        Some(Halt::Budget(limit)) => warnings.push(format!("the next call might pass `budget.{limit}`, so the run stopped; raise it and run again to go on")),
        Some(Halt::Enough) | None => {}
    }
    Ok((reused + state.recalled, warnings))
}

impl Runner<'_> {
    fn work(&self) {
        while let Some(slot) = self.next() {
            if let Err(halt) = self.fill(slot) {
                self.halt(halt);
            }
        }
    }

    fn halt(&self, halt: Halt) {
        let mut state = lock(&self.state);
        if !matches!(state.halt, Some(Halt::Failed(_))) {
            state.halt = Some(halt);
        }
    }

    fn next(&self) -> Option<usize> {
        checkpoint();
        let State {
            folder,
            schedule,
            halt,
            ..
        } = &mut *lock(&self.state);
        halt.is_none()
            .then(|| schedule.find(|&slot| !folder.scores.is_done(slot)))?
    }

    fn fill(&self, slot: usize) -> Result<(), Halt> {
        let (plan, task) = (self.plan, self.plan.task(slot));
        let mut trial = self.recall(slot)?.map_or_else(|| self.call(slot), Ok)?;
        plan.place(slot, &mut trial);
        trial.experiment.wanted = task.fields.get("expected").cloned().unwrap_or_default();
        let mut halt = None;
        if let Some(answer) = &trial.experiment.output {
            // The answer is paid for, so it is kept whatever becomes of its score.
            let score = plan
                .scorer
                .score(task, answer, &self.meter)
                .unwrap_or_else(|why| {
                    halt = Some(why);
                    Err("the run stopped before it was scored".into())
                });
            (trial.score, trial.experiment.unscored) = (score.as_ref().ok().copied(), score.err());
            trial.experiment.terms = hex(plan.scorer.terms(task));
        }
        let state = &mut *lock(&self.state);
        state.folder.log.append(&trial)?;
        halt.map_or(Ok(()), Err)?;
        state.folder.scores.set(&trial);
        if let Some(cause) = &trial.experiment.unscored {
            state.unscored = state.unscored.map(|it| it + 1);
            if state.unscored >= Some(BROKEN_SCORER) {
                let cause =
                    format!("the scorer failed on its first {BROKEN_SCORER} answers: {cause}");
                return Err(plan
                    .source
                    .mistake(
                        &["scorer"],
                        cause,
                        "fix it and run again; the answers are kept",
                    )
                    .into());
            }
        } else if trial.score.is_some() {
            state.unscored = None;
        }
        let is_ended = (self.progress)(state.folder.scores.done(), plan.layout.slots()).is_break();
        match is_ended || state.monitor.look(&state.folder.scores).is_some() {
            true => Err(Halt::Enough),
            false => Ok(()),
        }
    }

    /// An earlier plan's answer to the same input, which needs only a new score.
    fn recall(&self, slot: usize) -> Result<Option<Trial>, Error> {
        let State {
            folder, recalled, ..
        } = &mut *lock(&self.state);
        let entry = folder.retired.take(self.plan.keys[slot], |it| !it.is_error);
        *recalled += usize::from(entry.is_some());
        entry.map(|it| folder.archive.read(it.extent)).transpose()
    }

    fn call(&self, slot: usize) -> Result<Trial, Halt> {
        let plan = self.plan;
        let answered = plan.system.call(&plan.input(slot)?, &self.meter)?;
        Ok(Trial {
            task_id: plan.task(slot).id.clone(),
            trial: plan.repeat(slot),
            run_id: format!("{:016x}", RandomState::new().hash_one(slot)),
            arm: String::new(),
            settings: serde_json::Map::new(),
            score: None,
            error: answered.answer.as_ref().err().cloned(),
            usage: answered.usage,
            messages: answered.messages,
            experiment: Own {
                format: Format::First,
                slot,
                key: hex(plan.keys[slot]),
                terms: hex(plan.error_terms()),
                batch: self.batch.clone(),
                output: answered.answer.ok(),
                wanted: serde_json::Value::Null,
                unscored: None,
            },
        })
    }
}
