//! One variable of a description, in terms that fit all FMI versions.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::fmu::Value;
use crate::table::Kind;
use crate::table::units::Unit;

/// Declares an enum whose variants are spelt by the standard.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($variant),* }

        impl $name {
            pub(super) fn parse(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text),* })
            }
        }
    };
}

keywords!(Causality {
    Input = "input",
    Output = "output",
    Parameter = "parameter",
    StructuralParameter = "structuralParameter",
    CalculatedParameter = "calculatedParameter",
    Local = "local",
    Independent = "independent",
});

keywords!(Variability {
    Constant = "constant",
    Fixed = "fixed",
    Tunable = "tunable",
    Discrete = "discrete",
    Continuous = "continuous",
});

keywords!(#[derive(Serialize, Deserialize)]
    IntervalVariability {
    Constant = "constant",
    Fixed = "fixed",
    Tunable = "tunable",
    Changing = "changing",
    Countdown = "countdown",
    Triggered = "triggered",
});

keywords!(Initial { Exact = "exact", Approx = "approx", Calculated = "calculated" });

keywords!(
    /// FMI 3's types. FMI 2's `Real` is `Float64`, and its `Integer` is `Int32`.
    Type {
        Float64 = "Float64",
        Float32 = "Float32",
        Int8 = "Int8",
        UInt8 = "UInt8",
        Int16 = "Int16",
        UInt16 = "UInt16",
        Int32 = "Int32",
        UInt32 = "UInt32",
        Int64 = "Int64",
        UInt64 = "UInt64",
        Boolean = "Boolean",
        Enumeration = "Enumeration",
        String = "String",
        Binary = "Binary",
        Clock = "Clock",
    }
);

impl Type {
    pub fn kind(self) -> Kind {
        match self {
            Self::Float64 | Self::Float32 => Kind::Real,
            Self::Int64 => Kind::Int64,
            Self::UInt64 => Kind::UInt64,
            Self::String | Self::Binary => Kind::Text,
            _ => Kind::Integer,
        }
    }

    /// The least and greatest value of an integer type.
    pub(in crate::fmu) fn range(self) -> Option<(i128, i128)> {
        let signed = |bits: u32| (-(1 << (bits - 1)), (1 << (bits - 1)) - 1);
        let unsigned = |bits: u32| (0, (1 << bits) - 1);
        Some(match self {
            Self::Int8 => signed(8),
            Self::Int16 => signed(16),
            Self::Int32 => signed(32),
            Self::Int64 | Self::Enumeration => signed(64),
            Self::UInt8 => unsigned(8),
            Self::UInt16 => unsigned(16),
            Self::UInt32 => unsigned(32),
            Self::UInt64 => unsigned(64),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Fixed(u64),
    /// The size is the value of the variable with this index: a structural parameter or a constant.
    Variable(usize),
}

/// What the description says of when a clock ticks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub variability: IntervalVariability,
    /// Of a periodic clock. Without it, the instance has to be asked.
    pub interval: Option<f64>,
    /// From the start to a periodic clock's first tick.
    pub shift: f64,
}

impl IntervalVariability {
    pub fn is_periodic(self) -> bool {
        matches!(self, Self::Constant | Self::Fixed | Self::Tunable)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    /// FMI 3's other names for it. An alias in FMI 2 is a variable of its own with the same `reference`.
    pub aliases: Vec<String>,
    pub reference: u32,
    /// Whether it is FMI 1's negated alias: the opposite of the value that `reference` stands for.
    pub is_negated: bool,
    pub description: Option<String>,
    pub causality: Causality,
    pub variability: Variability,
    /// With the standard's default filled in. Inputs and the independent variable have none.
    pub initial: Option<Initial>,
    pub ty: Type,
    pub unit: Option<String>,
    pub base_unit: Option<Unit>,
    /// Whether it is a difference, so that a unit's offset does not apply.
    pub relative: bool,
    pub start: Option<Value>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// Empty for a scalar.
    pub shape: Vec<Dimension>,
    /// An enumeration's items and their values.
    pub items: Arc<[(String, i64)]>,
    /// The index of the variable whose time derivative this is.
    pub derivative_of: Option<usize>,
    /// Only a clock has it.
    pub timing: Option<Timing>,
    /// The indices of the clocks at whose ticks alone it may be set or read. Empty for most variables.
    pub clocks: Vec<usize>,
    /// Of binary data.
    pub mime_type: Option<String>,
    /// Of an OSMP message and of its parts: the references of the integers `base.lo`, `base.hi` and `size`.
    pub address: Option<[u32; 3]>,
}

impl Variable {
    pub fn is_parameter(&self) -> bool {
        matches!(self.causality, Causality::Parameter | Causality::StructuralParameter)
    }

    /// Whether it can be set between two steps without resizing anything.
    pub fn is_tunable(&self) -> bool {
        self.causality == Causality::Parameter && self.variability == Variability::Tunable
    }

    /// Whether it is a clock that ticks by the time, and so takes no connection.
    pub fn is_time_based(&self) -> bool {
        self.timing.is_some_and(|timing| timing.variability != IntervalVariability::Triggered)
    }

    /// Whether it is a clock whose ticks can feed another.
    pub fn sends_ticks(&self) -> bool {
        self.ty == Type::Clock && (self.causality == Causality::Output || self.is_time_based())
    }

    pub fn is_continuous(&self) -> bool {
        self.variability == Variability::Continuous && self.ty.kind() == Kind::Real
    }

    /// Why no value can be given to it before a run, naming the attribute that forbids it.
    pub fn why_not_settable(&self) -> Option<String> {
        let reason = if self.ty == Type::Clock && (self.is_time_based() || self.causality != Causality::Input) {
            "it is a clock that the FMU times itself"
        } else if self.variability == Variability::Constant {
            "it is a constant (variability=\"constant\")"
        } else if self.causality == Causality::Input || self.is_parameter() {
            return None;
        } else if self.causality == Causality::Independent {
            "it is the time (causality=\"independent\")"
        } else if self.causality == Causality::CalculatedParameter && self.initial != Some(Initial::Approx) {
            "the FMU calculates it (causality=\"calculatedParameter\", initial=\"calculated\")"
        } else if self.initial == Some(Initial::Calculated) {
            "the FMU calculates it (initial=\"calculated\")"
        } else {
            return None;
        };
        Some(reason.into())
    }
}
