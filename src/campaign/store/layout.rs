//! Where things are in a store, and how a store is told from any other folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::StoreError;
use crate::digest::Digest;

pub const FORMAT: u32 = 1;
/// The format is in this file's name, which no crash or full disk can leave half written.
const MARKER: &str = "adioss-store-format-";
/// What systems and people put into a folder that they think of as empty.
const IGNORED: [&str; 5] = ["lost+found", ".DS_Store", "desktop.ini", ".gitkeep", ".keep"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    Runs,
    Fmus,
    Inputs,
    Files,
    Stale,
    Pins,
    History,
    Batches,
    Checkpoints,
    Scratch,
}

impl Area {
    const ALL: [Self; 10] = [
        Self::Runs,
        Self::Fmus,
        Self::Inputs,
        Self::Files,
        Self::Stale,
        Self::Pins,
        Self::History,
        Self::Batches,
        Self::Checkpoints,
        Self::Scratch,
    ];

    /// The folder, and the extension of the files in it.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Runs => ("runs", "table"),
            Self::Fmus => ("fmus", "fmu"),
            Self::Inputs => ("inputs", "table"),
            Self::Files => ("files", "file"),
            Self::Stale => ("stale", "mark"),
            Self::Pins => ("pins", "pin"),
            Self::History => ("history", "log"),
            Self::Batches => ("batches", ""),
            Self::Checkpoints => ("checkpoints", "run"),
            Self::Scratch => ("scratch", ""),
        }
    }
}

#[derive(Debug)]
pub struct Layout {
    pub root: PathBuf,
}

impl Layout {
    /// A store that is there already. Nothing is written, so this works on a full disk.
    pub fn existing(root: &Path) -> Result<Self, StoreError> {
        let unreadable = |source| StoreError::Read { path: root.to_owned(), source };
        let root = std::path::absolute(root).map_err(unreadable)?;
        let mut names = names_in(&root).map_err(unreadable)?;
        if names.iter().all(|name| IGNORED.contains(&name.as_str())) {
            return Err(StoreError::Absent(root));
        }
        // A listing can miss the marker of a store that is being made, but by now that is there.
        names.extend(names_in(&root).map_err(unreadable)?);
        match names.iter().filter_map(|name| name.strip_prefix(MARKER)?.parse().ok()).max() {
            Some(FORMAT) => Ok(Self { root }),
            Some(format) if format > FORMAT => Err(StoreError::Newer { path: root, format }),
            _ => Err(StoreError::Foreign(root)),
        }
    }

    pub fn create(root: &Path) -> Result<Self, StoreError> {
        let layout = match Self::existing(root) {
            Err(StoreError::Absent(root)) => Self { root },
            Err(StoreError::Read { path, source }) => return Err(StoreError::Write { path, source }),
            other => other?,
        };
        layout.add_missing().map_err(|error| layout.unwritable(error))?;
        Ok(layout)
    }

    /// Adds whatever is missing: caches and archives drop empty folders.
    fn add_missing(&self) -> io::Result<()> {
        fs::create_dir_all(&self.root)?;
        let marker = (format!("{MARKER}{FORMAT}"), "`adioss store` shows what is here, and frees space.\n");
        for (name, text) in [marker, (".gitignore".into(), "*\n")] {
            let path = self.root.join(name);
            if !path.metadata().is_ok_and(|file| file.len() > 0) {
                fs::write(path, text)?;
            }
        }
        Area::ALL.into_iter().try_for_each(|area| fs::create_dir_all(self.folder(area)))
    }

    pub fn folder(&self, area: Area) -> PathBuf {
        self.root.join(area.names().0)
    }

    pub fn file(&self, area: Area, digest: Digest) -> PathBuf {
        self.folder(area).join(format!("{digest}.{}", area.names().1))
    }

    /// The files in an area that the store itself has named.
    pub fn files(&self, area: Area) -> Result<Vec<(Digest, PathBuf)>, StoreError> {
        let own = |path: PathBuf| {
            let digest = digest_in_name(&path)?;
            (path == self.file(area, digest)).then_some((digest, path))
        };
        Ok(list(&self.folder(area))?.into_iter().filter_map(own).collect())
    }

    /// The folder that holds the store, and by default the workflows and their baselines.
    pub fn surroundings(&self) -> PathBuf {
        resolved(&self.root).parent().map(Path::to_owned).unwrap_or_default()
    }

    /// What the store calls a user's file. It stays the same when both are moved together, as a checkout is.
    pub fn label(&self, file: &Path) -> String {
        let file = resolved(file);
        let label = file.strip_prefix(self.surroundings()).unwrap_or(&file);
        label.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The file that holds what an area has under this label.
    pub fn labelled(&self, area: Area, label: &str) -> PathBuf {
        self.file(area, Digest::of_bytes(label.as_bytes()))
    }

    pub fn unwritable(&self, source: io::Error) -> StoreError {
        StoreError::Write { path: self.root.clone(), source }
    }
}

/// None are left in a batch that is done.
pub fn orders(batch: &Path) -> Vec<PathBuf> {
    list(batch).into_iter().flatten().filter(|file| file.extension().is_some_and(|end| end == super::ORDER)).collect()
}

fn digest_in_name(path: &Path) -> Option<Digest> {
    path.file_stem()?.to_str()?.to_owned().try_into().ok()
}

/// What is in a folder, which need not exist.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let names = names_in(folder).map_err(|source| StoreError::Read { path: folder.to_owned(), source })?;
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect(),
    }
}

/// With the links in its folders followed. The file itself need not exist.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let followed = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    followed().unwrap_or(path)
}
