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
    last: f64,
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
    /// The changes that are neither a switch nor a drift.
    gradual_changes: u32,
    /// The row of the last change, and the fewest rows between two.
    changed: (u64, u64),
    /// The range at the end of the run and at each of the three spans before, the earliest first.
    ranges: Vec<f64>,
    /// The next row at which that is noted.
    next_range: u64,
}

impl Swings {
    /// For a table of so many `rows`.
    pub fn new(longest_period: u64, rows: u64) -> Self {
        let mut swings = Self { longest_period, rows, changed: (0, u64::MAX), ..Self::default() };
        swings.next_range = if swings.span() < 2 { u64::MAX } else { rows - 1 - 3 * swings.span() };
        swings
    }

    fn span(&self) -> u64 {
        SPAN.min(self.rows / 4)
    }

    fn range(&self) -> f64 {
        self.high - self.low
    }

    #[inline]
    pub fn add(&mut self, row: u64, value: f64) {
        // So that no difference overflows.
        let value = value / 4.0;
        if row == 0 {
            (self.last, self.low, self.high, self.turned.0, self.farthest.0) = (value, value, value, value, value);
        } else if value != self.last {
            self.change(row, value);
        }
        if row == self.next_range {
            self.ranges.push(self.range());
            self.next_range += self.span();
        }
    }

    #[inline]
    fn change(&mut self, row: u64, value: f64) {
        let (range, change) = (self.range(), (value - std::mem::replace(&mut self.last, value)).abs());
        self.gradual_changes += u32::from(change > BETWEEN[0] * range && change < BETWEEN[1] * range);
        // The first change may follow the start at any distance.
        self.changed = (row, if range > 0.0 { self.changed.1.min(row - self.changed.0) } else { u64::MAX });
        let beyond = (value - self.farthest.0) * (self.farthest.0 - self.turned.0).signum();
        if range == 0.0 {
            (self.turned.1, self.farthest) = (row - 1, (value, row));
        } else if beyond > 0.0 {
            self.farthest = (value, row);
        } else if -beyond > TURN * range {
            self.turn();
            self.farthest = (value, row);
        }
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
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
    pub fn is_switched(&self) -> bool {
        let has_fixed_levels = self.widenings.iter().any(|count| *count <= 1);
        has_fixed_levels && self.gradual_changes <= 2 + self.fast_swings / 100 || self.changed.1 >= 3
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
