//! Where each column lies in the row that the master works on.
//!
//! The row is the time, the scenario's columns, the outputs, the `doe.*` columns, the replay of the outputs, and last
//! the scenario's columns once more, held, for discrete inputs. That last part is not recorded.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::EngineError;
use super::run::{Run, Wire};
use crate::fmu::{Feed, TICKS};
use crate::table::{DOE, Header, Kind, TIME};
use crate::workflow::Scale;

/// What the name of a column of the replay table starts with in the stored table. No module's name is empty.
pub const REPLAY: &str = ".replay.";

pub(super) struct Layout {
    pub headers: Vec<Header>,
    pub imposed: Range<usize>,
    pub outputs: Range<usize>,
    /// From an output's cell to its replay's, if there is a replay.
    pub replay_shift: Option<usize>,
    /// From a cell of the scenario's table to its held copy.
    pub held_shift: usize,
    /// The kind of every cell, the held ones too.
    kinds: Vec<Kind>,
    cells: HashMap<String, usize>,
}

/// Copies a value between the row and a port.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub cell: usize,
    conversion: Option<Conversion>,
}

#[derive(Clone, Copy)]
struct Conversion {
    from: Kind,
    to: Kind,
    scale: Scale,
}

impl Link {
    fn new(cell: usize, from: Kind, to: Kind, scale: Scale) -> Self {
        let is_plain = scale == Scale::IDENTITY && (from == to || (from, to) == (Kind::Integer, Kind::Real));
        Self { cell, conversion: (!is_plain).then_some(Conversion { from, to, scale }) }
    }

    pub fn is_plain(&self) -> bool {
        self.conversion.is_none()
    }

    /// The same link, if it needs no rounding and no 64-bit integer.
    pub fn as_feed(&self) -> Option<Feed> {
        match self.conversion {
            None => Some(Feed::unscaled(self.cell)),
            Some(Conversion { from: Kind::Real | Kind::Integer, to: Kind::Real, scale: Scale { factor, offset } }) => {
                Some(Feed { cell: self.cell, factor, offset })
            }
            Some(_) => None,
        }
    }

    #[inline]
    pub fn convert(&self, value: f64) -> f64 {
        match self.conversion {
            None => value,
            Some(Conversion { from, to, scale }) => to.cell(scale.apply(from.number(value))),
        }
    }
}

impl Layout {
    pub fn of(run: &Run) -> Self {
        let mut headers = vec![Header { unit: Some("s".into()), ..Header::real(TIME) }];
        headers.extend(run.inputs.iter().flat_map(|inputs| &inputs.columns).map(|(header, _)| header.clone()));
        let imposed = 1..headers.len();
        headers.extend(run.modules.iter().flat_map(|module| &module.columns).cloned());
        let outputs = imposed.end..headers.len();
        let switched = run.modules.iter().filter(|module| module.switching.is_some());
        headers.extend(
            switched.map(|module| Header { kind: Kind::Integer, ..Header::real(format!("{DOE}{}", module.name)) }),
        );
        let replay_shift = run.replay.map(|_| headers.len() - outputs.start);
        for cell in outputs.clone().filter(|_| run.replay.is_some()) {
            headers.push(Header { name: format!("{REPLAY}{}", headers[cell].name), ..headers[cell].clone() });
        }
        let kinds = headers.iter().chain(&headers[imposed.clone()]).map(|header| header.kind).collect();
        let cells = headers.iter().enumerate().map(|(cell, header)| (header.name.clone(), cell)).collect();
        Self { held_shift: headers.len() - 1, headers, imposed, outputs, replay_shift, kinds, cells }
    }

    pub fn width(&self) -> usize {
        self.kinds.len()
    }

    pub fn cell(&self, column: &str) -> Result<usize, EngineError> {
        self.cells.get(column).copied().ok_or_else(|| EngineError::Missing(format!("the column `{column}`")))
    }

    pub fn kind(&self, cell: usize) -> Kind {
        self.kinds[cell]
    }

    /// From the row to an input.
    pub fn feed(&self, wire: &Wire) -> Result<Link, EngineError> {
        let cell = self.cell(&wire.column)?;
        let cell = if wire.held && self.imposed.contains(&cell) { cell + self.held_shift } else { cell };
        Ok(Link::new(cell, self.kinds[cell], wire.kind, wire.scale))
    }

    /// From an output to the row.
    pub fn tap(&self, wire: &Wire) -> Result<Link, EngineError> {
        self.cell(&wire.column).map(|cell| Link::new(cell, wire.kind, self.kinds[cell], wire.scale))
    }

    /// The cells that go into the table, unless those are simply all that have a header.
    pub fn recorded(&self, run: &Run) -> Option<Vec<usize>> {
        let wanted: HashSet<&str> = run.record.as_ref()?.iter().map(String::as_str).collect();
        // A column's ticks are part of it.
        let is_wanted = |name: &str| wanted.contains(name) || wanted.contains(name.trim_end_matches(TICKS));
        Some((0..self.headers.len()).filter(|&cell| cell == 0 || is_wanted(&self.headers[cell].name)).collect())
    }
}

impl Run {
    /// How many rows one step of this module spans.
    pub fn rows_per_step(&self, module: &str) -> u64 {
        self.modules.iter().find(|each| each.name == module).map_or(1, |each| each.rate.rows())
    }

    /// The columns of the run's stored table.
    pub fn headers(&self) -> Vec<Header> {
        let layout = Layout::of(self);
        match layout.recorded(self) {
            Some(cells) => cells.into_iter().map(|cell| layout.headers[cell].clone()).collect(),
            None => layout.headers,
        }
    }
}
