//! What the engine sees of a running FMU, whatever its version, its interface and its process.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::ModelError;
use super::method::Solver;
use super::solver::Memory;
use super::{Interface, Value};
use crate::table::Texts;

/// How to make an instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The instance's name, which the FMU may use in its log.
    pub name: String,
    pub interface: Interface,
    /// Parameters, and start values of states and of unconnected inputs.
    pub parameters: Vec<(String, Value)>,
    /// The scalar ports that are set at each step, in the order of the slices that [`Model`] takes.
    pub inputs: Vec<String>,
    /// The scalar ports that are read at each step. Any variable can be read, not only the outputs.
    pub outputs: Vec<String>,
    pub start: f64,
    /// What the FMU is told as the stop time: no step of the whole scenario ends after it.
    pub stop: f64,
    /// Whether [`Model::restore`] may be called.
    pub rollback: bool,
    pub solver: Solver,
}

/// One communication step. `length` is the nominal step, which `to - from` only approximates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub from: f64,
    pub to: f64,
    pub length: f64,
}

impl Span {
    /// Times this close are one instant: they differ only by how the FMU and we have rounded.
    pub fn slack(self) -> f64 {
        1e-9 * self.length + 4.0 * f64::EPSILON * self.to.abs()
    }
}

/// An input's value is `factor` times that cell of a row, plus `offset`.
#[derive(Clone, Copy)]
pub struct Feed {
    pub cell: usize,
    pub factor: f64,
    pub offset: f64,
}

impl Feed {
    /// Adding minus zero changes no bit of any number.
    pub fn unscaled(cell: usize) -> Self {
        Self { cell, factor: 1.0, offset: -0.0 }
    }

    pub fn is_scaled(&self) -> bool {
        self.factor != 1.0 || self.offset != 0.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    Continues,
    /// The FMU asked to stop at `time`, which may be the end of the step. The outputs are those of that time.
    Ended {
        time: f64,
    },
}

/// For each of an instance's inputs, whether it is to be set, and for each of its outputs, whether it is to be read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub inputs: Vec<bool>,
    pub outputs: Vec<bool>,
}

/// What the name of a column ends in that lists the ticks of another: `ecu.frame@ticks`.
pub const TICKS: &str = "@ticks";

/// What an instance has to send. A clocked output has a value at the ticks of its own clocks, and any other at those of
/// the instance's output clocks and time-based clocks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ticked {
    /// Each round of an event with such a tick: its time, and the watched outputs that had a value, by their places.
    pub rounds: Vec<(f64, Vec<(usize, f64)>)>,
    /// The strings among those values.
    pub texts: Texts,
    /// The next time at which it is known to have an event.
    pub next: Option<f64>,
}

/// What one Model Exchange instance hands to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct States {
    pub values: Vec<(String, f64)>,
    /// It travels too, so that a handover between equal FMUs changes no bit.
    pub(super) solver: Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Receives an FMU's messages, possibly from a thread of the FMU's own.
pub trait Log: Send + Sync {
    fn line(&self, severity: Severity, text: &str);

    /// Whether the FMU is to log all that it can, and not only its problems.
    fn traces(&self) -> bool;
}

/// One instance of a module. It starts in initialisation mode, with its parameters set.
///
/// The methods with a default suit a model without events, parameters or a state that it can hand out.
pub trait Model: Send {
    /// In initialisation mode: sets the inputs, unless they are to stay at their start values, and reads the outputs.
    fn exchange(&mut self, inputs: Option<&[f64]>, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError>;

    /// Like [`Model::exchange`], while some inputs have no value yet, and an FMU may fail on the outputs that need them.
    fn exchange_part(
        &mut self,
        part: &Part,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        self.exchange((!part.inputs.contains(&false)).then_some(inputs), outputs, texts)
    }

    /// Leaves initialisation mode and reads the outputs, which some FMUs compute only now.
    fn leave_initialisation(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.exchange(None, outputs, texts)
    }

    /// Handles the events of the start time and reads the outputs.
    fn start(&mut self, outputs: &mut [f64], texts: &mut Texts) -> Result<(), ModelError> {
        self.exchange(None, outputs, texts)
    }

    /// Sets the inputs, advances over `span` and reads the outputs. With event mode, the span may have no length.
    fn step(
        &mut self,
        span: Span,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<Progress, ModelError>;

    /// The ticks since the last call. From now on it notes those, with the outputs at the `watched` places, if there are any.
    fn ticked(&mut self, _watched: &[usize]) -> Result<Ticked, ModelError> {
        Ok(Ticked::default())
    }

    /// The slopes that inputs have in the steps from now on, each after its input's position. Not with a whole row.
    fn set_slopes(&mut self, _slopes: &[(usize, f64)]) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("interpolate its inputs".into()))
    }

    /// Asks that [`Model::step`] take a whole row in place of its inputs, with a feed for each. Says whether it will.
    fn read_from_row(&mut self, _feeds: &[Feed]) -> bool {
        false
    }

    /// The value that a variable really has, once initialisation is over.
    fn get(&mut self, variable: &str) -> Result<Value, ModelError> {
        Err(ModelError::Unsupported(format!("give the value of `{variable}`")))
    }

    /// Sets tunable parameters between two steps.
    fn tune(&mut self, _parameters: &[(String, Value)]) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("change its parameters during a run".into()))
    }

    /// Saves the whole state in the instance's one slot. It never leaves the instance.
    fn save(&mut self) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("save its state".into()))
    }

    fn restore(&mut self) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("restore its state".into()))
    }

    /// The whole state as bytes, if that can be had within `patience`. The instance must not notice.
    fn serialise(&mut self, _patience: Duration) -> Result<Option<Vec<u8>>, ModelError> {
        Ok(None)
    }

    /// Between two steps, takes the state that an instance of the same setup gave. Success is only the FMU's word.
    fn deserialise(&mut self, _state: &[u8]) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("take a serialised state".into()))
    }

    /// The continuous states of a Model Exchange FMU, by name.
    fn states(&mut self) -> Result<States, ModelError> {
        Err(ModelError::Unsupported("give its continuous states outside Model Exchange".into()))
    }

    /// Moves a Model Exchange FMU on to this time, with the given continuous states.
    fn set_states(&mut self, _time: f64, _states: &States) -> Result<(), ModelError> {
        Err(ModelError::Unsupported("take continuous states outside Model Exchange".into()))
    }

    /// Terminates and frees the instance, which takes no further call. Dropping it only frees it.
    ///
    /// Its library stays loaded unless it is asked to unload that, since threads that it has started may still run in it.
    fn finish(&mut self, _unload: bool) -> Result<(), ModelError> {
        Ok(())
    }
}
