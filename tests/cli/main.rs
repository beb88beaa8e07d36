//! The command, run as users run it.

// A failed `unwrap` or a panic is how a test's helper reports.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod compare;
mod coupling;
mod detect;
mod diagnose;
mod fmus;
mod gates;
mod imports;
mod init;
mod library;
mod machine;
mod platform;
mod probe;
mod released;
mod releases;
mod report;
mod run;
mod sensitivity;
mod slurm;
mod snapshots;
mod store;
mod support;
mod tables;
mod workflow;
