//! Finds the loops among the modules, and solves each for its initial values.

mod first_values;

use nalgebra::{DMatrix, DVector};

use super::EngineError;
use super::module_runner::ModuleRunner;
use crate::graph::reachable;
use crate::table::{Kind, Texts};
use crate::words;
use first_values::Pending;

/// A change this small, against the largest value that the signal has had, is rounding.
const ROUNDING: f64 = 1e-15;
/// FMUs that solve their own initial equations by iteration may never get below this.
const JITTER: f64 = 1e-9;
/// A loop that has not come closer in this many passes, beyond one for each module, never will.
const PATIENCE: usize = 50;
/// Plain iteration that needs more passes than this hands over to Newton's method.
const SLOW: usize = 1000;
const MAX_PASSES: usize = 20_000;
const MAX_NEWTON_STEPS: usize = 100;
const MAX_HALVINGS: i32 = 30;
/// For derivatives by differences: long enough for an FMU that computes with 32 bits.
const NUDGE: f64 = 1e-5;

/// The live runners in groups, each after those that feed it. A group is a loop, or one runner that is in none.
///
/// Where the wiring leaves a choice, the names decide, so that the order in the file does not.
pub(super) fn in_order(runners: &[ModuleRunner]) -> Vec<Vec<usize>> {
    let live = || (0..runners.len()).filter(|&index| !runners[index].instances.is_empty());
    let sources: Vec<Vec<usize>> =
        runners.iter().map(|runner| live().filter(|&source| runner.reads(&runners[source])).collect()).collect();
    let upstream: Vec<_> = (0..runners.len()).map(|at| reachable([at], |&at| sources[at].iter().copied())).collect();
    // What feeds a runner from outside its loop has fewer runners upstream of it.
    let mut waiting: Vec<usize> = live().collect();
    waiting.sort_by_cached_key(|&runner| (upstream[runner].len(), &runners[runner].module.name));
    let mut groups = Vec::new();
    while let Some(&first) = waiting.first() {
        let mut rest: Vec<usize> = waiting.extract_if(.., |other| upstream[first].contains(other)).collect();
        let mut group = Vec::new();
        while !rest.is_empty() {
            let is_ready = |&runner: &usize| sources[runner].iter().all(|source| !rest.contains(source));
            group.push(rest.remove(rest.iter().position(is_ready).unwrap_or(0)));
        }
        groups.push(group);
    }
    groups
}

/// An output that feeds a member of its own loop.
pub(super) struct Signal {
    pub cell: usize,
    pub owner: usize,
    pub kind: Kind,
    /// Whether a pass reads it before writing it.
    is_fed_back: bool,
}

pub(super) struct Loop<'a> {
    members: &'a [usize],
    /// Cells that keep these bits, whatever their FMUs give in initialisation mode.
    guesses: &'a [(usize, u64)],
    /// Empty for a runner that is in no loop.
    pub signals: Vec<Signal>,
}

impl<'a> Loop<'a> {
    pub fn new(runners: &[ModuleRunner], members: &'a [usize], guesses: &'a [(usize, u64)]) -> Self {
        let mut signals: Vec<Signal> = Vec::new();
        for (position, &reader) in members.iter().enumerate() {
            for cell in runners[reader].sources() {
                let found = members.iter().position(|&member| runners[member].cells.contains(&cell));
                if let Some(at) = found.filter(|_| signals.iter().all(|signal| signal.cell != cell)) {
                    let owner = &runners[members[at]];
                    let kind = owner.module.columns[cell - owner.cells.start].kind;
                    signals.push(Signal { cell, owner: members[at], kind, is_fed_back: at >= position });
                }
            }
        }
        Self { members, guesses, signals }
    }

    pub fn is_guessed(&self, cell: usize) -> bool {
        self.guesses.iter().any(|(guessed, _)| *guessed == cell)
    }

    /// Gives every signal a value. `choice` is that of [`Pending::next`], and `has_chosen` hears if it was needed.
    pub fn prime(
        &self,
        runners: &mut [ModuleRunner],
        row: &mut [f64],
        texts: &mut Texts,
        choice: usize,
        has_chosen: &mut bool,
    ) -> Result<(), EngineError> {
        let mut pending = Pending::new(runners, &self.signals, |cell| self.is_guessed(cell));
        while let Some(turn) = pending.next(runners, self.members, choice) {
            *has_chosen |= turn.is_guess;
            pending.take(&turn, &mut runners[turn.owner], row, texts)?;
            self.keep_guesses(row);
        }
        Ok(())
    }

    /// Passes values round until they stop changing, with the help of Newton's method where that does not happen.
    pub fn settle(&self, runners: &mut [ModuleRunner], row: &mut [f64], texts: &mut Texts) -> Result<(), EngineError> {
        if self.signals.is_empty() {
            return Ok(());
        }
        let mut sizes = vec![f64::MIN_POSITIVE; self.signals.len()];
        let (mut best, mut best_pass, mut best_row) = (f64::INFINITY, 0, row.to_vec());
        let (mut has_tried_newton, mut enough) = (false, ROUNDING);
        for pass in 0..MAX_PASSES {
            let before = row.to_vec();
            self.pass(runners, row, texts)?;
            let (mut worst, mut distance) = (0.0_f64, 0.0);
            for (&Signal { cell, kind, .. }, size) in self.signals.iter().zip(&mut sizes) {
                if before[cell].to_bits() != row[cell].to_bits() {
                    *size = size.max(before[cell].abs()).max(row[cell].abs());
                    let change = if kind == Kind::Real { (row[cell] - before[cell]).abs() } else { 1.0 };
                    (worst, distance) =
                        (worst.max(if kind == Kind::Real { change / *size } else { 1.0 }), distance + change);
                }
            }
            if distance < best {
                (best, best_pass, best_row) = (distance, pass, before);
            }
            let is_stuck = pass > best_pass + PATIENCE + self.members.len();
            if worst <= enough || (is_stuck && worst <= JITTER) {
                return Ok(());
            } else if is_stuck {
                break;
            }
            enough = ROUNDING;
            // Early, since values that grow from pass to pass soon leave the range that an FMU can take.
            if !has_tried_newton && worst > JITTER && (pass > best_pass + 1 || pass >= SLOW) {
                has_tried_newton = true;
                if self.solve(runners, &mut best_row, texts)? {
                    row.copy_from_slice(&best_row);
                    enough = JITTER;
                }
            }
        }
        let names = words::list(self.members.iter().map(|&index| &runners[index].module.name));
        let first = &runners[self.members[0]];
        let cause = format!(
            "is in a loop that does not settle at initialisation ({names}); break the loop with a module whose output \
             is a state"
        );
        Err(first.instances[first.shown()].fault(row[0], cause))
    }

    /// Newton's method on the real signals that are fed back, from their values in `row`. Says whether it found values
    /// that a pass leaves as they are.
    fn solve(&self, runners: &mut [ModuleRunner], row: &mut [f64], texts: &mut Texts) -> Result<bool, EngineError> {
        let is_unknown = |s: &&Signal| s.is_fed_back && s.kind == Kind::Real && !self.is_guessed(s.cell);
        let cells: Vec<usize> = self.signals.iter().filter(is_unknown).map(|signal| signal.cell).collect();
        if cells.is_empty() {
            return Ok(false);
        }
        let read = |row: &[f64]| DVector::from_iterator(cells.len(), cells.iter().map(|&cell| row[cell]));
        let mut values = read(row);
        let mut change_at = |values: &DVector<f64>| {
            cells.iter().zip(values).for_each(|(&cell, value)| row[cell] = *value);
            self.pass(runners, row, texts).map(|()| read(row) - values)
        };
        let mut change = change_at(&values)?;
        let sizes = values.abs().sup(&(&values + &change).abs()).map(|size| if size > 0.0 { size } else { 1.0 });
        let norm = |change: &DVector<f64>| change.component_div(&sizes).norm();
        'steps: for _ in 0..MAX_NEWTON_STEPS {
            let mut jacobian = DMatrix::zeros(cells.len(), cells.len());
            for column in 0..cells.len() {
                let mut nudged = values.clone();
                nudged[column] += NUDGE * values[column].abs().max(1e-3 * sizes[column]);
                jacobian.set_column(column, &((change_at(&nudged)? - &change) / (nudged[column] - values[column])));
            }
            let Some(step) = jacobian.lu().solve(&-&change).filter(|step| norm(step).is_finite()) else { break };
            for halvings in 0..MAX_HALVINGS {
                let tried = &values + &step * 0.5_f64.powi(halvings);
                let its_change = change_at(&tried)?;
                if norm(&its_change) < norm(&change) {
                    (values, change) = (tried, its_change);
                    continue 'steps;
                } else if norm(&change) <= JITTER {
                    break;
                }
            }
            break;
        }
        change_at(&values)?;
        cells.iter().zip(&values).for_each(|(&cell, value)| row[cell] = *value);
        Ok(norm(&change) <= JITTER)
    }

    fn pass(&self, runners: &mut [ModuleRunner], row: &mut [f64], texts: &mut Texts) -> Result<(), EngineError> {
        for &index in self.members {
            runners[index].instances.iter_mut().try_for_each(|instance| instance.exchange(Some(row), texts))?;
            runners[index].publish_sound(row);
            self.keep_guesses(row);
        }
        Ok(())
    }

    fn keep_guesses(&self, row: &mut [f64]) {
        self.guesses.iter().for_each(|&(cell, bits)| row[cell] = f64::from_bits(bits));
    }
}
