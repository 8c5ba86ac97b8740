//! Finds every divergence that one run shows against one reference run.
//!
//! No detector knows which side a run is on, so the tests may relabel the runs freely.

mod arguments;
mod calls;
mod ending;
mod results;

use std::sync::LazyLock;

use foldhash::HashMap;

use super::divergence_kind::{DivergenceKind, Key};
use crate::index::text::Label;
use crate::index::{Call, IndexedRun, Pair};

type Detector = for<'a> fn(&Pair<'a>, &Tools<'a>, &mut Found<'a>);

/// Each file declares the kinds that it finds, with their wording. The order is of no account.
const DETECTORS: &[Detector] = &[
    arguments::detect,
    calls::detect,
    ending::detect,
    results::detect,
];

static NO_DETAIL: LazyLock<Label> = LazyLock::new(|| Label::new(""));

/// One divergence, at one place.
#[derive(Debug, Clone, Copy)]
pub(super) struct Finding<'a> {
    pub kind: DivergenceKind,
    pub tool: &'a Label,
    pub detail: &'a Label,
    /// The run's step at which it shows.
    pub step: usize,
    /// The reference's step that it is set against.
    pub against: Option<usize>,
}

impl Finding<'_> {
    pub(super) fn key(&self) -> Key {
        Key {
            kind: self.kind,
            tool: self.tool.hash,
            detail: self.detail.hash,
        }
    }
}

/// The findings of a pair, earliest first.
pub(super) fn detect<'a>(pair: &Pair<'a>) -> Vec<Finding<'a>> {
    let mut found = Found(Vec::new());
    let tools = by_tool(pair.run, pair.reference);
    for detector in DETECTORS {
        detector(pair, &tools, &mut found);
    }
    found
        .0
        .sort_by_key(|finding| (finding.step, finding.key(), finding.against));
    found.0
}

struct Found<'a>(Vec<Finding<'a>>);

impl<'a> Found<'a> {
    fn push(&mut self, kind: DivergenceKind, tool: &'a Label, step: usize, against: Option<usize>) {
        self.detailed(kind, tool, &NO_DETAIL, step, against);
    }

    fn detailed(
        &mut self,
        kind: DivergenceKind,
        tool: &'a Label,
        detail: &'a Label,
        step: usize,
        against: Option<usize>,
    ) {
        self.0.push(Finding {
            kind,
            tool,
            detail,
            step,
            against,
        });
    }

    /// A divergence at one of the run's calls, set against its counterpart.
    fn at(
        &mut self,
        pair: &Pair<'a>,
        kind: DivergenceKind,
        call: &'a Call<'a>,
        detail: Option<&'a Label>,
    ) {
        let against = pair.counterpart(call.step).map(|other| other.step);
        self.detailed(
            kind,
            &call.tool,
            detail.unwrap_or(&NO_DETAIL),
            call.step,
            against,
        );
    }
}

/// The calls to one tool.
#[derive(Default)]
struct Uses<'a> {
    ours: Vec<&'a Call<'a>>,
    theirs: Vec<&'a Call<'a>>,
}

type Tools<'a> = HashMap<u64, Uses<'a>>;

fn by_tool<'a>(run: &'a IndexedRun<'a>, reference: &'a IndexedRun<'a>) -> Tools<'a> {
    let mut tools = Tools::default();
    for call in &run.calls {
        tools.entry(call.tool.hash).or_default().ours.push(call);
    }
    for call in &reference.calls {
        tools.entry(call.tool.hash).or_default().theirs.push(call);
    }
    tools
}
