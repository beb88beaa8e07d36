//! Tells a file's format by its content, since its extension may be wrong.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::limits::MAX_BYTES;
use super::matlab::modelica;
use super::panics::catch_panic;
use super::{Opened, delimited, mat, matlab, mdf, parquet, sheet};
use crate::os::files::LFS_POINTER;
use crate::os::paths::has_extension;
use crate::table::error::{ContentError, TableError};

/// The starts of files that people mistake for a readable table, each with its message.
const REFUSED: [(&[u8], &str); 4] = [
    (b"\xd0\xcf\x11\xe0", "it is an old .xls workbook, or one with a password; save it as .xlsx without a password"),
    (b"\x89HDF", "it is an HDF5 file; export it as CSV or Parquet"),
    (b"\x1f\x8b", "it is compressed with gzip; unpack it first"),
    (LFS_POINTER, "it is only a Git LFS pointer; run `git lfs pull`"),
];

pub(super) fn open(path: &Path, time: Option<&str>) -> Result<Opened, TableError> {
    let unreadable = |cause: io::Error| TableError::Read { path: path.to_owned(), cause };
    let too_large =
        || ContentError::new("it is larger than the limit of 4 GiB; keep fewer columns or rows").in_file(path);
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    (&file).take(64).read_to_end(&mut bytes).map_err(unreadable)?;
    let opened = if let Some((_, message)) = REFUSED.iter().find(|(start, _)| bytes.starts_with(start)) {
        Err(ContentError::new(*message))
    } else if bytes.starts_with(b"PAR1\x15") || bytes.starts_with(b"PAR1") && has_extension(path, &["parquet"]) {
        catch_panic(|| parquet::open(file))
    } else {
        bytes.try_reserve_exact(size as usize).map_err(|cause| unreadable(cause.into()))?;
        // A pipe has no size to check beforehand.
        if file.take(MAX_BYTES).read_to_end(&mut bytes).map_err(unreadable)? as u64 == MAX_BYTES {
            return Err(too_large());
        }
        if bytes.starts_with(b"PK\x03\x04") {
            catch_panic(|| sheet::open(&bytes, time))
        } else if mdf::starts(&bytes) {
            catch_panic(|| mdf::open(bytes, time))
        } else if matlab::starts(&bytes) {
            catch_panic(|| matlab::table(matlab::variables(bytes)?, time))
        } else if bytes.starts_with(b"MATLAB 5.0 MAT-file") || bytes.starts_with(b"MATLAB 7.3 MAT-file") {
            Err(ContentError::new("this MAT file is damaged or cut short; save or copy it again"))
        } else if mat::starts(&bytes) {
            mat::open(bytes, time)
        } else if modelica::starts(&bytes) {
            matlab::table(modelica::matrices(bytes).into_iter().map(|it| (it.name, it.content)).collect(), time)
        } else {
            delimited::TextTable::file(bytes, time).map(delimited::TextTable::opened)
        }
    };
    opened.map_err(|error| error.in_file(path))
}
