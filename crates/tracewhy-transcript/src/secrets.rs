//! Puts every text of a run through the secret mask, before anything is compared or quoted.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tracewhy_chat::{Message, Part};
use tracewhy_io::mask::{Secrets, mask_in_place, mask_named};
use tracewhy_model::run::{Action, Arguments, Reply};
use tracewhy_model::stable_hash;

use crate::{TracedStep, Transcript};

/// Replaces each credential with a mark. Equal ones get equal marks, so a changed key still shows.
pub(crate) fn mask(run: &mut Transcript) {
    mask_context(run);
    // A value that one step names as a credential is masked in all. Otherwise the user's message
    // would give it away, and an argument would seem to come from nowhere.
    let [mut texts, mut payloads] = texts(run);
    let found_in = |texts: &mut dyn Iterator<Item = &&mut String>| {
        Secrets::found_in(texts.map(|text| ("", text.as_str())))
    };
    // The steps are masked by what they alone show, so that a run is the same with and without payloads.
    let in_all = (!payloads.is_empty())
        .then(|| found_in(&mut texts.iter().chain(&payloads)))
        .flatten();
    for (known, texts) in [
        (found_in(&mut texts.iter()), &mut texts),
        (in_all, &mut payloads),
    ] {
        let Some(known) = known else { continue };
        for text in texts {
            if let Cow::Owned(masked) = known.mask("", text) {
                **text = masked;
            }
        }
    }
}

/// What was said, done and noted, and what should have been. Then all else that the log holds.
fn texts(run: &mut Transcript) -> [Vec<&mut String>; 2] {
    let mut texts = vec![&mut run.head.reason];
    texts.extend(
        run.head
            .fields
            .values_mut()
            .chain(run.head.labels.values_mut()),
    );
    texts.extend(&mut run.expected.answers);
    for call in run.expected.calls.iter_mut().flatten() {
        texts.extend([&mut call.tool, &mut call.arguments]);
    }
    let (mut payloads, is_whole) = (Vec::new(), !run.raw.is_empty());
    for TracedStep { step, call_id, .. } in &mut run.steps {
        texts.push(&mut step.actor);
        payloads.extend(is_whole.then_some(call_id));
        match &mut step.action {
            Action::Say(text) => texts.push(text),
            Action::Call(call) => {
                texts.push(&mut call.tool);
                texts.extend(
                    arguments(&mut call.arguments)
                        .into_iter()
                        .chain(reply(&mut call.reply)),
                );
            }
        }
    }
    payloads.extend(is_whole.then_some(&mut run.raw));
    for event in &mut run.events {
        payloads.extend([&mut event.id, &mut event.thread, &mut event.raw]);
        event
            .messages
            .iter_mut()
            .for_each(|message| add_message(message, &mut payloads));
    }
    for call in &mut run.model_calls {
        payloads.extend([&mut call.id, &mut call.agent, &mut call.model]);
        (call.sent.iter_mut().flatten()).for_each(|message| add_message(message, &mut payloads));
    }
    [texts, payloads]
}

fn add_message<'a>(message: &'a mut Message, texts: &mut Vec<&'a mut String>) {
    texts.push(&mut message.name);
    for part in &mut message.parts {
        match part {
            Part::Text(text) => texts.push(text),
            Part::Call(call) => texts.extend(
                [&mut call.id, &mut call.tool]
                    .into_iter()
                    .chain(arguments(&mut call.arguments)),
            ),
            Part::Result(result) => texts.extend(
                [&mut result.id, &mut result.tool]
                    .into_iter()
                    .chain(reply(&mut result.reply)),
            ),
        }
    }
}

fn arguments(arguments: &mut Arguments) -> Option<&mut String> {
    match arguments {
        Arguments::Json(text) | Arguments::Unparsed(text) => Some(text),
        Arguments::Unrecorded => None,
    }
}

fn reply(reply: &mut Reply) -> Option<&mut String> {
    match reply {
        Reply::Text(text) => Some(text),
        Reply::Missing | Reply::Unrecorded => None,
    }
}

/// What runs share. It is masked by itself, so that it stays equal whatever each run went on to do.
fn mask_context(Transcript { head, setup, .. }: &mut Transcript) {
    for id in [&mut head.id, &mut head.task, &mut head.trial] {
        // A mark is too short to keep many tasks apart.
        if let Cow::Owned(masked) = mask_named("", id) {
            *id = format!("{masked} {:08x}", stable_hash(id.as_bytes()) >> 32);
        }
    }
    let tools = setup.tools.values_mut();
    [&mut setup.agent, &mut setup.model, &mut setup.system_prompt]
        .into_iter()
        .chain(tools.flat_map(|tool| [&mut tool.description, &mut tool.parameters]))
        .for_each(mask_in_place);
    [&mut head.eval, &mut head.measure]
        .into_iter()
        .for_each(mask_in_place);
    let named = head.fields.iter_mut().chain(&mut head.labels);
    for (name, value) in named.chain(&mut setup.parameters) {
        if let Cow::Owned(masked) = mask_named(name, value) {
            *value = masked;
        }
    }
    mask_keys(&mut setup.tools);
    mask_keys(&mut head.scores);
}

fn mask_keys<T>(entries: &mut BTreeMap<String, T>) {
    let masked = |(key, value): (String, T)| (mask_named("", &key).into_owned(), value);
    if entries.keys().any(|key| mask_named("", key) != **key) {
        *entries = std::mem::take(entries).into_iter().map(masked).collect();
    }
}
