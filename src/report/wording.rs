//! Numbers, units and names as reports show them.

use crate::escape::printable;
use crate::findings::Cost;
use crate::words::{count, duration, significant, with_unit};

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

/// A change as a part of the size of `whole`, unless that is 0: `-0.48%`.
pub fn percent(change: f64, whole: f64) -> Option<String> {
    let part = if change == 0.0 { 0.0 } else { 100.0 * change / whole.abs() };
    let sign = if part > 0.0 { "+" } else { "" };
    part.is_finite().then(|| format!("{sign}{}%", significant(part, if part.abs() < 1.0 { 2 } else { 3 })))
}

/// A multiple of a tolerance, with few digits, but never rounded to 1.
pub fn times(multiple: f64) -> String {
    let rounded = (if multiple < 100.0 { 2 } else { 3 }..17).map(|digits| significant(multiple, digits));
    rounded.into_iter().find(|text| text != "1").unwrap_or_else(|| "1".into())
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

pub fn cost(cost: Cost) -> String {
    let whole = cost.runs.round();
    let runs = match cost.runs {
        0.0 => return "Cost: nothing was simulated anew.".into(),
        ..1.0 => "less than 1 run".into(),
        runs => format!("{}{}", if runs == whole { "" } else { "about " }, count(whole as usize, "run")),
    };
    format!("Cost: {runs} of the workflow, in {}.", duration(cost.seconds))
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
    fn a_percentage_has_the_sign_of_the_change() {
        let shown = [(1.2, 12.0), (0.5, -200.0), (-1.0, 3.0), (0.0, 0.0)].map(|(change, whole)| percent(change, whole));
        assert_eq!(shown.map(Option::unwrap), ["+10%", "+0.25%", "-33.3%", "0%"]);
        assert_eq!(percent(1.0, 0.0), None);
    }

    #[test]
    fn a_multiple_stays_on_its_side_of_one() {
        assert_eq!([8.48, 1.004, 0.9996, 1.0, 123.4].map(times), ["8.5", "1.004", "0.9996", "1", "123"]);
    }

    #[test]
    fn shows_enough_digits_to_see_a_change() {
        assert_eq!(resolving(2.262309, 0.0108), "2.2623");
        assert_eq!(resolving(0.8447649, 0.00026), "0.844765");
        assert_eq!(resolving(101_325.004_213, 0.004), "101325.00421");
        assert_eq!(resolving(0.0, 0.0), "0");
    }
}
