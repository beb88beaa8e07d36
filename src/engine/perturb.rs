//! Perturbed runs. A world is a number that perturbs a scenario slightly, and in the same way for every mix.
//!
//! It bends each real signal within its range on the way to the inputs. That is the same in any unit, and keeps limits
//! and levels. A module that gets no such signal has its real parameters scaled instead, unless one that does switches
//! it in a loop. World -n is the opposite of
//! world n. No draw depends on a name, or on the order of the modules.

use std::collections::{BTreeMap, HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bend::Bend;
use super::run::{Module, Version, Wire};
use super::{Mix, Run};
use crate::fmu::{Causality, Value, Variable};
use crate::graph::reachable;
use crate::table::{Kind, TIME, owner};

/// The most by which a world moves a signal, as a part of its range, and a parameter, as a part of its value.
const WORLD_SIZE: f64 = 1e-3;
/// The first world of each series. A model that does not bear one series gets the next.
pub const WORLD_SERIES: [i32; 4] = [1, 101, 201, 301];
/// For each series: its bends and its factors on parameters, as parts of [`WORLD_SIZE`].
const STRENGTHS: [[f64; 2]; 4] = [[1.0, 1.0], [0.05, 0.05], [0.0025, 0.0025], [1.0, 0.0]];
/// A world that takes a signal beyond its range by more than this part of that range is no slight perturbation.
const UPSET: f64 = 0.5;
/// A signal with no more distinct values than this stands for modes or stages, and is not bent.
const MOST_LEVELS: usize = 16;
/// The range that counts is at most this many standard deviations from the signal's trend line.
const WIDEST_RANGE: f64 = 20.0;
/// A signal that varies about that line by less than this part of its range is the line itself.
const STRAIGHT: f64 = 1e-5;

/// The size of a world's bends, and of its factors on parameters.
fn sizes(world: i32) -> [f64; 2] {
    let series = WORLD_SERIES[1..].iter().filter(|first| world.unsigned_abs() >= first.unsigned_abs()).count();
    STRENGTHS[series].map(|strength| strength * WORLD_SIZE)
}

/// Between -1 and 1.
fn draw(seed: u64, world: i32, which: u8) -> f64 {
    let bits = xxh3_64_with_seed(&[&world.unsigned_abs().to_le_bytes()[..], &[which]].concat(), seed);
    f64::from(world.signum()) * ((bits >> 11) as f64 / (1_u64 << 52) as f64 - 1.0)
}

/// The values of one signal in a plain run. Takes them row by row.
#[derive(Clone, Debug, Default)]
pub struct Values {
    rows: f64,
    first: f64,

    low: f64,
    high: f64,
    /// Of the differences from the first value: plain, weighted by the row, and squared.
    sums: [f64; 3],
    levels: Vec<f64>,
    /// The bits of the latest cell, and how often it has changed.
    last: u64,
    changes: usize,
}

impl Values {
    pub fn add(&mut self, value: f64) {
        if self.rows == 0.0 {
            (self.first, self.low, self.high) = (value, value, value);
        }
        self.add_discrete(value);
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        let (moved, [plain, weighted, squared]) = (value - self.first, self.sums);
        self.sums = [plain + moved, weighted + moved * self.rows, squared + moved * moved];
        if self.levels.len() <= MOST_LEVELS && !self.levels.contains(&value) {
            self.levels.push(value);
        }
    }

    /// Of a signal that is no real number, only the changes count.
    pub fn add_discrete(&mut self, cell: f64) {
        self.changes += usize::from(self.rows > 0.0 && cell.to_bits() != self.last);
        (self.rows, self.last) = (self.rows + 1.0, cell.to_bits());
    }

    /// The range, without a steady trend that makes up nearly all of it. A clock, an odometer or a shaft's angle is
    /// read by its differences, beside which a part of its range is not slight.
    fn variation(&self) -> f64 {
        let (rows, [plain, weighted, squared]) = (self.rows, self.sums);
        let along = (weighted - plain * (rows + 1.0) / 2.0).powi(2) / (rows * (rows * rows - 1.0) / 12.0);
        let deviation = ((squared - plain * plain / rows - along).max(0.0) / rows).sqrt();
        (self.high - self.low).min(WIDEST_RANGE * deviation)
    }

    pub fn is_bent(&self) -> bool {
        self.levels.len() > MOST_LEVELS && self.variation() > STRAIGHT * (self.high - self.low)
    }

    /// Whether it changes more than once, as it may on leaving its start value.
    pub fn is_switching(&self) -> bool {
        self.changes > 1
    }

    /// From the curve's shape, which is the same in any unit.
    pub fn seed(&self) -> u64 {
        let weights = [self.rows, self.rows * self.rows];
        let moment = |at: usize| (1e4 * self.sums[at] / weights[at] / (self.high - self.low)).round() as i32;
        u64::from(moment(0).cast_unsigned()) << 32 | u64::from(moment(1).cast_unsigned())
    }

    /// Whether a world in which the signal has the values `perturbed` has changed it by far too much.
    pub fn is_upset(&self, perturbed: &Self) -> bool {
        let moved = (self.low - perturbed.low).max(perturbed.high - self.high);
        self.is_bent() && moved > UPSET * (self.high - self.low)
    }

    pub fn bend(&self, world: i32) -> Option<Bend> {
        let size = sizes(world)[0] * self.variation() / (self.high - self.low);
        let [lift, tilt] = [0, 1].map(|which| size * draw(self.seed(), world, which));
        self.is_bent().then_some(Bend { low: self.low, high: self.high, lift, tilt })
    }
}

/// The factor on a module's parameter number `position`. `seed` is that of the module's outputs.
pub fn parameter_factor(seed: u64, position: usize, world: i32) -> f64 {
    let seed = xxh3_64_with_seed(&(position as u64).to_le_bytes(), seed);
    1.0 + sizes(world)[1] * draw(seed, world, 2)
}

/// What defines the worlds of one scenario.
#[derive(Clone, Debug, Default)]
pub struct Worlds {
    /// By column.
    signals: HashMap<String, Values>,
    /// By module: its seed, and the parameters to scale with their positions in its description.
    scaled: HashMap<String, (u64, BTreeMap<String, usize>)>,
    /// The modules that get a bent signal, or are switched in a loop by one that does.
    fed: Mix,
}

impl Worlds {
    /// `runs` are W0 and W1. `signals` are the columns of W0, and of W1 those that W0 lacks.
    pub fn new(runs: [&Run; 2], mut signals: HashMap<String, Values>) -> Self {
        signals.remove(TIME);
        let mut worlds = Self { signals, ..Self::default() };
        if let Some(invocation) = &runs[0].invocation {
            worlds.fed.extend(invocation.perturbs.then(|| crate::workflow::PLATFORM.to_owned()));
            return worlds;
        }
        let mut by_name: HashMap<&str, Vec<&Module>> = HashMap::new();
        for module in runs.iter().flat_map(|run| &run.modules) {
            by_name.entry(&module.name).or_default().push(module);
        }
        let feeds = runs.iter().flat_map(|run| &run.modules).flat_map(|it| &it.versions).flat_map(|it| &it.feeds);
        let read: HashSet<&String> = feeds.map(|feed| &feed.column).collect();
        let is_bent = |version: &Version| version.feeds.iter().any(|feed| worlds.bend(feed, 1).is_some());
        let bent = by_name.iter().filter(|(_, modules)| modules.iter().flat_map(|it| &it.versions).all(is_bent));
        let bent: HashSet<&str> = bent.map(|(name, _)| *name).collect();
        let sources = |name: &&str| {
            let versions = by_name.get(*name).into_iter().flatten().flat_map(|module| &module.versions);
            versions.flat_map(|version| &version.feeds).map(|feed| owner(&feed.column))
        };
        for (&name, modules) in &by_name {
            let versions: Vec<&Version> = modules.iter().flat_map(|module| &module.versions).collect();
            // The world moves that controller's switching instants. A part of a parameter's value, which may be an
            // absolute temperature, could be far more than a slight change for the loop.
            let closes_a_loop = |feed: &Wire| {
                bent.contains(owner(&feed.column))
                    && worlds.signals.get(&feed.column).is_some_and(Values::is_switching)
                    && reachable(sources(&owner(&feed.column)), sources).contains(name)
            };
            if bent.contains(name) || versions.iter().all(|version| version.feeds.iter().any(closes_a_loop)) {
                worlds.fed.insert(name.to_owned());
                continue;
            }
            let outputs = modules[0].columns.iter().filter_map(|column| worlds.signals.get_key_value(&column.name));
            let seed = outputs.clone().fold(0, |seed: u64, (_, values)| seed.wrapping_add(values.seed()));
            let stages = outputs.filter(|(column, values)| read.contains(column) && !values.is_bent());
            let levels: Vec<f64> = stages.flat_map(|(_, values)| values.levels.iter().copied()).collect();
            let parameters = to_scale(&versions, &levels);
            worlds.scaled.insert(name.to_owned(), (seed, parameters));
        }
        worlds
    }

    fn bend(&self, feed: &Wire, world: i32) -> Option<Bend> {
        self.signals.get(&feed.column).filter(|_| feed.kind == Kind::Real)?.bend(world)
    }

    /// Whether these values of a column, in a perturbed run of W0, show that the world was not slight.
    pub fn is_upset(&self, column: &str, perturbed: &Values) -> bool {
        self.signals.get(column).is_some_and(|plain| plain.is_upset(perturbed))
    }

    /// The modules whose inputs or parameters a world changes.
    pub fn perturbed(&self, world: i32) -> Mix {
        let scaled = self.scaled.iter().filter(|(_, (_, all))| !all.is_empty() && sizes(world)[1] > 0.0);
        self.fed.iter().chain(scaled.map(|(module, _)| module)).cloned().collect()
    }
}

/// The real parameters of a version and all other reals that the workflow sets, with their positions and values.
fn real_parameters(version: &Version) -> Vec<(usize, &Variable, f64)> {
    let set: HashMap<&String, &Value> = version.setup.parameters.iter().map(|(name, value)| (name, value)).collect();
    let variables = version.source.iter().flat_map(|source| &source.description().variables).enumerate();
    let real = variables.filter_map(|(position, variable)| {
        let own = variable.start.as_ref().filter(|_| variable.causality == Causality::Parameter);
        match set.get(&variable.name).copied().or(own) {
            Some(&Value::Real(value)) if variable.why_not_settable().is_none() => Some((position, variable, value)),
            _ => None,
        }
    });
    real.collect()
}

/// Leaves out a parameter that is whole in every version, and a round one that the module sends on as one of its
/// `levels`: a reader may compare with that exactly.
fn to_scale(versions: &[&Version], levels: &[f64]) -> BTreeMap<String, usize> {
    let mut all: BTreeMap<&String, (usize, Vec<f64>)> = BTreeMap::new();
    for (position, variable, value) in versions.iter().flat_map(|version| real_parameters(version)) {
        all.entry(&variable.name).or_insert((position, Vec::new())).1.push(value);
    }
    let is_round = |value: &f64| format!("{value:.2e}").parse() == Ok(*value);
    all.retain(|_, (_, values)| {
        values.iter().any(|value| value.fract().is_normal())
            && !(levels.contains(&values[0]) && values.iter().all(is_round))
    });
    all.into_iter().map(|(name, (position, _))| (name.clone(), position)).collect()
}

impl Run {
    /// This run of one scenario in one of that scenario's `worlds`.
    pub fn in_world(mut self, worlds: &Worlds, world: i32) -> Self {
        self.invocation.iter_mut().for_each(|invocation| invocation.enter_world(world));
        for Module { name, versions, .. } in &mut self.modules {
            for version in versions {
                let bend = |(input, feed)| Some((input, worlds.bend(feed, world)?));
                version.bends = version.feeds.iter().enumerate().filter_map(bend).collect();
                let Some((seed, scaled)) = worlds.scaled.get(name) else { continue };
                let mut parameters: BTreeMap<String, Value> = version.setup.parameters.iter().cloned().collect();
                for (_, variable, value) in real_parameters(version) {
                    let Some(&position) = scaled.get(&variable.name) else { continue };
                    let moved = value * parameter_factor(*seed, position, world);
                    let moved = moved.max(variable.min.unwrap_or(moved)).min(variable.max.unwrap_or(f64::MAX));
                    if moved != value {
                        parameters.insert(variable.name.clone(), Value::Real(moved));
                    }
                }
                version.setup.parameters = parameters.into_iter().collect();
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(curve: impl Fn(f64) -> f64) -> Values {
        let mut values = Values::default();
        (0..500).for_each(|row| values.add(curve(f64::from(row))));
        values
    }

    #[test]
    fn a_bend_is_the_same_in_any_unit() {
        let celsius = |row: f64| 20.3 + 2.0 * (row / 17.0).sin();
        for convert in [|value| value + 273.15, |value| 1.8 * value + 32.0, |value| value / 1000.0] {
            for world in [1, 2, -2, 101] {
                let [own, other] = [values(celsius), values(|row| convert(celsius(row)))].map(|it| it.bend(world));
                let (own, other) = (own.unwrap().apply(21.1), other.unwrap().apply(convert(21.1)));
                assert!((convert(own) / other - 1.0).abs() < 1e-12 && (1e-7..8e-3).contains(&(own - 21.1).abs()));
            }
        }
    }

    #[test]
    fn limits_levels_and_whole_numbers_stay() {
        let bend = values(|row| (row / 100.0 - 1.0).clamp(-0.25, 1.75)).bend(3).unwrap();
        assert_eq!([-0.25, 1.75, 0.0, 1.0, 7.5].map(|value| bend.apply(value)), [-0.25, 1.75, 0.0, 1.0, 7.5]);
        assert!(bend.apply(1.75 - 1e-9) < 1.75 && bend.apply(-0.25 + 1e-9) > -0.25);
        assert!(values(|row| 0.1 * row).bend(3).is_none());
        let odometer = values(|row| 100.0 * row + (row / 9.0).sin()).bend(3).unwrap();
        assert!((1e-6..0.03).contains(&(odometer.apply(20_000.5) - 20_000.5).abs()));
        assert!(values(|row| (row % 5.0) / 4.0).bend(3).is_none());
    }

    #[test]
    fn a_negative_world_is_the_opposite() {
        let [up, down] = [4, -4].map(|world| values(f64::sqrt).bend(world).unwrap().apply(9.5) - 9.5);
        assert!(up != 0.0 && (up + down).abs() < 1e-14);
        assert!((parameter_factor(7, 1, 4) + parameter_factor(7, 1, -4) - 2.0).abs() < 1e-15);
    }
}
