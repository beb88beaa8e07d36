//! How long each module has taken in earlier runs. That holds roughly even where their tables do not.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::Campaign;
use super::note::Note;
use super::sampling::{Spent, Timing};
use crate::digest::Digest;
use crate::engine::{InstanceSlot, Run};
use crate::os::files;

/// The oldest go.
const MOST_KEPT: usize = 3000;
const SAVED_EVERY: Duration = Duration::from_secs(1);

type Known = IndexMap<Digest, Timing>;

#[derive(Default)]
pub(super) struct Timings {
    file: PathBuf,
    known: Option<Known>,
    /// The keys that have been noted since the file was saved.
    noted: HashSet<Digest>,
    saved: Option<Instant>,
    /// By module, the seconds in its calls during this command.
    calls: BTreeMap<String, f64>,
    wall: f64,
}

impl Timings {
    pub fn new(file: PathBuf) -> Self {
        Self { file, known: None, noted: HashSet::new(), saved: None, calls: BTreeMap::new(), wall: 0.0 }
    }

    /// A file that is lost or damaged only means that no time can be told.
    fn known(&mut self) -> &mut Known {
        let read = || serde_json::from_slice(&std::fs::read(&self.file).ok()?).ok();
        self.known.get_or_insert_with(|| read().unwrap_or_default())
    }

    pub fn note(&mut self, run: &Run, note: &Note) {
        // In a replay, few modules bear all the time between calls. A resumed run has skipped some of its calls.
        let is_typical = run.recorded().is_none() && run.replay.is_none() && note.summary.skipped == 0.0;
        for (slot, timing) in run.slots().iter().zip(&note.timings) {
            let spent = timing.of(timing.rows);
            *self.calls.entry(slot.module.to_owned()).or_default() += spent.calls;
            self.wall += spent.wall;
            for key in keys(run, slot).into_iter().filter(|_| is_typical) {
                let known = self.known().entry(key).or_default();
                *known = updated(*known, *timing);
                self.noted.insert(key);
            }
        }
        if self.saved.is_none_or(|saved| saved.elapsed() > SAVED_EVERY) {
            self.save();
        }
    }

    fn save(&mut self) {
        let noted = std::mem::take(&mut self.noted);
        if !noted.is_empty() {
            let known = self.known();
            known.sort_by_cached_key(|key, _| noted.contains(key));
            known.drain(..known.len().saturating_sub(MOST_KEPT));
            _ = serde_json::to_vec(known).map(|bytes| files::replace(&self.file, bytes));
            self.saved = Some(Instant::now());
        }
    }
}

impl Drop for Timings {
    fn drop(&mut self) {
        self.save();
    }
}

/// A short run replaces only its part of a longer one.
fn updated(earlier: Timing, mut now: Timing) -> Timing {
    if now.rows < earlier.rows {
        now.stepping.add(earlier.stepping, 1.0 - now.rows as f64 / earlier.rows as f64);
        now.rows = earlier.rows;
    }
    now
}

/// The closest first: this instance in this scenario, its FMU, and any version of its module.
fn keys(run: &Run, slot: &InstanceSlot) -> [Digest; 3] {
    let InstanceSlot { module, digest, setup, .. } = slot;
    [
        postcard::to_stdvec(&(module, digest, setup, &run.scenario)),
        postcard::to_stdvec(&(module, digest)),
        postcard::to_stdvec(module),
    ]
    .map(|bytes| Digest::of_bytes(&bytes.unwrap_or_default()))
}

impl Campaign {
    /// By module, what `runs` will take in all. `None` unless each of their modules has run before.
    pub fn expected_times(&self, runs: &[Run]) -> Option<BTreeMap<String, Spent>> {
        let (mut state, mut times) = (self.state(), BTreeMap::<String, Spent>::new());
        let known = state.timings.known();
        for run in runs.iter().flat_map(Run::parts) {
            for slot in run.slots() {
                let timing = keys(run, &slot).iter().find_map(|key| known.get(key))?;
                let rows = if run.until.is_some() { timing.rows.min(run.steps) } else { run.steps };
                times.entry(slot.module.to_owned()).or_default().add(timing.of(rows), 1.0);
            }
        }
        Some(times)
    }

    /// The module that this command's runs have spent most time in: its seconds, and those of all the runs.
    pub fn slowest(&self) -> Option<(String, f64, f64)> {
        let timings = &self.state().timings;
        let (module, seconds) = timings.calls.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some((module.clone(), *seconds, timings.wall))
    }
}
