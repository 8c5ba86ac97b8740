//! A candidate run beside a baseline run of its task, with the cause and its effects marked.

use std::cmp::Reverse;
use std::io;

use similar::{Algorithm, capture_diff_slices};
use tracewhy_explain::{AlignedStep, Example, ExampleRun, Part, ShownStep};
use tracewhy_model::FaultKind;
use tracewhy_model::run::{Action, Failure, Run, Step};
use tracewhy_verify::Cause;

use super::description::Description;
use crate::causes::diagnosis::Diagnosis;
use crate::causes::samples::{Occurrence, SampledPair};
use crate::index::text::{excerpt, quote};
use crate::index::{IndexedRun, Pair};

/// How much of a text is shown.
const SHOWN_CHARACTERS: usize = 400;
/// How many rows are kept on either side of the cause.
const AROUND: usize = 60;

/// A baseline step and a candidate step.
type Steps = (Option<usize>, Option<usize>);

/// The harmed sampled pair that shows the most of the main path in the fewest calls.
pub(super) fn example(
    diagnosis: &Diagnosis<'_>,
    cause: &Cause,
    description: &Description<'_>,
    path: &[usize],
) -> io::Result<Option<Example>> {
    let seed = cause.seeds[0];
    let merit = |(sample, occurrence): &&(&SampledPair, &Occurrence)| {
        let passes = cause
            .reach
            .nodes
            .keys()
            .any(|&to| sample.flows.contains_key(&(seed, to)));
        let is_typical = occurrence.tool == description.component;
        (
            sample.harmed,
            is_typical,
            path.iter()
                .filter(|node| sample.occurrences.contains_key(node))
                .count(),
            passes,
            Reverse(sample.calls[0] + sample.calls[1]),
        )
    };
    let best = description.occurrences.iter().rev().max_by_key(merit);
    let Some(&(sample, first)) = best.filter(|_| diagnosis.runs.are_paired()) else {
        return Ok(None);
    };
    let runs = [
        diagnosis.runs.load(sample.candidate)?,
        diagnosis.runs.load(sample.baseline)?,
    ];
    let indexed_runs = IndexedRun::all(&runs);
    let rows = rows(&Pair::new(&indexed_runs[0], &indexed_runs[1]));
    let mut steps: Vec<_> = rows.iter().map(|&row| aligned(&runs, row)).collect();
    // Naming the main agent at every step would say nothing.
    let sides = steps
        .iter_mut()
        .flat_map(|row| [&mut row.baseline, &mut row.candidate]);
    sides
        .flatten()
        .filter(|step| step.actor == indexed_runs[0].agent.text)
        .for_each(|step| step.actor.clear());
    let place = |node: usize, occurrence: &Occurrence| {
        let is_answer = diagnosis.nodes[node].key.kind.fault_kind == FaultKind::AnswerChanged;
        let found = rows
            .iter()
            .position(|&(theirs, ours)| match occurrence.at_call {
                true => ours == Some(occurrence.step),
                false => theirs.is_some() && theirs == occurrence.against,
            });
        found.filter(|_| !is_answer).or(rows.len().checked_sub(1))
    };
    let start = place(seed, first);
    let effects = sample
        .occurrences
        .iter()
        .filter(|(node, _)| cause.reach.nodes.contains_key(node));
    for (&node, occurrence) in effects.filter(|(_, occurrence)| occurrence.step >= first.step) {
        let Some(row) = place(node, occurrence).filter(|&row| Some(row) > start) else {
            continue;
        };
        steps[row].part = Part::Effect;
        if let Some(flow) = sample.flows.get(&(seed, node)) {
            let (value, tool) = (quote(&flow.value), &first.tool);
            steps[row].note = Some(match flow.is_lost {
                true => format!("the baseline has {value} from {tool}"),
                false => format!("the candidate has {value} from {tool}"),
            });
        }
    }
    if let Some(start) = start {
        steps[start].part = Part::Cause;
        let last = steps.len() - 1;
        let is_kept =
            |&(row, _): &(usize, _)| row == 0 || row == last || row.abs_diff(start) <= AROUND;
        steps = steps
            .into_iter()
            .enumerate()
            .filter(is_kept)
            .map(|(_, step)| step)
            .collect();
    }
    let side = |index: usize, run: &Run| ExampleRun {
        run: index as u64,
        score: diagnosis.scale.score.of(&run.head),
        ending: run.head.ending.name(),
    };
    Ok(Some(Example {
        task: runs[0].head.task.clone(),
        baseline: side(sample.baseline, &runs[1]),
        candidate: side(sample.candidate, &runs[0]),
        steps,
    }))
}

/// The request, the calls in an order that fits both runs, and the answers.
fn rows(pair: &Pair<'_>) -> Vec<Steps> {
    let (ours, theirs) = (&pair.run.calls, &pair.reference.calls);
    let old: Vec<_> = (0..theirs.len()).map(Some).collect();
    let request = |indexed: &IndexedRun<'_>| {
        let is_request = |step: &Step| step.actor == Step::USER && step.call().is_none();
        indexed.run.steps.iter().position(is_request)
    };
    let mut rows = vec![(request(pair.reference), request(pair.run))];
    for change in capture_diff_slices(Algorithm::Myers, &old, &pair.theirs) {
        let (mut old, mut new) = (change.old_range(), change.new_range());
        let count = old.len().max(new.len());
        let row = |_| {
            (
                old.next().map(|i| theirs[i].step),
                new.next().map(|i| ours[i].step),
            )
        };
        rows.extend((0..count).map(row));
    }
    let answer = |indexed: &IndexedRun<'_>| indexed.answer.as_ref().map(|answer| answer.step);
    rows.push((answer(pair.reference), answer(pair.run)));
    rows.retain(|&row| row != (None, None));
    rows.dedup();
    rows
}

fn aligned([candidate, baseline]: &[Run; 2], (theirs, ours): Steps) -> AlignedStep {
    let content = |run: &'_ Run, step: Option<usize>| {
        step.map(|step| match &run.steps[step].action {
            Action::Say(text) => (text.clone(), None),
            Action::Call(call) => (
                call.tool.clone(),
                Some((call.arguments.clone(), call.reply.clone())),
            ),
        })
    };
    let is_same = content(baseline, theirs) == content(candidate, ours);
    AlignedStep {
        baseline: theirs.map(|step| shown(baseline, step)),
        candidate: ours.map(|step| shown(candidate, step)),
        part: if is_same { Part::Same } else { Part::Differs },
        note: None,
    }
}

fn shown(run: &Run, index: usize) -> ShownStep {
    let step = &run.steps[index];
    let cut = |text: &str| excerpt(text, SHOWN_CHARACTERS);
    let text = match &step.action {
        Action::Say(text) => text,
        Action::Call(call) => call.arguments.text().unwrap_or_default(),
    };
    ShownStep {
        step: index as u64,
        actor: step.actor.clone(),
        tool: step.call().map(|call| call.tool.clone()),
        text: cut(text),
        result: step.call().and_then(|call| call.reply.text()).map(cut),
        failed: step
            .call()
            .is_some_and(|call| call.failure != Failure::None),
    }
}
