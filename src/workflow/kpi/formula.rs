//! Arithmetic on the values of one instant, for `until` and for modules of formulas.

use super::program::{Instruction, Program, Unary, Values};
use super::{Inference, Quantity, UnitError};
use crate::workflow::Measure;

#[derive(Clone, Debug)]
pub struct Formula {
    variables: Vec<String>,
    /// By their places, the units of those variables that a name does not describe.
    pub defined: Vec<(usize, Measure)>,
    program: Program,
    values: Values,
    stack: Vec<f64>,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        (&self.variables, &self.program) == (&other.variables, &other.program)
    }
}

impl Formula {
    pub(super) fn new(variables: Vec<String>, program: Program) -> Self {
        Self { variables, defined: Vec::new(), program, values: Values::default(), stack: Vec::new() }
    }

    /// Each once, in order of appearance.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Puts in its conversions, given the unit in each variable's header.
    pub fn convert(&mut self, variables: &[Quantity]) -> Result<(), UnitError> {
        let mut variables = variables.to_vec();
        self.defined.iter().for_each(|(at, measure)| variables[*at] = variables[*at].clone().refined_by(measure));
        self.convert_to(&variables, &Measure::default(), &mut Inference::default()).map(drop)
    }

    /// Puts in its conversions, also that to `unit` if that has a name. Gives the unit of the result.
    pub fn convert_to(
        &mut self,
        variables: &[Quantity],
        unit: &Measure,
        inference: &mut Inference,
    ) -> Result<Quantity, UnitError> {
        inference.whole(&mut self.program, unit, variables, &[])
    }

    /// Equal but for the digits that an exporter drops from a unit's definition.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_near = |a: f64, b: f64| (a - b).abs() <= 1e-6 * a.abs();
        let is_like = |pair: (&Instruction, &Instruction)| match pair {
            (Instruction::Unary(Unary::Convert(a)), Instruction::Unary(Unary::Convert(b))) => {
                is_near(a.factor, b.factor) && is_near(a.offset, b.offset)
            }
            (own, other) => own == other,
        };
        self.program.0.len() == other.program.0.len() && self.program.0.iter().zip(&other.program.0).all(is_like)
    }

    /// NaN where it has no finite value.
    #[inline]
    pub fn value(&mut self, variables: impl Iterator<Item = f64>) -> f64 {
        self.values.variables.clear();
        self.values.variables.extend(variables);
        self.program.run(&mut self.stack, &self.values)
    }
}
