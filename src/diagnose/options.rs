//! How a diagnosis is to be made.

use clap::ValueEnum;

use crate::detect;
use crate::search::{Sides, Strategy};
use crate::workflow::Workflow;

/// A way to find suspects. Whichever finds them, only two plain runs make them culprits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Method {
    /// Replays each module, then searches in as few runs as it can.
    Auto,
    /// Compares a switched run with its replay.
    Nodyn,
    /// Fits linear dynamics to a switched run, with one correction per module.
    MixedDmd,
    /// Tests each module's input-output relation in a switched run.
    Wiring,
    /// Runs every update alone.
    OneAtATime,
    /// Fits a regression to a design of whole runs.
    Factorial,
}

/// Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// None means `auto`.
    pub methods: Vec<Method>,
    /// Whether suspects are put to the proof.
    pub confirm: bool,
    /// The most to spend, in runs of W0.
    pub budget: Option<f64>,
    /// Where the design of `factorial` starts from.
    pub sides: Sides,
    /// Whether `adioss run` on the workflow's file repeats the runs, so that the findings can give the commands.
    pub commands: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { methods: Vec::new(), confirm: true, budget: None, sides: Sides::default(), commands: true }
    }
}

impl Options {
    pub(super) fn is_auto(&self) -> bool {
        self.methods.is_empty() || self.methods.contains(&Method::Auto)
    }

    /// Whether the diagnosis includes switched runs.
    pub(super) fn screens(&self, workflow: &Workflow) -> bool {
        let is_set_up = workflow.doe.is_some() && workflow.updated_modules().next().is_some();
        !self.detectors().is_empty() || self.is_auto() && is_set_up
    }

    /// The detectors that were asked for by name.
    pub(super) fn detectors(&self) -> Vec<detect::Method> {
        let all = [
            (Method::Nodyn, detect::Method::Nodyn),
            (Method::MixedDmd, detect::Method::MixedDmd),
            (Method::Wiring, detect::Method::Wiring),
        ];
        all.into_iter().filter(|(method, _)| self.methods.contains(method)).map(|(_, detector)| detector).collect()
    }

    /// Cheapest first. `detected` tells whether the detectors have given an answer.
    pub(super) fn strategies(&self, detected: bool) -> Vec<Strategy> {
        let all = [
            (Strategy::Detected, detected && !(self.is_auto() && self.confirm)),
            (Strategy::OneAtATime, self.methods.contains(&Method::OneAtATime)),
            (Strategy::Factorial(self.sides), self.methods.contains(&Method::Factorial)),
            (Strategy::Auto, self.is_auto()),
        ];
        all.into_iter().filter(|(_, chosen)| *chosen).map(|(strategy, _)| strategy).collect()
    }

    pub(super) fn method_names(&self) -> Vec<String> {
        let chosen = |method: &&Method| self.methods.contains(method) || **method == Method::Auto && self.is_auto();
        let values = Method::value_variants().iter().filter(chosen).filter_map(Method::to_possible_value);
        let mut names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
        names.sort();
        names
    }
}
