//! Carries out one job in the current process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::CampaignError;
use super::black_box::{Parts, Recorder};
use super::job::{Ending, Job, Note};
use super::protocol::{Setback, broken};
use super::tail::plain_line;
use crate::digest::Digest;
use crate::engine::{EngineError, Master, Materials, Unpacked, Warning};
use crate::fmu::{Fmu, Log, Severity};
use crate::os::{Launcher, locked, process};
use crate::words;

/// Gets each line that an instance logs, with its lane.
pub type Listener = Arc<dyn Fn(usize, String) + Send + Sync>;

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
    pub launcher: Option<&'a Launcher>,
    pub threads: usize,
}

struct LaneLog {
    lane: usize,
    listener: Listener,
    /// How many warnings there were, and the first.
    warnings: Mutex<(usize, String)>,
}

impl Log for LaneLog {
    fn line(&self, severity: Severity, text: &str) {
        let line = plain_line(text);
        if severity >= Severity::Warning {
            let (count, first) = &mut *locked(&self.warnings);
            if *count == 0 {
                first.clone_from(&line);
            }
            *count += 1;
        }
        (self.listener)(self.lane, line);
    }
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
        let log = |lane| Arc::new(LaneLog { lane, listener: station.listener.clone(), warnings: Mutex::default() });
        let logs: Vec<Arc<LaneLog>> = (0..job.run.lanes().len()).map(log).collect();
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
        };
        let mut master = Master::new(&job.run, materials);
        report(record(job, &mut master, station.parts, &logs))
    }
}

/// Each lane's FMU, and which unpacked copy of it the lane gets.
fn copies(job: &Job) -> Vec<(Digest, usize)> {
    job.run.lanes().iter().map(|lane| (lane.digest, lane.copy)).collect()
}

fn record(job: &Job, master: &mut Master, parts: Parts, logs: &[Arc<LaneLog>]) -> Result<Note, Setback> {
    let cpu_before = process::cpu_seconds();
    let mut recorder = Recorder::create(parts, job).map_err(broken)?;
    let mut summary = master.run(&mut recorder).map_err(|error| match error {
        EngineError::Fault(fault) => Setback::Fault(*fault),
        other => broken(other),
    })?;
    for log in logs {
        let (count, first) = &*locked(&log.warnings);
        if *count > 0 {
            let text = format!("logged {}, the first: {first}", words::count(*count, "warning"));
            summary.warnings.push(Warning { lane: log.lane, topic: "its log".into(), text });
        }
    }
    let writer = recorder.into_writer().map_err(broken)?;
    let cpu_seconds = process::cpu_seconds() - cpu_before;
    let note = Note { key: job.key, rows: parts.gauges.rows(), checksum: writer.checksum(), cpu_seconds, summary };
    writer.finish(&serde_json::to_vec(&note).map_err(broken)?).map_err(broken)?;
    if let Some(destination) = &job.destination {
        let moved = std::fs::rename(&job.partial, destination);
        moved.map_err(|error| broken(format!("cannot write {}: {error}", destination.display())))?;
    }
    Ok(note)
}

/// What a job came to. After a fault, saves the rows so far and asks `log` for the faulty lane's last lines.
pub fn conclude(
    job: &Job,
    parts: Parts,
    result: Result<Note, Setback>,
    log: impl FnOnce(usize) -> Vec<String>,
) -> Result<Ending, CampaignError> {
    match result {
        Ok(note) => Ok(Ending::Done(note)),
        Err(Setback::Broken(cause)) => Err(CampaignError::Broken(cause)),
        Err(Setback::Fault(fault)) => {
            let rows = parts.salvage(job).map_err(|error| CampaignError::Broken(error.to_string()))?;
            Ok(Ending::Failed { log: log(fault.call.lane), fault, rows })
        }
    }
}
