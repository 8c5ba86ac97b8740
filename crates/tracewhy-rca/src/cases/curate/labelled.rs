//! Labelling one case of a pool, or recalling its label from an earlier run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tracewhy_command::Error;
use tracewhy_report::Format;
use tracewhy_services::baseline_problem;
use tracewhy_summary::Summary;
use xxhash_rust::xxh3::xxh3_128;

use super::Kept;
use super::folder::{AUDIT, Folder, WORK};
use crate::cases::files::{self, ENV, beside};
use crate::cases::pool::Source;
use crate::cases::{Case, Injected, Reader};
use crate::read::{Env, injection_json};
use crate::report::label_report;
use crate::results::{Injection, Rejection, Rule};
use crate::{Profile, Rejected};

/// Raise it whenever labels change, so that those kept from earlier runs are made again.
const FORMAT: &str = "tracewhy.labelled/1";

/// All that a benchmark needs of a case, but for its telemetry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Labelled {
    /// The digest of its telemetry.
    pub(super) telemetry: u128,
    pub(super) profile: Profile,
    /// The text of its `injection.json` and `env.json`, without whatever names the case.
    pub(super) injection: String,
    pub(super) env: String,
}

/// How the cases are labelled, and where their labels are kept.
pub struct Labeller<'a> {
    /// The propagation rules.
    pub rules: &'a [Rule],
    /// What reads the telemetry.
    pub reader: &'a dyn Reader,
    /// The benchmark's folder, whose lock the caller holds.
    pub benchmark: &'a Path,
}

impl Labeller<'_> {
    /// A case that is at fault is dropped. Only a failure of the machine is an error.
    pub fn labelled(&self, source: &Source) -> Result<Result<Labelled, Rejected>, Error> {
        let unreadable = |detail: String| Ok(Err((Rejection::Unreadable, detail)));
        let [telemetry, all] = match source.digests() {
            Ok(digests) => digests,
            Err(error) => return unreadable(format!("cannot be read: {error}")),
        };
        let settings = self.reader.settings();
        let version = env!("CARGO_PKG_VERSION");
        let key = format!("{FORMAT} {version} {all} {:?} {settings}", self.rules);
        let file = self
            .benchmark
            .join(WORK)
            .join(format!("{:032x}.json", xxh3_128(key.as_bytes())));
        let kept = std::fs::read(&file).ok();
        if let Some(labelled) = kept.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(Ok(labelled));
        }
        match catch_unwind(AssertUnwindSafe(|| self.label(&source.folder, telemetry))) {
            Ok(Ok(labelled)) => {
                files::write(&file, &files::pretty(&labelled)).map(|()| Ok(labelled))
            }
            // The same pool must give the same summary, wherever it lies.
            Ok(Err(error)) if error.is_bad_input() => unreadable(
                error
                    .to_string()
                    .replace(&source.folder.display().to_string(), &source.name),
            ),
            Ok(Err(error)) => Err(error),
            Err(_) => unreadable(
                "tracewhy failed on it; this is a bug, and not a fault of the input".into(),
            ),
        }
    }

    /// Writes a case into the benchmark and, if it is to be audited, the page of its label.
    pub fn write(&self, case: &Kept) -> Result<(), Error> {
        Folder::shared(self.benchmark).write_case(
            &case.name,
            &case.source,
            &case.labelled,
            self.reader,
        )?;
        if !case.is_audited {
            return Ok(());
        }
        let label = self.read(&case.source.folder, false)?.label(self.rules)?;
        let path = self
            .benchmark
            .join(AUDIT)
            .join(format!("{}.html", case.name));
        let page = label_report(&label, Format::Html).html();
        files::write(
            &path,
            &page.map_err(|error| Error::writing(&path, std::io::Error::other(error)))?,
        )
    }

    fn read(&self, folder: &Path, with_halves: bool) -> Result<Case, Error> {
        let injection = Injected::default().injection(folder)?;
        self.reader.case(folder, injection, None, with_halves)
    }

    fn label(&self, folder: &Path, telemetry: u128) -> Result<Labelled, Error> {
        let case = self.read(folder, true)?;
        let Some(halves) = &case.halves else {
            let message = format!(
                "{}: it lacks normal_* or abnormal_* files",
                folder.display()
            );
            return Err(Error::bad_input(message, "make it with `tracewhy rca cut`"));
        };
        let mut label = case.label(self.rules)?;
        // A label is kept for its files, wherever they lie.
        let place = folder.join("").display().to_string();
        for warning in &mut label.warnings {
            *warning = warning.replace(&place, "");
        }
        let env = beside(folder, ENV).map(|path| Env::read(&path)).transpose();
        let env = env.map_err(Error::reading)?.unwrap_or_default();
        let extent = |side: &Summary| [side.windows.start_of(0), side.windows.end];
        let windows @ [_, [start, end]] = env.windows.unwrap_or(case.sides.each_ref().map(extent));
        let namespace = env.namespace.or(case.injection.namespace.clone());
        let mut faults: Vec<_> = label.faults.iter().map(|it| it.fault.clone()).collect();
        for fault in &mut faults {
            (fault.start, fault.end) = (fault.start.or(Some(start)), fault.end.or(Some(end)));
        }
        let problem = case.overlap().or_else(|| baseline_problem(halves));
        Ok(Labelled {
            telemetry,
            profile: Profile::of(&label, namespace.as_deref(), problem),
            injection: injection_json(&Injection {
                faults,
                namespace: None,
            }),
            env: Env {
                namespace,
                windows: Some(windows),
            }
            .json(),
        })
    }
}
