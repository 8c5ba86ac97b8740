//! An injection and its telemetry, read and summarised.

use std::path::Path;
use std::time::Duration;

use tracewhy_model::Nanos;
use tracewhy_model::rca::{Injection, Label, Rule};
use tracewhy_summary::{Collector, Store, Summary};

use super::window;
use crate::explain::of_recording;
use crate::inputs::{Files, Inputs, Skipped};
use crate::{Error, Options, Subject};

/// A baseline that runs this many seconds into a fault is no longer a matter of clocks.
const OVERLAP_SECONDS: f64 = 5.0;

const OUTAGE_HINT: &str =
    "a total outage also leaves no spans, unless the load generator is traced";

pub(super) struct Case {
    name: String,
    pub injection: Injection,
    pub sides: [Summary; 2],
    /// The two halves of the baseline, if they were asked for.
    pub halves: Option<[Summary; 2]>,
    skipped: Skipped,
}

/// Reads files as `explain` does, and notes where the services run.
fn collect(files: &Files, options: &Options, skipped: &mut Skipped) -> Result<Store, Error> {
    let collector = Collector::new(options.memory).with_placements();
    let sinks = files.read(options, skipped, || collector.sink())?;
    collector.finish(sinks).map_err(Error::spill)
}

/// The two sides of an incident whose fault is not known, and what was wrong with their files. A
/// recording is split as `explain` splits it.
pub(crate) fn unlabelled(
    inputs: &[impl AsRef<Path>],
    options: &Options,
) -> Result<([Summary; 2], Vec<String>), Error> {
    let (inputs, mut skipped) = (Inputs::open(inputs, options)?, Skipped::default());
    if inputs.subject(options)? == Subject::Agents {
        let message = "these are agent runs, and not the telemetry of services".to_owned();
        return Err(Error::bad_input(
            message,
            "`explain` and `blame` read agent runs",
        ));
    }
    let sides = match inputs {
        Inputs::Sides([before, after]) => {
            let store = collect(&before, options, &mut skipped)?;
            before.check(&store, None)?;
            let before = store.fine_summary().map_err(Error::spill)?;
            drop(store);
            let after = collect(&after, options, &mut skipped)?.fine_summary();
            [before, after.map_err(Error::spill)?]
        }
        Inputs::Recording(files) => {
            let store = collect(&files, options, &mut skipped)?;
            files.check(&store, options.at)?;
            let at = match options.at {
                None => of_recording(&store)?.split_at,
                given => given,
            };
            let at = at.ok_or_else(|| {
                let message = format!("{}: it is too short to split into two periods", files.name);
                Error::bad_input(message, "record a healthy period too")
            })?;
            let cuts = [Nanos(i64::MIN), at, Nanos(i64::MAX)];
            store.fine_periods(cuts).map_err(Error::spill)?
        }
    };
    Ok((sides, skipped.warnings))
}

/// Where a recording is cut for an injection, and the two periods between the cuts.
pub(super) fn periods(
    files: &Files,
    injection: &Injection,
    baseline: Option<Duration>,
    options: &Options,
    skipped: &mut Skipped,
) -> Result<([Nanos; 3], [Summary; 2]), Error> {
    let store = collect(files, options, skipped)?;
    files.check(&store, None)?;
    let data = store.time_range().unwrap_or(Nanos(0)..=Nanos(0));
    let cuts = window::cuts(&files.name, injection, baseline, &data)?;
    let sides = store.fine_periods(cuts).map_err(Error::spill)?;
    if sides[0].spans == 0 {
        return Err(Error::bad_input(
            format!(
                "{}: no trace starts from {} to {}, so there is no baseline",
                files.name, cuts[0], cuts[1]
            ),
            "check --start, or reach further back with --before",
        ));
    }
    if sides[1].spans == 0 {
        return Err(Error::bad_input(
            format!(
                "{}: no trace starts from {} to {}, while the faults were in force; its spans run from {} to {}",
                files.name,
                cuts[1],
                cuts[2],
                data.start(),
                data.end()
            ),
            &format!("check --start and --end; {OUTAGE_HINT}"),
        ));
    }
    Ok((cuts, sides))
}

impl Case {
    pub(super) fn read(
        input: &Path,
        injection: Injection,
        baseline: Option<Duration>,
        options: &Options,
        with_halves: bool,
    ) -> Result<Self, Error> {
        let (name, mut skipped) = (input.display().to_string(), Skipped::default());
        let (sides, halves) = match Inputs::open(&[input], options)? {
            Inputs::Recording(files) => {
                let (_, sides) = periods(&files, &injection, baseline, options, &mut skipped)?;
                (sides, None)
            }
            Inputs::Sides(_) if baseline.is_some() => {
                return Err(Error::bad_input(
                    format!("{name}: a case folder has its own baseline"),
                    "leave out --before, or make another case with `tracewhy rca cut`",
                ));
            }
            Inputs::Sides([before, after]) => {
                // Each store is dropped once summarised, so each side has all the memory.
                let store = collect(&before, options, &mut skipped)?;
                before.check(&store, None)?;
                let halves = with_halves
                    .then(|| store.halves())
                    .transpose()
                    .map_err(Error::spill)?;
                let before = store.fine_summary().map_err(Error::spill)?;
                drop(store);
                let store = collect(&after, options, &mut skipped)?;
                let data = store.time_range().ok_or_else(|| {
                    Error::bad_input(
                        format!("{name}: its abnormal_* files hold no span"),
                        &format!("check how the case was cut; {OUTAGE_HINT}"),
                    )
                })?;
                window::check(&name, &injection, "the abnormal spans", &data)?;
                (
                    [before, store.fine_summary().map_err(Error::spill)?],
                    halves,
                )
            }
        };
        Ok(Self {
            name,
            injection,
            sides,
            halves,
            skipped,
        })
    }

    /// Says so if the baseline was recorded while a fault was in force.
    pub(super) fn overlap(&self) -> Option<String> {
        let (clock, start) = (&self.sides[0].windows, self.injection.start()?);
        let end = self.injection.end().unwrap_or(self.sides[1].windows.end);
        let seconds = clock
            .end
            .min(end)
            .seconds_since(start.max(*clock.starts.first()?));
        (seconds > OVERLAP_SECONDS)
            .then(|| format!("{seconds:.0} s of the baseline lie within the injection"))
    }

    pub(super) fn label(&self, rules: &[Rule]) -> Result<Label, Error> {
        let [baseline, candidate] = &self.sides;
        let label = tracewhy_services::label(baseline, candidate, &self.injection.faults, rules);
        let mut label = label.map_err(|error| unknown_target(&self.name, &error))?;
        label.skipped_records = self.skipped.records;
        let warnings = self.skipped.warnings.iter().cloned().chain(self.overlap());
        label.warnings.splice(..0, warnings);
        Ok(label)
    }
}

pub(super) fn unknown_target(name: &str, error: &tracewhy_services::UnknownTarget) -> Error {
    Error::bad_input(
        format!("{name}: {error}"),
        "name the service as its spans do, with --service",
    )
}
