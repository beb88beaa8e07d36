//! Seeded pairs of releases with every kind of change, on a chain of linear stages whose end value has a closed form.

use std::collections::{BTreeMap, BTreeSet};

use adioss::internals::campaign::{Campaign, Executor, Settings};
use adioss::internals::engine::{Mix, Run};
use adioss::internals::release::Releases;
use adioss::internals::workflow::Workflow;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const STAGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Update,
    Add,
    Remove,
    Split,
    Merge,
    Reroute,
    Rescale,
    RenamePort,
    RenameModule,
    Table,
    Parameter,
    Variant,
    Step,
}
use Kind::*;

const KINDS: [Kind; 13] =
    [Update, Add, Remove, Split, Merge, Reroute, Rescale, RenamePort, RenameModule, Table, Parameter, Variant, Step];

/// One edit to a stage. With a `size` of 0 it changes a file, and no result.
#[derive(Clone, Copy, Debug)]
struct Edit {
    kind: Kind,
    stage: usize,
    size: f64,
}

/// A release with some edits. Stage n gives `gain * u + extra + spare + side + bias + trim`.
struct Release<'a> {
    all: &'a [Edit],
    made: &'a [Edit],
    is_in_order: bool,
}

impl Release<'_> {
    fn edit(edits: &[Edit], kind: Kind, stage: usize) -> Option<f64> {
        edits.iter().find(|edit| edit.kind == kind && edit.stage == stage).map(|edit| edit.size)
    }

    fn size(&self, kind: Kind, stage: usize) -> f64 {
        Self::edit(self.made, kind, stage).unwrap_or(0.0)
    }

    fn has(&self, kind: Kind, stage: usize) -> bool {
        Self::edit(self.made, kind, stage).is_some()
    }

    fn is_to_come(&self, kind: Kind, stage: usize) -> bool {
        !self.has(kind, stage) && Self::edit(self.all, kind, stage).is_some()
    }

    fn anywhere(&self, kind: Kind) -> f64 {
        self.made.iter().filter(|edit| edit.kind == kind).map(|edit| edit.size).sum()
    }

    fn name(&self, stage: usize) -> String {
        format!("{}{stage}", if self.has(RenameModule, stage) { "unit" } else { "m" })
    }

    fn output(&self, stage: usize) -> String {
        format!("{}.{}", self.name(stage), if self.has(RenamePort, stage) { "out" } else { "y" })
    }

    /// Every edit raises it.
    fn end_value(&self) -> f64 {
        (0..STAGES).fold(1.0 + self.anywhere(Table), |u, n| {
            let u = u * (1.0 + self.size(Split, n) + self.size(Merge, n)) * (1.0 + self.size(Rescale, n));
            let spare = -Self::edit(self.all, Remove, n).filter(|_| !self.has(Remove, n)).unwrap_or(0.0);
            let others = self.size(Add, n) + self.size(Reroute, n) + self.size(Parameter, n) + self.size(Variant, n);
            (1.0 + self.size(Update, n)) * u + spare + 1.0 + others
        })
    }

    fn write(&self, project: &Project, name: &str) {
        let (mut modules, mut wires, mut source) = (Vec::new(), Vec::new(), "inputs.u".to_owned());
        let (mut own, mut variant) = (Vec::new(), Vec::new());
        for n in 0..STAGES {
            let (stage, mut parameters) =
                (self.name(n), vec![format!("gain: {}, bias: 0, trim: 0", 1.0 + self.size(Update, n))]);
            let gain = 1.0 + self.size(Split, n) + self.size(Merge, n);
            let ahead = match (
                self.has(Split, n) || self.is_to_come(Merge, n),
                self.is_to_come(Split, n) || self.has(Merge, n),
            ) {
                (true, _) => vec![(format!("front{n}"), 2.0), (format!("rear{n}"), gain / 2.0)],
                (_, true) => vec![(format!("whole{n}"), gain)],
                _ => Vec::new(),
            };
            for (name, gain) in ahead {
                modules.push(format!("{name}: {{formulas: {{y: {gain} * to_{name}}}}}"));
                wires.push(format!("{source} -> {name}.to_{name}"));
                source = format!("{name}.y");
            }
            wires.push(format!("{{from: {source}, to: {stage}.u, factor: {}}}", 1.0 + self.size(Rescale, n)));
            let spare = Self::edit(self.all, Remove, n).filter(|_| !self.has(Remove, n)).map(|size| -size);
            for (port, value) in [("extra", Self::edit(self.made, Add, n)), ("spare", spare)] {
                match value {
                    Some(value) => {
                        modules.push(format!("{port}{n}: {{formulas: {{from_{port}{n}: '{value}'}}}}"));
                        wires.push(format!("{port}{n}.from_{port}{n} -> {stage}.{port}"));
                    }
                    None => parameters.push(format!("{port}: 0")),
                }
            }
            wires.push(format!(
                "inputs.{} -> {stage}.side",
                if self.has(Reroute, n) { format!("side{n}") } else { "one".into() }
            ));
            own.extend(self.has(Parameter, n).then(|| format!("{stage}.bias: {}", self.size(Parameter, n))));
            variant.extend(self.has(Variant, n).then(|| format!("{stage}.trim: {}", self.size(Variant, n))));
            let port = if self.has(RenamePort, n) { "out" } else { "y" };
            let renamed = if self.has(RenamePort, n) { ", renamed: {y: out}" } else { "" };
            let formerly = if self.has(RenameModule, n) { format!(", formerly: m{n}") } else { String::new() };
            modules.push(format!(
                "{stage}: {{formulas: {{{port}: gain * u + extra + spare + side + bias + trim}}, parameters: {{{}}}{renamed}{formerly}}}",
                parameters.join(", ")
            ));
            source = self.output(n);
        }
        let sides = (0..STAGES)
            .map(|n| format!(",{}", 1.0 + Self::edit(self.all, Reroute, n).unwrap_or(0.0)))
            .collect::<String>();
        let row = format!("{},1{sides}", 1.0 + self.anywhere(Table));
        project.write(&format!("{name}.csv"), format!("time,u,one,side0,side1,side2,side3\n0,{row}\n16,{row}\n"));
        let step = if self.made.iter().any(|edit| edit.kind == Step) { 0.5 } else { 1.0 };
        project.write(
            &format!("{name}.yaml"),
            format!(
                "time: {{stop: 16, step: {step}}}\ncoupling: {}\nmodules: {{{}}}\nconnections: [{}]
scenarios: {{s: {{inputs: {name}.csv, parameters: {{{}}}}}}}\nvariants: {{v: {{parameters: {{{}}}}}}}
kpis: {{end: {{value: final({source}), tolerance: 0.01%}}}}",
                if self.is_in_order { "gauss-seidel" } else { "jacobi" },
                modules.join(", "),
                wires.join(", "),
                own.join(", "),
                variant.join(", ")
            ),
        );
    }

    /// The names under which the product must list `edit`.
    fn names(&self, Edit { kind, stage: n, .. }: Edit) -> Vec<String> {
        match kind {
            Update | RenamePort => vec![self.name(n)],
            Add => vec![format!("extra{n}")],
            Remove => vec![format!("spare{n}")],
            Split | Merge => ["front", "rear", "whole"].map(|name| format!("{name}{n}")).into(),
            Reroute => vec![format!("wiring:{}.side", self.name(n))],
            Rescale => vec![format!("wiring:{}.u", self.name(n))],
            Table | Parameter => vec!["scenario:s".into()],
            Variant => vec!["variant:v".into()],
            Step => vec!["platform".into()],
            RenameModule => Vec::new(),
        }
    }
}

/// Up to six, of which no two have one name or touch one connection.
fn draw(random: &mut ChaCha8Rng) -> Vec<Edit> {
    let class = |edit: &Edit| match edit.kind {
        Update | RenamePort => (Update, edit.stage),
        Split | Merge | Rescale => (Split, edit.stage),
        Table | Parameter => (Table, 0),
        Variant | Step => (edit.kind, 0),
        other => (other, edit.stage),
    };
    let (mut kinds, mut edits) = (KINDS, Vec::<Edit>::new());
    kinds.shuffle(random);
    for kind in kinds.into_iter().take(random.random_range(2..=6)) {
        let has_effect = !matches!(kind, RenamePort | RenameModule | Step) && random.random_bool(0.7);
        let size = if has_effect { f64::from(random.random_range(5..40)) / 100.0 } else { 0.0 };
        let edit = Edit { kind, stage: random.random_range(0..STAGES), size };
        edits.extend(edits.iter().all(|other| class(other) != class(&edit)).then_some(edit));
    }
    edits
}

fn shapley(players: &[Edit], value: impl Fn(&[Edit]) -> f64) -> Vec<f64> {
    let factorial = |n: usize| (1..=n).product::<usize>() as f64;
    let among = |set: usize| {
        value(&(0..players.len()).filter(|at| set >> at & 1 == 1).map(|at| players[at]).collect::<Vec<_>>())
    };
    let share = |at: usize| {
        let gain = |set: usize| {
            let size = set.count_ones() as usize;
            (among(set | 1 << at) - among(set)) * factorial(size) * factorial(players.len() - size - 1)
        };
        (0..1 << players.len()).filter(|set| set >> at & 1 == 0).map(gain).sum::<f64>() / factorial(players.len())
    };
    (0..players.len()).map(share).collect()
}

/// The bits of each column, under the later release's names.
fn table(
    campaign: &Campaign,
    workflow: &Workflow,
    mix: &Mix,
    name: impl Fn(&str) -> String,
) -> BTreeMap<String, Vec<u64>> {
    let outcome =
        campaign.run_one(Run::of(workflow, &workflow.scenarios[0], mix).unwrap()).unwrap().succeeded().unwrap();
    let columns = outcome.table().unwrap().columns;
    columns.iter().map(|it| (name(it.name()), it.cells.iter().map(|cell| cell.to_bits()).collect())).collect()
}

#[test]
fn the_two_ends_are_the_two_files_and_culprits_and_shares_are_those_of_brute_force() {
    let mut seen = BTreeSet::new();
    for seed in 0..300 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (all, is_in_order, project) = (&draw(&mut random), random.random(), Project::new());
        let release = |made| Release { all, made, is_in_order };
        release(&[]).write(&project, "old");
        release(all).write(&project, "new");

        let paths = ["old.yaml", "new.yaml"].map(|name| project.path(name));
        let both = Releases::of_files(&paths[0], &paths[1]).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let campaign = Campaign::open(Settings::new(project.path("own"), Executor::InProcess)).unwrap();
        for (path, mix) in paths.iter().zip([Mix::new(), both.workflow.all_changes()]) {
            let own = table(&campaign, &Workflow::load(path).unwrap(), &Mix::new(), |name| both.names.today(name));
            assert_eq!(table(&campaign, &both.workflow, &mix, str::to_owned), own, "seed {seed}: {all:?}");
        }
        if both.workflow.changes.is_empty() {
            continue;
        }

        let report = diagnose(&project, "--jobs 1");
        let guilty: Vec<Edit> = all.iter().copied().filter(|edit| edit.size > 0.0).collect();
        let culprits: BTreeSet<String> = guilty.iter().flat_map(|edit| release(all).names(*edit)).collect();
        assert_eq!(report["culprits"], serde_json::json!(culprits), "seed {seed}: {all:?}\n{report:#}");
        let kpi = &report["kpis"][0];
        let exact = shapley(&guilty, |made| Release { all, made, is_in_order }.end_value());
        for (edit, exact) in guilty.iter().zip(&exact) {
            let share: f64 = release(all).names(*edit).iter().map(|name| kpi["shares"][name].as_f64().unwrap()).sum();
            let allowed = if kpi["shares_are"] == "exact" { 1e-9 } else { 0.03 * exact };
            assert!((share - exact).abs() <= allowed, "seed {seed}: {edit:?} has {share}, and not {exact}");
        }
        seen.extend(all.iter().map(|edit| edit.kind));
    }
    assert_eq!(seen.len(), KINDS.len());
}

/// One store through all nights. Each night's release is approved anew, and then edited in any way.
#[test]
fn over_seeded_nights_no_change_that_moves_the_kpi_passes_and_no_other_fails() {
    let project = Project::new();
    for night in 0..200 {
        let mut random = ChaCha8Rng::seed_from_u64(1000 + night);
        let (all, is_in_order) = (&draw(&mut random), random.random());
        let release = |made| Release { all, made, is_in_order };
        release(&[]).write(&project, "w");
        project.adioss("baseline w.yaml").exits(0);
        release(all).write(&project, "w");
        let ran = project.adioss("regress w.yaml --json --jobs 1");
        let guilty = all.iter().filter(|edit| edit.size > 0.0);
        let culprits: BTreeSet<String> = guilty.flat_map(|edit| release(all).names(*edit)).collect();
        assert_eq!(ran.code, i32::from(!culprits.is_empty()), "night {night}: {all:?}\n{}{}", ran.stdout, ran.stderr);
        assert_eq!(ran.json()["culprits"], serde_json::json!(culprits), "night {night}: {all:?}");
        assert_close(ran.json()["kpis"][0]["reference"].as_f64().unwrap(), release(&[]).end_value(), 1e-9);
    }
}
