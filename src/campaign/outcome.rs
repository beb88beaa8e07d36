//! What became of a run: its table, and its failure if it had one.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::CampaignError;
use super::job::Ending;
use super::note::Note;
use super::store::Store;
use crate::digest::Digest;
use crate::engine::{self, Call, Fault, FaultKind, REPLAY, Recorded, Run, SIMULATOR};
use crate::table::native::{NativeError, Reader};
use crate::table::{DOE, Fingerprints, Header, INPUTS, Table};
use crate::workflow::Side;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    pub module: String,
    pub version: Side,
    pub scenario: String,
    pub time: f64,
    /// Completes a sentence that starts with the module's name.
    pub cause: String,
    /// The instance's last lines.
    pub log: Vec<String>,
}

impl Failure {
    pub(super) fn new(run: &Run, fault: Fault, log: Vec<String>) -> Self {
        let (module, version) = run.identify(fault.call.slot, Some(fault.call)).unwrap_or_default();
        let (module, scenario) = (module.to_owned(), run.scenario.clone());
        Self { module, version, scenario, time: fault.time, cause: fault.cause, log }
    }

    /// Of a run that has reached its stop time before its `until`.
    fn unfinished(run: &Run, note: &Note) -> Option<Self> {
        let until = run.until.as_ref().filter(|_| run.must_end && note.summary.ended_by.is_none())?;
        let (watched, slots) = (run.watched_by_until(), run.slots());
        let slot = slots.iter().position(|slot| Some(slot.module) == watched.as_deref()).unwrap_or_default();
        let cause = match watched {
            Some(_) => format!("had not met `until: {until}` when the run reached its `stop`"),
            None => format!(
                "had not asked for the end, nor had any other module, when the run reached the `stop` of its `until: {until}`"
            ),
        };
        let fault =
            Fault { call: Call { slot, version: 0 }, time: run.grid.time(run.steps), kind: FaultKind::Result, cause };
        Some(Self::new(run, fault, Vec::new()))
    }

    /// For a message that has named the module already: "at 3 s it crashed".
    pub fn as_clause(&self) -> String {
        format!("at {} s it {}", self.time, self.cause)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { module, version, scenario, time, cause, log } = self;
        match module.as_str() {
            SIMULATOR => write!(f, "in the scenario {scenario}, {module} {cause}")?,
            _ => write!(f, "at {time} s of the scenario {scenario}, the {version} version of {module} {cause}")?,
        }
        if !log.is_empty() && !f.alternate() {
            write!(f, "\nIts last log lines:\n  {}", log.join("\n  "))?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub run: Arc<Run>,
    pub key: Digest,
    /// Fewer than planned after a failure, or if `until` has ended it.
    pub rows: u64,
    pub failure: Option<Failure>,
    /// Of the process that ran it, when it did: loading and initialisation included.
    pub cpu_seconds: f64,
    /// Under `twin`, each column's largest difference between the versions at a switch.
    pub jumps: Vec<(String, f64)>,
    /// What went wrong after the last row, as an instance was terminated, freed or unloaded. The table stands.
    pub cleanup: Option<Failure>,
    /// A combined run has no table of its own, and has failed if one of these has.
    pub members: Vec<Outcome>,
    /// Each after a key that is the same in every run.
    pub(super) warnings: Vec<(String, String)>,
    pub(super) note: Option<Note>,
    fault: Option<FaultKind>,
    /// In this command's scratch folder, where no other command replaces it.
    pub(super) path: PathBuf,
    /// Keeps that folder on the disk.
    store: Arc<Store>,
}

impl Outcome {
    pub(super) fn new(store: Arc<Store>, run: &Run, key: Digest, path: PathBuf, ending: Ending) -> Self {
        let failure_of = |fault, log| Failure::new(run, fault, log);
        let fault = ending.fault().map(|fault| fault.kind);
        let (note, failure, rows) = match ending {
            Ending::Done(note) => (Some(note.clone()), Failure::unfinished(run, &note), note.rows),
            Ending::Failed { fault, rows, log } => (None, Some(failure_of(fault, log)), rows),
        };
        let cleanup = note.as_ref().and_then(|note| note.summary.cleanup.clone());
        let cleanup = cleanup.filter(|fault| fault.kind != FaultKind::Machine);
        let unclean = cleanup.iter().map(|fault| engine::Warning {
            slot: fault.call.slot,
            topic: "its end".into(),
            text: format!("{} as it was freed; the run was complete, and stands", fault.cause),
        });
        let warnings: Vec<_> = note.iter().flat_map(|note| note.summary.warnings.clone()).chain(unclean).collect();
        let warning = |warning: &engine::Warning| {
            let (module, version) = run.identify(warning.slot, None).unwrap_or_default();
            let subject = format!("the {version} version of {module}");
            (format!("{subject} {}", warning.topic), format!("{subject} {}", warning.text))
        };
        Self {
            run: Arc::new(run.clone()),
            key,
            rows,
            failure,
            cpu_seconds: note.as_ref().map_or(0.0, |note| note.cpu_seconds / (1.0 - note.summary.skipped)),
            jumps: note.iter().flat_map(|note| note.summary.jumps.clone()).collect(),
            cleanup: cleanup.map(|fault| failure_of(fault, Vec::new())),
            warnings: warnings.iter().map(warning).collect(),
            members: Vec::new(),
            note,
            fault,
            path,
            store,
        }
    }

    /// Of `run`, from those of its parts in their order. `None` if one is missing.
    pub fn of_parts(run: &Run, parts: impl Iterator<Item = Self>) -> Option<Self> {
        let mut members: Vec<Self> = parts.take(run.parts().len()).collect();
        if members.len() < run.parts().len() || run.members.is_empty() {
            return members.pop().filter(|_| run.members.is_empty());
        }
        Some(Self {
            run: Arc::new(run.clone()),
            key: run.key(),
            rows: members.iter().map(|member| member.rows).sum(),
            failure: members.iter().find_map(|member| member.failure.clone()),
            cpu_seconds: 0.0,
            jumps: Vec::new(),
            cleanup: None,
            warnings: Vec::new(),
            note: None,
            fault: members.iter().find_map(|member| member.fault),
            path: PathBuf::new(),
            store: members[0].store.clone(),
            members,
        })
    }

    /// The outcomes that have tables: its members, or itself.
    pub fn parts(&self) -> &[Self] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
    }

    /// The columns of its table.
    pub fn headers(&self) -> Vec<Header> {
        let own = self.run.invocation.as_ref().and_then(|_| self.reader().ok());
        own.map_or_else(|| self.run.headers(), |reader| reader.headers().to_vec())
    }

    /// The first and the last time of its table.
    pub fn span(&self) -> [f64; 2] {
        let own = self.note.as_ref().and_then(|note| note.span);
        own.unwrap_or_else(|| [0, self.rows.saturating_sub(1)].map(|row| self.run.grid.time(row)))
    }

    /// The module that met the run's `until`.
    pub fn ended_by(&self) -> Option<&str> {
        self.note.as_ref()?.summary.ended_by.as_deref()
    }

    /// Whether it has failed only because an FMU asked to stop before the stop time.
    pub fn was_ended_early(&self) -> bool {
        self.fault == Some(FaultKind::Ended)
    }

    /// Whether no module has stopped it. It may still have missed its `until`.
    pub fn is_complete(&self) -> bool {
        self.parts().iter().all(|part| part.note.is_some())
    }

    /// The outcome, unless the simulation failed.
    pub fn succeeded(self) -> Result<Self, Box<Failure>> {
        self.failure.clone().map_or(Ok(self), |failure| Err(Box::new(failure)))
    }

    /// Equal for two tables with the same columns and the same bits.
    pub fn checksum(&self) -> Option<u64> {
        self.note.as_ref().map(|note| note.checksum)
    }

    /// By column, of the outputs that it has simulated or played back. Only a whole table has to be read for them.
    pub fn fingerprints(&self) -> Result<HashMap<String, u64>, NativeError> {
        let mut sums = self.note.iter().flat_map(|note| note.summary.fingerprints.clone()).collect();
        if self.run.records_all() {
            let (mut reader, outputs) = (self.reader()?, self.run.outputs().collect::<Vec<_>>());
            let first = outputs.first().and_then(|first| reader.position(&first.name)).unwrap_or_default();
            let mut fingerprints = Fingerprints::new(outputs.iter().map(|header| header.kind));
            while reader.advance()? {
                fingerprints.add(&reader.row()[first..][..outputs.len()]);
            }
            sums = fingerprints.finish();
        }
        Ok(self.run.outputs().map(|header| header.name.clone()).zip::<Vec<u64>>(sums).collect())
    }

    /// For [`Run::only`].
    pub fn recorded(&self) -> Recorded {
        Recorded {
            key: self.key,
            checksum: self.checksum().unwrap_or_default(),
            settled: self.note.iter().flat_map(|note| note.summary.settled.clone()).collect(),
            columns: self.run.headers().into_iter().map(|header| header.name).collect(),
            path: self.path.clone(),
            rows: self.rows,
            members: self.members.iter().map(Self::recorded).collect(),
        }
    }

    /// The rows one by one, in constant memory. A replay's columns are among them, marked with [`REPLAY`].
    pub fn reader(&self) -> Result<Reader, NativeError> {
        Reader::open(&self.path)
    }

    /// The whole table in memory.
    pub fn table(&self) -> Result<Table, NativeError> {
        self.reader()?.into_table(|name| !name.starts_with(REPLAY))
    }

    /// The time and those of these columns that the run has.
    pub fn columns<S: AsRef<str>>(&self, columns: &[S]) -> Result<Table, NativeError> {
        let wanted: HashSet<&str> = columns.iter().map(S::as_ref).collect();
        self.reader()?.into_table(|name| wanted.contains(name))
    }

    /// T0*, with the columns of the run's own table.
    pub fn replay_table(&self) -> Result<Table, NativeError> {
        let mut stored =
            self.reader()?.into_table(|name| [REPLAY, INPUTS, DOE].iter().any(|start| name.starts_with(start)))?;
        let headers = stored.headers();
        let mut columns: Vec<_> = std::mem::take(&mut stored.columns).into_iter().map(Some).collect();
        for (position, header) in replay_view(&headers) {
            stored.columns.extend(columns[position].take().map(|column| crate::table::Column { header, ..column }));
        }
        Ok(stored)
    }

    /// Where the columns of the run's own table, or of its replay table, are in the rows of [`Outcome::reader`].
    pub fn view(&self, replay: bool) -> Vec<(usize, Header)> {
        let headers = self.headers();
        if replay {
            return replay_view(&headers);
        }
        headers.into_iter().enumerate().filter(|(_, header)| !header.name.starts_with(REPLAY)).collect()
    }

    /// What `module` was given in this run: see [`engine::received_inputs`].
    pub fn received_inputs(&self, module: &str) -> Result<Table, CampaignError> {
        self.received_but_held(module, &[])
    }

    /// The same, with the inputs `held` as they were before their extrapolation.
    pub fn received_but_held(&self, module: &str, held: &[&str]) -> Result<Table, CampaignError> {
        let inputs = self.run.inputs().map(|inputs| self.store.add_inputs(inputs)).transpose()?;
        engine::received_inputs(&self.run, module, &self.path, inputs.as_deref(), held)
            .map_err(|error| CampaignError::Broken(error.to_string()))
    }
}

fn replay_view(headers: &[Header]) -> Vec<(usize, Header)> {
    let starting = |start: &'static str| {
        headers.iter().cloned().enumerate().filter(move |(_, header)| header.name.starts_with(start))
    };
    let replayed = starting(REPLAY)
        .map(|(position, header)| (position, Header { name: header.name[REPLAY.len()..].into(), ..header }));
    headers.iter().cloned().enumerate().take(1).chain(starting(INPUTS)).chain(replayed).chain(starting(DOE)).collect()
}
