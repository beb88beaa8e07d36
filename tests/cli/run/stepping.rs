//! Which value reaches which step. Expected tables are worked out here, from the rules.

use rand::{RngExt, SeedableRng};

use crate::probe::Probe;
use crate::support::{Csv, Project, assert_close};

/// Runs a workflow in which `gain.fmu`, `sum.fmu` and `lag.fmu` and the ramp `ramp.csv` (x = time) are at hand.
fn run(workflow: &str) -> Csv {
    let project = project(workflow);
    project.adioss("run w.yaml -o t.csv").exits(0);
    project.csv("t.csv")
}

fn project(workflow: &str) -> Project {
    let project = Project::new();
    project.write("gain.fmu", Probe::gain().bytes()).write("sum.fmu", Probe::integrator().fmi3().inputs(2).bytes());
    project.write("ramp.csv", "time,x\n0,0\n100,100\n").write("w.yaml", workflow);
    project
}

const CHAIN: &str = "
time: {stop: 4, step: 1}
modules: {a: {fmu: gain.fmu}, b: {fmu: gain.fmu}}
connections: [inputs.x -> a.u, a.y -> b.u]
scenarios: {ramp: {inputs: ramp.csv}}
";

#[test]
fn jacobi_delays_each_module_by_a_row() {
    let table = run(CHAIN);
    assert_eq!(table.names, ["time", "inputs.x", "a.y", "b.y"]);
    assert_eq!(table["a.y"], [0.0, 0.0, 1.0, 2.0, 3.0]);
    assert_eq!(table["b.y"], [0.0, 0.0, 0.0, 1.0, 2.0]);
}

#[test]
fn gauss_seidel_passes_new_values_down_the_list_only() {
    let forwards = run(&format!("{CHAIN}coupling: gauss-seidel"));
    assert_eq!(forwards["b.y"], [0.0, 0.0, 1.0, 2.0, 3.0]);
    let backwards =
        run(&format!("{CHAIN}coupling: gauss-seidel").replace("x -> a.u, a.y -> b.u", "x -> b.u, b.y -> a.u"));
    assert_eq!(backwards["a.y"], [0.0, 0.0, 0.0, 1.0, 2.0]);
}

#[test]
fn a_slower_module_holds_its_outputs_until_its_step_ends() {
    let table = run(&CHAIN.replace("stop: 4", "stop: 7").replace("a: {fmu: gain.fmu", "a: {step: 3, fmu: gain.fmu"));
    assert_eq!(table["a.y"], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 3.0]);
    assert_eq!(table["b.y"], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0]);
}

#[test]
fn row_0_has_values_carried_through_a_chain_and_a_loop() {
    // b = 0.5 a + 1 and a = 0.9 b + 2 meet at a = 2.9 / 0.55. c is listed first and fed last.
    let table = run("
time: {stop: 1, step: 1}
modules:
  c: {fmu: gain.fmu, parameters: {gain: 2}}
  b: {fmu: gain.fmu, parameters: {gain: 0.5, offset: 1}}
  a: {fmu: gain.fmu, parameters: {gain: 0.9, offset: 2}}
connections: [a.y -> b.u, b.y -> a.u, a.y -> c.u]
");
    assert_close(table["a.y"][0], 2.9 / 0.55, 1e-13);
    assert_close(table["c.y"][0], 5.8 / 0.55, 1e-13);
}

#[test]
fn a_loop_without_a_solution_is_named() {
    for offset in [-1, 3] {
        let project = project(&format!(
            "
time: {{stop: 1, step: 1}}
modules:
  bystander: {{fmu: gain.fmu}}
  left: {{fmu: gain.fmu, parameters: {{offset: {offset}}}}}
  right: {{fmu: gain.fmu}}
connections: [left.y -> right.u, right.y -> left.u, right.y -> bystander.u]
"
        ));
        project.adioss("run w.yaml").exits(3).says(&["does not settle", "(left and right)"]);
    }
}

#[test]
fn a_table_is_interpolated_for_real_inputs_and_held_for_discrete_ones() {
    let project = project(
        "
time: {start: 0.5, stop: 2, step: 0.5}
modules: {a: {fmu: types.fmu}}
connections: [inputs.x -> a.u, inputs.x -> a.int32_in, inputs.name -> a.string_in]
scenarios: {s: {inputs: jump.csv}}
",
    );
    project
        .write("types.fmu", Probe::gain().all_types().bytes())
        .write("jump.csv", "time,x,name\n0,0,p\n1,2,p\n1,10,q\n2,20,r\n");
    project.adioss("run w.yaml -o t.csv").exits(0);
    let table = project.csv("t.csv");
    assert_eq!(table["inputs.x"], [1.0, 10.0, 15.0, 20.0]);
    assert_eq!(table["a.y"], [1.0, 1.0, 10.0, 15.0]);
    assert_eq!(table["a.int32_out"], [0.0, 0.0, 10.0, 10.0]);
    let column = table.names.iter().position(|name| name == "a.string_out").unwrap();
    let texts: Vec<String> = project
        .read("t.csv")
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(column).unwrap().replace('"', ""))
        .collect();
    assert_eq!(texts, ["p", "p", "q", "q"]);
}

#[test]
fn units_are_converted_from_a_header_and_on_a_connection() {
    let project =
        project(&CHAIN.replace("a: {fmu: gain", "a: {fmu: kelvin").replace("b: {fmu: gain", "b: {fmu: celsius"));
    project.write("kelvin.fmu", Probe::gain().unit("u", "m/s").unit("y", "K").bytes());
    project
        .write("celsius.fmu", Probe::gain().unit("u", "degC").bytes())
        .write("ramp.csv", "time,x [km/h]\n0,36\n9,36\n");
    project.adioss("run w.yaml -o t.csv").exits(0);
    let table = project.csv("t.csv");
    assert_close(table["inputs.x"][1], 10.0, 1e-15);
    assert_close(table["b.y"][1], 10.0 - 273.15, 1e-15);
    project.write("celsius.fmu", Probe::gain().unit("u", "kg").bytes());
    project.adioss("run w.yaml").exits(2).says(&[
        "w.yaml:4:",
        "`a.y` is in K and `b.u` is in kg",
        "convert_units: false",
    ]);
    project.edit("w.yaml", "a.y -> b.u", "{from: a.y, to: b.u, convert_units: false, factor: 2, offset: 1}");
    project.adioss("run w.yaml -o t.csv").exits(0);
    assert_close(project.csv("t.csv")["b.y"][1], 21.0, 1e-15);
}

#[test]
fn an_update_keeps_the_references_names_and_units_in_the_table() {
    let project = project(
        &CHAIN.replace("a: {fmu: gain.fmu", "a: {fmu: watts.fmu, update: {fmu: new.fmu, rename: {y: power, u: in}}"),
    );
    project.write("watts.fmu", Probe::gain().unit("y", "W").bytes());
    project.write(
        "new.fmu",
        Probe::gain().start("gain", 0.002).unit("y", "kW").rename("y", "power").rename("u", "in").bytes(),
    );
    project.adioss("run w.yaml --update a -o t.csv").exits(0).says(&["converted to W"]);
    assert_eq!(project.csv("t.csv")["b.y"], [0.0, 0.0, 0.0, 2.0, 4.0]);
}

#[test]
fn parameters_merge_from_module_to_update_to_scenario() {
    let project = project(
        "
time: {stop: 1, step: 1}
modules:
  a: {fmu: gain.fmu, parameters: {u: 1, gain: 2, offset: 100}, update: {parameters: {gain: 3, offset: null}}}
scenarios: {plain: {}, set: {parameters: {a.gain: 5}}}
kpis: {y: {value: final(a.y)}}
",
    );
    project.adioss("run w.yaml").exits(0).says(&["plain: y = 102", "set: y = 105", "masks the update of a"]);
    project.adioss("run w.yaml --update a").exits(0).says(&["plain: y = 3", "set: y = 5"]);
    project.adioss("run w.yaml -o t.csv").exits(2).says(&["--scenario"]);
}

/// Integrators `y' = gain * (u + u2)` with random wiring and rates, against a direct simulation of the rules.
#[test]
fn random_networks_follow_the_rules() {
    const MODULES: usize = 4;
    const STEPS: usize = 12;
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(7);
    for case in 0..12 {
        let gauss_seidel = case % 2 == 0;
        let rows: [usize; MODULES] = std::array::from_fn(|_| [1, 1, 2, 5][random.random_range(0..4)]);
        let sources: [usize; MODULES] = std::array::from_fn(|_| random.random_range(0..MODULES));
        let mut workflow = format!("coupling: {}\n", if gauss_seidel { "gauss-seidel" } else { "jacobi" });
        workflow += "time: {stop: 6, step: 0.5}\nscenarios: {s: {inputs: ramp.csv}}\nmodules:\n";
        for (m, rows) in rows.iter().enumerate() {
            let step = if *rows == 1 && m % 2 == 0 { 0.125 } else { *rows as f64 * 0.5 };
            workflow += &format!("  m{m}: {{fmu: sum.fmu, step: {step}, parameters: {{x0: {m}, gain: -0.25}}}}\n");
        }
        workflow += "connections:\n";
        (0..MODULES).for_each(|m| workflow += &format!("  - inputs.x -> m{m}.u\n  - m{}.y -> m{m}.u2\n", sources[m]));
        let table = run(&workflow);

        let mut row: [f64; MODULES] = std::array::from_fn(|m| m as f64);
        let mut pending = row;
        for step in 0..STEPS {
            let before = row;
            for m in 0..MODULES {
                if step % rows[m] == 0 {
                    let fed = if gauss_seidel { row[sources[m]] } else { before[sources[m]] };
                    pending[m] += -0.25 * (step as f64 * 0.5 + fed) * 0.5 * rows[m] as f64;
                }
                if (step + 1) % rows[m] == 0 {
                    row[m] = pending[m];
                }
            }
            (0..MODULES).for_each(|m| assert_close(table[&format!("m{m}.y")][step + 1], row[m], 1e-12));
        }
    }
}

#[test]
fn slow_modules_give_the_same_table_on_several_threads() {
    let project = project(&CHAIN.replace("stop: 4", "stop: 30"));
    project.write("gain.fmu", Probe::lag().burns(0.001).bytes());
    project.adioss("run w.yaml -o one.csv --jobs 1 --fresh").exits(0);
    project.adioss("run w.yaml -o two.csv --jobs 2 --fresh").exits(0);
    assert_eq!(project.csv("one.csv"), project.csv("two.csv"));
}
