//! The parts of a path.

use std::path::{Component, Path};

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

/// The way from `folder` to `path`, with forward slashes, unless they share no more than the root. Both are canonical.
pub fn relative(path: &Path, folder: &Path) -> Option<String> {
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    path.components().take(shared).find(|part| matches!(part, Component::Normal(_)))?;
    let up = folder.components().skip(shared).map(|_| Some(".."));
    up.chain(path.iter().skip(shared).map(|part| part.to_str()))
        .collect::<Option<Vec<_>>>()
        .map(|parts| parts.join("/"))
}
