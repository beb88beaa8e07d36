//! How two runs or two tables differ.

pub mod difference;
pub mod scan;
pub mod tables;
pub mod tube;
