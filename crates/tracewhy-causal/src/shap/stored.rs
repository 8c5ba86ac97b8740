//! Checks trees that were fitted elsewhere.

use super::trees::DEEPEST;
use crate::learn::{Ensemble, Node, Test, Tree};
use crate::notes::{Result, error};
use crate::results::{StoredTree, Trees};

const SCHEMA: &str = "tracewhy.trees/1";

pub(super) fn ensemble(stored: &Trees) -> Result<Ensemble> {
    let flawed = |what: String| {
        error(
            format!("the model cannot be used: {what}"),
            "docs/guides/causal.md gives the format",
        )
    };
    if stored.schema != SCHEMA {
        return Err(flawed(format!(
            "its schema is `{}`, and not `{SCHEMA}`",
            stored.schema
        )));
    } else if stored.features.is_empty() {
        return Err(flawed("it has no features".to_owned()));
    }
    let each = stored.trees.iter().enumerate().map(|(nth, it)| {
        tree(it, stored.features.len()).map_err(|why| flawed(format!("in tree {nth}, {why}")))
    });
    Ok(Ensemble {
        base: stored.base,
        trees: each.collect::<Result<_>>()?,
    })
}

fn tree(stored: &StoredTree, features: usize) -> std::result::Result<Tree, String> {
    let size = stored.left.len();
    if size == 0
        || [
            stored.right.len(),
            stored.feature.len(),
            stored.threshold.len(),
            stored.value.len(),
            stored.cover.len(),
        ] != [size; 5]
    {
        return Err("the lists are empty or differ in length".to_owned());
    }
    let mut nodes = Vec::from_iter((0..size).map(|it| Node {
        split: None,
        value: stored.value[it],
        cover: stored.cover[it],
    }));
    let (mut seen, mut open) = (vec![false; size], vec![(0, 0)]);
    let within = |index: i64, count: usize| usize::try_from(index).ok().filter(|&it| it < count);
    while let Some((at, depth)) = open.pop() {
        if std::mem::replace(&mut seen[at], true) || depth > DEEPEST {
            return Err(format!(
                "node {at} is reached twice, or lies deeper than {DEEPEST}"
            ));
        } else if stored.cover[at] <= 0.0 {
            return Err(format!("node {at} covers no rows"));
        } else if stored.left[at] >= 0 {
            let (Some(left), Some(right), Some(feature)) = (
                within(stored.left[at], size),
                within(stored.right[at], size),
                within(stored.feature[at], features),
            ) else {
                return Err(format!(
                    "node {at} names a child or a feature that does not exist"
                ));
            };
            if (stored.cover[left] + stored.cover[right] - stored.cover[at]).abs()
                > 1e-4 * stored.cover[at]
            {
                return Err(format!(
                    "the covers of node {at}'s children do not add up to its own"
                ));
            }
            nodes[at].split = Some((feature, Test::AtMost(stored.threshold[at]), [left, right]));
            open.extend([(left, depth + 1), (right, depth + 1)]);
        }
    }
    Ok(Tree(nodes))
}
