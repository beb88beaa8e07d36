//! Runs in which both versions of a module step on the same inputs, and take turns to send on their outputs.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::instance::Instance;
use super::run::Module;
use super::{Mix, PlanError, Run};

/// Into how many blocks the run is cut.
const BLOCKS: f64 = 128.0;

/// Whether the order that `seed` draws sends on the new version at this part of the run. Each version gets one of
/// every two blocks.
pub fn is_turn_of_new(seed: u32, part: f64) -> bool {
    let block = (part * BLOCKS) as u64;
    (xxh3_64_with_seed(&(block / 2).to_le_bytes(), u64::from(seed)) ^ block) & 1 == 1
}

impl Run {
    /// Lets each of the modules `names` take turns with its version in `new`. Both runs are plain.
    pub fn taking_turns(mut self, new: &Self, names: &Mix, seed: u32) -> Result<Self, PlanError> {
        for module in self.modules.iter_mut().filter(|module| names.contains(&module.name)) {
            let Some(new) = new.modules.iter().find(|new| new.name == module.name && new.rate == module.rate) else {
                let cause = "its versions have different steps, and cannot take turns".into();
                return Err(PlanError::Module { module: module.name.clone(), cause });
            };
            let added = new.columns.iter().filter(|column| module.columns.iter().all(|own| own.name != column.name));
            module.columns.extend(added.cloned().collect::<Vec<_>>());
            module.versions.extend(new.versions.iter().cloned());
            module.blend = Some(seed);
        }
        self.check_sources().map(|()| self.joined())
    }
}

/// Chooses which version's outputs go into the row.
pub(super) struct Blender {
    seed: u32,
    /// The run's first and last time.
    times: [f64; 2],
}

impl Blender {
    pub fn of(run: &Run, module: &Module) -> Option<Self> {
        Some(Self { seed: module.blend?, times: [run.grid.time(0), run.grid.time(run.likely_steps())] })
    }

    /// In the step that starts at `time`.
    pub fn is_new(&self, time: f64) -> bool {
        is_turn_of_new(self.seed, (time - self.times[0]) / (self.times[1] - self.times[0]))
    }

    /// `row` holds the old version's outputs. Those that only the new one has go in at every turn.
    pub fn mix(&self, instances: &[Instance], row: &mut [f64]) {
        let (is_new, new) = (self.is_new(row[0]), &instances[1]);
        for (output, tap) in new.taps.iter().enumerate().filter(|(output, _)| new.is_sound(*output)) {
            if is_new || instances[0].taps.iter().all(|own| own.cell != tap.cell) {
                row[tap.cell] = tap.convert(new.outputs[output]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_gets_half_of_the_run() {
        for seed in 0..5 {
            assert_eq!((0..1280).filter(|&row| is_turn_of_new(seed, (row as f64 + 0.5) / 1280.0)).count(), 640);
        }
    }
}
