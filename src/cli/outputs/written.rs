//! Remembers the tables that a command has put beside its report, so that the next one can remove them, and only them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::cli::exit::Stop;
use crate::digest::Digest;
use crate::os::files;
use crate::os::paths::{file_name, folder_of};

/// In the folder of reports: each table's name and hash.
const LIST: &str = ".adioss-tables.json";

fn listed(out: &Path) -> BTreeMap<String, Digest> {
    fs::read(out.join(LIST)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn remember(table: &Path) -> Result<(), Stop> {
    let out = folder_of(table);
    let note = || {
        let mut tables = listed(out);
        tables.insert(file_name(table), Digest::of_file(table)?);
        files::replace(&out.join(LIST), serde_json::to_vec(&tables)?)
    };
    note().map_err(|error| Stop::usage(format!("cannot write to {}: {error}; choose another --out", out.display())))
}

/// The tables in `out` that adioss wrote, and that nobody has changed since.
pub fn tables(out: &Path) -> Vec<PathBuf> {
    let listed = listed(out);
    let is_own = |path: &PathBuf| {
        listed.get(&file_name(path)).is_some_and(|&own| Digest::of_file(path).is_ok_and(|now| now == own))
    };
    fs::read_dir(out).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_own).collect()
}

pub fn forget(out: &Path) {
    _ = fs::remove_file(out.join(LIST));
}
