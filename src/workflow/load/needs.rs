//! Checks a module's `files`, `env` and `host`, and hashes the files.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use itertools::Itertools;
use walkdir::WalkDir;

use super::{Loader, at};
use crate::fmu::host::HostCommand;
use crate::os::paths::{folder_of, is_within};
use crate::workflow::document::{self, Files};
use crate::workflow::files::{locate, missing_file_hint};
use crate::workflow::yaml::Step;
use crate::workflow::{DataFile, Environment, Needs};

/// Each is copied for every run.
const MAX_FILES: usize = 10_000;

impl Loader<'_> {
    /// Those of the reference version.
    pub(super) fn needs(&mut self, name: &str, entry: &document::Module) -> Needs {
        let has_fmu = entry.fmu.is_some() || entry.update.as_ref().is_some_and(|update| update.fmu.is_some());
        let keys =
            [("files", entry.files.0.is_empty()), ("env", entry.env.is_empty()), ("host", entry.host.is_empty())];
        for (key, _) in keys.into_iter().filter(|(_, is_empty)| !has_fmu && !is_empty) {
            self.error(at!["modules", name, key], format!("`{key}` is only for an FMU, and {name} is none; remove it"));
        }
        let mut files = BTreeMap::new();
        self.add_files(at!["modules", name, "files"], &mut files, &entry.files);
        let env = self.env(at!["modules", name, "env"], &entry.env);
        let host = self.host(name, &entry.host);
        let folder = folder_of(self.path).to_owned();
        Needs { files, env, host, seats: entry.seats, sealed: entry.sealed, folder, ..Needs::default() }
    }

    pub(super) fn env(&mut self, at: &[Step], written: &indexmap::IndexMap<String, String>) -> Environment {
        for (variable, value) in written {
            if variable.is_empty() || variable.contains(['=', '\0']) || value.contains('\0') {
                self.error(at, format!("{variable:?} cannot be set in an environment; write `NAME: value`"));
            }
        }
        Environment(written.clone().into_iter().collect())
    }

    fn host(&mut self, name: &str, words: &[String]) -> Option<HostCommand> {
        let program = words.first()?;
        let is_whole_line = words.len() == 1 && program.contains(' ') && !locate(self.path, program).exists();
        if program.is_empty() || is_whole_line || words.iter().any(|word| word.contains('\0')) {
            let message = "`host` is a program and each of its arguments, as in `[ssh, bench, adioss, host]`";
            self.error(at!["modules", name, "host"], message.into());
        }
        let folder = std::path::absolute(folder_of(self.path)).unwrap_or_default().to_string_lossy().into_owned();
        Some(HostCommand { words: words.to_vec(), folder })
    }

    /// Each of `written` takes the place of the file or the folder of its name.
    pub(super) fn add_files(&mut self, at: &[Step], files: &mut BTreeMap<String, DataFile>, written: &Files) {
        for (name, path) in &written.0 {
            let added = plain_name(name).and_then(|name| {
                let count = files.len();
                // `0` is the character after `/`.
                let inner = files.extract_if(format!("{name}/")..format!("{name}0"), |_, _| true);
                inner.for_each(drop);
                files.remove(&name);
                match path {
                    Some(path) if path.contains('*') => Err(format!("`{path}` is a pattern; name each file, or their folder")),
                    Some(path) if is_within(self.path, &locate(self.path, path)) => Err(format!("`{path}` holds the workflow itself; name only the files and folders that the FMU reads")),
                    Some(path) => add(files, &name, &locate(self.path, path)),
                    None if files.len() < count => Ok(()),
                    None => Err(format!("`{name}` has no path, and is no file that could be taken away; write `[{name}]`, or `{{{name}: path}}`")),
                }
            });
            added.unwrap_or_else(|message| self.error(at, message));
        }
    }
}

/// With `/` between its folders and nothing else.
fn plain_name(written: &str) -> Result<String, String> {
    let slashed = written.replace('\\', "/");
    let parts: Vec<_> = Path::new(&slashed).components().filter(|part| *part != Component::CurDir).collect();
    if parts.is_empty() || written.contains(':') || parts.iter().any(|part| !matches!(part, Component::Normal(_))) {
        return Err(format!(
            "`{written}` is no name inside the module's working folder; give the name under which the FMU reads it, \
             as in `files: {{name: {written}}}`"
        ));
    }
    Ok(parts.iter().map(|part| part.as_os_str().to_string_lossy()).join("/"))
}

/// Adds a file, or all the files in a folder.
fn add(files: &mut BTreeMap<String, DataFile>, name: &str, path: &Path) -> Result<(), String> {
    let unreadable = |path: &Path, error: std::io::Error| {
        format!("cannot read {}: {error}{}", path.display(), missing_file_hint(path))
    };
    path.metadata().map_err(|error| unreadable(path, error))?;
    if let Some(file) = name.match_indices('/').map(|(end, _)| &name[..end]).find(|outer| files.contains_key(*outer)) {
        return Err(format!("`{name}` would lie inside the file `{file}`; give one of them another name"));
    }
    let found = WalkDir::new(path).follow_links(true).into_iter().filter_ok(|entry| entry.file_type().is_file());
    let found: Vec<_> = found.take(MAX_FILES + 1).try_collect().map_err(|error| unreadable(path, error.into()))?;
    if found.is_empty() {
        return Err(format!("{} is neither a file nor a folder with files in it", path.display()));
    }
    if files.len() + found.len() > MAX_FILES {
        return Err(format!(
            "with {}, there are over {MAX_FILES} files; name only those that are read",
            path.display()
        ));
    }
    for entry in found {
        let inner = entry.path().strip_prefix(path).into_iter().flatten().map(|part| part.to_string_lossy());
        let file = DataFile::open(entry.path().to_owned()).map_err(|error| unreadable(entry.path(), error))?;
        files.insert([name.into()].into_iter().chain(inner).join("/"), file);
    }
    Ok(())
}
