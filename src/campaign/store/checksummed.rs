//! Small records that carry their own checksum: its hexadecimal digits, a space, and the content.

use std::fs;
use std::io;
use std::path::Path;

use crate::digest::Digest;
use crate::os::files;

pub fn with_checksum(content: &[u8]) -> Vec<u8> {
    [format!("{} ", Digest::of_bytes(content)).as_bytes(), content].concat()
}

/// The content, if it matches its checksum.
pub fn verified(record: &[u8]) -> Option<&[u8]> {
    let (checksum, rest) = record.split_at(record.iter().position(|&byte| byte == b' ')?);
    let content = &rest[1..];
    (checksum == Digest::of_bytes(content).to_string().as_bytes()).then_some(content)
}

pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    files::replace(path, with_checksum(content))
}

/// `None` if the file is missing or damaged.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    verified(&fs::read(path).ok()?).map(<[u8]>::to_vec)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        let record = with_checksum(b"two words");
        assert_eq!(verified(&record), Some(&b"two words"[..]));
        for at in 0..record.len() {
            let mut changed = record.clone();
            changed[at] ^= 0x20;
            assert_eq!((verified(&record[..at]), verified(&changed)), (None, None), "byte {at}");
        }
    }
}
