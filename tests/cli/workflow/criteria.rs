//! KPIs and tubes for some scenarios only, limits by scenario, and KPIs across scenarios.

use serde_json::{Value, json};

use crate::probe::Probe;
use crate::support::{Project, assert_close};

/// The result is `a * b * c * x`. `b` differs only on the highway, where x is above 5.
const CYCLES: &str = "\
time: {stop: 2, step: 1}
coupling: gauss-seidel
modules:
  a: {fmu: a.fmu, update: {fmu: a2.fmu}}
  b: {fmu: b.fmu, update: {fmu: b2.fmu}}
  c: {fmu: c.fmu, update: {fmu: c2.fmu}}
connections: [inputs.x -> a.u, a.y -> b.u, b.y -> c.u]
scenarios:
  city: {inputs: city.csv}
  highway: {inputs: highway.csv}
kpis:
  use: {value: final(c.y), tolerance: 50%}
  mixed: {value: 0.75 * use@city + 0.25 * use@highway, tolerance: 0.01}
";

fn cycles() -> Project {
    let project = Project::new();
    for name in ["a", "b", "c"] {
        project.write(&format!("{name}.fmu"), Probe::gain().bytes());
    }
    project.write("a2.fmu", Probe::gain().start("gain", 1.125).bytes());
    project.write("b2.fmu", Probe::gain().hidden_gain(1.1).only_above(5.0).bytes());
    project.write("c2.fmu", Probe::gain().file("note", "rebuilt", 0o644).bytes());
    project.write("city.csv", "time,x,measured\n0,2,3\n").write("highway.csv", "time,x\n0,8\n").write("w.yaml", CYCLES);
    project
}

fn kpi<'a>(report: &'a Value, scenario: &str, name: &str) -> &'a Value {
    let found =
        report["kpis"].as_array().unwrap().iter().find(|kpi| kpi["scenario"] == scenario && kpi["name"] == name);
    found.unwrap_or(&Value::Null)
}

#[test]
fn a_kpi_across_scenarios_is_diagnosed_with_its_shares() {
    let project = cycles();
    let report = project.adioss("diagnose w.yaml --json --narrow").exits(0).json();
    assert_eq!((&report["culprits"], &report["modules"]["a"]["causes"]), (&json!(["a", "b"]), &json!(["gain"])));
    let value = |a: f64, b: f64| 0.75 * 2.0 * a + 0.25 * 8.0 * a * b;
    let share = (value(1.0, 1.1) - value(1.0, 1.0) + value(1.125, 1.1) - value(1.125, 1.0)) / 2.0;
    let mixed = kpi(&report, "city+highway", "mixed");
    assert_close(mixed["updated"].as_f64().unwrap(), value(1.125, 1.1), 1e-12);
    assert_close(mixed["shares"]["b"].as_f64().unwrap(), share, 1e-12);
    assert_eq!(report["modules"]["b"]["behaviour"]["scenario"], "highway");
    assert!(report["modules"]["b"]["bundle"].is_string());

    project.adioss("run w.yaml --scenario city+highway --fresh --json").exits(0).says(&["\"runs\": 1.0", "3.5"]);
    let report = project.adioss("diagnose w.yaml --scenario city --json").exits(0).json();
    assert_eq!((&report["verdict"], report["kpis"].as_array().unwrap().len()), (&json!("no-discrepancy"), 1));
}

#[test]
fn a_kpi_across_scenarios_is_gated() {
    let project = cycles();
    project.adioss("baseline w.yaml").exits(0);
    project.adioss("regress w.yaml").exits(0);
    project.adioss("accept w.yaml --module c --candidate c2.fmu").exits(0);
    project.adioss("accept w.yaml --module b --candidate b2.fmu").exits(1).says(&["mixed"]);
    let bisected = project.adioss("bisect w.yaml --module b c2.fmu b2.fmu a2.fmu --json").exits(0).json();
    assert_eq!(bisected["first_failing"], "b2.fmu");
    project.edit("w.yaml", "fmu: b.fmu", "fmu: b2.fmu").edit("w.yaml", "fmu: c.fmu", "fmu: c2.fmu");
    assert_eq!(project.adioss("regress w.yaml --json").exits(1).json()["culprits"], json!(["b"]));
    project.edit("w.yaml", "0.01}", "0.01, expect: {change: [0.1, 0.3], reason: new tyres, modules: [b]}}");
    project.adioss("regress w.yaml").exits(0).says(&["new tyres"]);
}

#[test]
fn each_variant_has_its_own_kpi_across_scenarios_and_can_name_another_variant() {
    let project = cycles();
    project.edit("w.yaml", "kpis:", "variants:\n  base: {}\n  big: {parameters: {c.gain: 2}}\nkpis:");
    project.write(
        "w.yaml",
        project.read("w.yaml") + "  more: {value: 'use@city - `use@base/city`'}\n  twice: {value: 2 * mixed}\n",
    );
    let report = project.adioss("run w.yaml --json").exits(0).json();
    let values = [("base/city+highway", "mixed"), ("big/city+highway", "twice"), ("base/city+big/city", "more")];
    assert_eq!(
        values.map(|(scenario, name)| kpi(&report, scenario, name)["value"].as_f64()),
        [3.5, 14.0, 2.0].map(Some)
    );
}

#[test]
fn criteria_and_their_limits_can_differ_by_scenario() {
    let project = cycles();
    let criteria = "\
kpis:
  error: {value: rms(c.y - inputs.measured), scenarios: [city], tolerance: 1}
  use: {value: final(c.y), tolerance: 15%, max: 3, by_scenario: {highway: {max: 20, tolerance: 2}}}
signals:
  b.y: {tolerance: 0.3, by_scenario: {high*: {tolerance: 2}}}
  a.y: {tolerance: 0.3, scenarios: [city]}
";
    project.write("w.yaml", CYCLES[..CYCLES.find("kpis:").unwrap()].to_owned() + criteria);
    let report = project.adioss("diagnose w.yaml --json").exits(0).json();
    assert_eq!((&report["verdict"], kpi(&report, "highway", "error")), (&json!("no-discrepancy"), &Value::Null));
    project.adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "max: 20", "max: 9.5").adioss("regress w.yaml").exits(0).says(&["by_scenario", "max: 9.5"]);
    let report = project.adioss("diagnose w.yaml --json").exits(0).json();
    assert_eq!(report["culprits"], json!(["a", "b"]));
    assert_close(kpi(&report, "highway", "use")["shares"]["b"].as_f64().unwrap(), 0.85, 1e-12);
    project.edit("w.yaml", "max: 9.5", "max: 20").edit("w.yaml", "high*: {tolerance: 2}", "high*: {tolerance: 1.5}");
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["verdict"], "explained");
    project.adioss("scatter w.yaml").exits(0).says(&["error"]);
}

#[test]
fn mistakes_about_scenarios_are_found_without_a_run() {
    for (from, to, part) in [
        ("use@city", "use@cty", "did you mean `city`"),
        ("use@city", "usee@city", "did you mean `use`"),
        ("use@city", "use", "every value in it needs one"),
        ("use@city", "mixed@city", "names scenarios itself"),
        ("use@city", "use@highway", "one scenario only"),
        ("50%}", "50%, scenarios: [city]}", "does not count in highway"),
        ("50%}", "50%, scenarios: [city, highway, town]}", "no scenario called `town`"),
        ("50%}", "50%, by_scenario: {citi: {max: 1}}}", "did you mean `city`"),
        ("50%}", "50%, min: 2, by_scenario: {city: {max: 1}}}", "in city, the `min`"),
        ("final(c.y)", "final(inputs.measured)", "no column `measured`"),
    ] {
        cycles().edit("w.yaml", from, to).adioss("check w.yaml").exits(2).says(&["w.yaml:1", part]);
    }
}

#[test]
fn terms_from_two_scenarios_are_brought_to_one_unit() {
    let project = cycles();
    project.write("city.csv", "time,x,v [m/s]\n0,2,10\n").write("highway.csv", "time,x,v [km/h]\n0,8,72\n");
    project.edit("w.yaml", "final(c.y)", "max(inputs.v)").edit(
        "w.yaml",
        "0.75 * use@city + 0.25 * use@highway",
        "use@city + use@highway",
    );
    let report = project.adioss("run w.yaml --json").exits(0).json();
    assert_close(kpi(&report, "city+highway", "mixed")["value"].as_f64().unwrap(), 30.0, 1e-12);
    project.edit("highway.csv", "km/h", "kg").adioss("check w.yaml").exits(2).says(&["m/s and kg"]);
}
