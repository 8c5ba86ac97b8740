//! Forward verification over a graph of deviations. It knows nothing of services.
//!
//! A suspected cause is believed only as far as its effect can be followed: every node on the way
//! deviates from the baseline, every hop fits a rule, no effect precedes its cause, and the cause
//! is large enough for what is asked of it.

use std::collections::{BTreeMap, VecDeque};

use tracewhy_model::Nanos;

/// The range of time within which a deviation began.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Began {
    /// The start of the range.
    pub earliest: Nanos,
    /// Its end.
    pub latest: Nanos,
}

impl Began {
    /// For a deviation that cannot be placed in time.
    pub const UNKNOWN: Self = Self {
        earliest: Nanos(i64::MIN),
        latest: Nanos(i64::MAX),
    };

    /// Whether `effect` may have begun no earlier than this.
    pub fn allows(self, effect: Self) -> bool {
        self.earliest <= effect.latest
    }
}

/// What it takes for a deviation to count as a cause.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Never: it only carries the effect of another.
    Effect,
    /// Never, but it makes its component a suspect.
    Hint,
    /// It must account for another deviation that needs a cause.
    IfItExplains,
    /// Its effect must reach an alarm, and no deviation of higher standing may do so.
    IfNothingElse,
    /// Its effect must reach an alarm.
    IfItHarms,
    /// Nothing more.
    Alone,
}

/// One way in which a component differs from its baseline.
#[derive(Debug, Clone)]
pub struct Deviation<State> {
    /// The service, tool or agent.
    pub component: String,
    /// How it differs, in the terms of the rules.
    pub state: State,
    /// When it began.
    pub began: Began,
    /// What it takes for it to count as a cause.
    pub standing: Standing,
    /// How much it speaks for its component as a cause. About 1 for a plain fault.
    pub weight: f64,
    /// The most that it can pass on, in the unit of [`Link::needs`].
    pub size: f64,
    /// Whether users feel it.
    pub alarm: bool,
}

impl<State> Deviation<State> {
    /// The same deviation, as a state of another vocabulary.
    pub fn with<Other>(&self, state: Other) -> Deviation<Other> {
        Deviation {
            component: self.component.clone(),
            state,
            began: self.began,
            standing: self.standing,
            weight: self.weight,
            size: self.size,
            alarm: self.alarm,
        }
    }
}

/// A way by which one deviation could have caused another.
#[derive(Debug, Clone, Copy)]
pub struct Link<Channel> {
    /// The position of the cause among the nodes.
    pub from: usize,
    /// The position of the effect.
    pub to: usize,
    /// What carries the effect.
    pub channel: Channel,
    /// The least size that must arrive here to account for the effect.
    pub needs: f64,
}

/// States that can lead to other states through a channel.
#[derive(Debug)]
pub struct Rule<'r, State, Channel> {
    /// The states of a cause.
    pub from: &'r [State],
    /// What carries the effect.
    pub channel: Channel,
    /// The states of its effect.
    pub to: &'r [State],
}

/// Why a link was not followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// No rule has its states and channel.
    NoRule,
    /// The effect began before the cause.
    TooEarly,
    /// The cause is too small for the effect.
    TooSmall,
}

/// A link that fits a rule and the order of time.
#[derive(Debug, Clone, Copy)]
pub struct Way {
    /// Its position among the links.
    pub link: usize,
    /// The position of the first rule that it fits.
    pub rule: usize,
    to: usize,
    needs: f64,
}

/// Deviations, and the links between them that fit a rule and the order of time.
#[derive(Debug)]
pub struct Graph<State> {
    /// The deviations.
    pub nodes: Vec<Deviation<State>>,
    /// For each node, where it leads.
    next: Vec<Vec<Way>>,
    /// For each node, the positions of its links that lead nowhere.
    refused: Vec<Vec<(usize, Refusal)>>,
}

/// All that follows from some deviations.
#[derive(Debug, Default)]
pub struct Reach {
    /// The nodes reached, each with the node from which it was first reached.
    pub nodes: BTreeMap<usize, Option<usize>>,
    /// The links followed, nearest the seeds first.
    pub hops: Vec<(usize, usize)>,
    /// The most that arrives at each node.
    carried: BTreeMap<usize, f64>,
}

impl Reach {
    /// The nodes from a seed to `end`.
    pub fn path_to(&self, end: usize) -> Vec<usize> {
        let previous = |node: &usize| *self.nodes.get(node)?;
        let mut path: Vec<_> = std::iter::successors(Some(end), previous).collect();
        path.reverse();
        path
    }
}

impl<State: PartialEq> Graph<State> {
    /// Keeps the links that fit a rule and the order of time, and notes why the others do not.
    pub fn new<Channel: PartialEq>(
        nodes: Vec<Deviation<State>>,
        links: impl IntoIterator<Item = Link<Channel>>,
        rules: &[Rule<'_, State, Channel>],
    ) -> Self {
        let mut next = vec![Vec::new(); nodes.len()];
        let mut refused = vec![Vec::new(); nodes.len()];
        for (index, link) in links.into_iter().enumerate() {
            let (cause, effect) = (&nodes[link.from], &nodes[link.to]);
            let fits = |rule: &Rule<'_, State, Channel>| {
                rule.channel == link.channel
                    && rule.from.contains(&cause.state)
                    && rule.to.contains(&effect.state)
            };
            let in_order = cause.began.allows(effect.began);
            match rules.iter().position(fits) {
                _ if link.from == link.to => {}
                None => refused[link.from].push((index, Refusal::NoRule)),
                Some(_) if !in_order => refused[link.from].push((index, Refusal::TooEarly)),
                Some(rule) => next[link.from].push(Way {
                    link: index,
                    rule,
                    to: link.to,
                    needs: link.needs,
                }),
            }
        }
        Self {
            nodes,
            next,
            refused,
        }
    }

    /// Follows the effects of `seeds`. What a path carries is the least size along it.
    pub fn forward(&self, seeds: &[usize]) -> Reach {
        let mut reach = Reach::default();
        let mut carried = BTreeMap::new();
        for &seed in seeds {
            reach.nodes.insert(seed, None);
            carried.insert(seed, self.nodes[seed].size);
        }
        let mut queue = VecDeque::from(seeds.to_vec());
        let mut followed = std::collections::BTreeSet::new();
        while let Some(from) = queue.pop_front() {
            let size = carried[&from];
            for &Way { to, .. } in self.next[from].iter().filter(|way| size >= way.needs) {
                if followed.insert((from, to)) {
                    reach.hops.push((from, to));
                }
                reach.nodes.entry(to).or_insert(Some(from));
                let passed = size.min(self.nodes[to].size);
                if carried.get(&to).is_none_or(|&known| passed > known) {
                    carried.insert(to, passed);
                    queue.push_back(to);
                }
            }
        }
        Reach { carried, ..reach }
    }

    /// What became of each link that starts within `reach`, by its position among the links.
    pub fn outcomes(&self, reach: &Reach) -> Vec<Result<Way, (usize, Refusal)>> {
        let mut outcomes = Vec::new();
        for (&from, &size) in &reach.carried {
            outcomes.extend(self.next[from].iter().map(|&way| match size >= way.needs {
                true => Ok(way),
                false => Err((way.link, Refusal::TooSmall)),
            }));
            outcomes.extend(self.refused[from].iter().copied().map(Err));
        }
        outcomes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cover::cover;

    const RULES: &[Rule<'_, char, ()>] = &[Rule {
        from: &['s'],
        channel: (),
        to: &['s'],
    }];

    fn node(
        component: &str,
        state: char,
        (earliest, latest): (i64, i64),
        size: f64,
    ) -> Deviation<char> {
        let began = Began {
            earliest: Nanos(earliest),
            latest: Nanos(latest),
        };
        let (standing, weight, alarm) = (Standing::Alone, 1.0, false);
        Deviation {
            component: component.to_owned(),
            state,
            began,
            standing,
            weight,
            size,
            alarm,
        }
    }

    fn graph(nodes: Vec<Deviation<char>>, links: &[(usize, usize, f64)]) -> Graph<char> {
        let link = |&(from, to, needs)| Link {
            from,
            to,
            channel: (),
            needs,
        };
        Graph::new(nodes, links.iter().map(link), RULES)
    }

    #[test]
    fn a_hop_needs_a_rule_the_order_of_time_and_enough_size() {
        let nodes = vec![
            node("cause", 's', (5, 6), 10.0),
            node("fits", 's', (4, 5), 99.0),
            node("no rule", 'e', (7, 8), 99.0),
            node("too early", 's', (0, 4), 99.0),
            node("too large", 's', (7, 8), 99.0),
        ];
        let links = [(0, 1, 10.0), (0, 2, 0.0), (0, 3, 0.0), (1, 4, 11.0)];
        let graph = graph(nodes, &links);
        let reach = graph.forward(&[0]);
        assert_eq!(reach.hops, [(0, 1)]);
        let refused = graph.outcomes(&reach).into_iter().filter_map(Result::err);
        assert_eq!(
            Vec::from_iter(refused),
            [
                (1, Refusal::NoRule),
                (2, Refusal::TooEarly),
                (3, Refusal::TooSmall)
            ]
        );
    }

    #[test]
    fn a_circle_is_walked_once() {
        let nodes = ["a", "b", "c"].map(|name| node(name, 's', (0, 0), 1.0));
        let reach = graph(nodes.into(), &[(0, 1, 0.0), (1, 2, 0.0), (2, 0, 0.0)]).forward(&[0]);
        assert_eq!((reach.hops.len(), reach.path_to(2)), (3, vec![0, 1, 2]));
    }

    #[test]
    fn the_fewest_components_that_account_for_the_rest_are_the_causes() {
        let mut nodes =
            ["loud", "middle", "quiet", "apart"].map(|name| node(name, 's', (0, 0), 1.0));
        (nodes[0].weight, nodes[2].weight) = (3.0, 0.1);
        let cover = cover(&graph(nodes.into(), &[(2, 1, 0.0), (1, 0, 0.0)]));
        let causes: Vec<_> = cover
            .causes
            .iter()
            .map(|cause| cause.component.as_str())
            .collect();
        assert_eq!(causes, ["quiet", "apart"]);
    }
}
