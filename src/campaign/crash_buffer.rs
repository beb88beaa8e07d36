//! What survives a worker's crash: the run's counters, and the rows that have not reached the disk.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::job::Job;
use crate::engine::{CallCounters, Run, Sink};
use crate::os::files;
use crate::os::shared::SharedWords;
use crate::table::Texts;
use crate::table::native::{self, NativeError, Reader, Writer};

pub struct CrashBuffer(SharedWords);

/// How one run uses the buffer: its counters, and then one frame's worth of rows.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub counters: CallCounters<'a>,
    frame: &'a [AtomicU64],
    width: usize,
}

/// The words of the counters, the cells of a row, and the cells of a frame.
fn sizes(run: &Run) -> (usize, usize, usize) {
    let width = run.headers().len();
    (CallCounters::words(run.slots().len()), width, native::rows_per_frame(width) * width)
}

impl CrashBuffer {
    /// A buffer that is ready for `run`: the previous one if that is large enough.
    pub fn prepare(previous: Option<Self>, path: &Path, run: &Run) -> io::Result<Self> {
        let (counters, _, frame) = sizes(run);
        match previous.filter(|previous| previous.0.words().len() >= counters + frame) {
            Some(previous) => {
                previous.0.words()[..counters].iter().for_each(|word| word.store(0, Relaxed));
                Ok(previous)
            }
            None => SharedWords::create(path, counters + frame).map(Self),
        }
    }

    /// The buffer that another process prepared.
    pub fn open(path: &Path) -> io::Result<Self> {
        SharedWords::open(path).map(Self)
    }

    pub fn parts(&self, run: &Run) -> Parts<'_> {
        let (counters, width, frame) = sizes(run);
        let (counters, rest) = self.0.words().split_at(counters);
        Parts { counters: CallCounters(counters), frame: &rest[..frame], width }
    }
}

/// Collects rows in the buffer, and writes them out a frame at a time.
pub struct Recorder<'a> {
    frame: &'a [AtomicU64],
    filled: usize,
    cells: Vec<f64>,
    writer: Writer,
}

impl Sink for Recorder<'_> {
    #[inline]
    fn row(&mut self, cells: &[f64], texts: &Texts) -> Result<(), NativeError> {
        self.writer.texts_of(cells, texts)?;
        self.frame[self.filled..].iter().zip(cells).for_each(|(word, cell)| word.store(cell.to_bits(), Relaxed));
        self.filled += cells.len();
        if self.filled == self.frame.len() { self.flush() } else { Ok(()) }
    }
}

impl<'a> Recorder<'a> {
    pub fn create(parts: Parts<'a>, job: &Job) -> Result<Self, NativeError> {
        // A job that starts again must not write into the file that it has stored.
        _ = std::fs::remove_file(&job.partial);
        Ok(Self {
            frame: parts.frame,
            filled: 0,
            cells: Vec::new(),
            writer: Writer::create(&job.partial, &job.run.headers())?,
        })
    }

    fn flush(&mut self) -> Result<(), NativeError> {
        load(&self.frame[..std::mem::take(&mut self.filled)], &mut self.cells);
        self.writer.rows(&self.cells)
    }

    pub fn into_writer(mut self) -> Result<Writer, NativeError> {
        self.flush().map(|()| self.writer)
    }
}

fn load(words: &[AtomicU64], cells: &mut Vec<f64>) {
    cells.clear();
    cells.extend(words.iter().map(|word| f64::from_bits(word.load(Relaxed))));
}

impl Parts<'_> {
    /// Makes the partial table of a run that has stopped a whole one, of every row that was complete. Gives their number.
    pub fn salvage(self, job: &Job, note: &[u8]) -> Result<u64, NativeError> {
        let whole = job.partial.with_extension("salvaged");
        let mut writer = Writer::create(&whole, &job.run.headers())?;
        let (mut rows, mut cells, mut reader) = (0, Vec::new(), Reader::open(&job.partial).ok());
        // The file ends wherever the run stopped, so an error in reading it is simply its end.
        if let Some(reader) = &mut reader {
            while reader.advance().unwrap_or(false) {
                writer.texts_of(reader.row(), &*reader.texts(reader.row())?)?;
                cells.extend(reader.row());
                rows += 1;
                if cells.len() == self.frame.len() {
                    writer.rows(&cells)?;
                    cells.clear();
                }
            }
        }
        writer.rows(&cells)?;
        let pending = self.counters.rows().saturating_sub(rows) as usize;
        if let Some(words) = self.frame.get(..pending * self.width) {
            load(words, &mut cells);
            for row in cells.chunks(self.width) {
                writer.texts_of(row, &reader.as_ref().map(|it| it.texts(row)).transpose()?.unwrap_or_default())?;
            }
            writer.rows(&cells)?;
            rows += pending as u64;
        }
        writer.finish(note)?;
        // Windows replaces no file that is open.
        drop(reader);
        files::rename(&whole, &job.partial)
            .map_err(|source| NativeError::Write { path: job.partial.clone(), source })?;
        Ok(rows)
    }
}
