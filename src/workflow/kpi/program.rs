//! Arithmetic in postfix form, which runs without recursion or allocation.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Number(f64),
    Operand(usize),
    Unary(Unary),
    Binary(Binary),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program(pub Vec<Instruction>);

impl Program {
    pub fn operands(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|step| match step {
            Instruction::Operand(index) => Some(*index),
            _ => None,
        })
    }

    /// The result, or the first value on the way that is not finite: `1 / (1 / 0)` must not pass for 0.
    #[inline]
    pub fn run(&self, stack: &mut Vec<f64>, operand: impl Fn(usize) -> f64) -> f64 {
        if let [Instruction::Operand(index)] = self.0[..] {
            return operand(index);
        }
        stack.clear();
        let mut top = 0.0;
        for step in &self.0 {
            top = match *step {
                Instruction::Number(number) => {
                    stack.push(top);
                    number
                }
                Instruction::Operand(index) => {
                    stack.push(top);
                    operand(index)
                }
                Instruction::Unary(Unary::Negate) => -top,
                Instruction::Unary(Unary::Abs) => top.abs(),
                Instruction::Unary(Unary::Sqrt) => top.sqrt(),
                Instruction::Binary(operator) => operator.apply(stack.pop().unwrap_or(f64::NAN), top),
            };
            if !top.is_finite() {
                break;
            }
        }
        top
    }
}

impl Binary {
    #[inline]
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power if right == 2.0 => left * left,
            Self::Power => left.powf(right),
        }
    }
}
