//! What the calls bring back.

use foldhash::HashSet;
use tracewhy_model::run::{Reply, Step};

use super::{Found, Tools};
use crate::causes::divergence_kind::DivergenceKind;
use crate::index::{Call, Pair, UsedValue};

/// A result that is this many times shorter or longer is not the same record with other values.
const OTHER_SIZE: f64 = 1.5;
/// The sizes of shorter results say nothing.
const SIZED_BYTES: usize = 16;

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    // The last calls of a run that was ended from outside are bound to lack their results.
    let is_open = |step: &Step| step.call().is_some_and(|call| call.reply == Reply::Missing);
    let last_closed = pair.run.run.steps.iter().rposition(|step| !is_open(step));
    for uses in tools.values() {
        let wordings = uses
            .theirs
            .iter()
            .map(|call| (call.failed, call.wording().hash));
        let known: HashSet<_> = wordings.collect();
        let is_answered = !uses.theirs.is_empty() && uses.theirs.iter().all(|c| !c.unanswered);
        for call in &uses.ours {
            let is_new = !known.contains(&(call.failed, call.wording().hash));
            if call.unanswered {
                if is_answered && Some(call.step) < last_closed {
                    found.at(pair, DivergenceKind::Unanswered, call, None);
                }
            } else if call.failed && is_new {
                found.at(pair, DivergenceKind::Fails, call, Some(call.wording()));
            } else if is_new && call.result.is_some() {
                found.at(
                    pair,
                    DivergenceKind::ReturnsUnseen,
                    call,
                    Some(call.wording()),
                );
                if is_answered {
                    found.at(pair, DivergenceKind::Returns, call, Some(call.wording()));
                }
            }
        }
    }
    for (ours, theirs) in pair.matched() {
        // Another agent's turn has no arguments, and counts as the same call.
        if ours.result_hash() != theirs.result_hash() && !ours.failed && !theirs.failed {
            if ours.arguments_hash == theirs.arguments_hash {
                same_call(pair, ours, theirs, found);
            }
            lost_fields(pair, ours, theirs, found);
        }
    }
}

fn same_call<'a>(pair: &Pair<'a>, ours: &'a Call<'a>, theirs: &'a Call<'a>, found: &mut Found<'a>) {
    let Some((new, old)) = ours.result.zip(theirs.result) else {
        return;
    };
    found.at(pair, DivergenceKind::ResultDiffers, ours, None);
    let exceeds = |long: &str, short: &str| {
        let is_extended = long.contains(short);
        long.len() >= SIZED_BYTES
            && (is_extended || long.len() as f64 >= OTHER_SIZE * short.len() as f64)
    };
    if exceeds(old, new) {
        found.at(pair, DivergenceKind::Shrinks, ours, None);
    } else if exceeds(new, old) {
        found.at(pair, DivergenceKind::Grows, ours, None);
    }
    let is_lost = |it: &UsedValue| old.contains(&it.value) && !new.contains(&it.value);
    for argument in ours
        .arguments()
        .iter()
        .filter(|it| it.parts.iter().any(is_lost))
    {
        found.at(pair, DivergenceKind::Strays, ours, Some(&argument.name));
    }
}

fn lost_fields<'a>(
    pair: &Pair<'a>,
    ours: &'a Call<'a>,
    theirs: &'a Call<'a>,
    found: &mut Found<'a>,
) {
    let (has, had) = (ours.fields(), theirs.fields());
    let lost: Vec<_> = had.iter().filter(|field| !has.contains(field)).collect();
    if lost.len() < had.len() {
        for field in lost {
            found.at(pair, DivergenceKind::LacksField, ours, Some(field));
        }
    }
}
