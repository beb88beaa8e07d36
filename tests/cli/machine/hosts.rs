//! Modules behind a `host` command.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::probe::Fault;

pub const ADIOSS: &str = env!("CARGO_BIN_EXE_adioss");
pub const COMMANDS: [&str; 5] = [
    "run w.yaml",
    "diagnose w.yaml",
    "baseline w.yaml",
    "regress w.yaml",
    "accept w.yaml --module c --candidate a.fmu",
];

/// Writes the command `./via`, which has a home and a folder for temporary files of its own.
pub fn via<'p>(project: &'p Project, script: &str) -> &'p Project {
    let head = "#!/bin/sh\nmkdir -p far/tmp; export XDG_CACHE_HOME=$PWD/far TMPDIR=$PWD/far/tmp";
    project.write("via", format!("{head}\n{}\n", script.replace("adioss host", &format!("{ADIOSS} host"))));
    std::fs::set_permissions(project.path("via"), std::fs::Permissions::from_mode(0o755)).unwrap();
    project
}

fn hosted(b: &Probe, script: &str) -> Project {
    let project = chain(b);
    give(via(&project, script), "b", "host: [./via]");
    project
}

pub fn table(project: &Project) -> String {
    project.adioss("run w.yaml -o out.csv --store new").exits(0);
    std::fs::remove_dir_all(project.path("new")).unwrap();
    project.read("out.csv")
}

#[test]
fn a_hosted_module_gives_the_local_table() {
    for probe in [Probe::lag().prints(), Probe::lag().model_exchange(), Probe::lag().fmi3().all_types().arrays()] {
        let project = chain(&probe);
        let local = table(&project);
        give(via(&project, "echo 'Welcome to the bench'; exec adioss host"), "b", "host: [./via]");
        assert_eq!(table(&project), local);
        assert_eq!(std::fs::read_dir(project.path("far/tmp")).unwrap().count(), 0);
    }
}

#[test]
fn the_fmu_and_its_files_are_sent_once_and_env_follows() {
    let reader = Probe::gain().first_runs("echo gain $(cat data/gain.txt); echo offset $OFFSET");
    let project = hosted(&reader.file("ballast", vec![7; 1 << 20], 0o644), "tee -a sent | adioss host");
    give(
        project.write("data/gain.txt", "3"),
        "b",
        "files: [data/], env: {OFFSET: '0.5'}, update: {parameters: {tau: 2}}",
    );
    let sent = || std::fs::metadata(project.path("sent")).unwrap().len() >> 20;
    project.adioss("diagnose w.yaml --jobs 2").exits(0);
    assert_eq!((out(&project, "--store second"), sent()), (3.5, 1));
    assert_eq!((out(project.write("data/gain.txt", "4"), ""), sent()), (4.5, 1));

    for file in std::fs::read_dir(project.path("far/adioss/host")).unwrap() {
        std::fs::write(file.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!((out(&project, "--store third"), sent()), (4.5, 2));
}

#[test]
fn a_hosted_culprit_is_found_and_no_file_holds_its_command() {
    let project = chain(&Probe::lag());
    give(via(&project, "exec adioss host"), "b", "host: [./via, pass-4711], update: {fmu: new.fmu}");
    give(&project, "a", "update: {parameters: {tau: 2}}").write("new.fmu", Probe::lag().hidden_gain(1.1).bytes());
    project.adioss("baseline w.yaml").exits(0);
    let report = diagnosis(&project, "");
    assert_eq!(report["culprits"], json!(["b"]));
    assert!(project.path("adioss-out/bundles/b-bundle/actual.csv").exists(), "{report}");
    assert_eq!(files_with(&project, "", "pass-4711"), [project.path("w.yaml")]);
    project.adioss("run adioss-out/bundles/b-bundle/workflow.yaml").exits(0);

    project.adioss("accept w.yaml --module b --candidate new.fmu").exits(1);
    project.write("same.fmu", rebuilt(Probe::lag(), "same").bytes());
    project.adioss("accept w.yaml --module b --candidate same.fmu").exits(0);
    project.write("b.fmu", Probe::lag().hidden_gain(1.1).bytes());
    assert_eq!(project.adioss("regress w.yaml --json").exits(1).json()["culprits"], json!(["b"]));
}

#[test]
fn a_crash_or_a_hang_on_the_host_is_the_modules() {
    for (fault, cause) in [(Fault::Crash, "crashed (signal 11"), (Fault::Exit, "exit code 7"), (Fault::Hang, "hung")] {
        // Like SSH, the command does not tell how the server's processes have ended.
        let project = hosted(&Probe::gain().fault(fault, 0.5), "adioss host; exit 255");
        project.adioss("run w.yaml --timeout 3").exits(3).says(&["at 0.5 s", cause, "fault at time=0.5"]);
    }
}

#[test]
fn a_host_that_cannot_be_reached_is_exit_4_in_every_command() {
    let project = hosted(&Probe::gain(), "exec adioss host");
    give(&project, "b", "update: {parameters: {gain: 2}}").adioss("baseline w.yaml").exits(0);
    via(&project, "echo 'Connection refused' >&2; exit 255");
    for command in COMMANDS {
        project.adioss(command).exits(4).says(&["b cannot reach its host", "exit code 255", "Connection refused"]);
    }
    project.edit("w.yaml", "./via", "./lost").adioss("run w.yaml").exits(4).says(&["lost` cannot be started"]);
}

#[test]
fn a_host_that_is_lost_or_silent_is_exit_4() {
    // The first two cut the connection in the middle of the run, and the last never answers.
    for (script, cause) in [
        ("adioss host | dd bs=1 count=400 2>/dev/null", "lost its host"),
        ("adioss host | { dd bs=1 count=400 2>/dev/null; cat >/dev/null; sleep 60; }", "no answer from its host"),
        ("sleep 60", "no answer from its host"),
    ] {
        let project = hosted(&Probe::gain(), script);
        project.edit("w.yaml", "stop: 1,", "stop: 10,");
        let timeout = if cause.starts_with("lost") { 60 } else { 1 };
        project.adioss(&format!("run w.yaml --timeout {timeout}")).exits(4).says(&[cause]);
    }
}

#[test]
fn both_ends_check_the_version() {
    let project = hosted(&Probe::gain(), "echo 'adioss  host 0.0.1' | tr -s ' '");
    project.adioss("run w.yaml").exits(4).says(&["that has adioss 0.0.1", "install the same version"]);
    let mut server = project.command("host");
    server.stdin(std::fs::File::open(project.write("hello", b"\x06\0\0\0\x050.0.1").path("hello")).unwrap());
    crate::support::Ran::from(server.output().unwrap()).exits(2).says(&["it is adioss 0.0.1"]);
}

#[test]
fn check_inspect_and_init_start_no_host() {
    let project =
        hosted(&Probe::gain().edit_entries("binaries/", "binaries/other-"), "touch started; exec adioss host");
    project.adioss("check w.yaml").exits(0);
    project.adioss("inspect b.fmu").exits(0);
    project.adioss("init . -o new.yaml").exits(0);
    assert!(!project.path("started").exists());
    project.adioss("run w.yaml").exits(4).says(&["no binary for that machine"]);
    project
        .edit("w.yaml", "[./via]", "[ssh bench adioss host]")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["[ssh, bench,"]);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_windows_fmu_without_wine_is_refused_with_the_way_to_run_it() {
    let project = chain(&Probe::gain().edit_entries("linux64/probe.so", "win64/probe.dll"));
    let check = || {
        crate::support::Ran::from(project.command("check w.yaml").env("PATH", project.path("bin")).output().unwrap())
    };
    check().exits(2).says(&["only for win64", "install Wine and put adioss.exe", "`host`"]);
    project.write("bin/wine", "").write("bin/adioss.exe", "");
    check().exits(0);
}
