//! BERTScore (Zhang and others, 2020), with each step encoded by itself and no weights.

use foldhash::HashSet;

use crate::align::{CANDIDATE, GOLDEN, Pair};
use crate::language::{Vectors, dot};

/// The most pairs of tokens that are compared for one side, which is about a tenth of a second.
const MOST_PRODUCTS: usize = 2_000_000;

/// The texts whose tokens are needed. None are, if both sides have the same texts.
pub(crate) fn wanted<'a>(pair: &Pair<'a>) -> impl Iterator<Item = &'a str> {
    let [golden, candidate] = texts(pair);
    let differ = golden != candidate;
    golden.into_iter().chain(candidate).filter(move |_| differ)
}

fn texts<'a>(pair: &Pair<'a>) -> [HashSet<&'a str>; 2] {
    pair.workflows
        .map(|it| it.steps.iter().map(|step| &*step.text).collect())
}

/// The least and the most that it can be. They are equal unless the workflows are so long that
/// each step's tokens are sought only in its partner and the steps listed around it.
pub(super) fn bertscore(pair: &Pair<'_>, tokens: &Vectors<'_>, width: usize) -> [f64; 2] {
    let texts = texts(pair);
    if texts[GOLDEN] == texts[CANDIDATE] {
        return [1.0; 2];
    }
    let vectors = pair.workflows.map(|it| {
        it.steps
            .iter()
            .map(|step| tokens.get(&step.text).unwrap_or_default())
            .collect::<Vec<_>>()
    });
    let count = |side: usize| {
        vectors[side]
            .iter()
            .map(|it| it.len() / width)
            .sum::<usize>()
    };
    let [recall, precision] = [GOLDEN, CANDIDATE].map(|side| {
        let (steps, others) = (&pair.workflows[side].steps, &vectors[1 - side]);
        // A token of a text that the other side has too finds itself there.
        let new: Vec<_> = (0..steps.len())
            .filter(|&at| !texts[1 - side].contains(&*steps[at].text))
            .collect();
        let sought: usize = new.iter().map(|&at| vectors[side][at].len() / width).sum();
        let products = sought * count(1 - side);
        let reach = match products <= MOST_PRODUCTS {
            true => others.len(),
            false => others.len() * MOST_PRODUCTS / products / 2,
        };
        let mut found = (count(side) - sought) as f64;
        for &at in &new {
            let partner = pair.partners.0[side][at].or(pair.hosts[side][at]);
            let centre = partner.unwrap_or(at * others.len() / steps.len());
            let near = &others[centre.saturating_sub(reach)..others.len().min(centre + reach + 1)];
            for token in vectors[side][at].chunks_exact(width) {
                let cosines = near
                    .iter()
                    .flat_map(|it| it.chunks_exact(width))
                    .map(|it| dot(token, it));
                found += f64::from(cosines.fold(0.0, f32::max).min(1.0));
            }
        }
        let least = found / count(side).max(1) as f64;
        [least, if reach < others.len() { 1.0 } else { least }]
    });
    [0, 1].map(|end| {
        let (recall, precision) = (recall[end], precision[end]);
        2.0 * recall * precision / (recall + precision).max(f64::MIN_POSITIVE)
    })
}
