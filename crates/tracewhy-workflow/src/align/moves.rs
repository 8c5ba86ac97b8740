//! Weighs "reworded in place" against "moved".
//!
//! The figures were chosen on half of ALFRED's plans, and checked on the other half.

use super::likeness::Likeness;
use super::sequence::{Orders, greedy};
use super::{CANDIDATE, GOLDEN, Pair, Partners};

/// Likeness past this is rare between different steps, and counts three times.
const STRIKING: f32 = 0.7;
/// What one moved step costs, and the power by which more do: one move makes others likelier.
const MOVE: (f32, f32) = (0.2, 0.75);
/// A pair out of order is tried if it has this likeness, and beats the pairs in place by a margin.
const RIVAL: f32 = 0.3;
const MARGINS: [f32; 3] = [0.05, 0.2, 0.35];
/// Two steps that are left over and this alike were more likely moved than dropped and added.
const LEFT_OVER: f32 = 0.45;
/// The likeness that the vectors of unrelated steps seldom reach.
const UNRELATED: f32 = 0.3;

/// The pairing with the most gain, less the cost of the steps that it moves.
pub(super) fn best(pair: &Pair<'_>, likeness: &Likeness) -> Partners {
    let orders = Orders::new(pair, likeness);
    let floor = floor(pair, likeness);
    let gain = |g, c| likeness.of(g, c) - floor + 2.0 * (likeness.of(g, c) - STRIKING).max(0.0);
    let complete = |mut partners: Partners| {
        let moved = orders.fill(&mut partners, gain);
        let gains = likeness.free[GOLDEN]
            .iter()
            .filter_map(|&g| Some(gain(g, partners.0[GOLDEN][g]?)));
        (
            gains.sum::<f32>() - MOVE.0 * (moved as f32).powf(MOVE.1),
            partners,
        )
    };
    let at_least = |least: f32| move |g, c| Some(likeness.of(g, c)).filter(|&it| it >= least);
    let (mut most, mut best) = complete(pair.partners.clone());
    let mut by_text = pair.partners.clone();
    greedy(&mut by_text, at_least(RIVAL));
    let lead = |(g, c): (usize, usize)| {
        let golden = best.0[GOLDEN][g].map_or(floor, |c| likeness.of(g, c));
        let candidate = best.0[CANDIDATE][c].map_or(floor, |g| likeness.of(g, c));
        (likeness.of(g, c) - golden.max(candidate), g, c)
    };
    let rivals: Vec<_> = by_text
        .pairs()
        .filter(|&(g, c)| best.0[GOLDEN][g] != Some(c))
        .map(lead)
        .collect();
    let mut tried = 0;
    for margin in MARGINS {
        let chosen: Vec<_> = rivals.iter().filter(|rival| rival.0 >= margin).collect();
        if !chosen.is_empty() && std::mem::replace(&mut tried, chosen.len()) != chosen.len() {
            let mut partners = pair.partners.clone();
            chosen.iter().for_each(|&&(_, g, c)| partners.join(g, c));
            let (gained, partners) = complete(partners);
            if gained > most {
                (most, best) = (gained, partners);
            }
        }
    }
    greedy(&mut best, at_least(LEFT_OVER));
    best
}

/// The likeness below which a step in another's place is a new step. It is low only if the whole
/// workflow was put in other words, which is when most steps differ and yet find a like one.
fn floor(pair: &Pair<'_>, likeness: &Likeness) -> f32 {
    let retold = likeness.free[GOLDEN].len() as f32 / pair.shapes[GOLDEN].steps as f32;
    match (likeness.by_meaning, likeness.mean_best() >= UNRELATED) {
        (false, _) => 0.0,
        (true, true) => UNRELATED * (1.0 - retold),
        (true, false) => UNRELATED,
    }
}
