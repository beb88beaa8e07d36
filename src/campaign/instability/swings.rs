//! How one signal swings and grows, from its values row by row. Every size is a part of its range so far.

/// A signal has turned once it has come back by this part.
const TURN: f64 = 0.1;
/// An oscillation has at least this many fast swings in a row,
const LASTING: u32 = 20;
/// each at least this large,
const LARGE: f64 = 0.25;
/// and within this factor of the swing one period earlier.
const ALIKE: f64 = 1.25;
/// A growing one ends with at least this many swings that each widen the range by [`WIDER`], and has doubled in them.
const GROWING: u32 = 4;
const WIDER: f64 = 1.02;
/// A signal runs away if its range grows by this factor in each of the last three spans of [`SPAN`] steps.
const RUNAWAY: f64 = 4.0;
const SPAN: u64 = 8;
/// A switch changes by more than the second part, and drifts by less than the first.
const BETWEEN: [f64; 2] = [0.02, 0.3];
/// A range below this part of the values themselves is rounding.
const ROUNDING: f64 = 1e-9;
/// Keeps every difference of two values from overflowing.
const SCALE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seen {
    pub grows: bool,
    pub period: Option<u64>,
    /// Where it starts.
    pub row: u64,
}

/// From one turning point to the next.
#[derive(Clone, Copy, Default)]
struct Swing {
    size: f64,
    rows: u64,
    /// The signal's range at its end.
    range: f64,
}

/// Swings in a row that have something in common.
#[derive(Clone, Copy, Default)]
struct Streak {
    swings: u32,
    rows: [u64; 2],
    sizes: [f64; 2],
}

impl Streak {
    /// With one more swing, which ends at `row`. If that does not `fit`, a new streak starts with it.
    fn then(self, swing: Swing, row: u64, fits: bool) -> Self {
        match fits && self.swings > 0 {
            true => Self { swings: self.swings + 1, rows: [self.rows[0], row], sizes: [self.sizes[0], swing.size] },
            false => Self { swings: 1, rows: [row - swing.rows, row], sizes: [swing.size; 2] },
        }
    }

    fn seen(self, grows: bool) -> Seen {
        let period = 2.0 * (self.rows[1] - self.rows[0]) as f64 / f64::from(self.swings);
        Seen { grows, period: Some(period.round() as u64), row: self.rows[0] }
    }
}

#[derive(Clone, Default)]
pub struct Swings {
    longest_period: u64,
    rows: u64,
    /// 1 while it rises and -1 while it falls. 0 until it first changes.
    direction: f64,
    low: f64,
    high: f64,
    /// The last turning point, and the farthest value since, each with its row.
    turned: (f64, u64),
    farthest: (f64, u64),
    /// The last swing first.
    earlier: [Swing; 2],
    fast_swings: u32,
    steady: Streak,
    growing: Streak,
    /// The largest steady streak that has lasted.
    lasting: Option<Streak>,
    /// How often a swing has widened the range, downwards and upwards.
    widenings: [u32; 2],
    /// The range at the end of the run and at each of the three spans before, the earliest first.
    ranges: Vec<f64>,
    /// The next row at which that is noted.
    next_range: u64,
}

/// How a signal changes from one row to the next.
#[derive(Clone, Copy, Default)]
pub struct Changes {
    last: f64,
    /// Those that are neither a switch nor a drift.
    gradual: u32,
    /// The row of the last one.
    row: Option<u64>,
    /// Whether one has come within two rows of another.
    are_close: bool,
}

impl Changes {
    /// Before `swings` gets the value.
    pub fn add(&mut self, row: u64, value: f64, swings: &Swings) {
        let change = (value * SCALE - std::mem::replace(&mut self.last, value * SCALE)).abs();
        if row > 0 && change != 0.0 {
            self.gradual += u32::from(change > BETWEEN[0] * swings.range() && change < BETWEEN[1] * swings.range());
            self.are_close |= self.row.replace(row).is_some_and(|before| row - before < 3);
        }
    }
}

impl Swings {
    /// For a table of so many `rows`.
    pub fn new(longest_period: u64, rows: u64) -> Self {
        let mut swings = Self { longest_period, rows, ..Self::default() };
        swings.next_range = if swings.span() < 2 { u64::MAX } else { rows - 1 - 3 * swings.span() };
        swings
    }

    fn span(&self) -> u64 {
        SPAN.min(self.rows / 4)
    }

    fn range(&self) -> f64 {
        self.high - self.low
    }

    /// Takes the values of the rows from `row` on.
    pub fn add(&mut self, mut row: u64, values: impl IntoIterator<Item = f64>) {
        let mut values = values.into_iter().map(|value| value * SCALE);
        loop {
            // Most rows only go on in the same direction, or come back a little. This loop keeps all in registers.
            let (direction, next_range) = (self.direction, self.next_range);
            let mut farthest = (direction * self.farthest.0, self.farthest.1);
            let (opposite, range) = ((direction * self.low).min(direction * self.high), self.range());
            let other = values.find(|value| {
                let along = direction * value;
                if along > farthest.0 && row != next_range {
                    farthest = (along, row);
                } else if farthest.0 - along >= TURN * range.max(farthest.0 - opposite) || row == next_range {
                    return true;
                }
                row += 1;
                false
            });
            if direction != 0.0 {
                self.farthest = (direction * farthest.0, farthest.1);
                (self.low, self.high) = (self.low.min(self.farthest.0), self.high.max(self.farthest.0));
            }
            let Some(value) = other else { return };
            self.add_one(row, value);
            row += 1;
        }
    }

    fn add_one(&mut self, row: u64, value: f64) {
        let beyond = (value - self.farthest.0) * self.direction;
        if row == 0 {
            (self.low, self.high, self.turned.0, self.farthest.0) = (value, value, value, value);
        } else if self.direction == 0.0 && value != self.low {
            (self.turned.1, self.farthest, self.direction) = (row - 1, (value, row), (value - self.low).signum());
        } else if beyond > 0.0 {
            self.farthest = (value, row);
        } else if -beyond > TURN * self.range() {
            self.turn();
            (self.farthest, self.direction) = ((value, row), -self.direction);
        }
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        if row == self.next_range {
            self.ranges.push(self.range());
            self.next_range += self.span();
        }
    }

    #[cold]
    fn turn(&mut self) {
        let ([last, before], (end, row), range) = (self.earlier, self.farthest, self.range());
        let swing = Swing { size: (end - self.turned.0).abs(), rows: row - self.turned.1, range };
        let (is_fast, widens) = (swing.rows + last.rows <= self.longest_period, range > WIDER * last.range);
        let is_alike = swing.size < ALIKE * before.size && before.size < ALIKE * swing.size;
        self.fast_swings += u32::from(is_fast);
        self.widenings[usize::from(end > self.turned.0)] += u32::from(widens);
        self.steady = self.steady.then(swing, row, is_fast && is_alike && swing.size >= LARGE * range);
        self.growing = self.growing.then(swing, row, is_fast && widens && swing.size > last.size);
        let is_largest = |it: Streak| it.rows[0] == self.steady.rows[0] || it.sizes[1] * ALIKE < swing.size;
        if self.steady.swings >= LASTING && self.lasting.is_none_or(is_largest) {
            self.lasting = Some(self.steady);
        }
        (self.turned, self.earlier) = (self.farthest, [swing, last]);
    }

    pub fn fast_swings(&self) -> u32 {
        self.fast_swings
    }

    /// Whether it switches between fixed levels, or changes only every few steps.
    pub fn is_switched(&self, changes: Changes) -> bool {
        let has_fixed_levels = self.widenings.iter().any(|count| *count <= 1);
        has_fixed_levels && changes.gradual <= 2 + self.fast_swings / 100 || !changes.are_close
    }

    fn is_rounding(&self) -> bool {
        self.range() <= ROUNDING * self.low.abs().max(self.high.abs())
    }

    /// One that grows to the end of the table, or else one that has lasted.
    pub fn oscillation(&self) -> Option<Seen> {
        let mut ended = self.clone();
        ended.turn();
        let has_grown = |it: &Streak| {
            it.swings >= GROWING && it.sizes[1] >= 2.0 * it.sizes[0] && self.rows - it.rows[1] <= self.longest_period
        };
        let growing = [self.growing, ended.growing].into_iter().find(has_grown);
        let lasting = self.lasting.filter(|it| it.sizes[1] >= LARGE * self.range());
        growing.map(|it| it.seen(true)).or(lasting.map(|it| it.seen(false))).filter(|_| !self.is_rounding())
    }

    /// Exponential growth at the end of the table. A power of the time grows ever more slowly.
    pub fn runaway(&self) -> Option<Seen> {
        let rates: Vec<f64> = self.ranges.windows(2).map(|pair| (pair[1] / pair[0]).ln()).collect();
        let least = (RUNAWAY.ln() * self.span() as f64 / SPAN as f64).max(2_f64.ln());
        let [first, _, last] = rates[..] else { return None };
        let runs_away = rates.iter().all(|rate| *rate >= least) && last >= 0.8 * first && !self.is_rounding();
        (runs_away && first.is_finite()).then(|| Seen {
            grows: true,
            period: None,
            row: self.rows - 1 - 3 * self.span(),
        })
    }
}
