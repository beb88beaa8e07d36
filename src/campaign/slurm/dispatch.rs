//! Sees one round through the cluster: submits, watches, submits again what was lost, and cancels.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::batch::{self, Batch, Manifest};
use super::client::{Client, Submission};
use super::queue::Queue;
use super::submitted::{Loss, Outlook, SubmittedBatch};
use super::{Settings, SlurmError};
use crate::campaign::CampaignError;
use crate::campaign::job::Job;
use crate::campaign::round::Round;
use crate::campaign::store::Store;
use crate::os::Launcher;
use crate::words;

/// How soon an interrupt is noticed.
const TICK: Duration = Duration::from_millis(25);
/// The shortest and the longest pause between two looks at the files, and between two questions to the controller.
const LOOKS: (Duration, Duration) = (TICK, Duration::from_secs(5));
const QUESTIONS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// NFS keeps a folder's listing for up to a minute.
const FILE_LAG: Duration = Duration::from_secs(90);

pub struct Dispatcher<'a> {
    settings: &'a Settings,
    launcher: &'a Launcher,
    store: &'a Store,
    round: &'a Round<'a>,
    client: Client,
    /// The jobs that are in no batch and have no ending.
    waiting: Vec<usize>,
    batches: Vec<SubmittedBatch>,
    /// For each job, how often it was lost.
    losses: Vec<u32>,
    /// For each job, the rows of the furthest checkpoint that a lost try has left.
    checkpoints: Vec<u64>,
    /// After it nothing is begun, but what runs is finished: it is paid for.
    error: Option<CampaignError>,
    /// Pauses grow with the time since then.
    last_submission: Instant,
    next_question: Instant,
    /// Since when `sbatch`, and `squeue`, have had no answer.
    silences: HashMap<&'static str, Instant>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        settings: &'a Settings,
        launcher: &'a Launcher,
        store: &'a Store,
        round: &'a Round<'a>,
    ) -> Result<Self, CampaignError> {
        Ok(Self {
            settings,
            launcher,
            store,
            round,
            client: Client::new().map_err(CampaignError::Spawn)?,
            waiting: Vec::new(),
            batches: Vec::new(),
            losses: vec![0; round.jobs.len()],
            checkpoints: vec![0; round.jobs.len()],
            error: None,
            last_submission: Instant::now(),
            next_question: Instant::now(),
            silences: HashMap::new(),
        })
    }

    /// An error from the controller's side leaves the jobs as they are, for the next invocation to take over.
    pub fn run(mut self) -> Result<(), CampaignError> {
        self.reattach();
        let interrupt = &self.round.settings.interrupt;
        while !interrupt.is_requested() {
            if let Err(error) = self.submit() {
                self.give_up(error);
            }
            self.watch()?;
            if self.batches.is_empty() && (self.waiting.is_empty() || self.error.is_some()) {
                return self.error.map_or(Ok(()), Err);
            }
            let next_look = Instant::now() + self.pause(LOOKS, 10);
            while Instant::now() < next_look && !interrupt.is_requested() {
                std::thread::sleep(TICK);
            }
        }
        self.cancel()
    }

    fn pause(&self, (shortest, longest): (Duration, Duration), fraction: u32) -> Duration {
        (self.last_submission.elapsed() / fraction).clamp(shortest, longest)
    }

    /// With the user, who alone can see and cancel the jobs.
    fn terms(&self) -> String {
        format!("{:?}", (std::env::var_os("USER"), &self.settings.options, self.round.settings.timeout))
    }

    fn reattach(&mut self) {
        let mut wanted: HashMap<_, Vec<usize>> = HashMap::new();
        self.round
            .jobs
            .iter()
            .enumerate()
            .for_each(|(index, job)| wanted.entry(batch::identity(job)).or_default().push(index));
        for batch in Batch::orphans(&self.store.batches(), &self.terms()) {
            if let Some(submitted) = SubmittedBatch::adopt(batch, &mut wanted) {
                let runs = words::count(submitted.runs(), "run");
                (self.settings.notice)(&format!(
                    "Reattached to the Slurm job named {}, with {runs}.",
                    submitted.batch.name
                ));
                self.batches.push(submitted);
            }
        }
        self.waiting = wanted.into_values().flatten().collect();
    }

    fn submit(&mut self) -> Result<(), CampaignError> {
        let under_way: usize = self.batches.iter().map(|submitted| submitted.tasks().len()).sum();
        let most = self.round.settings.at_once().min(self.round.at_once).min(self.round.seats.most_at_once());
        let throttle = (most < usize::MAX).then(|| most.saturating_sub(under_way));
        if self.error.is_some() || throttle == Some(0) {
            return Ok(());
        }
        let mut jobs = std::mem::take(&mut self.waiting);
        // The longest first, which also spreads them evenly over tasks that take several.
        jobs.sort_by_cached_key(|&job| (std::cmp::Reverse(self.round.jobs[job].run.fmu_steps()), job));
        let limit = (jobs.len() > 1).then(|| self.client.array_limit()).flatten().unwrap_or(usize::MAX);
        if limit == 0 {
            return Err(SlurmError::NoArrays.into());
        }
        let mut tasks = jobs.len().min(limit).min(self.settings.array_size.get());
        let env = self.round.jobs.iter().flat_map(|job| job.env.clone()).collect();
        while tasks > 0 {
            let batch = self.prepare(&jobs, tasks)?;
            let array = format!("0-{}{}", tasks - 1, throttle.map(|most| format!("%{most}")).unwrap_or_default());
            let refusal =
                match self.client.submit(&batch.name, &array, &self.settings.options, &batch.folder.script(), &env) {
                    Ok(Submission::Accepted { id }) => {
                        (self.settings.notice)(&format!(
                            "Submitted {} as Slurm job {id}.",
                            words::count(jobs.len(), "run")
                        ));
                        self.silences.clear();
                        self.last_submission = Instant::now();
                        self.launch(SubmittedBatch::launched(batch, &jobs, true));
                        break;
                    }
                    Ok(Submission::Unanswered(complaint)) => {
                        self.launch(SubmittedBatch::launched(batch, &jobs, false));
                        return self.endure("sbatch", &complaint);
                    }
                    Ok(Submission::TooMany(_)) if tasks > 1 => None,
                    Ok(Submission::TooMany(complaint) | Submission::Refused(complaint)) => {
                        Some(SlurmError::Refused(complaint))
                    }
                    Err(error) => Some(error),
                };
            batch.remove();
            refusal.map_or(Ok(()), Err)?;
            tasks /= 2;
        }
        Ok(())
    }

    fn prepare(&self, jobs: &[usize], tasks: usize) -> Result<Batch, CampaignError> {
        let jobs: Vec<&Job> = jobs.iter().map(|&job| &self.round.jobs[job]).collect();
        let manifest =
            Manifest { terms: self.terms(), tasks, entries: jobs.iter().map(|job| batch::identity(job)).collect() };
        let batch = Batch::create(&self.store.batches(), manifest, &jobs, self.round.settings.timeout, self.launcher);
        Ok(batch.map_err(|error| self.store.unwritable(error))?)
    }

    fn launch(&mut self, submitted: SubmittedBatch) {
        self.batches.push(submitted);
        self.next_question = Instant::now() + self.pause(QUESTIONS, 4);
    }

    /// The queue is read before the files, so that a task that it shows as over has left all that it ever will.
    fn watch(&mut self) -> Result<(), CampaignError> {
        let queue = self.ask()?;
        let (mut arrived, mut losses) = (Vec::new(), Vec::new());
        for submitted in &mut self.batches {
            arrived.extend(submitted.collect(self.round, queue.as_ref()));
            losses.extend(queue.iter().flat_map(|queue| submitted.losses(queue, FILE_LAG.min(self.settings.patience))));
        }
        arrived.into_iter().for_each(|(job, ending)| self.round.ended(job, ending));
        self.recover(losses);
        for submitted in
            self.batches.extract_if(.., |submitted| submitted.runs() == 0).filter(|submitted| !submitted.is_shared())
        {
            if submitted.has_losses {
                // A held task would stay in the queue for ever. If this fails, it finds no order and ends at once.
                _ = self.client.cancel(&submitted.batch.name, false);
            }
            submitted.batch.remove();
        }
        Ok(())
    }

    fn ask(&mut self) -> Result<Option<Queue>, CampaignError> {
        if self.batches.is_empty() || Instant::now() < self.next_question {
            return Ok(None);
        }
        let reply = self
            .client
            .queue(&self.batches.iter().map(|submitted| submitted.batch.name.as_str()).collect::<Vec<_>>())?;
        self.next_question = Instant::now() + self.pause(QUESTIONS, 4);
        match &reply {
            Ok(_) => _ = self.silences.remove("squeue"),
            Err(complaint) => self.endure("squeue", complaint)?,
        }
        Ok(reply.ok())
    }

    fn endure(&mut self, program: &'static str, complaint: &str) -> Result<(), CampaignError> {
        let patience = self.settings.patience;
        if self.silences.is_empty() {
            let seconds = patience.as_secs();
            (self.settings.notice)(&format!("Slurm does not answer ({complaint}). Trying again for {seconds} s."));
        }
        if self.silences.entry(program).or_insert_with(Instant::now).elapsed() < patience {
            return Ok(());
        }
        Err(CampaignError::Broken(format!(
            "Slurm has not answered for {} s ({complaint}); submitted jobs go on, and the same command reattaches to them",
            patience.as_secs()
        )))
    }

    fn recover(&mut self, losses: Vec<Loss>) {
        let mut told = std::collections::HashSet::new();
        for Loss { jobs, cause, outlook } in losses {
            let has_advanced = jobs.iter().filter(|&&job| self.has_advanced(job)).count() > 0;
            let outlook = if has_advanced && outlook != Outlook::Hopeless { Outlook::Blameless } else { outlook };
            jobs.iter().for_each(|&job| self.losses[job] += u32::from(outlook != Outlook::Blameless));
            let tries = jobs.iter().map(|&job| self.losses[job]).max().unwrap_or_default();
            if outlook == Outlook::Hopeless {
                self.give_up(CampaignError::Broken(format!("its Slurm job {cause}")));
            } else if outlook == Outlook::OutOfTime {
                self.give_up(CampaignError::Broken(format!(
                    "its Slurm job {cause} without a new checkpoint; raise --slurm-time, or lower --checkpoint"
                )));
            } else if tries > self.settings.retries {
                let tries = words::count(tries as usize, "attempt");
                self.give_up(CampaignError::Broken(format!(
                    "after {tries} (see --slurm-retries), its Slurm job {cause}"
                )));
            } else if self.error.is_none() && told.insert(cause.clone()) {
                let from = if has_advanced { ", and go on from their checkpoints" } else { "" };
                (self.settings.notice)(&format!("A Slurm job {cause}. Its runs are submitted again{from}."));
            }
            self.waiting.extend(jobs);
        }
    }

    /// Whether a job has a further checkpoint than when it was last lost.
    fn has_advanced(&mut self, job: usize) -> bool {
        let (rows, before) =
            (self.round.jobs[job].checkpoints.as_ref().map_or(0, |it| it.rows()), self.checkpoints[job]);
        self.checkpoints[job] = rows.max(before);
        rows > before
    }

    fn give_up(&mut self, error: CampaignError) {
        if self.error.is_none() {
            self.error = Some(error);
            // What this misses is waited for, like what runs.
            self.batches.iter().for_each(|submitted| _ = self.client.cancel(&submitted.batch.name, true));
        }
    }

    fn cancel(self) -> Result<(), CampaignError> {
        let (mut commands, mut cause) = (Vec::new(), String::new());
        for SubmittedBatch { batch, .. } in self.batches {
            match self.client.cancel(&batch.name, false) {
                Ok(()) => batch.remove(),
                Err(complaint) => {
                    commands.push(format!("scancel --name={}", batch.name));
                    cause = complaint;
                }
            }
        }
        if commands.is_empty() {
            Ok(())
        } else {
            Err(SlurmError::NotCancelled { cause, command: commands.join("; ") }.into())
        }
    }
}
