//! A run's checkpoints in the store, and when they are due.
//!
//! A run has one folder. Each start of it writes the instances' outputs to `NAME.outputs`, under a random name, and each
//! checkpoint is a file `ROWS-NAME.states`. Once that is on the disk, all other files go. So of two commands that
//! simulate the same run, the first to reach a checkpoint keeps them, and no lock is needed.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::checkpoint_plan::CheckpointPlan;
use super::fmu_log::{InstanceLog, Warnings};
use super::job::{Job, Tracing};
use super::placement::Surroundings;
use super::store::checksummed;
use crate::engine::{Checkpoint, Checkpoints, Keeper, Next, Restart, SavedStates};
use crate::table::Texts;
use crate::table::native::{self, Reader, Writer};

/// A checkpoint of another format or version counts as damaged.
const FORMAT: (u32, &str) = (1, env!("CARGO_PKG_VERSION"));
/// The part of the interval from one state to the next. A run loses up to one such part, and may take the one before
/// twice: to try the states, and to go on.
const PERIOD: f64 = 0.3;
/// Writing more bytes of outputs in a second would slow a run down. Only one that needs checkpoints does so.
const CHEAP_RATE: f64 = 5e6;

#[derive(Serialize, Deserialize)]
struct Record<States> {
    states: States,
    /// For each slot. A restored instance does not log again what it has logged.
    warnings: Vec<Warnings>,
    time_per_row: Duration,
}

/// The checkpoints of one start of a job, and the row from which it goes on.
pub fn open<'a>(
    job: &'a Job,
    restart: &'a Restart,
    surroundings: &'a Surroundings,
    logs: &'a [Arc<InstanceLog>],
) -> Option<(Checkpoints<'a>, u64)> {
    // Messages that are asked for must be whole, and logging may change what an FMU does.
    let plan = job.checkpoints.as_ref().filter(|_| job.run.can_resume() && job.tracing == Tracing::None)?;
    if restart.starts_over {
        plan.remove();
    }
    let mut files = Files {
        job,
        plan,
        surroundings,
        logs,
        name: format!("{:016x}", RandomState::new().hash_one(())),
        writer: None,
        cells: Vec::new(),
        rows: 0,
        last: (0, Instant::now()),
        period: plan.interval.mul_f64(PERIOD),
        resumed: None,
        has_kept: false,
        has_stopped: false,
    };
    let mut affordable = plan.listed().into_iter().filter(|(rows, _)| (1..=job.most_steps).contains(rows));
    let last = affordable.find_map(|(rows, name)| files.load(rows, &name));
    let rows = last.as_ref().map_or(0, |last| last.rows);
    Some((Checkpoints::new(&job.run, restart, Box::new(files), last), rows))
}

struct Files<'a> {
    job: &'a Job,
    plan: &'a CheckpointPlan,
    surroundings: &'a Surroundings<'a>,
    logs: &'a [Arc<InstanceLog>],
    name: String,
    /// Most runs end before they need one.
    writer: Option<Writer>,
    /// The rows that are not written yet.
    cells: Vec<f64>,
    rows: u64,
    /// The rows and the time at the last checkpoint, or at the start.
    last: (u64, Instant),
    period: Duration,
    /// The rows and the warnings of the checkpoint from which the run goes on.
    resumed: Option<(u64, Vec<Warnings>)>,
    has_kept: bool,
    has_stopped: bool,
}

impl Files<'_> {
    fn load(&mut self, rows: u64, name: &str) -> Option<Checkpoint> {
        let mut bytes = fs::read(self.plan.states(rows, name)).ok()?;
        self.apply_cipher(rows, name, &mut bytes);
        let Record { states, warnings, time_per_row } = postcard::from_bytes(checksummed::verified(&bytes)?).ok()?;
        let outputs = Reader::open(&self.plan.outputs(name)).ok().filter(|it| it.position(name) == Some(0))?;
        self.resumed = Some((rows, warnings));
        Some(Checkpoint { rows, outputs, states, time_per_row })
    }

    /// Encrypts or decrypts. An FMU's state may hold the values of its `env`, so those are part of the key.
    ///
    /// So is all else on which the checkpoint depends, and one that does not fit then fails its checksum.
    fn apply_cipher(&self, rows: u64, name: &str, bytes: &mut [u8]) {
        let slots = self.job.run.slots();
        let secrets = slots.iter().filter_map(|slot| self.surroundings.env.get(slot.module));
        let secrets: Vec<_> = secrets.map(|it| (&it.variables.0, it.host.as_ref().map(|host| &host.words))).collect();
        // Encoding fails only for sequences of unknown length.
        let key =
            postcard::to_stdvec(&(FORMAT, self.job.key, self.plan.marks, secrets, rows, name)).unwrap_or_default();
        let (mut stream, mut block) = (blake3::Hasher::new().update(&key).finalize_xof(), [0; 4096]);
        for part in bytes.chunks_mut(block.len()) {
            stream.fill(&mut block);
            part.iter_mut().zip(&block).for_each(|(byte, mask)| *byte ^= mask);
        }
    }

    /// Whether the outputs cost time to write, in a run that looks like ending before its first checkpoint.
    fn is_wasteful(&self, bytes_per_row: usize) -> bool {
        let (run, seconds) = (&self.job.run, self.last.1.elapsed().as_secs_f64() / self.rows as f64);
        let is_short = run.until.is_some() || seconds * (run.steps as f64) < self.period.as_secs_f64();
        !self.has_kept && self.resumed.is_none() && is_short && bytes_per_row as f64 > CHEAP_RATE * seconds
    }

    fn write_outputs(&mut self, texts: &Texts) -> io::Result<&Writer> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => {
                let mut headers = self.job.run.instance_outputs();
                // Every frame's checksum depends on the headers.
                headers[0].name.clone_from(&self.name);
                fs::create_dir_all(&self.plan.folder)?;
                none.insert(Writer::create(&self.plan.outputs(&self.name), &headers).map_err(io::Error::other)?)
            }
        };
        let written = self.cells.chunks(writer.width()).try_for_each(|row| writer.texts_of(row, texts));
        written.and_then(|()| writer.rows(&self.cells)).map_err(io::Error::other)?;
        self.cells.clear();
        Ok(writer)
    }

    fn write_checkpoint(&mut self, states: &[SavedStates], texts: &Texts) -> io::Result<()> {
        let own = [self.plan.outputs(&self.name), self.plan.states(self.rows, &self.name)];
        let time_per_row = self.last.1.elapsed().div_f64((self.rows - self.last.0).max(1) as f64);
        self.write_outputs(texts)?.sync()?;
        // Another command may have taken the folder over.
        own[0].metadata()?;
        let record = Record { states, warnings: self.logs.iter().map(|log| log.warnings()).collect(), time_per_row };
        let mut bytes = checksummed::with_checksum(&postcard::to_stdvec(&record).map_err(io::Error::other)?);
        self.apply_cipher(self.rows, &self.name, &mut bytes);
        let mut file = File::create(&own[1])?;
        file.write_all(&bytes).and_then(|()| file.sync_all()).inspect_err(|_| _ = fs::remove_file(&own[1]))?;
        // Not every system can do this for a folder.
        _ = File::open(&self.plan.folder).and_then(|folder| folder.sync_all());
        self.has_kept = true;
        self.plan.files().iter().filter(|file| !own.contains(file)).for_each(|file| _ = fs::remove_file(file));
        Ok(())
    }
}

impl Keeper for Files<'_> {
    fn row(&mut self, cells: &[f64], texts: &Texts) -> Next {
        self.rows += 1;
        if let Some((_, warnings)) = self.resumed.as_ref().filter(|(rows, _)| *rows == self.rows) {
            self.logs.iter().zip(warnings).for_each(|(log, warnings)| log.set_warnings(warnings.clone()));
            self.last = (self.rows, Instant::now());
        }
        if self.has_stopped {
            return Next::Nothing;
        }
        self.cells.extend(cells);
        if self.cells.len() == native::rows_per_frame(cells.len()) * cells.len() {
            self.has_stopped = self.is_wasteful(size_of_val(cells)) || self.write_outputs(texts).is_err();
        }
        if self.last.1.elapsed() < self.period { Next::Row } else { Next::Checkpoint }
    }

    fn flush(&mut self, texts: &Texts) {
        let bytes_per_row = Texts::ROOM / self.rows.max(1) as usize;
        self.has_stopped = self.has_stopped || self.is_wasteful(bytes_per_row) || self.write_outputs(texts).is_err();
    }

    fn keep(&mut self, states: &[SavedStates], texts: &Texts) {
        // Instances that have seen each other's files start again.
        self.has_stopped =
            self.has_stopped || self.surroundings.folder.is_spoilt() || self.write_checkpoint(states, texts).is_err();
        self.last = (self.rows, Instant::now());
    }

    fn time_for_state(&self, slot: usize) -> Option<Duration> {
        let time = (self.plan.interval / 20).max(Duration::from_secs(2)).min(self.plan.timeout / 2);
        // Its files would be lost. And how an FMU ends and unloads is only judged on instances that took every step.
        (!self.surroundings.folder.has_written(slot) && !self.job.run.unloads).then_some(time)
    }
}

impl Drop for Files<'_> {
    fn drop(&mut self) {
        if !self.has_kept && self.writer.take().is_some() {
            _ = fs::remove_file(self.plan.outputs(&self.name));
            _ = fs::remove_dir(&self.plan.folder);
        }
    }
}
