//! Several tables in a scenario, and `shift`.

use crate::probe::Probe;
use crate::support::{Csv, Project};

fn project(scenario: &str) -> Project {
    let project = Project::new();
    project.write("m.fmu", Probe::gain().inputs(2).bytes()).write("load.csv", "time,load,spare\n0,0,1\n4,8,1\n");
    project.write("sun.csv", "time,sun,spare\n1200.1,0,2\n1201.1,5,2\n1202.1,5,2\n1202.1,1,2\n1204.1,3,2\n");
    let wiring = "modules: {m: {fmu: m.fmu}}\nconnections: [inputs.load -> m.u, inputs.sun -> m.u2]";
    project.write("w.yaml", format!("time: {{stop: 4, step: 0.5}}\n{wiring}\nscenarios: {{s: {{{scenario}}}}}"));
    project
}

fn table(project: &Project) -> Csv {
    project.adioss("run w.yaml -o t.csv").exits(0);
    project.csv("t.csv")
}

const SUN: &str = "{file: sun.csv, shift: -1200.1}";

#[test]
fn each_table_keeps_its_own_times_and_jumps_in_any_order() {
    for list in [format!("load.csv, {SUN}"), format!("{SUN}, load.csv")] {
        let run = table(&project(&format!("inputs: [{list}]")));
        assert_eq!(run["inputs.load"], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
        assert_eq!(run["inputs.sun"], [0.0, 2.5, 5.0, 5.0, 1.0, 1.5, 2.0, 2.5, 3.0]);
        assert!(!run.names.contains(&"inputs.spare".into()));
    }
}

#[test]
fn each_table_repeats_at_its_own_length_and_one_row_holds() {
    let project = project("inputs: [load.csv, sun.csv], repeat: true");
    let run = table(project.write("sun.csv", "time,sun\n0,0\n1.5,3\n"));
    assert_eq!(run["inputs.sun"], [0.0, 1.0, 2.0, 0.0, 1.0, 2.0, 0.0, 1.0, 2.0]);
    assert_eq!(run["inputs.load"][6..], [6.0, 7.0, 0.0]);
    assert_eq!(table(project.write("sun.csv", "time,sun\n9,7\n"))["inputs.sun"], [7.0; 9]);
}

#[test]
fn a_discrete_input_is_held_between_the_rows_of_its_own_table() {
    let project = project("inputs: [load.csv, sun.csv]");
    let discrete = Probe::gain().inputs(2).edit(r#"name="u""#, r#"variability="discrete" name="u""#);
    project.write("m.fmu", discrete.bytes()).write("sun.csv", "time,sun\n0,0\n1,0\n4,0\n");
    assert_eq!(table(&project)["inputs.load"][6..], [0.0, 0.0, 8.0]);
}

#[test]
fn a_column_must_be_in_one_table_and_each_must_cover_the_run() {
    for (list, words) in [
        ("load.csv, sun.csv".into(), "sun.csv begins at 1200.1 s"),
        ("load.csv, {file: sun.csv, shift: -1201.1}".into(), "sun.csv ends at 3 s"),
        (format!("load.csv, {SUN}, load.csv"), "`inputs.load` is in load.csv and load.csv"),
        (format!("{SUN}, {SUN}"), "there is no column `load` in sun.csv"),
        (String::new(), "needs a table"),
    ] {
        project(&format!("inputs: [{list}]")).adioss("check w.yaml").exits(2).says(&[words]);
    }
}

#[test]
fn a_draft_moves_a_table_that_begins_late() {
    let project = Project::new();
    project.write("car/m.fmu", Probe::gain().bytes()).write("car/log.csv", "time,u\n1200,5\n1203,8\n");
    project.adioss("init car -o w.yaml").exits(0).says(&["log.csv begins late"]);
    let run = table(&project);
    assert_eq!([run["inputs.u"][0], *run["inputs.u"].last().unwrap(), *run["time"].last().unwrap()], [5.0, 8.0, 3.0]);
}
