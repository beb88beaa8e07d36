//! KPIs across scenarios, such as `0.55 * consumption@city + 0.45 * consumption@highway`.

use super::program::Values;
use super::{EvaluationError, Evaluator, Expression, Inference, Part};

impl Expression {
    /// The scenarios that it names, one for each of its terms. Most KPIs name none.
    pub fn scenarios(&self) -> Vec<&str> {
        self.elsewhere().map(|(scenario, _)| scenario).collect()
    }

    /// The expressions that are each worked out from one run. A KPI that names no scenario is its own only term.
    pub fn terms(&self) -> Vec<&Self> {
        let terms: Vec<&Self> = self.elsewhere().map(|(_, term)| term).collect();
        if terms.is_empty() { vec![self] } else { terms }
    }

    /// Its value, from an evaluator for each term.
    pub fn combine(&self, terms: &[Evaluator]) -> Result<f64, EvaluationError> {
        if self.elsewhere().next().is_none() {
            return terms.first().ok_or(EvaluationError::NoRows)?.finish();
        }
        let (Self { parts, result, .. }, _) =
            Inference::default().expression(self, &[], terms.iter().map(|term| &term.quantity))?;
        let (mut known, mut terms) = (Values::default(), terms.iter());
        for part in &parts {
            let value = match part {
                Part::Kpi(program, _) => program.run(&mut Vec::new(), &known),
                _ => terms.next().ok_or(EvaluationError::NoRows)?.finish()?,
            };
            known.parts.push(value);
        }
        let value = result.run(&mut Vec::new(), &known);
        if value.is_finite() { Ok(value) } else { Err(EvaluationError::NotFinite(self.text.clone())) }
    }

    pub(super) fn elsewhere(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Elsewhere(scenario, term) => Some((scenario.as_str(), term)),
            _ => None,
        })
    }
}
