//! The simple ranking: what a few untuned comparisons give, with no test and no path. It is the
//! floor that other methods are measured against.

use std::collections::BTreeMap;

use tracewhy_model::Level;
use tracewhy_summary::{Step, Summary, Timings};

use super::Thresholds;
use super::claim::literal;
use super::compare::THIN;
use super::detect::{Usage, pairs};
use super::system::{Both, System};
use crate::injection::{Answer, Citation, ClaimedCause};

/// Added to both sides of a ratio, so that what is tiny cannot grow by much: 5 ms, and 5% of a core,
/// a limit or the requests.
const TIME_FLOOR: f64 = 5e6;
const SHARE_FLOOR: f64 = 0.05;

/// A measure that is compared, the kind of fault that it suggests, and the table that has it.
type Signal = (&'static str, &'static str, &'static str);

const CPU: Signal = ("CPU use", "cpu_stress", "metrics");
const GAP: Signal = ("time in transit", "network_delay", "calls");
const OWN_TIME: Signal = ("own time", "jvm_method_latency", "requests");
const LOST: Signal = (
    "calls or log lines that went missing",
    "jvm_method_mutated",
    "requests",
);
const ERRORS: Signal = ("error lines", "jvm_method_exception", "logs");

/// Blames the service with the greatest ratio, between the two sides, of any of five signals.
pub fn simple_ranking(baseline: &Summary, candidate: &Summary) -> Answer {
    let system = System::new([baseline, candidate], Thresholds::default());
    let mut ratios = BTreeMap::<(&str, Signal), f64>::new();
    let mut note = |service, signal, [before, after]: Both<f64>, floor: f64| {
        let ratio = ratios.entry((service, signal)).or_default();
        *ratio = ratio.max((after + floor) / (before + floor));
    };
    let gauges = pairs(&system);
    for (pair, usage) in &gauges {
        if let (Usage::Cpu(Some(whole)), Some(levels)) = (usage, pair.levels()) {
            let shares = [levels.usual, levels.sustained].map(|it| it / whole);
            note(&*pair.key.service, CPU, shares, SHARE_FLOOR);
        }
    }
    for edge in system.edges() {
        let gaps = medians(edge.calls.map(|call| &call.gap));
        if let Some((callee, gaps)) = edge.target.operation().zip(gaps) {
            note(&*callee.service, GAP, gaps, TIME_FLOOR);
        }
    }
    for (operation, site) in &system.sites {
        let Some(own) = medians(site.whole.each_ref().map(|it| &it.own_time)) else {
            continue;
        };
        note(&*operation.service, OWN_TIME, own, TIME_FLOOR);
        let mut shares = BTreeMap::<&Step, Both<f64>>::new();
        for side in 0..2 {
            let requests = site.whole[side].requests.total() as f64;
            for (shape, tally) in site.endpoints[side].behaviour.shapes() {
                for step in &shape.steps {
                    shares.entry(step).or_default()[side] += tally.total() as f64 / requests;
                }
            }
        }
        for (step, [before, after]) in shares {
            let (signal, shares) = match step {
                Step::Log(line) if line.level == Level::Error => (ERRORS, [before, after]),
                Step::Log(_) | Step::Call(_) => (LOST, [after, before]),
                Step::Span(_) | Step::Failure(_) => continue,
            };
            note(&*operation.service, signal, shares, SHARE_FLOOR);
        }
    }
    ratios.retain(|(service, _), ratio| *ratio > 1.0 && !system.is_driver(&(*service).into()));
    let best = ratios.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let cause = best.map(|((service, (what, kind, table)), ratio)| {
        let column = if table == GAP.2 {
            "peer"
        } else {
            "service_name"
        };
        let citation = Citation {
            sql: format!(
                "FROM abnormal_{table} WHERE {column} = {} LIMIT 10",
                literal(service)
            ),
            claim: format!("Greatest ratio of any service: {ratio:.1}, for {what}"),
        };
        ClaimedCause {
            service: service.to_owned(),
            fault_kind: Some(kind.to_owned()),
            evidence: vec![citation],
            ..ClaimedCause::default()
        }
    });
    Answer {
        root_causes: Vec::from_iter(cause),
        propagation: Vec::new(),
    }
}

fn medians(timings: Both<&Timings>) -> Option<Both<f64>> {
    let median = |it: &Timings| {
        it.whole()
            .percentile(50)
            .filter(|_| it.whole().count() >= THIN / 2)
    };
    Some([median(timings[0])? as f64, median(timings[1])? as f64])
}
