//! From a case to its ranked steps and its region.

use std::collections::BTreeMap;

use tracewhy_agents::index::Role;
use tracewhy_agents::index::text::excerpt;
use tracewhy_model::Notation::Percent;

use super::case::{Case, Facts};
use super::horizon::amplifiers;
use super::redo::{Impact, region};
use super::signal::{Mark, Signal};
use crate::graph::Node;
use crate::region::wm_sar;
use crate::results::{BlamedRun, Candidate, StepEdge, StepGraph, StepNode};

/// A step stands out if it is likelier than all the others together, and shows an error.
const STANDS_OUT: f64 = 0.5;
/// It must also have this many times the share of the next.
const LEAD: f64 = 2.0;
/// Errors that sound steps show too, or that an unmarked fault brings about in later ones. No step
/// stands out by them alone.
const SLIGHT: &[Signal] = &[
    Signal::UNSUPPORTED,
    Signal::UNSUPPORTED_ID,
    Signal::ALTERED,
    Signal::IN_VAIN,
    Signal::REPEAT,
    Signal::FAILS,
    Signal::CALL_FAILS,
];
const CANDIDATES: usize = 5;
/// How many signals a reason gives, and the least weight for one to be worth a mention.
const REASONS: (usize, f64) = (3, 0.3);
const SHOWN_CHARACTERS: usize = 240;
/// The cause of a step that shows no error of its own.
const POSITION: &str = "position";
const NO_ERROR: &str = "it shows no sign of an error";
/// The cause of a step whose error was given.
const GIVEN: &str = "given_error";

/// How the root and the region are chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// By the errors that follow within a few dependencies. It suits any graph.
    Horizon,
    /// By the spectral radius that is left. It needs a graph with cycles.
    WmSar,
}

/// What is asked of [`Case::blame`].
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// How to choose.
    pub method: Method,
    /// The most that the region may cost.
    pub budget: Option<f64>,
    /// Whether to give the graph.
    pub with_graph: bool,
}

/// A node's share of the blame, and why.
struct Share {
    score: f64,
    reason: String,
    /// The length of the reason's first clause.
    lead: usize,
    cause: &'static str,
}

impl Case {
    /// The likeliest steps, and the region to redo.
    pub fn blame(&self, settings: &Settings) -> (BlamedRun, Vec<usize>) {
        let mut run = self.blank.clone();
        run.tokens.whole = self.graph.nodes.iter().map(|node| node.cost).sum();
        if let Some(skip_reason) = &self.skip_reason {
            run.summary.clone_from(skip_reason);
            return (run, Vec::new());
        }
        run.wm_sar =
            (settings.method == Method::WmSar).then(|| wm_sar(&self.graph, settings.budget));
        let shares = self.shares(&run);
        let scores: Vec<_> = shares.iter().map(|share| share.score).collect();
        let shown: Vec<_> = scores.iter().map(|score| score * self.accounted).collect();
        run.graph = settings.with_graph.then(|| self.step_graph(&shown));
        let ranked = self.ranked(&shown);
        let Some(&(root, _)) = ranked.first() else {
            let errs = self.graph.nodes.iter().any(|node| node.error > 0.0);
            run.summary = match errs {
                true => "No step that leads to the sink has an error, so none is blamed.",
                false => "No step has an error, so none is blamed.",
            }
            .to_owned();
            return (run, Vec::new());
        };
        let nodes = match &run.wm_sar {
            Some(repair) => repair.region.clone(),
            None => region(&self.graph, &scores, &self.impacts(), root, settings.budget),
        };
        let candidate = |&(node, score): &(usize, f64)| self.candidate(node, score, &shares[node]);
        run.candidates = ranked.iter().take(CANDIDATES).map(candidate).collect();
        run.region = nodes.iter().map(|&node| self.facts[node].step).collect();
        run.region.sort_unstable();
        run.region.dedup();
        run.tokens.region = nodes.iter().map(|&node| self.graph.nodes[node].cost).sum();
        let first = &run.candidates[0];
        let next = run.candidates.get(1).map_or(0.0, |it| it.score);
        let is_decisive = |mark: &Mark| mark.is_error() && !SLIGHT.contains(&mark.signal);
        let is_given = first.cause == GIVEN;
        let errs =
            is_given || first.cause != POSITION && self.facts[root].marks.iter().any(is_decisive);
        run.stands_out = errs && first.score > STANDS_OUT && first.score >= LEAD * next;
        run.summary = summary(first, &first.reason[..shares[root].lead], run.stands_out);
        (run.step, run.agent) = (Some(first.step), Some(first.agent.clone()));
        (run, nodes)
    }

    fn shares(&self, run: &BlamedRun) -> Vec<Share> {
        let given = |(score, reason): (f64, String)| Share {
            score,
            lead: reason.rfind("; ").unwrap_or(reason.len()),
            reason,
            cause: GIVEN,
        };
        let mut shares: Vec<_> = match &run.wm_sar {
            Some(repair) => {
                let mut all = vec![(0.0, String::new()); self.facts.len()];
                repair
                    .candidates
                    .iter()
                    .for_each(|it| all[it.node] = (it.score, it.reason.clone()));
                return all.into_iter().map(given).collect();
            }
            None if self.is_rated => amplifiers(&self.graph).into_iter().map(given).collect(),
            None => self
                .facts
                .iter()
                .map(|it| by_signals(it.role, &it.marks))
                .collect(),
        };
        let total: f64 = shares.iter().map(|share| share.score).sum();
        shares
            .iter_mut()
            .for_each(|share| share.score /= total.max(f64::MIN_POSITIVE));
        shares
    }

    /// Each step's likeliest node with the step's score, the likeliest step first.
    fn ranked(&self, scores: &[f64]) -> Vec<(usize, f64)> {
        let mut steps = BTreeMap::<u32, (usize, f64)>::new();
        for (node, &score) in scores.iter().enumerate().filter(|(_, score)| **score > 0.0) {
            let (best, sum) = steps.entry(self.facts[node].step).or_insert((node, 0.0));
            *sum += score;
            if score > scores[*best] {
                *best = node;
            }
        }
        let mut ranked: Vec<_> = steps.into_values().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    fn impacts(&self) -> Vec<Impact> {
        let affected = [
            Signal::FAILS,
            Signal::EMPTY,
            Signal::CALL_FAILS,
            Signal::CODE_FAILS,
            Signal::INHERITS,
            Signal::UNSUPPORTED_ID,
            Signal::PROVOKED,
        ];
        let impact = |(node, facts): (usize, &Facts)| {
            let is_affected = match self.is_rated {
                true => self.graph.nodes[node].error > 0.0,
                false => facts.marks.iter().any(|it| affected.contains(&it.signal)),
            };
            match is_affected {
                _ if facts.role == Role::User || self.graph.sink == Some(node) => Impact::Fixed,
                true => Impact::Affected,
                false => Impact::Sound,
            }
        };
        self.facts.iter().enumerate().map(impact).collect()
    }

    fn candidate(&self, node: usize, score: f64, share: &Share) -> Candidate {
        let (facts, node) = (&self.facts[node], &self.graph.nodes[node]);
        Candidate {
            step: facts.step,
            score: score.min(1.0),
            reason: share.reason.clone(),
            agent: agent(node).clone(),
            tool: facts.tool.clone(),
            cause: share.cause,
            text: excerpt(&node.text, SHOWN_CHARACTERS),
        }
    }

    fn step_graph(&self, scores: &[f64]) -> StepGraph {
        let node = |(id, (node, facts)): (usize, (&Node, &Facts))| StepNode {
            id,
            step: facts.step,
            agent: agent(node).clone(),
            tool: facts.tool.clone(),
            text: excerpt(&node.text, SHOWN_CHARACTERS),
            error: node.error,
            cost: node.cost,
            score: scores[id],
            signals: facts
                .marks
                .iter()
                .map(|it| (it.signal.0.name, it.strength))
                .collect(),
        };
        let edges = self.graph.edges.iter();
        StepGraph {
            nodes: self
                .graph
                .nodes
                .iter()
                .zip(&self.facts)
                .enumerate()
                .map(node)
                .collect(),
            edges: edges
                .map(|it| StepEdge {
                    from: it.from,
                    to: it.to,
                    kind: it.kind.clone(),
                })
                .collect(),
        }
    }
}

/// A node of a graph file need not have an agent.
fn agent(node: &Node) -> &String {
    match node.agent.is_empty() {
        true => &node.id,
        false => &node.agent,
    }
}

/// A conditional logit: the weights are the logarithms of odds.
fn by_signals(role: Role, marks: &[Mark]) -> Share {
    let mut reported: Vec<_> = marks
        .iter()
        .filter(|it| !it.reason.is_empty() && it.weight() >= REASONS.1)
        .collect();
    // Marks come in the order in which they are best read, but a repeat says the least.
    reported.sort_by_key(|mark| (!mark.is_error(), mark.signal == Signal::REPEAT));
    let cause = reported.first().filter(|mark| mark.is_error());
    let cause = cause.map_or(POSITION, |mark| mark.signal.0.name);
    let reasons: Vec<_> = reported
        .iter()
        .take(REASONS.0)
        .map(|mark| mark.reason.as_str())
        .collect();
    Share {
        score: if role == Role::User {
            0.0
        } else {
            marks.iter().map(Mark::weight).sum::<f64>().exp()
        },
        lead: reasons.first().unwrap_or(&NO_ERROR).len(),
        reason: if reasons.is_empty() {
            NO_ERROR.to_owned()
        } else {
            reasons.join("; ")
        },
        cause,
    }
}

fn summary(first: &Candidate, reason: &str, stands_out: bool) -> String {
    let Candidate {
        step, agent, score, ..
    } = first;
    let share = Percent.value(*score);
    match stands_out {
        true => format!("Step {step} ({agent}) most likely broke the run: {reason}."),
        false => format!(
            "No step stands out. The likeliest, with {share} of the blame, is step {step} ({agent}): {reason}."
        ),
    }
}
