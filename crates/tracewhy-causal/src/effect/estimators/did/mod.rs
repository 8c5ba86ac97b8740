//! Difference in differences.

mod cohorts;
mod layout;
mod starts;

use tracewhy_model::Notation;
use tracewhy_stats::{Errors, Estimate, dot, group_count, group_sums, least_squares};

use self::layout::Layout;
use self::starts::Starts;
use super::Estimator;
use super::Support::{Att, AttOfQuantity, CountEffects, Covariates, Quantity};
use crate::data::{Encoding, MOST_COLUMNS, Variable, sorted};
use crate::effect::estimation_data::{EstimationData, Fit, Plan};
use crate::notes::{ALPHA, Result, error, listed, refuse, shown};
use crate::results::{Method, Panel};

pub(super) const DID: Estimator = Estimator {
    fit,
    assumption: |data, _| {
        let y = &data.y.name;
        format!(
            "without the treatment, `{y}` would have moved alike in treated and untreated units, and no unit reacts before its start"
        )
    },
    supports: &[Covariates, Quantity, CountEffects, Att],
    learner: None,
    is_linear: |_, _, _| false,
};

pub(super) const TWFE: Estimator = Estimator {
    fit,
    assumption: |data, _| {
        let y = &data.y.name;
        format!(
            "without the treatment, `{y}` would have moved alike in all units, and the effect is the same in all units and periods"
        )
    },
    supports: &[Covariates, Quantity, CountEffects, Att, AttOfQuantity],
    learner: None,
    is_linear: |_, _, _| false,
};

pub(crate) use self::layout::{from_start_column, periods, reassigned};

const STAGGERED: &str = "units start at different times, and fixed effects then compare late starters with rows that are already treated, which can even turn the sign";

/// Refuses covariates that vary within a unit, since cohorts are compared on one value for each.
pub(crate) fn check_covariates(data: &EstimationData) -> Result<()> {
    let Some([unit, _]) = &data.panel else {
        return Ok(());
    };
    let unit = unit.as_category();
    let varies = |covariate: &&Variable| {
        let mut firsts = vec![None; unit.levels.len()];
        let mut rows = unit.values.iter().zip(&*covariate.values);
        rows.any(|(&at, value)| *firsts[at as usize].get_or_insert(value) != value)
    };
    let varying = Vec::from_iter(data.x.iter().filter(varies).map(|it| &it.name));
    if varying.is_empty() {
        return Ok(());
    }
    refuse(
        format!(
            "--method did adjusts only for what is fixed in each unit, and {} can differ within one `{}`",
            listed(varying),
            unit.name
        ),
        "use --method twfe, which adjusts row by row, or give each unit's value from before the treatment",
    )
}

pub(crate) fn fit(data: &EstimationData, plan: &Plan) -> Result<Fit> {
    let [unit, time] = data.panel.as_ref().ok_or_else(|| {
        error(
            "a difference in differences needs units and periods",
            "add --unit and --time",
        )
    })?;
    let (unit, time) = (unit.as_category(), time.as_category());
    if time.levels.len() > MOST_COLUMNS / 2 {
        return refuse(
            format!(
                "`{}` has {} periods, past the limit of {}",
                time.name,
                time.levels.len(),
                MOST_COLUMNS / 2
            ),
            "round the times to days or weeks",
        );
    }
    let (twfe, pull) = two_way(data, plan, &unit, &time)?;
    let mut fit = Fit::of(twfe);
    let mut panel = Panel {
        units: unit.levels.len(),
        periods: time.levels.len(),
        twfe: Some(shown(twfe)),
        ..Panel::default()
    };
    panel.treated_units = group_sums(data.t.values.iter().map(|it| it.abs()), &unit.codes())
        .iter()
        .filter(|&&it| it > 0.0)
        .count();
    match Layout::of(data, &unit, &time) {
        Err(refusal) if plan.method == Method::Did => return Err(refusal),
        Err(_) => {
            let starts = Starts::of(&data.t.values, &unit, &time);
            panel.staggered = starts.is_staggered;
            if starts.is_staggered && starts.is_roll_out {
                fit.notes.doubt(format!(
                    "{STAGGERED}; make the treatment on or off, and use --method did"
                ));
            } else if starts.is_staggered {
                fit.notes.caution("units switch at different times, so the estimate holds only if the effect neither grows nor lingers");
            }
        }
        Ok(layout) => {
            panel.staggered = layout.cohorts().len() > 1;
            // With one start and nothing to adjust for, fixed effects are the plain double difference.
            let is_plain =
                !panel.staggered && data.x.is_empty() && !layout.starts.contains(&Some(0));
            if plan.method == Method::Did {
                let overall = cohorts::estimate(data, &layout, &mut panel, &mut fit.notes);
                fit.estimate = if is_plain { twfe } else { overall? };
            } else if panel.staggered {
                fit.notes.doubt(format!("{STAGGERED}; use --method did"));
            }
        }
    }
    if !judge_clusters(data, &time, &pull, &mut fit, &mut panel) {
        let unclustered = EstimationData {
            clusters: None,
            ..data.clone()
        };
        let by_rows = two_way(&unclustered, plan, &unit, &time)?.0;
        fit.estimate = Estimate {
            value: fit.estimate.value,
            ..by_rows
        };
        panel.twfe = Some(shown(by_rows));
        fit.notes.doubt("too few groups can be compared to say what chance does to a whole group, so the interval takes rows as independent; it assumes that nothing else hit one group in one period");
    }
    Ok(Fit {
        panel: Some(panel),
        ..fit
    })
}

/// With each row's pull on it.
fn two_way(
    data: &EstimationData,
    plan: &Plan,
    unit: &Variable,
    time: &Variable,
) -> Result<(Estimate, Vec<f64>)> {
    let variables = [&data.x[..], &[time.clone(), data.t.clone()]].concat();
    Encoding::check(&variables)?;
    let (columns, units) = (Encoding::encode(&variables), unit.codes());
    let regression = least_squares(
        &columns,
        &data.y.values,
        Some(&units),
        data.errors(plan.errors, Errors::Hc1),
    )
    .ok_or_else(|| data.too_few())?;
    let last = columns.len() - 1;
    if regression.aliased().contains(&last) {
        return refuse(
            format!(
                "the effect is not identified: `{}` never changes within a unit, or changes in all units at once",
                data.t.name
            ),
            "the treatment must be 1 only once a unit is treated, and some units must start later or never; for a group and a period column, write --treatment 'group*post'",
        );
    }
    Ok((
        regression.coefficient(last),
        regression.pull(&regression.only(last)),
    ))
}

/// With one treated cluster, a clustered error leaves out that cluster's own noise. Each untreated
/// cluster is then given the treatment in turn (Conley and Taber, 2011). False if there are too few
/// clusters for either.
fn judge_clusters(
    data: &EstimationData,
    time: &Variable,
    pull: &[f64],
    fit: &mut Fit,
    panel: &mut Panel,
) -> bool {
    /// With fewer treated clusters than this, the interval is too short.
    const FEW_TREATED: usize = 6;
    let Some(clusters) = data.clusters.as_deref() else {
        return true;
    };
    if group_count(clusters) < 3 {
        return false;
    }
    let doses = group_sums(data.t.values.iter().map(|it| it.abs()), clusters);
    let treated = doses.iter().filter(|&&it| it > 0.0).count();
    if treated > 1 {
        if treated < FEW_TREATED {
            fit.notes.caution(format!(
                "only {treated} clusters are treated, so the interval may be too short"
            ));
        }
        return true;
    }
    // The treated cluster's weight for each period, applied to every cluster's own means.
    let (periods, is_treated) = (time.codes(), |row: usize| {
        doses[clusters[row] as usize] > 0.0
    });
    let weights = group_sums(
        (0..pull.len()).map(|row| f64::from(is_treated(row)) * pull[row]),
        &periods,
    );
    let mut cells = vec![vec![[0.0; 2]; weights.len()]; doses.len()];
    for row in (0..pull.len()).filter(|&row| !is_treated(row)) {
        let cell = &mut cells[clusters[row] as usize][periods[row] as usize];
        *cell = [cell[0] + data.y.values[row], cell[1] + 1.0];
    }
    let change = |cells: &Vec<[f64; 2]>| {
        cells
            .iter()
            .zip(&weights)
            .filter(|it| *it.1 != 0.0)
            .map(|(cell, weight)| weight * cell[0] / cell[1])
            .sum::<f64>()
    };
    let changes: Vec<f64> = cells
        .iter()
        .map(change)
        .filter(|it| it.is_finite())
        .collect();
    let (value, count) = (fit.estimate.value, changes.len() as f64);
    if count < 2.0 {
        return false;
    }
    let centred = Vec::from_iter(changes.iter().map(|it| it - tracewhy_stats::mean(&changes)));
    // Against all others, the treated one among them.
    let placebos = sorted(&Vec::from_iter(
        centred.iter().map(|it| (it - (value - it) / count).abs()),
    ));
    let p_value =
        (1.0 + placebos.iter().filter(|&&it| it >= value.abs()).count() as f64) / (1.0 + count);
    let spread = (dot(&centred, &centred) / (count - 1.0) * (1.0 + 1.0 / count)).sqrt();
    let mut half = Estimate {
        value,
        se: spread,
        freedom: count - 1.0,
    }
    .reach()
        * spread;
    if p_value > ALPHA {
        // The interval holds 0 if the test cannot refuse it.
        half = half.max(value.abs());
    }
    (fit.exact, panel.placebo_p_value) =
        (Some(([value - half, value + half], p_value)), Some(p_value));
    fit.notes.doubt(format!(
        "only one cluster is treated, so the clustered standard error is too small; the interval and the p-value ({}) come from {count} untreated clusters as placebos",
        Notation::p_value(p_value)
    ));
    true
}
