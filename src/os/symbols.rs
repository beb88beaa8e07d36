//! What a library's file tells about what its code needs, and the state that it keeps.

use std::path::Path;

use object::elf::{SHF_WRITE, STB_GNU_UNIQUE};
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolFlags};

/// Those of `functions` that a library imports, and the C++ statics that the loader would share between copies of it.
pub fn process_wide_symbols(path: &Path, functions: &[&str]) -> Vec<String> {
    /// The standard library's own statics are constants, and the same for everybody.
    const STANDARD: [&str; 6] = ["_ZSt", "_ZNSt", "_ZZNSt", "_ZZNKSt", "_ZGVNSt", "_ZGVZNKSt"];
    let find = |library: &object::File| {
        let imported = library.imports().ok()?.flatten().filter_map(|import| import.name().into_name());
        // macOS puts an underscore before every name.
        let is_named =
            |name: &[u8], function: &str| matches!(name.strip_suffix(function.as_bytes()), Some([] | [b'_']));
        let called = imported.filter_map(|name| functions.iter().copied().find(|function| is_named(name, function)));
        let unique = library.dynamic_symbols().filter(
            |symbol| matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.st_bind() == STB_GNU_UNIQUE),
        );
        let statics = unique.filter_map(|symbol| symbol.name().ok());
        let statics = statics.filter(|name| !STANDARD.iter().any(|standard| name.starts_with(standard)));
        Some(called.map(String::from).chain(statics.map(String::from)).collect())
    };
    with_library(path, find).unwrap_or_default()
}

/// Whether a library exports a name that ends like this, with or without a prefix.
pub fn exports_ending_in(path: &Path, ending: &str) -> bool {
    let find = |library: &object::File| {
        let mut exports = library.exports().ok()?.flatten();
        exports
            .any(|export| export.name().into_name().is_some_and(|name| name.ends_with(ending.as_bytes())))
            .then_some(())
    };
    with_library(path, find).is_some()
}

/// Whether an ELF library provably has no variable of its own: nothing to write to but the loader's tables.
pub fn has_no_globals(path: &Path) -> bool {
    const LOADERS: [&str; 6] = [".init_array", ".fini_array", ".dynamic", ".got", ".got.plt", ".data.rel.ro"];
    let check = |library: &object::File| {
        library.symbol_table()?;
        for section in library.sections() {
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else { return None };
            if sh_flags.0 & SHF_WRITE.0 == 0 || LOADERS.contains(&section.name().ok()?) {
                continue;
            }
            // The C runtime's start-up code has one word of data and one flag, and a small variable would fit beside it.
            let inside = || library.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
            let is_runtimes = |symbol: object::Symbol| {
                symbol.size() == 0 || symbol.name().is_ok_and(|name| name.starts_with("completed."))
            };
            // Seeing the runtime's own flag shows that local symbols were not stripped.
            let is_listed = section.name().ok()? == ".data" || inside().any(|symbol| symbol.size() == 1);
            (section.size() <= 8 && is_listed && inside().all(is_runtimes)).then_some(())?;
        }
        Some(())
    };
    with_library(path, check).is_some()
}

/// The names of the libraries without which this one does not load.
pub fn imported_libraries(path: &Path) -> Vec<String> {
    let names = |library: &object::File| {
        let is_needed = |import: &object::ImportLibrary| {
            !matches!(import.flags(), object::ImportLibraryFlags::Pe { delay: true, .. })
        };
        let needed = library.import_libraries().ok()?.flatten().filter(is_needed);
        Some(needed.map(|import| String::from_utf8_lossy(import.name()).into_owned()).collect())
    };
    with_library(path, names).unwrap_or_default()
}

pub fn imports_any(path: &Path, is_it: fn(&[u8]) -> bool) -> bool {
    let find = |library: &object::File| {
        Some(library.imports().ok()?.flatten().any(|import| import.name().into_name().is_some_and(is_it)))
    };
    with_library(path, find).unwrap_or_default()
}

fn with_library<T>(path: &Path, read: impl FnOnce(&object::File) -> Option<T>) -> Option<T> {
    // SAFETY: the file is in a folder of our own, and nothing writes to it before its library is loaded.
    let bytes = unsafe { memmap2::Mmap::map(&std::fs::File::open(path).ok()?) }.ok()?;
    read(&object::File::parse(&*bytes).ok()?)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn any_variable_rules_out_sharing() {
        let folder = tempfile::tempdir().unwrap();
        for (source, flag, expected) in [
            ("static const int k[] = {1, 2}; int f(int i) { return k[i]; }", "-O2", true),
            ("static char flag; int f(void) { return flag++; }", "-O2", false),
            ("static char flag; int f(void) { return flag++; }", "-s", false),
            ("static char flag; int f(void) { return flag++; }", "-Wl,-x", false),
            ("int count = 3; int f(void) { return count++; }", "-O2", false),
            ("static __thread int n; int f(void) { return n++; }", "-O2", false),
        ] {
            std::fs::write(folder.path().join("a.c"), source).unwrap();
            let mut compile = std::process::Command::new("cc");
            assert!(
                compile
                    .args(["-shared", "-fPIC", flag, "a.c", "-o", "a.so"])
                    .current_dir(&folder)
                    .status()
                    .unwrap()
                    .success()
            );
            assert_eq!(has_no_globals(&folder.path().join("a.so")), expected, "{source} with {flag}");
        }
    }
}
