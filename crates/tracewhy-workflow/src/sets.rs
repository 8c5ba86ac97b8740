//! Compares two inputs: one workflow each, or two sets by id.

use std::collections::{BTreeMap, BTreeSet};

use crate::changes::change;
use crate::compare::Gate;
use crate::language::Language;
use crate::model::{
    Change, ChangeKind, Collection, Comparison, Diff, Edge, Entry, Metrics, Node, Role, Summary,
    Verdict,
};

impl<L: Language> Gate<'_, L> {
    /// Two inputs that are both sets, or that hold one workflow each.
    pub fn diff(&self, inputs: [Collection; 2]) -> Result<Diff, L::Error> {
        let is_set = inputs.iter().all(|it| it.is_set);
        let mut warnings = Vec::new();
        let mut by_id = BTreeMap::<_, [Option<Entry>; 2]>::new();
        for (side, input) in inputs.into_iter().enumerate() {
            warnings.extend(
                input
                    .warnings
                    .into_iter()
                    .filter(|it| !warnings.contains(it))
                    .collect::<Vec<_>>(),
            );
            for entry in input.entries {
                let id = is_set.then(|| entry.id.clone());
                by_id.entry(id).or_default()[side] = Some(entry);
            }
        }
        let mut pairs: Vec<_> = by_id
            .into_iter()
            .map(|(id, entries)| Comparison {
                id,
                ..paired(entries)
            })
            .collect();
        let sides = pairs
            .iter()
            .filter_map(|it| Some(it.sides.as_deref()?.each_ref()));
        let compared = self.compare(&sides.collect::<Vec<_>>())?;
        for (pair, compared) in pairs
            .iter_mut()
            .filter(|it| it.sides.is_some())
            .zip(compared)
        {
            *pair = Comparison {
                id: pair.id.take(),
                sides: pair.sides.take(),
                ..compared
            };
        }
        warnings.extend(
            pairs
                .iter()
                .flat_map(|pair| bounded(pair).chain(retriggered(pair))),
        );
        let mut diff = match is_set {
            true => gathered(pairs),
            false => Diff::new(pairs.pop().unwrap_or_default()),
        };
        diff.warnings = warnings;
        Ok(diff)
    }
}

/// A pair that is ready to compare, or that needs no comparing.
fn paired(entries: [Option<Entry>; 2]) -> Comparison {
    let failed = Comparison {
        verdict: Verdict::Changed,
        ..Comparison::default()
    };
    let ids = entries.each_ref().map(|it| Some(it.as_ref()?.id.clone()));
    let alone = |kind, reason: &str| {
        vec![change(
            kind,
            ids.clone(),
            "workflow".to_owned(),
            reason.to_owned(),
        )]
    };
    match entries.map(|it| it.map(|it| it.workflow)) {
        [Some(Ok(golden)), Some(Ok(candidate))] => Comparison {
            sides: Some(Box::new([golden, candidate])),
            ..failed
        },
        [Some(Err(error)), _] | [_, Some(Err(error))] => Comparison {
            verdict: Verdict::Review,
            error: Some(error),
            ..failed
        },
        [Some(_), None] => Comparison {
            changes: alone(
                ChangeKind::Missing,
                "the candidates have no workflow of this id",
            ),
            ..failed
        },
        [None, _] => Comparison {
            changes: alone(
                ChangeKind::Added,
                "the golden set has no workflow of this id",
            ),
            ..failed
        },
    }
}

fn bounded(pair: &Comparison) -> impl Iterator<Item = String> {
    pair.bounds.iter().map(|(metric, [least, most])| {
        let id = pair.prefix();
        format!(
            "{id}the search for {} reached its limit; it lies between {least:.3} and {most:.3}, and the lower is given",
            metric.title()
        )
    })
}

/// A redundant edge is no change to the order, but some engines run a node for each edge into it.
fn retriggered(pair: &Comparison) -> Option<String> {
    let sides = pair
        .sides
        .as_deref()
        .filter(|_| pair.verdict != Verdict::Changed)?;
    let is_inner = |it: &&Edge| matches!((it.from, it.to), (Node::Step(_), Node::Step(_)));
    let [golden, candidate] = sides
        .each_ref()
        .map(|it| it.edges.iter().filter(is_inner).count());
    let is_program = sides[0].steps.iter().all(|it| it.role != Role::Instruction);
    (is_program && golden != candidate).then(|| {
        format!("{}a redundant edge came or went; that counts as no change, but n8n and LangGraph may run a node once for each edge into it", pair.prefix())
    })
}

fn gathered(pairs: Vec<Comparison>) -> Diff {
    let mut summary = Summary::default();
    for pair in &pairs {
        *match pair.verdict {
            _ if pair.error.is_some() => &mut summary.unreadable,
            Verdict::Same => &mut summary.same,
            Verdict::Review => &mut summary.review,
            Verdict::Changed => &mut summary.changed,
        } += 1;
        let kinds: BTreeSet<_> = pair.changes.iter().map(|it| it.kind).collect();
        kinds
            .into_iter()
            .for_each(|kind| *summary.kinds.entry(kind).or_default() += 1);
    }
    let changes = pairs.iter().flat_map(|pair| {
        pair.changes.iter().map(|it| Change {
            id: pair.id.clone(),
            ..it.clone()
        })
    });
    let mut diff = Diff::new(Comparison {
        verdict: pairs
            .iter()
            .map(|it| it.verdict)
            .max()
            .unwrap_or(Verdict::Changed),
        changes: changes.collect(),
        metrics: mean_metrics(&pairs),
        ..Comparison::default()
    });
    (diff.summary, diff.workflows) = (Some(summary), pairs);
    diff
}

/// Each metric's mean over the pairs that have it.
pub(crate) fn mean_metrics(pairs: &[Comparison]) -> Metrics {
    Metrics::from_fn(|metric| {
        let values: Vec<_> = pairs
            .iter()
            .filter_map(|it| it.metrics.get(metric))
            .collect();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    })
}
