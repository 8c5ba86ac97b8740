//! What the calls are given.

use foldhash::HashSet;

use super::{Found, Tools};
use crate::causes::divergence_kind::DivergenceKind;
use crate::index::{Argument, Call, Origin, Pair};

pub(super) fn detect<'a>(pair: &Pair<'a>, tools: &Tools<'a>, found: &mut Found<'a>) {
    for uses in tools.values() {
        let unparsed = |calls: &[&'a Call<'a>]| calls.iter().copied().find(|call| call.unparsed);
        if let (Some(call), None) = (unparsed(&uses.ours), unparsed(&uses.theirs)) {
            found.at(pair, DivergenceKind::Unparsed, call, None);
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
                    found.at(
                        pair,
                        DivergenceKind::ArgumentForm,
                        call,
                        Some(&argument.form),
                    );
                }
                if !known.contains(&argument.setting.hash) && pair.counterpart(call.step).is_some()
                {
                    found.at(
                        pair,
                        DivergenceKind::ArgumentSetting,
                        call,
                        Some(&argument.setting),
                    );
                }
                if is_unfounded(argument) && !unfounded.contains(&argument.name.hash) {
                    found.at(
                        pair,
                        DivergenceKind::UnfoundedArgument,
                        call,
                        Some(&argument.name),
                    );
                }
            }
        }
    }
    let made: HashSet<_> = pair
        .run
        .calls
        .iter()
        .flat_map(|call| call.expected())
        .collect();
    for (ours, theirs) in pair.matched().filter(|(a, b)| are_comparable(a, b)) {
        if theirs.expected().iter().any(|index| !made.contains(index)) {
            found.at(pair, DivergenceKind::UnexpectedArguments, ours, None);
        }
        for argument in ours.arguments() {
            let sign = match named(theirs, argument) {
                None => DivergenceKind::AddsArgument,
                Some(other) if other.value != argument.value => DivergenceKind::ArgumentDiffers,
                Some(_) => continue,
            };
            found.at(pair, sign, ours, Some(&argument.name));
        }
        for argument in theirs
            .arguments()
            .iter()
            .filter(|it| named(ours, it).is_none())
        {
            found.at(
                pair,
                DivergenceKind::DropsArgument,
                ours,
                Some(&argument.name),
            );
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
