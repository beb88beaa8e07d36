//! Keeps a user's or an FMU's text mere text: on a terminal, in a shell command and in a file's name.

/// `text` with each character that could move a cursor, reorder a line or break an XML parser spelled out: `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let hidden = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        if character.is_control() || hidden {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Like [`printable`], for text whose line breaks are meant.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// The first `most` characters, with a space for each control character, so that the others keep their columns.
pub fn blanked(text: &str, most: usize) -> String {
    text.chars().take(most).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// `text` as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|each| each.is_ascii_alphanumeric() || "_-./,:+".contains(each));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// `name` with whatever a file system could read as more than a letter spelled out, so that no two names meet.
pub fn file_safe(name: &str) -> String {
    let spell = |letter: char| match letter {
        _ if letter.is_alphanumeric() || "-_".contains(letter) => letter.to_string(),
        _ => format!("%{:02X}", u32::from(letter)),
    };
    name.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_out_what_a_terminal_would_obey() {
        assert_eq!(printable("a\x1b[2J\r\n\u{202e}é\u{9b}"), r"a\u{1b}[2J\r\n\u{202e}é\u{9b}");
    }
}
