//! The cells in which two versions of a text table differ.

use itertools::Itertools;

use crate::escape::blanked;
use crate::words;

/// Larger files are not looked into.
pub const MAX_BYTES: u64 = 8 << 20;
const LISTED: usize = 3;

/// As in "line 3, column 2: 0.1 -> 0.11". `None` unless both are text with the same lines and columns.
pub fn changed_cells(old: &[u8], new: &[u8]) -> Option<String> {
    let [old, new] = [old, new].map(|bytes| std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')));
    let (old, new) = (old?.trim_end(), new?.trim_end());
    // Where semicolons separate, commas are decimal marks.
    let comma = if old.contains(';') { ';' } else { ',' };
    let cells = |line: &'_ str| -> Vec<String> {
        let parts: Vec<&str> = if line.contains([comma, '\t']) {
            line.split([comma, '\t']).collect()
        } else {
            line.split_whitespace().collect()
        };
        parts.into_iter().map(|cell| blanked(cell.trim(), 40)).collect()
    };
    let (mut listed, mut count) = (Vec::new(), 0);
    for (lines, line) in old.lines().zip_longest(new.lines()).zip(1..) {
        let (before, after) = lines.both()?;
        if before == after {
            continue;
        }
        for (pair, column) in cells(before).into_iter().zip_longest(cells(after)).zip(1..) {
            let (before, after) = pair.both()?;
            count += usize::from(before != after);
            if before != after && count <= LISTED {
                listed.push(format!("line {line}, column {column}: {before} -> {after}"));
            }
        }
    }
    listed.extend((count > LISTED).then(|| format!("and {}", words::count(count - LISTED, "more cell"))));
    (count > 0).then(|| listed.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_named_only_while_the_shape_stays() {
        for (old, new, expected) in [
            ("soc,v\n0,3.0\n1,4.2\n", "soc,v\r\n0,3.0\r\n1,4.1", Some("line 3, column 2: 4.2 -> 4.1")),
            ("0;3,0", "0;3,1", Some("line 1, column 2: 3,0 -> 3,1")),
            (
                "1  2 3 4 5",
                "1 0 0 0 0",
                Some("line 1, column 2: 2 -> 0; line 1, column 3: 3 -> 0; line 1, column 4: 4 -> 0; and 1 more cell"),
            ),
            ("1\n2", "1\n5\n2", None),
            ("1,2", "1,3,4", None),
            ("\0a", "\0b", None),
        ] {
            assert_eq!(changed_cells(old.as_bytes(), new.as_bytes()).as_deref(), expected);
        }
    }
}
