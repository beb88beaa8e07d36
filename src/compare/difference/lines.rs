//! The lines in which two versions of an FMU's sources and text resources differ.

use std::collections::HashMap;

use itertools::Itertools;
use regex_lite::Regex;
use similar::{Algorithm, DiffTag};

use super::cells::{MAX_BYTES, changed_cells};
use crate::escape::blanked;
use crate::fmu::{Fmu, Interface};
use crate::words;

const FOLDERS: [&str; 2] = ["sources/", "resources/"];
/// How many changed files are read, how many of them are listed, and how many lines of each.
const READ: usize = 200;
const FILES: usize = 5;
const LINES: usize = 3;
const WIDTH: usize = 100;
/// Beyond this many lines between the first difference and the last, finding the fewest would take too long.
const MOST_ALIGNED: usize = 5000;

/// Dates, times of day and GUIDs, which differ in every export.
const GENERATED: &str = concat!(
    r"\b\d{4}[-/]\d\d[-/]\d\d(T\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[+-]\d\d:?\d\d)?)?|\b\d\d?[./]\d\d?[./]\d{4}\b",
    r"|\b\d\d?:\d\d:\d\d( ?[AP]M)?\b",
    r"|\b((Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?(\d\d?[ -])?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b[ \d:,-]*\d{4}\b",
    r"|\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
);

/// Blanks what an exporter generates in one FMU's files.
struct Blanker<'a> {
    generated: &'a Regex,
    /// Its own name, which many exporters put into every identifier and file name.
    names: Vec<&'a str>,
}

impl Blanker<'_> {
    fn blank(&self, text: &str) -> String {
        let text = self.generated.replace_all(text, "").into_owned();
        self.names.iter().fold(text, |text, name| text.replace(name, "*"))
    }
}

/// One line for each file, those with the fewest changes first: a change of the exporter's own code is seldom small.
/// Changed comments come last.
pub fn changed_files(old: &Fmu, new: &Fmu) -> Vec<String> {
    let Ok(generated) = &Regex::new(GENERATED) else { return Vec::new() };
    let identifiers = [old, new].map(|fmu| {
        Interface::ALL
            .iter()
            .filter_map(|it| Some(fmu.description.capabilities(*it)?.identifier.as_str()))
            .collect_vec()
    });
    let is_renamed = identifiers[0] != identifiers[1];
    let [before, after] =
        identifiers.map(|names| Blanker { generated, names: if is_renamed { names } else { Vec::new() } });
    let is_shown = |(name, _): &(&str, u32)| FOLDERS.iter().any(|folder| name.starts_with(folder));
    let earlier: HashMap<String, (&str, u32)> =
        old.checksums().filter(is_shown).map(|it| (before.blank(it.0), it)).collect();
    let changed = new.checksums().filter(is_shown).filter_map(|(name, sum)| {
        earlier.get(&after.blank(name)).filter(|(_, other)| *other != sum).map(|(former, _)| (*former, name))
    });
    let described = changed.take(READ).filter_map(|(former, name)| {
        let bytes = [old.file(former, MAX_BYTES).ok()?, new.file(name, MAX_BYTES).ok()?];
        let [first, second] =
            bytes.each_ref().map(|it| std::str::from_utf8(it).ok().filter(|text| !text.contains('\0')));
        let (count, lines) = changed_lines([first?, second?], [&before, &after])?;
        let count = if count == 0 { usize::MAX } else { count };
        let is_table = name.starts_with("resources/") && !generated.is_match(second?);
        Some((
            count,
            format!("{name}: {}", is_table.then(|| changed_cells(&bytes[0], &bytes[1])).flatten().unwrap_or(lines)),
        ))
    });
    described.sorted().map(|(_, line)| line).take(FILES).collect()
}

/// How many lines other than comments differ, and the first of all. `None` if none does.
fn changed_lines(texts: [&str; 2], blankers: [&Blanker; 2]) -> Option<(usize, String)> {
    let written = texts.map(|text| text.lines().map(str::trim).collect_vec());
    let [old, new] = [0, 1].map(|side| written[side].iter().map(|line| blankers[side].blank(line)).collect_vec());
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let ranges = [start..old.len() - end, start..new.len() - end];
    // Each as its line in the old text and in the new.
    let pairs: Vec<(Option<usize>, Option<usize>)> = if ranges[0].len().max(ranges[1].len()) > MOST_ALIGNED {
        let [first, second] = ranges;
        let differs =
            |&(first, second): &(Option<usize>, Option<usize>)| first.map(|at| &old[at]) != second.map(|at| &new[at]);
        first.zip_longest(second).map(|both| (both.clone().left(), both.right())).filter(differs).collect()
    } else {
        let edits = similar::capture_diff(Algorithm::Myers, &old, ranges[0].clone(), &new, ranges[1].clone());
        let edits = edits.iter().filter(|edit| edit.tag() != DiffTag::Equal);
        edits
            .flat_map(|it| it.old_range().zip_longest(it.new_range()))
            .map(|it| (it.clone().left(), it.right()))
            .collect()
    };
    let shown = |side: usize, at: usize| blanked(written[side][at], WIDTH);
    let line = |pair: &(Option<usize>, Option<usize>)| match *pair {
        (Some(old), Some(new)) => Some(format!("line {}: `{}` -> `{}`", new + 1, shown(0, old), shown(1, new))),
        (None, Some(new)) if !written[1][new].is_empty() => {
            Some(format!("line {} is new: `{}`", new + 1, shown(1, new)))
        }
        (Some(old), None) if !written[0][old].is_empty() => {
            Some(format!("line {} is gone: `{}`", old + 1, shown(0, old)))
        }
        _ => None,
    };
    let is_comment = |&(old, new): &(Option<usize>, Option<usize>)| {
        let mut texts = old.map(|at| written[0][at]).into_iter().chain(new.map(|at| written[1][at]));
        texts.all(|text| ["/*", "* ", "*/", "//", "--", "# ", "% "].iter().any(|mark| text.starts_with(mark)))
    };
    let (comments, others): (Vec<_>, Vec<_>) = pairs.into_iter().partition(is_comment);
    let mut lines = others.iter().filter_map(line).collect_vec();
    let count = lines.len();
    lines.extend(comments.iter().filter_map(line));
    let rest = (lines.len() > LINES).then(|| words::count(lines.len() - LINES, "more line"));
    (!lines.is_empty()).then(|| (count, lines.iter().take(LINES).cloned().chain(rest).join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(old: &str, new: &str, names: [&str; 2]) -> Option<String> {
        let generated = &Regex::new(GENERATED).unwrap();
        let [before, after] = names.map(|name| Blanker { generated, names: vec![name] });
        changed_lines([old, new], [&before, &after]).map(|(_, text)| text)
    }

    #[test]
    fn dates_and_generated_names_are_no_change() {
        let source = |date: &str, guid: &str, name: &str| {
            format!("/* Made on {date} */\n#define GUID \"{{{guid}}}\"\nvoid {name}_step();\n")
        };
        for [then, now] in [
            ["2026-03-01T10:22:31Z", "2027-01-02T08:00:00Z"],
            ["Mon Mar  2 10:22:31 2026", "Sat Jan 16 08:00:00 2027"],
            ["01.03.2026 10:22:31", "2.1.2027 08:00:00"],
            ["Monday, June 2, 2016 7:26:15 AM", "Thursday, September 1, 2016 11:01:41 PM"],
            ["01-Mar-2026 10:22:31", "16-Jan-2027 08:00:00"],
        ] {
            let old = source(then, "0a1b2c3d-0000-4000-8000-00000000aaaa", "pump_v1");
            let new = source(now, "ffffffff-1111-4111-8111-11111111bbbb", "pump_v2");
            assert_eq!(lines(&old, &new.replace('\n', "\r\n"), ["pump_v1", "pump_v2"]), None, "{now}");
        }
    }

    #[test]
    fn changed_code_is_shown_before_changed_comments() {
        let found = lines("// v1\nk = 1;\n", "// v2\nk = 2;\n", ["m", "m"]);
        assert_eq!(found.unwrap(), "line 2: `k = 1;` -> `k = 2;`, line 1: `// v1` -> `// v2`");
    }

    #[test]
    fn an_inserted_line_does_not_shift_the_others() {
        let found = lines("a = 1;\nb = 2;\nc = 0.95;\n", "a = 1;\nz = 0;\nb = 2;\nc = 0.9;\n", ["m", "m"]);
        assert_eq!(found.unwrap(), "line 2 is new: `z = 0;`, line 4: `c = 0.95;` -> `c = 0.9;`");
    }
}
