//! What is kept of the text that FMUs and other programs print.

use std::collections::VecDeque;

use crate::escape::blanked;

/// The last lines of a log.
#[derive(Clone, Debug, Default)]
pub struct Tail(VecDeque<String>);

impl Tail {
    const LINES: usize = 8;

    pub fn push(&mut self, line: String) {
        if self.0.len() == Self::LINES {
            self.0.pop_front();
        }
        self.0.push_back(line);
    }

    pub fn take(&mut self) -> Vec<String> {
        self.0.drain(..).collect()
    }
}

/// One line of bounded length.
pub fn plain_line(text: &str) -> String {
    blanked(text.trim(), 600)
}
