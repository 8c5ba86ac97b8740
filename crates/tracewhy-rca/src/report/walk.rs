//! The services that a run was about over time: a drawing on a page, and else one line.

use serde::Serialize;
use tracewhy_report::{Report, Template, coordinate, shorten};

use crate::results::{Grade, Round};

/// The width of the names, that of the plot beside them, and the height of a lane, in pixels.
const NAMES: f64 = 250.0;
const PLOT: f64 = 760.0;
const LANE: f64 = 20.0;
const NAME_COLUMNS: usize = 30;

/// How many stays of a walk are shown at each of its ends.
const STAYS: usize = 6;
const TEMPLATE: Template = Template {
    name: "walk.html",
    source: include_str!("walk.html"),
    style: include_str!("walk.css"),
};

/// The services that a run stayed at, in order.
pub(super) fn stays(grade: &Grade) -> Option<String> {
    let placed: Vec<_> = grade
        .rounds
        .iter()
        .filter(|it| it.primary.is_some())
        .collect();
    let stay = |rounds: &[&Round]| {
        let name = rounds[0].primary.as_deref().unwrap_or_default();
        match rounds[0].distance {
            _ if grade.services.is_empty() => name.to_owned(),
            Some(0) => format!("{name} (root)"),
            Some(hops) => format!("{name} ({hops})"),
            None if rounds[0].on_graph => name.to_owned(),
            None => format!("{name} (off)"),
        }
    };
    let mut stays: Vec<_> = placed
        .chunk_by(|a, b| a.primary == b.primary)
        .map(stay)
        .collect();
    if let Some(hidden @ 2..) = stays.len().checked_sub(2 * STAYS) {
        stays.splice(STAYS..STAYS + hidden, [format!("{hidden} more")]);
    }
    (!stays.is_empty()).then(|| stays.join(" → "))
}

/// Draws the walk, if there is one. With `is_linked`, each dot links to the row of its round.
pub(super) fn draw(report: &mut Report, grade: &Grade, is_linked: bool) {
    if let Some(walk) = Walk::of(grade) {
        report.drawing(TEMPLATE, (walk, is_linked));
    }
}

/// One lane for each service, roots on top, and a dot for each round.
#[derive(Serialize)]
struct Walk {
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
    fn of(grade: &Grade) -> Option<Self> {
        let (services, rounds) = (&grade.services, grade.rounds.len());
        let y = |lane: usize| (lane as f64 + 0.7) * LANE;
        let x = |round: usize| coordinate(NAMES + PLOT * (round as f64 + 0.5) / rounds as f64);
        let dot = |(number, round): (usize, &Round)| {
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
