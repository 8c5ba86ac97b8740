//! The verified paths of all faults, as the nodes and edges of a label.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_explain::Hop;
use tracewhy_model::{Evidence, Nanos};

use super::Followed;
use super::observed::Observations;
use super::spread::Spread;
use super::states::Origin;
use crate::injection::{Edge, Label, Layer, Node, Rule, State};

/// More claims for one hop would only repeat these.
const HOP_CLAIMS: usize = 4;
/// The search for a longest path gives up after this many steps, which only circles can take.
const MOST_STEPS: usize = 100_000;

#[derive(Debug, Default)]
struct Visit<'a> {
    /// Its service, if it is shared.
    service: Option<&'a str>,
    states: BTreeSet<State>,
    began: Option<Nanos>,
    root: bool,
    alarm: bool,
}

/// The vertices and hops in the order in which they were reached.
pub(super) struct Paths<'s, 'a> {
    observations: &'s Observations<'s, 'a>,
    order: Vec<usize>,
    visits: BTreeMap<usize, Visit<'a>>,
    edges: Vec<([usize; 2], Edge)>,
    propagation: Vec<Hop>,
}

impl<'s, 'a> Paths<'s, 'a> {
    pub(super) fn of(
        observations: &'s Observations<'s, 'a>,
        followed: &[Followed<'_>],
        rules: &[Rule],
    ) -> Self {
        let mut paths = Self {
            observations,
            order: Vec::new(),
            visits: BTreeMap::new(),
            edges: Vec::new(),
            propagation: Vec::new(),
        };
        for it in followed {
            paths.add_states(it);
            paths.add_hops(&it.spread, rules);
        }
        paths
    }

    fn visit(&mut self, vertex: usize) -> &mut Visit<'a> {
        self.visits.entry(vertex).or_insert_with(|| {
            self.order.push(vertex);
            Visit::default()
        })
    }

    fn add_states(
        &mut self,
        Followed {
            fault,
            marks,
            spread,
        }: &Followed<'_>,
    ) {
        let observations = self.observations;
        let first = observations.system.clock().starts.first().copied();
        let deviations = spread.reached.iter().map(|&at| &spread.deviations[at]);
        // The root began with the first thing that was seen of it, which may be well after its injection.
        let shown = marks.shown.iter().map(|&at| &observations.findings[at]);
        let seen = shown.chain(
            deviations
                .clone()
                .filter_map(|vertex_state| vertex_state.finding),
        );
        let onset = seen.map(|it| it.deviation.began.earliest).min();
        let onset = onset.filter(|&it| !marks.shown.is_empty() && Some(it) > first);
        for vertex_state in
            deviations.filter(|vertex_state| !observations.is_driver(vertex_state.vertex))
        {
            let (deviation, root) = (
                &vertex_state.deviation,
                matches!(vertex_state.origin, Origin::Root),
            );
            let visit = self.visit(observations.named(vertex_state.vertex));
            // The root's own state only picks the rules, and may not have been measured.
            visit.states.insert(if root {
                State::Injected
            } else {
                deviation.state
            });
            if root && observations.topology.vertices[vertex_state.vertex].layer == Layer::Container
            {
                visit.states.extend(&marks.states);
            }
            let began = match root {
                true => fault.start.or(first).max(onset),
                false => first.max(fault.start).max(Some(deviation.began.earliest)),
            };
            visit.began = visit.began.into_iter().chain(began).min();
            visit.root |= root;
            visit.alarm |= deviation.alarm;
        }
    }

    fn add_hops(&mut self, spread: &Spread<'_>, rules: &[Rule]) {
        let (observations, vertices) = (self.observations, &self.observations.topology.vertices);
        for (hop, rule) in &spread.hops {
            let effect = &spread.deviations[hop.deviations[1]];
            let shown = |at: &usize| !vertices[*at].implied && !observations.is_driver(*at);
            let route: Vec<_> = hop.route.iter().copied().filter(shown).collect();
            // A load generator stands for users, so what it calls is where they are hurt.
            if let (true, Some(&entry)) = (observations.is_driver(effect.vertex), route.last()) {
                self.visit(entry).alarm = true;
            }
            if let (Origin::Root, Some(&first)) =
                (spread.deviations[hop.deviations[0]].origin, route.first())
            {
                self.visit(first).root = true;
            }
            // A pod or host that services share counts as part of the one from which the path comes.
            let mut service = &**vertices[hop.route[0]].service;
            for &ends @ [from, to] in route.array_windows() {
                self.visit(from);
                self.visit(to);
                let edge = self.edge(ends);
                edge.reaches_users |= spread.harmful.contains(&hop.deviations[1]);
                edge.rules.extend(rule.map(|rule| rules[rule].id.clone()));
                edge.rules.sort();
                edge.rules.dedup();
                let came_from = service;
                if vertices[to].shared {
                    service = *self.visit(to).service.get_or_insert(came_from);
                } else {
                    service = vertices[to].service;
                }
                if came_from != service {
                    let evidence = effect.finding.map_or(&[][..], |it| &it.evidence);
                    self.propagate([came_from, service], evidence);
                }
            }
        }
    }

    fn edge(&mut self, ends: [usize; 2]) -> &mut Edge {
        let at = self.edges.iter().position(|(known, _)| *known == ends);
        let at = at.unwrap_or_else(|| {
            let [source, target] =
                ends.map(|at| self.observations.topology.vertices[at].component());
            let edge = Edge {
                source,
                target,
                rules: Vec::new(),
                reaches_users: false,
            };
            self.edges.push((ends, edge));
            self.edges.len() - 1
        });
        &mut self.edges[at].1
    }

    fn propagate(&mut self, [from, to]: [&str; 2], evidence: &[Evidence]) {
        let hops = &mut self.propagation;
        let hop = match hops.iter().position(|hop| hop.from == from && hop.to == to) {
            Some(at) => &mut hops[at],
            None => hops.push_mut(Hop {
                from: from.to_owned(),
                to: to.to_owned(),
                evidence: Vec::new(),
            }),
        };
        for claim in evidence {
            if hop.evidence.len() < HOP_CLAIMS && !hop.evidence.contains(claim) {
                hop.evidence.push(claim.clone());
            }
        }
    }

    pub(super) fn fill(mut self, label: &mut Label) {
        let (observations, vertices) = (self.observations, &self.observations.topology.vertices);
        let distance = self.distances();
        self.order.sort_by_key(|at| distance.get(at).copied());
        self.edges
            .sort_by_key(|([from, _], _)| distance.get(from).copied());
        for &at in &self.order {
            let (vertex, visit) = (&vertices[at], &self.visits[&at]);
            let mut state = visit.states.clone();
            // A service has the states of its operations, and a pod those of its container.
            let layer = if vertex.layer == Layer::Pod {
                Layer::Container
            } else {
                Layer::Span
            };
            let parts = observations
                .topology
                .next(at, layer)
                .filter(|_| vertex.layer != Layer::Span);
            let parts: Vec<_> = parts.filter_map(|part| self.visits.get(&part)).collect();
            state.extend(parts.iter().flat_map(|part| &part.states));
            state.extend(state.is_empty().then_some(State::Healthy));
            let node = Node {
                component: vertex.component(),
                layer: vertex.layer,
                service: visit.service.unwrap_or(vertex.service).to_owned(),
                state: Vec::from_iter(state),
                timestamp: visit
                    .began
                    .or(parts.iter().filter_map(|part| part.began).min()),
                timeline: observations.timelines.at(at).to_vec(),
            };
            label
                .component_to_service
                .insert(node.component.clone(), node.service.clone());
            label.root_causes.extend(visit.root.then(|| node.clone()));
            label.alarm_nodes.extend(visit.alarm.then(|| node.clone()));
            label.nodes.push(node);
        }
        let first = |service: &str| label.nodes.iter().position(|node| node.service == service);
        self.propagation.sort_by_key(|hop| first(&hop.from));
        label.edges = self.edges.into_iter().map(|(_, edge)| edge).collect();
        label.propagation = self.propagation;
    }

    /// How many edges lie between each vertex and the nearest root.
    fn distances(&self) -> BTreeMap<usize, usize> {
        let roots = self.visits.iter().filter(|(_, visit)| visit.root);
        let mut layer: Vec<_> = roots.map(|(&at, _)| at).collect();
        let (mut distances, mut distance) = (BTreeMap::new(), 0);
        while !layer.is_empty() {
            distances.extend(layer.iter().map(|&at| (at, distance)));
            let next = self
                .edges
                .iter()
                .filter(|([from, to], _)| layer.contains(from) && !distances.contains_key(to));
            layer = next.map(|([_, to], _)| *to).collect();
            distance += 1;
        }
        distances
    }
}

/// The services on the longest path from a fault to users, or none if there is no path.
pub(super) fn longest(observations: &Observations<'_, '_>, spread: &Spread<'_>) -> Vec<String> {
    let vertices = &observations.topology.vertices;
    let mut next = BTreeMap::<usize, BTreeSet<&[usize]>>::new();
    for (hop, _) in spread
        .hops
        .iter()
        .filter(|(hop, _)| spread.harmful.contains(&hop.deviations[1]))
    {
        next.entry(hop.route[0])
            .or_default()
            .insert(&hop.route[1..]);
    }
    let harmful = || spread.harmful.iter().map(|&at| &spread.deviations[at]);
    let alarms: BTreeSet<_> = harmful()
        .filter(|it| it.deviation.alarm)
        .map(|it| it.vertex)
        .collect();
    let roots = harmful().filter(|it| matches!(it.origin, Origin::Root));
    let mut open: Vec<_> = roots.map(|root| vec![root.vertex]).collect();
    let mut best = Vec::new();
    for _ in 0..MOST_STEPS {
        let Some(path) = open.pop() else { break };
        let end = path[path.len() - 1];
        let services = path
            .iter()
            .filter(|&&at| !observations.is_driver(at) && !vertices[at].shared);
        let mut services: Vec<_> = services.map(|&at| vertices[at].service).collect();
        services.dedup();
        if alarms.contains(&end) && services.len() > best.len() {
            best = services;
        }
        let routes = next.get(&end).into_iter().flatten();
        let fresh = routes.filter(|route| route.last().is_some_and(|to| !path.contains(to)));
        open.extend(fresh.map(|route| [&path[..], route].concat()));
    }
    best.iter().map(ToString::to_string).collect()
}
