//! What the calls are given.

use foldhash::HashSet;

use super::{Found, Tools};
use crate::causes::divergence_kind::{DivergenceKind as Kind, Words, kinds};
use crate::index::{Argument, Call, Origin, Pair};

kinds! {
    /// Its arguments are not JSON.
    UNPARSED = 150, "unparsed", BadArguments, Fault, AnyTask, [Tools],
        |Words { tool, .. }| format!("{tool} gets arguments that are not JSON");
    /// It leaves out an argument.
    DROPS_ARGUMENT = 160, "drops_argument", BadArguments, Anomaly, SameTask, [Tools],
        |Words { tool, detail, .. }| format!("{tool} is called without {detail}");
    /// It writes an argument in another form.
    ARGUMENT_FORM = 170, "argument_form", BadArguments, Anomaly, SameTask, [Tools],
        |Words { tool, detail, .. }| format!("{tool} gets {detail}");
    /// It passes a further argument.
    ADDS_ARGUMENT = 180, "adds_argument", BadArguments, Anomaly, SameTask, [Tools],
        |Words { tool, detail, .. }| format!("{tool} gets a further argument, {detail}");
    /// It passes one value that the reference does not.
    ARGUMENT_SETTING = 190, "argument_setting", BadArguments, Anomaly, SameTask, [Tools],
        |Words { tool, detail, .. }| format!("{tool} gets {detail}");
    /// It passes a value that it had not read, where the reference passes one that it had.
    UNFOUNDED_ARGUMENT = 200, "unfounded_argument", BadArguments, Anomaly, SameTask, [Tools, Details],
        |Words { tool, detail, among, .. }|
            format!("{tool} gets a value for {detail}{among} that nothing earlier in the run gave");
    /// Its arguments miss an expected call that the reference's fulfil.
    UNEXPECTED_ARGUMENTS = 210, "unexpected_arguments", BadArguments, Choice, SameTask, [],
        |Words { tool, .. }| format!("{tool} gets arguments that differ from the expected ones");
    /// An argument has another value.
    ARGUMENT_DIFFERS = 220, "argument_differs", BadArguments, Difference, SameTask, [Tools, Details],
        |Words { tool, detail, among, .. }|
            format!("{tool} gets another value for {detail}{among}");
}

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    for uses in tools.values() {
        let unparsed = |calls: &[&'a Call<'a>]| calls.iter().copied().find(|call| call.unparsed);
        if let (Some(call), None) = (unparsed(&uses.ours), unparsed(&uses.theirs)) {
            found.at(pair, Kind::UNPARSED, call, None);
        }
        let arguments = uses.theirs.iter().flat_map(|call| call.arguments());
        let labels = |it: &Argument| [it.name.hash, it.form.hash, it.setting.hash];
        let known: HashSet<_> = arguments.clone().flat_map(labels).collect();
        let unfounded = arguments.filter(|argument| is_unfounded(argument));
        let unfounded: HashSet<_> = unfounded.map(|argument| argument.name.hash).collect();
        for call in &uses.ours {
            for argument in call
                .arguments()
                .iter()
                .filter(|it| known.contains(&it.name.hash))
            {
                if !known.contains(&argument.form.hash) {
                    found.at(pair, Kind::ARGUMENT_FORM, call, Some(&argument.form));
                }
                if !known.contains(&argument.setting.hash) && pair.counterpart(call.step).is_some()
                {
                    found.at(pair, Kind::ARGUMENT_SETTING, call, Some(&argument.setting));
                }
                if is_unfounded(argument) && !unfounded.contains(&argument.name.hash) {
                    found.at(pair, Kind::UNFOUNDED_ARGUMENT, call, Some(&argument.name));
                }
            }
        }
    }
    let made = pair.run.fulfilled();
    for (ours, theirs) in pair.matched().filter(|(a, b)| are_comparable(a, b)) {
        if theirs.expected().iter().any(|index| !made.contains(index)) {
            found.at(pair, Kind::UNEXPECTED_ARGUMENTS, ours, None);
        }
        for argument in ours.arguments() {
            let kind = match named(theirs, argument) {
                None => Kind::ADDS_ARGUMENT,
                Some(other) if other.value != argument.value => Kind::ARGUMENT_DIFFERS,
                Some(_) => continue,
            };
            found.at(pair, kind, ours, Some(&argument.name));
        }
        for argument in theirs
            .arguments()
            .iter()
            .filter(|it| named(ours, it).is_none())
        {
            found.at(pair, Kind::DROPS_ARGUMENT, ours, Some(&argument.name));
        }
    }
}

fn are_comparable(one: &Call<'_>, other: &Call<'_>) -> bool {
    let is_read = |call: &Call<'_>| call.arguments_hash.is_some() && !call.unparsed;
    is_read(one) && is_read(other) && one.arguments_hash != other.arguments_hash
}

fn named<'a>(call: &'a Call<'_>, like: &Argument) -> Option<&'a Argument> {
    call.arguments()
        .iter()
        .find(|argument| argument.name == like.name)
}

fn is_unfounded(argument: &Argument) -> bool {
    argument
        .parts
        .iter()
        .any(|part| part.origin == Origin::Nowhere)
}
