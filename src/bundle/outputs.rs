//! What the bundle's workflow gives with each version, taken from the diagnosis's runs where those are the same.

use super::files::BundleError;
use crate::campaign::{Campaign, Failure, Outcome};
use crate::compare::DifferingReplay;
use crate::compare::difference::{Divergence, divergences};
use crate::engine::{Mix, PlanError, Run};
use crate::error::StudyError;
use crate::table::{Table, owner};
use crate::workflow::time::Grid;
use crate::workflow::{Scenario, Workflow};

/// How many steps show whether the module starts alone as it did among the others.
const OPENING: u64 = 20;

pub struct Outputs {
    /// Of the reference version, then of the updated one.
    pub tables: [Table; 2],
    pub differing: Vec<Divergence>,
    /// Of the updated version, whose table then ends early.
    pub failure: Option<Failure>,
}

/// Each version in the bundle's workflow.
fn plan(alone: &Workflow, scenario: &Scenario, replay: &DifferingReplay) -> Result<[Run; 2], StudyError> {
    let plan = |mix: Mix| Run::of(alone, scenario, &mix);
    Ok([plan(Mix::new())?, plan(Mix::from([replay.module.clone()]))?])
}

/// The first steps of each. Their table is cut, since the store keeps a copy of it.
pub fn opening(alone: &Workflow, replay: &DifferingReplay) -> Result<[Run; 2], StudyError> {
    let mut scenario = alone.scenarios[0].clone();
    let (grid, _) = Grid::new(alone.start, scenario.stop, alone.platform.step).map_err(PlanError::from)?;
    scenario.inputs = scenario.inputs.map(|inputs| inputs.up_to(grid.time(OPENING + 1)).into());
    Ok(plan(alone, &scenario, replay)?.map(|run| run.first(OPENING)))
}

impl Outputs {
    /// `is_faithful` tells that `alone` has the replay's inputs, parameters and settings.
    pub fn of(
        alone: &Workflow,
        replay: &DifferingReplay,
        is_faithful: bool,
        campaign: &Campaign,
    ) -> Result<Self, BundleError> {
        let mut seen = Self::read(&replay.module, replay.by_version())?;
        let run = |runs: &[Run]| {
            let outcomes = campaign.run(runs)?;
            Self::read(&replay.module, [&outcomes[0].clone().succeeded()?, &outcomes[1]])
        };
        // A table has one row for both initialisation and the first step, and in the whole workflow those may differ.
        if is_faithful && seen.failure.is_none() && seen.adopt(&run(&opening(alone, replay)?)?) {
            return Ok(seen);
        }
        let simulated = run(&plan(alone, &alone.scenarios[0], replay)?)?;
        if seen.differ() && !simulated.differ() { Err(BundleError::NotReproduced) } else { Ok(simulated) }
    }

    fn read(module: &str, outcomes: [&Outcome; 2]) -> Result<Self, StudyError> {
        let is_own = |column: &str| owner(column) == module;
        let tables = [outcomes[0].reader()?.into_table(is_own)?, outcomes[1].reader()?.into_table(is_own)?];
        let differing = divergences(&tables[0], &tables[1], 0);
        Ok(Self { tables, differing, failure: outcomes[1].failure.clone() })
    }

    fn differ(&self) -> bool {
        self.failure.is_some() || !self.differing.is_empty()
    }

    /// Takes row 0 from `opening`, if all its other rows are ours to the bit.
    fn adopt(&mut self, opening: &Self) -> bool {
        let same_cells =
            |ours: &[f64], theirs: &[f64]| ours.iter().zip(theirs).skip(1).all(|(a, b)| a.to_bits() == b.to_bits());
        let agree = |(ours, theirs): (&Table, &Table)| {
            ours.names().eq(theirs.names())
                && ours.columns.iter().zip(&theirs.columns).all(|(a, b)| same_cells(&a.cells, &b.cells))
        };
        if opening.failure.is_some() || !self.tables.iter().zip(&opening.tables).all(agree) {
            return false;
        }
        for (ours, theirs) in self.tables.iter_mut().zip(&opening.tables) {
            ours.columns.iter_mut().zip(&theirs.columns).for_each(|(ours, theirs)| ours.cells[0] = theirs.cells[0]);
            ours.texts.merge(&theirs.texts);
        }
        self.differing = divergences(&self.tables[0], &self.tables[1], 0);
        true
    }
}
