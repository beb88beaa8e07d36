//! The standard's rules, and how an FMU breaks one.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    EntryName,
    LibraryName,
    Attribute,
    Definition,
    UnitScale,
    UniqueName,
    UniqueReference,
    Combination,
    StartMissing,
    StartForbidden,
    StartFits,
    Structure,
}

impl Rule {
    /// What the standard demands.
    pub fn demand(self) -> &'static str {
        match self {
            Self::EntryName => "names in the archive are relative and use forward slashes",
            Self::LibraryName => "the library is named after the model identifier",
            Self::Attribute => "attributes are present and valid",
            Self::Definition => "units and types are defined",
            Self::UnitScale => "a unit's factor and offset give its value in SI units",
            Self::UniqueName => "variable names are unique",
            Self::UniqueReference => "value references are unique",
            Self::Combination => "causality, variability, initial and type fit together",
            Self::StartMissing => "inputs, parameters and initial values have a start value",
            Self::StartForbidden => "calculated variables have no start value",
            Self::StartFits => "a start value fits its variable",
            Self::Structure => "the model structure matches the variables",
        }
    }

    /// Whether a run has to guess because of it.
    pub(super) fn affects_runs(self) -> bool {
        matches!(
            self,
            Self::EntryName
                | Self::LibraryName
                | Self::Attribute
                | Self::UnitScale
                | Self::UniqueName
                | Self::StartMissing
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Violation {
    pub rule: Rule,
    pub variable: Option<String>,
    pub detail: String,
}

impl Violation {
    pub(super) fn of(rule: Rule, variable: &str, detail: impl Into<String>) -> Self {
        Self { rule, variable: Some(variable.into()), detail: detail.into() }
    }

    pub(super) fn general(rule: Rule, detail: String) -> Self {
        Self { rule, variable: None, detail }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(variable) = &self.variable {
            write!(f, "`{variable}`: ")?;
        }
        write!(f, "{} (the standard: {})", self.detail, self.rule.demand())
    }
}
