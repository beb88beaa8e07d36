//! A change as the sum of its parts, each bar starting where the last one ended.

use super::axis::Axis;
use super::bars::vertical_grid;
use super::figure::{Figure, Ink};
use super::shape::{Anchor, Shape, widest};
use crate::report::wording::signed;

#[derive(Clone, Debug, Default)]
pub struct Waterfall {
    pub x_label: String,
    pub parts: Vec<(String, f64, Ink)>,
    /// The name and size of the whole change, drawn last and from zero.
    pub total: (String, f64),
    /// The change that is tolerated either way, drawn as a band.
    pub tolerance: f64,
    /// How far meaningless changes move the result either way, drawn as another band.
    pub scatter: Option<f64>,
}

impl Waterfall {
    pub fn figure(&self, title: impl Into<String>) -> Figure {
        const ROW: f64 = 28.0;
        const TOP: f64 = 6.0;
        let mut figure = Figure::new(title, true);
        let mut level = 0.0;
        let mut bars = Vec::new();
        for (name, change, ink) in &self.parts {
            bars.push((name, level, *change, *ink));
            level += change;
        }
        bars.push((&self.total.0, 0.0, self.total.1, Ink::Dark));
        bars.retain(|(_, from, change, _)| (from + change).is_finite());

        let widest_band = self.tolerance.max(self.scatter.unwrap_or_default());
        let reached = bars.iter().map(|(_, from, change, _)| from + change);
        let axis = Axis::spanning(reached.chain([-widest_band, widest_band]), 0.04);
        let names = widest(bars.iter().map(|bar| bar.0)).min(150.0);
        let ends = [names + 12.0, figure.width - widest(bars.iter().map(|bar| signed(bar.2))) - 16.0];
        let place = |value: f64| axis.place(value, ends);
        let bottom = TOP + ROW * bars.len() as f64;

        figure.shapes = vertical_grid(&axis, ends, [TOP, bottom], &self.x_label);
        if let Some(scatter) = self.scatter {
            let band = Shape::rectangle("band purple", [place(-scatter), TOP], [place(scatter), bottom]);
            figure.shapes.push(band.tip("Within the system's scatter"));
            figure.add_to_legend("tolerance", Ink::Green.class());
            figure.add_to_legend("scatter", Ink::Purple.class());
        }
        let band = Shape::rectangle("band green", [place(-self.tolerance), TOP], [place(self.tolerance), bottom]);
        figure.shapes.push(band.tip("Within tolerance"));
        for (row, &(name, from, change, ink)) in bars.iter().enumerate() {
            let (middle, end) = (TOP + ROW * (row as f64 + 0.5), place(from + change));
            if row + 1 < bars.len() {
                figure.shapes.push(Shape::line("rule", [end, middle], [end, middle + ROW]));
            }
            figure.shapes.extend([
                Shape::name("strong", [names + 2.0, middle], Anchor::End, name, names),
                Shape::rectangle(format!("solid {}", ink.class()), [place(from), middle - 9.0], [end, middle + 9.0]),
                Shape::text("strong", [figure.width - 2.0, middle], Anchor::End, signed(change)),
            ]);
        }
        figure.height = bottom + 40.0;
        figure
    }
}
