//! Every method on one case: run or recalled, and then scored.

use std::path::Path;

use serde_json::Value;
use tracewhy_ingest::rca::{Env, parse_answer, read_injection};
use tracewhy_model::rca::{Investigation, Outcome};
use tracewhy_rca::{family_of, system_of};

use super::BenchOptions;
use super::logs::Logs;
use super::method::{Method, case_fault};
use crate::rca::files::{ENV, INJECTION, beside};
use crate::rca::pool::{Source, telemetry_digest};
use crate::rca::score::score_case;
use crate::{Error, Options};

pub(super) struct Trials<'a> {
    pub asked: &'a BenchOptions,
    pub methods: &'a [Method<'a>],
    pub logs: &'a Logs,
    pub reading: &'a Options,
}

impl Trials<'_> {
    /// The scores on a case, or why it cannot be used.
    pub(super) fn of(&self, case: &Source) -> Result<Result<Vec<Outcome>, String>, Error> {
        // Nothing is paid for a case that cannot be scored.
        if let Err(cause) = case_fault(score_case(
            Err(String::new()),
            &case.folder,
            &self.asked.scoring,
        ))? {
            return Ok(Err(cause));
        }
        let telemetry = match telemetry_digest(&case.folder) {
            Ok(digest) => format!("{digest:032x}"),
            Err(cause) => return Ok(Err(format!("it cannot be read: {cause}"))),
        };
        let kept = |method: &str, settings: Option<&String>| {
            let is_current = |[own, seen]: &[String; 2]| {
                *seen == telemetry && settings.is_none_or(|it| it == own)
            };
            self.logs
                .get(method, &case.name)
                .filter(|run| run.digests.as_ref().is_some_and(is_current))
        };
        let mut runs = Vec::new();
        for method in self.methods {
            let stands = |run: &Investigation| run.problem.is_none() || !self.asked.retry_errors;
            let run = match kept(&method.name, Some(&method.digest)).filter(stands) {
                Some(run) => run,
                None => {
                    let mut run = match method.run(&case.folder, self.reading)? {
                        Ok(run) => run,
                        Err(cause) => return Ok(Err(cause)),
                    };
                    run.case.clone_from(&case.name);
                    run.digests = Some([method.digest.clone(), telemetry.clone()]);
                    self.logs.keep(&run)?;
                    run
                }
            };
            runs.push((&method.name, run));
        }
        runs.extend(
            self.logs
                .earlier
                .iter()
                .filter_map(|name| Some((name, kept(name, None)?))),
        );
        let scored = runs
            .iter()
            .map(|(method, run)| self.scored(case, method, run));
        case_fault(scored.collect())
    }

    fn scored(&self, case: &Source, method: &str, run: &Investigation) -> Result<Outcome, Error> {
        let answer = match (&run.problem, &run.answer) {
            (Some(problem), _) => Err(problem.clone()),
            (None, Value::String(text)) => parse_answer(text),
            (None, answer) => parse_answer(&answer.to_string()),
        };
        let score = score_case(answer, &case.folder, &self.asked.scoring)?;
        let metrics = score.metrics.entries().into_iter();
        let metrics = metrics.filter_map(|(name, _, value)| Some((name.to_owned(), value?)));
        let (system, family) = kind_of(&case.folder);
        Ok(Outcome {
            case: case.name.clone(),
            method: method.to_owned(),
            system,
            family,
            metrics: metrics.collect(),
            problem: score.problem,
            tokens: run
                .usage
                .input_tokens
                .saturating_add(run.usage.output_tokens),
        })
    }
}

/// A case's system and family, as curation names them.
fn kind_of(case: &Path) -> (String, String) {
    let injection = beside(case, INJECTION).and_then(|it| read_injection(&it).ok());
    let faults = injection.iter().flat_map(|it| &it.faults);
    let family = family_of(&Vec::from_iter(faults.map(|it| it.fault_type)));
    let namespace = beside(case, ENV).and_then(|it| Env::read(&it).ok()?.namespace);
    let namespace = namespace.or(injection.and_then(|it| it.namespace));
    (
        system_of(&namespace.unwrap_or_default()).to_owned(),
        family.to_owned(),
    )
}
