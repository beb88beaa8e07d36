//! Drafts a workflow file from folders of FMUs or from SSP, and lists what it had to guess.

mod draft;
mod error;
mod files;
mod folder;
mod inputs;
mod kpis;
mod pairing;
mod ssp;
mod times;
mod versions;
mod wiring;
mod yaml;

use std::path::Path;

pub use files::write;

use draft::Draft;
use error::DraftError;

/// `source` and `updated` are each a folder of FMUs, an `.ssp` or an `.ssd`.
pub fn draft(source: &Path, updated: Option<&Path>) -> Result<Draft, DraftError> {
    let by_name = source.is_dir();
    let mut draft = if by_name { folder::read(source, updated.is_none())? } else { ssp::read(source)? };
    match updated {
        Some(updated) if updated.is_dir() => pairing::with_files(&mut draft, folder::read(updated, false)?),
        Some(updated) if by_name => {
            return Err(DraftError::refused(format!(
                "{} must be a folder of FMUs, as the first is",
                updated.display()
            )));
        }
        Some(updated) => pairing::with_system(&mut draft, ssp::read(updated)?)?,
        None => {}
    }
    pairing::guess_renames(&mut draft);
    if by_name {
        wiring::by_name(&mut draft);
        inputs::from_tables(&mut draft, source)?;
    }
    times::choose(&mut draft);
    kpis::choose(&mut draft);
    Ok(draft)
}
