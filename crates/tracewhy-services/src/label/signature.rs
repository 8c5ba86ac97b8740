//! Whether a fault shows at its target, as a deviation of the target's own that fits its type.

use tracewhy_model::{Evidence, Nanos};
use tracewhy_summary::{Chunk, Target};

use super::observed::{Observations, deadline};
use super::published::{Severity, z_score};
use super::traffic::{Harm, Traffic};
use crate::detect::{MEMORY_STEP_BYTES, Pair, Usage};
use crate::finding::State::{self, *};
use crate::finding::{Finding, Place};
use crate::injection::{self, DropReason, Fault, Layer, Mechanism};

/// A critical z-score shows a fault only with a rise by this factor, and by this share of a core
/// or of the limit. A steady gauge has almost no spread, so the least drift is critical.
const CPU_FACTOR: f64 = 1.5;
const MEMORY_FACTOR: f64 = 1.2;
const GAUGE_STEP: f64 = 0.15;
/// A starved process is late to read its answers, but by no more than this many times what it adds
/// to its own work and queue.
const STRAIN_FACTOR: f64 = 10.0;

/// What one mechanism does to its target.
pub(super) struct Signature {
    /// Where its paths start, and in what state.
    pub root: (Layer, injection::State),
    /// What it must leave, in words.
    pub expected: &'static str,
    /// The deviations in the target that show it.
    shows: &'static [State],
    /// The harm to the target's traffic that shows it.
    shows_in_traffic: &'static [State],
    /// What else it can do to the target and its traffic, once it has been shown.
    brings: &'static [State],
}

const STRAINED: &[State] = &[
    OwnSlow,
    DependencySlow,
    Gap,
    OwnErrors,
    Silent,
    FailingInTransit,
];
const CONTAINER_STATES: [(State, injection::State); 4] = [
    (CpuHigh, injection::State::HighCpu),
    (MemoryHigh, injection::State::HighMemory),
    (Restarted, injection::State::Restarting),
    (Silent, injection::State::Killed),
];
const MISBEHAVING: &[State] = &[OwnErrors, NewError, LostStep];

pub(super) fn signature(mechanism: Mechanism) -> Signature {
    use injection::State as Seed;
    let container = |state| (Layer::Container, state);
    let [slow, failing, cut_off] =
        [Seed::Slow, Seed::Failing, Seed::Unavailable].map(|state| (Layer::Service, state));
    type States = &'static [State];
    #[rustfmt::skip]
    let (root, shows, shows_in_traffic, brings, expected): (_, States, States, States, _) = match mechanism {
        Mechanism::Kill => (container(Seed::Restarting), &[Silent, Restarted], &[], &[OwnErrors, FailingInTransit], "unanswered calls, or a restart"),
        Mechanism::Cpu => (container(Seed::HighCpu), &[CpuHigh], &[], STRAINED, "a rise in its CPU use"),
        Mechanism::Memory => (container(Seed::HighMemory), &[MemoryHigh, Restarted], &[], STRAINED, "a rise in its memory use, or a restart"),
        Mechanism::Collection => (container(Seed::HighMemory), &[CpuHigh, OwnSlow], &[], STRAINED, "a rise in its CPU use or its own time"),
        Mechanism::LinkDelay | Mechanism::RouteDelay => (slow, &[], &[Gap], &[DependencySlow], "time lost between the two ends of its calls"),
        Mechanism::LinkDamage => (failing, &[], &[Gap, FailingInTransit, Silent], &[DependencySlow, DependencyFailing], "calls that are delayed or lost on their way"),
        Mechanism::LinkCut => (cut_off, &[DependencyFailing], &[FailingInTransit, Silent], &[DependencySlow], "calls that never arrive"),
        Mechanism::RouteDamage => (failing, MISBEHAVING, &[FailingInTransit, Silent], &[DependencyFailing], "calls that fail on their way, or requests that fail or stop short"),
        Mechanism::CodeDelay => (slow, &[OwnSlow], &[], &[], "a rise in its own time"),
        Mechanism::CodeDamage => (failing, MISBEHAVING, &[], &[], "failures, error lines or skipped steps of its own"),
        Mechanism::StatementDelay => (slow, &[DependencySlow], &[], &[], "slower database statements"),
        Mechanism::StatementDamage => (failing, &[DependencyFailing, OwnErrors, NewError], &[], &[LostStep], "failing database statements, or errors of its own"),
        Mechanism::Clock => (failing, &[OwnErrors, NewError, LostStep, OwnSlow], &[], &[], "failures, skipped steps or delay of its own"),
    };
    Signature {
        root,
        expected,
        shows,
        shows_in_traffic,
        brings,
    }
}

/// What a fault left at its target.
#[derive(Debug, Default)]
pub(super) struct Marks<'s> {
    /// How it shows. Without any, it was ineffective.
    pub evidence: Vec<Evidence>,
    /// The states of its container in which it shows.
    pub states: Vec<injection::State>,
    /// The findings that show it.
    pub shown: Vec<usize>,
    /// The findings in the target that it can account for, those that show it among them.
    pub own: Vec<usize>,
    /// The same of the target's traffic.
    pub traffic: Vec<Harm<'s>>,
    /// The strong findings at the target that do not show it.
    pub set_aside: Vec<(DropReason, String)>,
    pub warnings: Vec<String>,
}

impl<'s> Marks<'s> {
    pub(super) fn of(
        observations: &'s Observations<'s, '_>,
        fault: &Fault,
        faults: &[Fault],
    ) -> Self {
        let signature = signature(fault.fault_type.mechanism);
        let mut marks = Self::default();
        let shows = [signature.shows, marks.stand_ins(observations, fault)].concat();
        let possible = [&shows[..], signature.shows_in_traffic, signature.brings].concat();
        let strain = (signature.brings == STRAINED).then(|| strain(observations, &fault.service));
        let beyond_strain = |it: &Finding| {
            strain.is_some_and(|strain| strain <= 0.0 || it.added_each > strain * STRAIN_FACTOR)
        };
        for (at, finding) in observations.at(&fault.service) {
            let in_traffic = matches!(finding.place, Place::From(_))
                || (finding.state() == Silent && !signature.shows_in_traffic.is_empty());
            let fits = shows.contains(&finding.state());
            match observations.inherited_from(at) {
                _ if in_traffic && possible.contains(&finding.state()) => {}
                _ if observations.is_background(finding, &fault.service) => {}
                _ if finding.is_too_late_for(fault) => marks.comes_late(finding),
                _ if finding.state() == DependencySlow && beyond_strain(finding) => {}
                Some(other) if fits && observations.is_telling(finding) => {
                    marks.inherits(finding, other)
                }
                _ if possible.contains(&finding.state()) => {
                    marks.own.push(at);
                    marks
                        .shown
                        .extend((fits && observations.is_telling(finding)).then_some(at));
                }
                _ if finding.is_strong() => {
                    marks
                        .set_aside
                        .push((DropReason::WrongKind, finding.evidence[0].claim.clone()));
                }
                _ => {}
            }
        }
        let traffic = Traffic::of(observations, &possible);
        for harm in traffic.around(fault) {
            let finding = &observations.findings[harm.finding];
            let fits = signature.shows_in_traffic.contains(&finding.state());
            let owner = traffic.owner(&harm, faults);
            if finding.is_too_late_for(fault) {
                marks.comes_late(finding);
                continue;
            }
            let elsewhere = harm.callee != fault.service && owner != fault.service;
            // No pressure on a caller makes one of its callees fall silent.
            let silences = strain.is_some() && finding.state() == Silent;
            if elsewhere && (silences || beyond_strain(finding)) {
                continue;
            }
            if fits && finding.is_strong() {
                if traffic.shows(&harm, fault, faults) {
                    marks.shown.push(harm.finding);
                    marks.warnings.extend((elsewhere && fault.peer.is_none()).then(|| {
                        format!(
                            "the fault at {} shows on its calls to {1}, where a fault at {1} would look the same",
                            fault.service, harm.callee
                        )
                    }));
                } else if owner == fault.service {
                    let claim = finding.evidence[0].claim.clone();
                    marks.set_aside.push((DropReason::WrongKind, claim));
                } else {
                    marks.inherits(finding, owner);
                }
            }
            marks
                .traffic
                .extend((!observations.is_background(finding, &fault.service)).then_some(harm));
        }
        marks.gather(observations, fault, &shows);
        marks
    }

    fn inherits(&mut self, finding: &Finding, from: &str) {
        let detail = format!("{from} accounts for it. {}", finding.evidence[0].claim);
        self.set_aside.push((DropReason::Inherited, detail));
    }

    fn comes_late(&mut self, finding: &Finding) {
        let detail = format!(
            "it began after the fault had ended. {}",
            finding.evidence[0].claim
        );
        self.set_aside
            .extend(finding.is_strong().then_some((DropReason::TooLate, detail)));
    }

    /// What shows a fault when the telemetry lacks what would show it best.
    fn stand_ins(
        &mut self,
        observations: &Observations<'_, '_>,
        fault: &Fault,
    ) -> &'static [State] {
        let service = &*fault.service;
        let lacks_gauge = |state| gauges(observations, service, state).next().is_none();
        let mut calls = observations
            .system
            .edges()
            .filter(|edge| *edge.caller.service == *service);
        let traced = |peer: &String| observations.topology.find(Layer::Service, peer).is_some();
        let (lacking, states): (_, &[_]) = match fault.fault_type.mechanism {
            Mechanism::Cpu if lacks_gauge(CpuHigh) => ("metrics of its CPU use", &[OwnSlow]),
            Mechanism::Memory if lacks_gauge(MemoryHigh) => {
                ("metrics of its memory use", &[OwnSlow, Silent])
            }
            Mechanism::StatementDelay if calls.all(|edge| edge.target.operation().is_some()) => {
                ("spans of its statements", &[OwnSlow])
            }
            Mechanism::LinkDelay | Mechanism::RouteDelay
                if fault.peer.as_ref().is_some_and(|it| !traced(it)) =>
            {
                ("spans of its peer", &[DependencySlow])
            }
            _ if fault.peer.as_ref().is_some_and(|it| !traced(it)) => {
                ("spans of its peer", &[DependencySlow, DependencyFailing])
            }
            Mechanism::LinkDelay | Mechanism::RouteDelay | Mechanism::LinkDamage
                if !has_gaps(observations, service) =>
            {
                self.warnings.push(format!(
                    "no call to or from {service} has a span at both ends, so time lost on the way cannot be seen"
                ));
                return &[];
            }
            _ => return &[],
        };
        self.warnings.push(format!(
            "the fault at {service} is judged by its own spans, for want of {lacking}"
        ));
        states
    }

    fn gather(&mut self, observations: &Observations<'_, '_>, fault: &Fault, shows: &[State]) {
        let weight = |at: usize| observations.findings[at].deviation.weight;
        self.shown
            .sort_by(|&a, &b| weight(b).total_cmp(&weight(a)).then(a.cmp(&b)));
        self.shown.dedup();
        let claims = self
            .shown
            .iter()
            .flat_map(|&at| &observations.findings[at].evidence);
        self.evidence = claims.cloned().collect();
        let mut states: Vec<_> = self
            .shown
            .iter()
            .map(|&at| observations.findings[at].state())
            .collect();
        let load = observations
            .system
            .load_factor(&fault.service.as_str().into());
        for &state in shows.iter().filter(|_| self.shown.is_empty()) {
            let mut gauges = gauges(observations, &fault.service, state);
            if let Some((pair, usage)) =
                gauges.find(|(pair, usage)| has_risen(pair, *usage, load.max(1.0), deadline(fault)))
            {
                self.evidence.push(pair.claim(*usage));
                states.push(state);
            }
        }
        let measured = CONTAINER_STATES.iter().filter(|it| states.contains(&it.0));
        self.states = measured.map(|it| it.1).collect();
    }
}

/// The most time that a service adds to a request by itself, in its own work or in its queue.
fn strain(observations: &Observations<'_, '_>, service: &str) -> f64 {
    let own = observations
        .at(service)
        .filter(|(_, it)| matches!(it.state(), OwnSlow | Gap));
    own.map(|(_, it)| it.added_each).fold(0.0, f64::max)
}

fn has_gaps(observations: &Observations<'_, '_>, service: &str) -> bool {
    observations.system.edges().any(|edge| {
        let called = matches!(edge.target, Target::Service(callee) if *callee.service == *service);
        (called || *edge.caller.service == *service) && edge.calls[0].gap.whole().count() > 0
    })
}

/// A service's gauges of what is high in `state`.
fn gauges<'s, 'a>(
    observations: &'s Observations<'_, 'a>,
    service: &'s str,
    state: State,
) -> impl Iterator<Item = &'s (Pair<'a>, Usage)> {
    observations.gauges.iter().filter(move |(pair, usage)| {
        let measures = matches!(
            (usage, state),
            (Usage::Cpu(_), CpuHigh) | (Usage::Memory(_), MemoryHigh)
        );
        measures && *pair.key.service == *service
    })
}

/// The z-score test, which finds a rise that is too small to suspect unless one knows where to look.
fn has_risen(pair: &Pair<'_>, usage: Usage, load: f64, deadline: Nanos) -> bool {
    let Some(levels) = pair.levels() else {
        return false;
    };
    let (least, step) = match usage {
        Usage::Cpu(Some(whole)) => (levels.usual * load * CPU_FACTOR, whole * GAUGE_STEP),
        Usage::Memory(whole) => (
            levels.usual * MEMORY_FACTOR,
            whole.map_or(MEMORY_STEP_BYTES, |whole| whole * GAUGE_STEP),
        ),
        Usage::Cpu(None) | Usage::Restarts => return false,
    };
    let usual: Vec<_> = pair.chunks(0).map(Chunk::level).collect();
    let least = least.max(levels.usual + step);
    let last_quiet = pair.chunks(1).take_while(|it| it.level() < least).last();
    z_score(levels.sustained, &usual) == Severity::Critical
        && levels.sustained >= least
        && last_quiet.is_none_or(|it| it.start <= deadline)
}
