//! An FMU with some of its resources taken from another version.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use zip::ZipWriter;

use super::{Fmu, FmuError, Problem};

impl Fmu {
    /// The files under `resources` that differ between the two, or that only one has.
    pub fn differing_resources(&self, other: &Self) -> BTreeSet<String> {
        let [own, theirs] = [self, other].map(|fmu| fmu.checksums().collect::<BTreeSet<_>>());
        let names = own.symmetric_difference(&theirs).map(|(name, _)| *name);
        names.filter(|name| name.starts_with("resources/")).map(str::to_owned).collect()
    }

    /// Writes it to `path`, with the files `names` as `other` has or lacks them. The same files give the same bytes.
    pub fn with_files_of(&self, other: &Self, names: &BTreeSet<&str>, path: &Path) -> Result<Self, FmuError> {
        let unwritten = |error| Problem::Copy { to: path.into(), error };
        let write = || {
            let mut zip = ZipWriter::new(BufWriter::new(File::create(path).map_err(unwritten)?));
            self.archive()?.repack(&mut zip, |name| !names.contains(name))?;
            other.archive()?.repack(&mut zip, |name| names.contains(name))?;
            zip.finish().map_err(io::Error::from).and_then(|mut file| file.flush()).map_err(unwritten)
        };
        write().map_err(|problem| FmuError { path: self.path.clone(), problem })?;
        Self::open(path)
    }
}
