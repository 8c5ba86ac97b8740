//! Time lost between the two ends of calls.

use std::collections::BTreeMap;

use tracewhy_model::FaultKind;
use tracewhy_summary::{Name, Target, Timings};
use tracewhy_verify::Standing;

use super::latency::{Judge, Probe};
use crate::claim::{Rows, literal};
use crate::compare::{Sample, THIN};
use crate::finding::{Diagnosis, Finding, Place, State};
use crate::system::{Both, Edge, System};

/// The share of its callees that must be slow to reach for the fault to lie with a caller.
const MOST_CALLEES: f64 = 0.75;

const NETWORK_DELAY: Diagnosis = Diagnosis {
    kind: FaultKind::NetworkDelay,
    advice: |service, subject| {
        if subject.is_empty() {
            format!("Check the network path out of {service}: its node, proxy and connection pool.")
        } else {
            format!(
                "Check the network path from {subject} to {service}, and any proxy or connection queue before {service}."
            )
        }
    },
};
const HTTP_SLOW: Diagnosis = Diagnosis {
    kind: FaultKind::HttpSlow,
    advice: |service, _| {
        format!("Check the proxy or middleware in front of the slow route of {service}.")
    },
};

/// The gaps of some calls taken together.
#[derive(Debug, Default)]
struct Pool {
    timings: Both<Timings>,
    traces: Both<u64>,
    /// The baseline's mean wait for such a call.
    usual: f64,
}

impl Pool {
    fn of<'a>(edges: impl IntoIterator<Item = &'a Edge<'a>>, system: &System<'_>) -> Self {
        let mut pool = Self::default();
        let mut wait = Timings::default();
        for edge in edges {
            wait.merge(&edge.calls[0].wait);
            for side in 0..2 {
                pool.timings[side].merge(&edge.calls[side].gap);
                let traces = pool.traces[side] + edge.calls[side].traces;
                pool.traces[side] = traces.min(system.sides[side].traces.total());
            }
        }
        pool.usual = wait.mean();
        pool
    }

    fn samples(&self) -> Both<Sample<'_>> {
        [0, 1].map(|side| Sample {
            timings: &self.timings[side],
            traces: self.traces[side],
        })
    }
}

pub(super) fn detect(judge: &Judge<'_, '_>, findings: &mut Vec<Finding>) {
    let mut pairs = BTreeMap::<&Name, BTreeMap<&Name, Vec<Edge<'_>>>>::new();
    for edge in judge.system.edges() {
        if let Target::Service(callee) = edge.target {
            let callees = pairs.entry(&edge.caller.service).or_default();
            callees.entry(&callee.service).or_default().push(edge);
        }
    }
    let everywhere = Pool::of(
        pairs.values().flat_map(BTreeMap::values).flatten(),
        judge.system,
    );
    for (caller, callees) in pairs {
        let mut slow = Vec::new();
        let mut measured = 0;
        for (callee, edges) in callees {
            measured += usize::from(
                edges
                    .iter()
                    .any(|edge| edge.calls.iter().all(|call| call.gap.whole().count() > 0)),
            );
            slow.extend(gap(
                judge,
                [caller, callee],
                &edges,
                everywhere.samples()[0],
            ));
        }
        let mut clear: Vec<_> = slow
            .iter()
            .filter(|gap| gap.deviation.standing > Standing::Hint)
            .collect();
        clear.sort_by(|a, b| b.added_each.total_cmp(&a.added_each));
        // One cause adds about the same to each call.
        let alike = clear
            .iter()
            .filter(|gap| gap.added_each * 3.0 >= clear[0].added_each)
            .count();
        if alike >= 2 && alike as f64 >= MOST_CALLEES * measured as f64 {
            let mut egress = Finding::new(
                caller,
                State::EgressGap,
                Place::Service,
                clear[0].evidence[0].clone(),
            );
            egress
                .evidence
                .extend(clear[1..].iter().map(|gap| gap.evidence[0].clone()));
            let weight = clear[0].deviation.weight;
            findings.push(
                egress
                    .diagnosed(NETWORK_DELAY)
                    .standing(Standing::IfItExplains, weight),
            );
        }
        findings.extend(slow);
    }
}

/// Tests the calls between two services together and, if need be, each operation called.
fn gap(
    judge: &Judge<'_, '_>,
    [caller, callee]: Both<&Name>,
    edges: &[Edge<'_>],
    peers: Sample<'_>,
) -> Option<Finding> {
    let test = |pool: &Pool, operation: Option<&Name>| {
        let probe = Probe {
            samples: pool.samples(),
            peers: Some(peers),
            usual: pool.usual,
        };
        judge.judge(&probe, |shift| {
            let filter = format!(
                "service_name = {} AND peer = {}",
                literal(caller),
                literal(callee)
            );
            let (rows, route) = match operation {
                None => (Rows::of("calls", filter), String::new()),
                Some(name) => (
                    Rows::of("calls", filter).and(&format!("name = {}", literal(name))),
                    format!(" \"{name}\""),
                ),
            };
            let what = format!("Time in transit or queued between {caller} and {callee}{route}");
            let claim =
                judge
                    .system
                    .timing_claim(&what, &rows, "gap", pool.timings.each_ref(), shift);
            let finding = Finding::new(callee, State::Gap, Place::From(caller.clone()), claim);
            Finding {
                subject: caller.to_string(),
                ..finding.diagnosed(NETWORK_DELAY)
            }
        })
    };
    let whole = test(&Pool::of(edges, judge.system), None);
    let mut routes = BTreeMap::<&Name, Vec<&Edge<'_>>>::new();
    for edge in edges {
        routes
            .entry(&edge.target.operation()?.name)
            .or_default()
            .push(edge);
    }
    if routes.len() == 1 {
        return whole;
    }
    let (mut worst, mut spared) = (None::<Finding>, Vec::new());
    for (name, edges) in routes {
        let pool = Pool::of(edges, judge.system);
        if pool.traces.iter().all(|&traces| traces >= THIN) {
            spared.push(pool.timings[1].mean() - pool.timings[0].mean());
        }
        let found = test(&pool, Some(name)).filter(|gap| gap.deviation.standing > Standing::Hint);
        worst = worst
            .into_iter()
            .chain(found)
            .max_by(|a, b| a.added_each.total_cmp(&b.added_each));
    }
    match worst {
        Some(one) if spared.iter().any(|added| added * 10.0 < one.added_each) => {
            Some(one.diagnosed(HTTP_SLOW))
        }
        Some(one)
            if whole
                .as_ref()
                .is_none_or(|all| all.deviation.standing <= Standing::Hint) =>
        {
            Some(one)
        }
        _ => whole,
    }
}
