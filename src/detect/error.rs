//! Why tables cannot be judged.

/// Why the detectors cannot use what they were given. Each message names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DetectError {
    /// One table is at fault.
    #[error("{table}: {problem}")]
    Table {
        /// The table's name.
        table: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The switches do not let the modules be told apart.
    #[error("{0}")]
    Schedule(String),
    /// The options ask for what these tables cannot give.
    #[error("{0}")]
    Request(String),
    /// A fit failed numerically.
    #[error("{0} could not be solved: choose fewer or better scaled signals")]
    Numerical(&'static str),
}

impl DetectError {
    pub(crate) fn table(table: &super::Named, problem: impl Into<String>) -> Self {
        Self::Table { table: table.name.to_owned(), problem: problem.into() }
    }
}
