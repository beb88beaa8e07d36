//! The steps that a command and the public API share, from loaded input to a result. Nothing here prints.

use std::path::Path;

use crate::bundle;
use crate::campaign::store::Store;
use crate::campaign::{Campaign, CampaignError};
use crate::diagnose::{self, Context, Listener, News, Options};
use crate::error::StudyError;
use crate::findings::Diagnosis;
use crate::gate::accept::{self, Acceptance};
use crate::gate::baseline::{self, Approval, Baseline};
use crate::gate::{check_expectations, ship};
use crate::os::files;
use crate::os::paths::folder_of;
use crate::release::{self, Releases, ShipFile};
use crate::workflow::{Mix, Scenario, Workflow};

/// The changes of these names, or for `all` every one.
pub fn mix<'a>(workflow: &Workflow, names: impl IntoIterator<Item = &'a str>) -> Result<Mix, StudyError> {
    let (updates, mut mix) = (workflow.updates(), Mix::new());
    for name in names.into_iter().map(str::trim) {
        match name {
            _ if updates.is_empty() => {
                let path = workflow.path.display();
                return Err(StudyError::Usage(format!("{path} has no update, so W1 is W0; give a module an `update`")));
            }
            _ if updates.contains(&name) => _ = mix.insert(name.to_owned()),
            "all" => mix.extend(updates.iter().map(|&update| update.to_owned())),
            _ => return Err(workflow.unknown("update of", name, updates.iter().copied().chain(["all"])).into()),
        }
    }
    Ok(mix)
}

/// A diagnosis that can be made.
pub struct Question<'a> {
    releases: &'a Releases,
    sides: Vec<String>,
    names: &'a [String],
    scenarios: Vec<&'a Scenario>,
    options: &'a Options,
}

impl<'a> Question<'a> {
    /// `sides` are the files and revisions as a command takes them, and `names` the scenarios, or none for all.
    pub fn new(
        releases: &'a Releases,
        sides: Vec<String>,
        names: &'a [String],
        options: &'a Options,
    ) -> Result<Self, StudyError> {
        let scenarios = releases.workflow.select(names)?;
        if sides.len() > 1 && releases.workflow.changes.is_empty() {
            return Err(StudyError::Usage(
                "the two workflows have the same modules, connections and scenarios, so there is nothing to explain"
                    .into(),
            ));
        }
        diagnose::check(&releases.workflow, &scenarios, options)?;
        Ok(Self { releases, sides, names, scenarios, options })
    }

    /// The culprits' bundles go to `out`.
    pub fn answer(
        self,
        campaign: &Campaign,
        hear: Listener,
        out: Option<&Path>,
        ship_file: Option<&ShipFile>,
    ) -> Result<Diagnosis, StudyError> {
        let Self { releases, sides, names, scenarios, options } = self;
        let workflow = &releases.workflow;
        ship_file.iter().try_for_each(|_| workflow.check_has_fmus("--ship"))?;
        let tell = |news: News| {
            out.iter().for_each(|_| bundle::run_ahead(news, campaign));
            hear(news);
        };
        let context = Context { tell: &tell, ..Context::new(workflow, &scenarios, options, campaign)? };
        let mut diagnosis = diagnose::diagnose(&context)?;
        out.iter().try_for_each(|out| bundle::for_culprits(workflow, &mut diagnosis, campaign, out))?;
        let findings = &mut diagnosis.findings;
        releases.complete(findings);
        ship_file.iter().try_for_each(|file| ship::ship_diagnosed(releases, names, campaign, file, findings))?;
        findings.sides = sides;
        findings.add_cost(campaign, workflow, &scenarios)?;
        Ok(diagnosis)
    }
}

/// Approves the workflow at `path`, or `only` some of its changes. The store is opened once the input is sound.
pub fn approve<E: From<StudyError>>(
    path: &Path,
    scenarios: &[String],
    only: &[String],
    reason: Option<String>,
    open: impl FnOnce() -> Result<Campaign, E>,
) -> Result<Approval, E> {
    let load = || -> Result<Workflow, StudyError> {
        let workflow = release::load_without_updates(path)?;
        workflow.select(scenarios)?;
        check_expectations(&workflow)?;
        Ok(workflow)
    };
    let (workflow, campaign) = (load()?, open()?);
    Ok(match only {
        [] => baseline::approve(&workflow, scenarios, reason, &campaign)?,
        only => baseline::approve_only(workflow, only, scenarios, reason, &campaign)?,
    })
}

/// Checks a delivery that has no workflow. `open` gets one in a private folder, so no store is left behind.
pub fn accept_first<E: From<StudyError>>(
    candidate: &Path,
    open: impl FnOnce(&Path) -> Result<Campaign, E>,
) -> Result<Acceptance, E> {
    accept::check_readable(candidate)?;
    let folder = files::private_folder(&mut tempfile::Builder::new());
    let folder = folder.map_err(|error| StudyError::Usage(error.to_string()))?;
    let campaign = open(&folder.path().join("workflow"))?;
    Ok(accept::accept_first(candidate, &campaign)?)
}

/// Before earlier bundles are removed from `out`: keeps in the store what they hold of the approved files.
pub fn keep_approved_files(workflow: &Path, store: &Path, out: &Path) -> Result<(), StudyError> {
    let files = bundle::earlier_files(out);
    let beside = std::fs::read_dir(folder_of(workflow)).into_iter().flatten().flatten().filter(|_| !files.is_empty());
    let of_workflow =
        |name: &str| Some(workflow.with_file_name(format!("{}.yaml", name.strip_suffix(".baseline.json")?)));
    for baseline in beside.filter_map(|entry| Baseline::read(&of_workflow(entry.file_name().to_str()?)?).ok()) {
        Store::open(store).and_then(|store| baseline.rescue(&files, &store)).map_err(CampaignError::from)?;
    }
    Ok(())
}
