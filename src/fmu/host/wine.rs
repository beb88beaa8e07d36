//! Runs an FMU that has only a Windows binary, by way of `wine adioss.exe host`.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::process::Command;

/// The folders under `binaries` that `adioss.exe` loads from.
const PLATFORMS: [&str; 2] = ["win64", "x86_64-windows"];
const PROGRAM: &str = "adioss.exe";
/// Unless the user has set them. Wine would otherwise offer downloads, add menu entries, and wait in its debugger.
const DEFAULTS: [(&str, &str); 2] =
    [("WINEDEBUG", "-all"), ("WINEDLLOVERRIDES", "mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=")];

/// Whether Wine can run a binary for one of these platforms here.
pub fn runs(platforms: &[&str]) -> bool {
    OS != "windows" && ARCH == "x86_64" && platforms.iter().any(|platform| PLATFORMS.contains(platform))
}

/// The command that starts the host, or else what has to be done first.
pub fn command() -> Result<Command, String> {
    let on_path = || std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect::<Vec<_>>());
    let find = |folders: Vec<PathBuf>, name: &str| {
        folders.iter().filter_map(|folder| std::path::absolute(folder.join(name)).ok()).find(|file| file.is_file())
    };
    let own = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    let on_path = on_path().unwrap_or_default();
    let program = find(own.into_iter().chain(on_path.clone()).collect(), PROGRAM);
    let put = format!("put {PROGRAM} of version {} beside adioss or on the PATH", env!("CARGO_PKG_VERSION"));
    match (find(on_path, "wine"), program) {
        (Some(wine), Some(program)) => {
            let mut command = Command::new(wine);
            command.envs(DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
            command.arg(program).arg("host");
            Ok(command)
        }
        (Some(_), None) => Err(put),
        (None, Some(_)) => Err("install Wine".into()),
        (None, None) => Err(format!("install Wine and {put}")),
    }
}
