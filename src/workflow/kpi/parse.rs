//! Recursive descent from an expression's text to its programs.

use std::mem;

use indexmap::IndexSet;

use super::program::{Binary, Instruction, Program, Unary};
use super::tokens::{self, Located, Token};
use super::{Expression, ExpressionError, Reducer, Reduction};
use crate::words;

/// How deep brackets, functions, signs and powers may nest.
pub const MAX_DEPTH: usize = 100;

const FUNCTIONS: [&str; 10] = ["final", "initial", "min", "max", "mean", "rms", "integral", "at", "abs", "sqrt"];

type Parsed<T = ()> = Result<T, ExpressionError>;

/// Where the parser stands, which decides what may be written.
#[derive(Clone, Copy, PartialEq)]
enum Context<'a> {
    Outside,
    InReducer(&'a str),
    TimeOfAt,
}

struct Parser<'a> {
    text: &'a str,
    ahead: Located<'a>,
    context: Context<'a>,
    depth: usize,
    instructions: Vec<Instruction>,
    variables: IndexSet<String>,
    reductions: Vec<Reduction>,
}

impl Expression {
    pub fn parse(text: &str) -> Parsed<Self> {
        let mut parser = Parser {
            text,
            ahead: tokens::next(text, 0)?,
            context: Context::Outside,
            depth: 0,
            instructions: Vec::new(),
            variables: IndexSet::new(),
            reductions: Vec::new(),
        };
        let result = parser.program(Context::Outside)?;
        if parser.ahead.token != Token::End {
            return Err(parser.unexpected("an operator"));
        }
        if parser.variables.is_empty() {
            let message = "it reads no variable, so no update can move it; try `final(module.output)`";
            return Err(ExpressionError::at(0, message));
        }
        let variables = parser.variables.into_iter().collect();
        Ok(Self { text: text.to_owned(), variables, reductions: parser.reductions, result })
    }
}

impl TryFrom<String> for Expression {
    type Error = ExpressionError;

    fn try_from(text: String) -> Result<Self, ExpressionError> {
        Self::parse(&text)
    }
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Parsed<Located<'a>> {
        let next = tokens::next(self.text, self.ahead.end)?;
        Ok(mem::replace(&mut self.ahead, next))
    }

    fn takes(&mut self, sign: char) -> Parsed<bool> {
        let found = self.ahead.token == Token::Sign(sign);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn unexpected(&self, expected: &str) -> ExpressionError {
        let Located { token, start, end } = self.ahead;
        let found = match token {
            Token::End => "the expression ends".to_owned(),
            Token::Sign(',') => "found a comma; decimals take a point, and only `at` has two arguments".to_owned(),
            _ => format!("found `{}`", self.text[start..end].trim_matches('`')),
        };
        ExpressionError::at(start, format!("expected {expected}, but {found}"))
    }

    fn close(&mut self) -> Parsed<Located<'a>> {
        if self.ahead.token == Token::Sign(')') { self.advance() } else { Err(self.unexpected("`)`")) }
    }

    /// Parses a sum into a program of its own.
    fn program(&mut self, context: Context<'a>) -> Parsed<Program> {
        let outer_steps = mem::take(&mut self.instructions);
        let outer_place = mem::replace(&mut self.context, context);
        self.sum()?;
        self.context = outer_place;
        Ok(Program(mem::replace(&mut self.instructions, outer_steps)))
    }

    fn sum(&mut self) -> Parsed {
        self.chain(Self::product, [('+', Binary::Add), ('-', Binary::Subtract)])
    }

    fn product(&mut self) -> Parsed {
        self.chain(Self::factor, [('*', Binary::Multiply), ('/', Binary::Divide)])
    }

    fn chain(&mut self, operand: fn(&mut Self) -> Parsed, operators: [(char, Binary); 2]) -> Parsed {
        operand(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|(sign, _)| self.ahead.token == Token::Sign(*sign)) {
            self.advance()?;
            operand(self)?;
            self.instructions.push(Instruction::Binary(operator));
        }
        Ok(())
    }

    /// `-x^2` is `-(x^2)`, and `a^b^c` is `a^(b^c)`.
    fn factor(&mut self) -> Parsed {
        if self.depth == MAX_DEPTH {
            let message = format!("it nests more than {MAX_DEPTH} levels deep; simplify it");
            return Err(ExpressionError::at(self.ahead.start, message));
        }
        self.depth += 1;
        if self.takes('-')? {
            self.factor()?;
            self.instructions.push(Instruction::Unary(Unary::Negate));
        } else if self.takes('+')? {
            self.factor()?;
        } else {
            self.atom()?;
            if self.takes('^')? {
                self.factor()?;
                self.instructions.push(Instruction::Binary(Binary::Power));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn atom(&mut self) -> Parsed {
        let start = self.ahead.start;
        match self.ahead.token {
            Token::Number(number) => {
                self.advance()?;
                self.instructions.push(Instruction::Number(number));
                Ok(())
            }
            Token::Sign('(') => {
                self.advance()?;
                self.sum()?;
                self.close().map(drop)
            }
            Token::Name(name) => {
                self.advance()?;
                // Tables spell a subscript without spaces.
                if self.takes('(')? { self.call(name, start) } else { self.variable(name.replace(' ', ""), start) }
            }
            Token::Quoted(name) => {
                self.advance()?;
                self.variable(name.to_owned(), start)
            }
            Token::Sign(_) | Token::End => Err(self.unexpected("a number, a variable or a function")),
        }
    }

    fn variable(&mut self, name: String, start: usize) -> Parsed {
        let message = match self.context {
            _ if FUNCTIONS.contains(&name.as_str()) => {
                format!("`{name}` needs brackets, as in `{name}(module.output)`")
            }
            Context::InReducer(_) => {
                self.instructions.push(Instruction::Operand(self.variables.insert_full(name).0));
                return Ok(());
            }
            Context::Outside => format!(
                "`{name}` has a value in every row, but a KPI is one number; reduce it, as in `final({name})`, \
                 `max({name})` or `integral({name})`"
            ),
            Context::TimeOfAt => format!("the time in `at` must be a number of seconds, not `{name}`"),
        };
        Err(ExpressionError::at(start, message))
    }

    fn call(&mut self, name: &'a str, start: usize) -> Parsed {
        let reducer = match name {
            "abs" | "sqrt" => {
                self.sum()?;
                self.instructions.push(Instruction::Unary(if name == "abs" { Unary::Abs } else { Unary::Sqrt }));
                return self.close().map(drop);
            }
            "final" => Some(Reducer::Final),
            "initial" => Some(Reducer::Initial),
            "min" => Some(Reducer::Min),
            "max" => Some(Reducer::Max),
            "mean" => Some(Reducer::Mean),
            "rms" => Some(Reducer::Rms),
            "integral" => Some(Reducer::Integral),
            "at" => None,
            _ if name.contains('.') => {
                let message =
                    format!("`{name}` is not a function; a variable with brackets in its name goes in backticks");
                return Err(ExpressionError::at(start, message));
            }
            _ => {
                let message = format!("`{name}` is not a function; {}", words::suggest(name, FUNCTIONS));
                return Err(ExpressionError::at(start, message));
            }
        };
        match self.context {
            Context::Outside => {}
            Context::InReducer(outer) => {
                let message = format!(
                    "`{name}` cannot stand inside `{outer}`, since each reduces all rows to one number; put them side \
                     by side, as in `max(a.x) - mean(a.x)`"
                );
                return Err(ExpressionError::at(start, message));
            }
            Context::TimeOfAt => {
                return Err(ExpressionError::at(start, "the time in `at` must be a number of seconds"));
            }
        }
        let argument = self.program(Context::InReducer(name))?;
        let reducer = reducer.map_or_else(|| self.time_of_at().map(Reducer::At), Ok)?;
        let end = self.close()?.end;
        self.instructions.push(Instruction::Operand(self.reductions.len()));
        self.reductions.push(Reduction { reducer, argument, text: self.text[start..end].to_owned() });
        Ok(())
    }

    fn time_of_at(&mut self) -> Parsed<f64> {
        if !self.takes(',')? {
            return Err(self.unexpected("a comma and a time in seconds, as in `at(a.x, 10)`"));
        }
        let start = self.ahead.start;
        let time = self.program(Context::TimeOfAt)?.run(&mut Vec::new(), |_| f64::NAN);
        if time.is_finite() { Ok(time) } else { Err(ExpressionError::at(start, "the time in `at` is not finite")) }
    }
}
