//! Brings two signals that are added, subtracted or compared to the left one's unit.

use super::program::{Binary, Instruction, Program, Unary};
use super::{EvaluationError, Expression, Part, Reducer};
use crate::workflow::{Measure, Scale};

/// The declared unit of a value. One that has been multiplied or divided has none.
#[derive(Clone, Debug, Default)]
pub struct Quantity {
    pub measure: Measure,
    /// So it has no zero of its own: a difference of 1 degC is 1 K.
    pub is_difference: bool,
}

impl Quantity {
    pub fn of(unit: Option<&String>) -> Self {
        Self { measure: Measure::of_text(unit.cloned()), is_difference: false }
    }
}

/// `expression` with the conversions in it and its own unit, given that of each variable and each term from elsewhere.
pub(super) fn converted<'a>(
    expression: &Expression,
    variables: &[Quantity],
    mut elsewhere: impl Iterator<Item = &'a Quantity>,
) -> Result<(Expression, Quantity), EvaluationError> {
    let (mut expression, mut parts) = (expression.clone(), Vec::new());
    for part in &mut expression.parts {
        let unit = match part {
            Part::Kpi(program) => convert(program, variables, &parts)?,
            Part::Elsewhere(..) => elsewhere.next().cloned().unwrap_or_default(),
            Part::Rate(program) => convert(program, variables, &parts).map(|_| Quantity::default())?,
            Part::Reduction(reduction) => {
                for program in reduction.filter.iter_mut().chain([&mut reduction.parameter]) {
                    convert(program, variables, &parts)?;
                }
                let unit = convert(&mut reduction.argument, variables, &parts)?;
                let is_difference = unit.is_difference || reduction.reducer == Reducer::Std;
                if reduction.reducer.keeps_unit() { Quantity { is_difference, ..unit } } else { Quantity::default() }
            }
        };
        parts.push(unit);
    }
    convert(&mut expression.result, variables, &parts).map(|unit| (expression, unit))
}

/// Gives the unit of the program's value.
pub(super) fn convert(
    program: &mut Program,
    variables: &[Quantity],
    parts: &[Quantity],
) -> Result<Quantity, EvaluationError> {
    use Binary::*;
    let mut stack: Vec<Quantity> = Vec::new();
    for step in std::mem::take(&mut program.0) {
        let mut pop = || stack.pop().unwrap_or_default();
        let unit = match step {
            Instruction::Number(_) => Quantity::default(),
            Instruction::Variable(index) => variables[index].clone(),
            Instruction::Part(index) => parts[index].clone(),
            Instruction::Unary(Unary::Negate | Unary::Abs) => pop(),
            Instruction::Unary(_) => (pop(), Quantity::default()).1,
            Instruction::Binary(Multiply | Divide | Power | And | Or) => (pop(), pop(), Quantity::default()).2,
            Instruction::Binary(_) | Instruction::If => {
                let (right, left) = (pop(), pop());
                let scale = conversion(&left, &right, step == Instruction::Binary(Add))?;
                program.0.extend((scale != Scale::IDENTITY).then_some(Instruction::Unary(Unary::Convert(scale))));
                let are_absolute =
                    [&left, &right].iter().all(|side| side.measure.text.is_some() && !side.is_difference);
                let kept = if left.measure.text.is_some() { left } else { right.clone() };
                match step {
                    Instruction::If => (pop(), kept).1,
                    Instruction::Binary(Subtract) if are_absolute => Quantity { is_difference: true, ..kept },
                    Instruction::Binary(Add | Subtract | Min | Max) => kept,
                    _ => Quantity::default(),
                }
            }
        };
        stack.push(unit);
        program.0.push(step);
    }
    Ok(stack.pop().unwrap_or_default())
}

fn conversion(left: &Quantity, right: &Quantity, is_sum: bool) -> Result<Scale, EvaluationError> {
    let refusal =
        |cause: String| EvaluationError::Units { units: format!("{} and {}", left.measure, right.measure), cause };
    let scale =
        right.measure.conversion(&left.measure).map_err(|error| refusal(error.to_string()))?.unwrap_or(Scale::IDENTITY);
    match scale.offset {
        0.0 => Ok(scale),
        _ if right.is_difference => Ok(Scale { offset: 0.0, ..scale }),
        _ if is_sum || left.is_difference => {
            Err(refusal("their zeros differ, and the right one may be a difference or not".into()))
        }
        _ => Ok(scale),
    }
}
