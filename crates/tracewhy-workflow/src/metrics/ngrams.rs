//! BLEU and GLEU, over the words of all steps in a valid order.

use foldhash::{HashMap, HashMapExt};
use xxhash_rust::xxh3::xxh3_64;

use crate::align::{CANDIDATE, GOLDEN, Pair, ranks};
use crate::words::words;

const LONGEST: usize = 4;

/// BLEU without smoothing (Papineni and others, 2002), and GLEU (Wu and others, 2016).
pub(super) fn bleu_and_gleu(pair: &Pair<'_>) -> (f64, f64) {
    let [golden, candidate] = texts(pair);
    if golden == candidate {
        return (1.0, 1.0);
    }
    // A text of fewer than four words has no longer n-grams to miss.
    let longest = LONGEST.min(candidate.len());
    let (mut log_precision, mut all_shared) = (0.0, 0);
    for length in 1..=longest {
        let shared = shared(&golden, &candidate, length);
        log_precision += (shared as f64 / (candidate.len() + 1 - length) as f64).ln();
        all_shared += shared;
    }
    let brevity = (1.0 - golden.len() as f64 / candidate.len() as f64).min(0.0);
    let bleu = if longest == 0 {
        0.0
    } else {
        (brevity + log_precision / longest as f64).exp()
    };
    let most = golden.len().max(candidate.len());
    let grams: usize = (0..LONGEST).map(|less| most.saturating_sub(less)).sum();
    (bleu, all_shared as f64 / grams as f64)
}

/// Parallel steps of the candidate follow the golden order, so that listing makes no difference.
fn texts(pair: &Pair<'_>) -> [Vec<u64>; 2] {
    let golden = pair.shapes[GOLDEN].order(|step| step);
    let rank = ranks(&golden);
    let partners = &pair.partners.0;
    let candidate = match pair.has_one_shape() {
        true => golden
            .iter()
            .filter_map(|&step| partners[GOLDEN][step])
            .collect(),
        false => pair.shapes[CANDIDATE].order(|step| partners[CANDIDATE][step].map(|it| rank[it])),
    };
    [(GOLDEN, golden), (CANDIDATE, candidate)].map(|(side, order)| {
        let steps = &pair.workflows[side].steps;
        let all = order.iter().flat_map(|&step| words(&steps[step].text));
        all.map(|word| xxh3_64(word.as_bytes())).collect()
    })
}

/// How many of the candidate's n-grams the golden text has, each at most as often as it has it.
fn shared(golden: &[u64], candidate: &[u64], length: usize) -> usize {
    let mut counts = HashMap::<_, (usize, usize)>::with_capacity(golden.len());
    golden
        .windows(length)
        .for_each(|gram| counts.entry(gram).or_default().0 += 1);
    candidate
        .windows(length)
        .for_each(|gram| counts.entry(gram).or_default().1 += 1);
    counts
        .into_values()
        .map(|(golden, candidate)| golden.min(candidate))
        .sum()
}
