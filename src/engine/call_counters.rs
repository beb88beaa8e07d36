//! Counters that tell a supervisor where a run is, even after it has crashed.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

/// Who is being called: an instance, and which of its module's versions it is acting as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub slot: usize,
    pub version: usize,
}

/// The first word counts rows. Then each slot has one, which is 0 outside a call into the FMU and unique within one.
#[derive(Clone, Copy)]
pub struct CallCounters<'a>(pub &'a [AtomicU64]);

impl<'a> CallCounters<'a> {
    pub fn words(slots: usize) -> usize {
        1 + slots
    }

    /// The rows that are complete.
    pub fn rows(self) -> u64 {
        self.0[0].load(Relaxed)
    }

    #[inline]
    pub(super) fn set_rows(self, rows: u64) {
        self.0[0].store(rows, Relaxed);
    }

    /// The calls under way, each with a number that changes from one call to the next.
    pub fn calls(self) -> impl Iterator<Item = (Call, u64)> + 'a {
        let words = self.0[1..].iter().map(|word| word.load(Relaxed)).enumerate();
        words.filter(|(_, word)| *word != 0).map(|(slot, word)| (Call { slot, version: (word & 1) as usize }, word))
    }

    pub fn of(self, call: Call) -> CallCounter<'a> {
        CallCounter { word: &self.0[1 + call.slot], call, serial: 0 }
    }
}

pub struct CallCounter<'a> {
    word: &'a AtomicU64,
    pub call: Call,
    serial: u64,
}

impl CallCounter<'_> {
    #[inline]
    pub fn enter(&mut self) {
        self.serial += 2;
        self.word.store(self.serial | self.call.version as u64, Relaxed);
    }

    #[inline]
    pub fn leave(&self) {
        self.word.store(0, Relaxed);
    }

    pub fn during<T>(&mut self, call: impl FnOnce() -> T) -> T {
        self.enter();
        let result = call();
        self.leave();
        result
    }
}
