//! The files of a system: in a folder or a package, and the references between them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};
use tempfile::TempDir;

use crate::fmu::archive::{Archive, Bytes};
use crate::fmu::{Fmu, FmuError, xml};
use crate::os::paths::has_extension;
use crate::words;

const DEFAULT_SSD: &str = "SystemStructure.ssd";
const MAX_FILES: usize = 10_000;
const MAX_PACKAGES: usize = 64;

/// A located message that ends the import of one part.
pub type Refusal = String;

/// A file on disk, which may have come out of a package.
#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    /// As the user knows it.
    pub shown: String,
    /// The folder of its package, which no reference may leave, and that package's name.
    package: Option<(PathBuf, String)>,
}

pub struct XmlFile {
    pub location: Location,
    text: String,
}

/// A place in an XML file.
#[derive(Clone)]
pub struct XmlPosition {
    file: Rc<XmlFile>,
    offset: usize,
}

impl XmlPosition {
    pub fn of(file: &Rc<XmlFile>, node: Node<'_, '_>) -> Self {
        Self { file: file.clone(), offset: node.range().start }
    }

    pub fn message(&self, message: impl Display) -> Refusal {
        // The parser does not see the white space in front.
        let before = self.offset + self.file.text.len() - self.file.text.trim_start().len();
        let line = 1 + self.file.text.bytes().take(before).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}: {message}", self.file.location.shown)
    }
}

impl XmlFile {
    pub fn document(&self) -> Result<Document<'_>, Refusal> {
        xml::parse(&self.text).map_err(|error| format!("{}: {error}", self.location.shown))
    }

    /// The document, whose root must be a `root` of SSP 1 or 2.
    pub fn parse(&self, root: &str) -> Result<Document<'_>, Refusal> {
        let shown = &self.location.shown;
        let document = self.document()?;
        let top = document.root_element();
        match top.attribute("version") {
            _ if top.tag_name().name() != root => {
                Err(format!("{shown}: it holds no `{root}`, so it is not that kind of SSP file"))
            }
            Some(version) if !matches!(version.split('.').next(), Some("1" | "2")) => {
                Err(format!("{shown}: it is in SSP version `{version}`; export it as SSP 1.0 or 2.0"))
            }
            _ => Ok(document),
        }
    }
}

impl Location {
    pub fn on_disk(path: &Path) -> Self {
        Self { path: path.to_owned(), shown: path.display().to_string(), package: None }
    }

    pub fn is_package(&self) -> bool {
        has_extension(&self.path, &["ssp"])
    }

    /// The file that a relative URI in this one names, without its fragment.
    pub fn resolve(&self, uri: &str) -> Result<Self, String> {
        let relative = relative_path(uri)?;
        let path = self.path.parent().unwrap_or(Path::new("")).join(&relative);
        if !path.is_file() {
            return Err(format!("there is no file `{relative}`; add it, or correct the `source`"));
        }
        let Some((folder, package)) = &self.package else { return Ok(Self::on_disk(&path)) };
        let real = fs::canonicalize(&path).ok().zip(fs::canonicalize(folder).ok());
        let inner = real.and_then(|(path, folder)| Some(path.strip_prefix(folder).ok()?.to_owned()));
        let inner = inner.ok_or_else(|| format!("`{uri}` lies outside the package; put the file into it"))?;
        Ok(Self {
            path: folder.join(&inner),
            shown: format!("{package}: {}", inner.display()),
            package: self.package.clone(),
        })
    }
}

/// What follows the `#` of a URI.
pub fn fragment(uri: &str) -> Option<Cow<'_, str>> {
    let (_, fragment) = uri.split_once('#').filter(|(_, fragment)| !fragment.is_empty())?;
    Some(percent_decode_str(fragment).decode_utf8_lossy())
}

/// The element `tag` with this `id`, anywhere in the document of `node`.
pub fn with_id<'a, 'i>(node: Node<'a, 'i>, tag: &str, id: &str) -> Result<Node<'a, 'i>, String> {
    let found =
        node.document().descendants().find(|own| own.attribute("id") == Some(id) && own.tag_name().name() == tag);
    found.ok_or_else(|| format!("this file has no `{tag}` with the id `{id}`; correct the `source`"))
}

fn relative_path(uri: &str) -> Result<String, String> {
    let path = percent_decode_str(uri.split('#').next().unwrap_or_default()).decode_utf8_lossy().replace('\\', "/");
    if path.starts_with('/') || path.split('/').next().is_some_and(|first| first.contains(':')) {
        return Err(format!("`{uri}` is not a relative path, and nothing is fetched; copy the file into `resources`"));
    }
    Ok(path)
}

/// Loads the files of one system, within the limits.
#[derive(Default)]
pub struct Files {
    pub unpacked: Vec<TempDir>,
    pub notes: Vec<String>,
    files_read: usize,
    fmus: HashMap<PathBuf, Arc<Fmu>>,
}

impl Files {
    /// Opens each file once, however many components run it.
    pub fn fmu(&mut self, path: &Path) -> Result<Arc<Fmu>, FmuError> {
        let fmu = self.fmus.get(path).cloned().map_or_else(|| Fmu::open(path).map(Arc::new), Ok)?;
        Ok(self.fmus.entry(path.to_owned()).or_insert(fmu).clone())
    }

    pub fn load(&mut self, location: Location) -> Result<Rc<XmlFile>, Refusal> {
        let bytes = match location.path.metadata() {
            Ok(file) if file.len() > xml::MAX_BYTES => {
                Err(format!("it is larger than the limit of {} bytes", xml::MAX_BYTES))
            }
            _ => fs::read(&location.path).map_err(|error| error.to_string()),
        };
        self.decode(location, bytes)
    }

    /// A file inside the FMU at `fmu`.
    pub fn load_from_fmu(&mut self, fmu: &Path, uri: &str) -> Result<Rc<XmlFile>, Refusal> {
        let name = relative_path(uri)?;
        let bytes =
            archive(fmu).and_then(|mut archive| archive.read(&name, xml::MAX_BYTES).map_err(|error| error.to_string()));
        self.decode(Location { shown: format!("`{name}` in the component's FMU"), ..Location::on_disk(fmu) }, bytes)
    }

    fn decode(&mut self, location: Location, bytes: Result<Vec<u8>, String>) -> Result<Rc<XmlFile>, Refusal> {
        self.files_read += 1;
        let counted = if self.files_read > MAX_FILES {
            Err(format!("the system refers to more than {MAX_FILES} files"))
        } else {
            bytes
        };
        let bytes = counted.map_err(|cause| format!("{}: {cause}", location.shown))?;
        Ok(Rc::new(XmlFile { location, text: xml::decode(&bytes) }))
    }

    /// The description at `location`, or that of the package there. `variant` names another than its default.
    pub fn description(&mut self, location: Location, variant: Option<&str>) -> Result<Rc<XmlFile>, Refusal> {
        if !location.is_package() {
            return self.load(location);
        }
        let failed = |cause: &dyn Display| format!("{}: {cause}", location.shown);
        if self.unpacked.len() == MAX_PACKAGES {
            return Err(failed(&format!("the system holds more than {MAX_PACKAGES} packages")));
        }
        let mut archive = archive(&location.path).map_err(|cause| failed(&cause))?;
        let names = archive.entries().iter().map(|entry| entry.name.clone());
        let variants: Vec<String> = names.filter(|name| has_extension(Path::new(name), &["ssd"])).collect();
        let name = match (variant, &variants[..]) {
            (None, [only]) => only,
            _ => variant.unwrap_or(DEFAULT_SSD),
        };
        if !variants.iter().any(|own| own == name) {
            return Err(failed(&format!("it holds no `{name}`; unpack it, and name the .ssd that you mean")));
        }
        let others: Vec<&String> = variants.iter().filter(|other| *other != name && !other.contains('/')).collect();
        if variant.is_none() && !others.is_empty() {
            let others = words::list(others);
            self.notes
                .push(format!("{name} is imported, and not {others}; for those, unpack the package and name one"));
        }
        let folder = tempfile::tempdir().map_err(|cause| failed(&cause))?;
        archive.unpack(folder.path(), |_| true).map_err(|cause| failed(&cause))?;
        let (path, shown) = (folder.path().join(name), format!("{}: {name}", location.shown));
        let package = Some((folder.path().to_owned(), location.shown));
        self.unpacked.push(folder);
        self.load(Location { path, shown, package })
    }
}

fn archive(path: &Path) -> Result<Archive<Box<dyn Bytes>>, String> {
    let file: Box<dyn Bytes> = Box::new(File::open(path).map_err(|error| error.to_string())?);
    Archive::open(file).map_err(|error| error.to_string())
}
