//! An instance outside this process: in one of its own on this machine, or behind a module's `host` command.
//!
//! ```text
//! Remote ─────────────────────────────── instance
//! Hosted ── any command ── server ─┬──── instance
//!                                  └ waits, and tells how that ended
//! ```
//!
//! The server gets the files ready and then hands its two pipes to the instance's process, so a step is one round trip.

mod cache;
mod client;
mod described;
mod guard;
mod instance;
mod link;
mod protocol;
mod remote;
mod server;
pub mod wine;

pub use client::{HostCommand, Hosted, describe};
pub use guard::{why_not_readable, why_not_settable};
pub use instance::{Peer, hold};
pub use protocol::{SILENCE, Sign};
pub(super) use remote::Remote;
pub use server::Server;
