//! What pruning must keep: the FMUs, data files and runs that baselines name.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::layout::{self, Area, Layout};
use super::{Store, StoreError, checksummed};
use crate::digest::Digest;
use crate::table::native::Reader;
use crate::words;

const BASELINE_SUFFIX: &str = ".baseline.json";

#[derive(Serialize, Deserialize)]
struct Pin {
    baseline: String,
    digests: BTreeSet<Digest>,
}

/// The baselines that a store knows of, and every hash that they name.
#[derive(Default)]
pub struct Protected {
    pub baselines: BTreeSet<String>,
    pub digests: BTreeSet<Digest>,
}

impl Store {
    /// Keeps these FMUs, data files and runs from being pruned, in place of the runs that this baseline file had before.
    ///
    /// Its earlier FMUs and data files stay: another branch may have the baseline that names them, and no other copy.
    pub fn pin(&self, baseline: &Path, digests: impl IntoIterator<Item = Digest>) -> Result<(), StoreError> {
        let baseline = self.layout.label(baseline);
        let path = self.layout.labelled(Area::Pins, &baseline);
        let earlier = read(&path).into_iter().flat_map(|pin| pin.digests);
        let files = earlier.filter(|&digest| self.fmu_path(digest).exists() || self.file_path(digest).exists());
        let pin = Pin { baseline, digests: digests.into_iter().chain(files).collect() };
        let write = || -> io::Result<()> {
            let content = serde_json::to_vec(&pin)?;
            if checksummed::read(&path).as_ref() == Some(&content) {
                return Ok(());
            }
            checksummed::write(&path, &content)?;
            // Unlike a run, an FMU that its supplier has overwritten cannot be made again after a power cut.
            let precious = pin
                .digests
                .iter()
                .flat_map(|&digest| [self.fmu_path(digest), self.file_path(digest)])
                .chain([path.clone()]);
            precious.filter_map(|path| File::options().write(true).open(path).ok()).try_for_each(|file| file.sync_all())
        };
        write().map_err(|error| self.unwritable(error))
    }

    /// Of the tables that are pinned for this baseline file.
    pub fn pinned_checksums(&self, baseline: &Path) -> BTreeSet<u64> {
        let pin = read(&self.layout.labelled(Area::Pins, &self.layout.label(baseline)));
        let checksum = |key: Digest| {
            let note = Reader::open(&self.layout.file(Area::Runs, key)).and_then(Reader::into_note).ok()?;
            serde_json::from_slice::<serde_json::Value>(&note).ok()?["checksum"].as_u64()
        };
        pin.into_iter().flat_map(|pin| pin.digests).filter_map(checksum).collect()
    }
}

/// `None` if it is missing or damaged.
fn read(path: &Path) -> Option<Pin> {
    serde_json::from_slice(&checksummed::read(path)?).ok()
}

/// A baseline file protects what it names even without a pin: it may have come from version control.
///
/// The pins of the baselines in `released` do not count.
pub fn protected(layout: &Layout, released: &[String]) -> Result<Protected, StoreError> {
    let mut pins = Vec::new();
    for (_, path) in layout.files(Area::Pins)? {
        pins.push(read(&path).ok_or(StoreError::DamagedPin(path))?);
    }
    if let Some(name) = released.iter().find(|name| pins.iter().all(|pin| pin.baseline != **name)) {
        let hint = words::suggest(name, pins.iter().map(|pin| pin.baseline.as_str()));
        return Err(StoreError::UnknownPin { name: name.clone(), hint });
    }
    let surroundings = layout.surroundings();
    let mut files = layout::list(&surroundings)?;
    files.retain(|file| file.to_string_lossy().ends_with(BASELINE_SUFFIX));
    let mut protected = Protected::default();
    for pin in pins.into_iter().filter(|pin| !released.contains(&pin.baseline)) {
        files.push(surroundings.join(&pin.baseline));
        protected.baselines.insert(pin.baseline);
        protected.digests.extend(pin.digests);
    }
    for path in files.into_iter().filter(|file| file.is_file()) {
        protected.baselines.insert(layout.label(&path));
        protected.digests.extend(digests_in(&fs::read(&path).map_err(|source| StoreError::Read { path, source })?));
    }
    Ok(protected)
}

/// Every hash in a text, whatever its format, and even with the marks of a merge conflict in it.
pub fn digests_in(text: &[u8]) -> impl Iterator<Item = Digest> {
    text.split(|byte| !byte.is_ascii_hexdigit())
        .filter_map(|word| String::from_utf8(word.to_vec()).ok()?.try_into().ok())
}
