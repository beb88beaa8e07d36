use serde_json::json;

use super::*;
use crate::probe::Fault;

#[test]
fn an_unchanged_sealed_workflow_costs_no_step_whatever_its_names_and_tolerances() {
    let project = approved_plant();
    project.seal().adioss("regress w.yaml").exits(0).says(&["The gate passed", "1 KPI", "2 scenarios"]);
    std::fs::rename(project.path("tank.fmu"), project.path("moved.fmu")).unwrap();
    project.edit("w.yaml", "tank.fmu}", "moved.fmu, owner: Acme}").edit("w.yaml", "  low:", "  gentle:");
    project.edit("w.yaml", "0.1%}", "0}\n  flow: {value: max(pump.y)}\nsignals:\n  tank.y: {tolerance: 0}");
    let report = regress(&project, "", 0);
    assert_eq!((&report["verdict"], &report["cost"]["runs"]), (&json!("no-discrepancy"), &json!(0.0)));
    assert_eq!(report["modules"]["tank"]["status"], "identical");
    assert_eq!(report["kpis"].as_array().unwrap().len(), 4);
    assert_says(&report["warnings"], "no longer in the workflow: the scenario low");
}

#[test]
fn an_fmu_that_was_replaced_in_place_is_diagnosed_in_the_failing_scenario_alone() {
    let project = approved_plant();
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).only_above(2.0).bytes());
    project.write("pump.fmu", Probe::gain().file("notes.txt", "rebuilt", 0o644).bytes());
    let report = regress(&project, "--tables", 1);
    assert_eq!((&report["verdict"], &report["culprits"]), (&json!("explained"), &json!(["tank"])));
    assert_eq!(report["modules"]["pump"]["status"], "same");
    assert_number(&level(&report, "high")["shares"]["tank"], 1.2);
    assert_eq!(level(&report, "low")["within_tolerance"], true);
    assert!(report["runs"].as_array().unwrap().iter().all(|run| run["scenario"] == "high" && run["command"].is_null()));
    assert_number(&project.csv("adioss-out/high.updated.csv")["tank.y"][40].into(), 13.2);

    // W1, and W0 of the one scenario in two that fails.
    assert_eq!(regress(&project, "", 1)["cost"]["runs"], 1.5);
    assert_eq!(regress(project.seal(), "", 1)["cost"]["runs"], 0.0);
    regress(&project, "--scenario low", 0);
    assert_eq!(project.adioss("baseline w.yaml --json").exits(0).json()["cost"]["runs"], 0.0);
    regress(&project, "", 0);
}

#[test]
fn a_schedule_or_a_handover_that_does_not_fit_tonights_changes_does_not_stop_the_diagnosis() {
    let project = approved_plant();
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    for (doe, handover) in [("{block: 2}", "auto"), ("{block: 1000}", "auto"), ("{block: 2}", "parameters")] {
        let workflow = PLANT.replace("tank.fmu}", &format!("tank.fmu, handover: {handover}}}"));
        let report = regress(project.write("w.yaml", format!("{workflow}doe: {doe}")), "", 1);
        assert_eq!(report["culprits"], json!(["tank"]));
    }
}

#[test]
fn a_replacement_that_behaves_the_same_passes_but_is_told_of() {
    let project = approved_plant();
    project.write("pump.fmu", Probe::gain().file("notes.txt", "rebuilt", 0o644).bytes());
    let report = regress(&project, "", 0);
    assert_eq!((&report["modules"]["pump"]["status"], &report["cost"]["runs"]), (&json!("same"), &json!(1.0)));
    assert_says(&report["warnings"], "changed since the baseline: pump");
    let file = &report["modules"]["pump"]["reference"];
    assert_eq!((&file["path"], &file["approved"]), (&json!("pump.fmu"), &json!(true)));
}

#[test]
fn a_gate_that_has_grown_laxer_is_told_of() {
    let project = plant();
    let strict = PLANT.replace("0.1%}", "0.1%, max: 20}\nsignals: {pump.y: {tolerance: 0.5}}");
    project.write("w.yaml", &strict).adioss("baseline w.yaml").exits(0);
    for (from, to, warning) in [
        ("0.1%", "1%", "laxer than approved: the limits of level"),
        (", max: 20", "", "laxer than approved: the limits of level"),
        ("0.5}", "0.5, time: 1}", "laxer than approved: the limits of pump.y"),
        ("signals:", "#", "no longer in the workflow: the tube of pump.y"),
        ("kpis:", "  short: {inputs: low.csv, stop: 2}\nkpis:", "the scenario short is not in the baseline"),
    ] {
        assert_says(&regress(project.write("w.yaml", &strict).edit("w.yaml", from, to), "", 0)["warnings"], warning);
    }
    project.write("w.yaml", strict.replace("0.1%", "0.01%"));
    assert!(!regress(&project, "", 0).to_string().contains("laxer"));
}

#[test]
fn a_removed_parameter_is_an_update_and_a_scenario_s_is_its_change() {
    let project = plant();
    project.edit("w.yaml", "pump.fmu}", "pump.fmu, parameters: {gain: 2}}").adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "low.csv}", "low.csv, parameters: {tank.x0: 5}}");
    let report = regress(project.edit("w.yaml", ", parameters: {gain: 2}", ""), "", 1);
    assert_eq!(report["culprits"], json!(["pump", "scenario:low"]));
    assert_number(&level(&report, "low")["shares"]["pump"], -4.0);
    assert_number(&level(&report, "low")["shares"]["scenario:low"], 5.0);
}

#[test]
fn a_run_that_until_ends_far_too_early_or_late_fails_unless_a_kpi_judges_that() {
    let project = Project::new();
    let workflow = "time: {step: 0.5}\nmodules: {tank: {fmu: tank.fmu, parameters: {u: 1}}}
scenarios: {s: {until: tank.y >= 8, stop: 99}}\nkpis: {start: {value: initial(tank.y), tolerance: 100}}";
    let tank = |gain| Probe::integrator().start("gain", gain).bytes();
    project.write("tank.fmu", tank(1.0)).write("w.yaml", workflow).adioss("baseline w.yaml").exits(0);
    for (gain, code) in [(1.9, 0), (0.6, 0), (4.0, 1), (0.25, 1)] {
        let report = regress(project.write("tank.fmu", tank(gain)), "", code);
        assert_eq!(report["culprits"], if code == 1 { json!(["tank"]) } else { json!([]) });
    }
    project
        .write("new.fmu", tank(9.0))
        .adioss("accept w.yaml --module tank --candidate new.fmu")
        .exits(1)
        .says(&["lasts 1 s"]);
    regress(project.edit("w.yaml", "kpis: {", "kpis: {end: {value: final(time), tolerance: 50}, "), "", 0);
    project.edit("w.yaml", ">= 8", ">= 0").adioss("baseline w.yaml").exits(2).says(&["holds at the start"]);
}

#[test]
fn the_last_copy_of_an_approved_fmu_is_taken_from_the_bundle_before_that_goes() {
    let project = approved_plant();
    regress(project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes()), "", 1);
    lose_store(&project);
    assert_eq!(regress(&project, "", 1)["culprits"], json!(["tank"]));
}

#[test]
fn requirements_fail_without_a_change() {
    let project = approved_plant();
    for (bounds, code) in [("min: 3.9, max: 12.1", 0), ("min: 4.1", 1), ("max: 11.9", 1)] {
        project.write("w.yaml", PLANT.replace("0.1%}", &format!("0.1%, {bounds}}}"))).seal();
        let report = regress(&project, "", code);
        assert_eq!((&report["verdict"], &report["cost"]["runs"]), (&json!("no-discrepancy"), &json!(0.0)));
    }
}

#[test]
fn an_expected_change_passes_undiagnosed_and_any_other_fails() {
    let project = approved_plant();
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    let expect = |change: &str| PLANT.replace("0.1%}", &format!("0.1%, expect: {{reason: wider, change: {change}}}}}"));
    // W1, and the check that W0 has not moved by itself.
    assert_eq!(regress(project.write("w.yaml", expect("[9%, 11%]")), "", 0)["cost"]["runs"], 2.0);
    assert_eq!(regress(project.write("w.yaml", expect("[0.3, 0.5]")), "", 1)["culprits"], json!(["tank"]));
    regress(project.write("w.yaml", expect("[-11%, -9%]")), "", 1);
    regress(project.write("w.yaml", expect("[9%, 11%]").replace("0.1%,", "0.1%, max: 13,")), "", 1);
}

#[test]
fn an_intended_change_is_not_accused_when_another_kpi_fails() {
    let project = plant();
    project.edit("w.yaml", "connections:", "  gauge: {fmu: pump.fmu}\nconnections:\n  - inputs.demand -> gauge.u");
    project.edit("w.yaml", "kpis:", "kpis:\n  reading: {value: final(gauge.y), tolerance: 1%}");
    project.adioss("baseline w.yaml").exits(0);
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    project.edit("w.yaml", "0.1%}", "0.1%, expect: {reason: wider, change: [9%, 11%]}}");
    project.edit("w.yaml", "gauge: {fmu: pump.fmu", "gauge: {fmu: pump.fmu, parameters: {gain: 2}");
    let report = regress(&project, "", 1);
    assert_eq!([&report["culprits"], &report["modules"]["tank"]["bundle"]], [&json!(["gauge"]), &json!(null)]);
    assert_number(&level(&report, "low")["unexplained"], 0.4);
    project.adioss("regress w.yaml").says(&["gauge explains the change in reading.", "Changed as intended: tank"]);
    // Where the change is not the intended one, both are to blame.
    assert_eq!(regress(project.edit("w.yaml", "[9%, 11%]", "[1%, 2%]"), "", 1)["culprits"], json!(["gauge", "tank"]));
}

#[test]
fn a_tube_fails_where_the_kpi_holds() {
    let project = approved_plant();
    project.edit("w.yaml", "0.1%}", "50%}\nsignals:\n  pump.y: {tolerance: 0.31}");
    project.write("pump.fmu", Probe::gain().hidden_gain(1.1).bytes());
    regress(&project, "", 0);
    let report = regress(project.edit("w.yaml", "0.31", "0.29"), "", 1);
    assert_eq!(report["culprits"], json!(["pump"]));
    assert_eq!([0, 1].map(|scenario| report["signals"][scenario]["within_tolerance"] == true), [true, false]);
}

#[test]
fn noise_around_zero_and_on_a_large_constant_passes() {
    let project = plant();
    let kpis = "  zero: {value: initial(tank.y), tolerance: {abs: 1e-9, rel: 0.1%}}\n  \
                large: {value: 3e5 + initial(tank.y) * 1e9, tolerance: {abs: 1e-9, rel: 0.1%}}\n";
    project.write("w.yaml", format!("{PLANT}{kpis}")).adioss("baseline w.yaml").exits(0);
    let report = regress(project.edit("w.yaml", "tank.fmu}", "tank.fmu, parameters: {x0: 1e-15}}"), "", 0);
    assert_eq!((&report["kpis"][1]["reference"], &report["kpis"][1]["updated"]), (&json!(0.0), &json!(1e-15)));
    assert_number(&report["kpis"][2]["limit"], 300.0);
}

#[test]
fn an_update_that_cannot_be_run_or_measured_fails_the_gate() {
    let project = approved_plant();
    let tank = Probe::integrator;
    for (bytes, cause) in [
        (tank().rename("y", "level").bytes(), "no scalar variable `y`"),
        (tank().rename("u", "inflow").bytes(), "no input `u`"),
        (tank().bytes()[..500].to_vec(), "tank.fmu"),
        (Vec::new(), "tank.fmu"),
        (tank().fault(Fault::Crash, 2.0).bytes(), "at 2 s"),
        (tank().fault(Fault::Nan, 2.0).bytes(), "NaN"),
        (tank().fault(Fault::End, 2.0).bytes(), "before the stop time"),
    ] {
        let report = regress(project.write("tank.fmu", bytes), "", 1);
        assert_eq!(report["verdict"], "failed");
        assert_eq!((&report["failure"]["module"], &report["failure"]["version"]), (&json!("tank"), &json!("updated")));
        assert_says(&report["reason"], cause);
    }
    project.write("tank.fmu", tank().start("gain", -1.0).bytes()).edit(
        "w.yaml",
        "final(tank.y)",
        "sqrt(final(tank.y))",
    );
    assert_says(&regress(&project, "", 1)["reason"], "no value");
}

#[test]
fn an_unchanged_module_that_stops_is_not_called_updated() {
    let project = approved_plant();
    // The flow is finite, and its integral overflows.
    project.write("pump.fmu", Probe::gain().hidden_gain(5e307).bytes());
    project.adioss("regress w.yaml").exits(1).says(&["The gate failed: tank failed at", "of the update of pump"]);
}

#[test]
fn a_mistake_in_the_file_is_not_blamed_on_a_replaced_fmu() {
    let project = approved_plant();
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes()).edit("w.yaml", "tank.y)", "tank.yy)");
    project.adioss("regress w.yaml").exits(2).says(&["w.yaml:12", "did you mean `tank.y`"]);
}

#[test]
fn a_reference_that_fails_is_exit_3() {
    let project = plant();
    project
        .write("tank.fmu", Probe::integrator().fault(Fault::Error, 3.0).bytes())
        .edit("w.yaml", "stop: 4", "stop: 2");
    project.adioss("baseline w.yaml").exits(0);
    project.write("tank.fmu", Probe::integrator().bytes()).edit(
        "w.yaml",
        "kpis:",
        "  long: {inputs: low.csv, stop: 4}\nkpis:",
    );
    let failure = &regress(&project, "", 3)["failure"];
    assert_eq!(
        [&failure["module"], &failure["version"], &failure["time"]],
        [&json!("tank"), &json!("reference"), &json!(3.0)]
    );
}

#[test]
fn nothing_to_compare_is_exit_2() {
    let project = approved_plant();
    project.adioss("regress w.yaml --scenario hihg").exits(2).says(&["did you mean `high`"]);
    project.write("w.yaml", PLANT.split("kpis:").next().unwrap());
    project.adioss("regress w.yaml").exits(2).says(&["nothing to compare"]);
}

#[test]
fn a_lost_store_is_filled_from_the_disk_while_the_hashes_match() {
    let project = approved_plant();
    lose_store(&project);
    assert_eq!(regress(&project, "", 0)["cost"]["runs"], 1.0);
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    assert_eq!(regress(&project, "", 1)["culprits"], json!(["tank"]));

    let hash = blake3::hash(&Probe::integrator().bytes());
    let stored =
        adioss::internals::campaign::store::Store::open(&project.path(".adioss")).unwrap().fmu_path(hash.into());
    std::fs::copy(project.path("tank.fmu"), stored).unwrap();
    std::fs::remove_dir_all(project.path("adioss-out")).unwrap();
    project.adioss("regress w.yaml").exits(2).says(&["approved FMU of tank", "neither in the store nor on disk"]);

    project.write("new.fmu", Probe::integrator().hidden_gain(1.1).bytes()).edit("w.yaml", "tank.fmu", "new.fmu");
    project.write("tank.fmu", Probe::integrator().bytes());
    assert_eq!(regress(&project, "", 1)["culprits"], json!(["tank"]));
}

#[test]
fn the_history_grows_night_by_night_and_outlives_a_new_baseline() {
    let project = approved_plant();
    regress(&project, "", 0);
    regress(project.edit("w.yaml", "pump.fmu}", "pump.fmu, parameters: {gain: 2}}"), "", 1);
    project.adioss("baseline w.yaml").exits(0);
    let report = regress(&project, "", 0);
    let nights = level(&report, "low")["history"].as_array().unwrap();
    assert_eq!(nights.iter().map(|night| night["passed"] == true).collect::<Vec<_>>(), [true, false]);
    assert_number(&nights[1]["value"], 8.0);
    assert!(project.read("adioss-out/report.html").contains("History"));
    let report = regress(project.edit("w.yaml", "final(", "mean("), "", 0);
    assert!(level(&report, "low")["history"].is_null(), "another formula has another history");
}

#[test]
fn a_gate_that_is_killed_leaves_no_earlier_pass_behind() {
    let project = approved_plant();
    regress(&project, "", 0);
    project.write("tank.fmu", Probe::integrator().fault(Fault::Hang, 1.0).bytes());
    let mut gate = project.command("regress w.yaml --timeout 60").spawn().unwrap();
    while !std::fs::read_to_string(project.path("adioss-out/junit.xml")).is_ok_and(|junit| junit.contains("<error")) {
        assert!(gate.try_wait().unwrap().is_none(), "it ended with the earlier pass in place");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    gate.kill().unwrap();
    gate.wait().unwrap();
    assert!(project.read("adioss-out/report.json").contains("stopped before its end"));
    assert_says(&regress(&project, "--timeout 0.5 --scenario low", 1)["failure"], "tank");
}
