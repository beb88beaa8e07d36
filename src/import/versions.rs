//! Splits a file's name into a module's name and its version.

const SEPARATORS: [char; 4] = ['-', '_', ' ', '.'];
const OLD: [&str; 3] = ["old", "ref", "reference"];
const NEW: [&str; 3] = ["new", "update", "updated"];

/// `stem` up to what is surely a version: `battery` of `battery-1.2rc1`, `battery_v2` and `battery_new`.
pub fn unversioned(stem: &str) -> &str {
    let mut cuts = stem.match_indices(SEPARATORS).map(|(at, _)| at).filter(|&at| at > 0);
    cuts.find(|&at| is_version(&stem[at + 1..].to_lowercase())).map_or(stem, |at| &stem[..at])
}

fn is_version(suffix: &str) -> bool {
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let after_digits = suffix.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = suffix.len() - after_digits.len();
    let is_marked = ["v", "ver", "rev"].iter().any(|mark| suffix.strip_prefix(mark).is_some_and(starts_with_digit));
    let is_dotted = digits > 0 && after_digits.strip_prefix('.').is_some_and(starts_with_digit);
    let is_date = suffix.starts_with("20") && (digits == 8 || digits == 4 && after_digits.len() >= 6);
    is_marked || is_dotted || is_date || OLD.contains(&suffix) || NEW.contains(&suffix)
}

/// Like [`unversioned`], and without numbers at the end, which count either versions (`battery-2`) or parts (`wheel_2`).
pub fn unnumbered(stem: &str) -> &str {
    let mut name = unversioned(stem);
    while let Some((before, last)) = name.rsplit_once(SEPARATORS)
        && !before.is_empty()
        && last.trim_matches(['(', ')']).bytes().all(|byte| byte.is_ascii_digit())
    {
        name = before;
    }
    name
}

/// Sorts the versions of one module from the oldest to the newest.
pub fn version_order(stem: &str) -> (i8, Vec<u64>) {
    let suffix = stem[unversioned(stem).len()..].trim_start_matches(SEPARATORS).to_lowercase();
    let numbers = suffix.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    (i8::from(NEW.contains(&suffix.as_str())) - i8::from(OLD.contains(&suffix.as_str())), numbers.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_name_before_the_version() {
        for stem in ["my_pack", "my_pack-1.2rc1", "my_pack_V2", "my_pack.1.0", "my_pack 2024-01-31", "my_pack_NEW"] {
            assert_eq!(unversioned(stem), "my_pack");
        }
        for stem in ["wheel_2", "motor_48V", "pump_2000", "Modelica.Blocks.Gain", "inlet_valve"] {
            assert_eq!(unversioned(stem), stem);
        }
        assert_eq!(["wheel_2", "pack_1_0", "pack (2)", "motor1"].map(unnumbered), ["wheel", "pack", "pack", "motor1"]);
    }

    #[test]
    fn sorts_versions_by_their_numbers() {
        assert!(["a_old", "a", "a-1.9", "a-1.10", "a_v2", "a_new"].map(version_order).is_sorted_by(|a, b| a < b));
    }
}
