//! `adioss run`: the master's stepping rules, switching, and what happens when an FMU fails.

mod failures;
mod page;
mod stepping;
mod sweep;
mod switching;
mod vehicle;
