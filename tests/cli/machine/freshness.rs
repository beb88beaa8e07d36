//! Stored runs are checked before anything rests on them: `b` reads its gain from outside its files.

use super::*;

/// The updates of `a` and `c` add 5 % and 10 %.
fn with_service() -> Project {
    let project = chain(&Probe::gain());
    project.write("service", "1").write("b.fmu", Probe::gain().outside_gain(&project.path("service")).bytes());
    give(give(&project, "a", "update: {parameters: {gain: 1.05}}"), "c", "update: {parameters: {gain: 1.1}}");
    project
}

#[track_caller]
fn assert_cost(project: &Project, flags: &str, runs: f64) {
    assert_close(diagnosis(project, flags)["cost"]["runs"].as_f64().unwrap(), runs, 0.01);
}

#[test]
fn a_repeated_diagnosis_costs_the_unsealed_part_of_w0_and_w1() {
    let project = with_service();
    project.edit("w.yaml", "stop: 1,", "stop: 1000,");
    let first = diagnosis(&project, "")["cost"]["runs"].as_f64().unwrap();
    assert_cost(&project, "", 2.0);
    give(give(&project, "a", "sealed: true"), "c", "sealed: true");
    assert_cost(&project, "", 2.0 / 3.0);
    assert_cost(give(&project, "b", "sealed: true"), "", 0.0);
    assert!(diagnosis(&project, "--fresh")["cost"]["runs"].as_f64().unwrap() >= first);
}

#[test]
fn a_change_outside_drops_the_stored_mixes_and_is_named() {
    for sealed in ["sealed: false", "sealed: true"] {
        let project = with_service();
        diagnosis(give(&project, "a", sealed), "");
        let report = diagnosis(project.write("service", "2"), "");
        let kpi = &report["kpis"][0];
        // Each gets its own effect and half of the product of both.
        for (value, expected) in [(&kpi["reference"], 2.0), (&kpi["shares"]["a"], 0.105), (&kpi["shares"]["c"], 0.205)]
        {
            assert_close(value.as_f64().unwrap(), expected, 1e-9);
        }
        assert!(report["warnings"].to_string().contains("\"b changed outside its files"), "{}", report["warnings"]);
        assert_eq!(diagnosis(&project, "")["warnings"], json!([]));
    }
}

#[test]
fn a_stale_mix_is_not_used_when_w0_and_w1_are_no_longer_stored() {
    let project = with_service();
    diagnosis(&project, "");
    // As pruning may: W0 and W1 go, and the mixes stay.
    let runs = std::fs::read_dir(project.path(".adioss/runs")).unwrap().map(|entry| entry.unwrap().path());
    let is_unstamped =
        |path: &std::path::PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(r#""stamp":null"#);
    assert_eq!(runs.filter(is_unstamped).map(|path| std::fs::remove_file(path).unwrap()).collect::<Vec<_>>().len(), 2);
    let report = diagnosis(project.write("service", "2"), "");
    assert_close(report["kpis"][0]["shares"]["a"].as_f64().unwrap(), 0.105, 1e-9);
}

#[test]
fn a_change_that_shows_only_at_the_end_of_a_run_is_found() {
    let project = chain(&Probe::gain());
    let script = format!("echo changed_from $(cat {})", project.path("service").display());
    project.write("c.fmu", Probe::gain().hidden_gain(1.1).first_runs(script).bytes()).write("service", "5");
    assert_eq!(out(&project, ""), 1.0);
    assert_eq!(out(project.write("service", "0.9"), ""), 1.1);
}

#[test]
fn a_delivery_is_not_rejected_for_anothers_change() {
    let project = with_service();
    project.edit("w.yaml", ", update: {parameters: {gain: 1.1}}", "").adioss("baseline w.yaml").exits(0);
    project
        .write("service", "2")
        .adioss("accept w.yaml --module c --candidate a.fmu")
        .exits(0)
        .says(&["b changed outside"]);
}

#[test]
fn runs_that_went_out_beside_w0_and_w1_hold_for_as_long_as_those_do() {
    let project = with_service();
    project.edit("w.yaml", "stop: 1,", "stop: 1000,");
    diagnosis(&project, "--jobs 8");
    assert_cost(&project, "--jobs 8", 2.0);
    assert_close(
        diagnosis(project.write("service", "2"), "--jobs 8")["kpis"][0]["shares"]["a"].as_f64().unwrap(),
        0.105,
        1e-9,
    );
}

#[test]
fn a_module_that_was_sealed_by_mistake_is_checked_once_it_has_been_found_stale() {
    let project = with_service();
    ["a", "b", "c"].iter().for_each(|module| _ = give(&project, module, "sealed: true"));
    diagnosis(&project, "");
    project.write("service", "2").adioss("run w.yaml --fresh").exits(0).says(&["b changed outside"]);
    assert_close(out(&project, "--update all"), 2.31, 1e-12);
}

#[test]
fn a_rejection_for_a_passing_disturbance_does_not_stay_in_the_store() {
    let project = chain(&Probe::gain());
    // The first replay of the candidate, after W1.
    project.write("new.fmu", super::faults::counting(Probe::gain(), &project, "[ $N -ne 2 ] || echo offset 1").bytes());
    let accept = "accept w.yaml --module b --candidate new.fmu --jobs 1";
    project.adioss(accept).exits(1).says(&["repeatability"]);
    project.adioss(accept).exits(0);
}

#[test]
fn a_sealed_module_is_checked_again_once_after_its_env_was_edited() {
    let project = chain(&Probe::gain().first_runs("echo gain $GAIN").parameters_are("reset_on_entering"));
    ["a", "c"].iter().for_each(|module| _ = give(&project, module, "sealed: true"));
    give(&project, "b", "sealed: true, env: {GAIN: '2', SERVER: one}");
    let run = || {
        let report = project.adioss("run w.yaml --json").exits(0).json();
        (report["kpis"][0]["value"].as_f64().unwrap(), report["cost"]["runs"].as_f64().unwrap())
    };
    assert_eq!([run(), run()], [(2.0, 1.0), (2.0, 0.0)]);
    project.edit("w.yaml", "SERVER: one", "SERVER: two");
    assert_eq!([run(), run()], [(2.0, 1.0), (2.0, 0.0)]);
    project.edit("w.yaml", "GAIN: '2'", "GAIN: '3'");
    assert_eq!(run().0, 3.0);
}
