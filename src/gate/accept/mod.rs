//! Accepts or rejects a delivery: one module's new FMU, against the workflow as it is.

mod bench;
mod checks;
mod controls;
mod delivery;
mod results;
mod step_size;

use std::path::Path;
use std::time::SystemTime;

use indexmap::IndexSet;
use serde::Serialize;

pub use checks::{Check, Name};

use crate::bundle;
use crate::campaign::{Campaign, Outcome};
use crate::compare::difference;
use crate::diagnose::{self, Exhibit, Kept};
use crate::digest::Digest;
use crate::error::StudyError;
use crate::findings::{Cost, Curve, FmuFile, Kpi, Replayed, Signal};
use crate::fmu::examples;
use crate::gate::baseline;
use crate::words;
use crate::workflow::acceptance::Level;
use crate::workflow::{Side, Workflow};
use bench::Bench;
use checks::Checklist;

const FORMAT: u32 = 1;

/// A question that can be asked: W0 loads, and has the module and the scenarios.
pub struct Request<'a> {
    pub workflow: Workflow,
    module: &'a str,
    candidate: &'a Path,
    scenarios: &'a [String],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted,
    #[default]
    Rejected,
}

/// The result of `adioss accept`, which is also its JSON report.
#[derive(Default, Serialize)]
pub struct Acceptance {
    pub format: u32,
    pub verdict: Verdict,
    pub checks: Vec<Check>,
    /// The checks that the workflow has turned off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Name>,
    pub kpis: Vec<Kpi>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signals: Vec<Signal>,
    pub workflow: String,
    pub module: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    pub reference: Option<FmuFile>,
    pub candidate: Option<FmuFile>,
    /// What differs on the outside.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
    /// The scenarios on whose recorded inputs the candidate departs from the reference.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replays: Vec<Replayed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    pub cost: Cost,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub curves: Vec<Curve>,
    #[serde(skip)]
    pub tables: Vec<(Kept, Outcome)>,
}

impl<'a> Request<'a> {
    /// Refuses the user's mistakes. Whatever is wrong with the candidate is the supplier's, and a rejection.
    pub fn new(
        workflow: &Path,
        module: &'a str,
        candidate: &'a Path,
        scenarios: &'a [String],
    ) -> Result<Self, StudyError> {
        let workflow = baseline::load_without_updates(workflow)?;
        workflow.module(module)?;
        workflow.select(scenarios)?;
        if workflow.document.accept.replay != Level::Reject {
            diagnose::check_gates(&workflow)?;
        }
        let unreadable = match examples::name_in(candidate) {
            Some(_) => crate::fmu::Fmu::open(candidate).err().map(|error| error.problem.to_string()),
            None => std::fs::File::open(candidate).err().map(|error| error.to_string()),
        };
        match unreadable {
            None => Ok(Self { workflow, module, candidate, scenarios }),
            Some(cause) => {
                Err(StudyError::Usage(format!("cannot read the candidate {}: {cause}", candidate.display())))
            }
        }
    }
}

/// Makes the checks, and unless all of them pass, writes a bundle for the supplier into `out`.
pub fn accept(request: &Request, campaign: &Campaign, out: &Path) -> Result<Acceptance, StudyError> {
    let reference = request.workflow.module(request.module)?;

    let mut acceptance = Acceptance {
        format: FORMAT,
        workflow: request.workflow.path.display().to_string(),
        module: reference.name.clone(),
        owner: reference.owner.clone(),
        reference: Some(FmuFile::new(&reference.reference.fmu.path, reference.reference.fmu.digest)),
        ..Acceptance::default()
    };
    let mut checklist = Checklist::of(&request.workflow);
    let updated = delivery::examine(&request.workflow, reference, request.candidate, &mut checklist)?;
    let workflow = updated.as_ref().unwrap_or(&request.workflow);
    let digest = workflow.module(request.module)?.updated.as_ref().map(|candidate| candidate.fmu.digest);
    let digest = digest.or_else(|| Digest::of_file(request.candidate).ok());
    acceptance.candidate = digest.map(|digest| FmuFile::new(request.candidate, digest));
    let exhibit = match &updated {
        Some(workflow) => simulate(request, workflow, campaign, &mut acceptance, &mut checklist)?,
        None => None,
    };
    (acceptance.checks, acceptance.skipped) = (checklist.checks(), checklist.skipped());
    acceptance.verdict =
        if acceptance.checks.iter().any(Check::rejects) { Verdict::Rejected } else { Verdict::Accepted };

    let exhibit = exhibit.filter(|_| acceptance.checks.iter().any(|check| !check.passed));
    let bundles = bundle::replace(workflow, &exhibit, campaign, out)?;
    acceptance.bundle = bundles.folders.into_values().next();
    let warnings =
        [workflow.warnings.clone(), campaign.warnings(), std::mem::take(&mut acceptance.warnings), bundles.warnings];
    acceptance.warnings.extend(warnings.into_iter().flatten().collect::<IndexSet<_>>());
    acceptance.cost = Cost::so_far(campaign, workflow, &workflow.select(request.scenarios)?)?;
    Ok(acceptance)
}

/// Makes the checks that need runs. Gives the replay that a bundle would show.
fn simulate(
    request: &Request,
    workflow: &Workflow,
    campaign: &Campaign,
    acceptance: &mut Acceptance,
    checklist: &mut Checklist,
) -> Result<Option<Exhibit>, StudyError> {
    let module = workflow.module(request.module)?;
    acceptance.changes = difference::changes(&module.reference, module.version(Side::Updated));
    if module.reference.fmu.digest == module.version(Side::Updated).fmu.digest {
        acceptance.warnings.push(format!(
            "the candidate has the same bytes as the reference, {}. If the delivery was copied over that, put the \
             old file back, or use `adioss regress`",
            module.reference.fmu.path.display()
        ));
    }
    let bench = Bench::run(workflow, module, &workflow.select(request.scenarios)?, campaign)?;
    let finished = SystemTime::now();
    let companions: Vec<&String> = bench.unit.iter().filter(|name| **name != module.name).collect();
    if !companions.is_empty() {
        let companions = words::list(companions);
        acceptance.warnings.push(format!("as `with` asks, the results include the update of {companions}"));
    }
    let ends = bench.cases.iter().flat_map(|case| case.ends.clone());
    acceptance.tables = [Kept::Reference, Kept::Updated].into_iter().cycle().zip(ends).collect();
    checklist.enter(Name::Simulation, results::simulation(&bench));
    let exhibit = results::replay(&bench, acceptance, checklist)?;
    results::closed_loop(&bench, acceptance, checklist)?;
    controls::make(&bench, finished, checklist)?;
    Ok(exhibit)
}
