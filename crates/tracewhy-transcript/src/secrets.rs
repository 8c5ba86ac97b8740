//! Puts every text of a run through the secret mask, before anything is compared or quoted.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tracewhy_io::mask::{Secrets, mask_in_place, mask_named};
use tracewhy_model::run::{Action, Arguments, Reply, Run};
use tracewhy_model::stable_hash;

/// Replaces each credential with a mark. Equal ones get equal marks, so a changed key still shows.
pub(crate) fn mask(run: &mut Run) {
    mask_context(run);
    // A value that one step names as a credential is masked in all. Otherwise the user's message
    // would give it away, and an argument would seem to come from nowhere.
    let mut texts = transcript(run);
    if let Some(known) = Secrets::found_in(texts.iter().map(|text| ("", text.as_str()))) {
        for text in &mut texts {
            if let Cow::Owned(masked) = known.mask("", text) {
                **text = masked;
            }
        }
    }
}

/// What was said, done and noted, and what should have been.
fn transcript(run: &mut Run) -> Vec<&mut String> {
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
    for step in &mut run.steps {
        texts.push(&mut step.actor);
        match &mut step.action {
            Action::Say(text) => texts.push(text),
            Action::Call(call) => {
                texts.push(&mut call.tool);
                if let Arguments::Json(text) | Arguments::Unparsed(text) = &mut call.arguments {
                    texts.push(text);
                }
                if let Reply::Text(text) = &mut call.reply {
                    texts.push(text);
                }
            }
        }
    }
    texts
}

/// What runs share. It is masked by itself, so that it stays equal whatever each run went on to do.
fn mask_context(Run { head, setup, .. }: &mut Run) {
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
