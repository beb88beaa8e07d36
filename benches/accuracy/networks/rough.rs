//! Seeded systems that switch. One to three modules really change, and every other one is rebuilt.

use std::ops::RangeInclusive;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cases::Case;
use super::network::{Bits, Formula, Module, Network, Node, STEP, Source};
use super::parts::*;

const STEPS: usize = 1500;

/// Builds the system of one family, before any update.
pub type Family = fn(&mut Plant);

pub const FAMILIES: [(&str, Family); 10] = [
    ("Thermostats, quantised sensors, a saturating boiler", Plant::heating),
    ("A sampled, delayed ECU, gear shifts, a fan", Plant::vehicle),
    ("A sampled controller on a sticking valve", Plant::valve),
    ("One of those, with solver error", |plant| plant.any().with_solver_error()),
    ("One of those, with sensor noise from a fixed seed", |plant| plant.any().with_noise(false)),
    ("The same, and the rebuild has another seed", |plant| plant.any().with_noise(true)),
    ("One of those, with a tube", |plant| plant.any().has_tube = true),
    ("One of those, with updates of 0.01 to 0.2 %", |plant| plant.any().has_small_updates = true),
    ("A smooth loop with a chaotic oscillator", Plant::chaos),
    ("Lags with solver error, and a tiny update that matters", Plant::balance),
];

pub struct Plant {
    pub random: ChaCha8Rng,
    modules: Vec<Module>,
    /// The modules whose outputs suit a KPI or a tube.
    pub results: Vec<usize>,
    sensors: Vec<usize>,
    /// A module that switches on and off, or swings about a level, with that level.
    pub switch: Option<(usize, f64)>,
    /// The module whose tiny change matters, because the KPI is the difference of two large flows.
    lever: Option<usize>,
    is_reseeded: bool,
    has_tube: bool,
    has_small_updates: bool,
    is_only_rebuilt: bool,
    pub changes_only_switches: bool,
    /// How many modules there are, and how many of them really change.
    pub size: RangeInclusive<usize>,
    pub changes: RangeInclusive<usize>,
    pub scenarios: usize,
    /// Without any, one or two are drawn.
    pub kpis: Vec<Formula>,
    pub tolerances: [f64; 2],
    pub until: Option<(usize, f64)>,
    /// A last change to the whole network.
    pub finish: fn(&mut Network),
}

pub fn generate(family: Family, seed: u64) -> Case {
    build(family, ChaCha8Rng::seed_from_u64(seed), false)
}

/// A system of one of `families` in which nothing has really changed, and the rebuilds break a tolerance.
pub fn only_rebuilt(families: &[(&str, Family)], seed: u64) -> Case {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    loop {
        let case = build(families[random.random_range(0..families.len())].1, ChaCha8Rng::from_rng(&mut random), true);
        if super::placebos::breaks_tolerance(&case.network, case.network.all()) {
            return case;
        }
    }
}

fn build(family: Family, random: ChaCha8Rng, is_only_rebuilt: bool) -> Case {
    let mut plant = Plant {
        random,
        modules: Vec::new(),
        results: Vec::new(),
        sensors: Vec::new(),
        switch: None,
        lever: None,
        is_reseeded: false,
        has_tube: false,
        has_small_updates: false,
        is_only_rebuilt,
        changes_only_switches: false,
        size: 8..=14,
        changes: 1..=3,
        scenarios: 1,
        kpis: Vec::new(),
        tolerances: [1e-3, 1e-2],
        until: None,
        finish: |_| {},
    };
    family(&mut plant);
    plant.into_case()
}

/// Moves a constant by 1e-9 to 1e-4.
pub fn drift(random: &mut ChaCha8Rng) -> f64 {
    10_f64.powf(random.random_range(-9.0..-4.0)) * if random.random() { 1.0 } else { -1.0 }
}

pub const DRIVE: usize = usize::MAX;

impl Plant {
    pub fn about(&mut self, value: f64) -> f64 {
        value * self.random.random_range(0.8..1.25)
    }

    fn size(&mut self, low: f64, high: f64) -> f64 {
        self.random.random_range(low.ln()..high.ln()).exp() * if self.random.random() { 1.0 } else { -1.0 }
    }

    /// `inputs` are modules, later ones too, with their weights.
    pub fn add(&mut self, part: f64, inputs: &[(usize, f64)], node: Node) -> usize {
        let [w0, w1, w2] = [0, 1, 2].map(|at| inputs.get(at).map_or(0.0, |input| input.1));
        let source = |&(from, _): &(usize, f64)| if from == DRIVE { Source::Drive } else { Source::Node(from) };
        let node = Node { part, w0, w1, w2, gain: 1.0, scale: 1.0, ..node };
        self.modules.push(Module {
            inputs: inputs.iter().map(source).collect(),
            flags: Vec::new(),
            versions: [node; 2],
            rows: 1,
        });
        self.modules.len() - 1
    }

    pub fn lag(&mut self, inputs: &[(usize, f64)], rate: f64, offset: f64) -> usize {
        let rate = self.about(rate);
        self.add(LAG, inputs, Node { rate, offset, ..Node::default() })
    }

    fn sensor(&mut self, of: usize, quantum: f64, offset: f64) -> usize {
        let (rate, quantum) = (self.about(3.0), if self.random.random() { quantum } else { 0.0 });
        let sensor = self.add(LAG, &[(of, 1.0)], Node { rate, quantum, offset, ..Node::default() });
        self.sensors.push(sensor);
        sensor
    }

    fn heating(&mut self) {
        let (high, zones) = (self.about(1.7), [1, 5]);
        let boiler = self.add(LAG, &zones.map(|room| (room + 2, 1.0)), Node { rate: 1.0, high, ..Node::default() });
        for room in zones {
            let (band, power) = (self.about(0.4), self.about(20.0));
            self.lag(&[(room + 3, 1.0), (DRIVE, 5.0)], 0.06, 20.0);
            let sensor = self.sensor(room, 0.05, 20.0);
            let thermostat =
                self.add(RELAY, &[(sensor, -1.0)], Node { bias: 20.0, low: -band, high: band, ..Node::default() });
            self.lag(&[(thermostat, power), (boiler, 3.0)], 0.8, 10.0);
            self.switch = Some((thermostat, 0.5));
        }
        self.results = vec![boiler, 1, 4, 8];
    }

    fn vehicle(&mut self) {
        let (period, rate, high) = (f64::from(self.random.random_range(2..6)), self.about(0.3), self.about(0.55));
        let ecu = self.add(CONTROLLER, &[(4, -2.0), (DRIVE, 2.0)], Node { period, rate, high: 6.0, ..Node::default() });
        let engine = self.lag(&[(ecu, 1.0)], 2.0, 1.0);
        let gearbox = self.add(GEARBOX, &[(engine, 1.0), (3, 0.0)], Node { low: 0.08, high, ..Node::default() });
        let body = self.lag(&[(gearbox, 1.5)], 0.3, 1.0);
        self.sensor(body, 0.01, 1.0);
        let coolant = self.lag(&[(engine, 15.0), (7, -40.0), (DRIVE, 50.0)], 0.1, 88.0);
        let switch = self.add(RELAY, &[(coolant, 1.0)], Node { low: 86.0, high: 90.0, ..Node::default() });
        let fan = self.lag(&[(switch, 1.0)], 1.5, 0.0);
        let fuel = self.lag(&[(engine, 1.0), (fan, 0.3)], 2.0, 1.0);
        (self.results, self.switch) = (vec![fuel, engine, coolant, fan], Some((switch, 0.5)));
    }

    fn valve(&mut self) {
        let (period, rate, quantum) = (f64::from(self.random.random_range(2..8)), self.about(0.4), self.about(0.08));
        let demand = self.lag(&[(DRIVE, 1.0)], 0.1, 1.5);
        let controller =
            self.add(CONTROLLER, &[(5, -1.0), (demand, 1.0)], Node { period, rate, high: 4.0, ..Node::default() });
        let valve = self.add(VALVE, &[(controller, 1.0)], Node { quantum, ..Node::default() });
        let flow = self.lag(&[(valve, 1.2)], 1.5, 1.0);
        let tank = self.lag(&[(flow, 1.0), (DRIVE, -0.1)], 0.4, 1.5);
        self.sensor(tank, 0.005, 1.5);
        (self.results, self.switch) = (vec![flow, tank], Some((flow, 1.65)));
    }

    fn chaos(&mut self) {
        let weight = self.size(0.002, 0.05);
        let error = self.lag(&[(DRIVE, 2.0), (3, -1.0)], 1.0, 1.5);
        let oscillator = self.add(OSCILLATOR, &[(error, 1.0)], Node { offset: 1.0, ..Node::default() });
        let plant = self.lag(&[(error, 1.0), (oscillator, weight)], 0.5, 1.5);
        self.sensor(plant, 0.0, 1.5);
        self.results = vec![error, plant];
    }

    fn balance(&mut self) {
        let source = self.lag(&[(DRIVE, 1.0)], 1.0, 1.5);
        let flows =
            [1.0, -0.998].map(|sign| (self.add(LAG, &[(source, 1.0)], Node { rate: 1.0, ..Node::default() }), sign));
        self.results = vec![self.lag(&flows, 1.0, 0.0)];
        self.lever = Some(flows[0].0);
        self.with_solver_error();
        flows.iter().for_each(|(flow, _)| self.modules[*flow].versions.iter_mut().for_each(|node| node.error = 0.0));
    }

    pub fn any(&mut self) -> &mut Self {
        [Self::heating, Self::vehicle, Self::valve][self.random.random_range(0..3)](self);
        self
    }

    fn with_solver_error(&mut self) {
        for at in 0..self.modules.len() {
            let error = self.size(1e-6, 1e-4);
            self.modules[at].versions.iter_mut().for_each(|node| node.error = error);
        }
    }

    fn with_noise(&mut self, is_reseeded: bool) {
        self.is_reseeded = is_reseeded;
        for sensor in self.sensors.clone() {
            let (part, seed) = (self.size(0.002, 0.02).abs(), f64::from(self.random.random_range(1..1000)));
            self.modules[sensor]
                .versions
                .iter_mut()
                .for_each(|node| (node.hiss, node.seed) = (part * node.offset, seed));
        }
    }

    fn into_case(mut self) -> Case {
        let count = self.random.random_range(self.size.clone());
        while self.modules.len() < count - 1 {
            let from = self.results[self.random.random_range(0..self.results.len())];
            let meter = self.lag(&[(from, 1.0)], 2.0, self.modules[from].versions[0].offset);
            self.results.push(meter);
        }
        let kpis = match std::mem::take(&mut self.kpis) {
            given if given.is_empty() => (0..self.random.random_range(1..=2)).map(|_| self.kpi()).collect(),
            given => given,
        };
        let drives = (0..self.scenarios).map(|_| self.drive()).collect();
        let real = self.update();
        let tolerance = self.size(self.tolerances[0], self.tolerances[1]).abs();
        let mut network = Network {
            modules: self.modules,
            drives,
            kpis,
            tubes: Vec::new(),
            tolerance,
            until: self.until,
            is_sequential: false,
        };
        if self.has_tube {
            let module = self.results[self.random.random_range(0..self.results.len())];
            let values = network.run(0, 0).map(|table| table[module].iter().map(|row| row.y).collect::<Vec<_>>());
            let [low, high] =
                [f64::min, f64::max].map(|pick| values.iter().flatten().copied().reduce(pick).unwrap_or(0.0));
            network.tubes.push((module, (0.05 * (high - low)).max(1e-3)));
        }
        (self.finish)(&mut network);
        Case { network, group: 0, noisy: None, real: Some(real) }
    }

    fn drive(&mut self) -> Vec<f64> {
        let waves = [0.05, 0.13, 0.4].map(|pace| (self.about(pace), self.random.random_range(0.0..6.0)));
        let at = |time: f64| 1.5 + 0.2 * waves.iter().map(|(pace, phase)| (pace * time + phase).sin()).sum::<f64>();
        (0..=STEPS).map(|row| at(row as f64 * STEP)).collect()
    }

    fn kpi(&mut self) -> Formula {
        let module = self.results[self.random.random_range(0..self.results.len())];
        match (self.random.random_range(0..6), self.switch) {
            (0, Some((switch, high))) => {
                Formula::Final(self.add(COUNTER, &[(switch, 1.0)], Node { high, offset: 1.0, ..Node::default() }))
            }
            (1, _) => Formula::Max(module),
            (2, _) => Formula::Final(module),
            _ => Formula::Integral(module),
        }
    }

    /// Gives the modules that have really changed.
    fn update(&mut self) -> Bits {
        let mut order: Vec<usize> = (0..self.modules.len()).collect();
        order.shuffle(&mut self.random);
        let is_switch = |at: &usize| [RELAY, CONTROLLER, VALVE, GEARBOX].contains(&self.modules[*at].versions[0].part);
        order.sort_by_key(|at| self.changes_only_switches && !is_switch(at));
        let (changed, mut real) = (self.random.random_range(self.changes.clone()), 0);
        for (rank, at) in order.into_iter().enumerate() {
            let mut node = self.modules[at].versions[1];
            let is_delicate = self.sensors.contains(&at) || node.part == RELAY;
            let size = match self.lever {
                Some(lever) if lever == at => self.size(1e-5, 1e-4),
                _ if self.has_small_updates && rank > 0 => self.size(1e-4, 2e-3),
                _ if is_delicate => self.size(0.003, 0.03),
                _ => self.size(0.02, 0.3),
            };
            let is_chosen = rank < changed + usize::from(self.has_small_updates) || self.lever == Some(at);
            if is_chosen && !self.is_only_rebuilt {
                real |= 1 << at;
                let is_slower =
                    node.part == LAG && self.lever != Some(at) && !is_delicate && self.random.random_bool(0.3);
                match node.part {
                    RELAY | GEARBOX if self.changes_only_switches => {
                        node.high += 10.0 * size.abs().min(0.05) * (node.high - node.low)
                    }
                    CONTROLLER if self.changes_only_switches => node.period += 1.0,
                    VALVE if self.changes_only_switches => node.quantum *= 1.0 + size,
                    _ if is_slower => node.rate *= 1.0 + size,
                    _ => node.w0 *= 1.0 + size,
                }
            } else if self.is_reseeded && node.hiss > 0.0 {
                node.seed += 1000.0;
            } else if self.random.random() {
                node.drift = drift(&mut self.random);
            } else {
                node.build = self.random.random_range(1..BUILDS.len()) as f64;
            }
            self.modules[at].versions[1] = node;
        }
        real
    }
}
