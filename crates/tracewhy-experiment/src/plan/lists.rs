//! What a level does to a list of examples or of documents.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;
use tracewhy_model::table::loose;
use tracewhy_transcript::parse_score;

use crate::rank;

/// The keys under which a document has its score, and its text.
const SCORES: [&str; 3] = ["score", "relevance", "similarity"];
const TEXTS: [&str; 3] = ["text", "content", "page_content"];

/// Several may be set, and they apply in this order.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Edit {
    pub replace: Option<Value>,
    pub min_score: Option<f64>,
    /// Keeps so many with the highest scores.
    pub top: Option<usize>,
    pub first: Option<usize>,
    pub last: Option<usize>,
    pub sample: Option<usize>,
    /// The most characters of each.
    pub cut: Option<usize>,
    /// Puts so many items of other tasks in random places.
    pub noise: Option<usize>,
    pub reverse: bool,
    pub shuffle: bool,
}

impl Edit {
    /// `seed` is that of the task and its repeat, so arms that share a level get the same list.
    /// `others` has the lists of all tasks.
    pub(crate) fn apply<'a>(
        &self,
        mut items: Vec<Value>,
        seed: u64,
        others: impl Fn(u64) -> &'a [Value],
    ) -> Result<Vec<Value>, String> {
        let order = |purpose: &str, count: usize| {
            let mut order = Vec::from_iter(0..count);
            order.sort_by_cached_key(|at| rank(seed, format_args!("{purpose}/{at}")));
            order
        };
        let own: HashSet<_> = items
            .iter()
            .filter(|_| self.noise.is_some())
            .map(Value::to_string)
            .collect();
        if let Some(Value::Array(replacement)) = &self.replace {
            items.clone_from(replacement);
        }
        if self.min_score.is_some() || self.top.is_some() {
            let score = |it: &Value| parse_score(&it[key_among(it, SCORES)?])?;
            let scores: Option<Vec<_>> = items.iter().map(score).collect();
            let scores = scores.ok_or("an item has no number under `score`")?;
            let mut best = Vec::from_iter(
                (0..items.len())
                    .filter(|&at| self.min_score.is_none_or(|least| scores[at] >= least)),
            );
            best.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            best.truncate(self.top.unwrap_or(usize::MAX));
            items = kept(items, &best);
        }
        items.truncate(self.first.unwrap_or(usize::MAX));
        items.drain(..items.len().saturating_sub(self.last.unwrap_or(usize::MAX)));
        if let Some(count) = self.sample {
            let chosen = order("sample", items.len());
            items = kept(items, &chosen[..count.min(chosen.len())]);
        }
        if let Some(count) = self.noise {
            add_noise(&mut items, count, own, seed, others)?;
        }
        if let Some(most) = self.cut {
            items.iter_mut().try_for_each(|it| cut(it, most))?;
        }
        if self.reverse {
            items.reverse();
        }
        if self.shuffle {
            items = order("shuffle", items.len())
                .into_iter()
                .map(|at| items[at].take())
                .collect();
        }
        Ok(items)
    }
}

/// The first of `names` that an item has a value for, as its table's header spells it.
fn key_among<'a>(item: &'a Value, names: [&str; 3]) -> Option<&'a str> {
    let entries = item.as_object()?;
    let find = |name: &&str| {
        entries
            .iter()
            .find(|(key, it)| !it.is_null() && loose(key) == loose(name))
    };
    names.iter().find_map(find).map(|it| it.0.as_str())
}

/// Those at `places`, in their old order.
fn kept(items: Vec<Value>, places: &[usize]) -> Vec<Value> {
    let places: HashSet<_> = places.iter().collect();
    items
        .into_iter()
        .enumerate()
        .filter(|it| places.contains(&it.0))
        .map(|it| it.1)
        .collect()
}

fn cut(item: &mut Value, most: usize) -> Result<(), String> {
    let key = key_among(item, TEXTS).map(str::to_owned);
    let Value::String(text) = (match key {
        Some(key) => &mut item[key.as_str()],
        None => item,
    }) else {
        return Err("an item is not text, and has none under `text`".into());
    };
    *text = text.chars().take(most).collect();
    Ok(())
}

fn add_noise<'a>(
    items: &mut Vec<Value>,
    count: usize,
    mut seen: HashSet<String>,
    seed: u64,
    others: impl Fn(u64) -> &'a [Value],
) -> Result<(), String> {
    const TRIES_EACH: usize = 100;
    let draws = (0..count.min(1000) * TRIES_EACH).filter_map(|nth| {
        let list = others(rank(seed, format_args!("noise/{nth}")));
        list.get(rank(seed, format_args!("item/{nth}")) as usize % list.len().max(1))
    });
    let noise: Vec<_> = draws
        .filter(|it| seen.insert(it.to_string()))
        .take(count)
        .collect();
    if noise.len() < count {
        return Err(format!(
            "the other tasks do not have {count} items that this one lacks"
        ));
    }
    for (nth, item) in noise.into_iter().enumerate() {
        items.insert(
            rank(seed, format_args!("place/{nth}")) as usize % (items.len() + 1),
            item.clone(),
        );
    }
    Ok(())
}
