//! Kinds of system that were written after the rule of the paired test was fixed.

use rand::RngExt;

use super::network::{Formula, Network, Node, Source};
use super::parts::*;
use super::rough::{DRIVE, Family, Plant};

pub const KINDS: [(&str, Family); 14] = [
    ("Signals with a large offset", |plant| plant.any().finish = |network| with_offsets(network, 273.15)),
    ("Outputs in single precision", |plant| plant.any().finish = in_single_precision),
    ("Levels that are compared exactly", Plant::stages),
    ("An input at the edge of its valid range", Plant::edge),
    ("A switch inside an FMU with only a Boolean input", |plant| plant.packaged(true)),
    ("A plant and its thermostat in one FMU", |plant| plant.packaged(false)),
    ("A change of only a band, a threshold or a delay", |plant| plant.any().changes_only_switches = true),
    ("An event that comes once and late", Plant::cut_off),
    ("KPIs that are times, counts and percentiles", Plant::timed),
    ("`until`", Plant::until),
    ("Three scenarios", |plant| plant.any().scenarios = 3),
    ("Gauss-Seidel, with three rates", |plant| plant.any().finish = in_sequence),
    ("Five to ten real changes", |plant| (plant.any().size, plant.changes) = (18..=22, 5..=10)),
    ("A hundred modules", |plant| plant.any().size = 99..=99),
];

/// The same physics, with `offset` added to every continuous signal between modules that no KPI or tube reads.
pub fn with_offsets(network: &mut Network, offset: f64) {
    let mut read: Vec<usize> =
        network.kpis.iter().flat_map(|kpi| kpi.modules()).chain(network.tubes.iter().map(|it| it.0)).collect();
    read.extend(
        (0..network.modules.len()).filter(|&at| [RELAY, COUNTER].contains(&network.modules[at].versions[0].part)),
    );
    for (at, module) in network.modules.iter_mut().enumerate() {
        let of = |at: usize| if read.contains(&at) { 0.0 } else { offset };
        let zeros =
            [0, 1, 2].map(|port| if let Some(Source::Node(from)) = module.inputs.get(port) { of(*from) } else { 0.0 });
        for node in &mut module.versions {
            (node.zero, [node.zero0, node.zero1, node.zero2]) = (of(at), zeros);
        }
    }
}

fn in_single_precision(network: &mut Network) {
    network.modules.iter_mut().flat_map(|module| &mut module.versions).for_each(|node| node.single = 1.0);
}

fn in_sequence(network: &mut Network) {
    network.is_sequential = true;
    for (at, module) in network.modules.iter_mut().enumerate() {
        if module.versions[0].part == LAG && module.versions[0].rate < 1.0 {
            module.rows = [1, 2, 4][at % 3];
        }
    }
}

impl Plant {
    /// A selector sends the stages 0.25 and 0.75, and a pump runs at full power on exactly the second.
    fn stages(&mut self) {
        let (low, high) = (self.about(1.0), self.about(0.3));
        let tank = self.lag(&[(2, 1.2), (DRIVE, -0.2)], 0.1, 1.2);
        let selector =
            self.add(SELECTOR, &[(tank, -1.0)], Node { bias: low + high, high, offset: 0.25, ..Node::default() });
        let pump = self.add(PUMP, &[(DRIVE, 1.4), (selector, 0.0)], Node { offset: 1.0, ..Node::default() });
        (self.results, self.switch) = (vec![tank, pump], Some((selector, 0.5)));
    }

    /// A saturating controller drives a valve that fails on any demand outside its range.
    fn edge(&mut self) {
        let (rate, range) = (self.about(1.0), Node { low: 0.25, high: 1.75, offset: 1.0, ..Node::default() });
        let controller = self.add(LIMITER, &[(2, -6.0), (DRIVE, 5.0)], range);
        let valve = self.add(ROOT, &[(controller, 1.0)], range);
        let tank = self.add(LAG, &[(valve, 1.3)], Node { rate: 0.2 * rate, offset: 1.0, ..Node::default() });
        let alarm = self.add(RELAY, &[(tank, 1.0)], Node { low: 1.0, high: 1.1, ..Node::default() });
        self.results = vec![valve, tank, self.lag(&[(alarm, 1.0), (DRIVE, 0.2)], 1.0, 0.5)];
    }

    /// A chiller with its thermostat inside. Its load follows the weather, or is switched.
    fn packaged(&mut self, is_switched: bool) {
        let weather = self.lag(&[(DRIVE, 1.0)], 0.5, 1.5);
        let door = self.add(RELAY, &[(weather, 1.0)], Node { low: 1.4, high: 1.6, ..Node::default() });
        let (rate, high, bias) = (self.about(0.1), self.about(0.8), self.about(0.5));
        let load = if is_switched { door } else { weather };
        let chiller = self.add(CHILLER, &[(load, 0.35)], Node { rate, high, low: -high, bias, ..Node::default() });
        let power = self.lag(&[(chiller, 2.0), (weather, 0.2)], 1.0, 1.0);
        (self.results, self.switch) = (vec![power], Some((chiller, 0.5)));
    }

    /// A cell warms up slowly, and a cut-off stops the load for good. Gives the cut-off.
    fn cell(&mut self) -> usize {
        let high = self.random.random_range(52.0..58.0);
        let current = self.lag(&[(DRIVE, 1.0)], 1.0, 1.5);
        let cell = self.add(LAG, &[(current, 8.0)], Node { rate: 0.02, bias: 50.0, offset: 25.0, ..Node::default() });
        let cut_off = self.add(RELAY, &[(cell, 1.0)], Node { high, ..Node::default() });
        self.results = vec![self.lag(&[(current, 1.0), (cut_off, -1.4)], 2.0, 1.5)];
        cut_off
    }

    fn cut_off(&mut self) {
        self.cell();
        self.tolerances = [1e-4, 2e-3];
    }

    fn timed(&mut self) {
        let cut_off = self.cell();
        let time = self.add(SUM, &[(cut_off, -1.0)], Node { bias: 1.0, ..Node::default() });
        let chiller = self.add(CHILLER, &[(0, 0.6)], Node { rate: 0.1, high: 0.3, low: -0.3, ..Node::default() });
        let starts = self.add(COUNTER, &[(chiller, 1.0)], Node { high: 0.5, ..Node::default() });
        (self.kpis, self.tolerances) = (
            vec![
                Formula::Final(time),
                Formula::Final(starts),
                Formula::Percentile(self.lag(&[(chiller, 1.0)], 0.5, 0.5)),
            ],
            [3e-4, 1e-2],
        );
    }

    /// The run ends once a counter has summed enough of the input.
    fn until(&mut self) {
        let source = self.any().lag(&[(DRIVE, 1.0)], 1.0, 1.5);
        let (counter, level) = (self.add(SUM, &[(source, 1.0)], Node::default()), self.about(100.0));
        self.until = Some((counter, level));
    }
}

/// The same system under Jacobi coupling with its modules in reverse order, and so with other names.
pub fn reversed(network: &Network) -> Network {
    let (mut other, last) = (network.clone(), network.modules.len() - 1);
    other.modules.reverse();
    for module in &mut other.modules {
        module.flags.iter_mut().for_each(|from| *from = last - *from);
        for source in &mut module.inputs {
            if let Source::Node(from) = source {
                *from = last - *from;
            }
        }
    }
    other.tubes.iter_mut().chain(&mut other.until).for_each(|(module, _)| *module = last - *module);
    for kpi in &mut other.kpis {
        match kpi {
            Formula::MeanOfProduct(a, b) | Formula::Ratio(a, b) => (*a, *b) = (last - *a, last - *b),
            Formula::Integral(a) | Formula::Rms(a) | Formula::Max(a) | Formula::Final(a) | Formula::Percentile(a) => {
                *a = last - *a
            }
        }
    }
    other
}
