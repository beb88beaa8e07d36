//! The step of a run in which nothing is switched, played back, converted or at another rate.
//!
//! It gives the same rows as the general step, in less time: FMUs write straight into the row.

use std::ops::Range;

use super::EngineError;
use super::module_runner::ModuleRunner;
use crate::fmu::Span;
use crate::table::Texts;
use crate::workflow::Coupling;

pub(super) struct Plain {
    coupling: Coupling,
    /// The cell that feeds each of `inputs`.
    sources: Vec<usize>,
    inputs: Vec<f64>,
    /// Each runner's part of `inputs`.
    parts: Vec<Range<usize>>,
}

impl Plain {
    pub fn of(runners: &[ModuleRunner], coupling: Coupling) -> Option<Self> {
        let (mut sources, mut parts) = (Vec::new(), Vec::new());
        for runner in runners {
            let instance = runner.plain_instance()?;
            let is_unconverted = instance.feeds.iter().chain(&instance.taps).all(|link| link.is_plain());
            if !is_unconverted || !instance.taps.iter().map(|tap| tap.cell).eq(runner.cells.clone()) {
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
        runners: &mut [ModuleRunner],
        span: &Span,
        row: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        let gather = |inputs: &mut [f64], sources: &[usize], row: &[f64]| {
            inputs.iter_mut().zip(sources).for_each(|(input, &cell)| *input = row[cell]);
        };
        let all_inputs = self.inputs.as_mut_slice();
        if self.coupling == Coupling::GaussSeidel {
            for (runner, part) in runners.iter_mut().zip(&self.parts) {
                let inputs = &mut all_inputs[part.clone()];
                gather(inputs, &self.sources[part.clone()], row);
                runner.instances[0].step_between(span, inputs, &mut row[runner.cells.clone()], texts)?;
                check(std::slice::from_mut(runner), span, row)?;
            }
            return Ok(());
        }
        gather(all_inputs, &self.sources, row);
        for (runner, part) in runners.iter_mut().zip(&self.parts) {
            runner.instances[0].step_between(span, &all_inputs[part.clone()], &mut row[runner.cells.clone()], texts)?;
        }
        check(runners, span, row)
    }
}

/// Looks for NaN and infinity in the runners' outputs all at once, and for whose they are only if there are any.
#[inline]
fn check(runners: &mut [ModuleRunner], span: &Span, row: &[f64]) -> Result<(), EngineError> {
    let cells = runners.first().zip(runners.last()).map_or(0..0, |(first, last)| first.cells.start..last.cells.end);
    // Only an exponent of all ones carries into the sign bit. Unlike `is_finite`, this takes two cells at a time.
    const EXPONENT: u64 = 0x7ff << 52;
    if row[cells].iter().fold(0, |carries, cell| carries | ((cell.to_bits() & EXPONENT) + (1 << 52))) >> 63 == 0 {
        return Ok(());
    }
    runners.iter_mut().try_for_each(|runner| runner.instances[0].check_given(&row[runner.cells.clone()], span.to))
}
