//! The units that have a symbol or a name of their own.

use std::f64::consts::{PI, TAU};

use super::{Dimension, Unit};

const fn of(kg: i32, m: i32, s: i32, ampere: i32) -> Dimension {
    [kg, m, s, ampere, 0, 0, 0, 0]
}

pub const SECOND: Dimension = of(0, 0, 1, 0);
pub const HERTZ: Dimension = of(0, 0, -1, 0);
const NUMBER: Dimension = of(0, 0, 0, 0);
const MASS: Dimension = of(1, 0, 0, 0);
const LENGTH: Dimension = of(0, 1, 0, 0);
const VOLUME: Dimension = of(0, 3, 0, 0);
const SPEED: Dimension = of(0, 1, -1, 0);
const FORCE: Dimension = of(1, 1, -2, 0);
const PRESSURE: Dimension = of(1, -1, -2, 0);
const ENERGY: Dimension = of(1, 2, -2, 0);
const POWER: Dimension = of(1, 2, -3, 0);
const CURRENT: Dimension = of(0, 0, 0, 1);
const CHARGE: Dimension = of(0, 0, 1, 1);
const VOLTAGE: Dimension = of(1, 2, -3, -1);
const TEMPERATURE: Dimension = [0, 0, 0, 0, 1, 0, 0, 0];
const ANGLE: Dimension = [0, 0, 0, 0, 0, 0, 0, 1];
const ANGULAR_SPEED: Dimension = [0, 0, -1, 0, 0, 0, 0, 1];

const POUND: f64 = 0.453_592_37;
const POUND_FORCE: f64 = POUND * 9.806_65;
const INCH: f64 = 0.0254;
const FOOT: f64 = 0.3048;
const MILE: f64 = 1609.344;

const PREFIXES: [(&str, f64); 14] = [
    ("T", 1e12),
    ("G", 1e9),
    ("M", 1e6),
    ("k", 1e3),
    ("h", 1e2),
    ("da", 1e1),
    ("d", 1e-1),
    ("c", 1e-2),
    ("m", 1e-3),
    ("u", 1e-6),
    ("µ", 1e-6),
    ("μ", 1e-6),
    ("n", 1e-9),
    ("p", 1e-12),
];

/// One symbol or name, perhaps with a prefix. An exact symbol goes first: `min` is no milli-inch.
pub fn lookup(word: &str) -> Option<Unit> {
    let prefixed = || {
        PREFIXES.iter().find_map(|(prefix, scale)| {
            let (dimension, factor) = metric(word.strip_prefix(prefix)?)?;
            Some((dimension, factor * scale))
        })
    };
    let lower = word.to_lowercase();
    let (dimension, factor) = metric(word).or_else(|| other(word)).or_else(|| spelled_out(&lower)).or_else(prefixed)?;
    Some(Unit { counts_cycles: dimension == HERTZ, ..Unit::new(dimension, factor, 0.0) })
}

/// The scales of temperature that have a zero of their own.
pub fn temperature(word: &str) -> Option<Unit> {
    let (factor, offset) = match word.to_lowercase().as_str() {
        "degc" | "°c" | "celsius" => (1.0, 273.15),
        "degf" | "°f" | "fahrenheit" => (5.0 / 9.0, 459.67 * 5.0 / 9.0),
        _ => return None,
    };
    Some(Unit::new(TEMPERATURE, factor, offset))
}

/// Symbols that take a prefix.
fn metric(symbol: &str) -> Option<(Dimension, f64)> {
    Some(match symbol {
        "m" => (LENGTH, 1.0),
        "g" => (MASS, 1e-3),
        "s" => (SECOND, 1.0),
        "A" => (CURRENT, 1.0),
        "K" => (TEMPERATURE, 1.0),
        "mol" => ([0, 0, 0, 0, 0, 1, 0, 0], 1.0),
        "cd" => ([0, 0, 0, 0, 0, 0, 1, 0], 1.0),
        "rad" => (ANGLE, 1.0),
        "Hz" => (HERTZ, 1.0),
        "N" => (FORCE, 1.0),
        "Pa" => (PRESSURE, 1.0),
        "bar" => (PRESSURE, 1e5),
        "J" | "Nm" | "Ws" => (ENERGY, 1.0),
        "Wh" => (ENERGY, 3600.0),
        "cal" => (ENERGY, 4.184),
        "W" | "VA" | "var" => (POWER, 1.0),
        "C" | "As" => (CHARGE, 1.0),
        "Ah" => (CHARGE, 3600.0),
        "V" => (VOLTAGE, 1.0),
        "Ohm" | "ohm" | "\u{3a9}" | "\u{2126}" => (of(1, 2, -3, -2), 1.0),
        "S" => (of(-1, -2, 3, 2), 1.0),
        "F" => (of(-1, -2, 4, 2), 1.0),
        "H" => (of(1, 2, -2, -2), 1.0),
        "Wb" | "Vs" => (of(1, 2, -2, -1), 1.0),
        "T" => (of(1, 0, -2, -1), 1.0),
        "Ns" => (of(1, 1, -1, 0), 1.0),
        "Nms" => (of(1, 2, -1, 0), 1.0),
        "l" | "L" => (VOLUME, 1e-3),
        _ => return None,
    })
}

/// Symbols that take none.
fn other(symbol: &str) -> Option<(Dimension, f64)> {
    Some(match symbol {
        "%" => (NUMBER, 0.01),
        "‰" => (NUMBER, 1e-3),
        "h" => (SECOND, 3600.0),
        "d" => (SECOND, 86400.0),
        "t" => (MASS, 1e3),
        "°" => (ANGLE, PI / 180.0),
        "r" | "U" | "tr" => (ANGLE, TAU),
        "PS" => (POWER, 735.498_75),
        _ => return None,
    })
}

/// Names and abbreviations that mean the same in any letter case, given here in lower case.
fn spelled_out(name: &str) -> Option<(Dimension, f64)> {
    Some(match name {
        "percent" | "pct" => (NUMBER, 0.01),
        "ppm" => (NUMBER, 1e-6),
        "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" => (SECOND, 1.0),
        "msec" | "millisecond" | "milliseconds" => (SECOND, 1e-3),
        "usec" | "microsecond" | "microseconds" => (SECOND, 1e-6),
        "min" | "mins" | "minute" | "minutes" | "minuten" => (SECOND, 60.0),
        "hr" | "hrs" | "hour" | "hours" => (SECOND, 3600.0),
        "day" | "days" => (SECOND, 86400.0),
        "meter" | "meters" | "metre" | "metres" => (LENGTH, 1.0),
        "km" => (LENGTH, 1e3),
        "in" | "inch" => (LENGTH, INCH),
        "ft" | "feet" => (LENGTH, FOOT),
        "yd" => (LENGTH, 3.0 * FOOT),
        "mi" | "mile" | "miles" => (LENGTH, MILE),
        "kph" | "kmh" | "kmph" => (SPEED, 1e3 / 3600.0),
        "mph" => (SPEED, MILE / 3600.0),
        "mps" => (SPEED, 1.0),
        "knot" | "knots" => (SPEED, 1852.0 / 3600.0),
        "kg" => (MASS, 1.0),
        "lb" | "lbs" | "lbm" => (MASS, POUND),
        "lbf" => (FORCE, POUND_FORCE),
        "psi" => (PRESSURE, POUND_FORCE / (INCH * INCH)),
        "bar" => (PRESSURE, 1e5),
        "kpa" => (PRESSURE, 1e3),
        "atm" => (PRESSURE, 101_325.0),
        "mmhg" => (PRESSURE, 133.322_387_415),
        "hp" => (POWER, 550.0 * FOOT * POUND_FORCE),
        "watt" | "watts" => (POWER, 1.0),
        "kw" => (POWER, 1e3),
        "kwh" => (ENERGY, 3.6e6),
        "volt" | "volts" => (VOLTAGE, 1.0),
        "amp" | "amps" | "ampere" => (CURRENT, 1.0),
        "hz" => (HERTZ, 1.0),
        "kelvin" | "degk" | "°k" => (TEMPERATURE, 1.0),
        "liter" | "liters" | "litre" | "litres" => (VOLUME, 1e-3),
        "rad" | "radian" | "radians" => (ANGLE, 1.0),
        "deg" | "degree" | "degrees" => (ANGLE, PI / 180.0),
        "rev" | "revs" => (ANGLE, TAU),
        "rpm" => (ANGULAR_SPEED, TAU / 60.0),
        _ => return None,
    })
}
