//! An injection and its telemetry, read and summarised.

use tracewhy_command::Error;
use tracewhy_summary::Summary;

use crate::results::{Injection, Label, Rule};

/// A baseline that runs this many seconds into a fault is no longer a matter of clocks.
const OVERLAP_SECONDS: f64 = 5.0;

/// An injection and its telemetry.
#[derive(Debug)]
pub struct Case {
    /// The input, as the user named it.
    pub name: String,
    /// What was injected.
    pub injection: Injection,
    /// The baseline and the incident.
    pub sides: [Summary; 2],
    /// The two halves of the baseline, if they were asked for.
    pub halves: Option<[Summary; 2]>,
    /// How many damaged records were skipped.
    pub skipped_records: u64,
    /// What was wrong with the files.
    pub warnings: Vec<String>,
}

impl Case {
    /// Says so if the baseline was recorded while a fault was in force.
    pub fn overlap(&self) -> Option<String> {
        let (clock, start) = (&self.sides[0].windows, self.injection.start()?);
        let end = self.injection.end().unwrap_or(self.sides[1].windows.end);
        let seconds = clock
            .end
            .min(end)
            .seconds_since(start.max(*clock.starts.first()?));
        (seconds > OVERLAP_SECONDS)
            .then(|| format!("{seconds:.0} s of the baseline lie within the injection"))
    }

    /// Follows the faults from their targets to users.
    pub fn label(&self, rules: &[Rule]) -> Result<Label, Error> {
        let [baseline, candidate] = &self.sides;
        let label = tracewhy_services::label(baseline, candidate, &self.injection.faults, rules);
        let mut label = label.map_err(|error| unknown_target(&self.name, &error))?;
        label.skipped_records = self.skipped_records;
        let warnings = self.warnings.iter().cloned().chain(self.overlap());
        label.warnings.splice(..0, warnings);
        Ok(label)
    }
}

/// The error for a fault whose service the input `name` lacks.
pub fn unknown_target(name: &str, error: &tracewhy_services::UnknownTarget) -> Error {
    Error::bad_input(
        format!("{name}: {error}"),
        "name the service as its spans do, with --service",
    )
}
