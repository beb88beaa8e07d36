//! What is needed of the operating system, one file per concern. Only here does code differ between systems.

pub mod changes;
pub mod files;
pub mod float_mode;
mod launcher;
pub mod library;
mod locks;
pub mod messages;
pub mod paths;
pub mod platform;
pub mod process;
mod python;
pub mod shared;
pub mod streams;
pub mod symbols;

pub use launcher::Launcher;
pub use locks::locked;
