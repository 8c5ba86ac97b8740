//! The effect on each cohort in each period, and their means (Callaway and Sant'Anna, 2021).

use std::collections::BTreeMap;

use tracewhy_stats::{Estimate, Logit, add_scaled, effective_count, group_count, group_sums};

use super::layout::Layout;
use crate::data::{Encoding, Numbers, by_row, take_all};
use crate::effect::estimation_data::EstimationData;
use crate::effect::estimators::regress::on_treated;
use crate::effect::propensity::certain_rows;
use crate::notes::{ALPHA, Notes, Result, refuse, shown};
use crate::results::{CohortCell, Event, Panel};

/// Cohorts times periods times units.
const MOST_WORK: usize = 100_000_000;

/// An estimate, with each unit's influence and its pull.
#[derive(Clone)]
struct Part {
    value: f64,
    influence: Vec<f64>,
    pull: Vec<f64>,
}

fn sum<'a>(parts: impl Iterator<Item = (f64, &'a Part)>, units: usize) -> Part {
    let mut sum = Part {
        value: 0.0,
        influence: vec![0.0; units],
        pull: vec![0.0; units],
    };
    for (weight, part) in parts {
        sum.value += weight * part.value;
        add_scaled(&mut sum.influence, weight, &part.influence);
        add_scaled(&mut sum.pull, weight, &part.pull);
    }
    sum
}

impl Layout<'_> {
    /// One cohort's change up to `period` against that of the units that are not treated by then.
    fn compare(
        &self,
        data: &EstimationData,
        cohort: usize,
        period: usize,
        only_never: bool,
    ) -> Option<Part> {
        let base = cohort.min(period) - 1;
        let (mut units, mut rows, mut changes, mut arms) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (unit, &start) in self.starts.iter().enumerate() {
            let is_wanted = start.is_none_or(|it| it == cohort || !only_never && it > period);
            if let (true, Some(before), Some(after)) =
                (is_wanted, self.cell(unit, base), self.cell(unit, period))
            {
                units.push(unit);
                rows.push(before.1);
                changes.push(after.0 - before.0);
                arms.push(f64::from(start == Some(cohort)));
            }
        }
        if !arms.contains(&0.0) || !arms.contains(&1.0) {
            return None;
        }
        let columns: Vec<Numbers> = Encoding::encode(&take_all(&data.x, &rows));
        let odds = (!columns.is_empty()).then(|| Logit::new(&columns, &arms, 0.0));
        if odds
            .iter()
            .flat_map(certain_rows)
            .any(|row| arms[row] == 1.0)
        {
            return None;
        }
        let (value, influence, pull) = on_treated(&columns, &changes, &arms, odds.as_ref());
        let mut part = Part {
            value,
            ..sum([].into_iter(), self.starts.len())
        };
        for (at, unit) in units.into_iter().enumerate() {
            (part.influence[unit], part.pull[unit]) = (influence[at], pull[at]);
        }
        Some(part)
    }

    /// The mean by the cohorts' sizes, which are estimates too.
    fn by_size(&self, parts: &[(usize, &Part)]) -> Part {
        let mut sizes = vec![0.0; self.time.levels.len()];
        self.starts
            .iter()
            .flatten()
            .for_each(|&it| sizes[it] += 1.0);
        let total: f64 = parts.iter().map(|it| sizes[it.0]).sum();
        let mut mean = sum(
            parts
                .iter()
                .map(|&(cohort, part)| (sizes[cohort] / total, part)),
            self.starts.len(),
        );
        let mut shifts = vec![0.0; sizes.len()];
        parts
            .iter()
            .for_each(|&(cohort, part)| shifts[cohort] += (part.value - mean.value) / total);
        add_scaled(
            &mut mean.influence,
            1.0,
            &by_row(self.starts.len(), |unit| {
                self.starts[unit].map_or(0.0, |it| shifts[it])
            }),
        );
        mean
    }

    fn estimate(&self, part: &Part) -> Estimate {
        let is_clustered = group_count(&self.clusters) < self.starts.len();
        let estimate = Estimate::from_influence(
            part.value,
            &part.influence,
            is_clustered.then_some(&self.clusters),
        );
        let count = effective_count(group_sums(
            part.pull.iter().map(|it| it * it),
            &self.clusters,
        ));
        Estimate {
            freedom: (count - 1.0).max(1.0),
            ..estimate
        }
    }
}

/// Fills in the panel's parts, and gives the mean over all treated cells.
pub(super) fn estimate(
    data: &EstimationData,
    layout: &Layout,
    panel: &mut Panel,
    notes: &mut Notes,
) -> Result<Estimate> {
    let (cohorts, periods, units) = (layout.cohorts(), &layout.time.levels, layout.starts.len());
    if cohorts.len() * periods.len() * units > MOST_WORK {
        return refuse(
            format!(
                "{} starts, {} periods and {units} units are past the limit of {MOST_WORK} for their product",
                cohorts.len(),
                periods.len()
            ),
            "use fewer periods",
        );
    }
    let only_never = layout.starts.contains(&None);
    let (mut cells, mut lost) = (Vec::new(), 0);
    for (cohort, period) in cohorts
        .iter()
        .flat_map(|&cohort| (1..periods.len()).map(move |it| (cohort, it)))
    {
        match layout.compare(data, cohort, period, only_never) {
            Some(part) => cells.push((cohort, period, part)),
            None => lost += usize::from(period >= cohort),
        }
    }
    let after = Vec::from_iter(
        cells
            .iter()
            .filter(|it| it.1 >= it.0)
            .map(|it| (it.0, &it.2)),
    );
    if after.is_empty() {
        return refuse(
            "the effect is not identified: no treated unit has a period before its start and a like unit that is untreated after it",
            "add earlier periods or untreated units, or adjust for less",
        );
    }
    let mean = |parts: &[&Part]| {
        sum(
            parts.iter().map(|&it| (1.0 / parts.len() as f64, it)),
            units,
        )
    };
    let of_cohorts = Vec::from_iter(
        after
            .chunk_by(|a, b| a.0 == b.0)
            .map(|own| (own[0].0, mean(&Vec::from_iter(own.iter().map(|it| it.1))))),
    );
    let mut by_exposure = BTreeMap::<i64, Vec<_>>::new();
    cells.iter().for_each(|(cohort, period, part)| {
        by_exposure
            .entry(*period as i64 - *cohort as i64)
            .or_default()
            .push((*cohort, part))
    });
    let events = Vec::from_iter(
        by_exposure
            .iter()
            .map(|(&since, parts)| (since, layout.by_size(parts))),
    );
    let show = |part: &Part| shown(layout.estimate(part));
    panel.by_cohort = Some(show(
        &layout.by_size(&Vec::from_iter(of_cohorts.iter().map(|it| (it.0, &it.1)))),
    ));
    panel.by_exposure = Some(show(&mean(&Vec::from_iter(
        events.iter().filter(|it| it.0 >= 0).map(|it| &it.1),
    ))));
    panel.events = events
        .iter()
        .map(|(since, part)| Event {
            since: *since,
            effect: show(part),
        })
        .collect();
    panel.cells = cells
        .iter()
        .map(|(cohort, period, part)| CohortCell {
            cohort: periods[*cohort].clone(),
            period: periods[*period].clone(),
            effect: show(part),
        })
        .collect();

    let before = Vec::from_iter(
        panel
            .events
            .iter()
            .filter(|it| it.since < 0)
            .map(|it| it.effect.p_value),
    );
    if before.is_empty() {
        notes.warn("there is one period before the start, so parallel trends cannot be checked");
    } else if panel.treated_units > 1 && tracewhy_stats::holm(&before).iter().any(|&it| it < ALPHA)
    {
        notes.caution("the treated units already moved differently before their start, which speaks against parallel trends");
    }
    if !only_never {
        notes.warn("every unit is treated in the end, so those not yet treated are the controls");
    }
    if let always @ 1.. = layout.starts.iter().filter(|&&it| it == Some(0)).count() {
        notes.warn(format!(
            "units that are treated from the first period on are left out: {always}"
        ));
    }
    if lost > 0 {
        notes.warn(format!(
            "{lost} of {} treated cohort-periods have no like untreated unit, and are left out",
            lost + after.len()
        ));
    }
    Ok(layout.estimate(&layout.by_size(&after)))
}
