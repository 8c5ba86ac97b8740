//! A measure before and after, as shapes for `plot.html`.
//!
//! Positions are percentages of a panel, so that a plot stretches while its text keeps its size.

use serde::Serialize;
use tracewhy_model::{Nanos, Plot};

use super::scale::{Mark, Scale};
use crate::page::coordinate;
use crate::words::{number, utc};

/// With more points than this, dots would hide the line.
const MOST_DOTS: usize = 100;

/// The first and last time of one side's data, where known.
pub(crate) type Extent = [Option<Nanos>; 2];

/// Two panels on one scale.
#[derive(Serialize)]
pub(crate) struct Panels {
    label: String,
    marks: Vec<Mark>,
    panels: [Panel; 2],
}

#[derive(Serialize)]
struct Panel {
    side: &'static str,
    /// The labels of the time axis: one for a single instant, else one at each end.
    times: Vec<String>,
    /// Shown when the sides do not share a day.
    date: Option<String>,
    points: Vec<Dot>,
    dotted: bool,
}

#[derive(Serialize)]
struct Dot {
    x: f64,
    y: f64,
    tip: String,
}

impl Panels {
    /// Each panel spans its side's extent, so that a measure which stops early is seen to.
    pub(crate) fn new(plot: &Plot, extents: [Extent; 2]) -> Self {
        let sides = [&plot.baseline, &plot.candidate].map(|points| {
            let finite = points.iter().filter(|(_, value)| value.is_finite());
            finite.copied().collect::<Vec<_>>()
        });
        let scale = Scale::covering(sides.iter().flatten().map(|&(_, value)| value));
        let mut panels = [
            Panel::new("before", &sides[0], extents[0], &scale),
            Panel::new("after", &sides[1], extents[1], &scale),
        ];
        if panels[0].date == panels[1].date {
            panels.iter_mut().for_each(|panel| panel.date = None);
        }
        Self {
            label: plot.label.clone(),
            marks: scale.marks(),
            panels,
        }
    }
}

impl Panel {
    fn new(side: &'static str, points: &[(Nanos, f64)], extent: Extent, scale: &Scale) -> Self {
        let known = points.iter().map(|&(time, _)| time);
        // Metrics may come from another day than the traces, whose extent would squash them.
        let [start, end] = extent;
        let all_before = known
            .clone()
            .max()
            .zip(start)
            .is_some_and(|(last, start)| last < start);
        let all_after = known
            .clone()
            .min()
            .zip(end)
            .is_some_and(|(first, end)| first > end);
        let extent = if all_before || all_after {
            [None; 2]
        } else {
            extent
        };
        let known = known.chain(extent.into_iter().flatten());
        let mut ends: Vec<_> = known.clone().min().into_iter().chain(known.max()).collect();
        ends.dedup();
        let dot = |&(time, value): &(Nanos, f64)| Dot {
            x: match ends[..] {
                [start, end] => {
                    coordinate(100.0 * time.seconds_since(start) / end.seconds_since(start))
                }
                _ => 50.0,
            },
            y: scale.y(value),
            tip: format!("{} at {} UTC", number(value, 3), utc(time, "%T")),
        };
        let days: Vec<_> = ends.iter().map(|&time| utc(time, "%F")).collect();
        let format = if days.first() == days.last() {
            "%T"
        } else {
            "%b %-d %R"
        };
        Self {
            side,
            times: ends.iter().map(|&time| utc(time, format)).collect(),
            date: days.into_iter().next(),
            points: points.iter().map(dot).collect(),
            dotted: points.len() <= MOST_DOTS,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn panels(baseline: &[f64], candidate: &[f64], extents: [Extent; 2]) -> Panels {
        let timed = |values: &[f64]| {
            let times = (0..).map(|second| Nanos(second * Nanos::SECOND));
            times.zip(values.iter().copied()).collect()
        };
        let plot = Plot {
            label: String::new(),
            baseline: timed(baseline),
            candidate: timed(candidate),
        };
        Panels::new(&plot, extents)
    }

    fn positions(panel: &Panel) -> Vec<(f64, f64)> {
        panel.points.iter().map(|dot| (dot.x, dot.y)).collect()
    }

    #[test]
    fn marks_are_round_and_include_zero() {
        let cases: [(&[f64], &str); 7] = [
            (&[61.0, 73.0], "0 20 40 60 80"),
            (&[100.0], "0 25 50 75 100"),
            (&[0.003], "0 0.001 0.002 0.003"),
            (&[5.2e8], "0 200M 400M 600M"),
            (&[-3.0, 12.0], "-5 0 5 10 15"),
            (&[0.0, f64::NAN, f64::INFINITY], "0 1"),
            (&[], "0 1"),
        ];
        for (values, expected) in cases {
            let marks = panels(values, &[], Default::default()).marks;
            let texts: Vec<_> = marks.into_iter().map(|mark| mark.text).collect();
            assert_eq!(texts.join(" "), expected, "{values:?}");
        }
    }

    #[test]
    fn both_sides_share_one_scale_and_a_lone_point_is_centred() {
        let [before, after] = panels(&[10.0, 20.0], &[80.0], Default::default()).panels;
        assert_eq!(positions(&before), [(0.0, 87.5), (100.0, 75.0)]);
        assert_eq!(positions(&after), [(50.0, 0.0)]);
    }

    #[test]
    fn a_measure_that_stops_early_leaves_the_rest_of_its_panel_empty() {
        let extent = [Some(Nanos(0)), Some(Nanos(4 * Nanos::SECOND))];
        let [_, after] = panels(&[], &[1.0, 1.0], [extent; 2]).panels;
        assert_eq!(positions(&after), [(0.0, 0.0), (25.0, 0.0)]);
        assert_eq!(after.times, ["00:00:00", "00:00:04"]);
    }

    #[test]
    fn points_from_another_day_than_the_traces_fill_their_panel() {
        let extent = [86_400, 86_460].map(|second| Some(Nanos(second * Nanos::SECOND)));
        let [before, _] = panels(&[1.0, 1.0], &[], [extent; 2]).panels;
        assert_eq!(positions(&before), [(0.0, 0.0), (100.0, 0.0)]);
    }
}
