//! The implicit three-stage Radau IIA method, after Hairer and Wanner.
//!
//! Newton's method runs in the eigenbasis of the method's matrix, where the three stages part into one real and one
//! complex system. It solves the true equations, so a poor Jacobian only makes it take longer.

use itertools::izip;

use super::factors::{Complex, Factors};
use super::jacobian::Point;
use super::linearization::{Linearization, Newton};
use super::{Step, StepResult, System};
use crate::fmu::ModelError;

const ROOT_6: f64 = 2.449_489_742_783_178;
const NODES: [f64; 3] = [(4.0 - ROOT_6) / 10.0, (4.0 + ROOT_6) / 10.0, 1.0];
const ERROR: [f64; 3] = [(-13.0 - 7.0 * ROOT_6) / 3.0, (-13.0 + 7.0 * ROOT_6) / 3.0, -1.0 / 3.0];
/// The slope at the end of the cubic through the stages, over a step of length 1.
const END_SLOPE: [f64; 3] = [(-3.0 + 8.0 * ROOT_6) / 3.0, (-3.0 - 8.0 * ROOT_6) / 3.0, 5.0];
/// The eigenvalues of the inverse of the method's matrix, its eigenvectors, and their inverse.
const REAL: f64 = 3.637_834_252_744_496;
const COMPLEX: Complex = Complex::new(2.681_082_873_627_752, -3.050_430_199_247_411);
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

/// In what is not stiff, the true error is below this share of the estimate for any step that follows it accurately.
const SMOOTH_SHARE: f64 = 0.02;
const MAX_ITERATIONS: usize = 7;
/// Newton's method stops at this share of the tolerance.
const NEWTON_TOLERANCE: f64 = 0.01;

#[derive(Clone)]
pub struct Radau {
    /// The length of the last accepted step, whose polynomial gives the next one's first guess.
    last_length: f64,
    last_chord: Vec<f64>,
    /// The stages, less the states at the start of the step.
    stages: [Vec<f64>; 3],
    rates: [Vec<f64>; 3],
    real: Vec<f64>,
    complex: Vec<Complex>,
}

impl Radau {
    pub fn new(size: usize) -> Self {
        let zeros = || vec![0.0; size];
        let [stages, rates] = [(); 2].map(|()| [zeros(), zeros(), zeros()]);
        let complex = vec![Complex::default(); size];
        Self { last_length: 0.0, last_chord: zeros(), stages, rates, real: zeros(), complex }
    }

    pub fn attempt(
        &mut self,
        system: &mut System,
        step: &mut Step,
        linearization: &mut Linearization,
    ) -> Result<StepResult, ModelError> {
        let factors = loop {
            let factors = linearization.factors(system, step, (REAL, COMPLEX))?;
            let work_before = system.work;
            let iterations = self.iterate(system, step, &factors, &mut linearization.newton)?;
            linearization.record(step, iterations, system.work - work_before);
            match iterations {
                Some(_) => break factors,
                None if linearization.is_spent(step) => {}
                None => return Ok(StepResult { is_accepted: false, factor: 0.4 }),
            }
        };
        let result = StepResult::of(self.error(system, step, &factors), 5.0);
        if result.is_accepted {
            self.keep_polynomial(step);
        }
        Ok(result)
    }

    /// The error of the step in tolerances.
    ///
    /// The usual estimate is that of a method of order 3. It is about right for the stiff part of the solution, which
    /// two products with `1 - shift / (shift - Jacobian)` leave, and far too large for the rest.
    fn error(&mut self, system: &mut System, step: &Step, factors: &Factors) -> f64 {
        let inverse = step.length.recip();
        for (error, rate, stages) in izip!(&mut self.real, &step.start_rates, triples(&self.stages)) {
            *error = rate + dot(ERROR, stages) * inverse;
        }
        factors.solve_real(system, &mut self.real);
        let whole = step.size_of(&self.real);
        let (mut stiff, smooth) = (whole, SMOOTH_SHARE * whole);
        for _ in 0..2 {
            // A smaller estimate would change nothing.
            if stiff <= smooth.max(1e-5) || smooth > 1.0 || stiff.is_nan() {
                break;
            }
            let solved = &mut self.rates[0];
            solved.copy_from_slice(&self.real);
            factors.solve_real(system, solved);
            self.real.iter_mut().zip(solved).for_each(|(error, solved)| *error -= REAL * inverse * *solved);
            stiff = step.size_of(&self.real);
        }
        if smooth > stiff { smooth } else { stiff }
    }

    fn guess(&mut self, system: &mut System, step: &Step, factors: &Factors) {
        if !step.continues {
            // The rates at the start stand in for those of the stages, which saves three evaluations.
            self.stages.iter_mut().for_each(|stage| stage.fill(0.0));
            self.rates.iter_mut().for_each(|rates| rates.copy_from_slice(&step.start_rates));
            self.correct(system, step, factors);
            return;
        }
        for (stage, node) in self.stages.iter_mut().zip(NODES) {
            let beyond = node * step.length / self.last_length;
            for (stage, chord, first, second) in izip!(stage, &self.last_chord, &step.bow[0], &step.bow[1]) {
                *stage = beyond * (chord - (1.0 + beyond) * (first + (1.0 + beyond) * second));
            }
        }
    }

    /// Solves for the stages and the end of the step, and gives the number of iterations if they converge.
    fn iterate(
        &mut self,
        system: &mut System,
        step: &mut Step,
        factors: &Factors,
        Newton { contraction, caution }: &mut Newton,
    ) -> Result<Option<usize>, ModelError> {
        let tolerance = (NEWTON_TOLERANCE / *caution).max(10.0 * f64::EPSILON / step.tolerance);
        *caution = (0.9 * *caution).max(1.0);
        let mut last_size = None;
        // An old measurement counts for less with each step.
        *contraction = if *contraction < 0.9 { contraction.max(f64::EPSILON).powf(0.8) } else { 0.9 };
        self.guess(system, step, factors);
        if !self.evaluate(system, step, 2)? {
            return Ok(None);
        }
        for iteration in 1..=MAX_ITERATIONS {
            if !(self.evaluate(system, step, 0)? && self.evaluate(system, step, 1)?) {
                break;
            }
            let size = self.correct(system, step, factors);
            *contraction = last_size.replace(size).map_or(*contraction, |last| size / last);
            let is_contracting = *contraction < 1.0;
            let is_close =
                size < 0.1 * tolerance || is_contracting && size * *contraction < tolerance * (1.0 - *contraction);
            if !(is_close || is_contracting) || !self.evaluate(system, step, 2)? {
                break;
            }
            if is_close && self.holds_at_end(system, step, factors, 3.0 * tolerance, caution)? {
                step.end_rates.copy_from_slice(&self.rates[2]);
                return Ok(Some(iteration));
            }
        }
        Ok(None)
    }

    /// Leaves the stage's states in the end of the step.
    fn evaluate(&mut self, system: &mut System, step: &mut Step, stage: usize) -> Result<bool, ModelError> {
        izip!(&mut step.end, &step.start, &self.stages[stage]).for_each(|(end, start, stage)| *end = start + stage);
        system.evaluate(step.time_at(NODES[stage]), &step.end, &mut self.rates[stage])
    }

    /// One Newton correction of the stages. Gives its size in tolerances.
    fn correct(&mut self, system: &mut System, step: &Step, factors: &Factors) -> f64 {
        let (real_shift, complex_shift) = (REAL / step.length, COMPLEX / step.length);
        let rows = izip!(&mut self.real, &mut self.complex, triples(&self.rates), triples(&self.stages));
        for (real, complex, rates, stages) in rows {
            let [rate, stage] = [product(TO_EIGENBASIS, rates), product(TO_EIGENBASIS, stages)];
            *real = rate[0] - real_shift * stage[0];
            *complex = Complex::new(rate[1], rate[2]) - complex_shift * Complex::new(stage[1], stage[2]);
        }
        factors.solve_real(system, &mut self.real);
        factors.solve_complex(system, &mut self.complex);
        let [first, second, third] = &mut self.stages;
        for (first, second, third, real, complex) in izip!(first, second, third, &mut self.real, &self.complex) {
            let change = product(FROM_EIGENBASIS, [*real, complex.re, complex.im]);
            (*first, *second, *third) = (*first + change[0], *second + change[1], *third + change[2]);
            *real = (change[0].abs() + change[1].abs() + change[2].abs()) / 3.0;
        }
        step.size_of(&self.real)
    }

    /// Whether the stages satisfy the equations at the end of the step, within this share of the tolerance.
    ///
    /// Small corrections do not prove that. A Jacobian that is far too large makes them small too, and would hold
    /// states still that should move. So wherever the Jacobian excuses a large residual, it is tested.
    fn holds_at_end(
        &mut self,
        system: &mut System,
        step: &Step,
        factors: &Factors,
        share: f64,
        caution: &mut f64,
    ) -> Result<bool, ModelError> {
        let inverse = step.length.recip();
        for (residual, rate, stages) in izip!(&mut self.real, &self.rates[2], triples(&self.stages)) {
            *residual = rate - dot(END_SLOPE, stages) * inverse;
        }
        if step.size_of(&self.real) * step.length / REAL <= share {
            return Ok(true);
        }
        factors.solve_real(system, &mut self.real);
        let size = step.size_of(&self.real);
        if !(f64::MIN_POSITIVE..share).contains(&size) {
            return Ok(false);
        }
        let enlargement = factors.jacobian.nudge / (size * step.tolerance);
        self.real.iter_mut().for_each(|correction| *correction *= enlargement);
        let end = Point { time: step.end_time, states: &step.end, rates: &self.rates[2], step };
        let probe = end.probe(system, &self.real, enlargement * step.tolerance)?;
        let fits = probe.is_some_and(|probe| factors.jacobian.misfit(system, &probe) < 0.3);
        if !fits {
            *caution = (10.0 * *caution).min(step.tolerance / 1e-9).max(1.0);
        }
        Ok(fits)
    }

    /// The cubic through the start of the step and its three stages.
    fn keep_polynomial(&mut self, step: &mut Step) {
        self.last_length = step.length;
        self.last_chord.copy_from_slice(&self.stages[2]);
        let [constant, linear, quadratic] = &mut step.bow;
        let weights = [0, 1].map(|k| (NODES[k].recip(), (1.0 - NODES[k]).recip()));
        for (constant, linear, stages) in izip!(constant, linear, triples(&self.stages)) {
            let bow = |k: usize| (stages[k] * weights[k].0 - stages[2]) * weights[k].1;
            *linear = (bow(1) - bow(0)) * (NODES[1] - NODES[0]).recip();
            *constant = bow(0) - NODES[0] * *linear;
        }
        quadratic.fill(0.0);
    }
}

fn triples([first, second, third]: &[Vec<f64>; 3]) -> impl Iterator<Item = [f64; 3]> {
    izip!(first, second, third).map(|(first, second, third)| [*first, *second, *third])
}

fn product(matrix: [[f64; 3]; 3], vector: [f64; 3]) -> [f64; 3] {
    [dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)]
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
