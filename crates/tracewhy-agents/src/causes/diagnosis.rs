//! From runs to the fewest signs that account for the rest.

use std::io;

use tracewhy_model::{FaultKind, Side};
use tracewhy_summary::Runs;
use tracewhy_verify::{Cause, cover};

use super::divergence_kind::Nature;
use super::judge::{Focus, Judge};
use super::links::{Web, web};
use super::select::{Mark, Node, marks, nodes};
use super::survey::{Exposed, Survey, without};
use super::witness::{Sighting, Witness, witnesses};
use crate::scores::{Scale, Scores};

/// How many causes are named.
const MOST_CAUSES: usize = 3;
/// A further cause must pass this in the runs that the causes before it do not touch.
const BY_ITSELF: f64 = 0.005;

pub(super) struct Diagnosis<'a> {
    pub runs: &'a Runs,
    /// That of the score whose causes are sought.
    pub scale: Scale<'a>,
    pub survey: Survey,
    pub nodes: Vec<Node>,
    /// The marks too weak to follow.
    pub others: Vec<Mark>,
    pub witnesses: Vec<Witness>,
    pub web: Web,
    /// Strongest first. Each has one seed.
    pub causes: Vec<Cause>,
}

impl<'a> Diagnosis<'a> {
    pub(super) fn new(runs: &'a Runs, scores: &Scores) -> io::Result<Self> {
        let (scale, verdict) = (scores.traced_scale(runs), scores.verdict);
        let survey = Survey::new(runs, scale)?;
        let judge = Judge::new(&survey, runs, scores.clusters.as_deref());
        let (mut nodes, others) = nodes(&survey, &judge, marks(&survey, &judge, verdict), verdict);
        let witnesses = witnesses(runs, &survey, &nodes)?;
        let web = web(&judge, &mut nodes, &witnesses);
        let mut found = cover(&web.graph).causes;
        found.sort_by_key(|cause| !nodes[cause.seeds[0]].harms);
        let mut causes: Vec<Cause> = Vec::new();
        for cause in found {
            let node = &nodes[cause.seeds[0]];
            let touched =
                |hits: Vec<_>, earlier: &Cause| without(&hits, &nodes[earlier.seeds[0]].hits);
            let rest = judge.test(&causes.iter().fold(node.hits.clone(), touched));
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
            survey,
            nodes,
            others,
            witnesses,
            web,
            causes,
        })
    }

    /// Of the harmed runs that show `cause`, or of all if none is, the share that show `effect`.
    pub(super) fn overlap(&self, cause: usize, effect: usize) -> f64 {
        let (cause, effects) = (&self.nodes[cause], &self.nodes[effect].steps);
        let is_counted = |run: &Exposed| run.harmed || cause.tests.exposed.harmed == 0;
        let counted = || self.survey.exposed(&cause.hits).filter(is_counted);
        let both = counted().filter(|run| effects.contains_key(&run.run));
        both.count() as f64 / counted().count() as f64
    }

    /// The harmed runs that show the first cause and all harmed runs, if most of the loss is elsewhere.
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
            let mark = &self.nodes[cause.seeds[0]].mark;
            let is_result = mark.key.sign.fault_kind == FaultKind::ResultChanged;
            (mark.key.sign.nature != Nature::Fault || is_result)
                && mark.tests.focus() == Focus::Unknown
        })
    }

    /// The witnesses that show a node, the harmed first.
    pub(super) fn sightings(&self, node: usize) -> Vec<(&Witness, &Sighting)> {
        let shows = |witness: &&Witness| self.nodes[node].steps.contains_key(&witness.candidate);
        let exposed = self.witnesses.iter().filter(shows);
        let found = exposed.filter_map(|witness| Some((witness, witness.sightings.get(&node)?)));
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|(witness, _)| !witness.harmed);
        found
    }
}
