//! The walk of a run over time, and the cost of runs against their quality, as shapes.

use serde::Serialize;
use tracewhy_model::Notation;
use tracewhy_model::rca::{Grade, Grades};

use crate::grade::measure;
use crate::html::shell::coordinate;
use crate::text::shorten;

/// The width of the names, that of the plot beside them, and the height of a lane, in pixels.
const NAMES: f64 = 250.0;
const PLOT: f64 = 760.0;
const LANE: f64 = 20.0;
const NAME_COLUMNS: usize = 30;
/// How many colours the style sheet has for set-ups.
const COLOURS: usize = 6;

/// One lane for each service, roots on top, and a dot for each round.
#[derive(Serialize)]
pub(super) struct Walk {
    left: f64,
    right: f64,
    height: f64,
    /// The name, its class and its height.
    lanes: Vec<(String, &'static str, f64)>,
    line: String,
    dots: Vec<Dot>,
    ticks: Vec<(usize, f64)>,
}

#[derive(Serialize)]
struct Dot {
    x: f64,
    y: f64,
    round: usize,
    class: &'static str,
    title: String,
}

impl Walk {
    pub(super) fn of(grade: &Grade) -> Option<Self> {
        let (services, rounds) = (&grade.services, grade.rounds.len());
        let y = |lane: usize| (lane as f64 + 0.7) * LANE;
        let x = |round: usize| coordinate(NAMES + PLOT * (round as f64 + 0.5) / rounds as f64);
        let dot = |(number, round): (usize, &tracewhy_model::rca::Round)| {
            let primary = round.primary.as_ref()?;
            let lane = services.iter().position(|it| it.name == *primary);
            let arrival = grade.transitions.iter().find(|it| it.to == number);
            let labels =
                arrival.map(|it| format!(", {}, {}", it.navigation.name(), it.evidence_use.name()));
            Some(Dot {
                x: x(number),
                y: y(lane.unwrap_or(services.len())),
                round: number,
                class: match grade.failures.iter().any(|it| it.round == number) {
                    true => "failure",
                    false if round.action_services.is_empty() => "seen",
                    false => "asked",
                },
                title: format!(
                    "{number}: {primary}, {}{}",
                    round.intent.name(),
                    labels.unwrap_or_default()
                ),
            })
        };
        let dots: Vec<_> = grade.rounds.iter().enumerate().filter_map(dot).collect();
        let lanes = services.iter().map(|it| {
            let class = match it.distance {
                Some(0) => "root",
                _ if it.blamed => "blamed",
                _ => "",
            };
            (shorten(&it.name, NAME_COLUMNS), class)
        });
        let lanes = lanes
            .chain([("off the graph".to_owned(), "off")])
            .enumerate();
        (!dots.is_empty() && !services.is_empty()).then(|| Self {
            left: NAMES,
            right: NAMES + PLOT,
            height: y(services.len() + 1),
            lanes: lanes
                .map(|(lane, (name, class))| (name, class, y(lane)))
                .collect(),
            line: dots
                .iter()
                .map(|it| format!("{},{} ", it.x, it.y))
                .collect(),
            ticks: (0..rounds)
                .step_by(rounds.div_ceil(15))
                .map(|it| (it, x(it)))
                .collect(),
            dots,
        })
    }
}

/// A dot for each run.
#[derive(Serialize)]
pub(super) struct Scatter<'a> {
    across: &'a str,
    up: &'a str,
    /// Each label with its place.
    columns: Vec<(String, f64)>,
    rows: Vec<(String, f64)>,
    /// The place, the colour and the title.
    dots: Vec<(f64, f64, usize, String)>,
    legend: Vec<(&'a str, usize)>,
}

impl<'a> Scatter<'a> {
    pub(super) fn of(grades: &'a Grades) -> Option<Self> {
        let points = || {
            grades
                .runs
                .iter()
                .filter_map(|it| Some((it, grades.cost_and_quality(it)?)))
        };
        let most = points()
            .map(|it| it.1[0])
            .reduce(f64::max)
            .filter(|&most| most > 0.0)?;
        let unit = 10_f64.powf((most / 5.0).log10().floor());
        let step = ((most / 5.0 / unit).ceil() * unit).max(1.0);
        let x = |cost: f64| coordinate(50.0 + 700.0 * cost / (5.0 * step));
        let y = |quality: f64| coordinate(250.0 - 240.0 * quality);
        let colour = |name: &str| {
            grades
                .setups
                .iter()
                .position(|it| it.setup == name)
                .unwrap_or_default()
                % COLOURS
        };
        let dot = |(run, [cost, quality]): (&Grade, [f64; 2])| {
            (
                x(cost),
                y(quality),
                colour(&run.setup),
                format!("{}, {}", run.setup, run.case),
            )
        };
        let ticks = |step: f64, place: &dyn Fn(f64) -> f64| {
            let values = (0..=5).map(|it| f64::from(it) * step);
            values
                .map(|it| (Notation::Plain.value(it), place(it)))
                .collect()
        };
        Some(Self {
            across: grades.cost_unit,
            up: measure(grades.quality),
            columns: ticks(step, &x),
            rows: ticks(0.2, &y),
            dots: points().map(dot).collect(),
            legend: grades
                .setups
                .iter()
                .map(|it| (&*it.setup, colour(&it.setup)))
                .collect(),
        })
    }
}
