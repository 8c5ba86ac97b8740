//! What the calls bring back.

use foldhash::HashSet;
use tracewhy_model::run::{Reply, Step};

use super::{Found, Tools};
use crate::causes::divergence_kind::{DivergenceKind as Kind, Words, kinds};
use crate::index::{Call, Pair, UsedValue};

/// A result that is this many times shorter or longer is not the same record with other values.
const OTHER_SIZE: f64 = 1.5;
/// The sizes of shorter results say nothing.
const SIZED_BYTES: usize = 16;

kinds! {
    /// A call fails with a message that the reference does not get.
    FAILS = 230, "fails", ToolError, Fault, AnyTask, [Tools, Details, Both],
        |Words { tool, provoked, result, has_result, .. }| match has_result {
            true => format!("{tool}{provoked} fails with {result}"),
            false => format!("{tool}{provoked} fails"),
        };
    /// A call gets no result.
    UNANSWERED = 240, "unanswered", ToolError, Fault, AnyTask, [Tools],
        |Words { tool, .. }| format!("{tool} returns no result");
    /// A call returns a wording that the reference does not get from that tool.
    RETURNS = 250, "returns", ResultChanged, Fault, AnyTask, [Tools], returns;
    /// The same, whether or not the reference calls the tool. It counts only if no baseline run
    /// at all gets that wording.
    RETURNS_UNSEEN = 260, "returns_unseen", ResultChanged, Fault, AnyTask, [Tools], returns;
    /// A call returns a record without a field that its counterpart's has.
    LACKS_FIELD = 270, "lacks_field", ResultChanged, Fault, SameCall, [Tools, Details],
        |Words { tool, detail, among, .. }| format!("{tool} returns no {detail}{among}");
    /// The same call returns much less.
    SHRINKS = 280, "shrinks", ResultChanged, Fault, SameCall, [Tools],
        |Words { tool, .. }| format!("{tool} returns less for the same call");
    /// The same call returns much more, or the same with an addition.
    GROWS = 290, "grows", ResultChanged, Fault, SameCall, [Tools],
        |Words { tool, .. }| format!("{tool} returns more for the same call");
    /// The same call returns a result that no longer has the value of an argument.
    STRAYS = 300, "strays", ResultChanged, Fault, SameCall, [Tools],
        |Words { tool, detail, .. }|
            format!("{tool} returns a result without the {detail} that it is given");
    /// The same call returns something else.
    RESULT_DIFFERS = 310, "result_differs", ResultChanged, Difference, SameCall, [Tools],
        |Words { tool, .. }| format!("{tool} returns something else for the same call");
}

fn returns(words: &Words<'_>) -> String {
    let result = if words.detail.is_empty() {
        "nothing"
    } else {
        words.result
    };
    format!("{}{} returns {result}", words.tool, words.provoked)
}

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
                    found.at(pair, Kind::UNANSWERED, call, None);
                }
            } else if call.failed && is_new {
                found.at(pair, Kind::FAILS, call, Some(call.wording()));
            } else if is_new && call.result.is_some() {
                found.at(pair, Kind::RETURNS_UNSEEN, call, Some(call.wording()));
                if is_answered {
                    found.at(pair, Kind::RETURNS, call, Some(call.wording()));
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
    found.at(pair, Kind::RESULT_DIFFERS, ours, None);
    let exceeds = |long: &str, short: &str| {
        let is_extended = long.contains(short);
        long.len() >= SIZED_BYTES
            && (is_extended || long.len() as f64 >= OTHER_SIZE * short.len() as f64)
    };
    if exceeds(old, new) {
        found.at(pair, Kind::SHRINKS, ours, None);
    } else if exceeds(new, old) {
        found.at(pair, Kind::GROWS, ours, None);
    }
    let is_lost = |it: &UsedValue| old.contains(&it.value) && !new.contains(&it.value);
    for argument in ours
        .arguments()
        .iter()
        .filter(|it| it.parts.iter().any(is_lost))
    {
        found.at(pair, Kind::STRAYS, ours, Some(&argument.name));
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
            found.at(pair, Kind::LACKS_FIELD, ours, Some(field));
        }
    }
}
