//! Credit for the steps of paths.

use tracewhy_model::Notation::{Percent, Plain};
use tracewhy_report::{Chart, Grid, Report};

use crate::results::{Channel, Paths};

const PLOTTED: usize = 30;

/// Lays out the credit of each step under each model.
pub fn paths_report(paths: &Paths) -> Report {
    let mut report = Report::of_estimates("causal paths", &paths.summary, &paths.warnings);
    report.fact(
        "Journeys",
        format!(
            "{}, with {} successes; a chain of order {}",
            Plain.value(paths.journeys),
            Plain.value(paths.conversions),
            paths.order
        ),
    );
    let (all, top) = (paths.channels.iter(), paths.channels.iter().take(PLOTTED));
    let rates = |it: &Channel| {
        vec![
            it.name.clone(),
            Percent.value(it.removal_effect),
            Plain.value(it.journeys),
            Percent.value(it.rate_with),
            it.rate_without
                .map(|it| Percent.value(it))
                .unwrap_or_default(),
        ]
    };
    let bars = Chart::bars(
        "% of the successes lost if the step led nowhere",
        top.clone().map(|it| {
            (
                it.name.clone(),
                100.0 * it.removal_effect,
                Percent.value(it.removal_effect),
            )
        }),
    );
    let grid = Grid::of_cells(
        &[
            "Step",
            "Removal effect",
            "Journeys",
            "Success with",
            "Without",
        ],
        all.clone().map(rates),
    );
    report.figure(
        "Removal effects",
        "A step that most journeys pass has a large removal effect, whether or not it helps.",
        grid,
        bars,
    );
    let credits = |it: &Channel| {
        let credits = [
            it.markov,
            it.shapley,
            it.first_touch,
            it.last_touch,
            it.linear_touch,
            it.position,
            it.time_decay,
        ];
        [it.name.clone()]
            .into_iter()
            .chain(credits.map(|it| Plain.value(it)))
            .collect()
    };
    let grid = Grid::of_cells(
        &[
            "Credit", "Markov", "Shapley", "First", "Last", "Linear", "Position", "Decay",
        ],
        all.map(credits),
    );
    let total = paths
        .channels
        .iter()
        .map(|it| it.shapley)
        .sum::<f64>()
        .max(f64::MIN_POSITIVE);
    let pairs =
        Vec::from_iter(top.map(|it| (it.name.clone(), [it.last_touch / total, it.markov / total])));
    report.figure(
        "Credit",
        "Each model shares out the same total.",
        grid,
        Chart::pairs("share of the credit", ["last step", "Markov"], &pairs),
    );
    report
}
