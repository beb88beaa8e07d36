//! The nights and the approvals of a workflow, which the store keeps.

mod record;
mod timeline;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::record::{Event, Night, date};
use self::record::{FORMAT, Record};
pub use self::timeline::{Change, Course, Moment, Point, Timeline};
use crate::campaign::store::{HistoryLog, Store, StoreError};
use crate::compare::KpiResult;
use crate::digest::Digest;
use crate::engine::Mix;
use crate::workflow::Workflow;

/// How many of the latest nights go into the gate's own report.
const REPORTED: usize = 365;

/// The earlier nights of each KPI, oldest first, by scenario, name and formula.
pub type History = BTreeMap<[String; 3], Vec<Night>>;

/// What a history knows of a baseline.
pub struct Approved {
    pub digest: Digest,
    /// The digest of the first baseline that it descends from.
    pub first: Digest,
    pub reason: Option<String>,
}

impl Approved {
    /// The same in every checkout: the first baseline, and where the workflow is in its repository.
    fn label(&self, workflow: &Path) -> String {
        let path = workflow.canonicalize().unwrap_or_else(|_| workflow.to_owned());
        let root = path.ancestors().find(|folder| folder.join(".git").exists()).or(path.parent());
        let name = root.and_then(|root| path.strip_prefix(root).ok()).unwrap_or(&path);
        format!("{} {}", self.first, name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

/// The history of one workflow, to which a night or an approval is added.
pub struct Keeper<'a> {
    log: HistoryLog,
    workflow: &'a Workflow,
    approved: Approved,
}

impl<'a> Keeper<'a> {
    pub fn new(store: &Store, workflow: &'a Workflow, approved: Approved) -> Self {
        Self { log: store.history(&workflow.path, &approved.label(&workflow.path)), workflow, approved }
    }

    /// The earlier nights, and the modules that are not as on the last one that has a record of them.
    pub fn nights(&self) -> (History, Mix) {
        let nights: Vec<Record> = records(&self.log).into_iter().filter(Record::is_night).collect();
        let last = nights.iter().map(|night| &night.modules).rfind(|modules| !modules.is_empty());
        let is_new = |(name, version): &(String, Digest)| last.is_some_and(|last| last.get(name) != Some(version));
        let changed = record::modules(self.workflow).into_iter().filter(is_new).map(|(name, _)| name).collect();
        let (skipped, mut history) = (nights.len().saturating_sub(REPORTED), History::new());
        for entry in nights.into_iter().skip(skipped).flat_map(|record| record.kpis) {
            history.entry([entry.scenario, entry.name, entry.expression]).or_default().push(entry.night);
        }
        (history, changed)
    }

    pub fn add<'k>(
        &self,
        event: Event,
        kpis: impl Iterator<Item = &'k KpiResult>,
        changed: &Mix,
        culprits: Mix,
    ) -> Result<(), StoreError> {
        let (baseline, reason) = (Some(self.approved.digest), self.approved.reason.clone());
        self.log.add(&Record { baseline, reason, culprits, ..Record::new(event, self.workflow, kpis, changed) })
    }
}

/// A night on which the gate got no results. Without it, the last one that passed would stand as the latest.
pub fn add_unrun(
    store: &Store,
    workflow: &Path,
    approved: Approved,
    event: Event,
    culprits: Mix,
) -> Result<(), StoreError> {
    let (log, time) = (store.history(workflow, &approved.label(workflow)), Some(record::exact(chrono::Utc::now())));
    let (event, baseline, reason) = (Some(event), Some(approved.digest), approved.reason);
    log.add(&Record { format: FORMAT, time, event, baseline, reason, culprits, ..Record::default() })
}

/// All that `store` has of `workflow`. It loads no FMU, and writes nothing.
pub fn timeline(store: &Path, workflow: &Path, approved: Option<&Approved>) -> Result<Timeline, StoreError> {
    let label = approved.map(|approved| approved.label(workflow));
    Ok(Timeline::of(&records(&HistoryLog::open(store, workflow, label.as_deref())?)))
}

/// Oldest first.
fn records(log: &HistoryLog) -> Vec<Record> {
    let mut records: Vec<Record> = log.entries();
    records.retain(|record| record.format == FORMAT);
    records.sort_by_cached_key(Record::time);
    records
}
