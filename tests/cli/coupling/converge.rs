use serde_json::{Value, json};

use super::{OSCILLATOR, project, speed_error};
use crate::probe::Probe;
use crate::support::{Project, assert_close};

fn converge(project: &Project, code: i32) -> Value {
    project.adioss("converge w.yaml --json").exits(code).json()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn the_error_and_the_order_are_the_true_ones() {
    let settings = [("", 1.0), ("extrapolate: linear\n", 2.0), ("coupling: gauss-seidel\n", 2.0)];
    for ((keys, order), step) in itertools::iproduct!(settings, ["0.1", "0.02"]) {
        let project = project(&format!("{}{keys}", OSCILLATOR.replace("0.02", step).replace("0.005", "1")));
        let report = converge(&project, 0);
        let (kpi, error) = (&report["kpis"][0], speed_error(&project));
        assert!((0.8..1.25).contains(&(number(&kpi["error"]) / error)), "{keys}{error} {kpi}");
        assert!(step == "0.1" || (order - 0.3..order + 0.6).contains(&number(&kpi["order"])), "{keys}{kpi}");
        assert_eq!(report["cost"]["rounds"], 1);
    }
}

#[test]
fn the_proposed_steps_will_do_and_are_not_needlessly_short() {
    for (tolerance, code) in [(0.005, 1), (0.03, 1), (0.3, 0)] {
        let project = project(&OSCILLATOR.replace("0.005", &tolerance.to_string()));
        let (report, written) = (converge(&project, code), project.read("w.yaml"));
        let at = |step: &str, keys: &str| {
            speed_error(project.write("w.yaml", written.replace("0.02}", &format!("{}}}", report[step])) + keys))
        };
        assert!((0.3 * tolerance..tolerance).contains(&at("proposed_step", "")), "{report}");
        assert!(at("extrapolated_step", "extrapolate: linear") < tolerance);
        assert!(number(&report["extrapolated_step"]) > number(&report["proposed_step"]));
    }
    project(OSCILLATOR)
        .adioss("converge w.yaml")
        .exits(1)
        .says(&["The step of 0.02 s is too long", "`extrapolate: linear`"]);
}

#[test]
fn a_bond_gives_the_energy_that_the_oscillator_has_gained() {
    for (signals, keys) in itertools::iproduct!(["mass.y, spring.y", "spring.y, mass.y"], ["", "extrapolate: linear"]) {
        let project = project(&format!("{}bonds: {{rod: [{signals}]}}\n{keys}", OSCILLATOR.replace("0.005", "1")));
        let bond = converge(&project, 0)["bonds"][0].take();
        project.adioss("run w.yaml -o t.csv").exits(0);
        let table = project.csv("t.csv");
        let energy: f64 = ["mass.y", "spring.y"].iter().map(|it| table[*it].last().unwrap().powi(2) / 2.0).sum();
        assert_close(number(&bond["created"]), energy - 0.5, 1e-12);
        assert_eq!(bond["unit"], "J");
    }
}

#[test]
fn a_bond_must_join_two_modules() {
    for (signals, message) in [("mass.y, spring.z", "did you mean `spring.y`?"), ("mass.y, mass.y", "other end")] {
        let project = project(&format!("{OSCILLATOR}bonds: {{rod: [{signals}]}}"));
        project.adioss("check w.yaml").exits(2).says(&["w.yaml:9", message]);
    }
}

#[test]
fn init_takes_the_power_bonds_of_osp() {
    let link = |from: &str, to: &str| {
        format!(
            r#"<VariableConnection powerBond="rod"><Variable simulator="{to}" name="u"/>
            <Variable simulator="{from}" name="y"/></VariableConnection>"#
        )
    };
    let (project, links) = (project(""), [link("mass", "spring"), link("spring", "mass")].concat());
    let system = format!(
        r#"<OspSystemStructure><Simulators><Simulator name="mass" source="mass.fmu"/>
        <Simulator name="spring" source="spring.fmu"/></Simulators><Connections>{links}</Connections></OspSystemStructure>"#
    );
    project.write("OspSystemStructure.xml", system).adioss("init OspSystemStructure.xml -o osp.yaml").exits(0);
    assert!(project.read("osp.yaml").contains("bonds:\n  rod: [mass.y, spring.y]"));
    project.adioss("check osp.yaml").exits(0);
}

#[test]
fn a_gap_survives_unless_the_step_has_made_it() {
    let stiffer = project(&OSCILLATOR.replace("gain: -1}", "gain: -1}, update: {parameters: {gain: -1.21}}"));
    let gap = converge(&stiffer, 1)["kpis"][0]["gap"].take();
    assert_close(number(&gap["converged"]), 8.8_f64.sin() / 1.1 - 8_f64.sin(), 2e-3);
    assert_eq!(gap["survives"], true);
    for update in ["{coupling: gauss-seidel}", "{step: 0.01}"] {
        project(&format!("{OSCILLATOR}update: {update}")).adioss("converge w.yaml").says(&["does not survive"]);
    }
}

#[test]
fn a_module_that_counts_its_steps_converges_only_at_a_step_of_its_own() {
    let project = project(
        "time: {stop: 1, step: 0.1}\nmodules: {m: {fmu: m.fmu}}\nkpis: {y: {value: final(m.y), tolerance: 1%}}",
    );
    let report = converge(project.write("m.fmu", Probe::gain().shares_globals().bytes()), 1);
    assert_eq!([&report["kpis"][0]["standing"], &report["proposed_step"]], [&json!("not-converging"), &Value::Null]);
    for step in [0.1, 0.02] {
        let written = project.read("w.yaml");
        let report = converge(project.edit("w.yaml", "m.fmu", &format!("m.fmu, step: {step}")), 0);
        assert_eq!([&report["kpis"][0]["error"], &report["kept_steps"]["m"]], [0.0, step]);
        project.write("w.yaml", written);
    }
}

#[test]
fn scatter_hides_the_error_of_a_chaotic_system() {
    let project = project(
        "time: {stop: 40, step: 0.004}
extrapolate: linear
modules:
  x: {fmu: sum.fmu, parameters: {x0: 1.1}}
  y: {fmu: sum.fmu, parameters: {x0: 1.1}}
  z: {fmu: sum.fmu, parameters: {x0: 20.1}}
  lorenz: {formulas: {dx: 10 * (y - x), dy: x * (28 - z) - y, dz: x * y - 8 / 3 * z}}
connections: [x.y -> lorenz.x, y.y -> lorenz.y, z.y -> lorenz.z, lorenz.dx -> x.u, lorenz.dy -> y.u, lorenz.dz -> z.u]
kpis: {x: {value: mean(x.y), tolerance: 0.01}}",
    );
    project.adioss("converge w.yaml").exits(1).says(&["the system's scatter hides it"]);
}

#[test]
fn a_step_at_which_w0_fails_gets_a_proposal() {
    let project = project(
        "time: {stop: 200, step: 0.1}
modules: {decay: {fmu: sum.fmu, parameters: {x0: 1, gain: -30}}}
connections: [decay.y -> decay.u]
kpis: {left: {value: final(decay.y), tolerance: 0.001}}",
    );
    let report = converge(&project, 1);
    assert_eq!([&report["kpis"][0]["standing"], &report["proposed_step"]], [&json!("fails"), &json!(0.05)]);
}
