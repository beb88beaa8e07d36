//! Loading an FMU's library.

use std::error::Error;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;

use super::float_mode::FloatMode;
use super::python;

/// A shared library, with the neighbours that had to be loaded for it. Dropping it unloads none of them.
pub struct Library(ManuallyDrop<Vec<libloading::Library>>);

/// The loader's own text, with a hint where one is known.
pub struct LoadError {
    pub text: String,
    /// No library at all could be loaded from that folder, or there is no Python.
    pub is_machine_fault: bool,
}

/// Why the system's loader gave up.
struct Refusal {
    text: String,
    /// The name of the library that it could not find.
    missing: Option<String>,
    cannot_execute: bool,
}

impl Library {
    /// Loads the library, which runs its initialisers.
    ///
    /// A floating-point mode that they set is undone: it would reach only whichever instance first loads a shared file.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let mode = FloatMode::current();
        let loaded = Self::load_with_neighbours(path);
        mode.restore();
        loaded
    }

    fn load_with_neighbours(path: &Path) -> Result<Self, LoadError> {
        let mut neighbours = Vec::new();
        let main = match open_with_neighbours(path, &mut neighbours, 0) {
            Err(refusal) if refusal.wants_python() => {
                neighbours.extend(python::load().map_err(LoadError::without_python)?);
                open_with_neighbours(path, &mut neighbours, 0)
            }
            other => other,
        }?;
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

impl Refusal {
    fn new(path: &Path, error: &libloading::Error) -> Self {
        let text = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        Self { missing: missing_library(path, &text), cannot_execute: cannot_execute(path), text }
    }

    fn wants_python(&self) -> bool {
        let symbol = self.text.split_once("undefined symbol: ").map(|(_, symbol)| symbol);
        self.missing.as_deref().or(symbol).is_some_and(python::provides)
    }
}

impl LoadError {
    fn without_python(cause: String) -> Self {
        let text = format!("it needs Python, but {cause}; install that, or name another Python in ADIOSS_PYTHON");
        Self { text, is_machine_fault: true }
    }
}

impl From<Refusal> for LoadError {
    fn from(Refusal { text, missing, cannot_execute: is_machine_fault }: Refusal) -> Self {
        let text = match missing {
            Some(name) => format!("it needs the library {name}; install that, or ask the supplier to bundle it"),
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

/// Whether the file lies where no code may run. Other systems than Linux also refuse for the file's own sake.
fn cannot_execute(path: &Path) -> bool {
    // SAFETY: the mapping is dropped at once, and nothing in it is read or run.
    let refuses = |file| unsafe { memmap2::MmapOptions::new().map_exec(&file) }.is_err();
    cfg!(target_os = "linux") && std::fs::File::open(path).is_ok_and(refuses)
}

/// Many FMUs bundle a library but do not tell the loader to look beside them. Loading it first has the same effect.
fn open_with_neighbours(
    path: &Path,
    loaded: &mut Vec<libloading::Library>,
    depth: usize,
) -> Result<libloading::Library, Refusal> {
    const MAX_DEPTH: usize = 16;
    let mut tried = Vec::new();
    loop {
        let refusal = match open(path) {
            Ok(library) => return Ok(library),
            Err(error) => Refusal::new(path, &error),
        };
        match refusal.missing.as_ref().map(|name| path.with_file_name(name)) {
            Some(neighbour) if neighbour.is_file() && !tried.contains(&neighbour) && depth < MAX_DEPTH => {
                let library = open_with_neighbours(&neighbour, loaded, depth + 1)?;
                loaded.insert(0, library);
                tried.push(neighbour);
            }
            _ => return Err(refusal),
        }
    }
}

#[cfg(unix)]
fn missing_library(_: &Path, text: &str) -> Option<String> {
    let on_macos = || text.split_once("Library not loaded: ")?.1.lines().next();
    let path = text.split_once(": cannot open shared object file").map(|(path, _)| path).or_else(on_macos)?;
    path.rsplit('/').next().map(String::from)
}

/// Windows does not tell, so this is the first import that cannot be loaded, from beside the library or by its name.
#[cfg(windows)]
fn missing_library(path: &Path, _: &str) -> Option<String> {
    let is_missing = |name: &String| {
        let neighbour = path.with_file_name(name);
        // SAFETY: the FMU has asked for this library. It stays loaded, as it would with the FMU.
        let by_name = || unsafe { libloading::Library::new(name) };
        if neighbour.is_file() { open(&neighbour) } else { by_name() }.map(std::mem::forget).is_err()
    };
    super::symbols::imported_libraries(path).into_iter().find(is_missing)
}

/// Loads a library whose symbols then serve all that are loaded later.
#[cfg(unix)]
pub(super) fn open_for_all(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

    // SAFETY: callers name only libraries that are installed on the machine for this use.
    unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL).map(Into::into) }
}

/// Windows knows every loaded library by its name.
#[cfg(windows)]
pub(super) fn open_for_all(path: &Path) -> Result<libloading::Library, libloading::Error> {
    open(path)
}

#[cfg(unix)]
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

    // One FMU in seven calls the maths library without linking it.
    static MATHS: std::sync::OnceLock<Option<libloading::Library>> = std::sync::OnceLock::new();
    MATHS.get_or_init(|| open_for_all(Path::new("libm.so.6")).ok());
    // SAFETY: to run the FMU's own code is what the user asked for.
    unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL).map(Into::into) }
}

#[cfg(windows)]
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};

    // The flag makes the loader look beside the library, but only for a path with backslashes.
    let path: std::path::PathBuf = path.components().collect();
    // SAFETY: to run the FMU's own code is what the user asked for.
    unsafe { Library::load_with_flags(&path, LOAD_WITH_ALTERED_SEARCH_PATH).map(Into::into) }
}
