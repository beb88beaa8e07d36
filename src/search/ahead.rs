//! Spends idle cores on fewer rounds: names the runs that the search will probably ask for, so that they can go out
//! beside those that it needs now. It sees their results only when it does ask.

use super::cache::Step;
use super::nature::{Nature, dithered_replays};
use super::rebuilds::Addition;
use super::scatter::dithered_runs;
use super::screen::swap;
use super::shares::subsets;
use super::simulator::{Control, Replay, Request, Simulator, Trial};
use super::state::{Search, union};
use super::tuning::{DITHER_PAIRS, MOST_FOR_EXACT, WIDE_FROM};
use crate::engine::Mix;
use crate::workflow::Side;

impl<S: Simulator> Search<'_, S> {
    /// Takes in the runs of every update alone, which have gone out beside W0 and W1, and makes all replays at once.
    pub(super) fn start_wide(&mut self) -> Step<(), S> {
        let alone = |at| self.problem.groups.iter().map(move |group| Request::near(Side::Reference, at, group));
        self.cache.attempt(self.scenarios().into_iter().flat_map(alone).collect())?;
        self.expect(Vec::new())?;
        self.cache.round(self.all_replays().into_iter().map(Request::Replay).chain(self.short_repeats()).collect())?;
        self.has_all_replays = true;
        Ok(())
    }

    fn all_replays(&self) -> Vec<Replay> {
        let mut replays = Vec::new();
        for (scenario, group) in
            self.scenarios().into_iter().flat_map(|at| self.problem.groups.iter().map(move |group| (at, group)))
        {
            let start = swap(scenario, group, Side::Reference, true);
            replays.extend([Replay { version: Side::Reference, short: false, ..start.clone() }, start]);
            for side in [Side::Reference, Side::Updated] {
                replays.push(swap(scenario, group, side, false));
                replays.extend(
                    dithered_replays(scenario, group, side)
                        .into_iter()
                        .filter(|_| group.is_disjoint(&self.problem.unconnected)),
                );
            }
        }
        replays
    }

    /// Renews the list of likely runs.
    pub(super) fn look_ahead(&mut self) -> Step<(), S> {
        if self.problem.width < WIDE_FROM {
            return Ok(());
        }
        let mut doubtful = Vec::new();
        let members = self.likely_set(&Mix::new())?;
        for group in self.groups_in(&(&members - &self.cleared_of_scatter)) {
            for (_, addition) in self.additions(&group)?.into_iter().take(usize::from(self.has_all_replays)) {
                let nature = self.natures(addition.scenario, std::slice::from_ref(&group))?[0];
                doubtful.extend((nature != Nature::Changed).then_some((addition, nature)));
            }
        }
        self.expect(doubtful)
    }

    /// The set that the runs so far point to, without the updates in `except`.
    fn likely_set(&mut self, except: &Mix) -> Step<Mix, S> {
        let mut likely = self.set.clone();
        for group in self.groups_in(&self.rest()) {
            if self.weight(&group)? > 1.0 {
                likely.extend(group);
            }
        }
        if except.is_empty() { self.completed_by_prediction(likely) } else { Ok(&likely - except) }
    }

    /// Lists the likely runs, those that are needed most surely first. `doubtful` are the members that may be rebuilds.
    fn expect(&mut self, doubtful: Vec<(Addition, Nature)>) -> Step<(), S> {
        let (w0, scenarios) = (Mix::new(), self.scenarios());
        let near = |mix: &Mix| scenarios.iter().map(|&at| Request::near(Side::Reference, at, mix)).collect::<Vec<_>>();
        let mut sets = vec![self.likely_set(&w0)?];
        if !doubtful.is_empty() {
            sets.push(self.likely_set(&union(doubtful.iter().map(|(addition, _)| &addition.added)))?);
        }
        let mut ahead: Vec<Request> =
            doubtful.iter().flat_map(|(addition, nature)| self.controls(addition, *nature)).collect();
        let mut later = Vec::new();
        for set in sets.iter().rev() {
            let members = self.groups_in(set);
            ahead.extend(scenarios.iter().flat_map(|&at| self.proof_runs(at, set)));
            ahead.extend(members.iter().flat_map(|group| [near(group), near(&(set - group))].concat()));
            for group in &members {
                if self.weight(group)? <= 1.0 {
                    later.extend(scenarios.iter().flat_map(|&at| self.proof_runs(at, &(set - group))));
                }
            }
        }
        let repeat = |&at: &usize| Request::whole(Trial { repeat: 1, ..Trial::new(at, self.all()) });
        ahead.extend(
            scenarios.iter().map(repeat).chain(dithered_runs(self.focus, &w0, DITHER_PAIRS[0])).collect::<Vec<_>>(),
        );
        if let Some(set) = sets.last().filter(|_| self.has_all_replays && (sets.len() > 1 || self.is_rough())) {
            for low in [&w0, set] {
                let rebuilds = self.likely_rebuilds(self.focus, low, &(&self.all() - set))?;
                ahead.push(Request::near(Side::Reference, self.focus, &(low | &rebuilds.added)));
                ahead.extend(self.controls(&rebuilds, Nature::Tiny).into_iter().take(1));
            }
        }
        let suspects = self.groups.iter().filter(|group| self.is_suspect(self.focus, group));
        later.extend(suspects.flat_map(near));
        let members = self.groups_in(&sets[0]);
        if members.len() <= MOST_FOR_EXACT {
            later.extend(subsets(&members).iter().flat_map(near));
        }
        self.cache.expect([self.short_replays(), ahead, later].concat());
        Ok(())
    }

    /// The first controls of an update of this nature.
    fn controls(&self, addition: &Addition, nature: Nature) -> Vec<Request> {
        let blended = || addition.blended.clone();
        let controls = match nature {
            Nature::Tiny | Nature::Small => {
                vec![Control::Amplified(blended(), self.amplification(addition)), Control::Halved(blended())]
            }
            Nature::Sensitive => {
                (0..2 * DITHER_PAIRS[1]).map(Control::Dithered).chain([Control::Halved(blended())]).collect()
            }
            Nature::Redrawn => (0..2 * DITHER_PAIRS[1]).map(|seed| Control::Shuffled(blended(), seed)).collect(),
            Nature::Switching | Nature::Changed => Vec::new(),
        };
        controls.into_iter().map(|control| addition.request(control)).collect()
    }
}
