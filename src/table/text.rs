//! Text files in the encodings that editors and spreadsheets save.

use encoding_rs::{Encoding, WINDOWS_1252};

/// The text of a file. A byte order mark gives its encoding. Otherwise, bytes that are not UTF-8 are Windows-1252.
pub fn decode_text(bytes: Vec<u8>) -> String {
    if let Some((encoding, _)) = Encoding::for_bom(&bytes) {
        return encoding.decode(&bytes).0.into_owned();
    }
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let chunks = error.as_bytes().utf8_chunks();
        chunks.flat_map(|chunk| [chunk.valid().into(), WINDOWS_1252.decode(chunk.invalid()).0]).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "Zeit;Öl [°C]\r\n";
        let marked = format!("\u{feff}{text}");
        let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        for bytes in [
            text.as_bytes().to_vec(),
            marked.as_bytes().to_vec(),
            b"Zeit;\xd6l [\xb0C]\r\n".to_vec(),
            b"Zeit;\xc3\x96l [\xb0C]\r\n".to_vec(),
            wide(&marked, u16::to_le_bytes),
            wide(&marked, u16::to_be_bytes),
        ] {
            assert_eq!(decode_text(bytes.clone()), text, "{bytes:?}");
        }
    }
}
