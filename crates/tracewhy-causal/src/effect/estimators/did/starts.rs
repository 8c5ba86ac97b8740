//! When each unit's treatment first changes, whether it is a switch or a dose.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::Variable;

pub(super) struct Starts {
    /// Whether units first change in different periods.
    pub is_staggered: bool,
    /// Whether most units that change never change back.
    pub is_roll_out: bool,
}

impl Starts {
    /// `unit` and `time` are categories.
    pub(super) fn of(doses: &[f64], unit: &Variable, time: &Variable) -> Self {
        let mut histories = vec![BTreeMap::new(); unit.levels.len()];
        for (row, &dose) in doses.iter().enumerate() {
            let highest = histories[unit.values[row] as usize]
                .entry(time.values[row] as usize)
                .or_insert(dose);
            *highest = dose.max(*highest);
        }
        let (mut starts, mut changing, mut lasting) = (BTreeSet::new(), 0, 0);
        for history in &histories {
            let steps = history.values().zip(history.iter().skip(1));
            let changes = Vec::from_iter(
                steps
                    .filter(|(before, (_, after))| before != after)
                    .map(|(before, (&period, after))| (period, after > before)),
            );
            if let Some(&(start, is_up)) = changes.first() {
                starts.insert(start);
                changing += 1;
                lasting += usize::from(changes.iter().all(|it| it.1 == is_up));
            }
        }
        Self {
            is_staggered: starts.len() > 1,
            is_roll_out: 2 * lasting > changing,
        }
    }
}
