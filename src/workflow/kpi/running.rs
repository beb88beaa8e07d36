//! How the difference between two runs in a KPI builds up over time.

use super::evaluate::Evaluator;
use super::{Part, Reducer};

/// A KPI's reductions over the rows up to each of some times, of which the last is the end of the run.
#[derive(Clone, Debug, Default)]
pub struct Running {
    moments: Vec<Moment>,
}

/// For each part: its value so far, and the rows that have counted.
type Moment = Vec<(f64, f64)>;

impl Running {
    pub fn note(&mut self, evaluator: &Evaluator) {
        self.moments.push(evaluator.parts_so_far());
    }

    /// At each time, by how much the KPI would differ from the `reference`'s if the two runs differed only until then.
    /// `evaluator` has taken all the rows of the reference.
    pub fn gaps(&self, reference: &Self, evaluator: &Evaluator) -> Vec<f64> {
        let (Some(own_end), Some(end)) = (self.moments.last(), reference.moments.last()) else { return Vec::new() };
        let whole = evaluator.with_reductions(|at| end[at].0);
        let gap = |(own, other): (&Moment, &Moment)| {
            let part = |at: usize| match &evaluator.expression().parts[at] {
                Part::Reduction(reduction) => spliced(reduction.reducer, [own[at], own_end[at]], [other[at], end[at]]),
                _ => f64::NAN,
            };
            evaluator.with_reductions(part) - whole
        };
        self.moments.iter().zip(&reference.moments).map(gap).collect()
    }
}

/// The reference's value, with what the other run has added so far. Each is given as it is now and at its end.
fn spliced(reducer: Reducer, own: [(f64, f64); 2], reference: [(f64, f64); 2]) -> f64 {
    let end = reference[1].0;
    // What the rows so far add to a mean over all rows.
    let weighed = |[(value, rows), (_, all)]: [(f64, f64); 2], power| {
        if rows > 0.0 { value.powi(power) * rows / all } else { 0.0 }
    };
    let value = match reducer {
        Reducer::Final | Reducer::Max | Reducer::Min | Reducer::Integral | Reducer::Duration | Reducer::Count => {
            end + (own[0].0 - reference[0].0)
        }
        Reducer::Mean | Reducer::Percentile => end + (weighed(own, 1) - weighed(reference, 1)),
        Reducer::Rms | Reducer::Std => (end * end + (weighed(own, 2) - weighed(reference, 2))).max(0.0).sqrt(),
        // One instant decides these, and the difference is there once both runs are past theirs.
        _ if own[0].0 == own[1].0 && reference[0].0 == end => own[1].0,
        _ => end,
    };
    if value.is_nan() { end } else { value }
}
