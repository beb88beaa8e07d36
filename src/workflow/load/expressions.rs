//! Checks the units in KPIs and in `until`, once every column has its own.

use std::collections::HashMap;

use super::criteria::ROUNDING;
use super::{Loader, at};
use crate::workflow::kpi::{Inference, Quantity};
use crate::workflow::{Kpi, Measure, Until, Workflow};

/// What a KPI means in one scenario.
struct Reading<'a> {
    scenario: &'a str,
    kpi: Kpi,
    unit: Measure,
    inference: Inference,
}

impl Loader<'_> {
    /// Leaves each KPI with the units of the first scenario in which it counts.
    pub(super) fn kpi_units(&mut self, workflow: &mut Workflow) {
        let mut firsts: HashMap<String, Reading> = HashMap::new();
        for scenario in workflow.scenarios.iter().map(|scenario| scenario.name.as_str()) {
            for kpi in workflow.criteria(scenario).kpis {
                let (name, mut inference) = (kpi.name.clone(), Inference::default());
                let at = at!["kpis", &name, "value"];
                let unit = match kpi.expression.infer(&mut inference) {
                    Ok(quantity) => quantity.nominal(),
                    Err(error) => {
                        self.error(at, format!("the KPI {name} cannot be used: {error}"));
                        continue;
                    }
                };
                // Those of the KPIs that it names come first, and are reported for them.
                if let Some(doubt) = inference.doubts.last().filter(|doubt| doubt.is_of(kpi.unit.as_deref())) {
                    self.warn(format!("the KPI {name} keeps its number: {doubt}"));
                }
                let reading = Reading { scenario, kpi, unit, inference };
                match firsts.get(&name) {
                    Some(first) => first.conflict(&reading).into_iter().for_each(|message| self.error(at, message)),
                    None => _ = firsts.insert(name, reading),
                }
            }
        }
        for kpi in &mut workflow.kpis {
            firsts.remove(&kpi.name).into_iter().for_each(|first| kpi.expression = first.kpi.expression);
        }
    }

    /// Gives each condition the units that a table's header cannot state.
    pub(super) fn until_units(&mut self, workflow: &mut Workflow) {
        for index in 0..workflow.scenarios.len() {
            let scenario = &workflow.scenarios[index];
            let Some(mut condition) = scenario.until.as_ref().and_then(Until::condition) else { continue };
            let measures: Vec<Measure> =
                condition.variables().iter().map(|it| workflow.measure(scenario, it)).collect();
            let quantities: Vec<Quantity> = measures.iter().map(Quantity::from).collect();
            if let Err(error) = condition.convert_to(&quantities, &Measure::default(), &mut Inference::default()) {
                let name = workflow.variant_and_scenario(&scenario.name).1;
                self.error(at!["scenarios", name, "until"], format!("the `until` of {name} cannot be used: {error}"));
            }
            if let Some(Until::Holds(_, defined)) = &mut workflow.scenarios[index].until {
                *defined = measures.into_iter().enumerate().filter(|(_, measure)| !measure.is_told_by_name()).collect();
            }
        }
    }
}

impl Reading<'_> {
    /// A KPI has one set of limits and one of numbers in its text, so they must mean the same in every scenario.
    fn conflict(&self, other: &Self) -> Option<String> {
        let assumed = self.inference.assumed.iter().zip(&other.inference.assumed);
        let shares_limit =
            limits(&self.kpi).into_iter().zip(limits(&other.kpi)).any(|(own, other)| own.is_some() && own == other);
        let result = shares_limit.then_some((&self.unit, &other.unit));
        let means_other = assumed.chain(result).any(|(own, other)| own.differs_from(other));
        let converts = self.inference.has_conversion || other.inference.has_conversion;
        let measures = self.kpi.expression.measures().iter().zip(other.kpi.expression.measures());
        let (column, (first, second)) =
            self.kpi.expression.variables().iter().zip(measures).find(|(_, (first, second))| {
                means_other && first.differs_from(second) || converts && first.text.is_some() != second.text.is_some()
            })?;
        Some(format!(
            "`{column}` has {first} in the scenario {} and {second} in {}, so the numbers of the KPI {} would mean \
             different things; give the column one unit in both tables",
            self.scenario, other.scenario, self.kpi.name
        ))
    }
}

/// Those that have a unit.
fn limits(kpi: &Kpi) -> [Option<f64>; 3] {
    [kpi.min, kpi.max, Some(kpi.tolerance.abs).filter(|&abs| abs > ROUNDING.abs)]
}
