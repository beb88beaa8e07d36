//! Runs GCC or Clang on a recipe, never through a shell.

use std::env::consts::OS;
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;
use rayon::prelude::*;

use super::recipe::{Recipe, is_c};
use super::{CompileError, unwritable};
use crate::escape::printable_lines;
use crate::os::{platform, symbols};

/// An FMU need not ship the standard's headers. One file of ours stands for the three of each version.
const HEADERS: [(&str, &str, [&str; 3]); 2] = [
    ("adioss_fmi2.h", include_str!("fmi2.h"), ["fmi2Functions.h", "fmi2FunctionTypes.h", "fmi2TypesPlatform.h"]),
    ("adioss_fmi3.h", include_str!("fmi3.h"), ["fmi3Functions.h", "fmi3FunctionTypes.h", "fmi3PlatformTypes.h"]),
];
/// Results must not depend on whether the processor fuses operations. Generated code often breaks the rules on aliasing,
/// and defines a global in several files.
const FLAGS: [&str; 6] = ["-O2", "-fPIC", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-fcommon"];
/// Beside the unpacked FMU. All paths are relative, so that no temporary name gets into the library.
const BUILD: &str = "../build";
const SHOWN_LINES: usize = 20;

pub struct Compiler {
    c: Program,
    cpp: Program,
    /// The user's own options.
    pub(super) flags: Vec<String>,
}

struct Program {
    variable: &'static str,
    /// Its name, and any arguments that belong to it, as in `zig cc`.
    words: Vec<String>,
}

impl Program {
    fn named_by(variable: &'static str, default: &str) -> Self {
        let named = std::env::var(variable).ok().filter(|name| !name.trim().is_empty()).unwrap_or(default.into());
        let mut words: Vec<String> = if Path::new(&named).is_file() {
            vec![named]
        } else {
            named.split_whitespace().map(String::from).collect()
        };
        // It is started in another folder.
        if Path::new(&words[0]).components().count() > 1
            && let Ok(path) = std::path::absolute(&words[0])
        {
            words[0] = path.to_string_lossy().into_owned();
        }
        Self { variable, words }
    }

    /// `what` says what has gone wrong if it fails.
    fn run(&self, folder: &Path, arguments: &[String], what: &str) -> Result<(), CompileError> {
        let (program, variable) = (self.words[0].clone(), self.variable);
        let mut command = Command::new(&program);
        command.args(&self.words[1..]).args(arguments).current_dir(folder).stdin(Stdio::null());
        let ended = command.output().map_err(|error| CompileError::NoCompiler { program, variable, error })?;
        if ended.status.success() {
            return Ok(());
        }
        let (said, status) = ([ended.stderr, ended.stdout].concat(), ended.status.to_string());
        let said = String::from_utf8_lossy(&said);
        let lines = said.lines().take(SHOWN_LINES).chain([status.as_str()]).map(|line| format!("  {line}")).join("\n");
        Err(CompileError::Build { what: what.into(), output: printable_lines(&lines) })
    }
}

impl Compiler {
    /// From `CC`, `CXX` and `CFLAGS`.
    pub fn from_environment() -> Self {
        let flags = std::env::var("CFLAGS").unwrap_or_default().split_whitespace().map(String::from).collect();
        let (c, cpp) = if cfg!(windows) { ("gcc", "g++") } else { ("cc", "c++") };
        Self { c: Program::named_by("CC", c), cpp: Program::named_by("CXX", cpp), flags }
    }

    /// The library's bytes. `binaries` is this machine's folder in the unpacked FMU.
    pub(super) fn build(&self, recipe: &Recipe, unpacked: &Path, binaries: &str) -> Result<Vec<u8>, CompileError> {
        let build = unpacked.join(BUILD);
        write_headers(&build).map_err(unwritable(&build))?;
        let object = |index: usize| format!("{BUILD}/{index}.o");
        let failure = recipe.files.par_iter().enumerate().find_map_first(|(index, (file, options))| {
            let mut arguments: Vec<String> = FLAGS.map(String::from).into();
            // C23, the default of newer compilers, rejects the declarations of older code.
            arguments.extend(is_c(file).then(|| "-std=gnu11".into()));
            arguments.extend(options.iter().chain(&self.flags).cloned());
            arguments.extend(["-idirafter", BUILD, "-c", &format!("./{file}"), "-o", &object(index)].map(String::from));
            self.c.run(unpacked, &arguments, &format!("`{file}` does not compile")).err()
        });
        failure.map_or(Ok(()), Err)?;
        let library = format!("{BUILD}/{}{}", recipe.identifier, platform::LIBRARY_SUFFIX);
        let mut arguments: Vec<String> = ["-shared", "-o", &library].map(String::from).into();
        arguments.extend((0..recipe.files.len()).map(object));
        if !recipe.libraries.is_empty() {
            arguments.push(format!("-L./{binaries}"));
            arguments.extend(recipe.libraries.iter().map(|name| format!("-l{name}")));
        }
        arguments.extend(self.flags.iter().cloned().chain(link_flags().iter().map(|flag| (*flag).into())));
        let linker = if recipe.files.iter().all(|(file, _)| is_c(file)) { &self.c } else { &self.cpp };
        linker.run(unpacked, &arguments, "its sources do not link")?;
        let library = unpacked.join(library);
        if !symbols::exports_ending_in(&library, recipe.needed) {
            return Err(CompileError::Incomplete(recipe.needed));
        }
        std::fs::read(&library).map_err(unwritable(&library))
    }
}

/// A missing function fails the build and not a run, and the FMU's own functions win over namesakes in the C library.
fn link_flags() -> &'static [&'static str] {
    match OS {
        "windows" => &["-static", "-Wl,--no-insert-timestamp"],
        "macos" => &["-Wl,-rpath,@loader_path"],
        _ => &["-Wl,--no-undefined,-Bsymbolic,-rpath,$ORIGIN", "-pthread", "-lm", "-ldl"],
    }
}

fn write_headers(folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for (own, text, names) in HEADERS {
        std::fs::write(folder.join(own), text)?;
        names.iter().try_for_each(|name| std::fs::write(folder.join(name), format!("#include \"{own}\"\n")))?;
    }
    Ok(())
}
