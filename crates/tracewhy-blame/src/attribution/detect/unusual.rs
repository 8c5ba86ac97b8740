//! Results that are unlike their tool's others, in passing runs or in the same run.

use tracewhy_agents::index::text::stable_hash;
use tracewhy_agents::index::{Call, Role, Turn};
use tracewhy_model::counted;

use super::calls::changes_state;
use super::{Input, contrast, quote, unmarked};
use crate::attribution::profiles::{Form, ToolProfile, ToolProfiles};
use crate::attribution::signal::{Marks, Signal, signals};

/// Fewer results than this show no pattern.
const FEWEST_RESULTS: u32 = 2;
/// Nor do fewer usual words.
const FEWEST_WORDS: usize = 3;
/// The share of its tool's usual words that an odd result lacks, where very many results show them.
const LACKED: f64 = 0.2;
/// What another answer counts for once the run may have changed what it asks about.
const AFTER_A_CHANGE: f64 = 0.5;

signals! {
    /// It lacks the words that its tool's other results have.
    ODD_FORM = "unusual_form", Error, 2.4;
    /// It has none of the values that its call was given.
    NO_ECHO = "no_echo", Context, 0.5;
    /// Passing runs in the same input make this call.
    USUAL_CALL = "usual_call", Context, 0.6;
    /// They get this result for it.
    USUAL_RESULT = "usual_result", Context, -0.2;
    /// They all get another, from a tool whose answers are deterministic.
    UNUSUAL_RESULT = "unusual_result", Error, 2.8;
}

pub(super) fn detect(input: &Input<'_>, marks: &mut Marks) {
    let &Input {
        turns, profiles, ..
    } = input;
    let mut has_acted = false;
    for (index, turn) in turns.iter().enumerate() {
        let is_made =
            |call: &&Call<'_>| profiles.of(call).and_then(|it| it.answers(call)).is_some();
        if turn.role == Role::Act && !turn.calls.is_empty() && turn.calls.iter().all(is_made) {
            marks.add(index, Signal::USUAL_CALL, "");
        }
        if let Some(call) = turn.answered() {
            if let Some(profile) = profiles.of(call) {
                same_call(index, call, profile, has_acted, marks);
            }
            has_acted |= changes_state(call.name()) && !turn.failed;
        }
    }
    let own = ToolProfiles::of_calls(turns.iter().filter_map(Turn::answered));
    for (index, turn) in unmarked(turns, marks) {
        let Some(call) = turn.answered() else {
            continue;
        };
        let form = Form::of(call);
        let is_silent = !form.echoes.is_empty() && form.echoes.iter().all(|it| !it.2);
        if is_silent && !changes_state(call.name()) {
            marks.add(index, Signal::NO_ECHO, "");
        }
        let in_run = own
            .of(call)
            .map(|it| (it, u32::from(it.has_seen(turn.text))));
        let known = profiles
            .of(call)
            .map(|it| (it, 0))
            .into_iter()
            .chain(in_run);
        let known = known.max_by_key(|(profile, own)| profile.results - own);
        if let Some((profile, own)) = known.filter(|(it, own)| it.results - own >= FEWEST_RESULTS) {
            other_form(index, call.name(), &form, (profile, own), marks);
        }
    }
}

fn same_call(
    index: usize,
    call: &Call<'_>,
    profile: &ToolProfile,
    has_acted: bool,
    marks: &mut Marks,
) {
    let Some((answers, result)) = profile.answers(call).zip(call.result) else {
        return;
    };
    if answers.results.contains(&stable_hash(result)) {
        return marks.add(index, Signal::USUAL_RESULT, "");
    }
    // An error says so itself, and counts no more for being unusual.
    let is_open = answers.results.len() == 1 && !marks.has(index, Signal::FAILS);
    if let Some(determinism) = profile.determinism().filter(|_| is_open) {
        let [old, new] = contrast(&answers.example, result);
        let reason = format!(
            "for the same call to {}, runs that passed get {old}, not {new}",
            call.name()
        );
        let strength = determinism * if has_acted { AFTER_A_CHANGE } else { 1.0 };
        marks.graded(index, Signal::UNUSUAL_RESULT, strength, reason);
    }
}

fn other_form(
    index: usize,
    tool: &str,
    form: &Form,
    (profile, own): (&ToolProfile, u32),
    marks: &mut Marks,
) {
    let confidence = |count: u32| f64::from(count) / f64::from(count + 2);
    let others = profile.results - own;
    let (lacked, usual) = profile.lacked(form, own);
    // A few results share words by chance.
    let least = LACKED + 1.0 / f64::from(others + 1);
    if usual >= FEWEST_WORDS && lacked.len() as f64 >= least * usual as f64 {
        let reason = format!(
            "the result lacks {} of the {} that others of {tool} have, such as {}",
            lacked.len(),
            counted(usual as u64, "word"),
            quote(lacked[0])
        );
        marks.graded(index, Signal::ODD_FORM, confidence(others), reason);
    }
    if profile.ends_otherwise(form, own) {
        let reason = format!("the result does not end as the others of {tool} do");
        marks.graded(index, Signal::CUT, confidence(others), reason);
    }
    for (name, value, _) in form.echoes.iter().filter(|it| !it.2) {
        if let Some(count) = profile
            .echoing(name, own)
            .filter(|&it| it >= FEWEST_RESULTS)
        {
            let reason = format!(
                "the result does not have {}, though others of {tool} repeat their {name}",
                quote(value)
            );
            marks.graded(index, Signal::MISMATCH, confidence(count), reason);
        }
    }
}
