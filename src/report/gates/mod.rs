//! Lays out what only the gates report. A regression is laid out as a diagnosis is.

mod acceptance;
pub mod baseline;
mod bisection;
mod details;
pub mod history;
