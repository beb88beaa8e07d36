//! Which modules behave differently, judged from the tables of a switched run alone.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::detect::{self, Connection, Detection, Named, Options, ReplayResult, Tables, Wiring};
use crate::error::StudyError;
use crate::findings::{Answer, Evidence, Findings, ModuleFindings, Warning};
use crate::table::{self, DOE, Table, TableError, native, split_name};
use crate::words::suggest;
use crate::workflow::{self, Coupling, Document};

/// The files to judge.
pub struct Files {
    pub switched: Vec<PathBuf>,
    pub reference: Vec<PathBuf>,
    pub replay: Vec<PathBuf>,
    /// Only its wiring is read, so its FMUs need not be at hand.
    pub workflow: Option<PathBuf>,
}

/// The connections of both versions of a workflow's modules, and the columns that its KPIs and tubes read.
pub fn wiring(document: &Document) -> Wiring {
    let updates = document.modules.values().filter_map(|module| module.update.as_ref());
    let written = document.connections.iter().chain(updates.flat_map(|update| &update.connections));
    let position = |column: &str| document.modules.get_index_of(split_name(column)?.0);
    let connection = |link: workflow::document::Link| {
        let earlier = position(&link.from).is_some_and(|source| Some(source) < position(&link.to));
        let module = split_name(&link.to)?.0.to_owned();
        Some(Connection { source: link.from, module, same_row: earlier && document.coupling == Coupling::GaussSeidel })
    };
    let expressions = document.expressions().into_iter().flatten();
    let read = expressions.flat_map(|expression| expression.variables().to_vec());
    Wiring {
        connections: written.filter_map(|written| connection(written.link()?)).collect(),
        observed: read.chain(document.signals.keys().cloned()).collect(),
    }
}

/// Reads the files and runs the detectors. No run confirms their answer.
pub fn examine(files: &Files, options: Options) -> Result<Findings, StudyError> {
    let document = files.workflow.as_deref().map(workflow::read_document).transpose()?;
    let read = |path: &PathBuf| Ok((path.display().to_string(), table::read(path)?));
    let paths: Vec<&PathBuf> = [&files.switched, &files.reference, &files.replay].into_iter().flatten().collect();
    let results: Vec<Result<(String, Table), TableError>> = paths.into_par_iter().map(read).collect();
    let read: Vec<(String, Table)> = results.into_iter().collect::<Result<_, _>>()?;
    let mut named = read.iter().map(|(name, table)| Named { name, table });
    let mut take = |paths: &[PathBuf]| named.by_ref().take(paths.len()).collect();
    let tables =
        Tables { switched: take(&files.switched), reference: take(&files.reference), replay: take(&files.replay) };
    let replay = options.replay;
    let (detection, warnings) = judge(&tables, document.as_ref(), options)?;
    let module = |name: &String| {
        let owner = document.as_ref().and_then(|document| document.modules.get(name)?.owner.clone());
        (name.clone(), ModuleFindings { owner, evidence: evidence(name, &detection), ..ModuleFindings::default() })
    };
    Ok(Findings {
        answer: Answer::Unconfirmed { suspects: detection.suspects().unwrap_or_default().iter().cloned().collect() },
        workflow: files.workflow.as_ref().map(|path| path.display().to_string()),
        modules: detection.modules.iter().map(module).collect(),
        detectors: detection.findings,
        replay,
        warnings,
        ..Findings::default()
    })
}

/// Runs the detectors on tables that a user has put together, and so may have mixed up.
pub fn judge(
    tables: &Tables,
    document: Option<&Document>,
    mut options: Options,
) -> Result<(Detection, Vec<Warning>), StudyError> {
    let mut doubts = Vec::new();
    for (switched, replay) in tables.switched.iter().zip(&tables.replay) {
        // By their bits, since a table with a gap does not equal itself.
        if switched.name == replay.name && native::digest(switched.table) == native::digest(replay.table) {
            return Err(StudyError::Usage(format!(
                "{} is given as its own replay, in which nothing can differ; `adioss run --doe --replay` writes both tables",
                switched.name
            )));
        }
        if switched.table == replay.table {
            doubts.push(Warning::ReplayEqualsRun { replay: replay.name.into(), switched: switched.name.into() });
        }
    }
    if let Some(document) = document {
        tables.switched.iter().try_for_each(|switched| check_modules(switched, document))?;
        options.wiring = Some(wiring(document));
    }
    let detection = detect::detect(tables, &options).map_err(|error| StudyError::Usage(error.to_string()))?;
    let warnings = [Warning::relayed(&detection.warnings), doubts].concat();
    Ok((detection, warnings))
}

/// Refuses the wiring of some other workflow.
fn check_modules(switched: &Named, document: &Document) -> Result<(), StudyError> {
    let known = || document.modules.keys().map(String::as_str);
    let mut modules = switched.table.names().filter_map(|name| name.strip_prefix(DOE));
    match modules.find(|module| !known().any(|known| known.eq_ignore_ascii_case(module))) {
        Some(module) => Err(StudyError::Usage(format!(
            "{}: it switches `{module}`, which the workflow does not have; {}",
            switched.name,
            suggest(module, known())
        ))),
        None => Ok(()),
    }
}

/// Only an exact replay can clear a module. A test that finds nothing leaves it unknown.
fn evidence(name: &str, detection: &Detection) -> Evidence {
    let replays_alike = detection.findings.iter().any(|finding| match &finding.evidence {
        detect::Evidence::Nodyn(nodyn) => nodyn.readings.get(name) == Some(&ReplayResult::Same),
        _ => false,
    });
    match detection.suspects() {
        Some(suspects) if suspects.iter().any(|suspect| suspect == name) => Evidence::Detected,
        _ if replays_alike => Evidence::SameAsReplayTable,
        Some(_) => Evidence::NotDetected,
        None => Evidence::NoCalibratedTest,
    }
}
