//! A matrix as a heat map: blue above zero, orange below, paler toward zero.

use super::figure::{Figure, Ink};
use super::shape::{Anchor, Shape, widest};
use crate::words::significant;

#[derive(Clone, Debug, Default)]
pub struct Matrix {
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    /// Row by row. A cell that is missing or not finite stays blank.
    pub values: Vec<Vec<f64>>,
    /// Half the page's width.
    pub narrow: bool,
}

impl Matrix {
    pub fn figure(&self, title: impl Into<String>) -> Figure {
        let mut figure = Figure::new(title, self.narrow);
        let finite = || self.values.iter().flatten().filter(|value| value.is_finite());
        let largest = finite().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        for (ink, sign) in [(Ink::Blue, 1.0), (Ink::Orange, -1.0)] {
            if finite().any(|value| value * sign > 0.0) {
                figure.add_to_legend(&significant(largest * sign, 3), ink.class());
            }
        }
        let names = widest(&self.rows).min(figure.width * 0.36);
        let heads = widest(&self.columns).min(190.0);
        let room = figure.width - names - 8.0;
        let upright = (heads + 8.0) * self.columns.len() as f64 <= room;
        // A slanted head reaches up and to the right by 0.71 of its length.
        let (top, overhang) = if upright { (24.0, 0.0) } else { (heads * 0.71 + 16.0, heads * 0.6) };
        let width = ((room - overhang) / self.columns.len().max(1) as f64).min(if upright {
            heads.max(62.0) + 8.0
        } else {
            70.0
        });
        let height = width.clamp(13.0, 22.0);

        let stride = (16.0 / width).ceil() as usize;
        for (column, name) in self.columns.iter().enumerate().step_by(stride.max(1)) {
            let at = [names + 8.0 + width * (column as f64 + 0.5), top - 9.0];
            figure.shapes.push(if upright {
                Shape::name("strong", at, Anchor::Middle, name, heads)
            } else {
                Shape::name("strong", at, Anchor::Start, name, heads)
                    .set("transform", format!("rotate(-45 {:.1} {:.1})", at[0], at[1]))
            });
        }
        for (row, (name, values)) in self.rows.iter().zip(&self.values).enumerate() {
            let y = top + height * row as f64;
            figure.shapes.push(Shape::name("strong", [names + 2.0, y + height / 2.0], Anchor::End, name, names));
            let cells = self.columns.iter().zip(values).enumerate();
            for (column, (head, &value)) in cells.filter(|(_, (_, value))| value.is_finite()) {
                let x = names + 8.0 + width * column as f64;
                let strength = if value == 0.0 { 0.0 } else { value.abs() / largest };
                let class = if value < 0.0 { "solid orange" } else { "solid blue" };
                let cell = Shape::rectangle(class, [x, y], [x + width - 1.0, y + height - 1.0])
                    .set("opacity", format!("{:.2}", 0.04 + 0.96 * strength));
                figure.shapes.push(cell.tip(format!("{name}, {head}: {}", significant(value, 4))));
                let label = significant(value, 2);
                if widest([&label]) + 2.0 <= width {
                    let class = if strength > 0.6 { "inverse" } else { "strong" };
                    figure.shapes.push(Shape::text(class, [x + width / 2.0, y + height / 2.0], Anchor::Middle, label));
                }
            }
        }
        figure.height = top + height * self.rows.len() as f64 + 4.0;
        figure
    }
}
