//! Reads the variables, and the units and types that they refer to.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use roxmltree::Node;

use super::attributes::{Reader, invalid, required};
use super::read_fmi1::Role;
use super::{Causality, Dimension, Initial, IntervalVariability, Standard, Timing, Type, Variability, Variable};
use crate::fmu::violation::Rule;
use crate::fmu::xml::{child, children, truth};
use crate::fmu::{Problem, Value};
use crate::table::Kind;
use crate::table::units::{BASE_SYMBOLS, Unit};

const MAX_DIMENSIONS: usize = 32;

type Items = Arc<[(String, i64)]>;

pub(super) struct Definitions<'a> {
    /// Each as it is defined, and as it is meant.
    units: HashMap<&'a str, Option<(Unit, Unit)>>,
    /// Each declared type's element, which holds defaults for attributes, and its enumeration items.
    types: HashMap<&'a str, (Node<'a, 'a>, Items)>,
    no_items: Items,
}

impl<'a> Definitions<'a> {
    pub fn read(root: Node<'a, 'a>, reader: &mut Reader) -> Self {
        let named = |list| {
            let nodes = child(root, list).into_iter().flat_map(|list| list.children());
            nodes.filter_map(|node| Some((node.attribute("name")?, node)))
        };
        let mut definitions = Self { units: HashMap::new(), types: HashMap::new(), no_items: Arc::new([]) };
        for (name, unit) in named("UnitDefinitions") {
            let base = child(unit, "BaseUnit").map(|base| {
                Unit::new(
                    BASE_SYMBOLS.map(|symbol| reader.number::<i16>(base, symbol).unwrap_or(0).into()),
                    reader.number(base, "factor").unwrap_or(1.0),
                    reader.number(base, "offset").unwrap_or(0.0),
                )
            });
            let usable = |base: &Unit| base.factor.is_normal() && base.offset.is_finite();
            definitions.units.insert(name, base.filter(usable).map(|defined| (defined, defined.called(name))));
        }
        for (name, node) in named("TypeDefinitions") {
            let node =
                if reader.standard == Standard::Fmi3 { node } else { node.first_element_child().unwrap_or(node) };
            let items = children(node, "Item").zip(1..).filter_map(|(item, place)| {
                let value = if reader.standard == Standard::Fmi1 { place } else { reader.number(item, "value")? };
                Some((item.attribute("name")?.to_owned(), value))
            });
            definitions.types.insert(name, (node, items.collect()));
        }
        definitions
    }
}

impl Reader {
    /// The variables, and their indices by the number with which the rest of the file points at them.
    pub(super) fn variables(
        &mut self,
        root: Node,
        definitions: &Definitions,
    ) -> Result<(Vec<Variable>, HashMap<u32, usize>), Problem> {
        let list = child(root, "ModelVariables").ok_or_else(|| invalid(root, "<ModelVariables> is missing"))?;
        let nodes: Vec<Node> = list.children().filter(Node::is_element).collect();
        let mut index = HashMap::with_capacity(nodes.len());
        for (position, node) in nodes.iter().enumerate() {
            let key = if self.standard == Standard::Fmi3 { reference(*node)? } else { position as u32 + 1 };
            index.entry(key).or_insert(position);
        }
        let mut variables: Vec<_> = nodes.iter().map(|node| self.variable(*node, definitions, &index)).try_collect()?;
        join_messages(&nodes, &mut variables)?;
        Ok((variables, index))
    }

    fn variable(
        &mut self,
        node: Node,
        definitions: &Definitions,
        index: &HashMap<u32, usize>,
    ) -> Result<Variable, Problem> {
        let name = required(node, "name")?;
        let (typed, ty) = self.typed(node).ok_or_else(|| invalid(node, &format!("`{name}` has no known type")))?;
        let declared = typed.attribute("declaredType").and_then(|declared| {
            let found = definitions.types.get(declared);
            if found.is_none() {
                self.flaw(Rule::Definition, node, format!("its type `{declared}` is not defined"));
            }
            found
        });
        let is_fmi1 = self.standard == Standard::Fmi1;
        let holder = |attribute| declared.filter(|_| !typed.has_attribute(attribute)).map_or(typed, |(node, _)| *node);
        let unit = holder("unit").attribute("unit").filter(|unit| !unit.is_empty());
        if let Some(unit) = unit.filter(|unit| !is_fmi1 && !definitions.units.contains_key(unit)) {
            self.flaw(Rule::Definition, node, format!("its unit `{unit}` is not defined"));
        }
        let Role { causality, variability, initial } =
            if is_fmi1 { self.fmi1_role(node, typed, ty) } else { self.role(node, ty) };
        let (defined, base_unit) = unit.and_then(|unit| *definitions.units.get(unit)?).unzip();
        let is_rescaled = defined.zip(base_unit).is_some_and(|(a, b)| (a.factor, a.offset) != (b.factor, b.offset));
        if let Some(unit) = unit.filter(|_| is_rescaled && causality <= Causality::StructuralParameter) {
            let detail = format!(
                "its unit `{unit}` is defined without its factor or offset, and is taken to mean what its name says"
            );
            self.flaw(Rule::UnitScale, node, detail);
        }
        let shape = self.shape(node, index)?;
        let timing = (ty == Type::Clock).then(|| {
            let variability = "intervalVariability";
            let variability = (self.attribute(holder(variability), variability, IntervalVariability::parse))
                .filter(|_| causality == Causality::Input)
                .unwrap_or(IntervalVariability::Triggered);
            let mut number = |name| self.number::<f64>(holder(name), name);
            // The fraction is exact, and the decimal may be rounded.
            let resolution = number("resolution").filter(|resolution| *resolution > 0.0);
            let [interval, shift] =
                [("intervalCounter", "intervalDecimal"), ("shiftCounter", "shiftDecimal")].map(|(counter, decimal)| {
                    number(counter).zip(resolution).map(|(count, per)| count / per).or(number(decimal))
                });
            let interval = interval.filter(|interval| *interval > 0.0 && variability.is_periodic());
            Timing { variability, interval, shift: shift.unwrap_or(0.0) }
        });
        let clocks = |list: &str| list.split_whitespace().map(|key| index.get(&key.parse().ok()?).copied()).collect();
        Ok(Variable {
            name: name.into(),
            aliases: children(node, "Alias").filter_map(|alias| alias.attribute("name")).map(String::from).collect(),
            reference: reference(node)?,
            is_negated: is_fmi1 && node.attribute("alias") == Some("negatedAlias"),
            description: node.attribute("description").filter(|text| !text.is_empty()).map(String::from),
            causality,
            variability,
            initial,
            ty,
            unit: unit.map(String::from),
            base_unit,
            relative: self.flag(holder("relativeQuantity"), "relativeQuantity").unwrap_or(false),
            start: self.start(typed, ty, !shape.is_empty()),
            min: self.number(holder("min"), "min"),
            max: self.number(holder("max"), "max"),
            shape,
            items: declared.map_or(&definitions.no_items, |(_, items)| items).clone(),
            derivative_of: self.link(typed, "derivative", index),
            timing,
            clocks: self.attribute(node, "clocks", clocks).unwrap_or_default(),
            mime_type: holder("mimeType").attribute("mimeType").map(String::from),
            address: None,
        })
    }

    fn role(&mut self, node: Node, ty: Type) -> Role {
        let causality = self.attribute(node, "causality", Causality::parse).unwrap_or(Causality::Local);
        let variability = self.attribute(node, "variability", Variability::parse);
        let variability = variability.unwrap_or_else(|| default_variability(causality, ty));
        let initial = self.attribute(node, "initial", Initial::parse).filter(|_| causality != Causality::Input);
        Role { causality, variability, initial: initial.or_else(|| default_initial(causality, variability)) }
    }

    /// The element that gives the variable's type: the variable itself in FMI 3, and else a child.
    fn typed<'a, 'i>(&self, node: Node<'a, 'i>) -> Option<(Node<'a, 'i>, Type)> {
        if self.standard == Standard::Fmi3 {
            return Some((node, Type::parse(node.tag_name().name())?));
        }
        node.children().find_map(|typed| match typed.tag_name().name() {
            "Real" => Some((typed, Type::Float64)),
            "Integer" => Some((typed, Type::Int32)),
            name @ ("Boolean" | "String" | "Enumeration") => Some((typed, Type::parse(name)?)),
            _ => None,
        })
    }

    fn shape(&mut self, node: Node, index: &HashMap<u32, usize>) -> Result<Vec<Dimension>, Problem> {
        let mut shape = Vec::new();
        for dimension in children(node, "Dimension").filter(|_| self.standard == Standard::Fmi3).collect::<Vec<_>>() {
            let sized = self.link(dimension, "valueReference", index).map(Dimension::Variable);
            let sized = sized.or_else(|| self.number(dimension, "start").map(Dimension::Fixed));
            shape.push(sized.ok_or_else(|| invalid(dimension, "this dimension has no size"))?);
        }
        if shape.len() > MAX_DIMENSIONS {
            return Err(invalid(node, &format!("an array may have at most {MAX_DIMENSIONS} dimensions")));
        }
        Ok(shape)
    }

    fn start(&mut self, node: Node, ty: Type, is_array: bool) -> Option<Value> {
        let mut values: Vec<Value> = if ty.kind() == Kind::Text {
            let texts = children(node, "Start").filter_map(|start| start.attribute("value"));
            let text = |text: &str| Value::Text(if ty == Type::Binary { text.to_lowercase() } else { text.into() });
            texts.chain(node.attribute("start")).map(text).collect()
        } else {
            self.attribute(node, "start", |text| text.split_whitespace().map(|word| scalar(word, ty)).collect())?
        };
        match values.len() {
            0 => None,
            _ if is_array => Some(Value::List(values)),
            _ => Some(values.swap_remove(0)),
        }
    }
}

/// Makes one binary variable of the three integers by which OSMP passes a message. It takes the place of `base.lo`, and
/// the other two become local.
fn join_messages(nodes: &[Node], variables: &mut [Variable]) -> Result<(), Problem> {
    const ROLES: [&str; 3] = ["base.lo", "base.hi", "size"];
    let mut messages: BTreeMap<&str, Vec<(usize, usize)>> = BTreeMap::new();
    for (index, node) in nodes.iter().enumerate() {
        let mut notes = child(*node, "Annotations").into_iter().flat_map(|list| list.descendants());
        let Some(note) = notes.find(|it| it.tag_name().name() == "osmp-binary-variable") else { continue };
        if let Some(role) = ROLES.iter().position(|role| note.attribute("role") == Some(role)) {
            messages.entry(required(note, "name")?).or_default().push((role, index));
        }
    }
    for (name, mut parts) in messages {
        parts.sort_unstable();
        let are_integers = parts.iter().all(|&(_, index)| variables[index].ty == Type::Int32);
        let (&[(0, low), (1, high), (2, size)], true) = (&parts[..], are_integers) else {
            let reason =
                format!("the OSMP message `{name}` needs one integer each for `base.lo`, `base.hi` and `size`");
            return Err(invalid(nodes[parts[0].1], &reason));
        };
        let address = Some([low, high, size].map(|index| variables[index].reference));
        for part in [high, size] {
            let part = &mut variables[part];
            (part.causality, part.initial, part.start) = (Causality::Local, Some(Initial::Calculated), None);
            part.address = address;
        }
        variables[high].ty = Type::Binary;
        let message = &mut variables[low];
        message.aliases.push(std::mem::replace(&mut message.name, name.into()));
        message.start = message.start.take().map(|_| Value::Text(String::new()));
        (message.ty, message.address) = (Type::Binary, address);
    }
    Ok(())
}

fn scalar(word: &str, ty: Type) -> Option<Value> {
    match ty {
        Type::Float64 | Type::Float32 => word.parse().ok().map(Value::Real),
        Type::Boolean => truth(word).map(Value::Boolean),
        Type::UInt64 => word.parse().ok().map(Value::Unsigned),
        _ => word.parse().ok().map(Value::Integer),
    }
}

fn reference(node: Node) -> Result<u32, Problem> {
    let text = required(node, "valueReference")?;
    // Some exporters write the unsigned number as a signed one.
    let number = text.trim().parse().or_else(|_| text.trim().parse().map(i32::cast_unsigned));
    number.map_err(|_| invalid(node, &format!("valueReference=\"{text}\" is no 32-bit number")))
}

fn default_variability(causality: Causality, ty: Type) -> Variability {
    match causality {
        Causality::Parameter | Causality::StructuralParameter | Causality::CalculatedParameter => Variability::Fixed,
        _ if ty.kind() == Kind::Real => Variability::Continuous,
        _ => Variability::Discrete,
    }
}

fn default_initial(causality: Causality, variability: Variability) -> Option<Initial> {
    match causality {
        Causality::Input | Causality::Independent => None,
        Causality::Parameter | Causality::StructuralParameter => Some(Initial::Exact),
        _ if variability == Variability::Constant => Some(Initial::Exact),
        _ => Some(Initial::Calculated),
    }
}
