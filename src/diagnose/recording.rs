//! What a mix records: only the columns that are read from it, and a fingerprint of each output.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::context::Context;
use super::graph::Graph;
use crate::campaign::Outcome;
use crate::engine::{Mix, Run};
use crate::table::native::NativeError;
use crate::table::owner;

pub struct Recording {
    /// What the KPIs, the tubes and `until` read.
    watched: Vec<String>,
    /// Those, and what a later mix may play back from this one.
    playable: Vec<String>,
    /// `--narrow` replays a culprit on the inputs that it had in a mix.
    keeps_all: bool,
}

impl Recording {
    pub fn of(context: &Context, graph: &Graph) -> Self {
        let (watched, modules) = (context.workflow.watched_columns(), &context.workflow.modules);
        let mut playable: BTreeSet<String> = watched.iter().cloned().collect();
        // Where all updates reach the same modules, W0 and W1 have all that can be played back.
        if !context.groups.iter().map(|group| graph.affected(group.clone())).all_equal() {
            for module in modules {
                // A source that the module itself reaches is simulated whenever the module is.
                let reached = graph.affected(Mix::from([module.name.clone()]));
                let sources = module.inputs().map(|input| &input.source);
                playable.extend(sources.filter(|source| !reached.contains(owner(source))).cloned());
            }
        }
        Self { watched, playable: playable.into_iter().collect(), keeps_all: context.options.narrow }
    }

    /// `run` with only the columns that are needed. Nothing is played back from one that `takes_turns`.
    pub fn reduced(&self, run: Run, takes_turns: bool) -> Run {
        match (takes_turns, self.keeps_all) {
            (true, _) => run.recording_with_fingerprints(&self.watched),
            (false, false) => run.recording_with_fingerprints(&self.playable),
            (false, true) => run,
        }
    }
}

/// By the part of a run, and then by column.
#[derive(Clone, Default)]
pub struct Fingerprints(Vec<HashMap<String, u64>>);

impl Fingerprints {
    /// `base` are those of the run from which `outcome` has played modules back, if it has.
    pub fn of(outcome: &Outcome, base: Option<&Self>) -> Result<Self, NativeError> {
        let of_part = |(at, part): (usize, &Outcome)| {
            let live: BTreeSet<&str> = part.run.slots().iter().map(|slot| slot.module).collect();
            let played =
                base.into_iter().flat_map(|base| &base.0[at]).filter(|(column, _)| !live.contains(owner(column)));
            Ok(played.map(|(column, sum)| (column.clone(), *sum)).chain(part.fingerprints()?).collect())
        };
        outcome.parts().iter().enumerate().map(of_part).try_collect().map(Self)
    }

    /// The modules that differ in an output that both runs have.
    pub fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.0.iter().zip(&other.0).flat_map(|(own, other)| {
            let differing = own.iter().filter(|(column, sum)| other.get(*column).is_some_and(|other| other != *sum));
            differing.map(|(column, _)| owner(column))
        })
    }
}
