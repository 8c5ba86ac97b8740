//! The two summaries side by side, and the structure of the system that they show.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use tracewhy_summary::{Call, Endpoint, Name, Operation, Route, Summary, Tally, Target, Windows};

use super::Thresholds;

/// The baseline's and the candidate's.
pub(super) type Both<T> = [T; 2];

const HTTP_METHODS: [&str; 7] = ["GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "HTTP"];
/// An entry operation with this share of its service's requests names no kind of request.
const CATCH_ALL_SHARE: f64 = 0.9;

static NO_CALLS: LazyLock<Call> = LazyLock::new(Call::default);
static NO_REQUESTS: LazyLock<Endpoint> = LazyLock::new(Endpoint::default);

/// An operation on both sides.
#[derive(Debug)]
pub(super) struct Site<'a> {
    pub operation: &'a Operation,
    pub endpoints: Both<&'a Endpoint>,
    /// All its requests.
    pub whole: Both<Route>,
    /// Users call it.
    pub faces_users: bool,
    /// It stands for many kinds of request, which are told apart by their first call.
    pub generic: bool,
}

/// Requests that are alike enough to compare.
#[derive(Debug)]
pub(super) struct Stratum<'a> {
    pub operation: &'a Operation,
    /// Their first call, if they are only a part of the operation's requests.
    pub first_call: Option<&'a Option<Target>>,
    routes: Both<Cow<'a, Route>>,
}

impl Stratum<'_> {
    pub(super) fn routes(&self) -> Both<&Route> {
        self.routes.each_ref().map(|route| &**route)
    }
}

impl Site<'_> {
    /// All its requests as one stratum.
    pub(super) fn pooled(&self) -> Stratum<'_> {
        let routes = self.whole.each_ref().map(Cow::Borrowed);
        Stratum {
            operation: self.operation,
            first_call: None,
            routes,
        }
    }

    /// Its requests, split by their first call if it is generic.
    pub(super) fn strata(&self) -> Vec<Stratum<'_>> {
        if !self.generic {
            return vec![self.pooled()];
        }
        let firsts: BTreeSet<_> = self
            .endpoints
            .iter()
            .flat_map(|e| e.routes.keys())
            .collect();
        let stratum = |first| Stratum {
            operation: self.operation,
            first_call: Some(first),
            routes: self
                .endpoints
                .map(|e| e.routes.get(first).map_or_else(Cow::default, Cow::Borrowed)),
        };
        firsts.into_iter().map(stratum).collect()
    }
}

/// The calls from one operation to one target, on both sides.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edge<'a> {
    pub caller: &'a Operation,
    pub target: &'a Target,
    pub calls: Both<&'a Call>,
}

impl Edge<'_> {
    /// How many calls a request usually makes before this one, in the baseline.
    pub(super) fn position(&self) -> f64 {
        self.calls[0].calls_before as f64 / self.calls[0].requests.total().max(1) as f64
    }
}

#[derive(Debug)]
pub(super) struct System<'a> {
    pub sides: Both<&'a Summary>,
    pub thresholds: Thresholds,
    pub sites: BTreeMap<&'a Operation, Site<'a>>,
    edges: BTreeMap<&'a Operation, Vec<Edge<'a>>>,
    /// Load generators and other clients that stand in for users.
    drivers: BTreeSet<&'a Name>,
}

impl<'a> System<'a> {
    pub(super) fn new(sides: Both<&'a Summary>, thresholds: Thresholds) -> Self {
        let mut edges = BTreeMap::<_, Vec<_>>::new();
        let keys: BTreeSet<_> = sides.iter().flat_map(|side| side.calls.keys()).collect();
        for key @ (caller, target) in keys {
            let calls = sides.map(|side| side.calls.get(key).unwrap_or(&NO_CALLS));
            edges.entry(caller).or_default().push(Edge {
                caller,
                target,
                calls,
            });
        }
        let sites = BTreeMap::new();
        let mut system = Self {
            sides,
            thresholds,
            sites,
            edges,
            drivers: BTreeSet::new(),
        };
        system.drivers = system.find_drivers();
        system.sites = system.find_sites();
        system
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = Edge<'a>> {
        self.edges.values().flatten().copied()
    }

    pub(super) fn edges_from(&self, caller: &Operation) -> &[Edge<'a>] {
        self.edges.get(caller).map_or(&[], Vec::as_slice)
    }

    /// The candidate's time windows.
    pub(super) fn clock(&self) -> &'a Windows {
        &self.sides[1].windows
    }

    pub(super) fn is_driver(&self, service: &Name) -> bool {
        self.drivers.contains(service)
    }

    /// The requests that a service handled on each side.
    pub(super) fn tally_of(&self, service: &Name) -> Both<Tally> {
        let first = Operation {
            service: service.clone(),
            name: "".into(),
        };
        let sites = self
            .sites
            .range::<Operation, _>(&first..)
            .map(|(_, site)| site);
        let mut tallies = Both::<Tally>::default();
        for site in sites.take_while(|site| site.operation.service == *service) {
            (0..2).for_each(|side| tallies[side].merge(&site.whole[side].requests));
        }
        tallies
    }

    pub(super) fn requests_of(&self, service: &Name) -> Both<u64> {
        self.tally_of(service).map(|tally| tally.total())
    }

    /// How many times more requests a second the service got in the candidate, or the whole system
    /// if that grew more.
    pub(super) fn load_factor(&self, service: &Name) -> f64 {
        let growth = |counts: Both<u64>| {
            let [before, after] =
                [0, 1].map(|i| counts[i] as f64 / self.sides[i].windows.active_seconds);
            Some(after / before)
                .filter(|factor| factor.is_finite())
                .unwrap_or(1.0)
        };
        growth(self.requests_of(service)).max(growth(self.sides.map(|side| side.traces.total())))
    }

    /// By what share of its spans the candidate has more orphans: a sign that it lost spans.
    pub(super) fn span_loss(&self) -> f64 {
        let [before, after] = self
            .sides
            .map(|side| side.orphan_spans as f64 / side.spans.max(1) as f64);
        (after - before).max(0.0)
    }

    /// A driver serves nobody. It starts traces with client spans, or from an inner span that
    /// calls one service alone.
    fn find_drivers(&self) -> BTreeSet<&'a Name> {
        let mut callees = BTreeMap::<_, BTreeSet<_>>::new();
        for edge in self.edges() {
            if let Some(callee) = edge.target.operation() {
                callees
                    .entry(&edge.caller.service)
                    .or_default()
                    .insert(&callee.service);
            }
        }
        let called: BTreeSet<_> = callees.values().flatten().collect();
        let services = &self.sides[0].services;
        let serves = |name: &Name| services.get(name).is_some_and(|service| service.served > 0);
        let drives = |name: &Name, callees: &BTreeSet<&Name>| {
            services.get(name).is_some_and(|service| {
                service.started_as_client > 0
                    || (service.started_internally > 0 && callees.len() == 1)
            }) && !serves(name)
                && callees.iter().all(|callee| serves(callee))
        };
        let drivers = callees
            .iter()
            .filter(|(name, to)| !called.contains(name) && drives(name, to));
        drivers.map(|(name, _)| *name).collect()
    }

    fn find_sites(&self) -> BTreeMap<&'a Operation, Site<'a>> {
        let driven = self
            .edges()
            .filter(|edge| self.is_driver(&edge.caller.service));
        let driven: BTreeSet<_> = driven.filter_map(|edge| edge.target.operation()).collect();
        let operations: BTreeSet<_> = self.sides.iter().flat_map(|s| s.endpoints.keys()).collect();
        let mut served = BTreeMap::<&Name, u64>::new();
        let mut sites = BTreeMap::new();
        for operation in operations {
            let endpoints = self
                .sides
                .map(|s| s.endpoints.get(operation).unwrap_or(&NO_REQUESTS));
            let whole = endpoints.map(|endpoint| {
                let mut whole = Route::default();
                endpoint
                    .routes
                    .values()
                    .for_each(|route| whole.merge(route));
                // The traces of different routes may be the same ones.
                whole.traces = endpoint.traces;
                whole
            });
            *served.entry(&operation.service).or_default() += whole[0].requests.total();
            // A stray top span is an orphan whose parents were lost.
            let on_top = whole
                .iter()
                .any(|route| route.top * 10 > route.requests.total());
            let faces_users =
                !self.is_driver(&operation.service) && (on_top || driven.contains(operation));
            sites.insert(
                operation,
                Site {
                    operation,
                    endpoints,
                    whole,
                    faces_users,
                    generic: false,
                },
            );
        }
        for (operation, site) in &mut sites {
            let share = site.whole[0].requests.total() as f64 / served[&operation.service] as f64;
            let firsts = site.endpoints[0]
                .routes
                .keys()
                .flatten()
                .filter_map(Target::operation);
            let catch_all = site.faces_users && share >= CATCH_ALL_SHARE && firsts.count() > 1;
            site.generic = catch_all || names_no_route(&operation.name);
        }
        sites
    }
}

/// Whether a span name is only an HTTP method, a wildcard or both.
fn names_no_route(name: &str) -> bool {
    let is_wildcard = |word: &str| word.contains('*') && word.chars().all(|c| "/*".contains(c));
    name.split_whitespace()
        .all(|word| HTTP_METHODS.contains(&word) || is_wildcard(word))
}
