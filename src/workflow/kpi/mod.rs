//! KPI expressions: arithmetic over reductions such as `integral(a.u * a.i)`, each of which folds all rows of a run.

mod across;
mod error;
mod evaluate;
mod fold;
mod formula;
mod parse;
mod program;
mod quantity;
mod running;
#[cfg(test)]
mod tests;
mod tokens;
mod units;

pub use evaluate::Evaluator;
pub use formula::Formula;
pub use parse::Written;
use program::Program;
pub use quantity::{Misfit, Quantity};
pub use running::Running;
pub use units::{Inference, UnitError};

use super::Measure;
pub use error::{EvaluationError, ExpressionError};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reducer {
    Final,
    Initial,
    Min,
    Max,
    Mean,
    Rms,
    Std,
    Integral,
    ArgMin,
    ArgMax,
    When,
    Last,
    Duration,
    Count,
    At,
    Percentile,
}

/// One reducer with the expression that it folds.
#[derive(Clone, Debug, PartialEq)]
struct Reduction {
    reducer: Reducer,
    argument: Program,
    /// The time of `at`, or the percentage of `percentile`.
    parameter: Program,
    /// The rows that count.
    filter: Option<Program>,
    text: String,
}

/// What is worked out on the way to the result. Each may use the parts before it.
#[derive(Clone, Debug, PartialEq)]
enum Part {
    Reduction(Reduction),
    /// The rate of change of this, which has a value in every row.
    Rate(Program),
    /// Another KPI, with its `unit`.
    Kpi(Program, Measure),
    /// Another KPI in the scenario of this name. An expression with such parts reads no rows itself.
    Elsewhere(String, Expression),
}

/// A parsed KPI.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    text: String,
    /// Its KPI's `unit`.
    unit: Measure,
    variables: Vec<String>,
    /// One for each variable.
    measures: Vec<Measure>,
    parts: Vec<Part>,
    result: Program,
}

impl Expression {
    /// As it was written, with its `where` and the KPIs that it names. Equal texts in equal units give equal values.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The columns that it reads, each once, in order of appearance. `time` is among them only where it is written.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Whether it changes with the time at which a run ends, as `final(time)` does.
    pub fn reads_end_time(&self) -> bool {
        self.parts.iter().any(|part| match part {
            Part::Reduction(Reduction { reducer: Reducer::Final | Reducer::Max, argument, filter: None, .. }) => {
                argument.variables().any(|place| self.variables[place] == crate::table::TIME)
            }
            _ => false,
        })
    }

    /// The times of its `at(x, t)` calls that are known beforehand.
    pub fn at_times(&self) -> Vec<f64> {
        let time = |part: &Part| match part {
            Part::Reduction(Reduction { reducer: Reducer::At, parameter, .. }) => parameter.constant(),
            _ => None,
        };
        self.parts.iter().filter_map(time).collect()
    }
}
