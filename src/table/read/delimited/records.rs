//! Splits delimited text into rows of cells, without copying.
//!
//! The `csv` crate does not fit: it reads an unclosed quote to the end of the file without an error, takes no space
//! before a quote, and does not tell whether a cell was quoted, which is what marks it as text.

use std::borrow::Cow;

/// As a delimiter, any run of spaces and tabs.
pub const SPACES: u8 = b' ';

#[derive(Clone, Copy, Debug, Default)]
pub struct Field<'a> {
    /// Without its quotes, or else without the spaces around it.
    pub raw: &'a str,
    pub quoted: bool,
}

impl<'a> Field<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        if self.quoted && self.raw.contains('"') { self.raw.replace("\"\"", "\"").into() } else { self.raw.into() }
    }

    pub fn is_blank(&self) -> bool {
        self.raw.trim().is_empty()
    }

    /// Whether a row that starts with this is `# a remark`. Excel's `#N/A` and a running number `#1` are cells.
    pub fn is_comment(&self) -> bool {
        let remark = self.raw.strip_prefix('#').filter(|_| !self.quoted);
        let is_error = |word: &str| word.ends_with(['!', '?']) && !word.contains(' ') || matches!(word, "N/A" | "NV");
        remark.is_some_and(|remark| !is_error(remark) && remark.parse::<u64>().is_err())
    }
}

/// The byte at which a quote opens that is never closed, or is closed in the middle of a later line's cell.
#[derive(Clone, Copy, Debug)]
pub struct OpenQuote(pub usize);

pub struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    /// The byte at which the next row starts.
    pub offset: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8, offset: usize) -> Self {
        Self { text, delimiter, offset }
    }

    /// Fills `fields` with the next row that is not blank, and gives the byte at which it starts.
    pub fn next(&mut self, fields: &mut Vec<Field<'a>>) -> Result<Option<usize>, OpenQuote> {
        while self.offset < self.text.len() {
            let start = self.offset;
            fields.clear();
            loop {
                fields.push(self.field()?);
                let ending = self.text.as_bytes().get(self.offset);
                self.offset += 1;
                if matches!(ending, None | Some(b'\n' | b'\r')) {
                    break;
                }
            }
            if !fields.iter().all(Field::is_blank) {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    /// Stops on the delimiter or line end after the field.
    #[inline]
    fn field(&mut self) -> Result<Field<'a>, OpenQuote> {
        let start = self.past_padding(self.offset, self.delimiter == SPACES);
        if self.text.as_bytes().get(start) == Some(&b'"')
            && let Some(field) = self.quoted(start)?
        {
            return Ok(field);
        }
        self.offset = self.field_end(start);
        Ok(Field { raw: self.text[start..self.offset].trim_ascii_end(), quoted: false })
    }

    /// `None` where the quotes are only part of the cell's text.
    fn quoted(&mut self, open: usize) -> Result<Option<Field<'a>>, OpenQuote> {
        let mut close = open + 1;
        loop {
            close += self.text[close..].find('"').ok_or(OpenQuote(open))?;
            if self.text.as_bytes().get(close + 1) != Some(&b'"') {
                break;
            }
            close += 2;
        }
        let raw = &self.text[open + 1..close];
        let end = self.past_padding(close + 1, false);
        if self.text.as_bytes().get(end).is_none_or(|&byte| self.ends_field(byte)) {
            self.offset = end;
            return Ok(Some(Field { raw, quoted: true }));
        }
        if raw.contains(['\n', '\r']) { Err(OpenQuote(open)) } else { Ok(None) }
    }

    #[inline]
    fn field_end(&self, start: usize) -> usize {
        let rest = &self.text.as_bytes()[start..];
        let length = match self.delimiter {
            SPACES => rest.iter().position(|&byte| self.ends_field(byte)),
            delimiter => memchr::memchr3(delimiter, b'\n', b'\r', rest),
        };
        start + length.unwrap_or(rest.len())
    }

    #[inline]
    fn ends_field(&self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r' || byte == b'\t' && self.delimiter == SPACES
    }

    #[inline]
    fn past_padding(&self, from: usize, past_delimiters: bool) -> usize {
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t') && (past_delimiters || !self.ends_field(**byte));
        from + self.text.as_bytes()[from..].iter().take_while(is_padding).count()
    }
}

/// The line that holds the byte `offset`, counted from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    let before = &text[..offset];
    1 + before.matches('\n').count() + before.matches('\r').count() - before.matches("\r\n").count()
}
