//! Runs that test how a workflow responds to small changes: with dithered inputs, or with a blend of two versions.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::instance::Instance;
use super::run::{Module, Wire};
use super::{Mix, PlanError, Run};
use crate::table::Kind;

/// Into how many blocks a shuffled run is cut.
const BLOCKS: f64 = 128.0;
/// An amplified difference beyond this part of the output's peak is a jump, and is sent on as it is.
const MOST_AMPLIFIED: f64 = 0.5;

/// What a module sends on when both of its versions step on the same inputs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Blend {
    /// `old + factor · (new − old)` for reals, and the new value for all else.
    Scaled(f64),
    /// The old or the new outputs, in blocks that this seed draws. Each version gets one of every two blocks.
    Shuffled(u32),
}

/// The share by which the dither numbered `seed` scales one input of a module. Seeds 2n and 2n + 1 give opposite
/// shares. Under the first two, so do neighbouring inputs, which moves a difference between them.
pub fn dither_share(seed: u32, size: f64, module: &str, input: usize) -> f64 {
    let draw = |input: usize| xxh3_64_with_seed(format!("{module}.{input}").as_bytes(), u64::from(seed / 2));
    let direction = if seed < 2 { draw(0) ^ input as u64 } else { draw(input) };
    let sign = if (direction ^ u64::from(seed)) & 1 == 0 { 1.0 } else { -1.0 };
    sign * size * (0.25 + 0.75 * (draw(input) >> 11) as f64 / (1_u64 << 53) as f64)
}

/// Whether the shuffle numbered `seed` sends on the new version at this part of the run.
pub fn shuffle_is_new(seed: u32, part: f64) -> bool {
    let block = (part * BLOCKS) as u64;
    (xxh3_64_with_seed(&(block / 2).to_le_bytes(), u64::from(seed)) ^ block) & 1 == 1
}

/// Whole numbers often stand for modes or counts, which no rebuild changes.
#[inline]
pub fn dithered(value: f64, share: f64) -> f64 {
    if share == 0.0 || value.fract() == 0.0 { value } else { value * (1.0 + share) }
}

impl Run {
    /// Scales every real input of the simulated modules by its own share of at most `size`.
    pub fn dithered(mut self, seed: u32, size: f64) -> Self {
        for Module { name, versions, .. } in &mut self.modules {
            for version in versions {
                let mut reals = 0..;
                let share = |feed: &Wire| match feed.kind {
                    Kind::Real => dither_share(seed, size, name, reals.next().unwrap_or_default()),
                    _ => 0.0,
                };
                version.dither = version.feeds.iter().map(share).collect();
            }
        }
        self
    }

    /// Blends each of the modules `names` with its version in `new`. Both runs are plain.
    pub fn blended(mut self, new: &Self, names: &Mix, blend: Blend) -> Result<Self, PlanError> {
        for (module, new) in self.modules.iter_mut().zip(&new.modules).filter(|(_, new)| names.contains(&new.name)) {
            if module.rate != new.rate {
                let cause = "its versions have different steps, and cannot be blended".into();
                return Err(PlanError::Module { module: module.name.clone(), cause });
            }
            let added = new.columns.iter().filter(|column| module.columns.iter().all(|own| own.name != column.name));
            module.columns.extend(added.cloned().collect::<Vec<_>>());
            module.versions.extend(new.versions.iter().cloned());
            module.blend = Some(blend);
        }
        self.check_sources().map(|()| self)
    }
}

/// Carries out a module's [`Blend`].
pub(super) struct Blender {
    blend: Blend,
    /// The run's first and last time.
    times: [f64; 2],
    /// The largest size so far of each of the new version's outputs.
    peaks: Vec<f64>,
}

impl Blender {
    pub fn of(run: &Run, module: &Module) -> Option<Self> {
        let times = [run.grid.time(0), run.grid.time(run.likely_steps())];
        Some(Self { blend: module.blend?, times, peaks: vec![0.0; module.versions.get(1)?.taps.len()] })
    }

    /// Notes the sizes of the outputs that `instances` have just given.
    pub fn watch(&mut self, instances: &[Instance]) {
        self.peaks.iter_mut().zip(&instances[1].outputs).for_each(|(peak, output)| *peak = peak.max(output.abs()));
    }

    /// Mixes the new version's outputs into `row`, which holds the old one's. `kind_of` gives a cell's kind.
    pub fn mix(&self, instances: &[Instance], row: &mut [f64], kind_of: impl Fn(usize) -> Kind) {
        let (new, part) = (&instances[1], (row[0] - self.times[0]) / (self.times[1] - self.times[0]));
        for (output, tap) in new.taps.iter().enumerate().filter(|(output, _)| new.is_sound(*output)) {
            let (before, value) = (row[tap.cell], tap.convert(new.outputs[output]));
            let is_shared = instances[0].taps.iter().any(|own| own.cell == tap.cell);
            row[tap.cell] = match self.blend {
                Blend::Shuffled(seed) if is_shared && !shuffle_is_new(seed, part) => before,
                Blend::Scaled(factor) if is_shared && kind_of(tap.cell) == Kind::Real => {
                    scaled([before, value], factor, tap.convert(self.peaks[output]).abs())
                }
                _ => value,
            };
        }
    }
}

/// What [`Blend::Scaled`] sends on, for an output that has been as large as `peak`.
pub fn scaled([old, new]: [f64; 2], factor: f64, peak: f64) -> f64 {
    let change = factor * (new - old);
    if factor > 1.0 && change.abs() > MOST_AMPLIFIED * peak.max(new.abs()) { new } else { old + change }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dithers_come_in_opposite_pairs_and_spare_whole_numbers() {
        let share = |seed| dither_share(seed, 1e-4, "room", 0);
        assert!(share(4) == -share(5) && share(4).abs() != share(6).abs());
        assert!((0..100).all(|seed| (2.5e-5..=1e-4).contains(&share(seed).abs())));
        assert_eq!([dithered(3.0, 0.5), dithered(2.5, 0.5)], [3.0, 3.75]);
    }

    #[test]
    fn a_shuffle_gives_each_version_half_of_the_run() {
        for seed in 0..5 {
            assert_eq!((0..1280).filter(|&row| shuffle_is_new(seed, (row as f64 + 0.5) / 1280.0)).count(), 640);
        }
    }

    #[test]
    fn a_jump_is_not_amplified() {
        assert_eq!(
            [scaled([8.0, 8.125], 8.0, 8.0), scaled([0.0, 1.0], 8.0, 1.0), scaled([0.0, 1.0], 0.5, 1.0)],
            [9.0, 1.0, 0.5]
        );
    }
}
