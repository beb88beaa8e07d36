//! Which ticks of two runs differ first, which tells cause from effect within one row.

use std::collections::HashMap;

use crate::campaign::Outcome;
use crate::engine::{Instant, first_difference};
use crate::fmu::TICKS;
use crate::table::native::NativeError;

/// For each signal among the `differing` columns that list ticks, the instant of its first tick that differs.
pub(super) fn first_differences<'a>(
    runs: [&Outcome; 2],
    differing: impl Iterator<Item = &'a str>,
) -> Result<HashMap<&'a str, Instant>, NativeError> {
    let (mut open, mut found): (Vec<&str>, _) =
        (differing.filter(|name| name.ends_with(TICKS)).collect(), HashMap::new());
    if open.is_empty() {
        return Ok(found);
    }
    let mut readers = [runs[0].reader()?, runs[1].reader()?];
    while !open.is_empty() && readers[0].advance()? && readers[1].advance()? {
        for name in &open {
            let cells = readers.each_ref().map(|reader| reader.position(name).map_or(0.0, |at| reader.row()[at]));
            if cells[0] != cells[1] {
                let texts = [readers[0].texts(&cells[..1])?, readers[1].texts(&cells[1..])?];
                let first = first_difference([texts[0].text(cells[0]), texts[1].text(cells[1])]);
                found.extend(first.map(|at| (name.trim_end_matches(TICKS), at)));
            }
        }
        open.retain(|name| !found.contains_key(name.trim_end_matches(TICKS)));
    }
    Ok(found)
}
