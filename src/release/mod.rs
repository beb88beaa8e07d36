//! Two releases as one workflow: two files, two Git revisions, or a baseline and the disk.

pub mod git;
mod names;
mod reference;
mod units;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use names::Names;
pub use units::ApprovedUnit;
pub use write::{ShipFile, remove_shipped};

use crate::error::StudyError;
use crate::findings::{Answer, Findings, Reason, Warning};
use crate::fmu::Source;
use crate::os::paths::folder_of;
use crate::words;
use crate::workflow::{Document, Mix, Workflow, WorkflowError, locate};

/// The earlier of two releases, in its own names.
pub struct Former {
    /// Its paths lead from the later release's file.
    pub document: Document,
    /// What each of its modules is made from.
    pub sources: Vec<Arc<dyn Source>>,
    /// The files of each module and scenario as that release named them, by which a renamed one is known.
    pub module_files: Vec<Option<String>>,
    pub table_files: Vec<Vec<String>>,
    /// Whether it says what its modules need of the machine. A baseline does not.
    pub has_machine_keys: bool,
}

/// W0 and W1, with all that is needed to write any mix of them as a workflow file.
pub struct Releases {
    pub workflow: Workflow,
    /// Of W0 and of W1, under W1's names for the modules and the scenarios.
    documents: [Document; 2],
    pub names: Names,
    /// W1's KPIs and tubes that read what W0 does not have. They are not in `workflow`.
    pub unreferenced: Vec<String>,
    /// W0's columns that are converted to W1's units.
    pub converted: BTreeSet<String>,
    pub warnings: Vec<Warning>,
    /// The revisions that its files have been taken from.
    revisions: Vec<git::Revision>,
}

impl Releases {
    /// `keeps_unit` decides for each output that has another unit in `new`.
    pub fn between(former: Former, mut new: Workflow, keeps_unit: &ApprovedUnit) -> Result<Self, StudyError> {
        let names = Names::between(&former, &new)?;
        if former.document.modules.keys().all(|name| new.module(&names.module(name)).is_err()) {
            return Err(StudyError::Usage(format!(
                "{} has no module in common with the earlier workflow, which has {}, so no mix of the two means \
                 anything. If modules have new names, give each its `formerly: OLD`",
                new.path.display(),
                words::some_of(former.document.modules.keys(), 6)
            )));
        }
        let mut old = reference::load(former, &names, &new)?;
        let unreferenced = reference::drop_unreferenced(&old, &mut new);
        let mut warnings = Vec::from_iter(names.warning());
        let converted = units::reconcile(&mut old, &mut new, keeps_unit, &mut warnings)?;
        let workflow = Workflow::between(&old, &new);
        let documents = [old.document, new.document];
        Ok(Self { workflow, documents, names, unreferenced, converted, warnings, revisions: Vec::new() })
    }

    /// One file, without and with its `update` keys.
    pub fn of_updates(workflow: Workflow) -> Self {
        let mut documents = [workflow.document.clone(), workflow.document.clone()];
        for entry in documents[1].modules.values_mut() {
            *entry = entry.update.as_ref().map_or(entry.clone(), |update| entry.after(update));
        }
        let (names, unreferenced, converted, warnings, revisions) = Default::default();
        Self { workflow, documents, names, unreferenced, converted, warnings, revisions }
    }

    pub fn of_files(old: &Path, new: &Path) -> Result<Self, StudyError> {
        let loaded = [load_without_updates(old)?, load_without_updates(new)?];
        let has_updates = has_updates(old)? || has_updates(new)?;
        let [old, new] = loaded;
        let written = old.document.clone();
        let mut releases = Self::of_workflows(old, &written, new)?;
        releases.warnings.extend(has_updates.then_some(Warning::UpdatesSetAside));
        Ok(releases)
    }

    /// The workflow at `path` in the revision `from`, and in `to` or else on disk.
    pub fn of_revisions(path: &Path, from: &str, to: Option<&str>) -> Result<Self, StudyError> {
        let (old, from) = git::Revision::load(path, from)?;
        let (new, to) = match to {
            Some(to) => git::Revision::load(path, to).map(|(new, to)| (new, Some(to)))?,
            None => (load_without_updates(path)?, None),
        };
        let has_updates = from.has_updates() || to.as_ref().map_or(has_updates(path), |to| Ok(to.has_updates()))?;
        let mut releases = Self::of_workflows(old, &from.written, new)?;
        releases.revisions = [from].into_iter().chain(to).collect();
        releases.warnings.extend(releases.revisions.iter().filter_map(git::Revision::warning));
        releases.warnings.extend(has_updates.then_some(Warning::UpdatesSetAside));
        Ok(releases)
    }

    /// `written` is `old` with the paths that its author gave.
    fn of_workflows(old: Workflow, written: &Document, new: Workflow) -> Result<Self, StudyError> {
        let mut document = old.document;
        if folder_of(&old.path) != folder_of(&new.path) {
            document.files_mut().for_each(|file| *file = whole_path(&locate(&old.path, file)));
        }
        let former = Former {
            document,
            sources: old.modules.into_iter().map(|module| module.reference.source).collect(),
            module_files: written.modules.values().map(|it| it.fmu.clone().or(it.map.clone())).collect(),
            table_files: written.scenarios.values().map(|it| it.table_files()).collect(),
            has_machine_keys: true,
        };
        let releases = Self::between(former, new, &|_, _| Ok(None))?;
        releases.check_criteria("the earlier workflow", "compare them by KPIs that both can give")?;
        Ok(releases)
    }

    /// Refuses two releases of which no KPI or tube can be compared.
    pub fn check_criteria(&self, earlier: &str, remedy: &str) -> Result<(), StudyError> {
        if self.unreferenced.is_empty() || self.workflow.kpis.len() + self.workflow.signals.len() > 0 {
            return Ok(());
        }
        Err(StudyError::Usage(format!(
            "there is nothing to compare: there is no reference for {}, since {earlier} lacks a variable that is read. \
             If that has a new name, give its module `formerly: OLD` or `renamed: {{old: new}}`. Otherwise {remedy}",
            words::list(&self.unreferenced)
        )))
    }

    /// Adds to a diagnosis what it cannot know: what was left out of it, and where the files came from.
    pub fn complete(&self, findings: &mut Findings) {
        findings.warnings.extend(self.warnings.iter().cloned());
        if !self.unreferenced.is_empty() {
            let left_out = self.unreferenced.clone();
            match findings.answer {
                Answer::NoDiscrepancy => findings.answer = Answer::inconclusive(Reason::NoReference(left_out)),
                _ => findings.warnings.push(Warning::NoReference(left_out)),
            }
        }
        for module in findings.modules.values_mut() {
            let files = module.reference.iter_mut().chain(&mut module.updated).map(|file| &mut file.path);
            files.chain(&mut module.changes).for_each(|text| *text = self.shown(text));
        }
    }

    /// `text` with `REVISION:` in place of the folder that a revision's files were written to.
    pub fn shown(&self, text: &str) -> String {
        self.revisions.iter().fold(text.to_owned(), |text, revision| revision.shown(&text))
    }

    fn temporary_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.revisions.iter().map(|revision| revision.folder().to_owned())
    }
}

/// As a workflow in any folder can name the file.
pub fn whole_path(path: &Path) -> String {
    let absolute = std::path::absolute(path).ok().filter(|_| crate::fmu::examples::name_in(path).is_none());
    absolute.as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

/// Reads a workflow without its `update` keys, whose files then need not exist.
pub fn load_without_updates(path: &Path) -> Result<Workflow, WorkflowError> {
    load_edited_without_updates(path, |_| {})
}

fn load_edited_without_updates(path: &Path, edit: impl Fn(&mut Document)) -> Result<Workflow, WorkflowError> {
    let without_updates = |document: &mut Document| {
        edit(document);
        document.keep_updates(&Mix::new());
    };
    Workflow::load_edited(path, without_updates).or_else(|error| {
        // A scenario may set a parameter that only an update has.
        let mut workflow = Workflow::load_edited(path, &edit).map_err(|_| error)?.settled(&Mix::new(), &Mix::new());
        workflow.document.keep_updates(&Mix::new());
        Ok(workflow)
    })
}

pub fn has_updates(workflow: &Path) -> Result<bool, WorkflowError> {
    crate::workflow::read_document(workflow).map(|written| written.has_updates())
}
