//! Finds out which files make an FMU's library, and with which options.
//!
//! All of it is a stranger's text that ends on a command line, so each part is checked to be only what it claims.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use roxmltree::Node;

use super::CompileError;
use crate::fmu::archive::resolve;
use crate::fmu::error::DESCRIPTION;
use crate::fmu::file::is_compiled;
use crate::fmu::xml::{self, children, listed, truth};
use crate::fmu::{Fmu, Standard};
use crate::os::paths::has_extension;
use crate::os::platform;
use crate::table::decode_text;

const SOURCES: &str = "sources";
const BUILD_DESCRIPTION: &str = "sources/buildDescription.xml";
/// By convention, it includes all the other files.
const ALL: &str = "sources/all.c";
/// Overture lists its definitions there.
const DEFINITIONS: &str = "sources/defines.def";
/// These keep the standard's names for the functions, which is what a shared library needs.
const NO_PREFIX: [&str; 3] = ["FMI2_OVERRIDE_FUNCTION_PREFIX", "FMI3_OVERRIDE_FUNCTION_PREFIX", "DISABLE_PREFIX"];
/// OpenModelica has these only in its own build scripts.
const OPEN_MODELICA: [&str; 4] = ["OMC_MINIMAL_RUNTIME", "OMC_FMI_RUNTIME", "CMINPACK_NO_DLL", "OM_HAVE_PTHREADS"];

pub struct Recipe {
    /// A function without which the library is of no use.
    pub needed: &'static str,
    pub identifier: String,
    /// Each by its name in the archive, with its options.
    pub files: Vec<(String, Vec<String>)>,
    pub libraries: Vec<String>,
}

pub fn is_c(file: &str) -> bool {
    has_extension(Path::new(file), &["c"])
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl Recipe {
    /// `trusted` are the options that the user has given, which a description may then ask for too.
    pub fn read(fmu: &Fmu, identifier: &str, trusted: &[String]) -> Result<Self, CompileError> {
        let reader = Reader { fmu, trusted, file: DESCRIPTION };
        if identifier.is_empty() || identifier.contains(['/', '\\']) || !platform::is_plain_name(identifier) {
            return Err(reader.invalid(None, format!("the model identifier {identifier:?} cannot name a library")));
        }
        let steps = fmu.description.co_simulation.as_ref().is_some_and(|it| it.identifier == identifier);
        let needed = match (fmu.description.standard, steps) {
            (Standard::Fmi3, true) => "fmi3DoStep",
            (Standard::Fmi3, false) => "fmi3SetTime",
            (_, true) => "fmi2DoStep",
            (_, false) => "fmi2SetTime",
        };
        let mut recipe = Self { needed, identifier: identifier.into(), files: Vec::new(), libraries: Vec::new() };
        if fmu.sources().contains(&BUILD_DESCRIPTION) {
            Reader { file: BUILD_DESCRIPTION, ..reader }
                .parse(|reader, root| reader.configuration(root, &mut recipe))?;
        } else {
            reader.parse(|reader, root| reader.source_files(root, &mut recipe))?;
        }
        if recipe.files.is_empty() {
            recipe.files = unlisted(fmu)?.into_iter().map(|file| (file, Vec::new())).collect();
        }
        recipe.files = recipe.files.into_iter().unique().collect();
        let mut common = reader.common_options()?;
        // Sources that follow the FMU SDK have their Co-Simulation functions only with this.
        common.extend(steps.then(|| "-DFMI_COSIMULATION".into()));
        for (file, options) in &mut recipe.files {
            // GCC hands a file's bare name on to its own programs, which read `@name` as a file of options.
            if file.contains("/@") || file.contains("/-") {
                return Err(reader.invalid(None, format!("the name {file:?} would be read as a compiler option")));
            }
            options.extend(common.iter().cloned());
        }
        if recipe.files.is_empty() { Err(CompileError::NoSources) } else { Ok(recipe) }
    }
}

/// Without a list: `all.c`, or else every C file that no other includes.
fn unlisted(fmu: &Fmu) -> Result<Vec<String>, CompileError> {
    if fmu.sources().contains(&ALL) {
        return Ok(vec![ALL.into()]);
    }
    let (mut archive, mut included) = (fmu.archive()?, HashSet::new());
    let base_name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
    for file in fmu.sources().filter(|file| is_compiled(file)) {
        let text = decode_text(archive.read(file, xml::MAX_BYTES)?);
        let includes = text.lines().filter_map(|line| line.trim().strip_prefix('#')?.trim().strip_prefix("include"));
        included.extend(includes.filter_map(|rest| rest.split(['"', '<', '>']).nth(1)).map(base_name));
    }
    Ok(fmu
        .sources()
        .filter(|file| is_compiled(file) && !included.contains(&base_name(file)))
        .map(String::from)
        .collect())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    fmu: &'a Fmu,
    trusted: &'a [String],
    /// The file of the archive that is being read.
    file: &'static str,
}

impl Reader<'_> {
    fn parse(self, read: impl FnOnce(Self, Node) -> Result<(), CompileError>) -> Result<(), CompileError> {
        let text = xml::decode(&self.fmu.file(self.file, xml::MAX_BYTES)?);
        read(self, xml::parse(&text).map_err(|error| self.invalid(None, error.to_string()))?.root_element())
    }

    /// FMI 2's list, of the interfaces with the recipe's identifier.
    fn source_files(self, root: Node, recipe: &mut Recipe) -> Result<(), CompileError> {
        let own = root.children().filter(|node| node.attribute("modelIdentifier") == Some(&recipe.identifier));
        for file in own.flat_map(|interface| listed(interface, "SourceFiles", "File")).collect_vec() {
            recipe.files.extend(self.source(file)?.map(|file| (file, Vec::new())));
        }
        Ok(())
    }

    /// Takes the configuration for this machine, or else the one for all, and of those the one for the identifier.
    fn configuration(self, root: Node, recipe: &mut Recipe) -> Result<(), CompileError> {
        let (here, all) = (self.fmu.folders(), children(root, "BuildConfiguration").collect_vec());
        let is_named = |node: &Node| node.attribute("modelIdentifier") == Some(&recipe.identifier);
        // An export that was renamed has only the old identifier here.
        let (is_renamed, platform) =
            (!all.iter().any(is_named), |node: &Node| node.attribute("platform").map(String::from));
        let own = || all.iter().copied().filter(|node| is_renamed || is_named(node));
        let fits = |node: &Node| platform(node).is_none_or(|name| here.contains(&name));
        let Some(chosen) = own().filter(fits).min_by_key(|node| platform(node).is_none()) else {
            return Err(self.invalid(Some(root), format!("it has no build configuration for {}", platform::tuple())));
        };
        for set in children(chosen, "SourceFileSet") {
            let options = self.options(set)?;
            for file in children(set, "SourceFile") {
                recipe.files.extend(self.source(file)?.map(|file| (file, options.clone())));
            }
        }
        for library in children(chosen, "Library") {
            let name = library.attribute("name").unwrap_or_default();
            if !is_identifier(&name.replace(['.', '+', '-'], "_")) || name.starts_with(['-', '.']) {
                return Err(self.invalid(Some(library), format!("{name:?} is no name of a library")));
            }
            recipe.libraries.push(name.into());
        }
        Ok(())
    }

    fn options(self, set: Node) -> Result<Vec<String>, CompileError> {
        let mut options = Vec::new();
        for option in set.attribute("compilerOptions").unwrap_or_default().split_whitespace() {
            if !is_harmless(option) && !self.trusted.iter().any(|trusted| trusted == option) {
                return Err(CompileError::Option {
                    place: self.place(Some(set)),
                    option: option.escape_debug().to_string(),
                });
            }
            options.push(option.to_owned());
        }
        let is_needed = |node: &Node| node.attribute("optional").and_then(truth) != Some(true);
        for node in children(set, "PreprocessorDefinition").filter(is_needed) {
            options.push(self.definition(
                Some(node),
                node.attribute("name").unwrap_or_default(),
                node.attribute("value"),
            )?);
        }
        for folder in children(set, "IncludeDirectory") {
            options.push(format!("-I./{}", self.path(folder)?));
        }
        Ok(options)
    }

    /// What descriptions leave out: the exporter's own definitions, and the folders of the headers.
    fn common_options(self) -> Result<Vec<String>, CompileError> {
        let is_open_modelica =
            self.fmu.description.exporter.as_ref().is_some_and(|tool| tool.starts_with("OpenModelica"));
        let names = NO_PREFIX.iter().chain(OPEN_MODELICA.iter().filter(|_| is_open_modelica));
        let mut options = names.map(|name| format!("-D{name}")).chain([format!("-I./{SOURCES}")]).collect_vec();
        if self.fmu.sources().contains(&DEFINITIONS) {
            for word in decode_text(self.fmu.file(DEFINITIONS, xml::MAX_BYTES)?).split_whitespace() {
                let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
                options.push(Self { file: DEFINITIONS, ..self }.definition(None, name, value)?);
            }
        }
        let folders =
            self.fmu.sources().filter(|file| file.ends_with(".h")).filter_map(|file| Some(file.rsplit_once('/')?.0));
        // After the system's folders, so that a header for another system hides none of them.
        let folders = folders.unique().sorted_by_key(|folder| folder.matches('/').count());
        options.extend(folders.flat_map(|folder| ["-idirafter".into(), format!("./{folder}")]));
        Ok(options)
    }

    fn definition(self, node: Option<Node>, name: &str, value: Option<&str>) -> Result<String, CompileError> {
        let definition = value.map_or(name.to_owned(), |value| format!("{name}={value}"));
        match is_identifier(name) && !definition.contains(char::is_control) {
            true => Ok(format!("-D{definition}")),
            false => Err(self.invalid(node, format!("{definition:?} is no definition of a macro"))),
        }
    }

    /// `None` for a header, which some exporters list too.
    fn source(self, node: Node) -> Result<Option<String>, CompileError> {
        let path = self.path(node)?;
        if !is_compiled(&path) {
            return Ok(None);
        }
        match self.fmu.entries.binary_search_by(|entry| entry.name.cmp(&path)) {
            Ok(_) => Ok(Some(path)),
            Err(_) => Err(self.invalid(Some(node), format!("it lists {path:?}, which the archive does not hold"))),
        }
    }

    /// The place in the archive that an element's `name` points at.
    fn path(self, node: Node) -> Result<String, CompileError> {
        let name = node.attribute("name").unwrap_or_default();
        let inside = resolve(SOURCES, name).filter(|_| !name.starts_with(['/', '\\']) && !name.contains(':'));
        inside.ok_or_else(|| self.invalid(Some(node), format!("{name:?} points outside the archive")))
    }

    fn place(self, node: Option<Node>) -> String {
        let line = |node: Node| node.document().text_pos_at(node.range().start).row;
        node.map_or(self.file.into(), |node| format!("{}, line {}", self.file, line(node)))
    }

    fn invalid(self, node: Option<Node>, reason: String) -> CompileError {
        CompileError::Description { place: self.place(node), reason }
    }
}

/// Whether an option only chooses the language, the optimisation, the warnings or a macro.
fn is_harmless(option: &str) -> bool {
    const PLAIN: [&str; 10] = ["-O0", "-O1", "-O2", "-O3", "-Os", "-g", "-w", "-fPIC", "-pthread", "-pedantic"];
    let goes_on =
        |start: &str| option.strip_prefix(start).is_some_and(|rest| is_identifier(&rest.replace(['-', '+'], "_")));
    let is_macro = option.strip_prefix("-D").and_then(|rest| rest.split('=').next()).is_some_and(is_identifier);
    PLAIN.contains(&option) || is_macro || ["-std=", "-W"].into_iter().any(goes_on)
}
