//! What can be wrong with an expression, and why a KPI has no value.

use super::UnitError;

/// Why a KPI has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvaluationError {
    #[error("the table has no column `{0}`")]
    MissingColumn(String),
    #[error("`{0}` holds text, and a KPI needs numbers")]
    Text(String),
    #[error("the table has no rows")]
    NoRows,
    #[error("`{part}` meets no finite number at t = {time} s; look for a division by zero or a negative root")]
    NotFiniteInRow { part: String, time: f64 },
    #[error("`{0}` is not a finite number; look for a division by zero or a negative root")]
    NotFinite(String),
    #[error("`{part}` lies outside the run, which goes from {start} s to {stop} s")]
    OutsideRun { part: String, start: f64, stop: f64 },
    #[error("the condition of `{0}` never holds")]
    Never(String),
    #[error("its `where` leaves no row for `{0}`")]
    FilteredOut(String),
    #[error(transparent)]
    Units(Box<UnitError>),
}

impl From<UnitError> for EvaluationError {
    fn from(error: UnitError) -> Self {
        Self::Units(Box::new(error))
    }
}

/// A mistake in an expression's text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ExpressionError {
    /// Where the mistake starts, in bytes.
    pub offset: usize,
    pub message: String,
}

impl ExpressionError {
    pub(super) fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}
