//! `extrapolate: linear`: an input follows its last change through the step, and is not held.
//!
//! What an input gets is a function of the values that it would have been held at in its module's last [`MEMORY`]
//! steps. So a module gets the same from a recording as from its live sources.

mod plan;

use serde::{Deserialize, Serialize};

pub(super) use plan::TrendPlanner;

/// For how many steps before it stops at zero a signal must have kept its sign.
const SIGNED: usize = 4;
/// How many values of an input are kept: those that decided its last three steps.
pub const MEMORY: usize = 3 + SIGNED;
/// A change is a jump if the one beside it is this many times smaller. At half of that ratio it is followed in full.
const JUMP: f64 = 16.0;

/// How one input is extrapolated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trend {
    /// Its position among the feeds.
    pub input: usize,
    pub aim: Aim,
    /// The part of the step that its source has taken already.
    pub ahead: f64,
    /// The declared ones, in the input's unit.
    pub limits: [f64; 2],
    /// Whether it moves within a row of the table, through a slope or through its module's shorter steps. That is so only
    /// where the module alone, fed its held values by a table, would get the same.
    pub is_ramp: bool,
}

/// What a module gets for one of its steps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Aim {
    /// The value in the middle.
    Middle,
    /// The value at the end, for a module without a state.
    End,
    /// The value at the start, and the slope.
    Slope,
}

/// The values that an input would have been held at, the newest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct History {
    /// The row at which the newest was taken.
    row: Option<u64>,
    values: [f64; MEMORY],
}

impl History {
    /// Takes the value for the step from `row`. A step that is taken again replaces its value.
    pub fn take(&mut self, row: u64, value: f64) {
        match self.row.replace(row) {
            None => self.values = [value; MEMORY],
            Some(last) if last != row => self.values.rotate_right(1),
            Some(_) => {}
        }
        self.values[0] = value;
    }
}

/// The `change`, or 0 if it is a jump when seen from the change `beside` it: one from rest, or one that takes that back.
fn followed(change: f64, beside: f64) -> f64 {
    let evidence = beside.abs().min((change + beside).abs());
    (JUMP * evidence - change.abs()).clamp(0.0, change.abs()).copysign(change)
}

impl Trend {
    /// The value for the `parts` of the step, which go from 0 to 1, and for a slope its rise over them.
    pub fn give(&self, History { values, .. }: &History, parts: [f64; 2]) -> (f64, f64) {
        let changes: [f64; MEMORY - 1] = std::array::from_fn(|back| values[back] - values[back + 1]);
        if changes[0] == 0.0 {
            return (values[0], 0.0);
        }
        let [from, to] = if self.is_ramp { parts } else { [0.0, 1.0] };
        let (slope, owed) = (followed(changes[0], changes[1]), self.owed(values, &changes));
        let at = |part: f64| self.within_limits(values, 0, values[0] + slope * (part - self.ahead) + owed);
        match self.aim {
            Aim::Middle => (at((from + to) / 2.0), 0.0),
            Aim::End => (at(to), 0.0),
            Aim::Slope => (at(from), at(to) - at(from)),
        }
    }

    /// Only the next row tells the start of a movement from a jump, and a crossing from a stop at zero. What was kept back
    /// until then is given over the next two steps, so that the input's integral stays right.
    fn owed(&self, values: &[f64; MEMORY], changes: &[f64; MEMORY - 1]) -> f64 {
        let reach = 0.5 - self.ahead;
        let kept_back = |back: usize| {
            let [then, since] = [back + 1, back - 1].map(|beside| followed(changes[back], changes[beside]));
            let due = values[back] + reach * if then.abs() > since.abs() { then } else { since };
            let given = values[back] + reach * then;
            let has_crossed = values[back - 1] * values[back + 1] < 0.0;
            let declared = |value: f64| self.within_declared(values[back], value);
            declared(due) - if has_crossed { self.within_limits(values, back, given) } else { declared(given) }
        };
        if self.aim == Aim::End { 0.0 } else { (kept_back(1) + kept_back(2)) / 2.0 }
    }

    /// Zero is a limit of a signal that has kept its sign. `value` is meant for the step that is so far `back`.
    fn within_limits(&self, values: &[f64; MEMORY], back: usize, value: f64) -> f64 {
        let keeps =
            |sign: f64| values[back] * sign >= 0.0 && values[back + 1..][..SIGNED].iter().all(|it| it * sign > 0.0);
        let stops = self.ahead < 0.5 && value != 0.0 && keeps(-value.signum());
        self.within_declared(values[back], if stops { 0.0 } else { value })
    }

    fn within_declared(&self, held: f64, value: f64) -> f64 {
        value.max(self.limits[0].min(held)).min(self.limits[1].max(held))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: Trend =
        Trend { input: 0, aim: Aim::Middle, ahead: 0.0, limits: [f64::NEG_INFINITY, f64::INFINITY], is_ramp: true };

    fn given(trend: Trend, held: &[f64]) -> Vec<f64> {
        let mut history = History::default();
        let give = |(row, &value)| {
            history.take(row, value);
            trend.give(&history, [0.0, 1.0]).0
        };
        (0..).zip(held).map(give).collect()
    }

    #[test]
    fn a_ramp_gets_its_middle_and_keeps_its_integral() {
        let ramp = [1.0, 1.0, 3.0, 5.0, 7.0, 9.0, 11.0];
        assert_eq!(given(FREE, &ramp), [1.0, 1.0, 3.0, 6.5, 8.5, 10.0, 12.0]);
        assert_eq!(given(Trend { ahead: 1.0, ..FREE }, &ramp)[5..], [8.0, 10.0]);
        assert_eq!(given(Trend { aim: Aim::End, ..FREE }, &ramp)[3..], [7.0, 9.0, 11.0, 13.0]);
    }

    #[test]
    fn levels_jumps_and_pulses_stay() {
        let signals: [&[f64]; 4] = [
            &[0.0, 5.0, 5.0, 5.0, -2.0, -2.0, 7.0, 7.0],
            &[1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 2.0, 1.0, 2.0],
            &[3.0, 3.0, 3.0, 12.0, 3.0, 3.0, 3.0, 3.0],
            &[1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0],
        ];
        for (held, ahead) in itertools::iproduct!(signals, [0.0, 1.0]) {
            assert_eq!(given(Trend { ahead, ..FREE }, held), held);
        }
        let within_a_ramp = given(FREE, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 106.0, 107.0, 108.0, 109.0]);
        assert_eq!(within_a_ramp[5..], [6.5, 106.0, 107.5, 108.5, 109.5]);
    }

    #[test]
    fn zero_and_declared_limits_are_not_passed() {
        let falling = [6.2, 5.2, 4.2, 3.2, 2.2, 1.2, 0.2, 0.0, 0.0];
        assert_eq!(given(FREE, &falling)[6..], [0.0; 3]);
        let rising = given(Trend { limits: [0.0, 7.0], ..FREE }, &falling.map(|value| 7.0 - value));
        assert_eq!(rising[6..], [7.0; 3]);
    }

    #[test]
    fn only_the_last_values_count() {
        let held: Vec<f64> = (0..40).map(|row| (f64::from(row) * 0.7).sin()).collect();
        for row in MEMORY..held.len() {
            assert_eq!(given(FREE, &held[row + 1 - MEMORY..=row]).last(), Some(&given(FREE, &held)[row]));
        }
    }
}
