//! A page's headline and summary as plain text.

use super::page::{Block, Cell, Page, Style, Table};
use crate::escape::printable;

pub fn render(page: &Page) -> String {
    let mut lines = vec![printable(&page.headline)];
    let mut after_paragraph = false;
    let mut after_lead = false;
    for block in page.brief() {
        let own = block_lines(block);
        // A list or a command belongs to the sentence before it.
        let attached = after_paragraph && matches!(block, Block::List(_) | Block::Code(_))
            || after_lead && matches!(block, Block::Lead(_));
        after_lead = matches!(block, Block::Lead(_));
        if !own.is_empty() && !attached {
            lines.push(String::new());
        }
        after_paragraph = matches!(block, Block::Text(_) | Block::Heading(_));
        lines.extend(own);
    }
    lines.join("\n") + "\n"
}

fn block_lines(block: &Block) -> Vec<String> {
    match block {
        Block::ModuleHeading(Cell { text, .. }) | Block::Heading(text) | Block::Text(text) | Block::Lead(text) => {
            vec![printable(text)]
        }
        Block::List(items) => items.iter().map(|item| format!("  - {}", printable(item))).collect(),
        Block::Code(code) => code.lines().map(|line| format!("    {}", printable(line))).collect(),
        Block::Facts(facts) => facts.iter().map(|(label, value)| printable(&format!("{label}: {value}"))).collect(),
        Block::Table(table) => table_lines(table),
        Block::Figure(_) | Block::Folded(..) | Block::Brief(_) | Block::Matrix(..) | Block::Chosen(_) => Vec::new(),
    }
}

fn table_lines(table: &Table) -> Vec<String> {
    let rows: Vec<Vec<String>> = std::iter::once(&table.headers)
        .chain(&table.rows)
        .map(|row| row.iter().map(|cell| printable(&cell.text)).collect())
        .collect();
    let widths: Vec<usize> = (0..table.headers.len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(&table.headers).map(|((text, &width), header)| {
            let padding = " ".repeat(width - text.chars().count());
            if header.style == Style::Number { format!("  {padding}{text}") } else { format!("  {text}{padding}") }
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
