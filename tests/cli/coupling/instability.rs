use super::{OSCILLATOR, project};
use crate::support::Project;

const CAUTION: &str = "s looks too long";

#[test]
fn every_command_with_w0_says_so_and_two_say_it_first() {
    let unstable = OSCILLATOR.replace("stop: 8, step: 0.02", "stop: 20, step: 0.5");
    let project = project(&unstable.replace("gain: -1}", "gain: -1}, update: {parameters: {gain: -1.1}}"));
    for command in ["baseline", "diagnose"] {
        let ran = project.adioss(&format!("{command} w.yaml")).exits(0);
        assert!(
            ran.stdout.starts_with("The step of 0.5 s looks too long") && ran.stdout.contains("and grows"),
            "{ran:?}"
        );
    }
    project.write("new.fmu", crate::probe::Probe::integrator().unit("u", "m/s").unit("y", "N").bytes());
    for command in [
        "run w.yaml",
        "regress w.yaml",
        "scatter w.yaml",
        "diagnose w.yaml",
        "accept w.yaml --module spring --candidate new.fmu",
    ] {
        let report = project.adioss(&format!("{command} --json")).json();
        assert!(report["warnings"].to_string().contains(CAUTION), "{command}: {report}");
    }
}

#[test]
fn a_run_that_overflows_says_so() {
    let project = project(
        "time: {stop: 1000, step: 0.1}
modules: {a: {fmu: sum.fmu, parameters: {x0: 1, gain: -30}}}
connections: [a.y -> a.u]",
    );
    project.adioss("run w.yaml").exits(3).says(&["`a.y` oscillates with a period of 2 steps and grows"]);
}

#[test]
fn a_limit_cycle_of_the_vehicle_is_seen() {
    for (step, is_unstable) in [("0.1", false), ("0.5", true), ("1", true)] {
        let project = Project::from_shipped("vehicle.yaml");
        project.edit("w.yaml", "gauss-seidel", "jacobi").edit("w.yaml", "step: 0.1", &format!("step: {step}"));
        assert_eq!(project.adioss("run w.yaml").exits(0).stderr.contains(CAUTION), is_unstable, "{step}");
    }
}

#[test]
fn pwm_a_relay_and_a_sampled_controller_are_not() {
    let controllers = [
        "{formulas: {u: 'if(carrier < 0.6 - y / 2, 1, 0)'}}",
        "{formulas: {u: 'if(y < 0.5, 1, 0)'}}",
        "{formulas: {u: 1 - 1.02 * y}, step: 0.5}",
    ];
    for (controller, coupling) in itertools::iproduct!(controllers, ["jacobi", "gauss-seidel"]) {
        let project = project(&format!(
            "time: {{stop: 60, step: 0.1}}\ncoupling: {coupling}
modules: {{control: {controller}, plant: {{fmu: lag.fmu, parameters: {{tau: 0.1}}}}}}
connections: [control.u -> plant.u, plant.y -> control.y]
scenarios: {{pwm: {{inputs: carrier.csv, repeat: true}}}}"
        ));
        project.write("carrier.csv", "time,x\n0,0\n0.3,0.75\n0.4,0\n");
        if controller.contains("carrier") {
            project.edit("w.yaml", "connections: [", "connections: [inputs.x -> control.carrier, ");
        }
        let ran = project.write("lag.fmu", crate::probe::Probe::lag().bytes()).adioss("run w.yaml").exits(0);
        assert!(!ran.stderr.contains(CAUTION), "{controller}: {ran:?}");
    }
    assert!(!project(OSCILLATOR).adioss("run w.yaml").exits(0).stderr.contains(CAUTION));
}
