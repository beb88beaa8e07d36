//! The explicit Runge-Kutta pair of Dormand and Prince, of orders 5 and 4.

use super::{Equations, Step, StepResult, Vector, evaluate};
use crate::fmu::ModelError;

const NODES: [f64; 6] = [0.2, 0.3, 0.8, 8.0 / 9.0, 1.0, 1.0];
const STAGES: [&[f64]; 6] = [
    &[0.2],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
    &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
const ERROR: [f64; 7] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0];
/// The fourth-order term of the solution within a step.
const BOW: [f64; 7] = [
    -12715105075.0 / 11282082432.0,
    0.0,
    87487479700.0 / 32700410799.0,
    -10690763975.0 / 1880347072.0,
    701980252875.0 / 199316789632.0,
    -1453857185.0 / 822651844.0,
    69997945.0 / 29380423.0,
];

/// The method is stable up to a step of about 3.3 times the fastest time constant. An accurate one is far shorter.
const NEAR_INSTABILITY: f64 = 1.5;
const STIFF_STEPS: usize = 30;

#[derive(Clone)]
pub struct DormandPrince {
    rates: [Vector; 7],
    scratch: Vector,
    /// Rises with each step that stability and not accuracy kept short, and falls with each other one.
    pub stiff_steps: usize,
}

impl DormandPrince {
    pub fn new(size: usize, stiff_steps: usize) -> Self {
        Self { rates: std::array::from_fn(|_| Vector::zeros(size)), scratch: Vector::zeros(size), stiff_steps }
    }

    pub fn end_rates(&self) -> &Vector {
        &self.rates[6]
    }

    /// Whether the problem has proved stiff.
    pub fn is_held_back(&self) -> bool {
        self.stiff_steps >= STIFF_STEPS
    }

    pub fn attempt(
        &mut self,
        equations: &mut impl Equations,
        step: &mut Step,
        is_last: bool,
    ) -> Result<StepResult, ModelError> {
        self.rates[0].copy_from(&step.start_rates);
        for (stage, (node, weights)) in NODES.into_iter().zip(STAGES).enumerate() {
            self.scratch.copy_from(&step.end);
            weigh(&mut step.end, &self.rates, weights, step.length);
            step.end += &step.start;
            let time = if node == 1.0 { step.end_time } else { step.time + node * step.length };
            if !evaluate(equations, time, &step.end, &mut self.rates[stage + 1])? {
                return Ok(StepResult::UNDEFINED);
            }
        }
        // The last two stages are at one time, so their quotient estimates the fastest rate of decay.
        let fastest = self.rates[6].metric_distance(&self.rates[5]) / step.end.metric_distance(&self.scratch);
        weigh(&mut self.scratch, &self.rates, &ERROR, step.length);
        let result = StepResult::of(step.size_of(&self.scratch), 5.0);
        if result.is_accepted {
            if !is_last {
                let is_stiff = fastest * step.length > NEAR_INSTABILITY;
                self.stiff_steps = if is_stiff { self.stiff_steps + 1 } else { self.stiff_steps.saturating_sub(1) };
            }
            for i in 0..step.end.len() {
                let chord = step.end[i] - step.start[i];
                step.bow[0][i] = step.length * self.rates[0][i] - chord;
                step.bow[1][i] = chord - step.length * self.rates[6][i] - step.bow[0][i];
            }
            weigh(&mut step.bow[2], &self.rates, &BOW, step.length);
        }
        Ok(result)
    }
}

fn weigh(sum: &mut Vector, rates: &[Vector], weights: &[f64], length: f64) {
    sum.fill(0.0);
    rates.iter().zip(weights).for_each(|(rates, weight)| sum.axpy(length * weight, rates, 1.0));
}
