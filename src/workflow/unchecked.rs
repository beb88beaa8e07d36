//! The connections whose units could not be checked, and which so pass a bare number.

use indexmap::IndexSet;
use serde::Serialize;

use super::{Input, Measure, Side, Workflow};
use crate::table::{INPUTS, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Unchecked {
    pub from: String,
    pub to: String,
    pub reason: String,
}

impl Workflow {
    /// Of both versions, in the order of the modules that they feed.
    pub fn unchecked_connections(&self) -> Vec<Unchecked> {
        let mut found = IndexSet::new();
        for module in &self.modules {
            for side in [Side::Reference, Side::Updated] {
                for input in &module.version(side).inputs {
                    let reasons = self.declared_units(&input.source, side).filter_map(|from| reason(input, &from));
                    let (from, to) = (&input.source, format!("{}.{}", module.name, input.port.name));
                    found.extend(reasons.map(|reason| Unchecked { from: from.clone(), to: to.clone(), reason }));
                }
            }
        }
        found.into_iter().collect()
    }

    /// One for an output, and one for each table that has the column.
    fn declared_units(&self, column: &str, side: Side) -> impl Iterator<Item = Measure> {
        let tables = self.scenarios.iter().flat_map(|it| &it.inputs).filter(|_| column.starts_with(INPUTS));
        let imposed = tables.filter_map(move |inputs| inputs.column(column));
        let imposed =
            imposed.map(|(own, measure)| own.header.unit.as_ref().map(|_| measure.clone()).unwrap_or_default());
        imposed.chain(self.output(column, side).map(|output| output.measure.clone()))
    }
}

fn reason(input: &Input, from: &Measure) -> Option<String> {
    let to = Measure::of_port(&input.port);
    Some(match (&from.text, &to.text) {
        _ if input.converts(from) => return None,
        (None, None) if input.port.kind != Kind::Real => return None,
        _ if !input.convert_units => "`convert_units` is off".into(),
        (None, None) => "neither end has a unit".into(),
        (None, Some(_)) => format!("the source has no unit, and is taken to be in {to}"),
        (Some(_), None) => format!("the input has no unit, and gets the number in {from}"),
        (Some(_), Some(_)) => format!("no conversion is known from {from} to {to}"),
    })
}
