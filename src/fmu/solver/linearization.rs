//! Keeps a Jacobian and its factorisations for as long as they serve, and decides how the next one is measured.
//!
//! What an FMU declares is only a first guess: each Jacobian is tested against the rates.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::factors::{Complex, Factors};
use super::jacobian::{COARSE_NUDGE, Jacobian, NUDGE, Point, Probe};
use super::pattern::{MAX_ENTRIES, Pattern};
use super::{Step, System};
use crate::fmu::ModelError;

/// A new Jacobian that misses by more than this is measured in another way too.
const NEW_MISFIT: f64 = 1e-3;
/// An old one that misses by more than this after a restart is replaced.
const OLD_MISFIT: f64 = 0.1;
/// Rounding to single precision makes a right one miss by less than this.
const NOISY_MISFIT: f64 = 0.2;
const MAX_FACTORISATIONS: usize = 48;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linearization {
    pattern: Option<Arc<Pattern>>,
    is_too_large: bool,
    lacks_slopes: bool,
    /// The work before which no Jacobian is taken state by state again, to look for entries that the pattern lacks.
    next_search: Option<f64>,
    current: Option<Current>,
    pub newton: Newton,
}

/// What the last steps have shown of Newton's method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Newton {
    /// The share of its error that an iteration left.
    pub contraction: f64,
    /// How many times closer than usual it has to come. Where the rates bend sharply within the tolerance, as with a
    /// diode or friction, the usual error would leave the states on the wrong side.
    pub caution: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Current {
    jacobian: Arc<Jacobian>,
    fastest_rate: f64,
    taken_at: f64,
    tested_at: f64,
    failed_at: Option<f64>,
    /// The work that a better Jacobian might have saved.
    waste: f64,
    /// From the longest unused to the last used.
    factorisations: Vec<Factorisation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Factorisation {
    length: f64,
    /// They follow from the Jacobian and the length, so a copy in another process finds the same again.
    #[serde(skip)]
    factors: OnceLock<Arc<Factors>>,
}

impl Linearization {
    pub fn new(dependencies: Option<&[Vec<usize>]>) -> Self {
        let pattern = dependencies.and_then(Pattern::declared).map(Arc::new);
        Self {
            pattern,
            is_too_large: false,
            lacks_slopes: false,
            next_search: None,
            current: None,
            newton: Newton { contraction: 1.0, caution: 1.0 },
        }
    }

    pub fn fastest_rate(&self) -> f64 {
        self.current.as_ref().map_or(0.0, |current| current.fastest_rate)
    }

    /// The work that the stiff method needs before it takes long steps, as far as it is known.
    pub fn price(&self, step: &Step) -> f64 {
        match &self.pattern {
            _ if self.is_too_large => f64::INFINITY,
            Some(pattern) => pattern.groups.len() as f64 + 8.0 * pattern.factorisation_work(),
            None => step.start.len() as f64,
        }
    }

    /// Finds the pattern, unless it is known.
    pub fn prepare(&mut self, system: &mut System, step: &Step) -> Result<(), ModelError> {
        if self.pattern.is_none() {
            self.current = self.measure(system, step)?;
        }
        Ok(())
    }

    /// Notes how many iterations a step took, or that they failed, and their work.
    pub fn record(&mut self, step: &Step, iterations: Option<usize>, work: f64) {
        let Some(current) = &mut self.current else { return };
        current.waste += match iterations {
            Some(iterations) => work * iterations.saturating_sub(2) as f64 / iterations as f64,
            None if current.failed_at.replace(step.time) == Some(step.time) => f64::MAX,
            None => work,
        };
    }

    /// Whether the Jacobian is from an earlier step, and has wasted as much work as it takes to replace it.
    pub fn is_spent(&self, step: &Step) -> bool {
        self.current.as_ref().is_some_and(|Current { jacobian, taken_at, waste, factorisations, .. }| {
            let factorising = factorisations.len().min(8) as f64 * jacobian.pattern.factorisation_work();
            *taken_at != step.time && *waste >= jacobian.pattern.groups.len() as f64 + factorising
        })
    }

    /// The factors of `shift / length - Jacobian` for this step, with a real and a complex shift.
    pub fn factors(
        &mut self,
        system: &mut System,
        step: &Step,
        shifts: (f64, Complex),
    ) -> Result<Arc<Factors>, ModelError> {
        if self.is_spent(step) || !self.survives_restart(system, step)? {
            self.current = None;
            self.current = self.measure(system, step)?;
        }
        let too_large =
            "use the stiff solver, since too many of its states depend on each other; write `method: explicit`";
        let Current { jacobian, factorisations, .. } =
            self.current.as_mut().ok_or_else(|| ModelError::Unsupported(too_large.into()))?;
        // Lengths that differ only by the rounding of the time share their factors.
        let length = f64::from_bits((step.length.to_bits() + (1 << 27)) >> 28 << 28);
        let kept = factorisations.iter().position(|kept| kept.length == length).map(|at| factorisations.remove(at));
        let factorisation = kept.unwrap_or_else(|| {
            system.work += jacobian.pattern.factorisation_work();
            Factorisation { length, factors: OnceLock::new() }
        });
        if factorisations.len() >= (MAX_ENTRIES / jacobian.pattern.fill).clamp(1, MAX_FACTORISATIONS) {
            factorisations.remove(0);
        }
        let factorise = || Arc::new(Factors::new(jacobian.clone(), shifts.0 / length, shifts.1 / length));
        let factors = factorisation.factors.get_or_init(factorise).clone();
        factorisations.push(factorisation);
        Ok(factors)
    }

    /// Whether there is a Jacobian, and it still fits if an event may have changed the equations.
    fn survives_restart(&mut self, system: &mut System, step: &Step) -> Result<bool, ModelError> {
        let Some(current) = &mut self.current else { return Ok(false) };
        if step.continues || std::mem::replace(&mut current.tested_at, step.time) == step.time {
            return Ok(true);
        }
        let probe = Point::start_of(step).probe_all(system, current.jacobian.nudge)?;
        Ok(probe.is_some_and(|probe| current.jacobian.misfit(system, &probe) < OLD_MISFIT))
    }

    /// Differences come first. They take as many calls as directional derivatives, and an FMU cannot refuse them.
    fn measure(&mut self, system: &mut System, step: &Step) -> Result<Option<Current>, ModelError> {
        let (point, size) = (Point::start_of(step), step.start.len());
        let by_groups = self.pattern.clone().filter(|pattern| 2 * pattern.groups.len() <= size);
        let searched = if by_groups.is_none() { self.search(system, point)? } else { None };
        let mut jacobian = match (searched, self.pattern.clone()) {
            (Some(jacobian), _) => jacobian,
            (None, Some(pattern)) => Jacobian::by_groups(system, point, pattern, NUDGE)?,
            (None, None) => {
                self.is_too_large = true;
                return Ok(None);
            }
        };
        // At the edge of where the equations are defined there may be no probe, and the pattern stays in doubt.
        let probe = point.probe_all(system, NUDGE)?;
        let test = |jacobian: &Jacobian, system: &mut System| probe.as_ref().map(|it| jacobian.misfit(system, it));
        let mut misfit = test(&jacobian, system);
        let may_search = by_groups.is_some() && system.work >= self.next_search.unwrap_or(size as f64);
        if may_search && misfit.is_none_or(|misfit| misfit > NEW_MISFIT) {
            jacobian = self.search(system, point)?.unwrap_or(jacobian);
            misfit = test(&jacobian, system);
        }
        if let Some((probe, misfit)) = probe.zip(misfit).filter(|(_, misfit)| *misfit > NEW_MISFIT) {
            jacobian = self.improve(system, point, &probe, &jacobian.pattern, misfit)?.unwrap_or(jacobian);
        }
        let (fastest_rate, time) = (jacobian.fastest_rate(system), step.time);
        let (jacobian, factorisations) = (Arc::new(jacobian), Vec::new());
        Ok(Some(Current {
            jacobian,
            fastest_rate,
            taken_at: time,
            tested_at: time,
            failed_at: None,
            waste: 0.0,
            factorisations,
        }))
    }

    /// A better Jacobian than that of the differences, which miss the probe by `misfit`.
    fn improve(
        &mut self,
        system: &mut System,
        point: Point,
        probe: &Probe,
        pattern: &Arc<Pattern>,
        misfit: f64,
    ) -> Result<Option<Jacobian>, ModelError> {
        let exact = if self.lacks_slopes { None } else { Jacobian::by_slopes(system, point, pattern.clone())? };
        self.lacks_slopes = exact.is_none();
        if let Some(exact) = exact {
            // The probe is a difference too, so an exact Jacobian fits it much better only if the rates are noisy.
            let missed = exact.misfit(system, probe);
            if missed < NOISY_MISFIT.min(2.0 * misfit) {
                return Ok(Some(Jacobian { nudge: if missed < 0.5 * misfit { COARSE_NUDGE } else { NUDGE }, ..exact }));
            }
        }
        if misfit < 2.0 * NOISY_MISFIT {
            return Ok(None);
        }
        let coarse = Jacobian::by_groups(system, point, pattern.clone(), COARSE_NUDGE)?;
        Ok((coarse.misfit(system, probe) < NOISY_MISFIT).then_some(coarse))
    }

    /// Takes the Jacobian state by state, and widens the pattern by what that finds.
    fn search(&mut self, system: &mut System, point: Point) -> Result<Option<Jacobian>, ModelError> {
        let jacobian = Jacobian::by_states(system, point, self.pattern.as_ref())?;
        let entries = |pattern: &Option<Arc<Pattern>>| pattern.as_ref().map(|pattern| pattern.rows.len());
        let before = entries(&self.pattern);
        self.pattern = jacobian.as_ref().map(|jacobian| jacobian.pattern.clone()).or(self.pattern.take());
        // Searches take half of the work at most, and ever less of it while they find nothing.
        let wait = if entries(&self.pattern) == before { system.work } else { point.states.len() as f64 };
        self.next_search = Some(system.work + wait);
        Ok(jacobian)
    }
}
