//! Compares many pairs at once, so that the models get their work in batches.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::align::Pair;
use crate::approvals::Approvals;
use crate::calibrate::alerts;
use crate::changes::{self, Found, ask_for_review};
use crate::language::{Language, Vectors};
use crate::meaning::meanings;
use crate::metrics::{self, Structure, Tokens, bertscore};
use crate::model::{Calibration, Comparison, Verdict, Workflow};

/// How many steps are in hand at a time, which bounds the memory that their tokens' vectors take.
const BATCH_STEPS: usize = 4_000;

/// What a comparison may draw on.
#[derive(Debug)]
pub struct Gate<'a, L> {
    /// Without models, steps are aligned by their words and no rewording passes.
    pub language: Option<&'a L>,
    /// The rewordings that pass all the same.
    pub approvals: &'a Approvals,
    /// Thresholds under which a rewording needs a review, even if the model passes it.
    pub calibration: Option<&'a Calibration>,
}

impl<L: Language> Gate<'_, L> {
    /// Each golden workflow against its candidate.
    pub fn compare(&self, pairs: &[[&Workflow; 2]]) -> Result<Vec<Comparison>, L::Error> {
        let mut compared = Vec::with_capacity(pairs.len());
        for batch in batches(pairs) {
            let mut pairs = self.align(batch)?;
            pairs.par_iter_mut().for_each(Pair::group);
            let tokens = self
                .language
                .map(|language| tokens(&pairs, language))
                .transpose()?;
            let found: Vec<_> = pairs.par_iter().map(changes::find).collect();
            let reworded = found
                .iter()
                .flat_map(|it| &it.rewordings)
                .map(|it| it.texts);
            let meanings = meanings(reworded.collect(), self.language)?;
            compared.par_extend(pairs.par_iter().zip(found).map(
                |(
                    pair,
                    Found {
                        mut changes,
                        rewordings,
                    },
                )| {
                    let open = changes
                        .iter_mut()
                        .filter(|it| it.verdict == Verdict::Review);
                    open.for_each(|change| {
                        ask_for_review(change, &change.reason.clone(), self.approvals)
                    });
                    let settled = rewordings.into_iter().map(|it| (&meanings[&it.texts], it));
                    changes.extend(settled.map(|(meaning, it)| it.settle(meaning, self.approvals)));
                    let (metrics, bounds) = metrics::measure(pair, tokens.as_ref());
                    self.conclude(Comparison {
                        changes,
                        metrics,
                        bounds,
                        ..Comparison::default()
                    })
                },
            ));
        }
        Ok(compared)
    }

    /// The structural metrics alone, which need no entailment.
    pub fn structure(&self, pairs: &[[&Workflow; 2]]) -> Result<Vec<Structure>, L::Error> {
        let mut scores = Vec::with_capacity(pairs.len());
        for batch in batches(pairs) {
            scores.par_extend(self.align(batch)?.par_iter().map(Structure::new));
        }
        Ok(scores)
    }

    fn align<'w>(&self, batch: &[[&'w Workflow; 2]]) -> Result<Vec<Pair<'w>>, L::Error> {
        tracewhy_model::interrupt::checkpoint();
        let mut pairs: Vec<_> = batch.par_iter().copied().map(Pair::new).collect();
        let wanted = pairs.iter().flat_map(Pair::wanted);
        let vectors = self
            .language
            .map(|language| Vectors::fetch(wanted, |texts| language.embed(texts)));
        let vectors = vectors.transpose()?.unwrap_or_default();
        pairs.par_iter_mut().for_each(|pair| pair.align(&vectors));
        Ok(pairs)
    }

    fn conclude(&self, mut pair: Comparison) -> Comparison {
        pair.alerts = self
            .calibration
            .map(|it| alerts(it, &pair.metrics))
            .unwrap_or_default();
        let is_passing = pair.changes.iter().all(|it| it.verdict == Verdict::Same);
        if let Some(alert) = pair.alerts.first().filter(|_| is_passing) {
            let reason = format!(
                "the model passes it, but {} is below the calibrated {:.2}",
                alert.metric.title(),
                alert.below
            );
            pair.changes
                .iter_mut()
                .for_each(|change| ask_for_review(change, &reason, self.approvals));
        }
        let position = |steps: &[usize]| steps.first().copied();
        pair.changes.sort_by_key(|it| {
            let step = position(&it.golden_steps).or(position(&it.candidate_steps));
            (Reverse(it.verdict), step.unwrap_or(usize::MAX), it.kind)
        });
        pair.verdict = pair
            .changes
            .first()
            .map(|it| it.verdict)
            .unwrap_or_default();
        pair
    }
}

fn batches<'p, 'w>(
    pairs: &'p [[&'w Workflow; 2]],
) -> impl Iterator<Item = &'p [[&'w Workflow; 2]]> {
    let mut steps = 0;
    pairs.split_inclusive(move |[golden, candidate]| {
        steps += golden.steps.len() + candidate.steps.len();
        let is_full = steps >= BATCH_STEPS;
        steps *= usize::from(!is_full);
        is_full
    })
}

fn tokens<'w, L: Language>(pairs: &[Pair<'w>], language: &L) -> Result<Tokens<'w>, L::Error> {
    let mut width = 1;
    let vectors = Vectors::fetch(pairs.iter().flat_map(bertscore::wanted), |texts| {
        let tokens = language.tokens(texts)?;
        width = language.embed(&texts[..1])?.first().map_or(1, Vec::len);
        Ok(tokens)
    })?;
    Ok((vectors, width))
}
