//! Which tools are called, how often and in what order.

use foldhash::{HashMap, HashSet};
use tracewhy_model::run::Ending;

use super::{Found, Tools};
use crate::causes::divergence_kind::DivergenceKind;
use crate::index::{Call, LOOP_REPEATS, Pair, repeats};

/// How many more calls, beside twice as many, count as far more.
const FAR_MORE: usize = 3;
/// The order of only this many tools is compared, since their pairs grow with the square.
const ORDERED_TOOLS: usize = 24;

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    let made: HashSet<_> = pair
        .run
        .calls
        .iter()
        .flat_map(|call| call.expected())
        .collect();
    let further = pair
        .run
        .calls
        .iter()
        .zip(&pair.theirs)
        .filter(|(_, other)| other.is_none());
    let further = further.map(|(call, _)| call);
    // A further call that takes over the arguments of a missing one stands in for it, wherever it is.
    let with_arguments = further
        .clone()
        .rev()
        .filter(|call| !call.arguments().is_empty());
    let given_to: HashMap<_, _> = with_arguments
        .map(|call| (call.arguments_hash, call))
        .collect();
    let (mut last_place, mut before) = (usize::MAX, 0);
    // A run that was ended from outside did not leave out the calls that it never came to.
    let is_finished = pair.run.run.head.ending == Ending::Finished;
    let last_matched = pair.theirs.iter().rposition(Option::is_some);
    let was_reached = |&(_, place): &(_, usize)| is_finished || Some(place) <= last_matched;
    for (call, place) in pair.missing().filter(was_reached) {
        let (step, against) = (pair.run.step_of(place), Some(call.step));
        found.push(DivergenceKind::CallsLess, &call.tool, step, against);
        if tools[&call.tool.hash].ours.is_empty() {
            found.push(DivergenceKind::NeverCalls, &call.tool, step, against);
        }
        if call.expected().iter().any(|index| !made.contains(index)) {
            found.push(DivergenceKind::SkipsExpected, &call.tool, step, against);
        }
        before = if place == last_place { before + 1 } else { 0 };
        last_place = place;
        let slot = place + before;
        let other = pair
            .run
            .calls
            .get(slot)
            .filter(|_| pair.theirs[slot].is_none());
        let is_repeat = |other: &Call<'_>| {
            pair.run.calls[..slot]
                .last()
                .is_some_and(|it| it.tool == other.tool)
        };
        let other = given_to
            .get(&call.arguments_hash)
            .copied()
            .or(other.filter(|other| !is_repeat(other)));
        if let Some(other) = other.filter(|other| other.by_user == call.by_user) {
            found.detailed(
                DivergenceKind::Replaces,
                &other.tool,
                &call.tool,
                other.step,
                against,
            );
        }
    }
    for call in further {
        let uses = &tools[&call.tool.hash];
        let (ours, theirs) = (uses.ours.len(), uses.theirs.len());
        found.at(pair, DivergenceKind::CallsMore, call, None);
        if theirs == 0 {
            found.at(pair, DivergenceKind::NewTool, call, None);
        }
        if ours >= (theirs + FAR_MORE).max(2 * theirs) {
            found.at(pair, DivergenceKind::CallsFarMore, call, None);
        }
    }
    for uses in tools.values().filter(|uses| uses.ours.len() > LOOP_REPEATS) {
        let [ours, theirs] = [&uses.ours, &uses.theirs].map(|calls| {
            let (mut first, mut most) = (None, 0);
            for (call, count) in repeats(calls.iter().copied()) {
                (first, most) = (first.or(Some(call)), most.max(count));
            }
            (first, most)
        });
        if let Some(first) = ours.0.filter(|_| ours.1 >= theirs.1 + LOOP_REPEATS) {
            found.at(pair, DivergenceKind::Repeats, first, None);
        }
    }
    order(tools, found);
}

fn order<'a>(tools: &Tools<'a>, found: &mut Found<'a>) {
    let firsts = tools
        .values()
        .filter_map(|uses| uses.ours.first().zip(uses.theirs.first()));
    let mut firsts: Vec<_> = firsts.collect();
    firsts.sort_by_key(|(ours, _)| ours.step);
    firsts.truncate(ORDERED_TOOLS);
    for (index, (early, theirs)) in firsts.iter().enumerate() {
        for (late, _) in firsts[index + 1..]
            .iter()
            .filter(|later| later.1.step < theirs.step)
        {
            found.detailed(
                DivergenceKind::Precedes,
                &early.tool,
                &late.tool,
                early.step,
                Some(theirs.step),
            );
        }
    }
}
