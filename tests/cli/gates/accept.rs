use serde_json::json;

use super::*;
use crate::probe::Fault;

const COMMAND: &str = "accept w.yaml --module tank --candidate new.fmu";

fn rebuilt() -> Probe {
    Probe::integrator().file("notes.txt", "rebuilt", 0o644)
}

#[track_caller]
fn accept(project: &Project, candidate: impl AsRef<[u8]>, code: i32) -> Value {
    let report = project.write("new.fmu", candidate).adioss(&format!("{COMMAND} --json")).exits(code).json();
    assert_eq!(report["verdict"], if code == 0 { "accepted" } else { "rejected" });
    assert_eq!(junit_is_green(project), code == 0);
    assert!(checks(&report).all(|check| check["made"] == true || check["passed"] == false));
    report
}

fn checks(report: &Value) -> impl Iterator<Item = &Value> {
    report["checks"].as_array().unwrap().iter()
}

/// The checks that were made and did not pass.
fn failed(report: &Value) -> Vec<&str> {
    let failed = checks(report).filter(|check| check["made"] == true && check["passed"] == false);
    failed.map(|check| check["name"].as_str().unwrap()).collect()
}

#[track_caller]
fn detail<'a>(report: &'a Value, name: &str) -> &'a Value {
    &checks(report).find(|check| check["name"] == name).unwrap()["detail"]
}

fn with_settings(settings: &str) -> Project {
    let project = plant();
    project.write("w.yaml", format!("{PLANT}accept: {{{settings}}}\n"));
    project
}

#[test]
fn a_sound_delivery_passes_every_check_and_is_paid_for_once() {
    let project = plant();
    let report = accept(&project, rebuilt().bytes(), 0);
    let passed: Vec<_> = checks(&report).filter(|check| check["passed"] == true).map(|check| &check["name"]).collect();
    let all = "archive standard interface capabilities simulation cleanup repeatability instances state_saving step_size cpu replay kpis";
    assert_eq!(passed, all.split(' ').collect::<Vec<_>>());
    // W0, W1, three replays of one module in two, and three controls of twice that in one scenario of two.
    assert_eq!(report["cost"]["runs"], 2.0 + 1.5 + 1.5);
    assert!(report["bundle"].is_null());
    assert_eq!(accept(&project, rebuilt().bytes(), 0)["cost"]["runs"], 2.0);
    assert_eq!(accept(project.seal(), rebuilt().bytes(), 0)["cost"]["runs"], 0.0);
}

#[test]
fn what_is_not_the_deliverys_doing_is_told_apart() {
    let project = plant();
    assert_says(&accept(&project, Probe::integrator().bytes(), 0)["warnings"], "the same bytes as the reference");
    let report = accept(project.edit("w.yaml", "0.1%}", "0.1%, max: 10}"), rebuilt().bytes(), 1);
    assert_says(detail(&report, "kpis"), "as it is with the reference too");
}

#[test]
fn a_kpi_out_of_tolerance_rejects_and_the_replay_tells_from_when() {
    let project = plant();
    let report = accept(&project, rebuilt().hidden_gain(1.1).only_from(2.0).only_above(2.0).bytes(), 1);
    assert_eq!(failed(&report), ["replay", "kpis"]);
    assert_says(detail(&report, "replay"), "of high, tank.y first differs at 2.1 s");
    assert_says(detail(&report, "kpis"), "level moves by 0.6 (+5%) in high");
    assert_number(&level(&report, "high")["updated"], 12.6);

    project
        .edit("w.yaml", "0.1%}", "10%}")
        .adioss(COMMAND)
        .exits(0)
        .says(&["accepted, although it gives other outputs", "replay"]);
    project.edit("w.yaml", "10%}", "10%, max: 12.5}").adioss(COMMAND).exits(1).says(&["beyond its `max` of 12.5"]);
    project
        .edit("w.yaml", ", max: 12.5}", "}\nsignals: {tank.y: {tolerance: 0.5}}")
        .adioss(COMMAND)
        .exits(1)
        .says(&["tube"]);
    project
        .write("w.yaml", format!("{}accept: {{replay: reject}}", PLANT.replace("0.1%", "10%")))
        .adioss(COMMAND)
        .exits(1);
}

#[test]
fn a_file_that_is_no_usable_fmu_is_rejected_with_nothing_shown_as_passed() {
    let project = plant();
    for bytes in [b"not a zip".to_vec(), Vec::new(), rebuilt().edit_entries("binaries/", "elsewhere/").bytes()] {
        let report = accept(&project, bytes, 1);
        assert_eq!(failed(&report), ["archive"]);
        assert!(checks(&report).all(|check| check["passed"] == false));
    }
}

#[test]
fn a_broken_interface_rejects_unless_the_update_declares_it() {
    let project = plant();
    project.write("tank.fmu", Probe::integrator().unit("y", "m").bytes());
    let tank = || rebuilt().unit("y", "m");
    let renamed = tank().rename("y", "height").rename("tau", "lag").inputs(2);
    for (candidate, cause) in [
        (tank().rename("y", "height"), "removed the output y"),
        (tank().inputs(0), "removed the input u"),
        (tank().inputs(2), "added the input u2"),
        (tank().rename("tau", "lag"), "removed the parameter tau"),
        (rebuilt().unit("y", "kg"), "unit of y: m -> kg"),
    ] {
        let report = accept(&project, candidate.bytes(), 1);
        assert_eq!(failed(&report), ["interface"]);
        assert_says(detail(&report, "interface"), cause);
    }
    let update = "update: {fmu: absent.fmu, rename: {y: height, tau: null}, parameters: {u2: 0}}";
    project.edit("w.yaml", "tank.fmu}", &format!("tank.fmu, {update}}}"));
    assert_eq!(failed(&accept(&project, renamed.bytes(), 0)), [""; 0]);
    let report = accept(&project, rebuilt().unit("y", "kg").rename("y", "height").inputs(2).bytes(), 1);
    assert_says(detail(&report, "interface"), "height has another unit than y");
}

#[test]
fn a_crash_rejects_and_what_it_prevented_is_not_passed() {
    let project = plant();
    for (fault, cause) in [(Fault::Crash, "at 2 s"), (Fault::Nan, "NaN"), (Fault::Error, "fault at time=2")] {
        let report = accept(&project, rebuilt().fault(fault, 2.0).bytes(), 1);
        assert_eq!(failed(&report), ["simulation"]);
        assert_says(detail(&report, "simulation"), cause);
        ["kpis", "replay", "repeatability"].iter().for_each(|name| assert_says(detail(&report, name), "not checked"));
    }
}

#[test]
fn a_run_that_does_not_repeat_rejects_however_small_the_scatter() {
    let report = accept(&plant(), rebuilt().noise(1e-13).bytes(), 1);
    assert_eq!(failed(&report), ["repeatability"]);
    assert_says(detail(&report, "instances"), "does not repeat itself");
}

/// Each of these fails that one check, which warns unless the workflow raises it.
#[track_caller]
fn assert_optional(name: &str, candidate: Probe, cause: &str) {
    let project = plant();
    project.write("tank.fmu", Probe::integrator().bytes()).edit("w.yaml", "0.1%}", "1000}");
    let with = |level: &str| {
        let text = project.read("w.yaml");
        project.write("w.yaml", format!("{}accept: {{replay: skip, {level}}}", text.split("accept:").next().unwrap()))
    };
    let report = accept(with(""), candidate.bytes(), 0);
    assert_eq!(failed(&report), [name]);
    assert_says(detail(&report, name), cause);
    accept(with(&format!("{name}: reject")), candidate.bytes(), 1);
    let report = accept(with(&format!("{name}: skip")), candidate.bytes(), 0);
    assert!(
        checks(&report).all(|check| (check["passed"] == true || check["applies"] == false) && check["name"] != name)
    );
    assert!(report["skipped"].as_array().unwrap().contains(&json!(name)));
}

#[test]
fn departures_from_the_standard_are_named() {
    assert_optional("standard", rebuilt().edit_entries("resources/", "resources\\"), "backslashes");
}

#[test]
fn a_lost_capability_is_named() {
    assert_optional("capabilities", rebuilt().without_state_saving(), "no longer");
}

#[test]
fn state_saving_that_lies_fails_or_crashes_is_found() {
    assert_optional("state_saving", rebuilt().restore_lies(), "tank.y first differs at 0.1 s");
    for candidate in [rebuilt().restore_fails(), rebuilt().restore_crashes()] {
        assert_eq!(failed(&accept(&with_settings("state_saving: reject"), candidate.bytes(), 1)), ["state_saving"]);
    }
}

#[test]
fn instances_that_share_globals_are_found_unless_that_is_declared() {
    let project = with_settings("instances: reject, step_size: skip, state_saving: skip, replay: skip");
    project.edit("w.yaml", "0.1%}", "1000}");
    assert_eq!(failed(&accept(&project, rebuilt().shares_globals().bytes(), 1)), ["instances"]);
    let report = accept(&project, rebuilt().shares_globals().once_per_process().bytes(), 0);
    assert_says(detail(&report, "instances"), "in a process each");
}

#[test]
fn a_dependence_on_the_step_counts_only_beyond_the_references() {
    let project = with_settings("step_size: reject, instances: skip, state_saving: skip, replay: skip");
    project.edit("w.yaml", "0.1%}", "1000}");
    // It adds the number of its steps to its output.
    let counting = rebuilt().shares_globals();
    let report = accept(&project, counting.bytes(), 1);
    assert_eq!(failed(&report), ["step_size"]);
    assert_says(detail(&report, "step_size"), "0.05 s in place of 0.1 s, tank.y moves by 40 at 4 s");
    project.write("tank.fmu", Probe::integrator().shares_globals().bytes());
    assert_says(detail(&accept(&project, counting.bytes(), 0), "step_size"), "as the reference's do");
}

#[test]
fn a_much_slower_candidate_is_found() {
    let project = with_settings("cpu: reject, instances: skip, state_saving: skip, step_size: skip");
    project.edit("w.yaml", "  high: {inputs: high.csv}\n", "");
    assert_eq!(failed(&accept(&project, rebuilt().burns(0.004).bytes(), 1)), ["cpu"]);
    accept(project.edit("w.yaml", "cpu: reject", "cpu: reject, max_cpu_ratio: 1e9"), rebuilt().burns(0.004).bytes(), 0);
}

#[test]
fn a_check_that_must_pass_and_cannot_be_made_rejects() {
    let project = with_settings("state_saving: reject");
    project.edit("w.yaml", "tank.fmu}", "tank.fmu, parameters: {gain: 0}}");
    let report = accept(&project, rebuilt().restore_lies().bytes(), 1);
    assert_says(detail(&report, "state_saving"), "its outputs never change");
}

#[test]
fn only_the_updates_that_with_names_come_along() {
    let project = plant();
    project.edit("w.yaml", "pump.fmu}", "pump.fmu, update: {parameters: {gain: 2}}}");
    assert_number(&level(&accept(&project, rebuilt().bytes(), 0), "low")["updated"], 4.0);
    project.edit("w.yaml", "tank.fmu}", "tank.fmu, update: {parameters: {gain: 0.5}}}");
    assert_number(&level(&accept(&project, rebuilt().bytes(), 1), "low")["updated"], 2.0);
    project.edit("w.yaml", "{gain: 2}", "{gain: 2}, with: [tank]");
    assert_number(&level(&accept(&project, rebuilt().bytes(), 0), "low")["updated"], 4.0);
    project
        .edit("w.yaml", "with: [tank]", "with: [tank], fmu: absent.fmu")
        .adioss(COMMAND)
        .exits(2)
        .says(&["absent.fmu"]);
}

#[test]
fn the_users_mistakes_are_exit_2_and_a_failing_reference_is_exit_3() {
    let project = plant();
    project.adioss(COMMAND).exits(2).says(&["cannot read the candidate new.fmu"]);
    project.write("new.fmu", rebuilt().bytes());
    project.adioss("accept w.yaml --module tanc --candidate new.fmu").exits(2).says(&["did you mean `tank`"]);
    for (settings, cause) in [("kpis: warn", "kpis"), ("cpu: maybe", "maybe"), ("max_cpu_ratio: -1", "above 0")] {
        project
            .write("w.yaml", format!("{PLANT}accept: {{{settings}}}"))
            .adioss(COMMAND)
            .exits(2)
            .says(&["w.yaml:13", cause]);
    }
    project
        .write("w.yaml", PLANT.split("kpis:").next().unwrap())
        .adioss(COMMAND)
        .exits(2)
        .says(&["nothing to compare"]);

    project.write("w.yaml", PLANT).write("pump.fmu", Probe::gain().fault(Fault::Crash, 1.0).bytes());
    let report = project.adioss(&format!("{COMMAND} --json")).exits(3).json();
    assert_eq!((&report["failure"]["module"], &report["failure"]["version"]), (&json!("pump"), &json!("reference")));
    assert!(!junit_is_green(&project));
}

#[test]
fn a_delivery_is_not_compared_with_its_own_file() {
    plant()
        .adioss("accept w.yaml --module tank --candidate ./tank.fmu")
        .exits(2)
        .says(&["with itself", "adioss regress"]);
}
