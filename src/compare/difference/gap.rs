//! One output's difference between two versions, and the rows in which new difference arises.

use crate::table::{Column, Header, Kind};

pub struct Gap<'a> {
    pub header: &'a Header,
    /// Updated minus reference, row by row.
    pub values: Vec<f64>,
    /// The first row that differs.
    pub first: usize,
    /// The row that differs most.
    pub largest: usize,
    /// The most that rounding accounts for.
    rounding: f64,
}

impl<'a> Gap<'a> {
    /// `None` when the two columns agree to within rounding.
    pub fn between(reference: &'a Column, updated: &Column) -> Option<Self> {
        let (before, after) = (reference.numbers(), updated.numbers());
        let rounding = if reference.header.kind == Kind::Real { rounding(&before).max(rounding(&after)) } else { 0.0 };
        let rounding = rounding.min(1e-6 * size(&before));
        let cells = reference.cells.iter().zip(&updated.cells);
        let values: Vec<f64> = (cells.zip(before.iter().zip(after.iter())))
            .map(|((old, new), (before, after))| match reference.header.kind {
                kind if kind == updated.header.kind && old.to_bits() == new.to_bits() => 0.0,
                Kind::Text => 1.0,
                _ => after - before,
            })
            .collect();
        let first = values.iter().position(|value| value.is_nan() || value.abs() > rounding)?;
        let largest = (first..values.len()).rev().max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs()))?;
        Some(Self { header: &reference.header, values, first, largest, rounding })
    }

    /// For each way in which the output might remember a difference, the rows where its memory does not account for
    /// what is seen. It may forget at once, keep it like an integrator, or let it fade like a linear lag.
    pub fn arisings(&self) -> Vec<Vec<bool>> {
        let arising = |kept: f64| {
            let earlier = std::iter::once(&0.0).chain(&self.values);
            let new = self.values.iter().zip(earlier).map(|(now, earlier)| now - kept * earlier);
            new.map(|new| new.is_nan() || new.abs() > self.rounding).collect()
        };
        [0.0, 1.0].into_iter().chain(self.fading()).map(arising).collect()
    }

    /// The commonest ratio of one row's difference to the last, among those that shrink it.
    fn fading(&self) -> Option<f64> {
        let clear = self.values[self.largest].abs() / 1000.0;
        let pairs = self.values.windows(2).filter(|pair| pair[0].abs() > clear);
        let mut ratios: Vec<f64> = pairs.map(|pair| pair[1] / pair[0]).filter(|r| (1e-9..1.0).contains(r)).collect();
        ratios.sort_by(f64::total_cmp);
        let length = (ratios.len() / 10).max(5);
        let spread = |window: &[f64]| window[length - 1] - window[0];
        ratios.windows(length).min_by(|a, b| spread(a).total_cmp(&spread(b))).map(|window| window[length / 2])
    }
}

fn size(values: &[f64]) -> f64 {
    values.iter().filter(|value| value.is_finite()).fold(0.0, |size, value| value.abs().max(size))
}

/// Many exporters compute in single precision, and pass the result on as a double.
fn rounding(values: &[f64]) -> f64 {
    let single = values.iter().all(|&value| f64::from(value as f32) == value);
    let fills_single = values.iter().any(|&value| value.fract() != 0.0 && (value as f32).to_bits() & 0xf != 0);
    size(values) * if single && fills_single { 4.0 * f64::from(f32::EPSILON) } else { 1e-11 }
}
