//! Settles the unit of each column of the scenarios' tables.

use itertools::Itertools;

use super::{Loader, at};
use crate::table::{Column, Kind};
use crate::workflow::yaml::Step;
use crate::workflow::{Input, Measure, Module, Scale, Side, Workflow};

/// A column in use, in one scenario's table.
pub(super) struct ColumnUnit {
    name: String,
    scenario: String,
    written: Measure,
    /// What its numbers are in from now on.
    taken: Measure,
    /// Whether its table has one row.
    is_constant: bool,
}

impl Loader<'_> {
    /// The unit that a column without one is taken to have: that of the reference's inputs, which an update may change.
    pub(super) fn implied_unit(&mut self, at: &[Step], workflow: &Workflow, column: &Column) -> Option<Measure> {
        let name = column.name();
        let wanted = |side| declared(workflow, name, side).map(|(_, unit)| unit);
        let (first, unit) =
            declared(workflow, name, Side::Reference).next().filter(|_| column.header.unit.is_none())?;
        let converts = |other: &Measure| matches!(unit.conversion(other), Ok(Some(scale)) if scale != Scale::IDENTITY);
        if let Some((second, other)) = declared(workflow, name, Side::Reference).find(|(_, other)| converts(other)) {
            let message = format!(
                "`{name}` has no unit, and feeds `{first}` in {unit} and `{second}` in {other}; put its unit into its \
                 title, as `[{unit}]`"
            );
            self.error(at, message);
        }
        let fits = wanted(Side::Reference).all(|other| !unit.differs_from(&other))
            && wanted(Side::Updated).all(|other| unit.conversion(&other).is_ok());
        fits.then_some(unit)
    }

    /// Brings a column into the unit of the inputs that it feeds, if they all have the same. Gives its unit.
    pub(super) fn settle_unit(
        &mut self,
        at: &[Step],
        workflow: &Workflow,
        scenario: &str,
        column: &mut Column,
        implied: Option<Measure>,
    ) -> Measure {
        let (name, written) = (column.name().to_owned(), Measure::of_text(column.header.unit.clone()));
        let inputs = || fed(workflow, &name, Side::Reference);
        let converted = |(_, unit): &(String, Measure)| matches!(written.conversion(unit), Ok(Some(scale)) if scale != Scale::IDENTITY);
        if let Some((to, unit)) = declared(workflow, &name, Side::Reference).find(converted)
            && let Some((bare, _)) = inputs().find(|(_, input)| is_bare(input))
        {
            let message = format!(
                "`{name}` is in {written} and is converted to {unit} for `{to}`, but `{bare}` has no unit and may need \
                 either; give it one, or give its connection `convert_units: false` and any `factor` that {written} needs"
            );
            self.error(at, message);
        }
        let mut taken = implied.unwrap_or(written.clone());
        let is_in = |unit: &Measure, input: &Input| {
            input.port.kind == Kind::Real && input.converts(unit) && !unit.differs_from(&Measure::of_port(&input.port))
        };
        if let Some((_, unit)) = declared(workflow, &name, Side::Reference).next()
            && inputs().all(|(_, input)| is_in(&unit, input))
            && let Ok(Some(scale)) = written.conversion(&unit)
        {
            if scale != Scale::IDENTITY {
                *column = Column::real(&name, column.numbers().iter().map(|&value| scale.apply(value)).collect());
            }
            column.header.unit.clone_from(&unit.text);
            taken = unit;
        }
        let is_constant = column.cells.len() == 1;
        self.columns.push(ColumnUnit {
            name,
            scenario: scenario.to_owned(),
            written,
            taken: taken.clone(),
            is_constant,
        });
        taken
    }

    /// A number without a unit must mean the same in every scenario.
    pub(super) fn compare_columns(&mut self, workflow: &Workflow) {
        let columns = std::mem::take(&mut self.columns);
        for (name, all) in columns.iter().into_group_map_by(|column| &column.name).into_iter().sorted_by_key(|it| it.0)
        {
            let bare = all.iter().find(|column| column.written.text.is_none());
            if let Some(ColumnUnit { scenario, taken, is_constant, .. }) = bare
                && let Some(other) =
                    all.iter().filter(|other| other.written.differs_from(taken)).min_by_key(|other| other.is_constant)
            {
                let message = format!(
                    "`{name}` has no unit in the scenario {scenario}, so it may be in {taken} like the input that it feeds, or in {} as in the \
                     scenario {}; put its unit into its title, in square brackets",
                    other.written, other.scenario
                );
                // The unit in which a constant was typed is no second reading of a recording.
                if other.is_constant && !is_constant {
                    self.warn(message);
                } else {
                    self.error(at!["scenarios", scenario, "inputs"], message);
                }
            }
            if let Some(first) = all.iter().find(|column| column.taken.text.is_some())
                && let Some(other) = all.iter().find(|other| other.taken.differs_from(&first.taken))
                && let Some((to, _)) = fed(workflow, name, Side::Reference).find(|(_, input)| is_bare(input))
            {
                let message = format!(
                    "`{name}` is in {} here and in {} in the scenario {}, but `{to}` has no unit to convert it to; give \
                     it one, or give the column one unit in both tables",
                    other.taken, first.taken, first.scenario
                );
                self.error(at!["scenarios", &other.scenario, "inputs"], message);
            }
        }
    }
}

/// The inputs that a column feeds, each with its whole name.
fn fed<'w>(workflow: &'w Workflow, column: &str, side: Side) -> impl Iterator<Item = (String, &'w Input)> {
    let inputs = move |module: &'w Module| {
        let own = module.version(side).inputs.of_column(column);
        own.map(|input| (format!("{}.{}", module.name, input.port.name), input))
    };
    workflow.modules.iter().flat_map(inputs)
}

/// Those that it is converted for, each with its unit.
fn declared(workflow: &Workflow, column: &str, side: Side) -> impl Iterator<Item = (String, Measure)> {
    let converting = fed(workflow, column, side).filter(|(_, input)| input.convert_units);
    converting.map(|(name, input)| (name, Measure::of_port(&input.port))).filter(|(_, unit)| unit.text.is_some())
}

fn is_bare(input: &Input) -> bool {
    input.convert_units && input.port.kind == Kind::Real && Measure::of_port(&input.port).text.is_none()
}
