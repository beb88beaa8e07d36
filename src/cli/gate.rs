//! What the gates share: nobody watches them, so the last report must always be true.

use std::path::{Path, PathBuf};

use super::early::Early;
use super::exit::{Exit, Stop};
use super::flags::{Reporting, number_of};
use super::outputs::{self, Writes};
use crate::diagnose::Listener;
use crate::gate::Terms;

/// How much a gate may simulate.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Budget {
    /// The most to simulate, in runs of W0. A gate that needs more does not pass
    #[arg(long, value_name = "RUNS", value_parser = number_of("runs"), allow_negative_numbers = true)]
    #[arg(requires = "workflow")]
    budget: Option<f64>,
}

impl Budget {
    pub fn terms<'a>(&self, tell: Listener<'a>) -> Terms<'a> {
        Terms { budget: self.budget, tell, guesses: true }
    }
}

/// Runs a gate so that an earlier report, which may say "passed", never outlives it: not after an error, and not after
/// a kill.
pub fn unattended(
    title: &str,
    subject: &Path,
    reporting: &Reporting,
    writes: Writes,
    inputs: Option<Vec<PathBuf>>,
    gate: impl FnOnce(&Early) -> Result<Exit, Stop>,
) -> Result<Exit, Stop> {
    let early = Early::new(title, subject, true, reporting);
    outputs::clear(&reporting.out, writes, inputs.as_deref())?;
    outputs::create(&reporting.out)?;
    early.write(None)?;
    gate(&early).inspect_err(|stop| early.stopped(stop, true))
}
