//! How the actual table's time is shifted, and which stretch of the reference's time is compared.

use std::fmt;

use crate::table::Signal;
use crate::words::significant;

/// The part of the reference that a shift may leave uncovered at either end, since no shift is exact.
const PLAY: f64 = 0.01;
/// The part of the reference that may be lead-in.
const LEAD_IN: f64 = 0.5;

#[derive(Clone, Debug, Default)]
pub enum Shift {
    #[default]
    None,
    /// Seconds to add to the actual table's time.
    Given(f64),
    /// Found from the signal of this name.
    Aligned(String),
}

/// In the reference's time. An open end is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub from: f64,
    pub to: f64,
}

impl Window {
    pub const ALL: Self = Self { from: f64::NEG_INFINITY, to: f64::INFINITY };

    /// From the first time that any of `signals` stands for to the last.
    pub fn of<'a>(signals: impl IntoIterator<Item = &'a Signal>) -> Self {
        let spans = signals.into_iter().map(|signal| Self { from: signal.span[0], to: signal.span[1] });
        spans.reduce(|a, b| Self { from: a.from.min(b.from), to: a.to.max(b.to) }).unwrap_or(Self::ALL)
    }

    pub fn length(self) -> f64 {
        self.to - self.from
    }

    pub fn within(self, other: Self) -> Self {
        Self { from: self.from.max(other.from), to: self.to.min(other.to) }
    }

    /// Without what a shift has left uncovered: the reference's lead-in, and the end of one that is just as long as the
    /// `actual` table. Whatever else that table lacks stays in the window, and fails.
    pub fn after_shift(self, shift: f64, reference: Self, actual: Self) -> Self {
        let asked = self.within(reference);
        let (play, moved) = (PLAY * asked.length(), shift.abs().min(LEAD_IN * asked.length()));
        let allowed = |is_free: bool| if is_free { play + moved } else { play };
        let is_as_long = (actual.length() - reference.length()).abs() <= 1e-6 * reference.length();
        let starts = actual.from - asked.from <= allowed(self.from.is_infinite());
        let ends = asked.to - actual.to <= allowed(self.to.is_infinite() && is_as_long);
        Self {
            from: if starts && actual.from > asked.from { actual.from } else { self.from },
            to: if ends && actual.to < asked.to { actual.to } else { self.to },
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {} s", significant(self.from, 10), significant(self.to, 10))
    }
}
