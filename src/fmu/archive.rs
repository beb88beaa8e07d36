//! ZIP archives from strangers: checked against limits when opened, and never written outside their folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::os::files::LFS_POINTER;
use crate::os::platform;

const GIB: u64 = 1 << 30;
const MAX_ENTRIES: usize = 500_000;
const MAX_UNPACKED: u64 = 32 * GIB;
/// Past 1 GiB, an archive may unpack to this many times its size. Binaries and tables reach 3 to 20.
const MAX_EXPANSION: u64 = 100;

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("it is not a ZIP archive, or is cut short ({0}); copy it again from its source")]
    NotZip(zip::result::ZipError),
    #[error("it is only a Git LFS pointer; run `git lfs pull`")]
    LfsPointer,
    #[error("it holds {0} files, and the limit is {MAX_ENTRIES}")]
    TooManyEntries(usize),
    #[error("it would unpack to {unpacked} bytes, and the limit for an archive of its size is {limit}")]
    TooLarge { unpacked: u64, limit: u64 },
    #[error("`{name}` in it has {size} bytes, and the limit is {limit}")]
    EntryTooLarge { name: String, size: u64, limit: u64 },
    #[error(
        "its entry {0:?} would be written outside the archive's folder; ask for an archive with plain relative names"
    )]
    Escapes(String),
    #[error("it holds no `{0}`")]
    Missing(String),
    #[error("`{name}` cannot be unpacked from it: {reason}")]
    Entry { name: String, reason: String },
}

/// A file in an archive.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// A relative path with forward slashes, however the archive spells it.
    pub name: String,
    pub size: u64,
    pub checksum: u32,
    /// Whether the archive spells the name in a way that the FMI standard forbids.
    pub misspelt: bool,
    index: usize,
    mode: u32,
}

impl Entry {
    fn is_link(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }

    fn failed(&self, reason: impl ToString) -> ArchiveError {
        ArchiveError::Entry { name: self.name.clone(), reason: reason.to_string() }
    }
}

pub struct Archive<R> {
    zip: ZipArchive<R>,
    /// Sorted by name. Of two entries with one name, the later is kept, as unpacking in order would.
    entries: Vec<Entry>,
    folders: Vec<String>,
    /// How many more bytes may be unpacked. Links count as the files that they stand for.
    allowance: u64,
}

impl<R: Read + Seek> Archive<R> {
    pub fn open(mut source: R) -> Result<Self, ArchiveError> {
        let mut start = [0; LFS_POINTER.len()];
        if source.read_exact(&mut start).is_ok() && start == LFS_POINTER {
            return Err(ArchiveError::LfsPointer);
        }
        let packed = source.seek(io::SeekFrom::End(0)).map_err(|error| ArchiveError::NotZip(error.into()))?;
        let mut zip = ZipArchive::new(source).map_err(ArchiveError::NotZip)?;
        if zip.len() > MAX_ENTRIES {
            return Err(ArchiveError::TooManyEntries(zip.len()));
        }
        let (mut entries, mut folders) = (Vec::new(), Vec::new());
        for index in (0..zip.len()).rev() {
            let file = zip.by_index_raw(index).map_err(ArchiveError::NotZip)?;
            let spelt = file.name().map_err(ArchiveError::NotZip)?;
            let name = resolve("", &spelt).ok_or_else(|| ArchiveError::Escapes(spelt.to_string()))?;
            if spelt.ends_with(['/', '\\']) || name.is_empty() {
                folders.push(name);
            } else {
                let (size, checksum, mode) = (file.size(), file.crc32(), file.unix_mode().unwrap_or(0));
                entries.push(Entry { misspelt: name != spelt, name, size, checksum, index, mode });
            }
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        let unpacked = entries.iter().map(|entry| entry.size).fold(0, u64::saturating_add);
        let limit = packed.saturating_mul(MAX_EXPANSION).clamp(GIB, MAX_UNPACKED);
        if unpacked > limit {
            return Err(ArchiveError::TooLarge { unpacked, limit });
        }
        Ok(Self { zip, entries, folders, allowance: limit })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The bytes of one file, which may have at most `limit` of them.
    pub fn read(&mut self, name: &str, limit: u64) -> Result<Vec<u8>, ArchiveError> {
        let entry = self.follow(name)?.ok_or_else(|| ArchiveError::Missing(name.into()))?;
        if entry.size > limit {
            return Err(ArchiveError::EntryTooLarge { name: name.into(), size: entry.size, limit });
        }
        let mut bytes = Vec::new();
        self.copy(&entry, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes the wanted files under `folder`. A link becomes a copy of its target, so nothing can lead out of it.
    pub fn unpack(&mut self, folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<(), ArchiveError> {
        for name in self.folders.iter().filter(|name| wanted(name)) {
            let failed = |error: io::Error| ArchiveError::Entry { name: name.clone(), reason: error.to_string() };
            fs::create_dir_all(folder.join(name)).map_err(failed)?;
        }
        let names: Vec<String> = self.entries.iter().map(|entry| entry.name.clone()).filter(|n| wanted(n)).collect();
        for name in names {
            let Some(entry) = self.follow(&name)? else { continue };
            self.allowance = self.allowance.checked_sub(entry.size).ok_or_else(|| entry.failed("too many links"))?;
            let path = folder.join(&name);
            let mut file = fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| File::create(&path))
                .map_err(|error| entry.failed(error))?;
            self.copy(&entry, &mut file)?;
            // An archive made on Windows has no execute bits at all.
            if entry.mode & 0o111 != 0 || name.starts_with("binaries/") {
                platform::make_executable(&file).map_err(|error| entry.failed(error))?;
            }
        }
        Ok(())
    }

    /// Writes the wanted folders and files into another archive, under their plain names and without dates.
    pub fn repack<W: Write + Seek>(
        &mut self,
        to: &mut ZipWriter<W>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<(), ArchiveError> {
        for name in BTreeSet::from_iter(&self.folders).into_iter().filter(|name| !name.is_empty() && wanted(name)) {
            let failed =
                |error: zip::result::ZipError| ArchiveError::Entry { name: name.clone(), reason: error.to_string() };
            to.add_directory(name, SimpleFileOptions::DEFAULT).map_err(failed)?;
        }
        let names: Vec<String> = self.entries.iter().map(|entry| entry.name.clone()).filter(|n| wanted(n)).collect();
        for name in names {
            let Some(entry) = self.follow(&name)? else { continue };
            self.allowance = self.allowance.checked_sub(entry.size).ok_or_else(|| entry.failed("too many links"))?;
            to.start_file(name, packing(entry.size, entry.mode & 0o111 != 0)).map_err(|error| entry.failed(error))?;
            self.copy(&entry, to)?;
        }
        Ok(())
    }

    /// The file that a name stands for, through links. A link to anything but a file of the archive stands for none.
    fn follow(&mut self, name: &str) -> Result<Option<Entry>, ArchiveError> {
        const MAX_LINKS: usize = 8;
        let mut name = name.to_owned();
        for _ in 0..MAX_LINKS {
            let Ok(found) = self.entries.binary_search_by(|entry| entry.name.cmp(&name)) else { break };
            let entry = self.entries[found].clone();
            if !entry.is_link() || entry.size > 4096 {
                return Ok(Some(entry));
            }
            let mut target = Vec::new();
            self.copy(&entry, &mut target)?;
            let parent = name.rsplit_once('/').map_or("", |(parent, _)| parent);
            name = resolve(parent, &String::from_utf8_lossy(&target)).unwrap_or_default();
        }
        Ok(None)
    }

    fn copy(&mut self, entry: &Entry, to: &mut impl Write) -> Result<(), ArchiveError> {
        let file = self.zip.by_index(entry.index).map_err(|error| entry.failed(error))?;
        // One byte more than declared: that finds a false size, and lets the reader reach its checksum.
        match io::copy(&mut file.take(entry.size.saturating_add(1)), to) {
            Ok(size) if size == entry.size => Ok(()),
            Ok(_) => Err(entry.failed("its size is not the declared one")),
            Err(error) => Err(entry.failed(error)),
        }
    }
}

/// How a file of this size is written into an FMU.
pub(super) fn packing(size: u64, is_executable: bool) -> SimpleFileOptions {
    let options = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated);
    options.unix_permissions(if is_executable { 0o755 } else { 0o644 }).large_file(size >= 4 * GIB - 1)
}

/// `path` as seen from the folder `base`, in plain form, unless it leaves the archive.
pub(super) fn resolve(base: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ if !platform::is_plain_name(part) => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub trait Bytes: Read + Seek {}

impl<T: Read + Seek> Bytes for T {}
