use serde_json::json;

use super::{OSCILLATOR, project, speed_error};
use crate::probe::Probe;
use crate::support::{Project, assert_close};

#[test]
fn the_error_is_of_second_order() {
    let sloped = [("mass.fmu", "sloped.fmu"), ("mass.fmu", "sloped.fmu, isolate: true")];
    let others = [("", ""), ("mass.fmu", "mass.fmu, step: 0.005"), ("kpis:", "coupling: gauss-seidel\nkpis:")];
    let held = speed_error(&project(OSCILLATOR));
    for (from, to) in sloped.into_iter().chain(others) {
        let project = project(&(OSCILLATOR.replacen(from, to, 1) + "extrapolate: linear"));
        let (coarse, fine) = (speed_error(&project), speed_error(project.edit("w.yaml", "0.02", "0.01")));
        assert!(coarse < held / 50.0 && fine < coarse / 3.0, "{to}: {held} {coarse} {fine}");
    }
}

#[test]
fn a_connection_goes_before_the_workflow() {
    let both = |how: &str| {
        let link = |from, to| format!("{{from: {from}.y, to: {to}.u, extrapolate: {how}}}");
        OSCILLATOR
            .replace("mass.y -> spring.u", &link("mass", "spring"))
            .replace("spring.y -> mass.u", &link("spring", "mass"))
    };
    let error = |workflow: String| speed_error(&project(&workflow));
    assert_eq!(error(both("linear")), error(format!("{OSCILLATOR}extrapolate: linear")));
    assert_eq!(error(both("hold") + "extrapolate: linear"), error(OSCILLATOR.into()));
}

#[test]
fn each_kind_of_module_follows_a_ramp() {
    let project = project(
        "time: {stop: 16, step: 1}
extrapolate: linear
modules:
  middle: {fmu: gain.fmu}
  slow: {fmu: gain.fmu, step: 2}
  fast: {fmu: gain.fmu, step: 0.25}
  limited: {fmu: limited.fmu}
  sloped: {fmu: sloped.fmu}
  formula: {formulas: {y: u}}
connections:
  [inputs.x -> middle.u, inputs.x -> slow.u, inputs.x -> fast.u, inputs.x -> limited.u, inputs.x -> sloped.u, inputs.x -> formula.u]
record: [sloped.u]
scenarios: {ramp: {inputs: ramp.csv}}",
    );
    project.write("limited.fmu", Probe::gain().edit(r#"<Real start="0""#, r#"<Real max="15.25" start="0""#).bytes());
    project.adioss("run w.yaml -o t.csv").exits(0);
    let table = project.csv("t.csv");
    let last = ["middle.y", "slow.y", "fast.y", "limited.y", "sloped.u", "formula.y"].map(|name| table[name][16]);
    assert_eq!(last, [15.5, 15.0, 15.875, 15.25, 15.0, 16.0]);
    assert_close(table["sloped.y"][16] - table["sloped.y"][8], (256.0 - 64.0) / 2.0, 1e-12);
}

#[test]
fn integers_and_levels_are_held() {
    let workflow = "time: {stop: 12, step: 1}
modules: {a: {fmu: types.fmu}, b: {fmu: gain.fmu}, stairs: {fmu: gain.fmu, step: 2}, c: {fmu: gain.fmu}}
connections: [inputs.n -> a.int32_in, a.int32_out -> b.u, {from: inputs.x, to: stairs.u, extrapolate: hold}, stairs.y -> c.u]
scenarios: {ramp: {inputs: ramp.csv}}\n";
    let table = |keys: &str| {
        let project = project(&format!("{workflow}{keys}"));
        project.write(
            "ramp.csv",
            (0..13).fold("time,x,n\n".to_owned(), |text, row| text + &format!("{row},{row},{row}\n")),
        );
        project.write("types.fmu", Probe::gain().all_types().bytes()).adioss("run w.yaml -o t.csv").exits(0);
        project.read("t.csv")
    };
    assert_eq!(table("extrapolate: linear"), table(""));
    assert!(table("").trim_end().ends_with(",10.0,10.0,8.0"), "{}", table(""));
}

/// The bundle must give the bits that the replay gave, which are those of a run of W0 and of the mass alone.
#[test]
fn replays_and_bundles_are_exact() {
    let masses = ["mass.fmu", "sloped.fmu", "mass.fmu, step: 0.005", "sloped.fmu, step: 0.04"];
    for (mass, coupling) in itertools::iproduct!(masses, ["jacobi", "gauss-seidel"]) {
        let project = project(&format!(
            "time: {{stop: 8, step: 0.02}}\ncoupling: {coupling}\nextrapolate: linear
modules:
  spring: {{fmu: spring.fmu, parameters: {{x0: 1, gain: -1}}, update: {{parameters: {{tau: 2}}}}}}
  mass: {{fmu: {mass}, update: {{parameters: {{gain: 1.1}}}}}}
connections: [mass.y -> spring.u, spring.y -> mass.u]
kpis: {{speed: {{value: final(mass.y), tolerance: 0.005}}}}"
        ));
        let report = project.adioss("diagnose w.yaml --json").exits(0).json();
        assert_eq!(report["culprits"], json!(["mass"]));
        project.adioss("run w.yaml -o whole.csv").exits(0);
        let bundle = report["modules"]["mass"]["bundle"].as_str().unwrap_or_else(|| panic!("{report}"));
        project.adioss(&format!("run {bundle}/workflow.yaml -o alone.csv")).exits(0);
        assert!(project.csv("alone.csv")["mass.y"] == project.csv("whole.csv")["mass.y"], "{mass} {coupling}");
    }
}

fn culprits(project: &Project, arguments: &str, code: i32) -> serde_json::Value {
    project.adioss(&format!("{arguments} --json")).exits(code).json()["culprits"].take()
}

#[test]
fn it_is_a_change_of_the_platform_or_of_the_wiring() {
    let updated = project(&format!("{OSCILLATOR}update: {{extrapolate: linear}}"));
    assert_eq!(culprits(&updated, "diagnose w.yaml", 0), json!(["platform"]));
    let edits = [
        ("kpis:", "extrapolate: linear\nkpis:", "platform"),
        ("spring.y -> mass.u", "{from: spring.y, to: mass.u, extrapolate: linear}", "wiring:mass.u"),
    ];
    for (held, linear, change) in edits {
        let project = project(OSCILLATOR);
        for (from, to) in [(held, linear), (linear, held)] {
            project.adioss("baseline w.yaml").exits(0);
            let before = speed_error(&project);
            project.edit("w.yaml", from, to).edit("w.yaml", "mass.fmu", "mass.fmu, parameters: {tau: 2}");
            assert_eq!(culprits(&project, "regress w.yaml --ship ship.yaml", 1), json!([change]));
            project.edit("w.yaml", ", parameters: {tau: 2}", "");
            let today = project.read("w.yaml");
            assert_eq!(speed_error(project.write("w.yaml", project.read("ship.yaml"))), before);
            project.write("w.yaml", today);
        }
    }
}
