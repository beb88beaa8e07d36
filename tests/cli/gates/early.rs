//! Early answers, and `--budget` on the gates.

use serde_json::json;

use super::*;

/// The tank gains 10 %, and the pump nothing that matters.
fn with_two_changes() -> Project {
    let project = approved_plant();
    project.write("tank.fmu", Probe::integrator().hidden_gain(1.1).bytes());
    project.edit("w.yaml", "pump.fmu}", "pump.fmu, parameters: {gain: 1.00001}}");
    project
}

#[test]
fn a_gate_keeps_to_its_budget_and_does_not_pass_for_lack_of_runs() {
    let project = with_two_changes();
    let ran = project.adioss("regress w.yaml --budget 0.5").exits(4).says(&["budget"]);
    assert!(!junit_is_green(&project), "{}", ran.stdout);
    for budget in [1.0, 2.0, 2.5, 3.0] {
        let report = regress(&with_two_changes(), &format!("--budget {budget}"), 1);
        assert!(report["cost"]["runs"].as_f64().unwrap() <= budget, "{report:#}");
        assert_eq!((&report["verdict"], &report["culprits"]), (&json!("inconclusive"), &json!([])));
        assert_says(&report["reason"], "budget");
        assert_number(&level(&report, "low")["updated"], 4.0 * 1.1 * 1.00001);
    }
    assert_eq!(regress(&project, "--budget 20", 1)["culprits"], json!(["tank"]));
    regress(&approved_plant(), "--budget 1", 0);
}

#[test]
fn a_delivery_whose_checks_exceed_the_budget_is_not_judged_and_keeps_its_kpis() {
    let project = plant();
    project.write("new.fmu", Probe::gain().start("gain", 1.00001).bytes());
    let accept = "accept w.yaml --module pump --candidate new.fmu --json --budget";
    let report = project.adioss(&format!("{accept} 2")).exits(4).json();
    assert_eq!((&report["complete"], &report["passed"]), (&json!(false), &json!(false)));
    assert_number(&level(&report, "high")["updated"], 12.0 * 1.00001);
    assert!(!junit_is_green(&project));
    project.adioss(&format!("{accept} 30")).exits(0);
}

#[test]
fn a_bisection_that_exceeds_the_budget_names_nobody_and_lists_what_it_tried() {
    let project = plant();
    for (name, gain) in [("1.fmu", 1.0001), ("2.fmu", 1.1), ("3.fmu", 1.2)] {
        project.write(name, Probe::gain().start("gain", gain).bytes());
    }
    project.adioss("bisect w.yaml --module pump 1.fmu 2.fmu 3.fmu --jobs 1 --budget 2").exits(4).says(&["budget"]);
    let report: Value = serde_json::from_str(&project.read("adioss-out/report.json")).unwrap();
    assert_eq!(report["deliveries"], json!([{"path": "2.fmu", "result": "fails"}]));
    assert_eq!((&report["complete"], &report["first_failing"]), (&json!(false), &Value::Null));
}

#[cfg(unix)]
#[test]
fn the_kpis_and_the_failure_are_written_and_printed_before_the_search_and_outlive_an_interrupt() {
    use std::process::{Command, Stdio};

    let project = plant();
    let (hold, held) = (project.path("hold"), project.path("held"));
    let wait = format!("[ ! -e {} ] || {{ touch {}; sleep 600; }}", hold.display(), held.display());
    project.write("tank.fmu", Probe::integrator().first_runs(wait).bytes()).adioss("baseline w.yaml").exits(0);
    // Only the approved tank waits, and the new one is slow enough for an early answer to be worth printing.
    project.write("hold", "").write("tank.fmu", Probe::integrator().hidden_gain(1.1).first_runs("sleep 1.1").bytes());
    let mut gate = project.command("regress w.yaml --json --jobs 2");
    let mut gate = gate.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !held.exists() {
        assert!(gate.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let early: Value = serde_json::from_str(&project.read("adioss-out/report.json")).unwrap();
    assert!(Command::new("kill").args(["-INT", &gate.id().to_string()]).status().unwrap().success());
    let ran = crate::support::Ran::from(gate.wait_with_output().unwrap()).exits(130);
    for report in [early, ran.json()] {
        assert_eq!(["complete", "passed", "fails"].map(|key| &report[key]), [false, false, true]);
        assert_number(&level(&report, "high")["updated"], 13.2);
        assert!(report["culprits"].is_null());
    }
    ran.says(&["so far: The gate fails", "13.2"]);
    assert!(!junit_is_green(&project) && project.read("adioss-out/summary.md").contains("13.2"));
}
