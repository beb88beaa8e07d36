//! `--narrow`: which parameter or data file of a culprit did it.

use serde_json::json;

use super::*;

/// The entry of `b` in the report, once its update is the only culprit.
#[track_caller]
fn narrowed(project: &Project) -> Value {
    let report = diagnose(project, "--narrow", 0);
    assert_eq!(report["culprits"], json!(["b"]));
    report["modules"]["b"].clone()
}

#[test]
fn values_of_the_workflow_and_of_the_description_are_both_causes() {
    let project = chain([&gain(1.0), "{fmu: new.fmu, parameters: {offset: 0.2, tau: 3}}", &gain(1.0)]);
    Probe::gain().inputs(3).start("gain", 1.5).start("x0", 4.0).write(project.path("new.fmu"));
    let module = narrowed(&project);
    assert_eq!(module["causes"], json!(["gain", "offset"]), "{module}");
}

#[test]
fn no_supplier_is_asked_about_a_value_that_the_workflow_sets() {
    let project = chain([&gain(1.0), "{fmu: new.fmu, parameters: {offset: 0.2}}", &gain(1.0)]);
    Probe::gain().inputs(3).file("notes.txt", "rebuilt", 0o644).write(project.path("new.fmu"));
    project.adioss("diagnose w.yaml --narrow").exits(0).says(&["Next: check whether the workflow's new settings"]);
    project.adioss("accept w.yaml --module b --candidate new.fmu").exits(1).says(&["the change of offset under"]);
}

#[test]
fn so_is_a_data_file_whose_changed_cell_is_named_first() {
    let project = chain([&gain(1.0), "{files: {map.txt: new.txt, notes.txt: new.txt}}", &gain(1.0)]);
    Probe::gain().outside_gain(std::path::Path::new("map.txt")).write(project.path("map.fmu"));
    project
        .edit("w.yaml", "b: {fmu: gain.fmu", "b: {fmu: map.fmu, files: [map.txt]")
        .write("map.txt", "1")
        .write("new.txt", "1.5");
    let module = narrowed(&project);
    assert_eq!(
        [&module["causes"], &module["changes"][0]],
        [&json!(["map.txt"]), &json!("map.txt: line 1, column 1: 1 -> 1.5")]
    );
}

#[test]
fn a_change_in_the_code_is_not_put_down_to_a_parameter() {
    for parameters in ["{}", "{tau: 3}", "{gain: 0.5}", "{gain: 3}"] {
        let project = chain([&gain(1.0), &format!("{{fmu: new.fmu, parameters: {parameters}}}"), &gain(1.0)]);
        Probe::gain().inputs(3).hidden_gain(1.1).write(project.path("new.fmu"));
        let module = narrowed(&project);
        assert_eq!([&module["causes"], &module["cause_is"]], [&json!([]), &json!("code")], "{parameters}");
        assert!(module["changes"].as_array().unwrap().last().unwrap().to_string().contains("binaries/"));
    }
}

#[test]
fn one_of_200_changed_parameters_is_found_for_at_most_eight_runs_among_ten_modules() {
    let module = |at: usize| match at {
        0 => "  m0: {fmu: gain.fmu, parameters: {offset: 1}}\n".into(),
        4 => "  m4: {fmu: old.fmu, update: {fmu: new.fmu}}\n".into(),
        _ => format!("  m{at}: {{fmu: gain.fmu}}\n"),
    };
    let wires: Vec<String> = (1..10).map(|at| format!("m{}.y -> m{at}.u", at - 1)).collect();
    let modules: String = (0..10).map(module).collect();
    let project = project(&format!(
        "modules:\n{modules}connections: [{}]\nkpis: {{out: {{value: final(m9.y), tolerance: 0.1%}}}}",
        wires.join(", ")
    ));
    project
        .write("old.fmu", Probe::gain().many_parameters(0.0).bytes())
        .write("new.fmu", Probe::gain().many_parameters(0.1).bytes());
    let [plain, narrowed] =
        ["--jobs 1 --store one", "--jobs 1 --store two --narrow"].map(|flags| diagnose(&project, flags, 0));
    assert_eq!(narrowed["modules"]["m4"]["causes"], json!(["p137"]));
    let more = narrowed["cost"]["runs"].as_f64().unwrap() - plain["cost"]["runs"].as_f64().unwrap();
    assert!(more <= 8.0, "{more}");
    let tight = format!("--jobs 1 --store three --narrow --budget {}", plain["cost"]["runs"].as_f64().unwrap() + 1.0);
    assert_eq!(diagnose(&project, &tight, 0)["modules"]["m4"]["cause_is"], "unknown");
}

#[test]
fn a_broken_maximum_is_narrowed_down_too() {
    let project = chain([&gain(1.0), "{parameters: {gain: 1.05, tau: 3}}", &gain(1.0)]);
    project.edit("w.yaml", "tolerance: 0.01", "tolerance: 5, max: 1.02");
    assert_eq!(narrowed(&project)["causes"], json!(["gain"]));
}

#[test]
fn a_parameter_that_only_flips_a_switch_is_no_cause() {
    let project = project(
        "modules:
  b: {fmu: gain.fmu, parameters: {u: 0.1, offset: 0.399999999}, update: {parameters: {offset: 0.400000001, tau: 7}}}
  relay: {fmu: relay.fmu}
connections: [b.y -> relay.u]
record: [b.tau]
kpis:
  heat: {value: final(relay.y + b.tau), tolerance: 0.01}
",
    );
    Probe::relay().model_exchange().write(project.path("relay.fmu"));
    assert_eq!(narrowed(&project)["causes"], json!(["tau"]));
}
