//! The ring as a workflow, and its modules' descriptions.

use std::fmt::Write as _;

/// Which of the things that users' workflows have are in the ring. No other orchestrator can run all of them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Features {
    /// Real, integer and Boolean ports, and libraries with variables.
    Fmi2,
    /// Every other module is FMI 3.
    BothStandards,
    /// Two of each module's five inputs are converted, and every third module is four times slower.
    All,
}

#[derive(Clone)]
pub struct Ring {
    pub features: Features,
    pub modules: usize,
    pub steps: u64,
    pub scenarios: usize,
    /// Of each module, beside the five that are connected.
    pub further_outputs: usize,
    /// Seconds of processor time in each step of each module.
    pub work: f64,
    /// Further keys of the first module.
    pub first: String,
    /// Whether every output has a tube, and so goes into the store even without `-o`.
    pub records_all: bool,
    /// Five modules get an update, of which two matter.
    pub has_updates: bool,
    /// Those two are in the place of the modules, as they would be the night after the baseline.
    pub is_updated: bool,
    pub has_doe: bool,
}

impl Default for Ring {
    fn default() -> Self {
        let (steps, scenarios, further_outputs, work, first, records_all, has_updates, is_updated, has_doe) =
            Default::default();
        Self {
            features: Features::All,
            modules: 10,
            steps,
            scenarios,
            further_outputs,
            work,
            first,
            records_all,
            has_updates,
            is_updated,
            has_doe,
        }
    }
}

const PORTS: [(&str, &str); 5] = [("y1", "u1"), ("y2", "u2"), ("y3", "u3"), ("gear", "gear_in"), ("flag", "flag_in")];

impl Ring {
    pub fn workflow(&self) -> String {
        let Self { features, modules, steps, work, .. } = *self;
        let mut text = format!("time: {{stop: {steps}/128, step: 1/128}}\n");
        text += "kpis: {last: {value: final(m0.y1), tolerance: 0.001}}\nmodules:\n";
        for module in 0..modules {
            let standard = if features >= Features::BothStandards { 2 + module % 2 } else { 2 };
            let new_gain = [0.55, 0.5000001, 0.5000001, 0.5000001, 0.55].get(modules - 1 - module);
            let gain = new_gain.filter(|_| self.is_updated).unwrap_or(&0.5);
            _ = write!(
                text,
                "  m{module}: {{fmu: ring{standard}.fmu, sealed: true, parameters: {{work: {work}, gain: {gain}}}"
            );
            text += if features == Features::All && module % 3 == 2 { ", step: 4/128" } else { "" };
            if let Some(gain) = new_gain.filter(|_| self.has_updates) {
                _ = write!(text, ", handover: twin, update: {{parameters: {{gain: {gain}}}}}");
            }
            _ = writeln!(text, ", {}}}", if module == 0 { &self.first } else { "" });
        }
        let ports = || (0..modules).flat_map(|module| PORTS.map(|port| (module, port)));
        text += "connections:\n";
        for (module, (output, input)) in ports() {
            let (next, converts) = ((module + 1) % modules, features == Features::All);
            _ = writeln!(text, "  - {{from: m{module}.{output}, to: m{next}.{input}, convert_units: {converts}}}");
        }
        text += "signals:\n";
        for (module, (output, _)) in ports().filter(|_| self.records_all) {
            _ = writeln!(text, "  m{module}.{output}: {{tolerance: 1}}");
        }
        text += if self.has_doe { "doe: {block: 12}\nscenarios:\n" } else { "scenarios:\n" };
        (0..self.scenarios).for_each(|at| _ = writeln!(text, "  s{at}: {{parameters: {{m0.gain: 0.4{at:03}}}}}"));
        text
    }

    pub fn description(&self, standard: u8) -> String {
        let units = if standard == 2 { ["m/s", "K", "N"] } else { ["km/h", "degC", "N"] };
        let (real, integer) = if standard == 2 { ("Real", "Integer") } else { ("Float64", "Int32") };
        let (input, output) = (r#"causality="input""#, r#"causality="output" initial="exact""#);
        let discrete = |role| format!(r#"{role} variability="discrete""#);
        let mut variables: Vec<(String, &str, String, String)> = Vec::new();
        for (letter, role) in [("u", input), ("y", output)] {
            let port =
                |(unit, port)| (format!("{letter}{port}"), real, role.into(), format!(r#"start="0" unit="{unit}""#));
            variables.extend(units.iter().zip(1..).map(port));
        }
        let parameter = r#"causality="parameter" variability="tunable""#;
        let further =
            (0..self.further_outputs).map(|at| (format!("z{at}"), real, r#"causality="output""#.into(), String::new()));
        let others = [
            ("gain", real, parameter.into(), "0.5"),
            ("work", real, parameter.into(), "0"),
            ("gear_in", integer, discrete(input), "0"),
            ("gear", integer, discrete(output), "0"),
            ("flag_in", "Boolean", discrete(input), "false"),
            ("flag", "Boolean", discrete(output), "false"),
        ];
        variables.extend(others.map(|(name, ty, role, start)| (name.into(), ty, role, format!(r#"start="{start}""#))));
        let (mut declared, mut outputs) = (String::new(), String::new());
        for (reference, (name, ty, role, value)) in variables.into_iter().chain(further).enumerate() {
            let common = format!(r#"name="{name}" valueReference="{reference}" {role}"#);
            let (variable, unknown) = match standard {
                2 => (
                    format!("<ScalarVariable {common}><{ty} {value}/></ScalarVariable>"),
                    format!(r#"Unknown index="{}""#, reference + 1),
                ),
                _ => (format!("<{ty} {common} {value}/>"), format!(r#"Output valueReference="{reference}""#)),
            };
            _ = writeln!(declared, "{variable}");
            if role.contains("output") {
                _ = writeln!(outputs, r#"<{unknown} dependencies=""/>"#);
            }
        }
        let (token, time, outputs) = match standard {
            2 => ("guid", "", format!("<Outputs>{outputs}</Outputs>")),
            _ => (
                "instantiationToken",
                r#"<Float64 name="time" valueReference="99999" causality="independent"/>"#,
                outputs,
            ),
        };
        let units: String = units.map(|unit| format!(r#"<Unit name="{unit}"/>"#)).concat();
        format!(
            r#"<fmiModelDescription fmiVersion="{standard}.0" modelName="ring" {token}="ring">
<CoSimulation modelIdentifier="ring" canHandleVariableCommunicationStepSize="true"/>
<UnitDefinitions>{units}</UnitDefinitions>
<ModelVariables>{declared}{time}</ModelVariables><ModelStructure>{outputs}</ModelStructure></fmiModelDescription>"#
        )
    }
}
