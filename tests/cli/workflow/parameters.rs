//! Parameters from files, and updates of how a module is stepped.

use serde_json::json;

use crate::probe::Probe;
use crate::support::Project;

/// Its result is `gain * u + offset`, with `offset` in kg.
fn project(parameters: &str) -> Project {
    let project = Project::new();
    project.write("m.fmu", Probe::gain().unit("offset", "kg").bytes()).write(
        "w.yaml",
        format!("time: {{stop: 1, step: 1}}\nmodules:\n  m: {{fmu: m.fmu, parameters: {parameters}}}\nkpis:\n  y: {{value: final(m.y)}}\n"),
    );
    project
}

#[track_caller]
fn result(project: &Project, flags: &str) -> f64 {
    project.adioss(&format!("run w.yaml --json {flags}")).exits(0).json()["kpis"][0]["value"].as_f64().unwrap()
}

const SSV: &str = r#"<ssv:ParameterSet xmlns:ssv="http://ssp-standard.org/SSP1/SystemStructureParameterValues" name="p">
<ssv:Parameters>
<ssv:Parameter name="m.gain"><ssv:Real value="2.5"/></ssv:Parameter>
<ssv:Parameter name="offset"><ssv:Real value="1.5" unit="t"/></ssv:Parameter>
</ssv:Parameters></ssv:ParameterSet>"#;

#[test]
fn a_file_as_people_save_it_gives_the_clean_files_result() {
    for (name, text) in [
        ("p.yaml", "gain: 2.5\noffset: 1500\n"),
        ("p.yml", "\u{feff}m:\r\n  gain: 2.5\r\n  offset: 1.5e3\r\n"),
        ("p.ssv", SSV),
        ("p.csv", "gain,2.5\noffset,1500\n"),
        (
            "p.csv",
            "\u{feff}Vehicle 7;;\r\n\r\nParameter;Wert;Einheit;Bemerkung\r\ngain;2,5;-;a, b\r\noffset;1,5;t;\r\n",
        ),
        ("p.csv", "unit,name,value\n,gain,\"2,5\"\n[kg],offset,\"1.500,0\"\n"),
        ("p.csv", "name,value,min,remark,UoM\ngain,2.5,1,as measured,\noffset,1.5,0,,t\n"),
        ("p.tsv", "# measured\ngain\t2.5\noffset [t]\t1.5\n"),
        ("p.csv", "gain;offset [t]\n2,5;1,5\n"),
    ] {
        assert_eq!(result(project(&format!("[{{u: 2, gain: 7}}, {name}]")).write(name, text), ""), 1505.0, "{text}");
    }
}

#[test]
fn later_layers_prevail_in_modules_updates_variants_and_scenarios() {
    let project = project("[p.ssv, {u: 2, gain: 3}], update: {parameters: new.csv}");
    project
        .write("p.ssv", SSV)
        .write("new.csv", "gain,4\n")
        .write("v.yaml", "m.offset: 10\nm.u: 1\n")
        .write("s.csv", "m.offset,0.02,t\n");
    assert_eq!([result(&project, ""), result(&project, "--update m")], [1506.0, 1508.0]);
    project.edit("w.yaml", "kpis:", "variants: {v: {parameters: v.yaml}}\nkpis:");
    assert_eq!(result(&project, ""), 13.0);
    project.edit("w.yaml", "kpis:", "scenarios: {s: {parameters: [s.csv]}}\nkpis:");
    assert_eq!(result(&project, ""), 23.0);
    project.adioss("run w.yaml -o s.csv").exits(2);
}

#[test]
fn a_changed_file_is_that_modules_update_in_the_gate() {
    let project = project("p.csv");
    project.write("p.csv", "u,1\ngain,2\n").adioss("baseline w.yaml").exits(0);
    let report = project.write("p.csv", "u,1\ngain,3\n").adioss("regress w.yaml --json").exits(1).json();
    assert_eq!((&report["culprits"], &report["modules"]["m"]["changes"]), (&json!(["m"]), &json!(["gain: 2 -> 3"])));
}

#[test]
fn a_mistake_in_a_file_is_refused_at_its_line() {
    for (name, text, parts) in [
        ("p.csv", "u,1\ngian,2\n", ["p.csv, line 2", "did you mean `gain`"]),
        ("p.csv", "u,1\ngain,2,5\n", ["p.csv, line 2", "semicolons"]),
        ("p.csv", "name,value,value\nu,1,2\n", ["p.csv, line 1", "two columns"]),
        ("p.csv", "offset [t],1,kg\n", ["p.csv, line 1", "the units t and kg"]),
        ("p.csv", "u,1\nu,2\n", ["p.csv, line 2", "twice"]),
        ("p.csv", "name,value\nu,1\ngain,\n", ["p.csv, line 3", "no value"]),
        ("p.csv", "name,value,unit\noffset,1,m\n", ["p.csv, line 2", "it is in kg, and not in m"]),
        ("p.csv", "name,value,unit\noffset,1,sacks\n", ["p.csv, line 2", "no conversion is known"]),
        ("p.csv", "u,1\noffset,15 kg\n", ["p.csv, line 2", "m.offset"]),
        ("p.yaml", "u: 1\ngain: [\n", ["p.yaml, line", "not valid YAML"]),
        ("p.ssv", &SSV.replace("2.5", "2,5"), ["p.ssv, line 3", "`2,5` is no Real"]),
        ("q.csv", "", ["p.csv", "did you mean `q.csv`"]),
    ] {
        let project = project(&name.replace('q', "p"));
        project.write(name, text).adioss("check w.yaml").exits(2).says(&["w.yaml:3:"]).says(&parts);
    }
}

#[test]
fn an_update_can_change_a_modules_step_and_solver() {
    let project = Project::new();
    project.write("ramp.csv", "time,x\n0,0\n4,4\n").write("sum.fmu", Probe::integrator().bytes());
    project.write("lag.fmu", Probe::lag().model_exchange().bytes()).write(
        "w.yaml",
        "time: {stop: 4, step: 1}
modules:
  sum: {fmu: sum.fmu, update: {step: 2}}
  lag: {fmu: lag.fmu, update: {solver: {tolerance: 1e-9}, interface: model-exchange}}
connections: [inputs.x -> sum.u, inputs.x -> lag.u]
scenarios: {ramp: {inputs: ramp.csv}}
kpis: {y: {value: final(sum.y) + 0 * final(lag.y), tolerance: 0.1}}
doe: {block: 1}
",
    );
    let report = project.adioss("diagnose w.yaml --json").exits(0).json();
    assert_eq!((&report["culprits"], &report["kpis"][0]["updated"]), (&json!(["sum"]), &json!(4.0)));
    assert_eq!(report["modules"]["lag"]["changes"], json!(["solver tolerance: the default -> 1e-9"]));
    assert!(report["modules"]["sum"]["bundle"].is_null(), "the supplier has changed nothing");
    project.write("new.fmu", Probe::integrator().file("notes.txt", "rebuilt", 0o644).bytes());
    let report = project.edit("w.yaml", "{step: 2}", "{step: 2, fmu: new.fmu}").adioss("diagnose w.yaml --json").json();
    let bundle = report["modules"]["sum"]["bundle"].as_str().unwrap();
    project.adioss(&format!("diagnose {bundle}/workflow.yaml --json --out again")).exits(0).says(&["explained"]);
    project
        .edit("w.yaml", "step: 2", "step: 1.5")
        .adioss("check w.yaml")
        .exits(2)
        .says(&["w.yaml:3:", "whole multiple"]);
}

/// `gain * 1 + offset`, where those two are called `k[1]` and `k[2]`, with the parameters of one file.
fn calibrated(name: &str, text: &str) -> Project {
    let project = Project::new();
    project.write(
        "m.fmu",
        Probe::gain().unit("gain", "m").unit("offset", "m").rename("gain", "k[1]").rename("offset", "k[2]").bytes(),
    );
    let workflow =
        format!("time: {{stop: 1, step: 1}}\nmodules: {{m: {{fmu: m.fmu, parameters: [{{u: 1}}, {name}]}}}}");
    project.write("w.yaml", workflow).write(name, text);
    project
}

#[test]
fn dcm_and_matlab_files_set_the_elements_of_an_fmi_2_array() {
    for (name, text) in [
        ("set.dcm", "KONSERVIERUNG_FORMAT 2.0\nFESTWERTEBLOCK k 2\n EINHEIT_W \"cm\"\n WERT 200 50\nEND\n"),
        ("set.m", "k = [2, 0.5]; % m\n"),
    ] {
        let project = calibrated(name, text);
        project.adioss("run w.yaml -o run.csv").exits(0);
        assert_eq!(project.csv("run.csv")["m.y"][1], 2.5, "{name}");
    }
    for (name, text, words) in [
        ("set.dcm", "FESTWERTEBLOCK k 1\n WERT 2\nEND\n", "set.dcm, line 1: `k` has no value for `k[2]`"),
        ("set.m", "tau = 1;\nk = [1 2 3];", "k[3]"),
        ("set.m", "tau = 1;\nx0 = 2 * tau;", "set.m, line 2: `x0 = 2 * tau` is no assignment of numbers"),
    ] {
        calibrated(name, text).adioss("check w.yaml").exits(2).says(&[words]);
    }
}
