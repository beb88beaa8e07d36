//! The two-level designs behind a schedule.

use std::cmp::Reverse;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the versions are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Design {
    /// The full factorial where it fits, and otherwise the random design.
    #[default]
    Auto,
    /// Every combination of versions.
    FullFactorial,
    /// The smallest regular fraction in which no module is confused with a pair of others.
    Fractional,
    /// Each module is updated in a random half of the blocks.
    Random,
}

/// The order of the combinations within one repeat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// Drawn anew for each repeat. The detectors' calibration rests on this.
    #[default]
    Random,
    /// The first module changes fastest.
    Standard,
}

/// The blocks that one repeat takes, unless there are too many to count.
pub fn repeat_length(design: Design, factors: usize) -> Option<usize> {
    match design {
        Design::FullFactorial => 1usize.checked_shl(u32::try_from(factors).ok()?),
        Design::Fractional => (2 * factors).checked_next_power_of_two(),
        Design::Auto | Design::Random => Some(factors + 1),
    }
}

/// One repeat of a full or fractional factorial, in standard order.
///
/// A factor's level is the parity of some bits of the block's number. Each factor takes an odd number of bits, so the
/// product of two factors is never a third: the fraction has resolution IV.
pub fn regular(design: Design, factors: usize) -> Vec<Vec<bool>> {
    let length = repeat_length(design, factors).unwrap_or(0);
    let mut masks: Vec<usize> = (1..length).filter(|mask| mask.count_ones() % 2 == 1).collect();
    masks.sort_by_key(|mask| (mask.count_ones() > 1, Reverse(mask.count_ones())));
    masks.truncate(factors);
    (0..length).map(|block| masks.iter().map(|mask| (block & mask).count_ones() % 2 == 1).collect()).collect()
}

/// `length` blocks made of repeats. In random order each repeat is shuffled, and is another fraction of the same family.
pub fn repeated(repeat: &[Vec<bool>], length: usize, order: Order, random: &mut ChaCha8Rng) -> Vec<Vec<bool>> {
    let mut blocks = Vec::with_capacity(length + repeat.len());
    while blocks.len() < length {
        let mut next = repeat.to_vec();
        if order == Order::Random {
            next.shuffle(random);
            for factor in 0..repeat[0].len() {
                let swapped: bool = random.random();
                next.iter_mut().for_each(|block| block[factor] ^= swapped);
            }
        }
        blocks.append(&mut next);
    }
    blocks.truncate(length);
    blocks
}

/// Each factor is updated in a random half of `length` blocks, and no two switch together. Needs `length > factors`.
pub fn balanced(factors: usize, length: usize, random: &mut ChaCha8Rng) -> Vec<Vec<bool>> {
    let mut columns: Vec<Vec<bool>> = Vec::with_capacity(factors);
    while columns.len() < factors {
        let mut column: Vec<bool> = (0..length).map(|block| block % 2 == 1).collect();
        column.shuffle(random);
        let tied = |other: &Vec<bool>| other.iter().zip(&column).all(|(a, b)| (a == b) == (other[0] == column[0]));
        if !columns.iter().any(tied) {
            columns.push(column);
        }
    }
    (0..length).map(|block| columns.iter().map(|column| column[block]).collect()).collect()
}
