//! Connections of variables and of groups, and the functions between them. Their direction comes from the FMUs.

use indexmap::IndexMap;
use roxmltree::Node;

use super::{Importer, elements, number, required};
use crate::fmu::Causality;
use crate::fmu::xml::{child, children};
use crate::table::owner;
use crate::words;
use crate::workflow::document::Link;
use crate::workflow::{Measure, Scale};

/// A module's place in the draft, and the name of a variable or a group.
type End<'a> = (usize, &'a str);

impl Importer {
    pub fn read_connections(&mut self, root: Node<'_, '_>) {
        let functions: Vec<Node> = child(root, "Functions").into_iter().flat_map(elements).collect();
        let (mut signals, mut bonds) = (Vec::new(), IndexMap::<&str, Vec<Link>>::new());
        for node in child(root, "Connections").into_iter().flat_map(elements) {
            let earlier = self.draft.connections.len();
            let outcome = match node.tag_name().name() {
                "VariableConnection" => self.connect_variables(node),
                "VariableGroupConnection" => self.connect_groups(node),
                "SignalConnection" | "SignalGroupConnection" => {
                    signals.push(node);
                    let names = || functions.iter().filter_map(|function| function.attribute("name"));
                    let (name, _) = signal(node);
                    let missing = || format!("there is no function `{name}`; {}", words::suggest(name, names()));
                    names().find(|own| *own == name).map(drop).ok_or_else(missing)
                }
                _ => {
                    self.refuse_unknown(node);
                    continue;
                }
            };
            self.check(node, outcome);
            if let Some(bond) = node.attribute("powerBond") {
                bonds.entry(bond).or_default().extend_from_slice(&self.draft.connections[earlier..]);
            }
        }
        bonds.into_iter().for_each(|(name, links)| self.add_bond(name, &links));
        for function in functions {
            let outcome = self.connect_function(function, &signals);
            self.check(function, outcome);
        }
    }

    fn add_bond(&mut self, name: &str, links: &[Link]) {
        let answers =
            |one: &Link, other: &Link| owner(&one.to) == owner(&other.from) && owner(&one.to) != owner(&one.from);
        match links {
            [one, other] if answers(one, other) && answers(other, one) => {
                self.draft.bonds.insert(name.to_owned(), vec![one.from.clone(), other.from.clone()]);
            }
            _ => self.draft.notes.push(format!(
                "the power bond `{name}` is left out: it is not one connection each way between two simulators"
            )),
        }
    }

    /// Nothing for an end on a simulator that was refused.
    fn end<'a>(&self, node: Node<'a, '_>) -> Result<Option<End<'a>>, String> {
        let (simulator, name) = (required(node, "simulator")?, required(node, "name")?);
        let module = self.simulators.get(simulator).ok_or_else(|| {
            let mut names: Vec<&str> = self.simulators.keys().map(String::as_str).collect();
            names.sort_unstable();
            format!("there is no simulator `{simulator}`; {}", words::suggest(simulator, names))
        })?;
        Ok(module.map(|module| (module, name)))
    }

    fn ends<'a>(&self, node: Node<'a, '_>, tag: &'static str) -> Result<Option<(End<'a>, End<'a>)>, String> {
        match children(node, tag).collect::<Vec<_>>()[..] {
            [one, other] => Ok(self.end(one)?.zip(self.end(other)?)),
            _ => Err(format!("a connection needs two ends; give it two of `{tag}`")),
        }
    }

    fn connect_variables(&mut self, node: Node<'_, '_>) -> Result<(), String> {
        self.ends(node, "Variable")?.map_or(Ok(()), |(one, other)| self.connect_either_way(one, other))
    }

    fn connect_groups(&mut self, node: Node<'_, '_>) -> Result<(), String> {
        let Some((one, other)) = self.ends(node, "VariableGroup")? else { return Ok(()) };
        let groups = (self.group(one.0, one.1)?, self.group(other.0, other.1)?);
        let pairs = groups.0.pairs(&groups.1)?;
        let connected = pairs.into_iter().try_for_each(|[a, b]| self.connect_either_way((one.0, a), (other.0, b)));
        connected.map_err(|cause| format!("in the groups `{}` and `{}`, {cause}", one.1, other.1))
    }

    fn connect_function(&mut self, function: Node<'_, '_>, signals: &[Node<'_, '_>]) -> Result<(), String> {
        let (kind, name) = (function.tag_name().name(), required(function, "name")?);
        if kind != "LinearTransformation" {
            return Err(format!(
                "the function `{name}` is a `{kind}`, which no connection can express; take it out with its \
                 connections, and add a module with `formulas` to the workflow"
            ));
        }
        let value = |attribute, default| function.attribute(attribute).map_or(Ok(default), number);
        let scale = Scale { factor: value("factor", 1.0)?, offset: value("offset", 0.0)? };
        let own: Vec<Node> = signals.iter().copied().filter(|node| signal(*node).0 == name).collect();
        let variables = |port: &str| -> Vec<Node> {
            own.iter().filter(|node| signal(**node).1 == port).filter_map(|node| child(*node, "Variable")).collect()
        };
        let (sources, targets) = (variables("in"), variables("out"));
        if sources.len() != 1 || targets.is_empty() || 1 + targets.len() != own.len() {
            return Err(format!(
                "the function `{name}` needs one variable at `in`, and others only at `out`; connect it so"
            ));
        }
        for target in targets {
            if let Some((from, to)) = self.end(sources[0])?.zip(self.end(target)?) {
                self.connect(from, to, scale)?;
            }
        }
        Ok(())
    }

    fn causality(&self, (module, name): End<'_>) -> Result<Causality, String> {
        let module = &self.draft.modules[module];
        let description = &module.fmu.description;
        let (variable, _) = description.locate(description.whole_name(name), &[]).ok_or_else(|| {
            let hint = words::suggest(name, description.variables.iter().map(|variable| variable.name.as_str()));
            format!("`{}` does not exist; {hint}", module.qualified(name))
        })?;
        Ok(variable.causality)
    }

    fn connect_either_way(&mut self, one: End<'_>, other: End<'_>) -> Result<(), String> {
        let gives = matches!(self.causality(one)?, Causality::Output | Causality::CalculatedParameter);
        if gives { self.connect(one, other, Scale::IDENTITY) } else { self.connect(other, one, Scale::IDENTITY) }
    }

    fn connect(&mut self, from: End<'_>, to: End<'_>, scale: Scale) -> Result<(), String> {
        let [source, target] = [from, to].map(|(module, name)| {
            let module = &self.draft.modules[module];
            module.qualified(module.fmu.description.whole_name(name))
        });
        let (gives, takes) = (self.causality(from)?, self.causality(to)?);
        if gives != Causality::Output || !matches!(takes, Causality::Input | Causality::Parameter) {
            return Err(format!(
                "cannot connect the {gives} `{source}` to the {takes} `{target}`; connect an output to an input, and \
                 give a fixed value as an initial one"
            ));
        }
        if let Some(earlier) = self.draft.connections.iter().find(|link| link.to == target) {
            // Each of the three integers of an OSMP message has a connection of its own.
            if earlier.from == source && !target.ends_with(to.1) {
                return Ok(());
            }
            return Err(format!("`{target}` has two sources, `{}` and `{source}`; remove one", earlier.from));
        }
        let [given, taken] = [from, to].map(|(module, name)| {
            let port = self.draft.modules[module].fmu.description.port(name, &[]);
            port.map(|port| Measure::of_port(&port)).unwrap_or_default()
        });
        // libcosim passes every number as it is.
        let is_kept = given.conversion(&taken).is_ok_and(|scale| scale.is_none_or(|scale| scale == Scale::IDENTITY));
        if !is_kept && scale == Scale::IDENTITY {
            self.draft.notes.push(format!(
                "`{source}` is in {given} and `{target}` in {taken}; as in libcosim, the number is not converted"
            ));
        }
        self.note_rates([from.0, to.0]);
        self.draft.connections.push(Link::scaled(source, target, scale, is_kept));
        Ok(())
    }

    /// libcosim passes a value only where both modules end a step. A workflow gives each step the newest value, which is
    /// the same if one step is a multiple of the other.
    fn note_rates(&mut self, modules: [usize; 2]) {
        let [from, to] = modules.map(|module| &self.draft.modules[module]);
        let (Some(given), Some(taken), Some(base)) = (from.step, to.step, self.draft.experiment.step) else { return };
        let [one, other] = [given, taken].map(|step| (step.value() / base).round() as u64);
        let note = format!(
            "the results will differ from libcosim's, which passes values from {} ({given} s) to {} ({taken} s) only \
             where their steps meet; for the same results in both, make one step a multiple of the other",
            from.name, to.name
        );
        if !one.is_multiple_of(other) && !other.is_multiple_of(one) && !self.draft.notes.contains(&note) {
            self.draft.notes.push(note);
        }
    }
}

/// The function and the port of a connection to a signal.
fn signal<'a>(connection: Node<'a, '_>) -> (&'a str, &'a str) {
    let end = child(connection, "Signal").or(child(connection, "SignalGroup"));
    let attribute = |name| end.and_then(|end| end.attribute(name)).unwrap_or_default();
    (attribute("function"), attribute("name"))
}
