//! Whether an update could be a meaningless rebuild, as far as replays tell. That decides which controls it must pass.

use super::cache::Step;
use super::screen::swap;
use super::simulator::{Replay, Request, Simulator};
use super::state::Search;
use super::tuning::{
    DITHER, DITHERED_PEAK, MAGNIFIED_PART, REBUILD_SIZE, SENSITIVE_PART, SMALL_SIZE, SWITCH_PEAK, SWITCHING_MEAN,
};
use crate::compare::distance::Mismatch;
use crate::engine::Mix;
use crate::workflow::{PLATFORM, Side};

/// How an update's outputs differ from its reference's on the same inputs. A mix has the last that any member has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// Never by more than a rebuild's do.
    Tiny,
    /// By more, but only since the module magnifies any change: dither that is no larger than a rebuild does as much.
    Magnified,
    /// By a little more, which can still be amplified.
    Small,
    /// Now and then, and by no more than the reference's own do on dithered inputs: a switching instant has moved.
    Switching,
    /// By not much more than that, or the module is chaotic. The solver settings count as this, since nothing can
    /// replay them.
    Sensitive,
    /// As another draw of the same noise does.
    Redrawn,
    /// In a way that no rebuild would.
    Changed,
}

impl Nature {
    /// Of an update with this mismatch, whose other version differs from itself by `dithered` on dithered inputs.
    fn of(mismatch: Mismatch, dithered: Mismatch) -> Self {
        let has_like_peaks = dithered.largest >= SENSITIVE_PART * mismatch.largest;
        let switches = has_like_peaks && has_jumps(mismatch) && dithered.largest > DITHERED_PEAK * dithered.mean;
        let is_magnified = (mismatch.mean / MAGNIFIED_PART..=SWITCHING_MEAN).contains(&dithered.mean)
            && mismatch.largest <= dithered.largest;
        match mismatch.largest {
            _ if switches && (mismatch.mean..=SWITCHING_MEAN).contains(&dithered.mean) => Self::Switching,
            ..=REBUILD_SIZE if !switches => Self::Tiny,
            _ if !switches && is_magnified => Self::Magnified,
            ..=SMALL_SIZE if !switches => Self::Small,
            _ if has_like_peaks && dithered.mean >= SENSITIVE_PART * mismatch.mean => Self::Sensitive,
            _ => Self::Changed,
        }
    }
}

/// Whether a mismatch is brief or as large as the output, as that of a moved switch is.
fn has_jumps(mismatch: Mismatch) -> bool {
    mismatch.largest > (SWITCH_PEAK[0] * mismatch.mean).min(SWITCH_PEAK[1])
}

/// The reference's or the update's own replay on dithered inputs, once in each direction.
pub fn dithered_replays(scenario: usize, group: &Mix, on: Side) -> [Replay; 2] {
    [0, 1].map(|seed| Replay { scenario, group: group.clone(), version: on, on, short: false, dither: Some(seed) })
}

impl<S: Simulator> Search<'_, S> {
    /// The nature of each of `groups` in a scenario. Both sides' inputs count, since a fault may need another update.
    pub(super) fn natures(&mut self, scenario: usize, groups: &[Mix]) -> Step<Vec<Nature>, S> {
        let start = |group: &Mix| if group.contains(PLATFORM) { Nature::Sensitive } else { Nature::Tiny };
        let mut natures: Vec<Nature> = groups.iter().map(start).collect();
        for side in [Side::Reference, Side::Updated] {
            let is_open = |&at: &usize| natures[at] != Nature::Changed && !groups[at].contains(PLATFORM);
            let open: Vec<usize> = (0..groups.len()).filter(is_open).collect();
            let replay = |at: usize| swap(scenario, &groups[at], side, false);
            self.cache.round(open.iter().map(|&at| Request::Replay(replay(at))).collect())?;
            let mut doubtful = Vec::new();
            for at in open {
                match self.cache.mismatch(&replay(at)) {
                    None => natures[at] = Nature::Changed,
                    Some(Mismatch { is_redrawn: true, .. }) => natures[at] = natures[at].max(Nature::Redrawn),
                    Some(it) if it.largest > REBUILD_SIZE || it.largest > DITHER && has_jumps(it) => {
                        doubtful.push((at, it))
                    }
                    Some(it) => natures[at] = natures[at].max(Nature::of(it, Mismatch::default())),
                }
            }
            // A switch may move under only one of two opposite dithers.
            let is_rough = self.scatter[scenario].is_rough();
            let dithered = |&(at, mismatch): &(usize, Mismatch)| {
                let may_switch = is_rough || has_jumps(mismatch);
                dithered_replays(scenario, &groups[at], side).into_iter().take(1 + usize::from(may_switch))
            };
            self.cache.round(doubtful.iter().flat_map(dithered).map(Request::Replay).collect())?;
            for each in &doubtful {
                let own =
                    dithered(each).filter_map(|replay| self.cache.mismatch(&replay)).filter(|own| !own.has_stopped);
                let own = own.max_by(|a, b| a.mean.total_cmp(&b.mean)).unwrap_or_default();
                natures[each.0] = natures[each.0].max(Nature::of(each.1, own));
            }
        }
        Ok(natures)
    }

    /// Whether a whole replay of a member of `mix` has differed in jumps.
    pub(super) fn differs_in_jumps(&self, scenario: usize, mix: &Mix) -> bool {
        let mut replays = self.replays_of(mix).filter(|(replay, _)| replay.scenario == scenario && !replay.short);
        replays.any(|(_, mismatch)| mismatch.is_some_and(has_jumps))
    }

    /// The most by which a whole replay of a member of `mix` has differed, as a part of the output's peak.
    pub(super) fn largest_mismatch(&self, scenario: usize, mix: &Mix) -> f64 {
        let replays = self.replays_of(mix).filter(|(replay, _)| replay.scenario == scenario && !replay.short);
        replays.map(|(_, mismatch)| mismatch.map_or(1.0, |mismatch| mismatch.largest)).fold(0.0, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_that_magnifies_dither_magnifies_a_rebuild_too() {
        let of = |size, dithered| {
            let even = |size| Mismatch { largest: size, mean: size, ..Mismatch::default() };
            Nature::of(even(size), even(dithered))
        };
        assert_eq!([of(1e-3, 4e-3), of(5e-3, 0.02)], [Nature::Magnified; 2]);
        assert_eq!(
            [of(1e-3, 3e-4), of(0.02, 0.02), of(0.1, 0.5)],
            [Nature::Small, Nature::Sensitive, Nature::Sensitive]
        );
    }

    #[test]
    fn a_moved_switch_is_told_from_a_brief_fault() {
        let of = |sizes: [[f64; 2]; 2]| {
            let [mismatch, dithered] = sizes.map(|[largest, mean]| Mismatch { largest, mean, ..Mismatch::default() });
            Nature::of(mismatch, dithered)
        };
        let (smooth, relay, rounding) = ([3e-4, 3e-4], [1.0, 5e-3], [1e-3, 1e-4]);
        assert_eq!([of([[1.0, 1e-3], relay]), of([[1e-3, 1e-6], rounding])], [Nature::Switching; 2]);
        assert_eq!([of([[0.05, 1e-4], smooth]), of([[1.0, 0.1], relay])], [Nature::Changed; 2]);
        assert_eq!([of([[1e-3, 1e-6], smooth]), of([[8e-3, 7e-3], [0.01, 0.01]])], [Nature::Small, Nature::Sensitive]);
    }
}
