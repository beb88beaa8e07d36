//! Start values, the declared stop time, and the values that go round the connections before the first step.

use rand::{RngExt, SeedableRng};

use super::{alone, fed, judged, source, system, table};
use crate::probe::Probe;
use crate::support::assert_close;

#[test]
fn a_parameter_survives_whatever_the_set_up_calls_do() {
    for treatment in ["reset_in_set_up", "reset_on_entering", "read_in_set_up", "refused_in_initialisation"] {
        for probe in [Probe::gain(), Probe::gain().fmi3(), Probe::gain().model_exchange()] {
            let project = alone(&probe.parameters_are(treatment), "parameters: {u: 2, gain: 1.5}");
            assert_eq!(table(&project, "")["m.y"], [3.0; 5], "{treatment}");
        }
    }
}

#[test]
fn a_value_that_did_not_take_fails_the_run_however_small_the_change() {
    for (gain, keys) in [("1.5", ""), ("1.000001", ""), ("1.5", "isolate: true,")] {
        let keys = format!("{keys} parameters: {{u: 1}}, update: {{parameters: {{gain: {gain}}}}}");
        let project = alone(&Probe::gain().parameters_are("reset_on_leaving"), &keys);
        let cause = format!("did not take the value {gain} for `gain`, and uses 1;");
        judged(&project).adioss("diagnose w.yaml").exits(3).says(&[&cause]);
    }
}

#[test]
fn a_value_may_be_rounded_to_32_bits() {
    let project = alone(&Probe::gain().parameters_are("kept_in_32_bits"), "parameters: {u: 1, gain: 0.1}");
    assert_eq!(table(&project, "")["m.y"][1], f64::from(0.1_f32));
}

#[test]
fn an_element_may_replace_its_part_of_a_whole_array() {
    let project = alone(&source().arrays(), "parameters: {m: [1, 2, 3, 4, 5, 6], 'm[1,2]': 9}");
    assert_eq!(table(&project, "")["m.m_out[1,2]"][1], 9.0);
}

/// The probe refuses a step whose own sum is above the stop time that it was told, as 0.2 + 0.1 is above 0.3.
#[test]
fn no_step_ends_after_the_declared_stop_time() {
    for probe in [Probe::integrator(), Probe::integrator().fmi3(), Probe::integrator().event_mode()] {
        for (stop, step, own) in
            [("0.3", "0.1", "0.1"), ("7", "0.7", "0.1"), ("1.3", "0.1", "0.3"), ("20", "1/3", "1/3")]
        {
            let project = alone(&probe, &format!("parameters: {{u: 1}}, step: {own}"));
            project.edit("w.yaml", "stop: 2, step: 0.5", &format!("stop: {stop}, step: {step}"));
            let expected = if own == "0.3" { 1.2 } else { stop.parse().unwrap() };
            assert_close(*table(&project, "")["m.y"].last().unwrap(), expected, 1e-12);
        }
    }
}

fn late_source() -> Probe {
    Probe::gain().start("gain", 0.0).start("offset", 300.0).late_outputs()
}

#[test]
fn a_module_starts_from_outputs_that_appear_only_after_initialisation() {
    let (tank, relay) = (Probe::lag().starts_at_input(), Probe::gain().late_outputs());
    let modules = [("tank", tank, ""), ("relay", relay, ""), ("source", late_source(), "")];
    let chain = "source.y -> relay.u, relay.y -> tank.u";
    for connections in [chain, &format!("{chain}, tank.y -> source.u")] {
        let project = system(&modules, connections);
        let ran = project.adioss("run w.yaml -o t.csv").exits(0);
        assert_eq!(project.csv("t.csv")["tank.y"], [300.0; 5], "{connections}");
        assert!(!ran.stderr.contains("leaving initialisation"), "{}", ran.stderr);
    }
}

#[test]
fn a_replay_starts_as_the_loop_with_a_late_output_did() {
    let tank = Probe::lag().starts_at_input();
    let modules = [("m", tank.clone(), "update: {fmu: new.fmu}"), ("source", late_source(), "")];
    let project = system(&modules, "source.y -> m.u, m.y -> source.u");
    project.write("new.fmu", tank.file("resources/unused", "", 0o644).bytes());
    let report = judged(&project).adioss("accept w.yaml --module m --candidate new.fmu --json").exits(0).json();
    let replay = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "replay").unwrap();
    assert_eq!(replay["passed"], true, "{replay}");
}

#[test]
fn late_outputs_that_never_come_to_rest_leave_the_plain_initialisation_and_a_warning() {
    let late = Probe::gain().start("gain", -2.0).start("offset", 3.0).late_outputs();
    let project = system(&[("a", late, ""), ("b", Probe::gain(), "")], "a.y -> b.u, b.y -> a.u");
    project.adioss("run w.yaml -o t.csv").exits(0).says(&["changes `a.y` on leaving initialisation"]);
    assert_eq!(project.csv("t.csv")["a.y"][0], 3.0);
}

/// Two modules that each read both: `a = ga (a + b) + oa` and `b = gb (a + b) + ob`.
#[test]
fn linear_loops_are_solved_whatever_their_gain() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(11);
    for _ in 0..25 {
        let [ga, gb, oa, ob] =
            [(); 4].map(|()| random.random_range(-1.0..1.0) * 10_f64.powi(random.random_range(-1..4)));
        let keys = [(ga, oa), (gb, ob)].map(|(gain, offset)| format!("parameters: {{gain: {gain}, offset: {offset}}}"));
        let modules = [("a", Probe::gain().inputs(2), &*keys[0]), ("b", Probe::gain().inputs(2), &*keys[1])];
        let project = system(&modules, "a.y -> a.u, b.y -> a.u2, a.y -> b.u, b.y -> b.u2");
        let expected = ga * (oa + ob) / (1.0 - ga - gb) + oa;
        assert_close(table(&project, "")["a.y"][0], expected, 1e-6);
    }
}

#[test]
fn a_nonlinear_loop_is_solved_and_one_without_a_solution_is_refused() {
    let looped = |probe| system(&[("a", probe, ""), ("b", Probe::gain(), "")], "a.y -> b.u, b.y -> a.u");
    let cubic = looped(Probe::gain().power(3).start("gain", -1.0).start("offset", 2.0));
    assert_close(table(cubic.edit("w.yaml", "stop: 2", "stop: 0.5"), "")["a.y"][0], 1.0, 1e-9);
    looped(Probe::gain().start("offset", 1.0)).adioss("run w.yaml").exits(3).says(&["does not settle", "a and b"]);
}

#[test]
fn a_tunable_parameter_follows_its_connection_and_is_set_only_when_that_changes() {
    for probe in [source(), source().event_mode(), source().model_exchange()] {
        let project = alone(&probe.counts_tuning(), "");
        let table = table(fed(&project, "time,k\n0,4\n1,7\n2,7\n", "inputs.k -> m.offset"), "");
        assert_eq!((&table["m.y"][..], table["m.count"][4]), (&[4.0, 4.0, 4.0, 7.0, 7.0][..], 1.0));
    }
}

#[test]
fn a_parameter_takes_a_connection_only_if_it_is_tunable_and_has_no_value() {
    for (keys, target, cause) in
        [("", "tau", "cannot change during a run"), ("parameters: {gain: 2}", "gain", "remove one")]
    {
        let project = alone(&source(), keys);
        fed(&project, "time,k\n0,4\n2,7\n", &format!("inputs.k -> m.{target}"));
        project.adioss("check w.yaml").exits(2).says(&[cause]);
    }
}

#[test]
fn time_in_another_unit_than_seconds_is_refused() {
    alone(&source().fmi3().unit("time", "ms"), "").adioss("check w.yaml").exits(2).says(&["counts time in ms"]);
    alone(&source().fmi3().unit("time", "s"), "").adioss("check w.yaml").exits(0);
}

#[test]
fn an_open_input_starts_where_the_description_says() {
    let described =
        Probe::gain().edit(r#"causality="input"><Real start="0""#, r#"causality="input"><Real start="293""#);
    for probe in [described.clone(), described.clone().model_exchange(), described.clears_input()] {
        assert_eq!(table(&alone(&probe, ""), "")["m.y"], [293.0; 5]);
    }
}

#[test]
fn inputs_outlast_an_initialisation_that_clears_them() {
    for probe in [Probe::integrator(), Probe::integrator().event_mode(), Probe::integrator().model_exchange()] {
        let probe = probe.clears_input();
        assert_close(table(&alone(&probe, "parameters: {u: 10}"), "")["m.y"][4], 20.0, 1e-9);
        let connected = system(&[("a", source(), ""), ("m", probe, "")], "a.y -> m.u");
        assert_close(table(&connected, "")["m.y"][4], 2.0, 1e-9);
    }
}

#[test]
fn a_step_that_a_fixed_one_does_not_divide_is_refused_unless_the_module_is_given_it() {
    let fixed = |step: &str| {
        let stated = format!(r#"<DefaultExperiment stepSize="{step}"/><ModelVariables>"#);
        source().edit(r#"StepSize="true""#, r#"StepSize="false""#).edit("<ModelVariables>", &stated)
    };
    for step in ["0.2", "1"] {
        alone(&fixed(step), "").adioss("check w.yaml").exits(2).says(&[&format!("a fixed step of {step} s")]);
    }
    for (step, keys) in [("0.2", "step: 0.5"), ("0.25", ""), ("0.166667", "")] {
        alone(&fixed(step), keys).adioss("check w.yaml").exits(0);
    }
}
