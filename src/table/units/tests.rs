use std::f64::consts::PI;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::table::seeded;

fn unit(text: &str) -> Unit {
    Unit::parse(text).unwrap_or_else(|| panic!("{text}"))
}

fn convert(value: f64, from: &str, to: &str) -> Result<f64, DimensionError> {
    conversion(&unit(from), &unit(to), false).map(|(factor, offset)| factor * value + offset)
}

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * (1.0 + b.abs())
}

#[test]
fn converts_what_engineers_type() {
    for (value, from, expected, to) in [
        (36.0, "km/h", 10.0, "m/s"),
        (36.0, "Km/H", 10.0, "m.s-1"),
        (1.0, "mph", 0.44704, "m s^-1"),
        (60.0, "rpm", 2.0 * PI, "rad/s"),
        (60.0, "1/min", 2.0 * PI, "rad/s"),
        (2.0 * PI, "rad/s", 60.0, "min⁻¹"),
        (60.0, "U/min", 1.0, "rev/s"),
        (60.0, "1/min", 1.0, "Hz"),
        (5.0, "1/s", 5.0, "rad/s"),
        (180.0, "deg", PI, "rad"),
        (180.0, "°", PI, "1"),
        (20.0, "°C", 293.15, "K"),
        (212.0, "degF", 100.0, "deg C"),
        (1.0, "bar", 1000.0, "hPa"),
        (1.0, "psi", 6_894.757_293_168_36, "N/m²"),
        (1.0, "kWh", 3.6, "MJ"),
        (1.0, "kW.h", 3.6e6, "N m"),
        (1.0, "Ah", 3600.0, "C"),
        (50.0, "%", 0.5, "-"),
        (1.0, "kNm", 1000.0, "N·m"),
        (1.0, "N-m", 1.0, "N.m"),
        (1.0, "N.m.s/rad", 1.0, "kg*m**2/s"),
        (1.0, "kgm2", 1.0, "kg.m2"),
        (1.0, "mOhm", 1e-3, "V/A"),
        (1.0, "kJ/(kg.degC)", 1000.0, "J/kg K"),
        (1.0, "W/m2/K", 1.0, "W/(m^2*K)"),
        (5.0, "l/100km", 0.05, "mm2"),
        (1.0, "min", 60e6, "µs"),
    ] {
        assert!(is_close(convert(value, from, to).unwrap(), expected), "{from} to {to}");
    }
}

#[test]
fn a_relative_quantity_has_no_offset() {
    assert_eq!(conversion(&unit("degC"), &unit("K"), true), Ok((1.0, 0.0)));
}

#[test]
fn a_rounded_declaration_of_one_unit_changes_no_bit() {
    let declared = Unit::new(symbols::HERTZ, 0.104_719_755, 0.0);
    assert_eq!(conversion(&unit("rpm"), &declared, false), Ok((1.0, 0.0)));
    assert!(is_close(conversion(&declared, &unit("rad/s"), false).unwrap().0, declared.factor));
}

#[test]
fn refuses_other_dimensions_and_doubtful_frequencies() {
    assert_eq!(
        convert(1.0, "km/h", "N").unwrap_err().to_string(),
        "they measure different things (m.s-1 and kg.m.s-2)"
    );
    assert_eq!(convert(20.0, "C", "K"), Err(DimensionError::BareDegrees));
    for (from, to) in [("rpm", "Hz"), ("Hz", "rad/s"), ("krad/s", "kHz"), ("Hz/s", "rad/s2"), ("V/Hz", "V.s/rad")] {
        assert_eq!(convert(1.0, from, to), Err(DimensionError::TurnsOrRadians), "{from} to {to}");
    }
    for (from, to) in [("cm3/rev", "cm3"), ("N.m", "N.m/deg"), ("rev", "1"), ("rpm/s", "1/s2")] {
        assert_eq!(convert(1.0, from, to), Err(DimensionError::Angle), "{from} to {to}");
    }
    assert_eq!(convert(2.0, "kN.m/rad", "N.m"), Ok(2000.0));
    assert_eq!(convert(2.0, "kHz", "1/s"), Ok(2000.0));
}

#[test]
fn an_unknown_unit_is_never_guessed() {
    for text in ["", "furlong", "gal", "2", "10", "0.5", "1,2", "m^", "m/", "(m", "m)", "m/s*kg", "m^99", "kmin", "dB"]
    {
        assert_eq!(Unit::parse(text), None, "{text}");
    }
}

const FAMILIES: [[&str; 4]; 4] = [
    ["m/s", "km/h", "mph", "ft/min"],
    ["K", "°C", "degF", "mK"],
    ["J", "kWh", "lbf.ft", "kcal"],
    ["rad/s", "rpm", "deg/s", "1/min"],
];

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_detour_gives_the_direct_result(family in select(&FAMILIES), [a, b, c] in [0..4usize, 0..4, 0..4], value in 300.0..1e4f64) {
        let detour = convert(convert(value, family[a], family[b]).unwrap(), family[b], family[c]).unwrap();
        prop_assert!(is_close(detour, convert(value, family[a], family[c]).unwrap()));
    }

    #[test]
    fn any_text_is_unknown_or_converts_to_itself_exactly(text in r"(km|s|°C|rad|h|N|µ|[-/.*^() ²]|[0-9]){0,9}") {
        if let Some(unit) = Unit::parse(&text) {
            prop_assert_eq!(conversion(&unit, &unit, false), Ok((1.0, 0.0)));
        }
    }
}

#[test]
fn a_known_name_completes_a_definition_but_never_overrules_one() {
    let known = |name| Unit::parse(name).unwrap();
    let defined = |like, factor, offset| Unit { factor, offset, ..known(like) };
    for (name, definition) in [
        ("degC", known("K")),
        ("degF", defined("K", 5.0 / 9.0, 0.0)),
        ("bar", known("Pa")),
        ("rpm", known("1/s")),
        ("km/h", known("1")),
        ("rad/s", known("1/s")),
        ("Hz", known("1/s")),
    ] {
        assert_eq!(definition.called(name), known(name), "{name}");
    }
    for (name, definition) in [
        ("C", known("degC")),
        ("g", defined("m/s2", 9.81, 0.0)),
        ("ms", known("m/s")),
        ("t", defined("kg", 1016.0, 0.0)),
        ("furlong", known("m")),
    ] {
        assert_eq!(definition.called(name), definition, "{name}");
    }
}
