//! Diagnoses a network as a user would: FMUs, a workflow file, and `adioss diagnose`.

use std::error::Error;
use std::fmt::Write as _;
use std::io::{Cursor, Write as _};
use std::path::Path;
use std::process::Command;

use adioss::internals::os::platform;
use serde_json::Value;

use super::cases::Case;
use super::network::{Formula, Network, Node, STEP, Source, name};
use super::parts::BUILDS;
use super::score::{Outcome, bits};
use super::truth::Claim;

pub type Fallible<T> = Result<T, Box<dyn Error>>;

/// The bytes of the node's FMU, for each of [`BUILDS`].
pub struct NodeFmu(Vec<Vec<u8>>);

impl NodeFmu {
    pub fn build() -> Fallible<Self> {
        BUILDS.into_iter().map(Self::compile).collect::<Fallible<_>>().map(Self)
    }

    fn compile(skew: f64) -> Fallible<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let (source, library) = (folder.path().join("node.c"), folder.path().join("node"));
        std::fs::write(&source, include_str!("node.c"))?;
        let mut compiler = Command::new(std::env::var("CC").unwrap_or("cc".into()));
        compiler.arg(format!("-DSKEW={skew:e}"));
        compiler.args(["-O2", "-shared", "-fPIC", "-ffp-contract=off", "-o"]).args([&library, &source]).arg("-lm");
        if !compiler.status()?.success() {
            return Err("node.c does not compile".into());
        }
        let binaries = platform::short_name().unwrap_or_else(platform::tuple);
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [
            ("modelDescription.xml".to_owned(), description().into_bytes()),
            (format!("binaries/{binaries}/node{}", platform::LIBRARY_SUFFIX), std::fs::read(library)?),
        ] {
            archive.start_file(name, zip::write::SimpleFileOptions::DEFAULT)?;
            archive.write_all(&bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    }

    pub fn diagnose(&self, case: &Case, cores: usize) -> Fallible<Outcome> {
        let folder = tempfile::tempdir()?;
        for (build, bytes) in self.0.iter().enumerate() {
            std::fs::write(folder.path().join(format!("node{build}.fmu")), bytes)?;
        }
        write_workflow(&case.network, folder.path())?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_adioss"));
        let output = command
            .args(["diagnose", "w.yaml", "--json", "--quiet", &format!("--jobs={cores}")])
            .current_dir(&folder)
            .output()?;
        let report: Value =
            serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
        let kpis = report["kpis"].as_array().ok_or_else(|| report.to_string())?;
        if case.noisy.is_none() {
            check_agreement(&case.network, kpis)?;
        }
        let names =
            |key: &str| serde_json::from_value::<Vec<String>>(report[key].clone()).map_or(0, |names| bits(&names));
        let shares = |kpi: &Value| {
            (0..case.network.modules.len()).map(|module| kpi["shares"][name(module)].as_f64().unwrap_or(0.0)).collect()
        };
        let claim = match report["verdict"].as_str() {
            Some("explained") => Claim::Explained(names("culprits"), kpis.iter().map(shares).collect()),
            Some("no-discrepancy") => Claim::NoDiscrepancy,
            _ if report["reason"].as_str().is_some_and(|it| it.contains("below the system's scatter")) => {
                Claim::OnlyScatter
            }
            _ => Claim::Inconclusive(names("unrepeatable")),
        };
        let cost = |key: &str| report["cost"][key].as_f64().ok_or("the report has no cost");
        Ok(Outcome { claim, runs: cost("runs")?, rounds: cost("rounds")? as usize })
    }
}

/// Brute force can judge adioss only if both simulate the same thing.
fn check_agreement(network: &Network, kpis: &[Value]) -> Fallible<()> {
    for (key, mix) in [("reference", 0), ("updated", network.all())] {
        for (kpi, expected) in kpis.iter().zip(network.values(mix).ok_or("the network does not run")?) {
            if kpi[key].as_f64().is_none_or(|value| (value - expected).abs() > 1e-8 * expected.abs()) {
                return Err(format!("the simulator gives {expected} as the {key} value of {kpi}").into());
            }
        }
    }
    Ok(())
}

fn description() -> String {
    let inputs = ["u0", "u1", "u2", "f0", "f1", "f2"].map(|name| (name, r#"causality="input"><Real start="0"/>"#));
    let outputs = ["y", "flag_out"].map(|name| (name, r#"causality="output"><Real/>"#));
    let parameter = |(name, _)| (name, r#"causality="parameter" variability="fixed"><Real start="0"/>"#);
    let all = inputs.into_iter().chain(outputs).chain(Node::default().parameters().into_iter().map(parameter));
    let variable =
        |(at, (name, rest))| format!(r#"<ScalarVariable name="{name}" valueReference="{at}" {rest}</ScalarVariable>"#);
    let unknowns = r#"<Unknown index="7"/><Unknown index="8"/>"#;
    format!(
        r#"<fmiModelDescription fmiVersion="2.0" modelName="node" guid="node"><CoSimulation modelIdentifier="node"/>
        <ModelVariables>{}</ModelVariables>
        <ModelStructure><Outputs>{unknowns}</Outputs><InitialUnknowns>{unknowns}</InitialUnknowns></ModelStructure>
        </fmiModelDescription>"#,
        all.enumerate().map(variable).collect::<String>()
    )
}

/// The coefficients in which `node` differs from `base`, as YAML.
fn parameters(node: &Node, base: &Node) -> String {
    let changed =
        node.parameters().into_iter().zip(base.parameters()).filter(|(new, old)| new != old && new.0 != "build");
    format!("{{{}}}", changed.map(|((name, value), _)| format!("{name}: {value}")).collect::<Vec<_>>().join(", "))
}

fn write_workflow(network: &Network, folder: &Path) -> Fallible<()> {
    let mut yaml = format!("format: 1\ntime: {{stop: {}, step: {STEP}}}\nmodules:\n", network.steps() as f64 * STEP);
    let mut connections = String::new();
    let until =
        network.until.map(|(module, level)| format!(", until: {}.y > {level}", name(module))).unwrap_or_default();
    for (index, module) in network.modules.iter().enumerate() {
        let ([reference, updated], to) = (&module.versions, name(index));
        let step = STEP * module.rows as f64;
        let (start, update) = (parameters(reference, &Node::default()), parameters(updated, reference));
        writeln!(
            yaml,
            "  {to}: {{fmu: node0.fmu, step: {step}, parameters: {start}, update: {{fmu: node{}.fmu, parameters: {update}}}}}",
            updated.build
        )?;
        for (port, source) in module.inputs.iter().enumerate() {
            let from = if let Source::Node(node) = source { name(*node) + ".y" } else { "inputs.drive".into() };
            writeln!(connections, "  - {from} -> {to}.u{port}")?;
        }
        for (port, &source) in module.flags.iter().enumerate() {
            writeln!(connections, "  - {}.flag_out -> {to}.f{port}", name(source))?;
        }
    }
    write!(yaml, "connections:\n{connections}scenarios:\n")?;
    for (index, drive) in network.drives.iter().enumerate() {
        writeln!(yaml, "  s{index}: {{inputs: s{index}.csv{until}}}")?;
        let rows = drive.iter().enumerate().map(|(row, value)| format!("{:.1},{value}\n", row as f64 * STEP));
        std::fs::write(folder.join(format!("s{index}.csv")), format!("time,drive\n{}", rows.collect::<String>()))?;
    }
    yaml += if network.is_sequential { "coupling: gauss-seidel\nkpis:\n" } else { "kpis:\n" };
    for (index, kpi) in network.kpis.iter().enumerate() {
        let value = match *kpi {
            Formula::MeanOfProduct(a, b) => format!("mean({}.y * {}.y)", name(a), name(b)),
            Formula::Integral(a) => format!("integral({}.y)", name(a)),
            Formula::Rms(a) => format!("rms({}.y)", name(a)),
            Formula::Max(a) => format!("max({}.y)", name(a)),
            Formula::Final(a) => format!("final({}.y)", name(a)),
            Formula::Percentile(a) => format!("'percentile({}.y, 80)'", name(a)),
            Formula::Ratio(a, b) => format!("integral({}.y) / integral({}.y)", name(a), name(b)),
        };
        writeln!(yaml, "  k{index}: {{value: {value}, tolerance: {}%}}", 100.0 * network.tolerance)?;
    }
    for (module, width) in &network.tubes {
        writeln!(yaml, "signals: {{{}.y: {{tolerance: {width}}}}}", name(*module))?;
    }
    Ok(std::fs::write(folder.join("w.yaml"), yaml)?)
}
