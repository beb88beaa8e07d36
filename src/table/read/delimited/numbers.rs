//! Numbers as spreadsheets and programs spell them.

use std::borrow::Cow;

/// Excel's and C libraries' words for a missing number.
const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "#nv", "#div/0!", "#num!", "#value!", "null"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parsed {
    Number(f64),
    /// Written with this decimal mark, and not to be mistaken for digits in groups.
    Decimal(f64, char),
    /// `1,234` or `1.234`: this decimal if the sign is the decimal mark, or else a thousand times as much.
    Ambiguous {
        sign: char,
        decimal: f64,
        grouped: f64,
    },
    /// Empty, or a word for "not a number".
    Missing,
    Text,
}

/// The common case: a number that can be read in one way only, with no sign between thousands.
#[inline]
pub fn plain(cell: &str) -> Option<f64> {
    if cell.len() <= 8 && matches!(cell.as_bytes().iter().rev().nth(3), Some(b'.' | b',')) {
        return None;
    }
    cell.parse().ok().or_else(|| {
        let mut buffer = [0; 32];
        let copy = buffer.get_mut(..cell.len())?;
        copy.copy_from_slice(cell.as_bytes());
        *copy.iter_mut().find(|byte| **byte == b',')? = b'.';
        str::from_utf8(copy).ok()?.parse().ok()
    })
}

/// `80%` reads as 80.
pub fn read(cell: &str) -> Parsed {
    let cell = percentage(cell).unwrap_or(cell.trim());
    let cell: Cow<'_, str> = if cell.is_ascii() { cell.into() } else { cell.chars().map(ascii).collect() };
    if cell.is_empty() {
        return Parsed::Missing;
    }
    written_number(&cell).unwrap_or_else(|| word(&cell.to_ascii_lowercase()))
}

/// The number in a cell such as `80 %`.
pub fn percentage(cell: &str) -> Option<&str> {
    Some(cell.trim().strip_suffix('%')?.trim_end()).filter(|number| number.ends_with(|c: char| c.is_ascii_digit()))
}

/// Moves the decimal point of a written number, which rounds nothing.
pub fn times_ten_to(number: &str, power: i32) -> String {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    format!("{digits}e{}", exponent.parse().map_or(0, |exponent: i32| exponent.saturating_add(power)))
}

/// Whether two cells that a comma divides may be one number, such as `0,9` or `1,5e3`.
pub fn may_be_one(before: &str, after: &str) -> bool {
    let whole = before.strip_prefix(['-', '+']).unwrap_or(before);
    after.starts_with(|c: char| c.is_ascii_digit())
        && whole.starts_with(|c: char| c.is_ascii_digit())
        && read(&format!("{before},{after}")) != Parsed::Text
}

/// Whether a cell starts with a date, such as `2024-01-31`, `31.01.2024` or `1/31/24`.
pub fn is_date(cell: &str) -> bool {
    let day = cell.split([' ', 'T']).next().unwrap_or_default();
    let parts = || day.split(['-', '.', '/']);
    parts().count() == 3 && parts().all(|part| !part.is_empty() && is_digits(part)) && read(cell) == Parsed::Text
}

fn ascii(character: char) -> char {
    match character {
        '−' | '–' => '-',
        '’' => '\'',
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(character) - 0xfee0) as u8),
        _ if character.is_whitespace() => ' ',
        _ => character,
    }
}

fn word(cell: &str) -> Parsed {
    let unsigned = cell.trim_start_matches(['-', '+']);
    match cell {
        "true" | "wahr" | "vrai" => Parsed::Number(1.0),
        "false" | "falsch" | "faux" => Parsed::Number(0.0),
        _ if MISSING.contains(&cell) || unsigned.starts_with("nan(") || unsigned.starts_with("1.#") => Parsed::Missing,
        _ => cell.parse().map_or(Parsed::Text, Parsed::Number),
    }
}

fn written_number(cell: &str) -> Option<Parsed> {
    let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell);
    let sign = &cell[..cell.len() - unsigned.len()];
    // Fortran writes its exponents with a D.
    let (digits, exponent) = match unsigned.split_once(['e', 'E', 'D', 'd']) {
        Some((digits, exponent)) => (digits, Some(exponent)),
        None => (unsigned, None),
    };
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || b".,' ".contains(&byte)) {
        return None;
    }
    let value = |whole: &str, fraction: &str| {
        let mut text = String::with_capacity(cell.len() + 3);
        text.push_str(sign);
        text.extend(whole.chars().filter(char::is_ascii_digit));
        text.extend([".", fraction, "e", exponent.unwrap_or("0")]);
        text.parse::<f64>().ok()
    };
    let grouped = is_grouped(digits) && exponent.is_none();
    let Some(at) = digits.rfind(['.', ',']) else {
        return (grouped || is_digits(digits)).then(|| value(digits, ""))?.map(Parsed::Number);
    };
    let (whole, mark, fraction) = (&digits[..at], char::from(digits.as_bytes()[at]), &digits[at + 1..]);
    if grouped && is_digits(whole) {
        Some(Parsed::Ambiguous { sign: mark, decimal: value(whole, fraction)?, grouped: value(digits, "")? })
    } else if grouped {
        Some(Parsed::Decimal(value(digits, "")?, if mark == '.' { ',' } else { '.' }))
    } else if is_digits(whole) || is_grouped(whole) && !whole.contains(mark) {
        let value = value(whole, fraction)?;
        // Programs write exponents with a point in any country, so those say nothing about the file's decimal mark.
        Some(if exponent.is_some() && mark == '.' { Parsed::Number(value) } else { Parsed::Decimal(value, mark) })
    } else {
        None
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits in groups of three, with one sign between all groups.
fn is_grouped(text: &str) -> bool {
    let Some(sign) = text.chars().find(|character| !character.is_ascii_digit()) else { return false };
    let mut groups = text.split(sign);
    let leads = groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
    leads && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// The seconds in `h:mm:ss` or `h:mm:ss.fff`. Two parts could be hours or minutes, and are refused.
pub fn clock(cell: &str) -> Option<f64> {
    let (whole, fraction) = cell.trim().split_once(['.', ',']).unwrap_or((cell.trim(), "0"));
    let parts: Vec<u32> = whole.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [hours, minutes @ 0..60, seconds @ 0..60] = parts[..] else { return None };
    let total = u64::from(hours) * 3600 + u64::from(minutes * 60 + seconds);
    format!("{total}.{fraction}").parse().ok().filter(|_| is_digits(fraction))
}
