//! Generated networks, their diagnosis, and the brute force that judges it. The tests use them too.

pub mod cases;
pub mod engine;
pub mod further;
pub mod memory;
pub mod network;
pub mod parts;
pub mod placebos;
pub mod rough;
pub mod score;
pub mod truth;
pub mod worlds;
