//! Names and numbers as YAML, for drafts and for the hints in messages, which users paste.

use crate::fmu::Value;
use crate::workflow::document::Link;

/// A connection in its long form.
pub fn link(Link { from, to, factor, offset, convert_units, extrapolate }: &Link) -> String {
    let options = [
        factor.map(|factor| format!(", factor: {}", number(factor))),
        offset.map(|offset| format!(", offset: {}", number(offset))),
        convert_units.map(|convert| format!(", convert_units: {convert}")),
        extrapolate.map(|how| format!(", extrapolate: {how}")),
    ];
    format!("{{from: {}, to: {}{}}}", scalar(from), scalar(to), options.into_iter().flatten().collect::<String>())
}

/// In a form that YAML 1.1 also reads as a number: with a point before any exponent, and a sign in it.
pub fn number(real: f64) -> String {
    let text = Value::Real(real).to_string();
    let Some((digits, exponent)) = text.split_once('e') else { return text };
    format!(
        "{digits}{}e{}{exponent}",
        if digits.contains('.') { "" } else { ".0" },
        if exponent.starts_with('-') { "" } else { "+" }
    )
}

pub fn scalar(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { quoted(text) }
}

/// Whether `text` needs no quotes, as a key or a value, in a block or between braces.
pub fn is_plain(text: &str) -> bool {
    const KEYWORDS: [&str; 10] = ["true", "false", "null", "yes", "no", "on", "off", "nan", "inf", "infinity"];
    (text.starts_with(|c: char| c.is_alphabetic() || c == '/') || text.starts_with("../"))
        && text.chars().all(|c| c.is_alphanumeric() || "_./-()".contains(c))
        && !KEYWORDS.contains(&text.to_lowercase().as_str())
}

pub fn quoted(text: &str) -> String {
    let escaped = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if is_unprintable(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::workflow::yaml;

    proptest! {
        #![proptest_config(crate::table::seeded(500))]

        #[test]
        fn any_name_and_number_read_back(name in r"(?s)(no|null|1e3|[ -~]|\n|.){0,4}", real in prop::num::f64::NORMAL) {
            let text = format!("{}: {{name: {}, real: {}}}", scalar(&name), scalar(&name), number(real));
            let read: serde_json::Value = yaml::read(&mut yaml::parse(&text).unwrap()).value.unwrap();
            prop_assert_eq!(read[&name]["name"].as_str(), Some(name.as_str()));
            prop_assert_eq!(read[&name]["real"].as_f64(), Some(real));
        }
    }
}
