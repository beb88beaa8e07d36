//! A drawn chart, and the colours of its series.

use serde::{Serialize, Serializer};

use super::shape::Shape;

/// The colour of a series. The page's style sheet gives the values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ink {
    #[default]
    Blue,
    Orange,
    Green,
    Purple,
    Sky,
    Amber,
    Red,
    Dark,
    Grey,
    /// One of the colours that stand for modules.
    Module(usize),
}

impl Serialize for Ink {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.class())
    }
}

impl Ink {
    /// How many modules can have a colour.
    pub const MODULES: usize = 10;

    /// The colour of the series at `index`. They repeat after eight.
    pub fn nth(index: usize) -> Self {
        [Self::Blue, Self::Orange, Self::Green, Self::Purple, Self::Sky, Self::Amber, Self::Dark, Self::Grey][index % 8]
    }

    pub(super) fn class(self) -> &'static str {
        const OF_MODULES: [&str; Ink::MODULES] = ["m0", "m1", "m2", "m3", "m4", "m5", "m6", "m7", "m8", "m9"];
        match self {
            Self::Blue => "blue",
            Self::Orange => "orange",
            Self::Green => "green",
            Self::Purple => "purple",
            Self::Sky => "sky",
            Self::Amber => "amber",
            Self::Red => "bad",
            Self::Dark => "dark",
            Self::Grey => "grey",
            Self::Module(index) => OF_MODULES[index % Self::MODULES],
        }
    }
}

/// A drawn chart, which goes on a page as a block.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Figure {
    title: String,
    note: String,
    /// Names and their colours' classes.
    legend: Vec<(String, &'static str)>,
    narrow: bool,
    pub(super) zoom: bool,
    pub(super) width: f64,
    pub(super) height: f64,
    pub(super) shapes: Vec<Shape>,
}

impl Figure {
    pub(super) fn new(title: impl Into<String>, narrow: bool) -> Self {
        Self { title: title.into(), narrow, width: if narrow { 445.0 } else { 910.0 }, ..Self::default() }
    }

    /// Adds a sentence or two below the chart on how to read it.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub(super) fn add_to_legend(&mut self, name: &str, class: &'static str) {
        if !name.is_empty() && !self.legend.iter().any(|(known, _)| known == name) {
            self.legend.push((name.into(), class));
        }
    }
}
