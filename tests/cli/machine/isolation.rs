//! No result depends on `--jobs`, on another instance, or on what ran before.

use std::path::Path;

use super::*;

/// Keeps its gain in a file of a fixed name, as some exporters do.
fn writer(gain: f64, then: &str) -> Probe {
    Probe::gain().first_runs(format!("echo {gain} >gain.txt; {then}")).outside_gain(Path::new("gain.txt"))
}

#[test]
fn runs_that_go_at_once_do_not_share_a_folder() {
    let project = chain(&Probe::gain());
    // Neither reads its file before both have written theirs.
    let meet = format!("echo >>{0}; until [ $(wc -l <{0}) -ge 2 ]; do sleep 0.01; done", project.path("met").display());
    project.write("b.fmu", writer(1.0, &meet).bytes());
    give(&project, "b", "update: {fmu: new.fmu}").write("new.fmu", writer(1.05, &meet).bytes());
    let report = diagnosis(&project, "--jobs 2");
    assert_eq!([&report["culprits"], &report["kpis"][0]["updated"]], [&json!(["b"]), &json!(1.05)]);
    assert!(!project.path("gain.txt").exists());
}

#[test]
fn nor_do_two_instances_that_write() {
    let project = chain(&writer(2.0, ""));
    project.write("c.fmu", writer(3.0, "").bytes());
    assert_eq!(out(&project, ""), 6.0);
}

#[test]
fn an_instance_that_fails_on_anothers_file_gets_its_own_folder() {
    let exclusive = Probe::gain().first_runs("mkdir lock");
    let project = chain(&exclusive);
    project.write("c.fmu", exclusive.bytes());
    assert_eq!(out(&project, "--timeout 5"), 1.0);
}

#[test]
fn a_run_starts_in_an_empty_folder_with_its_resources_as_in_the_archive() {
    let script = r#"echo offset $(ls -A . "$R" | grep -c left); touch left "$R/left""#;
    let project = chain(&Probe::gain().first_runs(script));
    project.write("left", "").edit("w.yaml", "kpis:", "scenarios: {one: {}, two: {parameters: {a.u: 2}}}\nkpis:");
    let report = project.adioss("run w.yaml --json --jobs 1").exits(0).json();
    assert_eq!([&report["kpis"][0]["value"], &report["kpis"][1]["value"]], [1.0, 2.0]);
}

#[test]
fn nor_does_it_find_what_an_earlier_run_has_done_to_a_data_file_or_beside_its_folder() {
    for change in ["echo 5 >>map.txt", "rm map.txt", "touch ../left", "mkdir ../shared/left"] {
        // The first run changes nothing, so that its folder is used again.
        let script = "echo offset $(( $(cat map.txt | wc -l) - 1 + $(find .. -name left | wc -l) ))";
        let project = chain(&Probe::gain());
        let then = format!("test -e {0} && {change}; touch {0}", project.path("ran").display());
        project.write("b.fmu", Probe::gain().first_runs(script).last_runs(then).bytes());
        give(&project, "b", "files: [map.txt]").write("map.txt", "2\n");
        let scenarios = "scenarios: {one: {}, two: {parameters: {a.u: 2}}, three: {parameters: {a.u: 3}}}\nkpis:";
        let report = project.edit("w.yaml", "kpis:", scenarios).adioss("run w.yaml --json --jobs 1").exits(0).json();
        assert_eq!([0, 1, 2].map(|at| &report["kpis"][at]["value"]), [1.0, 2.0, 3.0], "{change}");
    }
}

#[test]
fn an_instance_stays_on_its_thread_when_slow_steps_are_shared_out() {
    let slow = Probe::gain().start("gain", 0.0).counts_in_its_thread().burns(0.001);
    let project = chain(&slow.clone().introspection());
    project.write("c.fmu", slow.introspection().bytes()).edit("w.yaml", "stop: 1,", "stop: 60,");
    project.adioss("run w.yaml --jobs 3 -o t.csv").exits(0);
    let (table, steps) = (project.csv("t.csv"), (0..=600).map(f64::from).collect::<Vec<_>>());
    assert_eq!([&table["b.y"], &table["c.y"]], [&steps; 2]);
}

#[test]
fn what_a_run_has_started_ends_with_it() {
    let project = chain(&Probe::gain());
    // It refuses for as long as the helper of an earlier run lives, even one in a session of its own.
    let (file, detach) = (project.path("helper"), if cfg!(target_os = "linux") { "setsid" } else { "" });
    let script =
        format!("! kill -0 $(cat {0}) 2>&- || exit 1; {detach} sleep 60 >&- 2>&- & echo $! >{0}", file.display());
    project.write("b.fmu", Probe::gain().first_runs(script).bytes()).write("helper", "");
    give(&project, "b", "isolate: true, update: {parameters: {gain: 2}}");
    let report = diagnosis(&project, "--jobs 1");
    assert_eq!([&report["culprits"], &report["warnings"]], [&json!(["b"]), &json!([])]);
}
