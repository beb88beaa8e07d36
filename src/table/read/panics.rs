//! Turns a format library's panic on a damaged file into an error. Fuzzing finds several in `parquet`.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::table::error::ContentError;

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

pub fn catch_panic<T>(read: impl FnOnce() -> Result<T, ContentError>) -> Result<T, ContentError> {
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_CATCHING.set(false);
    result.unwrap_or_else(|_| Err(ContentError::new("the file is damaged; write or copy it again")))
}

/// Whether a panic on this thread will become an error, so that the command need not print it.
pub fn is_catching_panics() -> bool {
    IS_CATCHING.get()
}
