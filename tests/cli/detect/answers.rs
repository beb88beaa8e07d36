//! Whether the detectors name the right modules: a slice of the benchmark.

use adioss::internals::detect::{self, Latent, Method, Named, Options, Tables};
use adioss::internals::engine::ReplayKind;
use adioss::internals::schedule::{Design, Order, Schedule, Settings};
use adioss::internals::table::{Column, Table};

use super::case::{Case, switch_columns};
use super::plant::Plant;
use super::rates::measure;
use super::ring::Ring;
use super::{options, small_ring};

fn every_fault_set(change: impl Fn(Case) -> Case) -> Vec<Case> {
    (0..16).map(|faulty| change(Case::new(faulty, 500_000 + faulty as u64))).collect()
}

#[test]
fn nodyn_is_exactly_right_for_every_fault_set_of_twins() {
    let mut options = options(Method::Nodyn);
    options.replay = Some(ReplayKind::PerModule);
    for size in [0.1, 0.01] {
        let cases = every_fault_set(|case| Case { size, replay: ReplayKind::PerModule, ..case });
        assert_eq!(measure(&Plant::vehicle(), &cases, &options).calibrated.right, 16);
    }
}

#[test]
fn nodyn_does_not_blame_a_module_downstream_when_it_knows_no_wiring_and_cannot_calibrate() {
    let standard = |case: Case| Case { settings: Settings { order: Order::Standard, ..case.settings }, ..case };
    let rates = measure(&Plant::vehicle(), &every_fault_set(standard), &options(Method::Nodyn));
    assert_eq!(rates.calibrated.right, 16);
    assert!(rates.published.accusing > 0);
}

#[test]
fn every_detector_finds_small_faults_through_noise() {
    let plant = Plant::process();
    let cases = every_fault_set(|case| Case { size: 0.03, noise: 0.001, ..case });
    for method in [Method::Nodyn, Method::Wiring, Method::MixedDmd] {
        let mut options = options(method);
        options.wiring = Some(plant.wiring());
        let tally = measure(&plant, &cases, &options).calibrated;
        assert!(tally.right >= 14 && tally.accusing <= 2, "{method} on the {}: {tally:?}", plant.name);
    }
}

#[test]
fn an_embedding_finds_the_vehicles_faults() {
    let mut options = options(Method::MixedDmd);
    options.latent = Latent::Auto;
    let recording = Case::new(0b1010, 500_000).record(&Plant::vehicle());
    let finding = serde_json::to_value(&recording.detect(&options).findings[0]).unwrap();
    assert_eq!(finding["faulty"], serde_json::json!(["battery", "glider"]));
    let errors = finding["embedding"]["errors"].as_array().unwrap();
    let good: Vec<bool> = errors.iter().map(|tried| tried[1].as_f64().unwrap() <= 0.01).collect();
    assert_eq!(good.iter().position(|&good| good), Some(errors.len() - 1), "{errors:?}");
}

#[test]
fn twenty_modules_fit_in_one_run() {
    let ring = Ring::new(20, 1, 1500);
    for design in [Design::Auto, Design::Fractional] {
        let recording = ring.record(&Settings { design, block: 5, ..Settings::default() }, &[3, 4, 17]);
        let mut options = Options::default();
        (options.wiring, options.sizes) = (Some(ring.wiring()), 1..=1);
        let findings = recording.detect(&options).findings;
        assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding.faulty)), [&recording.truth; 3], "{design}");
    }
}

#[test]
fn a_run_and_its_inverse_share_one_reference() {
    let plant = Plant::process();
    let schedule = Schedule::draw(&Settings::default(), &plant.suspects(), plant.steps()).unwrap();
    let run = |schedule| plant.switched(&schedule, [0.0, 0.01, 0.0, 0.01], ReplayKind::OneStep);
    let ([inverse, first], reference) = ([schedule.inverse(), schedule].map(run), plant.reference());
    let named = |table| Named { name: "table", table };
    let tables = Tables {
        switched: vec![named(&first.0), named(&inverse.0)],
        reference: vec![named(&reference)],
        replay: vec![named(&first.1), named(&inverse.1)],
    };
    let mut options = Options::default();
    options.wiring = Some(plant.wiring());
    let findings = detect::detect(&tables, &options).unwrap().findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding.faulty)), [&["heater", "valve"]; 3]);
}

#[test]
fn columns_that_name_no_module_are_judged_together() {
    let mut recording = small_ring();
    for table in [&mut recording.reference, &mut recording.switched, &mut recording.replay] {
        table.columns[2..8].iter_mut().for_each(|column| column.header.name = column.name().replace('.', "_"));
    }
    let findings = recording.detect(&Options::default()).findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding.faulty)), [&["m01"]; 2]);
}

#[test]
fn dmdc_and_the_corrections_recover_a_linear_system() {
    let schedule = Schedule::draw(&Settings::default(), &["a".into()], 2000).unwrap();
    let simulate = |switched: bool| {
        let push: Vec<f64> = (0..=2000u32).map(|row| f64::from(row * row).sin()).collect();
        let mut state = vec![0.0];
        for row in 1..=2000 {
            let decay = if switched && schedule.at_row(row)[0] { 0.7 } else { 0.5 };
            state.push(decay * state[row - 1] + push[row - 1]);
        }
        let time = Column::real("time", (0..=2000).map(f64::from).collect());
        let mut columns = vec![time, Column::real("inputs.push", push), Column::real("a.x", state)];
        columns.extend(switch_columns(&schedule, 2001).filter(|_| switched));
        Table { columns, ..Table::default() }
    };
    let (reference, switched) = (simulate(false), simulate(true));
    let named = |table| vec![Named { name: "table", table }];
    let tables = Tables { switched: named(&switched), reference: named(&reference), replay: Vec::new() };
    let finding = serde_json::to_value(&detect::detect(&tables, &Options::default()).unwrap().findings[0]).unwrap();
    let expected = [
        ("/dmdc/a/values/0/0", 0.5),
        ("/dmdc/spectral_radius", 0.5),
        ("/dmdc/predictions/0/r_squared", 1.0),
        ("/matrices/1/values/0/0", 0.2),
        ("/ranking/0/spectral_radii/1", 0.7),
    ];
    for (place, value) in expected {
        crate::support::assert_close(finding.pointer(place).unwrap().as_f64().unwrap(), value, 2e-3);
    }
}
