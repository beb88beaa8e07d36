//! Names, lists and numbers as they appear in messages.

/// The candidate that `name` was most likely meant to be, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_of(name, &Vec::from_iter(candidates))
}

// The functions over slices are compiled once, and not for each of the many kinds of iterator.
fn nearest_of<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let wanted = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let shortened =
            wanted.len().min(candidate.len()) >= 3 && (candidate.contains(&wanted) || wanted.contains(&candidate));
        strsim::normalized_damerau_levenshtein(&wanted, &candidate) + if shortened { 0.3 } else { 0.0 }
    };
    let close = candidates.iter().map(|&it| (likeness(it), it)).filter(|(likeness, _)| *likeness >= 0.5);
    close.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, candidate)| candidate)
}

/// The hint for an unknown name: the nearest valid one, or else the choices.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    suggestion(name, &Vec::from_iter(candidates))
}

fn suggestion(name: &str, candidates: &[&str]) -> String {
    const SHOWN: usize = 12;
    match nearest_of(name, candidates) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if candidates.is_empty() => "there is none to choose from".into(),
        None => format!("choose from {}", some_of(candidates.iter().map(|name| format!("`{name}`")), SHOWN)),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    some_of(items, usize::MAX)
}

/// Like [`list`], with all but the first `shown` items only counted: `a, b and 7 more`.
pub fn some_of<S: AsRef<str>>(items: impl IntoIterator<Item = S>, shown: usize) -> String {
    let mut owned = Vec::new();
    for item in items {
        owned.push(item.as_ref().to_owned());
    }
    listed(&owned, shown)
}

fn listed(items: &[String], shown: usize) -> String {
    match items {
        [] | [_] => items.concat(),
        [rest @ .., last] if rest.len() <= shown => format!("{} and {last}", rest.join(", ")),
        _ if shown == 0 => format!("{} more", items.len()),
        _ => format!("{} and {} more", items[..shown].join(", "), items.len() - shown),
    }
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
    fn counts_the_rest_of_a_list_unless_that_is_one_item() {
        let shown = [0, 1, 2, 3].map(|shown| some_of(["a", "b", "c"], shown));
        assert_eq!(shown, ["3 more", "a and 2 more", "a, b and c", "a, b and c"]);
    }

    #[test]
    fn rounds_to_significant_digits() {
        let shown = [2.262309, -0.018827, 1234567.0, 3e-9, f64::NAN].map(|value| significant(value, 3));
        assert_eq!(shown, ["2.26", "-0.0188", "1230000", "3e-9", "NaN"]);
    }
}
