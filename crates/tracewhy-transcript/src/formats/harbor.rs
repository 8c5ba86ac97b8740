//! Harbor's trials: folders whose `result.json` has the task and reward of the trajectory below it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use tracewhy_chat::value::Json;
use tracewhy_chat::{error_text, usage};
use tracewhy_input::cell::Cell;
use tracewhy_input::json::parse;
use tracewhy_input::{Source, text, time};
use tracewhy_model::run::Usage;

use super::atif;
use crate::context::Context;
use crate::draft::Draft;
use crate::spill_buffer::{self, Origin};
use crate::{outcome, scores};

const RESULT: &str = "result.json";
const TRAJECTORY: &str = "trajectory.json";
/// What a job keeps beside its trials.
const JOB_FILES: [&str; 4] = [RESULT, "config.json", "lock.json", "job.log"];
/// Far above any trial's result. A larger file of that name is read as any other.
const MAX_RESULT: usize = 32 << 20;

/// The folders that are trials.
pub(crate) struct Trials(HashSet<PathBuf>);

impl Trials {
    pub(crate) fn find(sources: &[Source]) -> Self {
        let results = sources
            .par_iter()
            .filter(|source| source.lower_name() == RESULT && result(source).is_some());
        Self(
            results
                .filter_map(|source| Some(source.shown.parent()?.into()))
                .collect(),
        )
    }

    /// The trial that `source` is in.
    pub(crate) fn folder<'a>(&self, source: &'a Source) -> Option<&'a Path> {
        source
            .shown
            .ancestors()
            .find(|folder| self.0.contains(*folder))
    }

    pub(crate) fn is_result(&self, source: &Source) -> bool {
        source.lower_name() == RESULT
            && source
                .shown
                .parent()
                .is_some_and(|folder| self.0.contains(folder))
    }

    /// An agent's own logs lie beside its trajectory, and would count the run again.
    pub(crate) fn is_by_product(&self, source: &Source) -> bool {
        let is_jobs = || {
            let folder = source.shown.parent();
            JOB_FILES.contains(&&*source.lower_name())
                && self.0.iter().any(|it| it.parent() == folder)
        };
        match self.folder(source) {
            Some(_) => !atif::part(source).0.starts_with(TRAJECTORY),
            None => is_jobs(),
        }
    }
}

/// Keeps a trial's result until its trajectory has been read.
pub(crate) fn defer(context: &Context<'_>, index: u32) {
    let source = context.source(index);
    if let (Some(folder), Some(result)) = (context.trials.folder(source), result(source)) {
        let origin = Origin {
            source: index,
            rank: 0,
        };
        context.fragments.put(
            &atif::FORMAT,
            spill_buffer::key(folder),
            origin,
            true,
            &result,
        );
        context.fragments.close(index, false);
    }
}

/// The content of a trial's result. None for any other file.
pub(crate) fn result(source: &Source) -> Option<Value> {
    let text = text::whole(source, MAX_RESULT).ok()?;
    parse(&text).ok().filter(is_result)
}

pub(crate) fn is_result(record: &Value) -> bool {
    record.has("task_name") && (record.has("verifier_result") || record.has("trial_name"))
}

/// Adds what a trial's result says. A trial that crashed early has no steps.
pub(crate) fn complete(draft: &mut Draft, result: &Value) {
    draft.set_task("", result["task_name"].label());
    draft.set_field("source", &result["source"]);
    draft.scores = scores::listed(&result["verifier_result"]["rewards"]);
    draft.has_headline = false;
    let head = &mut draft.run.head;
    (head.score, head.measure, head.is_averaged_by_run) = (None, String::new(), true);
    head.is_invalid = result["reward_valid"] == false
        || result["exception_info"]["policy"]["has_valid_reward"] == false;
    let id = result.any(&["trial_name", "id"]).label();
    if !id.is_empty() {
        draft
            .other_ids
            .push(std::mem::replace(&mut draft.run.head.id, id));
    }
    let (setup, agent) = (&mut draft.run.setup, &result["agent_info"]);
    if setup.agent.is_empty() {
        setup.agent = agent["name"].label();
        setup.model = agent["model_info"]["name"].label();
    }
    let (head, used) = (&mut draft.run.head, &result["agent_result"]);
    // A trial of several steps records a failure on the step.
    let mut holders = [result].into_iter().chain(result["step_results"].items());
    let exception = holders.find_map(|it| it.get("exception_info").filter(|it| it.is_set()));
    outcome::end_with_error(head, &exception.map_or_else(String::new, error_text));
    let time =
        |key: &str| time::instant(Cell::Text(result["agent_execution"][key].str()), None).ok();
    let stated = Usage {
        input_tokens: used["n_input_tokens"].count(),
        cached_tokens: used["n_cache_tokens"].count(),
        output_tokens: used["n_output_tokens"].count(),
        cost: used["cost_usd"].number(),
        seconds: time("started_at")
            .zip(time("finished_at"))
            .map(|(start, end)| usage::seconds(start.0, end.0)),
    };
    head.usage = usage::or(head.usage, stated);
}
