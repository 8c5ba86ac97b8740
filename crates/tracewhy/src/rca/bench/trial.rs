//! Every method on one case: run or recalled, and then scored.

use tracewhy_rca::cases::bench::logs::Logs;
use tracewhy_rca::cases::bench::scored;
use tracewhy_rca::cases::pool::{Source, telemetry_digest};
use tracewhy_rca::results::{Investigation, Outcome};

use super::BenchOptions;
use super::method::{Method, case_fault};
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
        let scoring = self.asked.scoring.scoring();
        // Nothing is paid for a case that cannot be scored.
        if let Err(cause) = case_fault(scoring.score_case(Err(String::new()), &case.folder))? {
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
        let outcomes = runs
            .iter()
            .map(|(method, run)| scored(scoring, case, method, run));
        case_fault(outcomes.collect())
    }
}
