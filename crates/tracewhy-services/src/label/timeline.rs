//! The states of each vertex over time, by the paper's tests alone.

use std::collections::BTreeSet;
use std::ops::Range;

use tracewhy_model::{Level, Nanos};
use tracewhy_summary::{Chunk, Step, Tally};

use super::published::{Severity, percentile, tau, z_score};
use super::topology::Topology;
use crate::detect::{Pair, SATURATED, Usage};
use crate::injection::{Layer, State, Stretch};
use crate::system::{Site, System};

/// The paper's windows, for operations and for infrastructure.
const SPAN_SECONDS: f64 = 3.0;
const GAUGE_SECONDS: f64 = 5.0;
/// A window widens until this many requests are due in it, since a rare operation would
/// otherwise go missing all the time.
const LEAST_REQUESTS: f64 = 5.0;
/// The failure rate from which an operation is failing.
const FAILING_RATE: f64 = 0.1;
/// The nanoseconds from which a slow operation has timed out.
pub(super) const TIMED_OUT: f64 = 20e9;

/// For each vertex, its states in the candidate. A service has those of its parts.
pub(super) struct Timelines(Vec<Vec<Stretch>>);

impl Timelines {
    pub(super) fn of(
        system: &System<'_>,
        topology: &Topology<'_>,
        gauges: &[(Pair<'_>, Usage)],
    ) -> Self {
        let mut all = vec![Vec::new(); topology.vertices.len()];
        for site in system.sites.values() {
            let stretches = of_operation(system, site);
            for service in topology.within(&site.operation.service, Layer::Service) {
                all[service].extend(&stretches);
            }
            all[topology.span(site.operation)] = stretches;
        }
        for (pair, usage) in gauges {
            let service = &pair.key.service;
            let pods = match topology.find(Layer::Pod, &pair.key.instance) {
                Some(pod) => vec![pod],
                None => topology.within(service, Layer::Pod),
            };
            let hosts = pods.iter().flat_map(|&pod| topology.next(pod, Layer::Host));
            let own =
                [Layer::Container, Layer::Service].map(|layer| topology.within(service, layer));
            let stretches = of_gauge(pair, *usage, system.clock().end);
            for vertex in hosts.chain(pods.clone()).chain(own.concat()) {
                all[vertex].extend(&stretches);
            }
        }
        Self(all.into_iter().map(joined).collect())
    }

    /// Its stretches in a state other than healthy, in order of their start.
    pub(super) fn at(&self, vertex: usize) -> &[Stretch] {
        &self.0[vertex]
    }

    pub(super) fn states(&self, vertex: usize) -> Vec<State> {
        let states: BTreeSet<_> = self.0[vertex].iter().map(|it| it.state).collect();
        Vec::from_iter(states)
    }
}

/// Joins the stretches of one state that touch.
fn joined(mut stretches: Vec<Stretch>) -> Vec<Stretch> {
    stretches.sort_by_key(|it| (it.state, it.start));
    stretches.dedup_by(|next, kept| {
        let touches = next.state == kept.state && next.start <= kept.end;
        kept.end = if touches {
            kept.end.max(next.end)
        } else {
            kept.end
        };
        touches
    });
    stretches.sort_by_key(|it| (it.start, it.state));
    stretches
}

fn sum(tally: &Tally, windows: &Range<usize>) -> f64 {
    windows.clone().map(|window| tally.at(window)).sum::<u64>() as f64
}

/// One side's windows, joined until each is long and busy enough for an operation.
fn widened(system: &System<'_>, site: &Site<'_>, side: usize) -> Vec<Range<usize>> {
    let summary = system.sides[side];
    let each = site.whole[0].requests.total() as f64 / system.sides[0].traces.total().max(1) as f64;
    let (clock, mut windows) = (&summary.windows, Vec::<Range<usize>>::new());
    let mut start = 0;
    for end in 1..=clock.starts.len() {
        let seconds = clock.start_of(end).seconds_since(clock.start_of(start));
        if seconds >= SPAN_SECONDS && each * sum(&summary.traces, &(start..end)) >= LEAST_REQUESTS {
            windows.push(std::mem::replace(&mut start, end)..end);
        }
    }
    let last = windows.pop().map_or(0, |last| last.start);
    windows.push(last..clock.starts.len());
    windows
}

fn of_operation(system: &System<'_>, site: &Site<'_>) -> Vec<Stretch> {
    let [before, after] = &site.whole;
    let Some(p99) = before.duration.whole().percentile(99) else {
        return Vec::new();
    };
    let (mean, spread) = (before.duration.mean(), before.duration.whole().deviation());
    let limit = |usual: f64, spread: f64| usual * tau(usual / 1e9, spread / usual.max(1.0));
    let (mean_limit, tail_limit) = (limit(mean, spread), limit(p99 as f64, 1.5 * spread));
    let usual_rate = before.failed.total() as f64 / before.requests.total() as f64;
    let complaints = site.endpoints.map(|endpoint| {
        let is_error = |step: &Step| matches!(step, Step::Log(line) if line.level == Level::Error);
        let shapes = endpoint.behaviour.shapes();
        let mut tally = Tally::default();
        for (_, requests) in shapes.filter(|(shape, _)| shape.steps.iter().any(is_error)) {
            tally.merge(requests);
        }
        tally
    });
    let usual_complaints: Vec<_> = widened(system, site, 0)
        .iter()
        .map(|windows| sum(&complaints[0], windows))
        .collect();
    let state = |windows: &Range<usize>| {
        let Some([mean, peak]) = after.duration.mean_and_peak(windows.clone()) else {
            return (before.requests.total() as f64 >= LEAST_REQUESTS).then_some(State::Missing);
        };
        let rate = sum(&after.failed, windows) / sum(&after.requests, windows);
        let complains = percentile(sum(&complaints[1], windows), &usual_complaints);
        let tests = [
            (State::Failing, rate >= FAILING_RATE && rate > usual_rate),
            (State::Timeout, mean > mean_limit.max(TIMED_OUT)),
            (State::Slow, mean > mean_limit),
            (State::SlowTail, peak > tail_limit),
            (State::LogErrors, complains >= Severity::Warning),
        ];
        tests.into_iter().find(|test| test.1).map(|test| test.0)
    };
    let stretch = |windows: Range<usize>| {
        let [start, end] = [windows.start, windows.end].map(|it| system.clock().start_of(it));
        Some(Stretch {
            start,
            end,
            state: state(&windows)?,
        })
    };
    widened(system, site, 1)
        .into_iter()
        .filter_map(stretch)
        .collect()
}

fn of_gauge(pair: &Pair<'_>, usage: Usage, last: Nanos) -> Vec<Stretch> {
    let usual: Vec<_> = pair.chunks(0).map(Chunk::level).collect();
    let chunks: Vec<_> = pair.chunks(1).collect();
    let window =
        |chunk: &Chunk| (chunk.start.seconds_since(chunks[0].start) / GAUGE_SECONDS) as u64;
    let windows: Vec<_> = chunks.chunk_by(|a, b| window(a) == window(b)).collect();
    let stretch = |(index, chunks): (usize, &&[&Chunk])| {
        let total = |part: fn(&Chunk) -> f64| chunks.iter().map(|chunk| part(chunk)).sum::<f64>();
        let level = total(|chunk| chunk.sum) / total(|chunk| chunk.weight);
        let high = |whole: Option<f64>| {
            z_score(level, &usual) == Severity::Critical
                || whole.is_some_and(|whole| level >= SATURATED * whole)
        };
        let (state, deviates) = match usage {
            Usage::Cpu(whole) => (State::HighCpu, high(whole)),
            Usage::Memory(whole) => (State::HighMemory, high(whole)),
            Usage::Restarts => (
                State::Restarting,
                percentile(level, &usual) == Severity::Critical,
            ),
        };
        let start = chunks[0].start;
        let end = windows
            .get(index + 1)
            .map_or(last.max(start), |next| next[0].start);
        deviates.then_some(Stretch { start, end, state })
    };
    windows.iter().enumerate().filter_map(stretch).collect()
}
