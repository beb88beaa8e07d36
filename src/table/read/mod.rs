//! Reads tables from CSV, TSV, xlsx, Parquet, MAT and MDF files, and from Modelica's text form.
//!
//! Opening a file reads its names. Only the columns that are asked for are parsed, so a flaw in another does no harm.

mod arrow;
mod delimited;
mod format;
mod labels;
mod limits;
mod mat;
mod matlab;
mod matrix;
mod mdf;
mod panics;
mod parquet;
mod rates;
mod sheet;
mod signals;
mod survey;
#[cfg(test)]
mod tests;
mod time;
mod time_unit;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

pub use self::delimited::{CellRow, Cells};
use self::labels::Label;
pub use self::matrix::Matrix;
pub use self::panics::is_catching_panics;
use self::rates::Samples;
pub use self::signals::Signal;
pub use self::survey::{Channel, Survey};
pub use self::time_unit::likely_time_unit;
use super::error::{ContentError, TableError};
use super::units::{self, Unit};
use super::{Column, Header, Kind, TIME, Table, Texts, folded};
use crate::words;

/// From here on, an `f64` no longer holds every integer.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// What a column must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A finite number in every row. A column with a rate of its own is linear between its samples, unless the file
    /// says that it is discrete. The table is cut to the time that it covers.
    Finite,
    /// As [`Need::Finite`], but each sample holds until the next.
    Held,
    /// Numbers, where an empty cell is NaN.
    Numbers,
    /// Text, even if it looks like a number.
    Text,
    /// Text if that is what the file has, and else as [`Need::Numbers`].
    AsWritten,
}

/// Reads the cells of an open file. Each format has one.
trait ColumnReader {
    /// Each wanted column, by its position among the file's labels. An empty cell is [`rates::EMPTY`].
    fn columns(&self, wanted: &[ColumnRequest<'_>], texts: &mut Texts) -> Result<Vec<(Kind, Vec<f64>)>, ContentError>;

    /// Where a row of data, counted from 0, stands in the file.
    fn place(&self, row: usize) -> String {
        format!("row {}", row + 1)
    }

    fn is_single_precision(&self, _position: usize) -> bool {
        false
    }

    /// Which columns share their times, in a format that gives each group of columns its own.
    fn group(&self, _position: usize) -> Option<usize> {
        None
    }
}

#[derive(Clone, Copy)]
struct ColumnRequest<'a> {
    position: usize,
    name: &'a str,
    unit: Option<&'a str>,
    need: Need,
}

/// A file's column labels, and the reader of its cells.
struct Opened {
    labels: Vec<Label>,
    body: Box<dyn ColumnReader>,
}

/// An open table file.
pub struct TableFile {
    path: PathBuf,
    labels: Vec<Label>,
    /// The positions of the columns with each folded name.
    positions: HashMap<String, Vec<usize>>,
    /// The first position of each title that is more than a name.
    titles: HashMap<String, usize>,
    time: time::TimeAxis,
    body: Box<dyn ColumnReader>,
}

/// Every column of a file, as it is written.
pub fn read(path: &Path) -> Result<Table, TableError> {
    let source = TableFile::open(path)?;
    source.read(&source.names().map(|name| (name, Need::AsWritten)).collect::<Vec<_>>())
}

impl TableFile {
    pub fn open(path: &Path) -> Result<Self, TableError> {
        Self::open_with(path, None, &IndexMap::new())
    }

    /// Opens a file whose `time` column, or whose `units` by column, the user has given.
    pub fn open_with(path: &Path, time: Option<&str>, units: &IndexMap<String, String>) -> Result<Self, TableError> {
        let Opened { mut labels, body } = format::open(path, time)?;
        let is_named = time.is_some();
        let time = apply_units(&mut labels, time, units).map_err(|error| error.in_file(path))?;
        check_only_time(&labels, &*body, time, is_named).map_err(|error| error.in_file(path))?;
        labels[time.position].name = TIME.into();
        labels::make_unique(&mut labels, time.position);
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, label) in labels.iter().enumerate().filter(|(_, label)| !label.name.is_empty()) {
            positions.entry(folded(&label.name)).or_default().push(position);
        }
        let titles = labels.iter().enumerate().rev().filter(|(_, it)| !it.title.is_empty() && it.title != it.name);
        let titles = titles.map(|(position, label)| (label.title.clone(), position)).collect();
        Ok(Self { path: path.to_owned(), labels, positions, titles, time, body })
    }

    /// The columns other than the time, in the file's order and spelling, without their units.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let named = |(position, label): &(usize, &Label)| *position != self.time.position && !label.name.is_empty();
        self.labels.iter().enumerate().filter(named).filter(|(_, it)| !it.is_remark).map(|(_, it)| it.name.as_str())
    }

    /// The texts of a measurement or a workspace, such as a tool's log. They are not read, and not among the names.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().filter(|label| label.is_remark).map(|label| label.name.as_str())
    }

    /// False for what the format holds beside columns of numbers, such as a cell array.
    pub fn is_readable(&self, name: &str) -> bool {
        self.position(name).is_ok_and(|position| self.labels[position].refusal.is_none())
    }

    /// The title of the time column, if nothing says that it is in seconds or in any other unit.
    pub fn time_without_unit(&self) -> Option<&str> {
        (!self.time.has_unit).then(|| self.labels[self.time.position].title.as_str())
    }

    /// [`TableFile::find`] for a name that may well be absent, since the hint in an error takes long in a wide file.
    pub fn spelling(&self, name: &str) -> Option<&str> {
        (self.positions.contains_key(&folded(name)) || self.titles.contains_key(name)).then(|| self.find(name).ok())?
    }

    /// The file's spelling of `name`. Letter case, spaces and underscores are forgiven where only one column fits.
    pub fn find(&self, name: &str) -> Result<&str, TableError> {
        let position = self.position(name).map_err(|error| error.in_file(&self.path))?;
        Ok(&self.labels[position].name)
    }

    /// The time in seconds, then the wanted columns in their order, under the file's spelling.
    pub fn read(&self, wanted: &[(&str, Need)]) -> Result<Table, TableError> {
        self.table(wanted).map_err(|error| error.in_file(&self.path))
    }

    fn position(&self, name: &str) -> Result<usize, ContentError> {
        let alike = self.positions.get(&folded(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<usize> = alike.iter().copied().filter(|&position| self.labels[position].name == name).collect();
        match if exact.is_empty() { alike } else { &exact } {
            [position] => Ok(*position),
            // What was taken for a unit may be part of the name.
            [] => self.titles.get(name).copied().ok_or_else(|| {
                ContentError::new(format!("there is no column `{name}`; {}", words::suggest(name, self.names())))
            }),
            several => {
                let numbers = words::some_of(several.iter().map(|position| (position + 1).to_string()), 8);
                Err(ContentError::new(format!(
                    "`{name}` could be any of the columns {numbers}; give each a name of its own"
                )))
            }
        }
    }

    /// The table with every row filled that a slower column stands for.
    fn table(&self, names: &[(&str, Need)]) -> Result<Table, ContentError> {
        let mut table = self.as_stored(names)?;
        let mut kept = 0..table.rows();
        let Some((time, columns)) = table.columns.split_first_mut() else { return Ok(table) };
        let mut stepped = Vec::new();
        for (index, (column, &(name, need))) in columns.iter_mut().zip(names).enumerate() {
            let is_discrete = self.labels[self.position(name)?].is_discrete;
            stepped.extend((is_discrete && need == Need::Finite).then_some(index + 1));
            let Some(samples) = self.samples(&time.cells, column, is_discrete || need == Need::Held) else { continue };
            samples.fill(&time.cells, &mut column.cells);
            if matches!(need, Need::Finite | Need::Held) {
                kept = kept.start.max(samples.covered.start)..kept.end.min(samples.covered.end);
            }
        }
        if kept.is_empty() {
            return Err(ContentError::new("the columns in use have no stretch of time in common; use others"));
        }
        for (column, _) in columns.iter().zip(names).filter(|(_, (_, need))| matches!(need, Need::Finite | Need::Held))
        {
            self.check_finite(column, kept.clone(), Some(&time.cells))?;
        }
        for column in &mut table.columns {
            column.cells.truncate(kept.end);
            column.cells.drain(..kept.start);
        }
        rates::add_jumps(&mut table, &stepped);
        Ok(table)
    }

    fn samples(&self, time: &[f64], column: &Column, is_held: bool) -> Option<Samples> {
        let has_own_rates = self.body.group(self.time.position).is_some();
        (column.header.kind == Kind::Real).then(|| Samples::find(time, &column.cells, has_own_rates, is_held))?
    }

    fn check_finite(&self, column: &Column, mut rows: Range<usize>, time: Option<&[f64]>) -> Result<(), ContentError> {
        let Some(row) = rows.find(|&row| !column.header.kind.number(column.cells[row]).is_finite()) else {
            return Ok(());
        };
        let name = column.name();
        Err(match time.filter(|_| self.body.group(self.time.position).is_some()) {
            Some(time) => ContentError::new(format!(
                "`{name}` has no number around {} s, where its samples are invalid or have only a name; cut that part \
                 off, or use another channel",
                time[row]
            )),
            None => ContentError::at(
                self.body.place(row),
                format!("`{name}` is empty or has no finite number; fill it in, or delete the row"),
            ),
        })
    }

    /// The table with its empty cells.
    fn as_stored(&self, names: &[(&str, Need)]) -> Result<Table, ContentError> {
        let (position, unit) = (self.time.position, self.time.is_in_seconds().then_some("s"));
        let mut wanted = vec![ColumnRequest { position, name: &self.labels[position].title, unit, need: Need::Finite }];
        for &(name, need) in names {
            let position = self.position(name)?;
            let Label { name, unit, .. } = &self.labels[position];
            wanted.push(ColumnRequest { position, name, unit: unit.as_deref(), need });
        }
        for Label { title, refusal, .. } in wanted.iter().map(|wanted| &self.labels[wanted.position]) {
            refusal.as_ref().map_or(Ok(()), |what| Err(ContentError::new(format!("`{title}` is {what}"))))?;
        }
        let mut texts = Texts::default();
        let read = self.body.columns(&wanted, &mut texts)?;
        if read.iter().any(|(_, cells)| cells.is_empty()) {
            return Err(ContentError::new("it has column names but no rows"));
        }
        let columns =
            wanted.iter().zip(read).map(|(wanted, (kind, cells))| self.column(wanted, kind, cells, &mut texts));
        let mut columns: Vec<Column> = columns.collect::<Result<_, _>>()?;
        if let Some((row, message)) = time::make_ascending(&mut columns[0].cells) {
            return Err(ContentError::at(self.body.place(row), message));
        }
        columns[0].header.unit = None;
        Ok(Table { columns, texts })
    }

    fn column(
        &self,
        wanted: &ColumnRequest<'_>,
        kind: Kind,
        cells: Vec<f64>,
        texts: &mut Texts,
    ) -> Result<Column, ContentError> {
        let ColumnRequest { position, name, need, .. } = *wanted;
        let label = &self.labels[position];
        let mut column = Column { header: Header { name: label.name.clone(), unit: label.unit.clone(), kind }, cells };
        match need {
            Need::Finite | Need::Held | Need::Numbers if kind == Kind::Text => {
                return Err(ContentError::new(format!("the column `{name}` holds text, where numbers are needed")));
            }
            Need::Text if kind != Kind::Text => {
                column.cells = column.numbers().iter().map(|number| texts.cell(&number.to_string())).collect();
                column.header.kind = Kind::Text;
                return Ok(column);
            }
            _ => {}
        }
        if position == self.time.position {
            column.header.name = name.into();
            self.check_finite(&column, 0..column.cells.len(), None)?;
            let single = self.body.is_single_precision(position);
            column.cells.iter_mut().for_each(|cell| *cell = self.time.seconds(kind.number(*cell), single));
            column.header = Header { unit: Some("s".into()), ..Header::real(TIME) };
        }
        Ok(column)
    }
}

/// Refuses a file in which two columns could be the time, and would give different tables.
fn check_only_time(
    labels: &[Label],
    body: &dyn ColumnReader,
    time: time::TimeAxis,
    is_named: bool,
) -> Result<(), ContentError> {
    let seconds = |axis: time::TimeAxis| {
        let request = ColumnRequest { position: axis.position, name: TIME, unit: None, need: Need::Numbers };
        let (kind, cells) = body.columns(&[request], &mut Texts::default()).ok()?.pop()?;
        (kind != Kind::Text)
            .then(|| cells.iter().map(|&cell| axis.seconds(kind.number(cell), false)).collect::<Vec<_>>())
    };
    let rivals = time::rivals(labels, time.position, is_named);
    // A format with groups says itself which channel is the time.
    if rivals.is_empty() || body.group(time.position).is_some() {
        return Ok(());
    }
    let (Some(own), title) = (seconds(time), &labels[time.position].title) else { return Ok(()) };
    for rival in rivals {
        let other = &labels[rival.position].title;
        if seconds(rival).is_some_and(|cells| time::is_another_time(&own, &cells, other == title)) {
            return Err(time::two_times([(time.position, title), (rival.position, other)]));
        }
    }
    Ok(())
}

/// Finds the time column, and gives the columns the units that the user has given.
fn apply_units(
    labels: &mut [Label],
    named: Option<&str>,
    given: &IndexMap<String, String>,
) -> Result<time::TimeAxis, ContentError> {
    let found = time::candidate(labels, named).ok_or_else(|| time::missing(labels, named))?;
    let time = found.position;
    labels[time].unit = found.unit.map(str::to_owned);
    for (name, unit) in given {
        let exact = labels.iter().position(|label| label.name == *name);
        let position =
            exact.or(labels.iter().position(|label| label.answers_to(name))).or((name == TIME).then_some(time));
        let Some(position) = position else {
            let hint = words::suggest(name, labels.iter().map(|label| label.name.as_str()));
            return Err(ContentError::new(format!("there is no column `{name}` to give a unit to; {hint}")));
        };
        // An unknown or misread unit, such as `C` for degrees, may be replaced. Another scale is a contradiction.
        if let Some(own) = labels[position].unit.replace(unit.clone())
            && let Some((from, to)) = Unit::parse(&own).zip(Unit::parse(unit)).filter(|_| own != "-")
            && units::conversion(&from, &to, false).is_ok_and(|scale| scale != (1.0, 0.0))
        {
            return Err(ContentError::new(format!(
                "the file has `{name}` in {own}, but `units` says {unit}; correct one of them"
            )));
        }
    }
    for label in labels.iter_mut().filter(|label| label.holds_percentages) {
        label.unit.get_or_insert_with(|| "1".into());
    }
    time::TimeAxis::new(time, &labels[time].title, labels[time].unit.as_deref())
}
