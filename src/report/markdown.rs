//! A page's headline and summary as Markdown for a merge request on GitHub or GitLab.

use super::page::{Block, Cell, Page, Style, Table};
use crate::escape::{printable, printable_lines};

/// A comment on GitHub holds 65,536 characters, and nobody reads that many.
const MOST_ROWS: usize = 40;

pub fn render(page: &Page) -> String {
    let mut parts = vec![format!("## {}: {}", escape(&page.title), escape(&page.verdict)), escape(&page.headline)];
    parts.extend(page.brief().filter_map(block));
    if !page.warnings.is_empty() {
        parts.extend(["**Warnings**".into(), list(&page.warnings)]);
    }
    parts.join("\n\n") + "\n"
}

fn block(block: &Block) -> Option<String> {
    match block {
        Block::ModuleHeading(Cell { text, .. }) | Block::Heading(text) => Some(format!("### {}", escape(text))),
        Block::Text(text) | Block::Lead(text) => Some(escape(text)),
        Block::List(items) => Some(list(items)),
        Block::Code(code) => {
            let longest = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            Some(format!("{fence}\n{}\n{fence}", printable_lines(code)))
        }
        Block::Facts(facts) => {
            Some(list(&facts.iter().map(|(label, value)| format!("{label}: {value}")).collect::<Vec<_>>()))
        }
        Block::Table(content) => Some(table(content)),
        Block::Figure(_) | Block::Folded(..) | Block::Brief(_) | Block::Matrix(..) | Block::Chosen(_) => None,
    }
}

fn list(items: &[String]) -> String {
    let lines: Vec<String> = items.iter().take(MOST_ROWS).map(|item| format!("- {}", escape(item))).collect();
    lines.join("\n") + &left_out(items.len())
}

fn table(table: &Table) -> String {
    let line =
        |cells: &Vec<Cell>| cells.iter().map(|cell| format!("| {} ", escape(&cell.text))).collect::<String>() + "|";
    let rule = table.headers.iter().map(|header| if header.style == Style::Number { "|--:" } else { "|---" });
    let mut lines = vec![line(&table.headers), rule.collect::<String>() + "|"];
    lines.extend(table.rows.iter().take(MOST_ROWS).map(line));
    lines.join("\n") + &left_out(table.rows.len())
}

fn left_out(rows: usize) -> String {
    if rows > MOST_ROWS { format!("\n\n{} more are in report.html.", rows - MOST_ROWS) } else { String::new() }
}

/// Keeps `text` from becoming markup, a link, a mention, or a GitLab quick action such as `/merge`.
fn escape(text: &str) -> String {
    let text = printable(text.trim());
    let characters: Vec<char> = text.chars().collect();
    let digits = characters.iter().take_while(|character| character.is_ascii_digit()).count();
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let (before, after) = (&characters[..index], characters.get(index + 1).copied());
        let in_word = before.last().is_some_and(|c| c.is_alphanumeric()) && after.is_some_and(char::is_alphanumeric);
        let ends_word = after.is_none_or(char::is_whitespace);
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' | '!' | '@' | '{' | '}' => true,
            '_' => !in_word,
            '-' | '+' | '=' => index == 0 && !after.is_some_and(|c| c.is_ascii_digit()),
            '/' => index == 0 || before.last() == Some(&':'),
            '.' | ')' => (index == digits && index > 0 && ends_word) || before.ends_with(&['w', 'w', 'w']),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
        // Mentions are found after the Markdown is rendered, where a backslash is gone. A word joiner remains.
        if character == '@' {
            escaped.push('\u{2060}');
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_ordinary_names_and_numbers_alone() {
        for text in ["final_soc", "-0.0188 kWh", "+0.008", "battery.soc (km/h)", "2.26 is 3."] {
            assert_eq!(escape(text), text);
        }
    }

    #[test]
    fn markup_stays_text() {
        let cases = [
            ("a|b\nc", r"a\|b\\nc"),
            ("<b>_x_</b>", r"\<b\>\_x\_\</b\>"),
            ("[a](http://b)", r"\[a\](http:\//b)"),
            ("/merge", r"\/merge"),
            ("    - item", r"\- item"),
            ("1. first", r"1\. first"),
            ("@all", "\\@\u{2060}all"),
        ];
        for (text, expected) in cases {
            assert_eq!(escape(text), expected);
        }
    }

    #[test]
    fn a_log_cannot_close_its_fence() {
        assert_eq!(block(&Block::Code("```\n# x".into())).unwrap(), "````\n```\n# x\n````");
    }
}
