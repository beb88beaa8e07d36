//! Tells a version's failure from the machine's. One counts only if it repeats when its run is tried again alone.

use std::time::{Duration, Instant};

use super::job::{Ending, Job, Tracing};
use super::{Campaign, CampaignError, Failure, State, missing_files};
use crate::engine::{Fault, FaultKind};
use crate::fmu::host::denies_licence;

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
        while !doubted.is_empty() {
            let (mut again, mut wait, mut is_crowded) = (Vec::new(), Duration::ZERO, false);
            for mut run in doubted {
                match run.judge(&mut endings[run.index], together, self.settings.timeout.min(PATIENCE), state)? {
                    Some(Next::MakeRoom) => is_crowded = true,
                    Some(Next::Wait(time)) => wait = wait.max(time),
                    None => continue,
                }
                again.push(run);
            }
            if is_crowded {
                state.at_once = together / 2;
            }
            self.wait(wait)?;
            let is_alone = !is_crowded || again.iter().any(|run| !run.faults.is_empty());
            together = if is_alone { 1 } else { state.at_once.min(again.len()) };
            let jobs: Vec<Job> = again.iter().map(|run| run.job.clone()).collect();
            again.iter().zip(self.round(state, &jobs, together)?).for_each(|(run, ending)| endings[run.index] = ending);
            doubted = again;
        }
        Ok(endings)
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
        if log.is_empty()
            && self.job.tracing == Tracing::None
            && matches!(fault.kind, FaultKind::Refused | FaultKind::Error)
        {
            self.job.tracing = Tracing::Slot(fault.call.slot);
        }
        let run = &self.job.run;
        let described = |fault: &Fault| {
            let cause = fault.cause.clone() + &missing_files::hint(run, fault, log);
            Box::new(Failure::new(run, Fault { cause, ..fault.clone() }, log.clone()))
        };
        self.failure = Some(Failure::new(run, fault.clone(), log.clone()));
        if fault.kind == FaultKind::Refused
            || fault.kind != FaultKind::Result && log.iter().any(|line| denies_licence(line))
        {
            return match (together, self.waited < patience) {
                (2.., _) => Ok(Some(Next::MakeRoom)),
                (_, true) => {
                    let wait = (self.waited + FIRST_WAIT).min(patience - self.waited);
                    self.waited += wait;
                    Ok(Some(Next::Wait(wait)))
                }
                (_, false) => Err(CampaignError::Unavailable(described(fault))),
            };
        }
        self.faults.push(fault.clone());
        // A licence is most often asked for at the start, and the error need not say so.
        let may_be_outage = fault.kind == FaultKind::Error && fault.time == run.grid.time(0);
        let alike = self.faults.iter().rev().take_while(|other| other.call == fault.call && other.time == fault.time);
        let repeats = alike.filter(|other| other.kind != FaultKind::Machine).count();
        if fault.kind != FaultKind::Machine && together == 1 && repeats > 1 + usize::from(may_be_outage) {
            fault.cause = described(fault).cause;
            return Ok(None);
        }
        match (self.faults.len() < MOST_TRIES, fault.kind) {
            (true, _) => Ok(Some(Next::Wait(if may_be_outage { FIRST_WAIT } else { Duration::ZERO }))),
            (false, FaultKind::Machine) => Err(CampaignError::Machine(described(fault))),
            (false, _) => Err(CampaignError::Erratic(described(fault))),
        }
    }
}
