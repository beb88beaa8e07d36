//! The units of duration columns. Parquet has no such type: pandas, pyarrow and Polars store plain integers, often of
//! nanoseconds, and note the unit in an Arrow schema, which is a FlatBuffer in Base64.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};

/// The key of the schema in a Parquet file's metadata.
pub const SCHEMA_KEY: &str = "ARROW:schema";

// The positions of fields in Arrow's tables, and its code for a duration.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_NAME: usize = 0;
const FIELD_TYPE_CODE: usize = 2;
const FIELD_TYPE: usize = 3;
const DURATION_UNIT: usize = 0;
const DURATION: u8 = 18;

/// The unit of each duration column, by name.
pub fn durations(schema: &str) -> Option<HashMap<String, &'static str>> {
    let bytes = BASE64_STANDARD.decode(schema).ok()?;
    // A marker and a length come first.
    let buffer = Buffer(bytes.get(8..)?);
    let fields = buffer.target(buffer.target(buffer.follow(0)?, MESSAGE_HEADER)?, SCHEMA_FIELDS)?;
    let duration = |field: usize| {
        buffer.byte(field, FIELD_TYPE_CODE).filter(|code| *code == DURATION)?;
        let unit = buffer.byte(buffer.target(field, FIELD_TYPE)?, DURATION_UNIT).unwrap_or(1);
        let name = buffer.target(field, FIELD_NAME)?;
        let name = str::from_utf8(buffer.0.get(name + 4..)?.get(..buffer.number::<4>(name)?)?).ok()?;
        Some((name.to_owned(), *["s", "ms", "us", "ns"].get(usize::from(unit))?))
    };
    let fields = (1..=buffer.number::<4>(fields)?).map_while(|index| buffer.follow(fields + 4 * index));
    Some(fields.filter_map(duration).collect())
}

struct Buffer<'a>(&'a [u8]);

impl Buffer<'_> {
    fn number<const BYTES: usize>(&self, at: usize) -> Option<usize> {
        Some(self.0.get(at..)?.first_chunk::<BYTES>()?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.number::<4>(at)?)
    }

    /// Where a table's field is, unless it has its default.
    fn field(&self, table: usize, field: usize) -> Option<usize> {
        let layout = table.checked_add_signed(-(self.number::<4>(table)? as i32 as isize))?;
        let entry = Some(4 + 2 * field).filter(|entry| Some(*entry) < self.number::<2>(layout))?;
        Some(table + self.number::<2>(layout + entry).filter(|offset| *offset != 0)?)
    }

    fn target(&self, table: usize, field: usize) -> Option<usize> {
        self.follow(self.field(table, field)?)
    }

    fn byte(&self, table: usize, field: usize) -> Option<u8> {
        self.0.get(self.field(table, field)?).copied()
    }
}
