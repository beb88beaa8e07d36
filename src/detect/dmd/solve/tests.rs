use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::absolutes::Design;
use super::*;
use crate::detect::dmd::fitter::{fit_absolutes, fit_squares};

const WIDTH: usize = 5;

/// Steps in the four cells of a pair. The last variable is the sum of the first two, but for `blur`.
fn random_parts(seed: u64, blur: f64) -> Vec<StepBatch> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut matrix = |rows, columns| Matrix::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0));
    let dynamics = matrix(WIDTH, 2);
    let part = |cell| {
        let mut before = matrix(30, WIDTH);
        let last = before.column(0) + before.column(1) + before.column(WIDTH - 1) * blur;
        before.set_column(WIDTH - 1, &last);
        let noise = matrix(30, 2).map(|value: f64| 0.3 * value.powi(5));
        StepBatch { cell, after: &before * (&dynamics + matrix(WIDTH, 2) * 0.05) + noise, before }
    };
    (0..4).map(part).collect()
}

fn moments_of(parts: &[StepBatch], terms: usize) -> Moments {
    let mut moments = vec![Moments::zeros(parts[0].before.ncols(), parts[0].after.ncols()); terms];
    for part in parts {
        terms_of(part.cell).for_each(|term| moments[term].add(part));
    }
    Moments::joined(&moments.iter().collect::<Vec<_>>())
}

/// One variable that is always 1, so that the coefficient estimates the targets' centre.
fn constant(targets: &[f64]) -> [StepBatch; 1] {
    let after = Matrix::from_column_slice(targets.len(), 1, targets);
    [StepBatch { cell: 0, before: Matrix::repeat(targets.len(), 1, 1.0), after }]
}

#[test]
fn the_fast_solvers_reach_clarabels_optimum_however_collinear_the_signals() {
    let penalties = penalties(4, WIDTH);
    for (seed, blur) in (0..12).zip([1.0, 1e-2, 1e-5, 0.0].into_iter().cycle()) {
        let parts = random_parts(seed, blur);
        let moments = moments_of(&parts, 4);
        let fast = squares::solve(&moments, &penalties).unwrap().score(&penalties);
        let exact = fit_squares(&moments, &penalties, true).unwrap().score(&penalties);
        assert!((fast / exact - 1.0).abs() <= TOLERANCE, "L2, seed {seed}: {fast} against {exact}");

        let design = Design::new(&parts, &penalties);
        assert!(design.solve(0).and(design.solve(1)).is_some(), "L1, seed {seed}: Clarabel had to take over");
        let [fast, exact] =
            [false, true].map(|exact| fit_absolutes(&design, &[0, 1], exact).unwrap().score(&penalties));
        assert!((fast / exact - 1.0).abs() <= TOLERANCE, "L1, seed {seed}: {fast} against {exact}");
    }
}

#[test]
fn l2_gives_the_shrunk_mean_and_l1_the_median() {
    let parts = constant(&[1.0, 2.0, 4.0, 8.0, 100.0]);
    for exact in [false, true] {
        // The slope of 10 Σ (y - a)² + 50 |a| is zero at the mean less 50 / (2 · 10 · 5).
        let mean = fit_squares(&moments_of(&parts, 1), &[50.0], exact).unwrap().coefficients[0];
        assert!((mean - 22.5).abs() < 1e-2, "{mean}");
        let median = fit_absolutes(&Design::new(&parts, &[0.01]), &[0], exact).unwrap();
        assert!((median.coefficients[0] - 4.0).abs() < 2e-2 && (median.residual() - 105.0).abs() < 2e-2);
    }
}

#[test]
fn the_residual_from_moments_equals_the_one_from_the_steps() {
    let parts = random_parts(1, 1.0);
    let solution = fit_squares(&moments_of(&parts, 4), &penalties(4, WIDTH), false).unwrap();
    let squares = |part: &StepBatch| {
        let sum: Matrix = terms_of(part.cell).map(|term| solution.coefficients.rows(term * WIDTH, WIDTH) * 1.0).sum();
        (&part.after - &part.before * sum).norm_squared()
    };
    assert!((parts.iter().map(squares).sum::<f64>() - solution.residual()).abs() < 1e-9);
}

#[test]
fn an_interaction_costs_more_than_a_correction_and_that_more_than_the_reference() {
    let [reference, first, second, both] = penalties(4, 1)[..] else { panic!("four terms") };
    assert!(reference < first && first == second && second < both);
}
