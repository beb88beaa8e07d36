//! A report's content, before it has a format. Every string in it is plain text.

use serde::Serialize;

use super::chart::{Figure, Ink};
use crate::words::significant;

/// Whether something is good news. It sets a colour, and is never the only sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    Good,
    Bad,
    Caution,
    Note,
    #[default]
    Quiet,
}

impl Tone {
    /// Its name in the page's style sheet.
    pub fn class(self) -> &'static str {
        ["good", "bad", "caution", "note", "quiet"][self as usize]
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Page {
    /// The kind of report: "Diagnosis".
    pub title: String,
    /// What it is about, such as the workflow file.
    pub subject: String,
    /// The verdict in a word or two.
    pub verdict: String,
    pub tone: Tone,
    /// The verdict in one sentence.
    pub headline: String,
    /// What follows the headline in the terminal, in Markdown and on the page. Only the page shows figures.
    pub summary: Vec<Block>,
    /// Shown with the summary, except in the terminal, where the command sends them to standard error.
    pub warnings: Vec<String>,
    /// The rest of the page. Empty sections are left out.
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Page {
    /// Leaves out the lists, tables and folds that have nothing in them, so that no layout has to.
    pub fn without_empty_blocks(mut self) -> Self {
        drop_empty(&mut self.summary);
        self.sections.iter_mut().for_each(|section| drop_empty(&mut section.blocks));
        self
    }

    /// The summary as the terminal and Markdown have it.
    pub fn brief(&self) -> impl Iterator<Item = &Block> {
        self.summary.iter().flat_map(|block| match block {
            Block::Brief(blocks) => blocks,
            block => std::slice::from_ref(block),
        })
    }
}

fn drop_empty(blocks: &mut Vec<Block>) {
    blocks.retain_mut(|block| match block {
        Block::List(items) => !items.is_empty(),
        Block::Facts(facts) => !facts.is_empty(),
        Block::Table(table) => !table.rows.is_empty(),
        Block::Folded(_, inner) => {
            drop_empty(inner);
            !inner.is_empty()
        }
        Block::Chosen(sections) => {
            sections.iter_mut().for_each(|section| drop_empty(&mut section.blocks));
            true
        }
        _ => true,
    });
}

impl Section {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn push(&mut self, block: impl Into<Block>) {
        self.blocks.push(block.into());
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "kebab-case")]
pub enum Block {
    Heading(String),
    /// A heading with a module's colour.
    ModuleHeading(Cell),
    Text(String),
    /// A sentence that stands out.
    Lead(String),
    List(Vec<String>),
    /// A command or log lines, kept as they are.
    Code(String),
    /// Labels and their values.
    Facts(Vec<(String, String)>),
    Table(Table),
    /// Neighbouring narrow figures share a row.
    Figure(Figure),
    /// Blocks behind a title that the reader opens. They are open in print.
    Folded(String, Vec<Block>),
    /// Blocks for the terminal and Markdown only, which stand for something longer on the page.
    Brief(Vec<Block>),
    /// A long table that scrolls under its headers, and its key. Only the page shows it.
    Matrix(Table, String),
    /// The page shows one of these: the first, until the reader follows a [`Cell::link`].
    Chosen(Vec<Section>),
}

impl From<&str> for Block {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Block {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Table> for Block {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl From<Figure> for Block {
    fn from(figure: Figure) -> Self {
        Self::Figure(figure)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    /// A header takes the style of the first number below it, so that the two line up.
    pub headers: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new<C: Into<Cell>>(headers: impl IntoIterator<Item = C>) -> Self {
        Self { headers: headers.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row, which is padded or cut to the number of headers.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut cells: Vec<Cell> = cells.into_iter().collect();
        cells.resize(self.headers.len(), Cell::from(""));
        for (header, _) in self.headers.iter_mut().zip(&cells).filter(|(_, cell)| cell.style == Style::Number) {
            header.style = Style::Number;
        }
        self.rows.push(cells);
    }

    /// The table without the columns in which every cell is empty.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.headers.len()).rev() {
            if self.rows.iter().all(|row| row[column].text.is_empty()) {
                self.headers.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    pub text: String,
    pub style: Style,
    pub tone: Tone,
    /// The colour of the module that it names.
    pub ink: Option<Ink>,
    /// The section of [`Block::Chosen`] that it shows, counted from 1.
    pub link: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    Text,
    Number,
    Code,
    Badge,
}

impl Cell {
    /// A formatted number, aligned to the right.
    pub fn number(text: impl Into<String>) -> Self {
        Self { style: Style::Number, ..Self::from(text.into()) }
    }

    /// To so many significant digits, or empty.
    pub fn rounded(value: Option<f64>, digits: usize) -> Self {
        Self::number(value.map(|value| significant(value, digits)).unwrap_or_default())
    }

    pub fn code(text: impl Into<String>) -> Self {
        Self { style: Style::Code, ..Self::from(text.into()) }
    }

    /// A word or two on a coloured ground.
    pub fn badge(text: impl Into<String>, tone: Tone) -> Self {
        Self { style: Style::Badge, tone, ..Self::from(text.into()) }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, style: Style::Text, tone: Tone::Quiet, ink: None, link: None }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
