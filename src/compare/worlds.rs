//! The worlds of a scenario, from the tables of its plain runs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::convert::Infallible;

use crate::campaign::{Campaign, Outcome};
use crate::engine::{Mix, Run, Values, Worlds};
use crate::error::StudyError;
use crate::table::Kind;
use crate::workflow::{Scenario, Workflow};

/// By the part of a run.
pub struct ScenarioWorlds(Vec<Worlds>);

impl ScenarioWorlds {
    /// `updated` is W1, and `table` its outcome, which is read only for the signals that W0 lacks.
    pub fn of(reference: &Outcome, updated: &Run, table: Option<&Outcome>) -> Result<Self, StudyError> {
        let of_part = |(at, (reference, updated)): (usize, (&Outcome, &Run))| {
            let mut signals = values(reference)?;
            if let Some(table) = table.filter(|_| has_new_signals(&reference.run, updated)) {
                values(&table.parts()[at])?.into_iter().for_each(|(name, own)| _ = signals.entry(name).or_insert(own));
            }
            Ok(Worlds::new([&reference.run, updated], signals))
        };
        reference.parts().iter().zip(updated.parts()).enumerate().map(of_part).collect::<Result<_, _>>().map(Self)
    }

    /// Runs W0, and W1 if it has to.
    pub fn measure(workflow: &Workflow, scenario: &Scenario, campaign: &Campaign) -> Result<Self, StudyError> {
        let all: Mix = workflow.updates().into_iter().map(String::from).collect();
        let [reference, updated] = [Run::of(workflow, scenario, &Mix::new())?, Run::of(workflow, scenario, &all)?];
        let needs_both = reference.parts().iter().zip(updated.parts()).any(|(old, new)| has_new_signals(old, new));
        let outcomes = campaign.run_checked(&[reference, updated.clone()][..1 + usize::from(needs_both)])?;
        Self::of(&outcomes[0].clone().succeeded()?, &updated, outcomes.get(1))
    }

    pub fn perturb(&self, run: Run, world: i32) -> Run {
        let Ok(run) = run.map_parts::<Infallible>(|at, part| Ok(part.in_world(&self.0[at], world)));
        run
    }

    /// Whether a perturbed run of W0 has left the ranges of the plain one far behind in one of the `columns`.
    pub fn is_upset(&self, perturbed: &Outcome, columns: &BTreeSet<String>) -> Result<bool, StudyError> {
        let mut is_upset = false;
        for (worlds, part) in self.0.iter().zip(perturbed.parts()) {
            is_upset |= values(part)?.iter().any(|(name, own)| columns.contains(name) && worlds.is_upset(name, own));
        }
        Ok(is_upset)
    }

    /// The modules whose inputs or parameters a world changes.
    pub fn perturbed(&self, world: i32) -> Mix {
        self.0.iter().flat_map(|worlds| worlds.perturbed(world)).collect()
    }
}

fn has_new_signals(reference: &Run, updated: &Run) -> bool {
    let known: HashSet<String> = reference.headers().into_iter().map(|header| header.name).collect();
    updated.headers().iter().any(|header| !known.contains(&header.name))
}

fn values(outcome: &Outcome) -> Result<HashMap<String, Values>, StudyError> {
    let mut reader = outcome.reader()?;
    let headers = reader.headers().to_vec();
    let mut all = vec![Values::default(); headers.len()];
    while reader.advance()? {
        for ((values, header), &cell) in all.iter_mut().zip(&headers).zip(reader.row()) {
            if header.kind == Kind::Real { values.add(cell) } else { values.add_discrete(cell) }
        }
    }
    Ok(headers.into_iter().map(|header| header.name).zip(all).collect())
}
