//! The text form of Modelica's tables: `#1`, and then matrices, each under a line such as `double cycle(171,3)`.

use std::collections::HashMap;

use super::structs::Content;
use super::{Array, Class};
use crate::table::decode_text;
use crate::table::error::excerpt;

pub struct Matrix {
    pub name: String,
    /// The comments between the matrix before and this one's numbers.
    pub comments: String,
    pub content: Content,
}

/// A matrix that is being read.
struct Open {
    name: String,
    comments: String,
    line: usize,
    sizes: [usize; 2],
    /// Row by row.
    numbers: Vec<f64>,
    /// How many numbers each line has.
    widths: Vec<usize>,
    fault: Option<String>,
}

/// Whether a matrix is declared before any line of numbers.
pub fn starts(bytes: &[u8]) -> bool {
    const HEAD_BYTES: usize = 1 << 16;
    let head = decode_text(bytes[..bytes.len().min(HEAD_BYTES)].to_vec());
    let mut data =
        lines(&head).map(|line| without_comment(line).0).take_while(|line| !line.starts_with(char::is_numeric));
    data.any(|line| declaration(line).is_some())
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end_matches('\u{1a}').lines().flat_map(|line| line.split('\r'))
}

fn without_comment(line: &str) -> (&str, &str) {
    let (data, comment) = line.split_once('#').unwrap_or((line, ""));
    (data.trim_matches(is_separator), comment)
}

fn is_separator(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, ',' | ';')
}

fn declaration(line: &str) -> Option<(&str, [usize; 2])> {
    let rest = line.strip_prefix("double").or(line.strip_prefix("float"))?.strip_prefix(char::is_whitespace)?;
    let (name, sizes) = rest.strip_suffix(')')?.split_once('(')?;
    let (rows, columns) = sizes.trim().split_once(',').or(sizes.trim().split_once(char::is_whitespace))?;
    Some((name.trim(), [rows.trim().parse().ok()?, columns.trim().parse().ok()?]))
}

/// A fault in one matrix does no harm to the others.
pub fn matrices(bytes: Vec<u8>) -> Vec<Matrix> {
    let (mut all, mut comments, mut names) = (Vec::<Open>::new(), String::new(), HashMap::new());
    let text = decode_text(bytes);
    for ((data, comment), line) in lines(&text).map(without_comment).zip(1..) {
        comments.extend([comment, "\n"]);
        if let Some((name, sizes)) = declaration(data) {
            let (comments, numbers, widths, fault) = Default::default();
            all.push(Open { name: name.into(), comments, line, sizes, numbers, widths, fault });
        } else if let Some(open) = all.last_mut().filter(|_| !data.is_empty()) {
            let comments = std::mem::take(&mut comments);
            if open.widths.is_empty() {
                open.comments = comments;
            }
            open.add(data, line);
        }
    }
    for place in 0..all.len() {
        let first = *names.entry(all[place].name.clone()).or_insert(place);
        if first != place {
            all[first].fault = Some(format!("line {} declares it again; rename one of the two", all[place].line));
        }
    }
    all.into_iter()
        .enumerate()
        .filter(|(place, open)| names[&open.name] == *place)
        .map(|(_, open)| open.close())
        .collect()
}

impl Open {
    fn add(&mut self, data: &str, line: usize) {
        let before = self.numbers.len();
        for word in data.split(is_separator).filter(|word| !word.is_empty()) {
            if let Ok(number) = word.parse() {
                self.numbers.push(number);
            } else if self.fault.is_none() {
                self.fault = Some(format!("in line {line}, `{}` is no number; correct it", excerpt(word)));
            }
        }
        self.widths.push(self.numbers.len() - before);
    }

    /// Modelica lets a row go on in the next line. But lines that contradict the sizes show a mistake.
    fn misfit(&self) -> Option<String> {
        let ([rows, columns], count) = (self.sizes, self.numbers.len());
        let declared = format!("line {} declares {rows} rows of {columns} numbers", self.line);
        let is_turned = rows > 1 && columns > 1 && rows != columns && self.widths.iter().all(|&width| width == rows);
        let is_ragged = self.widths.len() == rows && self.widths.iter().any(|&width| width != columns);
        if rows.checked_mul(columns) != Some(count) {
            Some(format!("{declared}, but {count} numbers follow; correct one of them, and mark decimals with a point"))
        } else {
            (is_turned || is_ragged)
                .then(|| format!("{declared}, but its lines have other lengths; correct one of them"))
        }
    }

    fn close(self) -> Matrix {
        let fault = self.fault.clone().or(self.misfit());
        let Self { name, comments, sizes: [rows, columns], numbers, .. } = self;
        let read =
            Box::new(move || Ok((0..numbers.len()).map(|at| numbers[at % rows * columns + at / rows]).collect()));
        let content = match fault {
            Some(fault) => Content::Other(format!("faulty: {fault}")),
            None => Content::Array(Array { sizes: vec![rows, columns], class: Class::Rows, read }),
        };
        Matrix { name, comments, content }
    }
}
