//! `rca cut`: from a recording and an injection to a case folder.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use tracewhy_model::{Nanos, Period};
use tracewhy_rca::cases::files::{self, ENV, INJECTION};
use tracewhy_rca::cases::unknown_target;
use tracewhy_rca::read::{Env, injection_json};
use tracewhy_rca::results::Fault;
use tracewhy_services::resolve_targets;

use super::Injected;
use super::case::{export, periods};
use crate::inputs::{Files, Skipped};
use crate::{Error, Options};

/// What went into a case.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "schema", rename = "tracewhy.cut/1")]
#[non_exhaustive]
pub struct Cut {
    /// The faults, with their names as the telemetry spells them.
    pub faults: Vec<Fault>,
    /// The window before them.
    pub baseline: Period,
    /// The window in which they were in force.
    pub candidate: Period,
    /// How many damaged records were skipped.
    pub skipped_records: u64,
    /// What the reader should know about the input.
    pub warnings: Vec<String>,
}

/// Writes the part of a recording around an injection as a case folder, whole or not at all. A
/// trace goes whole to the side on which it starts. `system` names the system, in the place of the
/// injection's namespace. It needs DuckDB, as [`sql`](crate::sql) does.
pub fn cut(
    recording: impl AsRef<Path>,
    injected: &Injected,
    system: Option<&str>,
    case: impl AsRef<Path>,
    options: &Options,
) -> Result<Cut, Error> {
    let (recording, case) = (recording.as_ref(), case.as_ref());
    check_place(recording, case)?;
    let mut injection = injected.injection(recording)?;
    let (input, mut skipped) = (Files::open(recording)?, Skipped::default());
    let (cuts, sides) = periods(&input, &injection, injected.before, options, &mut skipped)?;
    let [first, start, end] = cuts;
    injected.check_peers(recording, &sides, &injection)?;
    let faults = resolve_targets(sides.each_ref(), &injection.faults);
    injection.faults = faults.map_err(|error| unknown_target(&input.name, &error))?;
    for fault in &mut injection.faults {
        (fault.start, fault.end) = (fault.start.or(Some(start)), fault.end.or(Some(end)));
    }
    let env = Env {
        namespace: system.map(str::to_owned).or(injection.namespace.clone()),
        windows: Some([[first, start], [start, end]]),
    };
    std::fs::create_dir_all(files::parent(case)).map_err(|error| Error::writing(case, error))?;
    let left_out = files::write_folder(case, |folder| {
        files::write(&folder.join(ENV), &env.json())?;
        files::write(
            &folder.join(INJECTION),
            &tracewhy_io::mask::mask_json(&injection_json(&injection)),
        )?;
        export(
            &[(&input, None)],
            (Some(start), first..end),
            options,
            folder,
        )
    })?;
    let period = |side: usize, [start, end]: [Nanos; 2]| Period {
        traces: sides[side].traces.total(),
        spans: sides[side].spans,
        start: Some(start),
        end: Some(end),
    };
    Ok(Cut {
        faults: injection.faults,
        baseline: period(0, [first, start]),
        candidate: period(1, [start, end]),
        skipped_records: skipped.records,
        warnings: [skipped.warnings, left_out].concat(),
    })
}

fn check_place(recording: &Path, case: &Path) -> Result<(), Error> {
    let refuse = |cause: &str| {
        let message = format!("{}: {cause}", case.display());
        Err(Error::bad_input(message, "choose another folder for -o"))
    };
    let is_empty = case
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_none());
    match tracewhy_command::resolved(files::parent(case)) {
        _ if case.exists() && !is_empty => refuse("it exists already"),
        Some(parent) if parent.ancestors().any(Path::is_file) => {
            refuse("a file is in the place of its folder")
        }
        Some(parent)
            if recording
                .canonicalize()
                .is_ok_and(|it| parent.starts_with(it)) =>
        {
            refuse("it lies in the recording, and would be read as a part of it")
        }
        _ => Ok(()),
    }
}
