//! What agents say: where facts enter a run, and what is assumed, ignored or corrected.

use foldhash::{HashMap, HashSet};
use tracewhy_agents::index::{Role, Turn};

use super::results::UNUSABLE;
use super::{Input, mentions, quote};
use crate::attribution::flow::Flow;
use crate::attribution::signal::{Marks, Signal, signals};
use crate::attribution::terms::{key, terms};

const ASSUMING: &[&str] = &[
    "assum",
    "simulat",
    "hypothetical",
    "placeholder",
    "mock",
    "synthetic",
    "made-up",
    "dummy",
    "guess",
];
const COMPLAINTS: &[&str] = &[
    "unable",
    "cannot",
    "could not",
    "did not",
    "does not",
    "not found",
    "not available",
    "incorrect",
    "mistake",
    "error",
    "issue",
    "fail",
    "apolog",
];
/// A message that has this share of the request's words says it again.
const RESTATED: f64 = 0.9;
/// An opening message with less than this share of them is about something else.
const ON_TASK: f64 = 0.3;
/// A shorter message with no new fact does no work.
const BRIEF_BYTES: usize = 400;
/// An agent that speaks in more than this share of the turns, among others, coordinates them.
const COORDINATING: f64 = 0.55;

signals! {
    /// It says again what was asked.
    RESTATES = "restates", Context, -0.9;
    /// It opens the run, and is not about what was asked.
    OFF_TASK = "off_task", Error, 2.9;
    /// It is the first to do any work.
    FIRST_WORK = "first_work", Context, -0.3;
    /// The share of the work that comes after it.
    EARLY = "early", Context, -0.1;
    /// It holds code.
    CODE = "code", Context, 1.2;
    /// It states facts that nothing earlier gave, and that are used again.
    CLAIMS = "unsupported_claims", Error, 0.4;
    /// It says nothing new.
    ECHO = "echo", Context, -2.0;
    /// The share of the answer's facts that come from it.
    ANSWER_SOURCE = "answer_source", Context, 0.9;
    /// It is the first to assume or make up its data.
    ASSUMES = "assumption", Error, 1.3;
    /// It states facts right after the attempt to find them failed.
    IGNORES_FAILURE = "ignored_failure", Error, 1.4;
    /// The next message first speaks of a problem.
    CORRECTED = "corrected", Error, 0.3;
    /// It does what a coordinating agent asked.
    DELEGATED = "delegated", Context, 0.6;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let &Input { turns, flow, .. } = input;
    let speeches: Vec<_> = (0..turns.len())
        .filter(|&index| turns[index].is_speech())
        .collect();
    let coordinator = coordinator(turns, &speeches);
    let mut uses = vec![0_u32; turns.len()];
    let passed = flow.passed.iter().flatten().filter_map(|it| it.origin);
    for origin in flow
        .repeated
        .iter()
        .flatten()
        .copied()
        .chain(passed)
        .filter(|&it| it < turns.len())
    {
        uses[origin] += 1;
    }
    request(turns, &speeches, marks);

    let (mut work, mut said, mut assumed) = (Vec::new(), HashSet::default(), false);
    let (mut failure, mut complained) = (None, false);
    for (index, turn) in turns.iter().enumerate() {
        if turn.role == Role::Result && turn.asker.is_some() {
            failure = marks.any(index, UNUSABLE).then_some(turn.position);
        }
        if !turn.is_speech() {
            continue;
        }
        let is_brief = marks.any(index, &[Signal::RESTATES, Signal::OFF_TASK]);
        let is_run = turns
            .get(index + 1)
            .is_some_and(|next| next.asker == Some(index));
        let is_own = !is_brief && Some(turn.actor) != coordinator;
        let (fresh, has_code) = (
            &flow.fresh[index],
            is_run || is_own && turn.text.contains("```"),
        );
        if has_code {
            marks.add(index, Signal::CODE, "it writes code that the run relies on");
        }
        let facts = || {
            fresh
                .iter()
                .max_by_key(|fact| (fact.contains(char::is_numeric), fact.len()))
                .map_or(String::new(), |it| quote(it))
        };
        if !said.insert(turn.text) {
            marks.add(index, Signal::REPEAT, "it repeats an earlier message");
        }
        if fresh.len() < 2 && turn.text.len() < BRIEF_BYTES && !has_code {
            marks.add(index, Signal::ECHO, "");
        } else if is_own {
            work.push(index);
        }
        if !is_brief && !has_code {
            let reason = format!(
                "it states {} and other facts that nothing earlier gave, and later steps build on them",
                facts()
            );
            marks.graded(
                index,
                Signal::CLAIMS,
                f64::from(uses[index].min(fresh.len() as u32)).ln_1p() / 2.0,
                reason,
            );
        }
        if let Some(step) = failure
            .take_if(|_| has_code || fresh.len() > 2)
            .filter(|_| !has_code)
        {
            let reason = format!("it states {} although step {step} gave nothing", facts());
            marks.add(index, Signal::IGNORES_FAILURE, reason);
        }
        if let Some(word) = mentions(turn.text, ASSUMING).filter(|_| !assumed && !is_brief) {
            assumed = true;
            let reason = format!("it is the first to go on by an assumption (\"{word}…\")");
            marks.add(index, Signal::ASSUMES, reason);
        }
        let complains = !is_brief && mentions(turn.text, COMPLAINTS).is_some();
        if let Some(&before) = work
            .iter()
            .rfind(|&&it| it < index)
            .filter(|_| complains && !complained)
        {
            let reason = format!("step {} then speaks of a problem", turn.position);
            marks.add(before, Signal::CORRECTED, reason);
        }
        complained |= complains;
        if coordinator.is_some_and(|name| name != turn.actor) {
            marks.add(index, Signal::DELEGATED, "");
        }
    }
    for (rank, &index) in work.iter().enumerate() {
        marks.graded(index, Signal::EARLY, 1.0 / (1.0 + rank as f64).sqrt(), "");
    }
    if let Some(&first) = work.first() {
        let reason = "it is the first work of the run, on which the rest builds";
        marks.add(first, Signal::FIRST_WORK, reason);
    }
    answer(turns, flow, &speeches, marks);
}

fn coordinator<'a>(turns: &[Turn<'a>], speeches: &[usize]) -> Option<&'a str> {
    let mut counts = HashMap::<&str, usize>::default();
    for &index in speeches {
        *counts.entry(turns[index].actor).or_default() += 1;
    }
    let first = turns[*speeches.first()?].actor;
    let others = speeches
        .windows(2)
        .filter(|pair| pair.iter().all(|&it| turns[it].actor != first));
    let is_hub = counts.len() > 1 && others.count() == 0;
    (is_hub && counts[first] as f64 > COORDINATING * speeches.len() as f64).then_some(first)
}

/// How the opening message stands to the request.
fn request(turns: &[Turn<'_>], speeches: &[usize], marks: &mut Marks) {
    let words =
        |text| -> HashSet<_> { terms(text).filter(|term| term.len() > 3).map(key).collect() };
    let request = turns.iter().find(|turn| turn.role == Role::User);
    let Some((request, &first)) = request.zip(speeches.first()) else {
        return;
    };
    let (asked, said) = (words(request.text), words(turns[first].text));
    let share = asked.intersection(&said).count() as f64 / asked.len() as f64;
    // A brief that the harness wrote shares the request's place in the log.
    let is_brief = request.position == turns[first].position;
    if is_brief && share < ON_TASK {
        let reason = "it opens the run with something else than was asked";
        marks.add(first, Signal::OFF_TASK, reason);
    } else if is_brief || share >= RESTATED {
        marks.add(first, Signal::RESTATES, "");
    }
}

/// Where the facts of the last real message come from. A result's go to the act that got it.
fn answer(turns: &[Turn<'_>], flow: &Flow<'_>, speeches: &[usize], marks: &mut Marks) {
    let is_worked = |origin: &&usize| {
        turns.get(**origin).is_some_and(|it| it.role != Role::User)
            && !marks.has(**origin, Signal::RESTATES)
    };
    let origins = |&index: &usize| {
        let own = flow.fresh[index]
            .iter()
            .filter(|fact| fact.contains(char::is_numeric))
            .map(|_| index);
        let all: Vec<_> = flow.repeated[index]
            .iter()
            .filter(is_worked)
            .copied()
            .chain(own)
            .collect();
        (!all.is_empty()).then_some(all)
    };
    let Some(origins) = speeches.iter().rev().find_map(origins) else {
        return;
    };
    let mut shares = HashMap::<usize, f64>::default();
    for &origin in &origins {
        *shares
            .entry(turns[origin].asker.unwrap_or(origin))
            .or_default() += 1.0 / origins.len() as f64;
    }
    for (index, share) in shares
        .into_iter()
        .filter(|&(index, _)| turns[index].is_speech())
    {
        let reason = "the answer's facts come from it";
        marks.graded(index, Signal::ANSWER_SOURCE, share, reason);
    }
}
