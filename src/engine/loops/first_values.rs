//! Gives the signals of a loop their first values, each output after the inputs that it depends on.
//!
//! An FMU may fail on an output whose inputs are not set. So one is read on start values only where the dependencies
//! themselves go round.

use std::collections::{HashMap, HashSet};

use super::Signal;
use crate::engine::EngineError;
use crate::engine::instance::Instance;
use crate::engine::module_runner::ModuleRunner;
use crate::fmu::Part;
use crate::table::Texts;

/// The signals that have no value yet.
pub(super) struct Pending<'a> {
    signals: &'a [Signal],
    /// By cell, the place in `signals`.
    waiting: HashMap<usize, usize>,
    /// For each signal, the cells that its FMU says it depends on. Without them, it depends on all its module's inputs.
    needs: Vec<Option<Vec<usize>>>,
}

impl<'a> Pending<'a> {
    pub fn new(runners: &[ModuleRunner], signals: &'a [Signal], has_value: impl Fn(usize) -> bool) -> Self {
        let mut declared: HashMap<usize, Option<Vec<usize>>> = HashMap::new();
        for owner in signals.iter().map(|signal| signal.owner).collect::<HashSet<_>>() {
            for (cell, needs) in runners[owner].instances.iter().flat_map(declared_needs) {
                let all = declared.entry(cell).or_insert(Some(Vec::new()));
                *all = all.take().zip(needs).map(|(some, more)| [some, more].concat());
            }
        }
        let cells = signals.iter().map(|signal| signal.cell);
        let needs = cells.clone().map(|cell| declared.remove(&cell).flatten()).collect();
        Self { signals, waiting: cells.zip(0..).filter(|(cell, _)| !has_value(*cell)).collect(), needs }
    }

    /// The next module to read, with the cells to read.
    ///
    /// Where all wait for each other, `choice` says which of the modules in such a circle goes on its start values.
    pub fn next(&self, runners: &[ModuleRunner], members: &[usize], choice: usize) -> Option<Turn> {
        let waiting = || (0..self.signals.len()).filter(|&at| self.waiting.contains_key(&self.signals[at].cell));
        let first = waiting().next()?;
        let awaited_by = |member: usize| runners[member].sources().find_map(|cell| self.waiting.get(&cell).copied());
        let by_member: HashMap<usize, Option<usize>> = members.iter().map(|&it| (it, awaited_by(it))).collect();
        let awaited = |at: usize| match &self.needs[at] {
            Some(cells) => cells.iter().find_map(|cell| self.waiting.get(cell).copied()),
            None => by_member[&self.signals[at].owner],
        };
        let ready = waiting().find(|&at| awaited(at).is_none());
        let owner = ready.map(|at| self.signals[at].owner).unwrap_or_else(|| {
            let mut seen = HashSet::new();
            let path = || std::iter::successors(Some(first), |&at| awaited(at));
            let start = path().find(|&at| !seen.insert(at)).unwrap_or(first);
            let circle = path().skip_while(|&at| at != start).skip(1).take_while(|&at| at != start).chain([start]);
            let mut owners: Vec<usize> = circle.map(|at| self.signals[at].owner).collect();
            // An output that is a state needs no input, whether or not its FMU says so.
            let has_states = |owner: usize| runners[owner].instances.iter().any(|it| it.description.has_states());
            owners.sort_by_key(|&owner| (!has_states(owner), &runners[owner].module.name));
            owners.dedup();
            owners[choice % owners.len()]
        });
        let read =
            waiting().filter(|&at| self.signals[at].owner == owner && (ready.is_none() || awaited(at).is_none()));
        Some(Turn { owner, cells: read.map(|at| self.signals[at].cell).collect(), is_guess: ready.is_none() })
    }

    /// Sets the module's inputs that have a value, and reads the turn's outputs into the row.
    pub fn take(
        &mut self,
        turn: &Turn,
        runner: &mut ModuleRunner,
        row: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), EngineError> {
        for instance in &mut runner.instances {
            let part = Part {
                inputs: instance.feeds.iter().map(|feed| !self.waiting.contains_key(&feed.cell)).collect(),
                outputs: instance.taps.iter().map(|tap| turn.cells.contains(&tap.cell)).collect(),
            };
            instance.exchange_part(&part, row, texts)?;
        }
        runner.publish_sound(row);
        self.waiting.retain(|cell, _| !turn.cells.contains(cell));
        Ok(())
    }
}

/// Some outputs of one module, to be read together.
pub(super) struct Turn {
    pub owner: usize,
    cells: HashSet<usize>,
    /// Whether they need inputs that have no value yet.
    pub is_guess: bool,
}

/// For each output's cell, the cells of the inputs that the FMU declares it to depend on.
fn declared_needs(instance: &Instance) -> Vec<(usize, Option<Vec<usize>>)> {
    let (description, setup) = (instance.description, instance.setup());
    let variable = |name: &String| description.locate(name, &setup.parameters).map(|(variable, _)| variable);
    let mut fed: HashMap<u32, Vec<usize>> = HashMap::new();
    for (input, feed) in setup.inputs.iter().zip(&instance.feeds) {
        variable(input).inspect(|input| fed.entry(input.reference).or_default().push(feed.cell));
    }
    let needs = |output: &String| {
        let knowns = description.initial_dependencies(variable(output)?)?;
        Some(knowns.iter().filter_map(|known| fed.get(known)).flatten().copied().collect())
    };
    instance.taps.iter().map(|tap| tap.cell).zip(setup.outputs.iter().map(needs)).collect()
}
