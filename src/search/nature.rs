//! Whether an update could be a meaningless rebuild, as far as replays tell. That decides which controls it must pass.

use super::cache::Step;
use super::screen::swap;
use super::simulator::{Replay, Request, Simulator};
use super::state::Search;
use super::tuning::{REBUILD_SIZE, SENSITIVE_PART, SMALL_SIZE, SWITCH_PEAK, SWITCHING_MEAN};
use crate::compare::distance::Mismatch;
use crate::engine::Mix;
use crate::workflow::{PLATFORM, Side};

/// How an update's outputs differ from its reference's on the same inputs. A mix has the last that any member has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// Never by more than a rebuild's do.
    Tiny,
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
            let mut large = Vec::new();
            for at in open {
                natures[at] = natures[at].max(match self.cache.mismatch(&replay(at)) {
                    None => Nature::Changed,
                    Some(Mismatch { is_redrawn: true, .. }) => Nature::Redrawn,
                    Some(Mismatch { largest: ..=REBUILD_SIZE, .. }) => Nature::Tiny,
                    Some(Mismatch { largest: ..=SMALL_SIZE, .. }) => Nature::Small,
                    Some(Mismatch { mean, largest, .. }) => {
                        let switches = largest > (SWITCH_PEAK[0] * mean).min(SWITCH_PEAK[1]);
                        large.push((at, mean, 1 + usize::from(switches)));
                        Nature::Switching
                    }
                });
            }
            let dithered = |at: usize| dithered_replays(scenario, &groups[at], side);
            self.cache.round(
                large
                    .iter()
                    .flat_map(|&(at, _, count)| dithered(at).into_iter().take(count))
                    .map(Request::Replay)
                    .collect(),
            )?;
            for (at, mean, _) in large {
                // A replay that stops shows no size.
                let own = dithered(at).map(|replay| self.cache.mismatch(&replay).filter(|own| !own.has_stopped));
                let own = own.iter().flatten().map(|own| own.mean).fold(0.0, f64::max);
                if own < SENSITIVE_PART * mean {
                    natures[at] = Nature::Changed;
                } else if own < mean || own > SWITCHING_MEAN {
                    natures[at] = natures[at].max(Nature::Sensitive);
                }
            }
        }
        Ok(natures)
    }

    /// The most by which a whole replay of a member of `mix` has differed, as a part of the output's peak.
    pub(super) fn largest_mismatch(&self, scenario: usize, mix: &Mix) -> f64 {
        let replays = self.replays_of(mix).filter(|(replay, _)| replay.scenario == scenario && !replay.short);
        replays.map(|(_, mismatch)| mismatch.map_or(1.0, |mismatch| mismatch.largest)).fold(0.0, f64::max)
    }
}
