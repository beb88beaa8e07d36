//! Lines, bands and scattered points, in panels that share their horizontal axis.

use std::fmt::Write;

use super::axis::Axis;
use super::figure::{Figure, Ink};
use super::shape::{Anchor, Shape, widest};
use crate::table::Thinner;

/// The most points of one line that a page carries.
const MOST_POINTS: usize = 6000;

#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub x_label: String,
    /// Labels to show in place of numbers, such as dates. A chart that has them does not zoom.
    pub x_ticks: Vec<(f64, String)>,
    /// From the top down. The first is the tallest.
    pub panels: Vec<Panel>,
    /// Half the page's width.
    pub narrow: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub y_label: String,
    pub series: Vec<Series>,
}

impl Panel {
    pub fn new(y_label: impl Into<String>, series: Vec<Series>) -> Self {
        Self { y_label: y_label.into(), series }
    }
}

/// Points in one colour. A series without a name stays out of the legend, and a value that is not finite is a gap.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    ink: Ink,
    mark: Mark,
    points: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mark {
    Line,
    Broad,
    Dashed,
    Dots,
    Band,
}

impl Series {
    /// A line over ascending `x`, thinned so that its peaks survive.
    pub fn line(name: impl Into<String>, ink: Ink, x: &[f64], y: &[f64]) -> Self {
        let points = x.iter().zip(y).map(|(&x, &y)| [x, y]).collect();
        Self { name: name.into(), ink, mark: Mark::Line, points }.thinned(MOST_POINTS)
    }

    /// A line that still shows when another is drawn right on top of it.
    pub fn broad(name: impl Into<String>, ink: Ink, x: &[f64], y: &[f64]) -> Self {
        Self { mark: Mark::Broad, ..Self::line(name, ink, x, y) }
    }

    pub fn dashed(name: impl Into<String>, ink: Ink, x: &[f64], y: &[f64]) -> Self {
        Self { mark: Mark::Dashed, ..Self::line(name, ink, x, y) }
    }

    /// Points in any order. Of very many, those with the most extreme `y` are kept.
    pub fn dots(name: impl Into<String>, ink: Ink, x: &[f64], y: &[f64]) -> Self {
        Self { mark: Mark::Dots, ..Self::line(name, ink, x, y) }
    }

    /// The area between two lines.
    pub fn band(name: impl Into<String>, ink: Ink, x: &[f64], low: &[f64], high: &[f64]) -> Self {
        let mut band = Self { mark: Mark::Band, ..Self::line(name, ink, x, low) };
        band.points.extend(Self::line("", ink, x, high).points.into_iter().rev());
        band.points.retain(|point| point[1].is_finite());
        band
    }

    /// With about `most` points, among them its peaks.
    pub fn thinned(self, most: usize) -> Self {
        let mut thinner = Thinner::new(self.points.len() as u64, most);
        self.points.iter().for_each(|&[x, y]| thinner.push(x, y));
        let kept = thinner.finish();
        Self { points: kept.time.into_iter().zip(kept.value).map(Into::into).collect(), ..self }
    }

    /// The page's script reads the values back from the path, hence its three decimals.
    fn path(&self, x: &Axis, y: &Axis, [width, height]: [f64; 2]) -> Shape {
        let mut data = String::new();
        let mut lifted = true;
        for point in &self.points {
            let finite = point.iter().all(|value| value.is_finite());
            if finite {
                let (pen, dot) = if lifted || self.mark == Mark::Dots { ('M', "h0") } else { ('L', "") };
                let pixels = [x.place(point[0], [0.0, width]), y.place(point[1], [height, 0.0])];
                let [across, down] = pixels.map(|pixel| (pixel * 1e3).round() / 1e3);
                let _ = write!(data, "{pen}{across} {down}{dot}");
            }
            lifted = !finite;
        }
        let mark = match self.mark {
            Mark::Line => "line",
            Mark::Broad => "line broad",
            Mark::Dashed => "line dashed",
            Mark::Dots if self.points.len() > 100 => "dots cloud",
            Mark::Dots => "dots",
            Mark::Band => "band",
        };
        let path = Shape::new("path", format!("{mark} {}", self.ink.class())).set("d", data);
        if matches!(self.mark, Mark::Line | Mark::Broad | Mark::Dashed) {
            path.set("data-name", &self.name)
        } else {
            path
        }
    }
}

impl Lines {
    /// A chart of one panel.
    pub fn new(x_label: impl Into<String>, y_label: impl Into<String>, series: Vec<Series>) -> Self {
        Self { x_label: x_label.into(), panels: vec![Panel::new(y_label, series)], ..Self::default() }
    }

    pub fn narrow(self) -> Self {
        Self { narrow: true, ..self }
    }

    pub fn figure(&self, title: impl Into<String>) -> Figure {
        let mut figure = Figure::new(title, self.narrow);
        let all = || self.panels.iter().flat_map(|panel| &panel.series);
        if all().count() > 1 {
            all().for_each(|series| figure.add_to_legend(&series.name, series.ink.class()));
        }
        let has_dots = all().any(|series| series.mark == Mark::Dots);
        figure.zoom = self.x_ticks.is_empty() && !has_dots;

        let x =
            Axis::spanning(all().flat_map(|series| &series.points).map(|p| p[0]), if has_dots { 0.04 } else { 0.0 });
        let scales: Vec<(Axis, f64)> = (self.panels.iter().enumerate())
            .map(|(index, panel)| {
                let values = panel.series.iter().flat_map(|series| &series.points).map(|point| point[1]);
                (Axis::spanning(values, 0.05), if index == 0 { 180.0 } else { 100.0 })
            })
            .collect();
        let labels = scales.iter().flat_map(|(y, height)| y.ticks(height / 36.0)).map(|(_, label)| label);
        // Zooming lengthens the labels.
        let left = (widest(labels) + if figure.zoom { 26.0 } else { 12.0 }).max(44.0).round();
        let right = figure.width - 20.0;
        let x_ticks = if self.x_ticks.is_empty() { x.ticks((right - left) / 90.0) } else { self.x_ticks.clone() };

        let mut bottom = 0.0;
        for (index, (panel, &(y, height))) in self.panels.iter().zip(&scales).enumerate() {
            let top = bottom + 26.0;
            bottom = top + height;
            let mut marks = Vec::new();
            for (value, label) in y.ticks(height / 36.0) {
                let at = y.place(value, [bottom, top]);
                marks.push(Shape::line(if value == 0.0 { "rule" } else { "grid" }, [left, at], [right, at]));
                marks.push(Shape::text("", [left - 6.0, at], Anchor::End, label));
            }
            for (value, label) in &x_ticks {
                let at = x.place(*value, [left, right]);
                marks.push(Shape::line("grid", [at, top], [at, bottom]));
                if index + 1 == self.panels.len() {
                    marks.push(Shape::text("", [at, bottom + 12.0], Anchor::Middle, label));
                }
            }
            let paths = panel.series.iter().map(|series| series.path(&x, &y, [right - left, height])).collect();
            let area = Shape::new("svg", "area")
                .pixels([("x", left), ("y", top), ("width", right - left), ("height", height)])
                .holding(paths);
            let label = Shape::name("", [left, top - 10.0], Anchor::Start, &panel.y_label, right - left);
            let group = Shape::new("g", "panel")
                .set("data-x", format!("{:e} {:e}", x.low, x.high))
                .set("data-y", format!("{:e} {:e}", y.low, y.high));
            figure.shapes.push(group.holding(vec![Shape::new("g", "axes").holding(marks), area, label]));
        }
        let middle = [(left + right) / 2.0, bottom + 29.0];
        figure.shapes.push(Shape::name("", middle, Anchor::Middle, &self.x_label, right - left));
        figure.height = bottom + if self.x_label.is_empty() { 24.0 } else { 40.0 };
        figure
    }
}
