//! KPI expressions: arithmetic over reducers such as `integral(a.u * a.i)`, each of which folds all rows of a run.

mod evaluate;
mod parse;
mod program;
#[cfg(test)]
mod tests;
mod tokens;

use serde::{Deserialize, Serialize};

pub use evaluate::EvaluationError;
use program::Program;

/// A mistake in an expression's text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ExpressionError {
    /// Where the mistake starts, in bytes.
    pub offset: usize,
    pub message: String,
}

impl ExpressionError {
    fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reducer {
    Final,
    Initial,
    Min,
    Max,
    Mean,
    Rms,
    Integral,
    At(f64),
}

/// One reducer with the expression that it folds.
#[derive(Clone, Debug, PartialEq)]
struct Reduction {
    reducer: Reducer,
    /// Its operands are positions in [`Expression::variables`].
    argument: Program,
    text: String,
}

/// A parsed KPI. It is stored as its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    text: String,
    variables: Vec<String>,
    reductions: Vec<Reduction>,
    /// Its operands are positions in `reductions`.
    result: Program,
}

impl Expression {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The columns that it reads, each once, in order of appearance. `time` is among them only where it is written.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The times of its `at(x, t)` calls.
    pub fn at_times(&self) -> Vec<f64> {
        let time = |reduction: &Reduction| match reduction.reducer {
            Reducer::At(time) => Some(time),
            _ => None,
        };
        self.reductions.iter().filter_map(time).collect()
    }

    /// The column whose unit the result has, if it is a plain reduction such as `max(a.x)`.
    pub fn plain_column(&self) -> Option<&str> {
        let [Reduction { reducer, argument, .. }] = self.reductions.as_slice() else { return None };
        let is_plain =
            *reducer != Reducer::Integral && [&self.result, argument].iter().all(|program| program.0.len() == 1);
        self.variables.first().map(String::as_str).filter(|_| is_plain)
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.text
    }
}
