//! Which combinations of levels are run.

use std::collections::BTreeSet;

use crate::results::Design;

pub(crate) const MOST_ARMS: usize = 1024;

/// The level of each factor.
pub(crate) type Arm = Vec<u8>;

/// The arms for factors with so many levels, the baseline first, unless they are too many. Shapley
/// sampling has none in common to all tasks.
pub(crate) fn arms(design: Design, levels: &[usize], resolution: usize) -> Option<Vec<Arm>> {
    let baseline = vec![0; levels.len()];
    let with = |arm: &Arm, factor: usize, level: usize| {
        let mut arm = arm.clone();
        arm[factor] = level as u8;
        arm
    };
    let mut arms = vec![baseline];
    match design {
        Design::Shapley => arms.clear(),
        Design::Fractional => arms = fraction(levels.len(), resolution)?,
        _ => {
            for (factor, &count) in levels.iter().enumerate() {
                let bases = if design == Design::Factorial {
                    arms.len()
                } else {
                    1
                };
                let changed =
                    (1..count).flat_map(|level| (0..bases).map(move |base| (base, level)));
                let changed: Vec<_> = changed
                    .map(|(base, level)| with(&arms[base], factor, level))
                    .collect();
                arms.extend(changed);
                if arms.len() > MOST_ARMS {
                    return None;
                }
            }
        }
    }
    Some(arms)
}

/// The smallest regular two-level fraction of this resolution that a greedy search finds (Box and
/// Hunter, 1961), raised to the highest resolution that it finds at that size.
fn fraction(factors: usize, resolution: usize) -> Option<Vec<Arm>> {
    let bits =
        (1..=MOST_ARMS.ilog2()).find(|&bits| columns(factors, bits, resolution).is_some())?;
    let best = (resolution..=factors.max(resolution))
        .rev()
        .find_map(|it| columns(factors, bits, it))?;
    let arm = |run: u32| {
        best.iter()
            .map(|column| ((run & column).count_ones() % 2) as u8)
            .collect()
    };
    Some((0..1 << bits).map(arm).collect())
}

/// A column is a set of the `bits` basic factors. No fewer than `resolution` of them may cancel.
fn columns(factors: usize, bits: u32, resolution: usize) -> Option<Vec<u32>> {
    // The sums of at most 0, 1, 2, … of the columns so far.
    let mut sums = vec![BTreeSet::from([0]); resolution - 1];
    let mut chosen = Vec::new();
    for column in (0..bits).map(|bit| 1 << bit).chain(1..1 << bits) {
        if chosen.len() == factors || sums[resolution - 2].contains(&column) {
            continue;
        }
        for size in (1..sums.len()).rev() {
            let longer: Vec<u32> = sums[size - 1].iter().map(|sum| sum ^ column).collect();
            sums[size].extend(longer);
        }
        chosen.push(column);
    }
    (chosen.len() == factors).then_some(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shortest product of columns that is constant, by trying all.
    fn resolution_of(arms: &[Arm]) -> u32 {
        let parity = |arm: &Arm, set: u32| {
            (0..arm.len())
                .filter(|at| set >> at & 1 == 1 && arm[*at] == 1)
                .count()
                % 2
        };
        let words =
            (1_u32..1 << arms[0].len()).filter(|&set| arms.iter().all(|arm| parity(arm, set) == 0));
        words.map(u32::count_ones).min().unwrap_or(u32::MAX)
    }

    #[test]
    fn fractions_are_as_small_as_the_textbook_ones() {
        let table = [
            (3, 3, 4, 3),
            (7, 3, 8, 3),
            (4, 3, 8, 4),
            (5, 4, 16, 5),
            (8, 4, 16, 4),
            (9, 4, 32, 4),
            (6, 5, 32, 6),
            (8, 5, 64, 5),
            (11, 5, 128, 5),
            (2, 4, 4, u32::MAX),
            (1, 4, 2, u32::MAX),
        ];
        for (factors, asked, runs, got) in table {
            let arms = fraction(factors, asked).unwrap();
            assert_eq!(
                (arms.len(), resolution_of(&arms)),
                (runs, got),
                "{factors} factors"
            );
            assert_eq!(BTreeSet::from_iter(&arms).len(), runs);
        }
    }

    #[test]
    fn the_baseline_comes_first_and_no_arm_twice() {
        for (design, count) in [(Design::OneAtATime, 7), (Design::Factorial, 24)] {
            let arms = arms(design, &[2, 3, 4], 4).unwrap();
            assert_eq!(
                (BTreeSet::from_iter(&arms).len(), arms.len()),
                (count, count)
            );
            assert_eq!(arms[0], [0, 0, 0]);
        }
        assert_eq!(arms(Design::Factorial, &[2; 11], 4), None);
    }
}
