//! Checks the modules that run on a supplier's host, without starting that.

use std::sync::Arc;

use super::{Loader, at};
use crate::fmu::host::{why_not_readable, why_not_settable};
use crate::fmu::{Fmu, Variable};
use crate::workflow::{Module, Override, Side, Workflow};

impl Loader<'_> {
    pub(super) fn hosts(&mut self, workflow: &mut Workflow) {
        let overrides: Vec<&Override> = workflow.scenarios.iter().flat_map(|scenario| &scenario.parameters).collect();
        for module in &mut workflow.modules {
            for side in [Side::Reference, Side::Updated] {
                let source = module.version(side).source.clone();
                let Some(fmu) = source.as_fmu().filter(|fmu| fmu.is_description()) else { continue };
                self.check_served(module, side, fmu, &overrides);
                let version =
                    module.updated.as_mut().filter(|_| side == Side::Updated).unwrap_or(&mut module.reference);
                // Only the host can say whether it still has this FMU.
                Arc::make_mut(&mut version.needs).sealed = false;
            }
        }
    }

    fn check_served(&mut self, module: &Module, side: Side, fmu: &Fmu, overrides: &[&Override]) {
        let (name, version, file) = (module.name.as_str(), module.version(side), fmu.path.display());
        if fmu.hash_on_host().is_none() {
            self.warn(format!(
                "{file} has no hash of the supplier's FMU, so an update of {name} shows only in its results; get the \
                 file with `adioss describe`"
            ));
        }
        for (key, is_given) in [("files", !version.needs.files.is_empty()), ("env", !version.needs.env.0.is_empty())] {
            if is_given {
                let message = format!("{file} has no binary, and a supplier's host takes no `{key}`; leave that out");
                self.error(at!["modules", name, key], message);
            }
        }
        let mut check = |variable: &str, verb: &str, why_not: fn(&Variable) -> Option<&'static str>| {
            if let Some(reason) = fmu.description.locate(variable, &version.parameters).and_then(|it| why_not(it.0)) {
                self.error(at!["modules", name, "host"], format!("`{name}.{variable}` cannot be {verb}: {reason}"));
            }
        };
        version.outputs.iter().for_each(|output| check(&output.port.name, "read", why_not_readable));
        let parameters = module.parameters(side, overrides.iter().copied()).unwrap_or_default();
        let inputs = version.inputs.iter().map(|input| &input.port.name);
        parameters.iter().map(|(given, _)| given).chain(inputs).for_each(|given| check(given, "set", why_not_settable));
    }
}
