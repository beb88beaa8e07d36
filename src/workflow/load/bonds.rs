//! Checks that each power bond names two signals that two modules send to each other.

use super::{Loader, at};
use crate::table::{Kind, owner};
use crate::words;
use crate::workflow::{Measure, Mix, Side, Workflow};

impl Workflow {
    /// What is wrong with these signals as a bond of W0.
    pub fn bond_fault(&self, signals: &[String; 2]) -> Option<String> {
        let mut factors = Vec::new();
        for (signal, other) in [(&signals[0], &signals[1]), (&signals[1], &signals[0])] {
            let Some(output) = self.output(signal, Side::Reference).filter(|it| it.port.kind == Kind::Real) else {
                let outputs = self.modules.iter().flat_map(|module| &module.reference.outputs);
                let real = outputs.filter(|it| it.port.kind == Kind::Real).map(|it| it.column.as_str());
                return Some(format!("`{signal}` is no real output; {}", words::suggest(signal, real)));
            };
            factors.push((output.measure.clone(), 1));
            let Ok(reader) = self.module(owner(other)) else { continue };
            if reader.name == owner(signal) || reader.reference.inputs_in(&Mix::new()).all(|it| it.source != *signal) {
                return Some(format!(
                    "`{signal}` does not go to the other end of the bond; name two outputs that two modules send to \
                     each other"
                ));
            }
        }
        let product = Measure::product(&factors);
        let is_no_power = product.conversion(&Measure::of_text(Some("W".into()))).is_err();
        is_no_power.then(|| format!("the product of the signals is in {product}, which is no power; name two others"))
    }
}

impl Loader<'_> {
    pub(super) fn bonds(&mut self, workflow: &Workflow) {
        // A document that was put together in memory may have another release's modules.
        for (name, signals) in workflow.document.bonds.iter().filter(|_| self.root.is_some()).collect::<Vec<_>>() {
            workflow.bond_fault(signals).into_iter().for_each(|fault| self.error(at!["bonds", name], fault));
        }
    }
}
