//! How the run ends, and what it answers.

use std::collections::BTreeSet;

use tracewhy_model::run::Ending;

use super::{Found, Tools};
use crate::causes::divergence_kind::{DivergenceKind as Kind, Words, kinds};
use crate::index::text::quote;
use crate::index::{Answer, Origin, Pair};

kinds! {
    /// The run hits a limit.
    LIMIT = 10, "limit", LimitReached, Fault, AnyTask, [Tools],
        |_| "the run hits a limit".to_owned();
    /// The run crashes.
    CRASH = 20, "crash", Crash, Fault, AnyTask, [Both],
        |&Words { detail, among, .. }| match detail {
            "" => "the run crashes".to_owned(),
            _ => format!("the run crashes with {}{among}", quote(detail)),
        };
    /// It ends by calling a tool that the reference never calls, with work left undone.
    GIVES_UP = 40, "gives_up", EarlyStop, Anomaly, SameTask, [],
        |Words { tool, .. }|
            format!("the run ends with {tool}, leaving out steps that the baseline takes");
    /// It ends after this tool, and the reference goes on for several calls.
    STOPS_SHORT = 60, "stops_short", EarlyStop, Choice, SameTask, [Tools],
        |Words { after, .. }| format!("the run ends{after} while the baseline goes on");
    /// It ends after this tool, and the reference goes on.
    STOPS = 90, "stops", EarlyStop, Choice, SameTask, [Tools],
        |Words { after, .. }| format!("the run ends{after} while the baseline goes on");
    /// It ends without an answer.
    NO_ANSWER = 320, "no_answer", AnswerChanged, Anomaly, SameTask, [Tools],
        |_| "the run ends without an answer".to_owned();
    /// It gives one stock answer.
    ANSWERS = 330, "answers", AnswerChanged, Anomaly, SameTask, [Tools],
        |words| format!("the answer is {}", quote(words.detail));
    /// It does not say what is expected, and the reference does.
    OMITS_EXPECTED = 340, "omits_expected", AnswerChanged, Anomaly, SameTask, [Tools],
        |_| "the answer lacks what is expected".to_owned();
    /// Its answer has a value that it had not read, and the reference's has none.
    UNFOUNDED_ANSWER = 350, "unfounded_answer", AnswerChanged, Anomaly, SameTask, [Tools],
        |_| "the answer has a value that nothing in the run gave".to_owned();
    /// Its answer has none of the values that the reference's takes from results.
    OMITS_RESULTS = 360, "omits_results", AnswerChanged, Anomaly, SameTask, [Tools],
        |_| "the answer lacks the values that the baseline's takes from results".to_owned();
    /// It makes the same calls, gets the same results, and answers otherwise.
    ONLY_ANSWER_DIFFERS = 370, "only_answer_differs", AnswerChanged, Difference, SameTask, [Tools],
        |_| "the answer differs, after the same calls and results".to_owned();
    /// Its answer has other values.
    ANSWER_DIFFERS = 380, "answer_differs", AnswerChanged, Symptom, SameTask, [Tools],
        |_| "the answer differs".to_owned();
}

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    let (run, reference) = (pair.run, pair.reference);
    let endings = [run, reference].map(|indexed| indexed.run.head.ending);
    let stop = run.step_of(usize::MAX);
    match endings {
        [Ending::Finished, _] => {}
        [Ending::Limit, other] if other != Ending::Limit => {
            return found.push(Kind::LIMIT, &run.agent, stop, None);
        }
        [Ending::Crashed, other] if other != Ending::Crashed => {
            return found.detailed(Kind::CRASH, &run.agent, &run.reason, stop, None);
        }
        _ => return,
    }
    stops(pair, tools, found);
    match (&run.answer, &reference.answer) {
        (Some(ours), Some(theirs)) => answers(pair, ours, theirs, found),
        (Some(ours), None) => {
            found.detailed(Kind::ANSWERS, &run.agent, &ours.wording, run.end(), None)
        }
        (None, Some(theirs)) => {
            found.push(Kind::NO_ANSWER, &run.agent, run.end(), Some(theirs.step))
        }
        (None, None) => {}
    }
    if reference.says_expected() == Some(true) && run.says_expected() != Some(true) {
        found.push(
            Kind::OMITS_EXPECTED,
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
            found.push(Kind::GIVES_UP, &last.tool, last.step, Some(undone.step));
        }
    }
    let mut undone = pair
        .missing()
        .filter(|&(_, place)| place == run.calls.len());
    if let Some((first, _)) = undone.next() {
        let after = last.map_or(&run.agent, |last| &last.tool);
        let (step, against) = (run.step_of(usize::MAX), Some(first.step));
        found.push(Kind::STOPS, after, step, against);
        if undone.next().is_some() {
            found.push(Kind::STOPS_SHORT, after, step, against);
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
        found.detailed(Kind::ANSWERS, agent, &ours.wording, step, against);
    }
    let has = |answer: &Answer<'_>, origin| answer.values().iter().any(|it| it.origin == origin);
    if has(ours, Origin::Nowhere) && !has(theirs, Origin::Nowhere) {
        found.push(Kind::UNFOUNDED_ANSWER, agent, step, against);
    }
    let from_results = theirs
        .values()
        .iter()
        .filter(|it| matches!(it.origin, Origin::Result(_)));
    let mut from_results = from_results.peekable();
    if from_results.peek().is_some() && !from_results.any(|it| ours.text.contains(&it.value)) {
        found.push(Kind::OMITS_RESULTS, agent, step, against);
    }
    let values = |answer: &'a Answer<'a>| -> BTreeSet<_> {
        answer.values().iter().map(|taken| &taken.value).collect()
    };
    let (our_values, their_values) = (values(ours), values(theirs));
    if our_values == their_values && !our_values.is_empty() {
        return;
    }
    found.push(Kind::ANSWER_DIFFERS, agent, step, against);
    let same = pair
        .matched()
        .filter(|(a, b)| a.arguments_hash == b.arguments_hash && a.result_hash() == b.result_hash())
        .count();
    if same == pair.theirs.len() && same == pair.ours.len() {
        found.push(Kind::ONLY_ANSWER_DIFFERS, agent, step, against);
    }
}
