//! Which method takes the next step. `auto` changes in both directions, by the work that each has cost.

use serde::{Deserialize, Serialize};

use super::explicit::STEP_WORK;
use super::linearization::Linearization;
use super::{Step, System};
use crate::fmu::{Method, ModelError};

const FIRST_PATIENCE: f64 = 30.0 * STEP_WORK;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Choice {
    pub is_stiff: bool,
    is_fixed: bool,
    /// The work that the explicit method may waste before the stiff one is tried. It doubles with each trial that does
    /// not pay, so that trials stay a small share of the run.
    patience: f64,
    /// Under the explicit method, the work wasted so far. Under the stiff one, what it may still lose against that.
    balance: f64,
    has_paid: bool,
}

impl Choice {
    pub fn new(method: Method) -> Self {
        let (is_stiff, is_fixed) = (method == Method::Stiff, method != Method::Auto);
        Self { is_stiff, is_fixed, patience: FIRST_PATIENCE, balance: 0.0, has_paid: false }
    }

    /// Notes an accepted step, with the inverse of the shortest time constant along it.
    pub fn record(&mut self, step: &Step, work: f64, fastest_rate: f64, is_cut_short: bool) {
        // In such time constants, an explicit step that follows the fastest motion is about a fifth of `accurate`. One
        // that need not follow it is still no longer than `longest`, or it would be unstable.
        let accurate = (20.0 * step.tolerance.powf(0.2)).min(0.5);
        let (length, longest) = (fastest_rate * step.length, 6.0 * accurate);
        if self.is_stiff {
            self.balance += STEP_WORK * (length / longest).max(1.0) - work;
        } else if !is_cut_short {
            self.balance = (self.balance + if length > accurate { work } else { -work }).max(0.0);
        }
    }

    /// Before a step: changes the method if the other one looks cheaper, and says whether it has.
    pub fn reconsider(
        &mut self,
        system: &mut System,
        step: &Step,
        linearization: &mut Linearization,
    ) -> Result<bool, ModelError> {
        let is_affordable = |linearization: &Linearization| self.balance >= self.patience + linearization.price(step);
        if self.is_fixed {
            return Ok(false);
        } else if self.is_stiff {
            // Past gains carry it through the short steps after a jump, but not through a long smooth stretch.
            let most = 4.0 * (self.patience + linearization.price(step));
            (self.balance, self.has_paid) = (self.balance.min(most), self.has_paid || self.balance >= most);
            if self.balance >= 0.0 {
                return Ok(false);
            }
            self.patience = if self.has_paid { self.patience } else { 0.5 * most };
            (self.is_stiff, self.balance) = (false, 0.0);
            return Ok(true);
        } else if is_affordable(linearization) {
            // Without declared dependencies, only a first Jacobian shows what the factorisations will cost.
            linearization.prepare(system, step)?;
            return Ok(is_affordable(linearization) && self.give_up_explicit(linearization, step));
        }
        Ok(false)
    }

    /// Changes to the stiff method, and says whether that was possible.
    pub fn give_up_explicit(&mut self, linearization: &Linearization, step: &Step) -> bool {
        let price = linearization.price(step);
        let may_change = !self.is_fixed && !self.is_stiff && price.is_finite();
        if may_change {
            (self.is_stiff, self.has_paid, self.balance) = (true, false, 0.5 * self.patience + price);
        }
        may_change
    }
}
