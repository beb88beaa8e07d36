//! Makes scenarios of the tables beside the FMUs whose columns fit inputs that nothing feeds.

use std::collections::HashSet;
use std::path::Path;

use super::draft::{Draft, ScenarioDraft, unique_name};
use super::wiring::without_direction;
use super::{DraftError, folder, times};
use crate::os::paths::{file_name, stem};
use crate::table::{INPUTS, Need, TableFile};
use crate::words;
use crate::workflow::document::Link;
use crate::workflow::time::Seconds;

pub fn from_tables(draft: &mut Draft, folder: &Path) -> Result<(), DraftError> {
    let unfed = draft.unconnected.iter().filter(|(_, sources)| sources.is_empty());
    let unfed: Vec<(String, String)> = unfed.filter_map(|(to, _)| Some((to.clone(), draft.input(to)?.name))).collect();
    if unfed.is_empty() {
        return Ok(());
    }
    // Files that do not open as tables are ignored.
    let paths =
        folder::nearest_files(folder, &["csv", "tsv", "xlsx", "parquet", "mf4", "mdf", "mat"]).unwrap_or_default();
    let tables: Vec<_> = paths.iter().filter_map(|path| Some((path, TableFile::open(path).ok()?))).collect();
    let feeds = |table: &TableFile| -> Vec<(String, String)> {
        let column =
            |port: &str| table.find(port).or_else(|_| table.find(&without_direction(port))).ok().map(str::to_owned);
        unfed.iter().filter_map(|(to, port)| Some((column(port)?, to.clone()))).collect()
    };
    let Some(wires) =
        tables.iter().rev().map(|(_, table)| feeds(table)).max_by_key(Vec::len).filter(|wires| !wires.is_empty())
    else {
        return Ok(());
    };
    let mut taken = HashSet::new();
    for (path, table) in tables.iter().filter(|(_, table)| wires.iter().all(|(column, _)| table.find(column).is_ok())) {
        // In a measurement, the channels in use decide which times there are.
        let used: Vec<_> = wires.iter().map(|(column, _)| (column.as_str(), Need::AsWritten)).collect();
        let start = times::start(draft).value();
        let (shift, end) = match *table.read(&used).or_else(|_| table.read(&[]))?.time() {
            [first, .., last] if first > start => (Some(start - first), Seconds::meant_by(last - first + start)),
            [_, .., last] => (None, Seconds::meant_by(last)),
            _ => (None, None),
        };
        draft
            .notes
            .extend(shift.map(|_| format!("{} begins late, so its `shift` moves it to the start", file_name(path))));
        draft.scenarios.push(ScenarioDraft {
            name: unique_name(&stem(path), &mut taken),
            table: path.to_path_buf(),
            shift,
            end,
        });
    }
    let files = words::list(draft.scenarios.iter().map(|scenario| file_name(&scenario.table)));
    let fed = words::list(wires.iter().map(|(_, to)| format!("`{to}`")));
    draft.notes.push(format!("the columns of {files} feed {fed}, and each table is a scenario"));
    for (column, to) in wires {
        draft.unconnected.shift_remove(&to);
        draft.connections.push(Link::plain(format!("{INPUTS}{column}"), to));
    }
    Ok(())
}
