//! Turns connections into each version's list of inputs.

use std::collections::HashSet;

use super::fit::{lost_port, output};
use super::outputs::plain_output;
use super::{ColumnUse, Loader, at};
use crate::fmu::{Causality, Port, Terminal, TerminalEnd, TerminalLink, Variable};
use crate::table::{INPUTS, split_name};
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
    /// The workflow whose ports its names are looked up in.
    side: Side,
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
        let (mut uses, mut wires, mut joined) = (Vec::new(), Vec::new(), HashSet::new());
        for (at, connection, owner) in written {
            let side = if owner.is_some() { Side::Updated } else { Side::Reference };
            let links = match connection.terminals() {
                Some(ends) => {
                    let taken = ends.into_iter().filter(|end| !joined.insert((*end, side))).last();
                    self.join_terminals(&at, modules, side, ends, taken)
                }
                None => connection.link().map(|link| vec![link]).or_else(|| {
                    self.error(&at, "this is no connection; write `source.output -> module.input`".into());
                    None
                }),
            };
            for link in links.into_iter().flatten() {
                if link.from.starts_with(INPUTS) {
                    uses.push(ColumnUse { column: link.from.clone(), at: at.clone(), scenarios: Vec::new() });
                }
                let wire = Wire { at: at.clone(), link, owner, side };
                if let Some((target, sources)) = self.connect(modules, &wire) {
                    wires.push((wire.at, target, sources));
                }
            }
        }
        (uses, wires)
    }

    /// The connections that `one <-> other` stands for. One of the two may be `taken` by an earlier connection.
    fn join_terminals(
        &mut self,
        at: &[Step],
        modules: &[Module],
        side: Side,
        ends: [&str; 2],
        taken: Option<&str>,
    ) -> Option<Vec<Link>> {
        let [one, other] = ends.map(|end| self.terminal(at, modules, side, end));
        let found = [one?, other?];
        let [one, other] = found.each_ref().map(|(module, terminal)| TerminalEnd {
            module: &module.name,
            description: module.version(side).source.description(),
            terminal,
        });
        let mismatch = |cause| {
            let [one, other] = ends;
            format!("`{one}` and `{other}` do not match: {cause}; join other terminals, or connect variables with `->`")
        };
        let links = one.join(other).map_err(|cause| self.error(at, mismatch(cause))).ok()?;
        if let Some(end) = taken.filter(|_| one.terminal.is_transceiver()) {
            self.error(at, format!("`{end}` is joined twice; give each node a terminal of its own on a bus FMU"));
            return None;
        }
        let link = |it: TerminalLink| Link { factor: it.is_negated.then_some(-1.0), ..Link::plain(it.from, it.to) };
        Some(links.into_iter().map(link).collect())
    }

    fn terminal<'m>(
        &mut self,
        at: &[Step],
        modules: &'m [Module],
        side: Side,
        end: &str,
    ) -> Option<(&'m Module, Terminal)> {
        let (index, name) = self.module_of(at, modules, end)?;
        let (module, source) = (&modules[index], &modules[index].version(side).source);
        let terminals = source.as_fmu().map_or(Ok(Vec::new()), |fmu| fmu.terminals());
        let terminals = terminals.map_err(|it| self.error(at, format!("{}: {it}", source.path().display()))).ok()?;
        let found = terminals.iter().find(|terminal| terminal.name == name);
        if found.is_none() {
            let hint = match terminals.is_empty() || module.version(side).has(name) {
                true => "connect variables with `->`".into(),
                false => words::suggest(name, terminals.iter().map(|terminal| terminal.name.as_str())),
            };
            self.error(at, format!("`{end}`: {} has no terminal `{name}`; {hint}", module.name));
        }
        Some((module, found?.clone()))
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
            let change =
                modules[target].version(Side::Updated).unit_change(&port.name).filter(|_| wire.side == Side::Reference);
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

    fn sources(&mut self, modules: &mut [Module], wire: &Wire) -> Option<Vec<String>> {
        if wire.link.from.starts_with(INPUTS) {
            return Some(vec![wire.link.from.clone()]);
        }
        let (source, variable) = self.module_of(&wire.at, modules, &wire.link.from)?;
        let ports = self.ports(wire, &modules[source], variable, Causality::Output)?;
        // A clock that ticks by the time is an input of its FMU, and gets a column only where it is used.
        for port in ports.iter().filter(|port| port.causality == Causality::Input) {
            let Module { name, reference, updated, .. } = &mut modules[source];
            let output = plain_output(name, port.clone());
            match updated.as_mut().filter(|_| !reference.has(&port.name)) {
                Some(new) if new.outputs.iter().all(|other| other.port != *port) => new.outputs.push(output),
                Some(_) => {}
                None => _ = self.watch(&wire.at, modules, &output.column, &[]),
            }
        }
        let outputs = &modules[source].version(wire.side).outputs;
        ports.iter().map(|port| Some(outputs.at_port(&port.name).next()?.column.clone())).collect()
    }

    /// The scalar ports that one end of a wire names: one, or all of an array.
    fn ports(&mut self, wire: &Wire, module: &Module, variable: &str, wanted: Causality) -> Option<Vec<Port>> {
        let version = module.version(wire.side);
        let description = version.source.description();
        let renamed = version.own_name(variable).filter(|_| !version.has(variable));
        let name = description.whole_name(renamed.as_deref().unwrap_or(variable));
        let all = || description.ports(wanted, &version.parameters);
        let (end, noun) = if wanted == Causality::Input { ("end at", "input") } else { ("start at", "output") };
        let choices =
            || words::suggest(name, all().iter().map(|port| port.name.as_str()).filter(|other| *other != name));
        let fits = |it: &Variable| {
            it.causality == wanted || if wanted == Causality::Input { it.is_tunable() } else { it.sends_ticks() }
        };
        let cause = match description.locate(name, &version.parameters) {
            Some((found, _)) if found.is_time_based() && wanted == Causality::Input => {
                "it is a clock that ticks by the time, and takes no connection".into()
            }
            Some((found, element)) if fits(found) => {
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
            None if version
                .source
                .as_fmu()
                .and_then(|it| it.terminals().ok())
                .is_some_and(|all| all.iter().any(|it| it.name == name)) =>
            {
                "it is a terminal; join it to another with `<->`".into()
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
        let version = modules[target].version(side);
        if input.port.causality == Causality::Parameter && version.parameter(&input.port.name).is_some() {
            let message =
                format!("`{}` has both a connection and a value under `parameters`; remove one", wire.link.to);
            return self.error(&wire.at, message);
        }
        let earlier = version.inputs.at_port(&input.port.name).next();
        if let Some(earlier) = earlier {
            // Each of the three integers of an OSMP message may have a connection of its own.
            let description = modules[target].version(side).source.description();
            let variable = split_name(&wire.link.to).and_then(|(_, name)| description.variable(name));
            if *earlier == input && variable.is_some_and(|it| it.address.is_some()) {
                return;
            }
            // An update may re-wire an input whose source W1 no longer has.
            if wire.owner.is_none()
                || earlier.source.starts_with(INPUTS)
                || output(modules, &earlier.source, Side::Updated).is_some()
            {
                let (to, first, second) = (&wire.link.to, &earlier.source, &input.source);
                return self.error(&wire.at, format!("`{to}` has two sources, `{first}` and `{second}`; remove one"));
            }
        }
        let earlier = earlier.and_then(|earlier| version.inputs.element_offset(earlier));
        let module = &mut modules[target];
        let version = module.updated.as_mut().filter(|_| side == Side::Updated).unwrap_or(&mut module.reference);
        match earlier.filter(|_| input.when.is_none()) {
            Some(index) => version.inputs[index] = input,
            None => version.inputs.push(input),
        }
    }
}
