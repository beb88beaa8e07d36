//! The library's enums as values of flags, with their help.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::detect::Norm;
use crate::engine::ReplayKind;
use crate::findings::Method;
use crate::schedule::{Design, Order};
use crate::search::Sides;

macro_rules! values {
    ($($type:ty { $($variant:ident = $name:literal: $help:literal,)* })*) => {
        $(impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self { $(Self::$variant => PossibleValue::new($name).help($help)),* })
            }
        })*
    };
}

values! {
    Method {
        Auto = "auto": "Replays each module, then searches in as few runs as it can",
        Nodyn = "nodyn": "Compares a switched run with its replay",
        MixedDmd = "mixed-dmd": "Fits linear dynamics to a switched run, with one correction per module",
        Wiring = "wiring": "Tests each module's input-output relation in a switched run",
        OneAtATime = "one-at-a-time": "Runs every update alone",
        Factorial = "factorial": "Fits a regression to a design of whole runs",
    }
    Sides {
        Reference = "reference": "Put updates into W0",
        Updated = "updated": "Take updates out of W1",
        Both = "both": "Both, which keeps the interactions of pairs apart from the effects of single updates",
    }
    ReplayKind {
        OneStep = "one-step": "Each row is one step of the whole reference from the switched run's previous state",
        PerModule = "per-module": "Each row is what each reference version gives on the inputs that its module really received",
    }
    Norm {
        L1 = "l1": "Absolute values, which resist outliers",
        L2 = "l2": "Squares",
    }
    Design {
        Auto = "auto": "The full factorial where it fits, and otherwise the random design",
        FullFactorial = "full-factorial": "Every combination of versions",
        Fractional = "fractional": "The smallest regular fraction in which no module is confused with a pair of others",
        Random = "random": "Each module is updated in a random half of the blocks",
    }
    Order {
        Random = "random": "Drawn anew for each repeat. The detectors' calibration rests on this",
        Standard = "standard": "The first module changes fastest",
    }
}
