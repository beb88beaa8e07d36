//! Carries units through the formulas that do not declare them: from the sources of their inputs to their outputs.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::{Loader, at};
use crate::workflow::computed::{Arriving, Definition, Formulas, Inferred};
use crate::workflow::kpi::{Misfit, Quantity};
use crate::workflow::yaml::write::scalar;
use crate::workflow::{Document, Input, Measure, Module, Scale, Side, Version, Workflow};

/// In a loop of formulas a unit may never settle, as that of a product which is fed back.
const MOST_REVISIONS: usize = 16;

/// By column. A table's column has an entry for each scenario.
type Columns = HashMap<String, Vec<Quantity>>;

/// The units that one version's formulas need declared, so that they convert their inputs.
pub(super) struct Declaration {
    module: String,
    side: Side,
    units: IndexMap<String, String>,
}

impl Declaration {
    pub fn write(self, document: &mut Document) {
        let Some(entry) = document.modules.get_mut(&self.module) else { return };
        match entry.update.as_mut().filter(|_| self.side == Side::Updated) {
            Some(update) => update.units.extend(self.units),
            None => entry.units.extend(self.units),
        }
    }
}

impl Loader<'_> {
    /// Gives the inputs and outputs of formulas their units. The workflow holds only once it has what this returns.
    pub(super) fn formulas(&mut self, workflow: &mut Workflow) -> Vec<Declaration> {
        if workflow.modules.iter().flat_map(Module::pair).all(|version| formulas_of(version).is_none()) {
            return Vec::new();
        }
        let (columns, mut declarations) = (settled(workflow), Vec::new());
        for index in 0..workflow.modules.len() {
            let (module, mut outputs) = (&workflow.modules[index], [HashMap::new(), HashMap::new()]);
            for (side, version) in module.versions() {
                let Some(formulas) = formulas_of(version) else { continue };
                let (name, arriving) = (&module.name, arriving(version, &columns));
                match formulas.infer(&arriving) {
                    Ok(Inferred { outputs: own, doubts, converts }) => {
                        doubts.into_iter().for_each(|doubt| self.warn(format!("in {name}, {doubt}")));
                        declarations
                            .extend(converts.then(|| self.declare(workflow, module, side, &arriving)).flatten());
                        outputs[usize::from(side == Side::Updated)] = own;
                    }
                    Err(cause) => self.error(at!["modules", name], cause),
                }
            }
            self.set_measures(&mut workflow.modules[index], &outputs);
            self.check_receivers(workflow, &workflow.modules[index], &outputs);
        }
        for module in &mut workflow.modules {
            [&mut module.reference].into_iter().chain(&mut module.updated).for_each(|it| set_input_units(it, &columns));
        }
        declarations
    }

    fn declare(
        &mut self,
        workflow: &Workflow,
        module: &Module,
        side: Side,
        arriving: &Arriving,
    ) -> Option<Declaration> {
        let named = |(name, quantity): (&String, &Quantity)| Some((name.clone(), quantity.measure().port_name()?));
        let units: IndexMap<String, String> = arriving.iter().filter_map(named).collect();
        // An update's formulas inherit the units, and a stored definition takes none.
        let heirs = module.versions().filter(|(own, _)| *own > side).filter_map(|(_, version)| formulas_of(version));
        let is_written = workflow.document.modules.get(&module.name).and_then(|entry| {
            let update = entry.update.as_ref().filter(|_| side == Side::Updated);
            Some(update.map_or(entry.clone(), |update| entry.after(update)).origin().ok()?.file().is_none())
        });
        if is_written == Some(true)
            && formulas_of(module.version(side))?.is_as_if_declared(arriving, &units)
            && heirs.into_iter().all(|heir| heir.with_units(&units).infer(&Arriving::new()).is_ok())
        {
            return Some(Declaration { module: module.name.clone(), side, units });
        }
        let arriving = arriving.iter().map(|(name, quantity)| format!("`{name}` in {}", quantity.nominal())).join(", ");
        let message = format!(
            "the formulas of {} would mix different units ({arriving}); under its `units`, give inputs that meet \
             one unit, to which they are then converted",
            module.name
        );
        self.error(at!["modules", &module.name], message);
        None
    }

    fn set_measures(&mut self, module: &mut Module, [old, new]: &[HashMap<String, Quantity>; 2]) {
        let measure = |quantities: &HashMap<String, Quantity>, port: &crate::fmu::Port| {
            quantities
                .get(&port.name)
                .map(Quantity::measure)
                .filter(|own| port.unit.is_none() || own.may_have_offset() && own.text == port.unit)
        };
        for output in module.reference.outputs.iter_mut() {
            output.measure = measure(old, &output.port).unwrap_or(output.measure.clone());
        }
        for output in module.updated.iter_mut().flat_map(|version| version.outputs.iter_mut()) {
            let own = measure(new, &output.port);
            match module.reference.outputs.iter().find(|other| other.column == output.column) {
                Some(before) if own.is_some() || measure(old, &before.port).is_some() => {
                    let own = own.unwrap_or(Measure::of_port(&output.port));
                    *output = self.successor_in(&module.name, before, output.port.clone(), own);
                }
                Some(_) => {}
                None => output.measure = own.unwrap_or(output.measure.clone()),
            }
        }
    }

    /// Of the outputs that declare no unit. One whose unit is in doubt goes on as a bare number, which is right only where
    /// it needs no conversion.
    fn check_receivers(&mut self, workflow: &Workflow, module: &Module, outputs: &[HashMap<String, Quantity>; 2]) {
        for ((_, version), quantities) in module.versions().zip(outputs) {
            let is_declared = |name: &String| formulas_of(version).is_some_and(|it| it.units.contains_key(name));
            for output in version.outputs.iter().filter(|output| !is_declared(&output.port.name)) {
                let Some(quantity) = quantities.get(&output.port.name) else { continue };
                let is_carried = output.measure.text.is_some() && quantity.measure().text.is_some();
                let fed = workflow.modules.iter().flat_map(Module::inputs).filter(|input| {
                    input.source == output.column && input.convert_units && is_unscaled(input) != is_carried
                });
                let wanted = match output.measure.text {
                    Some(_) if !is_carried => vec![output.measure.clone()],
                    _ => fed.map(|input| input.former.clone().unwrap_or(Measure::of_port(&input.port))).collect(),
                };
                for wanted in wanted {
                    let cause = match quantity.conversion(&wanted) {
                        Ok(Scale::IDENTITY) | Err(Misfit::NoConversion) => continue,
                        Ok(_) if is_carried => {
                            "its connection's `factor` or `offset` may be meant to convert it".into()
                        }
                        Ok(_) => "it is not converted".into(),
                        Err(cause) => cause.to_string(),
                    };
                    let (own, name) = (quantity.nominal(), scalar(&output.port.name));
                    let message = format!(
                        "`{}` is worked out in {own} and taken in {wanted}, but {cause}; write `units: {{{name}: {}}}` to \
                         have it converted, or multiply the formula by 1 to pass its number as it is",
                        output.column,
                        scalar(&own.to_string())
                    );
                    self.error(at!["modules", &module.name], message);
                }
            }
        }
    }
}

fn formulas_of(version: &Version) -> Option<&Formulas> {
    if let Definition::Formulas(formulas) = Definition::of(&*version.source)? { Some(formulas) } else { None }
}

/// The outputs' units hold for inputs in these, so a source from another workflow must be converted to them.
fn set_input_units(version: &mut Version, columns: &Columns) {
    let arriving = formulas_of(version).map(|_| arriving(version, columns)).unwrap_or_default();
    for input in version.inputs.iter_mut().filter(|input| input.port.unit.is_none() && is_unscaled(input)) {
        let measure = arriving.get(&input.port.name).map(Quantity::measure).unwrap_or_default();
        input.port.unit = measure.port_name();
        input.port.base_unit = measure.unit().filter(|_| input.port.unit == measure.text);
        input.port.relative = measure.is_difference();
    }
}

/// Whether the connection leaves a value in its unit.
fn is_unscaled(input: &Input) -> bool {
    input.convert_units && input.scale.factor.abs() == 1.0 && input.scale.offset == 0.0
}

/// What comes into the inputs that declare no unit, and the differences that come into those that do.
fn arriving(version: &Version, columns: &Columns) -> Arriving {
    let mut sources: IndexMap<&String, Vec<&Quantity>> = IndexMap::new();
    for input in version.inputs.iter().filter(|input| input.port.unit.is_none() && is_unscaled(input)) {
        sources.entry(&input.port.name).or_default().extend(columns.get(&input.source).into_iter().flatten());
    }
    let common = |(name, all): (&String, Vec<&Quantity>)| {
        let known = (*all.iter().find(|quantity| **quantity != &Quantity::Unknown)?).clone();
        let is_alike =
            |other: &&Quantity| **other != Quantity::Unknown && !other.nominal().differs_from(&known.nominal());
        Some((name.clone(), if all.iter().all(is_alike) { known } else { known.in_doubt() }))
    };
    let difference = |input: &Input| {
        let is_difference = columns.get(&input.source)?.iter().all(|source| source.measure().is_difference());
        let unit = Measure::of_port(&input.port).with_role(true);
        (is_difference && input.convert_units && unit.text.is_some())
            .then(|| (input.port.name.clone(), Quantity::from(&unit)))
    };
    sources.into_iter().filter_map(common).chain(version.inputs.iter().filter_map(difference)).collect()
}

/// The unit of every column, once the formulas have passed theirs on to each other.
fn settled(workflow: &Workflow) -> Columns {
    let (mut columns, mut readers) = (Columns::new(), HashMap::<&str, Vec<usize>>::new());
    for inputs in workflow.scenarios.iter().flat_map(|scenario| &scenario.inputs) {
        for (name, measure) in inputs.table.names().zip(&inputs.measures) {
            columns.entry(name.to_owned()).or_default().push(Quantity::from(measure));
        }
    }
    for (index, module) in workflow.modules.iter().enumerate() {
        module.inputs().for_each(|input| readers.entry(&input.source).or_default().push(index));
        for output in module.versions().flat_map(|(_, version)| &version.outputs) {
            columns.entry(output.column.clone()).or_insert(vec![Quantity::from(&output.measure)]);
        }
    }
    let mut revisions = HashMap::<&str, usize>::new();
    let mut waiting: IndexSet<usize> = (0..workflow.modules.len()).rev().collect();
    while let Some(module) = waiting.pop().map(|index| &workflow.modules[index]) {
        for (side, version) in module.versions() {
            let Some(formulas) = formulas_of(version) else { continue };
            let mut outputs = formulas.infer(&arriving(version, &columns)).map(|it| it.outputs).unwrap_or_default();
            // A column has the reference's unit.
            let is_own =
                |column: &str| side == Side::Reference || module.reference.outputs.iter().all(|it| it.column != column);
            for output in version.outputs.iter().filter(|output| is_own(&output.column)) {
                let count = revisions.entry(&output.column).or_default();
                let quantity = outputs
                    .remove(&output.port.name)
                    .filter(|it| *count < MOST_REVISIONS && it.nominal().text.is_some());
                let quantities = vec![quantity.unwrap_or_default()];
                if columns.insert(output.column.clone(), quantities.clone()) != Some(quantities) {
                    *count += 1;
                    waiting.extend(readers.get(output.column.as_str()).into_iter().flatten());
                }
            }
        }
    }
    columns
}
