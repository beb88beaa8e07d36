//! One running FMU, joined to the row and watched.

use super::call_counters::CallCounter;
use super::extrapolate::{Aim, History};
use super::layout::{Layout, Link};
use super::run::Version;
use super::ticks::Ticking;
use super::{EngineError, Fault, FaultKind};
use crate::fmu::{Description, Feed, Model, ModelError, Part, Progress, Setup, Span};
use crate::table::{Kind, Texts};

pub(super) struct Instance<'a> {
    model: Box<dyn Model>,
    pub counter: CallCounter<'a>,
    pub version: &'a Version,
    pub description: &'a Description,
    pub feeds: Vec<Link>,
    pub taps: Vec<Link>,
    pub inputs: Vec<f64>,
    /// One for each input that is extrapolated.
    histories: Vec<History>,
    slopes: Vec<(usize, f64)>,
    /// One for each tap. The model gives those of its setup, which come first.
    pub outputs: Vec<f64>,
    /// Of an instance that sends or takes ticks.
    pub ticking: Option<Box<Ticking>>,
    /// Whether the model takes its inputs out of the row by itself, so that a step needs no `inputs`.
    pub reads_row: bool,
    /// The last time of the run.
    stop: f64,
    /// Under the `states` handover, the version that is not in use does not step.
    pub resting: bool,
    /// Whether its request to stop ends the run, and is no fault.
    pub may_end: bool,
    /// The end of the step in which it made that request.
    pub ended: Option<f64>,
}

impl<'a> Instance<'a> {
    pub fn new(
        version: &'a Version,
        description: &'a Description,
        layout: &Layout,
        mut counter: CallCounter<'a>,
        stop: f64,
        instantiate: impl FnOnce() -> Result<Box<dyn Model>, ModelError>,
    ) -> Result<Self, EngineError> {
        let feeds: Vec<Link> = version.feeds.iter().map(|wire| layout.feed(wire)).collect::<Result<_, _>>()?;
        let taps: Vec<Link> = version.taps.iter().map(|wire| layout.tap(wire)).collect::<Result<_, _>>()?;
        let model = counter.during(instantiate).map_err(|error| failed(&counter, version.setup.start, &error))?;
        let (inputs, outputs) = (vec![0.0; feeds.len()], vec![0.0; taps.len()]);
        let (reads_row, resting, may_end, ended) = Default::default();
        Ok(Self {
            model,
            counter,
            version,
            description,
            feeds,
            taps,
            inputs,
            histories: vec![History::default(); version.trends.len()],
            slopes: Vec::new(),
            outputs,
            ticking: None,
            reads_row,
            stop,
            resting,
            may_end,
            ended,
        })
    }

    /// Any call into the FMU that is not a step.
    pub fn call<T>(
        &mut self,
        time: f64,
        call: impl FnOnce(&mut dyn Model) -> Result<T, ModelError>,
    ) -> Result<T, EngineError> {
        self.counter.during(|| call(&mut *self.model)).map_err(|error| failed(&self.counter, time, &error))
    }

    pub fn setup(&self) -> &'a Setup {
        &self.version.setup
    }

    /// For what is wrong with the values that the FMU gives.
    pub fn fault(&self, time: f64, cause: String) -> EngineError {
        EngineError::Fault(Box::new(Fault { call: self.counter.call, time, kind: FaultKind::Result, cause }))
    }

    /// Lets the model take its inputs out of the row, if it can.
    pub fn try_reading_row(&mut self) {
        let feeds: Option<Vec<Feed>> = self.feeds.iter().map(Link::as_feed).collect();
        self.reads_row = self.version.bends.is_empty()
            && !self.extrapolates()
            && self.ticking.is_none()
            && feeds.is_some_and(|feeds| self.model.read_from_row(&feeds));
    }

    #[inline]
    fn gather(&mut self, row: &[f64]) {
        for (input, feed) in self.inputs.iter_mut().zip(&self.feeds) {
            *input = feed.convert(row[feed.cell]);
        }
        for &(input, bend) in &self.version.bends {
            self.inputs[input] = self.feeds[input].convert(bend.apply(row[self.feeds[input].cell]));
        }
        if let Some(ticking) = &self.ticking {
            ticking.give_counts(&mut self.inputs);
        }
    }

    #[inline]
    pub fn publish(&self, row: &mut [f64]) {
        for (output, tap) in self.outputs.iter().zip(&self.taps) {
            row[tap.cell] = tap.convert(*output);
        }
    }

    /// During initialisation. Without a row, the inputs stay at their start values.
    pub fn exchange(&mut self, row: Option<&[f64]>, texts: &mut Texts) -> Result<(), EngineError> {
        row.inspect(|row| self.gather(row));
        let inputs = row.map(|_| self.inputs.as_slice());
        let outputs = &mut self.outputs[..self.version.setup.outputs.len()];
        let exchanged = self.counter.during(|| self.model.exchange(inputs, outputs, texts));
        exchanged.map_err(|error| failed(&self.counter, self.version.setup.start, &error))
    }

    /// During initialisation, while some inputs have no value yet.
    pub fn exchange_part(&mut self, part: &Part, row: &[f64], texts: &mut Texts) -> Result<(), EngineError> {
        let mut inputs: Vec<f64> = self.feeds.iter().map(|feed| feed.convert(row[feed.cell])).collect();
        self.ticking.iter().for_each(|ticking| ticking.give_counts(&mut inputs));
        let outputs = &mut self.outputs[..self.version.setup.outputs.len()];
        let exchanged = self.counter.during(|| self.model.exchange_part(part, &inputs, outputs, texts));
        exchanged.map_err(|error| failed(&self.counter, self.version.setup.start, &error))
    }

    pub fn leave_initialisation(&mut self, texts: &mut Texts) -> Result<(), EngineError> {
        let outputs = &mut self.outputs[..self.version.setup.outputs.len()];
        let left = self.counter.during(|| self.model.leave_initialisation(outputs, texts));
        left.map_err(|error| failed(&self.counter, self.version.setup.start, &error))
    }

    pub fn start(&mut self, texts: &mut Texts) -> Result<(), EngineError> {
        let time = self.version.setup.start;
        let outputs = &mut self.outputs[..self.version.setup.outputs.len()];
        let started = self.counter.during(|| self.model.start(outputs, texts));
        started.map_err(|error| failed(&self.counter, time, &error))?;
        self.check_outputs(time)
    }

    /// Steps on the inputs in the row `before`.
    pub fn step(&mut self, span: Span, before: &[f64], texts: &mut Texts) -> Result<(), EngineError> {
        if !self.reads_row {
            self.gather(before);
        }
        let inputs = if self.reads_row { before } else { &self.inputs };
        // Not through `during`, which would copy the result.
        self.counter.enter();
        let progress = self.model.step(span, inputs, &mut self.outputs, texts);
        self.counter.leave();
        if matches!(progress, Ok(Progress::Continues)) && self.outputs.iter().all(|output| output.is_finite()) {
            return Ok(());
        }
        self.judge(span, &progress)
    }

    pub fn extrapolates(&self) -> bool {
        !self.histories.is_empty()
    }

    /// Takes the inputs for its module's step from the row `before`, which has this number.
    pub fn take_inputs(&mut self, number: u64, before: &[f64]) {
        self.gather(before);
        let histories = self.histories.iter_mut().zip(&self.version.trends);
        histories.for_each(|(history, trend)| history.take(number, self.inputs[trend.input]));
    }

    /// Steps over these `parts` of the step for which it has taken its inputs.
    pub fn step_extrapolated(&mut self, span: Span, parts: [f64; 2], texts: &mut Texts) -> Result<(), EngineError> {
        self.extrapolate(span, parts);
        self.step_on_inputs(span, texts)
    }

    /// Gives the extrapolated inputs their values for these `parts` of the step, which last for `span`.
    pub fn extrapolate(&mut self, span: Span, parts: [f64; 2]) {
        self.slopes.clear();
        for (history, trend) in self.histories.iter().zip(&self.version.trends) {
            let (value, rise) = trend.give(history, parts);
            self.inputs[trend.input] = value;
            self.slopes.extend((trend.aim == Aim::Slope).then(|| (trend.input, rise / span.length)));
        }
    }

    /// Steps on the inputs that it has.
    pub fn step_on_inputs(&mut self, span: Span, texts: &mut Texts) -> Result<(), EngineError> {
        let outputs = &mut self.outputs[..self.version.setup.outputs.len()];
        let progress = self.counter.during(|| {
            if !self.slopes.is_empty() {
                self.model.set_slopes(&self.slopes)?;
            }
            self.model.step(span, &self.inputs, outputs, texts)
        });
        self.judge(span, &progress)
    }

    /// Like [`Instance::step`] for one that reads the row, into the caller's `outputs`. The caller checks those.
    #[inline(always)]
    pub fn step_into(
        &mut self,
        span: Span,
        before: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        self.counter.enter();
        let progress = self.model.step(span, before, outputs, texts);
        self.counter.leave();
        if matches!(progress, Ok(Progress::Continues)) {
            return Ok(());
        }
        self.outputs.copy_from_slice(outputs);
        self.judge(span, &progress)
    }

    #[cold]
    fn judge(&mut self, span: Span, progress: &Result<Progress, ModelError>) -> Result<(), EngineError> {
        match *progress {
            Err(ref error) => Err(failed(&self.counter, span.from, error)),
            Ok(Progress::Ended { .. }) if self.may_end => {
                self.ended = Some(span.to);
                self.check_outputs(span.to)
            }
            // An end that completes the step still gives its row, and shows in the next step if there is one.
            Ok(Progress::Ended { time }) if time < span.to - 1e-6 * span.length => {
                let cause = format!("ended the simulation before the stop time of {} s", self.stop);
                Err(EngineError::Fault(Box::new(Fault {
                    call: self.counter.call,
                    time,
                    kind: FaultKind::Ended,
                    cause,
                })))
            }
            Ok(_) => self.check_outputs(span.to),
        }
    }

    pub fn save(&mut self, time: f64) -> Result<(), EngineError> {
        self.ticking.iter_mut().for_each(|ticking| ticking.save(&self.inputs));
        self.call(time, |model| model.save())
    }

    pub fn restore(&mut self, time: f64) -> Result<(), EngineError> {
        self.ticking.iter_mut().for_each(|ticking| ticking.restore(&mut self.inputs));
        self.call(time, |model| model.restore())
    }

    pub fn has_ended_by(&self, time: f64) -> bool {
        self.ended.is_some_and(|end| end <= time)
    }

    pub fn check_outputs(&self, time: f64) -> Result<(), EngineError> {
        match (0..self.outputs.len()).find(|&index| !self.is_sound(index)) {
            Some(index) => {
                let (value, name) = (self.outputs[index], &self.version.setup.outputs[index]);
                Err(self.fault(time, format!("gave {} for `{name}`", if value.is_nan() { "NaN" } else { "infinity" })))
            }
            None => Ok(()),
        }
    }

    /// The bits of a 64-bit integer may look like NaN.
    pub fn is_sound(&self, output: usize) -> bool {
        self.outputs[output].is_finite() || self.version.taps[output].kind != Kind::Real
    }

    /// Terminates and frees the FMU, either of which may hang or crash.
    pub fn finish(mut self, unload: bool) -> Result<(), EngineError> {
        self.call(self.stop, |model| model.finish(unload))
    }
}

fn failed(counter: &CallCounter, time: f64, error: &ModelError) -> EngineError {
    let kind = match error {
        ModelError::Refused => FaultKind::Refused,
        ModelError::Machine(_) => FaultKind::Machine,
        ModelError::Withdrawn { .. } => FaultKind::Withdrawn,
        ModelError::Status { .. } | ModelError::Variable { .. } | ModelError::Crashed(_) => FaultKind::Error,
        ModelError::Load(_) | ModelError::Unsupported(_) | ModelError::Stuck { .. } => FaultKind::Result,
    };
    EngineError::Fault(Box::new(Fault { call: counter.call, time, kind, cause: error.to_string() }))
}
