//! Which signals travel as ticks, and which modules that joins.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::engine::Run;
use crate::engine::run;
use crate::engine::run::Joint;
use crate::fmu::{Causality, TICKS, Type};
use crate::graph::reachable;
use crate::table::owner;
use crate::workflow::{Input, Mix, Scenario, Version, Workflow};

pub struct TickPlanner<'a> {
    workflow: &'a Workflow,
    scenario: &'a Scenario,
    mix: &'a Mix,
    /// The columns whose ticks are recorded: what any version may take, so that all mixes can be played to each other.
    wanted: HashSet<&'a str>,
}

impl<'a> TickPlanner<'a> {
    pub fn new(workflow: &'a Workflow, scenario: &'a Scenario, mix: &'a Mix) -> Self {
        let mut wanted: HashSet<&str> =
            workflow.document.record.iter().filter_map(|it| it.strip_suffix(TICKS)).collect();
        for module in &workflow.modules {
            let is_clock = |column: &str| {
                let mut versions = workflow.module(owner(column)).into_iter().flat_map(|it| it.pair());
                versions.any(|version| sends_ticks(version, column))
            };
            let inputs: Vec<&Input> = module.inputs().collect();
            wanted.extend(carried(&inputs, is_clock).into_iter().map(|at| inputs[at].source.as_str()));
        }
        Self { workflow, scenario, mix, wanted }
    }

    /// The positions of the outputs whose ticks this version sends.
    pub fn watched(&self, version: &Version) -> Vec<usize> {
        if self.wanted.is_empty() || !version.has_event_mode() {
            return Vec::new();
        }
        version.outputs.iter().positions(|output| self.wanted.contains(output.column.as_str())).collect()
    }

    /// The positions of those of its `inputs` that take ticks, from a module or from the scenario's table.
    pub fn ticked(&self, version: &Version, inputs: &[&Input]) -> Vec<usize> {
        if !version.has_event_mode() {
            return Vec::new();
        }
        let is_clock = |column: &str| {
            self.workflow.module(owner(column)).is_ok_and(|it| sends_ticks(it.version(it.side_in(self.mix)), column))
        };
        let course = self.scenario.course(self.mix);
        let is_listed = |input: &&Input| {
            let mut tables = course.inputs.iter().chain(&course.wider);
            let table = tables.find(|table| table.column(&input.source).is_some());
            table.is_some_and(|table| table.column(&(input.source.clone() + TICKS)).is_some())
        };
        carried(inputs, is_clock).into_iter().chain(inputs.iter().positions(is_listed)).sorted().collect()
    }
}

fn sends_ticks(version: &Version, column: &str) -> bool {
    version.has_event_mode() && version.outputs.of_column(column).any(|it| it.port.ty == Type::Clock)
}

/// The positions of the clocks among `inputs` that a clock feeds, and of the discrete inputs from the same modules.
fn carried(inputs: &[&Input], is_clock: impl Fn(&str) -> bool) -> Vec<usize> {
    let is_tied = |input: &Input| input.port.ty == Type::Clock && is_clock(&input.source);
    let senders: HashSet<&str> = inputs.iter().filter(|it| is_tied(it)).map(|it| owner(&it.source)).collect();
    let is_value = |Input { port, source, .. }: &Input| {
        port.ty != Type::Clock && port.causality == Causality::Input && !port.continuous && !is_clock(source)
    };
    inputs.iter().positions(|it| senders.contains(owner(&it.source)) && (is_tied(it) || is_value(it))).collect()
}

impl run::Version {
    /// The columns that list the ticks which it takes.
    pub fn tick_columns(&self) -> impl Iterator<Item = String> {
        self.ticked.iter().map(|&input| self.feeds[input].column.clone() + TICKS)
    }
}

impl Run {
    /// With the joints of its modules worked out, unless it has those of the run that it plays back.
    pub(in crate::engine) fn joined(mut self) -> Self {
        let has_ticks = |it: &run::Module| it.versions.iter().any(|it| !it.watched.is_empty() || !it.ticked.is_empty());
        if self.recorded.is_some() || !self.modules.iter().any(has_ticks) {
            return self;
        }
        let positions: HashMap<String, usize> = self.modules.iter().map(|it| it.name.clone()).zip(0..).collect();
        let senders = |module: &run::Module| {
            let columns = module.versions.iter().flat_map(run::Version::tick_columns);
            columns.filter_map(|column| positions.get(owner(&column)).copied()).collect()
        };
        let senders: Vec<Vec<usize>> = self.modules.iter().map(senders).collect();
        let mut neighbours = senders.clone();
        senders.iter().zip(0..).for_each(|(own, at)| own.iter().for_each(|&sender| neighbours[sender].push(at)));
        for (at, module) in self.modules.iter_mut().enumerate().filter(|(_, module)| has_ticks(module)) {
            let lead = reachable([at], |&at| neighbours[at].iter().copied()).first().copied().unwrap_or(at);
            let upstream = reachable(senders[at].iter().copied(), |&at| senders[at].iter().copied());
            let in_loop = upstream.contains(&at);
            let rank = upstream.len() + usize::from(!in_loop);
            module.joint = Some(Joint { lead, rank, in_loop });
            for run::Version { trends, feeds, .. } in &mut module.versions {
                let has_stepped =
                    |input: usize| positions.get(owner(&feeds[input].column)).is_some_and(|it| *it < lead);
                trends.iter_mut().filter(|trend| !has_stepped(trend.input)).for_each(|trend| trend.ahead = 0.0);
            }
        }
        self
    }

    /// The positions of the modules that step together.
    pub(in crate::engine) fn tick_groups(&self) -> Vec<Vec<usize>> {
        let members = self.modules.iter().enumerate().filter_map(|(at, module)| Some((module.joint?.lead, at)));
        members.into_group_map().into_values().sorted().collect()
    }
}
