//! How a diagnosis is to be made.

use std::collections::BTreeSet;

use crate::detect;
use crate::findings::Method;
use crate::search::{Sides, Strategy};
use crate::workflow::Workflow;

#[derive(Clone, Debug)]
pub struct Options {
    /// Never empty.
    pub methods: BTreeSet<Method>,
    /// Whether suspects are put to the proof.
    pub confirm: bool,
    /// Whether each culprit's update is narrowed down to parameters and data files.
    pub narrow: bool,
    /// The most to spend, in runs of W0.
    pub budget: Option<f64>,
    /// Where the design of `factorial` starts from.
    pub sides: Sides,
}

impl Default for Options {
    fn default() -> Self {
        Self { methods: [Method::Auto].into(), confirm: true, narrow: false, budget: None, sides: Sides::default() }
    }
}

impl Options {
    pub(super) fn is_auto(&self) -> bool {
        self.methods.contains(&Method::Auto)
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
}
