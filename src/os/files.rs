//! Files as others find them.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::paths::folder_of;

/// How the stand-in starts that Git leaves for a large file which was not downloaded.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// Writes a file so that it appears whole or not at all. What was there stays until then.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    // Opened by hand for the usual permissions: a temporary file is private, and a store or a report may be shared.
    let mut draft = tempfile::Builder::new().make_in(folder_of(path), |path| File::create_new(path))?;
    draft.as_file_mut().write_all(content.as_ref())?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
