//! The pair of runs in which a culprit's effect shows.

use super::Context;
use crate::compare::{Comparison, Pair};
use crate::engine::{Mix, Run};
use crate::error::StudyError;
use crate::workflow::{Module, Scenario};

/// The causes must explain the effect to within one tolerance, and to within this part of it.
pub const PART_OF_EFFECT: f64 = 0.25;

/// Where a culprit's effect shows.
pub struct Case<'a> {
    pub scenario: &'a Scenario,
    /// The other updates, beside which it shows.
    pub others: Mix,
    /// Without its update, and with it.
    pub pair: Pair,
    /// In tolerances.
    pub allowed: f64,
}

impl<'a> Case<'a> {
    pub fn all(
        context: &Context,
        module: &Module,
        culprits: &Mix,
        scenarios: &[&'a Scenario],
    ) -> Result<Vec<Self>, StudyError> {
        let cases = scenarios.iter().filter_map(|scenario| Self::of(context, module, scenario, culprits).transpose());
        let mut cases: Vec<Self> = cases.collect::<Result<_, _>>()?;
        // A `min` or `max` can be broken by far less than a tolerance.
        let most = cases.iter().map(|case| case.allowed).fold(0.0, f64::max);
        cases.retain(|case| case.allowed >= most.min(PART_OF_EFFECT * PART_OF_EFFECT));
        Ok(cases)
    }

    /// With the update alone if that breaks a tolerance, and else beside the other culprits. `None` where it has no effect.
    fn of(
        context: &Context,
        module: &Module,
        scenario: &'a Scenario,
        culprits: &Mix,
    ) -> Result<Option<Self>, StudyError> {
        let (workflow, own) = (context.workflow, Mix::from([module.name.clone()]));
        let beside = |others: Mix| {
            let runs = [Run::of(workflow, scenario, &others)?, Run::of(workflow, scenario, &(&others | &own))?];
            let ends = context.campaign.run(&runs)?;
            let pair = Pair::judge(workflow, &ends[0].clone().succeeded()?, &ends[1].clone().succeeded()?)?;
            Ok::<_, StudyError>((pair.result.as_ref().map_or(0.0, Comparison::excess), others, pair))
        };
        let (effect, others, pair) = match beside(Mix::new()) {
            Ok(alone) if alone.0 > 1.0 => alone,
            Ok(_) | Err(StudyError::Plan(_) | StudyError::Failed(_)) => beside(culprits - &own)?,
            Err(error) => return Err(error),
        };
        Ok((effect > 0.0).then_some(Self { scenario, others, pair, allowed: (PART_OF_EFFECT * effect).min(1.0) }))
    }
}
