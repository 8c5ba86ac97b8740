//! Where a run leaves a path that the other passing runs of its task follow.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::run::Ending;
use tracewhy_model::{Component, Reference};

use super::assessment::Assessment;
use super::base_rates::{BaseRates, Deviation};
use super::path::{Fit, Match, Path};
use super::single_run;
use crate::index::{Call, IndexedRun};

/// The order of no more tools than this is looked at, as each pair is.
const MOST_ORDERED: usize = 12;
/// A run is wasteful with twice the calls of the longest passing run, and at least this many more.
const LEAST_WASTE: usize = 4;

/// Another run of the task, which passed.
pub(super) struct Peer<'a> {
    pub(super) indexed: &'a IndexedRun<'a>,
    pub(super) fit: &'a Fit,
}

pub(super) struct Comparison<'a> {
    pub(super) indexed: &'a IndexedRun<'a>,
    pub(super) has_passed: bool,
    pub(super) path: &'a Path,
    pub(super) fit: Fit,
    pub(super) peers: Vec<Peer<'a>>,
    pub(super) against: Reference,
}

/// Takes each opportunity to deviate from the path.
struct Notes<'a> {
    assessment: Assessment,
    /// Only a run that passed says what is harmless.
    base_rates: Option<&'a mut BaseRates>,
}

impl Notes<'_> {
    /// `step` is where the deviation was made, if it was.
    fn opportunity(&mut self, deviation: Deviation, step: Option<usize>, is_binding: bool) {
        if let Some(step) = step.filter(|_| is_binding) {
            self.assessment.deviate(step, deviation.clone());
        }
        if let Some(base_rates) = &mut self.base_rates {
            base_rates.note(deviation, step.is_some());
        }
    }
}

impl Comparison<'_> {
    pub(super) fn assess(&self, base_rates: &mut BaseRates) -> Assessment {
        let is_full = |found: &&Match| found.fits.iter().all(|&fits| fits);
        let as_asked = self.fit.iter().flatten().filter(is_full);
        let as_asked = as_asked.map(|found| self.call(found).step).collect();
        let mut notes = Notes {
            assessment: single_run::assess(self.indexed, &as_asked),
            base_rates: self.has_passed.then_some(&mut *base_rates),
        };
        self.wanted_calls(&mut notes);
        self.order(&mut notes);
        if self.against == Reference::ExpectedCalls {
            self.surplus(&mut notes);
        }
        let mut assessment = notes.assessment;
        self.other_tools(&mut assessment, base_rates);
        self.length(&mut assessment);
        // Where two passes differ, nothing says which of them is off.
        if self.against == Reference::PassingRuns && self.has_passed && self.peers.len() < 2 {
            return single_run::assess(self.indexed, &BTreeSet::new());
        }
        assessment.against = self.against;
        assessment.judge(Component::ToolChoice, true);
        assessment.judge(
            Component::Plan,
            self.is_over() || self.fit.iter().all(Option::is_some),
        );
        if self.fit.iter().all(Option::is_none) {
            assessment.judge(Component::Arguments, false);
        }
        assessment
    }

    fn call(&self, found: &Match) -> &Call<'_> {
        &self.indexed.calls[found.call]
    }

    /// A run that was stopped may have been about to make the calls that it lacks.
    fn is_over(&self) -> bool {
        self.indexed.run.head.ending == Ending::Finished
    }

    /// An expected call binds unless most passing runs do without it. A passing run's call binds
    /// only if all of them make it.
    fn binds(&self, follows: impl Fn(&Peer) -> bool) -> bool {
        let following = self.peers.iter().filter(|peer| follows(peer)).count();
        match self.against {
            Reference::ExpectedCalls => 2 * following >= self.peers.len(),
            _ => following == self.peers.len(),
        }
    }

    fn wanted_calls(&self, notes: &mut Notes) {
        let end = self.indexed.run.steps.len();
        for (index, (wanted, found)) in self.path.calls.iter().zip(&self.fit).enumerate() {
            let omitted = (found.is_none() && self.is_over()).then_some(end);
            let is_binding = self.binds(|peer| peer.fit[index].is_some());
            notes.opportunity(Deviation::Omits(wanted.tool.clone()), omitted, is_binding);
            let Some(found) = found else { continue };
            for (place, name) in wanted.arguments.keys().enumerate() {
                let varied = (!found.fits[place]).then_some(self.call(found).step);
                let fits = |peer: &Peer| peer.fit[index].as_ref().is_some_and(|it| it.fits[place]);
                let deviation = Deviation::Varies(wanted.tool.clone(), name.clone());
                notes.opportunity(deviation, varied, self.binds(fits));
            }
        }
    }

    /// Tools are ordered by their first call.
    fn order(&self, notes: &mut Notes) {
        let mut firsts = BTreeMap::<&str, [usize; 2]>::new();
        for (wanted, found) in self.path.calls.iter().zip(&self.fit) {
            let Some(found) = found else { continue };
            let first = firsts.entry(&wanted.tool).or_insert([usize::MAX; 2]);
            *first = [
                first[0].min(wanted.place),
                first[1].min(self.call(found).step),
            ];
        }
        let firsts = || firsts.iter().take(MOST_ORDERED);
        for (&first, [place, step]) in firsts() {
            for (&second, [_, other]) in firsts().filter(|(_, [later, _])| later > place) {
                let deviation = Deviation::Swaps(first.to_owned(), second.to_owned());
                notes.opportunity(deviation, (other < step).then_some(*other), true);
            }
        }
    }

    /// A call that failed or that repeats another changes nothing, so it is no surplus.
    fn surplus(&self, notes: &mut Notes) {
        let matched = self
            .fit
            .iter()
            .flatten()
            .map(|found| self.call(found).request());
        let matched: BTreeSet<_> = matched.collect();
        let mut by_tool = BTreeMap::<&str, Option<usize>>::new();
        for call in self.indexed.own_calls().filter(|call| !call.failed) {
            let first = by_tool.entry(call.name()).or_default();
            *first = first.or((!matched.contains(&call.request())).then_some(call.step));
        }
        for (tool, step) in by_tool {
            notes.opportunity(Deviation::Adds(tool.to_owned()), step, true);
        }
    }

    /// The tools that are not on the path, any of which may stand in for a missing call.
    fn other_tools(&self, assessment: &mut Assessment, base_rates: &mut BaseRates) {
        let is_whole = self.fit.iter().all(Option::is_some);
        let mut seen: BTreeSet<_> = self.path.calls.iter().map(|it| it.tool.as_str()).collect();
        for call in self
            .indexed
            .own_calls()
            .filter(|call| seen.insert(call.name()))
        {
            let deviation = Deviation::CallsBeside(call.name().to_owned());
            let avoids = |peer: &Peer| peer.indexed.tool_calls().all(|it| it.name() != call.name());
            if !is_whole && self.binds(avoids) {
                assessment.deviate(call.step, deviation.clone());
            }
            if !self.path.calls.is_empty() {
                base_rates.note(deviation, is_whole);
            }
        }
    }

    fn length(&self, assessment: &mut Assessment) {
        let longest = self
            .peers
            .iter()
            .map(|peer| peer.indexed.own_calls().count())
            .max();
        let Some(longest) = longest else { return };
        let too_many = (2 * longest).max(longest + LEAST_WASTE);
        if let Some(call) = self.indexed.own_calls().nth(too_many - 1) {
            assessment.fault(call.step, Component::Efficiency, None);
        }
    }
}
