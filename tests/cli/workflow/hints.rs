//! The YAML that a message proposes can be pasted, whatever the names are.

use crate::probe::Probe;
use crate::support::{Project, assert_close};

/// Two modules that run `old`. The second has the further keys `module`, and the update `new`.
fn project(old: &Probe, new: &Probe, module: &str, connection: &str) -> Project {
    let project = Project::new();
    let workflow = format!(
        "time: {{stop: 1, step: 1}}
modules:
  a: {{fmu: old.fmu, parameters: {{offset: 3}}}}
  b: {{fmu: old.fmu, {module} update: {{fmu: new.fmu, }}}}
connections: [{connection}]"
    );
    project.write("old.fmu", old.bytes()).write("new.fmu", new.bytes()).write("w.yaml", workflow);
    project
}

#[track_caller]
fn paste_into_update(project: &Project, start: &str, says: &str) {
    let hint = project.adioss("check w.yaml").exits(2).says(&[says]).hint(start);
    project.edit("w.yaml", "new.fmu, ", &format!("new.fmu, {hint}")).adioss("run w.yaml --update all").exits(0);
}

#[test]
fn a_lost_input_or_parameter_with_any_name() {
    for name in ["x[1]", "x[1,2]", "null", "a: b #c"] {
        let (old, connection) = (Probe::gain().inputs(2).rename("u2", name), format!("'a.y -> b.{name}'"));
        paste_into_update(&project(&old, &Probe::gain(), "", &connection), "rename:", "has no input");
        let renamed = Probe::gain().inputs(2).rename("u2", &format!("{name}[2]"));
        paste_into_update(&project(&old, &renamed, "", &connection), "rename:", "if it does without");
        let parameters = format!("parameters: {{'{name}': 1}},");
        paste_into_update(&project(&old, &Probe::gain(), &parameters, ""), "parameters:", "has no variable");
    }
}

#[test]
fn a_port_that_changed_its_direction_is_called_that() {
    let swapped = Probe::gain().rename("u", "was u").rename("y", "u").rename("was u", "y");
    let project = project(&Probe::gain(), &swapped, "", "a.y -> b.u");
    project.adioss("check w.yaml").exits(2).says(&["changes `u` from input to output"]);
    project.edit("w.yaml", "a.y -> b.u", "b.y -> a.u");
    project.adioss("check w.yaml").exits(2).says(&["changes `y` from output to input"]);
}

#[test]
fn a_connection_between_hertz_and_radians_keeps_its_factor() {
    let probe = Probe::gain().unit("y", "Hz").unit("u", "rad/s").rename("u", "w[1]");
    let connection = "{from: a.y, to: 'b.w[1]', factor: 6.25}";
    let project = project(&probe, &probe, "", connection);
    let hint = project.adioss("check w.yaml").exits(2).says(&["2π"]).hint("{from:");
    project.edit("w.yaml", connection, &hint).adioss("run w.yaml -o out.csv").exits(0);
    assert_close(project.csv("out.csv")["b.y"][1], 18.75, 1e-12);
}
