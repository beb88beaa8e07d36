//! One module's replay, compared with the recording that fed it.

use serde::Serialize;

use super::difference::{self, Behaviour};
use super::pair::Pair;
use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::table::{Table, owner};
use crate::workflow::Side;

/// The replay of a module's one version on the inputs of its other. A bundle is made from it.
#[derive(Clone, Debug)]
pub struct DifferingReplay {
    pub module: String,
    pub pair: Pair,
    /// The side whose recording fed the other side's version.
    pub on: Side,
    pub outcome: Outcome,
}

/// What a module's versions did differently in the replay of one scenario.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Replayed {
    pub scenario: String,
    #[serde(flatten)]
    pub behaviour: Behaviour,
}

impl DifferingReplay {
    /// The runs that hold the outputs of the reference version and of the updated one.
    pub fn by_version(&self) -> [&Outcome; 2] {
        match self.on {
            Side::Reference => [&self.pair.reference, &self.outcome],
            Side::Updated => [&self.outcome, &self.pair.updated],
        }
    }

    pub fn compare(&self) -> Result<Replayed, StudyError> {
        let outputs = |outcome: &Outcome| outcome.reader()?.into_table(|column| owner(column) == self.module);
        let [reference, updated] = self.by_version().map(outputs);
        let inputs = by_end_of_step(&self.module, self.pair.outcome(self.on).received_inputs(&self.module)?);
        let behaviour = difference::behaviour(&reference?, &updated?, &inputs);
        Ok(Replayed { scenario: self.pair.scenario().to_owned(), behaviour })
    }
}

/// Moves each input to the row that it led to, and gives it its module's name.
fn by_end_of_step(module: &str, mut inputs: Table) -> Table {
    for column in inputs.columns.iter_mut().skip(1) {
        column.header.name = format!("{module}.{}", column.header.name);
        let moved = column.cells.len().saturating_sub(1);
        column.cells.copy_within(..moved, usize::from(moved > 0));
    }
    inputs
}
