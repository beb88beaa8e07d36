//! Loading an FMU's library.

use std::error::Error;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;

/// A shared library, with the neighbours that had to be loaded for it. Dropping it unloads none of them.
pub struct Library(ManuallyDrop<Vec<libloading::Library>>);

/// The loader's own text, with a hint where one is known.
pub struct LoadError {
    pub text: String,
    /// No library at all could be loaded from that folder.
    pub is_machine_fault: bool,
}

/// What the loaders of Linux and macOS say of a folder in which nothing may run.
const CANNOT_EXECUTE: [&str; 2] = ["failed to map segment", "mmap() error"];

impl Library {
    /// Loads the library, which runs its initialisers.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let mut neighbours = Vec::new();
        let main = open_with_neighbours(path, &mut neighbours, 0).map_err(LoadError::from)?;
        Ok(Self(ManuallyDrop::new([main].into_iter().chain(neighbours).collect())))
    }

    pub fn address(&self, symbol: &str) -> Option<*mut c_void> {
        // SAFETY: the address is only looked up here, and is given no type.
        let address = unsafe { self.0.first()?.get::<*mut c_void>(symbol) };
        address.ok().map(|address| *address).filter(|address| !address.is_null())
    }

    /// Runs its finalisers and takes its code away, which crashes any thread that is still in there.
    pub fn unload(&mut self) {
        self.0.clear();
    }
}

impl From<String> for LoadError {
    fn from(text: String) -> Self {
        let is_machine_fault = CANNOT_EXECUTE.iter().any(|words| text.contains(words));
        let text = match missing_library(&text) {
            Some(name) => format!("it needs the library {name}; install that, or ask the supplier to bundle it"),
            None if text.contains("undefined symbol: Py") || text.contains("undefined symbol: _Py") => {
                format!(
                    "{text}; it expects Python in the process, so set LD_PRELOAD to the path of your libpython3.X.so"
                )
            }
            None if text.contains("executable stack") => {
                format!("{text}; set GLIBC_TUNABLES=glibc.rtld.execstack=2, or ask the supplier for a newer export")
            }
            None if is_machine_fault => {
                format!("{text}; if TMPDIR is mounted `noexec`, set it to a folder where programs may run")
            }
            None => text,
        };
        Self { text, is_machine_fault }
    }
}

/// Many FMUs bundle a library but do not tell the loader to look beside them. Loading it first has the same effect.
fn open_with_neighbours(
    path: &Path,
    loaded: &mut Vec<libloading::Library>,
    depth: usize,
) -> Result<libloading::Library, String> {
    const MAX_DEPTH: usize = 16;
    let mut tried = Vec::new();
    loop {
        let text = match open(path) {
            Ok(library) => return Ok(library),
            Err(error) => error.source().map_or_else(|| error.to_string(), ToString::to_string),
        };
        match missing_library(&text).map(|name| path.with_file_name(name)) {
            Some(neighbour) if neighbour.is_file() && !tried.contains(&neighbour) && depth < MAX_DEPTH => {
                let library = open_with_neighbours(&neighbour, loaded, depth + 1)?;
                loaded.insert(0, library);
                tried.push(neighbour);
            }
            _ => return Err(text),
        }
    }
}

/// The name of the library that the loader could not find. Windows does not tell.
fn missing_library(text: &str) -> Option<&str> {
    let on_macos = || text.split_once("Library not loaded: ")?.1.lines().next();
    let path = text.split_once(": cannot open shared object file").map(|(path, _)| path).or_else(on_macos)?;
    path.rsplit('/').next()
}

#[cfg(unix)]
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};

    // One FMU in seven calls the maths library without linking it.
    static MATHS: std::sync::OnceLock<Option<Library>> = std::sync::OnceLock::new();
    // SAFETY: the system's maths library is sound to load. To run the FMU's own code is what the user asked for.
    unsafe {
        MATHS.get_or_init(|| Library::open(Some("libm.so.6"), RTLD_LAZY | RTLD_GLOBAL).ok());
        Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL).map(Into::into)
    }
}

#[cfg(windows)]
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};

    // The flag makes the loader look beside the library, but only for a path with backslashes.
    let path: std::path::PathBuf = path.components().collect();
    // SAFETY: to run the FMU's own code is what the user asked for.
    unsafe { Library::load_with_flags(&path, LOAD_WITH_ALTERED_SEARCH_PATH).map(Into::into) }
}
