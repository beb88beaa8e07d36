//! Text files in the encodings that editors and spreadsheets save.

use encoding_rs::WINDOWS_1252;

/// The text of a file: UTF-8, or else what its byte order mark says, or else Windows-1252, which Excel saves.
pub fn decode_text(bytes: Vec<u8>) -> String {
    let mut text = String::from_utf8(bytes).unwrap_or_else(|other| WINDOWS_1252.decode(other.as_bytes()).0.into());
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    text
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
            wide(&marked, u16::to_le_bytes),
            wide(&marked, u16::to_be_bytes),
        ] {
            assert_eq!(decode_text(bytes.clone()), text, "{bytes:?}");
        }
    }
}
