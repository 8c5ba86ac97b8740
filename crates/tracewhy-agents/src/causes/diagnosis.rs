//! From runs to the fewest divergences that account for the rest.

use std::io;

use tracewhy_model::{FaultKind, Side};
use tracewhy_summary::Runs;
use tracewhy_verify::{Cause, cover};

use super::divergence_kind::Nature;
use super::links::{CausalGraph, causal_graph};
use super::samples::{Occurrence, SampledPair, samples};
use super::scan::{Exposed, Scan, without};
use super::select::{Hypothesis, Node, hypotheses, nodes};
use super::significance::{Focus, Tester};
use crate::scores::{Scale, Scores};

/// How many causes are named.
const MOST_CAUSES: usize = 3;
/// A further cause must pass this in the runs that the causes before it do not touch.
const BY_ITSELF: f64 = 0.005;

pub(super) struct Diagnosis<'a> {
    pub runs: &'a Runs,
    /// That of the score whose causes are sought.
    pub scale: Scale<'a>,
    pub scan: Scan,
    pub nodes: Vec<Node>,
    /// The hypotheses too weak to follow.
    pub others: Vec<Hypothesis>,
    pub samples: Vec<SampledPair>,
    pub links: CausalGraph,
    /// Strongest first. Each has one seed.
    pub causes: Vec<Cause>,
}

impl<'a> Diagnosis<'a> {
    pub(super) fn new(runs: &'a Runs, scores: &Scores) -> io::Result<Self> {
        let (scale, verdict) = (scores.traced_scale(runs), scores.verdict);
        let scan = Scan::new(runs, scale)?;
        let tester = Tester::new(&scan, runs, scores.clusters.as_deref());
        let (mut nodes, others) =
            nodes(&scan, &tester, hypotheses(&scan, &tester, verdict), verdict);
        let samples = samples(runs, &scan, &nodes)?;
        let links = causal_graph(&tester, &mut nodes, &samples);
        let mut found = cover(&links.graph).causes;
        found.sort_by_key(|cause| !nodes[cause.seeds[0]].harms);
        let mut causes: Vec<Cause> = Vec::new();
        for cause in found {
            let node = &nodes[cause.seeds[0]];
            let touched =
                |hits: Vec<_>, earlier: &Cause| without(&hits, &nodes[earlier.seeds[0]].hits);
            let rest = tester.test(&causes.iter().fold(node.hits.clone(), touched));
            let p = if node.harms {
                rest.harm.p
            } else {
                rest.deviation.p
            };
            if causes.is_empty() || (causes.len() < MOST_CAUSES && p <= BY_ITSELF) {
                causes.push(cause);
            }
        }
        Ok(Self {
            runs,
            scale,
            scan,
            nodes,
            others,
            samples,
            links,
            causes,
        })
    }

    /// Of the harmed runs that show `cause`, or of all if none is, the share that show `effect`.
    pub(super) fn overlap(&self, cause: usize, effect: usize) -> f64 {
        let (cause, effects) = (&self.nodes[cause], &self.nodes[effect].steps);
        let is_counted = |run: &Exposed| run.harmed || cause.tests.exposed.harmed == 0;
        let counted = || self.scan.exposed(&cause.hits).filter(is_counted);
        let both = counted().filter(|run| effects.contains_key(&run.run));
        both.count() as f64 / counted().count() as f64
    }

    /// The harmed runs that show the first cause and all harmed runs, if most of the loss is
    /// elsewhere.
    pub(super) fn partial(&self) -> Option<[u64; 2]> {
        let tests = &self.nodes[self.causes.first()?.seeds[0]].tests;
        let (some, others) = (tests.exposed.harmed, tests.unexposed.harmed);
        tests.is_partial().then_some([some, some + others])
    }

    /// Whether a named cause leads to a node.
    pub(super) fn is_reached(&self, node: usize) -> bool {
        (self.causes.iter()).any(|cause| cause.reach.nodes.contains_key(&node))
    }

    /// Whether a run can be seen to do worse than the baseline.
    pub(super) fn has_outcomes(&self) -> bool {
        let is_scored = |side| {
            self.runs
                .side(side)
                .any(|it| self.scale.merit(&it.head).is_some())
        };
        let is_harmed = |node: &Node| node.tests.exposed.harmed > 0;
        is_scored(Side::Baseline) && is_scored(Side::Candidate) || self.nodes.iter().any(is_harmed)
    }

    /// Whether the first cause could be harmless, and no other runs can be set against it. It could
    /// if it is a choice of the agent's, or a changed result.
    pub(super) fn lacks_contrast(&self) -> bool {
        self.causes.first().is_some_and(|cause| {
            let hypothesis = &self.nodes[cause.seeds[0]].hypothesis;
            let is_result = hypothesis.key.kind.fault_kind == FaultKind::ResultChanged;
            (hypothesis.key.kind.nature != Nature::Fault || is_result)
                && hypothesis.tests.focus() == Focus::Unknown
        })
    }

    /// The sampled pairs that show a node, the harmed first.
    pub(super) fn occurrences(&self, node: usize) -> Vec<(&SampledPair, &Occurrence)> {
        let shows = |sample: &&SampledPair| self.nodes[node].steps.contains_key(&sample.candidate);
        let exposed = self.samples.iter().filter(shows);
        let found = exposed.filter_map(|sample| Some((sample, sample.occurrences.get(&node)?)));
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(sample, _)| !sample.harmed);
        found
    }
}
