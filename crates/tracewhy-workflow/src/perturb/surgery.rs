//! Drops, merges and swaps steps.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;

use super::{Draft, Random, shuffled, uncapitalised};
use crate::model::{Edge, Node, REFERENCE, Setting, Workflow};
use crate::shape::Shape;
use crate::words::key;

/// What came before a dropped step now comes before what followed it.
pub(super) fn drop_steps(golden: &Workflow, count: usize, random: &mut Random) -> Draft {
    let dropped = shuffled(golden, random)[..count].to_vec();
    let mut workflow = golden.clone();
    for &step in &dropped {
        let node = Node::Step(step);
        let around: Vec<_> = workflow
            .edges
            .extract_if(.., |it| it.from == node || it.to == node)
            .collect();
        for before in around.iter().filter(|it| it.from != node) {
            let bridges = around.iter().filter(|it| it.to != node).map(|after| Edge {
                from: before.from,
                to: after.to,
                label: before.label.clone().or(after.label.clone()),
            });
            workflow
                .edges
                .extend(bridges.filter(|it| (it.from, it.to) != (Node::Start, Node::End)));
        }
        workflow.edges.sort_unstable();
        workflow.edges.dedup();
    }
    let mut heirs: Vec<_> = (0..golden.steps.len()).map(Some).collect();
    dropped.iter().for_each(|&step| heirs[step] = None);
    (renumbered(workflow, &heirs), dropped)
}

/// Each merge leaves one step fewer. It joins two steps in a row, or else two parallel ones.
pub(super) fn merge_steps(
    golden: &Workflow,
    count: usize,
    random: &mut Random,
) -> Result<Draft, String> {
    let mut workflow = golden.clone();
    let mut origins: Vec<_> = (0..golden.steps.len()).map(|step| vec![step]).collect();
    for _ in 0..count {
        let (first, second) =
            neighbours(&workflow, &origins, random).ok_or("too few of its steps can be merged")?;
        let taken = workflow.steps[second].clone();
        let host = &mut workflow.steps[first];
        host.text = format!(
            "{} and {}",
            host.text.trim_end_matches(['.', ':']),
            uncapitalised(&taken.text)
        );
        host.settings.extend(
            taken
                .settings
                .into_iter()
                .map(|(name, it)| (format!("{}.{name}", taken.key), it)),
        );
        workflow
            .edges
            .retain(|it| (it.from, it.to) != (Node::Step(first), Node::Step(second)));
        let heirs: Vec<_> = (0..origins.len())
            .map(|at| Some(if at == second { first } else { at }))
            .collect();
        workflow = renumbered(workflow, &heirs);
        let absorbed = origins[second].clone();
        origins[first].extend(absorbed);
        origins.remove(second);
    }
    Ok((
        workflow,
        origins
            .into_iter()
            .filter(|it| it.len() > 1)
            .flatten()
            .collect(),
    ))
}

fn neighbours(
    workflow: &Workflow,
    origins: &[Vec<usize>],
    random: &mut Random,
) -> Option<(usize, usize)> {
    let shape = Shape::new(workflow);
    let plain = |from| {
        shape
            .leaving(from)
            .iter()
            .filter(|it| it.label.is_none() && it.to < shape.steps)
            .map(|it| it.to)
    };
    let is_direct = |&(from, to): &(usize, usize)| {
        shape.later[from].contains(to)
            && !shape.next[from]
                .iter()
                .any(|&by| shape.later[by].contains(to))
    };
    let mut pairs: Vec<_> = (0..shape.steps)
        .flat_map(|from| plain(from).map(move |to| (from, to)))
        .filter(is_direct)
        .collect();
    if pairs.is_empty() {
        let siblings =
            (0..=shape.steps).flat_map(|parent| plain(parent).zip(plain(parent).skip(1)));
        pairs.extend(siblings.filter(|&(one, other)| {
            !shape.later[one].contains(other) && !shape.later[other].contains(one)
        }));
    }
    pairs.shuffle(random);
    pairs
        .into_iter()
        .min_by_key(|&(first, second)| origins[first].len() + origins[second].len())
}

/// Swaps steps in twos, of which one depends on the other, and if it can directly.
pub(super) fn swap_steps(
    golden: &Workflow,
    count: usize,
    random: &mut Random,
) -> Result<Draft, String> {
    let (shape, order) = (Shape::new(golden), shuffled(golden, random));
    let mut place: Vec<_> = (0..shape.steps).collect();
    let mut moved = Vec::new();
    for &one in &order {
        let content = |step: usize| (key(&golden.steps[step]), &golden.steps[step].settings);
        let fits = |&&other: &&usize| {
            place[other] == other
                && shape.later[one].contains(other)
                && content(one) != content(other)
        };
        if moved.len() < count
            && place[one] == one
            && let Some(&other) = shape.next[one]
                .iter()
                .filter(|&&it| it < shape.steps)
                .chain(&order)
                .find(fits)
        {
            place.swap(one, other);
            moved.extend([one, other]);
        }
    }
    if moved.len() < count {
        return Err("too few of its steps depend on one another".to_owned());
    }
    let mut workflow = golden.clone();
    for (at, step) in workflow.steps.iter_mut().enumerate() {
        *step = golden.steps[place[at]].clone();
        step.key.clone_from(&golden.steps[at].key);
        step.settings
            .values_mut()
            .flat_map(|it| &mut it.references)
            .for_each(|it| *it = place[*it]);
    }
    Ok((workflow, moved))
}

/// Keeps the steps that are their own heirs. What led to another step leads to its heir.
fn renumbered(mut workflow: Workflow, heirs: &[Option<usize>]) -> Workflow {
    let kept: Vec<_> = (0..heirs.len())
        .filter(|&at| heirs[at] == Some(at))
        .collect();
    let place = |step: usize| kept.binary_search(&heirs[step]?).ok();
    let node = |node| match node {
        Node::Step(step) => place(step).map(Node::Step),
        marker => Some(marker),
    };
    let edges = workflow.edges.into_iter().filter_map(|it| {
        Some(Edge {
            from: node(it.from)?,
            to: node(it.to)?,
            label: it.label,
        })
    });
    workflow.edges = edges.collect::<BTreeSet<_>>().into_iter().collect();
    let steps = workflow
        .steps
        .into_iter()
        .enumerate()
        .filter(|&(at, _)| heirs[at] == Some(at));
    workflow.steps = steps.map(|(_, step)| step).collect();
    let settings = workflow
        .steps
        .iter_mut()
        .flat_map(|it| it.settings.values_mut());
    settings
        .chain(workflow.settings.values_mut())
        .for_each(|setting| redirect(setting, place));
    workflow
        .notes
        .iter_mut()
        .for_each(|note| note.after = kept.partition_point(|&step| step < note.after));
    workflow
}

/// A reference to a step that is gone becomes a question mark.
fn redirect(setting: &mut Setting, place: impl Fn(usize) -> Option<usize>) {
    let places: Vec<_> = setting.references.iter().map(|&step| place(step)).collect();
    let mut marks = places
        .iter()
        .map(|it| if it.is_some() { REFERENCE } else { '?' });
    setting.value = setting
        .value
        .chars()
        .map(|it| {
            if it == REFERENCE {
                marks.next().unwrap_or(it)
            } else {
                it
            }
        })
        .collect();
    setting.references = places.into_iter().flatten().collect();
}
