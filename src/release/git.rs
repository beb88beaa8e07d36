//! Reads files from a Git repository's history with the `git` program. It changes nothing there.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use tempfile::TempDir;

use super::{load_edited_without_updates, whole_path};
use crate::error::StudyError;
use crate::findings::Warning;
use crate::fmu::examples;
use crate::os::files::{self, LFS_POINTER};
use crate::os::paths::{file_name, folder_of};
use crate::workflow::{Document, Workflow, WorkflowError, locate, read_document};

/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot start git: {0}; install it, or compare two files with `adioss diagnose OLD.yaml NEW.yaml`")]
    Missing(io::Error),
    #[error("git finds no repository at {}: {cause}; compare two files with `adioss diagnose OLD.yaml NEW.yaml`", folder.display())]
    NoRepository { folder: PathBuf, cause: String },
    #[error(
        "the repository has no revision `{0}`; `git log --oneline` lists them, and a shallow clone needs `git fetch --unshallow`"
    )]
    NoRevision(String),
    #[error("the revision `{revision}` has no file {}; name a revision in which it was committed", path.display())]
    NoFile { revision: String, path: PathBuf },
    #[error("{path} is kept in Git LFS, and this clone lacks it for {commit}; run `git lfs fetch origin {commit}`")]
    NotFetched { path: String, commit: String },
    #[error("git cannot give {path}: {cause}")]
    Refused { path: String, cause: String },
    #[error("cannot write a revision's files: {0}; free some space in TMPDIR")]
    Write(#[from] io::Error),
}

impl From<GitError> for StudyError {
    fn from(error: GitError) -> Self {
        Self::Usage(error.to_string())
    }
}

struct Repository {
    root: PathBuf,
    /// The workflow's folder, from the root.
    prefix: PathBuf,
}

/// The files that a workflow named in one revision, in a folder of their own.
pub struct Revision {
    name: String,
    folder: TempDir,
    /// The workflow as it was committed.
    pub(super) written: Document,
    /// The files that the revision does not have. They are read from the disk.
    untracked: BTreeSet<String>,
}

impl Revision {
    /// The workflow at `path` as the revision `name` has it, without its `update` keys.
    pub(super) fn load(path: &Path, name: &str) -> Result<(Workflow, Self), StudyError> {
        let repository = Repository::around(path)?;
        let commit =
            repository.text(["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])?;
        let commit = commit.map_err(|_| GitError::NoRevision(name.to_owned()))?;
        let folder = files::private_folder(&mut tempfile::Builder::new()).map_err(GitError::from)?;
        let export = |file: &str| repository.export(&commit, file, folder.path());
        let missing = || GitError::NoFile { revision: name.to_owned(), path: path.to_owned() };
        let copy = export(&file_name(path))?.ok_or_else(missing)?;
        let label = |error| WorkflowError { path: format!("{name}:{}", path.display()).into(), ..error };
        let written = read_document(&copy).map_err(label)?;

        let (untracked, failure) = (RefCell::new(BTreeSet::new()), RefCell::new(None));
        let point_at_copies = |document: &mut Document| {
            for file in document.files_mut().filter(|file| examples::name_in(Path::new(file)).is_none()) {
                let copy = export(file).map_err(|error| failure.borrow_mut().get_or_insert(error).to_string());
                *file = whole_path(&copy.ok().flatten().unwrap_or_else(|| {
                    untracked.borrow_mut().insert(file.clone());
                    locate(path, file)
                }));
            }
        };
        let loaded = load_edited_without_updates(&copy, point_at_copies);
        failure.into_inner().map_or(Ok(()), Err)?;
        let revision = Self { name: name.to_owned(), folder, written, untracked: untracked.into_inner() };
        let explained = |error| StudyError::Usage(revision.shown(&label(error).to_string()));
        // Loaded once more, so that its store and its hosts' commands are those of the checkout.
        let workflow = loaded.and_then(|it| Workflow::from_document(it.document, path)).map_err(explained)?;
        Ok((workflow, revision))
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn has_updates(&self) -> bool {
        self.written.has_updates()
    }

    pub(super) fn warning(&self) -> Option<Warning> {
        let files: Vec<String> = self.untracked.iter().cloned().collect();
        (!files.is_empty()).then(|| Warning::NotInRevision { revision: self.name.clone(), files })
    }

    pub(super) fn shown(&self, text: &str) -> String {
        text.replace(&whole_path(&self.folder().join("")), &format!("{}:", self.name))
    }
}

/// The newest committed version of `file` that `is_wanted`, as a copy in `folder`. `file` leads from `workflow`.
pub fn from_history(workflow: &Path, file: &str, folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let repository = Repository::around(workflow).ok()?;
    let commits = repository.text(["log", "--all", "--format=%H", "--", &repository.inside(file)?]).ok()?.ok()?;
    commits.lines().find_map(|commit| {
        let copy = repository.export(commit, file, &folder.join(commit)).ok()??;
        is_wanted(&copy).then(|| copy.clone()).or_else(|| fs::remove_file(&copy).ok().and(None))
    })
}

impl Repository {
    fn around(workflow: &Path) -> Result<Self, GitError> {
        let here = Self { root: folder_of(workflow).to_owned(), prefix: PathBuf::new() };
        let found = here.text(["rev-parse", "--show-toplevel", "--show-prefix"])?;
        let found = found.map_err(|cause| GitError::NoRepository { folder: here.root, cause })?;
        let (root, prefix) = found.split_once('\n').unwrap_or((&found, ""));
        Ok(Self { root: root.into(), prefix: prefix.into() })
    }

    fn git(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        command.args(["--literal-pathspecs", "--no-optional-locks", "-C"]).arg(&self.root).args(arguments);
        command.stdin(Stdio::null());
        command
    }

    /// What git prints, or else what it complains of.
    fn text<const N: usize>(&self, arguments: [&str; N]) -> Result<Result<String, String>, GitError> {
        let output = self.git(arguments).output().map_err(GitError::Missing)?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
    }

    /// The path from the root to a file that the workflow names, unless it lies outside.
    fn inside(&self, file: &str) -> Option<String> {
        let path = self.prefix.join(file.replace('\\', "/"));
        normalised(path.strip_prefix(&self.root).unwrap_or(&path))
    }

    /// Writes a file or a folder of `commit` to its place under `folder`. `None` if the commit has none of that name.
    fn export(&self, commit: &str, file: &str, folder: &Path) -> Result<Option<PathBuf>, GitError> {
        let Some(path) = self.inside(file) else { return Ok(None) };
        let copy = folder.join(&path);
        Ok(self.copy(commit, &path, &copy, MOST_LINKS)?.then_some(copy))
    }

    fn copy(&self, commit: &str, path: &str, to: &Path, links: usize) -> Result<bool, GitError> {
        let refused = |cause| GitError::Refused { path: path.to_owned(), cause };
        let listing = self.text(["ls-tree", "-r", "-z", commit, "--", path])?.map_err(refused)?;
        let mut is_whole = !listing.is_empty();
        for (about, name) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let inner = Path::new(name).strip_prefix(path).ok().and_then(normalised);
            let to = inner.map_or(to.to_owned(), |inner| to.join(inner));
            is_whole &= match about.split(' ').collect_tuple() {
                Some(("120000", _, object)) => {
                    let target = self.text(["cat-file", "blob", object])?.map_err(refused)?;
                    let target = normalised(&Path::new(name).with_file_name(target)).filter(|_| links > 0);
                    target.map_or(Ok(false), |target| self.copy(commit, &target, &to, links - 1))?
                }
                Some((_, "blob", _)) => self.write(commit, name, &to).map(|()| true)?,
                // A submodule.
                _ => false,
            };
        }
        Ok(is_whole)
    }

    /// As a checkout would write the file: with its line ends, and from Git LFS.
    fn write(&self, commit: &str, path: &str, to: &Path) -> Result<(), GitError> {
        if to.exists() {
            return Ok(());
        }
        fs::create_dir_all(folder_of(to))?;
        let object = format!("{commit}:{path}");
        // The filter of Git LFS fails where it cannot download, and the pointer then says more.
        for form in ["--filters", "blob"] {
            let output = self.git(["cat-file", form, &object]).stdout(File::create(to)?).output()?;
            let mut start = Vec::new();
            File::open(to)?.take(1024).read_to_end(&mut start)?;
            if start.starts_with(LFS_POINTER) {
                let stored = self.large_file(&String::from_utf8_lossy(&start));
                let lacking = || GitError::NotFetched { path: path.to_owned(), commit: commit.to_owned() };
                return Ok(fs::copy(stored.ok_or_else(lacking)?, to).map(drop)?);
            } else if output.status.success() && form == "--filters" {
                return Ok(());
            }
        }
        Err(GitError::Refused { path: path.to_owned(), cause: "its filter in .gitattributes fails".into() })
    }

    /// Where Git LFS keeps the file of this pointer, if it has been fetched.
    fn large_file(&self, pointer: &str) -> Option<PathBuf> {
        let id = pointer.lines().find_map(|line| line.trim().strip_prefix("oid sha256:"))?;
        let id = Some(id).filter(|id| id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let common = self.root.join(self.text(["rev-parse", "--git-common-dir"]).ok()?.ok()?);
        Some(common.join("lfs/objects").join(&id[..2]).join(&id[2..4]).join(id)).filter(|path| path.is_file())
    }
}

/// With `/` between its folders and without `..`. `None` if it is empty, or leaves the folder that it starts from.
fn normalised(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::CurDir => {}
            Component::ParentDir => _ = parts.pop()?,
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}
