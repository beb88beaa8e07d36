//! A run's curves for a page, thinned while they are read.

use std::collections::HashSet;

use super::runaway::{Growth, Runaway};
use crate::campaign::Outcome;
use crate::table::native::NativeError;
use crate::table::{Header, Kind, Thinner, Trace};
use crate::words;

/// The page has to fit in an email. A point takes 16 bytes, and a chart's axes 4,000.
const MOST_CHARTS: usize = 250;
const MOST_POINTS: usize = 200_000;
const MOST_POINTS_OF_ONE: usize = 6000;

/// One signal of one scenario.
#[derive(Clone, Debug)]
pub struct Chart {
    pub scenario: String,
    pub header: Header,
    /// One for each run that has the signal, with that run's place among those that were given.
    pub traces: Vec<(usize, Trace)>,
    pub is_thinned: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Plot {
    pub charts: Vec<Chart>,
    /// The scenarios and signals for which the page has no room.
    pub left_out: Vec<(String, String)>,
}

/// The columns of numbers that `patterns` name, in the order of the patterns.
pub fn columns(headers: &[Header], patterns: &[String]) -> Vec<String> {
    let numbers = headers.iter().skip(1).filter(|header| header.kind != Kind::Text);
    let named = patterns.iter().flat_map(|pattern| numbers.clone().filter(|it| words::matches(pattern, &it.name)));
    let mut seen = HashSet::new();
    named.filter(|header| seen.insert(&header.name)).map(|header| header.name.clone()).collect()
}

impl Plot {
    /// For each scenario: the runs that share its charts, and the columns to draw.
    pub fn of(scenarios: &[(Vec<&Outcome>, Vec<String>)]) -> Result<Self, NativeError> {
        let wanted: usize = scenarios.iter().map(|(_, columns)| columns.len()).sum();
        let runs = scenarios.iter().map(|(runs, _)| runs.len()).max().unwrap_or(1);
        let points = (MOST_POINTS / (wanted.clamp(1, MOST_CHARTS) * runs)).min(MOST_POINTS_OF_ONE);
        let mut plot = Self::default();
        for (outcomes, columns) in scenarios {
            let (drawn, rest) = columns.split_at(columns.len().min(MOST_CHARTS - plot.charts.len()));
            let scenario = &outcomes[0].run.scenario;
            plot.left_out.extend(rest.iter().map(|name| (scenario.clone(), name.clone())));
            let mut charts: Vec<Option<Chart>> = vec![None; drawn.len()];
            for (place, outcome) in outcomes.iter().enumerate().filter(|(_, it)| it.rows > 0 && !drawn.is_empty()) {
                for (index, header, trace) in traces(outcome, drawn, points)? {
                    let new = || Chart { scenario: scenario.clone(), header, traces: Vec::new(), is_thinned: false };
                    let chart = charts[index].get_or_insert_with(new);
                    chart.is_thinned |= outcome.rows > points as u64;
                    chart.traces.push((place, trace));
                }
            }
            plot.charts.extend(charts.into_iter().flatten());
        }
        Ok(plot)
    }
}

/// Those of `columns` that the run has, each with its place among them.
fn traces(outcome: &Outcome, columns: &[String], points: usize) -> Result<Vec<(usize, Header, Trace)>, NativeError> {
    let (mut reader, headers) = (outcome.reader()?, outcome.headers());
    let place = |(index, name): (usize, &String)| {
        let position = headers.iter().position(|header| header.name == *name)?;
        Some((index, position, Thinner::new(outcome.rows, points)))
    };
    let mut found: Vec<_> = columns.iter().enumerate().filter_map(place).collect();
    while reader.advance()? {
        let row = reader.row();
        found.iter_mut().for_each(|(_, at, thinner)| thinner.push(row[0], headers[*at].kind.number(row[*at])));
    }
    Ok(found.into_iter().map(|(index, at, thinner)| (index, headers[at].clone(), thinner.finish())).collect())
}

/// The signals that were running away at the run's last row, the earliest first.
pub fn runaways(outcome: &Outcome) -> Result<Vec<(Header, Runaway)>, NativeError> {
    let (mut reader, headers) = (outcome.reader()?, outcome.headers());
    let mut growths = vec![Growth::default(); headers.len()];
    while reader.advance()? {
        let row = reader.row();
        for ((growth, header), &cell) in growths.iter_mut().zip(&headers).zip(row) {
            growth.push(row[0], header.kind.number(cell));
        }
    }
    let reals = headers.into_iter().zip(growths).skip(1).filter(|(header, _)| header.kind == Kind::Real);
    let mut found: Vec<_> = reals.filter_map(|(header, growth)| Some((header, growth.runaway()?))).collect();
    found.sort_by(|a, b| a.1.time.total_cmp(&b.1.time));
    Ok(found)
}
