//! Loading an FMU's library.

use std::error::Error;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;

use super::float_mode::FloatMode;
use super::paths::file_name;
use super::{python, symbols};

/// A shared library, with the neighbours that had to be loaded for it. Dropping it unloads none of them.
pub struct Library(ManuallyDrop<Vec<libloading::Library>>);

/// The loader's own text, with a hint where one is known.
pub struct LoadError {
    pub text: String,
    /// No library at all could be loaded from that folder, or there is no Python.
    pub is_machine_fault: bool,
}

impl Library {
    /// Loads the library, which runs its initialisers.
    ///
    /// A floating-point mode that they set is undone: it would reach only whichever instance first loads a shared file.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let (mode, mut neighbours) = (FloatMode::current(), Vec::new());
        let main = open_with_needs(path, &mut neighbours, 0);
        mode.restore();
        Ok(Self(ManuallyDrop::new([main?].into_iter().chain(neighbours).collect())))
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

impl LoadError {
    fn without_python(cause: String) -> Self {
        let text = format!("it needs Python, but {cause}; install that, or name another Python in ADIOSS_PYTHON");
        Self { text, is_machine_fault: true }
    }

    /// `absent` are the libraries that it imports, and that are neither installed nor beside it.
    fn new(path: &Path, error: &libloading::Error, absent: &[String]) -> Self {
        let text = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        let is_machine_fault = cannot_execute(path);
        // The loader may have found some on a path that the library gives. That of Windows names none.
        let text = match absent.iter().find(|name| cfg!(windows) || text.contains(*name)) {
            Some(name) => format!("it needs the library {name}; install that, or ask the supplier to bundle it"),
            None if is_machine_fault => {
                format!("{text}; if TMPDIR is mounted `noexec`, set it to a folder where programs may run")
            }
            None if text.contains("executable stack") => {
                format!("{text}; set GLIBC_TUNABLES=glibc.rtld.execstack=2, or ask the supplier for a newer export")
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

/// Many FMUs bundle a library but do not tell the loader to look beside them, and some expect Python in the process.
/// Loading those first has the same effect. They go into `loaded`.
fn open_with_needs(
    path: &Path,
    loaded: &mut Vec<libloading::Library>,
    depth: usize,
) -> Result<libloading::Library, LoadError> {
    const MAX_DEPTH: usize = 16;
    if let Ok(library) = open(path) {
        return Ok(library);
    }
    let mut absent = Vec::new();
    for import in symbols::imported_libraries(path) {
        let name = file_name(Path::new(&import));
        let neighbour = Some(path.with_file_name(&name)).filter(|file| file.is_file() && depth < MAX_DEPTH);
        // Windows looks beside the library first.
        let is_tried = !cfg!(windows) || neighbour.is_none();
        // SAFETY: the FMU has asked for this library.
        let installed = is_tried.then(|| unsafe { libloading::Library::new(&import) }.ok()).flatten();
        match (installed, neighbour) {
            (Some(library), _) => loaded.insert(0, library),
            (None, Some(neighbour)) => {
                let library = open_with_needs(&neighbour, loaded, depth + 1)?;
                loaded.insert(0, library);
            }
            (None, None) => absent.push(name),
        }
    }
    let mut opened = open(path);
    if opened.is_err() && symbols::imports_any(path, python::provides) {
        loaded.extend(python::load(open_for_all).map_err(LoadError::without_python)?);
        opened = open(path);
    }
    opened.map_err(|error| LoadError::new(path, &error, &absent))
}

/// Loads a library whose symbols then serve all that are loaded later.
#[cfg(unix)]
fn open_for_all(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

    // SAFETY: callers name only libraries that are installed on the machine for this use.
    unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL).map(Into::into) }
}

/// Windows knows every loaded library by its name.
#[cfg(windows)]
fn open_for_all(path: &Path) -> Result<libloading::Library, libloading::Error> {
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
