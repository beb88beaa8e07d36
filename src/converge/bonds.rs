//! The energy that the coupling creates at a power bond.
//!
//! Each of the bond's two modules works with its own output and with a held or extrapolated copy of the other's. So the
//! one does not give quite the power that the other takes.

use itertools::izip;
use serde::Serialize;

use crate::campaign::Outcome;
use crate::error::StudyError;
use crate::table::owner;
use crate::workflow::{Measure, Side, Workflow};

#[derive(Clone, Debug, Serialize)]
pub struct BondEnergy {
    pub scenario: String,
    pub name: String,
    /// Negative where the coupling destroys energy.
    pub created: f64,
    /// All that has passed through the bond, in either direction.
    pub exchanged: f64,
    /// `J`, if the signals' units are known.
    pub unit: Option<String>,
}

/// From a whole table of W0.
pub fn energies(workflow: &Workflow, outcome: &Outcome) -> Result<Vec<BondEnergy>, StudyError> {
    let mut energies = Vec::new();
    for (name, signals) in &workflow.document.bonds {
        let (table, [one, other]) = (outcome.columns(signals)?, signals);
        let received = [received(outcome, one, other)?, received(outcome, other, one)?];
        let ([Some(one), Some(other)], [Some(held_one), Some(held_other)]) =
            (signals.each_ref().map(|signal| table.numbers(signal)), received)
        else {
            continue;
        };
        let (mut difference, mut exchanged, mut turning) = (0.0, 0.0, 0.0);
        for (one, other, held_one, held_other) in izip!(one.windows(2), other.windows(2), held_one, held_other) {
            let [mean_one, mean_other] = [one, other].map(|ends| (ends[0] + ends[1]) / 2.0);
            difference += held_one * mean_other - held_other * mean_one;
            exchanged += (mean_one * mean_other).abs();
            turning += one[0] * other[1] - one[1] * other[0];
        }
        // No file says which way the power counts. A module that takes power answers its input with a lag.
        let created = if turning < 0.0 { -difference } else { difference };
        let joules = in_joules(workflow, signals);
        let factor = outcome.run.grid.length(1) * joules.unwrap_or(1.0);
        energies.push(BondEnergy {
            scenario: outcome.run.scenario.clone(),
            name: name.clone(),
            created: factor * created,
            exchanged: factor * exchanged,
            unit: joules.map(|_| "J".into()),
        });
    }
    Ok(energies)
}

/// What the module of `other` got of `signal` in each step, in the signal's own unit.
fn received(outcome: &Outcome, signal: &str, other: &str) -> Result<Option<Vec<f64>>, StudyError> {
    let Some((port, scale)) = outcome.run.input_from(owner(other), signal) else { return Ok(None) };
    let inputs = outcome.received_inputs(owner(other))?;
    Ok(inputs.numbers(port).map(|given| given.iter().map(|value| (value - scale.offset) / scale.factor).collect()))
}

/// The factor from the product of the signals to watts.
fn in_joules(workflow: &Workflow, signals: &[String; 2]) -> Option<f64> {
    let factor = |signal: &String| Some((workflow.output(signal, Side::Reference)?.measure.clone(), 1));
    let product = Measure::product(&[factor(&signals[0])?, factor(&signals[1])?]);
    Some(product.conversion(&Measure::of_text(Some("W".into()))).ok()??.factor)
}
