//! Arithmetic on the values of one instant, for `until` and for modules of formulas.

use super::program::{Program, Values};
use super::{EvaluationError, Quantity, units};

#[derive(Clone, Debug)]
pub struct Formula {
    variables: Vec<String>,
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
        Self { variables, program, values: Values::default(), stack: Vec::new() }
    }

    /// Each once, in order of appearance.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Converts what is added, subtracted or compared, given each variable's unit. Gives the result's.
    pub fn convert(&mut self, variables: &[Quantity]) -> Result<Quantity, EvaluationError> {
        units::convert(&mut self.program, variables, &[])
    }

    /// NaN where it has no finite value.
    #[inline]
    pub fn value(&mut self, variables: impl Iterator<Item = f64>) -> f64 {
        self.values.variables.clear();
        self.values.variables.extend(variables);
        self.program.run(&mut self.stack, &self.values)
    }
}
