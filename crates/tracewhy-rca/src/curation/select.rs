//! Stratified selection.

use std::collections::{BTreeMap, BTreeSet};

use super::drawn;
use crate::results::ManifestEntry;

/// What is balanced, from the most to the least important. The name makes each case a stratum.
const STRATA: [fn(&ManifestEntry) -> String; 4] = [
    |entry| entry.system.clone(),
    |entry| entry.family.clone(),
    |entry| entry.root_services.join("\n"),
    |entry| entry.name.clone(),
];

/// The names of `size` cases. Systems take turns, within each the fault families, and within each
/// of those the root services, so that a stratum falls behind only once it has run out.
pub(super) fn balanced(entries: Vec<&ManifestEntry>, size: usize, seed: u64) -> BTreeSet<String> {
    let order = in_turns(entries, &STRATA, seed).into_iter().take(size);
    order.map(|entry| entry.name.clone()).collect()
}

fn in_turns<'e>(
    entries: Vec<&'e ManifestEntry>,
    strata: &[fn(&ManifestEntry) -> String],
    seed: u64,
) -> Vec<&'e ManifestEntry> {
    let Some((stratum, finer)) = strata.split_first() else {
        return entries;
    };
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        let key = stratum(entry);
        groups
            .entry((drawn(seed, "turn", &key), key))
            .or_default()
            .push(entry);
    }
    // Each group draws anew, or the same root service would go first in every family.
    let groups = groups
        .into_iter()
        .map(|((seed, _), group)| in_turns(group, finer, seed));
    let mut turns: Vec<_> = groups
        .flat_map(|group| group.into_iter().enumerate())
        .collect();
    turns.sort_by_key(|&(round, _)| round);
    turns.into_iter().map(|(_, entry)| entry).collect()
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn pool(random: &mut StdRng) -> Vec<ManifestEntry> {
        let mut skewed = |most: u32| {
            random
                .random_range(0..most)
                .min(random.random_range(0..most))
                .to_string()
        };
        let entry = |index| ManifestEntry {
            name: format!("case-{index}"),
            system: skewed(3),
            primary_kind: String::new(),
            root_services: vec![skewed(6)],
            family: skewed(4),
            hops: 2,
        };
        (0..120).map(entry).collect()
    }

    #[test]
    fn no_stratum_falls_behind_a_sibling_while_it_has_cases_left() {
        for seed in 0..50 {
            let mut random = StdRng::seed_from_u64(seed);
            let (pool, size) = (pool(&mut random), random.random_range(0..150));
            let chosen = balanced(pool.iter().collect(), size, seed);
            assert_eq!(chosen.len(), size.min(pool.len()));
            assert_eq!(chosen, balanced(pool.iter().rev().collect(), size, seed));
            assert!(chosen.is_subset(&balanced(pool.iter().collect(), size + 1, seed)));
            for depth in 0..3 {
                let mut counts = BTreeMap::<Vec<_>, [usize; 2]>::new();
                for entry in &pool {
                    let key = STRATA[..=depth].iter().map(|of| of(entry)).collect();
                    counts.entry(key).or_default()[usize::from(!chosen.contains(&entry.name))] += 1;
                }
                for (key, [taken, _]) in counts.iter().filter(|(_, [_, left])| *left > 0) {
                    let mut siblings = counts.iter().filter(|(it, _)| it[..depth] == key[..depth]);
                    assert!(
                        siblings.all(|(_, [other, _])| *other <= taken + 1),
                        "{seed}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_seed_picks_among_equals() {
        let pool = pool(&mut StdRng::seed_from_u64(1));
        let [one, other] = [1, 2].map(|seed| balanced(pool.iter().collect(), 30, seed));
        assert_ne!(one, other);
    }
}
