//! The units of duration columns. Parquet has no such type: pandas, pyarrow and Polars store plain integers, often of
//! nanoseconds, and note the unit in an Arrow schema, which is a FlatBuffer in Base64.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TimeUnit, TypeRef};

/// The key of the schema in a Parquet file's metadata.
pub const SCHEMA_KEY: &str = "ARROW:schema";

/// The unit of each duration column, by name.
pub fn durations(schema: &str) -> Option<HashMap<String, &'static str>> {
    let bytes = BASE64_STANDARD.decode(schema).ok()?;
    // A marker and a length come first.
    let message = MessageRef::read_as_root(bytes.get(8..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else { return None };
    let duration = |field: FieldRef<'_>| {
        let TypeRef::Duration(duration) = field.type_().ok()?? else { return None };
        let unit = match duration.unit().ok()? {
            TimeUnit::Second => "s",
            TimeUnit::Millisecond => "ms",
            TimeUnit::Microsecond => "us",
            TimeUnit::Nanosecond => "ns",
        };
        Some((field.name().ok()??.to_owned(), unit))
    };
    Some(schema.fields().ok()??.iter().flatten().filter_map(duration).collect())
}
