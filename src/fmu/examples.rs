//! The built-in example FMUs: real `.fmu` archives, put together from `fmus/examples` when they are asked for.

#[path = "../../fmus/examples/models.rs"]
#[allow(dead_code, reason = "the equations run inside the FMUs' library only")]
mod models;

use std::collections::BTreeSet;
use std::io::{self, Cursor, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;

use super::{Description, Problem};
use crate::digest::Digest;
use crate::os::platform;
use crate::words;
use models::{MODELS, Model, Role, Variable};

const RELEASES: [(&str, &[u8]); 2] = [
    ("1.0", include_bytes!(concat!(env!("OUT_DIR"), "/examples-1.0"))),
    ("1.1", include_bytes!(concat!(env!("OUT_DIR"), "/examples-1.1"))),
];

/// The vehicle's FMUs. Each `1.1` has another binary, but only the battery's and the motor's behave differently.
pub const VEHICLE: [&str; 9] = [
    "driver-1.0",
    "motor-1.0",
    "motor-1.1",
    "battery-1.0",
    "battery-1.1",
    "driveline-1.0",
    "driveline-1.1",
    "glider-1.0",
    "glider-1.1",
];

const BALL: &str = "bouncing-ball";
const EXPORTER: &str = "adioss examples";

/// The example that a path like `example:battery-1.0` names.
pub fn name_in(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix("example:")
}

/// The bytes of an example's `.fmu` file, which are the same every time.
pub fn archive(name: &str) -> Result<Vec<u8>, Problem> {
    let names = || VEHICLE.into_iter().chain([BALL]);
    let model = MODELS.iter().find(|model| names().any(|known| known == name) && name.starts_with(model.name));
    let model = model.ok_or_else(|| Problem::NoExample(words::suggest(name, names())))?;
    let (release, library) = RELEASES.into_iter().find(|(release, _)| name.ends_with(release)).unwrap_or(RELEASES[0]);
    let folder = platform::short_name().filter(|_| model.fmi == 2).unwrap_or_else(platform::tuple);
    let library_name = format!("binaries/{folder}/{}{}", identifier(model), platform::LIBRARY_SUFFIX);
    let description = describe(model, release);
    // The files are a few kilobytes, and are stored as they are so that packing and unpacking cost nothing.
    let options = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("modelDescription.xml", description.as_bytes()), (&library_name, library)] {
        zip.start_file(name, options).map_err(io::Error::from)?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish().map_err(io::Error::from)?.into_inner())
}

/// Whether a file is an example, such as `adioss demo` writes.
pub(super) fn is_one(description: &Description, digest: Digest) -> bool {
    let mut archives = VEHICLE.into_iter().chain([BALL]).flat_map(archive);
    description.exporter.as_deref() == Some(EXPORTER) && archives.any(|bytes| Digest::of_bytes(&bytes) == digest)
}

fn identifier(model: &Model) -> String {
    model.name.replace('-', "_")
}

fn describe(model: &Model, release: &str) -> String {
    let Model { name, fmi, summary, variables, .. } = *model;
    let (token, state) = if fmi == 2 { ("guid", "state") } else { ("instantiationToken", "State") };
    let identifier = identifier(model);
    let units: BTreeSet<&str> = variables.iter().map(|variable| variable.unit).chain(["s"]).collect();
    let units =
        lines(units.iter().map(|unit| format!(r#"<Unit name="{unit}"><BaseUnit {}/></Unit>"#, base_unit(unit))));
    let time =
        (fmi == 3).then(|| r#"<Float64 name="time" valueReference="100" causality="independent" unit="s"/>"#.into());
    let declared = lines(variables.iter().enumerate().map(|(index, v)| declare(v, index, fmi)).chain(time));
    let outputs = || (0..variables.len()).filter(|&index| variables[index].role == Role::Output);
    // No output follows an input without a step in between. At the start, they follow the fixed parameters.
    let fixed = (0..variables.len()).filter(|&index| variables[index].role == Role::Fixed);
    let fixed: Vec<String> = fixed.map(|index| (index + usize::from(fmi == 2)).to_string()).collect();
    let list = |tag: &str, dependencies: &str| match fmi {
        2 => {
            let unknown = |index| format!(r#"  <Unknown index="{}" dependencies="{dependencies}"/>"#, index + 1);
            lines([format!("<{tag}s>")].into_iter().chain(outputs().map(unknown)).chain([format!("</{tag}s>")]))
        }
        _ => {
            lines(outputs().map(|index| format!(r#"<{tag} valueReference="{index}" dependencies="{dependencies}"/>"#)))
        }
    };
    let structure = list("Output", "") + &list("InitialUnknown", &fixed.join(" "));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="{fmi}.0" modelName="{name}" {token}="adioss-example-{name}"
    description="{summary}" version="{release}" generationTool="{EXPORTER}">
  <CoSimulation modelIdentifier="{identifier}" canHandleVariableCommunicationStepSize="true" canGetAndSetFMU{state}="true"/>
  <UnitDefinitions>{units}
  </UnitDefinitions>
  <DefaultExperiment startTime="0" stopTime="3" stepSize="0.1"/>
  <ModelVariables>{declared}
  </ModelVariables>
  <ModelStructure>{structure}
  </ModelStructure>
</fmiModelDescription>
"#
    )
}

fn declare(variable: &Variable, index: usize, fmi: u8) -> String {
    let Variable { role, name, unit, start, summary } = *variable;
    let (causality, variability) = match role {
        Role::Input => ("input", "continuous"),
        Role::Output => ("output", "continuous"),
        Role::Local => ("local", "continuous"),
        Role::Tunable => ("parameter", "tunable"),
        Role::Fixed => ("parameter", "fixed"),
    };
    let start = if matches!(role, Role::Output | Role::Local) { String::new() } else { format!(r#" start="{start}""#) };
    let common = format!(
        r#"name="{name}" valueReference="{index}" causality="{causality}" variability="{variability}" description="{summary}""#
    );
    match fmi {
        2 => format!(r#"<ScalarVariable {common}><Real unit="{unit}"{start}/></ScalarVariable>"#),
        _ => format!(r#"<Float64 {common} unit="{unit}"{start}/>"#),
    }
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.flat_map(|line| ["\n    ".to_owned(), line]).collect()
}

fn base_unit(unit: &str) -> &'static str {
    match unit {
        "s" => r#"s="1""#,
        "kg" => r#"kg="1""#,
        "m" => r#"m="1""#,
        "1/m" => r#"m="-1""#,
        "m/s" => r#"m="1" s="-1""#,
        "s/m" => r#"m="-1" s="1""#,
        "m/s2" => r#"m="1" s="-2""#,
        "rad/s" => r#"s="-1" rad="1""#,
        "N" => r#"kg="1" m="1" s="-2""#,
        "N.m" | "J" => r#"kg="1" m="2" s="-2""#,
        "W" => r#"kg="1" m="2" s="-3""#,
        "A" => r#"A="1""#,
        "A.h" => r#"s="1" A="1" factor="3600""#,
        "V" => r#"kg="1" m="2" s="-3" A="-1""#,
        "Ohm" => r#"kg="1" m="2" s="-3" A="-2""#,
        "degC" => r#"K="1" offset="273.15""#,
        _ => "",
    }
}
