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
        ("max(a.x - mean(a.x))", 10, "`mean` cannot stand inside `max`"),
        ("integal(a.x)", 0, "did you mean `integral`"),
        ("max(a.x, a.y)", 7, "only `at` has two arguments"),
        ("at(a.x)", 6, "a time in seconds"),
        ("at(a.x, a.t)", 8, "not `a.t`"),
        ("at(a.x, 10s)", 8, "without a unit"),
        ("at(a.x, 1/0)", 8, "not finite"),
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
    assert_eq!(evaluate("max(a.y)"), Err(EvaluationError::MissingColumn("a.y".into())));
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
    fn any_text_gives_a_finite_value_or_an_error(text in r"(max\(|at\(|abs\(|a\.x|b\.der\(|[-+*/^(),`\[\] .é]|[0-9e]){0,12}") {
        match Expression::parse(&text) {
            Ok(expression) => prop_assert!(expression.evaluate(&table()).map_or(true, f64::is_finite)),
            Err(error) => prop_assert!(text.is_char_boundary(error.offset)),
        }
    }
}
