//! Follows values and connections through the systems' connectors, down to the FMUs.

use super::files::Refusal;
use super::importer::{Endpoint, Importer};
use super::values::{Setting, Transformation};
use crate::fmu::{Causality, Port, Value};
use crate::table::INPUTS;
use crate::workflow::document::Link;
use crate::workflow::{Measure, Scale};

/// The steps from where a value starts, each with the end that it reaches.
type Route<'a> = Vec<(&'a Transformation, &'a Endpoint)>;

/// What a variable of an FMU gets.
enum Feed {
    Connection(Link),
    Value(Value),
    /// Nothing in the system feeds it. It may be connected to this input of the whole system.
    Open(Option<String>),
}

impl Importer {
    pub fn flatten(&mut self) {
        let mut ends: Vec<Endpoint> =
            self.settings.keys().filter(|end| !self.connections.contains_key(*end)).cloned().collect();
        ends.extend(self.connections.keys().cloned());
        // Sizes come first, since they decide which elements there are.
        ends.sort_by_key(|end| self.variable(end).is_none_or(|own| own.causality != Causality::StructuralParameter));
        for end in &ends {
            let Some(module) = self.elements[end.0].module else { continue };
            let mut notes = Vec::new();
            match self.feed(end, &mut notes) {
                Ok(Feed::Connection(link)) => self.draft.connections.push(link),
                Ok(Feed::Value(value)) => _ = self.draft.modules[module].parameters.insert(end.1.clone(), value),
                Ok(Feed::Open(column)) => {
                    self.draft.unconnected.extend(column.map(|column| (self.name(end), vec![column])))
                }
                Err(refusal) => self.refusals.add(|| refusal),
            }
            self.draft.notes.extend(notes);
        }
        let outputs = self.elements[0]
            .connectors
            .keys()
            .filter_map(|name| self.route(&(0, name.clone())).ok().map(|route| route.0));
        self.draft.results = outputs.filter(|end| self.variable(end).is_some()).map(|end| self.name(&end)).collect();
        self.note_unconnected_inputs();
    }

    fn note_unconnected_inputs(&mut self) {
        for (element, module) in self.elements.iter().enumerate().filter_map(|(index, own)| Some((index, own.module?)))
        {
            let module = &self.draft.modules[module];
            for port in module.ports(Causality::Input) {
                let array = port.name.rsplit_once('[').map_or("", |(array, _)| array);
                let is_fed = |name: &str| {
                    module.parameters.contains_key(name) || self.connections.contains_key(&(element, name.to_owned()))
                };
                let mut aliases = module.fmu.description.variable(&port.name).into_iter().flat_map(|it| &it.aliases);
                if !is_fed(&port.name) && !is_fed(array) && !aliases.any(|alias| is_fed(alias)) {
                    self.draft.unconnected.insert(module.qualified(&port.name), Vec::new());
                }
            }
        }
    }

    /// The workflow's name for a variable of an FMU.
    fn name(&self, (element, variable): &Endpoint) -> String {
        self.elements[*element].module.map(|module| self.draft.modules[module].qualified(variable)).unwrap_or_default()
    }

    /// Where the value at `end` starts, and the route from there.
    fn route(&self, end: &Endpoint) -> Result<(Endpoint, Route<'_>), Refusal> {
        let (mut start, mut route) = (end, Route::new());
        while let Some((to, connection)) = self.connections.get_key_value(start) {
            if route.len() == self.connections.len() {
                return Err(connection
                    .place
                    .message("these connections go round in a circle, with no component in it"));
            }
            route.push((&connection.transformation, to));
            start = &connection.from;
        }
        route.reverse();
        Ok((start.clone(), route))
    }

    fn feed(&self, end: &Endpoint, notes: &mut Vec<String>) -> Result<Feed, Refusal> {
        let (start, route) = self.route(end)?;
        if let Some(last) = self.connections.get(end)
            && self.variable(&start).is_some()
        {
            let refusal = |cause| {
                last.place.message(format!(
                    "cannot connect {} to {}: {cause}",
                    self.full_name(&start),
                    self.full_name(end)
                ))
            };
            return self.connection(&start, end, &route, notes).map(Feed::Connection).map_err(refusal);
        }
        // If several connectors on the route have a value, the one nearest to the start is used.
        let mut stops = std::iter::once(&start).chain(route.iter().map(|step| step.1)).enumerate();
        let Some((index, (bound, setting))) =
            stops.find_map(|(index, stop)| Some((index, self.settings.get_key_value(stop)?)))
        else {
            let is_input = self.variable(end).is_some_and(|variable| variable.causality == Causality::Input);
            if is_input && start.0 == 0 && route.iter().any(|step| step.0.scale != Scale::IDENTITY) {
                notes.push(format!(
                    "the system scales its input `{}` on the way to {}; a table must do the same",
                    start.1,
                    self.full_name(end)
                ));
            }
            return Ok(Feed::Open(is_input.then(|| format!("{INPUTS}{}", start.1))));
        };
        let is_address = self.variable(end).is_some_and(|it| it.address.is_some() && it.name != end.1);
        let reason = self.variable(end).and_then(|variable| variable.why_not_settable());
        if let Some(reason) = reason.or(is_address.then(|| "it is part of an OSMP message's address".into())) {
            notes.push(format!("the value for {} is left out: {reason}", self.full_name(end)));
            return Ok(Feed::Open(None));
        }
        let route: Route<'_> =
            std::iter::once((&setting.transformation, bound)).chain(route[index..].iter().copied()).collect();
        let refusal = |cause| setting.place.message(format!("cannot set {}: {cause}", self.full_name(end)));
        let value = self.value(setting, end, &route, notes).map_err(refusal)?;
        if value.elements().iter().filter_map(Value::number).all(f64::is_finite) {
            Ok(Feed::Value(value))
        } else if self.variable(end).is_some_and(|variable| variable.start.as_ref() == Some(&value)) {
            Ok(Feed::Open(None))
        } else {
            Err(refusal("a workflow holds no infinity; give a large number".into()))
        }
    }

    fn value(
        &self,
        setting: &Setting,
        end: &Endpoint,
        route: &Route<'_>,
        notes: &mut Vec<String>,
    ) -> Result<Value, String> {
        let mapped = route.iter().fold(setting.value.clone()?, |value, (transformation, _)| transformation.map(&value));
        let value = self.scale(setting.measure.clone(), route, notes)?.apply_to(&mapped)?;
        let is_array = self.variable(end).is_some_and(|variable| variable.name == end.1 && !variable.shape.is_empty());
        let value = if is_array { Value::List(value.elements().to_vec()) } else { value };
        let module = &self.draft.modules[self.elements[end.0].module.unwrap_or_default()];
        // Only structural parameters bear on what is accepted, and they were set first.
        let is_size = |name: &str| {
            module.fmu.description.variable(name).is_some_and(|own| own.causality == Causality::StructuralParameter)
        };
        let sizes: Vec<_> = module
            .parameters
            .iter()
            .take_while(|(name, _)| is_size(name))
            .map(|(name, size)| (name.clone(), size.clone()))
            .collect();
        module.fmu.description.accept(&end.1, &value, &sizes).map_err(|error| error.0)
    }

    fn connection(
        &self,
        start: &Endpoint,
        end: &Endpoint,
        route: &Route<'_>,
        notes: &mut Vec<String>,
    ) -> Result<Link, String> {
        let causalities = [start, end].map(|own| self.variable(own).map(|variable| variable.causality));
        if causalities != [Some(Causality::Output), Some(Causality::Input)] {
            return Err("a workflow connects only outputs to inputs; bind the value as a parameter".into());
        }
        self.check_mappings(start, end, route)?;
        let total = self.scale(self.measure(start), route, notes)?;
        let linear = route.iter().fold(Scale::IDENTITY, |scale, (transformation, _)| scale.then(transformation.scale));
        // The workflow converts between the FMUs' own units. Where that is not what the SSD says, it gets the numbers.
        let [from, to] = [start, end].map(|own| self.port(own).map(|port| Measure::of_port(&port)).unwrap_or_default());
        let native = from.conversion(&to).map(|scale| scale.unwrap_or(Scale::IDENTITY).then(linear));
        let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-12 * a.abs();
        let is_native =
            native.is_ok_and(|native| is_close(native.factor, total.factor) && is_close(native.offset, total.offset));
        let scale = if is_native { linear } else { total };
        Ok(Link::scaled(self.name(start), self.name(end), scale, is_native))
    }

    /// A workflow passes numbers on unchanged, so every mapping on the route must come to that.
    fn check_mappings(&self, start: &Endpoint, end: &Endpoint, route: &Route<'_>) -> Result<(), String> {
        let refusal = "a workflow cannot map Booleans, integers or items on a connection; do that inside an FMU";
        let [sources, targets] = [start, end].map(|own| self.variable(own).map_or(&[][..], |own| &own.items));
        let is_item = |name: &str| !sources.is_empty() && name.trim().parse::<i64>().is_err();
        let mut entries = route.iter().flat_map(|(transformation, _)| &transformation.mapping);
        if entries.any(|(from, to)| from != to && !is_item(from)) {
            return Err(refusal.into());
        }
        for (name, number) in sources {
            let item = Value::Text(name.clone());
            let mapped = route.iter().fold(item.clone(), |item, (transformation, _)| transformation.map(&item));
            match targets.iter().find(|(target, _)| mapped == Value::Text(target.clone())) {
                Some((target, other)) if other != number => {
                    return Err(format!(
                        "`{name}` is {number} at the source, and `{target}` is {other} at the target: {refusal}"
                    ));
                }
                None if mapped != item => return Err(refusal.into()),
                _ => {}
            }
        }
        Ok(())
    }

    /// What a route does to a number in the unit `measure`. A connector without a unit passes on the one that it gets.
    fn scale(&self, mut measure: Option<Measure>, route: &Route<'_>, notes: &mut Vec<String>) -> Result<Scale, String> {
        let mut total = Scale::IDENTITY;
        for (transformation, end) in route {
            let next = self.measure(end);
            if let (Some(from), Some(to), true) = (&measure, &next, transformation.converts_units) {
                let hint = "correct a unit, or set suppressUnitConversion";
                match from
                    .conversion(to)
                    .map_err(|cause| format!("{from} does not convert to {to}: {cause}; {hint}"))?
                {
                    Some(conversion) => total = total.then(conversion),
                    None => notes.push(format!(
                        "{} gets a value in {from} as {to}: no conversion is known",
                        self.full_name(end)
                    )),
                }
            }
            let passed = measure.filter(|_| transformation.converts_units);
            measure = next.map(|next| next.fed_by(passed.as_ref())).or(passed);
            total = total.then(transformation.scale);
        }
        if total.factor.is_finite() && total.offset.is_finite() {
            Ok(total)
        } else {
            Err("its scale is not finite".into())
        }
    }

    /// The connector's unit, or else the variable's.
    fn measure(&self, end: &Endpoint) -> Option<Measure> {
        let own = self.port(end).map(|port| Measure::of_port(&port)).filter(|own| own.text.is_some());
        let name = self.variable(end).filter(|variable| !variable.shape.is_empty()).map_or(&end.1, |array| &array.name);
        let declared = self.elements[end.0].connectors.get(name).and_then(|connector| connector.measure.clone());
        // Where they agree, the FMU knows more: whether the value is a difference.
        let differs =
            |declared: &Measure| own.as_ref().is_none_or(|own| own.conversion(declared) != Ok(Some(Scale::IDENTITY)));
        declared.filter(differs).map(|declared| declared.fed_by(own.as_ref())).or(own)
    }

    /// The scalar at an end, or the first of its array.
    fn port(&self, end: &Endpoint) -> Option<Port> {
        let (variable, module) = (self.variable(end)?, &self.draft.modules[self.elements[end.0].module?]);
        let first = format!("{}[{}]", variable.name, vec!["1"; variable.shape.len()].join(","));
        module.fmu.description.port(if variable.shape.is_empty() { &variable.name } else { &first }, &[])
    }
}
