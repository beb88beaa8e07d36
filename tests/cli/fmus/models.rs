//! Co-Simulation behind the `Model` seam.

use adioss::internals::fmu::{ModelError, Progress, Severity, Value};

use super::bench::{Bench, Options, assert_near};
use crate::probe::{AT_INITIALIZATION, Fault, Probe};

/// Both versions of the standard, in this process and in one of its own.
fn everywhere(probe: &Probe, parameters: &[(&'static str, Value)], test: impl Fn(Bench)) {
    for (fmi, own_process) in [(2, false), (3, false), (2, true), (3, true)] {
        let options = Options { parameters: parameters.to_vec(), own_process, ..Options::default() };
        test(Bench::with(&probe.clone().fmi(fmi), options).unwrap());
    }
}

fn with(probe: &Probe, parameters: &[(&'static str, Value)]) -> Result<Bench, ModelError> {
    Bench::with(probe, Options { parameters: parameters.to_vec(), ..Options::default() })
}

fn list(values: &[i64]) -> Value {
    Value::List(values.iter().copied().map(Value::Integer).collect())
}

#[test]
fn a_lag_follows_its_analytic_solution() {
    everywhere(&Probe::lag(), &[("tau", Value::Real(0.5)), ("gain", Value::Integer(3))], |mut lag| {
        for _ in 0..10 {
            assert_near(lag.step(0.1, &[2.0]), 6.0 * (1.0 - (-lag.time / 0.5).exp()), 1e-12);
        }
        assert_eq!(lag.model.get("gain"), Ok(Value::Real(3.0)));
        lag.model.finish(true).unwrap();
    });
}

#[test]
fn a_restore_undoes_steps_and_tuning_as_often_as_asked() {
    everywhere(&Probe::integrator(), &[], |mut integrator| {
        integrator.model.save().unwrap();
        integrator.step(1.0, &[1.0]);
        integrator.model.save().unwrap();
        for gain in [5.0, 7.0] {
            integrator.model.tune(&[("gain".into(), Value::Real(gain))]).unwrap();
            assert_eq!(integrator.step(1.0, &[1.0]), 1.0 + gain);
            integrator.model.restore().unwrap();
            integrator.time = 1.0;
        }
        assert_eq!(integrator.step(1.0, &[1.0]), 2.0);
    });
}

#[test]
fn what_cannot_be_set_is_refused_with_the_attribute_that_forbids_it() {
    let calculated = with(&Probe::lag(), &[("y", Value::Real(1.0))]).err().unwrap();
    assert!(calculated.to_string().contains(r#"initial="calculated""#), "{calculated}");
    let fixed = Bench::of(&Probe::lag()).model.tune(&[("tau".into(), Value::Real(2.0))]).unwrap_err();
    assert!(fixed.to_string().contains(r#"variability="fixed""#), "{fixed}");
}

#[test]
fn every_type_passes_through_at_the_ends_of_its_range() {
    everywhere(&Probe::gain().inputs(0).all_types(), &[], |mut probe| {
        let cell = |name: &String| match name.trim_end_matches("_in") {
            "int32" => i32::MIN.into(),
            "boolean" => 1.0,
            "string" => probe.texts.cell("Grüße, \"world\""),
            "enumeration" => 2.0,
            "float32" => (-0.1_f32).into(),
            "int8" => -128.0,
            "uint8" => 255.0,
            "int16" => -32768.0,
            "uint16" => 65535.0,
            "uint32" => u32::MAX.into(),
            "int64" => f64::from_bits((i64::MIN + 1).cast_unsigned()),
            "uint64" => f64::from_bits(u64::MAX),
            _ => probe.texts.cell("00ff10"),
        };
        let inputs: Vec<f64> = probe.setup.inputs.iter().map(cell).collect();
        probe.step(0.1, &inputs);
        let bits = |cells: &[f64]| cells.iter().map(|cell| cell.to_bits()).collect::<Vec<_>>();
        assert_eq!(bits(&probe.outputs[1..]), bits(&inputs));
    });
}

#[test]
fn parameters_of_every_type_read_back() {
    let parameters = [
        ("int32_set", Value::Integer(-7)),
        ("boolean_set", Value::Boolean(true)),
        ("string_set", Value::Text("a b".into())),
        ("enumeration_set", Value::Text("high".into())),
    ];
    everywhere(&Probe::gain().all_types(), &parameters, |mut probe| {
        for (name, value) in &parameters[..3] {
            assert_eq!(probe.model.get(name).as_ref(), Ok(value));
        }
        assert_eq!(probe.model.get("enumeration_set"), Ok(Value::Integer(2)));
    });
}

#[test]
fn an_integer_input_never_wraps_round() {
    let mut probe = Bench::of(&Probe::gain().inputs(0).all_types());
    let error = probe.try_step(0.1, &[3e9, 0.0, 0.0, 1.0]).unwrap_err();
    assert_eq!(error.to_string(), "cannot take the value 3000000000 at an input of type Int32");
}

#[test]
fn arrays_follow_their_structural_parameter_and_go_in_row_order() {
    let rows = Value::List(vec![list(&[1, 2]), list(&[3, 4]), list(&[5, 6])]);
    let parameters =
        [("m", rows), ("m[3,1]", Value::Integer(9)), ("n", Value::Integer(2)), ("gain", Value::Integer(2))];
    let mut probe = with(&Probe::gain().inputs(0).arrays(), &parameters).unwrap();
    assert_eq!(probe.setup.inputs, ["v_in[1]", "v_in[2]"]);
    probe.step(0.1, &[10.0, 20.0]);
    assert_eq!(probe.outputs[1..], [20.0, 40.0, 1.0, 2.0, 3.0, 4.0, 9.0, 6.0]);
    assert_eq!(probe.output("m_out[2,1]"), 3.0);
    let short = with(&Probe::gain().arrays(), &[("m", list(&[1, 2, 3, 4, 5]))]).err().unwrap();
    assert!(short.to_string().contains("shape 3x2, so it takes a list of 6 values"), "{short}");
}

#[test]
fn early_returns_are_resumed_to_the_end_of_the_step() {
    let mut integrator = Bench::of(&Probe::integrator().early_return().start("tau", 0.3));
    for _ in 0..5 {
        assert_near(integrator.step(1.0, &[2.0]), 2.0 * integrator.time, 1e-12);
    }
}

#[test]
fn event_mode_serves_time_events_asked_events_and_discrete_inputs() {
    let mut stairs = Bench::of(&Probe::stairs().event_mode().start("tau", 0.25));
    assert_eq!([0.2, 0.3, 0.6].map(|length| stairs.step(length, &[0.0])), [0.0, 2.0, 4.0]);
    let mut sawtooth = Bench::of(&Probe::sawtooth().event_mode());
    assert_eq!([0.75; 3].map(|length| sawtooth.step(length, &[1.0])), [0.75, 0.5, 0.25]);
    let mut typed = Bench::of(&Probe::gain().inputs(0).event_mode().all_types());
    for value in [3.0, 3.0, 0.0] {
        let mut inputs = [0.0; 13];
        inputs[0] = value;
        typed.step(0.1, &inputs);
        assert_eq!(typed.output("int32_out"), value);
    }
    let endless = with(&Probe::stairs().event_mode().never_settles(), &[]).err().unwrap();
    assert!(endless.to_string().contains("has not settled"), "{endless}");
}

#[test]
fn a_bad_status_is_an_error_and_the_instance_is_freed_as_it_allows() {
    for (fault, status) in [(Fault::Error, "`error`"), (Fault::Discard, "`discard`"), (Fault::Fatal, "`fatal`")] {
        everywhere(&Probe::lag().wrong_pointer().fault(fault, 0.5), &[], |mut lag| {
            lag.step(0.5, &[1.0]);
            let error = lag.try_step(0.5, &[1.0]).unwrap_err().to_string();
            assert!(error.contains(status) && error.ends_with("DoStep"), "{error}");
            // The probe aborts if it is terminated after an error, or freed after a fatal one.
            lag.model.finish(true).unwrap();
        });
    }
}

#[test]
fn a_failure_during_initialisation_names_the_call() {
    for own_process in [false, true] {
        let options = Options { own_process, ..Options::default() };
        let error = Bench::with(&Probe::lag().fault(Fault::Error, AT_INITIALIZATION), options).err().unwrap();
        assert_eq!(error.to_string(), "returned the status `error` from fmi2EnterInitializationMode");
    }
}

#[test]
fn values_that_do_not_fit_their_variable_are_refused() {
    let text = |text: &str| Value::Text(text.into());
    let cases = [
        ("gain", text("2"), "it takes a number"),
        ("gain", Value::Real(f64::NAN), "it takes a number"),
        ("gain", Value::Boolean(true), "it takes a number"),
        ("float32_set", Value::Real(1e39), "fits in 32 bits"),
        ("int32_set", Value::Real(1.5), "a whole number"),
        ("uint8_set", Value::Integer(256), "from 0 to 255"),
        ("uint64_set", Value::Integer(-1), "from 0 to 18446744073709551615"),
        ("boolean_set", Value::Integer(2), "true or false"),
        ("enumeration_set", Value::Integer(3), "`low` (1) and `high` (2)"),
        ("binary_set", text("abc"), "pairs of hexadecimal digits"),
        ("n", Value::Integer(9), "above the FMU's maximum of 8"),
        ("m", Value::List(vec![list(&[1, 2, 3]), list(&[4, 5, 6])]), "shape 3x2"),
        ("m[4,1]", Value::Integer(1), "no such variable"),
    ];
    for (name, value, reason) in cases {
        let error = with(&Probe::gain().all_types().arrays(), &[(name, value)]).err().unwrap().to_string();
        assert!(error.contains(name) && error.contains(reason), "{error}");
    }
}

#[test]
fn an_fmu_that_asks_to_stop_says_when() {
    everywhere(&Probe::integrator().fault(Fault::End, 0.75), &[], |mut integrator| {
        integrator.step(0.5, &[1.0]);
        assert_eq!(integrator.try_step(0.5, &[1.0]), Ok(Progress::Ended { time: 0.75 }));
        assert_eq!(integrator.outputs, [0.75]);
    });
}

#[test]
fn the_log_is_formatted_and_names_variables() {
    let mut probe = Bench::of(&Probe::gain().logs().warns());
    probe.log.0.lock().unwrap().clear();
    probe.step(0.5, &[1.0]);
    assert_eq!(probe.logged(), [(Severity::Info, "y at time=0".into()), (Severity::Warning, "accuracy=0.5".into())]);
}

#[test]
fn the_example_ball_follows_the_analytic_bounces() {
    let parameters = vec![("e", Value::Real(0.7)), ("h0", Value::Real(1.1))];
    let mut ball = Bench::example("bouncing-ball", Options { parameters, ..Options::default() });
    assert_eq!(ball.outputs, [1.1]);
    let fall = (2.0 * 1.1 / 9.81_f64).sqrt();
    assert_near(ball.step(0.3, &[]), 1.1 - 0.5 * 9.81 * 0.09, 1e-12);
    let second_top = fall * (1.0 + 2.0 * 0.7 + 0.49);
    assert_near(ball.step(second_top - 0.3, &[]), 1.1 * 0.7_f64.powi(4), 1e-12);
    assert_eq!(ball.step(3.0, &[]), 0.0);
}
