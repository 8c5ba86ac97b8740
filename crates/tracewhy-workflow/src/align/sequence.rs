//! Alignment along one valid order of each side.

use fixedbitset::FixedBitSet;

use super::likeness::Likeness;
use super::{CANDIDATE, GOLDEN, Pair, Partners};

/// What the same place among the paired steps adds to likeness, when parallel steps are sorted.
const PLACE: f32 = 0.4;
/// How many partners each step may choose from in a greedy pairing.
const CHOICES: usize = 8;

/// One valid order of each side.
pub(super) struct Orders([Vec<usize>; 2]);

impl Orders {
    /// The golden order as listed, and the candidate's as close to it as its edges allow.
    pub(super) fn new(pair: &Pair<'_>, likeness: &Likeness) -> Self {
        let [golden, candidate] = &pair.shapes;
        let mut orders = [golden.order(|step| step), candidate.order(|step| step)];
        if golden.is_chain(&orders[GOLDEN]) && candidate.is_chain(&orders[CANDIDATE]) {
            return Self(orders);
        }
        let mut guess = pair.partners.clone();
        // The first round knows only the fixed pairs, and the second the guesses of the first.
        for _ in 0..2 {
            let places = [GOLDEN, CANDIDATE].map(|side| places(pair, side, &guess));
            let score = |g: usize, c: usize| {
                let (one, other) = (&places[GOLDEN][g], &places[CANDIDATE][c]);
                let differing = one.symmetric_difference_count(other) as f32;
                Some(likeness.of(g, c) + PLACE / (1.0 + differing / 2.0))
            };
            guess = pair.partners.clone();
            greedy(&mut guess, score);
        }
        // The side with fewer choices leads.
        let leader = usize::from(candidate.is_chain(&orders[CANDIDATE]));
        let rank = ranks(&orders[leader]);
        let key = |step: usize| guess.0[1 - leader][step].map(|partner| rank[partner]);
        orders[1 - leader] = pair.shapes[1 - leader].order(key);
        Self(orders)
    }

    /// Adds the pairs that keep both orders and have the greatest total gain (Needleman and Wunsch,
    /// 1970). Returns how many of the pairs that were given are out of order.
    pub(super) fn fill(
        &self,
        partners: &mut Partners,
        gain: impl Fn(usize, usize) -> f32,
    ) -> usize {
        let [golden, candidate] = &self.0;
        let rank = ranks(candidate);
        let given = golden.iter().enumerate();
        let given: Vec<_> = given
            .filter_map(|(at, &g)| Some((at, rank[partners.0[GOLDEN][g]?])))
            .collect();
        let kept = longest_rising(&given);
        let mut from = (0, 0);
        for &to in kept.iter().chain(&[(golden.len(), candidate.len())]) {
            let free = |side: usize, steps: &[usize]| -> Vec<_> {
                steps
                    .iter()
                    .copied()
                    .filter(|&step| partners.0[side][step].is_none())
                    .collect()
            };
            let between = [
                free(GOLDEN, &golden[from.0..to.0]),
                free(CANDIDATE, &candidate[from.1..to.1]),
            ];
            in_order(&between, &gain)
                .into_iter()
                .for_each(|(g, c)| partners.join(g, c));
            from = (to.0 + 1, to.1 + 1);
        }
        given.len() - kept.len()
    }
}

/// Each step's place in an order.
pub(crate) fn ranks(order: &[usize]) -> Vec<usize> {
    let mut rank = vec![0; order.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(at, &step)| rank[step] = at);
    rank
}

/// For each step, the paired steps after it and those before it, by their golden index.
fn places(pair: &Pair<'_>, side: usize, partners: &Partners) -> Vec<FixedBitSet> {
    let (shape, size) = (&pair.shapes[side], pair.shapes[GOLDEN].steps);
    let name = |step: usize| partners.0[side][step].map(|other| [step, other][side]);
    let mut places = vec![FixedBitSet::with_capacity(2 * size); shape.steps];
    for early in 0..shape.steps {
        for late in shape.later[early].ones().filter(|&late| late < shape.steps) {
            name(late)
                .into_iter()
                .for_each(|name| places[early].insert(name));
            name(early)
                .into_iter()
                .for_each(|name| places[late].insert(size + name));
        }
    }
    places
}

/// Pairs free steps, the highest score first. Of equals, those nearer in the listing go first.
pub(super) fn greedy(partners: &mut Partners, score: impl Fn(usize, usize) -> Option<f32>) {
    let candidates: Vec<_> = partners.free(CANDIDATE).collect();
    let better = |a: &(f32, usize, usize, usize), b: &(f32, usize, usize, usize)| {
        b.0.total_cmp(&a.0)
            .then((a.1, a.2, a.3).cmp(&(b.1, b.2, b.3)))
    };
    let (mut offers, mut row) = (Vec::new(), Vec::new());
    for (nth, g) in partners.free(GOLDEN).enumerate() {
        let offer = |(at, &c): (usize, &usize)| Some((score(g, c)?, nth.abs_diff(at), g, c));
        row.extend(candidates.iter().enumerate().filter_map(offer));
        if row.len() > CHOICES {
            row.select_nth_unstable_by(CHOICES, better);
            row.truncate(CHOICES);
        }
        offers.append(&mut row);
    }
    offers.sort_unstable_by(better);
    offers
        .into_iter()
        .for_each(|(_, _, g, c)| partners.offer(g, c));
}

/// The longest run whose second members rise, by patience sorting.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    let (mut tops, mut before) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (at, pair) in pairs.iter().enumerate() {
        let pile = tops.partition_point(|&top| pairs[top].1 < pair.1);
        before.push(pile.checked_sub(1).map(|pile| tops[pile]));
        match tops.get_mut(pile) {
            Some(top) => *top = at,
            None => tops.push(at),
        }
    }
    let run = std::iter::successors(tops.last().copied(), |&at| before[at]);
    let mut run: Vec<_> = run.map(|at| pairs[at]).collect();
    run.reverse();
    run
}

fn in_order(
    [golden, candidate]: &[Vec<usize>; 2],
    gain: impl Fn(usize, usize) -> f32,
) -> Vec<(usize, usize)> {
    if golden.is_empty() || candidate.is_empty() {
        return Vec::new();
    }
    let width = candidate.len() + 1;
    let mut best = vec![0.0_f32; (golden.len() + 1) * width];
    for (row, &g) in golden.iter().enumerate() {
        for (column, &c) in candidate.iter().enumerate() {
            let at = (row + 1) * width + column + 1;
            best[at] = (best[at - width - 1] + gain(g, c))
                .max(best[at - 1])
                .max(best[at - width]);
        }
    }
    let (mut row, mut column, mut pairs) = (golden.len(), candidate.len(), Vec::new());
    while row > 0 && column > 0 {
        let at = row * width + column;
        if best[at] == best[at - width] {
            row -= 1;
        } else if best[at] == best[at - 1] {
            column -= 1;
        } else {
            (row, column) = (row - 1, column - 1);
            pairs.push((golden[row], candidate[column]));
        }
    }
    pairs
}
