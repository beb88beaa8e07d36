//! Gives an instance a floating-point mode of its own, as it would have in a process of its own.

use std::time::Duration;

use super::{Feed, Model, ModelError, Part, Progress, Span, States, Ticked, Value};
use crate::os::float_mode::FloatMode;
use crate::table::Texts;

pub struct OwnMode<M> {
    model: M,
    /// After `model`, which may change the mode as it is dropped.
    outer: Outer,
    own: FloatMode,
    /// What the model takes from a row.
    feeds: Vec<Feed>,
    /// Those inputs, once the model has had a mode in which they must not be scaled.
    inputs: Option<Vec<f64>>,
    /// Whether a step needs neither its own mode nor `inputs`.
    is_plain: bool,
}

/// The caller's mode.
struct Outer(FloatMode);

impl Drop for Outer {
    fn drop(&mut self) {
        self.0.restore();
    }
}

impl<M: Model> OwnMode<M> {
    pub fn new(instantiate: impl FnOnce() -> Result<M, ModelError>) -> Result<Self, ModelError> {
        let outer = Outer(FloatMode::current());
        let model = instantiate()?;
        let own = outer.0.restore();
        Ok(Self { model, is_plain: own == outer.0, outer, own, feeds: Vec::new(), inputs: None })
    }

    fn within<T>(&mut self, call: impl FnOnce(&mut M) -> T) -> T {
        if self.own != self.outer.0 {
            self.own.set();
        }
        let result = call(&mut self.model);
        self.leave();
        result
    }

    #[inline(always)]
    fn leave(&mut self) {
        self.own = self.outer.0.restore();
        self.is_plain &= self.own == self.outer.0;
    }

    #[cold]
    fn step_in_own_mode(
        &mut self,
        span: Span,
        given: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        if self.feeds.is_empty() {
            return self.within(|model| model.step(span, given, outputs, texts));
        }
        let mut inputs = self.inputs.take().unwrap_or_else(|| {
            self.model.read_from_row(&(0..self.feeds.len()).map(Feed::unscaled).collect::<Vec<_>>());
            Vec::new()
        });
        inputs.clear();
        inputs.extend(self.feeds.iter().map(|feed| feed.factor * given[feed.cell] + feed.offset));
        let progress = self.within(|model| model.step(span, &inputs, outputs, texts));
        self.inputs = Some(inputs);
        progress
    }
}

impl<M: Model> Model for OwnMode<M> {
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.within(|model| model.exchange(inputs, outputs, texts))
    }

    fn exchange_part(
        &mut self,
        part: &Part,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        self.within(|model| model.exchange_part(part, inputs, outputs, texts))
    }

    fn leave_initialisation(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.within(|model| model.leave_initialisation(outputs, texts))
    }

    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.within(|model| model.start(outputs, texts))
    }

    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError> {
        if !self.is_plain {
            return self.step_in_own_mode(span, inputs, outputs, texts);
        }
        let progress = self.model.step(span, inputs, outputs, texts);
        self.leave();
        progress
    }

    fn ticked(&mut self, watched: &[usize]) -> Result<Ticked, ModelError> {
        self.model.ticked(watched)
    }

    fn read_from_row(&mut self, feeds: &[Feed]) -> bool {
        let reads_row = self.model.read_from_row(feeds);
        (self.feeds, self.inputs) = (if reads_row { feeds.to_vec() } else { Vec::new() }, None);
        reads_row
    }

    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        self.within(|model| model.get(variable))
    }

    fn set_slopes(&mut self, slopes: &[(usize, f64)]) -> Result<(), ModelError> {
        self.model.set_slopes(slopes)
    }

    fn tune(&mut self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        self.within(|model| model.tune(parameters))
    }

    fn save(&mut self) -> Result<(), ModelError> {
        self.within(M::save)
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        self.within(M::restore)
    }

    fn serialise(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, ModelError> {
        self.within(|model| model.serialise(patience))
    }

    fn deserialise(&mut self, state: &[u8]) -> Result<(), ModelError> {
        self.within(|model| model.deserialise(state))
    }

    fn states(&mut self) -> Result<States, ModelError> {
        self.within(M::states)
    }

    fn set_states(&mut self, time: f64, states: &States) -> Result<(), ModelError> {
        self.within(|model| model.set_states(time, states))
    }

    fn finish(&mut self, unload: bool) -> Result<(), ModelError> {
        self.within(|model| model.finish(unload))
    }
}
