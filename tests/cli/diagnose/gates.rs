//! KPIs, tubes, scenarios and the platform.

use super::{assert_statuses, chain, diagnose, gain, names, number, project};
use crate::probe::Probe;
use crate::support::assert_close;

#[test]
fn shares_are_shapley_values_and_the_proof_can_be_repeated() {
    let project = chain([&gain(2.0), &gain(3.0), &gain(0.5)]);
    let report = diagnose(&project, "", 0);
    let kpi = &report["kpis"][0];
    // (1 + x)(1 + y)(1 + z) - 1 with x = 1, y = 2, z = -1/2, each term shared evenly by its factors.
    for (name, share) in [("a", 1.0 + 0.75 - 1.0 / 3.0), ("b", 2.0 + 0.5 - 1.0 / 3.0), ("c", -0.5 - 0.75 - 1.0 / 3.0)] {
        assert_close(number(&kpi["shares"][name]), share, 1e-12);
    }
    assert_eq!(kpi["shares_are"], "exact");
    for run in report["runs"].as_array().unwrap() {
        let command = run["command"].as_str().unwrap().strip_prefix("adioss ").unwrap();
        let repeated = project.adioss(&format!("{command} --fresh --json")).exits(0).json();
        assert_eq!(repeated["kpis"][0]["value"], run["kpis"][0]["value"], "{command}");
    }
    assert!(!project.path("adioss-out/updated.csv").exists());
    diagnose(&project, "--tables", 0);
    assert_eq!(project.csv("adioss-out/updated.csv")["c.y"].last(), Some(&3.0));
}

#[test]
fn each_status_is_earned() {
    let project = chain([&gain(1.5), &gain(1.001), "{fmu: repacked.fmu}"]);
    Probe::gain().inputs(3).file("notes.txt", "new", 0o644).write(project.path("repacked.fmu"));
    project.edit(
        "w.yaml",
        "connections: [",
        "  gauge: {fmu: gain.fmu, update: {parameters: {gain: 9}}}\nconnections: [c.y -> gauge.u, ",
    );
    let report = diagnose(&project, "", 0);
    let expected = [("source", "identical"), ("a", "culprit"), ("b", "harmless"), ("c", "same"), ("gauge", "harmless")];
    assert_statuses(&report, &expected);
    assert_close(number(&report["kpis"][0]["unexplained"]), 0.0015, 1e-12);
    assert_eq!(report["modules"]["a"]["changes"][0], "gain: 1 -> 1.5");
}

#[test]
fn the_status_and_the_replay_agree_on_what_is_only_rounding() {
    for (rebuilt, status) in [(1.0 + 5e-12, "same"), (1.0 + 5e-11, "harmless")] {
        let project = chain([&gain(1.5), &gain(rebuilt), &gain(1.0)]);
        assert_statuses(&diagnose(&project, "", 0), &[("a", "culprit"), ("b", status)]);
        // With no tolerance it is a culprit either way, and only a real difference is described.
        let report = diagnose(project.edit("w.yaml", "tolerance: 0.01", "tolerance: 0"), "", 0);
        assert_eq!(names(&report["culprits"]), ["a", "b"]);
        assert_eq!(report["modules"]["b"]["behaviour"].is_null(), status == "same");
    }
}

#[test]
fn a_change_that_only_another_update_wakes_is_not_called_the_same() {
    let project = chain([&gain(2.0), "{fmu: above.fmu}", &gain(1.0)]);
    Probe::gain().inputs(3).hidden_gain(1.1).only_above(1.5).write(project.path("above.fmu"));
    let report = diagnose(&project, "", 0);
    assert_eq!(names(&report["culprits"]), ["a", "b"]);
    assert_close(number(&report["kpis"][0]["shares"]["b"]), 0.1, 1e-12);
    assert_eq!(report["modules"]["b"]["behaviour"]["outputs"][0]["name"], "b.y");

    project.edit("w.yaml", "tolerance: 0.01", "tolerance: 0.5");
    assert_statuses(&diagnose(&project, "", 0), &[("a", "culprit"), ("b", "harmless"), ("c", "same")]);
}

#[test]
fn no_discrepancy_has_no_culprits_even_where_updates_cancel() {
    let report = diagnose(&chain([&gain(2.0), &gain(0.5), &gain(1.0)]), "", 0);
    assert_eq!((report["verdict"].as_str(), names(&report["culprits"])), (Some("no-discrepancy"), vec![]));
    assert_statuses(&report, &[("a", "coupled"), ("b", "coupled"), ("c", "same")]);
    assert_eq!(names(&report["modules"]["a"]["with"]), ["b"]);
    let unchanged = diagnose(&chain(["{fmu: gain.fmu}"; 3]), "", 0);
    assert_eq!((unchanged["verdict"].as_str(), number(&unchanged["cost"]["runs"])), (Some("no-discrepancy"), 1.0));
}

#[test]
fn a_tolerance_of_zero_blames_every_difference() {
    let project = chain([&gain(1.000001), &gain(1.0), &gain(0.5)]);
    project.edit("w.yaml", "tolerance: 0.01}", "tolerance: 0}\nsignals: {b.y: {tolerance: 0}}");
    assert_eq!(names(&diagnose(&project, "", 0)["culprits"]), ["a", "c"]);
}

#[test]
fn a_tube_finds_what_the_kpi_does_not_see() {
    let project = project(
        "modules:
  fast: {fmu: lag.fmu, parameters: {offset: 1, tau: 0.1}, update: {parameters: {tau: 0.2}}}
  sensor: {fmu: gain.fmu, update: {parameters: {gain: 1.001}}}
connections: [fast.y -> sensor.u]
kpis: {settled: {value: final(sensor.y), tolerance: 1%}}
signals: {sensor.y: {tolerance: 0.05}}
",
    );
    let report = diagnose(&project, "", 0);
    assert_statuses(&report, &[("fast", "culprit"), ("sensor", "harmless")]);
    // The two exponentials are furthest apart one step after the start.
    assert_close(number(&report["signals"][0]["alone"]["fast"]), ((-0.5_f64).exp() - (-1.0_f64).exp()) / 0.05, 1e-9);
    assert_eq!(report["kpis"][0]["within_tolerance"], true);

    project.edit("w.yaml", "tolerance: 0.05", "tolerance: 0.05, time: 0.4");
    assert_eq!(diagnose(&project, "", 0)["verdict"], "no-discrepancy");
}

#[test]
fn the_set_explains_every_scenario() {
    let project = chain(["{fmu: above.fmu}", "{parameters: {offset: 0.1}}", &gain(1.001)]);
    Probe::gain().inputs(3).hidden_gain(1.1).only_above(1.5).write(project.path("above.fmu"));
    project.edit(
        "w.yaml",
        "kpis:",
        "scenarios:\n  low: {stop: 1}\n  high/hot: {parameters: {source.offset: 2}}\nkpis:",
    );
    let report = diagnose(&project, "--tables", 0);
    assert_eq!(names(&report["culprits"]), ["a", "b"]);
    for (kpi, share) in report["kpis"].as_array().unwrap().iter().zip([0.0, 0.2]) {
        assert_close(number(&kpi["shares"]["a"]), share, 1e-12);
    }
    assert_eq!(project.csv("adioss-out/high%2Fhot.reference.csv")["c.y"][20], 2.0);
    assert_statuses(&diagnose(&project, "--scenario low", 0), &[("a", "same"), ("b", "culprit")]);
}

#[test]
fn the_platform_is_a_suspect_like_any_other() {
    let project = project(
        "update: {step: 0.05}
modules:
  first: {fmu: lag.fmu, parameters: {offset: 1}, update: {parameters: {offset: 1.0001}}}
  second: {fmu: lag.fmu}
connections: [first.y -> second.u]
kpis: {out: {value: final(second.y), tolerance: 0.1%}}
signals: {second.y: {tolerance: 0.1}}
",
    );
    let report = diagnose(&project, "", 0);
    assert_statuses(&report, &[("platform", "culprit"), ("first", "harmless")]);
    assert_eq!(report["modules"]["platform"]["changes"][0], "step: 0.1 -> 0.05");

    project.edit("w.yaml", "offset: 1.0001", "offset: 2").edit("w.yaml", "tolerance: 0.1%", "tolerance: 10%");
    assert_statuses(&diagnose(&project, "", 0), &[("platform", "harmless"), ("first", "culprit")]);
}

#[test]
fn a_tolerance_of_zero_is_not_reported_as_a_huge_multiple() {
    let project = chain([&gain(1.0), &gain(1.5), &gain(1.0)]);
    project.edit("w.yaml", "tolerance: 0.01}", "tolerance: 0}\nsignals: {c.y: {tolerance: 0}}");
    let ran = project.adioss("diagnose w.yaml").exits(0).says(&["c.y leaves its tube of ±0 at "]);
    assert!(!ran.stdout.contains("e308"), "{}", ran.stdout);
    assert!(project.read("adioss-out/report.json").contains("moves the results by more than the tolerance of 0"));
}

#[test]
fn the_summary_says_what_holds_only_of_updates_together() {
    let small = gain(1.006);
    let ran = chain([&small, &small, &small]).adioss("diagnose w.yaml").exits(0);
    let ran = ran.says(&["On its own, ", "stays within every tolerance", "All else", "the workflow's new settings"]);
    assert!(!ran.stdout.contains("supplier"), "no FMU has changed: {}", ran.stdout);
    let ran = chain([&gain(1.5), &gain(1.001), &gain(0.999)]).adioss("diagnose w.yaml --jobs 8").exits(0);
    ran.says(&["Different, but harmless: b and c"]);
    let ran = chain([&gain(1.5), &gain(1.0001), &gain(0.9999)]).adioss("diagnose w.yaml --jobs 1").exits(0);
    ran.says(&["not tried alone: b and c"]);
}

#[test]
fn no_command_passes_a_names_control_characters_to_the_terminal() {
    let project = chain([&gain(1.0), &gain(1.5), &gain(1.0)]);
    project.edit("w.yaml", "  out:", r#"  "o\e[2J":"#);
    crate::probe::Probe::gain().unit("y", "m\u{202e}").write(project.path("odd.fmu"));
    for (command, spelled) in [
        ("run w.yaml", r"o\u{1b}[2J = "),
        ("baseline w.yaml", r"o\u{1b}[2J = "),
        ("inspect odd.fmu", r"m\u{202e}"),
        ("run w.yaml --scenario x\u{1b}", r"x\u{1b}"),
    ] {
        let ran = project.adioss(command).says(&[spelled]);
        assert!(!(ran.stdout + &ran.stderr).contains(['\u{1b}', '\u{202e}']), "{command}");
    }
}
