//! An instance of any kind, and a shorter way to step the commonest.

use std::ops::{Deref, DerefMut};

use super::co_simulation::CoSimulation;
use super::{Model, Span};

/// Dereferences to its [`Model`].
pub enum Running {
    /// In this process. For a small FMU, a call through the trait would cost as much as its step.
    CoSimulation(Box<CoSimulation>),
    Other(Box<dyn Model>),
}

impl Running {
    /// Tries for a [`Model::step`] that simply continues. After `false`, that must be called to finish the step.
    #[inline(always)]
    pub fn try_step(&mut self, span: &Span, inputs: &[f64], outputs: &mut [f64]) -> bool {
        match self {
            Self::CoSimulation(model) => model.try_step(span, inputs, outputs),
            Self::Other(_) => false,
        }
    }
}

impl Deref for Running {
    type Target = dyn Model;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::CoSimulation(model) => model.as_ref(),
            Self::Other(model) => model.as_ref(),
        }
    }
}

impl DerefMut for Running {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::CoSimulation(model) => model.as_mut(),
            Self::Other(model) => model.as_mut(),
        }
    }
}
