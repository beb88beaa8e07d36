//! What the detectors are given.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::Serialize;

use super::Wiring;
use crate::engine::ReplayKind;
use crate::table::Table;

/// A detector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Compares the switched run with its replay.
    Nodyn,
    /// Fits linear dynamics with one correction per module to the reference and the switched run.
    MixedDmd,
    /// Predicts each module's outputs from its inputs, and tests the errors against its switch.
    Wiring,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Nodyn => "NoDyn",
            Self::MixedDmd => "MixED-DMD",
            Self::Wiring => "the wiring test",
        })
    }
}

/// A table, and what messages call it.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a> {
    /// Usually the file's name.
    pub name: &'a str,
    /// The columns.
    pub table: &'a Table,
}

/// The tables to judge. Several of a kind are stacked: further cycles, or the inverse run.
#[derive(Clone, Debug, Default)]
pub struct Tables<'a> {
    /// Runs in which the versions were switched, with a `doe.MODULE` column for each module.
    pub switched: Vec<Named<'a>>,
    /// Runs of the reference alone.
    pub reference: Vec<Named<'a>>,
    /// None, or the replay of each switched run, in the same order.
    pub replay: Vec<Named<'a>>,
}

/// How MixED-DMD measures residuals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Norm {
    /// Absolute values, which resist outliers.
    L1,
    /// Squares.
    #[default]
    L2,
}

/// The space in which MixED-DMD fits its dynamics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Latent {
    /// The signals themselves.
    #[default]
    None,
    /// An embedding whose size is chosen from the reference.
    Auto,
    /// An embedding of this size.
    Size(usize),
}

/// How to run the detectors. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The detectors to run. If empty, all those that the tables allow.
    pub methods: Vec<Method>,
    /// The columns to judge. If empty, they are chosen from the tables.
    pub signals: Vec<String>,
    /// How the modules are connected, which the wiring test needs.
    pub wiring: Option<Wiring>,
    /// How the replay was made. If unknown, it is read in the way that is right for both kinds.
    pub replay: Option<ReplayKind>,
    /// The most switches in one term of NoDyn's regression. From 2 on, they also interact with the imposed variables.
    pub interactions: usize,
    /// The sizes of the subsets of modules that MixED-DMD ranks. None is larger than the number of modules.
    pub sizes: RangeInclusive<usize>,
    /// MixED-DMD's residual norm.
    pub norm: Norm,
    /// MixED-DMD's embedding.
    pub latent: Latent,
    /// Solves all of MixED-DMD's programs with Clarabel, which is far slower.
    pub exact: bool,
    /// Whether MixED-DMD names faulty modules, besides ranking subsets.
    pub calibrate: bool,
    /// Seeds the redrawn schedules and the autoencoder.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            methods: Vec::new(),
            signals: Vec::new(),
            wiring: None,
            replay: None,
            interactions: 1,
            sizes: 2..=2,
            norm: Norm::L2,
            latent: Latent::None,
            exact: false,
            calibrate: true,
            seed: 1,
        }
    }
}

impl FromStr for Latent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.parse()) {
            ("none", _) => Ok(Self::None),
            ("auto", _) => Ok(Self::Auto),
            (_, Ok(size @ 1..)) => Ok(Self::Size(size)),
            _ => Err("give `none`, `auto` or a size of 1 or more"),
        }
    }
}
