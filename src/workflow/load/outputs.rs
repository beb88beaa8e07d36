//! Gives each version's outputs their columns, under the reference's names and in its units.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Loader, at};
use crate::fmu::{Causality, Port};
use crate::table::Kind;
use crate::workflow::module::Ports;
use crate::workflow::{Measure, Output, Scale, Version};

impl Loader<'_> {
    pub(super) fn outputs(&mut self, module: &str, version: &Version, reference: Option<&Version>) -> Ports<Output> {
        let old_outputs = reference.iter().flat_map(|reference| &reference.outputs);
        let olds: HashMap<String, &Output> =
            old_outputs.filter_map(|old| Some((version.own_name(&old.port.name)?, old))).collect();
        let mut outputs = IndexMap::new();
        let ports = version.source.description().ports(Causality::Output, &version.parameters);
        for port in ports.into_iter().filter(|port| !version.omits(&port.name)) {
            let output = match olds.get(&port.name) {
                Some(old) => self.successor(module, old, port),
                None => plain_output(module, port),
            };
            if let Some(clash) = outputs.insert(output.column.clone(), output) {
                let message =
                    format!("two outputs of the update would be `{}`; rename the other one too", clash.column);
                self.error(at!["modules", module, "update", "rename"], message);
            }
        }
        outputs.into_values().collect()
    }

    /// The updated version's output that takes the place of `old` in the tables.
    pub(super) fn successor(&mut self, module: &str, old: &Output, port: Port) -> Output {
        let measure = Measure::of_port(&port);
        self.successor_in(module, old, port, measure)
    }

    /// The same for a port whose values are in `measure`.
    pub(super) fn successor_in(&mut self, module: &str, old: &Output, port: Port, measure: Measure) -> Output {
        let column = old.column.clone();
        match measure.conversion(&old.measure) {
            Ok(Some(Scale::IDENTITY) | None) => {
                Output { port, column, measure: old.measure.clone(), scale: Scale::IDENTITY }
            }
            Ok(Some(scale)) if port.kind == Kind::Real => {
                self.warn(format!(
                    "the update of {module} gives `{column}` in {measure}; it is converted to {}",
                    old.measure
                ));
                Output { port, column, measure: old.measure.clone(), scale }
            }
            _ => {
                self.warn(format!("`{column}` is in {}, but in {measure} after the update", old.measure));
                Output { port, column, measure, scale: Scale::IDENTITY }
            }
        }
    }
}

pub(super) fn plain_output(module: &str, port: Port) -> Output {
    Output { column: format!("{module}.{}", port.name), measure: Measure::of_port(&port), scale: Scale::IDENTITY, port }
}
