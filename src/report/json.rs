//! What the JSON reports have in common.

use serde::Serialize;
use serde_json::{Map, Value, json};

/// The version of `report.json`.
pub const FORMAT: u32 = 1;

/// The entries of all `parts`, which are objects.
pub fn merged<const N: usize>(parts: [Value; N]) -> impl Iterator<Item = (String, Value)> {
    parts.into_iter().flat_map(|part| if let Value::Object(entries) = part { entries } else { Map::new() })
}

/// `parts` as one object. Entries that are null or empty are left out, unless `always` names them.
pub fn object<const N: usize>(parts: [Value; N], always: &[&str]) -> Value {
    let empty = [Value::Null, json!([]), json!({})];
    merged(parts).filter(|(key, value)| !empty.contains(value) || always.contains(&key.as_str())).collect()
}

/// A list of objects, each without its null and empty keys.
pub fn objects(items: &[impl Serialize]) -> Value {
    items.iter().map(|item| object([json!(item)], &[])).collect()
}

/// The word by which the JSON names a variant. The text uses the same.
pub fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}
