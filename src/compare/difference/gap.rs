//! One output's difference between two versions, and the rows in which new difference arises.

use crate::compare::rounding::Rounding;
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
    /// `None` when the two columns agree to within rounding from `from_row` on.
    pub fn between(reference: &'a Column, updated: &Column, from_row: usize) -> Option<Self> {
        let (before, after) = (reference.numbers(), updated.numbers());
        let mut rounding = Rounding::default();
        before.iter().zip(after.iter()).for_each(|(before, after)| rounding.add([*before, *after]));
        let rounding = rounding.limit(reference.header.kind);
        let cells = reference.cells.iter().zip(&updated.cells);
        let values: Vec<f64> = (cells.zip(before.iter().zip(after.iter())))
            .map(|((old, new), (before, after))| match reference.header.kind {
                kind if kind == updated.header.kind && old.to_bits() == new.to_bits() => 0.0,
                Kind::Text => 1.0,
                _ => after - before,
            })
            .collect();
        let first = (from_row..values.len()).find(|&row| values[row].is_nan() || values[row].abs() > rounding)?;
        let largest = (first..values.len()).rev().max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs()))?;
        Some(Self { header: &reference.header, values, first, largest, rounding })
    }

    /// The rows whose difference is new, and not carried over from the row before. There is one list for each way
    /// of carrying it over: not at all, in full like an integrator, or fading like a linear lag.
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
