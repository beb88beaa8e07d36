//! Arithmetic in postfix form, which runs without recursion or allocation. True is 1.

use crate::workflow::Scale;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Negate,
    Not,
    Abs,
    Sqrt,
    Exp,
    Log,
    Log10,
    Sign,
    Convert(Scale),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Below,
    AtMost,
    Above,
    AtLeast,
    Equal,
    Unequal,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Number(f64),
    /// By its place among the expression's variables.
    Variable(usize),
    /// By its place among the expression's parts.
    Part(usize),
    Unary(Unary),
    Binary(Binary),
    /// Takes a condition and two values.
    If,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program(pub Vec<Instruction>);

/// What a program reads.
#[derive(Clone, Debug, Default)]
pub struct Values {
    pub variables: Vec<f64>,
    pub parts: Vec<f64>,
}

impl Program {
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|step| if let Instruction::Variable(index) = step { Some(*index) } else { None })
    }

    pub fn parts(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|step| if let Instruction::Part(index) = step { Some(*index) } else { None })
    }

    /// Its value, if it reads nothing.
    pub fn constant(&self) -> Option<f64> {
        self.variables().chain(self.parts()).next().is_none().then(|| self.run(&mut Vec::new(), &Values::default()))
    }

    /// NaN if a value that it needs is not finite: `1 / (1 / 0)` must not pass for 0.
    #[inline(always)]
    pub fn run(&self, stack: &mut Vec<f64>, values: &Values) -> f64 {
        match self.0.as_slice() {
            &[Instruction::Variable(index)] if values.variables[index].is_finite() => values.variables[index],
            _ => self.interpret(stack, values),
        }
    }

    fn interpret(&self, stack: &mut Vec<f64>, values: &Values) -> f64 {
        stack.clear();
        let mut top = 0.0;
        for step in &self.0 {
            if matches!(step, Instruction::Number(_) | Instruction::Variable(_) | Instruction::Part(_)) {
                stack.push(top);
            }
            let mut pop = || stack.pop().unwrap_or(f64::NAN);
            top = match *step {
                Instruction::Number(number) => number,
                Instruction::Variable(index) => values.variables[index],
                Instruction::Part(index) => values.parts[index],
                Instruction::Unary(operator) => operator.apply(top),
                Instruction::Binary(operator) => operator.apply(pop(), top),
                Instruction::If => match (pop(), pop()) {
                    (_, condition) if condition.is_nan() => f64::NAN,
                    (_, 0.0) => top,
                    (chosen, _) => chosen,
                },
            };
            if !top.is_finite() {
                top = f64::NAN;
            }
        }
        top
    }
}

impl Unary {
    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        match self {
            _ if value.is_nan() => value,
            Self::Negate => -value,
            Self::Not => f64::from(value == 0.0),
            Self::Abs => value.abs(),
            Self::Sqrt => value.sqrt(),
            Self::Exp => value.exp(),
            Self::Log => value.ln(),
            Self::Log10 => value.log10(),
            Self::Sign => f64::from(value > 0.0) - f64::from(value < 0.0),
            Self::Convert(scale) => scale.apply(value),
        }
    }
}

impl Binary {
    #[inline]
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            // So that `x > 0 and log(x) > 1` has a value everywhere.
            Self::And if left == 0.0 => 0.0,
            Self::Or if left.abs() > 0.0 => 1.0,
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power if right == 2.0 => left * left,
            Self::Power => left.powf(right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Below => f64::from(left < right),
            Self::AtMost => f64::from(left <= right),
            Self::Above => f64::from(left > right),
            Self::AtLeast => f64::from(left >= right),
            Self::Equal => f64::from(left == right),
            Self::Unequal => f64::from(left != right),
            Self::And | Self::Or => f64::from(right != 0.0),
        }
    }
}
