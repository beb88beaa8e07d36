//! What differs between W0 and W1: a list of changes, of which any set can be run.

use itertools::Itertools;
use serde::Serialize;

use super::side::{Mix, When};
use super::{Module, Override, PLATFORM, Platform, Scenario, Side, UnknownName, Version, Workflow};

#[derive(Clone, Debug)]
pub struct Change {
    /// A module's name, `wiring:MODULE.INPUT`, `scenario:NAME`, `variant:NAME` or `platform`.
    pub name: String,
    pub kind: ChangeKind,
    /// The changes that it cannot stand apart from. The relation is meant both ways.
    pub with: Mix,
    /// What differs, line by line. An updated module has none here, since its two versions show that.
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Updated,
    Added,
    Removed,
    Wiring,
    Scenario,
    Variant,
    Platform,
}

impl Change {
    pub fn new(kind: ChangeKind, subject: &str) -> Self {
        let name = match kind {
            ChangeKind::Updated | ChangeKind::Added | ChangeKind::Removed => subject.to_owned(),
            ChangeKind::Wiring => format!("wiring:{subject}"),
            ChangeKind::Scenario => format!("scenario:{subject}"),
            ChangeKind::Variant => format!("variant:{subject}"),
            ChangeKind::Platform => PLATFORM.to_owned(),
        };
        Self { name, kind, with: Mix::new(), details: Vec::new() }
    }

    pub(super) fn of_platform(old: Platform, new: Platform) -> Self {
        let step = (old.step != new.step).then(|| format!("step: {} -> {}", old.step, new.step));
        let coupling =
            (old.coupling != new.coupling).then(|| format!("coupling: {} -> {}", old.coupling, new.coupling));
        let extrapolate = (old.extrapolate != new.extrapolate)
            .then(|| format!("extrapolate: {} -> {}", old.extrapolate, new.extrapolate));
        Self {
            details: [step, coupling, extrapolate].into_iter().flatten().collect(),
            ..Self::new(ChangeKind::Platform, "")
        }
    }
}

impl Workflow {
    /// Those that the `update` keys declare.
    pub(super) fn declared_changes(&self) -> Vec<Change> {
        let updates = self.document.modules.iter().filter_map(|(name, entry)| {
            let with = entry.update.as_ref()?.with.iter().cloned().collect();
            Some(Change { with, ..Change::new(ChangeKind::Updated, name) })
        });
        updates.chain(self.updated_platform.map(|new| Change::of_platform(self.platform, new))).collect()
    }

    /// The names of the changes, whether or not they alter a run.
    pub fn updates(&self) -> Vec<&str> {
        self.changes.iter().map(|change| change.name.as_str()).collect()
    }

    /// The mix of W1.
    pub fn all_changes(&self) -> Mix {
        self.changes.iter().map(|change| change.name.clone()).collect()
    }

    pub fn change(&self, name: &str) -> Result<&Change, UnknownName> {
        let found = self.changes.iter().find(|change| change.name == name);
        found.ok_or_else(|| self.unknown("change", name, self.updates()))
    }

    /// The changes, with those that cannot stand apart in one group.
    pub fn groups(&self) -> Vec<Mix> {
        let mut groups: Vec<Mix> = self.changes.iter().map(|change| Mix::from([change.name.clone()])).collect();
        for (change, other) in self.changes.iter().flat_map(|change| change.with.iter().map(move |it| (change, it))) {
            let places = [&change.name, other].map(|name| groups.iter().position(|group| group.contains(name)));
            if let [Some(one), Some(other)] = places
                && one != other
            {
                let later = groups.remove(one.max(other));
                groups[one.min(other)].extend(later);
            }
        }
        groups
    }

    /// Whether only versions of modules and the platform differ.
    pub fn keeps_architecture(&self) -> bool {
        self.changes.iter().all(|change| matches!(change.kind, ChangeKind::Updated | ChangeKind::Platform))
    }

    /// The modules that `mix` has, in the order in which Gauss-Seidel steps them.
    pub fn modules_in(&self, mix: &Mix) -> Vec<&Module> {
        let is_there = |module: &&Module| module.only_in.is_none_or(|side| Side::of(&module.name, mix) == side);
        let mut modules: Vec<&Module> = self.modules.iter().filter(is_there).collect();
        if mix.contains(PLATFORM) {
            modules.sort_by_cached_key(|module| self.updated_order.iter().position(|name| *name == module.name));
        }
        modules
    }

    pub fn platform_in(&self, mix: &Mix) -> Platform {
        self.updated_platform.filter(|_| mix.contains(PLATFORM)).unwrap_or(self.platform)
    }

    /// The workflow whose W0 is this one's `mix`, and whose only changes are those in `open`.
    pub fn settled(&self, mix: &Mix, open: &Mix) -> Self {
        let settling = Settling { mix, open };
        let mut workflow = self.clone();
        workflow.changes.retain(|change| open.contains(&change.name));
        workflow.modules.retain_mut(|module| settling.module(module));
        workflow.scenarios.iter_mut().for_each(|scenario| settling.scenario(scenario));
        if !open.contains(PLATFORM) {
            let order = std::mem::take(&mut workflow.updated_order);
            if mix.contains(PLATFORM) {
                workflow.modules.sort_by_cached_key(|module| order.iter().position(|name| *name == module.name));
            }
            (workflow.platform, workflow.updated_platform) = (self.platform_in(mix), None);
        }
        workflow
    }
}

/// Takes each change that is not `open` to the side that `mix` has. Each step tells whether its subject remains.
struct Settling<'a> {
    mix: &'a Mix,
    open: &'a Mix,
}

impl Settling<'_> {
    fn condition(&self, when: &mut Option<When>) -> bool {
        When::holds(&when.take_if(|when| !self.open.contains(&when.change)), self.mix)
    }

    fn module(&self, module: &mut Module) -> bool {
        let mut remains = true;
        if !self.open.contains(module.change()) {
            let side = module.side_in(self.mix);
            remains = module.only_in.take().is_none_or(|only| only == side);
            module.reference = module.version(side).clone();
            (module.updated, module.follows) = (None, None);
        }
        module.stand_ins.retain_mut(|value| self.condition(&mut value.when));
        let settled: Vec<Override> = module.stand_ins.extract_if(.., |value| value.when.is_none()).collect();
        module.updated.iter_mut().chain([&mut module.reference]).for_each(|version| self.version(version, &settled));
        remains
    }

    fn version(&self, version: &mut Version, stand_ins: &[Override]) {
        version.inputs.retain_mut(|input| self.condition(&mut input.when));
        // A later connection replaces an earlier one to the same port.
        let latest_first = std::mem::take(&mut *version.inputs).into_iter().rev();
        version.inputs =
            latest_first.unique_by(|it| (it.port.name.clone(), it.when.as_ref().map(|when| when.side))).collect();
        version.inputs.reverse();
        let mut parameters = version.parameters.clone();
        // A value that this version refuses is one that its own side never had.
        stand_ins.iter().for_each(|value| _ = version.apply(&mut parameters, value));
        version.parameters = parameters;
    }

    fn scenario(&self, scenario: &mut Scenario) {
        scenario.parameters.retain_mut(|value| self.condition(&mut value.when));
        if let Some((change, _)) = scenario.revision.as_deref()
            && !self.open.contains(change)
        {
            let (name, parameters) = (scenario.name.clone(), std::mem::take(&mut scenario.parameters));
            *scenario = Scenario { name, parameters, revision: None, ..scenario.course(self.mix).clone() };
        }
        scenario.members.iter_mut().for_each(|member| self.scenario(member));
    }
}
