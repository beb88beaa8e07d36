//! A batch that is on the cluster, and what has become of the runs that a round awaits from it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::time::{Duration, Instant};

use super::batch::{self, Batch, Identity};
use super::queue::{Queue, State};
use crate::campaign::job::{Ending, Job, messages_beside};
use crate::campaign::note::Note;
use crate::campaign::round::Round;
use crate::campaign::store::checked_note;
use crate::table::native::Reader;

pub struct SubmittedBatch {
    pub batch: Batch,
    /// From an entry to the round's job.
    awaited: BTreeMap<usize, usize>,
    /// Not so for a batch that was taken over, or whose submission got no answer, until it is seen in the queue.
    is_confirmed: bool,
    /// It also holds runs that this round has no use for, which a later one may have.
    has_other_runs: bool,
    /// The tasks that have finished a run.
    productive: HashSet<usize>,
    /// When a task was first seen completed while its files were not yet to be seen.
    overdue: HashMap<usize, Instant>,
    /// Some task was given up, and may still be in the queue.
    pub has_losses: bool,
}

/// A task that has ended without these jobs' results.
pub struct Loss {
    pub jobs: Vec<usize>,
    /// Completes "the job ...".
    pub cause: String,
    pub outlook: Outlook,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    /// The task finished other runs, or may never have been submitted: this was no failed try.
    Blameless,
    Retry,
    /// Another job gets further only if this one has left a new checkpoint.
    OutOfTime,
    Hopeless,
}

impl SubmittedBatch {
    /// `jobs` holds the round's job for each entry.
    pub fn launched(batch: Batch, jobs: &[usize], is_confirmed: bool) -> Self {
        let (awaited, productive, overdue) =
            (jobs.iter().copied().enumerate().collect(), HashSet::new(), HashMap::new());
        Self { batch, awaited, is_confirmed, has_other_runs: false, productive, overdue, has_losses: false }
    }

    /// Takes the runs that `batch` has yet to finish out of `wanted`.
    ///
    /// An ending that is there already is of unknown age, and neither a failure nor a fresh run may be stale.
    pub fn adopt(batch: Batch, wanted: &mut HashMap<Identity, Vec<usize>>) -> Option<Self> {
        let files = batch.folder.files();
        let mut submitted = Self::launched(batch, &[], false);
        let Batch { folder, manifest, .. } = &submitted.batch;
        for (entry, identity) in manifest.entries.iter().enumerate() {
            if !files.contains(&folder.ending(entry)) {
                match wanted.get_mut(identity).and_then(Vec::pop) {
                    Some(job) => _ = submitted.awaited.insert(entry, job),
                    None => submitted.has_other_runs = true,
                }
            }
        }
        (submitted.runs() > 0).then_some(submitted)
    }

    pub fn runs(&self) -> usize {
        self.awaited.len()
    }

    pub fn tasks(&self) -> HashSet<usize> {
        self.awaited.keys().map(|entry| self.batch.manifest.task_of(*entry)).collect()
    }

    pub fn is_shared(&self) -> bool {
        self.has_other_runs
    }

    /// The endings that have arrived, each after its job.
    ///
    /// A failure counts only once `queue` shows that Slurm did not end the task: a model is never blamed for that.
    pub fn collect(&mut self, round: &Round, queue: Option<&Queue>) -> Vec<(usize, Ending)> {
        let Batch { name, folder, manifest, .. } = &self.batch;
        let (files, mut arrived) = (folder.files(), Vec::new());
        self.awaited.retain(|&entry, &mut job| {
            let task = manifest.task_of(entry);
            if !files.contains(&folder.ending(entry)) {
                if round.settings.progress.is_some() && files.contains(&folder.progress(entry)) {
                    let part =
                        fs::read_to_string(folder.progress(entry)).ok().and_then(|text| text.parse::<f64>().ok());
                    part.inspect(|part| round.reached(job, (part.min(1.0) * round.jobs[job].run.steps as f64) as u64));
                }
                return true;
            }
            let ended_freely = queue.is_some_and(|queue| queue.state(name, task) == State::Completed);
            let ending = folder.read_ending(entry).filter(|ending| ended_freely || matches!(ending, Ending::Done(_)));
            let Some(ending) = ending.and_then(|ending| take_table(folder, entry, &round.jobs[job], ending)) else {
                return true;
            };
            self.productive.insert(task);
            arrived.push((job, ending));
            false
        });
        arrived
    }

    /// Gives up the runs of tasks that are over. `queue` must be older than the last [`SubmittedBatch::collect`].
    ///
    /// A network file system may show a completed task's files only after `lag`.
    pub fn losses(&mut self, queue: &Queue, lag: Duration) -> Vec<Loss> {
        let (mut losses, mut is_alive) = (Vec::new(), false);
        for task in self.tasks() {
            let (cause, outlook) = match queue.state(&self.batch.name, task) {
                State::Alive => {
                    is_alive = true;
                    continue;
                }
                State::Completed
                    if self.is_confirmed && self.overdue.entry(task).or_insert_with(Instant::now).elapsed() < lag =>
                {
                    continue;
                }
                State::Completed => ("left no sound result".into(), Outlook::Retry),
                State::Forgotten => ("left the queue without a result".into(), Outlook::Retry),
                State::Failed => (self.failure(task), Outlook::Retry),
                State::Lost(cause) => (cause.into(), Outlook::Retry),
                State::TimedOut => ("reached its time limit".into(), Outlook::OutOfTime),
                State::Doomed(cause) => (cause, Outlook::Hopeless),
            };
            let jobs = self.batch.manifest.entries_of(task).filter_map(|entry| self.awaited.remove(&entry)).collect();
            let is_blameless = !self.is_confirmed || self.productive.contains(&task);
            losses.push(Loss { jobs, cause, outlook: if is_blameless { Outlook::Blameless } else { outlook } });
        }
        self.is_confirmed |= is_alive;
        self.has_losses |= !losses.is_empty();
        losses
    }

    fn failure(&self, task: usize) -> String {
        match self.batch.folder.last_lines(task) {
            Some(words) if words.is_empty() => "failed without a word".into(),
            Some(words) => format!("failed ({words})"),
            None => "failed before it wrote a log; the nodes must see the store under the same path".into(),
        }
    }
}

/// Checks the table that goes with an ending, and moves it to where the round expects it.
fn take_table(folder: &batch::Folder, entry: usize, job: &Job, ending: Ending) -> Option<Ending> {
    let table = folder.table(entry);
    // Only a run that was asked for its messages has any.
    _ = fs::rename(messages_beside(&table), messages_beside(&job.partial));
    let ending = match ending {
        Ending::Done(Note { timings, .. }) => Ending::Done(Note { timings, ..checked_note(&table, job.key)? }),
        failed => Reader::open(&table).and_then(Reader::into_note).map(|_| failed).ok()?,
    };
    fs::rename(table, &job.partial).ok().map(|()| ending)
}
