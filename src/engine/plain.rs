//! The step of a run in which nothing is switched, played back, converted or at another rate.
//!
//! It gives the same rows as the general step, in less time: FMUs write straight into the row.

use std::ops::Range;

use super::EngineError;
use super::stage::Stage;
use crate::fmu::Span;
use crate::table::Texts;
use crate::workflow::Coupling;

pub(super) struct Plain {
    coupling: Coupling,
    /// The cell that feeds each of `inputs`.
    sources: Vec<usize>,
    inputs: Vec<f64>,
    /// Each stage's part of `inputs`.
    parts: Vec<Range<usize>>,
}

impl Plain {
    pub fn of(stages: &[Stage], coupling: Coupling) -> Option<Self> {
        let (mut sources, mut parts) = (Vec::new(), Vec::new());
        for stage in stages {
            let instance = stage.plain_instance()?;
            let is_unconverted = instance.feeds.iter().chain(&instance.taps).all(|link| link.is_plain());
            if !is_unconverted || !instance.taps.iter().map(|tap| tap.cell).eq(stage.cells.clone()) {
                return None;
            }
            parts.push(sources.len()..sources.len() + instance.feeds.len());
            sources.extend(instance.feeds.iter().map(|feed| feed.cell));
        }
        Some(Self { coupling, inputs: vec![0.0; sources.len()], sources, parts })
    }

    #[inline(never)]
    pub fn step(
        &mut self,
        stages: &mut [Stage],
        span: &Span,
        row: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        let gather = |inputs: &mut [f64], sources: &[usize], row: &[f64]| {
            inputs.iter_mut().zip(sources).for_each(|(input, &cell)| *input = row[cell]);
        };
        let all_inputs = self.inputs.as_mut_slice();
        if self.coupling == Coupling::GaussSeidel {
            for (stage, part) in stages.iter_mut().zip(&self.parts) {
                let inputs = &mut all_inputs[part.clone()];
                gather(inputs, &self.sources[part.clone()], row);
                stage.instances[0].step_between(span, inputs, &mut row[stage.cells.clone()], texts)?;
                check(std::slice::from_mut(stage), span, row)?;
            }
            return Ok(());
        }
        gather(all_inputs, &self.sources, row);
        for (stage, part) in stages.iter_mut().zip(&self.parts) {
            stage.instances[0].step_between(span, &all_inputs[part.clone()], &mut row[stage.cells.clone()], texts)?;
        }
        check(stages, span, row)
    }
}

/// Looks for NaN and infinity in the stages' outputs all at once, and for whose they are only if there are any.
#[inline]
fn check(stages: &mut [Stage], span: &Span, row: &[f64]) -> Result<(), EngineError> {
    let cells = stages.first().zip(stages.last()).map_or(0..0, |(first, last)| first.cells.start..last.cells.end);
    // Only an exponent of all ones carries into the sign bit. Unlike `is_finite`, this takes two cells at a time.
    const EXPONENT: u64 = 0x7ff << 52;
    if row[cells].iter().fold(0, |carries, cell| carries | ((cell.to_bits() & EXPONENT) + (1 << 52))) >> 63 == 0 {
        return Ok(());
    }
    stages.iter_mut().try_for_each(|stage| stage.instances[0].check_given(&row[stage.cells.clone()], span.to))
}
