//! Licences, kills and failures that do not repeat.

use super::*;
use crate::probe::Fault;

/// Runs `script` with the number of the instance, from 1, as `$N`.
pub fn counting(probe: Probe, project: &Project, script: &str) -> Probe {
    probe.first_runs(format!("echo >>{0}; N=$(wc -l <{0}); {script}", project.path("count").display()))
}

/// Holds the only licence for its whole life, in which it runs `script`.
fn with_one_seat(project: &Project, script: &str) -> Probe {
    let (seat, refusals) = (project.path("seat"), project.path("refusals"));
    let script = format!("mkdir {} 2>>{} && {script}", seat.display(), refusals.display());
    Probe::gain().first_runs(script).last_runs(format!("rmdir {}", seat.display()))
}

#[test]
fn an_outage_accuses_nobody() {
    for script in ["[ $N -lt 3 -o $N -gt 4 ]", r"[ $N -lt 3 -o $N -gt 4 ] || printf 'fault error\nfault_time -1e12'"] {
        let project = chain(&Probe::gain());
        project.write("b.fmu", counting(Probe::gain(), &project, script).bytes());
        give(give(&project, "a", "update: {parameters: {gain: 1.05}}"), "c", "update: {parameters: {gain: 1.000001}}");
        let report = diagnosis(&project, "--jobs 1");
        assert_eq!(report["culprits"], json!(["a"]));
        assert!(report["warnings"].to_string().contains("not when the run was tried again"), "{report}");
    }
}

#[test]
fn refused_instances_lead_to_fewer_runs_at_once_and_seats_avoid_them() {
    for (keys, is_refused) in [("", true), (", seats: 1", false)] {
        let project = chain(&Probe::gain());
        let until_refused = format!("until [ -s {} ]; do sleep 0.01; done", project.path("refusals").display());
        // That no two instances meet cannot be waited for.
        let time_to_meet = "sleep 0.1";
        project.write("b.fmu", with_one_seat(&project, if is_refused { &until_refused } else { time_to_meet }).bytes());
        give(&project, "b", &format!("update: {{parameters: {{gain: 2}}}}{keys}"));
        assert_eq!(diagnosis(&project, "--jobs 2")["culprits"], json!(["b"]));
        assert_eq!(project.read("refusals").is_empty(), !is_refused);
    }
}

#[test]
fn one_seat_does_not_reject_a_delivery() {
    let project = chain(&Probe::gain());
    let probe = with_one_seat(&project, "true");
    project.write("b.fmu", probe.bytes()).write("new.fmu", rebuilt(probe, "new").bytes());
    project.write("a.fmu", Probe::integrator().bytes());
    let accept = "accept w.yaml --module b --candidate new.fmu --timeout 1";
    project.adioss(accept).exits(4).says(&["`seats`"]);
    _ = std::fs::remove_dir(project.path("seat"));
    give(&project, "b", "seats: 1").adioss(accept).exits(0).says(&["it has `seats: 1`"]);
}

#[test]
fn the_machines_faults_are_exit_4_in_every_command() {
    let commands = [
        "run w.yaml",
        "diagnose w.yaml",
        "baseline w.yaml",
        "regress w.yaml",
        "accept w.yaml --module c --candidate a.fmu",
    ];
    for (script, keys, message) in [
        (r"printf 'fault kill\nfault_time 0.5'", "", "was killed from outside"),
        (r"printf 'fault kill\nfault_time 0.5'", ", isolate: true", "was killed from outside"),
        (r"printf 'fault error\nfault_time 0.5'", "", "a run that it has completed before"),
        ("false", "", "If it needs a licence"),
    ] {
        let project = chain(&Probe::gain());
        let script = format!("[ -e {} ] || exit 0; {script}", project.path("trouble").display());
        project.write("b.fmu", counting(Probe::gain(), &project, &script).bytes());
        give(&project, "b", &format!("update: {{parameters: {{gain: 2}}}}{keys}")).adioss("baseline w.yaml").exits(0);
        project.write("trouble", "");
        for command in commands {
            project.adioss(&format!("{command} --timeout 0.7 --jobs 1")).exits(4).says(&[message]);
        }
    }
}

#[test]
fn failures_that_are_never_twice_alike_give_no_verdict() {
    let project = chain(&Probe::gain());
    let script = r"printf 'fault error\nfault_time 0.%s' $((N % 8 + 1))";
    project.write("b.fmu", counting(Probe::gain(), &project, script).bytes());
    project.adioss("run w.yaml").exits(4).says(&["never twice alike"]);
}

#[test]
fn a_kill_is_never_a_rejection_and_a_crash_that_repeats_is() {
    for (fault, code) in [(Fault::Kill, 4), (Fault::Crash, 1)] {
        let project = chain(&Probe::gain());
        project.write("new.fmu", Probe::gain().fault(fault, 0.5).bytes());
        project.adioss("accept w.yaml --module b --candidate new.fmu").exits(code);
    }
}

#[test]
fn what_an_fmu_says_excuses_no_failure() {
    for line in ["No licence is required", "Licensed number of users already reached"] {
        let project = chain(&Probe::gain());
        project.write("new.fmu", Probe::gain().first_runs(format!("echo {line} >&2")).fault(Fault::Error, 0.5).bytes());
        project.adioss("accept w.yaml --module b --candidate new.fmu --timeout 1").exits(1);
    }
}

#[test]
fn an_outage_that_begins_after_w0_rejects_no_delivery() {
    for time in ["-1e12", "0.5"] {
        let project = chain(&Probe::gain());
        let script = format!(r"[ $N -lt 2 ] || printf 'fault error\nfault_time {time}'");
        let probe = counting(Probe::gain(), &project, &script);
        project.write("b.fmu", probe.bytes()).write("new.fmu", rebuilt(probe, "new").bytes());
        let ran = project.adioss("accept w.yaml --module b --candidate new.fmu --timeout 0.7 --jobs 1");
        ran.exits(4).says(&["b cannot be judged", "the reference version of b"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_rejects_no_delivery() {
    let project = chain(&Probe::gain());
    for (file, code) in [("/dev/full", 4), ("/no/such/folder/file", 1)] {
        project.write("new.fmu", Probe::gain().needs_to_write(file).bytes());
        project.adioss("accept w.yaml --module b --candidate new.fmu").exits(code);
    }
}

#[test]
fn a_budget_that_does_not_cover_the_repeat_still_gives_a_report() {
    let project = chain(&Probe::gain());
    give(&project, "b", "update: {fmu: new.fmu}").write("new.fmu", Probe::gain().fault(Fault::Error, 0.9).bytes());
    assert_eq!(project.adioss("diagnose w.yaml --json --budget 2.5").exits(4).json()["verdict"], "inconclusive");
}
