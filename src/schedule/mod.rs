//! Which modules run their updated version during which steps of a switched run.

mod designs;
#[cfg(test)]
mod tests;

use std::fmt;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words::count;
pub use designs::{Design, Order};

const MOST_BLOCKS: usize = 10_000_000;

/// How the versions are switched during one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Doe")]
pub struct Settings {
    pub design: Design,
    /// The number of steps for which a combination is held.
    #[schemars(range(min = 1))]
    pub block: usize,
    pub order: Order,
    /// The same seed gives the same schedule.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { design: Design::Auto, block: 20, order: Order::Random, seed: 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("there is nothing to switch: give at least one module an `update`")]
    NoFactors,
    #[error("module `{0}` is listed twice: list each module once")]
    Repeated(String),
    #[error("`block` is 0: hold each combination for at least one step")]
    EmptyBlock,
    #[error("the schedule would have over {MOST_BLOCKS} blocks: make `block` longer")]
    TooLong,
    #[error(
        "one repeat of the {design} design for {} takes {needed} blocks of {}, but the run has only {}: {hint}",
        count(*.factors, "module"), count(*.block, "step"), count(*.steps, "step")
    )]
    TooShort { design: Design, factors: usize, needed: String, block: usize, steps: usize, hint: String },
}

/// The versions of every block of steps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub factors: Vec<String>,
    /// Steps per block. The last block may be cut short by the end of the run.
    pub block: usize,
    /// For each block, whether each factor is updated.
    pub blocks: Vec<Vec<bool>>,
}

impl Schedule {
    /// Draws the schedule of a run of `steps` steps.
    pub fn draw(settings: &Settings, factors: &[String], steps: usize) -> Result<Self, ScheduleError> {
        if factors.is_empty() {
            return Err(ScheduleError::NoFactors);
        }
        if let Some((_, name)) = factors.iter().enumerate().find(|(index, name)| factors[..*index].contains(name)) {
            return Err(ScheduleError::Repeated(name.clone()));
        }
        if settings.block == 0 {
            return Err(ScheduleError::EmptyBlock);
        }
        let design = settings.fitting_design(factors.len(), steps)?;
        let mut random = ChaCha8Rng::seed_from_u64(settings.seed);
        let length = steps.div_ceil(settings.block);
        if length > MOST_BLOCKS {
            return Err(ScheduleError::TooLong);
        }
        let blocks = match design {
            Design::Auto | Design::Random => designs::balanced(factors.len(), length, &mut random),
            Design::FullFactorial | Design::Fractional => {
                designs::repeated(&designs::regular(design, factors.len()), length, settings.order, &mut random)
            }
        };
        Ok(Self { factors: factors.to_vec(), block: settings.block, blocks })
    }

    /// Whether each factor is updated in the step that produces `row`. Row 0 takes the first block.
    pub fn at_row(&self, row: usize) -> &[bool] {
        self.blocks.get(row.saturating_sub(1) / self.block).or(self.blocks.last()).map_or(&[], Vec::as_slice)
    }

    /// The same schedule with every version swapped.
    pub fn inverse(&self) -> Self {
        let blocks = self.blocks.iter().map(|block| block.iter().map(|updated| !updated).collect()).collect();
        Self { factors: self.factors.clone(), block: self.block, blocks }
    }
}

impl Settings {
    fn fitting_design(&self, factors: usize, steps: usize) -> Result<Design, ScheduleError> {
        let fits = |design| designs::repeat_length(design, factors).is_some_and(|needed| needed <= steps / self.block);
        let design = match self.design {
            Design::Auto if fits(Design::FullFactorial) => Design::FullFactorial,
            // A fraction is the only other design that has a standard order.
            Design::Auto if self.order == Order::Standard && fits(Design::Fractional) => Design::Fractional,
            Design::Auto => Design::Random,
            chosen => chosen,
        };
        if fits(design) {
            return Ok(design);
        }
        let needed = designs::repeat_length(design, factors);
        let longest_block = needed.map_or(0, |needed| steps / needed);
        let hints = [
            (longest_block > 0).then(|| format!("set `block` to {longest_block} or less")),
            fits(Design::Random).then(|| "set `design` to `auto`".to_owned()),
            Some("make the run longer".to_owned()),
        ];
        Err(ScheduleError::TooShort {
            design,
            factors,
            needed: needed.map_or_else(|| format!("2^{factors}"), |needed| needed.to_string()),
            block: self.block,
            steps,
            hint: hints.into_iter().flatten().collect::<Vec<_>>().join(", or "),
        })
    }
}

impl fmt::Display for Design {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Auto => "auto",
            Self::FullFactorial => "full-factorial",
            Self::Fractional => "fractional",
            Self::Random => "random",
        })
    }
}
