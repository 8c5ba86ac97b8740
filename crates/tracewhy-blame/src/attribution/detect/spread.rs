//! How trouble lies in the run: what comes first, what is inherited, and what is amplified.

use tracewhy_model::counted;

use super::Input;
use super::results::{UNUSABLE, is_outage};
use crate::attribution::flow::Dependency;
use crate::attribution::horizon::downstream;
use crate::attribution::signal::{Mark, Marks, Signal, signals};

/// Signals that are never part of a sound step.
const WRONG: &[Signal] = &[
    Signal::REJECTED,
    Signal::UNPARSED,
    Signal::MISMATCH,
    Signal::BAD_SOURCE,
    Signal::CONTRADICTED,
    Signal::GAP,
    Signal::MALFORMED,
    Signal::OTHER_RESULT,
    Signal::COPIED,
    Signal::ODD_FORM,
    Signal::CUT,
    Signal::UNUSUAL_RESULT,
];

/// The weights were fitted on runs of up to about this many steps.
const USUAL_LENGTH: f64 = 120.0;
const USUAL: &[Signal] = &[Signal::USUAL_CALL, Signal::USUAL_RESULT];
const UNSUPPORTED: &[Signal] = &[Signal::UNSUPPORTED, Signal::UNSUPPORTED_ID];

signals! {
    /// It is the first trouble that the run does not recover from.
    FIRST_TROUBLE = "first_trouble", Context, -0.7;
    /// That trouble is a tool's report that it is down, which no earlier step need have caused.
    OUTAGE = "outage", Context, 1.8;
    /// It is the last trouble before the errors that end the run.
    LEADS_ERRORS = "leads_errors", Context, 1.1;
    /// It comes after the first such trouble.
    AFTERMATH = "aftermath", Context, -1.7;
    /// It is one of those errors, or comes after the first.
    SYMPTOM = "symptom", Context, -1.6;
    /// It shows no error, in a run so long that such steps would drown those that do.
    CROWDED = "crowded", Context, -1.0;
    /// It uses what a troubled step gave.
    INHERITS = "inherits", Context, 0.0;
    /// It shows an error, and no step that it depends on does.
    ORIGIN = "origin", Context, -0.4;
    /// It shows an error, and calls fail for good after it.
    ERRORS_FOLLOW = "errors_follow", Context, 1.2;
    /// The share of the run that lies within a few dependencies after a message.
    REACH = "reach", Context, 0.7;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let &Input { turns, flow, .. } = input;
    let is_usual = |index| marks.any(index, USUAL);
    let is_troubled = |index| {
        let is_open =
            marks.any(index, UNUSABLE) && !marks.any(index, &[Signal::RECOVERED, Signal::PROVOKED]);
        let is_made_up = marks.any(index, &[Signal::UNSUPPORTED_ID, Signal::ALTERED])
            && !marks.has(index, Signal::CONFIRMED);
        (is_open || is_made_up) && !is_usual(index) || marks.any(index, WRONG)
    };
    let troubled: Vec<_> = (0..turns.len()).map(is_troubled).collect();
    let is_loud = |index| marks.has(index, Signal::FAILS) && !marks.has(index, Signal::RECOVERED);
    let loud: Vec<_> = (0..turns.len()).filter(|&index| is_loud(index)).collect();
    let errs = |index: usize| {
        let is_borne_out =
            marks.has(index, Signal::CONFIRMED) && !marks.has(index, Signal::REJECTED);
        let is_excused = |mark: &Mark| is_borne_out && UNSUPPORTED.contains(&mark.signal);
        marks.0[index]
            .iter()
            .any(|mark| is_plain_error(mark) && !is_excused(mark))
    };
    let errs: Vec<_> = (0..turns.len()).map(errs).collect();
    let mut children = vec![Vec::new(); turns.len()];
    for (index, parents) in flow.parents.iter().enumerate() {
        parents
            .iter()
            .for_each(|&(parent, _)| children[parent].push(index));
        let is_tainted = |&(parent, dependency): &(usize, Dependency)| {
            troubled[parent] && dependency < Dependency::Delegation
        };
        if turns[index].asker.is_none() && parents.iter().any(is_tainted) {
            marks.add(index, Signal::INHERITS, "");
        }
        if errs[index] && parents.iter().all(|&(parent, _)| !errs[parent]) {
            marks.add(index, Signal::ORIGIN, "");
        }
        let later = &loud[loud.partition_point(|&it| it <= index)..];
        let own = later
            .iter()
            .take_while(|&&it| turns[it].asker == Some(index))
            .count();
        if errs[index] && later.len() > own && !turns[index].is_speech() {
            let errors = counted((later.len() - own) as u64, "failed call");
            let reason = format!("the run goes on to {errors}");
            marks.add(index, Signal::ERRORS_FOLLOW, reason);
        }
    }
    let reached = downstream(&children, &vec![1.0; turns.len()]);
    for (index, reached) in reached
        .into_iter()
        .enumerate()
        .filter(|&(it, _)| turns[it].is_speech())
    {
        let reason = format!("it feeds {}", counted(reached as u64, "later step"));
        marks.graded(index, Signal::REACH, reached / turns.len() as f64, reason);
    }
    if let Some(first) = troubled.iter().position(|&is| is) {
        let reason = "it is the first trouble that the run does not recover from";
        marks.add(first, Signal::FIRST_TROUBLE, reason);
        if marks.has(first, Signal::FAILS) && is_outage(turns[first].text) {
            marks.add(first, Signal::OUTAGE, "the tool itself seems to be down");
        }
        (first + 1..turns.len()).for_each(|later| marks.add(later, Signal::AFTERMATH, ""));
    }
    let is_suspect = |index: usize| {
        troubled[index]
            || marks.any(index, UNUSABLE)
                && !marks.any(index, &[Signal::PROVOKED, Signal::USUAL_RESULT])
    };
    let lead = loud
        .first()
        .and_then(|&first| (0..first).rfind(|&index| is_suspect(index)));
    let crowd = errs.iter().filter(|&&errs| !errs).count() as f64 / USUAL_LENGTH;
    for index in (0..turns.len()).filter(|&index| !errs[index]) {
        marks.graded(index, Signal::CROWDED, crowd.ln(), "");
    }
    if let Some(lead) = lead {
        (loud[0]..turns.len()).for_each(|later| marks.add(later, Signal::SYMPTOM, ""));
        let reason = format!(
            "the errors from step {} on come after it",
            turns[loud[0]].position
        );
        marks.add(lead, Signal::LEADS_ERRORS, reason);
    }
}

/// Whether a mark is an error that sound steps seldom show.
fn is_plain_error(mark: &Mark) -> bool {
    let usual = [
        Signal::CLAIMS,
        Signal::CALL_FAILS,
        Signal::REPEAT,
        Signal::CORRECTED,
        Signal::OTHER_CALL,
    ];
    mark.is_error() && !usual.contains(&mark.signal)
}
