//! What a module's version needs of the machine beside its FMU.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::fmu::host::HostCommand;
use crate::os::files;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// By their names in the working folder, with `/` between folders.
    pub files: BTreeMap<String, DataFile>,
    /// Of the files that a simulator's command names by absolute paths.
    pub named_files: Vec<Digest>,
    pub env: Environment,
    pub host: Option<HostCommand>,
    pub seats: Option<NonZeroUsize>,
    /// Its results depend on nothing outside a run's key.
    pub sealed: bool,
    /// The workflow's folder, where a file may be that `files` should name.
    pub folder: PathBuf,
}

#[derive(Clone, Debug)]
pub struct DataFile {
    pub path: PathBuf,
    pub digest: Digest,
}

/// Environment variables. Their values may be secrets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(pub BTreeMap<String, String>);

impl Needs {
    /// All of `files` that a run's result depends on.
    pub fn digests(&self) -> BTreeMap<String, Digest> {
        self.files.iter().map(|(name, file)| (name.clone(), file.digest)).collect()
    }
}

impl DataFile {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { digest: Digest::of_file(&path)?, path })
    }

    /// Makes sure that those are the bytes that were hashed.
    pub fn copy_to(&self, to: &Path) -> io::Result<()> {
        to.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        files::copy(File::open(&self.path)?, &self.path, to)?;
        if Digest::of_file(to)? == self.digest {
            return Ok(());
        }
        Err(io::Error::other(format!("{} changed while it was in use", self.path.display())))
    }
}

impl Environment {
    /// `text` with `$NAME` in place of each value. Those as short as `1` or `on` are no secrets, and occur by chance.
    pub fn redact(&self, text: &str) -> String {
        let lines = self.0.iter().flat_map(|(name, value)| value.lines().map(move |line| (name, line.trim())));
        let mut secrets: Vec<_> = lines.filter(|(_, value)| value.len() > 3).collect();
        secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        secrets.into_iter().fold(text.to_owned(), |text, (name, value)| text.replace(value, &format!("${name}")))
    }
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
