//! Columns that have a rate of their own, and so no sample in some rows.

use std::ops::Range;

use crate::table::Table;

/// An empty cell. It is NaN to whoever does not ask, but unlike a written NaN it may only mean "no sample here".
pub const EMPTY: f64 = f64::from_bits(0x7ff8_0000_e3b7_e3b7);

/// How much longer than the usual interval one may be, through jitter, with no sample lost.
pub const JITTER: f64 = 1.5;
/// The part of a measurement by which the first value of a column that is logged on change may come after its start.
const LEAD: f64 = 0.01;

pub fn is_empty(cell: f64) -> bool {
    cell.to_bits() == EMPTY.to_bits()
}

/// Of an even number of `values`, the lower of the two in the middle. Changes their order.
pub fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// Where a column with empty cells has its samples.
pub struct Samples {
    /// Ascending, and at least one.
    pub rows: Vec<usize>,
    /// The rows that they stand for: from one interval before the first to one after the last, or to the end for a
    /// column that is logged on change.
    pub covered: Range<usize>,
    is_held: bool,
}

impl Samples {
    /// Nothing if no cell is empty, or if the empty ones look like holes in a column that should be full. A file whose
    /// format gives each column its own times `has_own_rates`.
    pub fn find(time: &[f64], cells: &[f64], has_own_rates: bool, is_held: bool) -> Option<Self> {
        cells.iter().find(|cell| is_empty(**cell))?;
        let rows: Vec<usize> = (0..cells.len()).filter(|&row| !is_empty(cells[row])).collect();
        let (&first, &last) = rows.first().zip(rows.last())?;
        let interval = |pair: &[usize]| time[pair[1]] - time[pair[0]];
        let mut intervals: Vec<f64> = rows.windows(2).map(interval).collect();
        let usual = median(&mut intervals).unwrap_or(0.0);
        let gaps = || rows.windows(2).filter(|pair| pair[1] > pair[0] + 1);
        let (all, short) = (gaps().count(), gaps().filter(|pair| interval(pair) <= JITTER * usual).count());
        let is_slower =
            all >= 2 && (4 * all >= intervals.len() || 2 * short > all) || rows.len() == 2 && last > first + 2;
        // One interval shows no rate, and neither do the moments at which a value happened to change.
        let reach = if intervals.len() < 2 { 0.0 } else { JITTER * usual };
        let is_on_change = is_held && rows.windows(2).all(|pair| cells[pair[0]] != cells[pair[1]]);
        let is_regular = intervals.iter().all(|interval| (usual / JITTER..=usual * JITTER).contains(interval));
        let before =
            if is_on_change && !(is_regular && reach > 0.0) { LEAD * (time[time.len() - 1] - time[0]) } else { reach };
        let after = if is_on_change { f64::INFINITY } else { reach };
        let start = time.partition_point(|&at| at < time[first] - before);
        let end = time.partition_point(|&at| at <= time[last] + after);
        (has_own_rates || is_slower).then_some(Self { rows, covered: start..end, is_held })
    }

    /// Fills the covered rows: between two samples by a straight line, or with the earlier if the column is held, and at
    /// the ends with the nearest.
    pub fn fill(&self, time: &[f64], cells: &mut [f64]) {
        let (first, last) = (self.rows[0], self.rows[self.rows.len() - 1]);
        let ends = (cells[first], cells[last]);
        cells[self.covered.start..first].fill(ends.0);
        cells[last..self.covered.end].fill(ends.1);
        for pair in self.rows.windows(2) {
            let [(start, from), (end, to)] = [pair[0], pair[1]].map(|row| (time[row], cells[row]));
            for row in pair[0] + 1..pair[1] {
                let is_flat = self.is_held || end == start;
                cells[row] = if is_flat { from } else { from + (to - from) * ((time[row] - start) / (end - start)) };
            }
        }
    }
}

/// Makes each change of the `stepped` columns a jump, so that no value lies between two of theirs.
pub fn add_jumps(table: &mut Table, stepped: &[usize]) {
    let changes = |column: usize, row: usize| table.columns[column].cells[row - 1] != table.columns[column].cells[row];
    let is_ramp = |&row: &usize| changes(0, row) && stepped.iter().any(|&column| changes(column, row));
    let ramps: Vec<usize> = (1..table.rows()).filter(is_ramp).collect();
    for (index, column) in table.columns.iter_mut().enumerate().filter(|_| !ramps.is_empty()) {
        let (cells, back) = (&column.cells, usize::from(stepped.contains(&index)));
        let mut ramps = ramps.iter().peekable();
        let before = |row: usize| ramps.next_if_eq(&&row).map(|_| cells[row - back]);
        column.cells =
            (0..cells.len()).map(before).zip(cells).flat_map(|(old, &new)| old.into_iter().chain([new])).collect();
    }
}
