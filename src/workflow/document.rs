//! The workflow file as it is written. The comments here are the descriptions in its JSON Schema.

mod edit;
mod inputs;
mod origin;
mod parameters;
mod simulator;

use std::fmt;
use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::kpi::{Expression, ExpressionError, Written};
use super::time::Seconds;
use super::tolerance::Tolerance;
use super::{Scale, acceptance};
use crate::fmu::{Interface, Solver};
use crate::schedule;
use crate::workflow::distribution::Distribution;
pub use inputs::{InputTable, Inputs};
pub use origin::Origin;
pub use parameters::{Layer, Parameters};
pub use simulator::Simulator;

/// The version of the workflow format.
pub const FORMAT: u32 = 1;
/// The name of the only scenario of a workflow that names none.
pub const DEFAULT_SCENARIO: &str = "default";

/// Values by variable name: numbers, Booleans, text, or lists for arrays. `null` unsets an earlier value.
pub type Settings = IndexMap<String, serde_json::Value>;

/// A workflow of FMUs, with the updates to examine.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "adioss workflow", extend("anyOf" = [{"required": ["time", "modules"]}, {"required": ["simulator"]}]))]
pub struct Document {
    /// The version of this file's format: 1.
    #[serde(default = "current_format")]
    pub format: u32,
    /// Your own simulator, in place of `time`, `modules` and `connections`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulator: Option<Simulator>,
    #[serde(default, skip_serializing_if = "Time::is_unset")]
    pub time: Time,
    #[serde(default)]
    pub coupling: Coupling,
    #[serde(default)]
    pub extrapolate: Extrapolation,
    /// Other solver settings for W1. They are one more suspect, named `platform`.
    pub update: Option<PlatformUpdate>,
    /// The modules by name, in the order in which Gauss-Seidel steps them.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub modules: IndexMap<String, Module>,
    #[serde(default)]
    pub connections: Vec<Connection>,
    /// For `adioss converge`: two outputs that two modules send to each other, and whose product is a power.
    #[serde(default)]
    pub bonds: IndexMap<String, [String; 2]>,
    /// Without this key there is one scenario, named `default`.
    #[serde(default)]
    pub scenarios: IndexMap<String, Scenario>,
    /// Every scenario runs in each of these, as `VARIANT/SCENARIO`.
    #[serde(default)]
    pub variants: IndexMap<String, Variant>,
    /// Further variables for the tables, by name or with `*` for any text.
    #[serde(default)]
    pub record: Vec<String>,
    #[serde(default)]
    pub kpis: IndexMap<String, Kpi>,
    /// Tolerance tubes around W0's curves, by `module.output`.
    #[serde(default)]
    pub signals: IndexMap<String, Signal>,
    /// The schedule on which a switched run changes versions.
    pub doe: Option<schedule::Settings>,
    pub sensitivity: Option<Sensitivity>,
    /// How strict `adioss accept` is.
    #[serde(default)]
    pub accept: acceptance::Settings,
}

fn current_format() -> u32 {
    FORMAT
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Time {
    #[serde(default)]
    pub start: Seconds,
    /// May be left out when every scenario has its own.
    pub stop: Option<Seconds>,
    pub step: Seconds,
}

impl Time {
    fn is_unset(&self) -> bool {
        self.step == Seconds::ZERO
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Coupling {
    /// Every module steps on the previous row.
    #[default]
    Jacobi,
    /// A module gets the new outputs of those listed before it.
    GaussSeidel,
}

impl fmt::Display for Coupling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Jacobi { "jacobi" } else { "gauss-seidel" })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlatformUpdate {
    pub step: Option<Seconds>,
    pub coupling: Option<Coupling>,
    pub extrapolate: Option<Extrapolation>,
}

/// What a real input does during a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Extrapolation {
    /// It keeps the value that it had at the start.
    #[default]
    Hold,
    /// It goes on as it did in the last step, unless that was a jump.
    Linear,
}

impl fmt::Display for Extrapolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Hold { "hold" } else { "linear" })
    }
}

/// Made from one of `fmu`, `map` and `formulas`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Module {
    /// A path relative to the workflow file, or `example:NAME`.
    pub fmu: Option<String>,
    /// A lookup table, with one row for each point of its grid, or as a grid of two inputs.
    pub map: Option<String>,
    /// The map's one to four inputs. In a grid, the first runs down the rows.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// What the cells of a grid are called, unless its corner says so.
    pub output: Option<String>,
    /// Each output's formula. The other names in them are the inputs.
    #[serde(default)]
    pub formulas: IndexMap<String, String>,
    /// Of the inputs and outputs of a map or of formulas.
    #[serde(default)]
    pub units: IndexMap<String, String>,
    /// For both versions. Also the values of unconnected inputs.
    #[serde(default)]
    pub parameters: Parameters,
    /// What W1 has in place of this module.
    pub update: Option<Update>,
    /// A multiple or a divisor of the workflow's step.
    pub step: Option<Seconds>,
    /// Co-simulation where the FMU offers it, unless this says otherwise.
    pub interface: Option<Interface>,
    /// How a Model Exchange FMU is integrated.
    #[serde(default)]
    pub solver: Solver,
    #[serde(default)]
    pub handover: Handover,
    /// Outputs that are neither read nor recorded, such as one that gives NaN. A KPI or a tube may still ask for one.
    #[serde(default)]
    pub omit: Vec<String>,
    /// Runs the module in a process of its own.
    #[serde(default)]
    pub isolate: bool,
    /// A command that starts `adioss host` somewhere else, such as `[ssh, bench, adioss, host]`. The module runs there.
    #[serde(default)]
    pub host: Vec<String>,
    /// Files and folders that the FMU reads from its working folder. They are part of the module's version.
    #[serde(default)]
    pub files: Files,
    /// Environment variables for this module alone. No baseline, report, bundle or stored file holds their values.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The most instances of the module that one command keeps alive at once, as a licence may demand.
    #[serde(default, deserialize_with = "seats")]
    pub seats: Option<NonZeroUsize>,
    /// Its results depend on nothing but its FMU, `files`, parameters and inputs, so its stored runs need no check.
    #[serde(default)]
    pub sealed: bool,
    /// The module's name in the baseline or in the earlier release, if that was another.
    pub formerly: Option<String>,
    /// Variables that the approved or earlier FMU calls otherwise, as `old: new`. The workflow uses the new names.
    #[serde(default)]
    pub renamed: IndexMap<String, String>,
    /// The team or supplier, for the report.
    pub owner: Option<String>,
}

fn seats<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NonZeroUsize>, D::Error> {
    Deserialize::deserialize(deserializer).map_err(|_| de::Error::custom("`seats` takes a whole number, 1 or more"))
}

/// How a switched run passes from one version to the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Handover {
    /// The first of the others that passes its controls.
    #[default]
    Auto,
    /// One instance, whose tunable parameters are set at each switch.
    Parameters,
    /// Model Exchange: the continuous states are copied at each switch.
    States,
    /// Both versions step all the time, and the schedule chooses whose outputs go on.
    Twin,
}

impl fmt::Display for Handover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub fmu: Option<String>,
    pub map: Option<String>,
    /// Where the new map has others.
    #[serde(default)]
    pub inputs: Vec<String>,
    pub output: Option<String>,
    /// Replace or add to the module's.
    #[serde(default)]
    pub formulas: IndexMap<String, String>,
    /// Replace or add to the module's.
    #[serde(default)]
    pub units: IndexMap<String, String>,
    pub step: Option<Seconds>,
    pub interface: Option<Interface>,
    pub solver: Option<Solver>,
    #[serde(default)]
    pub parameters: Parameters,
    /// Replaces or adds to the module's `files`, as `name: new-file`. `name: null` takes one away.
    #[serde(default)]
    pub files: Files,
    /// Variables that the new version calls otherwise, as `old: new`. Tables and KPIs keep the old names.
    /// `old: null` says that the new version does without that input.
    #[serde(default)]
    pub rename: IndexMap<String, Option<String>>,
    /// For ports that only the new version has.
    #[serde(default)]
    pub connections: Vec<Connection>,
    /// Modules whose updates cannot run apart from this one.
    #[serde(default)]
    pub with: Vec<String>,
}

/// A list of paths relative to the workflow file, or `name: path` where the FMU expects another name.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Files(#[schemars(with = "WrittenFiles")] pub IndexMap<String, Option<String>>);

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
#[allow(dead_code, reason = "it only gives the schema")]
enum WrittenFiles {
    List(Vec<String>),
    Named(IndexMap<String, Option<String>>),
}

impl<'de> Deserialize<'de> for Files {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Files {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of files, such as `[map.txt]`")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, path: &str) -> Result<Self, E> {
        Ok(Self([(path.to_owned(), Some(path.to_owned()))].into()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        let paths = Vec::<String>::deserialize(de::value::SeqAccessDeserializer::new(list))?;
        Ok(Self(paths.into_iter().map(|path| (path.clone(), Some(path))).collect()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        IndexMap::deserialize(de::value::MapAccessDeserializer::new(map)).map(Self)
    }
}

/// `source.output -> module.input`, its long form, or `one.terminal <-> other.terminal`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Connection {
    Arrow(String),
    Long(Link),
}

/// The input gets `factor * output + offset`, after units are converted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub factor: Option<f64>,
    pub offset: Option<f64>,
    /// `false` passes the number as it is, whatever units the two ends declare.
    pub convert_units: Option<bool>,
    /// In place of the workflow's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extrapolate: Option<Extrapolation>,
}

impl Link {
    pub fn plain(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self::scaled(from, to, Scale::IDENTITY, true)
    }

    /// With only the keys that differ from their defaults.
    pub fn scaled(from: impl Into<String>, to: impl Into<String>, scale: Scale, convert_units: bool) -> Self {
        let (factor, offset) =
            ((scale.factor != 1.0).then_some(scale.factor), (scale.offset != 0.0).then_some(scale.offset));
        Self {
            from: from.into(),
            to: to.into(),
            factor,
            offset,
            convert_units: (!convert_units).then_some(false),
            extrapolate: None,
        }
    }
}

impl Connection {
    /// The two terminals, if it joins any.
    pub fn terminals(&self) -> Option<[&str; 2]> {
        let Self::Arrow(text) = self else { return None };
        text.split_once("<->").map(|(one, other)| [one.trim(), other.trim()])
    }

    pub fn link(&self) -> Option<Link> {
        match self {
            _ if self.terminals().is_some() => None,
            Self::Long(link) => Some(link.clone()),
            Self::Arrow(text) => {
                let (from, to) = text.split_once(" -> ").or_else(|| text.split_once("->"))?;
                Some(Link::plain(from.trim(), to.trim()))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Connection {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expecting = "`source.output -> module.input`";
        deserializer.deserialize_any(TextOrMap { expecting, text: Self::Arrow, map: Self::Long })
    }
}

/// Reads a short or a long form. An untagged enum would hide which key of the long form is wrong.
struct TextOrMap<T, Long> {
    expecting: &'static str,
    text: fn(String) -> T,
    map: fn(Long) -> T,
}

impl<'de, T, Long: Deserialize<'de>> de::Visitor<'de> for TextOrMap<T, Long> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.expecting)
    }

    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok((self.text)(text.to_owned()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        Long::deserialize(de::value::MapAccessDeserializer::new(map)).map(self.map)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// The tables whose columns are `inputs.*`.
    pub inputs: Option<Inputs>,
    pub stop: Option<Seconds>,
    /// A condition that ends the run, or `end` for the end that an FMU asks for. A run that reaches `stop` first fails.
    pub until: Option<String>,
    /// Plays each table again from its start whenever it ends.
    #[serde(default)]
    pub repeat: bool,
    /// By `module.variable`, for both versions.
    #[serde(default)]
    pub parameters: Parameters,
    /// Named spans of time, each `[from, to]`. A diagnosis gives each culprit's share in each.
    #[serde(default)]
    pub phases: IndexMap<String, [Seconds; 2]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// By `module.variable`, for both versions. A scenario's prevail.
    #[serde(default)]
    pub parameters: Parameters,
}

impl Document {
    /// Each KPI's expression, in their order.
    pub fn expressions(&self) -> Vec<Result<Expression, ExpressionError>> {
        let written = self.kpis.iter().map(|(name, kpi)| {
            (
                name.as_str(),
                Written {
                    value: &kpi.value,
                    filter: kpi.filter.as_deref(),
                    unit: kpi.unit.as_deref(),
                    has_bare_columns: self.simulator.is_some(),
                },
            )
        });
        let written: IndexMap<&str, Written> = written.collect();
        written.values().map(|kpi| Expression::among(*kpi, &written)).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kpi {
    /// An expression such as `integral(battery.power) / 3.6e6`, or across scenarios `energy@city + energy@highway`.
    pub value: String,
    /// A condition such as `time >= 100`. Only the rows where it holds count.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    /// The unit of the value and its limits. The value is converted to it, unless it was scaled by hand.
    pub unit: Option<String>,
    /// How far W1 may be from W0. Without it, any change beyond rounding counts.
    pub tolerance: Option<Tolerance>,
    /// A requirement on W1 itself.
    pub min: Option<f64>,
    /// A requirement on W1 itself.
    pub max: Option<f64>,
    /// A move in this direction holds, however far it goes.
    pub better: Option<Better>,
    pub expect: Option<Expectation>,
    /// The only scenarios in which it counts.
    #[serde(default)]
    pub scenarios: Vec<String>,
    /// Other limits in some scenarios. Later entries prevail.
    #[serde(default)]
    pub by_scenario: IndexMap<String, KpiLimits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KpiLimits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<Tolerance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Lower,
    Higher,
}

impl Better {
    /// Whether this gap, W1 minus W0, goes the better way.
    pub fn is(self, gap: f64) -> bool {
        if self == Self::Lower { gap < 0.0 } else { gap > 0.0 }
    }
}

/// An intended change, which passes a gate until it has been approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// The lowest and the highest gap, updated minus reference.
    pub change: [Change; 2],
    pub reason: String,
    /// The changes that make it: modules, `wiring:MODULE.INPUT`, `scenario:NAME`, `variant:NAME` or `platform`. Without
    /// this key, it must be the doing of any one change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<String>,
}

/// A number in the KPI's unit, or a percentage of W0's value such as `-2%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a number, or a percentage such as -2%")]
pub enum Change {
    Absolute(f64),
    Percentage(String),
}

impl Change {
    /// In the KPI's unit, given W0's value. `None` if the text is no percentage.
    pub fn amount(&self, reference: f64) -> Option<f64> {
        match self {
            Self::Absolute(amount) => Some(*amount),
            Self::Percentage(text) => {
                let percent: f64 = text.trim().strip_suffix('%')?.trim().parse().ok()?;
                percent.is_finite().then(|| percent / 100.0 * reference.abs())
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    pub tolerance: Tolerance,
    /// Seconds by which the curve may come early or late.
    #[serde(default)]
    pub time: f64,
    /// The only scenarios in which it counts.
    #[serde(default)]
    pub scenarios: Vec<String>,
    /// Another tube in some scenarios. Later entries prevail.
    #[serde(default)]
    pub by_scenario: IndexMap<String, TubeLimits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TubeLimits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<Tolerance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}

/// What `adioss sensitivity` varies and watches.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sensitivity {
    /// By `module.variable`.
    pub parameters: IndexMap<String, Distribution>,
    /// The curves to analyse, beside the KPIs.
    #[serde(default)]
    pub outputs: Vec<String>,
    /// Base samples. The study costs this many runs times the number of parameters plus two.
    #[serde(default = "default_samples")]
    pub samples: usize,
    /// How many components describe each curve.
    pub components: Option<usize>,
    /// The size of the auto-associative model's spline basis. Chosen from the data by default.
    pub splines: Option<usize>,
}

fn default_samples() -> usize {
    1024
}
