//! Seeded cases: ordinary networks in which every module is updated, and kinds that are built to mislead a search.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::network::{Bits, Formula, Module, Network, Node, STEP, Source};

const STEPS: usize = 200;

/// Makes a case of one kind out of a network whose updates are all slight.
pub type Recipe = fn(&mut Builder);

pub const ORDINARY: (&str, Recipe) = ("ordinary", Builder::faults);

pub const HARD: [(&str, Recipe); 17] = [
    ("ten small contributions", |case| case.sized(10, 0.4, 0.9, false)),
    ("shares near the tolerance", |case| case.sized(4, 0.6, 2.5, true)),
    ("three-way interaction", |case| case.flagged(3, |node| &mut node.all)),
    ("redundant faults", |case| case.flagged(2, |node| &mut node.any)),
    ("unit change beside a fault", Builder::unit_change),
    ("harmless time shift", Builder::time_shift),
    ("max KPI", |case| case.judged_by(|last, _| vec![Formula::Max(last)])),
    ("ratio KPI", |case| case.judged_by(|last, other| vec![Formula::Ratio(last, other)])),
    ("several KPIs", |case| case.judged_by(|a, b| vec![Formula::Rms(a), Formula::Max(b), Formula::Final(a)])),
    ("several scenarios", Builder::scenarios),
    ("noise from the start", |case| case.noise(0.0)),
    ("noise from mid-run", |case| case.noise(10.0)),
    ("a mix that fails to run", Builder::protocol_change),
    ("tiny replay score", |case| case.hidden(&[1.0])),
    ("two tiny scores that cancel", |case| case.hidden(&[1.0, -1.0])),
    ("two faults that cancel", Builder::cancelling),
    ("every score large", Builder::ripples),
];

#[derive(Clone, Debug)]
pub struct Case {
    pub network: Network,
    /// Updates that only make sense together.
    pub group: Bits,
    pub noisy: Option<usize>,
    /// In a system that switches: the modules that have really changed, and are not only rebuilt.
    pub real: Option<Bits>,
}

pub struct Builder {
    case: Case,
    random: ChaCha8Rng,
    /// The modules that no recipe has used yet, shuffled.
    spare: Vec<usize>,
}

pub fn generate(recipe: Recipe, seed: u64) -> Case {
    let mut builder = Builder::new(seed);
    recipe(&mut builder);
    builder.case
}

impl Builder {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let count = random.random_range(8..=20);
        let mut spare: Vec<usize> = (0..count).collect();
        spare.shuffle(&mut random);
        let kpis = vec![Formula::MeanOfProduct(count - 1, random.random_range(count / 2..count - 1))];
        let network = Network {
            modules: Vec::new(),
            drives: Vec::new(),
            kpis,
            tubes: Vec::new(),
            tolerance: 1e-3,
            until: None,
            is_sequential: false,
        };
        let mut builder = Self { case: Case { network, group: 0, noisy: None, real: None }, random, spare };
        builder.add_drive(1.0);
        for inputs in builder.wiring(count) {
            let node = builder.node(inputs.len());
            builder.case.network.modules.push(Module { inputs, flags: Vec::new(), versions: [node; 2], rows: 1 });
        }
        for module in 0..count {
            let size = builder.signed_size(1e-5, 1e-2);
            builder.change(module, size);
        }
        builder
    }

    /// Each module is fed by an earlier one, most feed a later one, and a few feed back.
    fn wiring(&mut self, count: usize) -> Vec<Vec<Source>> {
        let mut inputs = vec![vec![Source::Drive]; count];
        let connect = |inputs: &mut Vec<Source>, from| {
            if inputs.len() < 3 && !inputs.contains(&Source::Node(from)) {
                inputs.push(Source::Node(from));
            }
        };
        for (to, inputs) in inputs.iter_mut().enumerate().skip(1) {
            *inputs = vec![Source::Node(self.random.random_range(to.saturating_sub(3)..to))];
        }
        for from in 0..count - 1 {
            connect(&mut inputs[self.random.random_range(from + 1..count.min(from + 5))], from);
        }
        for _ in 0..self.random.random_range(1..=count / 3) {
            let from = self.random.random_range(1..count);
            connect(&mut inputs[self.random.random_range(0..from)], from);
        }
        for inputs in inputs.iter_mut().skip(1).filter(|inputs| inputs.len() < 3) {
            inputs.extend(self.random.random_bool(0.3).then_some(Source::Drive));
        }
        inputs
    }

    fn node(&mut self, inputs: usize) -> Node {
        let [w0, w1, w2] = [0, 1, 2]
            .map(|input| if input < inputs { self.signed_size(0.7, 1.4) / (inputs as f64).sqrt() } else { 0.0 });
        let mut uniform = |low, high| self.random.random_range(low..high);
        Node {
            w0,
            w1,
            w2,
            bias: uniform(-0.3, 0.7) - 1.5 * (w0 + w1 + w2),
            rate: uniform(0.5, 4.0),
            gain: uniform(0.8, 1.5),
            cross: uniform(-0.15, 0.15),
            offset: uniform(1.2, 1.8),
            scale: 1.0,
            knee: uniform(0.0, 0.5),
            onset: uniform(4.0, 16.0),
            ..Node::default()
        }
    }

    fn add_drive(&mut self, amplitude: f64) {
        let waves =
            [0.3, 0.9, 2.1].map(|pace| (pace * self.random.random_range(0.7..1.3), self.random.random_range(0.0..6.0)));
        let at = |time: f64| {
            1.5 + 0.5 * amplitude * waves.iter().map(|(pace, phase)| (pace * time + phase).sin()).sum::<f64>()
        };
        self.case.network.drives.push((0..=STEPS).map(|row| at(row as f64 * STEP)).collect());
    }

    /// Log-uniform.
    fn size(&mut self, low: f64, high: f64) -> f64 {
        self.random.random_range(low.ln()..high.ln()).exp()
    }

    fn signed_size(&mut self, low: f64, high: f64) -> f64 {
        self.size(low, high) * if self.random.random() { 1.0 } else { -1.0 }
    }

    fn update(&mut self, module: usize) -> &mut Node {
        &mut self.case.network.modules[module].versions[1]
    }

    fn both(&mut self, module: usize, edit: impl Fn(&mut Node)) {
        self.case.network.modules[module].versions.iter_mut().for_each(edit);
    }

    /// Changes one coefficient. A third of the changes act only above a threshold or late in the run.
    fn change(&mut self, module: usize, size: f64) {
        let which = self.random.random_range(0..6);
        let node = self.update(module);
        match which {
            0 => node.gain *= 1.0 + size,
            1 => node.rate *= 1.0 + size,
            2 => node.bias += size,
            3 => node.cross += size,
            4 => node.slope += 2.0 * size,
            _ => node.late += size,
        }
    }

    /// One to four changes of 2 to 30 %, whether or not they turn out to matter.
    fn faults(&mut self) {
        for _ in 0..self.random.random_range(1..=4) {
            if let Some(module) = self.spare.pop() {
                let size = self.signed_size(0.02, 0.3);
                self.change(module, size);
            }
        }
    }

    /// What adding `amount` to a coefficient of the reference does to the first KPI, in tolerances.
    fn effect(&self, module: usize, coefficient: fn(&mut Node) -> &mut f64, amount: f64) -> f64 {
        let mut network = self.case.network.clone();
        let first = |network: &Network| network.values(0).map_or(0.0, |values| values[0]);
        let before = first(&network);
        *coefficient(&mut network.modules[module].versions[0]) += amount;
        (first(&network) - before) / (network.tolerance * before.abs())
    }

    /// A spare module that `fits` and that the first KPI responds to, with the response to its bias.
    fn sensitive(&mut self, fits: impl Fn(&Network, usize) -> bool) -> Option<(usize, f64)> {
        let response = |module| self.effect(module, |node| &mut node.bias, 1e-3) / 1e-3;
        let usable = |&module: &usize| fits(&self.case.network, module) && response(module).abs() > 20.0;
        let at = self.spare.iter().position(usable)?;
        let response = response(self.spare[at]);
        Some((self.spare.remove(at), response))
    }

    /// Gives a module an effect of about `effect` tolerances.
    fn fault_of(&mut self, effect: f64) {
        if let Some((module, response)) = self.sensitive(|_, _| true) {
            self.update(module).bias += effect / response;
        }
    }

    fn sized(&mut self, count: usize, low: f64, high: f64, signed: bool) {
        for _ in 0..count {
            let effect = if signed { self.signed_size(low, high) } else { self.size(low, high) };
            self.fault_of(effect);
        }
    }

    fn cancelling(&mut self) {
        let effect = self.size(3.0, 12.0);
        self.fault_of(effect);
        self.fault_of(-effect);
        self.sized(1, 3.0, 20.0, true);
    }

    /// `count` updates each set a flag, and another module reacts to the flags.
    fn flagged(&mut self, count: usize, reaction: fn(&mut Node) -> &mut f64) {
        let Some((reader, response)) = self.sensitive(|_, _| true) else { return };
        let size = self.signed_size(4.0, 30.0) / response;
        self.both(reader, |node| *reaction(node) = size);
        for writer in self.spare.split_off(self.spare.len() - count) {
            self.update(writer).flag = 1.0;
            self.case.network.modules[reader].flags.push(writer);
        }
        if self.random.random() {
            self.faults();
        }
    }

    fn is_internal(network: &Network, module: usize) -> bool {
        network.kpis.iter().all(|kpi| !kpi.modules().contains(&module))
    }

    /// Applies `edit` to the weight and `unramp` of both versions of every consumer of `producer`. Gives the consumers.
    fn consumers(&mut self, producer: usize, edit: impl Fn(usize, &mut f64, &mut f64)) -> Bits {
        let mut consumers = 0;
        for (index, module) in self.case.network.modules.iter_mut().enumerate() {
            let Some(input) = module.inputs.iter().position(|source| *source == Source::Node(producer)) else {
                continue;
            };
            consumers |= 1 << index;
            for (version, Node { w0, w1, w2, unramp, .. }) in module.versions.iter_mut().enumerate() {
                edit(version, [w0, w1, w2][input], unramp);
            }
        }
        consumers
    }

    fn unit_change(&mut self) {
        if let Some((producer, _)) = self.sensitive(Self::is_internal) {
            let factor = [3.6, 1000.0, 0.001][self.random.random_range(0..3)];
            self.update(producer).scale = factor;
            let group =
                1 << producer | self.consumers(producer, |version, weight, _| *weight /= [1.0, factor][version]);
            self.case.group = group;
            self.spare.retain(|module| group >> module & 1 == 0);
        }
        self.faults();
    }

    fn time_shift(&mut self) {
        if let Some((module, _)) = self.sensitive(|_, _| true) {
            self.update(module).delay = 1.0;
        }
        self.faults();
    }

    fn judged_by(&mut self, kpis: fn(usize, usize) -> Vec<Formula>) {
        let modules = self.case.network.kpis[0].modules();
        self.case.network.kpis = kpis(modules[0], modules[1]);
        self.faults();
    }

    fn scenarios(&mut self) {
        self.add_drive(0.3);
        self.add_drive(2.0);
        self.faults();
    }

    /// Noise that scatters the KPI by about 0.3 to 10 tolerances, in either version of a module or in both.
    fn noise(&mut self, from: f64) {
        if let Some((module, response)) = self.sensitive(|_, _| true) {
            let noise = 30.0 * self.size(0.3, 10.0) / response.abs();
            let versions = [0..1, 1..2, 0..2][self.random.random_range(0..3)].clone();
            for node in &mut self.case.network.modules[module].versions[versions] {
                (node.noise, node.noise_from) = (noise, from);
            }
            self.case.noisy = Some(module);
        }
        if self.random.random() {
            self.faults();
        }
    }

    /// Two modules change a protocol, and the reader refuses the other version's. Either may carry a fault as well.
    fn protocol_change(&mut self) {
        let (writer, reader) = (self.spare[0], self.spare[1]);
        for (version, protocol) in [1.0, 2.0].into_iter().enumerate() {
            self.case.network.modules[writer].versions[version].flag = protocol;
            self.case.network.modules[reader].versions[version].expects = protocol;
        }
        self.case.network.modules[reader].flags.push(writer);
        self.case.group = 1 << writer | 1 << reader;
        self.spare.shuffle(&mut self.random);
        self.faults();
    }

    /// Faults in modules whose outputs ride on a steep ramp, which their consumers take off again.
    fn hidden(&mut self, signs: &[f64]) {
        const RAMP: f64 = 100.0;
        let effect = self.signed_size(3.0, 12.0);
        for sign in signs {
            let Some((module, response)) = self.sensitive(Self::is_internal) else { continue };
            self.both(module, |node| node.ramp = RAMP);
            self.consumers(module, |_, weight, unramp| *unramp += *weight * RAMP);
            self.update(module).bias += sign * effect / response;
        }
        self.faults();
    }

    fn ripples(&mut self) {
        for module in 0..self.case.network.modules.len() {
            self.update(module).ripple = self.size(0.01, 0.04);
        }
        self.faults();
    }
}
