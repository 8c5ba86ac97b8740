//! Shapley values.

use tracewhy_model::Notation::{Percent, Plain};
use tracewhy_report::{Chart, Grid, Report};

use super::numbered_csv;
use crate::results::{Feature, Shap};

const PLOTTED: usize = 20;
/// With less correlation between a feature and its values, it has no one direction.
const ONE_WAY: f64 = 0.5;

/// Lays out the Shapley values of a predictor.
pub fn shap_report(shap: &Shap) -> Report {
    let mut report = Report::of_estimates("causal shap", &shap.summary, &shap.warnings);
    let fit = shap.r2.map(|it| {
        format!(
            ", which explain {} of the variance on held-out rows",
            Percent.value(it.max(0.0))
        )
    });
    report.fact(
        "Predictor",
        format!(
            "{}{}",
            shap.learner.map_or("the given trees", |it| it.phrase()),
            fit.unwrap_or_default()
        ),
    );
    let error = shap
        .sampling_error
        .map(|it| format!("; each is good to about {}", Plain.value(it)));
    report.fact(
        "Values",
        format!(
            "{}; {} of {} rows, from a base of {}{}",
            shap.method.phrase(),
            shap.explained,
            shap.n,
            Plain.value(shap.base_value),
            error.unwrap_or_default()
        ),
    );
    let cells = |it: &Feature| {
        let direction = match it.direction {
            Some(ONE_WAY..) => "higher predicts more",
            Some(it) if it <= -ONE_WAY => "higher predicts less",
            Some(_) => "mixed",
            None => "",
        };
        vec![
            it.name.clone(),
            Plain.value(it.importance),
            Percent.value(it.share),
            direction.to_owned(),
        ]
    };
    let top = shap.features.iter().take(PLOTTED);
    let bars = Chart::bars(
        "mean size of the Shapley value",
        top.clone()
            .map(|it| (it.name.clone(), it.importance, Percent.value(it.share))),
    );
    report.figure(
        "Importance",
        "",
        Grid::of_cells(
            &["Feature", "Mean size", "Share", "Direction"],
            shap.features.iter().map(cells),
        ),
        bars,
    );
    let swarm = Chart::swarm(
        "what the feature adds to the prediction",
        top.map(|it| (&*it.name, &it.sample[..])),
    );
    report.figure(
        "Row by row",
        "Each dot is one row of a sample.",
        None,
        swarm,
    );
    report
}

/// Writes the values of each explained row as CSV.
pub fn shap_csv(shap: &Shap) -> String {
    let values = |at: usize| shap.features.iter().map(|it| it.values[at]).collect();
    numbered_csv(
        shap.features.iter().map(|it| &*it.name),
        shap.rows
            .iter()
            .enumerate()
            .map(|(at, &place)| (place, values(at))),
    )
}
