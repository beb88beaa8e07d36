//! Finds the files that a workflow names.

use std::path::{Path, PathBuf};

use crate::fmu::examples;
use crate::os::paths::{file_name, folder_of};
use crate::words;

/// Where a file is that the workflow at `workflow` names. Backslashes are separators, as Windows writes them.
pub fn locate(workflow: &Path, written: &str) -> PathBuf {
    if examples::name_in(Path::new(written)).is_some() {
        return written.into();
    }
    let beside = |name: &str| workflow.parent().unwrap_or(Path::new("")).join(name);
    let literal = beside(written);
    if literal.exists() { literal } else { beside(&written.replace('\\', "/")) }
}

/// Names the file that was probably meant.
pub(super) fn missing_file_hint(path: &Path) -> String {
    if path.exists() || examples::name_in(path).is_some() {
        return String::new();
    }
    let folder = folder_of(path);
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    let wanted = file_name(path);
    match words::nearest(&wanted, names.iter().map(String::as_str)) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None => "; paths are relative to the workflow file".into(),
    }
}
