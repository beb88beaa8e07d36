//! Splits an expression into numbers, names and signs.

use super::error::ExpressionError;
use super::program::Binary;

const COMPARISONS: [(&str, Binary); 8] = [
    ("<=", Binary::AtMost),
    (">=", Binary::AtLeast),
    ("==", Binary::Equal),
    ("!=", Binary::Unequal),
    ("<", Binary::Below),
    (">", Binary::Above),
    ("≤", Binary::AtMost),
    ("≥", Binary::AtLeast),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(f64),
    /// A variable or a function.
    Name(&'a str),
    /// A variable in backticks.
    Quoted(&'a str),
    Sign(char),
    Comparison(Binary),
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Located<'a> {
    pub token: Token<'a>,
    pub start: usize,
    pub end: usize,
}

/// The first token at or after the byte `from`.
pub fn next(text: &str, from: usize) -> Result<Located<'_>, ExpressionError> {
    let rest = text[from..].trim_start();
    let start = text.len() - rest.len();
    let refuse = |message: String| Err(ExpressionError::at(start, message));
    let (token, length) = match rest.chars().next() {
        None => (Token::End, 0),
        Some('*') if rest.starts_with("**") => return refuse("write a power with `^`, not `**`".into()),
        Some(sign @ ('+' | '-' | '*' | '/' | '^' | '(' | ')' | ',')) => (Token::Sign(sign), 1),
        Some(sign @ ('−' | '×' | '·')) => (Token::Sign(if sign == '−' { '-' } else { '*' }), sign.len_utf8()),
        Some(_) if COMPARISONS.iter().any(|(sign, _)| rest.starts_with(sign)) => {
            let found = COMPARISONS.iter().find(|(sign, _)| rest.starts_with(sign));
            found.map_or((Token::End, 0), |(sign, operator)| (Token::Comparison(*operator), sign.len()))
        }
        Some('=') => return refuse("write `==` to compare".into()),
        Some('&' | '|' | '!') => return refuse("write `and`, `or` and `not` as words".into()),
        Some('`') => match rest[1..].split_once('`') {
            Some((name, _)) if !name.is_empty() => (Token::Quoted(name), name.len() + 2),
            _ => return refuse("a backtick must be followed by a variable's name and another backtick".into()),
        },
        Some('0'..='9' | '.') => {
            let written = &rest[..number_length(rest)];
            match written.parse::<f64>() {
                Ok(number) if number.is_finite() => (Token::Number(number), written.len()),
                _ => {
                    return refuse(format!(
                        "`{written}` is not a number; write numbers as in `3.6e6`, without a unit, and put the whole \
                         of a name that has a `-` or starts with a digit in backticks"
                    ));
                }
            }
        }
        Some(first) if first.is_alphabetic() || first == '_' => {
            let length = name_length(rest);
            (Token::Name(&rest[..length]), length)
        }
        Some(other) => {
            return refuse(format!(
                "`{other}` has no meaning here; the operators are + - * / ^ and the comparisons, and a variable with such a character in \
                 its name goes in backticks"
            ));
        }
    };
    Ok(Located { token, start, end: start + length })
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '@')
}

/// Takes trailing letters too, so that `10s` is refused as a whole.
fn number_length(text: &str) -> usize {
    let ends = |&(at, character): &(usize, char)| {
        let is_exponent_sign = matches!(character, '+' | '-') && text[..at].ends_with(['e', 'E']);
        !is_name_part(character) && !is_exponent_sign
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// A name takes in subscripts, `a.x[1,2].y`, and derivatives, `a.der(x)`.
fn name_length(text: &str) -> usize {
    let mut length = 0;
    let mut open_derivatives = 0;
    while let Some(character) = text[length..].chars().next() {
        length += match character {
            _ if is_name_part(character) => character.len_utf8(),
            '[' => {
                let after = text[length + 1..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ',' || c == ' ');
                if !after.starts_with(']') {
                    break;
                }
                text.len() - after.len() + 1 - length
            }
            '(' if text[..length].ends_with(".der") || text[..length].ends_with("(der") => {
                open_derivatives += 1;
                1
            }
            ')' if open_derivatives > 0 => {
                open_derivatives -= 1;
                1
            }
            _ => break,
        };
    }
    length
}
