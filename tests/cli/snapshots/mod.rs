//! The text and the JSON of every verdict and gate result, compared with the files in `expected`.

mod diagnose;
mod gates;

use serde_json::Value;

use crate::support::Project;

/// What depends on the machine, the compiler or the moment.
const VARYING: [(&str, &str); 11] = [
    (r"\nThe slowest module is .*\n", ""),
    (r"(?m)^so far: .*\n", ""),
    (r"(Cost: .* (?:in|and)) [\d.e-]+ (?:s|min)\.", "$1 [time]."),
    (r#""seconds": [\d.e-]+"#, "\"seconds\": [time]"),
    (r"A run of W0 takes .*(\n  .* in all)*", "[expected time]"),
    (r"\b[0-9a-f]{64}\b", "[hash]"),
    (r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "[date]"),
    (r"binaries/[\w-]+/probe\.\w+", "[library]"),
    (r#"it takes \S+ s of processor time[^"]*"#, "[processor time]"),
    (r#""[^"]*\.adioss[/\\]+fmus[/\\]+"#, "\"[store]/"),
    (r"(adioss-out|bundles)\\+", "$1/"),
];

/// The probes' spare inputs would fill most snapshots with the same warnings.
const UNCONNECTED: (&str, &str) = (r"(?m)^.* are unconnected .*\n", "");

/// Runs a command, and compares what it prints and its `report.json` with the snapshot `name`.
#[track_caller]
fn snapshot(name: &str, project: &Project, command: &str) {
    snapshot_without(&[], name, project, command);
}

/// Like [`snapshot`], with further patterns replaced.
#[track_caller]
fn snapshot_without(patterns: &[(&str, &str)], name: &str, project: &Project, command: &str) {
    _ = std::fs::remove_file(project.path("adioss-out/report.json"));
    // With idle cores a diagnosis makes other runs.
    let is_parallel = ["diagnose", "regress", "accept"].iter().any(|name| command.starts_with(name));
    let ran = project.adioss(&format!("{command}{}", if is_parallel { " --jobs 2" } else { "" }));
    let mut text = format!("$ adioss {command}\n{}{}[exit {}]\n", ran.stderr, ran.stdout, ran.code);
    if let Ok(json) = std::fs::read(project.path("adioss-out/report.json")) {
        let mut report: Value = serde_json::from_slice(&json).unwrap();
        report.as_object_mut().unwrap().remove("slowest");
        report.sort_all_objects();
        round(&mut report);
        text += &format!("\n{report:#}\n");
    }
    let filters: Vec<_> = VARYING.iter().chain([&UNCONNECTED]).chain(patterns).copied().collect();
    insta::with_settings!(
        {filters => filters, snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true},
        { insta::assert_snapshot!(name, text) }
    );
}

/// To nine decimals, since processors round differently.
fn round(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let rounded: f64 = format!("{:.9}", number.as_f64().unwrap()).parse().unwrap();
            *value = (rounded + 0.0).into();
        }
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(entries) => entries.values_mut().for_each(round),
        _ => {}
    }
}
