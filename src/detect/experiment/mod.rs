//! The tables, checked and matched with each other.

mod signals;
mod switches;

use std::borrow::Cow;

use super::algebra::{self, Matrix};
use super::{DetectError, Named, Tables};
use crate::table::{Column, Table};
use crate::words::{count, significant};

/// With fewer rows every fit is exact, whatever the modules do.
const MIN_ROWS: usize = 20;
/// Differences under this share of a column's largest value count as rounding.
pub const ROUNDING: f64 = 1e-11;

/// One switched run, with the tables that belong to it.
pub struct SwitchedRun<'a> {
    pub switched: Named<'a>,
    pub replay: Option<Named<'a>>,
    /// The reference of the same cycle, which has at least as many rows.
    pub reference: Option<Named<'a>>,
    /// For each module, whether its updated version produced each row.
    pub updated: Vec<Vec<bool>>,
}

pub struct Experiment<'a> {
    pub runs: Vec<SwitchedRun<'a>>,
    pub references: Vec<Named<'a>>,
    /// The switched modules, in the order of their columns.
    pub modules: Vec<String>,
    /// The `inputs.*` columns that vary.
    pub imposed: Vec<String>,
    /// The columns to judge, texts, constants and copies included.
    pub judged: Vec<String>,
    /// Those of `judged` that a model can be fitted to.
    pub signals: Vec<String>,
    /// Whether the user chose the columns.
    pub chosen: bool,
}

/// The mean and the standard deviation by which a column is standardised.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    mean: f64,
    deviation: f64,
}

impl<'a> Experiment<'a> {
    pub fn new(tables: &Tables<'a>, wanted: &[String], warnings: &mut Vec<String>) -> Result<Self, DetectError> {
        if tables.switched.is_empty() {
            return Err(DetectError::Request("there is no switched table: give at least one".into()));
        }
        if !tables.replay.is_empty() && tables.replay.len() != tables.switched.len() {
            return Err(DetectError::Request(format!(
                "{} came with {}: give one replay for each switched table, in the same order",
                count(tables.switched.len(), "switched table"),
                count(tables.replay.len(), "replay"),
            )));
        }
        [&tables.switched, &tables.reference, &tables.replay].into_iter().flatten().try_for_each(check_length)?;
        tables.switched.iter().zip(&tables.replay).try_for_each(|(switched, replay)| check_replay(switched, replay))?;
        tables.reference.iter().try_for_each(switches::check_absent)?;
        let (modules, switches) = switches::read(&tables.switched, warnings)?;
        let signals::Choice { imposed, judged, signals } = signals::choose(tables, wanted, warnings)?;
        let runs: Vec<SwitchedRun> = (switches.into_iter().enumerate())
            .map(|(index, updated)| SwitchedRun {
                switched: tables.switched[index],
                replay: tables.replay.get(index).copied(),
                reference: matching_reference(tables, index, &imposed),
                updated,
            })
            .collect();
        for run in runs.iter().filter(|run| run.reference.is_none() && !tables.reference.is_empty()) {
            let name = run.switched.name;
            warnings.push(format!("no reference has the times and inputs of {name}, so small faults may be missed"));
        }
        let references = tables.reference.clone();
        Ok(Self { runs, references, modules, imposed, judged, signals, chosen: !wanted.is_empty() })
    }

    /// The number of steps in all switched runs.
    pub fn steps(&self) -> usize {
        self.runs.iter().map(|run| run.switched.table.rows() - 1).sum()
    }

    /// The scale of each column in the references, or in the switched runs where it does not vary in the references.
    pub fn scales(&self, names: &[String]) -> Vec<Scaling> {
        let switched: Vec<Named> = self.runs.iter().map(|run| run.switched).collect();
        let scale = |name: &String| Scaling::of(&self.references, name).or_else(|| Scaling::of(&switched, name));
        names.iter().map(|name| scale(name).unwrap_or(Scaling { mean: 0.0, deviation: 1.0 })).collect()
    }
}

impl Scaling {
    /// None if the column is constant.
    fn of(tables: &[Named], name: &str) -> Option<Self> {
        let parts: Vec<_> = tables.iter().map(|named| numbers(named.table, name)).collect();
        let values = if let [only] = parts.as_slice() { Cow::Borrowed(&**only) } else { Cow::Owned(parts.concat()) };
        let (mean, deviation) = (algebra::mean(&values), algebra::deviation(&values));
        (deviation > ROUNDING * mean.abs()).then_some(Self { mean, deviation })
    }

    pub fn restore(self, standard: f64) -> f64 {
        standard * self.deviation + self.mean
    }
}

/// The named columns of a table, each with mean 0 and deviation 1 on its scale.
pub fn standardised(table: &Table, names: &[String], scales: &[Scaling]) -> Matrix {
    let mut cells = Vec::with_capacity(table.rows() * names.len());
    for (name, scale) in names.iter().zip(scales) {
        cells.extend(numbers(table, name).iter().map(|value| (value - scale.mean) / scale.deviation));
    }
    Matrix::from_vec(table.rows(), names.len(), cells)
}

/// The numbers of a column that the experiment has checked.
pub fn numbers<'a>(table: &'a Table, name: &str) -> Cow<'a, [f64]> {
    table.find(name).map_or(Cow::Borrowed(&[]), Column::numbers)
}

/// What follows `MODULE.` in a column's name, if it starts so. `module` may come with its dot.
pub fn variable_of<'a>(module: &str, column: &'a str) -> Option<&'a str> {
    let (owner, rest) = column.split_once('.')?;
    owner.trim().eq_ignore_ascii_case(module.strip_suffix('.').unwrap_or(module)).then_some(rest.trim())
}

/// The positions of a module's own columns among `names`, or of all of them if it has none.
pub fn own_or_all(module: &str, names: &[String]) -> Vec<usize> {
    let own: Vec<usize> = (0..names.len()).filter(|&index| variable_of(module, &names[index]).is_some()).collect();
    if own.is_empty() { (0..names.len()).collect() } else { own }
}

/// Refuses a column that holds NaN, an infinity or a number whose square is one.
pub fn check_finite(named: &Named, name: &str) -> Result<(), DetectError> {
    let values = numbers(named.table, name);
    let Some(row) = values.iter().position(|value| value.is_nan() || value.abs() > 1e100) else { return Ok(()) };
    let value = if values[row].is_nan() { "NaN or empty".into() } else { significant(values[row], 3) };
    let time = named.table.time()[row];
    Err(DetectError::table(
        named,
        format!("`{name}` is {value} at {time} s: correct that cell, or leave the column out"),
    ))
}

fn check_length(named: &Named) -> Result<(), DetectError> {
    let rows = named.table.rows();
    if let Some(column) = named.table.columns.iter().find(|column| column.cells.len() != rows) {
        let problem =
            format!("`{}` has {} for {}", column.name(), count(column.cells.len(), "cell"), count(rows, "row"));
        return Err(DetectError::table(named, problem));
    }
    if rows < MIN_ROWS {
        let problem = format!("too few rows: it has {rows}, and the detectors need at least {MIN_ROWS}");
        return Err(DetectError::table(named, problem));
    }
    Ok(())
}

/// The first row at which two tables' times differ.
fn first_other_time(left: &Table, right: &Table) -> Option<usize> {
    let time = left.time();
    let slack = 0.01 * (time[time.len() - 1] - time[0]) / time.len() as f64;
    time.iter().zip(right.time()).position(|(left, right)| (left - right).abs() > slack)
}

fn check_replay(switched: &Named, replay: &Named) -> Result<(), DetectError> {
    let (ours, theirs) = (replay.table, switched.table);
    let problem = match first_other_time(theirs, ours) {
        Some(row) => {
            format!("it has a row at {} s where {} has {} s", ours.time()[row], switched.name, theirs.time()[row])
        }
        None if ours.rows() == theirs.rows() => return Ok(()),
        None => format!("it has {}, and {} has {}", count(ours.rows(), "row"), switched.name, theirs.rows()),
    };
    Err(DetectError::table(replay, format!("{problem}: a replay needs the rows of its switched run")))
}

/// The reference with the switched run's times and imposed variables. The one in the same position comes first.
fn matching_reference<'a>(tables: &Tables<'a>, run: usize, imposed: &[String]) -> Option<Named<'a>> {
    /// The largest RMS difference of an input, in standard deviations. It allows for the noise of a measured cycle.
    const SAME_CYCLE: f64 = 0.1;
    let switched = tables.switched[run].table;
    let same_input = |reference: &Table, name: &String| {
        let ours = numbers(switched, name);
        let gap: f64 = ours.iter().zip(&*numbers(reference, name)).map(|(a, b)| (a - b).powi(2)).sum();
        let allowed = SAME_CYCLE * algebra::deviation(&ours) + 1e-6 * algebra::mean(&ours).abs();
        (gap / ours.len() as f64).sqrt() <= allowed
    };
    tables.reference.get(run).into_iter().chain(&tables.reference).copied().find(|reference| {
        reference.table.rows() >= switched.rows()
            && first_other_time(switched, reference.table).is_none()
            && imposed.iter().all(|name| same_input(reference.table, name))
    })
}
