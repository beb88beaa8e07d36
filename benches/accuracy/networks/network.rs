//! A network of nonlinear nodes, and a simulator of it that shares no code with adioss. `node.c` is the node as an FMU.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const STEPS: usize = 200;
pub const STEP: f64 = 0.1;

macro_rules! node {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {
        /// The coefficients of one version of a node: a saturating first-order lag with three inputs.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Node { $($(#[$doc])* pub $name: f64),* }

        impl Node {
            /// In the order of the FMU's value references.
            pub fn parameters(&self) -> Vec<(&'static str, f64)> {
                vec![$((stringify!($name), self.$name)),*]
            }
        }
    };
}

node! {
    w0, w1, w2, bias, rate, gain, cross, offset, scale,
    /// Above this input, `slope` sets in.
    knee, slope,
    /// From this time, the gain is higher by the share `late`.
    onset, late,
    /// The share of the previous step's value in the output.
    delay,
    /// Added to and taken from the output on alternate steps.
    ripple,
    /// What the output gains per step, and what is taken off the summed inputs per step.
    ramp, unramp,
    /// From the time `noise_from`, uniform noise of this size enters.
    noise, noise_from,
    /// The second output, which other nodes can read.
    flag,
    /// What enters when all three flags that it reads are set, and when any is.
    all, any,
    /// If above zero, the node fails unless the first flag has this value.
    expects,
}

/// A node's two outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outputs {
    pub y: f64,
    pub flag: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Drive,
    Node(usize),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub inputs: Vec<Source>,
    pub flags: Vec<usize>,
    /// The reference, then the update.
    pub versions: [Node; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Formula {
    MeanOfProduct(usize, usize),
    Rms(usize),
    Max(usize),
    Final(usize),
    Ratio(usize, usize),
}

#[derive(Clone, Debug)]
pub struct Network {
    pub modules: Vec<Module>,
    /// Each scenario's input, by row.
    pub drives: Vec<Vec<f64>>,
    pub kpis: Vec<Formula>,
    /// Of every KPI, as a share of its value in W0.
    pub tolerance: f64,
}

/// Bit j is set when module j is updated.
pub type Bits = u32;

/// Every module's outputs, by row.
pub type Recording = Vec<Vec<Outputs>>;

/// A module that refused its inputs.
#[derive(Clone, Copy, Debug)]
pub struct Refusal(pub usize);

pub fn name(module: usize) -> String {
    format!("n{module:02}")
}

impl Formula {
    pub fn modules(self) -> Vec<usize> {
        match self {
            Self::MeanOfProduct(a, b) | Self::Ratio(a, b) => vec![a, b],
            Self::Rms(a) | Self::Max(a) | Self::Final(a) => vec![a],
        }
    }

    pub fn evaluate(self, y: impl Fn(usize, usize) -> f64) -> f64 {
        let integral = |f: &dyn Fn(usize) -> f64| (0..STEPS).map(|row| (f(row) + f(row + 1)) / 2.0 * STEP).sum::<f64>();
        let mean = |f: &dyn Fn(usize) -> f64| (0..=STEPS).map(f).sum::<f64>() / (STEPS + 1) as f64;
        match self {
            Self::MeanOfProduct(a, b) => mean(&|row| y(a, row) * y(b, row)),
            Self::Rms(a) => mean(&|row| y(a, row).powi(2)).sqrt(),
            Self::Max(a) => (0..=STEPS).map(|row| y(a, row)).fold(f64::MIN, f64::max),
            Self::Final(a) => y(a, STEPS),
            Self::Ratio(a, b) => integral(&|row| y(a, row)) / integral(&|row| y(b, row)),
        }
    }
}

impl Node {
    fn start(&self) -> Outputs {
        Outputs { y: self.scale * self.offset, flag: self.flag }
    }

    fn step(&self, state: &mut f64, row: usize, u: [f64; 3], flags: [f64; 3], random: f64) -> Option<Outputs> {
        if self.expects > 0.0 && flags[0] != self.expects {
            return None;
        }
        let time = row as f64 * STEP + STEP / 2.0;
        let sum = self.w0 * u[0] + self.w1 * u[1] + self.w2 * u[2] + self.bias - self.unramp * row as f64;
        let soft = sum / (1.0 + 0.5 * sum.abs());
        let gain = if time >= self.onset { self.gain * (1.0 + self.late) } else { self.gain };
        let flagged = self.all * flags[0] * flags[1] * flags[2] + self.any * flags[0].max(flags[1]).max(flags[2]);
        let noise = if time >= self.noise_from { self.noise * random } else { 0.0 };
        let target =
            gain * soft + self.cross * soft * soft + self.slope * (soft - self.knee).max(0.0) + flagged + noise;
        let before = *state;
        *state += self.rate * STEP * (target - before);
        let ripple = if row.is_multiple_of(2) { self.ripple } else { -self.ripple };
        let y = *state + self.delay * (before - *state) + self.offset + ripple + self.ramp * (row + 1) as f64;
        Some(Outputs { y: self.scale * y, flag: self.flag })
    }
}

impl Network {
    pub fn all(&self) -> Bits {
        (1 << self.modules.len()) - 1
    }

    pub fn sources(&self, module: usize) -> impl Iterator<Item = usize> {
        let Module { inputs, flags, .. } = &self.modules[module];
        let nodes = inputs.iter().filter_map(|source| if let Source::Node(node) = source { Some(*node) } else { None });
        nodes.chain(flags.iter().copied())
    }

    /// Simulates the modules `live` under Jacobi coupling, and takes the others from `recorded`. Noise is drawn from
    /// `noise`, and left out without it.
    pub fn simulate(
        &self,
        scenario: usize,
        mix: Bits,
        steps: usize,
        (live, recorded): (Bits, Option<&Recording>),
        noise: Option<u64>,
    ) -> Result<Recording, Refusal> {
        let version = |module: usize| &self.modules[module].versions[(mix >> module & 1) as usize];
        let live: Vec<usize> = (0..self.modules.len()).filter(|module| live >> module & 1 == 1).collect();
        let blank = || vec![vec![Outputs::default(); steps + 1]; self.modules.len()];
        let mut table = recorded.cloned().unwrap_or_else(blank);
        let mut random = noise.map(ChaCha8Rng::seed_from_u64);
        let mut states = vec![0.0; self.modules.len()];
        live.iter().for_each(|&module| table[module][0] = version(module).start());
        for row in 0..steps {
            for &module in &live {
                let (mut u, mut flags) = ([0.0; 3], [0.0; 3]);
                for (u, source) in u.iter_mut().zip(&self.modules[module].inputs) {
                    *u = if let Source::Node(node) = source { table[*node][row].y } else { self.drives[scenario][row] };
                }
                flags
                    .iter_mut()
                    .zip(&self.modules[module].flags)
                    .for_each(|(flag, &node)| *flag = table[node][row].flag);
                let node = version(module);
                let draw =
                    random.as_mut().filter(|_| node.noise > 0.0).map_or(0.0, |random| random.random_range(-1.0..1.0));
                table[module][row + 1] = node.step(&mut states[module], row, u, flags, draw).ok_or(Refusal(module))?;
            }
        }
        table.iter_mut().for_each(|column| column.truncate(steps + 1));
        Ok(table)
    }

    pub fn kpis_of(&self, table: &Recording) -> Vec<f64> {
        self.kpis.iter().map(|kpi| kpi.evaluate(|module, row| table[module][row].y)).collect()
    }

    /// Every KPI of every scenario, without noise. `None` if the mix does not run.
    pub fn values(&self, mix: Bits) -> Option<Vec<f64>> {
        let mut values = Vec::new();
        for scenario in 0..self.drives.len() {
            values.extend(self.kpis_of(&self.simulate(scenario, mix, STEPS, (self.all(), None), None).ok()?));
        }
        Some(values)
    }
}
