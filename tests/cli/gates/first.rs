//! `accept` without a workflow, and the reference experiments that an FMU ships.

use super::*;
use crate::probe::Fault;

const FOLDER: &str = "extra/org.fmi-standard.fmi-ls-ref";

#[track_caller]
fn accept(probe: Probe, code: i32) -> Value {
    let project = Project::new();
    let report = project.write("new.fmu", probe.bytes()).adioss("accept --candidate new.fmu --json").exits(code).json();
    assert_eq!(junit_is_green(&project), code == 0);
    assert!(!project.path(".adioss").exists());
    report
}

fn named<'a>(report: &'a Value, key: &str, value: bool) -> Vec<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check[key] == value);
    checks.map(|check| check["name"].as_str().unwrap()).collect()
}

#[test]
fn a_sound_first_delivery_passes_the_checks_that_apply() {
    let report = accept(Probe::lag(), 0);
    let all = "archive standard simulation cleanup repeatability instances state_saving step_size";
    assert_eq!(named(&report, "passed", true), all.split(' ').collect::<Vec<_>>());
    assert_eq!(report["candidate"]["hash"], blake3::hash(&Probe::lag().bytes()).to_hex().as_str());
    assert!(report["date"].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().is_ok());
    let report = accept(Probe::lag().without_state_saving(), 0);
    assert_eq!([named(&report, "passed", false), named(&report, "applies", false)], [["state_saving"]; 2]);
}

#[test]
fn each_fault_fails_its_check() {
    for (probe, check, code) in [
        (Probe::lag().fault(Fault::Crash, 0.5), "simulation", 1),
        (Probe::lag().noise(0.1), "repeatability", 1),
        (Probe::lag().shares_globals(), "instances", 0),
        (Probe::lag().restore_lies(), "state_saving", 0),
        (Probe::lag().counts_in_its_thread(), "step_size", 0),
    ] {
        let report = accept(probe, code);
        assert!(
            named(&report, "passed", false).contains(&check) && named(&report, "made", true).contains(&check),
            "{report}"
        );
    }
    assert_eq!(named(&accept(Probe::lag().fault(Fault::End, 0.5), 0), "passed", false), [""; 0]);
}

/// With `u` = 1 and `gain` = 2, an integrator gives 2 t.
fn shipping(results: &str) -> Probe {
    let manifest = r#"<fmiReferences><Related source="gone.exp" role="experiment"/><Related source="tests/smoke.exp" role="experiment/smoke-test"/></fmiReferences>"#;
    let experiments = r#"<Experiments><TransientExperiment name="step" startTime="0" stopTime="2" stepSize="0.01">
        <Parameters source="../my%20set.ssv"/><Stimuli source="in.csv"/><References source="out.csv"/></TransientExperiment></Experiments>"#;
    let set = r#"<ParameterSet version="1.0"><Parameters><Parameter name="gain"><Real value="2"/></Parameter></Parameters></ParameterSet>"#;
    let files = [
        ("fmi-ls-manifest.xml", manifest),
        ("tests/smoke.exp", experiments),
        ("my set.ssv", set),
        ("tests/in.csv", "time,u\n0,1\n2,1\n"),
        ("tests/out.csv", results),
    ];
    files
        .into_iter()
        .fold(Probe::integrator(), |probe, (name, text)| probe.file(&format!("{FOLDER}/{name}"), text, 0o644))
}

#[test]
fn shipped_experiments_are_run_with_and_without_a_workflow() {
    for (results, code, words) in [
        ("time,y\n0,0\n1,2\n2,4\n", 0, "gives the results that it ships for step"),
        ("time,y\n0,0\n1,2.2\n2,4\n", 1, "y is 2.02 at 1 s, where the shipped result is 2.2"),
        ("time,u,y,gain\n0,1,0,2\n2,1,4,2\n", 0, "gives the results that it ships for step"),
        ("time,y,gain\n0,0,2\n2,4,3\n", 1, "gain is 2 at 2 s, where the shipped result is 3"),
        ("time,y,torque\n0,0,0\n2,4,1\n", 0, "for `torque`, the FMU has no such variable"),
        ("time,other\n0,0\n2,4\n", 0, "nothing could be compared"),
    ] {
        assert_says(&accept(shipping(results), code)["checks"], words);
        let project = plant();
        project.write("new.fmu", shipping(results).bytes());
        project.adioss("accept w.yaml --module tank --candidate new.fmu --json").exits(code).says(&[words]);
    }
}

#[test]
fn a_result_without_an_experiment_rejects_only_if_it_is_said_to_be_the_default_one() {
    for (description, last, code) in
        [("the default experiment", 0, 0), ("the default experiment", 1, 1), ("not the default experiment", 1, 0)]
    {
        let manifest = format!(
            r#"<fmiReferences><Related source="out.csv" role="experiment" type="text/x-python"/>
            <Related source="out.csv" role="result" description="{description}"/></fmiReferences>"#
        );
        let probe = Probe::lag().file(&format!("{FOLDER}/fmi-ls-manifest.xml"), manifest, 0o644);
        let report =
            accept(probe.file(&format!("{FOLDER}/out.csv"), format!("time,y\n0,0\n0.5,0\n1,{last}\n"), 0o644), code);
        assert_eq!(named(&report, "passed", true).contains(&"experiments"), last == 0);
    }
}

#[test]
fn an_experiment_runs_to_its_stop_time_though_its_tables_end_earlier() {
    let manifest = r#"<fmiReferences><Related source="e.exp" role="experiment"/></fmiReferences>"#;
    let experiment = r#"<Experiments><Experiment name="long" stopTime="50" stepSize="1">
        <Stimuli source="in.csv"/><References source="out.csv"/></Experiment></Experiments>"#;
    let files = [
        ("fmi-ls-manifest.xml", manifest),
        ("e.exp", experiment),
        ("in.csv", "time,u\n0,1\n1,1\n"),
        ("out.csv", "time,y\n0,0\n1,1\n"),
    ];
    let ship = |probe: Probe| {
        files.iter().fold(probe, |probe, (name, text)| probe.file(&format!("{FOLDER}/{name}"), *text, 0o644))
    };
    assert!(named(&accept(ship(Probe::integrator()), 0), "passed", true).contains(&"experiments"));
    let report = accept(ship(Probe::integrator().fault(Fault::Error, 40.0)), 1);
    assert_eq!(named(&report, "passed", false), ["experiments"]);
}
