//! Carries out one job in the current process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::crash_buffer::{Parts, Recorder};
use super::fmu_log::{InstanceLog, Listener};
use super::job::{Ending, Environments, Job};
use super::note::Note;
use super::placement::{self, Host, Surroundings};
use super::protocol::{Resuming, Unfinished, broken};
use super::run_folder::{NO_ROOM, RunFolder};
use super::simulator::Simulation;
use super::{CampaignError, checkpoint_files};
use crate::digest::Digest;
use crate::engine::{Call, EngineError, Fault, FaultKind, InstanceSlot, Master, Materials, Placed, Restart, Summary};
use crate::fmu::host::{Hosted, Sign};
use crate::fmu::{Place, Source};
use crate::os::{changes, process};
use crate::workflow::computed::open_source;

/// Keeps FMUs read and unpacked from one job to the next.
#[derive(Default)]
pub struct UnpackedFmus {
    fmus: HashMap<Digest, Arc<dyn Source>>,
    /// By FMU and copy.
    folders: HashMap<(Digest, usize), PathBuf>,
    unpackings: usize,
}

/// Where and how a job is carried out.
pub struct RunContext<'a> {
    pub parts: Parts<'a>,
    pub listener: Listener,
    /// Hears that a slot's host is there.
    pub signs: Arc<dyn Fn(usize, Sign) + Send + Sync>,
    /// Hears that the table is whole, before the instances get their chance to crash as they are freed.
    pub simulated: &'a dyn Fn(&Note),
    pub resuming: &'a dyn Fn(Resuming),
    pub restart: &'a Restart,
    /// Whether the libraries are unloaded at the end.
    pub unloads: bool,
    pub surroundings: Option<Surroundings<'a>>,
    pub threads: usize,
}

impl UnpackedFmus {
    /// Reads and unpacks what `job` needs, and again what an earlier run has written to. No FMU code runs.
    pub fn prepare(&mut self, job: &Job, env: &Environments, scratch: &Path) -> Result<(), Unfinished> {
        for (digest, path) in &job.fmus {
            if !self.fmus.contains_key(digest) {
                let fmu = open_source(path).map_err(broken)?;
                if fmu.digest() != *digest {
                    return Err(broken(format!("{} was altered; run the command again", path.display())));
                }
                self.fmus.insert(*digest, fmu);
            }
        }
        for slot in job.run.slots().into_iter().filter(|_| job.run.invocation.is_none()) {
            let (digest, copy) = (slot.digest, slot.copy);
            let fmu = self.fmus.get(&digest).ok_or_else(|| broken("an FMU is missing"))?;
            let is_ready = self.folders.get(&(digest, copy)).is_some_and(|folder| !changes::has_changed(folder));
            if !is_ready && placement::hosted(&slot, &**fmu, env).is_none() {
                self.unpackings += 1;
                let folder = scratch.join(format!("{}-{}", digest.short(), self.unpackings));
                fmu.unpack(&folder).map_err(broken)?;
                let first = self.folders.get(&(digest, 0)).filter(|_| copy > 0);
                first.zip(fmu.as_fmu()).inspect(|(first, fmu)| fmu.share_stateless_library(first, &folder));
                changes::watch(&folder).map_err(broken)?;
                self.folders.insert((digest, copy), folder).map(std::fs::remove_dir_all);
            }
        }
        Ok(())
    }

    /// Of a prepared job.
    pub fn has_hosts(&self, job: &Job, env: &Environments) -> bool {
        job.run
            .slots()
            .iter()
            .any(|slot| self.fmus.get(&slot.digest).and_then(|it| placement::hosted(slot, &**it, env)).is_some())
    }

    /// Runs a prepared job. If it does not finish, `report` is called before the instances are freed, which may crash.
    pub fn execute<T>(&self, job: &Job, context: RunContext, report: impl FnOnce(Result<Note, Unfinished>) -> T) -> T {
        let env = context.surroundings.as_ref().map_or(&job.env, |surroundings| surroundings.env);
        let logs = match InstanceLog::all_of(job, env, &context.listener) {
            Ok(logs) => logs,
            Err(error) => return report(Err(broken(format!("cannot write down the FMUs' messages: {error}")))),
        };
        if let Some(invocation) = &job.run.invocation {
            let Some(Surroundings { folder, .. }) = context.surroundings else {
                return report(Err(broken("a `simulator` needs worker processes")));
            };
            let (counters, log) = (context.parts.counters, &*logs[0]);
            return report(Simulation { job, invocation, env, folder, counters, log }.run());
        }
        let slots = job.run.slots();
        let unpacked = |slot: &InstanceSlot| {
            let folder = self.folders.get(&(slot.digest, slot.copy)).map_or(Path::new(""), PathBuf::as_path);
            (&*self.fmus[&slot.digest], folder)
        };
        let mut unpacked: Vec<(&dyn Source, &Path)> = slots.iter().map(unpacked).collect();
        let hosts = match placement::place(job, &unpacked, context.restart, context.surroundings.as_ref()) {
            Ok(hosts) => hosts,
            Err(error) => return report(Err(broken(format!("cannot prepare a working folder in TMPDIR: {error}")))),
        };
        let hosted = slots.iter().enumerate().filter_map(|(index, slot)| {
            let (fmu, signs) = (placement::hosted(slot, &*self.fmus[&slot.digest], env)?, context.signs.clone());
            let env = env.get(slot.module).map(|own| own.variables.0.clone()).unwrap_or_default();
            let signs = Arc::new(move |sign| signs(index, sign));
            Some((index, Hosted { fmu, files: slot.files, paths: &job.files, env, signs }))
        });
        let hosted: Vec<(usize, Hosted)> = hosted.collect();
        hosted.iter().for_each(|(index, source)| unpacked[*index].0 = source);
        let placed = |((&(source, folder), host), log): ((_, Host), &Arc<InstanceLog>)| Placed {
            source,
            place: host.map(|own_process| Place { folder, log: log.clone(), own_process }),
        };
        let materials = Materials {
            slots: unpacked.iter().zip(hosts).zip(&logs).map(placed).collect(),
            inputs: job.inputs.as_deref(),
            recording: job.recording.as_deref(),
            threads: context.threads,
            counters: context.parts.counters,
            restart: context.restart,
        };
        let mut master = Master::new(&job.run, materials);
        master.afford(job.most_steps);
        let opened =
            context.surroundings.as_ref().and_then(|it| checkpoint_files::open(job, context.restart, it, &logs));
        if let Some((checkpoints, rows)) = opened {
            if rows > 0 {
                (context.resuming)(Resuming { rows, restored: checkpoints.restored() });
            }
            master.keep(checkpoints);
        }
        report(record(job, &mut master, &context, &logs))
    }
}

fn record(job: &Job, master: &mut Master, context: &RunContext, logs: &[Arc<InstanceLog>]) -> Result<Note, Unfinished> {
    let cpu_before = process::cpu_seconds();
    let mut recorder = Recorder::create(context.parts, job).map_err(broken)?;
    let simulated = master.run(&mut recorder);
    if context.surroundings.as_ref().is_some_and(|surroundings| surroundings.folder.is_spoilt()) {
        return Err(Unfinished::Restart(Restart::isolating()));
    }
    if let Some(fault) = context.surroundings.as_ref().and_then(|it| lack_of_room(job, it.folder, &simulated)) {
        return Err(Unfinished::Fault(fault));
    }
    let mut summary = simulated.map(Box::new).map_err(|error| match error {
        EngineError::Fault(fault) => Unfinished::Fault(*fault),
        EngineError::Restart(restart) => Unfinished::Restart(restart),
        other => broken(other),
    })?;
    if summary.ended_by.is_none() && job.most_steps < job.run.steps {
        let (call, time) = (Call { slot: 0, version: 0 }, job.run.grid.time(job.most_steps));
        let cause = "was stopped, since the budget ran out".into();
        return Err(Unfinished::Fault(Fault { call, time, kind: FaultKind::Result, cause }));
    }
    summary.warnings.extend(logs.iter().filter_map(|log| log.warning()));
    let writer = recorder.into_writer().map_err(broken)?;
    let (rows, cpu_seconds) = (context.parts.counters.rows(), process::cpu_seconds() - cpu_before);
    let mut note = Note { summary, ..Note::new(job, rows, writer.checksum(), cpu_seconds) };
    (context.simulated)(&note);
    note.summary.cleanup = master.finish(context.unloads);
    // Only now does it include the instances that had a process of their own.
    note.cpu_seconds = process::cpu_seconds() - cpu_before;
    writer.finish(&serde_json::to_vec(&note).map_err(broken)?).map_err(broken)?;
    job.store_table().map(|()| note).map_err(broken)
}

/// On a full disk, neither a failure counts nor the table of an instance that has written files, perhaps in part.
fn lack_of_room(job: &Job, folder: &RunFolder, simulated: &Result<Summary, EngineError>) -> Option<Fault> {
    let (call, time) = match simulated {
        Err(EngineError::Fault(fault)) => (fault.call, fault.time),
        Err(_) => return None,
        Ok(_) => {
            let slot = (0..job.run.slots().len()).find(|&slot| folder.has_written(slot))?;
            (Call { slot, version: 0 }, job.run.grid.time(0))
        }
    };
    folder.is_full().then(|| Fault { call, time, kind: FaultKind::Machine, cause: NO_ROOM.into() })
}

/// What one start of a job came to.
pub enum Attempt {
    Ended(Ending),
    Restart(Restart),
}

/// After a fault, saves the rows so far and asks `log` for the faulty slot's last lines.
pub fn conclude(
    job: &Job,
    parts: Parts,
    result: Result<Note, Unfinished>,
    log: impl FnOnce(usize) -> Vec<String>,
) -> Result<Attempt, CampaignError> {
    match result {
        Ok(note) => Ok(Attempt::Ended(Ending::Done(note))),
        Err(Unfinished::Restart(restart)) => Ok(Attempt::Restart(restart)),
        Err(Unfinished::Broken(cause)) => Err(CampaignError::Broken(cause)),
        Err(Unfinished::Fault(fault)) => {
            let rows = parts.salvage(job, &[]).map_err(|error| CampaignError::Broken(error.to_string()))?;
            Ok(Attempt::Ended(Ending::Failed { log: log(fault.call.slot), fault, rows }))
        }
    }
}
