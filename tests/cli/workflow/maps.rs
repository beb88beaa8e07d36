//! Maps and formulas as modules.

use serde_json::json;

use crate::probe::Probe;
use crate::support::Project;

const LOSSES: &str = "\
time: {stop: 2, step: 1}
coupling: gauss-seidel
modules:
  losses: {map: old.csv, inputs: [speed, torque], parameters: {torque: 5}, update: {map: new.csv}}
  aux: {fmu: aux.fmu, parameters: {u: 100}}
  sum: {formulas: {power: a + b}, units: {a: kW, b: W}}
connections: [inputs.speed -> losses.speed, losses.loss -> sum.a, aux.y -> sum.b]
scenarios: {ramp: {inputs: ramp.csv}}
kpis: {power: {value: final(sum.power), tolerance: 1%}}
";

const OLD: &str = "speed [m/s],torque,loss [kW]\n0,0,0\n0,10,2\n10,0,2\n10,10,4\n20,0,6\n20,10,8\n";

fn project() -> Project {
    let project = Project::new();
    project.write("aux.fmu", Probe::gain().unit("y", "W").bytes()).write("ramp.csv", "time,speed [km/h]\n0,0\n2,36\n");
    project.write("old.csv", OLD).write("new.csv", OLD.replace("10,10,4", "10,10,5").replace("20,0,6", "20,0,9"));
    project.write("w.yaml", LOSSES);
    project
}

#[test]
fn outputs_follow_the_inputs_in_their_units() {
    let project = project();
    project.adioss("run w.yaml -o run.csv").exits(0);
    let table = project.csv("run.csv");
    assert_eq!((&table["losses.loss"][..], &table["sum.power"][..]), (&[1.0, 1.0, 2.0][..], &[1.1, 1.1, 2.1][..]));
}

#[test]
fn an_updated_map_is_diagnosed_with_the_cells_that_were_visited() {
    let project = project();
    let report = project.adioss("diagnose w.yaml --json").exits(0).json();
    assert_eq!(report["culprits"], json!(["losses"]));
    let changes = json!([
        "2 of the map's 6 cells changed, and the scenarios visited 1 of them",
        "loss at speed 10 m/s, torque 10: 4 -> 5 kW (visited in ramp)",
        "loss at speed 20 m/s, torque 0: 6 -> 9 kW (not visited)",
    ]);
    assert_eq!(report["modules"]["losses"]["changes"], changes);
    let bundle = report["modules"]["losses"]["bundle"].as_str().unwrap();
    project.adioss(&format!("run {bundle}/workflow.yaml --update all -o again.csv")).exits(0);
    project.adioss(&format!("compare {bundle}/actual.csv again.csv --tolerance 0")).exits(0);
    project.adioss(&format!("compare {bundle}/expected.csv again.csv --tolerance 0")).exits(1);
    let bisected = project.adioss("bisect w.yaml --module losses old.csv new.csv --json").exits(0).json();
    assert_eq!(bisected["first_failing"], "new.csv");
}

#[test]
fn the_gate_names_a_changed_map_or_formula_and_passes_a_map_that_was_only_saved_anew() {
    let project = project();
    project.adioss("baseline w.yaml").exits(0);
    project.write("old.csv", "speed [m/s] \\ torque;0;10\n0;0;2\n10;2;4\n20;6;8\n");
    project.edit("w.yaml", "torque],", "torque], output: loss, units: {loss: kW},");
    assert_eq!(project.adioss("regress w.yaml --json").exits(0).json()["modules"]["losses"]["status"], "identical");
    project
        .edit("old.csv", "2;4", "2;4,5")
        .adioss("regress w.yaml --json")
        .exits(1)
        .says(&["4 -> 4.5 kW (visited in ramp)"]);
    project.edit("old.csv", "2;4,5", "2;").adioss("regress w.yaml").exits(1).says(&["losses", "line 3"]);

    project.edit("old.csv", "10;2;", "10;2;4").edit("w.yaml", "a + b", "a - b");
    for _ in ["with the store", "without it"] {
        let report = project.adioss("regress w.yaml --json").exits(1).json();
        assert_eq!(
            (&report["culprits"], &report["modules"]["sum"]["changes"]),
            (&json!(["sum"]), &json!(["power: a + b -> a - b"]))
        );
        std::fs::remove_dir_all(project.path(".adioss")).unwrap();
    }
}

#[test]
fn an_update_can_replace_formulas_or_put_an_fmu_in_place_of_them() {
    let project = project();
    project.write(
        "twice.fmu",
        Probe::gain().inputs(2).start("gain", 2.0).rename("u", "a").rename("u2", "b").rename("y", "power").bytes(),
    );
    for (update, expected) in [("{formulas: {power: a + b + 1}}", 3.1), ("{fmu: twice.fmu}", 204.0)] {
        project.write("w.yaml", LOSSES).edit("w.yaml", "b: W}", &format!("b: W}}, update: {update}"));
        assert_eq!(project.adioss("run w.yaml --update sum --json").exits(0).json()["kpis"][0]["value"], expected);
    }
}

#[test]
fn mistakes_in_a_modules_keys_are_found_without_a_run() {
    for (from, to, parts) in [
        ("a + b}, units: {a: kW, b: W}", "a + b / 2}", ["w.yaml:6:", "compares kW and W"]),
        ("a + b", "a + b + c", ["w.yaml:6:", "nothing feeds `sum.c`"]),
        ("a + b", "aux.y + a + b", ["w.yaml:6:", "connect `aux.y`"]),
        ("a: kW", "a: m", ["w.yaml:6:", "m and W"]),
        ("[speed, torque]", "[speed, torqe]", ["old.csv", "did you mean `torque`"]),
        (" inputs: [speed, torque],", "", ["w.yaml:4:", "`inputs: [speed, torque]`"]),
        ("map: old.csv", "map: old.csv, fmu: aux.fmu", ["w.yaml:4:", "keep one"]),
        ("fmu: aux.fmu, ", "", ["w.yaml:5:", "lacks the key `fmu`"]),
    ] {
        project().edit("w.yaml", from, to).adioss("check w.yaml").exits(2).says(&parts);
    }
}

const MATRICES: &str = "#1\n# rows: speed, columns: torque\ndouble eta(3,4)\n9 10 20 40\n100 1 2 3\n200 5 6 7\n\
                        double limits(2,3)\n100 -10 10\n200 -30 50\n";

/// A module with these further keys, at a speed of 150.
fn from_matrix(file: impl AsRef<[u8]>, keys: &str) -> Project {
    let project = Project::new();
    let torque = if keys.contains("torque") { ", torque: 30" } else { "" };
    let module = format!("{{map: motor, parameters: {{speed: 150{torque}}}, {keys}}}");
    project.write("motor", file).write("w.yaml", format!("time: {{stop: 1, step: 1}}\nmodules: {{m: {module}}}"));
    project
}

#[test]
fn modelicas_matrices_are_curves_and_grids_as_text_and_as_mat() {
    let by_columns: [f64; 12] = [0.0, 100.0, 200.0, 10.0, 1.0, 5.0, 20.0, 2.0, 6.0, 40.0, 3.0, 7.0];
    let header = [0_u32, 3, 4, 0, 4].map(u32::to_le_bytes).concat();
    let mat = [header, b"eta\0".into(), by_columns.map(f64::to_le_bytes).concat()].concat();
    for (file, keys, expected) in [
        (MATRICES.as_bytes(), "inputs: [speed, torque], output: eta", &[("eta", 4.5)][..]),
        (&mat, "inputs: [speed, torque]", &[("eta", 4.5)]),
        (&mat, "inputs: [speed, torque], output: gain, units: {speed: rpm}", &[("gain", 4.5)]),
        (MATRICES.as_bytes(), "inputs: [speed], output: limits", &[("limits[2]", -20.0), ("limits[3]", 30.0)]),
        (MATRICES.as_bytes(), "inputs: [speed], output: 'limits[3]'", &[("limits[3]", 30.0)]),
    ] {
        let project = from_matrix(file, keys);
        project.adioss("run w.yaml -o run.csv").exits(0);
        let table = project.csv("run.csv");
        assert_eq!(table.names.len(), 1 + expected.len());
        expected.iter().for_each(|(name, value)| assert_eq!(table[&format!("m.{name}")][1], *value));
    }
}

#[test]
fn a_matrix_that_may_be_another_map_is_refused() {
    for (file, keys, words) in [
        (MATRICES.into(), "inputs: [speed, torque]", "it holds `eta` and `limits`; name one of them as the `output`"),
        (MATRICES.into(), "inputs: [torque, speed], output: eta", "write `inputs: [speed, torque]`"),
        (MATRICES.replace("20 40", "40 20"), "inputs: [speed, torque], output: eta", "has 20 after 40"),
        (MATRICES.replace(" 7", ""), "inputs: [speed, torque], output: eta", "line 3 declares 3 rows of 4 numbers"),
        (
            format!("{MATRICES}double n(1,3)\n1 2 3\ndouble m(1,4)\n1 2 3 4"),
            "inputs: [speed, torque], output: eta",
            "may lack its inputs",
        ),
    ] {
        from_matrix(file, keys).adioss("check w.yaml").exits(2).says(&["motor", words]);
    }
}
