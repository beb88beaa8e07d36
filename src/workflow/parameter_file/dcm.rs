//! Reads DCM, in which calibration tools exchange their values.

use super::{Entry, Read, lines, number};
use crate::escape::blanked;
use crate::fmu::Value;
use crate::workflow::Measure;

/// Each kind of block that sets a parameter, with the keyword of its values and the least and most sizes after its name.
const BLOCKS: [(&str, &str, [usize; 2]); 8] = [
    ("FESTWERT", "WERT", [0, 0]),
    ("TEXTSTRING", "WERT", [0, 0]),
    ("FESTWERTEBLOCK", "WERT", [1, 2]),
    ("STUETZSTELLENVERTEILUNG", "ST/X", [1, 1]),
    ("GRUPPENKENNLINIE", "WERT", [1, 1]),
    ("GRUPPENKENNFELD", "WERT", [2, 2]),
    ("FESTKENNLINIE", "WERT", [1, 1]),
    ("FESTKENNFELD", "WERT", [2, 2]),
];
/// What a block may say beside its values. The axes here are fixed, or are parameters of their own.
const REMARKS: [&str; 10] =
    ["LANGNAME", "DISPLAYNAME", "FUNKTION", "VAR", "EINHEIT_X", "EINHEIT_Y", "ST/X", "ST/Y", "ST_TX/X", "ST_TX/Y"];

/// A line's number, its keyword and the rest.
type Line<'a> = (usize, &'a str, &'a str);
type Fault = (usize, String);

pub fn read(text: &str) -> Read {
    let said = lines(text).map(|(line, text)| (line, text.trim()));
    let mut lines =
        said.filter(|(_, text)| !text.is_empty() && !text.starts_with(['*', '!', '.'])).map(|(line, text)| {
            let (keyword, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            (line, keyword, rest.trim())
        });
    let mut entries = Vec::new();
    while let Some((line, keyword, rest)) = lines.next() {
        let mut body = || {
            let mut body = Vec::new();
            loop {
                match lines.next() {
                    Some((_, "END", _)) => return Ok(body),
                    Some(inner) if BLOCKS.iter().all(|(kind, ..)| *kind != inner.1) => body.push(inner),
                    _ => return Err((line, format!("this {keyword} has no END; add it, or export the file again"))),
                }
            }
        };
        match (keyword, BLOCKS.iter().find(|(kind, ..)| *kind == keyword)) {
            (_, Some(&(_, values, sizes))) => entries.push(entry((line, keyword, rest), values, sizes, &body()?)?),
            ("KONSERVIERUNG_FORMAT" | "MODULKOPF", _) => {}
            ("FUNKTIONEN" | "VARIANTENKODIERUNG", _) => drop(body()?),
            ("KENNLINIE" | "KENNFELD", _) => {
                let name = blanked(rest.split_whitespace().next().unwrap_or_default(), 80);
                let cause = format!(
                    "the axes of the {keyword} `{name}` have no names to set them by; export its values and each axis as a \
                     FESTWERTEBLOCK"
                );
                return Err((line, cause));
            }
            _ => return Err(unknown(line, keyword)),
        }
    }
    Ok(entries)
}

fn unknown(line: usize, keyword: &str) -> Fault {
    (line, format!("`{}` has no meaning here in DCM 2.0; correct it, or export the file again", blanked(keyword, 40)))
}

/// A matrix is declared with its columns first, and written row by row.
fn entry((line, kind, title): Line, value_key: &str, [least, most]: [usize; 2], body: &[Line]) -> Result<Entry, Fault> {
    let mut words = title.split(|letter: char| letter.is_whitespace() || letter == '@').filter(|word| !word.is_empty());
    let name = words.next().unwrap_or_default();
    let sizes: Option<Vec<usize>> = words.map(|size| size.parse().ok().filter(|&size| size > 0)).collect();
    let sizes = sizes.filter(|sizes| !name.is_empty() && (least..=most).contains(&sizes.len()));
    let sizes = sizes.ok_or_else(|| (line, format!("the name or the size of this {kind} is wrong; correct it")))?;
    let (mut values, mut unit) = (Vec::new(), None);
    let unit_key = if value_key == "WERT" { "EINHEIT_W" } else { "EINHEIT_X" };
    for &(line, keyword, rest) in body {
        match keyword {
            _ if keyword == value_key => {
                for word in rest.split_whitespace() {
                    let cause =
                        || format!("`{}` is no number; correct it, and mark decimals with a point", blanked(word, 40));
                    values.push(number(word).ok_or_else(|| (line, cause()))?);
                }
            }
            "TEXT" => values.extend(quoted(rest).map(|text| Value::Text(text.into()))),
            _ if keyword == unit_key => {
                unit = Some(quoted(rest).next().unwrap_or(rest).trim().trim_matches(['[', ']']))
            }
            _ if REMARKS.contains(&keyword) => {}
            _ => return Err(unknown(line, keyword)),
        }
    }
    let count = sizes.iter().copied().fold(1, usize::saturating_mul);
    if values.len() != count {
        let given = crate::words::count(values.len(), "value");
        return Err((line, format!("`{name}` has {given}, but its size is {count}; correct one of them")));
    }
    let text = if let ([Value::Text(text)], []) = (&values[..], &sizes[..]) { Some(text.clone()) } else { None };
    let truth = |value| match value {
        Value::Text(text) if text.eq_ignore_ascii_case("true") => Value::Boolean(true),
        Value::Text(text) if text.eq_ignore_ascii_case("false") => Value::Boolean(false),
        other => other,
    };
    let mut values: Vec<Value> = values.into_iter().map(truth).collect();
    let value = match sizes[..] {
        [] => values.swap_remove(0),
        [columns, _] => Value::List(values.chunks(columns).map(|row| Value::List(row.into())).collect()),
        _ => Value::List(values),
    };
    let measure = Measure::of_text(unit.filter(|unit| !["", "-"].contains(unit)).map(String::from));
    Ok(Entry { name: name.into(), value: Some(value), text, measure, line })
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}

#[cfg(test)]
mod tests {
    const SET: &str = "* winter\nKONSERVIERUNG_FORMAT 2.0\nFUNKTIONEN\n FKT f \"1\" \"\"\nEND\n\
        FESTWERT mass\n LANGNAME \"WERT 9\"\n EINHEIT_W \"kg\"\n WERT 1.5e3\nEND\n\
        FESTWERT on\n TEXT \"TRUE\"\nEND\n\
        FESTWERTEBLOCK block 3 @ 2\n WERT 1 2 3\n WERT 4 5 6\nEND\n\
        STUETZSTELLENVERTEILUNG speeds 2\n EINHEIT_X \"rpm\"\n ST/X 0 900\nEND\n\
        GRUPPENKENNFELD map 2 1\n*SSTX speeds\n EINHEIT_X \"rpm\"\n EINHEIT_W \"-\"\n ST/X 0 900\n ST/Y 5\n WERT 7\n WERT 8\nEND\n";

    #[test]
    fn each_block_gives_its_values_with_their_unit() {
        let line =
            |it: super::Entry| format!("{} {} {}", it.name, it.value.unwrap(), it.measure.text.unwrap_or_default());
        let expected =
            ["mass 1500 kg", "on true ", "block [[1, 2, 3], [4, 5, 6]] ", "speeds [0, 900] rpm", "map [[7, 8]] "];
        assert_eq!(super::read(SET).unwrap().into_iter().map(line).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn what_would_be_lost_or_guessed_is_refused_at_its_line() {
        for (from, to, line, words) in [
            ("1.5e3", "1,5", 9, "`1,5` is no number"),
            ("1.5e3\nEND", "1.5e3", 6, "has no END"),
            (" 5 6", " 5", 14, "has 5 values, but its size is 6"),
            ("3 @ 2", "0 @ 2", 14, "the name or the size"),
            ("EINHEIT_W \"kg", "EINHEIT \"kg", 8, "`EINHEIT` has no meaning"),
            ("GRUPPENKENNFELD", "KENNFELD", 22, "axes of the KENNFELD `map`"),
        ] {
            let (at, cause) = super::read(&SET.replace(from, to)).err().unwrap();
            assert!(at == line && cause.contains(words), "{at}: {cause}");
        }
    }
}
