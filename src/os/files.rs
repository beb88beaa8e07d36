//! Files as others find them: whole or absent, and no more readable than what they were made from.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{TempDir, TempPath};

use super::paths::{file_name, folder_of};

/// How the stand-in starts that Git leaves for a large file which was not downloaded.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs";
const DRAFT_PREFIX: &str = ".adioss-draft-";

/// A file that is being written. What has its name stays until [`Draft::commit`], and dropping it leaves no trace.
pub struct Draft {
    /// A pipe or a device has none, and is written to directly.
    temporary: Option<TempPath>,
    destination: PathBuf,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<(File, Self)> {
        let destination = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if destination.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok((create(path)?, Self { temporary: None, destination }));
        }
        // Opened by hand for the usual permissions: a temporary file is private, and a store or a report may be shared.
        let draft = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .make_in(folder_of(&destination), |path| File::create_new(path))?;
        let (file, temporary) = draft.into_parts();
        restrict(&temporary, &destination)?;
        Ok((file, Self { temporary: Some(temporary), destination }))
    }

    pub fn commit(self) -> io::Result<()> {
        self.temporary.map_or(Ok(()), |temporary| rename(&temporary, &self.destination))
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    with_retries(is_held_by_another, || File::open(path))
}

pub fn create(path: &Path) -> io::Result<File> {
    with_retries(is_held_by_another, || File::create(path))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    with_retries(is_held_by_another, || fs::rename(from, to))
}

/// Gives a file that is no longer written to a second, new name. That takes no space where there are hard links.
pub fn link(file: &Path, name: &Path) -> io::Result<()> {
    fs::hard_link(file, name).or_else(|_| with_retries(is_held_by_another, || fs::copy(file, name)).map(drop))
}

/// Like [`link`], in place of any file of that name. `draft` is a free name on the same file system.
pub fn link_over(file: &Path, name: &Path, draft: &Path) -> io::Result<()> {
    if fs::hard_link(file, name).is_ok() {
        return Ok(());
    }
    // One that a killed process has left may be a name of a file in use, which a copy would write into.
    _ = fs::remove_file(draft);
    link(file, draft).and_then(|()| rename(draft, name))
}

/// On Windows, a virus scanner or an indexer opens a new file for a moment, and keeps everyone else out.
fn is_held_by_another(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
}

/// Tries again for two seconds while the error is one that may pass.
fn with_retries<T>(may_pass: fn(&io::Error) -> bool, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for doubling in 0..11 {
        match attempt() {
            Err(error) if may_pass(&error) => std::thread::sleep(Duration::from_millis(1 << doubling)),
            other => return other,
        }
    }
    attempt()
}

pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Whether a small file no longer fits into this folder.
pub fn is_full(folder: &Path) -> bool {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; 1 << 16]));
    written.is_err_and(|error| is_out_of_space(&error))
}

/// Removes the drafts that a killed process has left in this folder.
pub fn remove_drafts(folder: &Path) {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file_name(file).starts_with(DRAFT_PREFIX)).for_each(|file| _ = fs::remove_file(file));
}

pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let (mut file, draft) = Draft::create(path)?;
    file.write_all(content.as_ref())?;
    draft.commit()
}

/// Writes `content`, which is that of `original`, for no other readers than that has.
pub fn copy(mut content: impl io::Read, original: &Path, to: &Path) -> io::Result<()> {
    let (mut file, draft) = Draft::create(to)?;
    draft.temporary.iter().try_for_each(|temporary| restrict(temporary, original))?;
    io::copy(&mut content, &mut file)?;
    draft.commit()
}

/// Git and archives from Windows lose the mark of a program.
pub fn allow_to_run(program: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    #[cfg(windows)]
    program.metadata().map(drop)
}

/// Takes the rights to `copy` from those who have none to `original`, if that exists. A program stays one.
#[cfg(unix)]
pub fn restrict(copy: &Path, original: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let (Ok(original), own) = (original.metadata(), copy.metadata()?) else { return Ok(()) };
    let others = original.mode() & 0o007;
    let group = if original.gid() == own.gid() { original.mode() & 0o070 } else { others << 3 };
    let mode = (own.mode() | original.mode() & 0o111) & (0o700 | group | others);
    if mode == own.mode() & 0o777 {
        return Ok(());
    }
    fs::set_permissions(copy, fs::Permissions::from_mode(mode))
}

/// On Windows a file has the rights of its folder.
#[cfg(windows)]
pub fn restrict(_copy: &Path, _original: &Path) -> io::Result<()> {
    Ok(())
}

/// The first of those files that the fewest may read.
pub fn least_readable(files: Vec<PathBuf>) -> Option<PathBuf> {
    #[cfg(unix)]
    let readers = |file: &PathBuf| {
        let mode = file.metadata().map_or(0, |found| std::os::unix::fs::MetadataExt::mode(&found));
        (mode & 0o004, mode & 0o040)
    };
    #[cfg(not(unix))]
    let readers = |_: &PathBuf| 0;
    files.into_iter().min_by_key(readers)
}

/// A temporary folder that only this user can enter.
pub fn private_folder(name: &mut tempfile::Builder) -> io::Result<TempDir> {
    #[cfg(unix)]
    name.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    name.tempdir()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_may_pass_is_tried_again() {
        let tried = |kind: io::ErrorKind| {
            let mut tries = 0;
            let attempt = || {
                tries += 1;
                if tries < 4 { Err(kind.into()) } else { Ok(()) }
            };
            (with_retries(|error| error.kind() == io::ErrorKind::ResourceBusy, attempt).is_ok(), tries)
        };
        assert_eq!((tried(io::ErrorKind::ResourceBusy), tried(io::ErrorKind::NotFound)), ((true, 4), (false, 1)));
    }
}
