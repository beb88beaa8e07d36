//! Imports a system in SSP 1 or 2, and reports each part that a workflow cannot express.

mod bindings;
mod connections;
pub(super) mod files;
mod flatten;
mod importer;
mod structure;
mod values;

use std::path::Path;

pub use values::parameter_values;

use self::importer::Importer;
use super::{Draft, DraftError};
use crate::os::paths::has_extension;

pub fn read(path: &Path) -> Result<Draft, DraftError> {
    path.metadata().map_err(DraftError::io(path))?;
    if !has_extension(path, &["ssp", "ssd"]) {
        let hint = if has_extension(path, &["fmu"]) { "name the folder that holds it" } else { "name one of these" };
        return Err(DraftError::refused(format!(
            "{} is no folder, .ssp, .ssd or OspSystemStructure.xml; {hint}",
            path.display()
        )));
    }
    let mut importer = Importer::default();
    if let Err(refusal) = importer.root(path) {
        importer.refusals.add(|| refusal);
    }
    importer.draft.unpacked.append(&mut importer.files.unpacked);
    importer.draft.notes.splice(0..0, importer.files.notes.drain(..));
    importer.name_modules();
    importer.refusals.check()?;
    if importer.draft.modules.is_empty() {
        let message = format!("{} has no component that is an FMU, so there is nothing to run", path.display());
        return Err(DraftError::refused(message));
    }
    importer.flatten();
    importer.refusals.check().map(|()| importer.draft)
}
