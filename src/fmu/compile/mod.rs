//! Builds an FMU's sources into a library for this machine. Nothing else starts a compiler.

mod compiler;
mod recipe;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

pub use compiler::Compiler;

use super::archive::{ArchiveError, packing};
use super::{Fmu, Problem, Standard};
use crate::os::files::{self, Draft};
use crate::os::platform;
use recipe::Recipe;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error(transparent)]
    Fmu(#[from] Problem),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error("only the sources of FMI 2 and 3 can be built; ask the supplier for a binary")]
    Fmi1,
    #[error("it offers neither Co-Simulation nor Model Exchange; ask the supplier for such an export")]
    NoInterface,
    #[error("it has no C sources; ask the supplier for an export with sources, or with a binary for this machine")]
    NoSources,
    #[error("it would be overwritten; give `-o` another name")]
    SameFile,
    /// `place` is a file of the archive, with a line if there is one.
    #[error("{place}: {reason}; ask the supplier for a valid export")]
    Description { place: String, reason: String },
    #[error(
        "{place}: the compiler option `{option}` is not passed on, since options can run programs and write files; if you trust it, put it into CFLAGS"
    )]
    Option { place: String, option: String },
    #[error("the compiler `{program}` cannot be started: {error}; install GCC or Clang, or name one in {variable}")]
    NoCompiler { program: String, variable: &'static str, error: io::Error },
    #[error("{what}; give what is missing in CFLAGS, or send this to the supplier:\n{output}")]
    Build { what: String, output: String },
    #[error("its sources build, but define no {0}; ask the supplier for an export with all sources")]
    Incomplete(&'static str),
    #[error("cannot write {}: {error}", path.display())]
    Write { path: PathBuf, error: io::Error },
}

fn unwritable<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> CompileError {
    move |error| CompileError::Write { path: path.to_owned(), error: error.into() }
}

/// Writes a copy of the FMU with libraries for this machine, and gives their names in it.
pub fn compile(fmu: &Fmu, compiler: &Compiler, output: &Path) -> Result<Vec<String>, CompileError> {
    if fmu.description.standard == Standard::Fmi1 {
        return Err(CompileError::Fmi1);
    }
    if output.canonicalize().is_ok_and(|output| fmu.path.canonicalize().is_ok_and(|input| input == output)) {
        return Err(CompileError::SameFile);
    }
    let identifiers = fmu.interfaces().into_iter().filter_map(|it| Some(&fmu.description.capabilities(it)?.identifier));
    let recipes = identifiers.unique().map(|identifier| Recipe::read(fmu, identifier, &compiler.flags));
    let recipes: Vec<Recipe> = recipes.try_collect()?;
    if recipes.is_empty() {
        return Err(CompileError::NoInterface);
    }
    let (file, draft) = Draft::create(output).map_err(unwritable(output))?;
    let scratch = files::private_folder(tempfile::Builder::new().prefix("adioss-compile-"));
    let scratch = scratch.map_err(unwritable(&std::env::temp_dir()))?;
    let (folder, unpacked) = (format!("binaries/{}", fmu.folders().swap_remove(0)), scratch.path().join("fmu"));
    fmu.archive()?.unpack(&unpacked, |name| !name.starts_with("documentation/"))?;
    let name = |recipe: &Recipe| format!("{folder}/{}{}", recipe.identifier, platform::LIBRARY_SUFFIX);
    let names: Vec<String> = recipes.iter().map(name).collect();
    let mut zip = zip::ZipWriter::new(BufWriter::new(file));
    for (recipe, name) in recipes.iter().zip(&names) {
        let library = compiler.build(recipe, &unpacked, &folder)?;
        zip.start_file(name, packing(library.len() as u64, true)).map_err(unwritable(output))?;
        zip.write_all(&library).map_err(unwritable(output))?;
    }
    fmu.archive()?.repack(&mut zip, |name| !names.iter().any(|own| own == name))?;
    zip.finish().map_err(unwritable(output))?.flush().map_err(unwritable(output))?;
    draft.commit().map_err(unwritable(output))?;
    Ok(names)
}
