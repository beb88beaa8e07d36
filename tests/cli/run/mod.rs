//! `adioss run`: the master's stepping rules, switching, and what happens when an FMU fails.

mod failures;
mod page;
mod stepping;
mod switching;
mod vehicle;
