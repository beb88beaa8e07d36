//! A module's `files` and `env`.

use std::path::Path;

use super::*;

fn with_map() -> Project {
    let project = chain(&Probe::gain().outside_gain(Path::new("data/map.txt")));
    give(&project, "b", "files: [data]").write("data/map.txt", "2").write("map-2.txt", "3");
    project
}

#[test]
fn an_updated_file_is_diagnosed_and_goes_into_the_bundle() {
    let project = with_map();
    give(&project, "b", "update: {files: {data/map.txt: map-2.txt}}");
    give(&project, "c", "update: {fmu: a.fmu}");
    let report = diagnosis(&project, "");
    assert_eq!([&report["culprits"], &report["kpis"][0]["shares"]["b"]], [&json!(["b"]), &json!(1.0)]);
    assert!(report["modules"]["b"].to_string().contains("data/map.txt: line 1, column 1: 2 -> 3"));
    std::fs::remove_dir_all(project.path("data")).unwrap();
    project.adioss("run adioss-out/bundles/b-bundle/workflow.yaml --update all -o new.csv").exits(0);
    assert_eq!(project.csv("new.csv")["b.y"].last(), Some(&3.0));
}

#[test]
fn a_baseline_keeps_the_files_and_blames_their_module() {
    let project = with_map();
    project.adioss("baseline w.yaml").exits(0);
    project.write("data/map.txt", "2.5").adioss("store --prune").exits(0);
    let report = project.adioss("regress w.yaml --json").exits(1).json();
    assert_eq!([&report["verdict"], &report["culprits"]], [&json!("explained"), &json!(["b"])]);
    // The bundle has a copy too.
    [".adioss/files", "adioss-out"].iter().for_each(|folder| std::fs::remove_dir_all(project.path(folder)).unwrap());
    project.adioss("regress w.yaml").exits(2).says(&["approved data file of b (data/map.txt"]);
}

#[test]
fn two_modules_can_have_different_files_of_one_name_and_cannot_alter_them() {
    let probe = Probe::gain().outside_gain(Path::new("map.txt")).last_runs("echo 9 >map.txt");
    let project = chain(&probe);
    give(&project, "b", "files: [./map.txt]").write("map.txt", "2");
    give(&project, "c", r"files: {map.txt: 'other\map.txt'}").write("other/map.txt", "3").write("c.fmu", probe.bytes());
    assert_eq!([out(&project, ""), out(&project, "")], [6.0; 2]);
    assert_eq!(project.read("map.txt"), "2");
}

#[test]
fn a_failure_for_lack_of_a_file_leads_to_files() {
    // A name in the library, as a model that was compiled with it has.
    let project = chain(&Probe::gain().outside_gain(Path::new("settings.txt")));
    assert!(!project.adioss("run w.yaml").exits(3).stderr.contains("`files`"));
    project.write("settings.txt", "2").adioss("run w.yaml").exits(3).says(&["reads settings.txt", "`files`"]);
    assert_eq!(out(give(&project, "b", "files: [settings.txt]"), ""), 2.0);
}

#[test]
fn a_program_among_the_files_stays_one() {
    let project = chain(&Probe::gain().first_runs("./tool"));
    give(&project, "b", "files: [tool]").write("tool", "#!/bin/sh\necho gain 2");
    std::fs::set_permissions(project.path("tool"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(out(&project, "--timeout 1"), 2.0);
}

#[test]
fn mistakes_in_files_name_their_line() {
    for (files, message) in [
        ("[map.text]", "did you mean `map.txt`"),
        ("[../map.txt]", "`files: {name: ../map.txt}`"),
        ("{/etc/name: map.txt}", "no name inside"),
        ("{map.txt}", "has no path"),
        ("{a: map.txt, a/b: map.txt}", "inside the file `a`"),
        ("7", "a list of files"),
        ("['*.txt']", "is a pattern"),
        ("{all: .}", "holds the workflow itself"),
    ] {
        let project = chain(&Probe::gain());
        give(&project, "b", &format!("files: {files}")).write("map.txt", "1");
        project.adioss("check w.yaml").exits(2).says(&["w.yaml:4", message]);
    }
}

#[test]
fn env_reaches_one_module_and_no_file() {
    const SECRET: &str = "27000@licences";
    let probe = Probe::gain().first_runs(r#"echo "using $SERVER" >&2; echo gain ${GAIN:-1}"#);
    let project = chain(&probe);
    project.write("c.fmu", probe.bytes());
    give(&project, "b", &format!("env: {{GAIN: 2, SERVER: \"{SECRET}\\n\"}}"));
    assert_eq!(out(&project, ""), 2.0);
    project.adioss("baseline w.yaml").exits(0);
    project.write("b.fmu", probe.clone().hidden_gain(1.1).bytes()).adioss("regress w.yaml --out moved").exits(1);
    assert!(project.read("moved/bundles/b-bundle/README.txt").contains("GAIN and SERVER"));
    project.write("b.fmu", probe.fault(crate::probe::Fault::Crash, 0.5).bytes());
    project.adioss("regress w.yaml --out failed").exits(1);
    assert!(project.read("failed/report.json").contains("using $SERVER"));
    give(&project, "b", "slip: 1").adioss("regress w.yaml --out mistaken").exits(2);
    assert_eq!(files_with(&project, "", SECRET), [project.path("w.yaml")]);
}
