use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};

use super::*;

type Curve<'a> = &'a dyn Fn(f64) -> f64;

/// Of a loop of two modules under Jacobi, in which the first signals are its own.
fn look(rows: u64, own: &[Curve], drivers: &[Curve]) -> Option<Seen> {
    let curves = [own, drivers].concat();
    let cells: Vec<f64> = (0..rows).flat_map(|row| curves.iter().map(move |curve| curve(row as f64))).collect();
    let [quick, full] = [Watch::add_own, Watch::add].map(|add| {
        let mut watch = Watch::new((0..curves.len()).map(|cell| (cell, Kind::Real, cell >= own.len())), 2, rows);
        cells.chunks(7 * curves.len()).for_each(|cells| add(&mut watch, cells, curves.len()));
        watch.finding().map(|(_, seen)| seen)
    });
    assert!(quick.is_some() || full.is_none(), "the first reading has missed {full:?}");
    full
}

fn wave(row: f64, period: f64) -> f64 {
    (TAU * row / period + 0.4).sin()
}

#[test]
fn growth_and_lasting_swings_are_seen_in_any_unit() {
    for (factor, offset) in [(1.0, 0.0), (-1e-6, 0.0), (1.8, 459.67)] {
        let seen = |rows, curve: Curve| look(rows, &[&|row| factor * curve(row) + offset], &[]).unwrap();
        let growing = seen(31, &|row| 1.1_f64.powf(row) * wave(row, 10.0));
        assert!(growing.grows && growing.period.is_some_and(|period| (8..=11).contains(&period)), "{growing:?}");
        assert_eq!(seen(200, &|row| (-1.5_f64).powf(row)).period, Some(2));
        assert_eq!(seen(60, &|row| 1.3_f64.powf(row)), Seen { grows: true, period: None, row: 35 });
        let limited = seen(300, &|row| (1e-3 * (-1.5_f64).powf(row)).clamp(-1.0, 1.0));
        assert_eq!((limited.grows, limited.period), (false, Some(2)));
    }
}

#[test]
fn slow_fading_and_polynomial_curves_are_not() {
    let curves: [Curve; 5] = [
        &|row| 1.01_f64.powf(row) * wave(row, 60.0),
        &|row| 0.9_f64.powf(row) * wave(row, 6.0),
        &|row| row + 0.3 * wave(row, 4.0),
        &|row| row.powi(4),
        &|row| 1.0 + 1e-15 * wave(row, 4.0),
    ];
    for (curve, rows) in itertools::iproduct!(curves, [1, 2, 9, 20, 33, 60, 500]) {
        assert_eq!(look(rows, &[curve], &[]), None, "{rows}");
    }
}

#[test]
fn a_loop_that_is_switched_sampled_or_driven_is_not() {
    for period in [2.0, 3.0, 4.0, 10.0] {
        let ripple: Curve = &|row| wave(row, period) * (1.0 - 0.9_f64.powf(row));
        let pulses: Curve = &|row| if row % period < period / 2.0 { 400.0 - row / 20.0 } else { 0.0 };
        assert!(look(400, &[ripple], &[]).is_some());
        assert_eq!(look(400, &[ripple, pulses], &[]), None);
        assert_eq!(look(400, &[ripple], &[&|row| wave(row, period)]), None);
    }
    assert_eq!(look(400, &[&|row| (-1.02_f64).powf((row / 4.0).floor())], &[]), None);
    assert_eq!(look(60, &[&|row| 1.3_f64.powf(row)], &[&|row| 1.3_f64.powf(row + 1.0)]), None);
}

#[test]
fn noise_is_not() {
    for seed in 0..300 {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let noise: Vec<f64> = (0..if seed < 5 { 50_000 } else { 100 }).map(|_| random.random()).collect();
        assert_eq!(look(noise.len() as u64, &[&|row| noise[row as usize]], &[]), None, "{seed}");
    }
}
