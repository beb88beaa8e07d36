use super::*;
use crate::probe::Fault;

#[test]
fn the_file_is_fit_to_commit() {
    let project = plant();
    let absolute = format!("{{fmu: '{}', parameters: {{offset: 0, gain: 1}}}}", project.path("pump.fmu").display());
    project.edit("w.yaml", "{fmu: pump.fmu}", &absolute);
    project.adioss("baseline w.yaml --reason agreed").exits(0).says(&["high: level = 12", "w.baseline.json"]);
    let text = project.read("w.baseline.json");
    let baseline: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&baseline["format"], &baseline["reason"]), (&1.into(), &"agreed".into()));
    assert_eq!(baseline["modules"][0]["fmu"], "pump.fmu");
    assert_eq!(baseline["modules"][1]["hash"], blake3::hash(&Probe::integrator().bytes()).to_hex().as_str());
    assert_number(&baseline["scenarios"]["low"]["kpis"]["level"]["value"], 4.0);

    project.edit("w.yaml", "offset: 0, gain: 1", "gain: 1, offset: 0");
    project.edit("w.yaml", "  - pump.y -> tank.u\n", "").edit(
        "w.yaml",
        "connections:\n",
        "connections:\n  - pump.y -> tank.u\n",
    );
    assert_eq!(project.seal().adioss("baseline w.yaml --reason agreed --json").exits(0).json()["cost"]["runs"], 0.0);
    assert_eq!(project.read("w.baseline.json"), text);
    assert_eq!(regress(&project, "", 0)["baseline_reason"], "agreed");
}

#[test]
fn a_workflow_that_fails_is_not_approved_and_the_old_baseline_stays() {
    let project = approved_plant();
    let before = project.read("w.baseline.json");
    project.edit("w.yaml", "final(tank.y)", "final(tank.y) / 0");
    project.adioss("baseline w.yaml").exits(2).says(&["level", "no value"]);
    project.write("tank.fmu", Probe::integrator().fault(Fault::Nan, 1.0).bytes());
    project.adioss("baseline w.yaml").exits(3).says(&["tank", "NaN"]);
    assert_eq!(project.read("w.baseline.json"), before);
}

#[test]
fn updates_are_set_aside_and_their_files_need_not_exist() {
    let project = plant();
    project.edit("w.yaml", "{fmu: pump.fmu}", "{fmu: pump.fmu, update: {fmu: absent.fmu, parameters: {gain: 2}}}");
    project.edit("w.yaml", "modules:", "update: {step: 0.05}\nmodules:");
    project.adioss("baseline w.yaml").exits(0).says(&["low: level = 4", "the `update` keys are set aside"]);
    assert_eq!(regress(project.seal(), "", 0)["cost"]["runs"], 0.0);
}

#[test]
fn a_scenario_may_set_what_only_an_update_has() {
    let project = plant();
    project.write("new.fmu", Probe::gain().rename("tau", "lag").bytes());
    project.edit("w.yaml", "{fmu: pump.fmu}", "{fmu: pump.fmu, update: {fmu: new.fmu}}");
    project.edit("w.yaml", "low.csv}", "low.csv, parameters: {pump.lag: 2}}");
    project.adioss("baseline w.yaml").exits(0);
    assert_eq!(regress(project.seal(), "", 0)["cost"]["runs"], 0.0);
}

#[test]
fn it_warns_of_what_would_mislead_the_next_gate() {
    let project = plant();
    project.edit("w.yaml", "0.1%}", "0.1%, max: 10, expect: {change: [1, 2], reason: larger}}");
    project.adioss("baseline w.yaml").exits(0).says(&["in high, above its `max` of 10", "passes nothing more"]);
    project.adioss("baseline w.yaml --scenario low").exits(0).says(&["count as approved in high too"]);
}

#[test]
fn a_baseline_that_is_missing_damaged_or_newer_is_exit_2() {
    let project = approved_plant();
    regress(&project, "", 0);
    let text = project.read("w.baseline.json");
    for (content, cause) in [
        (text[..text.len() / 2].to_owned(), "cannot read the baseline"),
        (format!("<<<<<<< HEAD\n{text}"), "line 1"),
        (text.replace("\"format\": 1", "\"format\": 2, \"new\": 1"), "update adioss"),
        (text.replace("\"hash\": \"", "\"hash\": \"0"), "cannot read the baseline"),
    ] {
        project.write("w.baseline.json", content).adioss("regress w.yaml").exits(2).says(&[cause]);
    }
    project.write("w.baseline.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    regress(&project, "", 0);

    std::fs::remove_file(project.path("w.baseline.json")).unwrap();
    project.adioss("regress w.yaml").exits(2).says(&["no baseline", "adioss baseline"]);
    assert!(!junit_is_green(&project), "the last night's pass is still there");
    assert!(project.read("adioss-out/summary.md").contains("no baseline"));
}

#[test]
fn pruning_the_store_keeps_what_the_baseline_needs() {
    let project = approved_plant();
    project.adioss("store w.yaml --prune").exits(0);
    assert_eq!(regress(project.seal(), "", 0)["cost"]["runs"], 0.0);
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    assert_eq!(regress(&project, "", 1)["culprits"], serde_json::json!(["tank"]));
}
