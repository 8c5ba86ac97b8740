//! `explain`: read, summarise, diagnose.

use std::path::Path;

use tracewhy_diagnose::{Thresholds, explain_recording, explain_services};
use tracewhy_model::{Explanation, Nanos, Onset};
use tracewhy_summary::Store;

use crate::inputs::{Inputs, Skipped};
use crate::{Error, Options};

/// Says whether users were hurt, where that started and how it spread.
///
/// `inputs` is a baseline and a candidate, one case folder, or one continuous recording. Each is a
/// file, a folder, or `-` for standard input.
pub fn explain(inputs: &[impl AsRef<Path>], options: &Options) -> Result<Explanation, Error> {
    let mut skipped = Skipped::default();
    let mut explanation = match Inputs::open(inputs, options)? {
        Inputs::Recording(files) => {
            let store = files.collect(options, &mut skipped)?;
            files.check(&store, options.at)?;
            options
                .at
                .map_or_else(|| of_recording(&store), |at| of_split(&store, at))?
        }
        Inputs::Sides([baseline, candidate]) => {
            // Each store is dropped once summarised, so each side has all the memory.
            let store = baseline.collect(options, &mut skipped)?;
            baseline.check(&store, None)?;
            let before = store.summary().map_err(Error::spill)?;
            drop(store);
            let store = candidate.collect(options, &mut skipped)?;
            let after = store.summary().map_err(Error::spill)?;
            explain_services(&before, &after, Thresholds::default())
        }
    };
    explanation.skipped_records = skipped.records;
    explanation.warnings.splice(..0, skipped.warnings);
    Ok(explanation)
}

/// Explains a recording from the onset that it shows.
pub(crate) fn of_recording(store: &Store) -> Result<Explanation, Error> {
    explain_recording(store, Thresholds::default()).map_err(Error::spill)
}

fn of_split(store: &Store, time: Nanos) -> Result<Explanation, Error> {
    let [before, after] = store.split(time).map_err(Error::spill)?;
    let mut explanation = explain_services(&before, &after, Thresholds::default());
    explanation.onset = Some(Onset { time, found: false });
    explanation.split_at = Some(time);
    Ok(explanation)
}
