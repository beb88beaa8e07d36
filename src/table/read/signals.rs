//! Columns at their own times, with nothing filled in.

use std::rc::Rc;

use itertools::Itertools;

use super::rates::JITTER;
use super::{Need, TableFile};
use crate::table::error::{ContentError, TableError};
use crate::table::{Column, Kind, Table, Texts};

#[derive(Clone, Debug)]
pub struct Signal {
    /// In seconds. Signals with the same times may share them.
    pub time: Rc<[f64]>,
    pub column: Column,
    /// The time that it stands for. A slower signal may begin and end up to an interval within the table's time.
    pub span: [f64; 2],
    /// Whether the file says that each sample holds until the next.
    pub is_held: bool,
}

impl Signal {
    /// Adds `seconds` to the times of all `signals`. Those that share their times go on sharing them.
    pub fn shift(signals: &mut [Self], seconds: f64) {
        let mut shifted: Vec<[Rc<[f64]>; 2]> = Vec::new();
        for signal in signals {
            let known = shifted.iter().position(|[old, _]| Rc::ptr_eq(old, &signal.time)).unwrap_or_else(|| {
                shifted.push([Rc::clone(&signal.time), signal.time.iter().map(|time| time + seconds).collect()]);
                shifted.len() - 1
            });
            (signal.time, signal.span) = (Rc::clone(&shifted[known][1]), signal.span.map(|time| time + seconds));
        }
    }

    /// Gives a held signal a sample at each of these `times` too, as far as it stands for them.
    pub fn hold_at(&mut self, times: &[f64]) {
        if !self.is_held || *self.time == *times {
            return;
        }
        let is_new = |at: &&f64| {
            (self.span[0]..=self.span[1]).contains(*at) && self.time.binary_search_by(|own| own.total_cmp(at)).is_err()
        };
        let held = |&at: &f64| (at, self.column.cells[self.time.partition_point(|&own| own <= at).max(1) - 1]);
        let own = self.time.iter().copied().zip(self.column.cells.iter().copied());
        let (time, cells): (Vec<f64>, _) =
            own.merge_by(times.iter().filter(is_new).map(held), |a, b| a.0 <= b.0).unzip();
        (self.time, self.column.cells) = (time.into(), cells);
    }

    /// Keeps the time from the first of the ascending `edges` to the last, with a sample at each one that lies between
    /// two of its own. Times within `slack` are one. False, and no change, if nothing would be left.
    pub fn cut(&mut self, edges: &[f64], slack: f64) -> bool {
        let (time, cells, (from, to)) = (&self.time, &self.column.cells, (edges[0], edges[edges.len() - 1]));
        if from <= self.span[0] && self.span[1] <= to && edges.iter().all(|at| !(time[0]..=self.span[1]).contains(at)) {
            return true;
        }
        let is_held = self.is_held || self.column.header.kind != Kind::Real;
        let added = edges.iter().dedup().filter_map(|&at| {
            let row = time.partition_point(|&own| own < at - slack);
            let (before, after) = (time[row.checked_sub(1)?], *time.get(row).filter(|&&own| own > at + slack)?);
            let rise = || (cells[row] - cells[row - 1]) * (at - before) / (after - before);
            Some((at, if is_held { cells[row - 1] } else { cells[row - 1] + rise() }))
        });
        let own = time.iter().copied().zip(cells.iter().copied());
        let own = own.filter(|(at, _)| (from - slack..=to + slack).contains(at));
        let (time, cells): (Vec<f64>, _) = own.merge_by(added, |a, b| a.0 <= b.0).unzip();
        let is_left = !time.is_empty();
        if is_left {
            self.span = [self.span[0].max(from), self.span[1].min(to)];
            (self.time, self.column.cells) = (time.into(), cells);
        }
        is_left
    }

    /// How far it may move in the time that it stands for beyond its samples, going by how far it does between them.
    pub fn unseen_change(&self) -> f64 {
        JITTER * self.column.numbers().windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max)
    }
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

    pub(super) fn signals(&self, wanted: &[(&str, Need)]) -> Result<Signals, ContentError> {
        let groups = wanted.iter().map(|(name, _)| Ok(self.body.group(self.position(name)?)));
        let groups: Vec<Option<usize>> = groups.collect::<Result<_, ContentError>>()?;
        let (mut signals, mut all_texts) = (vec![None; wanted.len()], Texts::default());
        for group in groups.iter().unique() {
            let members: Vec<usize> = groups.iter().positions(|own| own == group).collect();
            let Table { mut columns, texts } = self.as_stored(&members.iter().map(|&at| wanted[at]).collect_vec())?;
            all_texts.merge(&texts);
            let time: Rc<[f64]> = columns.remove(0).cells.into();
            for (member, column) in members.into_iter().zip(columns) {
                let is_held = self.labels[self.position(wanted[member].0)?].is_discrete;
                signals[member] = Some(self.signal(&time, column, is_held));
            }
        }
        Ok(Signals { signals: signals.into_iter().flatten().collect(), texts: all_texts })
    }

    fn signal(&self, time: &Rc<[f64]>, mut column: Column, is_held: bool) -> Signal {
        let Some(samples) = self.samples(time, &column, is_held) else {
            return Signal { time: Rc::clone(time), column, span: [time[0], time[time.len() - 1]], is_held };
        };
        column.cells = samples.rows.iter().map(|&row| column.cells[row]).collect();
        let span = [time[samples.covered.start], time[samples.covered.end - 1]];
        Signal { time: samples.rows.iter().map(|&row| time[row]).collect(), column, span, is_held }
    }
}
