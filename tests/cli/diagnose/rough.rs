//! Rebuilds in a system that switches, the scatter, and requirements.

use serde_json::{Value, json};

use super::{assert_statuses, chain, diagnose, gain, names, number, project};
use crate::probe::{Fault, Probe};
use crate::support::{Project, assert_close};

/// The sensor reads a hair below the relay's threshold, and its rebuild a hair above. The KPI is the heater's 10, plus
/// 1 while the relay is on.
fn knife_edge(heater: f64) -> Project {
    let project = project(&format!(
        "modules:
  sensor: {{fmu: gain.fmu, parameters: {{offset: 0.499999999}}, update: {{parameters: {{offset: 0.500000001}}}}}}
  relay: {{fmu: relay.fmu}}
  heater: {{fmu: gain.fmu, parameters: {{offset: 10}}, update: {{parameters: {{offset: {heater}}}}}}}
connections: [sensor.y -> relay.u]
kpis:
  heat: {{value: final(relay.y + heater.y), tolerance: 0.01}}
"
    ));
    Probe::relay().model_exchange().write(project.path("relay.fmu"));
    project
}

#[test]
fn a_rebuild_that_flips_a_switch_is_not_accused_on_any_number_of_cores() {
    for jobs in ["--jobs 1", "--jobs 8"] {
        let report = diagnose(&knife_edge(15.0), jobs, 0);
        assert_statuses(&report, &[("heater", "culprit"), ("sensor", "within-scatter")]);
        let heat = &report["kpis"][0];
        assert_eq!([&heat["shares"]["heater"], &heat["scatter"], &heat["unexplained"]].map(number), [5.0, 1.0, 1.0]);
    }
}

#[test]
fn without_a_real_change_the_tolerance_is_called_too_tight() {
    let project = knife_edge(10.0);
    let report = diagnose(&project, "", 4);
    assert_statuses(&report, &[("sensor", "within-scatter")]);
    assert_eq!(number(&report["kpis"][0]["proposed_tolerance"]), 2.0);
    project.adioss("diagnose w.yaml").exits(4).says(&[
        "below the system's scatter",
        "A tolerance of 2 would do. It is 200 times as wide. Real changes below 2",
    ]);
    project.edit("w.yaml", "tolerance: 0.01", "tolerance: 2");
    assert_eq!(diagnose(&project, "", 0)["verdict"], "no-discrepancy");
}

#[test]
fn a_real_change_below_the_scatter_is_accused_since_it_holds_in_every_pair() {
    assert_statuses(&diagnose(&knife_edge(10.2), "", 0), &[("heater", "culprit"), ("sensor", "within-scatter")]);
}

#[test]
fn a_tiny_update_is_accused_when_its_effect_persists() {
    let project = project(
        "modules:
  supply: {fmu: gain.fmu, parameters: {offset: 1000.5}, update: {parameters: {offset: 1000.52}}}
  balance: {fmu: gain.fmu, parameters: {offset: -1000}}
connections: [supply.y -> balance.u]
kpis:
  surplus: {value: final(balance.y), tolerance: 0.1%}
",
    );
    assert_eq!(names(&diagnose(&project, "", 0)["culprits"]), ["supply"]);
    // In the first worlds, the surplus leaves the range in which this KPI has a value.
    project.edit("w.yaml", "final(balance.y)", "sqrt(0.6 - final(balance.y))");
    assert_eq!(names(&diagnose(&project, "", 0)["culprits"]), ["supply"]);
}

#[test]
fn scatter_tells_a_switch_from_a_smooth_response() {
    let project = knife_edge(10.0);
    let report = project.adioss("scatter w.yaml --json").exits(0).json();
    assert_eq!([&report["kpis"][0]["scatter"], &report["kpis"][0]["proposed_tolerance"]].map(number), [1.0, 2.0]);
    project.edit("w.yaml", "relay: {fmu: relay.fmu}", "relay: {fmu: gain.fmu, parameters: {gain: 1000}}");
    let smooth = &project.adioss("scatter w.yaml --json").exits(0).json()["kpis"][0];
    assert!(number(&smooth["scatter"]) < 1e-9 && smooth.get("proposed_tolerance").is_none(), "{smooth}");
}

#[test]
fn the_gates_blame_nobody_for_a_rebuild() {
    let project = knife_edge(10.0);
    project.edit(
        "w.yaml",
        "parameters: {offset: 0.499999999}, update: {parameters: {offset: 0.500000001}}",
        "parameters: {u: 0.499999999}",
    );
    project.edit("w.yaml", "sensor: {fmu: gain.fmu", "sensor: {fmu: sensor.fmu");
    Probe::gain().write(project.path("sensor.fmu"));
    project.adioss("baseline w.yaml").exits(0);
    Probe::gain().hidden_gain(1.0 + 1e-7).write(project.path("rebuilt.fmu"));
    let report = project.adioss("accept w.yaml --module sensor --candidate rebuilt.fmu --json").exits(4).json();
    assert!(report["verdict"] == "inconclusive" && report.get("bundle").is_none(), "{report:#}");

    Probe::gain().hidden_gain(1.0 + 1e-7).write(project.path("sensor.fmu"));
    let report = project.adioss("regress w.yaml --json").exits(1).json();
    assert_eq!([&report["verdict"], &report["modules"]["sensor"]["status"]], ["inconclusive", "within-scatter"]);
}

#[test]
fn the_updates_that_make_w1_fail_are_named_and_not_the_module_that_stops() {
    // The last module overflows only if both others are updated.
    let project = chain([&gain(1e200), &gain(1e100), &gain(1.000_000_1e10)]);
    project.edit("w.yaml", "c: {fmu: gain.fmu,", "c: {fmu: gain.fmu, parameters: {gain: 1e10},");
    let report = diagnose(&project, "", 3);
    assert_eq!((names(&report["culprits"]), &report["failure"]["module"]), (vec!["a", "b"], &"c".into()));
    project.adioss("diagnose w.yaml").exits(3).says(&["because of the updates of a and b", "c only stops"]);
    assert!(names(&diagnose(&project, "--budget 2 --store other", 3)["culprits"]).is_empty());
}

#[test]
fn a_failure_that_another_hides_is_found_too() {
    let project = chain(["{fmu: early.fmu}", &gain(1.1), "{fmu: late.fmu}"]);
    Probe::gain().inputs(3).fault(Fault::Error, 0.5).write(project.path("early.fmu"));
    Probe::gain().inputs(3).fault(Fault::Error, 1.5).write(project.path("late.fmu"));
    assert_eq!(names(&diagnose(&project, "", 3)["culprits"]), ["a", "c"]);
}

#[test]
fn a_broken_requirement_is_explained_like_a_moved_kpi() {
    let project = chain([&gain(0.999), &gain(1.008), &gain(1.001)]);
    project.edit("w.yaml", "tolerance: 0.01", "tolerance: 0.01, max: 1.004");
    let report = diagnose(&project, "", 0);
    assert_eq!(names(&report["culprits"]), ["b"]);
    assert_close(number(&report["kpis"][0]["shares"]["b"]), 0.008, 1e-12);
    // One that W0 breaks too is nobody's doing.
    assert_eq!(diagnose(project.edit("w.yaml", "max: 1.004", "max: 0.9"), "", 0)["verdict"], "no-discrepancy");
}

#[test]
fn a_change_that_no_scenario_reaches_is_called_unexercised() {
    let project = chain([&gain(1.5), "{fmu: above.fmu}", &gain(1.0)]);
    Probe::gain().inputs(3).hidden_gain(2.0).only_above(100.0).write(project.path("above.fmu"));
    project.adioss("diagnose w.yaml").exits(0).says(&["no scenario exercised the change: b."]);
}

#[test]
fn the_reports_commands_repeat_each_perturbed_pair() {
    let project = knife_edge(15.0);
    let report = diagnose(&project, "", 0);
    let value = |command: &Value| {
        let arguments = command.as_str().unwrap().strip_prefix("adioss ").unwrap();
        number(&project.adioss(&format!("{arguments} --json --store other")).exits(0).json()["kpis"][0]["value"])
    };
    // The heater's own numbers are whole, but the sensor's offset is scaled, which never parts its two versions.
    assert_eq!(report["modules"]["sensor"]["persists"], json!({"held": 0, "of": 2}));
    for pair in report["modules"]["sensor"]["perturbed_pairs"].as_array().unwrap() {
        assert_eq!(value(&pair["commands"][0]), value(&pair["commands"][1]), "{pair}");
    }
    let sides = [1, -1].map(|world| value(&json!(format!("adioss run w.yaml --world {world}"))));
    assert_eq!(sides[0] + sides[1], 10.0 + 11.0);
}

#[test]
fn an_effect_that_no_perturbation_reaches_is_called_untested() {
    let project = chain([&gain(2.0), &gain(1.0), &gain(1.0)]);
    assert_eq!(diagnose(&project, "", 0)["modules"]["a"].get("persists"), Some(&Value::Null));
    project.adioss("diagnose w.yaml").exits(0).says(&["could not be tested"]);
    project.adioss("scatter w.yaml").exits(0).says(&["no perturbation reaches"]);
}

#[test]
fn a_model_that_bears_no_perturbation_gets_no_verdict() {
    let project = project(
        "modules:
  a: {fmu: gain.fmu, parameters: {offset: 0.5}, update: {parameters: {offset: 0.75}}}
kpis:
  out: {value: final(a.y) + sqrt(0 - abs((final(a.y) - 0.5) * (final(a.y) - 0.75))), tolerance: 0.01}
",
    );
    let report = diagnose(&project, "", 4);
    assert!(report["reason"].as_str().unwrap().contains("could not be tested"), "{report:#}");
    assert_eq!(names(&report["suspects"]), ["a"]);
}

#[test]
fn a_level_that_a_parameter_sets_is_kept() {
    let project = project(
        "modules:
  stage: {fmu: gain.fmu, parameters: {offset: 0.5}}
  pump: {fmu: gain.fmu, parameters: {offset: 0.1}, update: {parameters: {offset: 0.3}}}
connections: [stage.y -> pump.u]
kpis:
  stage: {value: final(stage.y), tolerance: 0.01}
  flow: {value: final(pump.y), tolerance: 0.01}
",
    );
    let kpis = &project.adioss("run w.yaml --world 1 --json").exits(0).json()["kpis"];
    let [stage, flow] = [0, 1].map(|at| number(&kpis[at]["value"]));
    assert!(stage == 0.5 && (1e-9..1e-4).contains(&(flow - 0.6).abs()), "{kpis}");
}

#[test]
fn a_world_moves_a_thermostats_loop_alike_in_celsius_and_in_kelvin() {
    let mean = |zero: f64, world: &str| {
        let [outside, start, wanted] = [5.5, 17.5, 20.37].map(|celsius| celsius + zero);
        let project = project(&format!(
            "modules:
  room: {{fmu: lag.fmu, parameters: {{gain: 30, offset: {outside}, x0: {start}, tau: 7}}}}
  thermostat: {{formulas: {{on: 'if(temp < {wanted}, 1, 0)'}}}}
connections: [room.y -> thermostat.temp, thermostat.on -> room.u]
kpis:
  warm: {{value: mean(room.y)}}
"
        ));
        project.edit("w.yaml", "{stop: 2, step: 0.1}", "{stop: 20, step: 0.01}");
        project.adioss(&format!("run w.yaml --json {world}")).exits(0).json()["kpis"][0]["value"].as_f64().unwrap()
            - zero
    };
    let [plain, celsius, kelvin] = [mean(0.0, ""), mean(0.0, "--world 1"), mean(273.15, "--world 1")];
    assert!((celsius - kelvin).abs() < 1e-9 && (celsius - plain).abs() > 1e-6, "{plain} {celsius} {kelvin}");
}
