//! Drafts a workflow file from folders of FMUs, from SSP or from OSP, and lists what it had to guess.

mod draft;
mod error;
mod files;
mod folder;
mod inputs;
mod kpis;
mod osp;
mod pairing;
mod shipped;
mod ssp;
mod terminals;
mod times;
mod versions;
mod wiring;
mod yaml;

use std::path::Path;
use std::sync::Arc;

pub use files::write;
pub use shipped::{Shipped, shipped_experiments};

use crate::fmu::{Experiment, Fmu};
use crate::os::paths::has_extension;
use crate::workflow::{Document, document};
use draft::{Draft, ModuleDraft, unique_name};
use error::DraftError;

/// `source` and `updated` are each a folder of FMUs, an `.ssp`, an `.ssd` or an OSP system structure.
pub fn draft(source: &Path, updated: Option<&Path>) -> Result<Draft, DraftError> {
    let by_name = source.is_dir();
    let mut draft = if by_name { folder::read(source, updated.is_none())? } else { system(source)? };
    match updated {
        Some(updated) if updated.is_dir() => pairing::with_files(&mut draft, folder::read(updated, false)?),
        Some(updated) if by_name => {
            return Err(DraftError::refused(format!(
                "{} must be a folder of FMUs, as the first is",
                updated.display()
            )));
        }
        Some(updated) => pairing::with_system(&mut draft, system(updated)?)?,
        None => {}
    }
    pairing::guess_renames(&mut draft);
    if by_name {
        wiring::by_name(&mut draft);
        inputs::from_tables(&mut draft, source)?;
        if source.join(osp::FILE_NAME).is_file() {
            draft
                .notes
                .insert(0, format!("{} is not read; for its connections and values, name that file", osp::FILE_NAME));
        }
    }
    times::choose(&mut draft);
    kpis::choose(&mut draft);
    Ok(draft)
}

fn system(path: &Path) -> Result<Draft, DraftError> {
    if has_extension(path, &["xml"]) { osp::read(path) } else { ssp::read(path) }
}

/// A workflow of this FMU alone. It takes the times of `experiment` where that has them, and else the FMU's own.
pub fn alone(fmu: &Fmu, experiment: Experiment) -> Document {
    let name = unique_name(fmu.description.model_name.rsplit('.').next().unwrap_or_default(), &mut Default::default());
    let module = ModuleDraft::new(name.clone(), Arc::new(fmu.clone()));
    let mut draft = Draft { modules: vec![module], experiment, ..Draft::default() };
    times::choose(&mut draft);
    let time = document::Time { start: draft.start, stop: Some(draft.stop), step: draft.step };
    let entry = document::Module { fmu: Some(fmu.path.to_string_lossy().into()), ..Default::default() };
    Document { format: document::FORMAT, time, modules: [(name, entry)].into(), ..Document::default() }
}
