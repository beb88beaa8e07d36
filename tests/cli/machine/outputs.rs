//! Nothing is lost or leaked.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::*;
use crate::support::Ran;

fn updated() -> Project {
    let project = chain(&Probe::gain());
    give(&project, "b", "files: [data], update: {fmu: new.fmu}").write("data/map.csv", "1");
    project.write("new.fmu", Probe::gain().start("gain", 2.0).bytes());
    project
}

#[test]
fn no_output_replaces_an_input() {
    const TABLE: &str = "time,load\n0,1\n1,1\n";
    let project = updated();
    project
        .edit("w.yaml", "kpis:", "scenarios: {day: {inputs: day.reference.csv}}\nkpis:")
        .write("day.reference.csv", TABLE);
    project.write("summary.md", TABLE).adioss("baseline w.yaml").exits(0);
    std::os::unix::fs::symlink("day.reference.csv", project.path("link.csv")).unwrap();
    let inputs = ["w.yaml", "w.baseline.json", "b.fmu", "new.fmu", "data/map.csv", "day.reference.csv"];
    let contents = || inputs.map(|name| std::fs::read(project.path(name)).unwrap());
    let before = contents();
    for command in [
        "compare summary.md day.reference.csv --tolerance 1 --out .",
        "diagnose w.yaml --out . --tables",
        "regress w.yaml --out . --tables",
        "accept w.yaml --module c --candidate a.fmu --out . --tables",
        "diagnose w.yaml --out data/reports",
        "run w.yaml -o link.csv",
        "run w.yaml -o data/map.csv",
        "run w.yaml --fmu-log new.fmu",
        "regress w.yaml --fmu-log w.baseline.json",
    ] {
        project.adioss(command).exits(2).says(&["which this command reads"]);
        assert!(contents() == before, "{command}");
        assert!(!command.starts_with("compare") || project.read("summary.md") == TABLE);
    }
}

#[test]
fn no_earlier_answer_survives_a_command_that_fails() {
    for command in
        ["diagnose w.yaml", "sensitivity w.yaml", "run w.yaml --out adioss-out", "detect --switched none.csv"]
    {
        let project = updated();
        diagnosis(&project, "");
        project.write("new.fmu", "junk").adioss(command).exits(2);
        assert!(
            ["report.json", "report.html", "junit.xml", "summary.md"]
                .iter()
                .all(|name| !project.path("adioss-out").join(name).exists())
        );
        assert!(!command.starts_with("diagnose") || !project.path("adioss-out/bundles/b-bundle").exists());
    }
}

#[test]
fn a_table_that_cannot_be_written_whole_leaves_the_old_one() {
    let project = Project::new();
    project.write("w.yaml", "time: {stop: 3, step: 0.0001}\nmodules: {ball: {fmu: 'example:bouncing-ball'}}");
    project.adioss("run w.yaml -o out/t.csv").exits(0);
    let before = project.read("out/t.csv");
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 100; "$0" run w.yaml -o out/t.csv"#, env!("CARGO_BIN_EXE_adioss")]);
    Ran::from(limited.current_dir(project.path("")).output().unwrap()).exits(2).says(&["out/t.csv"]);
    assert!(project.read("out/t.csv") == before);
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 1);
}

#[test]
fn copies_are_no_more_readable_than_their_originals() {
    let project = updated();
    diagnosis(&project, "");
    for file in ["a.fmu", "b.fmu", "c.fmu", "new.fmu", "data/map.csv"] {
        std::fs::set_permissions(project.path(file), PermissionsExt::from_mode(0o600)).unwrap();
    }
    diagnosis(&project, "");
    let entries = walkdir::WalkDir::new(project.path("")).into_iter().map(Result::unwrap);
    let is_copy = |entry: &walkdir::DirEntry| {
        [".fmu", ".file", "map.csv"].iter().any(|end| entry.file_name().to_string_lossy().ends_with(end))
    };
    let modes: Vec<u32> =
        entries.filter(is_copy).map(|entry| entry.metadata().unwrap().permissions().mode() & 0o777).collect();
    // The originals, the store's copies, and the bundle's two FMUs and two maps.
    assert_eq!(modes, [0o600; 5 + 5 + 4]);
}

#[test]
fn no_table_outlives_its_report_and_no_other_file_is_removed() {
    let project = updated();
    let present =
        || ["reference", "updated", "own.updated"].map(|name| project.path(&format!("adioss-out/{name}.csv")).exists());
    project.write("adioss-out/own.updated.csv", "time,y\n0,1\n").adioss("diagnose w.yaml --tables").exits(0);
    project.adioss("compare adioss-out/reference.csv adioss-out/reference.csv --tolerance 0").exits(0);
    assert_eq!(present(), [true; 3]);
    project.adioss("diagnose w.yaml").exits(0);
    assert_eq!(present(), [false, false, true]);
    project.adioss("diagnose w.yaml --tables").exits(0);
    project.write("adioss-out/updated.csv", "edited").adioss("run w.yaml --out adioss-out").exits(0);
    assert_eq!(present(), [false, true, true]);
}
