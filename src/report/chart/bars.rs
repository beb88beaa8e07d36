//! Horizontal bars, which leave room for long names.

use super::axis::Axis;
use super::figure::{Figure, Ink};
use super::shape::{Anchor, Shape, widest};
use crate::words::significant;

#[derive(Clone, Debug, Default)]
pub struct Bars {
    pub x_label: String,
    /// A name and its bars, from the top down.
    pub rows: Vec<(String, Vec<Bar>)>,
    pub legend: Vec<(String, Ink)>,
    /// A named value, such as a threshold, drawn as a line across all rows.
    pub marker: Option<(String, f64)>,
    /// Half the page's width.
    pub narrow: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    pub value: f64,
    pub ink: Ink,
    /// Drawn as a whisker.
    pub interval: Option<[f64; 2]>,
    /// Written beside the bar.
    pub label: String,
}

impl Bar {
    pub fn new(value: f64, ink: Ink) -> Self {
        Self { value, ink, interval: None, label: significant(value, 3) }
    }
}

impl Bars {
    pub fn figure(&self, title: impl Into<String>) -> Figure {
        const THICKNESS: f64 = 15.0;
        let mut figure = Figure::new(title, self.narrow);
        self.legend.iter().for_each(|(name, ink)| figure.add_to_legend(name, ink.class()));
        let bars = || self.rows.iter().flat_map(|(_, bars)| bars);
        let values = bars().flat_map(|bar| bar.interval.into_iter().flatten().chain([bar.value]));
        let axis = Axis::spanning(values.chain([0.0]).chain(self.marker.as_ref().map(|marker| marker.1)), 0.0);
        let names = widest(self.rows.iter().map(|(name, _)| name)).min(figure.width * 0.36);
        let ends = [names + 12.0, figure.width - widest(bars().map(|bar| &bar.label)).min(150.0) - 12.0];
        let place = |value: f64| axis.place(if value.is_nan() { 0.0 } else { value }, ends);

        let top = if self.marker.is_some() { 22.0 } else { 6.0 };
        let mut bottom = top;
        let mut front = Vec::new();
        for (name, bars) in &self.rows {
            let middle = bottom + 4.0 + bars.len() as f64 * THICKNESS / 2.0;
            front.push(Shape::name("strong", [names + 2.0, middle], Anchor::End, name, names));
            for bar in bars {
                let middle = bottom + 4.0 + THICKNESS / 2.0;
                let class = format!("solid {}", bar.ink.class());
                front.push(Shape::rectangle(class, [place(0.0), middle - 6.5], [place(bar.value), middle + 6.5]));
                let mut end = place(bar.value.max(0.0));
                if let Some([low, high]) = bar.interval {
                    front.push(Shape::line("line dark", [place(low), middle], [place(high), middle]));
                    end = end.max(place(high));
                }
                front.push(Shape::text("", [end + 6.0, middle], Anchor::Start, &bar.label));
                bottom += THICKNESS;
            }
            bottom += 8.0;
        }
        figure.shapes = vertical_grid(&axis, ends, [top, bottom], &self.x_label);
        figure.shapes.extend(front);
        if let Some((name, value)) = &self.marker {
            figure.shapes.push(Shape::line("line dashed dark", [place(*value), top - 3.0], [place(*value), bottom]));
            let half = widest([name]) / 2.0;
            let across = place(*value).min(figure.width - half).max(half);
            figure.shapes.push(Shape::text("", [across, top - 12.0], Anchor::Middle, name));
        }
        figure.height = bottom + 40.0;
        figure
    }
}

/// The grid, the ticks and the label of a horizontal axis.
pub fn vertical_grid(axis: &Axis, ends: [f64; 2], [top, bottom]: [f64; 2], label: &str) -> Vec<Shape> {
    let length = ends[1] - ends[0];
    let spacing = widest(axis.ticks(length / 60.0).iter().map(|(_, label)| label)).max(36.0) + 14.0;
    let mut shapes =
        vec![Shape::name("", [ends[0] + length / 2.0, bottom + 29.0], Anchor::Middle, label, length + 80.0)];
    for (value, label) in axis.ticks(length / spacing) {
        let at = axis.place(value, ends);
        shapes.push(Shape::line(if value == 0.0 { "rule" } else { "grid" }, [at, top], [at, bottom]));
        shapes.push(Shape::text("", [at, bottom + 12.0], Anchor::Middle, label));
    }
    shapes
}
