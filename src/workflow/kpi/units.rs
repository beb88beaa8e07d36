//! Infers the unit of each value in an expression, and puts in the conversions.

use super::program::{Binary, Instruction, Program, Unary};
use super::quantity::{Join, Misfit, Quantity};
use super::{Expression, Part, Reducer, Reduction};
use crate::workflow::{Measure, Scale};

/// Two units that meet and do not fit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum UnitError {
    #[error(
        "it adds, subtracts or compares {left} and {right}, but {cause}; convert one by hand, or multiply it by 1 to \
         take its number as it is"
    )]
    Joined { left: String, right: String, cause: Misfit },
    #[error(
        "it gives {own} and is declared in {declared}, but {cause}; correct the unit, or multiply the value by 1 if \
         its number is in {declared} already"
    )]
    Declared { own: String, declared: String, cause: Misfit },
}

impl UnitError {
    /// Whether it is about a value that is declared in this unit.
    pub fn is_of(&self, unit: Option<&str>) -> bool {
        matches!(self, Self::Declared { declared, .. } if Some(declared.as_str()) == unit)
    }
}

/// What has been found on the way through an expression.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    /// The declared units that were taken as labels, though the value's own is another.
    pub doubts: Vec<UnitError>,
    /// The units in which it reads its written numbers and its signals without a unit, in order.
    pub assumed: Vec<Measure>,
    pub has_conversion: bool,
}

impl Expression {
    /// Gives its columns their units. `measure` gets the number of a term, and a column that this reads.
    pub fn set_measures(&mut self, measure: &dyn Fn(usize, &str) -> Measure) {
        self.measures = self.variables.iter().map(|column| measure(0, column)).collect();
        let terms =
            self.parts.iter_mut().filter_map(|it| if let Part::Elsewhere(_, term) = it { Some(term) } else { None });
        for (number, term) in terms.enumerate() {
            term.set_measures(&|_, column| measure(number, column));
        }
    }

    /// The units that [`Expression::set_measures`] has given to its variables.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Whether it gives the same value whatever units its columns are in: it converts to its own, and has no number
    /// that is meant in theirs.
    pub fn suits_any_unit(&self) -> bool {
        let mut inference = Inference::default();
        let converts = self.unit.text.is_some() && self.infer(&mut inference).is_ok();
        converts && inference.assumed.is_empty() && inference.doubts.is_empty()
    }

    /// The unit of its value, for columns in those units.
    pub fn infer(&self, inference: &mut Inference) -> Result<Quantity, UnitError> {
        let terms: Vec<Quantity> = self.elsewhere().map(|(_, term)| term.infer(inference)).collect::<Result<_, _>>()?;
        let variables: Vec<Quantity> = self.measures.iter().map(Quantity::from).collect();
        Ok(inference.expression(self, &variables, terms.iter())?.1)
    }
}

impl Inference {
    /// `expression` with the conversions in it and its own unit, given that of each variable and each term from elsewhere.
    pub(super) fn expression<'a>(
        &mut self,
        expression: &Expression,
        variables: &[Quantity],
        mut elsewhere: impl Iterator<Item = &'a Quantity>,
    ) -> Result<(Expression, Quantity), UnitError> {
        let (mut expression, mut parts) = (expression.clone(), Vec::new());
        for part in &mut expression.parts {
            let quantity = match part {
                Part::Kpi(program, unit) => self.whole(program, unit, variables, &parts)?,
                Part::Elsewhere(..) => elsewhere.next().cloned().unwrap_or_default(),
                Part::Rate(program) => {
                    self.program(program, variables, &parts)?.into_difference().times(Quantity::seconds(), -1)
                }
                Part::Reduction(reduction) => self.reduction(reduction, variables, &parts)?,
            };
            parts.push(quantity);
        }
        let quantity = self.whole(&mut expression.result, &expression.unit, variables, &parts)?;
        Ok((expression, quantity))
    }

    fn reduction(
        &mut self,
        reduction: &mut Reduction,
        variables: &[Quantity],
        parts: &[Quantity],
    ) -> Result<Quantity, UnitError> {
        use Reducer::*;
        if let Some(filter) = &mut reduction.filter {
            self.program(filter, variables, parts)?;
        }
        let unit = if reduction.reducer == At { Measure::seconds() } else { Measure::default() };
        self.whole(&mut reduction.parameter, &unit, variables, parts)?;
        let argument = self.program(&mut reduction.argument, variables, parts)?;
        Ok(match reduction.reducer {
            Final | Initial | Min | Max | Mean | Rms | At | Percentile => argument,
            Std => argument.into_difference(),
            Integral => argument.times(Quantity::seconds(), 1),
            ArgMin | ArgMax | When | Last | Duration => Quantity::seconds(),
            Count => Quantity::Plain,
        })
    }

    /// A program whose value is to be in `unit`, if that has a name.
    pub(super) fn whole(
        &mut self,
        program: &mut Program,
        unit: &Measure,
        variables: &[Quantity],
        parts: &[Quantity],
    ) -> Result<Quantity, UnitError> {
        let quantity = self.program(program, variables, parts)?;
        let own = quantity.nominal();
        let error = |cause| UnitError::Declared { own: own.to_string(), declared: unit.to_string(), cause };
        let (scale, quantity, doubt) = quantity.declared(unit).map_err(error)?;
        self.doubts.extend(doubt.map(error));
        self.convert(program, program.0.len(), scale);
        Ok(quantity)
    }

    fn program(
        &mut self,
        program: &mut Program,
        variables: &[Quantity],
        parts: &[Quantity],
    ) -> Result<Quantity, UnitError> {
        use Binary::*;
        // Each with the place after the instructions that give it.
        let mut stack: Vec<(Quantity, usize)> = Vec::new();
        for step in std::mem::take(&mut program.0) {
            let mut pop = || stack.pop().unwrap_or_default();
            let quantity = match step {
                Instruction::Number(number) => Quantity::Number(Some(number)),
                Instruction::Variable(index) => variables[index].clone(),
                Instruction::Part(index) => parts[index].clone(),
                Instruction::Unary(operator) => self.unary(program, operator, pop().0),
                Instruction::Binary(operator) => {
                    let (right, left) = (pop(), pop());
                    match operator {
                        Add => self.join(program, [left, right], Join::Sum)?,
                        Subtract => self.join(program, [left, right], Join::Difference)?,
                        Min | Max => self.join(program, [left, right], Join::Choice)?,
                        Multiply | Divide => {
                            self.note([&left.0, &right.0]);
                            left.0.times(right.0, if operator == Multiply { 1 } else { -1 })
                        }
                        Power => match right.0 {
                            Quantity::Number(Some(exponent)) if left.0.clone().into_ratio().0 == Scale::IDENTITY => {
                                left.0.power(exponent)
                            }
                            _ => {
                                [right, left].into_iter().for_each(|(own, end)| self.take_number(program, own, end));
                                Quantity::Unknown
                            }
                        },
                        And | Or => Quantity::Plain,
                        Below | AtMost | Above | AtLeast | Equal | Unequal => {
                            self.join(program, [left, right], Join::Choice)?;
                            Quantity::Plain
                        }
                    }
                }
                Instruction::If => {
                    let (otherwise, chosen, _condition) = (pop(), pop(), pop());
                    self.join(program, [chosen, otherwise], Join::Choice)?
                }
            };
            program.0.push(step);
            stack.push((quantity, program.0.len()));
        }
        Ok(stack.pop().unwrap_or_default().0)
    }

    fn unary(&mut self, program: &mut Program, operator: Unary, argument: Quantity) -> Quantity {
        match (operator, argument) {
            (Unary::Not | Unary::Sign, _) => Quantity::Plain,
            (_, Quantity::Number(value)) => Quantity::Number(value.map(|value| operator.apply(value))),
            (Unary::Negate | Unary::Abs, argument) => argument,
            (Unary::Sqrt, argument) if argument.clone().into_ratio().0 == Scale::IDENTITY => argument.power(0.5),
            (_, argument) => {
                self.take_number(program, argument, program.0.len());
                Quantity::Unknown
            }
        }
    }

    /// For the argument of a function that has no use for a unit.
    fn take_number(&mut self, program: &mut Program, argument: Quantity, end: usize) {
        let (scale, argument) = argument.into_ratio();
        self.note([&argument, &Quantity::Unknown]);
        self.convert(program, end, scale);
    }

    fn join(
        &mut self,
        program: &mut Program,
        [left, right]: [(Quantity, usize); 2],
        join: Join,
    ) -> Result<Quantity, UnitError> {
        self.note([&left.0, &right.0]);
        let error = |cause| UnitError::Joined {
            left: left.0.nominal().to_string(),
            right: right.0.nominal().to_string(),
            cause,
        };
        let (scales, quantity) = left.0.clone().joined(right.0.clone(), join).map_err(error)?;
        self.convert(program, right.1, scales[1]);
        self.convert(program, left.1, scales[0]);
        Ok(quantity)
    }

    /// Notes the unit that a value without one meets. 0 is the same in all units without an offset.
    fn note(&mut self, pair: [&Quantity; 2]) {
        if let [own @ Quantity::Measured(_), bare @ (Quantity::Number(_) | Quantity::Unknown)]
        | [bare @ (Quantity::Number(_) | Quantity::Unknown), own @ Quantity::Measured(_)] = pair
        {
            let unit = own.clone().into_ratio().1.nominal();
            self.assumed.extend((*bare != Quantity::Number(Some(0.0)) || unit.may_have_offset()).then_some(unit));
        }
    }

    fn convert(&mut self, program: &mut Program, at: usize, scale: Scale) {
        if scale != Scale::IDENTITY {
            program.0.insert(at, Instruction::Unary(Unary::Convert(scale)));
            self.has_conversion = true;
        }
    }
}
