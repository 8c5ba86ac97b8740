//! How trouble lies in the run: what comes first, what is inherited, and what is amplified.

use tracewhy_model::counted;

use super::results::{HOLLOW, is_outage};
use crate::blame::flow::{Flow, Tie};
use crate::blame::horizon::downstream;
use crate::blame::signal::{Aspect, Mark, Marks, Signal};
use crate::index::Turn;

/// Signs that are never part of a sound step.
const WRONG: &[Signal] = &[
    Signal::Rejected,
    Signal::Unparsed,
    Signal::Mismatch,
    Signal::BadSource,
    Signal::Contradicted,
    Signal::Gap,
    Signal::Malformed,
    Signal::OtherResult,
    Signal::Copied,
    Signal::OddForm,
    Signal::Cut,
    Signal::UnusualResult,
];

/// The weights were fitted on runs of up to about this many steps.
const USUAL_LENGTH: f64 = 120.0;
const USUAL: &[Signal] = &[Signal::UsualCall, Signal::UsualResult];
const UNSUPPORTED: &[Signal] = &[Signal::Unsupported, Signal::UnsupportedId];

pub(super) fn detect(moves: &[Turn<'_>], flow: &Flow<'_>, marks: &mut Marks) {
    let is_usual = |index| marks.any(index, USUAL);
    let is_troubled = |index| {
        let is_open =
            marks.any(index, HOLLOW) && !marks.any(index, &[Signal::Recovered, Signal::Provoked]);
        let is_made_up = marks.any(index, &[Signal::UnsupportedId, Signal::Altered])
            && !marks.has(index, Signal::Confirmed);
        (is_open || is_made_up) && !is_usual(index) || marks.any(index, WRONG)
    };
    let troubled: Vec<_> = (0..moves.len()).map(is_troubled).collect();
    let is_loud = |index| marks.has(index, Signal::Fails) && !marks.has(index, Signal::Recovered);
    let loud: Vec<_> = (0..moves.len()).filter(|&index| is_loud(index)).collect();
    let errs = |index: usize| {
        let is_borne_out =
            marks.has(index, Signal::Confirmed) && !marks.has(index, Signal::Rejected);
        let is_excused = |mark: &Mark| is_borne_out && UNSUPPORTED.contains(&mark.signal);
        marks.0[index]
            .iter()
            .any(|mark| is_plain_error(mark) && !is_excused(mark))
    };
    let errs: Vec<_> = (0..moves.len()).map(errs).collect();
    let mut children = vec![Vec::new(); moves.len()];
    for (index, parents) in flow.parents.iter().enumerate() {
        parents
            .iter()
            .for_each(|&(parent, _)| children[parent].push(index));
        let is_tainted = |&(parent, tie): &(usize, Tie)| troubled[parent] && tie < Tie::Delegation;
        if moves[index].asker.is_none() && parents.iter().any(is_tainted) {
            marks.add(index, Signal::Inherits, "");
        }
        if errs[index] && parents.iter().all(|&(parent, _)| !errs[parent]) {
            marks.add(index, Signal::Origin, "");
        }
        let later = &loud[loud.partition_point(|&it| it <= index)..];
        let own = later
            .iter()
            .take_while(|&&it| moves[it].asker == Some(index))
            .count();
        if errs[index] && later.len() > own && !moves[index].is_speech() {
            let errors = counted((later.len() - own) as u64, "failed call");
            marks.add(
                index,
                Signal::ErrorsFollow,
                format!("the run goes on to {errors}"),
            );
        }
    }
    let reached = downstream(&children, &vec![1.0; moves.len()]);
    for (index, reached) in reached
        .into_iter()
        .enumerate()
        .filter(|&(it, _)| moves[it].is_speech())
    {
        let reason = format!("it feeds {}", counted(reached as u64, "later step"));
        marks.graded(index, Signal::Reach, reached / moves.len() as f64, reason);
    }
    if let Some(first) = troubled.iter().position(|&is| is) {
        marks.add(
            first,
            Signal::FirstTrouble,
            "it is the first trouble that the run does not recover from",
        );
        if marks.has(first, Signal::Fails) && is_outage(moves[first].text) {
            marks.add(first, Signal::Outage, "the tool itself seems to be down");
        }
        (first + 1..moves.len()).for_each(|later| marks.add(later, Signal::Aftermath, ""));
    }
    let is_suspect = |index: usize| {
        troubled[index]
            || marks.any(index, HOLLOW)
                && !marks.any(index, &[Signal::Provoked, Signal::UsualResult])
    };
    let lead = loud
        .first()
        .and_then(|&first| (0..first).rfind(|&index| is_suspect(index)));
    let crowd = errs.iter().filter(|&&errs| !errs).count() as f64 / USUAL_LENGTH;
    for index in (0..moves.len()).filter(|&index| !errs[index]) {
        marks.graded(index, Signal::Crowded, crowd.ln(), "");
    }
    if let Some(lead) = lead {
        (loud[0]..moves.len()).for_each(|later| marks.add(later, Signal::Symptom, ""));
        marks.add(
            lead,
            Signal::LeadsErrors,
            format!(
                "the errors from step {} on come after it",
                moves[loud[0]].position
            ),
        );
    }
}

/// Whether a mark is an error that sound steps seldom show.
fn is_plain_error(mark: &Mark) -> bool {
    let usual = [
        Signal::Claims,
        Signal::CallFails,
        Signal::Repeat,
        Signal::Corrected,
        Signal::OtherCall,
    ];
    mark.signal.aspect() == Aspect::Error && !usual.contains(&mark.signal)
}
