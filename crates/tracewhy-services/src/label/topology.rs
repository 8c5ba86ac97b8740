//! The graph of hosts, containers, pods, services and operations.

use std::collections::{BTreeMap, BTreeSet};

use tracewhy_summary::{Name, Operation, Target};

use crate::injection::Layer;
use crate::system::System;

/// A rule through hosts can join every pod to every other. No more routes than this are tried
/// from one vertex.
const MOST_ROUTES: usize = 10_000;

#[derive(Debug)]
pub(super) struct Vertex<'a> {
    pub layer: Layer,
    pub name: String,
    /// Of a pod or host that several services share, the first.
    pub service: &'a Name,
    pub shared: bool,
    pub operation: Option<&'a Operation>,
    /// A pod or container that the telemetry does not name. Routes pass it, and labels omit it.
    pub implied: bool,
    /// What it runs on or is part of, and the reverse. For an operation, also its callers.
    next: BTreeSet<usize>,
}

impl Vertex<'_> {
    pub(super) fn component(&self) -> String {
        format!("{}|{}", self.layer.name(), self.name)
    }
}

#[derive(Debug, Default)]
pub(super) struct Topology<'a> {
    pub vertices: Vec<Vertex<'a>>,
    numbers: BTreeMap<(Layer, bool, String), usize>,
    spans: BTreeMap<&'a Operation, usize>,
}

impl<'a> Topology<'a> {
    pub(super) fn of(system: &System<'a>) -> Self {
        let mut topology = Self::default();
        for &operation in system.sites.keys() {
            let service = topology.add(Layer::Service, &operation.service, &operation.service);
            let name = format!("{}::{}", operation.service, operation.name);
            let span = topology.add(Layer::Span, &name, &operation.service);
            topology.vertices[span].operation = Some(operation);
            topology.spans.insert(operation, span);
            topology.join(service, span);
        }
        for edge in system.edges() {
            // Nobody waits for a queue's consumer, so nothing comes back from it.
            if let Target::Service(callee) = edge.target {
                let caller = topology.spans[edge.caller];
                topology.vertices[topology.spans[callee]]
                    .next
                    .insert(caller);
            }
        }
        topology.place(system);
        topology
    }

    fn place(&mut self, system: &System<'a>) {
        let mut pods = BTreeMap::<&Name, BTreeMap<&str, [BTreeSet<&str>; 2]>>::new();
        for operation in system.sites.keys() {
            pods.entry(&operation.service).or_default();
        }
        let mut owners = BTreeMap::<&str, BTreeSet<&Name>>::new();
        for place in system.sides.iter().flat_map(|side| &side.placements) {
            if let Some(pods) = pods.get_mut(&place.service) {
                let names = pods.entry(&place.instance).or_default();
                for (names, name) in names.iter_mut().zip([&place.container, &place.host]) {
                    names.extend(Some(&**name).filter(|name| !name.is_empty()));
                }
                owners
                    .entry(&place.container)
                    .or_default()
                    .insert(&place.service);
            }
        }
        for (service, mut pods) in pods {
            match pods.keys().any(|pod| !pod.is_empty()) {
                true => _ = pods.remove(""),
                false => _ = pods.entry("").or_default(),
            }
            let named = pods.values().any(|[containers, _]| !containers.is_empty());
            let owner = self.add(Layer::Service, service, service);
            for (pod, [mut containers, hosts]) in pods {
                let pod = self.add(Layer::Pod, pod, service);
                self.join(owner, pod);
                containers.extend((!named).then_some(""));
                for name in containers {
                    // Many systems call every container the same.
                    let container = match name.is_empty() || owners[name].len() == 1 {
                        true => self.add(Layer::Container, name, service),
                        false => self.add(Layer::Container, &format!("{service}/{name}"), service),
                    };
                    self.join(pod, container);
                }
                for host in hosts {
                    let host = self.add(Layer::Host, host, service);
                    self.join(pod, host);
                }
            }
        }
    }

    /// The vertex of this name, which is added if it is new. An empty name is an implied vertex.
    fn add(&mut self, layer: Layer, name: &str, service: &'a Name) -> usize {
        let implied = name.is_empty();
        let name = if implied { service } else { name }.to_owned();
        let entry = self.numbers.entry((layer, implied, name.clone()));
        let at = *entry.or_insert_with(|| {
            self.vertices.push(Vertex {
                layer,
                name,
                service,
                shared: false,
                operation: None,
                implied,
                next: BTreeSet::new(),
            });
            self.vertices.len() - 1
        });
        self.vertices[at].shared |= self.vertices[at].service != service;
        at
    }

    fn join(&mut self, one: usize, other: usize) {
        self.vertices[one].next.insert(other);
        self.vertices[other].next.insert(one);
    }

    pub(super) fn span(&self, operation: &Operation) -> usize {
        self.spans[operation]
    }

    pub(super) fn find(&self, layer: Layer, name: &str) -> Option<usize> {
        self.numbers.get(&(layer, false, name.to_owned())).copied()
    }

    /// The neighbours in a layer. Those of an operation among operations are its callers.
    pub(super) fn next(&self, vertex: usize, layer: Layer) -> impl Iterator<Item = usize> {
        let next = self.vertices[vertex].next.iter().copied();
        next.filter(move |&next| self.vertices[next].layer == layer)
    }

    /// The vertices of a service in a layer.
    pub(super) fn within(&self, service: &str, layer: Layer) -> Vec<usize> {
        let Some(owner) = self.find(Layer::Service, service) else {
            return Vec::new();
        };
        match layer {
            Layer::Service => vec![owner],
            Layer::Span | Layer::Pod => self.next(owner, layer).collect(),
            Layer::Container | Layer::Host => {
                let all = self
                    .next(owner, Layer::Pod)
                    .flat_map(|pod| self.next(pod, layer));
                let own =
                    |&it: &usize| layer == Layer::Host || **self.vertices[it].service == *service;
                Vec::from_iter(all.filter(own).collect::<BTreeSet<_>>())
            }
        }
    }

    /// Every way from `start` through these layers to an operation, with no vertex twice.
    pub(super) fn routes(&self, start: usize, through: &[Layer]) -> Vec<Vec<usize>> {
        let mut routes = vec![vec![start]];
        for &layer in through.iter().chain(&[Layer::Span]) {
            let longer = routes.iter().flat_map(|route| {
                let next = self.next(route[route.len() - 1], layer);
                next.filter(|next| !route.contains(next))
                    .map(|next| [&route[..], &[next]].concat())
            });
            routes = longer.take(MOST_ROUTES).collect();
        }
        routes
    }
}
