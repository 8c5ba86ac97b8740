//! Scores of how alike two aligned workflows are.

mod antichain;
pub(crate) mod bertscore;
mod independent;
mod ngrams;
mod structure;

use std::collections::BTreeMap;

use crate::align::Pair;
use crate::language::Vectors;
use crate::model::{Metric, Metrics};

pub(crate) use self::structure::Common;
pub use self::structure::Structure;

/// The vectors of tokens, and how many numbers each has.
pub(crate) type Tokens<'a> = (Vectors<'a>, usize);

/// The metrics, and the bounds of those that could not be found exactly.
pub(crate) fn measure(
    pair: &Pair<'_>,
    tokens: Option<&Tokens<'_>>,
) -> (Metrics, BTreeMap<Metric, [f64; 2]>) {
    let structure = Structure::new(pair);
    let (bleu, gleu) = ngrams::bleu_and_gleu(pair);
    let bertscore = tokens.map(|(tokens, width)| bertscore::bertscore(pair, tokens, *width));
    // The model's vectors are good to about four digits.
    let bertscore = bertscore.map(|ends| ends.map(|end| (end * 1e4).round() / 1e4));
    let metrics = Metrics {
        graph_f1: Some(structure.graph_f1[0]),
        chain_f1: Some(structure.chain_f1),
        kendall_tau: Some(structure.kendall_tau),
        bleu: Some(bleu),
        gleu: Some(gleu),
        bertscore: bertscore.map(|[least, _]| least),
        judge: None,
    };
    let searched = [
        (Metric::GraphF1, Some(structure.graph_f1)),
        (Metric::Bertscore, bertscore),
    ];
    let open =
        |(metric, ends): (_, Option<[f64; 2]>)| Some((metric, ends.filter(|it| it[0] < it[1])?));
    (metrics, searched.into_iter().filter_map(open).collect())
}
