//! Which signs are real, after allowing for how many were tried, and which may be causes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use tracewhy_model::{FaultKind, Verdict};
use tracewhy_stats::{extreme_level, tarone_count};
use tracewhy_verify::Standing;

use super::divergence_kind::{DivergenceKind as Kind, Key, Nature, Scope};
use super::judge::{Focus, Judge, LENIENT, Tests};
use super::survey::{Hit, Survey, without};

/// Which signs belong to a family of tests, and the chance of any false finding in it: among all
/// its signs, and among those that only the candidate shows.
type Family = (fn(&Mark) -> bool, [f64; 2]);

/// Rare signs have families of their own, so that an agent's many harmless choices do not drown
/// them. No family may depend on which side a run is on.
const FAMILIES: [Family; 5] = [
    (|it| it.key.sign.nature == Nature::Fault, [0.01, 0.015]),
    (|it| it.key.sign.nature == Nature::Anomaly, [0.015, 0.015]),
    (
        |it| matches!(it.key.sign.nature, Nature::Choice | Nature::Difference),
        [0.015, 0.01],
    ),
    (Mark::is_bad_answer, [0.01, 0.02]),
    (Mark::is_fatal, [0.01, 0.02]),
];
/// A sign is fatal if this share of the runs that show it fail.
const NEARLY_ALL: f64 = 0.85;
/// A sure sign that is fatal is a cause if its harm has this p-value: two tasks lost, and none won.
const TRACE_OF_HARM: f64 = 0.25;
/// The same, for asking what sets the harmed runs apart once the score is known to have fallen.
const AMONG_HARMED: f64 = 0.05;
/// A sure deviation whose harm has this p-value is a cause, though its harm is not established.
const HINT_OF_HARM: f64 = 0.15;
/// It must then also harm this share of the runs that have something to lose.
const USUALLY: f64 = 0.5;
/// How many real signs, and how many mere effects, are followed forward.
const FOLLOWED: (usize, usize) = (48, 16);
/// A sign is new if the baseline shows it at most this often for each time that the candidate does.
const NEW: f64 = 0.1;

/// A sign that the candidate seems to show more.
#[derive(Debug)]
pub(super) struct Mark {
    pub key: Key,
    pub tests: Tests,
    /// Its deviation alone passed a corrected test.
    pub deviates: bool,
    /// Any of its tests did.
    pub is_real: bool,
}

/// A mark that is followed forward.
#[derive(Debug)]
pub(super) struct Node {
    pub mark: Mark,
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
    type Target = Mark;

    fn deref(&self) -> &Mark {
        &self.mark
    }
}

/// Every sign with an uncorrected test in its favour, strongest first.
pub(super) fn marks(survey: &Survey, judge: &Judge<'_>, verdict: Verdict) -> Vec<Mark> {
    let mut marks = survey.each(|key, hits| {
        let tests = judge.test(hits);
        let min_p_values =
            [tests.deviation, tests.harmful_deviation, tests.contrast].map(|it| it.min_p_value);
        min_p_values
            .iter()
            .any(|&min_p_value| min_p_value <= HINT_OF_HARM)
            .then_some(Mark {
                key,
                tests,
                deviates: false,
                is_real: false,
            })
    });
    for (is_member, [alpha, alpha_of_new]) in FAMILIES {
        let members = marks.iter().filter(|mark| is_member(mark));
        let plain = |mark: &Mark| (mark.tests.fingerprints[0], mark.tests.deviation.min_p_value);
        let harmful = |mark: &Mark| {
            (
                mark.tests.fingerprints[1],
                mark.tests.harmful_deviation.min_p_value,
            )
        };
        let general = members.clone().filter(|mark| !mark.must_be_new());
        let level = level(
            &distinct(general.flat_map(|mark| [plain(mark), harmful(mark)])),
            alpha,
        );
        let level_of_new = extreme_level(&distinct(members.map(plain)), alpha_of_new);
        for mark in marks.iter_mut().filter(|mark| is_member(mark)) {
            let (rise, level) = (
                mark.tests.deviation,
                if mark.must_be_new() { 0.0 } else { level },
            );
            mark.deviates |=
                rise.p <= level || (rise.is_extreme() && rise.min_p_value <= level_of_new);
            mark.is_real |= mark.deviates || mark.tests.harmful_deviation.p <= level;
        }
    }
    marks.retain(|mark| !mark.must_be_new() || (mark.deviates && survey.is_unseen(mark.key)));
    if verdict == Verdict::Worse {
        let is_asked =
            |mark: &Mark| mark.key.sign.nature != Nature::Symptom && mark.tests.harm.p <= LENIENT;
        let asked = marks.iter().filter(|mark| is_asked(mark));
        let level = level(
            &distinct(
                asked.map(|mark| (mark.tests.fingerprints[0], mark.tests.contrast.min_p_value)),
            ),
            AMONG_HARMED,
        );
        for mark in marks.iter_mut().filter(|mark| is_asked(mark)) {
            mark.is_real |= mark.tests.contrast.p <= level;
        }
    }
    marks.retain(|Mark { tests, is_real, .. }| {
        let least = tests.deviation.p.min(tests.harmful_deviation.p);
        tests.exposed.runs > 0 && (*is_real || least <= HINT_OF_HARM)
    });
    marks.sort_by(|a, b| {
        b.tests
            .weight()
            .total_cmp(&a.tests.weight())
            .then(a.key.cmp(&b.key))
    });
    marks
}

fn level(min_p_values: &[f64], alpha: f64) -> f64 {
    alpha / tarone_count(min_p_values, alpha) as f64
}

/// The least possible p-values of tests given with their fingerprints, one for each fingerprint.
fn distinct(tests: impl Iterator<Item = (u64, f64)>) -> Vec<f64> {
    tests.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The marks to follow forward, and the rest.
pub(super) fn nodes(
    survey: &Survey,
    judge: &Judge<'_>,
    marks: Vec<Mark>,
    verdict: Verdict,
) -> (Vec<Node>, Vec<Mark>) {
    let real: Vec<_> = marks
        .iter()
        .filter(|mark| mark.is_real)
        .map(|mark| mark.key)
        .collect();
    let rivals = rivals(survey, &marks);
    let (mut nodes, mut rest, mut room) = (Vec::new(), Vec::new(), FOLLOWED);
    for mark in marks {
        let least = mark.tests.deviation.p.min(mark.tests.harmful_deviation.p);
        let is_fault = mark.deviates && mark.key.sign.nature == Nature::Fault;
        let room = if mark.is_real {
            &mut room.0
        } else {
            &mut room.1
        };
        let has_room = *room > 0 || (is_fault && nodes.len() < 2 * FOLLOWED.0);
        if !has_room || !(mark.is_real || least <= LENIENT) {
            rest.push(mark);
            continue;
        }
        let hits = survey.hits(mark.key);
        if mark.key.is_pool() && is_one_member(survey, judge, &mark, &hits, &real) {
            continue;
        }
        *room = room.saturating_sub(1);
        let tools = tools(survey, mark.key);
        let (standing, harms) = standing(&mark, survey.has_state(tools[0].0), verdict, rivals);
        let steps = survey.exposed(&hits).map(|run| (run.run, run.step));
        nodes.push(Node {
            steps: steps.collect(),
            mark,
            hits,
            tools,
            standing,
            harms,
        });
    }
    (nodes, rest)
}

/// How many separate habits of the agent are sure to have changed. With a new model there are many,
/// and some of them go with harm by chance.
fn rivals(survey: &Survey, marks: &[Mark]) -> f64 {
    let is_habit = |mark: &&Mark| mark.deviates && mark.key.sign.nature != Nature::Fault;
    let mut separate: Vec<BTreeSet<usize>> = Vec::new();
    for mark in marks.iter().filter(is_habit).take(FOLLOWED.0) {
        let runs: BTreeSet<_> = survey
            .exposed(&survey.hits(mark.key))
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

/// Whether a pool says no more than one real sign in it does.
fn is_one_member(
    survey: &Survey,
    judge: &Judge<'_>,
    pool: &Mark,
    hits: &[Hit],
    real: &[Key],
) -> bool {
    let mut members = real
        .iter()
        .filter(|&&key| key != pool.key && pool.key.includes(key));
    members.any(|&member| {
        let rest = judge.test(&without(hits, &survey.hits(member)));
        let (all, rest) = match pool.deviates {
            true => (pool.tests.deviation, rest.deviation),
            false => (pool.tests.harmful_deviation, rest.harmful_deviation),
        };
        rest.p > HINT_OF_HARM || rest.excess < NEW * all.excess
    })
}

fn tools(survey: &Survey, key: Key) -> Vec<(u64, u64)> {
    let mut firsts = BTreeMap::new();
    let mut counts = BTreeMap::<u64, (i64, u64)>::new();
    for (member, hits) in survey.members(key) {
        for exposed in survey.exposed(&hits) {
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
    counts.sort_by_key(|&(tool, count)| (std::cmp::Reverse(count), survey.name(tool)));
    counts
        .into_iter()
        .map(|(tool, (_, runs))| (tool, runs))
        .collect()
}

impl Mark {
    /// How much of its weight counts while it is only a lead. A rare sign is the better lead.
    pub(super) fn promise(&self) -> f64 {
        match self.key.sign.nature {
            Nature::Fault => 1.0,
            Nature::Anomaly => 0.8,
            Nature::Choice | Nature::Difference => 0.6,
            Nature::Symptom => 0.1,
        }
    }

    /// Whether it is a tool's other answer, and the runs that show it usually fail, on either side.
    fn is_bad_answer(&self) -> bool {
        self.key.sign.scope == Scope::SameCall && self.tests.in_failures.rate() >= USUALLY
    }

    /// Whether it is a rare sort of sign, and nearly every run that shows it fails, on either side.
    /// Most of an agent's choices are left out: a run that goes wrong makes many others.
    fn is_fatal(&self) -> bool {
        let is_rare = matches!(self.key.sign.nature, Nature::Fault | Nature::Anomaly)
            || [Kind::STOPS, Kind::STOPS_SHORT, Kind::NEW_TOOL].contains(&self.key.sign);
        is_rare && self.tests.in_failures.rate() >= NEARLY_ALL
    }

    fn must_be_new(&self) -> bool {
        self.key.sign == Kind::RETURNS_UNSEEN
    }

    /// Whether any failed run would show it, so that it says little of where the run went wrong.
    pub(super) fn is_generic(&self) -> bool {
        self.key.sign == Kind::SKIPS_EXPECTED && self.key.is_pool()
            || self.key.sign.fault_kind == FaultKind::AnswerChanged && !self.deviates
    }

    fn usually_harms(&self) -> bool {
        self.tests.exposed.risked.rate() >= USUALLY
    }

    /// Whether the baseline next to never shows it.
    pub(super) fn is_new(&self) -> bool {
        let (baseline, candidate) = (self.tests.in_baseline, self.tests.exposed.runs);
        !self.key.sign.is_mutual() && baseline as f64 <= NEW * candidate as f64
    }
}

/// What it takes for a mark to be a cause, and whether it harms.
fn standing(mark: &Mark, has_state: bool, verdict: Verdict, rivals: f64) -> (Standing, bool) {
    let (sign, tests, deviates) = (mark.key.sign, mark.tests, mark.deviates);
    let focus = tests.focus();
    // A fault needs no proof of harm, and what passed a corrected test of harm has had it.
    let rivals = if deviates && sign.nature != Nature::Fault {
        rivals
    } else {
        1.0
    };
    let [harm, contrast] = [tests.harm, tests.contrast].map(|rise| rise.p * rivals);
    let harms = harm <= LENIENT && focus != Focus::Spread;
    // A tool with state answers otherwise because the agent did otherwise.
    let is_provoked = sign.fault_kind == FaultKind::ResultChanged && has_state && !mark.is_new();
    if !mark.is_real || sign.nature == Nature::Symptom || is_provoked {
        return (Standing::Effect, harms);
    }
    let is_sure = deviates && verdict != Verdict::Better;
    let risked = tests.exposed.risked;
    // A result that is new and never harms is a change, but no fault.
    let is_benign = sign.fault_kind == FaultKind::ResultChanged
        && risked.total > 0
        && tests.harm.excess <= 0.0
        && risked.rate() < USUALLY;
    let is_hinted = focus == Focus::Kept
        && mark.usually_harms()
        && (harm <= HINT_OF_HARM
            || mark.is_new() && tests.harm.excess > 0.0 && contrast <= HINT_OF_HARM);
    // In a task that the baseline fails too, a run cannot do worse. That it never passes still counts.
    let only_fails = mark.is_fatal()
        && tests.harm.p <= TRACE_OF_HARM
        && tests.failure.p * rivals <= HINT_OF_HARM;
    let needs_no_contrast =
        deviates || [Kind::RESULT_DIFFERS, Kind::ONLY_ANSWER_DIFFERS].contains(&sign);
    let standing = match (harms, focus) {
        _ if is_sure && sign.nature == Nature::Fault && (harms || mark.is_new() && !is_benign) => {
            Standing::Alone
        }
        (true, Focus::Kept) if !mark.is_generic() => Standing::IfItHarms,
        (true, Focus::Kept) => Standing::IfNothingElse,
        // Ids and timings differ in every run, and so go with any fall.
        (true, _)
            if sign.is_mutual() && !deviates && 2 * tests.in_baseline >= tests.exposed.runs =>
        {
            Standing::Hint
        }
        (true, _) if sign == Kind::RESULT_DIFFERS && !deviates && !mark.usually_harms() => {
            Standing::IfItExplains
        }
        (true, _) if needs_no_contrast => Standing::IfNothingElse,
        _ if is_sure && (is_hinted || only_fails) => Standing::Alone,
        _ => Standing::Hint,
    };
    (standing, harms)
}
