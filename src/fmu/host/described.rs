//! What a customer has of a supplier's FMU: an archive with its description and its hash, and no binary.

use std::io::{self, Cursor, Write};

use zip::write::SimpleFileOptions;

use super::protocol::Served;
use crate::digest::Digest;
use crate::fmu::error::DESCRIPTION;
use crate::fmu::terminals::TERMINALS;
use crate::fmu::{Fmu, xml};

const HASH: &str = "extra/adioss/hash-on-host.txt";

/// The same FMU gives the same bytes.
pub fn archive(fmu: Digest, description: &[u8], terminals: Option<&[u8]>) -> io::Result<Vec<u8>> {
    let options = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let (hash, terminals) = (fmu.to_string(), terminals.map(|bytes| (TERMINALS, bytes)));
    for (name, bytes) in [(DESCRIPTION, description), (HASH, hash.as_bytes())].into_iter().chain(terminals) {
        zip.start_file(name, options)?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

impl Fmu {
    /// Whether it has no binary for any system, so that only a supplier's host can run it.
    pub fn is_description(&self) -> bool {
        self.platforms().is_empty()
    }

    /// The hash of the FMU that it describes, if `adioss describe` wrote it.
    pub fn hash_on_host(&self) -> Option<Digest> {
        let text = self.is_description().then(|| self.file(HASH, 64).ok())??;
        String::from_utf8(text).ok()?.try_into().ok()
    }

    pub(super) fn description_bytes(&self) -> Option<Vec<u8>> {
        self.file(DESCRIPTION, xml::MAX_BYTES).ok()
    }

    /// The hash of the FMU among `served` that this file is, or stands for.
    pub(super) fn find_among(&self, served: &[Served]) -> Option<Digest> {
        let hash = self.hash_on_host();
        let description = (hash.is_none() && self.is_description()).then(|| self.description_bytes()).flatten();
        let (hash, description) = (hash.unwrap_or(self.digest), description.as_deref().map(Digest::of_bytes));
        served.iter().rfind(|it| it.fmu == hash || Some(it.description) == description).map(|it| it.fmu)
    }
}
