//! What this machine is called inside an FMU, and what its file system allows.

use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs::File;
use std::io;

pub const LIBRARY_SUFFIX: &str = DLL_SUFFIX;
pub const IS_X86: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));

/// Whether a file's name is that of a shared library, with or without a version after its suffix.
pub fn is_library_name(name: &str) -> bool {
    name.to_lowercase().split('.').skip(1).any(|part| part == &LIBRARY_SUFFIX[1..])
}

/// FMI 3's name for this machine, such as `x86_64-linux`.
pub fn tuple() -> String {
    format!("{ARCH}-{}", if OS == "macos" { "darwin" } else { OS })
}

/// FMI 2's name for this machine, such as `linux64`. It is meant for x86, but Apple's universal binaries use it too.
pub fn short_name() -> Option<String> {
    let system = match (OS, ARCH) {
        ("macos", _) => "darwin",
        ("windows", "x86" | "x86_64") => "win",
        ("linux", "x86" | "x86_64") => "linux",
        _ => return None,
    };
    Some(format!("{system}{}", usize::BITS))
}

/// Whether one part of a path names an ordinary file in its folder, and no drive, stream or device.
pub fn is_plain_name(name: &str) -> bool {
    let is_special_on_windows = || {
        let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
        let is_device = matches!(stem.as_bytes(), b"CON" | b"PRN" | b"AUX" | b"NUL")
            || matches!(stem.as_bytes(), [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']);
        is_device || name.contains(':') || name.trim_end_matches(['.', ' ']).is_empty()
    };
    !(name.contains('\0') || cfg!(windows) && is_special_on_windows())
}

#[cfg(unix)]
pub fn make_executable(file: &File) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    file.set_permissions(std::fs::Permissions::from_mode(0o755))
}

#[cfg(not(unix))]
pub fn make_executable(_: &File) -> io::Result<()> {
    Ok(())
}
