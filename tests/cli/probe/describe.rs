//! Writes a probe's `modelDescription.xml`. The value references are those of `fmus/probe/model.h`.

use std::collections::BTreeSet;

use super::Probe;

const INPUT: &str = r#"causality="input""#;
const OUTPUT: &str = r#"causality="output""#;
const LOCAL: &str = r#"causality="local""#;
const TUNABLE: &str = r#"causality="parameter" variability="tunable""#;
const FIXED: &str = r#"causality="parameter" variability="fixed""#;

const COMMON_TYPES: [&str; 4] = ["Int32", "Boolean", "String", "Enumeration"];
const FMI3_TYPES: [&str; 9] = ["Float32", "Int8", "UInt8", "Int16", "UInt16", "UInt32", "Int64", "UInt64", "Binary"];

#[derive(Default)]
struct Variable {
    name: String,
    reference: usize,
    ty: &'static str,
    role: String,
    start: Option<String>,
    derivative_of: Option<usize>,
    dimensions: &'static str,
}

fn real(name: &str, reference: usize, role: &str, start: Option<&str>) -> Variable {
    let start = start.map(String::from);
    Variable { name: name.into(), reference, ty: "Float64", role: role.into(), start, ..Variable::default() }
}

impl Probe {
    pub fn description(&self) -> String {
        let variables = self.variables();
        let (fmi, is_fmi2) = (self.fmi, self.fmi == 2);
        let key = |reference| match is_fmi2 {
            true => 1 + variables.iter().position(|variable| variable.reference == reference).unwrap(),
            false => reference,
        };
        let list = |group: &str, element: &str, wanted: &dyn Fn(&Variable) -> bool| {
            let tag = if is_fmi2 { "Unknown index".into() } else { format!("{element} valueReference") };
            let wanted = variables.iter().filter(|variable| wanted(variable));
            let items: String = wanted.map(|variable| format!("<{tag}=\"{}\"/>", key(variable.reference))).collect();
            if is_fmi2 && !items.is_empty() { format!("<{group}>{items}</{group}>") } else { items }
        };
        let structure = list("Outputs", "Output", &|variable| variable.role.starts_with(OUTPUT))
            + &list("Derivatives", "ContinuousStateDerivative", &|variable| variable.derivative_of.is_some())
            + &list("", "EventIndicator", &|variable| variable.name == "indicator");
        let declared: String = variables.iter().map(|v| self.declare(v, v.derivative_of.map(key)) + "\n").collect();
        let units: BTreeSet<String> = self.units.iter().map(|(_, unit)| format!("<Unit name=\"{unit}\"/>")).collect();
        let units: String = units.into_iter().collect();
        let items = r#"<Item name="low" value="1"/><Item name="high" value="2"/>"#;
        let (identity, level) = match is_fmi2 {
            true => (
                r#"guid="{probe}" numberOfEventIndicators="1""#,
                format!(r#"<SimpleType name="Level"><Enumeration>{items}</Enumeration></SimpleType>"#),
            ),
            false => (
                r#"instantiationToken="{probe}""#,
                format!(r#"<EnumerationType name="Level">{items}</EnumerationType>"#),
            ),
        };
        let interface = self.interface();
        let text = format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{fmi}.0" modelName="probe" {identity} generationTool="probe">
{interface}
<UnitDefinitions><Unit name="1"/>{units}</UnitDefinitions>
<TypeDefinitions>{level}</TypeDefinitions>
<ModelVariables>
{declared}</ModelVariables>
<ModelStructure>{structure}</ModelStructure>
</fmiModelDescription>
"#
        );
        self.edits.iter().fold(text, |text, (old, new)| {
            assert!(text.contains(old), "`{old}` is not in {text}");
            text.replace(old, new)
        })
    }

    fn interface(&self) -> String {
        let is_exchange = self.has("model_exchange");
        let flags = [
            (if self.fmi == 2 { "canGetAndSetFMUstate" } else { "canGetAndSetFMUState" }, !self.has("no_state_saving")),
            (if self.fmi == 2 { "canSerializeFMUstate" } else { "canSerializeFMUState" }, self.has("serialises")),
            ("canHandleVariableCommunicationStepSize", !is_exchange),
            ("needsCompletedIntegratorStep", is_exchange && self.fmi == 3),
            ("canBeInstantiatedOnlyOncePerProcess", self.has("once_per_process")),
            ("hasEventMode", self.has("event_mode")),
            ("mightReturnEarlyFromDoStep", self.has("early_return")),
        ];
        let flags: String =
            flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| format!(" {flag}=\"true\"")).collect();
        format!(r#"<{} modelIdentifier="probe"{flags}/>"#, if is_exchange { "ModelExchange" } else { "CoSimulation" })
    }

    fn variables(&self) -> Vec<Variable> {
        let start = |name, otherwise| Some(self.settings.get(name).map_or(otherwise, String::as_str));
        let inputs = ["u", "u2", "u3"].into_iter().enumerate().take(self.inputs);
        let mut variables: Vec<_> = inputs.map(|(reference, name)| real(name, reference, INPUT, Some("0"))).collect();
        variables.extend([
            real("y", 3, OUTPUT, None),
            real("gain", 4, TUNABLE, start("gain", "1")),
            real("offset", 5, TUNABLE, start("offset", "0")),
            real("tau", 6, FIXED, start("tau", "1")),
            real("x0", 7, FIXED, start("x0", "0")),
            real("time", 8, r#"causality="independent""#, None),
        ]);
        if self.has("introspection") {
            let names = ["started", "count", "process"].into_iter().enumerate();
            variables.extend(names.map(|(index, name)| real(name, 9 + index, OUTPUT, None)));
        }
        let states: &[&str] = match self.settings["kind"].as_str() {
            "gain" | "relay" => &[],
            "ball" => &["x", "v"],
            "robertson" => &["x", "x2", "x3"],
            _ => &["x"],
        };
        for (index, name) in states.iter().enumerate() {
            variables.push(real(name, 12 + index, LOCAL, None));
            let rate = real(&format!("der({name})"), 15 + index, LOCAL, None);
            variables.push(Variable { derivative_of: Some(12 + index), ..rate });
        }
        if self.fmi == 3 && self.has("model_exchange") {
            variables.push(real("indicator", 18, LOCAL, None));
        }
        if self.has("all_types") {
            variables.extend(self.typed_variables());
        }
        if self.has("arrays") {
            variables.extend(arrays());
        }
        variables
    }

    fn typed_variables(&self) -> impl Iterator<Item = Variable> {
        let types = COMMON_TYPES.into_iter().chain(FMI3_TYPES.into_iter().filter(|_| self.fmi == 3));
        types.enumerate().flat_map(|(index, ty)| {
            let start = match ty {
                "String" | "Binary" => "",
                "Boolean" => "false",
                _ => "0",
            };
            let discrete = |role| format!(r#"{role} variability="discrete""#);
            [
                ("in", 20, discrete(INPUT), Some(start)),
                ("out", 40, discrete(OUTPUT), None),
                ("set", 60, FIXED.into(), Some(start)),
            ]
            .map(|(suffix, first, role, start)| Variable {
                ty,
                ..real(&format!("{}_{suffix}", ty.to_lowercase()), first + index, &role, start)
            })
        })
    }

    fn declare(&self, variable: &Variable, derivative: Option<usize>) -> String {
        let Variable { name, reference, ty, role, dimensions, .. } = variable;
        let unit = self.units.iter().find(|(variable, _)| variable == name).map(|(_, unit)| unit.clone());
        let is_nested = self.fmi == 3 && matches!(*ty, "String" | "Binary");
        let attributes = [
            ("declaredType", (*ty == "Enumeration").then(|| "Level".into())),
            ("unit", unit),
            ("start", variable.start.clone().filter(|_| !is_nested)),
            ("derivative", derivative.map(|key| key.to_string())),
        ];
        let typed: String =
            attributes.iter().filter_map(|(key, value)| Some(format!(" {key}=\"{}\"", value.as_ref()?))).collect();
        let common = format!(r#" name="{name}" valueReference="{reference}" {role}"#);
        if self.fmi == 2 {
            let ty = ty.replace("Float64", "Real").replace("Int32", "Integer");
            return format!("<ScalarVariable{common}><{ty}{typed}/></ScalarVariable>");
        }
        let start = if is_nested && variable.start.is_some() { r#"<Start value=""/>"# } else { "" };
        format!("<{ty}{common}{typed}>{dimensions}{start}</{ty}>")
    }
}

fn arrays() -> [Variable; 5] {
    let (vector, matrix) = (r#"<Dimension valueReference="80"/>"#, r#"<Dimension start="3"/><Dimension start="2"/>"#);
    [
        Variable {
            ty: "UInt64",
            ..real("n", 80, r#"causality="structuralParameter" variability="fixed" max="8""#, Some("3"))
        },
        Variable { dimensions: vector, ..real("v_in", 81, INPUT, Some("0 0 0")) },
        Variable { dimensions: vector, ..real("v_out", 82, OUTPUT, None) },
        Variable { dimensions: matrix, ..real("m", 83, FIXED, Some("0 0 0 0 0 0")) },
        Variable { dimensions: matrix, ..real("m_out", 84, OUTPUT, None) },
    ]
}
