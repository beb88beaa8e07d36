//! A run as a plain value. Everything in it that is serialised goes into its key; the rest only labels and locates.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bend::Bend;
use super::extrapolate::Trend;
use super::{Call, REVISION};
use crate::digest::Digest;
use crate::fmu::{Setup, Source, TICKS, Value};
use crate::table::{Header, Kind};
use crate::words;
use crate::workflow::time::{Grid, Rate};
use crate::workflow::{Coupling, Handover, Inputs, Needs, Scale, Side, Until};

/// How a replay table was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReplayKind {
    /// Each row is one step of the whole reference from the switched run's previous state.
    OneStep,
    /// Each row is what each reference version gives on the inputs that its module really received.
    PerModule,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub grid: Grid,
    /// The table has one row more, unless `until` ends it earlier.
    pub steps: u64,
    pub until: Option<Until>,
    /// Whether it has failed if `until` has not ended it by its last step.
    pub must_end: bool,
    /// About how many steps it will take, where that is known to be fewer.
    pub(super) likely_steps: Option<u64>,
    pub(super) coupling: Coupling,
    pub(super) inputs: Option<Imposed>,
    pub(super) modules: Vec<Module>,
    pub(super) recorded: Option<Recorded>,
    pub replay: Option<ReplayKind>,
    /// The columns to keep beside the time, or all.
    pub(super) record: Option<Vec<String>>,
    /// Whether it notes a fingerprint of every output, kept or not.
    pub(super) fingerprints: bool,
    pub(super) repeat: u32,
    pub shares_files: bool,
    pub unloads: bool,
    /// Of the user's own simulator, whose table has all columns, and times of its own.
    pub invocation: Option<Invocation>,
    #[serde(skip)]
    pub scenario: String,
    /// The workflow's `record`.
    #[serde(skip)]
    pub(super) asked_for: Vec<String>,
    /// The run of a combined scenario executes nothing itself, and stands for these.
    #[serde(skip)]
    pub members: Vec<Run>,
}

/// What the user's own simulator is asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// Never empty.
    pub command: Vec<String>,
    pub updates: BTreeSet<String>,
    pub scenario: String,
    pub seed: u32,
    pub perturbs: bool,
    pub time_limit: Option<u64>,
}

/// The scenario's table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Imposed {
    pub digest: Digest,
    pub repeats: bool,
    /// Each column after the time, and whether it is held between the table's rows.
    pub columns: Vec<(Header, bool)>,
    #[serde(skip)]
    pub source: Option<Arc<Inputs>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Module {
    pub name: String,
    pub rate: Rate,
    pub columns: Vec<Header>,
    /// None when it is played back from a recording, and two when it is switched or blended.
    pub versions: Vec<Version>,
    pub switching: Option<Switching>,
    /// The seed of the order in which its two versions take turns.
    pub blend: Option<u32>,
    /// Of a module that sends or takes ticks.
    pub joint: Option<Joint>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Version {
    pub digest: Digest,
    /// The module's data files, by name.
    pub files: BTreeMap<String, Digest>,
    pub setup: Setup,
    pub isolate: bool,
    /// Tells two releases apart that differ only in `env`, whose values no key may depend on.
    pub has_earlier_env: bool,
    /// One for each of the setup's inputs.
    pub feeds: Vec<Wire>,
    /// In a perturbed run: the feeds that are bent, by their positions.
    pub bends: Vec<(usize, Bend)>,
    /// The feeds that are extrapolated.
    pub trends: Vec<Trend>,
    /// One for each of the setup's outputs, and then one for the ticks of each that is `watched`.
    pub taps: Vec<Wire>,
    /// The positions of the outputs whose ticks it sends.
    pub watched: Vec<usize>,
    /// The positions of the feeds that bring ticks.
    pub ticked: Vec<usize>,
    #[serde(skip)]
    pub side: Side,
    #[serde(skip)]
    pub source: Option<Arc<dyn Source>>,
    #[serde(skip)]
    pub needs: Arc<Needs>,
}

/// Joins a port to a column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Wire {
    pub column: String,
    /// The port's.
    pub kind: Kind,
    /// In the direction of the signal.
    pub scale: Scale,
    /// Whether the port takes a table's values held, not interpolated.
    pub held: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switching {
    /// Never `Auto`: studies settle that by controls, and the engine obeys.
    pub handover: Handover,
    pub turns: Turns,
    /// Under `parameters`, what to set to become each version.
    pub tuning: [Vec<(String, Value)>; 2],
}

/// A finished run, from which modules can be played back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub key: Digest,
    /// Of the table itself, since a run that does not repeat itself can have several.
    pub checksum: u64,
    pub settled: Vec<(String, u64)>,
    #[serde(skip)]
    pub columns: Vec<String>,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub rows: u64,
    /// Of a combined run.
    #[serde(skip)]
    pub members: Vec<Recorded>,
}

/// One instance of an FMU in a run.
#[derive(Clone, Copy, Debug)]
pub struct InstanceSlot<'a> {
    pub module: &'a str,
    pub digest: Digest,
    /// Which unpacked copy of that FMU it is loaded from.
    pub copy: usize,
    pub setup: &'a Setup,
    pub isolate: bool,
    pub files: &'a BTreeMap<String, Digest>,
    /// Known only in the process that planned the run.
    pub needs: &'a Needs,
    /// Which of the module's versions it starts as.
    pub(super) version: usize,
}

impl Version {
    pub fn new(source: Arc<dyn Source>, setup: Setup, feeds: Vec<Wire>, taps: Vec<Wire>) -> Self {
        let digest = source.digest();
        Self { source: Some(source), feeds, taps, ..Self::without_ports(digest, setup) }
    }

    pub fn without_ports(digest: Digest, setup: Setup) -> Self {
        Self {
            digest,
            setup,
            isolate: false,
            has_earlier_env: false,
            feeds: Vec::new(),
            bends: Vec::new(),
            trends: Vec::new(),
            taps: Vec::new(),
            watched: Vec::new(),
            ticked: Vec::new(),
            side: Side::Reference,
            source: None,
            files: BTreeMap::new(),
            needs: Arc::default(),
        }
    }
}

impl Module {
    /// The version that each instance starts as. A last one may only shadow the others, for a per-module replay.
    pub fn instances(&self, replay: Option<ReplayKind>) -> Vec<usize> {
        let Some(switching) = &self.switching else { return (0..self.versions.len()).collect() };
        let shadow = (replay == Some(ReplayKind::PerModule)).then_some(0);
        match switching.handover {
            Handover::Parameters => [usize::from(switching.turns.initial)].into_iter().chain(shadow).collect(),
            Handover::States => [0, 1].into_iter().chain(shadow).collect(),
            Handover::Twin | Handover::Auto => vec![0, 1],
        }
    }
}

impl Run {
    /// A plain run without a scenario's table.
    pub(super) fn new(grid: Grid, steps: u64, coupling: Coupling, modules: Vec<Module>) -> Self {
        let (inputs, recorded, replay, record, repeat, shares_files, unloads, scenario) = Default::default();
        let (until, must_end, likely_steps, fingerprints, asked_for, members) = Default::default();
        Self {
            grid,
            steps,
            until,
            must_end,
            likely_steps,
            coupling,
            inputs,
            modules,
            recorded,
            replay,
            record,
            fingerprints,
            repeat,
            shares_files,
            unloads,
            invocation: None,
            scenario,
            asked_for,
            members,
        }
    }

    /// The runs that are executed for it: its members, or itself.
    pub fn parts(&self) -> &[Self] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
    }

    /// Changes each of its parts, given that one's number.
    pub fn map_parts<E>(mut self, mut change: impl FnMut(usize, Self) -> Result<Self, E>) -> Result<Self, E> {
        if self.members.is_empty() {
            return change(0, self);
        }
        let members = std::mem::take(&mut self.members).into_iter().enumerate().map(|(at, part)| change(at, part));
        Ok(Self { members: members.collect::<Result<_, _>>()?, ..self })
    }

    /// The run's identity in the store.
    pub fn key(&self) -> Digest {
        let identity = (REVISION, std::env::consts::OS, std::env::consts::ARCH, self.parts());
        // Encoding fails only for sequences of unknown length, and a run has none.
        Digest::of_bytes(&postcard::to_stdvec(&identity).unwrap_or_default())
    }

    /// Only the first `steps` steps.
    pub fn first(self, steps: u64) -> Self {
        Self { steps: steps.max(1).min(self.steps), must_end: self.must_end && steps >= self.steps, ..self }
    }

    /// Says that `until` will end it after about this many steps.
    pub fn ending_near(self, steps: u64) -> Self {
        Self { likely_steps: self.until.as_ref().map(|_| steps.max(1)), ..self }
    }

    pub fn likely_steps(&self) -> u64 {
        self.likely_steps.unwrap_or(self.steps)
    }

    /// The same run under another key, so that the store does not answer a control with the original.
    pub fn repeat(self, repeat: u32) -> Self {
        Self { repeat, ..self }
    }

    /// Loads all instances of an FMU from one copy into one process, as most other tools do, unless it forbids that.
    pub fn sharing_files(self) -> Self {
        Self { shares_files: true, ..self }
    }

    /// Unloads the FMUs' libraries after the last row, as most other tools do.
    pub fn unloading(self) -> Self {
        Self { unloads: true, ..self }
    }

    /// Keeps only the time and these columns.
    pub fn recording(self, columns: &[String]) -> Self {
        let Ok(run) = self.map_parts::<Infallible>(|_, part| {
            Ok(Self { record: part.invocation.is_none().then(|| columns.to_vec()), ..part })
        });
        run
    }

    /// Like [`Run::recording`], and keeps a fingerprint of every output. What is kept can be played back.
    pub fn recording_with_fingerprints(self, columns: &[String]) -> Self {
        let Ok(run) = self
            .recording(columns)
            .map_parts::<Infallible>(|_, part| Ok(Self { fingerprints: part.record.is_some(), ..part }));
        run
    }

    /// The columns of its modules, kept or not.
    pub fn outputs(&self) -> impl Iterator<Item = &Header> {
        self.modules.iter().flat_map(|module| &module.columns)
    }

    /// Whether a user's table has this column. Lists of ticks and OSMP messages are long, and must be asked for.
    pub fn shows(&self, Header { name, kind, .. }: &Header) -> bool {
        let is_message = |version: &Version| {
            let outputs = version.setup.outputs.iter().zip(&version.taps).filter(|(_, tap)| tap.column == *name);
            let mut variables =
                outputs.filter_map(|(output, _)| version.source.as_ref()?.description().variable(output));
            variables.any(|variable| variable.address.is_some())
        };
        let is_asked = |pattern: &String| pattern == name || pattern.ends_with(TICKS) && words::matches(pattern, name);
        *kind != Kind::Text
            || self.asked_for.iter().any(is_asked)
            || !name.ends_with(TICKS) && !self.modules.iter().flat_map(|module| &module.versions).any(is_message)
    }

    /// Whether its table depends on nothing but its key.
    pub fn is_sealed(&self) -> bool {
        self.parts().iter().flat_map(Self::slots).all(|slot| slot.needs.sealed)
    }

    /// Whether its table has all columns, so that its modules can be played back from it.
    pub fn records_all(&self) -> bool {
        self.record.is_none()
    }

    /// The modules that it has in their updated versions, or a simulator's updates.
    pub fn updated(&self) -> Vec<&String> {
        let modules = self.modules.iter().filter(|it| it.versions.iter().any(|version| version.side == Side::Updated));
        self.invocation.as_ref().map_or(modules.map(|it| &it.name).collect(), |it| it.updates.iter().collect())
    }

    pub fn is_switched(&self) -> bool {
        self.modules.iter().any(|module| module.switching.is_some())
    }

    pub fn recorded(&self) -> Option<&Recorded> {
        self.recorded.as_ref()
    }

    /// The FMU steps that it takes to produce `rows` rows.
    pub fn fmu_steps_for(&self, rows: u64) -> u64 {
        let legs = if self.replay == Some(ReplayKind::OneStep) { 2 } else { 1 };
        let steps = |module: &Module| {
            let resting = module.switching.as_ref().is_some_and(|switching| switching.handover == Handover::States);
            (module.instances(self.replay).len() as u64 - u64::from(resting))
                * module.rate.steps(rows.saturating_sub(1).min(self.steps))
        };
        legs * self.modules.iter().map(steps).sum::<u64>()
    }

    /// The FMU steps of the whole run, if nothing ends it early.
    pub fn fmu_steps(&self) -> u64 {
        self.fmu_steps_for(self.steps + 1)
    }

    pub fn slots(&self) -> Vec<InstanceSlot<'_>> {
        let mut slots: Vec<InstanceSlot> = Vec::new();
        for module in &self.modules {
            for version in module.instances(self.replay) {
                let &Version { digest, ref setup, isolate, ref files, ref needs, .. } = &module.versions[version];
                let copy = slots.iter().filter(|slot| slot.digest == digest && !self.shares_files).count();
                slots.push(InstanceSlot { module: &module.name, digest, copy, setup, isolate, files, needs, version });
            }
        }
        slots
    }

    /// The module and the version behind a call, or behind a slot's own version.
    pub fn identify(&self, slot: usize, call: Option<Call>) -> Option<(&str, Side)> {
        let slot = *self.slots().get(slot)?;
        let module = self.modules.iter().find(|module| module.name == slot.module)?;
        Some((&module.name, module.versions.get(call.map_or(slot.version, |call| call.version))?.side))
    }

    /// The sources that it needs. Like the table below, they are known only in the process that planned the run.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<dyn Source>> {
        self.modules.iter().flat_map(|module| &module.versions).filter_map(|version| version.source.as_ref())
    }

    pub fn inputs(&self) -> Option<&Inputs> {
        self.inputs.as_ref()?.source.as_deref()
    }
}

/// For a user: "scenario city, with motor updated".
impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let named = |wanted: fn(&Module) -> bool| {
            let names: Vec<&String> = self.modules.iter().filter(|m| wanted(m)).map(|module| &module.name).collect();
            if names.is_empty() { "nothing".into() } else { words::list(names) }
        };
        let updated = Some(self.updated()).filter(|names| !names.is_empty()).map_or("nothing".into(), words::list);
        write!(
            f,
            "scenario {}, with {updated} {}",
            self.scenario,
            if self.is_switched() { "switched" } else { "updated" }
        )?;
        match self.recorded {
            Some(_) => write!(f, ": a replay of {}", named(|module| !module.versions.is_empty())),
            None => Ok(()),
        }
    }
}

/// When one module runs as its second version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turns {
    /// At initialisation.
    pub initial: bool,
    /// Steps per block.
    pub block: u64,
    /// For each block. The pattern repeats if the run is longer.
    pub blocks: Vec<bool>,
}

impl Turns {
    /// The version that takes the step from row `step`.
    pub(super) fn version(&self, step: u64) -> usize {
        let block = (step / self.block.max(1)) as usize;
        usize::from(self.blocks.get(block % self.blocks.len().max(1)).copied().unwrap_or(self.initial))
    }
}

/// A module's place among those that ticks join it to. It stays the same when they are played back.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Joint {
    /// The position of the first of them. All step when it is that one's turn.
    pub lead: usize,
    /// How many send to it, directly or not, with itself. A lower rank ends its step before a higher one goes on.
    pub rank: usize,
    /// Whether its ticks can come back to it.
    pub in_loop: bool,
}
