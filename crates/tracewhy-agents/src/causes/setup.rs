//! What differs in the model, the prompt, the parameters and the tools.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use tracewhy_explain::SetupChange;
use tracewhy_model::Side;
use tracewhy_model::run::Setup;
use tracewhy_summary::Runs;

use crate::index::text::{differing_parts, excerpt};

/// How many distinct pairs of set-ups are compared, the most used first.
const COMPARED: usize = 32;
/// How much of a prompt or a schema is shown.
const SHOWN_CHARACTERS: usize = 160;
const ABSENT: &str = "(none)";

/// For each thing that differs, its most usual change.
pub(super) fn setup_changes(runs: &Runs, agent: &str) -> io::Result<Vec<SetupChange>> {
    let setup = |run: usize| runs.entries()[run].setup;
    let mut pairs = BTreeMap::<(u64, u64), (usize, [usize; 2])>::new();
    let mut note = |baseline: &[usize], candidate: &[usize]| {
        let known: BTreeSet<_> = baseline.iter().map(|&run| setup(run)).collect();
        let new = candidate.iter().find(|&&run| !known.contains(&setup(run)));
        if let Some((&old, &new)) = baseline.first().zip(new) {
            pairs
                .entry((setup(old), setup(new)))
                .or_insert((0, [old, new]))
                .0 += 1;
        }
    };
    let listed = |range: &Range<usize>| range.clone().collect::<Vec<_>>();
    if runs.are_paired() {
        runs.tasks()
            .iter()
            .for_each(|task| note(&listed(&task.baseline), &listed(&task.candidate)));
    } else {
        let all = 0..runs.entries().len();
        let (old, new): (Vec<_>, Vec<_>) =
            all.partition(|&run| runs.entries()[run].side == Side::Baseline);
        note(&old, &new);
    }
    let mut pairs: Vec<_> = pairs.into_values().collect();
    pairs.sort_by_key(|&(tasks, first)| (std::cmp::Reverse(tasks), first));
    let mut changes = Vec::<SetupChange>::new();
    for (_, [old, new]) in pairs.into_iter().take(COMPARED) {
        for change in differences(&runs.load(old)?.setup, &runs.load(new)?.setup, agent) {
            if !changes
                .iter()
                .any(|it| (&it.component, it.what) == (&change.component, change.what))
            {
                changes.push(change);
            }
        }
    }
    for stamps in runs.stamps().chunk_by(|a, b| a.tool == b.tool) {
        let fields = stamps.iter().map(|it| format!("{}: {}", it.key, it.value));
        changes.push(SetupChange {
            component: stamps[0].tool.clone(),
            what: "result_fields",
            baseline: ABSENT.to_owned(),
            candidate: excerpt(&Vec::from_iter(fields).join(", "), SHOWN_CHARACTERS),
        });
    }
    Ok(changes)
}

fn differences(old: &Setup, new: &Setup, agent: &str) -> Vec<SetupChange> {
    let mut changes = Vec::new();
    let mut add = |component: &str, what, texts: [String; 2]| {
        if texts[0] != texts[1] {
            let [baseline, candidate] = texts.map(|text| {
                if text.is_empty() {
                    ABSENT.to_owned()
                } else {
                    text
                }
            });
            let component = component.to_owned();
            changes.push(SetupChange {
                component,
                what,
                baseline,
                candidate,
            });
        }
    };
    let parts = |old: &str, new: &str| differing_parts(old, new, SHOWN_CHARACTERS);
    // What one side does not log is unknown, not changed.
    if !old.model.is_empty() && !new.model.is_empty() {
        add(agent, "model", [old.model.clone(), new.model.clone()]);
    }
    add(
        agent,
        "system_prompt",
        parts(&old.system_prompt, &new.system_prompt),
    );
    let settings = |ours: &Setup, theirs: &Setup| {
        let changed = ours
            .parameters
            .iter()
            .filter(|(key, value)| theirs.parameters.get(*key) != Some(value));
        changed
            .map(|(key, value)| format!("{key}={value}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    add(
        agent,
        "parameters",
        [settings(old, new), settings(new, old)],
    );
    if old.tools.is_empty() || new.tools.is_empty() {
        return changes;
    }
    let only = |ours: &Setup, theirs: &Setup| {
        let names = ours
            .tools
            .keys()
            .filter(|name| !theirs.tools.contains_key(*name));
        names.cloned().collect::<Vec<_>>().join(", ")
    };
    add(agent, "tools", [only(old, new), only(new, old)]);
    for (name, before) in &old.tools {
        if let Some(after) = new.tools.get(name) {
            add(
                name,
                "tool_description",
                parts(&before.description, &after.description),
            );
            add(
                name,
                "tool_schema",
                parts(&before.parameters, &after.parameters),
            );
        }
    }
    changes
}
