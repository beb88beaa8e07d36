//! A network of nonlinear nodes, and a simulator of it whose plain runs share no code with adioss.
//! `node.c` is the node as an FMU.

use adioss::internals::engine::{Bend, is_turn_of_new};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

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

            pub fn coefficients(&mut self) -> Vec<&mut f64> {
                vec![$(&mut self.$name),*]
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
    /// If above zero, the node is that one of `parts`, which take the coefficients from here on. `offset` is its start.
    part, low, high, quantum, period,
    /// The relative solver error of a step, and the size and seed of the sensor noise.
    error, hiss, seed,
    /// What a rebuild changes: the share by which a constant moves, or the index of the binary in `parts::BUILDS`.
    drift, build,
    /// The offsets of a part's output and inputs, and whether it gives its output in single precision.
    zero, zero0, zero1, zero2, single,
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
    /// How many rows a step of it lasts. Only a lag takes more than one.
    pub rows: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Formula {
    MeanOfProduct(usize, usize),
    Integral(usize),
    Rms(usize),
    Max(usize),
    Final(usize),
    /// The value that 80 % of the rows stay below.
    Percentile(usize),
    Ratio(usize, usize),
}

#[derive(Clone, Debug)]
pub struct Network {
    pub modules: Vec<Module>,
    /// Each scenario's input, by row.
    pub drives: Vec<Vec<f64>>,
    pub kpis: Vec<Formula>,
    /// Modules whose outputs have a tube, with its half width.
    pub tubes: Vec<(usize, f64)>,
    /// Of every KPI, as a share of its value in W0.
    pub tolerance: f64,
    /// The run ends at the first row in which this module's output is above this level.
    pub until: Option<(usize, f64)>,
    /// Gauss-Seidel in place of Jacobi coupling.
    pub is_sequential: bool,
}

/// Bit j is set when module j is updated.
pub type Bits = u128;

/// Every module's outputs, by row.
pub type Recording = Vec<Vec<Outputs>>;

/// How a run departs from a plain one without noise.
#[derive(Clone, Copy, Default)]
pub struct Variation<'a> {
    /// The modules to simulate, and the recording that has the others.
    pub playback: Option<(Bits, &'a Recording)>,
    /// The seed of the noise.
    pub noise: Option<u64>,
    /// For each module's output, and last for the scenario's input. Empty in a plain run.
    pub bends: &'a [Option<Bend>],
    /// The modules whose versions take turns, and the seed of their order.
    pub turns: Option<(Bits, u32)>,
}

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
            Self::Integral(a) | Self::Rms(a) | Self::Max(a) | Self::Final(a) | Self::Percentile(a) => vec![a],
        }
    }

    pub fn evaluate(self, steps: usize, y: impl Fn(usize, usize) -> f64) -> f64 {
        let integral = |f: &dyn Fn(usize) -> f64| (0..steps).map(|row| (f(row) + f(row + 1)) / 2.0 * STEP).sum::<f64>();
        let mean = |f: &dyn Fn(usize) -> f64| (0..=steps).map(f).sum::<f64>() / (steps + 1) as f64;
        match self {
            Self::MeanOfProduct(a, b) => mean(&|row| y(a, row) * y(b, row)),
            Self::Integral(a) => integral(&|row| y(a, row)),
            Self::Rms(a) => mean(&|row| y(a, row).powi(2)).sqrt(),
            Self::Max(a) => (0..=steps).map(|row| y(a, row)).fold(f64::MIN, f64::max),
            Self::Final(a) => y(a, steps),
            Self::Percentile(a) => {
                let mut values: Vec<f64> = (0..=steps).map(|row| y(a, row)).collect();
                values.sort_by(f64::total_cmp);
                values[steps * 4 / 5]
            }
            Self::Ratio(a, b) => integral(&|row| y(a, row)) / integral(&|row| y(b, row)),
        }
    }
}

impl Node {
    fn start(&self) -> Outputs {
        Outputs { y: self.scale * self.offset + self.zero, flag: self.flag }
    }

    fn step(&self, states: &mut [f64; 3], row: usize, u: [f64; 3], flags: [f64; 3], random: f64) -> Option<Outputs> {
        if self.part > 0.0 {
            let y = self.step_part(states, row, [u[0] - self.zero0, u[1] - self.zero1, u[2] - self.zero2]) + self.zero;
            return y
                .is_finite()
                .then_some(Outputs { y: if self.single > 0.0 { f64::from(y as f32) } else { y }, flag: 0.0 });
        }
        let state = &mut states[0];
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

    pub fn steps(&self) -> usize {
        self.drives[0].len() - 1
    }

    pub fn simulate(
        &self,
        scenario: usize,
        mix: Bits,
        steps: usize,
        variation: Variation,
    ) -> Result<Recording, Refusal> {
        let (count, Variation { playback, noise, bends, turns }) = (self.modules.len(), variation);
        let live: Vec<usize> = (0..count).filter(|at| playback.is_none_or(|(live, _)| live >> at & 1 == 1)).collect();
        let blank = || vec![vec![Outputs::default(); steps + 1]; count];
        let mut table = playback.map_or_else(blank, |(_, recorded)| recorded.clone());
        let mut random = noise.map(ChaCha8Rng::seed_from_u64);
        let first_state = |node: Node| [if node.part > 0.0 { node.offset } else { 0.0 }, 0.0, 0.0];
        let mut states: Vec<_> = self.modules.iter().map(|module| module.versions.map(first_state)).collect();
        let mut waiting = vec![Outputs::default(); count];
        for row in 0..=steps {
            for &at in &live {
                let module = &self.modules[at];
                // A long step begins with the inputs of its first row, and shows in its last.
                let shown =
                    |table: &Recording, outputs| if row % module.rows == 0 { outputs } else { table[at][row - 1] };
                if row > 0 && (row - 1) % module.rows != 0 {
                    table[at][row] = shown(&table, waiting[at]);
                    continue;
                }
                let (mut u, mut flags, before) = ([0.0; 3], [0.0; 3], row.saturating_sub(1));
                for (u, source) in u.iter_mut().zip(&module.inputs) {
                    let (signal, value) = match *source {
                        Source::Node(node) => {
                            (node, table[node][if self.is_sequential && node < at { row } else { before }].y)
                        }
                        Source::Drive => (count, self.drives[scenario][before]),
                    };
                    *u = bends.get(signal).and_then(Option::as_ref).map_or(value, |bend| bend.apply(value));
                }
                flags.iter_mut().zip(&module.flags).for_each(|(flag, &node)| *flag = table[node][before].flag);
                let mut step = |version: usize| {
                    let node = &module.versions[version];
                    let slow = (module.rows > 1).then_some(Node { rate: node.rate * module.rows as f64, ..*node });
                    let node = slow.as_ref().unwrap_or(node);
                    let draw =
                        random.as_mut().filter(|_| node.noise > 0.0).map_or(0.0, |it| it.random_range(-1.0..1.0));
                    if row == 0 {
                        Some(node.start())
                    } else {
                        node.step(&mut states[at][version], before, u, flags, draw)
                    }
                };
                let old = step((mix >> at & 1) as usize).ok_or(Refusal(at))?;
                waiting[at] = match turns.filter(|(twins, _)| twins >> at & 1 == 1) {
                    None => old,
                    Some((_, seed)) => {
                        let new = step(1).ok_or(Refusal(at))?;
                        if is_turn_of_new(seed, before as f64 / steps as f64) { new } else { old }
                    }
                };
                table[at][row] = shown(&table, waiting[at]);
            }
        }
        table.iter_mut().for_each(|column| column.truncate(steps + 1));
        Ok(table)
    }

    /// A plain run without noise. `None` if the mix does not run.
    pub fn run(&self, scenario: usize, mix: Bits) -> Option<Recording> {
        self.simulate(scenario, mix, self.steps(), Variation::default()).ok()
    }

    pub fn kpis_of(&self, table: &Recording) -> Vec<f64> {
        let end = self.until.and_then(|(module, level)| table[module].iter().position(|outputs| outputs.y > level));
        self.kpis
            .iter()
            .map(|kpi| kpi.evaluate(end.unwrap_or(self.steps()), |module, row| table[module][row].y))
            .collect()
    }

    /// The KPIs' tolerances, given W0.
    pub fn limits(&self, reference: &Recording) -> Vec<f64> {
        self.kpis_of(reference).iter().map(|value| (value.abs() * self.tolerance).max(1e-150)).collect()
    }

    /// Each KPI's change and each tube's deviation, in tolerances.
    pub fn changes(&self, from: &Recording, to: &Recording, limits: &[f64]) -> Vec<f64> {
        let kpis = self.kpis_of(from).into_iter().zip(self.kpis_of(to)).zip(limits);
        let tubes = self.tubes.iter().map(|&(module, width)| {
            from[module].iter().zip(&to[module]).map(|(from, to)| (to.y - from.y).abs() / width).fold(0.0, f64::max)
        });
        kpis.map(|((from, to), limit)| (to - from) / limit).chain(tubes).collect()
    }

    /// Every KPI of every scenario.
    pub fn values(&self, mix: Bits) -> Option<Vec<f64>> {
        let values = (0..self.drives.len()).map(|scenario| Some(self.kpis_of(&self.run(scenario, mix)?)));
        Some(values.collect::<Option<Vec<_>>>()?.concat())
    }
}
