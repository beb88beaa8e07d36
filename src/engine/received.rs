//! The inputs that a module really received, worked out from a run's table.

use std::collections::HashMap;
use std::path::Path;

use super::extrapolate::{Aim, History, Trend};
use super::layout::Layout;
use super::sampler::Sampler;
use super::ticks::list;
use super::{EngineError, Run};
use crate::fmu::TICKS;
use crate::table::native::Reader;
use crate::table::{Column, Header, Kind, Table};
use crate::workflow::{Coupling, Measure, Scale};

/// Row k holds what `module` was given for the step that *starts* at row k, under its ports' own names and in their
/// units. That is how a scenario's table is read, so the result can drive the module alone. The last row is repeated.
///
/// `table` is the whole table of `run` or of a run that it plays back, and `inputs` the scenario's.
///
/// An extrapolated input has its mean over the step. Those of `held`, among [`Run::ramps`], have their held values.
/// The last columns list the ticks that arrived in the step.
pub fn received_inputs(
    run: &Run,
    module: &str,
    table: &Path,
    inputs: Option<&Path>,
    held: &[&str],
) -> Result<Table, EngineError> {
    let layout = Layout::of(run);
    let missing = |what: &str| EngineError::Missing(format!("`{what}`"));
    let position = run.modules.iter().position(|each| each.name == module).ok_or_else(|| missing(module))?;
    let version = run.modules[position].versions.first().ok_or_else(|| missing(module))?;
    let feeds: Vec<_> = version.feeds.iter().map(|wire| layout.feed(wire)).collect::<Result<_, _>>()?;
    let mut reader = Reader::open(table)?;
    let recorded: HashMap<&String, usize> = reader.headers().iter().map(|header| &header.name).zip(0..).collect();
    let mut sampler = Sampler::open(run, &layout, inputs)?;
    let lists: Vec<usize> = version.tick_columns().map(|column| layout.cell(&column)).collect::<Result<_, _>>()?;
    let cells = feeds.iter().map(|feed| feed.cell).chain(lists.iter().copied());
    let sources = cells.filter(|cell| layout.outputs.contains(cell)).map(|cell| {
        let column = &layout.headers[cell].name;
        recorded.get(column).map(|&recorded| (cell, recorded)).ok_or_else(|| missing(column))
    });
    let sources: Vec<(usize, usize)> = sources.collect::<Result<_, _>>()?;
    // The cells before this one have stepped already when the module gathers its inputs.
    let turn = run.modules[position].joint.map_or(position, |joint| joint.lead);
    let earlier = run.modules[..turn].iter().filter(|_| run.coupling == Coupling::GaussSeidel);
    let first_unstepped = layout.outputs.start + earlier.map(|each| each.columns.len()).sum::<usize>();

    let mut result =
        Table { columns: vec![Column { header: layout.headers[0].clone(), cells: Vec::new() }], ..Table::default() };
    for (name, wire) in version.setup.inputs.iter().zip(&version.feeds) {
        let port =
            version.source.as_ref().and_then(|source| source.description().port(name, &version.setup.parameters));
        let header =
            Header { name: name.clone(), unit: port.and_then(|port| Measure::of_port(&port).text), kind: wire.kind };
        result.columns.push(Column { header, cells: Vec::new() });
    }
    let ticks = version.ticked.iter().map(|&input| Header::real(version.setup.inputs[input].clone() + TICKS));
    result.columns.extend(ticks.map(|it| Column { header: Header { kind: Kind::Text, ..it }, cells: Vec::new() }));
    let (mut row, mut given) = (vec![0.0; layout.width()], vec![0.0; feeds.len()]);
    let trends = version.trends.iter().filter(|trend| !held.contains(&version.setup.inputs[trend.input].as_str()));
    let mean = |trend: &Trend| Trend { aim: if trend.aim == Aim::Slope { Aim::Middle } else { trend.aim }, ..*trend };
    let mut trends: Vec<(Trend, History)> = trends.map(|trend| (mean(trend), History::default())).collect();
    let mut has_row = reader.advance()?;
    for step in 0..=run.steps {
        if !has_row {
            break;
        }
        row[0] = reader.row()[0];
        sampler.iter_mut().try_for_each(|sampler| sampler.sample(&mut row, &mut result.texts))?;
        sources.iter().for_each(|&(cell, recorded)| row[cell] = reader.row()[recorded]);
        has_row = reader.advance()? && step < run.steps;
        for &(cell, recorded) in
            sources.iter().filter(|(cell, _)| has_row && (*cell < first_unstepped || lists.contains(cell)))
        {
            row[cell] = reader.row()[recorded];
        }
        if (has_row && step.is_multiple_of(run.modules[position].rate.rows())) || step == 0 {
            given.iter_mut().zip(&feeds).for_each(|(value, feed)| *value = feed.convert(row[feed.cell]));
            for (trend, history) in &mut trends {
                history.take(step, given[trend.input]);
                given[trend.input] = trend.give(history, [0.0, 1.0]).0;
            }
        }
        for &(cell, _) in sources.iter().filter(|(cell, _)| layout.kind(*cell) == Kind::Text) {
            reader.copy_text(row[cell], &mut result.texts)?;
        }
        let mut arrived = Vec::new();
        for (&input, &cell) in version.ticked.iter().zip(lists.iter()) {
            let written = if has_row { result.texts.text(row[cell]) } else { "" };
            let text =
                list::convert(written, [layout.kind(feeds[input].cell), version.feeds[input].kind], feeds[input]);
            arrived.push(result.texts.cell(&text));
        }
        result
            .columns
            .iter_mut()
            .zip([row[0]].iter().chain(&given).chain(&arrived))
            .for_each(|(column, value)| column.cells.push(*value));
    }
    Ok(result)
}

impl Run {
    /// The extrapolated inputs of a module that it would extrapolate alike from a table of their held values.
    pub fn ramps(&self, module: &str) -> Vec<&str> {
        let Some(version) = self.version_of(module) else { return Vec::new() };
        let ramps = version.trends.iter().filter(|trend| trend.is_ramp);
        ramps.map(|trend| version.setup.inputs[trend.input].as_str()).collect()
    }

    /// The first input of a module that this column feeds, and the scale on the way.
    pub fn input_from(&self, module: &str, column: &str) -> Option<(&str, Scale)> {
        let version = self.version_of(module)?;
        let mut inputs = version.setup.inputs.iter().zip(&version.feeds);
        inputs.find(|(_, feed)| feed.column == column).map(|(name, feed)| (name.as_str(), feed.scale))
    }

    fn version_of(&self, module: &str) -> Option<&super::run::Version> {
        self.modules.iter().find(|each| each.name == module)?.versions.first()
    }
}
