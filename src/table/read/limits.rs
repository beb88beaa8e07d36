//! How large a table may be.

use crate::table::error::ContentError;

/// The largest file, and the most that a workbook may expand to: 4 GiB.
pub const MAX_BYTES: u64 = 4 << 30;
const MAX_CELLS: usize = 500_000_000;
const MAX_LINE: usize = 16 << 20;

/// Refuses, before any is read, more cells than the limit or than the memory holds beside a working copy.
pub fn check_size(rows: usize, columns: usize) -> Result<(), ContentError> {
    let cells = rows.saturating_mul(columns);
    let limit = if cells > MAX_CELLS {
        format!("the limit of {MAX_CELLS} cells")
    } else if std::hint::black_box(&mut Vec::<f64>::new()).try_reserve_exact(2 * cells).is_err() {
        "fit in the memory that this process may use".into()
    } else {
        return Ok(());
    };
    Err(ContentError::new(format!("{rows} rows of {columns} columns are more than {limit}; use fewer columns or rows")))
}

/// Refuses integers that have been rounded on their way into `cells`.
pub fn check_exact(name: &str, cells: &[f64]) -> Result<(), ContentError> {
    match cells.iter().any(|cell| cell.abs() >= super::EXACT_INTEGERS) {
        true => Err(ContentError::new(format!("`{name}` has integers beyond 2^53; export it as CSV or Parquet"))),
        false => Ok(()),
    }
}

/// Refuses an overlong line before anything parses it. A logger that loses power leaves one of zero bytes.
pub fn check_lines(bytes: &[u8]) -> Result<(), ContentError> {
    let mut start = 0;
    while let Some(window) = bytes.get(start..=start + MAX_LINE) {
        let Some(end) = window.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) else {
            let line = 1 + bytes[..start].iter().filter(|&&byte| byte == b'\n').count();
            let cause = if window.ends_with(&[0; 4]) { "is filled with zero bytes, and " } else { "" };
            let message =
                format!("it {cause}is longer than the limit of 16 MiB; cut it off, or export the table again");
            return Err(ContentError::at(format!("line {line}"), message));
        };
        start += end + 1;
    }
    Ok(())
}
