//! Plots with two axes: lines, histograms, and a scatter with its Pareto front.

use super::scale::Scale;
use super::{Chart, Shape, Tone};
use crate::page::coordinate;
use crate::words::number;

/// With more points than this, dots would hide a line.
const MOST_DOTS: usize = 30;
/// A spot nearer than this to the last numbered one, in percent, is named only on pointing at it.
const LABEL_ROOM: f64 = 4.0;

/// One series.
pub struct Line {
    /// For the legend, which leaves out an empty one.
    pub name: String,
    /// Its colour.
    pub tone: Tone,
    /// Each as `[x, y]`.
    pub points: Vec<[f64; 2]>,
    /// One for each point, or none.
    pub intervals: Vec<[f64; 2]>,
}

/// One point of a scatter.
pub struct Spot {
    /// Its name.
    pub label: String,
    /// Its cost.
    pub x: f64,
    /// Its quality.
    pub y: f64,
    /// Of `y`.
    pub interval: Option<[f64; 2]>,
    /// Whether no other beats it on both.
    pub on_front: bool,
}

/// Points, each with its name.
type Dots = Vec<(String, [f64; 2])>;

struct Plane {
    across: Scale,
    up: Scale,
    shapes: Vec<Shape>,
}

impl Plane {
    fn at(&self, [x, y]: [f64; 2]) -> (f64, f64) {
        (self.across.x(x), self.up.y(y))
    }

    fn path(&mut self, points: impl Iterator<Item = [f64; 2]>, tone: Tone) {
        let points = points.map(|it| self.at(it)).collect();
        self.shapes.push(Shape::Path { points, tone });
    }

    fn dot(&mut self, point: [f64; 2], interval: Option<[f64; 2]>, name: &str, tone: Tone) {
        let ends = interval.map(|ends| ends.map(|end| self.at([point[0], end])));
        self.shapes
            .extend(ends.map(|[from, to]| Shape::Stroke { from, to, tone }));
        let (x, y) = self.at(point);
        let tip = format!("{name} ({}, {})", number(point[0], 3), number(point[1], 3));
        self.shapes.push(Shape::Dot {
            x,
            y,
            radius: 4.0,
            tone,
            tip,
        });
    }

    fn chart<'a>(self, labels: [&str; 2], legend: impl Iterator<Item = (&'a str, Tone)>) -> Chart {
        Chart {
            x_label: labels[0].to_owned(),
            y_label: labels[1].to_owned(),
            x_marks: self.across.marks(),
            y_marks: self.up.marks(),
            legend: legend
                .filter(|it| !it.0.is_empty())
                .map(|(name, tone)| (name.to_owned(), tone))
                .collect(),
            rows: Vec::new(),
            shapes: self.shapes,
        }
    }
}

/// Each gives `None` if there is nothing to draw.
impl Chart {
    /// Lines, on an upright axis that holds 0.
    pub fn lines(x_label: &str, y_label: &str, lines: &[Line]) -> Option<Self> {
        let points = || lines.iter().flat_map(|it| &it.points);
        points().next()?;
        let ends = lines.iter().flat_map(|it| &it.intervals).flatten().copied();
        let mut plane = Plane {
            across: Scale::around(points().map(|it| it[0])),
            up: Scale::covering(points().map(|it| it[1]).chain(ends)),
            shapes: Vec::new(),
        };
        for line in lines {
            plane.path(line.points.iter().copied(), line.tone);
            let is_dotted = !line.intervals.is_empty()
                || (line.points.len() <= MOST_DOTS && line.tone != Tone::Muted);
            for (index, &point) in line.points.iter().enumerate().filter(|_| is_dotted) {
                plane.dot(
                    point,
                    line.intervals.get(index).copied(),
                    &line.name,
                    line.tone,
                );
            }
        }
        Some(plane.chart(
            [x_label, y_label],
            lines.iter().map(|it| (&*it.name, it.tone)),
        ))
    }

    /// Named points, in one colour for each of the named `groups`.
    pub fn dots(x_label: &str, y_label: &str, groups: &[(&str, Dots)]) -> Option<Self> {
        let points = || groups.iter().flat_map(|group| &group.1).map(|dot| dot.1);
        points().next()?;
        let mut plane = Plane {
            across: Scale::covering(points().map(|[x, _]| x)),
            up: Scale::covering(points().map(|[_, y]| y)),
            shapes: Vec::new(),
        };
        let toned = || groups.iter().zip((0..).map(Tone::nth));
        for ((_, dots), tone) in toned() {
            dots.iter()
                .for_each(|(name, point)| plane.dot(*point, None, name, tone));
        }
        Some(plane.chart(
            [x_label, y_label],
            toned().map(|(group, tone)| (group.0, tone)),
        ))
    }

    /// The percentages of two groups in equal bins from 0 to 1, side by side.
    pub fn histograms(x_label: &str, groups: [(&str, &[usize]); 2]) -> Option<Self> {
        groups[0].1.first()?;
        let shares = groups.map(|(_, counts)| {
            let total = counts.iter().sum::<usize>().max(1) as f64;
            Vec::from_iter(counts.iter().map(|&it| 100.0 * it as f64 / total))
        });
        let up = Scale::covering(shares.iter().flatten().copied());
        let (tones, mut shapes) = ([Tone::Second, Tone::Main], Vec::new());
        for (side, shares) in shares.iter().enumerate() {
            let bin = 100.0 / shares.len() as f64;
            shapes.extend(shares.iter().enumerate().map(|(index, &share)| Shape::Bar {
                x: coordinate(bin * (index as f64 + 0.1 + 0.4 * side as f64)),
                y: up.y(share),
                width: coordinate(0.4 * bin),
                height: coordinate(100.0 - up.y(share)),
                tone: tones[side],
            }));
        }
        let plane = Plane {
            across: Scale::covering([1.0].into_iter()),
            up,
            shapes,
        };
        Some(plane.chart(
            [x_label, "% of the arm"],
            groups.map(|it| it.0).into_iter().zip(tones),
        ))
    }

    /// Quality (`y`) against cost (`x`). The spots on the front are joined, and numbered from the cheapest.
    pub fn scatter(x_label: &str, y_label: &str, spots: &[Spot]) -> Option<Self> {
        spots.first()?;
        let mut front: Vec<_> = spots.iter().filter(|it| it.on_front).collect();
        front.sort_by(|a, b| a.x.total_cmp(&b.x));
        let ends = front.iter().filter_map(|it| it.interval).flatten();
        let mut plane = Plane {
            across: Scale::around(spots.iter().map(|it| it.x)),
            up: Scale::around(spots.iter().map(|it| it.y).chain(ends)),
            shapes: Vec::new(),
        };
        let stairs = front
            .windows(2)
            .flat_map(|it| [[it[1].x, it[0].y], [it[1].x, it[1].y]]);
        plane.path(
            front
                .first()
                .map(|it| [it.x, it.y])
                .into_iter()
                .chain(stairs),
            Tone::Main,
        );
        for spot in spots.iter().filter(|it| !it.on_front) {
            plane.dot([spot.x, spot.y], None, &spot.label, Tone::Muted);
        }
        let (mut names, mut last) = (Vec::new(), None::<(f64, f64)>);
        for spot in front {
            plane.dot([spot.x, spot.y], spot.interval, &spot.label, Tone::Main);
            let (x, y) = plane.at([spot.x, spot.y]);
            if last.is_some_and(|it| (x - it.0).abs().max((y - it.1).abs()) < LABEL_ROOM) {
                continue;
            }
            let nth = names.len() + 1;
            last = Some((x, y));
            plane.shapes.push(Shape::Label {
                x,
                y,
                text: format!("{nth}"),
            });
            names.push(format!("{nth}: {}", spot.label));
        }
        Some(plane.chart(
            [x_label, y_label],
            names.iter().map(|it| (&**it, Tone::Main)),
        ))
    }
}
