//! Measures the Jacobian of the rates, and tests it against them.

use std::sync::Arc;

use itertools::izip;
use serde::{Deserialize, Serialize};

use super::pattern::{MAX_ENTRIES, Pattern};
use super::{Step, System, is_finite, largest};
use crate::fmu::ModelError;

/// The share of its size by which a state is moved for a difference: the square root of the precision.
pub const NUDGE: f64 = 1.0 / (1 << 26) as f64;
/// The same for an FMU that computes in single precision, or whose inner iterations leave as much noise.
pub const COARSE_NUDGE: f64 = 1.0 / (1 << 13) as f64;

/// A point of the solution, with its rates.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub time: f64,
    pub states: &'a [f64],
    pub rates: &'a [f64],
    pub step: &'a Step,
}

/// How the rates changed when all states were moved a little from a point.
pub struct Probe<'a> {
    point: Point<'a>,
    moves: Vec<f64>,
    rates: Vec<f64>,
    /// A change of a rate matters if it moves its state by this share of its size within the step.
    matters: f64,
}

impl<'a> Point<'a> {
    pub fn start_of(step: &'a Step) -> Self {
        Self { time: step.time, states: &step.start, rates: &step.start_rates, step }
    }

    fn size(&self, state: usize) -> f64 {
        self.states[state].abs() + self.step.floors[state]
    }

    pub fn probe(self, system: &mut System, moves: &[f64], matters: f64) -> Result<Option<Probe<'a>>, ModelError> {
        let mut moved: Vec<f64> = self.states.iter().zip(moves).map(|(state, change)| state + change).collect();
        let mut rates = vec![0.0; moved.len()];
        let is_defined = system.evaluate(self.time, &moved, &mut rates)?;
        moved.iter_mut().zip(self.states).for_each(|(moved, state)| *moved -= state);
        Ok(is_defined.then_some(Probe { point: self, moves: moved, rates, matters }))
    }

    /// Moves each state by another share, and further than a difference does, so that their errors do not cancel.
    pub fn probe_all(self, system: &mut System, nudge: f64) -> Result<Option<Probe<'a>>, ModelError> {
        let share = 64.0 * nudge;
        let moves: Vec<f64> = (0..self.states.len()).map(|i| share * (0.1 + scatter(i)) * self.size(i)).collect();
        self.probe(system, &moves, share)
    }
}

/// Forward differences, or backward ones at the edge of where the equations are defined.
struct Differences<'a> {
    point: Point<'a>,
    nudge: f64,
    moved: Vec<f64>,
    rates: Vec<f64>,
}

impl<'a> Differences<'a> {
    fn new(point: Point<'a>, nudge: f64) -> Self {
        Self { point, nudge, moved: point.states.into(), rates: point.rates.into() }
    }

    /// Moves these states together, and gives `take` each of them with its move and the new rates.
    fn measure(
        &mut self,
        system: &mut System,
        states: &[usize],
        take: &mut dyn FnMut(usize, f64, &[f64]),
    ) -> Result<(), ModelError> {
        let point = self.point;
        for share in [self.nudge, -self.nudge] {
            states.iter().for_each(|&i| self.moved[i] = point.states[i] + share * point.size(i));
            let is_defined = system.evaluate(point.time, &self.moved, &mut self.rates)?;
            for &i in states {
                let change = std::mem::replace(&mut self.moved[i], point.states[i]) - point.states[i];
                if is_defined {
                    take(i, change, &self.rates);
                }
            }
            if is_defined {
                return Ok(());
            }
        }
        // One state may be at an upper edge, and another at a lower one.
        if states.len() > 1 {
            let (first, second) = states.split_at(states.len() / 2);
            self.measure(system, first, take)?;
            self.measure(system, second, take)?;
        }
        Ok(())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Jacobian {
    pub pattern: Arc<Pattern>,
    /// In the order of the pattern's rows.
    pub values: Vec<f64>,
    /// The smallest move of the states whose effect on the rates stands out from their noise.
    pub nudge: f64,
}

impl Jacobian {
    /// By one difference for each group of the pattern.
    pub fn by_groups(system: &mut System, point: Point, pattern: Arc<Pattern>, nudge: f64) -> Result<Self, ModelError> {
        let (mut differences, mut values) = (Differences::new(point, nudge), vec![0.0; pattern.rows.len()]);
        for group in &pattern.groups {
            differences.measure(system, group, &mut |column, change, rates| {
                for (value, &row) in values[pattern.places(column)].iter_mut().zip(pattern.column(column)) {
                    *value = (rates[row] - point.rates[row]) / change;
                }
            })?;
        }
        Ok(Self { pattern, values, nudge })
    }

    /// By one difference for each state. The pattern is the known one, with all entries that this finds beyond it.
    /// There is none if that is too large.
    pub fn by_states(
        system: &mut System,
        point: Point,
        known: Option<&Arc<Pattern>>,
    ) -> Result<Option<Self>, ModelError> {
        let (mut differences, mut entries) = (Differences::new(point, NUDGE), Vec::new());
        for column in 0..point.states.len() {
            differences.measure(system, &[column], &mut |column, change, rates| {
                let changed = rates.iter().zip(point.rates).enumerate().filter(|(_, (new, old))| new != old);
                entries.extend(changed.map(|(row, (new, old))| (column, row, (new - old) / change)));
            })?;
            if entries.len() > MAX_ENTRIES {
                return Ok(None);
            }
        }
        let within = |pattern: Arc<Pattern>| {
            let mut values = vec![0.0; pattern.rows.len()];
            for &(column, row, value) in &entries {
                values[pattern.starts[column] + pattern.column(column).binary_search(&row).ok()?] = value;
            }
            Some(Self { pattern, values, nudge: NUDGE })
        };
        Ok(known.cloned().and_then(within).or_else(|| {
            let rows_of = |column| known.map_or(Vec::new(), |known| known.column(column).into());
            let mut columns: Vec<_> = (0..point.states.len()).map(rows_of).collect();
            entries.iter().for_each(|&(column, row, _)| columns[column].push(row));
            within(Arc::new(Pattern::new(columns)?))
        }))
    }

    /// By one of the FMU's directional derivatives for each group of the pattern, if it gives them.
    pub fn by_slopes(system: &mut System, point: Point, pattern: Arc<Pattern>) -> Result<Option<Self>, ModelError> {
        let [mut direction, mut slopes] = [(); 2].map(|()| vec![0.0; pattern.size()]);
        let mut values = vec![0.0; pattern.rows.len()];
        for group in &pattern.groups {
            system.work += 1.0;
            group.iter().for_each(|&column| direction[column] = 1.0);
            if !(system.equations.slopes(point.time, point.states, &direction, &mut slopes)? && is_finite(&slopes)) {
                return Ok(None);
            }
            for &column in group {
                direction[column] = 0.0;
                pattern.places(column).for_each(|place| values[place] = slopes[pattern.rows[place]]);
            }
        }
        Ok(Some(Self { pattern, values, nudge: NUDGE }))
    }

    /// The rows and values of a column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = (usize, f64)> {
        self.pattern.column(column).iter().copied().zip(self.values[self.pattern.places(column)].iter().copied())
    }

    /// How far it misses the probe's change of a rate, as a share of the terms that it predicts that change from.
    pub fn misfit(&self, system: &mut System, probe: &Probe) -> f64 {
        system.work += 2.0;
        let Probe { point, moves, rates, matters } = probe;
        let mut sums = vec![(0.0, 0.0, 0.0); moves.len()];
        for (column, (change, state)) in moves.iter().zip(point.states).enumerate() {
            for (row, value) in self.column(column) {
                let (predicted, terms, size) = &mut sums[row];
                *predicted += value * change;
                *terms += (value * change).abs();
                *size += (value * state).abs();
            }
        }
        let least = matters / point.step.length;
        largest(izip!(0.., sums, rates, point.rates).map(|(row, (predicted, terms, size), new, old)| {
            let rounding = 8.0 * f64::EPSILON * (size + old.abs());
            ((new - old - predicted).abs() - rounding).max(0.0) / (terms + least * point.size(row))
        }))
    }

    /// The largest magnitude of an eigenvalue, roughly, by the power method.
    pub fn fastest_rate(&self, system: &mut System) -> f64 {
        let mut vector: Vec<f64> = (0..self.pattern.size()).map(|i| scatter(i) - 0.5).collect();
        // The growth of an oscillation alternates between its two states, so it takes an even number of products.
        let growths = [(); 8].map(|()| {
            let mut product = vec![0.0; vector.len()];
            for (column, factor) in vector.iter().enumerate() {
                self.column(column).for_each(|(row, value)| product[row] += value * factor);
            }
            let growth = largest(product.iter().copied()).max(f64::MIN_POSITIVE);
            vector.iter_mut().zip(product).for_each(|(entry, product)| *entry = product / growth);
            growth
        });
        system.work += growths.len() as f64;
        growths[4..].iter().map(|growth| growth.sqrt().sqrt()).product()
    }
}

/// A number between 0 and 1 that is far from those of the indices nearby: a multiple of the golden ratio's fraction.
fn scatter(index: usize) -> f64 {
    f64::from((index as u32).wrapping_add(1).wrapping_mul(2_654_435_769)) / f64::from(u32::MAX)
}
