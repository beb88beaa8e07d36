//! The implicit three-stage Radau IIA method, after Hairer and Wanner.
//!
//! Newton's method runs in the eigenbasis of the method's matrix, where the three stages part into one real and one
//! complex system. The Jacobian and the factorisations are kept for as long as they serve.

use std::sync::Arc;

use nalgebra::{Complex, DMatrix, DVector, Dyn, LU};
use serde::{Deserialize, Serialize};

use super::{Equations, Step, StepResult, Vector, evaluate};
use crate::fmu::ModelError;

const ROOT_6: f64 = 2.449_489_742_783_178;
const NODES: [f64; 3] = [(4.0 - ROOT_6) / 10.0, (4.0 + ROOT_6) / 10.0, 1.0];
const ERROR: [f64; 3] = [(-13.0 - 7.0 * ROOT_6) / 3.0, (-13.0 + 7.0 * ROOT_6) / 3.0, -1.0 / 3.0];
/// The eigenvalues of the inverse of the method's matrix, its eigenvectors, and their inverse.
const REAL: f64 = 3.637_834_252_744_496;
const COMPLEX: Complex<f64> = Complex::new(2.681_082_873_627_752, -3.050_430_199_247_411);
const FROM_EIGENBASIS: [[f64; 3]; 3] = [
    [0.094_438_762_488_975_24, -0.141_255_295_020_954_2, 0.030_029_194_105_147_42],
    [0.250_213_122_965_333_3, 0.204_129_352_293_799_9, -0.382_942_112_757_261_9],
    [1.0, 1.0, 0.0],
];
const TO_EIGENBASIS: [[f64; 3]; 3] = [
    [4.178_718_591_551_904, 0.327_682_820_761_062_4, 0.523_376_445_499_449_5],
    [-4.178_718_591_551_904, -0.327_682_820_761_062_4, 0.476_623_554_500_550_4],
    [0.502_872_634_945_786_8, -2.571_926_949_855_605, 0.596_039_204_828_224_9],
];

const MAX_ITERATIONS: usize = 7;
/// Newton's method stops at this share of the tolerance.
const NEWTON_TOLERANCE: f64 = 0.01;

struct Factors {
    length: f64,
    real: LU<f64, Dyn, Dyn>,
    complex: LU<Complex<f64>, Dyn, Dyn>,
}

impl Factors {
    fn new(jacobian: &DMatrix<f64>, length: f64) -> Self {
        let mut real = -jacobian;
        let mut complex = real.map(|entry| Complex::new(entry, 0.0));
        for i in 0..real.nrows() {
            real[(i, i)] += REAL / length;
            complex[(i, i)] += COMPLEX / length;
        }
        Self { length, real: real.lu(), complex: complex.lu() }
    }
}

/// A Jacobian, the time at which it was taken, and the length of step that it is factorised for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linearization(Vec<f64>, f64, f64);

#[derive(Clone)]
pub struct Radau {
    /// The Jacobian, and the time at which it was taken.
    jacobian: Option<(Arc<DMatrix<f64>>, f64)>,
    factors: Option<Arc<Factors>>,
    /// The length of the last accepted step, whose polynomial gives the next one's first guess.
    last_length: f64,
    last_chord: Vector,
    /// The stages, less the states at the start of the step.
    stages: [Vector; 3],
    rates: [Vector; 3],
    real: Vector,
    complex: DVector<Complex<f64>>,
}

impl Radau {
    pub fn linearization(&self) -> Option<Linearization> {
        let (jacobian, time) = self.jacobian.as_ref()?;
        Some(Linearization(jacobian.as_slice().into(), *time, self.factors.as_ref()?.length))
    }

    pub fn new(size: usize, linearization: Option<&Linearization>) -> Self {
        let (jacobian, factors) = linearization
            .map(|Linearization(entries, time, length)| {
                let jacobian = DMatrix::from_column_slice(size, size, entries);
                let factors = Arc::new(Factors::new(&jacobian, *length));
                ((Arc::new(jacobian), *time), factors)
            })
            .unzip();
        let zeros = || Vector::zeros(size);
        let [stages, rates] = [(); 2].map(|()| [zeros(), zeros(), zeros()]);
        let complex = DVector::zeros(size);
        Self { jacobian, factors, last_length: 0.0, last_chord: zeros(), stages, rates, real: zeros(), complex }
    }

    pub fn attempt(
        &mut self,
        equations: &mut impl Equations,
        step: &mut Step,
        continues: bool,
    ) -> Result<StepResult, ModelError> {
        let (factors, iterations) = loop {
            let factors = self.factorize(equations, step)?;
            self.guess(step, continues);
            match self.iterate(equations, step, &factors)? {
                Some(iterations) => break (factors, iterations),
                None if self.jacobian.as_ref().is_some_and(|(_, time)| *time != step.time) => self.jacobian = None,
                None => return Ok(StepResult { is_accepted: false, factor: 0.4 }),
            }
        };
        for i in 0..step.end.len() {
            step.end[i] = step.start[i] + self.stages[2][i];
            self.real[i] = step.start_rates[i] + dot(ERROR, column(&self.stages, i)) / step.length;
        }
        factors.real.solve_mut(&mut self.real);
        let mut result = StepResult::of(step.size_of(&self.real), 4.0);
        if result.is_accepted {
            self.keep_polynomial(step);
            if iterations > 4 {
                self.jacobian = None;
            } else if (1.0..1.3).contains(&result.factor) {
                // So little gain is not worth two factorisations.
                result.factor = 1.0;
            }
        }
        Ok(result)
    }

    fn factorize(&mut self, equations: &mut impl Equations, step: &mut Step) -> Result<Arc<Factors>, ModelError> {
        let jacobian = match (&self.jacobian, &self.factors) {
            (Some(_), Some(factors)) if (factors.length / step.length - 1.0).abs() < 1e-3 => return Ok(factors.clone()),
            (Some((jacobian, _)), _) => jacobian.clone(),
            (None, _) => Arc::new(self.differentiate(equations, step)?),
        };
        self.jacobian.get_or_insert((jacobian.clone(), step.time));
        Ok(self.factors.insert(Arc::new(Factors::new(&jacobian, step.length))).clone())
    }

    /// By forward differences, or backward ones at the edge of where the equations are defined.
    fn differentiate(&mut self, equations: &mut impl Equations, step: &Step) -> Result<DMatrix<f64>, ModelError> {
        let mut jacobian = DMatrix::zeros(step.start.len(), step.start.len());
        self.real.copy_from(&step.start);
        for (i, &state) in step.start.iter().enumerate() {
            let nudge = f64::EPSILON.sqrt() * state.abs().max(0.01 * step.nominals[i]);
            for nudged in [state + nudge, state - nudge] {
                self.real[i] = nudged;
                if evaluate(equations, step.time, &self.real, &mut self.rates[0])? {
                    jacobian.set_column(i, &((&self.rates[0] - &step.start_rates) / (nudged - state)));
                    break;
                }
            }
            self.real[i] = state;
        }
        Ok(jacobian)
    }

    fn guess(&mut self, step: &Step, continues: bool) {
        for (stage, node) in self.stages.iter_mut().zip(NODES) {
            let beyond = node * step.length / self.last_length;
            for (i, stage) in stage.iter_mut().enumerate() {
                let bow = step.bow[0][i] + (1.0 + beyond) * step.bow[1][i];
                *stage = if continues { beyond * (self.last_chord[i] - (1.0 + beyond) * bow) } else { 0.0 };
            }
        }
    }

    /// Solves for the stages, and gives the number of iterations if they converge.
    fn iterate(
        &mut self,
        equations: &mut impl Equations,
        step: &mut Step,
        factors: &Factors,
    ) -> Result<Option<usize>, ModelError> {
        let mut last_size = None;
        for iteration in 1..=MAX_ITERATIONS {
            for ((stage, rates), node) in self.stages.iter().zip(&mut self.rates).zip(NODES) {
                step.start.add_to(stage, &mut step.end);
                let time = if node == 1.0 { step.end_time } else { step.time + node * step.length };
                if !evaluate(equations, time, &step.end, rates)? {
                    return Ok(None);
                }
            }
            let size = self.correct(step, factors);
            let contraction = last_size.replace(size).map_or(0.9, |last| size / last);
            let remaining = size * contraction / (1.0 - contraction);
            if size < 0.1 * NEWTON_TOLERANCE || contraction < 1.0 && remaining < NEWTON_TOLERANCE {
                return Ok(Some(iteration));
            }
            if contraction >= 1.0 || size.is_nan() {
                break;
            }
        }
        Ok(None)
    }

    /// One Newton correction of the stages. Gives its size in tolerances.
    fn correct(&mut self, step: &Step, factors: &Factors) -> f64 {
        for i in 0..self.real.len() {
            let [rate, stage] =
                [&self.rates, &self.stages].map(|three| TO_EIGENBASIS.map(|row| dot(row, column(three, i))));
            self.real[i] = rate[0] - REAL / step.length * stage[0];
            self.complex[i] = Complex::new(rate[1], rate[2]) - COMPLEX / step.length * Complex::new(stage[1], stage[2]);
        }
        if !(factors.real.solve_mut(&mut self.real) && factors.complex.solve_mut(&mut self.complex)) {
            return f64::NAN;
        }
        let mut squares = 0.0;
        for ((stage, change), row) in self.stages.iter_mut().zip(&mut self.rates).zip(FROM_EIGENBASIS) {
            for i in 0..change.len() {
                change[i] = dot(row, [self.real[i], self.complex[i].re, self.complex[i].im]);
            }
            *stage += &*change;
            squares += step.size_of(change).powi(2);
        }
        (squares / 3.0).sqrt()
    }

    /// The cubic through the start of the step and its three stages.
    fn keep_polynomial(&mut self, step: &mut Step) {
        self.last_length = step.length;
        self.last_chord.copy_from(&self.stages[2]);
        for (i, chord) in self.last_chord.iter().enumerate() {
            let [first, second] = [0, 1].map(|k| (self.stages[k][i] / NODES[k] - chord) / (1.0 - NODES[k]));
            step.bow[1][i] = (second - first) / (NODES[1] - NODES[0]);
            step.bow[0][i] = first - NODES[0] * step.bow[1][i];
        }
        step.bow[2].fill(0.0);
    }
}

fn column(three: &[Vector; 3], i: usize) -> [f64; 3] {
    [three[0][i], three[1][i], three[2][i]]
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
