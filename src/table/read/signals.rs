//! Columns at their own times, with nothing filled in.

use std::rc::Rc;

use itertools::Itertools;

use super::{Need, TableFile};
use crate::table::error::{ContentError, TableError};
use crate::table::{Column, Table, Texts};

#[derive(Clone, Debug)]
pub struct Signal {
    /// In seconds. Signals with the same times may share them.
    pub time: Rc<[f64]>,
    pub column: Column,
    /// The time that it stands for. A slower signal may begin and end up to an interval within the table's time.
    pub span: [f64; 2],
}

pub struct Signals {
    pub signals: Vec<Signal>,
    pub texts: Texts,
}

impl TableFile {
    /// The wanted columns in their order, under the file's spelling.
    pub fn read_signals(&self, wanted: &[(&str, Need)]) -> Result<Signals, TableError> {
        self.signals(wanted).map_err(|error| error.in_file(&self.path))
    }

    fn signals(&self, wanted: &[(&str, Need)]) -> Result<Signals, ContentError> {
        let groups = wanted.iter().map(|(name, _)| Ok(self.body.group(self.position(name)?)));
        let groups: Vec<Option<usize>> = groups.collect::<Result<_, ContentError>>()?;
        let (mut signals, mut all_texts) = (vec![None; wanted.len()], Texts::default());
        for group in groups.iter().unique() {
            let members: Vec<usize> = groups.iter().positions(|own| own == group).collect();
            let Table { mut columns, texts } = self.as_stored(&members.iter().map(|&at| wanted[at]).collect_vec())?;
            all_texts.merge(&texts);
            let time: Rc<[f64]> = columns.remove(0).cells.into();
            for (member, column) in members.into_iter().zip(columns) {
                signals[member] = Some(self.signal(&time, column));
            }
        }
        Ok(Signals { signals: signals.into_iter().flatten().collect(), texts: all_texts })
    }

    fn signal(&self, time: &Rc<[f64]>, mut column: Column) -> Signal {
        let Some(samples) = self.samples(time, &column) else {
            return Signal { time: Rc::clone(time), column, span: [time[0], time[time.len() - 1]] };
        };
        column.cells = samples.rows.iter().map(|&row| column.cells[row]).collect();
        let span = [time[samples.covered.start], time[samples.covered.end - 1]];
        Signal { time: samples.rows.iter().map(|&row| time[row]).collect(), column, span }
    }
}
