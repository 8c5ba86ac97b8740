//! `blame`: read, examine each run, and ask an LLM if one is named.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tracewhy_blame::results::{Blame, BlamedRun};
use tracewhy_blame::{Case, Cases, Method, Settings, summarise};
use tracewhy_model::Side;

use crate::inputs::Files;
use crate::llm::Asker;
use crate::runs::AgentRuns;
use crate::{Error, Llm, Options};

/// How far a sum of costs may pass the budget by rounding alone.
const ROUNDING: f64 = 1e-9;

/// What is asked of [`blame`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct BlameOptions {
    /// Passing runs of the same tasks, which show where a run departs from them.
    pub baseline: Option<PathBuf>,
    /// Only the runs with this id.
    pub task: Option<String>,
    /// Whether runs that passed are blamed too.
    pub all: bool,
    /// Without it, WM-SAR for a graph file that has cycles, and else the finite horizon.
    pub method: Option<Method>,
    /// The most that a region may cost: in tokens or, for a graph file, in its own unit.
    pub budget: Option<f64>,
    /// Whether each run's graph and signals are given.
    pub with_graph: bool,
    /// Whether each run's repair prompt is given.
    pub with_prompt: bool,
    /// An LLM that is sent each whole run, and rates its steps in the place of the signals.
    pub rater: Option<Llm>,
    /// An LLM that is sent each region, and decides on a repair.
    pub repairer: Option<Llm>,
}

/// Names the step that broke each failed run in `input`, and the least that must be redone.
///
/// `input` holds agent runs or one graph, as a file, a folder, or `-` for standard input.
pub fn blame(
    input: impl AsRef<Path>,
    options: &Options,
    asked: &BlameOptions,
) -> Result<Blame, Error> {
    let files = Files::open(input.as_ref())?;
    let settings = |usual| Settings {
        method: asked.method.unwrap_or(usual),
        budget: asked.budget,
        with_graph: asked.with_graph,
    };
    let connect = |llm: &Option<Llm>| llm.as_ref().map(Llm::connect).transpose();
    let mut askers = Askers {
        rater: connect(&asked.rater)?,
        repairer: connect(&asked.repairer)?,
    };
    let (runs, mut warnings);
    if tracewhy_blame::holds_graph(&files.sources).map_err(Error::reading)? {
        if asked.baseline.is_some() {
            let message = format!(
                "{}: a graph file has its own errors, so --baseline cannot sharpen them",
                files.name
            );
            return Err(Error::bad_input(message, "leave out --baseline"));
        }
        if asked.task.is_some() {
            let message = format!("{}: a graph file has no tasks", files.name);
            return Err(Error::bad_input(message, "leave out --task"));
        }
        let graph;
        (graph, warnings) = tracewhy_blame::read_graph(&files.sources).map_err(Error::reading)?;
        let usual = if tracewhy_blame::has_cycles(&graph) {
            Method::WmSar
        } else {
            Method::Horizon
        };
        runs = vec![one(
            Case::of_graph(graph, &files.name),
            &settings(usual),
            asked,
            &mut askers,
        )];
    } else {
        let baseline = asked.baseline.as_deref().map(Files::open).transpose()?;
        let sides = baseline.iter().map(|files| (Side::Baseline, files));
        let read = AgentRuns::of_sides(
            &sides.chain([(Side::Candidate, &files)]).collect::<Vec<_>>(),
            options,
        )?;
        let cases = Cases::new(&read.runs, asked.task.as_deref(), asked.all);
        if let (Some(task), []) = (&asked.task, cases.list()) {
            let message = format!("{}: no run has the task {task:?}", files.name);
            return Err(Error::bad_input(
                message,
                "without --task, --json lists each run's id",
            ));
        }
        let each = |&(task, run): &_, askers: &mut Askers| {
            let case = cases.open(task, run).map_err(Error::spill)?;
            Ok(one(case, &settings(Method::Horizon), asked, askers))
        };
        let blamed: Result<_, Error> = match asked.rater.as_ref().or(asked.repairer.as_ref()) {
            Some(_) => cases
                .list()
                .iter()
                .map(|run| each(run, &mut askers))
                .collect(),
            None => cases
                .list()
                .par_iter()
                .map(|run| each(run, &mut Askers::default()))
                .collect(),
        };
        runs = blamed?;
        warnings = [read.skipped.warnings.clone(), cases.warnings()].concat();
    }
    if let [
        BlamedRun {
            wm_sar: Some(repair),
            ..
        },
    ] = &runs[..]
    {
        warnings.extend(repair.warnings.clone());
    }
    let is_over = |run: &&BlamedRun| {
        asked
            .budget
            .is_some_and(|most| run.tokens.region > most * (1.0 + ROUNDING))
    };
    if let over @ 1.. = runs.iter().filter(is_over).count() {
        let runs = tracewhy_model::counted(over as u64, "run");
        warnings.push(format!(
            "the region is over the budget in {runs}: the root alone costs more, and is always kept"
        ));
    }
    let askers = [askers.rater, askers.repairer].into_iter().flatten();
    warnings.extend(askers.flat_map(|asker| asker.client.warnings()));
    warnings.dedup();
    let mut blame = summarise(runs);
    blame.warnings = warnings;
    Ok(blame)
}

fn one(
    mut case: Case,
    settings: &Settings,
    asked: &BlameOptions,
    askers: &mut Askers,
) -> BlamedRun {
    let mut failure = None;
    if let Some(rater) = askers.rater.as_mut().filter(|_| case.is_open()) {
        let question = case.rating_question();
        match question.and_then(|it| rater.ask(&it, |reply| case.check_ratings(reply))) {
            Ok((errors, _)) => case.rate(&errors),
            Err(error) => {
                failure = Some(format!(
                    "the steps were not rated, so their signals stand: {error}"
                ))
            }
        }
    }
    let (mut run, region) = case.blame(settings);
    if (asked.with_prompt || askers.repairer.is_some()) && !region.is_empty() {
        let question = case.repair_question(&run, &region);
        let check = |reply: &_| Case::check_repair(&run, reply);
        match askers
            .repairer
            .as_mut()
            .map(|repairer| repairer.ask(&question, check))
        {
            Some(Ok((mut decision, tokens))) => {
                (decision.input_tokens, decision.output_tokens) = (tokens.input, tokens.output);
                run.repair = Some(decision);
            }
            Some(Err(error)) => failure = Some(format!("there is no repair: {error}")),
            None => {}
        }
        run.prompt = Some(question.prompt);
    }
    run.llm_error = failure;
    run
}

#[derive(Default)]
struct Askers {
    rater: Option<Asker>,
    repairer: Option<Asker>,
}
