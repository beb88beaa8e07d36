//! Makes a module of each FMU in a folder.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::DraftError;
use super::draft::{Draft, ModuleDraft, UpdateDraft, unique_name};
use super::versions::{unnumbered, unversioned, version_order};
use crate::fmu::Fmu;
use crate::os::paths::{file_name, has_extension, stem};
use crate::table::folded;
use crate::words;

const MAX_DEPTH: usize = 3;

/// Of several versions of one module, the newest is taken, or with `pair_versions` the oldest and the newest.
pub fn read(folder: &Path, pair_versions: bool) -> Result<Draft, DraftError> {
    let paths = nearest_files(folder, &["fmu"])?;
    if paths.is_empty() {
        return Err(DraftError::refused(format!(
            "there is no .fmu file in {}; name a folder of FMUs, an .ssp or an .ssd",
            folder.display()
        )));
    }
    let mut groups = IndexMap::<_, Vec<PathBuf>>::new();
    for path in paths {
        groups.entry((path.parent().map(Path::to_owned), folded(unversioned(&stem(&path))))).or_default().push(path);
    }
    let stems: Vec<String> = groups.values().map(|versions| stem(&versions[0])).collect();
    let mut draft = Draft::default();
    let mut taken = HashSet::new();
    for (mut versions, own) in groups.into_values().zip(&stems) {
        let is_part = stems.iter().filter(|other| unnumbered(other) == unnumbered(own)).count() > 1;
        let name = unique_name(if is_part { unversioned(own) } else { unnumbered(own) }, &mut taken);
        versions.sort_by_key(|path| version_order(&stem(path)));
        let (oldest, newest) = (&versions[0], &versions[versions.len() - 1]);
        let mut module = ModuleDraft::new(name, Arc::new(Fmu::open(if pair_versions { oldest } else { newest })?));
        if versions.len() > 1 {
            let files = words::list(versions.iter().map(|path| file_name(path)));
            let choice =
                if pair_versions { "the first is the reference and the last the update" } else { "the last is used" };
            draft.notes.push(format!("{files} are taken for versions of {}: {choice}", module.name));
            if pair_versions {
                module.update = Some(UpdateDraft { fmu: Some(Arc::new(Fmu::open(newest)?)), ..UpdateDraft::default() });
            }
        }
        draft.modules.push(module);
    }
    Ok(draft)
}

/// The files with these extensions in `folder`, or else in the nearest level of folders below it that has any.
pub fn nearest_files(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, DraftError> {
    let mut level = vec![folder.to_owned()];
    for _ in 0..MAX_DEPTH {
        let mut entries = Vec::new();
        for folder in &level {
            for entry in fs::read_dir(folder).map_err(DraftError::io(folder))? {
                entries.push(entry.map_err(DraftError::io(folder))?.path());
            }
        }
        // Hidden files, and the side files of macOS and Excel.
        entries.retain(|path| !file_name(path).starts_with(['.', '~']));
        entries.sort();
        let (folders, mut files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|path| path.is_dir());
        files.retain(|path| has_extension(path, extensions));
        if !files.is_empty() {
            return Ok(files);
        }
        level = folders;
    }
    Ok(Vec::new())
}
