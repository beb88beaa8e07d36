//! Names, lists and numbers as they appear in messages.

/// The candidate that `name` was most likely meant to be, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let shortened =
            wanted.len().min(candidate.len()) >= 3 && (candidate.contains(&wanted) || wanted.contains(&candidate));
        strsim::normalized_damerau_levenshtein(&wanted, &candidate) + if shortened { 0.3 } else { 0.0 }
    };
    candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// The hint for an unknown name: the nearest valid one, or else the choices.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(nearest) = nearest(name, candidates.iter().copied()) {
        return format!("did you mean `{nearest}`?");
    }
    if candidates.is_empty() {
        return "there is none to choose from".into();
    }
    format!("choose from {}", some_of(candidates.iter().map(|name| format!("`{name}`")), SHOWN))
}

/// `a`, `a and b`, `a, b and c`.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Like [`list`], with all but the first `shown` items only counted: `a, b and 7 more`.
pub fn some_of<S: AsRef<str>>(items: impl IntoIterator<Item = S>, shown: usize) -> String {
    let mut items = items.into_iter().map(|item| item.as_ref().to_owned());
    let first: Vec<String> = items.by_ref().take(shown).collect();
    let rest: Vec<String> = items.collect();
    list(first.into_iter().chain(if rest.len() > 1 { vec![format!("{} more", rest.len())] } else { rest }))
}

/// `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `3 kWh`, or the number alone when it has no unit.
pub fn with_unit(number: impl Into<String>, unit: Option<&str>) -> String {
    let number = number.into();
    match unit {
        Some(unit) if !unit.is_empty() && unit != "1" => format!("{number} {unit}"),
        _ => number,
    }
}

/// `0.0188 kWh`, or the number alone.
pub fn amount(value: f64, digits: usize, unit: Option<&str>) -> String {
    with_unit(significant(value, digits), unit)
}

/// `12 s`, `3.5 min`, `40 h`.
pub fn duration(seconds: f64) -> String {
    let units = [(5400.0, 3600.0, "h"), (90.0, 60.0, "min")];
    let (_, size, unit) = units.into_iter().find(|(from, ..)| seconds >= *from).unwrap_or((0.0, 1.0, "s"));
    amount(seconds / size, 2, Some(unit))
}

/// `value` to `digits` significant digits, without trailing zeros.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let rounded: f64 = format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value);
    if (1e-5..1e9).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// A `*` in `pattern` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_nearest_name_or_lists_the_choices() {
        let names = ["voltage", "current", "soc"];
        assert_eq!(suggest("Voltge", names), "did you mean `voltage`?");
        assert_eq!(suggest("volt", names), "did you mean `voltage`?");
        assert_eq!(suggest("xyz", names), "choose from `voltage`, `current` and `soc`");
    }

    #[test]
    fn rounds_to_significant_digits() {
        let shown = [2.262309, -0.018827, 1234567.0, 3e-9, f64::NAN].map(|value| significant(value, 3));
        assert_eq!(shown, ["2.26", "-0.0188", "1230000", "3e-9", "NaN"]);
    }
}
