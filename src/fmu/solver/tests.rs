use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::factors::{Complex, Factors};
use super::jacobian::Jacobian;
use super::pattern::Pattern;
use super::*;

const METHODS: [Method; 3] = [Method::Auto, Method::Explicit, Method::Stiff];

struct Counted<F>(F, usize);

impl<F: Fn(f64, &[f64]) -> Vec<f64>> Equations for Counted<F> {
    fn rates(&mut self, time: f64, states: &[f64], rates: &mut [f64]) -> Result<bool, ModelError> {
        self.1 += 1;
        rates.copy_from_slice(&self.0(time, states));
        Ok(true)
    }

    fn slopes(&mut self, _: f64, _: &[f64], _: &[f64], _: &mut [f64]) -> Result<bool, ModelError> {
        Ok(false)
    }
}

/// The states at `stop`, and the number of evaluations.
fn solve(
    method: Method,
    start: &[f64],
    stop: f64,
    rates: impl Fn(f64, &[f64]) -> Vec<f64>,
) -> Result<(Vec<f64>, usize), ModelError> {
    let (mut integrator, mut equations) = (Integrator::new(method, 1e-8, start.len(), None), Counted(rates, 0));
    let (mut time, mut states) = (0.0, start.to_vec());
    while time < stop {
        time = integrator.advance(&mut equations, time, &mut states, stop)?;
    }
    assert_eq!(time, stop);
    Ok((states, equations.1))
}

#[test]
fn an_oscillator_matches_its_solution_at_and_between_steps() {
    for method in METHODS {
        let mut equations = Counted(|_, x: &[f64]| vec![x[1], -x[0]], 0);
        let (mut integrator, mut time, mut states, mut between) =
            (Integrator::new(method, 1e-8, 2, None), 0.0, [0.0, 1.0], [0.0; 2]);
        while time < 10.0 {
            let end = integrator.advance(&mut equations, time, &mut states, 10.0).unwrap();
            let inside = 0.3 * time + 0.7 * end;
            integrator.interpolate(inside, &mut between);
            let within = if method == Method::Stiff { 5e-7 } else { 5e-8 };
            assert!((states[0] - end.sin()).abs() < 5e-8, "{method:?} at {end}");
            assert!((between[0] - inside.sin()).abs() < within, "{method:?} at {inside}");
            time = end;
        }
        assert_eq!(integrator.memory.choice.is_stiff, method == Method::Stiff);
    }
}

#[test]
fn robertsons_problem_is_found_stiff_and_solved_cheaply() {
    let reactions = |_, x: &[f64]| {
        let (first, third) = (-0.04 * x[0] + 1e4 * x[1] * x[2], 3e7 * x[1] * x[1]);
        vec![first, -first - third, third]
    };
    // SciPy's BDF at a tolerance of 1e-12.
    let expected = [0.715_827_068_72, 9.185_534_764_6e-6, 0.284_163_745_74];
    for method in [Method::Auto, Method::Stiff] {
        let (states, evaluations) = solve(method, &[1.0, 0.0, 0.0], 40.0, reactions).unwrap();
        assert!(
            states.iter().zip(expected).all(|(state, expected)| (state / expected - 1.0).abs() < 1e-6),
            "{states:?}"
        );
        assert!(evaluations < 3000, "{method:?} took {evaluations}");
    }
}

#[test]
fn a_very_stiff_forced_problem_follows_its_slow_solution() {
    let rates = |time: f64, x: &[f64]| vec![-1e9 * (x[0] - time.cos()) - time.sin()];
    let (states, evaluations) = solve(Method::Auto, &[0.0], 10.0, rates).unwrap();
    assert!((states[0] - 10_f64.cos()).abs() < 1e-7 && evaluations < 5000, "{states:?} took {evaluations}");
}

#[test]
fn a_step_into_undefined_states_is_retried_shorter() {
    for method in METHODS {
        let (states, _) = solve(method, &[1.0], 1.99, |_, x| vec![-x[0].sqrt()]).unwrap();
        assert!((states[0] - 0.005_f64.powi(2)).abs() < 1e-8, "{method:?}: {states:?}");
    }
}

#[test]
fn a_solution_that_blows_up_is_an_error_at_its_pole() {
    for method in METHODS {
        let outcome = solve(method, &[1.0], 2.0, |_, x| vec![x[0] * x[0]]);
        assert!(matches!(outcome, Err(ModelError::Stuck { time, .. }) if (time - 1.0).abs() < 1e-5), "{outcome:?}");
    }
}

/// From the number of the row, the time and the states.
type RowRates<'a> = dyn Fn(u32, f64, &[f64]) -> Vec<f64> + 'a;

/// Restarts at each of `rows` tenths of a second, as a run does.
fn run(integrator: &mut Integrator, states: &mut [f64], rows: std::ops::Range<u32>, rates: &RowRates) {
    for row in rows {
        let (mut time, end) = (f64::from(row) / 10.0, f64::from(row + 1) / 10.0);
        integrator.restart();
        while time < end {
            time =
                integrator.advance(&mut Counted(|time, x: &[f64]| rates(row, time, x), 0), time, states, end).unwrap();
        }
    }
}

/// Conduction along a rod, whose one end gets warmer with each row. Its heat capacity grows with the temperature.
fn rod(coupling: f64) -> impl Fn(u32, f64, &[f64]) -> Vec<f64> {
    move |row, _, x| {
        let flow = |i: usize| if i == 0 { 1.0 + 0.01 * f64::from(row) } else { x[i - 1] } - x[i];
        let net = |i: usize| flow(i) - if i + 1 < x.len() { flow(i + 1) } else { 0.0 };
        (0..x.len()).map(|i| coupling * net(i) / (1.0 + x[i] * x[i])).collect()
    }
}

fn neighbours(size: usize) -> Vec<Vec<usize>> {
    (0..size).map(|i| (i.saturating_sub(1)..size.min(i + 2)).collect()).collect()
}

#[test]
fn the_work_does_not_grow_with_the_states_of_a_sparse_system() {
    let [small, large] = [40, 400].map(|size| {
        let mut integrator = Integrator::new(Method::Auto, 1e-5, size, Some(&neighbours(size)));
        run(&mut integrator, &mut vec![0.0; size], 0..3, &rod(1e4));
        integrator.memory.work
    });
    assert!(large < 1.5 * small && small < 5000.0, "{small} and {large}");
}

#[test]
fn auto_never_works_much_more_than_the_better_method() {
    let clutch = |row: u32, time: f64, x: &[f64]| {
        let grip = if row.is_multiple_of(10) { 3e4 } else { 0.0 };
        vec![grip * (x[1] - x[0]) + (30.0 * time).cos(), grip * (x[0] - x[1]), 200.0 * x[3] + 1.0, -200.0 * x[2]]
    };
    let dense = |row: u32, _, x: &[f64]| {
        let mean = x.iter().sum::<f64>() / x.len() as f64;
        (0..x.len()).map(|i| 3.0 * i as f64 * (mean - x[i]) + f64::from(row % 3) - x[i].powi(3)).collect()
    };
    let (slow, middling, fast) = (rod(1.0), rod(300.0), rod(1e4));
    let problems: [(usize, &RowRates); 5] = [(8, &slow), (8, &middling), (8, &fast), (4, &clutch), (40, &dense)];
    for (size, rates) in problems {
        let [auto, explicit, stiff] = METHODS.map(|method| {
            let (mut integrator, mut states) = (Integrator::new(method, 1e-6, size, None), vec![0.0; size]);
            run(&mut integrator, &mut states, 0..30, rates);
            (integrator.memory.work, states[0])
        });
        assert!(auto.0 < 1.5 * explicit.0.min(stiff.0), "{auto:?}, {explicit:?} and {stiff:?}");
        assert!(
            (auto.1 - explicit.1).abs().max((stiff.1 - explicit.1).abs()) < 2e-5,
            "{auto:?}, {explicit:?}, {stiff:?}"
        );
    }
}

#[test]
fn a_state_moves_again_once_its_stiffness_is_gone() {
    // At a restart, and within a row. The second state keeps Newton's corrections from being small all at once.
    for (release, grip) in [(0.5, 1e6), (0.5, 1e14), (0.537, 1e6), (0.537, 1e14)] {
        let rates = |row: u32, time: f64, x: &[f64]| {
            let is_held = if release == 0.5 { row < 5 } else { time < release };
            vec![if is_held { -grip * x[0] } else { 1.0 }, -1e3 * (x[1] - time.cos())]
        };
        let (mut integrator, mut states) = (Integrator::new(Method::Stiff, 1e-8, 2, None), [0.0, 1.0]);
        run(&mut integrator, &mut states, 0..10, &rates);
        assert!((states[0] - (1.0 - release)).abs() < 1e-6, "{states:?} after {grip} until {release}");
    }
}

#[test]
fn wrong_dependencies_cost_work_and_never_accuracy() {
    let size = 12;
    let outcome = |method, tolerance, dependencies: Option<&[Vec<usize>]>| {
        let (mut integrator, mut states) = (Integrator::new(method, tolerance, size, dependencies), vec![0.0; size]);
        run(&mut integrator, &mut states, 0..2, &rod(1e3));
        (states, integrator.memory.work)
    };
    let (expected, work) = (outcome(Method::Explicit, 1e-11, None).0, outcome(Method::Stiff, 1e-6, None).1);
    for seed in 0..10 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut declared = neighbours(size);
        declared
            .iter_mut()
            .flatten()
            .for_each(|state| *state = if random.random_bool(0.3) { random.random_range(0..size) } else { *state });
        let (states, misled) = outcome(Method::Stiff, 1e-6, Some(&declared));
        assert!(states.iter().zip(&expected).all(|(state, expected)| (state - expected).abs() < 1e-6), "seed {seed}");
        assert!(misled < 2.0 * work, "seed {seed}: {misled} and {work}");
    }
}

#[test]
fn wrong_dependencies_are_also_mended_at_the_edge_of_where_the_equations_are_defined() {
    let (size, conduction) = (12, rod(1e5));
    let rates = |row: u32, time: f64, x: &[f64]| {
        [conduction(row, time, &x[..size - 1]), vec![if x[size - 1] > 1.0 { f64::NAN } else { 0.0 }]].concat()
    };
    let [right, wrong] = [neighbours(size), vec![Vec::new(); size]].map(|declared| {
        let (mut integrator, mut states) = (Integrator::new(Method::Stiff, 1e-6, size, Some(&declared)), [0.0; 12]);
        states[size - 1] = 1.0;
        run(&mut integrator, &mut states, 0..2, &rates);
        assert!((states[0] - 1.01).abs() < 1e-6, "{states:?}");
        integrator.memory.work
    });
    assert!(wrong < 2.0 * right, "{wrong} and {right}");
}

#[test]
fn states_at_rest_do_not_loosen_the_tolerance_of_the_others() {
    let decay = |_, x: &[f64]| x.iter().map(|x| -x).collect();
    let mut many = vec![0.0; 100];
    many[0] = 1.0;
    let [alone, among] = [&many[..1], &many].map(|start| solve(Method::Explicit, start, 3.0, decay).unwrap().0[0]);
    assert_eq!(alone, among);
}

#[test]
fn a_memory_that_was_written_out_goes_on_to_the_same_bits() {
    for coupling in [300.0, 1e4] {
        let fresh = || Integrator::new(Method::Auto, 1e-6, 30, None);
        let (mut plain, mut resumed, mut states) = (fresh(), fresh(), [[0.0; 30]; 2]);
        for row in 0..8 {
            run(&mut plain, &mut states[0], row..row + 1, &rod(coupling));
            run(&mut resumed, &mut states[1], row..row + 1, &rod(coupling));
            let written = postcard::to_stdvec(&resumed.memory()).unwrap();
            resumed = fresh();
            resumed.recall(&postcard::from_bytes(&written).unwrap());
            assert_eq!((states[0], plain.memory.work), (states[1], resumed.memory.work));
        }
    }
}

#[test]
fn a_step_that_is_taken_again_is_right_where_its_polynomial_was_not() {
    let rates = |time: f64, x: &[f64]| vec![-1e9 * (x[0] - time.cos()) - time.sin()];
    let (mut integrator, mut equations) = (Integrator::new(Method::Stiff, 1e-8, 1, None), Counted(rates, 0));
    let (mut before, mut time, mut states) = (0.0, 0.0, [1.0]);
    while time - before < 0.5 {
        (before, time) = (time, integrator.advance(&mut equations, time, &mut states, 10.0).unwrap());
    }
    let inside = before.midpoint(time);
    integrator.interpolate(inside, &mut states);
    assert!((states[0] - inside.cos()).abs() > 1e-6);
    assert_eq!(integrator.advance_again(&mut equations, &mut states, inside), Ok(Some(inside)));
    assert!((states[0] - inside.cos()).abs() < 1e-8, "{states:?}");
}

#[test]
fn factors_solve_their_systems_also_where_the_diagonal_vanishes() {
    for seed in 0..40 {
        let (mut random, size) = (ChaCha8Rng::seed_from_u64(seed), if seed < 30 { 40 } else { 3 });
        let columns = (0..size).map(|i| vec![(i + 1) % size, (i + size - 1) % size, random.random_range(0..size)]);
        let pattern = Pattern::new(columns.collect()).unwrap();
        assert_eq!(pattern.order.is_some(), size > 3);
        let mut values: Vec<f64> = pattern.rows.iter().map(|_| random.random_range(-1.0..1.0)).collect();
        for column in (0..size).step_by(3) {
            pattern.places(column).filter(|place| pattern.rows[*place] == column).for_each(|place| values[place] = 2.0);
        }
        let jacobian = std::sync::Arc::new(Jacobian { pattern: pattern.into(), values, nudge: 0.0 });
        let shifts = [Complex::new(2.0, 0.0), Complex::new(2.0, -1e-12)];
        let factors = Factors::new(jacobian.clone(), 2.0, shifts[1]);
        let system = &mut System { equations: &mut Counted(|_, _: &[f64]| Vec::new(), 0), work: 0.0 };
        let (mut real, mut complex) = (vec![1.0; size], vec![Complex::new(1.0, 0.0); size]);
        factors.solve_real(system, &mut real);
        factors.solve_complex(system, &mut complex);
        for (shift, solution) in shifts.into_iter().zip([real.into_iter().map(Complex::from).collect(), complex]) {
            let mut products: Vec<Complex> = solution.iter().map(|entry| shift * entry).collect();
            for (column, entry) in solution.iter().enumerate() {
                jacobian.column(column).for_each(|(row, value)| products[row] -= value * entry);
            }
            assert!(products.iter().all(|product| (product - 1.0).norm() < 1e-7), "seed {seed}: {products:?}");
        }
    }
}
