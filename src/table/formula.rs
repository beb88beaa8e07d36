//! Keeps a spreadsheet from running the text of a CSV cell as a formula.

/// Whether `text` is written behind an apostrophe. So is `'=x`, so that reading can always remove one.
pub fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}
