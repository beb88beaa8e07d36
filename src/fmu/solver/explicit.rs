//! The explicit Runge-Kutta pair of Dormand and Prince, of orders 5 and 4.

use itertools::izip;

use super::{Step, StepResult, System, largest};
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

/// The work of one step: six evaluations, and the sums of their results.
pub const STEP_WORK: f64 = 7.5;

#[derive(Clone)]
pub struct DormandPrince {
    rates: [Vec<f64>; 7],
    scratch: Vec<f64>,
    /// The inverse of the shortest time constant, as far as the last steps have shown it.
    pub fastest_rate: f64,
}

impl DormandPrince {
    pub fn new(size: usize) -> Self {
        Self { rates: std::array::from_fn(|_| vec![0.0; size]), scratch: vec![0.0; size], fastest_rate: 0.0 }
    }

    pub fn attempt(&mut self, system: &mut System, step: &mut Step) -> Result<StepResult, ModelError> {
        system.work += STEP_WORK - 6.0;
        self.rates[0].copy_from_slice(&step.start_rates);
        for (stage, (node, weights)) in NODES.into_iter().zip(STAGES).enumerate() {
            std::mem::swap(&mut self.scratch, &mut step.end);
            weigh(&mut step.end, &self.rates, weights, step.length);
            step.end.iter_mut().zip(&step.start).for_each(|(end, start)| *end += start);
            if !system.evaluate(step.time_at(node), &step.end, &mut self.rates[stage + 1])? {
                return Ok(StepResult::UNDEFINED);
            }
        }
        // The last two stages are at one time, so their quotient estimates the fastest rate.
        let distance = |a: &[f64], b: &[f64]| largest(izip!(a, b, &step.floors).map(|(a, b, floor)| (a - b) / floor));
        let fastest = distance(&self.rates[6], &self.rates[5]) / distance(&step.end, &self.scratch);
        // A peak fades slowly, since steps that hop across a narrow stiff region see it only now and then.
        let faded = if step.continues { 0.7 * self.fastest_rate } else { 0.0 };
        self.fastest_rate = if fastest.is_finite() { fastest.max(faded) } else { faded };
        weigh(&mut self.scratch, &self.rates, &ERROR, step.length);
        let result = StepResult::of(step.size_of(&self.scratch), 5.0);
        if result.is_accepted {
            step.end_rates.copy_from_slice(&self.rates[6]);
            let [first, second, third] = &mut step.bow;
            let chords = step.end.iter().zip(&step.start).map(|(end, start)| end - start);
            for (first, second, chord, at_start, at_end) in izip!(first, second, chords, &self.rates[0], &self.rates[6])
            {
                *first = step.length * at_start - chord;
                *second = chord - step.length * at_end - *first;
            }
            weigh(third, &self.rates, &BOW, step.length);
        }
        Ok(result)
    }
}

fn weigh(sum: &mut [f64], rates: &[Vec<f64>], weights: &[f64], length: f64) {
    sum.fill(0.0);
    for (rates, weight) in rates.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
        let factor = length * weight;
        sum.iter_mut().zip(rates).for_each(|(sum, rate)| *sum += factor * rate);
    }
}
