//! The gates: approving a workflow, holding it to that every night, and accepting a delivery.

pub mod accept;
pub mod baseline;
pub mod bisect;
pub mod regress;
