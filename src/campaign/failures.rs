//! Tells a version's failure from the machine's. One counts only if it repeats when its run is tried again alone,
//! and the module has just repeated a run that it had completed before. What an FMU says plays no part.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::job::{Ending, Job, Tracing};
use super::{Campaign, CampaignError, Failure, Outcome, State, missing_files};
use crate::engine::{Fault, FaultKind, Run};

/// The wait before a refused instance is asked for again. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// How long a run waits for its instances in all, unless the time-out is shorter.
const PATIENCE: Duration = Duration::from_secs(15);
/// How often a run is tried before its failures are taken for the machine's, refusals aside.
const MOST_TRIES: usize = 4;

/// A run that has failed, and has not been settled.
struct Doubted {
    index: usize,
    job: Job,
    /// The latest.
    failure: Option<Failure>,
    /// Those that were no refusals, oldest first.
    faults: Vec<Fault>,
    waited: Duration,
}

/// What to do before a run is tried again.
enum Next {
    /// Run fewer at once.
    MakeRoom,
    Wait(Duration),
}

impl Campaign {
    /// One round, and as many more as it takes to be sure of every failure in it.
    pub(super) fn execute(&self, state: &mut State, jobs: &[Job]) -> Result<Vec<Ending>, CampaignError> {
        let mut endings = self.round(state, jobs, state.at_once)?;
        let doubt = |(index, job): (usize, &Job)| Doubted {
            index,
            job: job.clone(),
            failure: None,
            faults: Vec::new(),
            waited: Duration::ZERO,
        };
        let failed = jobs.iter().enumerate().filter(|(index, _)| matches!(endings[*index], Ending::Failed { .. }));
        let mut doubted: Vec<Doubted> = failed.map(doubt).collect();
        let mut together = jobs.len().min(state.at_once).min(self.settings.at_once());
        if !doubted.is_empty() {
            for (job, ending) in jobs.iter().zip(&endings).filter(|(_, ending)| ending.fault().is_none()) {
                let (store, table) = (self.store.clone(), job.partial.clone());
                state.controls.note(&Outcome::new(store, &job.run, job.key, table, ending.clone()));
            }
        }
        let mut controlled = HashSet::new();
        while !doubted.is_empty() {
            let (mut again, mut wait, mut is_crowded) = (Vec::new(), Duration::ZERO, false);
            for mut run in doubted {
                match run.judge(&mut endings[run.index], together, self.patience(), state)? {
                    Some(Next::MakeRoom) => is_crowded = true,
                    Some(Next::Wait(time)) => wait = wait.max(time),
                    None => {
                        run.job.remove_checkpoints();
                        continue;
                    }
                }
                again.push(run);
            }
            if is_crowded {
                state.at_once = together / 2;
            }
            self.wait(wait)?;
            // Before the next try, so that an outage which has just ended does not make a failure count.
            for run in &again {
                let fault = endings[run.index].fault().filter(|fault| may_be_outage(fault));
                let control = fault.and_then(|fault| state.controls.of(&run.job.run, fault));
                if let Some(control) = control.filter(|control| controlled.insert(control.key())) {
                    self.await_success(state, &control)?;
                }
            }
            let is_alone = !is_crowded || again.iter().any(|run| !run.faults.is_empty());
            together = if is_alone { 1 } else { state.at_once.min(again.len()) };
            let jobs: Vec<Job> = again.iter().map(|run| run.job.clone()).collect();
            again.iter().zip(self.round(state, &jobs, together)?).for_each(|(run, ending)| endings[run.index] = ending);
            doubted = again;
        }
        Ok(endings)
    }

    /// Repeats a run that has been completed before, until the outage is over if there is one.
    fn await_success(&self, state: &mut State, control: &Run) -> Result<(), CampaignError> {
        let (mut job, mut waited) = (self.job(control.key(), control, false)?, Duration::ZERO);
        loop {
            let ending = self.round(state, std::slice::from_ref(&job), 1)?.pop();
            _ = std::fs::remove_file(&job.partial);
            let Some(Ending::Failed { fault, log, .. }) = ending else { return Ok(()) };
            if !may_be_outage(&fault) && fault.kind != FaultKind::Refused {
                return Ok(());
            }
            trace_if_silent(&mut job, &fault, &log);
            // A hang has been waited for already.
            match next_wait(&mut waited, self.patience()).filter(|_| fault.kind != FaultKind::Hang) {
                Some(time) => self.wait(time)?,
                None => return Err(CampaignError::Outage(described(control, &fault, &log))),
            }
        }
    }

    fn patience(&self) -> Duration {
        self.settings.timeout.min(PATIENCE)
    }

    fn wait(&self, time: Duration) -> Result<(), CampaignError> {
        let (end, interrupt) = (Instant::now() + time, &self.settings.interrupt);
        while Instant::now() < end && !interrupt.is_requested() {
            std::thread::sleep(Duration::from_millis(10));
        }
        if interrupt.is_requested() { Err(CampaignError::Interrupted(None)) } else { Ok(()) }
    }
}

impl Doubted {
    /// Takes in the latest ending, of a try in which `together` runs went at once. Gives `None` if that ending stands.
    fn judge(
        &mut self,
        ending: &mut Ending,
        together: usize,
        patience: Duration,
        state: &mut State,
    ) -> Result<Option<Next>, CampaignError> {
        let Ending::Failed { fault, log, .. } = ending else {
            if let Some(Failure { module, version, time, cause, .. }) = &self.failure {
                let warning = format!(
                    "the {version} version of {module} {cause} at {time} s, but not when the run was tried again, so \
                     that is not held against it"
                );
                state.warnings.entry(format!("{module} was tried again")).or_insert(warning);
            }
            return Ok(None);
        };
        if fault.kind == FaultKind::Withdrawn {
            return Err(CampaignError::Withdrawn(Box::new(Failure::new(&self.job.run, fault.clone(), Vec::new()))));
        }
        trace_if_silent(&mut self.job, fault, log);
        let run = &self.job.run;
        let described = |fault: &Fault| described(run, fault, log);
        self.failure = Some(Failure::new(run, fault.clone(), log.clone()));
        if fault.kind == FaultKind::Refused && together > 1 {
            return Ok(Some(Next::MakeRoom));
        } else if fault.kind == FaultKind::Refused {
            let wait = next_wait(&mut self.waited, patience);
            return wait.map(|time| Some(Next::Wait(time))).ok_or_else(|| CampaignError::Unavailable(described(fault)));
        }
        self.faults.push(fault.clone());
        // A licence is most often asked for at the start.
        let is_at_start = fault.kind == FaultKind::Error && fault.time == run.grid.time(0) && run.invocation.is_none();
        let alike = self.faults.iter().rev().take_while(|other| other.call == fault.call && other.time == fault.time);
        let repeats = alike.filter(|other| other.kind != FaultKind::Machine).count();
        if fault.kind != FaultKind::Machine && together == 1 && repeats > 1 + usize::from(is_at_start) {
            fault.cause = described(fault).cause;
            return Ok(None);
        }
        match (self.faults.len() < MOST_TRIES, fault.kind) {
            (true, _) => Ok(Some(Next::Wait(if is_at_start { FIRST_WAIT } else { Duration::ZERO }))),
            (false, FaultKind::Machine) => Err(CampaignError::Machine(described(fault))),
            (false, _) => Err(CampaignError::Erratic(described(fault))),
        }
    }
}

/// Whether only the FMU can say why, so that the cause may lie outside it.
fn may_be_outage(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::Error | FaultKind::Hang)
}

/// Adds the next wait to `waited`, unless that has reached `patience`.
fn next_wait(waited: &mut Duration, patience: Duration) -> Option<Duration> {
    let wait = (*waited + FIRST_WAIT).min(patience.saturating_sub(*waited));
    *waited += wait;
    (!wait.is_zero()).then_some(wait)
}

/// Has an instance that failed without a word log all that it can the next time.
fn trace_if_silent(job: &mut Job, fault: &Fault, log: &[String]) {
    if log.is_empty() && job.tracing == Tracing::None && matches!(fault.kind, FaultKind::Refused | FaultKind::Error) {
        job.tracing = Tracing::Slot(fault.call.slot);
    }
}

fn described(run: &Run, fault: &Fault, log: &[String]) -> Box<Failure> {
    let cause = fault.cause.clone() + &missing_files::hint(run, fault, log);
    Box::new(Failure::new(run, Fault { cause, ..fault.clone() }, log.to_vec()))
}
