//! A panel as one outcome for each unit and period, and when each unit starts.

use rand::rngs::StdRng;

use crate::data::{Numbers, Variable, shuffled};
use crate::effect::estimation_data::EstimationData;
use crate::notes::{Notes, Result, listed, refuse};

/// Units times periods.
const MOST_CELLS: usize = 20_000_000;
/// Labels of two periods that do not sort by time.
const EARLIER: &[&str] = &["pre", "before", "old", "baseline"];

pub(super) struct Layout<'a> {
    pub time: &'a Variable,
    /// Unit by unit: the mean outcome of each period that has rows, and the first of those.
    cells: Vec<Option<(f64, usize)>>,
    /// Each unit's first treated period.
    pub starts: Vec<Option<usize>>,
    /// Each unit's cluster.
    pub clusters: Vec<u32>,
}

impl<'a> Layout<'a> {
    pub(super) fn of(data: &EstimationData, unit: &Variable, time: &'a Variable) -> Result<Self> {
        let (units, periods) = (unit.levels.len(), time.levels.len());
        if !data.is_binary {
            return refuse(
                format!("`{}` is not just on or off", data.t.name),
                "use --method twfe, or name two arms with --control and --treated",
            );
        } else if units * periods > MOST_CELLS {
            return refuse(
                format!(
                    "{units} units in {periods} periods are past the limit of {MOST_CELLS} cells"
                ),
                "use fewer periods, or --method twfe",
            );
        }
        let mut layout = Self {
            time,
            cells: vec![None; units * periods],
            starts: vec![None; units],
            clusters: (0..units as u32).collect(),
        };
        let (mut counts, mut last_untreated) = (vec![0_u32; units * periods], vec![None; units]);
        for row in 0..data.rows() {
            let (at, period) = (unit.values[row] as usize, time.values[row] as usize);
            let (count, cell) = (
                &mut counts[at * periods + period],
                layout.cells[at * periods + period].get_or_insert((0.0, row)),
            );
            *count += 1;
            cell.0 += (data.y.values[row] - cell.0) / f64::from(*count);
            layout.clusters[at] = data.clusters.as_ref().map_or(at as u32, |it| it[row]);
            match data.t.values[row] == 1.0 {
                true => {
                    layout.starts[at] = Some(layout.starts[at].map_or(period, |it| period.min(it)))
                }
                false => last_untreated[at] = last_untreated[at].max(Some(period)),
            }
        }
        match (0..units)
            .find(|&it| layout.starts[it].is_some() && layout.starts[it] <= last_untreated[it])
        {
            Some(at) => refuse(
                format!(
                    "the unit `{}` is untreated in the period `{}`, though its treatment had begun",
                    unit.levels[at],
                    time.levels[last_untreated[at].unwrap_or_default()]
                ),
                "check the order of the periods; for a treatment that is switched off again, use --method twfe",
            ),
            None => Ok(layout),
        }
    }

    pub(super) fn cell(&self, unit: usize, period: usize) -> Option<(f64, usize)> {
        self.cells[unit * self.time.levels.len() + period]
    }

    /// The periods after the first in which units start.
    pub(super) fn cohorts(&self) -> Vec<usize> {
        (1..self.time.levels.len())
            .filter(|&it| self.starts.contains(&Some(it)))
            .collect()
    }
}

/// The periods, in the order of time.
pub(crate) fn periods(time: Variable, notes: &mut Notes) -> Result<Variable> {
    if matches!(&*time.levels, [_, last] if EARLIER.contains(&&*last.to_lowercase())) {
        let values = time.values.iter().map(|it| 1.0 - it).collect();
        return Ok(Variable {
            values,
            levels: time.levels.iter().rev().cloned().collect(),
            ..time
        });
    }
    let ends_in_year = |it: &&String| matches!(Vec::from_iter(it.split(['/', '.', '-']))[..], [day, _, year] if day.len() < 3 && year.starts_with(char::is_numeric));
    if let Some(date) = time.levels.iter().find(ends_in_year) {
        return refuse(
            format!(
                "`{}` holds dates such as `{date}`, whose day and month cannot be told apart",
                time.name
            ),
            "write them as 2030-01-31",
        );
    }
    let is_date = |it: &String| it.get(..4).is_some_and(|year| year.parse::<u16>().is_ok());
    if !time.levels.iter().all(is_date) {
        notes.warn(format!("the periods of `{}` are taken in the order {}; write them as numbers or dates if that is wrong", time.name, listed(&*time.levels)));
    }
    Ok(time)
}

/// Whether each row is treated, if the treatment column holds the period in which each unit starts.
pub(crate) fn from_start_column(
    starts: &Variable,
    [unit, time]: &[Variable; 2],
    notes: &mut Notes,
) -> Option<Variable> {
    let first = *time
        .distinct()
        .first()
        .filter(|_| !time.is_category() && !starts.is_category())?;
    let named = Vec::from_iter(starts.distinct().into_iter().filter(|&it| it != 0.0));
    let mut of_unit = std::collections::HashMap::new();
    let is_fixed = unit
        .values
        .iter()
        .zip(&*starts.values)
        .all(|(unit, start)| {
            *of_unit.entry(unit.to_bits()).or_insert(start.to_bits()) == start.to_bits()
        });
    if !is_fixed || named.iter().any(|&it| it < first) || named.iter().all(|&it| it == 1.0) {
        return None;
    }
    notes.warn(format!(
        "`{}` is read as the period in which each unit starts, and 0 or an empty cell as never",
        starts.name
    ));
    let is_on = starts
        .values
        .iter()
        .zip(&*time.values)
        .map(|(&start, &now)| f64::from(start != 0.0 && now >= start));
    Some(Variable::numeric(&starts.name, is_on.collect::<Numbers>()))
}

/// The treatment with the units' whole histories dealt out anew.
pub(crate) fn reassigned(
    treatment: &[f64],
    [unit, time]: &[Variable; 2],
    random: &mut StdRng,
) -> Numbers {
    let unit = unit.as_category();
    let mut histories = vec![Vec::new(); unit.levels.len()];
    (0..treatment.len()).for_each(|row| {
        histories[unit.values[row] as usize].push((time.values[row], treatment[row]))
    });
    histories
        .iter_mut()
        .for_each(|it| it.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let donors = shuffled(histories.len(), random);
    let dose = |(&unit, &now): (&f64, &f64)| {
        let history = &histories[donors[unit as usize]];
        history[history.partition_point(|it| it.0 <= now).saturating_sub(1)].1
    };
    unit.values.iter().zip(&*time.values).map(dose).collect()
}
