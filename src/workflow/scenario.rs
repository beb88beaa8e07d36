//! A workflow's scenarios, and how they are named.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::kpi::Formula;
use super::time::Seconds;
use super::{Measure, Mix, Override, Side, UnknownName, Workflow};
use crate::digest::Digest;
use crate::table::{Column, TIME, Table, native};
use crate::words;

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub name: String,
    pub start: Seconds,
    pub stop: Seconds,
    pub until: Option<Until>,
    pub inputs: Option<Arc<Inputs>>,
    /// `inputs` with the columns that only the other release's table has, for a mix that reads one of them.
    pub wider: Option<Arc<Inputs>>,
    pub repeats: bool,
    /// A change, and the table and times that it brings.
    pub revision: Option<Box<(String, Scenario)>>,
    pub parameters: Vec<Override>,
    /// A combined scenario stands for the runs of these, and has nothing else but its name and its KPIs.
    pub members: Vec<Scenario>,
    /// By the name of each KPI across those members, the member of each of its terms.
    pub(super) terms: BTreeMap<String, Vec<usize>>,
}

/// What ends a run before its stop time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Until {
    /// A condition, with the units of those of its variables that a name does not describe, by their places.
    Holds(String, Vec<(usize, Measure)>),
    /// An FMU asks for the end.
    End,
}

/// A scenario's table. Its columns are named `inputs.*`, and each is in the unit of the inputs that it feeds, if they have one.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// The file whose permissions a stored copy gets: of several, the one that the fewest may read.
    pub path: PathBuf,
    pub table: Table,
    pub digest: Digest,
    /// The unit of each column, in the table's order.
    pub measures: Vec<Measure>,
    pub(super) positions: HashMap<String, usize>,
}

impl Inputs {
    pub fn new(path: PathBuf, table: Table, measures: Vec<Measure>) -> Self {
        let positions = table.names().map(String::from).zip(0..).collect();
        Self { path, digest: native::digest(&table), table, measures, positions }
    }

    pub fn column(&self, name: &str) -> Option<(&Column, &Measure)> {
        self.positions.get(name).map(|&position| (&self.table.columns[position], &self.measures[position]))
    }

    /// Only the rows that a run up to `time` reads: those until then, and the next one.
    pub fn up_to(&self, time: f64) -> Self {
        let rows = (self.table.time().partition_point(|&row| row <= time) + 1).min(self.table.rows());
        let cut = |column: &Column| Column { header: column.header.clone(), cells: column.cells[..rows].to_vec() };
        let table = Table { columns: self.table.columns.iter().map(cut).collect(), texts: self.table.texts.clone() };
        Self::new(self.path.clone(), table, self.measures.clone())
    }
}

impl Until {
    /// Loading has refused a condition that cannot be read.
    pub fn condition(&self) -> Option<Formula> {
        let Self::Holds(text, defined) = self else { return None };
        let mut condition = Formula::parse(text).ok()?;
        condition.defined.clone_from(defined);
        Some(condition)
    }

    pub fn columns(&self) -> Vec<String> {
        self.condition().map(|condition| condition.variables().to_vec()).unwrap_or_default()
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Holds(text, _) = self { text } else { "end" })
    }
}

impl Scenario {
    /// The one whose table and times `mix` has: this, or its revision.
    pub fn course(&self, mix: &Mix) -> &Self {
        self.revision.as_deref().filter(|(change, _)| mix.contains(change)).map_or(self, |(_, revised)| revised)
    }

    pub fn is_combined(&self) -> bool {
        !self.members.is_empty()
    }

    /// The scenarios that are simulated for it: its members, or itself.
    pub fn parts(&self) -> &[Self] {
        if self.is_combined() { &self.members } else { std::slice::from_ref(self) }
    }
}

impl Workflow {
    /// The scenario of this whole name.
    pub fn scenario(&self, name: &str) -> Result<&Scenario, UnknownName> {
        self.scenarios.iter().find(|scenario| scenario.name == name).ok_or_else(|| self.unknown_scenario(name))
    }

    /// A whole name's variant, and the name under `scenarios`.
    pub fn variant_and_scenario<'n>(&self, whole: &'n str) -> (Option<&'n str>, &'n str) {
        self.variants_in(whole).next().map_or((None, whole), |(variant, own)| (Some(variant), own))
    }

    /// Each way in which a name splits into a variant and the rest.
    fn variants_in<'n>(&self, whole: &'n str) -> impl Iterator<Item = (&'n str, &'n str)> {
        let splits = whole.match_indices('/').map(|(at, _)| (&whole[..at], &whole[at + 1..]));
        splits.filter(|(variant, _)| self.document.variants.contains_key(*variant))
    }

    /// The names that mean the scenario `whole`, with its variant and without.
    pub(super) fn names_of<'n>(&self, whole: &'n str) -> impl Iterator<Item = &'n str> {
        self.variants_in(whole).map(|(_, own)| own).chain([whole])
    }

    /// A scenario's named spans of time, in seconds.
    pub fn phases(&self, whole: &str) -> Vec<(String, [f64; 2])> {
        let phases =
            self.document.scenarios.get(self.variant_and_scenario(whole).1).into_iter().flat_map(|it| &it.phases);
        phases.map(|(name, span)| (name.clone(), span.map(|time| time.value()))).collect()
    }

    /// The unit of a column of W0's table in this scenario.
    pub fn measure(&self, scenario: &Scenario, column: &str) -> Measure {
        let imposed = scenario.inputs.as_ref().and_then(|inputs| inputs.column(column));
        let output = [Side::Reference, Side::Updated].into_iter().find_map(|side| self.output(column, side));
        match output {
            _ if column == TIME => Measure::seconds(),
            Some(output) => output.measure.clone(),
            None => imposed.map(|(_, measure)| measure.clone()).unwrap_or_default(),
        }
    }

    /// Whether a user who writes `name` means the scenario `whole`. The variant may be left out, and `*` is any text.
    pub fn is_called(&self, whole: &str, name: &str) -> bool {
        self.names_of(whole).any(|known| words::matches(name, known))
    }

    /// The scenarios that a user means by these names in the file's order, or all when no name is given. A combined
    /// scenario and its members go together.
    pub fn select(&self, names: &[String]) -> Result<Vec<&Scenario>, UnknownName> {
        if let Some(name) = names.iter().find(|name| !self.scenarios.iter().any(|it| self.is_called(&it.name, name))) {
            return Err(self.unknown_scenario(name));
        }
        let is_named = |it: &&Scenario| names.is_empty() || names.iter().any(|name| self.is_called(&it.name, name));
        let parts: HashSet<&String> =
            self.scenarios.iter().filter(is_named).flat_map(Scenario::parts).map(|part| &part.name).collect();
        Ok(self.scenarios.iter().filter(|it| it.parts().iter().all(|part| parts.contains(&part.name))).collect())
    }

    /// Those that are simulated, and so not the combined ones.
    pub fn plain_scenarios(&self) -> impl Iterator<Item = &Scenario> {
        self.scenarios.iter().filter(|scenario| !scenario.is_combined())
    }

    fn unknown_scenario(&self, name: &str) -> UnknownName {
        self.unknown("scenario", name, self.scenarios.iter().map(|scenario| scenario.name.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_table_keeps_a_jump_at_the_end_and_the_row_to_interpolate_to() {
        let table = Table { columns: vec![Column::real("time", vec![0.0, 1.0, 1.0, 2.0, 3.0])], ..Table::default() };
        let inputs = Inputs::new(PathBuf::new(), table, Vec::new());
        assert_eq!([0.5, 1.0, 9.0].map(|time| inputs.up_to(time).table.rows()), [2, 4, 5]);
        assert_eq!([1.0, 9.0].map(|time| inputs.up_to(time).digest == inputs.digest), [false, true]);
    }
}
