//! What a command learns on the way to its answer.

use std::path::Path;

use super::forecast::ExpectedTime;
use crate::compare::Pair;
use crate::findings::{Answer, Effect};
use crate::workflow::Workflow;

#[derive(Clone, Copy)]
pub enum News<'a> {
    /// W0 and W1 have ended. `fails` tells that they already keep a gate from passing.
    Compared { pairs: &'a [Pair], fails: bool },
    /// A search begins.
    Expected(&'a ExpectedTime),
    /// What each update that has just run alone does to the W0 of `pairs`.
    Alone { workflow: &'a Workflow, pairs: &'a [Pair], effects: &'a [Effect] },
    /// The search has ended.
    Answered(&'a Answer),
    /// A delivery of a series has run.
    Tried { delivery: &'a Path, passes: bool },
}

pub type Listener<'a> = &'a dyn Fn(News);
