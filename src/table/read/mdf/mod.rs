//! ASAM MDF 4 measurements. Each group of channels has its own times, and a table has a row for every one of them.
//!
//! `mdf4-rs` parses the blocks and decodes the values. Its own index is not used, since that takes what it does not
//! understand, such as arrays and unsorted groups, for plain numbers.

mod blocks;
mod channels;
mod conversion;
mod formula;

use std::cell::OnceCell;

use itertools::Itertools;

use self::blocks::File;
use self::channels::{Channel, Group};
use super::labels::Label;
use super::limits::{check_exact, check_size};
use super::panics::catch_panic;
use super::rates::{EMPTY, is_empty};
use super::{ColumnReader, ColumnRequest, Opened, time};
use crate::table::error::ContentError;
use crate::table::{Kind, TIME, Texts};

/// Invalid samples are passed over, up to this many in a row.
const MOST_INVALID: usize = 10;

struct Measurement {
    file: File,
    groups: Vec<Group>,
    /// The group and the channel of each label. The first label is the time of all groups, and has none.
    places: Vec<Option<(usize, usize)>>,
    /// The seconds in one unit of that time.
    seconds: f64,
    span: OnceCell<Vec<f64>>,
}

pub fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(b"MDF     ") || bytes.starts_with(b"UnFinMF ")
}

pub(super) fn open(bytes: Vec<u8>, named: Option<&str>) -> Result<Opened, ContentError> {
    let file = File::new(bytes)?;
    let groups = channels::groups(&file)?;
    let label = |channel: &Channel| Label::plain(channel.name.clone(), channel.unit.clone());
    let mut masters = groups.iter().filter_map(|group| group.master.as_ref().ok()).map(label);
    let named_master = masters.clone().find(|master| named.is_some_and(|name| master.answers_to(name)));
    let time = named_master.unwrap_or_else(|| Label::plain(TIME.into(), masters.next().and_then(|first| first.unit)));
    let seconds = time.unit.as_deref().and_then(time::seconds_in).unwrap_or(1.0);

    let uses = groups.iter().flat_map(|group| &group.channels).map(|channel| channel.name.as_str()).counts();
    let (mut labels, mut places) = (vec![time], vec![None]);
    for (number, group) in groups.iter().enumerate() {
        for (index, channel) in group.channels.iter().enumerate() {
            let name = match uses[channel.name.as_str()] {
                1 => channel.name.clone(),
                _ => format!("{}_group{}", channel.name, number + 1),
            };
            labels.push(match group.master.as_ref().err().or(channel.refusal.as_ref()) {
                Some(what) => Label { is_remark: channel.is_text(), ..Label::refused(name, what.clone()) },
                None => Label { is_discrete: channel.is_discrete(), ..Label::plain(name, channel.unit.clone()) },
            });
            places.push(Some((number, index)));
        }
    }
    Ok(Opened { labels, body: Box::new(Measurement { file, groups, places, seconds, span: OnceCell::new() }) })
}

impl Measurement {
    /// A group's times, in the unit of the first label.
    fn times(&self, group: &Group, records: &[u8]) -> Result<Vec<f64>, String> {
        let master = group.master.as_ref().map_err(String::clone)?;
        let scale = master.unit.as_deref().and_then(time::seconds_in).map_or(1.0, |seconds| seconds / self.seconds);
        let mut times = group.values(master, records);
        if master.is_single_precision() {
            times.iter_mut().for_each(|at| *at = time::as_meant(*at));
        }
        times.iter_mut().for_each(|at| *at *= scale);
        match time::make_ascending(&mut times) {
            Some((row, message)) => Err(format!("at its sample {}, {message}", row + 1)),
            None => Ok(times),
        }
    }

    /// When the measurement starts, which is at 0 or before, and when its last group ends.
    fn span(&self) -> &[f64] {
        self.span.get_or_init(|| {
            let times = |group: &Group| self.times(group, &group.records(&self.file).ok()?).ok();
            let ends = self
                .groups
                .iter()
                .filter_map(times)
                .flat_map(|times| [times.first(), times.last()].map(|end| end.copied()));
            let ends = ends.flatten().chain([0.0]).minmax().into_option();
            ends.into_iter().flat_map(|(start, end)| [start, end]).dedup().collect()
        })
    }

    fn read(&self, wanted: &[ColumnRequest<'_>]) -> Result<Vec<(Kind, Vec<f64>)>, ContentError> {
        let mut samples = vec![Vec::new(); wanted.len()];
        let mut clocks = Vec::new();
        let places = wanted.iter().enumerate().filter_map(|(column, it)| Some((column, self.places[it.position]?)));
        let mut by_group: Vec<_> = places.into_group_map_by(|(_, (group, _))| *group).into_iter().collect();
        by_group.sort();
        for (group, members) in &by_group {
            let (group, name) = (&self.groups[*group], wanted[members[0].0].name);
            let unreadable = |cause| ContentError::new(format!("`{name}` cannot be read: {cause}"));
            let records = group.records(&self.file).map_err(unreadable)?;
            clocks.push(self.times(group, &records).map_err(unreadable)?);
            for &(column, (_, channel)) in members {
                let channel = &group.channels[channel];
                samples[column] = group.values(channel, &records);
                if channel.is_long_integer() {
                    check_exact(wanted[column].name, &samples[column])?;
                }
                let stretches = samples[column].chunk_by_mut(|a, b| is_empty(*a) && is_empty(*b));
                stretches.filter(|stretch| stretch.len() > MOST_INVALID).for_each(|stretch| stretch.fill(f64::NAN));
            }
        }
        let is_timed_by_channel = self.places[wanted[0].position].is_some();
        if is_timed_by_channel && clocks.iter().any(|clock| *clock != clocks[0]) {
            let name = wanted[0].name;
            return Err(ContentError::new(format!(
                "`{name}` cannot be the time of channels with another rate; name no time column, so that each has its own"
            )));
        }
        let span = if is_timed_by_channel { &[] } else { self.span() };
        let time = clocks.iter().fold(span.to_vec(), |all, clock| merged(&all, clock));
        check_size(time.len(), wanted.len())?;
        let mut columns = vec![(Kind::Real, time.clone()); wanted.len()];
        for ((_, members), clock) in by_group.iter().zip(&clocks) {
            for (column, _) in members {
                let mut own = clock.iter().zip(&samples[*column]).peekable();
                let cell = |at: &f64| own.next_if(|(time, _)| *time == at).map_or(EMPTY, |(_, value)| *value);
                columns[*column].1 = time.iter().map(cell).collect();
            }
        }
        Ok(columns)
    }
}

/// The times of both, each as often as either has it.
fn merged(one: &[f64], other: &[f64]) -> Vec<f64> {
    let order = |a: &&f64, b: &&f64| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
    one.iter().merge_join_by(other, order).map(|either| *either.reduce(|first, _| first)).collect()
}

impl ColumnReader for Measurement {
    fn columns(&self, wanted: &[ColumnRequest<'_>], _: &mut Texts) -> Result<Vec<(Kind, Vec<f64>)>, ContentError> {
        catch_panic(|| self.read(wanted))
    }

    fn group(&self, position: usize) -> Option<usize> {
        Some(self.places[position].map_or(0, |(group, _)| group))
    }
}
