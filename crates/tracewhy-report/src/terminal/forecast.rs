//! The forecast of an experiment.

use tracewhy_model::experiment::Forecast;
use tracewhy_model::{Notation, counted};

use super::SUMMARY_COLUMNS;
use super::screen::Screen;
use crate::experiment::design_name;
use crate::words::first;

const ARMS: usize = 12;

/// Lays out what a run would take.
pub fn forecast_text(forecast: &Forecast, width: usize) -> String {
    let mut screen = Screen::new(width, SUMMARY_COLUMNS);
    let size = |share: f64| match forecast.range {
        Some([0.0, 1.0]) => Notation::Percent.size(share),
        Some([low, high]) => Notation::Plain.size(share * (high - low)),
        None => format!("{} of the range of scores", Notation::Percent.value(share)),
    };
    let calls = counted(forecast.calls, "call");
    screen.line(&match forecast.detectable < 1.0 {
        true => format!(
            "It would make {calls}, and could detect an effect of {}.",
            size(forecast.detectable)
        ),
        false => format!("It would make {calls}, which is too few to detect any effect."),
    });
    screen.gap();
    let [arms, tasks, repeats] = [
        (forecast.arms.len(), "arm"),
        (forecast.tasks, "task"),
        (forecast.repeats, "repeat"),
    ]
    .map(|(count, noun)| counted(count as u64, noun));
    screen.field(
        "Design",
        [format!(
            "{}: {arms} × {tasks} × {repeats} = {} trials",
            design_name(forecast.design),
            forecast.trials
        )],
    );
    screen.field("Arms", first(forecast.arms.iter().cloned(), ARMS));
    screen.field(
        "Reused",
        (forecast.reused > 0).then(|| counted(forecast.reused as u64, "trial")),
    );
    let cost = forecast
        .cost
        .map(|ends| match ends.map(|it| Notation::Plain.value(it)) {
            [_, most] if ends[0] == 0.0 => format!("at most {most}"),
            [least, most] => {
                format!("from about {least}, for the prompts alone, to at most {most}")
            }
        });
    screen.field(
        "Cost",
        [cost.unwrap_or("not known; give a `price`, or a command `cost_per_call`".into())],
    );
    screen.field(
        "Tokens",
        forecast
            .tokens
            .map(|[least, most]| format!("from about {least} to at most {most}")),
    );
    screen.field(
        "Time",
        forecast
            .minutes
            .map(|it| format!("at least {it:.1} minutes, by the rate limit")),
    );
    let joint = forecast
        .detectable_interaction
        .filter(|it| *it < 2.0)
        .map(|it| format!(", and an interaction of {}", size(it)));
    screen.field("Detectable", [format!("that effect{}, at 80% power, for pass or fail near one half. Steadier scores show less.", joint.unwrap_or_default())]);
    screen.finish()
}
