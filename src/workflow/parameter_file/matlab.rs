//! Reads a MATLAB script that only assigns numbers. Nothing is computed, so any other statement is refused.

use itertools::Itertools;

use super::{Entry, Read, lines, number};
use crate::escape::blanked;
use crate::fmu::Value;
use crate::workflow::Measure;

pub fn read(text: &str) -> Read {
    let entry = |(line, statement): (usize, String)| {
        let assigned = statement.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let assigned = assigned.filter(|(name, _)| is_name(name)).and_then(|(name, text)| Some((name, value(text)?)));
        let Some((name, value)) = assigned else {
            let cause = format!(
                "`{}` is no assignment of numbers, and scripts are not run; write `name = 1.5;` or `name = [1 2; 3 4];`",
                blanked(statement.trim(), 60)
            );
            return Err((line, cause));
        };
        Ok(Entry { name: name.into(), value: Some(value), text: None, measure: Measure::default(), line })
    };
    statements(text).into_iter().map(entry).collect()
}

/// Each with the line in which it starts, and without comments. Within brackets, the end of a line is a semicolon.
fn statements(text: &str) -> Vec<(usize, String)> {
    let mut all = vec![(1, String::new())];
    let (mut comment_depth, mut is_in_brackets) = (0_usize, false);
    for (line, text) in lines(text) {
        match text.trim() {
            "%{" => comment_depth += 1,
            "%}" => comment_depth = comment_depth.saturating_sub(1),
            _ if comment_depth > 0 || text.trim_start().starts_with('%') => {}
            _ => {
                let code = text.split('%').next().unwrap_or_default();
                let (code, ending) = code.split_once("...").map_or((code, ';'), |(code, _)| (code, ' '));
                for letter in code.chars().chain([ending]) {
                    is_in_brackets = letter == '[' || is_in_brackets && letter != ']';
                    match all.last_mut() {
                        Some((start, statement)) if is_in_brackets || !matches!(letter, ';' | ',') => {
                            *start = if statement.is_empty() { line } else { *start };
                            statement.extend((!statement.is_empty() || !letter.is_whitespace()).then_some(letter));
                        }
                        _ => all.push((line, String::new())),
                    }
                }
            }
        }
    }
    all.retain(|(_, statement)| !statement.is_empty());
    all
}

/// A variable, or a field of one.
fn is_name(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.split('.').all(|part| part.starts_with(|it: char| it.is_ascii_alphabetic()) && part.chars().all(is_letter))
}

fn scalar(word: &str) -> Option<Value> {
    match word {
        "true" | "false" => Some(Value::Boolean(word == "true")),
        _ => number(word),
    }
}

fn row(text: &str) -> Option<Vec<Value>> {
    let cells = text.trim().strip_suffix(',').unwrap_or(text).split(',');
    let is_whole = cells.clone().all(|cell| !cell.trim().is_empty());
    cells.flat_map(str::split_whitespace).map(scalar).collect::<Option<_>>().filter(|_| is_whole)
}

/// A scalar, a vector as a flat list, or a matrix as a list of its rows.
fn value(text: &str) -> Option<Value> {
    let Some((inside, after)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
        return scalar(text);
    };
    let mut rows: Vec<Vec<Value>> =
        inside.split(';').filter(|row| !row.trim().is_empty()).map(row).collect::<Option<_>>()?;
    let width = rows.iter().map(Vec::len).all_equal_value().ok()?;
    match after {
        "" => {}
        "'" | ".'" => rows = (0..width).map(|column| rows.iter().map(|row| row[column].clone()).collect()).collect(),
        _ => return None,
    }
    Some(match (rows.len(), rows[0].len()) {
        (1, 1) => rows.concat().swap_remove(0),
        (1, _) | (_, 1) => Value::List(rows.concat()),
        _ => Value::List(rows.into_iter().map(Value::List).collect()),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_vectors_and_matrices_are_read_as_matlab_reads_them() {
        let text = "% a = 9;\n%{\nb = 9;\n%}\ncar.mass=1.5e3, on = true;n = -2 % kg; x = 1\n\
                    v = [1 -2, ... c = 3\n +.5]\nm = [ % rows\n 1 2\n % 0 0\n 3 4; ]';\nc = [1; Inf];";
        let read =
            super::read(text).unwrap().into_iter().map(|it| format!("{} {} {}", it.line, it.name, it.value.unwrap()));
        let expected =
            ["5 car.mass 1500", "5 on true", "5 n -2", "6 v [1, -2, 0.5]", "8 m [[1, 3], [2, 4]]", "12 c [1, inf]"];
        assert_eq!(read.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn anything_else_is_refused_at_its_line() {
        let others =
            ["clear all", "x = 1,5;", "x = [1 - 2];", "x = [1-2];", "x = 1:3;", "x = a;", "x = [1 2; 3];", "x(2) = 1;"];
        let more = [
            "x = [];",
            "x = [1 2",
            "x = [1,,2];",
            "x = 'a';",
            "x = 2i;",
            "x == 1",
            "x = NaN;",
            "if a, x = 1; end",
            "x = [1]*2",
        ];
        for statement in others.into_iter().chain(more) {
            assert_eq!(
                super::read(&format!("a = 1;\n{statement}\n")).err().map(|fault| fault.0),
                Some(2),
                "{statement}"
            );
        }
    }
}
