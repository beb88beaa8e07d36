//! The error of the coupling: measuring it, seeing an unstable step, and extrapolating. The systems have closed forms.

mod converge;
mod extrapolate;
mod instability;

use crate::probe::Probe;
use crate::support::Project;

/// A mass of 1 kg on a spring of 1 N/m. The force is cos(t), and the speed sin(t).
const OSCILLATOR: &str = "
time: {stop: 8, step: 0.02}
modules:
  mass: {fmu: mass.fmu}
  spring: {fmu: spring.fmu, parameters: {x0: 1, gain: -1}}
connections: [mass.y -> spring.u, spring.y -> mass.u]
kpis:
  speed: {value: final(mass.y), tolerance: 0.005}
";

fn project(workflow: &str) -> Project {
    let project = Project::new();
    project.write("mass.fmu", Probe::integrator().unit("u", "N").unit("y", "m/s").bytes());
    project.write("spring.fmu", Probe::integrator().fmi3().unit("u", "m/s").unit("y", "N").bytes());
    project.write("sum.fmu", Probe::integrator().inputs(2).bytes()).write("gain.fmu", Probe::gain().inputs(2).bytes());
    let interpolates = r#"<CoSimulation canInterpolateInputs="true""#;
    project.write("sloped.fmu", Probe::integrator().edit("<CoSimulation", interpolates).bytes());
    project.write("ramp.csv", "time,x\n0,0\n100,100\n").write("w.yaml", workflow);
    project
}

/// How far the oscillator's speed ends from the closed form.
fn speed_error(project: &Project) -> f64 {
    project.adioss("run w.yaml -o t.csv").exits(0);
    (project.csv("t.csv")["mass.y"].last().unwrap() - 8_f64.sin()).abs()
}
