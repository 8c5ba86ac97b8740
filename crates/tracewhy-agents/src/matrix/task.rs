//! Judges the runs of one task: against its expected calls, else its passing runs, else alone.

use std::collections::BTreeSet;
use std::io;

use tracewhy_model::Reference;
use tracewhy_model::run::ExpectedCall;
use tracewhy_summary::{Runs, Task};

use super::assessment::Assessment;
use super::base_rates::BaseRates;
use super::deviations::{Comparison, Peer};
use super::path::{Fit, Path};
use super::single_run;
use crate::index::IndexedRun;
use crate::scores::Scale;

/// No more passing runs of a task than this are held to compare with.
const MOST_PEERS: usize = 8;

/// Where a path comes from.
#[derive(PartialEq)]
enum Source {
    Expected(Vec<ExpectedCall>),
    /// The passing run of this index.
    Taken(usize),
}

/// A path, with how each passing run fits it.
struct ReferencePath {
    source: Source,
    path: Option<Path>,
    fits: Vec<Fit>,
}

pub(super) fn assess(
    runs: &Runs,
    task: &Task,
    scale: Scale,
    base_rates: &mut BaseRates,
) -> io::Result<Vec<Assessment>> {
    let all = task.runs();
    let has_passed = |&index: &usize| scale.has_passed(&runs.entries()[index].head) == Some(true);
    let mut passes: Vec<_> = all.clone().filter(has_passed).take(MOST_PEERS).collect();
    passes.sort_by_key(|&index| runs.entries()[index].calls);
    let loaded: Vec<_> = passes
        .iter()
        .map(|&index| runs.load(index))
        .collect::<Result<_, _>>()?;
    let passes = passes.into_iter().zip(loaded.iter().map(IndexedRun::new));
    let passes: Vec<_> = passes
        .filter(|(_, pass)| !pass.run.steps.is_empty())
        .collect();
    let mut last: Option<ReferencePath> = None;
    let assessment = |index| {
        let run = runs.load(index)?;
        let indexed = IndexedRun::new(&run);
        let shortest = passes.iter().position(|(other, _)| *other != index);
        let source = run.expected.calls.clone().map(Source::Expected);
        let source = source
            .or(shortest.map(Source::Taken))
            .filter(|_| !run.steps.is_empty());
        let Some(source) = source else {
            return Ok(single_run::assess(&indexed, &BTreeSet::new()));
        };
        last.take_if(|reference| reference.source != source);
        let reference = last.get_or_insert_with(|| ReferencePath::new(source, &passes));
        let Some(path) = &reference.path else {
            return Ok(single_run::assess(&indexed, &BTreeSet::new()));
        };
        let peers = passes
            .iter()
            .zip(&reference.fits)
            .filter(|((other, _), _)| *other != index);
        let comparison = Comparison {
            indexed: &indexed,
            has_passed: has_passed(&index),
            path,
            fit: path.fit(&indexed),
            peers: peers
                .map(|((_, indexed), fit)| Peer { indexed, fit })
                .collect(),
            against: match reference.source {
                Source::Expected(_) => Reference::ExpectedCalls,
                Source::Taken(_) => Reference::PassingRuns,
            },
        };
        Ok(comparison.assess(base_rates))
    };
    all.map(assessment).collect()
}

impl ReferencePath {
    fn new(source: Source, passes: &[(usize, IndexedRun)]) -> Self {
        let path = match &source {
            Source::Expected(calls) => Path::expected(calls),
            Source::Taken(index) => Path::taken(&passes[*index].1),
        };
        let fits = passes
            .iter()
            .filter_map(|(_, pass)| Some(path.as_ref()?.fit(pass)));
        Self {
            source,
            fits: fits.collect(),
            path,
        }
    }
}
