//! The nodes of which systems that switch are built. `node.c` has the same, operation for operation.

use super::network::{Node, STEP};

/// A lag, which can saturate, make solver errors, add seeded noise and round to a sensor's steps.
pub const LAG: f64 = 1.0;
/// On above `high`, and off below `low`.
pub const RELAY: f64 = 2.0;
/// A sampled PI controller, whose output comes one sample late.
pub const CONTROLLER: f64 = 3.0;
/// A valve that sticks until it is `quantum` away from its demand.
pub const VALVE: f64 = 4.0;
/// Divides its first input by a ratio that shifts with its second.
pub const GEARBOX: f64 = 5.0;
/// Counts how often its input rises above `high`.
pub const COUNTER: f64 = 6.0;
/// Lorenz's oscillator, driven by its input.
pub const OSCILLATOR: f64 = 7.0;
/// A relay whose outputs are 0.25 and 0.75.
pub const SELECTOR: f64 = 8.0;
/// Passes its first input on while its second is exactly 0.75, and else a fifth of it.
pub const PUMP: f64 = 9.0;
/// Keeps its input between `low` and `high`.
pub const LIMITER: f64 = 10.0;
/// Takes a root, and fails unless its input is between `low` and `high`.
pub const ROOT: f64 = 11.0;
/// A room with a thermostat and a compressor. It gives only whether that runs.
pub const CHILLER: f64 = 12.0;
/// Integrates its input.
pub const SUM: f64 = 13.0;

/// The share by which each binary of the node gets its constants wrong.
pub const BUILDS: [f64; 5] = [0.0, 1e-9, -1e-7, 1e-5, -1e-4];

/// SplitMix64 of two numbers, between -1 and 1.
fn scramble(first: u64, second: f64) -> f64 {
    let mut z = first.wrapping_add((second as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((z ^ z >> 31) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
}

impl Node {
    /// Takes one step, and gives the output.
    pub fn step_part(&self, [level, second, third]: &mut [f64; 3], row: usize, u: [f64; 3]) -> f64 {
        let skew = 1.0 + self.drift + BUILDS[self.build as usize];
        let x = self.gain * (skew * self.w0 * u[0] + self.w1 * u[1] + self.w2 * u[2] + self.bias);
        let limited = |value: f64| if self.high > self.low { value.clamp(self.low, self.high) } else { value };
        match self.part {
            LAG => {
                *level += self.rate * STEP * (limited(x) - *level);
                *level *= 1.0 + self.error * scramble(level.to_bits(), 1.0);
                let y = *level + self.hiss * scramble(row as u64, self.seed);
                return if self.quantum > 0.0 { (y / self.quantum).round() * self.quantum } else { y };
            }
            RELAY if x > self.high => *level = 1.0,
            RELAY if x < self.low => *level = 0.0,
            CONTROLLER if row.is_multiple_of(self.period as usize) => {
                *second = limited(*second + self.rate * self.period * STEP * x);
                (*level, *third) = (*third, limited(x + *second));
            }
            VALVE if (x - *level).abs() > self.quantum => *level = x,
            GEARBOX => {
                let speed = skew * u[1];
                *second +=
                    f64::from(speed > self.high * (*second + 1.0)) - f64::from(speed < self.high * *second - self.low);
                *level = x / (1.0 + 0.3 * *second);
            }
            COUNTER => {
                (*level, *second) = (*level + f64::from(x > self.high) * (1.0 - *second), f64::from(x > self.high))
            }
            OSCILLATOR => {
                for _ in 0..4 {
                    let (a, b, c) = (*level, *second, *third);
                    *level = a + 0.01 * (10.0 * (b - a));
                    *second = b + 0.01 * (a * (26.0 + x - c) - b);
                    *third = c + 0.01 * (a * b - 2.5 * c);
                }
            }
            SELECTOR if x > self.high => *level = 0.75,
            SELECTOR if x < self.low => *level = 0.25,
            PUMP => *level = if u[1] == 0.75 { x } else { 0.2 * x },
            LIMITER => *level = limited(x),
            ROOT => *level = if limited(u[0]) == u[0] { x.sqrt() } else { f64::NAN },
            CHILLER => {
                *second += STEP * (skew * x - 2.0 * *level - self.rate * *second);
                *level = if *second > self.high {
                    1.0
                } else if *second < self.low {
                    0.0
                } else {
                    *level
                };
            }
            SUM => *level += STEP * x,
            _ => {}
        }
        *level
    }
}
