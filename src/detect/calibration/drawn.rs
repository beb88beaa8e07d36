//! Recovers from the switches how the schedule was drawn, so that it can be drawn again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::detect::experiment::{Experiment, SwitchedRun};

/// With fewer blocks, no p-value can be small enough after the correction for testing several modules.
const MIN_BLOCKS: usize = 24;

/// Whether each module is updated.
type Versions = Vec<bool>;

/// Why a schedule cannot be redrawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncalibrated {
    #[error("the schedule is not in random order (use `order: random`)")]
    Systematic,
    #[error("the schedule has too few blocks, {0} where {MIN_BLOCKS} are needed (shorten `block`)")]
    TooFewBlocks(usize),
}

/// Steps during which no version changed.
pub struct Block {
    /// Counted through all runs.
    pub steps: Range<usize>,
    /// The draw that set its versions. Runs on the same schedule or on its inverse share their draws.
    pub draw: usize,
    /// -1 in an inverse run, and otherwise 1.
    pub sign: f64,
    /// Whether the block before it is of the same run.
    pub follows: bool,
}

pub struct DrawnSchedule {
    pub blocks: Vec<Block>,
    pub draws: Vec<Versions>,
    /// The draws of each repeat, if every schedule is a full factorial.
    repeats: Option<Vec<Range<usize>>>,
}

impl DrawnSchedule {
    pub fn of(experiment: &Experiment) -> Result<Self, Uncalibrated> {
        let mut schedules: Vec<Vec<Versions>> = Vec::new();
        let mut placed = Vec::new();
        for run in &experiment.runs {
            let starts = block_starts(run);
            let versions = |&step: &usize| run.updated.iter().map(|rows| rows[step + 1]).collect();
            let (schedule, inverse) = merge(&mut schedules, starts.iter().map(versions).collect());
            placed.push((starts, run.switched.table.rows() - 1, schedule, inverse));
        }
        if schedules.iter().any(|schedule| is_systematic(schedule)) {
            return Err(Uncalibrated::Systematic);
        }
        let first_draw = |schedule: usize| schedules[..schedule].iter().map(Vec::len).sum::<usize>();
        if first_draw(schedules.len()) < MIN_BLOCKS {
            return Err(Uncalibrated::TooFewBlocks(first_draw(schedules.len())));
        }
        let (mut blocks, mut offset) = (Vec::new(), 0);
        for (starts, steps, schedule, inverse) in placed {
            let ends = starts.iter().skip(1).chain([&steps]);
            blocks.extend(starts.iter().zip(ends).enumerate().map(|(index, (start, end))| Block {
                steps: offset + start..offset + end,
                draw: first_draw(schedule) + index,
                sign: if inverse { -1.0 } else { 1.0 },
                follows: index > 0,
            }));
            offset += steps;
        }
        let repeats = (schedules.iter().enumerate())
            .map(|(index, schedule)| factorial_repeats(schedule, first_draw(index)))
            .collect::<Option<Vec<_>>>();
        Ok(Self { blocks, repeats: repeats.map(|repeats| repeats.concat()), draws: schedules.concat() })
    }

    /// In a full factorial, the draws of one repeat that differ in this module alone, as (updated, reference).
    pub fn pairs(&self, module: usize) -> Option<Vec<(usize, usize)>> {
        let mut pairs = Vec::new();
        for repeat in self.repeats.as_ref()? {
            let position: BTreeMap<&Versions, usize> = repeat.clone().map(|draw| (&self.draws[draw], draw)).collect();
            for draw in repeat.clone().filter(|&draw| self.draws[draw][module]) {
                let mut partner = self.draws[draw].clone();
                partner[module] = false;
                pairs.extend(position.get(&partner).map(|&partner| (draw, partner)));
            }
        }
        Some(pairs)
    }
}

/// The first step of each block: the coarsest regular grid that holds every change, or else the changes themselves.
fn block_starts(run: &SwitchedRun) -> Vec<usize> {
    let steps = run.switched.table.rows() - 1;
    let changes: Vec<usize> =
        (1..steps).filter(|&step| run.updated.iter().any(|rows| rows[step + 1] != rows[step])).collect();
    let length = changes.windows(2).fold(0, |length, pair| num_integer::gcd(length, pair[1] - pair[0]));
    // A random schedule changes something at half of its block boundaries or more.
    let regular = length > 0 && steps / length <= 3 * changes.len();
    let later = if regular { (changes[0] % length..steps).step_by(length).collect() } else { changes };
    std::iter::once(0).chain(later.into_iter().filter(|&step| step > 0)).collect()
}

/// Finds the schedule that `new` repeats or inverts, or adds it. Gives its position, and whether `new` inverts it.
fn merge(schedules: &mut Vec<Vec<Versions>>, new: Vec<Versions>) -> (usize, bool) {
    for (index, known) in schedules.iter_mut().enumerate() {
        let inverse = known[0][0] != new[0][0];
        if known.iter().flatten().zip(new.iter().flatten()).all(|(a, b)| (a != b) == inverse) {
            let beyond = new.iter().skip(known.len());
            known.extend(beyond.map(|versions| versions.iter().map(|&updated| updated != inverse).collect()));
            return (index, inverse);
        }
    }
    schedules.push(new);
    (schedules.len() - 1, false)
}

/// Whether some module's switch is periodic, or changes far more or less often than chance allows.
fn is_systematic(schedule: &[Versions]) -> bool {
    /// Fewer blocks than this could repeat by chance.
    const EVIDENCE: usize = 16;
    let length = schedule.len();
    (0..schedule[0].len()).any(|module| {
        let levels: Vec<bool> = schedule.iter().map(|versions| versions[module]).collect();
        let share = levels.iter().filter(|&&updated| updated).count() as f64 / length as f64;
        let changes = levels.windows(2).filter(|pair| pair[0] != pair[1]).count() as f64;
        let sticky = changes < 2.0 * share * (1.0 - share) * length as f64 - 2.5 * (length as f64).sqrt();
        let periodic =
            (1..=length.saturating_sub(EVIDENCE).min(length / 2)).any(|lag| levels.starts_with(&levels[lag..]));
        sticky || (periodic && changes > 0.0)
    })
}

fn factorial_repeats(schedule: &[Versions], first_draw: usize) -> Option<Vec<Range<usize>>> {
    let length =
        1usize.checked_shl(u32::try_from(schedule[0].len()).ok()?).filter(|&length| length <= schedule.len())?;
    let repeat = |(index, repeat): (usize, &[Versions])| {
        let start = first_draw + index * length;
        (BTreeSet::from_iter(repeat).len() == repeat.len()).then_some(start..start + repeat.len())
    };
    schedule.chunks(length).enumerate().map(repeat).collect()
}
