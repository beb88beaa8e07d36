//! Carries out one job in the current process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::CampaignError;
use super::black_box::{Parts, Recorder};
use super::fmu_log::{LaneLog, Listener};
use super::job::{Ending, Job, Note};
use super::protocol::{Setback, broken};
use crate::digest::Digest;
use crate::engine::{EngineError, Hints, Master, Materials, Unpacked};
use crate::fmu::Fmu;
use crate::os::{Launcher, process};

/// Keeps FMUs read and unpacked from one job to the next.
#[derive(Default)]
pub struct Workshop {
    fmus: HashMap<Digest, Fmu>,
    /// As many folders as one run has had instances of that FMU.
    folders: HashMap<Digest, Vec<PathBuf>>,
}

/// Where and how a job is carried out.
pub struct Station<'a> {
    pub parts: Parts<'a>,
    pub listener: Listener,
    /// Hears that the table is whole, before the instances get their chance to crash as they are freed.
    pub simulated: &'a dyn Fn(&Note),
    pub hints: &'a Hints,
    /// Whether the libraries are unloaded at the end.
    pub unloads: bool,
    pub launcher: Option<&'a Launcher>,
    pub threads: usize,
}

impl Workshop {
    /// Reads and unpacks what `job` needs. No FMU code runs.
    pub fn prepare(&mut self, job: &Job, scratch: &Path) -> Result<(), Setback> {
        for (digest, path) in &job.fmus {
            if !self.fmus.contains_key(digest) {
                let fmu = Fmu::open(path).map_err(broken)?;
                if fmu.digest != *digest {
                    return Err(broken(format!("{} was altered; run the command again", path.display())));
                }
                self.fmus.insert(*digest, fmu);
            }
        }
        for (digest, copy) in copies(job) {
            let folders = self.folders.entry(digest).or_default();
            if copy == folders.len() {
                let folder = scratch.join(format!("{}-{copy}", digest.short()));
                let fmu = self.fmus.get(&digest).ok_or_else(|| broken("an FMU is missing"))?;
                fmu.unpack(&folder).map_err(broken)?;
                folders.first().inspect(|first| fmu.share_stateless_library(first, &folder));
                folders.push(folder);
            }
        }
        Ok(())
    }

    /// Runs a prepared job. After a setback, `report` is called before the instances are freed, which may crash.
    pub fn execute<T>(&self, job: &Job, station: Station, report: impl FnOnce(Result<Note, Setback>) -> T) -> T {
        let logs = match LaneLog::all_of(job, &station.listener) {
            Ok(logs) => logs,
            Err(error) => return report(Err(broken(format!("cannot write down the FMUs' messages: {error}")))),
        };
        let unpacked = |((digest, copy), log): ((Digest, usize), &Arc<LaneLog>)| Unpacked {
            fmu: &self.fmus[&digest],
            folder: &self.folders[&digest][copy],
            log: log.clone(),
        };
        let materials = Materials {
            lanes: copies(job).into_iter().zip(&logs).map(unpacked).collect(),
            inputs: job.inputs.as_deref(),
            recording: job.recording.as_deref(),
            launcher: station.launcher,
            threads: station.threads,
            gauges: station.parts.gauges,
            hints: station.hints,
        };
        let mut master = Master::new(&job.run, materials);
        report(record(job, &mut master, &station, &logs))
    }
}

/// Each lane's FMU, and which unpacked copy of it the lane gets.
fn copies(job: &Job) -> Vec<(Digest, usize)> {
    job.run.lanes().iter().map(|lane| (lane.digest, lane.copy)).collect()
}

fn record(job: &Job, master: &mut Master, station: &Station, logs: &[Arc<LaneLog>]) -> Result<Note, Setback> {
    let cpu_before = process::cpu_seconds();
    let mut recorder = Recorder::create(station.parts, job).map_err(broken)?;
    let mut summary = master.run(&mut recorder).map_err(|error| match error {
        EngineError::Fault(fault) => Setback::Fault(*fault),
        EngineError::Restart(hints) => Setback::Restart(hints),
        other => broken(other),
    })?;
    summary.warnings.extend(logs.iter().filter_map(|log| log.warning()));
    let writer = recorder.into_writer().map_err(broken)?;
    let (rows, cpu_seconds) = (station.parts.gauges.rows(), process::cpu_seconds() - cpu_before);
    let mut note = Note { key: job.key, rows, checksum: writer.checksum(), cpu_seconds, summary };
    (station.simulated)(&note);
    note.summary.cleanup = master.finish(station.unloads);
    // Only now does it include the instances that had a process of their own.
    note.cpu_seconds = process::cpu_seconds() - cpu_before;
    writer.finish(&serde_json::to_vec(&note).map_err(broken)?).map_err(broken)?;
    job.store_table().map(|()| note).map_err(broken)
}

/// What one start of a job came to.
pub enum Attempt {
    Ended(Ending),
    Restart(Hints),
}

/// After a fault, saves the rows so far and asks `log` for the faulty lane's last lines.
pub fn conclude(
    job: &Job,
    parts: Parts,
    result: Result<Note, Setback>,
    log: impl FnOnce(usize) -> Vec<String>,
) -> Result<Attempt, CampaignError> {
    match result {
        Ok(note) => Ok(Attempt::Ended(Ending::Done(note))),
        Err(Setback::Restart(hints)) => Ok(Attempt::Restart(hints)),
        Err(Setback::Broken(cause)) => Err(CampaignError::Broken(cause)),
        Err(Setback::Fault(fault)) => {
            let rows = parts.salvage(job, &[]).map_err(|error| CampaignError::Broken(error.to_string()))?;
            Ok(Attempt::Ended(Ending::Failed { log: log(fault.call.lane), fault, rows }))
        }
    }
}
