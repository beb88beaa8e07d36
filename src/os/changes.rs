//! Tells whether anything in a folder was written, made or removed, without reading a file.

use std::io;
use std::path::Path;

use filetime::FileTime;
use walkdir::WalkDir;

/// The start of the year 2000. A write shows against it however coarse the file system's clock is.
const LONG_AGO: FileTime = FileTime::from_unix_time(946_684_800, 0);

/// From now on, [`has_changed`] tells of any change in the folder.
pub fn watch(folder: &Path) -> io::Result<()> {
    WalkDir::new(folder).into_iter().try_for_each(|entry| watch_entry(entry?.path()))
}

/// For a watched folder that the caller itself has added to.
pub fn watch_entry(path: &Path) -> io::Result<()> {
    filetime::set_file_mtime(path, LONG_AGO)
}

pub fn has_changed(folder: &Path) -> bool {
    let is_as_it_was = |entry: walkdir::Result<walkdir::DirEntry>| {
        entry
            .and_then(|entry| entry.metadata())
            .is_ok_and(|found| FileTime::from_last_modification_time(&found) == LONG_AGO)
    };
    !WalkDir::new(folder).into_iter().all(is_as_it_was)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn reading_is_no_change_and_every_write_is_one() {
        let changes: [fn(&Path); 4] = [
            |inner| fs::write(inner.join("old"), "2").unwrap(),
            |inner| fs::write(inner.join("new"), "").unwrap(),
            |inner| fs::remove_file(inner.join("old")).unwrap(),
            |inner| fs::write(inner.join("brief"), "").and_then(|()| fs::remove_file(inner.join("brief"))).unwrap(),
        ];
        for change in changes {
            let folder = tempfile::tempdir().unwrap();
            let inner = folder.path().join("inner");
            fs::create_dir(&inner).and_then(|()| fs::write(inner.join("old"), "1")).unwrap();
            watch(folder.path()).unwrap();
            fs::read(inner.join("old")).unwrap();
            assert!(!has_changed(folder.path()));
            change(&inner);
            assert!(has_changed(folder.path()));
        }
    }
}
