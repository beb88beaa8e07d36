//! A module's versions: their FMUs, parameters and ports.

mod ports;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use self::ports::Joint;
pub use self::ports::Ports;
use super::side::{Override, Side};
use super::time::Seconds;
use super::{Extrapolation, Handover, Measure, Mix, Needs, Scale, Scenario, When};
use crate::digest::Digest;
use crate::fmu::{Capabilities, Interface, Port, Solver, Source, Type, Value};
use crate::table::Header;
use crate::table::units::DimensionError;
use crate::words;

#[derive(Clone, Debug)]
pub struct Module {
    pub name: String,
    pub owner: Option<String>,
    pub handover: Handover,
    /// Of a module that only one side has: that side. It has one version, the `reference`.
    pub only_in: Option<Side>,
    pub reference: Version,
    pub updated: Option<Version>,
    /// The change that chooses between its versions, where that is not its own.
    pub follows: Option<String>,
    /// The values of inputs that have a connection on the other side of a change.
    pub stand_ins: Vec<Override>,
}

impl Module {
    /// The name of the change that chooses its version.
    pub fn change(&self) -> &str {
        self.follows.as_ref().unwrap_or(&self.name)
    }

    pub fn side_in(&self, mix: &Mix) -> Side {
        if self.updated.is_some() || self.only_in.is_some() { Side::of(self.change(), mix) } else { Side::Reference }
    }

    /// Its parameters in `mix` and this scenario, with `overrides` last.
    pub fn parameters_in<'a>(
        &'a self,
        mix: &Mix,
        scenario: &'a Scenario,
        overrides: &'a [Override],
    ) -> Result<Vec<(String, Value)>, (&'a Override, String)> {
        let values = self.stand_ins.iter().chain(&scenario.parameters).chain(overrides);
        self.parameters(self.side_in(mix), values.filter(|value| When::holds(&value.when, mix)))
    }

    /// A module without an update has its reference on both sides.
    pub fn version(&self, side: Side) -> &Version {
        self.updated.as_ref().filter(|_| side == Side::Updated).unwrap_or(&self.reference)
    }

    /// The most instances that may be alive at once, of both versions together.
    pub fn seats(&self) -> Option<usize> {
        self.reference.needs.seats.map(usize::from)
    }

    /// The versions in W0 and in W1.
    pub fn pair(&self) -> [&Version; 2] {
        [Side::Reference, Side::Updated].map(|side| self.version(side))
    }

    /// One version's parameters after those of `changes` that are to this module. Fails with the change and the cause.
    pub fn parameters<'a>(
        &self,
        side: Side,
        changes: impl IntoIterator<Item = &'a Override>,
    ) -> Result<Vec<(String, Value)>, (&'a Override, String)> {
        let version = self.version(side);
        let mut parameters = version.parameters.clone();
        for change in changes.into_iter().filter(|change| change.module == self.name) {
            version.apply(&mut parameters, change).map_err(|cause| (change, cause))?;
        }
        Ok(parameters)
    }

    pub fn versions(&self) -> impl Iterator<Item = (Side, &Version)> {
        std::iter::once((Side::Reference, &self.reference)).chain(self.updated.iter().map(|new| (Side::Updated, new)))
    }

    /// The inputs of both versions.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.versions().flat_map(|(_, version)| &version.inputs)
    }
}

#[derive(Clone, Debug)]
pub struct Version {
    pub source: Arc<dyn Source>,
    pub interface: Interface,
    pub solver: Solver,
    pub step: Option<Seconds>,
    pub isolate: bool,
    /// The outputs, and arrays of them, that it is not asked for.
    pub omit: Vec<String>,
    pub needs: Arc<Needs>,
    /// Under this version's own names, sorted.
    pub parameters: Vec<(String, Value)>,
    /// From the reference's names to this version's. `None` is a variable that it does without.
    pub rename: IndexMap<String, Option<String>>,
    /// The other version's source, if the values for both are written in its units.
    pub predecessor: Option<Arc<dyn Source>>,
    pub inputs: Ports<Input>,
    pub outputs: Ports<Output>,
}

/// A connection, seen from the input that it feeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub port: Port,
    /// The column that feeds it.
    pub source: String,
    /// Applies after the conversion of units.
    pub scale: Scale,
    pub convert_units: bool,
    /// Where the connection does not follow the workflow.
    pub extrapolate: Option<Extrapolation>,
    /// The unit of the reference's input, where this one has another. `scale` is written for that.
    pub former: Option<Measure>,
    pub when: Option<When>,
}

/// A recorded variable. Its column has the reference's name and unit, so that both versions' tables compare.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub port: Port,
    pub column: String,
    pub measure: Measure,
    /// From the port's unit to the column's.
    pub scale: Scale,
}

impl Joint for Input {
    fn names(&self) -> [&str; 2] {
        [&self.port.name, &self.source]
    }
}

impl Joint for Output {
    fn names(&self) -> [&str; 2] {
        [&self.port.name, &self.column]
    }
}

impl Output {
    pub fn header(&self) -> Header {
        Header { name: self.column.clone(), unit: self.measure.text.clone(), kind: self.port.kind }
    }
}

impl Version {
    pub(super) fn needing(self, needs: Needs) -> Self {
        Self { needs: Arc::new(Needs { sealed: needs.sealed || self.source.is_sealed(), ..needs }), ..self }
    }

    /// Equal for two versions with the same FMU, data files, parameters and settings.
    pub fn identity(&self) -> Digest {
        let Self { source, needs, parameters, interface, solver, step, isolate, .. } = self;
        let parts = (source.digest(), needs.digests(), parameters, interface, solver, step, isolate);
        Digest::of_bytes(&postcard::to_stdvec(&parts).unwrap_or_default())
    }

    pub fn interpolates_inputs(&self) -> bool {
        self.interface == Interface::CoSimulation && self.capabilities().is_some_and(|it| it.interpolates_inputs)
    }

    /// The connections that it has in `mix`, sorted by port. A later one replaces an earlier one.
    pub fn inputs_in<'a>(&'a self, mix: &Mix) -> impl Iterator<Item = &'a Input> + use<'a> {
        let active = self.inputs.iter().filter(|input| When::holds(&input.when, mix));
        active.map(|input| (&input.port.name, input)).collect::<BTreeMap<_, _>>().into_values()
    }

    /// Whether `omit` names this output or its array, by this version's name or by the reference's.
    pub fn omits(&self, output: &str) -> bool {
        let array = output.rsplit_once('[').map(|(array, _)| array);
        let is_meant = |name: &str| name == output || Some(name) == array;
        self.omit.iter().any(|name| is_meant(name) || self.own_name(name).is_some_and(|own| is_meant(&own)))
    }

    /// This version's name for one of the reference's variables, or `None` if it does without.
    pub fn own_name(&self, name: &str) -> Option<String> {
        if let Some(renamed) = self.rename.get(name) {
            return renamed.clone();
        }
        match name.rsplit_once('[').and_then(|(array, index)| Some((self.rename.get(array)?, index))) {
            Some((renamed, index)) => renamed.as_ref().map(|array| format!("{array}[{index}")),
            None => Some(name.to_owned()),
        }
    }

    /// The value that the workflow sets.
    pub fn parameter(&self, own_name: &str) -> Option<&Value> {
        let found = self.parameters.binary_search_by(|(other, _)| other.as_str().cmp(own_name));
        found.ok().map(|position| &self.parameters[position].1)
    }

    /// The value that applies: the workflow's, or else the FMU's own.
    pub fn value(&self, own_name: &str) -> Option<&Value> {
        self.parameter(own_name).or_else(|| self.source.description().variable(own_name)?.start.as_ref())
    }

    pub fn has(&self, own_name: &str) -> bool {
        self.source.description().locate(own_name, &self.parameters).is_some()
    }

    /// What its FMU claims for the interface in use.
    pub fn capabilities(&self) -> Option<&Capabilities> {
        self.source.description().capabilities(self.interface)
    }

    pub fn has_event_mode(&self) -> bool {
        self.source.description().has_event_mode(self.interface)
    }

    /// The input clocks that never tick, though the workflow does not say that they should not.
    pub fn undriven_clocks(&self) -> impl Iterator<Item = &str> {
        let is_connected = |name: &str| self.inputs.at_port(name).next().is_some();
        let is_off = |name: &str| self.parameter(name).is_some();
        let clocks = self.source.description().input_clocks().filter(move |clock| {
            !is_off(&clock.name) && !(self.has_event_mode() && (clock.is_time_based() || is_connected(&clock.name)))
        });
        clocks.map(|clock| clock.name.as_str())
    }

    /// Sets or unsets one entry of `parameters`, or says why the variable cannot take the value.
    pub fn set(&self, parameters: &mut Vec<(String, Value)>, name: &str, value: Option<&Value>) -> Result<(), String> {
        let description = self.source.description();
        let located = description.locate(name, parameters);
        // Under its first name, so that an alias replaces the same entry.
        let name = match located {
            Some((variable, None)) => variable.name.as_str(),
            _ => name,
        };
        let value = match (value, located) {
            (None, _) => None,
            (Some(_), None) => {
                let settable = description.variables.iter().filter(|variable| variable.why_not_settable().is_none());
                let hint = words::suggest(name, settable.map(|variable| variable.name.as_str()));
                return Err(format!("{} has no such variable; {hint}", self.source.path().display()));
            }
            (Some(value), Some((variable, _))) if variable.ty == Type::Clock && value.number() != Some(0.0) => {
                return Err("it is a clock, which takes only `false`, to say that it never ticks".into());
            }
            (Some(value), Some((variable, _))) => match variable.why_not_settable() {
                Some(reason) => return Err(reason),
                None => Some(description.accept(name, value, parameters).map_err(|error| error.to_string())?),
            },
        };
        let position = |name: &str| parameters.partition_point(|(other, _)| other.as_str() < name);
        // `\` is the character after `[`.
        let (own, elements) = (position(name), position(&format!("{name}["))..position(&format!("{name}\\")));
        parameters.extract_if(elements, |(other, _)| other.ends_with(']')).for_each(drop);
        let replaced = usize::from(parameters.get(own).is_some_and(|(other, _)| other == name));
        parameters.splice(own..own + replaced, value.map(|value| (name.to_owned(), value)));
        Ok(())
    }

    /// Applies `change` to `parameters`, unless it is to a variable that only the other version has.
    pub fn apply(&self, parameters: &mut Vec<(String, Value)>, change: &Override) -> Result<(), String> {
        let Some(name) = self.own_name(&change.variable).filter(|name| self.has(name)) else { return Ok(()) };
        let value = change.value.as_ref().map(|value| self.inherit(&change.variable, value)).transpose()?;
        self.set(parameters, &name, value.as_ref())
    }

    /// This version, where the values for both are written in the units of `other`.
    pub fn in_units_of(&self, other: &Self) -> Self {
        Self { predecessor: Some(other.source.clone()), ..self.clone() }
    }

    /// The predecessor's unit and this version's, if one of its variables has another one here.
    pub fn unit_change(&self, name: &str) -> Option<[Measure; 2]> {
        let measure = |source: &dyn Source, name: &str| {
            Some(Measure::of_variable(source.description().locate(name, &self.parameters)?.0))
        };
        let [old, new] = [measure(self.predecessor.as_deref()?, name)?, measure(&*self.source, &self.own_name(name)?)?];
        old.differs_from(&new).then_some([old, new])
    }

    /// A value that is given for both versions, in this version's unit.
    pub fn inherit(&self, name: &str, value: &Value) -> Result<Value, String> {
        let Some([old, new]) = self.unit_change(name) else { return Ok(value.clone()) };
        let scale = old.conversion(&new).map_err(|_| {
            format!(
                "it is in {old}, but in {new} after the update, so one value cannot serve both; give the update its own \
                 under its `parameters`, and none in a scenario"
            )
        })?;
        scale.unwrap_or(Scale::IDENTITY).apply_to(value)
    }
}

impl Input {
    /// From a source in the unit `from` to the number that the port gets.
    pub fn conversion(&self, from: &Measure) -> Result<Scale, DimensionError> {
        let own = Measure::of_port(&self.port);
        let Some(units) = (if self.convert_units { from.conversion(&own)? } else { None }) else {
            return Ok(self.scale);
        };
        let by_way_of = |former: &Measure| {
            Some(from.conversion(former).ok()??.then(self.scale).then(former.conversion(&own).ok()??))
        };
        let former = self.former.as_ref().filter(|_| self.scale != Scale::IDENTITY);
        Ok(former.and_then(by_way_of).unwrap_or(units.then(self.scale)))
    }

    /// Whether it gets a quantity from such a source, and not just a number.
    pub fn converts(&self, from: &Measure) -> bool {
        self.convert_units && matches!(from.conversion(&Measure::of_port(&self.port)), Ok(Some(_)))
    }
}
