//! Plants with known faults, their switched runs, and the detectors' error rates on them. The tests use them too.

pub mod case;
pub mod plant;
pub mod rates;
pub mod ring;
