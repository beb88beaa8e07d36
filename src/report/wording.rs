//! Numbers, units and names as reports show them.

use crate::escape::printable;
use crate::words::{significant, with_unit};

/// `text` in at most `length` characters. The middle goes, because long names tend to differ at their ends.
pub fn shortened(text: &str, length: usize) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    if characters.len() <= length.max(3) {
        return characters.into_iter().collect();
    }
    let tail = length.max(3) / 2;
    let head = length.max(3) - tail - 1;
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

/// `energy`, or `energy in us06` when there is more than one scenario.
pub fn in_scenario(name: &str, scenario: &str, several: bool) -> String {
    if several { format!("{name} in {scenario}") } else { name.into() }
}

/// Whether the items are not all equal.
pub fn differ<T: PartialEq>(mut items: impl Iterator<Item = T>) -> bool {
    items.next().is_some_and(|first| items.any(|item| item != first))
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A change, to three digits and with its sign: `+0.008`.
pub fn signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, significant(value, 3))
}

/// `energy [kWh]`, or the name alone.
pub fn labelled(name: &str, unit: Option<&str>) -> String {
    with_unit(name, unit.filter(|unit| !["", "1"].contains(unit)).map(|unit| format!("[{unit}]")).as_deref())
}

/// `value` with enough digits to show the first three of a change of `step`, and no fewer than four.
pub fn resolving(value: f64, step: f64) -> String {
    let digits = value.abs().log10().floor() - step.abs().log10().floor() + 3.0;
    significant(value, if digits.is_finite() { digits.clamp(4.0, 17.0) as usize } else { 5 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortens_in_the_middle() {
        assert_eq!(shortened("powertrain_front_left", 11), "power…_left");
        assert_eq!(shortened("motor", 11), "motor");
    }

    #[test]
    fn shows_enough_digits_to_see_a_change() {
        assert_eq!(resolving(2.262309, 0.0108), "2.2623");
        assert_eq!(resolving(0.8447649, 0.00026), "0.844765");
        assert_eq!(resolving(101_325.004_213, 0.004), "101325.00421");
        assert_eq!(resolving(0.0, 0.0), "0");
    }
}
