//! The ticks of one signal in one step, as the text of a cell: `0.25=7 0.3=8 0.3#1=9`.
//!
//! Each has its time, its round in that instant unless that is the first, and its value unless the signal is a clock.

use std::fmt::Write;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::engine::layout::Link;
use crate::table::{Kind, Texts};

/// What happens at one time is ordered by rounds. An answer to a tick comes in a later round.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Instant {
    pub time: f64,
    pub round: i32,
}

impl Instant {
    /// The time has 14 digits, so that two clocks tick together even if they have rounded differently.
    pub fn new(time: f64, round: i32) -> Self {
        let scale = 10_f64.powi((13.0 - time.abs().log10().floor()).clamp(0.0, 22.0) as i32);
        Self { time: (time * scale).round() / scale + 0.0, round }
    }

    pub fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    pub fn next_round(self) -> Self {
        Self { round: self.round.saturating_add(1), ..self }
    }
}

/// A value is a cell of a column of this kind.
pub fn push(list: &mut String, at: Instant, value: Option<f64>, kind: Kind, texts: &Texts) {
    _ = write!(list, "{}{}", if list.is_empty() { "" } else { " " }, at.time);
    if at.round > 0 {
        _ = write!(list, "#{}", at.round);
    }
    let Some(cell) = value else { return };
    _ = match kind {
        Kind::Real | Kind::Integer => write!(list, "={cell}"),
        Kind::Int64 => write!(list, "={}", cell.to_bits().cast_signed()),
        Kind::UInt64 => write!(list, "={}", cell.to_bits()),
        Kind::Text => write!(list, "={}", utf8_percent_encode(texts.text(cell), NON_ALPHANUMERIC)),
    };
}

/// One entry of a list, unless it is none.
pub fn read(entry: &str, kind: Kind, texts: &mut Texts) -> Option<(Instant, Option<f64>)> {
    let (at, value) = entry.split_once('=').map_or((entry, None), |(at, value)| (at, Some(value)));
    let (time, round) = at.split_once('#').unwrap_or((at, "0"));
    let at = Instant::new(time.parse().ok()?, round.parse().ok().filter(|round| *round >= 0)?);
    let Some(value) = value else { return Some((at, None)) };
    let cell = match kind {
        Kind::Real | Kind::Integer => value.parse().ok().filter(|number: &f64| number.is_finite())?,
        Kind::Int64 => f64::from_bits(value.parse::<i64>().ok()?.cast_unsigned()),
        Kind::UInt64 => f64::from_bits(value.parse().ok()?),
        Kind::Text => texts.cell(&percent_decode_str(value).decode_utf8().ok()?),
    };
    Some((at, Some(cell)))
}

/// A column's list as an input gets it through `link`. The kinds are those of the two.
pub fn convert(list: &str, [from, to]: [Kind; 2], link: Link) -> String {
    let (mut converted, mut texts) = (String::new(), Texts::default());
    for entry in list.split_whitespace() {
        if let Some((at, value)) = read(entry, from, &mut texts) {
            push(&mut converted, at, value.map(|cell| link.convert(cell)), to, &texts);
        }
    }
    converted
}

/// The instant of the first tick that two lists do not share.
pub fn first_difference(lists: [&str; 2]) -> Option<Instant> {
    let shared = lists[0].split(' ').zip(lists[1].split(' ')).take_while(|(one, other)| one == other).count();
    let instant = |list: &str| read(list.split(' ').nth(shared)?, Kind::Text, &mut Texts::default()).map(|(at, _)| at);
    lists.into_iter().filter_map(instant).reduce(|one, other| if other < one { other } else { one })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_is_read_back_to_the_bit() {
        let mut texts = Texts::default();
        let (text, at) = (texts.cell("a b=#%é"), Instant::new(0.1 + 0.2, 2));
        let large = f64::from_bits(u64::MAX - 1);
        for (kind, cell) in [
            (Kind::Real, -1e-7 / 3.0),
            (Kind::Int64, large),
            (Kind::UInt64, large),
            (Kind::Text, text),
            (Kind::Text, 0.0),
        ] {
            let mut list = String::new();
            push(&mut list, at, Some(cell), kind, &texts);
            assert!(list.starts_with("0.3#2=") && !list.contains(' '), "{list}");
            let (read_at, value) = read(&list, kind, &mut Texts::default()).unwrap();
            assert_eq!((read_at, value.map(f64::to_bits)), (at, Some(cell.to_bits())));
        }
    }
}
