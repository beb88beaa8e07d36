//! One experiment with a known answer.

use adioss::internals::detect::{self, Detection, Named, Options, Tables};
use adioss::internals::engine::ReplayKind;
use adioss::internals::schedule::{Schedule, Settings};
use adioss::internals::table::{Column, Table};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::plant::Plant;

#[derive(Clone)]
pub struct Case {
    /// Bit `i` is set if suspect `i` is faulty.
    pub faulty: usize,
    /// The share by which a faulty module's parameter is raised.
    pub size: f64,
    /// The deviation of the noise on every output of every table, as a share of that output's own.
    pub noise: f64,
    pub replay: ReplayKind,
    pub settings: Settings,
}

pub struct Recording {
    pub reference: Table,
    pub switched: Table,
    pub replay: Table,
    /// The faulty modules, sorted.
    pub truth: Vec<String>,
}

impl Case {
    /// Faults of 10 % under the default schedule with this seed, without noise.
    pub fn new(faulty: usize, seed: u64) -> Self {
        let settings = Settings { seed, ..Settings::default() };
        Self { faulty, size: 0.1, noise: 0.0, replay: ReplayKind::OneStep, settings }
    }

    pub fn record(&self, plant: &Plant) -> Recording {
        let is_faulty = |suspect: usize| self.faulty >> suspect & 1 == 1;
        let faults = std::array::from_fn(|suspect| if is_faulty(suspect) { self.size } else { 0.0 });
        let schedule = Schedule::draw(&self.settings, &plant.suspects(), plant.steps()).unwrap();
        let (switched, replay) = plant.switched(&schedule, faults, self.replay);
        let mut random = ChaCha8Rng::seed_from_u64(!self.settings.seed);
        let [reference, switched, replay] = [plant.reference(), switched, replay].map(|t| self.noisy(t, &mut random));
        let suspects = plant.suspects().into_iter().enumerate();
        let mut truth: Vec<String> =
            suspects.filter(|(suspect, _)| is_faulty(*suspect)).map(|(_, name)| name).collect();
        truth.sort();
        Recording { reference, switched, replay, truth }
    }

    fn noisy(&self, mut table: Table, random: &mut ChaCha8Rng) -> Table {
        let outputs = table.columns[2..].iter_mut().filter(|column| !column.name().starts_with("doe."));
        for cells in outputs.map(|column| &mut column.cells).filter(|_| self.noise > 0.0) {
            let mean = cells.iter().sum::<f64>() / cells.len() as f64;
            let deviation = (cells.iter().map(|cell| (cell - mean).powi(2)).sum::<f64>() / cells.len() as f64).sqrt();
            // Three uniform numbers between -1 and 1 add up to a bell of deviation 1.
            let mut bell = || (0..3).map(|_| random.random_range(-1.0..1.0)).sum::<f64>();
            cells.iter_mut().for_each(|cell| *cell += self.noise * deviation * bell());
        }
        table
    }
}

pub fn switch_columns(schedule: &Schedule, rows: usize) -> impl Iterator<Item = Column> {
    schedule.factors.iter().enumerate().map(move |(index, module)| {
        Column::real(format!("doe.{module}"), (0..rows).map(|row| f64::from(schedule.at_row(row)[index])).collect())
    })
}

impl Recording {
    pub fn tables(&self) -> Tables<'_> {
        Tables {
            switched: vec![Named { name: "switched", table: &self.switched }],
            reference: vec![Named { name: "reference", table: &self.reference }],
            replay: vec![Named { name: "replay", table: &self.replay }],
        }
    }

    pub fn detect(&self, options: &Options) -> Detection {
        detect::detect(&self.tables(), options).unwrap()
    }
}
