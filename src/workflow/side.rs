//! W0, W1 and the mixes between them, and what only one side of a change has.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::fmu::Value;

/// W0 or W1, and a module's version there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    #[default]
    Reference,
    Updated,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Reference { "reference" } else { "updated" })
    }
}

impl Side {
    pub fn of(change: &str, mix: &Mix) -> Self {
        if mix.contains(change) { Self::Updated } else { Self::Reference }
    }

    pub fn other(self) -> Self {
        if self == Self::Reference { Self::Updated } else { Self::Reference }
    }
}

/// The names of the changes that are made. W0 has none, and W1 all.
pub type Mix = BTreeSet<String>;

/// Of a connection or a value that only one side of a change has.
#[derive(Clone, Debug, PartialEq)]
pub struct When {
    pub change: String,
    pub side: Side,
}

impl When {
    /// Whether `mix` has the connection or the value. One without a condition is always there.
    pub fn holds(when: &Option<Self>, mix: &Mix) -> bool {
        when.as_ref().is_none_or(|when| Side::of(&when.change, mix) == when.side)
    }
}

/// A parameter of a scenario or of a sensitivity sample, under the reference's name. No value unsets it.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub module: String,
    pub variable: String,
    pub value: Option<Value>,
    /// Whether the scenario has it from its variant.
    pub is_of_variant: bool,
    pub when: Option<When>,
}

impl Override {
    pub fn new(module: &str, variable: &str, value: Option<Value>) -> Self {
        Self { module: module.to_owned(), variable: variable.to_owned(), value, is_of_variant: false, when: None }
    }
}
