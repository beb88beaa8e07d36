//! Turns connections into each version's list of inputs.

use super::fit::{lost_port, output};
use super::{ColumnUse, Loader, at};
use crate::fmu::{Causality, Port};
use crate::table::INPUTS;
use crate::words;
use crate::workflow::document::{Connection, Link};
use crate::workflow::yaml::Step;
use crate::workflow::{Input, Module, Scale, Side, Version, When, Workflow};

/// One written connection while it is resolved.
struct Wire<'a> {
    at: Vec<Step>,
    link: Link,
    /// The module under whose `update` it stands.
    owner: Option<&'a str>,
}

impl Wire<'_> {
    /// The workflow whose ports its names are looked up in.
    fn side(&self) -> Side {
        if self.owner.is_some() { Side::Updated } else { Side::Reference }
    }
}

/// A connection whose ends exist: where it is written, the module that it feeds, and the columns that feed that.
pub(super) type Joined = (Vec<Step>, usize, Vec<String>);

impl Loader<'_> {
    pub(super) fn wiring(&mut self, workflow: &mut Workflow) -> (Vec<ColumnUse>, Vec<Joined>) {
        let Workflow { document, modules, .. } = workflow;
        let mut written: Vec<(Vec<Step>, &Connection, Option<&str>)> = Vec::new();
        written.extend(
            document.connections.iter().enumerate().map(|(n, each)| (at!["connections", n].to_vec(), each, None)),
        );
        for (name, update) in document.modules.iter().filter_map(|(name, entry)| Some((name, entry.update.as_ref()?))) {
            let place = |index| at!["modules", name, "update", "connections", index].to_vec();
            written
                .extend(update.connections.iter().enumerate().map(|(n, each)| (place(n), each, Some(name.as_str()))));
        }
        let (mut uses, mut wires) = (Vec::new(), Vec::new());
        for (at, connection, owner) in written {
            let Some(link) = connection.link() else {
                self.error(&at, "this is no connection; write `source.output -> module.input`".into());
                continue;
            };
            if link.from.starts_with(INPUTS) {
                uses.push(ColumnUse { column: link.from.clone(), at: at.clone(), scenarios: Vec::new() });
            }
            let wire = Wire { at, link, owner };
            if let Some((target, sources)) = self.connect(modules, &wire) {
                wires.push((wire.at, target, sources));
            }
        }
        (uses, wires)
    }

    /// Adds the wire to its target's versions. Gives the target and the columns that feed it.
    fn connect(&mut self, modules: &mut [Module], wire: &Wire) -> Option<(usize, Vec<String>)> {
        let sources = self.sources(modules, wire);
        if wire.link.to.starts_with(INPUTS) {
            self.error(
                &wire.at,
                format!("`{}` is a table's column, and can only be a source; swap the ends", wire.link.to),
            );
            return None;
        }
        let (target, variable) = self.module_of(&wire.at, modules, &wire.link.to)?;
        let module = &modules[target];
        let ports = self.ports(wire, module, variable, Causality::Input)?;
        let sources = sources?;
        if sources.len() != ports.len() {
            let (from, to) = (words::count(sources.len(), "value"), words::count(ports.len(), "value"));
            let message = format!(
                "`{}` has {from} and `{}` takes {to}; connect elements, as `x[1]`",
                wire.link.from, wire.link.to
            );
            self.error(&wire.at, message);
            return None;
        }
        let scale = Scale { factor: wire.link.factor.unwrap_or(1.0), offset: wire.link.offset.unwrap_or(0.0) };
        let convert_units = wire.link.convert_units.unwrap_or(true);
        for (source, port) in sources.iter().zip(ports) {
            let change = modules[target]
                .version(Side::Updated)
                .unit_change(&port.name)
                .filter(|_| wire.side() == Side::Reference);
            for (side, port, brought_by) in self.receivers(wire, &modules[target], port) {
                let former = change.clone().filter(|_| side == Side::Updated).map(|[former, _]| former);
                let when = brought_by.map(|change| When { change, side: Side::Updated });
                let extrapolate = wire.link.extrapolate;
                let input = Input { port, source: source.clone(), scale, convert_units, extrapolate, former, when };
                self.add_input(wire, modules, target, side, input);
            }
        }
        Some((target, sources))
    }

    fn sources(&mut self, modules: &[Module], wire: &Wire) -> Option<Vec<String>> {
        if wire.link.from.starts_with(INPUTS) {
            return Some(vec![wire.link.from.clone()]);
        }
        let (source, variable) = self.module_of(&wire.at, modules, &wire.link.from)?;
        let ports = self.ports(wire, &modules[source], variable, Causality::Output)?;
        let outputs = &modules[source].version(wire.side()).outputs;
        ports
            .iter()
            .map(|port| Some(outputs.iter().find(|output| output.port.name == port.name)?.column.clone()))
            .collect()
    }

    /// The scalar ports that one end of a wire names: one, or all of an array.
    fn ports(&mut self, wire: &Wire, module: &Module, variable: &str, wanted: Causality) -> Option<Vec<Port>> {
        let version = module.version(wire.side());
        let description = version.source.description();
        let renamed = version.own_name(variable).filter(|_| !version.has(variable));
        let name = renamed.as_deref().unwrap_or(variable);
        let all = || description.ports(wanted, &version.parameters);
        let (end, noun) = if wanted == Causality::Input { ("end at", "input") } else { ("start at", "output") };
        let choices =
            || words::suggest(name, all().iter().map(|port| port.name.as_str()).filter(|other| *other != name));
        let cause = match description.locate(name, &version.parameters) {
            Some((found, _)) if found.is_time_based() => {
                "it is a clock that ticks by the time, and takes no connection".into()
            }
            Some((found, element)) if found.causality == wanted || wanted == Causality::Input && found.is_tunable() => {
                let port = description.port(if element.is_some() { name } else { &found.name }, &version.parameters);
                let is_element = |port: &Port| port.name.starts_with(&format!("{}[", found.name));
                let elements =
                    || description.ports(found.causality, &version.parameters).into_iter().filter(is_element).collect();
                return Some(port.map_or_else(elements, |port| vec![port]));
            }
            Some((found, _)) if wanted == Causality::Input && found.is_parameter() => {
                "it is a parameter that cannot change during a run; give it a value under `parameters`".into()
            }
            Some((found, _)) => {
                format!("its causality is `{}`, and a connection must {end} an {noun}; {}", found.causality, choices())
            }
            None if module.version(Side::Updated).has(variable) => {
                format!(
                    "only the update of {} has it; move the connection to `update: {{connections: [...]}}`",
                    module.name
                )
            }
            None => format!("{} has no {noun} `{variable}`; {}", module.name, choices()),
        };
        self.error(&wire.at, format!("`{}.{variable}`: {cause}", module.name));
        None
    }

    /// The versions that get a wire whose end is `port`, each with its own port and the update that it depends on.
    fn receivers(&mut self, wire: &Wire, module: &Module, port: Port) -> Vec<(Side, Port, Option<String>)> {
        let input_of = |version: &Version, name: &str| {
            let (variable, _) = version.source.description().locate(name, &version.parameters)?;
            let is_input = variable.causality == Causality::Input || variable.is_tunable();
            version.source.description().port(name, &version.parameters).filter(|_| is_input)
        };
        let (owner, updated) = (wire.owner.map(str::to_owned), module.updated.as_ref());
        match (wire.owner, updated) {
            (_, None) => vec![(Side::Reference, port, owner)],
            (None, Some(updated)) => {
                let mut receivers = vec![(Side::Reference, port.clone(), None)];
                let Some(name) = updated.own_name(&port.name) else { return receivers };
                match input_of(updated, &name) {
                    Some(port) => receivers.push((Side::Updated, port, None)),
                    None => self.error(&wire.at, lost_port(module, &port.name, Causality::Input)),
                }
                receivers
            }
            (Some(name), Some(updated)) => {
                let mut olds = module
                    .reference
                    .source
                    .description()
                    .ports(port.causality, &module.reference.parameters)
                    .into_iter();
                match olds.find(|old| updated.own_name(&old.name).as_ref() == Some(&port.name)) {
                    Some(old) if name != module.name => {
                        vec![(Side::Reference, old, owner.clone()), (Side::Updated, port, owner)]
                    }
                    _ => vec![(Side::Updated, port, None)],
                }
            }
        }
    }

    fn add_input(&mut self, wire: &Wire, modules: &mut [Module], target: usize, side: Side, input: Input) {
        let Version { inputs, parameters, .. } = modules[target].version(side);
        if input.port.causality == Causality::Parameter && parameters.iter().any(|(name, _)| *name == input.port.name) {
            let message =
                format!("`{}` has both a connection and a value under `parameters`; remove one", wire.link.to);
            return self.error(&wire.at, message);
        }
        let earlier = inputs.iter().position(|other| other.port.name == input.port.name);
        if let Some(earlier) = earlier.map(|index| &inputs[index]) {
            // An update may re-wire an input whose source W1 no longer has.
            if wire.owner.is_none()
                || earlier.source.starts_with(INPUTS)
                || output(modules, &earlier.source, Side::Updated).is_some()
            {
                let (to, first, second) = (&wire.link.to, &earlier.source, &input.source);
                return self.error(&wire.at, format!("`{to}` has two sources, `{first}` and `{second}`; remove one"));
            }
        }
        let module = &mut modules[target];
        let version = module.updated.as_mut().filter(|_| side == Side::Updated).unwrap_or(&mut module.reference);
        match earlier.filter(|_| input.when.is_none()) {
            Some(index) => version.inputs[index] = input,
            None => version.inputs.push(input),
        }
    }
}
