//! The search on networks in memory: far quicker than on FMUs, and each saving can be turned off to see what it gives.

use std::collections::BTreeMap;
use std::convert::Infallible;

use adioss::internals::compare::distance::{Agreement, Distance, Mismatch};
use adioss::internals::compare::profile::Profile;
use adioss::internals::compare::repetition::{Repetition, curves_apart};
use adioss::internals::engine::Mix;
use adioss::internals::findings::{Answer, Breakdown, Reason};
use adioss::internals::search::{
    Control, Problem, Replay, Reply, Request, SHORT_PART, ScenarioKpis, Simulator, Stage, Strategy, Trial, search,
};
use adioss::internals::workflow::Side;

use super::further;
use super::network::{Bits, Network, Outputs, Recording, Refusal, Variation, name};
use super::score::{Outcome, bits};
use super::truth::Claim;
use super::worlds::Worlds;

/// The savings that the simulator offers to the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Savings {
    /// Replays tell nothing and cost nothing, which leaves group tests in an arbitrary order.
    GroupTests,
    /// Every replay covers the whole scenario.
    WholeReplays,
    ShortReplays,
    /// A mix simulates only what it can change.
    Playback,
}

struct Memory<'a> {
    network: &'a Network,
    savings: Savings,
    /// The modules from which a KPI can be reached.
    relevant: Bits,
    recordings: BTreeMap<Trial, Recording>,
    /// By scenario.
    worlds: Vec<Worlds>,
    replayed: Vec<Replay>,
    /// Each with the round in which it ends.
    guesses: BTreeMap<Request, (usize, Reply)>,
    steps: usize,
    rounds: usize,
    simulations: u64,
}

pub fn diagnose(network: &Network, strategy: Strategy, savings: Savings, width: usize) -> Outcome {
    let count = network.modules.len();
    let measured = network
        .kpis
        .iter()
        .flat_map(|kpi| kpi.modules())
        .chain(network.tubes.iter().chain(&network.until).map(|tube| tube.0))
        .fold(0, |bits, module| bits | 1 << module);
    let relevant = spread(network, measured, |from, to| (to, from));
    let (recordings, replayed) = (BTreeMap::new(), Vec::new());
    let mut simulator = Memory {
        network,
        savings,
        relevant,
        recordings,
        worlds: Vec::new(),
        replayed,
        guesses: BTreeMap::new(),
        steps: 0,
        rounds: 1,
        simulations: 0,
    };
    let mut problem = Problem {
        groups: (0..count).map(|module| Mix::from([name(module)])).collect(),
        feeds: (0..count).flat_map(|to| network.sources(to).map(move |from| (name(from), name(to)))).collect(),
        unconnected: (0..count).filter(|module| relevant >> module & 1 == 0).map(name).collect(),
        width,
        ..Problem::default()
    };
    for scenario in 0..network.drives.len() {
        let [reference, updated] = [Side::Reference, Side::Updated].map(|side| {
            let answer = simulator.trial(&Trial::new(scenario, problem.mix_of(side)), None);
            if let Ok(Reply::Kpis(values)) = answer { values } else { Vec::new() }
        });
        simulator.worlds.push(Worlds::of(simulator.recording(scenario, Side::Reference), &network.drives[scenario]));
        let limits = reference.iter().map(|value| value.abs() * network.tolerance).collect();
        problem.scenarios.push(ScenarioKpis {
            name: format!("s{scenario}"),
            steps: network.steps(),
            reference,
            updated,
            limits,
            ..ScenarioKpis::default()
        });
    }
    // The first round then holds every update alone, which the search asks for first.
    simulator.rounds -= usize::from(problem.runs_all_alone() && strategy == Strategy::Auto);
    let Ok(conclusion) = search(&mut simulator, &problem, &[strategy], true);
    let by_module =
        |of: &BTreeMap<String, f64>| (0..count).map(|at| of.get(&name(at)).copied().unwrap_or(0.0)).collect();
    let claim = match conclusion.answer {
        Answer::Explained { culprits, shares } => {
            let shares = shares.values().flatten().map(|shares| by_module(&shares.of));
            Claim::Explained(bits(culprits.keys()), shares.collect())
        }
        Answer::NoDiscrepancy => Claim::NoDiscrepancy,
        Answer::Inconclusive { reason: Reason::WithinScatter, .. } => Claim::OnlyScatter,
        _ => Claim::Inconclusive(bits(&conclusion.unrepeatable)),
    };
    Outcome {
        claim,
        runs: simulator.steps as f64 / (count * network.steps() * network.drives.len()) as f64,
        rounds: simulator.rounds,
    }
}

/// In which of these ways a system that switches gets the same verdict and culprits: with an offset on its signals, with
/// its modules renamed and reordered, and on many cores. The first is left open if the offset's rounding changes W0 or W1.
pub fn agreements(network: &Network) -> [Option<bool>; 3] {
    let verdict = |network: &Network, width| match diagnose(network, Strategy::Auto, Savings::Playback, width).claim {
        Claim::Explained(culprits, _) => (None, culprits),
        other => (Some(std::mem::discriminant(&other)), 0),
    };
    let (own, mut in_kelvin, count) = (verdict(network, 1), network.clone(), network.modules.len());
    further::with_offsets(&mut in_kelvin, 273.15);
    let (kind, culprits) = verdict(&further::reversed(network), 1);
    let renamed = (kind, culprits.reverse_bits() >> (Bits::BITS as usize - count));
    let agrees = |mix| {
        let values = network.values(mix).into_iter().flatten().zip(in_kelvin.values(mix).into_iter().flatten());
        values.fold(true, |all, (own, other)| all && (own - other).abs() <= 1e-9 * own.abs())
    };
    let converted = (agrees(0) && agrees(network.all())).then(|| verdict(&in_kelvin, 1));
    [converted, Some(renamed), Some(verdict(network, 4 * count))].map(|other| Some(other? == own))
}

/// `seeds` and all that can be reached from them along the connections, each turned by `direction`.
pub fn spread(network: &Network, mut seeds: Bits, direction: fn(usize, usize) -> (usize, usize)) -> Bits {
    for _ in 0..network.modules.len() {
        for to in 0..network.modules.len() {
            for (near, far) in network.sources(to).map(|from| direction(from, to)) {
                seeds |= (seeds >> near & 1) << far;
            }
        }
    }
    seeds
}

fn rms(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value * value));
    f64::sqrt(sum / count)
}

fn drift(from: &[Outputs], to: &[Outputs], output: fn(&Outputs) -> f64) -> f64 {
    let difference = rms(from.iter().zip(to).map(|(from, to)| output(to) - output(from)));
    if difference == 0.0 { 0.0 } else { difference / rms(from.iter().map(output)).max(difference) }
}

impl Memory<'_> {
    fn names_of(&self, side: Side) -> Mix {
        (0..self.network.modules.len()).filter(|_| side == Side::Updated).map(name).collect()
    }

    fn recording(&self, scenario: usize, side: Side) -> &Recording {
        &self.recordings[&Trial::new(scenario, self.names_of(side))]
    }

    /// Simulates `live`, and plays the other modules back from the run `on`.
    fn simulate(&mut self, trial: &Trial, live: Bits, on: Option<&Trial>) -> Result<Recording, Refusal> {
        let steps = (self.network.steps() as f64 * if trial.short { SHORT_PART } else { 1.0 }) as usize;
        self.simulations += 1;
        let (playback, noise) = (on.map(|on| (live, &self.recordings[on])), Some(self.simulations));
        let (mut scaled, mut bends, mut turns) = (None, Vec::new(), None);
        match &trial.control {
            None => {}
            Some(Control::Turns(twins, seed)) => turns = Some((bits(twins), *seed)),
            Some(Control::World(world)) => {
                let worlds = &self.worlds[trial.scenario];
                (scaled, bends) = (Some(worlds.scaled(self.network, *world)), worlds.bends(*world));
            }
        }
        let (network, variation) =
            (scaled.as_ref().unwrap_or(self.network), Variation { playback, noise, bends: &bends, turns });
        let table = network.simulate(trial.scenario, bits(&trial.mix), steps, variation)?;
        self.steps += steps * (live.count_ones() + turns.map_or(0, |(twins, _)| twins.count_ones())) as usize;
        Ok(table)
    }

    fn trial(&mut self, trial: &Trial, base: Option<&Trial>) -> Result<Reply, Refusal> {
        let base = base.filter(|_| self.savings >= Savings::Playback);
        let twins = if let Some(Control::Turns(twins, _)) = &trial.control { bits(twins) } else { 0 };
        let changed =
            |base: &Trial| spread(self.network, bits(&trial.mix) ^ bits(&base.mix) | twins, |from, to| (from, to));
        let table = self.simulate(trial, base.map_or(self.network.all(), changed), base)?;
        let kpis = if trial.short { Vec::new() } else { self.network.kpis_of(&table) };
        self.recordings.insert(trial.clone(), table);
        Ok(Reply::Kpis(kpis))
    }

    fn replay(&mut self, replay: &Replay) -> Result<Reply, Refusal> {
        let live = bits(&replay.group);
        if self.savings == Savings::GroupTests && replay.version != replay.on {
            return Ok(Reply::Replayed(Mismatch { score: 1e-6, ..Mismatch::STOPPED }));
        }
        let replay = Replay { short: replay.short && self.savings >= Savings::ShortReplays, ..replay.clone() };
        let paid = self.steps;
        let [trial, on] = [replay.version, replay.on].map(|side| Trial::new(replay.scenario, self.names_of(side)));
        let table = self.simulate(&Trial { short: replay.short, ..trial }, live, Some(&on))?;
        if self.replayed.contains(&replay) {
            self.steps = paid;
        }
        let mut mismatch = Mismatch::default();
        for module in (0..table.len()).filter(|module| live >> module & 1 == 1) {
            let (recorded, replayed) = (&self.recording(replay.scenario, replay.on)[module], &table[module]);
            let any =
                drift(recorded, replayed, |outputs| outputs.y).max(drift(recorded, replayed, |outputs| outputs.flag));
            mismatch.agreement = mismatch.agreement.max(match any {
                0.0 => Agreement::Exact,
                ..=1e-12 => Agreement::WithinRounding,
                _ => Agreement::Different,
            });
            if self.relevant >> module & 1 == 1 {
                let mean = recorded.iter().map(|outputs| outputs.y).sum::<f64>() / recorded.len() as f64;
                let variation = rms(recorded.iter().map(|outputs| outputs.y - mean)).max(1e-3 * mean.abs());
                let difference = rms(recorded.iter().zip(replayed).map(|(from, to)| to.y - from.y));
                let mut profile = Profile::default();
                recorded.iter().zip(replayed).for_each(|(from, to)| profile.add([from.y, to.y]));
                mismatch.include(any.max(difference / variation), &profile);
            }
        }
        self.replayed.push(replay);
        Ok(Reply::Replayed(mismatch))
    }
}

impl Simulator for Memory<'_> {
    type Error = Infallible;

    fn affordable(&mut self, requests: &[Request]) -> Result<usize, Infallible> {
        Ok(requests.len())
    }

    /// Short runs end early in the round of the guesses beside them.
    fn run(&mut self, requests: &[Request]) -> Result<Vec<Reply>, Infallible> {
        let is_early = !self.guesses.is_empty() && requests.iter().all(Request::is_short);
        let new: Vec<Request> = requests.iter().filter(|it| self.stage(it) == Stage::New).cloned().collect();
        self.start(&new, &[]);
        let ended = requests.iter().filter_map(|request| self.guesses.remove(&request.key()));
        let (rounds, replies): (Vec<usize>, _) = ended.unzip();
        self.rounds = rounds.into_iter().filter(|_| !is_early).fold(self.rounds, usize::max);
        Ok(replies)
    }

    fn stage(&self, request: &Request) -> Stage {
        let stage = |(round, _): &(usize, _)| if *round > self.rounds { Stage::UnderWay } else { Stage::Ready };
        self.guesses.get(&request.key()).map_or(Stage::New, stage)
    }

    fn start(&mut self, requests: &[Request], _: &[Request]) {
        let refused =
            |Refusal(module)| Reply::Failed(Breakdown { module: Some(name(module)), cause: "refused".into() });
        let base = |request: &Request| {
            let Request::Trial { trial, playback, nearer } = request else { return None };
            let base = trial.beside(nearer.clone().or(playback.map(|side| self.names_of(side)))?);
            self.recordings.contains_key(&base).then_some(base)
        };
        let bases: Vec<Option<Trial>> = requests.iter().map(base).collect();
        for (request, base) in requests.iter().zip(bases) {
            let reply = match request {
                Request::Trial { trial, .. } => self.trial(trial, base.as_ref()).unwrap_or_else(refused),
                Request::Replay(replay) => self.replay(replay).unwrap_or(Reply::Replayed(Mismatch::STOPPED)),
            };
            self.guesses.insert(request.key(), (self.rounds + 1, reply));
        }
    }

    fn is_upset(&mut self, trial: &Trial) -> Result<bool, Infallible> {
        Ok(self.worlds[trial.scenario].is_upset(&self.recordings[trial], self.relevant))
    }

    fn reaches(&self, scenario: usize, world: i32, updates: &Mix) -> bool {
        let downstream = |seeds| spread(self.network, seeds, |from, to| (from, to));
        let perturbed = downstream(self.worlds[scenario].perturbed(self.network, world)) & self.relevant;
        perturbed & if updates.is_empty() { Bits::MAX } else { downstream(bits(updates)) } != 0
    }

    fn repetitions(&mut self, trials: [&Trial; 4]) -> Result<Vec<Repetition>, Infallible> {
        let (tables, network) = (trials.map(|trial| &self.recordings[trial]), self.network);
        let rows = |module: usize| (0..=network.steps()).map(move |row| tables.map(|table| table[module][row].y));
        let curves = |modules: Vec<usize>| {
            modules.into_iter().filter_map(|at| curves_apart(rows(at))).reduce(f64::max).unwrap_or(f64::INFINITY)
        };
        let limits = network.limits(self.recording(trials[0].scenario, Side::Reference));
        let kpis = network.kpis.iter().zip(network.changes(tables[2], tables[3], &limits));
        let kpis = kpis.map(|(kpi, change)| Repetition { change, curves: curves(kpi.modules()) });
        let tubes = network.tubes.iter().map(|&(module, width)| {
            let worst = rows(module).max_by(|a, b| (a[1] - a[0]).abs().total_cmp(&(b[1] - b[0]).abs()));
            let change = worst.map_or(0.0, |[a, b, low, high]| (high - low) * (b - a).signum() / width);
            Repetition { change, curves: curves(vec![module]) }
        });
        Ok(kpis.chain(tubes).collect())
    }

    fn distance(&mut self, from: &Trial, to: &Trial) -> Result<Distance, Infallible> {
        let (first, second) = (&self.recordings[from], &self.recordings[to]);
        let parting = |module: usize| first[module].iter().zip(&second[module]).position(|(a, b)| a != b);
        let is_origin = |&module: &usize| {
            let follows = |row| self.network.sources(module).any(|source| parting(source).is_some_and(|at| at < row));
            self.relevant >> module & 1 == 1 && parting(module).is_some_and(|row| !follows(row))
        };
        let mut distance =
            Distance { origins: (0..first.len()).filter(is_origin).map(name).collect(), ..Distance::default() };
        if to.short {
            return Ok(distance);
        }
        let (steps, limits) =
            (self.network.steps(), self.network.limits(self.recording(from.scenario, Side::Reference)));
        distance.changes = self.network.changes(first, second, &limits);
        (distance.excess, distance.swing) = (distance.size(), distance.size());
        for (kpi, limit) in self.network.kpis.iter().zip(limits) {
            let before = kpi.evaluate(steps, |module, row| first[module][row].y);
            let pulled = kpi.evaluate(steps, |at, row| first[at][row].y + (second[at][row].y - first[at][row].y).abs());
            let drifts = kpi.modules().into_iter().map(|at| drift(&first[at], &second[at], |outputs| outputs.y));
            let swing = (drifts.fold(0.0, f64::max) * before.abs()).max((pulled - before).abs());
            distance.swing = distance.swing.max(swing / limit);
        }
        Ok(distance)
    }
}
