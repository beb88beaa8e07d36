//! A lookup table on a full grid. It is linear in each input, and holds its edge values outside the grid.

use serde::{Deserialize, Serialize};

use super::Terminal;
use crate::table::{Column, Table};

pub const MOST_INPUTS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// Each with its points in ascending order.
    pub inputs: Vec<Axis>,
    /// Each with a value for every point of the grid. The last input changes fastest.
    pub outputs: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub name: String,
    pub unit: Option<String>,
    pub values: Vec<f64>,
}

impl Map {
    pub(super) fn ports(&self) -> [Vec<Terminal>; 2] {
        let port =
            |Axis { name, unit, .. }: &Axis| Terminal { name: name.clone(), unit: unit.clone(), is_difference: false };
        [&self.inputs, &self.outputs].map(|axes| axes.iter().map(port).collect())
    }

    /// How many points the grid has.
    pub fn size(&self) -> usize {
        self.inputs.iter().map(|axis| axis.values.len()).fold(1, usize::saturating_mul)
    }

    /// The inputs at the grid's point of this number.
    pub fn point(&self, mut number: usize) -> Vec<f64> {
        let mut point = vec![0.0; self.inputs.len()];
        for (value, Axis { values, .. }) in point.iter_mut().zip(&self.inputs).rev() {
            (*value, number) = (values[number % values.len()], number / values.len());
        }
        point
    }

    /// Calls `take` with the number and the weight of each point of the grid that counts at `inputs`.
    #[inline]
    pub fn corners(&self, inputs: &[f64], mut take: impl FnMut(usize, f64)) {
        let (mut corners, mut count) = ([(0, 1.0); 1 << MOST_INPUTS], 1);
        for (Axis { values, .. }, &input) in self.inputs.iter().zip(inputs) {
            let below = values.partition_point(|value| *value <= input).saturating_sub(1);
            let part = values.get(below + 1).map_or(0.0, |above| (input - values[below]) / (above - values[below]));
            corners[..count].iter_mut().for_each(|(number, _)| *number = *number * values.len() + below);
            if part > 0.0 {
                for index in 0..count {
                    let (number, weight) = corners[index];
                    (corners[index].1, corners[count + index]) = (weight * (1.0 - part), (number + 1, weight * part));
                }
                count *= 2;
            }
        }
        corners[..count].iter().for_each(|&(number, weight)| take(number, weight));
    }

    /// Fills in all outputs. An input that is NaN makes them NaN.
    pub fn look_up(&self, inputs: &[f64], outputs: &mut [f64]) {
        outputs.fill(if inputs.iter().any(|input| input.is_nan()) { f64::NAN } else { 0.0 });
        self.corners(inputs, |number, weight| {
            outputs.iter_mut().zip(&self.outputs).for_each(|(sum, output)| *sum += weight * output.values[number]);
        });
    }

    /// One row for each point, with the units in the titles.
    pub fn table(&self) -> Table {
        let title =
            |axis: &Axis| axis.unit.as_ref().map_or(axis.name.clone(), |unit| format!("{} [{unit}]", axis.name));
        let inputs = self.inputs.iter().enumerate().map(|(input, axis)| {
            Column::real(title(axis), (0..self.size()).map(|number| self.point(number)[input]).collect())
        });
        let outputs = self.outputs.iter().map(|output| Column::real(title(output), output.values.clone()));
        Table { columns: inputs.chain(outputs).collect(), ..Table::default() }
    }
}
