//! Which tools are called, how often and in what order.

use foldhash::HashMap;
use tracewhy_model::run::Ending;

use super::{Found, Tools};
use crate::causes::divergence_kind::{DivergenceKind as Kind, Words, kinds};
use crate::index::{Call, LOOP_REPEATS, Pair, repeats};

/// How many more calls, beside twice as many, count as far more.
const FAR_MORE: usize = 3;
/// The order of only this many tools is compared, since their pairs grow with the square.
const ORDERED_TOOLS: usize = 24;

kinds! {
    /// It repeats one call at least twice more than the reference does.
    REPEATS = 30, "repeats", Loop, Fault, AnyTask, [Tools],
        |Words { tool, .. }| format!("the same call to {tool} is repeated");
    /// It calls a tool where the reference calls the one in the detail.
    REPLACES = 50, "replaces", WrongTool, Anomaly, SameTask, [Tools],
        |Words { tool, detail, .. }| format!("{tool} is called in place of {detail}");
    /// It never calls a tool that the reference calls.
    NEVER_CALLS = 70, "never_calls", StepMissing, Choice, SameTask, [],
        |Words { tool, .. }| format!("{tool} is not called");
    /// It calls a tool less often.
    CALLS_LESS = 80, "calls_less", StepMissing, Choice, SameTask, [],
        |Words { tool, .. }| format!("a call to {tool} is left out");
    /// It lacks an expected call that the reference makes.
    SKIPS_EXPECTED = 100, "skips_expected", StepMissing, Choice, SameTask, [Tools],
        |Words { tool, .. }| format!("an expected call to {tool} is left out");
    /// It calls a tool before the one in the detail, and the reference after.
    PRECEDES = 110, "precedes", OrderChanged, Anomaly, SameTask, [Tools, Details],
        |Words { tool, detail, among, .. }|
            format!("{tool} is called before {detail}{among}, and not after");
    /// It calls a tool that the reference never calls.
    NEW_TOOL = 120, "new_tool", WrongTool, Choice, SameTask, [],
        |Words { tool, .. }| format!("{tool} is called where the baseline does without it");
    /// It calls a tool at least twice as often, and three times more.
    CALLS_FAR_MORE = 130, "calls_far_more", Loop, Choice, SameTask, [],
        |Words { tool, .. }| format!("{tool} is called over and over");
    /// It calls a tool more often.
    CALLS_MORE = 140, "calls_more", WrongTool, Choice, SameTask, [],
        |Words { tool, .. }| format!("{tool} is called more often");
}

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    let made = pair.run.fulfilled();
    let calls = pair.run.calls.iter().zip(&pair.theirs);
    let further = calls.filter_map(|(call, other)| other.is_none().then_some(call));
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
        found.push(Kind::CALLS_LESS, &call.tool, step, against);
        if tools[&call.tool.hash].ours.is_empty() {
            found.push(Kind::NEVER_CALLS, &call.tool, step, against);
        }
        if call.expected().iter().any(|index| !made.contains(index)) {
            found.push(Kind::SKIPS_EXPECTED, &call.tool, step, against);
        }
        before = if place == last_place { before + 1 } else { 0 };
        last_place = place;
        let slot = place + before;
        let calls = &pair.run.calls;
        let is_in_place = |other: &&Call<'_>| {
            pair.theirs[slot].is_none() && (slot == 0 || calls[slot - 1].tool != other.tool)
        };
        let other = given_to.get(&call.arguments_hash).copied();
        let other = other.or(calls.get(slot).filter(is_in_place));
        if let Some(other) = other.filter(|other| other.by_user == call.by_user) {
            found.detailed(Kind::REPLACES, &other.tool, &call.tool, other.step, against);
        }
    }
    for call in further {
        let uses = &tools[&call.tool.hash];
        let (ours, theirs) = (uses.ours.len(), uses.theirs.len());
        found.at(pair, Kind::CALLS_MORE, call, None);
        if theirs == 0 {
            found.at(pair, Kind::NEW_TOOL, call, None);
        }
        if ours >= (theirs + FAR_MORE).max(2 * theirs) {
            found.at(pair, Kind::CALLS_FAR_MORE, call, None);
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
            found.at(pair, Kind::REPEATS, first, None);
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
                Kind::PRECEDES,
                &early.tool,
                &late.tool,
                early.step,
                Some(theirs.step),
            );
        }
    }
}
