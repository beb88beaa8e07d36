//! Writes a draft to disk. An existing file is replaced only on request.

use std::collections::{HashMap, HashSet};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::draft::{Draft, unique_name};
use super::{DraftError, yaml};
use crate::digest::Digest;
use crate::fmu::{Fmu, Source};
use crate::os::paths::{self, folder_of, stem};

/// Writes the workflow to `path`, and the FMUs of a package into a folder beside it.
pub fn write(draft: &Draft, path: &Path, overwrite: bool) -> Result<(), DraftError> {
    if path.exists() && !overwrite {
        return Err(DraftError::Exists(path.to_owned()));
    }
    let folder = folder_of(path);
    let mut destinations = HashMap::<&Path, PathBuf>::new();
    let mut copies = Vec::new();
    let mut taken = HashSet::new();
    for (fmu, role) in fmus(draft).filter(|(fmu, _)| draft.unpacked.iter().any(|package| fmu.path.starts_with(package)))
    {
        destinations.entry(&fmu.path).or_insert_with(|| {
            let name = unique_name(&stem(&fmu.path), &mut taken);
            let destination = folder.join(format!("{}-{role}", stem(path))).join(format!("{name}.fmu"));
            copies.push((fmu, destination.clone()));
            destination
        });
    }
    copies.retain(|(fmu, destination)| Digest::of_file(destination).ok() != Some(fmu.digest));
    if let Some((_, destination)) = copies.iter().find(|(_, destination)| destination.exists() && !overwrite) {
        return Err(DraftError::Exists(destination.clone()));
    }
    fs::create_dir_all(folder).map_err(DraftError::io(folder))?;
    for (fmu, destination) in &copies {
        destination.parent().map_or(Ok(()), fs::create_dir_all).map_err(DraftError::io(destination))?;
        fmu.copy_to(destination)?;
    }
    let mut spellings = HashMap::new();
    let tables = draft.scenarios.iter().map(|scenario| scenario.table.as_path());
    for file in fmus(draft).map(|(fmu, _)| fmu.path.as_path()).chain(tables) {
        spellings.insert(file, relative(destinations.get(file).map_or(file, PathBuf::as_path), folder)?);
    }
    let text = yaml::render(draft, &spellings);
    let file = OpenOptions::new().write(true).create_new(!overwrite).create(true).truncate(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(DraftError::io(path))
}

/// Each FMU, with the end of its folder's name if it has to be copied.
fn fmus(draft: &Draft) -> impl Iterator<Item = (&Fmu, &str)> {
    let updated = draft.modules.iter().filter_map(|module| Some((module.updated_fmu()?, "updates")));
    draft.modules.iter().map(|module| (&*module.fmu, "fmus")).chain(updated)
}

/// The path from `folder` to `file`, with forward slashes. A link to a file stays a link.
fn relative(file: &Path, folder: &Path) -> Result<String, DraftError> {
    let parent = folder_of(file);
    let target = fs::canonicalize(parent).map_err(DraftError::io(parent))?.join(file.file_name().unwrap_or_default());
    let folder = fs::canonicalize(folder).map_err(DraftError::io(folder))?;
    let spelt = paths::relative(&target, &folder).or_else(|| Some(std::path::absolute(file).ok()?.to_str()?.into()));
    spelt.ok_or_else(|| DraftError::refused(format!("the name of {} is not valid Unicode; rename it", file.display())))
}
