//! Brings Python into the process, for the FMUs that expect it there, as those of PythonFMU do.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const PROGRAM: &str = if cfg!(windows) { "python.exe" } else { "python3" };

/// Prints the interpreter's own path, and those of its shared libraries. On Windows, the second forwards to the first.
const QUESTION: &str = r#"
import json, os, sys, sysconfig
folder, version = sysconfig.get_config_vars("LIBDIR", "LDVERSION")
names = [f"libpython{version}.dylib" if sys.platform == "darwin" else f"libpython{version}.so.1.0"]
if sys.platform == "win32":
    folder, names = sys.base_prefix, ["python%d%d.dll" % sys.version_info[:2], "python3.dll"]
print(json.dumps([sys.executable, [os.path.join(folder, name) for name in names]]))
"#;

/// Whether a symbol is Python's.
pub fn provides(symbol: &[u8]) -> bool {
    [&b"Py"[..], b"_Py", b"__Py"].iter().any(|start| symbol.starts_with(start))
}

/// Loads the libraries of the user's Python, which will then find the packages of that Python's environment.
pub fn load<E>(open_for_all: fn(&Path) -> Result<libloading::Library, E>) -> Result<Vec<libloading::Library>, String> {
    let program = interpreter();
    let answer = Command::new(&program).args(["-c", QUESTION]).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let answer = answer.map_err(|error| format!("{} cannot be started ({error})", program.display()))?;
    let (program, paths): (String, Vec<PathBuf>) =
        serde_json::from_slice(&answer.stdout).map_err(|_| format!("{} is no Python 3", program.display()))?;
    let open = |path: &PathBuf| {
        open_for_all(path).map_err(|_| format!("its shared library {} cannot be loaded", path.display()))
    };
    let libraries = paths.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let library = libraries.first().ok_or_else(|| format!("{program} names no shared library"))?;
    #[cfg(windows)]
    let name: Vec<u16> = program.encode_utf16().chain([0]).collect();
    #[cfg(unix)]
    let name: Vec<u32> = program.chars().map(u32::from).chain([0]).collect();
    // SAFETY: the function is in Python's stable ABI, and takes a `wchar_t` string that must never be freed.
    unsafe {
        let set_name = library.get::<unsafe extern "C" fn(*const c_void)>("Py_SetProgramName");
        set_name.map_err(|error| error.to_string())?(name.leak().as_ptr().cast());
    }
    Ok(libraries)
}

/// The one that the user names, or else the one whose environment `pip` has put adioss into, or else that on the PATH.
fn interpreter() -> PathBuf {
    let beside = || Some(std::env::current_exe().ok()?.with_file_name(PROGRAM)).filter(|program| program.is_file());
    std::env::var_os("ADIOSS_PYTHON").map(PathBuf::from).or_else(beside).unwrap_or_else(|| PROGRAM.into())
}
