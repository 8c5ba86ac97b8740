//! How the run ends, and what it answers.

use std::collections::BTreeSet;

use tracewhy_model::run::Ending;

use super::{Found, Tools};
use crate::causes::divergence_kind::DivergenceKind;
use crate::index::{Answer, Origin, Pair};

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    let (run, reference) = (pair.run, pair.reference);
    let endings = [run, reference].map(|trail| trail.run.head.ending);
    let stop = run.step_of(usize::MAX);
    match endings {
        [Ending::Finished, _] => {}
        [Ending::Limit, other] if other != Ending::Limit => {
            return found.push(DivergenceKind::Limit, &run.agent, stop, None);
        }
        [Ending::Crashed, other] if other != Ending::Crashed => {
            return found.detailed(DivergenceKind::Crash, &run.agent, &run.reason, stop, None);
        }
        _ => return,
    }
    stops(pair, tools, found);
    match (&run.answer, &reference.answer) {
        (Some(ours), Some(theirs)) => answers(pair, ours, theirs, found),
        (Some(ours), None) => found.detailed(
            DivergenceKind::Answers,
            &run.agent,
            &ours.wording,
            run.end(),
            None,
        ),
        (None, Some(theirs)) => found.push(
            DivergenceKind::NoAnswer,
            &run.agent,
            run.end(),
            Some(theirs.step),
        ),
        (None, None) => {}
    }
    if reference.says_expected() == Some(true) && run.says_expected() != Some(true) {
        found.push(
            DivergenceKind::OmitsExpected,
            &run.agent,
            run.end(),
            Some(reference.end()),
        );
    }
}

fn stops<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    let run = pair.run;
    let last = run.calls.last();
    if let Some(last) = last.filter(|last| tools[&last.tool.hash].theirs.is_empty()) {
        // A last call in place of one other call is a wrong tool.
        if let Some((undone, _)) = pair.missing().nth(1) {
            found.push(
                DivergenceKind::GivesUp,
                &last.tool,
                last.step,
                Some(undone.step),
            );
        }
    }
    let mut undone = pair
        .missing()
        .filter(|&(_, place)| place == run.calls.len());
    if let Some((first, _)) = undone.next() {
        let after = last.map_or(&run.agent, |last| &last.tool);
        let (step, against) = (run.step_of(usize::MAX), Some(first.step));
        found.push(DivergenceKind::Stops, after, step, against);
        if undone.next().is_some() {
            found.push(DivergenceKind::StopsShort, after, step, against);
        }
    }
}

fn answers<'a>(
    pair: &Pair<'a>,
    ours: &'a Answer<'a>,
    theirs: &'a Answer<'a>,
    found: &mut Found<'a>,
) {
    if ours.text == theirs.text {
        return;
    }
    let (agent, step, against) = (&pair.run.agent, pair.run.end(), Some(theirs.step));
    if ours.wording != theirs.wording {
        found.detailed(DivergenceKind::Answers, agent, &ours.wording, step, against);
    }
    let has = |answer: &Answer<'_>, origin| answer.values().iter().any(|it| it.origin == origin);
    if has(ours, Origin::Nowhere) && !has(theirs, Origin::Nowhere) {
        found.push(DivergenceKind::UnfoundedAnswer, agent, step, against);
    }
    let from_results = theirs
        .values()
        .iter()
        .filter(|it| matches!(it.origin, Origin::Result(_)));
    let mut from_results = from_results.peekable();
    if from_results.peek().is_some() && !from_results.any(|it| ours.text.contains(&it.value)) {
        found.push(DivergenceKind::OmitsResults, agent, step, against);
    }
    let values = |answer: &'a Answer<'a>| -> BTreeSet<_> {
        answer.values().iter().map(|taken| &taken.value).collect()
    };
    let (our_values, their_values) = (values(ours), values(theirs));
    if our_values == their_values && !our_values.is_empty() {
        return;
    }
    found.push(DivergenceKind::AnswerDiffers, agent, step, against);
    let same = pair
        .matched()
        .filter(|(a, b)| a.arguments_hash == b.arguments_hash && a.result_hash() == b.result_hash())
        .count();
    if same == pair.theirs.len() && same == pair.ours.len() {
        found.push(DivergenceKind::OnlyAnswerDiffers, agent, step, against);
    }
}
