//! Changes to the workflow file itself: solver settings, modules and wiring.

use serde_json::json;

use super::*;

/// With a demand of t, the level depends on how late the tank hears of it.
fn approved_ramp() -> Project {
    let project = plant();
    project.write("low.csv", "time,demand\n0,0\n4,4\n").adioss("baseline w.yaml").exits(0);
    project
}

/// The tank sums h * t over the rows, each `delay` rows late.
fn ramp_level(step: f64, delay: usize) -> f64 {
    (0..(4.0 / step) as usize).map(|row| step * step * row.saturating_sub(delay) as f64).sum()
}

#[test]
fn another_step_or_coupling_is_the_platform() {
    let project = approved_ramp();
    project.write("pump.fmu", Probe::gain().file("notes.txt", "rebuilt", 0o644).bytes());
    for (settings, expected) in
        [("step: 0.05}", ramp_level(0.05, 1)), ("step: 0.1}\ncoupling: gauss-seidel", ramp_level(0.1, 0))]
    {
        let report = regress(project.write("w.yaml", PLANT.replace("step: 0.1}", settings)), "", 1);
        assert_eq!(report["culprits"], json!(["platform"]));
        assert_number(&level(&report, "low")["shares"]["platform"], expected - ramp_level(0.1, 1));
    }
}

#[test]
fn of_many_touched_scenarios_only_the_one_that_matters_is_named() {
    let project = Project::new();
    project.write("a.fmu", Probe::gain().bytes());
    let release = |value: fn(usize) -> f64| {
        let scenarios = (0..12).map(|at| format!("s{at}: {{parameters: {{a.u: {}}}}}", value(at))).collect::<Vec<_>>();
        let rest =
            "time: {stop: 1, step: 0.5}\nmodules: {a: {fmu: a.fmu}}\nkpis: {y: {value: final(a.y), tolerance: 0.01}}";
        format!("{rest}\nscenarios: {{{}}}", scenarios.join(", "))
    };
    let (old, new) = (release(|at| at as f64 + 1.0), release(|at| at as f64 + if at == 7 { 1.5 } else { 1.000001 }));
    let report =
        project.write("old.yaml", old).write("new.yaml", new).adioss("diagnose old.yaml new.yaml --json").json();
    assert_eq!(report["culprits"], json!(["scenario:s7"]));
    assert_number(&report["kpis"][7]["shares"]["scenario:s7"], 0.5);
}

#[test]
fn a_modules_own_step_or_interface_is_its_update() {
    let project = approved_ramp();
    let report = regress(project.edit("w.yaml", "tank.fmu}", "tank.fmu, step: 0.5}"), "", 1);
    assert_eq!(report["culprits"], json!(["tank"]));
    assert_says(&report["modules"]["tank"]["changes"], "step");
    assert!(report["modules"]["tank"]["bundle"].is_null(), "the supplier has changed nothing");

    project.write("w.yaml", PLANT).write("tank.fmu", Probe::integrator().model_exchange().bytes());
    assert_says(&regress(&project, "", 0)["modules"]["tank"]["changes"], "interface");
}

#[test]
fn new_wiring_is_named_and_not_the_module_that_it_feeds() {
    let project = approved_plant();
    regress(project.edit("w.yaml", "pump.y -> tank.u", "inputs.demand -> tank.u"), "", 0);
    project.edit("w.yaml", "inputs.demand -> tank.u", "{from: pump.y, to: tank.u, factor: 2}");
    for tank in [Probe::integrator(), Probe::integrator().file("notes.txt", "rebuilt", 0o644)] {
        let report = regress(project.write("tank.fmu", tank.bytes()), "", 1);
        assert_eq!(report["culprits"], json!(["wiring:tank.u"]));
        assert_number(&level(&report, "low")["shares"]["wiring:tank.u"], 4.0);
        assert!(!project.path("adioss-out/bundles").exists());
    }
}

#[test]
fn a_module_that_comes_or_goes_is_named() {
    let project = approved_plant();
    let valve = PLANT
        .replace("  tank: {", "  valve: {fmu: pump.fmu, parameters: {gain: 0.5}}\n  tank: {")
        .replace("pump.y -> tank.u", "pump.y -> valve.u\n  - valve.y -> tank.u");
    let report = regress(project.write("w.yaml", valve), "", 1);
    assert_eq!([&report["culprits"], &report["modules"]["valve"]["change"]], [&json!(["valve"]), &json!("added")]);
    assert_number(&level(&report, "low")["updated"], 2.0);

    project.adioss("baseline w.yaml").exits(0);
    project.write("w.yaml", PLANT).write("pump.fmu", Probe::gain().file("notes.txt", "rebuilt", 0o644).bytes());
    let report = regress(&project, "", 1);
    assert_eq!([&report["culprits"], &report["modules"]["valve"]["change"]], [&json!(["valve"]), &json!("removed")]);
}

#[test]
fn a_revised_table_is_named_against_the_approved_value_and_an_unused_column_passes() {
    let project = approved_plant();
    regress(project.write("low.csv", "time,demand,spare\n0,1,7\n4,1,7\n"), "", 0);
    let report = regress(project.write("low.csv", "time,demand\n0,1.25\n4,1.25\n"), "", 1);
    assert_eq!(report["culprits"], json!(["scenario:low"]));
    assert_number(&level(&report, "low")["reference"], 4.0);
    // Nor does a new name release it.
    assert_eq!(regress(project.edit("w.yaml", "  low:", "  calm:"), "", 1)["culprits"], json!(["scenario:calm"]));
    lose_store(&project);
    assert_says(&regress(project.edit("w.yaml", "  calm:", "  low:"), "", 1)["reason"], "approved table is in neither");
}

#[test]
fn an_update_is_still_proven_beside_new_wiring_that_does_not_matter() {
    let project = approved_plant();
    project.edit("w.yaml", "connections:", "  gauge: {fmu: tank.fmu}\nconnections:\n  - tank.y -> gauge.u");
    project.write("pump.fmu", Probe::gain().hidden_gain(1.1).bytes());
    let report = regress(&project, "", 1);
    assert_eq!((&report["verdict"], &report["culprits"]), (&json!("explained"), &json!(["pump"])));
    assert_number(&level(&report, "high")["shares"]["pump"], 1.2);
    assert_says(&report["warnings"], "gauge has changed since the baseline: added");
}

#[test]
fn another_order_under_gauss_seidel_is_the_platform_s() {
    let project = approved_ramp();
    project.edit("w.yaml", "modules:", "coupling: gauss-seidel\nmodules:").adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "  pump: {fmu: pump.fmu}\n", "").edit(
        "w.yaml",
        "connections:",
        "  pump: {fmu: pump.fmu}\nconnections:",
    );
    let report = regress(project.write("pump.fmu", Probe::gain().hidden_gain(1.1).bytes()), "", 1);
    assert_eq!((&report["verdict"], &report["culprits"]), (&json!("explained"), &json!(["platform", "pump"])));
    assert_says(&report["modules"]["platform"]["changes"], "in the order tank, pump");
}

#[test]
fn a_kpi_without_a_reference_never_passes() {
    let project = approved_plant();
    project.edit("w.yaml", "connections:", "  gauge: {fmu: tank.fmu}\nconnections:\n  - tank.y -> gauge.u");
    project.edit("w.yaml", "kpis:", "kpis:\n  reading: {value: final(gauge.y)}");
    let report = regress(&project, "", 2);
    assert_says(&report["reason"], "no reference for reading");
    assert_eq!(level(&report, "low")["within_tolerance"], true);
    regress(project.write("pump.fmu", Probe::gain().hidden_gain(1.1).bytes()), "", 1);
}

#[test]
fn an_edit_of_a_second_table_or_of_its_shift_is_the_scenario_s_change() {
    let (project, rising) = (super::plant(), "time,demand\n10,0\n20,10\n");
    project.write("weather.csv", "time,wind\n0,1\n4,2\n").write("low.csv", rising);
    project.edit("w.yaml", "inputs: low.csv", "inputs: [weather.csv, {file: low.csv, shift: -10}]");
    project.adioss("baseline w.yaml").exits(0);
    let approved = level(&regress(&project, "", 0), "low")["reference"].clone();
    let report = regress(project.write("low.csv", rising.replace("20,10", "20,12")), "", 1);
    assert_eq!([&report["culprits"], &level(&report, "low")["reference"]], [&json!(["scenario:low"]), &approved]);
    project.write("low.csv", rising).write("old.yaml", project.read("w.yaml")).edit("w.yaml", "-10", "-11");
    assert_eq!(regress(&project, "", 1)["culprits"], json!(["scenario:low"]));

    project.adioss("diagnose old.yaml w.yaml --ship next/w.yaml").exits(0);
    let shipped = project.adioss("run next/w.yaml --scenario low --json").exits(0).json();
    assert_eq!(shipped["kpis"][0]["value"], approved);
}
