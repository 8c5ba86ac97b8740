//! An axis with round marks. Positions are percentages of its length.

use serde::Serialize;

use crate::page::coordinate;
use crate::words::number;

/// The most intervals between the marks of an axis that starts at a round value.
const INTERVALS: f64 = 4.0;
/// Multiples that keep the marks short.
const MULTIPLES: [(f64, &str); 4] = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];

/// A labelled value, with its place on a level and on an upright axis.
#[derive(Clone, Serialize)]
pub(super) struct Mark {
    pub(super) text: String,
    pub(super) x: f64,
    pub(super) y: f64,
}

pub(super) struct Scale {
    step: f64,
    lowest: i64,
    highest: i64,
}

impl Scale {
    /// An axis that holds 0 and every finite value.
    pub(super) fn covering(values: impl Iterator<Item = f64>) -> Self {
        Self::around(values.chain([0.0]))
    }

    /// An axis that need not hold 0. The step is 1, 2, 2.5 or 5 times a power of ten.
    pub(super) fn around(values: impl Iterator<Item = f64>) -> Self {
        let ends = values.filter(|it| it.is_finite()).map(|it| (it, it));
        let (low, high) = ends
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default();
        let least = (high / INTERVALS - low / INTERVALS).max(1e-4 * high.abs());
        let power = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 2.5, 5.0, 10.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|step| *step >= least && step.is_normal())
            .unwrap_or(1.0);
        let lowest = (low / step).floor() as i64;
        let highest = ((high / step).ceil() as i64).max(lowest + 1);
        Self {
            step,
            lowest,
            highest,
        }
    }

    /// From the left. An infinite value lies at an end.
    pub(super) fn x(&self, value: f64) -> f64 {
        self.place(value / self.step - self.lowest as f64)
    }

    /// From the top.
    pub(super) fn y(&self, value: f64) -> f64 {
        self.place(self.highest as f64 - value / self.step)
    }

    fn place(&self, steps: f64) -> f64 {
        let percent = 100.0 * steps / (self.highest - self.lowest) as f64;
        if percent.is_nan() {
            0.0
        } else {
            coordinate(percent.clamp(0.0, 100.0))
        }
    }

    pub(super) fn marks(&self) -> Vec<Mark> {
        let multiple = MULTIPLES.into_iter().find(|(size, _)| self.step >= *size);
        let (size, suffix) = multiple.unwrap_or((1.0, ""));
        let mark = |steps: i64| Mark {
            text: match steps {
                0 => "0".to_owned(),
                _ => number(steps as f64 * (self.step / size), 6) + suffix,
            },
            x: self.place((steps - self.lowest) as f64),
            y: self.place((self.highest - steps) as f64),
        };
        (self.lowest..=self.highest).map(mark).collect()
    }
}
