//! The parts of a path.

use std::path::Path;

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The folder that holds `path`, in a form that can be opened: `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether `path` is `place` or lies in it, once links are followed. Both must exist.
pub fn is_within(path: &Path, place: &Path) -> bool {
    place.canonicalize().is_ok_and(|place| path.canonicalize().is_ok_and(|path| path.starts_with(place)))
}
