//! The graph of divergences, for the forward verifier.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_model::FaultKind::{self, *};
use tracewhy_model::Nanos;
use tracewhy_stats::Share;
use tracewhy_verify::{Began, Deviation, Graph, Link, Rule, Standing};

use super::divergence_kind::DivergenceKind as Kind;
use super::samples::{Occurrence, SampledPair};
use super::scan::without;
use super::select::Node;
use super::significance::{LENIENT, Tester};

/// A cause must leave less than this share of an effect unexplained.
const LEFT_BY_A_CAUSE: f64 = 0.5;
/// Another account of the same step must leave less than this.
const LEFT_BY_AN_ACCOUNT: f64 = 0.25;
/// A missing step must leave less than this of an early stop.
const LEFT_OF_A_STOP: f64 = 0.1;
/// A hop must keep its order in this share of the runs that show both ends.
const IN_ORDER: f64 = 0.6;
/// A value must be seen to pass in this share of them.
const VALUE_PASSES: f64 = 1.0 / 3.0;
/// An effect that follows in this share of a cause's runs needs no contrast with other runs.
const NEARLY_ALWAYS: f64 = 0.8;

/// A kind of divergence or, as `None`, the score.
pub(super) type State = Option<FaultKind>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Channel {
    /// Both show at one step, and the first is the more exact account.
    SameStep,
    /// A value goes from the first's result into the second, or no longer does.
    Value,
    /// The second follows in the runs that show the first, and less in others.
    Follows,
    /// The run was ended from outside, so its calls differ before and after.
    Interrupted,
    /// The runs score lower.
    Harm,
}

const ANY: &[State] = &[
    Some(WrongTool),
    Some(BadArguments),
    Some(ToolError),
    Some(ResultChanged),
    Some(StepMissing),
    Some(Loop),
    Some(OrderChanged),
    Some(EarlyStop),
    Some(LimitReached),
    Some(AnswerChanged),
    Some(Crash),
];
const AT_A_CALL: &[State] = &[
    Some(WrongTool),
    Some(BadArguments),
    Some(ToolError),
    Some(ResultChanged),
    Some(StepMissing),
    Some(Loop),
    Some(OrderChanged),
];
/// What an agent can do about what it has read. A tool's own failure is not among it.
const REACTIONS: &[State] = &[
    Some(WrongTool),
    Some(BadArguments),
    Some(StepMissing),
    Some(Loop),
    Some(OrderChanged),
    Some(EarlyStop),
    Some(AnswerChanged),
    Some(Crash),
];

const fn rule(
    from: &'static [State],
    channel: Channel,
    to: &'static [State],
) -> Rule<'static, State, Channel> {
    Rule { from, channel, to }
}

const RULES: &[Rule<State, Channel>] = &[
    rule(ANY, Channel::SameStep, ANY),
    rule(AT_A_CALL, Channel::Value, ANY),
    rule(AT_A_CALL, Channel::Follows, REACTIONS),
    // What is done, or left undone, changes what later calls find.
    rule(
        AT_A_CALL,
        Channel::Follows,
        &[Some(ToolError), Some(ResultChanged)],
    ),
    rule(
        &[Some(Loop), Some(ToolError), Some(ResultChanged)],
        Channel::Follows,
        &[Some(LimitReached)],
    ),
    rule(
        &[Some(EarlyStop)],
        Channel::Follows,
        &[Some(AnswerChanged), Some(StepMissing)],
    ),
    rule(
        &[Some(LimitReached), Some(Crash)],
        Channel::Interrupted,
        &[Some(WrongTool), Some(StepMissing)],
    ),
    rule(ANY, Channel::Harm, &[None]),
];

/// The nodes in order, and then the score.
pub(super) struct CausalGraph {
    pub graph: Graph<State>,
    pub channels: BTreeMap<(usize, usize), Channel>,
    /// The links by which an effect merely follows, and without which the cause does no harm.
    pub screened: BTreeSet<(usize, usize)>,
}

pub(super) fn causal_graph(
    tester: &Tester<'_>,
    nodes: &mut [Node],
    samples: &[SampledPair],
) -> CausalGraph {
    let linker = Linker {
        tester,
        nodes,
        samples,
    };
    let mut channels = BTreeMap::new();
    for (from, cause) in nodes.iter().enumerate() {
        // A mere difference that is no cause itself must not lend one node another's effects.
        if cause.standing != Standing::Hint && !(cause.is_generic() && cause.key.is_pool()) {
            let linked = |to| Some(((from, to), linker.channel(from, to)?));
            channels.extend((0..nodes.len()).filter(|&to| to != from).filter_map(linked));
        }
    }
    let bystanders = (0..nodes.len()).filter(|&node| linker.is_bystander(node, &channels));
    let bystanders: BTreeSet<_> = bystanders.collect();
    let screened = (channels.iter())
        .filter(|&(&(from, to), &channel)| channel == Channel::Follows && linker.screens(from, to))
        .map(|(&link, _)| link)
        .collect();
    channels.retain(|(from, _), _| !bystanders.contains(from));
    for node in bystanders {
        (nodes[node].standing, nodes[node].harms) = (Standing::Hint, false);
    }
    promote_sources(nodes, &channels);
    let harmful = (0..nodes.len()).filter(|&node| nodes[node].harms);
    channels.extend(harmful.map(|node| ((node, nodes.len()), Channel::Harm)));
    let mut deviations = Vec::from_iter(nodes.iter().enumerate().map(deviation));
    deviations.push(Deviation {
        component: String::new(),
        state: None,
        began: Began::UNKNOWN,
        standing: Standing::Effect,
        weight: 0.0,
        size: f64::INFINITY,
        alarm: true,
    });
    let link = |(&(from, to), &channel): (&(usize, usize), &Channel)| {
        let needs = nodes.get(to).map_or(0.0, |effect| {
            let tests = &effect.tests;
            let baseline = tests.in_baseline.min(tests.exposed.runs);
            LEFT_BY_A_CAUSE * (tests.exposed.runs - baseline).min(tests.exposed.harmed) as f64
        });
        Link {
            from,
            to,
            channel,
            needs,
        }
    };
    let graph = Graph::new(deviations, channels.iter().map(link), RULES);
    CausalGraph {
        graph,
        channels,
        screened,
    }
}

/// An argument that nothing supports was most often meant to come from an earlier call. Once it is
/// established, the divergence that took its source away needs no corrected test of its own.
fn promote_sources(nodes: &mut [Node], channels: &BTreeMap<(usize, usize), Channel>) {
    for (&(from, to), channel) in channels {
        let (source, effect) = (&nodes[from], &nodes[to]);
        if matches!(channel, Channel::SameStep | Channel::Value)
            && effect.key.kind == Kind::UNFOUNDED_ARGUMENT
            && effect.standing > Standing::Hint
            && source.key.kind.fault_kind != BadArguments
            && !source.is_significant
        {
            let harms = effect.harms;
            nodes[from].standing = Standing::IfItExplains;
            nodes[from].harms |= harms;
        }
    }
}

fn deviation((index, node): (usize, &Node)) -> Deviation<State> {
    let (kind, steps) = (node.key.kind.fault_kind, &node.steps);
    let step = |step: Option<&u32>| Nanos(step.copied().unwrap_or_default().into());
    Deviation {
        component: format!("{index:04}"),
        state: Some(kind),
        began: Began {
            // A limit is in force from the start.
            earliest: step(steps.values().min().filter(|_| !is_ended(node))),
            latest: step(steps.values().max()),
        },
        standing: node.standing,
        weight: node.tests.weight(),
        size: steps.len() as f64,
        alarm: false,
    }
}

fn is_ended(node: &Node) -> bool {
    matches!(node.key.kind.fault_kind, LimitReached | Crash)
}

struct Linker<'a> {
    tester: &'a Tester<'a>,
    nodes: &'a [Node],
    samples: &'a [SampledPair],
}

impl Linker<'_> {
    fn channel(&self, from: usize, to: usize) -> Option<Channel> {
        let (cause, effect) = (&self.nodes[from], &self.nodes[to]);
        let both = cause
            .steps
            .iter()
            .filter_map(|(run, a)| Some(a.cmp(effect.steps.get(run)?)));
        let both: Vec<_> = both.collect();
        let share = |test: fn(std::cmp::Ordering) -> bool| {
            both.iter().filter(|&&order| test(order)).count() as f64 / both.len().max(1) as f64
        };
        let (channel, may_leave) = if both.is_empty() {
            return None;
        } else if is_ended(cause) && matches!(effect.key.kind.fault_kind, WrongTool | StepMissing) {
            (Channel::Interrupted, LEFT_BY_A_CAUSE)
        } else if share(|order| order.is_le()) < IN_ORDER {
            return None;
        } else if share(|order| order.is_eq()) >= 0.5 && !is_ended(effect) {
            let is_closer = self.exactness(from) < self.exactness(to);
            (is_closer.then_some(Channel::SameStep)?, LEFT_BY_AN_ACCOUNT)
        } else if self.passes_values(from, to) {
            (Channel::Value, LEFT_BY_A_CAUSE)
        } else {
            (
                self.follows(from, to, both.len() as u64)
                    .then_some(Channel::Follows)?,
                LEFT_BY_A_CAUSE,
            )
        };
        // A run that stops early also lacks calls that the baseline happens to make sooner.
        let kinds = [cause, effect].map(|node| node.key.kind.fault_kind);
        let may_leave = if kinds == [StepMissing, EarlyStop] {
            LEFT_OF_A_STOP
        } else {
            may_leave
        };
        let (all, rest) = (
            effect.tests,
            self.tester.test(&without(&effect.hits, &cause.hits)),
        );
        let (all, rest) = match effect.deviates && !effect.harms {
            true => (all.deviation, rest.deviation),
            false => (all.harmful_deviation, rest.harmful_deviation),
        };
        (rest.excess <= may_leave * all.excess).then_some(channel)
    }

    /// Whether `from` harms only in the runs that also show `to`, which could be a cause itself.
    fn screens(&self, from: usize, to: usize) -> bool {
        let (cause, effect) = (&self.nodes[from], &self.nodes[to]);
        if !(cause.harms && effect.harms && effect.standing >= Standing::IfItHarms) {
            return false;
        }
        let rest = self.tester.test(&without(&cause.hits, &effect.hits));
        let spared = rest.exposed.risked;
        rest.harm.p > LENIENT
            && self.tester.contrast(spared, effect.tests.exposed.risked).p <= LENIENT
    }

    /// Whether a changed result goes with harm only because its tasks also meet another fault. It
    /// must be unable to bring that about: no value passes from it, and it only adds to the
    /// baseline's result, or the other is a tool's own answer to an unchanged call.
    fn is_bystander(&self, node: usize, channels: &BTreeMap<(usize, usize), Channel>) -> bool {
        let others = || (0..self.nodes.len()).filter(|&other| other != node);
        let kind = |node: usize| self.nodes[node].key.kind.fault_kind;
        let feeds = |to| channels.get(&(node, to)) == Some(&Channel::Value) && self.nodes[to].harms;
        if kind(node) != ResultChanged || others().any(feeds) {
            return false;
        }
        let is_apart = |other: usize| {
            let mut tools = self.nodes[other].tools.iter();
            tools.all(|theirs| self.nodes[node].tools.iter().all(|ours| ours.0 != theirs.0))
        };
        let is_own = |other: usize| {
            matches!(kind(other), ToolError | ResultChanged)
                && is_apart(other)
                && self.nearly_always(other, |it| it.same_arguments == Some(true))
        };
        let only_adds = self.nearly_always(node, |it| it.only_adds);
        others().any(|other| {
            (only_adds && kind(other) != ResultChanged || is_own(other))
                && self.screens(node, other)
        })
    }

    fn nearly_always(&self, node: usize, holds: fn(&Occurrence) -> bool) -> bool {
        let seen = || {
            self.samples
                .iter()
                .filter_map(|it| it.occurrences.get(&node))
        };
        let count = seen().filter(|it| holds(it)).count();
        count > 0 && count as f64 >= NEARLY_ALWAYS * seen().count() as f64
    }

    /// Orders accounts of one step. A pool that says more than its members comes before them.
    fn exactness(&self, node: usize) -> impl Ord {
        let key = self.nodes[node].key;
        (key.kind, key.tool != 0, key.detail != 0, node)
    }

    fn passes_values(&self, from: usize, to: usize) -> bool {
        let shows = |it: &&SampledPair| {
            it.occurrences.contains_key(&from) && it.occurrences.contains_key(&to)
        };
        let both = self.samples.iter().filter(shows);
        let passing = both
            .clone()
            .filter(|it| it.flows.contains_key(&(from, to)))
            .count();
        passing > 1 && passing as f64 >= VALUE_PASSES * both.count() as f64
    }

    fn follows(&self, from: usize, to: usize, both: u64) -> bool {
        let [causes, effects] = [from, to].map(|node| self.nodes[node].steps.len() as u64);
        let with = Share::new(both, causes);
        let without = Share::new(effects - both, self.tester.candidates() - causes);
        // Of many divergences, some go together by chance. One must not take another's place for
        // that.
        let rivals = match [from, to].map(|node| self.nodes[node].standing > Standing::Hint) {
            [_, false] => 1,
            [true, true] => self.nodes.iter().filter(|node| node.is_significant).count(),
            [false, true] => return false,
        };
        with.rate() >= NEARLY_ALWAYS
            || self.tester.contrast(without, with).p * rivals as f64 <= LENIENT
    }
}
