//! Runs a workflow of FMUs and names the module updates that moved its KPIs.
//!
//! Load a [`Workflow`] and diagnose it:
//!
//! ```no_run
//! use adioss::{Options, Runner, Workflow};
//!
//! let workflow = Workflow::load("workflow.yaml")?;
//! let diagnosis = workflow.diagnose(&Options::new(Runner::Workers("adioss".into())))?;
//! println!("{diagnosis}");
//! diagnosis.write_reports("adioss-out")?;
//! # Ok::<(), adioss::Error>(())
//! ```
//!
//! A [`Draft`] builds a workflow in code, [`Workflow::between`] takes two releases, and [`Workflow::run`] simulates. The
//! [`Gates`] check the nights and the deliveries. `examples/diagnose.rs` shows most of these.
//!
//! A [`Detector`] runs on tables from another tool or a test bench:
//!
//! ```no_run
//! use adioss::{Detector, Experiment, Table};
//!
//! let (switched, replay) = (Table::read("switched.csv")?, Table::read("replay.csv")?);
//! let found = Experiment::new().switched(&switched).replay(&replay).detect(Detector::Nodyn)?;
//! println!("{:?}", found.faulty);
//! # Ok::<(), adioss::Error>(())
//! ```

// With `internals` every private item is reachable, though none is part of the API.
#![cfg_attr(feature = "internals", allow(missing_docs))]

mod api;
mod bundle;
mod campaign;
mod cli;
mod commands;
mod compare;
mod converge;
mod detect;
mod diagnose;
mod digest;
mod engine;
mod error;
mod escape;
mod findings;
mod fmu;
mod gate;
mod graph;
mod import;
mod os;
mod release;
mod report;
mod schedule;
mod search;
mod sensitivity;
mod sweep;
mod table;
mod words;
mod workflow;

pub use api::*;
pub use cli::command_line;
pub use error::ErrorKind;

/// The private modules, for this package's own tests and benchmarks. Anything here may change in any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
#[allow(unused_imports)]
pub mod internals {
    macro_rules! expose {
        ($($name:ident),*) => { $(pub mod $name { pub use crate::$name::*; })* };
    }
    expose!(
        campaign,
        compare,
        detect,
        digest,
        engine,
        findings,
        fmu,
        os,
        release,
        schedule,
        search,
        sensitivity,
        table,
        words,
        workflow
    );
}
