//! Shows that stored runs still hold. A module that is not sealed may read what no key covers.
//!
//! A command first has its main runs, W0 and W1, checked over their whole length. Any other stored run is used only if
//! its stamp shows that it was made when those gave the same tables, and after its modules were last found stale.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use indexmap::IndexMap;

use super::job::{Ending, Job, env_hashes};
use super::note::Note;
use super::{Campaign, CampaignError, Outcome, State, keyed};
use crate::digest::Digest;
use crate::engine::{InstanceSlot, Run};
use crate::words;

/// By scenario and key, the notes of the runs that this command has checked. One that failed has none.
pub(super) type Checked = BTreeMap<(String, Digest), Option<Note>>;

/// What a command will ask for unless its first runs settle the question.
#[derive(Default)]
pub struct Guesses {
    /// Through [`Campaign::run_checked`].
    pub checked: Vec<Run>,
    /// These hold for as long as all the checked runs do.
    pub plain: Vec<Run>,
}

impl Campaign {
    /// Like [`Campaign::run`], but simulates the unsealed modules of a stored run again, and drops what is stale.
    pub fn run_checked(&self, runs: &[Run]) -> Result<Vec<Outcome>, CampaignError> {
        self.run_checked_beside(runs, &Guesses::default())
    }

    /// If one of `runs` is new, `others` start beside them as far as there is room, and are not waited for.
    pub fn run_checked_beside(&self, runs: &[Run], others: &Guesses) -> Result<Vec<Outcome>, CampaignError> {
        let (mut state, round) = (self.state(), Digest::of_bytes(&RandomState::new().hash_one(()).to_le_bytes()));
        keyed(runs).for_each(|(key, _)| self.await_guess(&mut state, key));
        let unknown = keyed(runs).filter(|(key, _)| !state.known.contains_key(key));
        let (mut jobs, mut doubted) = (Vec::new(), Vec::new());
        for (key, run) in unknown.collect::<IndexMap<_, _>>() {
            let stored = self.store.take_run(key, key).map(|(path, note)| (path, Ending::Done(note)));
            state.known.extend(stored.clone().map(|stored| (key, stored)));
            match stored.map(|(path, ending)| Outcome::new(self.store.clone(), run, key, path, ending)) {
                None => jobs.push(self.job(key, run, true)?),
                Some(stored) if self.doubted_modules(&stored).is_empty() => {}
                Some(stored) if stored.checksum() == state.ahead.checksums.get(&key).copied() => {}
                Some(stored) => {
                    state.controls.note(&stored);
                    doubted.push(stored);
                }
            }
        }
        if !jobs.is_empty() && others.checked.len() + others.plain.len() > 0 {
            jobs.iter_mut().for_each(|job| job.stamp = Some(round));
            let guesses = self.guesses(&state, round, runs, others);
            self.start_ahead(&mut state, guesses, &[&jobs[..], &self.checks(&doubted)?].concat());
        }
        self.check(&mut state, jobs, &doubted)
            .inspect_err(|_| doubted.iter().for_each(|run| _ = state.known.remove(&run.key)))?;
        let outcomes = self.known_outcomes(&mut state, runs);
        state.checked.extend(
            outcomes.iter().flat_map(Outcome::parts).map(|run| ((run.run.scenario.clone(), run.key), run.note.clone())),
        );
        Ok(outcomes)
    }

    /// The jobs for `others`, which are to go beside `runs` in the round with this stamp.
    fn guesses(&self, state: &State, round: Digest, runs: &[Run], others: &Guesses) -> Vec<Job> {
        let (mut jobs, mut earlier) = (Vec::new(), Vec::new());
        let mut seen: HashSet<Digest> = keyed(runs).map(|(key, _)| key).collect();
        for (key, run) in keyed(runs).chain(keyed(&others.checked)) {
            let stored = self.store.take_run(key, key);
            earlier.extend(stored.iter().map(|(_, note)| (&run.scenario, (key, note.checksum))));
            let stored =
                stored.map(|(path, note)| Outcome::new(self.store.clone(), run, key, path, Ending::Done(note)));
            let is_due = stored.as_ref().is_none_or(|stored| !self.doubted_modules(stored).is_empty());
            if seen.insert(key) && is_due && !state.known.contains_key(&key) {
                jobs.extend(self.job(key, run, stored.is_none()).map(|job| Job { stamp: Some(round), ..job }));
            }
        }
        for (key, run) in keyed(&others.plain) {
            // Whether a stored one holds is known only after the round.
            if seen.insert(key) && !state.known.contains_key(&key) && (self.is_fresh() || !self.has_table(run)) {
                let tables = earlier.iter().filter(|(scenario, _)| **scenario == run.scenario).map(|(_, table)| *table);
                let stamp = self.with_marks(&(round, tables.collect::<BTreeMap<_, _>>()), run);
                jobs.extend(self.job(key, run, true).map(|job| Job { stamp, ..job }));
            }
        }
        jobs
    }

    /// For a run that is simulated now. `None` if nothing could show later that it still holds.
    pub(super) fn stamp(&self, state: &State, run: &Run) -> Option<Digest> {
        let tables: BTreeMap<Digest, u64> = checked(state, run)?.iter().map(|note| (note.key, note.checksum)).collect();
        self.with_marks(&tables, run)
    }

    /// Whether the stored table with this note can stand for `run`.
    pub(super) fn holds(&self, state: &State, run: &Run, note: &Note) -> bool {
        let notes = || checked(state, run).into_iter().flatten();
        // It was made beside some of the checked runs, when the others were stored as they are now.
        let is_beside = |round: Digest| {
            let earlier = notes().filter(|note| note.stamp != Some(round)).map(|note| (note.key, note.checksum));
            note.stamp == self.with_marks(&(round, earlier.collect::<BTreeMap<_, _>>()), run)
        };
        let is_stamped =
            || note.stamp == self.stamp(state, run) || notes().filter_map(|note| note.stamp).any(is_beside);
        with_other_env(run, note).is_empty() && (self.is_sealed(run) || note.stamp.is_some() && is_stamped())
    }

    pub(super) fn with_marks(&self, evidence: &impl serde::Serialize, run: &Run) -> Option<Digest> {
        let marks: Vec<_> = run.slots().iter().map(|slot| self.store.stale_mark(slot.digest)).collect();
        postcard::to_stdvec(&(evidence, marks)).ok().map(|bytes| Digest::of_bytes(&bytes))
    }

    /// Whether no run is to come from the store.
    pub(super) fn is_fresh(&self) -> bool {
        self.settings.fresh || self.settings.fmu_log.is_some()
    }

    /// For a command that has seen two runs differ that should not. Any of its runs may have met a passing disturbance.
    pub fn distrust_stored_runs(&self) -> Result<(), CampaignError> {
        Ok(self.state().unsealed.iter().try_for_each(|&fmu| self.store.mark_stale(fmu))?)
    }

    fn is_sealed(&self, run: &Run) -> bool {
        run.slots().iter().all(|slot| self.is_trusted(slot))
    }

    /// The user's word does not count for an FMU that has once been found stale.
    fn is_trusted(&self, slot: &InstanceSlot) -> bool {
        slot.needs.sealed && self.store.stale_mark(slot.digest).is_none()
    }

    /// Those that may no longer give what is stored. `--fresh` doubts the user's word too, and so does another `env`.
    fn doubted_modules<'r>(&self, stored: &'r Outcome) -> Vec<&'r str> {
        let edited = stored.note.as_ref().map(|note| with_other_env(&stored.run, note)).unwrap_or_default();
        let is_doubted =
            |slot: &InstanceSlot| self.is_fresh() || !self.is_trusted(slot) || edited.contains(&slot.module);
        stored.run.slots().into_iter().filter(is_doubted).map(|slot| slot.module).collect()
    }

    /// For each of `doubted`, the job that simulates its unsealed modules.
    fn checks(&self, doubted: &[Outcome]) -> Result<Vec<Job>, CampaignError> {
        let mut jobs = Vec::new();
        for stored in doubted {
            let modules = self.doubted_modules(stored);
            // A run with another `env` is stored anew, so that it is not doubted for that again.
            let is_edited = stored.note.as_ref().is_some_and(|note| !with_other_env(&stored.run, note).is_empty());
            let replay = replay(stored, &modules).filter(|_| !is_edited && modules.len() < stored.run.slots().len());
            let run = replay.as_ref().unwrap_or(&stored.run);
            jobs.push(self.job(run.key(), run, is_edited)?);
        }
        Ok(jobs)
    }

    /// Simulates `new`, and in the same round the checks of `doubted`.
    fn check(&self, state: &mut State, new: Vec<Job>, doubted: &[Outcome]) -> Result<(), CampaignError> {
        let (count, jobs) = (new.len(), [new, self.checks(doubted)?].concat());
        let endings = self.execute(state, &jobs)?;
        let mut done = jobs.into_iter().zip(endings);
        for (job, ending) in done.by_ref().take(count) {
            state.known.insert(job.key, (job.partial, ending));
        }
        let departed = doubted.iter().zip(done).filter(|(stored, (job, ending))| departs(stored, job, ending));
        let (mut whole, replayed): (Vec<_>, Vec<_>) = departed.partition(|(stored, (job, _))| job.key == stored.key);
        // Only the whole run decides: a loop at the start may settle otherwise when some members are played back.
        let jobs = replayed.iter().map(|(stored, _)| self.job(stored.key, &stored.run, false));
        let jobs = jobs.collect::<Result<Vec<_>, _>>()?;
        let endings = self.execute(state, &jobs)?;
        let again = replayed.iter().map(|(stored, _)| *stored).zip(jobs.into_iter().zip(endings));
        whole.extend(again.filter(|(stored, (job, ending))| departs(stored, job, ending)));

        let mut stale = HashSet::new();
        for (stored, (job, ending)) in whole {
            if stored.run.slots().iter().all(|slot| !stale.contains(&slot.digest)) {
                stale.extend(self.drop_changed_modules(state, stored)?);
            }
            match ending {
                Ending::Done(_) => self.store.put_run(stored.key, &job.partial)?,
                Ending::Failed { .. } => self.store.remove_run(stored.key),
            }
            state.known.insert(stored.key, (job.partial, ending));
        }
        Ok(())
    }

    /// Names the modules that have made a stored run stale, and voids all stored runs of their FMUs, which it gives.
    fn drop_changed_modules(&self, state: &mut State, stored: &Outcome) -> Result<Vec<Digest>, CampaignError> {
        let (modules, are_proven) = self.changed_modules(state, stored)?;
        let names = format!("{}{}", if are_proven { "" } else { "one of " }, words::list(&modules));
        let warning = format!(
            "{names} changed outside {} files, or cannot repeat a run: the same FMU, `files`, parameters and inputs \
             no longer give the stored results, which were dropped",
            if modules.len() > 1 && are_proven { "their" } else { "its" }
        );
        state.warnings.insert(format!("{names} is stale"), warning);
        let changed = stored.run.slots().into_iter().filter(|slot| modules.contains(&slot.module));
        changed.map(|slot| Ok(self.store.mark_stale(slot.digest).map(|()| slot.digest)?)).collect()
    }

    /// The modules that no longer give their stored outputs on their stored inputs, or else all that could be meant.
    fn changed_modules<'r>(
        &self,
        state: &mut State,
        stored: &'r Outcome,
    ) -> Result<(Vec<&'r str>, bool), CampaignError> {
        let suspects = self.doubted_modules(stored);
        let replays: Option<Vec<Run>> = suspects.iter().map(|module| replay(stored, &[module])).collect();
        let replays = replays.filter(|_| suspects.len() > 1).unwrap_or_default();
        let jobs = replays.iter().map(|run| self.job(run.key(), run, false)).collect::<Result<Vec<_>, _>>()?;
        let endings = match self.execute(state, &jobs) {
            Err(CampaignError::OverLimit) => Vec::new(),
            other => other?,
        };
        let changed =
            suspects.iter().zip(jobs.iter().zip(endings)).filter(|(_, (job, ending))| departs(stored, job, ending));
        let changed: Vec<&str> = changed.map(|(module, _)| *module).collect();
        Ok(if changed.is_empty() { (suspects.clone(), suspects.len() == 1) } else { (changed, true) })
    }
}

/// The notes of the checked runs that speak for `run`, unless there is none or one has failed.
fn checked<'s>(state: &'s State, run: &Run) -> Option<Vec<&'s Note>> {
    // A bundle's run has a scenario of its own.
    let is_covered = state.checked.keys().any(|(scenario, _)| *scenario == run.scenario);
    let own = state.checked.iter().filter(|((scenario, _), _)| !is_covered || *scenario == run.scenario);
    own.map(|(_, note)| note.as_ref()).collect::<Option<Vec<_>>>().filter(|notes| !notes.is_empty())
}

/// The modules of `run` that had another `env` or `host` when the table with this note was made.
fn with_other_env<'r>(run: &'r Run, note: &Note) -> Vec<&'r str> {
    let now = env_hashes(run, note.key);
    let modules = run.slots().into_iter().map(|slot| slot.module);
    modules.filter(|&module| now.get(module) != note.env_hashes.get(module)).collect()
}

/// These modules on the stored run's recording. It gives the same table if they still behave as they did.
fn replay(stored: &Outcome, modules: &[&str]) -> Option<Run> {
    Run::clone(&stored.run).only(modules, &stored.recorded()).ok().filter(|_| stored.run.records_all())
}

/// Whether a check has given another table than the stored one. If not, its own table is of no use, and goes.
fn departs(stored: &Outcome, check: &Job, ending: &Ending) -> bool {
    let is_same = matches!(ending, Ending::Done(note) if Some(note.checksum) == stored.checksum());
    if is_same {
        _ = std::fs::remove_file(&check.partial);
    }
    !is_same
}
