//! Finds the first time within a solver step at which an event indicator changes sides.

use super::{ModelExchange, Trajectory};
use crate::fmu::ModelError;
use crate::fmu::native::Vector;

/// A step is searched for hidden crossings in parts, which are divided so often at most.
const MAX_DIVISIONS: u32 = 6;
/// Where a part is divided. In the middle, an indicator with a round period would look constant.
const DIVISION: f64 = 0.381_966_011_250_105;

/// Secants find a smooth crossing in fewer rounds than this. Any other is bisected.
const MAX_SECANTS: usize = 12;

impl ModelExchange {
    /// Ends the last step, which began at `start`, just after its first crossing, and says whether there is one.
    pub(super) fn end_at_crossing(&mut self, start: f64) -> Result<bool, ModelError> {
        let mut has_crossed = self.has_crossed()? != Some(false) && self.shorten_step(start)?;
        while self.ends_at_hidden_crossing(start)? {
            has_crossed = self.shorten_step(start)?;
        }
        Ok(has_crossed)
    }

    /// Gives the FMU our time and states. Says whether an event indicator has changed sides since the last completed
    /// step, unless the FMU discards the states or cannot compute its indicators there.
    fn has_crossed(&mut self) -> Result<Option<bool>, ModelError> {
        self.instance.set_time(self.trajectory.time)?;
        let is_defined = self.instance.try_states(&self.trajectory.states)?
            && self.instance.try_vector(Vector::Indicators, &mut self.fresh_indicators)?;
        let mut pairs = self.fresh_indicators.iter().zip(&self.trajectory.indicators);
        Ok(is_defined.then(|| pairs.any(|pair| differ_in_side(&pair))))
    }

    fn has_crossed_at(&mut self, time: f64) -> Result<Option<bool>, ModelError> {
        self.trajectory.time = time;
        self.trajectory.integrator.interpolate(time, &mut self.trajectory.states);
        self.has_crossed()
    }

    /// Shortens the last step, which began at `start`, to just after the first crossing, or else to just before the
    /// first point that the FMU discards. Says whether it ends in a crossing.
    fn shorten_step(&mut self, start: f64) -> Result<bool, ModelError> {
        let (mut before, mut after) = (start, self.trajectory.time);
        let resolution = 16.0 * f64::EPSILON * (before.abs() + (after - before));
        let (mut first, mut last) = (self.trajectory.indicators.clone(), self.fresh_indicators.clone());
        let (mut margin, mut was_before, mut round) = (0.5 * resolution, None, 0);
        // The Illinois method. It keeps a margin from both ends, which grows while it is needed.
        while after - before > resolution {
            let shares = first.iter().zip(&last).filter(differ_in_side).map(|(first, last)| first / (first - last));
            let secant = before + shares.fold(f64::NAN, f64::min) * (after - before);
            let bisects = round >= MAX_SECANTS || secant.is_nan() || after - before <= 2.0 * margin;
            let time = if bisects { before.midpoint(after) } else { secant.max(before + margin).min(after - margin) };
            margin *= if time == secant { 1.0 } else { 4.0 };
            let is_before = self.has_crossed_at(time)? == Some(false);
            let (end, moved, kept) =
                if is_before { (&mut before, &mut first, &mut last) } else { (&mut after, &mut last, &mut first) };
            *end = time;
            moved.copy_from_slice(&self.fresh_indicators);
            if was_before.replace(is_before) == Some(is_before) {
                kept.iter_mut().for_each(|indicator| *indicator *= 0.5);
            }
            round += 1;
        }
        self.trajectory.integrator.restart();
        if self.has_crossed_at(after)?.is_some() {
            Ok(true)
        } else if before > start && self.has_crossed_at(before)?.is_some() {
            Ok(false)
        } else {
            Err(self.stuck("it discards its states or its event indicators, however short the step"))
        }
    }

    /// Looks between two times for one at which an indicator is on its other side, and stays there if it finds one.
    ///
    /// The solver's steps follow only the states. So this looks closer wherever an indicator bends much for its distance
    /// from zero.
    fn find_crossing(&mut self, from: (f64, &[f64]), to: (f64, &[f64]), divisions: u32) -> Result<bool, ModelError> {
        let time = from.0 + DIVISION * (to.0 - from.0);
        match self.has_crossed_at(time)? {
            Some(false) => {}
            crossed => return Ok(crossed.is_some()),
        }
        let bends = |((first, last), inner): ((&f64, &f64), &f64)| {
            let bend = (first + DIVISION * (last - first) - inner).abs();
            4.0 * bend > first.abs().min(last.abs()).min(inner.abs())
        };
        if divisions == MAX_DIVISIONS || !from.1.iter().zip(to.1).zip(&self.fresh_indicators).any(bends) {
            return Ok(false);
        }
        let inner = self.fresh_indicators.clone();
        Ok(self.find_crossing(from, (time, &inner), divisions + 1)?
            || self.find_crossing((time, &inner), to, divisions + 1)?)
    }

    /// Ends the last step, which began at `start`, after a crossing that its end does not show, if it finds one.
    fn ends_at_hidden_crossing(&mut self, start: f64) -> Result<bool, ModelError> {
        let Trajectory { time: end, ref states, ref indicators, .. } = self.trajectory;
        // A step that has been shortened to an event is this short when events follow each other.
        if indicators.is_empty() || end - start <= 1e3 * f64::EPSILON * end.abs() {
            return Ok(false);
        }
        let (states, first, last) = (states.clone(), indicators.clone(), self.fresh_indicators.clone());
        if self.find_crossing((start, &first), (end, &last), 1)? {
            return Ok(true);
        }
        (self.trajectory.time, self.trajectory.states) = (end, states);
        self.has_crossed().map(|_| false)
    }
}

fn differ_in_side((first, second): &(&f64, &f64)) -> bool {
    (**first > 0.0) != (**second > 0.0)
}
