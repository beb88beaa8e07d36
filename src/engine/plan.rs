//! From a workflow, a scenario and a mix of versions to a plain run.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::extrapolate::TrendPlanner;
use super::run::{self, Imposed, Run, Wire};
use super::ticks::TickPlanner;
use crate::fmu::{Setup, Span, TICKS};
use crate::table::{Header, INPUTS, Kind, split_name};
pub use crate::workflow::Mix;
use crate::workflow::time::{Grid, GridError, Rate};
use crate::workflow::{self, Input, Measure, Output, Override, Scale, Scenario, Side, Workflow};

#[derive(Clone, Debug, thiserror::Error)]
pub enum PlanError {
    #[error("{module} reads `{column}`, which this version of {other} does not have; update the two together")]
    Port { module: String, column: String, other: String },
    #[error("cannot set `{module}.{variable}`: {cause}")]
    Parameter { module: String, variable: String, cause: String },
    #[error("{module}: {cause}")]
    Module { module: String, cause: String },
    #[error("{0}")]
    Grid(#[from] GridError),
}

/// W0 through these scenarios, each run once: the unit in which cost is counted.
pub fn reference_runs(workflow: &Workflow, scenarios: &[&Scenario]) -> Result<Vec<Run>, PlanError> {
    let plain = scenarios.iter().flat_map(|scenario| scenario.parts()).unique_by(|scenario| &scenario.name);
    plain.map(|scenario| Run::of(workflow, scenario, &Mix::new())).collect()
}

impl Run {
    pub fn of(workflow: &Workflow, scenario: &Scenario, mix: &Mix) -> Result<Self, PlanError> {
        Self::with(workflow, scenario, mix, &[])
    }

    /// Like [`Run::of`], with parameters that go before the scenario's.
    pub fn with(
        workflow: &Workflow,
        scenario: &Scenario,
        mix: &Mix,
        overrides: &[Override],
    ) -> Result<Self, PlanError> {
        let members = scenario.members.iter().map(|member| Self::with(workflow, member, mix, overrides));
        if let members @ [first, ..] = &members.collect::<Result<Vec<_>, _>>()?[..] {
            let whole =
                Self::new(first.grid, members.iter().map(|member| member.steps).sum(), first.coupling, Vec::new());
            return Ok(Self { members: members.to_vec(), scenario: scenario.name.clone(), ..whole });
        }
        if let Some((written, needs)) = workflow.document.simulator.as_ref().zip(workflow.simulator.as_ref()) {
            return Self::of_simulator(written, needs, scenario, mix);
        }
        let planner = Planner::new(workflow, scenario, mix, overrides)?;
        let modules = workflow.modules_in(mix).into_iter().map(|module| planner.module(module));
        let (modules, name, scenario) = (modules.collect::<Result<Vec<_>, _>>()?, &scenario.name, scenario.course(mix));
        let (inputs, coupling) = (imposed(scenario, &modules), planner.platform.coupling);
        let run = Self {
            inputs,
            until: scenario.until.clone(),
            must_end: scenario.until.is_some(),
            scenario: name.clone(),
            asked_for: workflow.document.record.clone(),
            ..Self::new(planner.grid, planner.steps, coupling, modules)
        };
        run.check_sources().map(|()| run.joined())
    }

    pub(super) fn check_sources(&self) -> Result<(), PlanError> {
        let imposed = self.inputs.iter().flat_map(|inputs| &inputs.columns).map(|(header, _)| header);
        let columns = self.modules.iter().flat_map(|module| &module.columns).chain(imposed);
        let present: HashSet<&str> = columns.map(|header| header.name.as_str()).collect();
        for module in &self.modules {
            let feeds = module.versions.iter().flat_map(|version| &version.feeds);
            let lacking = feeds.map(|feed| &feed.column).find(|column| !present.contains(column.as_str())).cloned();
            let mut ticks = module.versions.iter().flat_map(run::Version::tick_columns);
            if let Some(column) = lacking.or_else(|| ticks.find(|column| !present.contains(column.as_str()))) {
                let other = split_name(&column).unwrap_or_default().0.to_owned();
                return Err(PlanError::Port { module: module.name.clone(), column, other });
            }
        }
        Ok(())
    }
}

pub(super) struct Planner<'a> {
    mix: &'a Mix,
    platform: workflow::Platform,
    grid: Grid,
    steps: u64,
    scenario: &'a Scenario,
    overrides: &'a [Override],
    measures: HashMap<&'a str, &'a Measure>,
    trends: TrendPlanner<'a>,
    ticks: TickPlanner<'a>,
}

impl<'a> Planner<'a> {
    pub fn new(
        workflow: &'a Workflow,
        scenario: &'a Scenario,
        mix: &'a Mix,
        overrides: &'a [Override],
    ) -> Result<Self, PlanError> {
        let (platform, course) = (workflow.platform_in(mix), scenario.course(mix));
        let (grid, steps) = Grid::new(course.start, course.stop, platform.step)?;
        let outputs = workflow.modules.iter().flat_map(|module| &module.version(module.side_in(mix)).outputs);
        let mut measures: HashMap<_, _> = outputs.map(|output| (output.column.as_str(), &output.measure)).collect();
        let tables = course.wider.iter().chain(&course.inputs);
        measures.extend(tables.flat_map(|inputs| inputs.table.names().zip(&inputs.measures)));
        let (trends, ticks) = (TrendPlanner::new(workflow, mix), TickPlanner::new(workflow, scenario, mix));
        Ok(Self { mix, platform, grid, steps, scenario, overrides, measures, trends, ticks })
    }

    fn module(&self, module: &workflow::Module) -> Result<run::Module, PlanError> {
        Ok(run::Module {
            name: module.name.clone(),
            rate: self.rate(module)?,
            columns: self.columns(module),
            versions: vec![self.version(module)?],
            switching: None,
            blend: None,
            joint: None,
        })
    }

    /// Its outputs, and then the ticks that it sends.
    pub fn columns(&self, module: &workflow::Module) -> Vec<Header> {
        let version = module.version(module.side_in(self.mix));
        let ticks = |at: usize| Header { kind: Kind::Text, ..Header::real(version.outputs[at].column.clone() + TICKS) };
        version.outputs.iter().map(Output::header).chain(self.ticks.watched(version).into_iter().map(ticks)).collect()
    }

    pub fn rate(&self, module: &workflow::Module) -> Result<Rate, PlanError> {
        Rate::of(module.version(module.side_in(self.mix)).step, self.platform.step).ok_or_else(|| PlanError::Module {
            module: module.name.clone(),
            cause: format!("its step is no multiple or divisor of the workflow's {} s", self.platform.step),
        })
    }

    /// The scenario's stop time, unless rounding takes the module's last step or last event past that.
    fn declared_stop(&self, rate: Rate, has_event_mode: bool) -> f64 {
        let grid = if let Rate::Faster(parts) = rate { self.grid.divided(parts) } else { self.grid };
        let end = rate.steps(self.steps).max(1) * rate.rows();
        let last = Span { from: grid.time(end - rate.rows()), to: grid.time(end), length: grid.length(rate.rows()) };
        let reached = if has_event_mode { last.to + 2.0 * last.slack() } else { last.from + last.length };
        reached.max(self.grid.time(self.steps))
    }

    pub fn version(&self, module: &workflow::Module) -> Result<run::Version, PlanError> {
        let side = module.side_in(self.mix);
        let version = module.version(side);
        let parameters = module.parameters_in(self.mix, self.scenario, self.overrides).map_err(|(change, cause)| {
            PlanError::Parameter { module: module.name.clone(), variable: change.variable.clone(), cause }
        })?;
        // Sorted, so that the order in which connections are written does not change the run's key.
        let inputs: Vec<&Input> = version.inputs_in(self.mix).collect();
        let tap = |output: &Output| Wire {
            column: output.column.clone(),
            kind: output.port.kind,
            scale: output.scale,
            held: false,
        };
        let setup = Setup {
            name: module.name.clone(),
            interface: version.interface,
            parameters,
            inputs: inputs.iter().map(|input| input.port.name.clone()).collect(),
            outputs: version.outputs.iter().map(|output| output.port.name.clone()).collect(),
            start: self.grid.time(0),
            stop: self.declared_stop(self.rate(module)?, version.has_event_mode()),
            rollback: false,
            solver: version.solver,
        };
        let feeds: Vec<Wire> = inputs.iter().map(|input| self.feed(module, input)).collect::<Result<_, _>>()?;
        let (watched, ticked) = (self.ticks.watched(version), self.ticks.ticked(version, &inputs));
        let mut trends = self.trends.trends(module, version, &inputs, &feeds);
        trends.retain(|trend| !ticked.contains(&trend.input));
        let ticks = watched.iter().map(|&at| Wire {
            column: version.outputs[at].column.clone() + TICKS,
            kind: Kind::Text,
            scale: Scale::IDENTITY,
            held: false,
        });
        let taps = version.outputs.iter().map(tap).chain(ticks).collect();
        let plain = run::Version::new(version.source.clone(), setup, feeds, taps);
        let (files, needs) = (version.needs.digests(), version.needs.clone());
        // A host may load another binary, so a local run is not to stand for it.
        let isolate = version.isolate || needs.host.is_some();
        let has_earlier_env = side == Side::Reference && needs.env.0 != module.version(Side::Updated).needs.env.0;
        Ok(run::Version { isolate, has_earlier_env, side, files, needs, trends, watched, ticked, ..plain })
    }

    fn feed(&self, module: &workflow::Module, input: &Input) -> Result<Wire, PlanError> {
        let unknown = Measure::default();
        let scale = input.conversion(self.measures.get(input.source.as_str()).copied().unwrap_or(&unknown));
        let scale = scale.map_err(|error| PlanError::Module {
            module: module.name.clone(),
            cause: format!("`{}` does not fit its input `{}`: {error}", input.source, input.port.name),
        })?;
        Ok(Wire { column: input.source.clone(), kind: input.port.kind, scale, held: !input.port.continuous })
    }
}

/// A column is recorded as its inputs get it: held if all of them are discrete, and otherwise interpolated.
fn imposed(scenario: &Scenario, modules: &[run::Module]) -> Option<Imposed> {
    let own = scenario.inputs.as_ref()?;
    let feeds = modules.iter().flat_map(|module| &module.versions).flat_map(|version| &version.feeds);
    let is_held = feeds.map(|feed| (feed.column.as_str(), feed.held)).into_grouping_map().min();
    let is_lacking = |column: &&str| column.starts_with(INPUTS) && own.column(column).is_none();
    let inputs = scenario.wider.as_ref().filter(|_| is_held.keys().any(is_lacking)).unwrap_or(own);
    let columns = inputs.table.columns.iter().skip(1).map(|column| {
        let held = is_held.get(column.name()).copied();
        let mut header = column.header.clone();
        let held = header.kind == Kind::Text || held.unwrap_or(header.kind != Kind::Real);
        if !held {
            header.kind = Kind::Real;
        }
        (header, held)
    });
    Some(Imposed {
        digest: inputs.digest,
        repeats: scenario.repeats,
        columns: columns.collect(),
        source: Some(inputs.clone()),
    })
}
