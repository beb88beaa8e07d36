//! Moves a scenario's tables in time, and joins several into one that gives the same values at every time.

use itertools::Itertools;

use crate::table::{Column, Kind, TIME, Table, Texts};

/// Of a table that is written out again and again, to be repeated beside one of another length.
const MAX_REPEATED_CELLS: f64 = 5e7;

/// Adds `shift` to the times. Each sum is the shortest decimal that it can stand for, so 1200.1 - 1200 is 0.1.
pub fn shift(time: &mut [f64], shift: f64) {
    let mut latest = f64::NEG_INFINITY;
    for at in time {
        let (sum, rounding) = (*at + shift, f64::EPSILON * at.abs().max(shift.abs()));
        let mut decimals = (0..16).map(|digits| 10_f64.powi(digits)).map(|scale| (sum * scale).round() / scale);
        // Adding 0 turns -0 into 0.
        latest = latest.max(decimals.find(|decimal| (decimal - sum).abs() <= rounding).unwrap_or(sum) + 0.0);
        *at = latest;
    }
}

/// Its first and last time. A single row holds at all times, and has none.
fn span(table: &Table) -> Option<[f64; 2]> {
    if let [first, .., last] = table.time() { Some([*first, *last]) } else { None }
}

/// Repeats each table until after `stop`, unless they all end together and can be repeated as one.
pub fn repeat(tables: &mut [Table], stop: f64) -> Result<(), String> {
    if tables.iter().filter_map(span).all_equal() {
        return Ok(());
    }
    for table in tables {
        let Some([first, last]) = span(table).filter(|[first, last]| first < last) else { continue };
        let passes = ((stop - first) / (last - first)).max(0.0).round() + 1.0;
        if passes * (table.rows() * table.columns.len()) as f64 > MAX_REPEATED_CELLS {
            return Err(
                "its tables are too short to be repeated each on its own; give them one length, or stop earlier".into(),
            );
        }
        let rows = table.rows();
        table.columns.iter_mut().for_each(|column| column.cells = column.cells.repeat(passes as usize));
        let mut latest = first;
        for (row, at) in table.columns[0].cells.iter_mut().enumerate() {
            latest = latest.max(*at + (row / rows) as f64 * (last - first));
            *at = latest;
        }
    }
    Ok(())
}

/// Has every time of each table, as far as all reach, and so each of their jumps. A column is linear or else held.
pub fn join(tables: &[Table], is_held: impl Fn(&Column) -> bool) -> Table {
    let spans = || tables.iter().filter_map(span);
    let (from, to) =
        (spans().map(|it| it[0]).fold(f64::MIN, f64::max), spans().map(|it| it[1]).fold(f64::MAX, f64::min));
    // Each time with its number among a table's rows of that time.
    let numbered = |table| {
        let groups = Table::time(table).chunk_by(|a, b| a == b);
        groups.flat_map(|group| group.iter().copied().zip(0_usize..))
    };
    let all = tables.iter().filter(|table| span(table).is_some()).map(numbered).kmerge_by(|a, b| a < b).dedup();
    let mut times = all.filter(|(at, _)| (from..=to).contains(at)).collect_vec();
    if times.is_empty() {
        times.push((tables[0].time()[0], 0));
    }
    let mut joined =
        Table { columns: vec![Column::real(TIME, times.iter().map(|(at, _)| *at).collect())], texts: Texts::default() };
    for table in tables {
        let time = table.time();
        let row = |&(at, number): &(f64, usize)| {
            let (first, after) = (time.partition_point(|own| *own < at), time.partition_point(|own| *own <= at));
            let row = (first + number).min(after.saturating_sub(1));
            let next = time.get(row + 1).filter(|_| time[row] < at);
            (row, next.map_or(0.0, |next| (at - time[row]) / (next - time[row])))
        };
        let rows = times.iter().map(row).collect_vec();
        for column in &table.columns[1..] {
            let mut header = column.header.clone();
            let cells = if is_held(column) || rows.iter().all(|(_, part)| *part == 0.0) {
                rows.iter().map(|(row, _)| column.cells[*row]).collect()
            } else {
                header.kind = Kind::Real;
                let own = column.numbers();
                let between = |&(row, part): &(usize, f64)| {
                    if part == 0.0 { own[row] } else { own[row] + (own[row + 1] - own[row]) * part }
                };
                rows.iter().map(between).collect()
            };
            joined.columns.push(Column { header, cells });
        }
        joined.texts.merge(&table.texts);
    }
    joined
}
