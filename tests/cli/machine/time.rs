//! The expected time, and the rounds on many cores. A busy machine only lengthens a run, so no time has an upper bound.

use super::*;

fn with_updates(b: &Probe) -> Project {
    let project = chain(b);
    for (module, gain) in [("a", 1.5), ("b", 1.00001), ("c", 0.9)] {
        give(&project, module, &format!("update: {{parameters: {{gain: {gain}}}}}"));
    }
    project
}

#[test]
fn check_tells_the_wall_time_of_a_module_that_waits_from_a_run_of_another_length() {
    let project = with_updates(&Probe::gain().waits(0.04));
    let expected = |flags: &str| {
        project.adioss(&format!("check w.yaml --json {flags}")).exits(0).json()["cost"]["expected_time"].clone()
    };
    assert!(expected("").is_null());
    out(&project, "--jobs 1");
    assert_eq!(diagnosis(&project, "")["slowest"]["module"], "b");
    project.edit("w.yaml", "stop: 1,", "stop: 100,");
    let (one, many) = (expected("--jobs 1"), expected("--jobs 64"));
    let seconds = |time: &Value| time["seconds_per_run"].as_f64().unwrap();
    assert!(seconds(&one) > 1000.0 * 0.04 / 1.5, "{one:#}");
    assert!(seconds(&one["modules"]["b"]) > seconds(&one["modules"]["a"]), "{one:#}");
    assert!(one["modules"]["b"]["hours"].as_f64().unwrap() * 3600.0 > 2.0 * seconds(&one));
    assert!(many["seconds"].as_f64() < one["seconds"].as_f64());
    assert_eq!(one["modules"]["b"]["instances"], 1);
    give(&project, "b", "seats: 3");
    assert_eq!(expected("--jobs 64")["modules"]["b"]["instances"], 3);
    project.write(".adioss/timings.json", "{\"damaged");
    assert!(expected("").is_null());
}

#[test]
fn with_enough_cores_a_diagnosis_and_its_bundles_take_two_rounds_and_give_what_one_core_does() {
    let [one, many] = ["--jobs 1", "--jobs 48"].map(|jobs| diagnosis(&with_updates(&Probe::gain()), jobs));
    assert_eq!(many["cost"]["rounds"], 2);
    assert_eq!((&many["culprits"], &many["kpis"][0]["shares"]), (&json!(["a", "c"]), &one["kpis"][0]["shares"]));
    assert!(["a", "c"].iter().all(|module| many["modules"][module]["bundle"].is_string()));
}

#[test]
fn with_enough_cores_a_failed_gate_takes_two_rounds_and_its_runs_hold_for_the_next_night() {
    let project = chain(&Probe::gain());
    project.adioss("baseline w.yaml").exits(0);
    project.write("b.fmu", Probe::gain().hidden_gain(1.1).bytes()).write("c.fmu", rebuilt(Probe::gain(), "d").bytes());
    let night = || project.adioss("regress w.yaml --json --jobs 48").exits(1).json();
    let report = night();
    assert_eq!((&report["culprits"], &report["cost"]["rounds"]), (&json!(["b"]), &json!(2)));
    assert!(report["modules"]["b"]["bundle"].is_string());
    assert_eq!(night()["cost"]["runs"], 2.0);
}

#[test]
fn a_gate_that_passes_does_not_wait_for_its_guesses_nor_mind_their_failures() {
    for fault in ["sleep 600", "false"] {
        let project = chain(&Probe::gain());
        let script = format!("[ ! -e {} ] || {fault}", project.path("expired").display());
        project.write("b.fmu", Probe::gain().first_runs(script).bytes()).adioss("baseline w.yaml").exits(0);
        project.write("expired", "").write("b.fmu", Probe::gain().bytes());
        project.write("c.fmu", rebuilt(Probe::gain(), "d").bytes());
        assert_eq!(project.adioss("regress w.yaml --json --jobs 8").exits(0).json()["cost"]["rounds"], 1);
    }
}
