//! Time events, jumps of inputs, and steps that an FMU cuts short.

use super::{alone, fed, table};
use crate::probe::{Fault, Probe};
use crate::support::assert_close;

/// The probe's events are at `k * tau`, to the bit, and so a last bit before or after many a row.
#[test]
fn every_time_event_shows_in_its_row() {
    let fixed_step = Probe::stairs().event_mode().edit(r#"StepSize="true""#, r#"StepSize="false""#);
    let probes =
        [Probe::stairs().event_mode(), Probe::stairs().model_exchange(), Probe::stairs().fmi3().model_exchange()];
    for (tau, step, per_row) in [(0.1, "0.1", 1.0), (0.1, "0.3", 3.0), (0.07, "0.7", 10.0)] {
        let counts = |probe: &Probe| {
            let project = alone(&probe.clone().start("tau", tau), "");
            table(project.edit("w.yaml", "stop: 2, step: 0.5", &format!("stop: 21, step: {step}")), "")["m.y"].clone()
        };
        for counts in probes.iter().map(counts) {
            assert!(counts.iter().zip(0..).all(|(count, row)| *count == per_row * f64::from(row)), "{counts:?}");
        }
        // It cannot be taken that last bit further, so an event may come one row late. None is lost.
        let late = counts(&fixed_step).into_iter().zip(0..).map(|(count, row)| per_row * f64::from(row) - count);
        assert!(late.into_iter().all(|late| late == 0.0 || late == 1.0));
    }
}

#[test]
fn a_jump_of_a_continuous_input_is_an_event() {
    for probe in [Probe::latch().event_mode(), Probe::latch().model_exchange(), Probe::latch().fmi3().model_exchange()]
    {
        let project = alone(&probe, "");
        fed(&project, "time,u\n0,0\n1,0\n1,5\n2,5\n", "inputs.u -> m.u");
        assert_eq!(table(&project, "")["m.y"], [0.0, 0.0, 0.0, 5.0, 5.0]);
    }
}

#[test]
fn discarded_event_indicators_shorten_the_step() {
    let project = alone(&Probe::lag().model_exchange().longest_step(0.03), "parameters: {u: 1}");
    assert_close(table(&project, "")["m.y"][4], 1.0 - (-2.0_f64).exp(), 1e-7);
    let project = alone(&Probe::lag().model_exchange().longest_step(0.0), "parameters: {u: 1}");
    project.adioss("run w.yaml").exits(3).says(&["however short the step"]);
}

#[test]
fn an_fmu_that_ends_itself_keeps_the_row_of_its_last_step() {
    for probe in [Probe::integrator(), Probe::integrator().fmi3(), Probe::integrator().model_exchange()] {
        let project = alone(&probe.fault(Fault::End, 1.0), "parameters: {u: 1}");
        project.adioss("run w.yaml -o t.csv").exits(3).says(&["at 1 s", "before the stop time"]);
        let table = project.csv("t.csv");
        assert_eq!(table["time"], [0.0, 0.5, 1.0]);
        assert_close(table["m.y"][2], 1.0, 1e-9);
    }
}

#[test]
fn crossings_that_come_and_go_within_a_solver_step_are_found() {
    for (period, level) in [(0.5, 0.5), (0.25, 0.9), (0.1, 0.5), (2.0, 0.999), (0.05, 0.1)] {
        let probe = Probe::wave().start("tau", period).start("offset", level);
        assert_eq!(table(&alone(&probe, ""), "")["m.y"][4], 4.0 / period, "{period} {level}");
    }
}
