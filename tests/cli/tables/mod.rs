//! Tables into and out of `adioss run`.

use crate::probe::Probe;
use crate::support::{Project, assert_close};

const WORKFLOW: &str = "
time: {stop: 2, step: 0.5}
modules: {car: {fmu: car.fmu}}
connections: [inputs.target_speed -> car.u]
scenarios: {cycle: {inputs: cycle.csv}}
";

fn project(cycle: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project
        .write("w.yaml", WORKFLOW)
        .write("cycle.csv", cycle)
        .write("car.fmu", Probe::gain().unit("u", "m/s").bytes());
    project
}

#[test]
fn a_cycle_saved_by_a_german_spreadsheet_drives_the_run() {
    let text =
        "\u{feff}Prüfzyklus\r\n\r\nTarget Speed\tZeit\tBemerkung\r\nkm/h\tms\t\r\n0\t0\tStart\r\n7,2\t2.000\t\r\n";
    let project = project(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    project.adioss("run w.yaml -o out.csv").exits(0);
    let table = project.csv("out.csv");
    for (actual, expected) in table["car.y"].iter().zip([0.0, 0.0, 0.5, 1.0, 1.5]) {
        assert_close(*actual, expected, 1e-12);
    }
}

#[test]
fn a_gap_in_a_used_column_is_refused_with_its_line() {
    let project = project("time,target_speed\n0,0\n1,\n2,2\n");
    project.adioss("run w.yaml -o out.csv").exits(2).says(&["cycle.csv, line 3", "`target_speed` is empty"]);
}

#[test]
fn csv_and_parquet_hold_the_same_bits() {
    let project = project("time,target_speed\n0,0.1\n2,0.7\n");
    project.adioss("run w.yaml -o out.csv").exits(0);
    project.adioss("run w.yaml -o out.parquet").exits(0);
    project.adioss("compare out.csv out.parquet --tolerance 0").exits(0).says(&["2 signals"]);
    project.adioss("run w.yaml -o out.xlsx").exits(2).says(&[".csv, .tsv or .parquet"]);
}

#[test]
fn one_row_holds_for_the_whole_run() {
    for cycle in ["time,target_speed\n0,4\n", "time,target_speed\n1,4\n"] {
        let project = project(cycle);
        project.adioss("run w.yaml -o out.csv").exits(0);
        assert_eq!(project.csv("out.csv")["car.y"], [4.0; 5]);
    }
}

#[test]
fn bare_milliseconds_are_refused_with_a_hint_that_mends_them() {
    let project = project("target_speed,time\n0,0\n3.6,1000\n7.2,2000\n");
    project.edit("w.yaml", "inputs: cycle.csv", "inputs: {file: cycle.csv, units: {target_speed: km/h}}");
    let hint = project.adioss("check w.yaml").exits(2).hint("inputs:");
    project.write("w.yaml", WORKFLOW).edit("w.yaml", "inputs: cycle.csv", &hint);
    project.adioss("run w.yaml -o out.csv").exits(0);
    assert_close(project.csv("out.csv")["inputs.target_speed"][3], 1.5, 1e-12);
    project.edit("w.yaml", ": ms", ": s").adioss("run w.yaml -o out.csv").exits(0);
    assert_close(project.csv("out.csv")["inputs.target_speed"][3], 1.5e-3, 1e-12);
    project.edit("w.yaml", "units", "unit").adioss("check w.yaml").exits(2).says(&["did you mean `units`?"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_table_that_the_memory_cannot_hold_is_refused() {
    let names: String = (0..20_000).map(|column| format!(",x{column}")).collect();
    let project = project(format!("time{names}\n{}", "0\n".repeat(20_000)));
    let limited = r#"ulimit -v 3000000 && exec "$0" compare "$1" "$1" --tolerance 0 --out "$2""#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_adioss")]).args([project.path("cycle.csv"), project.path("out")]);
    crate::support::Ran::from(shell.output().unwrap()).exits(2).says(&["cycle.csv", "more than fit in the memory"]);
}

#[test]
fn a_log_with_two_rates_drives_the_run() {
    let project = project("time,target_speed,rpm\n0,0,1\n0.5,,2\n1,4,3\n1.5,,4\n2,2,5\n");
    project.adioss("run w.yaml -o out.csv").exits(0);
    assert_eq!(project.csv("out.csv")["inputs.target_speed"], [0.0, 2.0, 4.0, 3.0, 2.0]);
}

#[test]
fn a_slower_column_is_held_for_a_discrete_input() {
    let rows = ["0,1", "0.5,", "1,3", "1.5,", "2,3"].map(|row| format!("{row},0\n")).concat();
    let project = project(format!("time,target_speed,other\n{rows}"));
    let probe = Probe::gain().edit(r#"causality="input""#, r#"causality="input" variability="discrete""#);
    project.write("car.fmu", probe.bytes()).adioss("run w.yaml -o out.csv").exits(0);
    assert_eq!(project.csv("out.csv")["inputs.target_speed"], [1.0, 1.0, 3.0, 3.0, 3.0]);
}

#[test]
fn an_infinite_value_in_a_parameter_file_is_set() {
    let set = r#"<ParameterSet><Parameters><Parameter name="tau"><Real value="INF"/></Parameter></Parameters></ParameterSet>"#;
    for (name, text) in [("p.ssv", set), ("p.csv", "tau,Inf\n")] {
        let project = project("time,target_speed\n0,1\n");
        project.write(name, text).edit("w.yaml", "car.fmu}}", &format!("car.fmu, update: {{parameters: {name}}}}}}}"));
        project.edit("w.yaml", "scenarios:", "kpis: {y: {value: final(car.y), tolerance: 1}}\nscenarios:");
        let report = project.adioss("diagnose w.yaml --json").exits(0).json();
        assert_eq!(report["modules"]["car"]["changes"][0], "tau: 1 -> inf");
    }
}
