//! A folder for one module's supplier: its two versions, the inputs that it received, and what each version made of
//! them. Nothing in it names or holds another module.

mod outputs;
mod readme;

mod workflow;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::campaign::{Campaign, CampaignError};
use crate::diagnose::{Diagnosis, Exhibit};
use crate::engine;
use crate::error::StudyError;
use crate::escape::file_safe;
use crate::findings::{Cost, Findings, Verdict};
use crate::fmu::FmuError;
use crate::table;
use crate::workflow::{Scenario, Workflow};

const FOLDER: &str = "bundles";
const README: &str = "README.txt";
const WORKFLOW: &str = "workflow.yaml";
const INPUTS: &str = "inputs.csv";
/// These two are by side.
const FMUS: [&str; 2] = ["reference.fmu", "updated.fmu"];
const OUTPUTS: [&str; 2] = ["expected.csv", "actual.csv"];

#[derive(Debug, thiserror::Error)]
enum BundleError {
    #[error("cannot write it: {0}")]
    Write(#[from] io::Error),
    #[error("cannot write its workflow: {0}")]
    Yaml(#[from] serde_saphyr::ser::Error),
    #[error(transparent)]
    Fmu(#[from] FmuError),
    #[error(transparent)]
    Study(#[from] StudyError),
    #[error("no run has recorded its input `{0}` at all the times that are needed")]
    Unrecorded(String),
    #[error("on its own and on recorded inputs, it does not show the difference")]
    NotReproduced,
}

/// The bundles that were written, by module, and why the others were not.
#[derive(Default)]
pub struct Bundles {
    pub folders: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

impl Bundles {
    pub fn enter(self, findings: &mut Findings) {
        for (module, folder) in self.folders {
            findings.modules.entry(module).or_default().bundle = Some(folder);
        }
        findings.warnings.extend(self.warnings);
    }
}

/// Writes a bundle for each proven culprit, and enters it and its cost in the findings. `budget` is the diagnosis's.
pub fn for_culprits(
    workflow: &Workflow,
    scenarios: &[&Scenario],
    campaign: &Campaign,
    budget: Option<f64>,
    diagnosis: &mut Diagnosis,
    out: &Path,
) -> Result<(), StudyError> {
    let run_steps = engine::reference_steps(workflow, scenarios)? as f64;
    campaign.limit(budget.map(|runs| (runs * run_steps) as u64));
    let bundles = replace(workflow, of_culprits(diagnosis), campaign, out);
    campaign.limit(None);
    bundles?.enter(&mut diagnosis.findings);
    diagnosis.findings.cost = Some(Cost::so_far(campaign, workflow, scenarios)?);
    Ok(())
}

/// A mere suspect gets no bundle.
pub fn of_culprits(Diagnosis { findings, exhibits, .. }: &Diagnosis) -> impl Iterator<Item = &Exhibit> {
    exhibits
        .iter()
        .filter(|exhibit| findings.verdict == Verdict::Explained && findings.culprits.contains(&exhibit.module))
}

/// Puts these bundles in place of those that an earlier command left in `out`, which nobody should send by mistake.
pub fn replace<'a>(
    workflow: &Workflow,
    exhibits: impl IntoIterator<Item = &'a Exhibit>,
    campaign: &Campaign,
    out: &Path,
) -> Result<Bundles, StudyError> {
    let (root, mut bundles) = (out.join(FOLDER), Bundles::default());
    if reads_from(workflow, &root) {
        return Ok(bundles);
    }
    let earlier = fs::read_dir(&root).into_iter().flatten().flatten().map(|entry| entry.path());
    earlier.filter(|folder| readme::marks(folder)).for_each(|folder| remove(&folder));
    for exhibit in exhibits {
        // The suffix keeps a module called `aux` from naming a device on Windows.
        let mut folder = root.join(file_safe(&exhibit.module) + "-bundle");
        // Names that differ in case alone meet on some file systems.
        while readme::marks(&folder) {
            folder.as_mut_os_string().push("+");
        }
        match write(workflow, exhibit, campaign, &folder) {
            Ok(()) => _ = bundles.folders.insert(exhibit.module.clone(), folder.display().to_string()),
            Err(error) => {
                remove(&folder);
                if let BundleError::Study(interrupted @ StudyError::Campaign(CampaignError::Interrupted(_))) = error {
                    return Err(interrupted);
                }
                bundles.warnings.push(format!("there is no bundle for {}: {error}", exhibit.module));
            }
        }
    }
    Ok(bundles)
}

/// Whether the command works on a bundle, which must then stay as it is.
fn reads_from(workflow: &Workflow, root: &Path) -> bool {
    let fmus = workflow.modules.iter().flat_map(|module| module.versions()).map(|(_, version)| &version.fmu.path);
    let mut files = fmus.chain([&workflow.path]).filter_map(|path| path.canonicalize().ok());
    root.canonicalize().is_ok_and(|root: PathBuf| files.any(|file| file.starts_with(&root)))
}

/// Leaves whatever a user has added.
fn remove(folder: &Path) {
    for file in [WORKFLOW, INPUTS, README].iter().chain(&FMUS).chain(&OUTPUTS) {
        _ = fs::remove_file(folder.join(file));
    }
    _ = fs::remove_dir(folder);
}

fn write(workflow: &Workflow, exhibit: &Exhibit, campaign: &Campaign, folder: &Path) -> Result<(), BundleError> {
    let draft = workflow::Draft::of(workflow, exhibit)?;
    fs::create_dir_all(folder)?;
    fs::write(folder.join(WORKFLOW), serde_saphyr::to_string(&draft.document)?)?;
    table::write(&folder.join(INPUTS), &draft.inputs).map_err(StudyError::from)?;
    for (version, file) in draft.module.pair().into_iter().zip(FMUS) {
        version.fmu.copy_to(&folder.join(file))?;
    }
    // From the files, as the supplier will.
    let alone = Workflow::load(&folder.join(WORKFLOW)).map_err(StudyError::from)?;
    let outputs = outputs::Outputs::of(&alone, exhibit, draft.is_faithful(&alone), campaign)?;
    for (file, table) in OUTPUTS.iter().zip(&outputs.tables) {
        table::write(&folder.join(file), table).map_err(StudyError::from)?;
    }
    Ok(fs::write(folder.join(README), readme::text(draft.module, &draft.inputs, &outputs))?)
}
