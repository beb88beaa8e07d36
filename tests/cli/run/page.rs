//! A what-if without an edit, and the page of a run.

use serde_json::json;

use crate::probe::{Fault, Probe};
use crate::support::{Project, assert_close};

/// The level is `gain * u * time`, and the tank's output comes one step late.
fn tank(rest: &str) -> Project {
    let project = Project::new();
    project.write("gain.fmu", Probe::gain().bytes()).write("tank.fmu", Probe::integrator().unit("y", "m").bytes());
    let workflow = "
time: {stop: 4, step: 1}
modules:
  pump: {fmu: gain.fmu, parameters: {u: 1, gain: 2}, update: {parameters: {gain: 3}}}
  tank: {fmu: tank.fmu}
connections: [pump.y -> tank.u]
kpis:
  level: {value: final(tank.y), unit: m, tolerance: 1%, max: 10}
";
    project.write("w.yaml", format!("{workflow}{rest}"));
    project
}

fn level(project: &Project, flags: &str) -> f64 {
    project.adioss(&format!("run w.yaml --json {flags}")).exits(0).json()["kpis"][0]["value"].as_f64().unwrap()
}

#[test]
fn a_set_value_prevails_over_every_other_and_changes_no_file() {
    let others = ["", "scenarios: {a: {parameters: {pump.gain: 7}}}", "variants: {v: {parameters: [p.yaml]}}"];
    for rest in others.into_iter().chain(["scenarios: {a: {parameters: [{pump.u: 1}, p.yaml]}}"]) {
        let project = tank(rest);
        let written = project.write("p.yaml", "pump.gain: 9").read("w.yaml");
        for update in ["", "--update pump"] {
            assert_close(level(&project, &format!("--set pump.gain=5 --set tank.x0=-1 {update}")), 19.0, 1e-12);
        }
        assert_eq!(project.read("w.yaml"), written);
    }
    let project = tank("scenarios: {a: {parameters: {pump.u: 2}}}");
    assert_close(level(&project, "--set tank.x0=1"), 17.0, 1e-12);
    assert_close(level(&project, ""), 16.0, 1e-12);
}

#[test]
fn a_structural_parameter_can_be_set() {
    let project = Project::new();
    project.write("a.fmu", Probe::gain().fmi3().arrays().bytes());
    project.write("w.yaml", "time: {stop: 1, step: 1}\nmodules: {a: {fmu: a.fmu}}");
    project.adioss("run w.yaml --set a.n=2 --set a.v_in=[4,5] -o t.csv").exits(0);
    let table = project.csv("t.csv");
    assert!(table["a.v_out[2]"] == [5.0, 5.0] && !table.names.contains(&"a.v_out[3]".into()));
}

#[test]
fn another_step_holds_for_the_updated_platform_too() {
    let project = tank("update: {step: 2}");
    for update in ["", "--update all"] {
        project.adioss(&format!("run w.yaml --step 1/4 -o t.csv {update}")).exits(0);
        assert_eq!(project.csv("t.csv")["time"].len(), 17);
    }
}

#[test]
fn a_wrong_flag_is_refused_before_any_run() {
    let project = tank("");
    for (flags, words) in [
        ("--set pump.gian=1", "did you mean `gain`"),
        ("--set pomp.gain=1", "did you mean `pump`"),
        ("--set pump.gain=", "MODULE.VARIABLE=VALUE"),
        ("--set pump.gain=1,5", "cannot set `pump.gain`"),
        ("--set pump.y=1", "cannot set `pump.y`"),
        ("--set tank.u=1", "connected to pump.y"),
        ("--step 0", "with --step"),
        ("--step 3", "with --step"),
        ("--plot tnak.y", "did you mean `tank.y`"),
        ("--plot tank.level", "with --plot"),
    ] {
        project.adioss(&format!("run w.yaml {flags}")).exits(2).says(&[words]);
    }
    assert!(!project.path(".adioss").exists());
}

#[test]
fn the_page_has_the_curves_the_limits_and_the_wiring() {
    let project = tank("");
    project.adioss("run w.yaml --plot *.y --plot pump.gain --set pump.gain=3").exits(0).says(&["report.html"]);
    let page = project.read("adioss-out/report.html");
    let parts = ["value [m]", "off limits", "-2 m", "pump.gain = 3", "pump → tank: pump.y", r#"data-name="pump.gain""#];
    parts.iter().for_each(|part| assert!(page.contains(part), "{part}"));
    assert_eq!(page.matches(r#"<figure class="wide zoom">"#).count(), 3);

    project.adioss("run w.yaml --out o").exits(0);
    assert!(project.read("o/report.html").contains(r#"data-name="tank.y""#));
    assert!(project.read("o/report.html").contains("within limits") && project.read("o/report.json").contains("level"));
}

#[test]
fn a_failed_run_names_the_signal_that_ran_away_first_in_any_order() {
    let modules = [
        "  ramp: {fmu: sum.fmu, parameters: {u: 1}}\n",
        "  gauge: {fmu: gain.fmu, parameters: {offset: 1000}}\n",
        "  drum: {fmu: sum.fmu, parameters: {x0: 1, gain: -30}}\n",
        "  valve: {fmu: bad.fmu, parameters: {u: 1}}\n",
    ];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0]] {
        let project = Project::new();
        project.write("sum.fmu", Probe::integrator().bytes()).write("gain.fmu", Probe::gain().bytes());
        project.write("bad.fmu", Probe::gain().fault(Fault::Crash, 9.0).bytes());
        let (modules, rest) =
            (order.map(|at| modules[at]).concat(), "connections: [drum.y -> drum.u, drum.y -> gauge.u]");
        project.write("w.yaml", format!("time: {{stop: 20, step: 0.1}}\nmodules:\n{modules}{rest}"));
        let report = project.adioss("run w.yaml --plot ramp.y --json").exits(3).json();
        let signals: Vec<_> = report["ran_away"].as_array().unwrap().iter().map(|it| &it["signal"]).collect();
        assert_eq!(json!(signals), json!(["drum.y", "gauge.y"]));
        let page = project.read("adioss-out/report.html");
        let parts = ["drum.y ran away first", "valve crashed", r#"data-name="ramp.y""#, "fault at time=9"];
        parts.iter().for_each(|part| assert!(page.contains(part), "{part}"));

        project.adioss("run w.yaml --out o --set drum.gain=-1").exits(3).says(&["No signal ran away"]);
        assert!(project.read("o/report.html").contains(r#"data-name="valve.y""#));
    }
}

#[test]
fn many_long_curves_fit_in_an_email_and_keep_their_peaks() {
    let project = Project::new();
    let outputs: String = (0..300).map(|index| format!("      y{index}: u + v / {index}.7\n")).collect();
    let rows = (0..=5000).map(|time| format!("{time},{},{}\n", if time == 1235 { 1000 } else { 0 }, time * 37 % 101));
    project.write("in.csv", format!("time [s],u,v\n{}", rows.collect::<String>()));
    let rest = "connections: [inputs.u -> m.u, inputs.v -> m.v]\nscenarios: {a: {inputs: in.csv}}";
    project.write("w.yaml", format!("time: {{stop: 5000, step: 1}}\nmodules:\n  m:\n    formulas:\n{outputs}{rest}"));
    project.adioss("run w.yaml --plot m.*").exits(0);
    let page = project.read("adioss-out/report.html");
    assert!(page.len() < 5_000_000 && page.contains("Left out to keep this file small"), "{}", page.len());
    let top = |rest: &str| rest.split('"').next().unwrap().split(' ').nth(1).unwrap().parse::<f64>().unwrap();
    assert_eq!(page.split(r#"data-y=""#).skip(1).filter(|rest| top(rest) > 999.0).count(), 250);
}
