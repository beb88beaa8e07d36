//! An FMU as a file: its identity, its description and its contents.

use std::any::Any;
use std::io::{self, BufReader, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::archive::{Archive, ArchiveError, Bytes, Entry};
use super::error::{DESCRIPTION, FmuError, Problem};
use super::host::{Remote, wine};
use super::native::Unpacked;
use super::{Causality, Description, Interface, Model, ModelError, Place, Setup, Source, Standard};
use super::{examples, in_this_process, xml};
use crate::digest::Digest;
use crate::escape::shell_word;
use crate::os::paths::has_extension;
use crate::os::{files, platform};
use crate::table::units::Unit;
use crate::words;

/// The folders that no run reads.
pub(super) const UNUSED: [&str; 2] = ["sources/", "documentation/"];

pub(super) fn is_unused(entry: &str) -> bool {
    UNUSED.iter().any(|folder| entry.starts_with(folder))
}

/// Whether a file is a source in C or C++, and no header.
pub(super) fn is_compiled(file: &str) -> bool {
    has_extension(Path::new(file), &["c", "cc", "cpp", "cxx"])
}

#[derive(Clone, Debug)]
pub struct Fmu {
    pub path: PathBuf,
    pub digest: Digest,
    pub description: Arc<Description>,
    pub(super) entries: Vec<Entry>,
    /// The archive of a built-in example.
    bytes: Option<Vec<u8>>,
}

impl Fmu {
    /// Opens an FMU file, or the built-in example that a path like `example:battery-1.0` names.
    pub fn open(path: &Path) -> Result<Self, FmuError> {
        Self::read(path).map_err(|problem| FmuError { path: path.into(), problem })
    }

    fn read(path: &Path) -> Result<Self, Problem> {
        let bytes = examples::name_in(path).map(examples::archive).transpose()?;
        if bytes.is_none() && path.is_dir() {
            return Err(Problem::Folder);
        }
        let mut archive = Archive::open(bytes_of(path, bytes.as_deref())?)?;
        let entries = archive.entries().to_vec();
        let text = archive.read(DESCRIPTION, xml::MAX_BYTES).map_err(|error| match error {
            ArchiveError::Missing(_) => misplaced_description(&entries),
            error => error.into(),
        })?;
        let description = Arc::new(Description::read(&text)?);
        drop(archive);
        let digest = bytes.as_deref().map_or_else(|| Digest::of_file(path), |bytes| Ok(Digest::of_bytes(bytes)))?;
        Ok(Self { path: path.into(), digest, description, entries, bytes })
    }

    /// The interface to run it with on this machine: the wanted one, or else the best that it offers.
    pub fn choose(&self, wanted: Option<Interface>) -> Result<Interface, FmuError> {
        self.choose_for(wanted, false)
    }

    /// With a host, it is for that to say whether it has a binary to load.
    pub fn choose_for(&self, wanted: Option<Interface>, has_host: bool) -> Result<Interface, FmuError> {
        let time = self.description.variables.iter().find(|variable| variable.causality == Causality::Independent);
        if let Some((name, unit)) = time.and_then(|time| Some((time.unit.as_ref()?, time.base_unit)))
            && let Some(second) = Unit::parse("s")
            && unit.or_else(|| Unit::parse(name)).is_some_and(|unit| unit != second)
        {
            return Err(self.error(Problem::TimeUnit(name.clone())));
        }
        let offered = self.interfaces();
        let candidates: Vec<Interface> = offered.iter().copied().filter(|i| wanted.is_none_or(|w| w == *i)).collect();
        if candidates.is_empty() {
            return Err(self.error(self.missing_interface(wanted, &offered)));
        }
        let runs = |interface: &Interface| has_host || self.library(*interface).is_some();
        let (first, wanted) = (candidates[0], self.folders().swap_remove(0));
        candidates.into_iter().find(runs).map_or_else(|| self.without_library(first, wanted), Ok)
    }

    fn without_library(&self, interface: Interface, wanted: String) -> Result<Interface, FmuError> {
        let platforms = words::list(self.platforms());
        let from = shell_word(&self.path.to_string_lossy());
        let build = self.has_sources().then(|| format!("build one with `adioss compile {from} -o built.fmu`, or "));
        let build = build.unwrap_or_default();
        let has = match self.is_description() {
            false if self.needs_wine(interface) => {
                let refusal =
                    |steps| self.error(Problem::Wine { has: platforms.into(), build: build.into(), steps, wanted });
                return wine::command().map(|_| interface).map_err(refusal);
            }
            false => format!("only for {platforms}"),
            true if self.hash_on_host().is_some() => return Err(self.error(Problem::Served)),
            true if self.sources().next().is_some() => "only source code".into(),
            true => "nor for any other".into(),
        };
        Err(self.error(Problem::Platform { has, build, wanted }))
    }

    /// Whether Wine is the only way to run it on this machine.
    pub fn needs_wine(&self, interface: Interface) -> bool {
        wine::runs(&self.platforms()) && self.library(interface).is_none()
    }

    fn missing_interface(&self, wanted: Option<Interface>, offered: &[Interface]) -> Problem {
        let wanted = wanted.map_or("Co-Simulation or Model Exchange".into(), |wanted| wanted.to_string());
        let ask = format!("ask the supplier for a {wanted} export");
        let (offered, hint) = match offered.first() {
            Some(other) => (format!("only {other}"), format!("leave `interface` out, or {ask}")),
            None if self.description.scheduled_execution => ("only Scheduled Execution".into(), ask),
            None => ("no interface".into(), ask),
        };
        Problem::Interface { offered, wanted, hint }
    }

    pub fn interfaces(&self) -> Vec<Interface> {
        Interface::ALL.into_iter().filter(|interface| self.description.capabilities(*interface).is_some()).collect()
    }

    /// The names of its files under `sources`.
    pub(super) fn sources(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str()).filter(|name| name.starts_with("sources/"))
    }

    /// Whether `adioss compile` has anything to build.
    fn has_sources(&self) -> bool {
        self.description.standard != Standard::Fmi1 && self.sources().any(is_compiled)
    }

    /// The folders under `binaries` that hold a library.
    pub fn platforms(&self) -> Vec<&str> {
        let is_library = |name: &&str| [".so", ".dll", ".dylib"].iter().any(|ending| name.ends_with(ending));
        let libraries = self.entries.iter().map(|entry| entry.name.as_str()).filter(is_library);
        let mut platforms: Vec<&str> =
            libraries.filter_map(|name| Some(name.strip_prefix("binaries/")?.split_once('/')?.0)).collect();
        platforms.dedup();
        platforms
    }

    /// The library for this machine: the one named after the interface, or else the only one that can be meant.
    pub(super) fn library(&self, interface: Interface) -> Option<&Entry> {
        let file = format!("{}{}", self.description.capabilities(interface)?.identifier, platform::LIBRARY_SUFFIX);
        self.folders().iter().find_map(|folder| {
            let prefix = format!("binaries/{folder}/");
            let libraries: Vec<(&str, &Entry)> = (self.entries.iter())
                .filter_map(|entry| Some((entry.name.strip_prefix(&prefix)?, entry)))
                .filter(|(name, _)| name.ends_with(platform::LIBRARY_SUFFIX) && !name.contains('/'))
                .collect();
            let is_alike = |name: &str| name.trim_start_matches("lib").eq_ignore_ascii_case(&file);
            let named = libraries.iter().find(|(name, _)| *name == file);
            let guessed = || libraries.iter().find(|(name, _)| libraries.len() == 1 || is_alike(name));
            named.or_else(guessed).map(|(_, entry)| *entry)
        })
    }

    /// The names of this machine's folder under `binaries`, the likeliest first. FMI 2's short names stand for x86.
    pub(super) fn folders(&self) -> Vec<String> {
        let mut folders: Vec<String> = platform::short_name().into_iter().chain([platform::tuple()]).collect();
        if self.description.standard == Standard::Fmi3 || !platform::IS_X86 {
            folders.reverse();
        }
        folders
    }

    /// A file in its archive, unless that is missing or has more than `limit` bytes.
    pub fn file(&self, name: &str, limit: u64) -> Result<Vec<u8>, Problem> {
        Ok(self.archive()?.read(name, limit)?)
    }

    /// Each of its files, with a checksum of the contents.
    pub fn checksums(&self) -> impl Iterator<Item = (&str, u32)> {
        self.entries.iter().map(|entry| (entry.name.as_str(), entry.checksum))
    }

    /// Those of `texts` that occur in its description or in its library for this machine.
    pub fn mentions<'t>(&self, texts: &'t [String]) -> Vec<&'t String> {
        const MAX_BYTES: u64 = 256 << 20;
        let libraries = Interface::ALL.iter().filter_map(|interface| Some(self.library(*interface)?.name.as_str()));
        let contents: Vec<Vec<u8>> =
            libraries.chain([DESCRIPTION]).dedup().flat_map(|name| self.file(name, MAX_BYTES)).collect();
        let occurs =
            |text: &&String| contents.iter().any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some());
        texts.iter().filter(occurs).collect()
    }

    pub(super) fn archive(&self) -> Result<Archive<Box<dyn Bytes + '_>>, Problem> {
        let archive = Archive::open(bytes_of(&self.path, self.bytes.as_deref())?)?;
        if archive.entries() == self.entries { Ok(archive) } else { Err(Problem::Changed) }
    }

    fn error(&self, problem: impl Into<Problem>) -> FmuError {
        FmuError { path: self.path.clone(), problem: problem.into() }
    }
}

impl Source for Fmu {
    fn path(&self) -> &Path {
        &self.path
    }

    fn description(&self) -> &Arc<Description> {
        &self.description
    }

    fn digest(&self) -> Digest {
        self.digest
    }

    fn is_sealed(&self) -> bool {
        examples::is_one(&self.description, self.digest)
    }

    /// Makes sure that those are the bytes that were hashed.
    fn copy_to(&self, to: &Path) -> Result<(), FmuError> {
        let from = bytes_of(&self.path, self.bytes.as_deref()).map_err(|error| self.error(error))?;
        match files::copy(from, &self.path, to).and_then(|()| Digest::of_file(to)) {
            Ok(digest) if digest == self.digest => Ok(()),
            Ok(_) => Err(self.error(Problem::Changed)),
            Err(error) => Err(self.error(Problem::Copy { to: to.into(), error })),
        }
    }

    /// Each instance needs its own, or they would share the library's globals.
    fn unpack(&self, folder: &Path) -> Result<(), FmuError> {
        let mut archive = self.archive().map_err(|problem| self.error(problem))?;
        archive.unpack(folder, |name| !is_unused(name)).map_err(|error| self.error(error))
    }

    fn instantiate(&self, setup: &Setup, place: Place) -> Result<Box<dyn Model>, ModelError> {
        let library = self.library(setup.interface);
        let library = library.ok_or_else(|| ModelError::Unsupported(format!("run as {} here", setup.interface)))?;
        let fmu = Unpacked { description: &self.description, folder: place.folder, library: &library.name };
        match place.own_process {
            Some(host) => Ok(Box::new(Remote::new(host, &fmu, setup, place.log)?)),
            None => in_this_process(&fmu, setup, place.log),
        }
    }

    fn definition(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl dyn Source + '_ {
    /// For the questions that only an archive raises: its libraries, its files and the standard's rules.
    pub fn as_fmu(&self) -> Option<&Fmu> {
        self.definition()?.downcast_ref()
    }
}

fn bytes_of<'a>(path: &Path, bytes: Option<&'a [u8]>) -> io::Result<Box<dyn Bytes + 'a>> {
    Ok(match bytes {
        Some(bytes) => Box::new(Cursor::new(bytes)),
        None => Box::new(BufReader::with_capacity(1 << 16, files::open(path)?)),
    })
}

fn misplaced_description(entries: &[Entry]) -> Problem {
    let elsewhere = entries.iter().find(|entry| entry.name.to_lowercase().ends_with(&DESCRIPTION.to_lowercase()));
    Problem::NoDescription(
        elsewhere.map_or(String::new(), |entry| {
            format!(", but is `{}`; zip the folder's contents, not the folder", entry.name)
        }),
    )
}
