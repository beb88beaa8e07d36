//! The paired test: whether an effect that two plain runs show holds between the same two mixes in perturbed worlds.
//!
//! What a world itself does cancels in the pair, so no scatter has to be known. The plain runs choose the KPIs and
//! tubes, and the direction. [`super::odds`] has the rule.

use super::addition::{Addition, Finding};
use super::cache::{Step, Stop, unless_broken};
use super::odds::{self, Showing};
use super::simulator::{Control, Request, Simulator, Trial};
use super::state::Search;
use super::tuning::{HOLDING_PART, MISSES_TO_ACQUIT, SWAMPING};
use crate::compare::Repetition;
use crate::compare::distance::{Distance, in_tolerances};
use crate::engine::{Mix, WORLD_SERIES};
use crate::findings::{PairedTest, Pairing, Persistence, Reason};

/// An effect on one KPI or tube, in tolerances, and what the pairs so far have shown of it.
struct Tally {
    criterion: usize,
    effect: f64,
    pairs: Vec<Showing>,
}

impl<S: Simulator> Search<'_, S> {
    /// Runs pairs until they decide. An effect that no world reaches stands as the plain runs show it.
    pub fn test(&mut self, addition: &Addition, pairing: Pairing) -> Step<Finding, S> {
        let (updates, mut failure) = (addition.added(), None);
        if self.tallies(addition)?.is_empty()
            || !self.cache.simulator.reaches(addition.scenario, WORLD_SERIES[0], &updates)
        {
            let evidence = if self.problem.is_opaque { Persistence::Unperturbed } else { Persistence::Unreached };
            return Ok(Finding { persists: true, evidence });
        }
        for first in self.series(addition.scenario)? {
            let (mut tallies, mut worlds, mut world) = (self.tallies(addition)?, Vec::new(), first);
            while self.cache.simulator.reaches(addition.scenario, world, &updates)
                && ((world - first) as usize) < worlds.len() + MISSES_TO_ACQUIT
            {
                match self.show(addition, pairing, world, &mut tallies) {
                    Ok(true) if self.problem.is_opaque && worlds.is_empty() && self.ignores(addition, world)? => {
                        self.control_in_full()?;
                        return Ok(Finding { persists: true, evidence: Persistence::Unperturbed });
                    }
                    Ok(true) => worlds.push(world),
                    Ok(false) => break,
                    Err(Stop::Broken(_, breakdown)) => failure = Some(breakdown.cause),
                    Err(stop) => return Err(stop),
                }
                if let Some(finding) = self.finding(addition, pairing, &tallies, &worlds) {
                    return Ok(finding);
                }
                world += 1;
            }
        }
        Err(Stop::Inconclusive(Reason::Untestable { updates, failure }))
    }

    /// Whether both runs of a pair are the plain ones, bit for bit, which shows nothing.
    fn ignores(&mut self, addition: &Addition, world: i32) -> Result<bool, S::Error> {
        let mut pairs = addition.plain().into_iter().zip(addition.in_world(world));
        pairs.try_fold(true, |all, (plain, own)| Ok(all && self.cache.compare(plain, own)?.origins.is_empty()))
    }

    /// The first world of each series that is worth trying: from the first that W0 bears, or else the last.
    pub fn series(&mut self, scenario: usize) -> Step<Vec<i32>, S> {
        let mut series = WORLD_SERIES.to_vec();
        while series.len() > 1 && unless_broken(self.is_slight(scenario, series[0]))? != Some(true) {
            series.remove(0);
        }
        Ok(series)
    }

    /// Whether W0 stays near its plain run in a world.
    pub fn is_slight(&mut self, scenario: usize, world: i32) -> Step<bool, S> {
        let reference = Trial::new(scenario, Mix::new()).under(Control::World(world));
        self.cache.round(vec![Request::after_reference(reference.clone())])?;
        Ok(!self.cache.is_upset(&reference)?)
    }

    /// The KPIs and tubes that an addition breaks, or else the one that it moves most.
    fn tallies(&mut self, addition: &Addition) -> Step<Vec<Tally>, S> {
        let (effect, [low, high]) = (self.effect_of(addition)?, addition.plain());
        let crossed = self.cache.crossed(&low, &high);
        let least = if crossed.is_empty() { effect.size().min(1.0) } else { 1.0 };
        let changes = effect.changes.into_iter().enumerate();
        let telling = changes.filter(|(at, change)| *change != 0.0 && (change.abs() >= least || crossed.contains(at)));
        Ok(telling.map(|(criterion, effect)| Tally { criterion, effect, pairs: Vec::new() }).collect())
    }

    /// Runs one more pair, and adds it to the tallies that are still open. Tells whether the world was fit for that.
    fn show(&mut self, addition: &Addition, pairing: Pairing, world: i32, tallies: &mut [Tally]) -> Step<bool, S> {
        let (plain, is_in_turns) = (addition.plain(), pairing == Pairing::Turns);
        let turns = [plain[0].clone(), plain[0].under(Control::Turns(addition.added(), world.unsigned_abs()))];
        let pair = if is_in_turns { turns } else { addition.in_world(world) };
        let (repetitions, shifts) =
            (self.repeat(addition, &pair)?, self.cache.compare(plain[0].clone(), pair[0].clone())?);
        for Tally { criterion, effect, pairs } in tallies.iter_mut().filter(|it| odds::persists(&it.pairs).is_none()) {
            let (Repetition { change, curves }, size) = (repetitions[*criterion], effect.abs());
            let change = change * effect.signum() * if is_in_turns { 2.0 } else { 1.0 };
            let (off, shift) = ((change - size).abs(), shifts.changes.get(*criterion).map_or(0.0, |shift| shift.abs()));
            let holds = match pairing {
                Pairing::Own => change > HOLDING_PART * size.min(1.0),
                Pairing::Remainder => change > (HOLDING_PART * size).min(1.0),
                // Another draw of the noise lands about as far beyond the whole effect as short of it.
                Pairing::Turns => off < HOLDING_PART * size,
            };
            if !holds {
                self.control_in_full()?;
                if !is_in_turns && self.is_too_strong(addition.scenario, world, *criterion, size)? {
                    return Ok(false);
                }
            }
            // Unless the curves agree too, two effects agree no better than to what the world itself does, and two
            // counts no better than to one.
            let mut values = plain.iter().chain(&pair).map(|trial| self.cache.value(trial, *criterion));
            let blur = match values.all(|value| value.is_some_and(|value| value.fract() == 0.0)) {
                true => shift.max(in_tolerances(1.0, self.problem.scenarios[addition.scenario].limits[*criterion])),
                false => shift,
            };
            pairs.push(Showing { holds, apart: (off / size).max(curves.min(blur / size)) });
        }
        Ok(true)
    }

    /// Any effect can vanish in a world that takes the system to another operating point. That shows in signals far out
    /// of their ranges, or in a large response that the opposite world mirrors.
    fn is_too_strong(&mut self, scenario: usize, world: i32, criterion: usize, effect: f64) -> Step<bool, S> {
        if !self.is_slight(scenario, world)? {
            return Ok(true);
        }
        let plain = Trial::new(scenario, Mix::new());
        let [own, opposite] = [world, -world].map(|world| plain.under(Control::World(world)));
        Ok(self.cache.compare(plain.clone(), own.clone())?.changes[criterion].abs() > SWAMPING * effect
            && (!self.is_slight(scenario, -world)?
                || self.cache.repetitions([&plain, &own, &opposite, &plain])?[criterion].curves < HOLDING_PART))
    }

    /// Runs `pair`, and compares it with the plain pair of `addition`.
    pub fn repeat(&mut self, addition: &Addition, pair: &[Trial; 2]) -> Step<Vec<Repetition>, S> {
        // One after the other, so that the second can play the first back.
        pair.iter().try_for_each(|trial| self.cache.round(vec![Request::after_reference(trial.clone())]))?;
        let [low, high] = addition.plain();
        Ok(self.cache.repetitions([&low, &high, &pair[0], &pair[1]])?)
    }

    /// An effect persists if it does in one KPI or tube, and is an accident only if it is in all.
    fn finding(&self, addition: &Addition, pairing: Pairing, tallies: &[Tally], worlds: &[i32]) -> Option<Finding> {
        let proven = tallies.iter().find(|tally| odds::persists(&tally.pairs) == Some(true));
        let longest = tallies.iter().max_by_key(|tally| tally.pairs.len());
        let tally = proven.or(longest.filter(|_| tallies.iter().all(|it| odds::persists(&it.pairs).is_some())))?;
        let test = PairedTest {
            scenario: self.problem.scenarios[addition.scenario].name.clone(),
            mixes: addition.mixes.clone(),
            pairing,
            pairs: worlds.iter().copied().zip(tally.pairs.iter().map(|pair| pair.holds)).collect(),
        };
        Some(Finding { persists: proven.is_some(), evidence: Persistence::Tested(test) })
    }

    pub fn effect_of(&mut self, addition: &Addition) -> Result<Distance, S::Error> {
        self.cache.distance(addition.scenario, &addition.mixes[0], &addition.mixes[1])
    }
}
