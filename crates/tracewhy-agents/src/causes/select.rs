//! Which divergences are significant after correction for multiple tests, and which may be causes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use tracewhy_explain::Verdict;
use tracewhy_model::FaultKind;
use tracewhy_stats::{extreme_level, tarone_count};
use tracewhy_verify::Standing;

use super::divergence_kind::{DivergenceKind as Kind, Key, Nature, Scope};
use super::scan::{Hit, Scan, without};
use super::significance::{Focus, LENIENT, Tester, Tests};

/// Which divergences belong to a family of tests, and the chance of any false finding in it: among
/// all its divergences, and among those that only the candidate shows.
type Family = (fn(&Hypothesis) -> bool, [f64; 2]);

/// Rare divergences have families of their own, so that an agent's many harmless choices do not drown
/// them. No family may depend on which side a run is on.
const FAMILIES: [Family; 5] = [
    (|it| it.key.kind.nature == Nature::Fault, [0.01, 0.015]),
    (|it| it.key.kind.nature == Nature::Anomaly, [0.015, 0.015]),
    (
        |it| matches!(it.key.kind.nature, Nature::Choice | Nature::Difference),
        [0.015, 0.01],
    ),
    (Hypothesis::is_bad_answer, [0.01, 0.02]),
    (Hypothesis::is_fatal, [0.01, 0.02]),
];
/// A divergence is fatal if this share of the runs that show it fail.
const NEARLY_ALL: f64 = 0.85;
/// A significant divergence that is fatal is a cause if its harm has this p-value: two tasks lost,
/// and none won.
const TRACE_OF_HARM: f64 = 0.25;
/// The same, for asking what sets the harmed runs apart once the score is known to have fallen.
const AMONG_HARMED: f64 = 0.05;
/// A significant deviation whose harm has this p-value is a cause, though its harm is not
/// established.
const HINT_OF_HARM: f64 = 0.15;
/// It must then also harm this share of the runs that have something to lose.
const USUALLY: f64 = 0.5;
/// How many significant divergences, and how many mere effects, are followed forward.
const FOLLOWED: (usize, usize) = (48, 16);
/// A divergence is new if the baseline shows it at most this often for each time that the candidate
/// does.
const NEW: f64 = 0.1;

/// A divergence that the candidate seems to show more.
#[derive(Debug)]
pub(super) struct Hypothesis {
    pub key: Key,
    pub tests: Tests,
    /// Its deviation alone passed a corrected test.
    pub deviates: bool,
    /// Any of its tests did.
    pub is_significant: bool,
}

/// A hypothesis that is followed forward.
#[derive(Debug)]
pub(super) struct Node {
    pub hypothesis: Hypothesis,
    pub hits: Vec<Hit>,
    /// For each candidate run that shows it, the step at which it does.
    pub steps: BTreeMap<usize, u32>,
    /// The tools at which it shows first, those of the most harmed runs first, with their runs.
    pub tools: Vec<(u64, u64)>,
    pub standing: Standing,
    /// Whether its runs are shown to score lower.
    pub harms: bool,
}

impl Deref for Node {
    type Target = Hypothesis;

    fn deref(&self) -> &Hypothesis {
        &self.hypothesis
    }
}

/// Every divergence with an uncorrected test in its favour, strongest first.
pub(super) fn hypotheses(scan: &Scan, tester: &Tester<'_>, verdict: Verdict) -> Vec<Hypothesis> {
    let mut hypotheses = scan.each(|key, hits| {
        let tests = tester.test(hits);
        let min_p_values =
            [tests.deviation, tests.harmful_deviation, tests.contrast].map(|it| it.min_p_value);
        min_p_values
            .iter()
            .any(|&min_p_value| min_p_value <= HINT_OF_HARM)
            .then_some(Hypothesis {
                key,
                tests,
                deviates: false,
                is_significant: false,
            })
    });
    for (is_member, [alpha, alpha_of_new]) in FAMILIES {
        let members = hypotheses.iter().filter(|hypothesis| is_member(hypothesis));
        let plain = |hypothesis: &Hypothesis| {
            (
                hypothesis.tests.fingerprints[0],
                hypothesis.tests.deviation.min_p_value,
            )
        };
        let harmful = |hypothesis: &Hypothesis| {
            (
                hypothesis.tests.fingerprints[1],
                hypothesis.tests.harmful_deviation.min_p_value,
            )
        };
        let general = members
            .clone()
            .filter(|hypothesis| !hypothesis.must_be_new());
        let level = level(
            &distinct(general.flat_map(|hypothesis| [plain(hypothesis), harmful(hypothesis)])),
            alpha,
        );
        let level_of_new = extreme_level(&distinct(members.map(plain)), alpha_of_new);
        for hypothesis in hypotheses
            .iter_mut()
            .filter(|hypothesis| is_member(hypothesis))
        {
            let (rise, level) = (
                hypothesis.tests.deviation,
                if hypothesis.must_be_new() { 0.0 } else { level },
            );
            hypothesis.deviates |=
                rise.p <= level || (rise.is_extreme() && rise.min_p_value <= level_of_new);
            hypothesis.is_significant |=
                hypothesis.deviates || hypothesis.tests.harmful_deviation.p <= level;
        }
    }
    hypotheses.retain(|hypothesis| {
        !hypothesis.must_be_new() || (hypothesis.deviates && scan.is_unseen(hypothesis.key))
    });
    if verdict == Verdict::Worse {
        let is_asked = |hypothesis: &Hypothesis| {
            hypothesis.key.kind.nature != Nature::Symptom && hypothesis.tests.harm.p <= LENIENT
        };
        let asked = hypotheses.iter().filter(|hypothesis| is_asked(hypothesis));
        let level = level(
            &distinct(asked.map(|hypothesis| {
                (
                    hypothesis.tests.fingerprints[0],
                    hypothesis.tests.contrast.min_p_value,
                )
            })),
            AMONG_HARMED,
        );
        for hypothesis in hypotheses
            .iter_mut()
            .filter(|hypothesis| is_asked(hypothesis))
        {
            hypothesis.is_significant |= hypothesis.tests.contrast.p <= level;
        }
    }
    hypotheses.retain(
        |Hypothesis {
             tests,
             is_significant,
             ..
         }| {
            let least = tests.deviation.p.min(tests.harmful_deviation.p);
            tests.exposed.runs > 0 && (*is_significant || least <= HINT_OF_HARM)
        },
    );
    hypotheses.sort_by(|a, b| {
        b.tests
            .weight()
            .total_cmp(&a.tests.weight())
            .then(a.key.cmp(&b.key))
    });
    hypotheses
}

fn level(min_p_values: &[f64], alpha: f64) -> f64 {
    alpha / tarone_count(min_p_values, alpha) as f64
}

/// The least possible p-values of tests given with their fingerprints, one for each fingerprint.
fn distinct(tests: impl Iterator<Item = (u64, f64)>) -> Vec<f64> {
    tests.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The hypotheses to follow forward, and the rest.
pub(super) fn nodes(
    scan: &Scan,
    tester: &Tester<'_>,
    hypotheses: Vec<Hypothesis>,
    verdict: Verdict,
) -> (Vec<Node>, Vec<Hypothesis>) {
    let significant: Vec<_> = hypotheses
        .iter()
        .filter(|hypothesis| hypothesis.is_significant)
        .map(|hypothesis| hypothesis.key)
        .collect();
    let rivals = rivals(scan, &hypotheses);
    let (mut nodes, mut rest, mut room) = (Vec::new(), Vec::new(), FOLLOWED);
    for hypothesis in hypotheses {
        let least = hypothesis
            .tests
            .deviation
            .p
            .min(hypothesis.tests.harmful_deviation.p);
        let is_fault = hypothesis.deviates && hypothesis.key.kind.nature == Nature::Fault;
        let room = if hypothesis.is_significant {
            &mut room.0
        } else {
            &mut room.1
        };
        let has_room = *room > 0 || (is_fault && nodes.len() < 2 * FOLLOWED.0);
        if !has_room || !(hypothesis.is_significant || least <= LENIENT) {
            rest.push(hypothesis);
            continue;
        }
        let hits = scan.hits(hypothesis.key);
        if hypothesis.key.is_pool() && is_one_member(scan, tester, &hypothesis, &hits, &significant)
        {
            continue;
        }
        *room = room.saturating_sub(1);
        let tools = tools(scan, hypothesis.key);
        let (standing, harms) = standing(&hypothesis, scan.has_state(tools[0].0), verdict, rivals);
        let steps = scan.exposed(&hits).map(|run| (run.run, run.step));
        nodes.push(Node {
            steps: steps.collect(),
            hypothesis,
            hits,
            tools,
            standing,
            harms,
        });
    }
    (nodes, rest)
}

/// How many separate behaviours of the agent are shown to have changed. With a new model there are
/// many, and some of them go with harm by chance.
fn rivals(scan: &Scan, hypotheses: &[Hypothesis]) -> f64 {
    let is_behaviour = |hypothesis: &&Hypothesis| {
        hypothesis.deviates && hypothesis.key.kind.nature != Nature::Fault
    };
    let mut separate: Vec<BTreeSet<usize>> = Vec::new();
    for hypothesis in hypotheses.iter().filter(is_behaviour).take(FOLLOWED.0) {
        let runs: BTreeSet<_> = scan
            .exposed(&scan.hits(hypothesis.key))
            .map(|it| it.run)
            .collect();
        let is_alike =
            |other: &BTreeSet<_>| 2 * runs.intersection(other).count() >= runs.union(other).count();
        if !separate.iter().any(is_alike) {
            separate.push(runs);
        }
    }
    separate.len().max(1) as f64
}

/// Whether a pool says no more than one significant divergence in it does.
fn is_one_member(
    scan: &Scan,
    tester: &Tester<'_>,
    pool: &Hypothesis,
    hits: &[Hit],
    significant: &[Key],
) -> bool {
    let mut members = significant
        .iter()
        .filter(|&&key| key != pool.key && pool.key.includes(key));
    members.any(|&member| {
        let rest = tester.test(&without(hits, &scan.hits(member)));
        let (all, rest) = match pool.deviates {
            true => (pool.tests.deviation, rest.deviation),
            false => (pool.tests.harmful_deviation, rest.harmful_deviation),
        };
        rest.p > HINT_OF_HARM || rest.excess < NEW * all.excess
    })
}

fn tools(scan: &Scan, key: Key) -> Vec<(u64, u64)> {
    let mut firsts = BTreeMap::new();
    let mut counts = BTreeMap::<u64, (i64, u64)>::new();
    for (member, hits) in scan.members(key) {
        for exposed in scan.exposed(&hits) {
            let here = (exposed.step, member.tool, exposed.harmed);
            let first = firsts.entry(exposed.run).or_insert(here);
            *first = here.min(*first);
            counts.entry(member.tool).or_default();
        }
    }
    for (_, tool, harmed) in firsts.into_values() {
        let count = counts.entry(tool).or_default();
        *count = (count.0 + i64::from(harmed), count.1 + 1);
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(tool, count)| (std::cmp::Reverse(count), scan.name(tool)));
    counts
        .into_iter()
        .map(|(tool, (_, runs))| (tool, runs))
        .collect()
}

impl Hypothesis {
    /// How much of its weight counts while it is only a lead. A rare divergence is the better lead.
    pub(super) fn lead_factor(&self) -> f64 {
        match self.key.kind.nature {
            Nature::Fault => 1.0,
            Nature::Anomaly => 0.8,
            Nature::Choice | Nature::Difference => 0.6,
            Nature::Symptom => 0.1,
        }
    }

    /// Whether it is a tool's other answer, and the runs that show it usually fail, on either side.
    fn is_bad_answer(&self) -> bool {
        self.key.kind.scope == Scope::SameCall && self.tests.in_failures.rate() >= USUALLY
    }

    /// Whether it is a rare sort of divergence, and nearly every run that shows it fails, on either
    /// side. Most of an agent's choices are left out: a run that goes wrong makes many others.
    fn is_fatal(&self) -> bool {
        let is_rare = matches!(self.key.kind.nature, Nature::Fault | Nature::Anomaly)
            || [Kind::STOPS, Kind::STOPS_SHORT, Kind::NEW_TOOL].contains(&self.key.kind);
        is_rare && self.tests.in_failures.rate() >= NEARLY_ALL
    }

    fn must_be_new(&self) -> bool {
        self.key.kind == Kind::RETURNS_UNSEEN
    }

    /// Whether any failed run would show it, so that it says little of where the run went wrong.
    pub(super) fn is_generic(&self) -> bool {
        self.key.kind == Kind::SKIPS_EXPECTED && self.key.is_pool()
            || self.key.kind.fault_kind == FaultKind::AnswerChanged && !self.deviates
    }

    fn usually_harms(&self) -> bool {
        self.tests.exposed.risked.rate() >= USUALLY
    }

    /// Whether the baseline next to never shows it.
    pub(super) fn is_new(&self) -> bool {
        let (baseline, candidate) = (self.tests.in_baseline, self.tests.exposed.runs);
        !self.key.kind.is_mutual() && baseline as f64 <= NEW * candidate as f64
    }
}

/// What it takes for a hypothesis to be a cause, and whether it harms.
fn standing(
    hypothesis: &Hypothesis,
    has_state: bool,
    verdict: Verdict,
    rivals: f64,
) -> (Standing, bool) {
    let (kind, tests, deviates) = (hypothesis.key.kind, hypothesis.tests, hypothesis.deviates);
    let focus = tests.focus();
    // A fault needs no proof of harm, and what passed a corrected test of harm has had it.
    let rivals = if deviates && kind.nature != Nature::Fault {
        rivals
    } else {
        1.0
    };
    let [harm, contrast] = [tests.harm, tests.contrast].map(|rise| rise.p * rivals);
    let harms = harm <= LENIENT && focus != Focus::Spread;
    // A tool with state answers otherwise because the agent did otherwise.
    let is_provoked =
        kind.fault_kind == FaultKind::ResultChanged && has_state && !hypothesis.is_new();
    if !hypothesis.is_significant || kind.nature == Nature::Symptom || is_provoked {
        return (Standing::Effect, harms);
    }
    let is_established = deviates && verdict != Verdict::Better;
    let risked = tests.exposed.risked;
    // A result that is new and never harms is a change, but no fault.
    let is_benign = kind.fault_kind == FaultKind::ResultChanged
        && risked.total > 0
        && tests.harm.excess <= 0.0
        && risked.rate() < USUALLY;
    let is_hinted = focus == Focus::Concentrated
        && hypothesis.usually_harms()
        && (harm <= HINT_OF_HARM
            || hypothesis.is_new() && tests.harm.excess > 0.0 && contrast <= HINT_OF_HARM);
    // In a task that the baseline fails too, a run cannot do worse. That it never passes still
    // counts.
    let only_fails = hypothesis.is_fatal()
        && tests.harm.p <= TRACE_OF_HARM
        && tests.failure.p * rivals <= HINT_OF_HARM;
    let needs_no_contrast =
        deviates || [Kind::RESULT_DIFFERS, Kind::ONLY_ANSWER_DIFFERS].contains(&kind);
    let standing = match (harms, focus) {
        _ if is_established
            && kind.nature == Nature::Fault
            && (harms || hypothesis.is_new() && !is_benign) =>
        {
            Standing::Alone
        }
        (true, Focus::Concentrated) if !hypothesis.is_generic() => Standing::IfItHarms,
        (true, Focus::Concentrated) => Standing::IfNothingElse,
        // Ids and timings differ in every run, and so go with any fall.
        (true, _)
            if kind.is_mutual() && !deviates && 2 * tests.in_baseline >= tests.exposed.runs =>
        {
            Standing::Hint
        }
        (true, _) if kind == Kind::RESULT_DIFFERS && !deviates && !hypothesis.usually_harms() => {
            Standing::IfItExplains
        }
        (true, _) if needs_no_contrast => Standing::IfNothingElse,
        _ if is_established && (is_hinted || only_fails) => Standing::Alone,
        _ => Standing::Hint,
    };
    (standing, harms)
}
