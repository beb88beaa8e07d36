//! Reads YAML into typed values, and reports every wrong key or type, not only the first.

mod tree;
mod typed;
pub mod write;

use serde::de::DeserializeOwned;

use super::problem::Problem;
use crate::words;
pub use tree::{Content, Entry, Node, Step, parse};
use typed::{Cause, FormError};

const MAX_PROBLEMS: usize = 100;

/// What could be read of a tree.
pub struct Deserialized<T> {
    /// Absent when a part that the whole cannot do without is wrong.
    pub value: Option<T>,
    pub problems: Vec<Problem>,
    /// The dotted paths of the entries that were left out, so that their absence is not reported again.
    pub dropped: Vec<String>,
}

/// One value, as it would be written in a workflow.
pub fn value<T: DeserializeOwned>(text: &str) -> Option<T> {
    T::deserialize(&parse(text).ok()?).ok()
}

/// After each mistake, corrects or drops the entry and starts again.
pub fn read<T: DeserializeOwned>(root: &mut Node) -> Deserialized<T> {
    let mut reading = Deserialized { value: None, problems: Vec::new(), dropped: Vec::new() };
    while reading.problems.len() < MAX_PROBLEMS {
        let FormError { cause, mut route } = match T::deserialize(&*root) {
            Ok(value) => return Deserialized { value: Some(value), ..reading },
            Err(mistake) => mistake,
        };
        route.reverse();
        let (path, key_place, value_place) = root.describe(&route);
        let subject = if path.is_empty() { "the file".to_owned() } else { format!("`{path}`") };
        let mut report = |place, message| reading.problems.push(Problem { place: Some(place), message });
        match cause {
            Cause::UnknownKey { key, expected } => {
                report(key_place, format!("unknown key `{key}`; {}", unknown_key_hint(&key, expected)));
                if words::nearest(&key, expected.iter().copied()).is_some_and(|meant| root.rename(&route, meant)) {
                    continue;
                }
            }
            Cause::MissingKey(key) => {
                let lost = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
                if !reading.dropped.contains(&lost) {
                    report(key_place, format!("{subject} lacks the key `{key}`; add it"));
                }
            }
            Cause::Other(message) => report(value_place, format!("{subject}: {message}")),
        }
        if !root.remove(&route) {
            break;
        }
        reading.dropped.push(path);
    }
    reading
}

fn unknown_key_hint(key: &str, expected: &[&str]) -> String {
    if key.trim_end_matches('%').parse::<f64>().is_ok() {
        "between { and } a comma starts the next entry, so write decimals with a point".into()
    } else if key.contains(')') {
        "between { and } a comma starts the next entry, so put the expression in quotes".into()
    } else if key.contains('\u{a0}') {
        "it has a no-break space; type a plain space in its place".into()
    } else if key.contains(':') {
        "put a space after the colon".into()
    } else {
        words::suggest(key, expected.iter().copied())
    }
}
