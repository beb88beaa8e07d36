//! What a file holds: each channel's unit, rate, span and range.

use serde::Serialize;

use super::rates::{JITTER, median};
use super::{Need, Signal, TableFile};
use crate::table::{Kind, TableError};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Survey {
    /// The time column as the file calls it.
    pub time: String,
    /// If not, it is taken to be in seconds.
    pub time_has_unit: bool,
    pub start: f64,
    pub stop: f64,
    pub channels: Vec<Channel>,
    pub unreadable: Vec<Unreadable>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    pub name: String,
    pub unit: Option<String>,
    /// `number`, `discrete` or `text`.
    pub kind: &'static str,
    pub samples: usize,
    pub start: f64,
    pub stop: f64,
    /// In Hz, on average over the intervals of usual length.
    pub rate: Option<f64>,
    /// The longest time between two samples, if they do not come evenly.
    pub longest_interval: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// How many of its samples are empty or not finite.
    pub holes: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unreadable {
    pub name: String,
    pub reason: String,
}

impl TableFile {
    /// A flaw in one column does not hide the others.
    pub fn survey(&self) -> Result<Survey, TableError> {
        let times = self.read(&[])?;
        let title = self.labels[self.time.position].title.clone();
        let mut survey = Survey { time: title, time_has_unit: self.time.has_unit, ..Survey::default() };
        let names = self.names().chain(self.remarks()).map(|name| (name, Need::AsWritten));
        let (readable, refused): (Vec<_>, Vec<_>) = names.partition(|(name, _)| self.is_readable(name));
        std::iter::once(&readable[..]).chain(refused.chunks(1)).for_each(|names| self.add_channels(names, &mut survey));
        let ends = |end: fn(&Channel) -> f64| survey.channels.iter().map(end);
        let start = ends(|channel| channel.start).reduce(f64::min).or(times.time().first().copied());
        let stop = ends(|channel| channel.stop).reduce(f64::max).or(times.time().last().copied());
        Ok(Survey { start: start.unwrap_or_default(), stop: stop.unwrap_or_default(), ..survey })
    }

    fn add_channels(&self, names: &[(&str, Need)], survey: &mut Survey) {
        match (self.signals(names), names) {
            (Ok(read), _) => survey.channels.extend(read.signals.iter().map(Channel::of)),
            (Err(error), [(name, _)]) => {
                let reason = error.in_file(&self.path).to_string();
                survey.unreadable.push(Unreadable { name: (*name).into(), reason });
            }
            (Err(_), _) => names.chunks(names.len().div_ceil(2)).for_each(|half| self.add_channels(half, survey)),
        }
    }
}

impl Channel {
    fn of(Signal { time, column, is_held, .. }: &Signal) -> Self {
        let mut intervals: Vec<f64> = time.windows(2).map(|pair| pair[1] - pair[0]).filter(|it| *it > 0.0).collect();
        let median = median(&mut intervals);
        let is_usual = |interval: &f64| median.is_some_and(|it| (it / JITTER..=it * JITTER).contains(interval));
        let usual = || intervals.iter().copied().filter(is_usual);
        let (numbers, is_text) = (column.numbers(), column.header.kind == Kind::Text);
        let finite = || numbers.iter().copied().filter(|number| number.is_finite() && !is_text);
        Self {
            name: column.name().into(),
            unit: column.header.unit.clone(),
            kind: match is_held {
                _ if is_text => "text",
                true => "discrete",
                false => "number",
            },
            samples: time.len(),
            start: time[0],
            stop: time[time.len() - 1],
            rate: median.map(|_| usual().count() as f64 / usual().sum::<f64>()),
            longest_interval: intervals.iter().copied().reduce(f64::max).filter(|_| !intervals.iter().all(is_usual)),
            min: finite().reduce(f64::min),
            max: finite().reduce(f64::max),
            holes: numbers.iter().filter(|number| !number.is_finite()).count(),
        }
    }
}
