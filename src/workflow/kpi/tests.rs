use proptest::prelude::*;

use super::*;
use crate::table::{Column, Kind, Table, seeded};

fn table() -> Table {
    let mut gear = Column::real("a.gear", vec![1.0, 2.0, 3.0, 4.0]);
    gear.header.kind = Kind::Integer;
    let columns = vec![
        Column::real("time", vec![0.0, 1.0, 2.0, 4.0]),
        Column::real("a.x", vec![0.0, 2.0, -4.0, 6.0]),
        Column::real("b.bus.x[1,2]", vec![1.0; 4]),
        Column::real("b.der(x)", vec![2.0; 4]),
        Column::real("b.odd name-1", vec![3.0; 4]),
        gear,
    ];
    Table { columns, ..Table::default() }
}

fn evaluate(text: &str) -> Result<f64, EvaluationError> {
    Expression::parse(text).unwrap().evaluate(&table())
}

#[test]
fn reducers_and_operators_give_their_values_by_hand() {
    for (text, expected) in [
        ("final(a.x)", 6.0),
        ("initial(a.x + 1)", 1.0),
        ("min(a.x)", -4.0),
        ("max(-a.x)", 4.0),
        ("mean(a.x)", 1.0),
        ("rms(a.x)", 14f64.sqrt()),
        ("integral(a.x)", 1.0 - 1.0 + 2.0),
        ("integral(time)", 8.0),
        ("at(a.x, 0) + at(a.x, 4)", 6.0),
        ("at(a.x, 2 + 1)", 1.0),
        ("at(a.gear, 3.9)", 3.0),
        ("at(a.gear, 0.1 * 3 / 0.3 - 2e-16)", 2.0),
        ("final(-a.x^2)", -36.0),
        ("final(a.x) - 2^3^2 * 2^-1", -250.0),
        ("final(a.x) / 2 / 3 - 1 - 1", -1.0),
        ("sqrt(abs(min(a.x)))*1e-1", 0.2),
        ("final(b.bus.x[1, 2] + b.der(x) * `b.odd name-1`)", 7.0),
        ("final(1 / a.x)", 1.0 / 6.0),
        ("max(a.x - mean(a.x))", 5.0),
        ("mean(max(a.x, 0)) + min(final(a.x), 1)", 3.0),
        ("mean(if(a.x != 0, 12 / a.x, 3))", 2.0),
        ("mean(a.x > 0 and sqrt(a.x) > 2 or not a.gear >= 2)", 0.5),
        ("integral(sign(a.x)) + log10(1e3 * exp(log(initial(a.gear))))", 3.5),
        ("std(a.x)", 13f64.sqrt()),
        ("percentile(a.x, 50) + percentile(a.x, 100)", 7.0),
        ("argmin(a.x) + 10 * argmax(a.x)", 42.0),
        ("min(der(a.x)) + initial(der(a.x))", -4.0),
        ("when(a.x >= 1)", 0.5),
        ("when(a.gear > 2.5)", 2.0),
        ("last(a.x < 1)", 3.0),
        ("count(a.x > 1) + 10 * count(a.gear < 2)", 2.0),
        ("at(a.gear, argmin(a.x))", 3.0),
        ("if(max(a.x) > 9, when(a.x > 9), 99)", 99.0),
    ] {
        assert_eq!(evaluate(text), Ok(expected), "{text}");
    }
}

#[test]
fn lists_its_variables_and_times() {
    let expression = Expression::parse("at(a.x * b.y, 2 * 60) / max(a.x)").unwrap();
    assert_eq!(expression.variables(), ["a.x", "b.y"]);
    assert_eq!(expression.at_times(), [120.0]);
}

#[test]
fn a_mistake_is_located_and_explained() {
    for (text, offset, words) in [
        ("", 0, "the expression ends"),
        ("2 * a.x", 4, "`final(a.x)`"),
        ("integal(a.x)", 0, "did you mean `integral`"),
        ("max(a.x, a.y)", 4, "`final(a.x)`"),
        ("mean(a.x, 2)", 8, "decimals take a point"),
        ("der(a.x)", 0, "`final(der(a.x))`"),
        ("when(0 < a.x < 1)", 13, "join the two with `and`"),
        ("when(a.x = 1)", 9, "`==`"),
        ("percentile(a.x, 101)", 16, "from 0 to 100"),
        ("max(if(a.x, 1))", 13, "`if(condition"),
        ("at(a.x)", 6, "a time in seconds"),
        ("at(a.x, a.t)", 8, "not `a.t`"),
        ("at(a.x, 10s)", 8, "without a unit"),
        ("at(a.x, 1/0)", 8, "a time in seconds"),
        ("final(a.x**2)", 9, "`^`"),
        ("final(a.x", 9, "expected `)`"),
        ("final(`a.x)", 6, "backtick"),
        ("final(é.x) % 2", 12, "`%` has no meaning"),
        ("final a.x", 0, "needs brackets"),
        ("1 + 2", 0, "reads no variable"),
    ] {
        let error = Expression::parse(text).unwrap_err();
        assert!(error.offset == offset && error.message.contains(words), "{text}: {error:?}");
    }
}

#[test]
fn depth_is_limited_but_length_is_not() {
    for opening in ["(", "-", "abs(", "2^"] {
        assert!(Expression::parse(&opening.repeat(100_000)).unwrap_err().message.contains("levels deep"));
    }
    assert_eq!(evaluate(&format!("final({}0)", "a.x + ".repeat(10_000))), Ok(60_000.0));
}

#[test]
fn what_is_not_finite_is_an_error() {
    let in_row = |part: &str, time| Err(EvaluationError::NotFiniteInRow { part: part.into(), time });
    assert_eq!(evaluate("max(sqrt(a.x))"), in_row("max(sqrt(a.x))", 2.0));
    assert_eq!(evaluate("1 + min(1 / a.x)"), in_row("min(1 / a.x)", 0.0));
    assert!(matches!(evaluate("1 / (1 / initial(a.x))"), Err(EvaluationError::NotFinite(_))));
    assert!(matches!(evaluate("at(a.x, 4.1)"), Err(EvaluationError::OutsideRun { .. })));
    assert!(matches!(evaluate("at(a.x, -1)"), Err(EvaluationError::OutsideRun { .. })));
    assert_eq!(evaluate("when(a.x > 7)"), Err(EvaluationError::Never("when(a.x > 7)".into())));
    assert_eq!(evaluate("max(a.y)"), Err(EvaluationError::MissingColumn("a.y".into())));
}

#[test]
fn a_sine_gives_its_closed_forms() {
    use std::f64::consts::PI;
    let time: Vec<f64> = (0..=20_000).map(|row| f64::from(row) * 4.0 * PI / 20_000.0).collect();
    let sine = Column::real("a.x", time.iter().map(|time| time.sin()).collect());
    let table = Table { columns: vec![Column::real("time", time), sine], ..Table::default() };
    for (text, expected, accuracy) in [
        ("when(a.x > 0.5)", PI / 6.0, 1e-7),
        ("last(a.x > 0.5)", 2.0 * PI + 5.0 * PI / 6.0, 1e-7),
        ("duration(a.x > 0.5)", 4.0 * PI / 3.0, 1e-6),
        ("duration(a.x > -0.5 and a.x < 0.5)", 4.0 * PI / 3.0, 1e-6),
        ("when(a.x > 0.5 * max(a.x) and time > 3)", 2.0 * PI + PI / 6.0, 1e-7),
        ("count(a.x < -0.9)", 2.0, 0.0),
        ("std(a.x + 1e6)", 0.5f64.sqrt(), 1e-4),
        ("percentile(a.x, 75)", 0.5f64.sqrt(), 1e-3),
        ("rms(der(der(a.x)) + a.x)", 0.0, 1e-3),
    ] {
        let value = Expression::parse(text).unwrap().evaluate(&table).unwrap();
        assert!((value - expected).abs() <= accuracy, "{text} is {value}, not {expected}");
    }
}

#[test]
fn a_where_limits_its_own_kpi_and_not_those_that_it_names() {
    let kpis = [
        ("late", ("mean(a.x) + integral(a.gear) + initial(time)", Some("time >= 2"))),
        ("peak", ("max(a.x)", None)),
        ("share", ("max(a.x) / peak", Some("a.x < peak"))),
        ("both", ("share * late * late", None)),
        ("none", ("final(a.x)", Some("time > 9"))),
        ("loop", ("peak + again", None)),
        ("again", ("loop", None)),
        ("void", ("2 * peak", Some("time < 2"))),
    ];
    let kpis: indexmap::IndexMap<_, _> = kpis
        .map(|(name, (value, filter))| (name, Written { value, filter, unit: None, has_bare_columns: false }))
        .into();
    let parse = |name: &str| Expression::among(kpis[name], &kpis);
    let values = ["late", "share", "both", "none"].map(|name| parse(name).unwrap().evaluate(&table()));
    assert_eq!(
        values,
        [Ok(10.0), Ok(1.0 / 3.0), Ok(1.0 / 3.0 * 10.0 * 10.0), Err(EvaluationError::FilteredOut("final(a.x)".into()))]
    );
    assert_eq!(parse("share").unwrap().text(), "max(a.x) / peak where a.x < peak; peak = max(a.x)");
    assert!(parse("void").unwrap_err().message.contains("no rows for a `where`"));
    assert!(parse("loop").unwrap_err().message.contains("depends on itself"));
}

#[test]
fn signals_are_brought_to_the_left_ones_unit_unless_they_were_scaled() {
    let column = |(name, unit, value): (&str, &str, f64)| {
        let mut column = Column::real(name, vec![value]);
        column.header.unit = Some(unit.into());
        column
    };
    let columns =
        [("time", "s", 0.0), ("a.v", "m/s", 10.0), ("b.v", "km/h", 18.0), ("a.t", "degC", 30.0), ("b.t", "K", 293.15)];
    let table = Table { columns: columns.map(column).into(), ..Table::default() };
    let value = |text: &str| Expression::parse(text).unwrap().evaluate(&table);
    for (text, expected) in [
        ("rms(a.v - b.v)", 5.0),
        ("max(b.v) + mean(abs(a.v))", 54.0),
        ("final(a.v - b.v / 3.6)", 5.0),
        ("final(a.v > b.v) + final(max(a.v, b.v))", 11.0),
        ("final(a.t - b.t)", 10.0),
        ("final(b.t + (a.t - b.t))", 303.15),
    ] {
        assert!((value(text).unwrap() - expected).abs() < 1e-12, "{text}: {:?}", value(text));
    }
    for text in ["max(a.v - a.t)", "when(a.v > max(b.t))", "mean(a.t + b.t)"] {
        assert!(matches!(value(text), Err(EvaluationError::Units(_))), "{text}");
    }
}

/// Over 2 s in which every column is constant.
fn in_unit(value: &str, unit: &str) -> Result<f64, EvaluationError> {
    let columns = [
        ("a.p", "kW", 3.0),
        ("b.p", "W", 1000.0),
        ("a.m", "N.m", 100.0),
        ("a.w", "rpm", 60.0),
        ("a.n", "1/min", 60.0),
        ("a.t", "K", 300.15),
        ("b.t", "degC", 20.0),
        ("a.soc", "%", 50.0),
        ("a.odd", "pu", 1.0),
        ("a.bare", "", 0.5),
    ];
    let mut table = Table { columns: vec![Column::real("time", vec![0.0, 2.0])], ..Table::default() };
    for (name, unit, value) in columns {
        let mut column = Column::real(name, vec![value; 2]);
        column.header.unit = Some(unit.into());
        table.columns.push(column);
    }
    table.columns[0].header.unit = Some("s".into());
    let kpis = [
        ("half", Written { value: "final(time) / 2", filter: None, unit: Some("s"), has_bare_columns: false }),
        ("end", Written { value: "half", filter: None, unit: Some("ms"), has_bare_columns: false }),
    ];
    Expression::among(Written { value, filter: None, unit: Some(unit), has_bare_columns: false }, &kpis.into())
        .unwrap()
        .evaluate(&table)
}

#[test]
fn units_are_carried_to_the_kpis_own() {
    use std::f64::consts::TAU;
    for (text, unit, expected) in [
        ("integral(a.p) - integral(b.p)", "", 4.0),
        ("integral(a.p)", "J", 6000.0),
        ("final(der(a.p * time) - b.p)", "W", 2000.0),
        ("final(if(a.p < b.p, a.p, b.p))", "kW", 1.0),
        ("final(-1 * a.p * (a.soc > 0))", "W", -3000.0),
        ("final(a.m * a.w)", "W", 100.0 * TAU),
        ("final(b.p / a.w)", "N.m", 1000.0 / TAU),
        ("final(sqrt(a.p^2 + b.p^2))", "W", 1e7f64.sqrt()),
        ("final(a.p / b.p)", "", 3.0),
        ("final(1 - b.p / a.p)", "%", 200.0 / 3.0),
        ("final(log10(a.p / b.p))", "dB", 3f64.log10()),
        ("integral(a.soc) / final(time)", "", 50.0),
        ("mean(a.p > 1)", "%", 100.0),
        ("1 / final(time)", "1/min", 30.0),
        ("end + at(time, end)", "", 2000.0),
        ("max(a.t)", "degC", 27.0),
        ("max(a.t - b.t)", "degF", 12.6),
        ("45 - max(b.t)", "K", 25.0),
        // Scaled by hand.
        ("integral(b.p) / 3.6e6", "kWh", 2000.0 / 3.6e6),
        ("final(a.m * a.w / 9550)", "kW", 6000.0 / 9550.0),
        ("final(a.p + 0.5 * b.p / 1000)", "W", 3500.0),
        ("final(a.p * 1 + b.p * 1)", "kg", 1003.0),
        ("final(a.p + 2 * a.m)", "", 203.0),
        ("final(a.bare * b.p)", "kW", 500.0),
        ("max(a.t) - 273.15", "degC", 27.0),
        ("max(b.t) * 1.8 + 32", "degF", 68.0),
    ] {
        let value = in_unit(text, unit);
        assert!(value.as_ref().is_ok_and(|value| (value / expected - 1.0).abs() < 1e-12), "{text}: {value:?}");
    }
    for (text, unit) in [
        ("integral(a.p) - final(b.p)", ""),
        ("integral(a.p)", "kW"),
        ("final(a.p + 0.5 * b.p)", ""),
        ("final(a.p + a.bare * b.p)", ""),
        ("final(a.p - a.odd)", ""),
        ("final(a.m * a.n)", "W"),
        ("max(a.t) - 293.15", "degC"),
        ("at(a.p, max(b.p))", ""),
    ] {
        assert!(matches!(in_unit(text, unit), Err(EvaluationError::Units(_))), "{text}");
    }
}

/// Arithmetic on `final(a.x)` with brackets everywhere, and its value worked out alongside.
fn arithmetic() -> impl Strategy<Value = (String, f64)> {
    let leaf = prop_oneof![(0.1..9.0f64).prop_map(|n| (n.to_string(), n)), Just(("final(a.x)".to_owned(), 6.0))];
    leaf.prop_recursive(5, 30, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|((left, a), (right, b), operator)| match operator {
            0 => (format!("({left} + {right})"), a + b),
            1 => (format!("({left} - {right})"), a - b),
            2 => (format!("({left} * -{right})"), a * -b),
            3 => (format!("({left} / (1 + abs({right})))"), a / (1.0 + b.abs())),
            _ => (format!("({left} + {right} * {left} - {right})"), a + b * a - b),
        })
    })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn arithmetic_agrees_with_rust((text, expected) in arithmetic()) {
        prop_assert_eq!(evaluate(&format!("{text} + initial(a.x)")), Ok(expected));
    }

    #[test]
    fn a_condition_and_its_opposite_share_the_run(cells in prop::collection::vec(-5.0..5.0f64, 2..30), level in -5.0..5.0f64) {
        let (time, span) = (Column::real("time", (0..cells.len()).map(|row| row as f64).collect()), cells.len() as f64 - 1.0);
        let table = Table { columns: vec![time, Column::real("a.x", cells)], ..Table::default() };
        let value = |text: String| Expression::parse(&text).unwrap().evaluate(&table).unwrap();
        let [above, below] = [">", "<="].map(|sign| value(format!("duration(a.x {sign} {level})")));
        prop_assert!((above + below - span).abs() < 1e-9);
        let has_reached_it = above == 0.0 || value(format!("at(a.x, when(a.x > {level}))")) >= level - 1e-9;
        prop_assert!(has_reached_it);
        let spread = value("std(a.x) - rms(a.x - mean(a.x))".into());
        prop_assert!(spread.abs() < 1e-12);
        prop_assert_eq!(value("at(a.x, argmax(a.x))".into()), value("percentile(a.x, 100)".into()));
    }

    #[test]
    fn any_text_gives_a_finite_value_or_an_error(text in r"(max\(|at\(|abs\(|when\(|der\(|if\(|percentile\(| not | and |<|==|a\.x|b\.der\(|[-+*/^(),`\[\] .é]|[0-9e]){0,12}") {
        match Expression::parse(&text) {
            Ok(expression) => prop_assert!(expression.evaluate(&table()).map_or(true, f64::is_finite)),
            Err(error) => prop_assert!(text.is_char_boundary(error.offset)),
        }
    }
}
