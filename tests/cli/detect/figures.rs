//! The paper's methods in the paper's set-up, against figures from cvxpy with Clarabel and from statsmodels.

use adioss::internals::detect::{Method, Norm, Options};
use adioss::internals::schedule::Order;
use serde_json::{Value, json};

use super::case::Case;
use super::options;
use super::plant::Plant;

const SIGNALS: &str = "battery.energy_losses battery.power_losses battery.soc battery.voltage driveline.motor_speed \
    driveline.net_tractive_force glider.braking_energy glider.position glider.propelling_energy glider.tractive_power \
    motor.energy_losses motor.net_torque motor.power_losses motor.power_output";

/// Motor and battery are faulty, and the order is standard.
fn finding(mut options: Options) -> Value {
    let mut case = Case::new(0b0011, 1);
    case.settings.order = Order::Standard;
    options.signals = SIGNALS.split_whitespace().map(Into::into).collect();
    serde_json::to_value(&case.record(&Plant::vehicle()).detect(&options).findings[0]).unwrap()
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64, share: f64) {
    assert!((actual.as_f64().unwrap() / expected - 1.0).abs() < share, "{actual} is not {expected}");
}

fn assert_ranking(norm: Norm, expected: [([&str; 2], f64); 6]) {
    let mut options = options(Method::MixedDmd);
    options.norm = norm;
    let finding = finding(options);
    for (candidate, (modules, residual)) in finding["ranking"].as_array().unwrap().iter().zip(expected) {
        assert_eq!(candidate["modules"], json!(modules));
        assert_near(&candidate["residual"], residual, 2e-5);
    }
    assert!(finding["solver_gap"].as_f64().unwrap().abs() < 1e-4);
    assert_eq!((&finding["calibrated"], &finding["faulty"]), (&json!(false), &json!([])));
}

#[test]
fn the_l2_ranking() {
    assert_ranking(
        Norm::L2,
        [
            (["battery", "motor"], 451.224),
            (["battery", "driveline"], 452.014),
            (["driveline", "motor"], 452.605),
            (["glider", "motor"], 452.663),
            (["battery", "glider"], 453.745),
            (["driveline", "glider"], 457.546),
        ],
    );
}

#[test]
fn the_l1_ranking_makes_the_papers_own_mistake() {
    assert_ranking(
        Norm::L1,
        [
            (["driveline", "motor"], 2876.64),
            (["battery", "driveline"], 2879.58),
            (["battery", "motor"], 2883.55),
            (["battery", "glider"], 2886.11),
            (["driveline", "glider"], 2887.84),
            (["glider", "motor"], 2892.10),
        ],
    );
}

#[test]
fn nodyns_p_values_accuse_the_driveline_and_its_reading_does_not() {
    let finding = finding(options(Method::Nodyn));
    for (module, p_value) in [("motor", 7.279e-10), ("battery", 8.218e-14), ("driveline", 0.04871), ("glider", 0.3239)]
    {
        assert_near(&finding["p_values"][module], p_value, 1e-3);
    }
    assert_eq!(finding["published_rule"], json!(["battery", "driveline", "motor"]));
    assert_eq!(finding["faulty"], json!(["battery", "motor"]));
}
