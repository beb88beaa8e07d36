//! The colour that each module keeps throughout a report.

use std::collections::BTreeMap;

use crate::report::Cell;
use crate::report::chart::Ink;

#[derive(Default)]
pub struct Colours(BTreeMap<String, Ink>);

impl Colours {
    /// While the colours suffice, they go by the modules' order, and so stay from one report to the next. Otherwise
    /// the `named` modules get theirs first, and the last go without.
    pub fn new<'a>(modules: impl IntoIterator<Item = &'a String>, named: &[&String]) -> Self {
        let mut modules: Vec<&String> = modules.into_iter().collect();
        if modules.len() > Ink::MODULES {
            modules.sort_by_key(|module| !named.contains(module));
        }
        Self(modules.into_iter().cloned().zip((0..Ink::MODULES).map(Ink::Module)).collect())
    }

    pub fn of(&self, module: &str) -> Option<Ink> {
        self.0.get(module).copied()
    }

    /// `text`, marked with the colour of `module`.
    pub fn cell(&self, module: &str, text: impl Into<String>) -> Cell {
        Cell { ink: self.of(module), ..Cell::from(text.into()) }
    }
}
