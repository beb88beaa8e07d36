//! A run that is killed goes on from its checkpoint, and gives the table of a run that was not.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{files_with, give};
use crate::fmus::bus::edited;
use crate::probe::{Fault, Probe};
use crate::store::{alter, entries};
use crate::support::Project;

const STEP: f64 = 0.25;
/// `slow` takes at least a millisecond for a step, so an interval has at most this many.
const STEPS_IN_INTERVAL: usize = 40;
const RUN: &str = "run w.yaml --json -o t.csv --checkpoint 0.04";
/// A checkpoint after every row.
const RUN_DENSELY: &str = "run w.yaml --json -o t.csv --checkpoint 1e-9";

/// A loop of 128 steps that never comes to rest.
const LOOP: &str = "\
time: {stop: 32, step: 0.25}
modules:
  a: {fmu: a.fmu, parameters: {gain: -0.7, tau: 3}}
  slow: {fmu: slow.fmu, parameters: {gain: 0.3}}
  b: {fmu: b.fmu, parameters: {tau: 2}}
connections: [inputs.wave -> a.u2, b.y -> a.u, a.y -> slow.u, slow.y -> b.u]
scenarios: {waves: {inputs: wave.csv}}
kpis:
  out: {value: mean(b.y), tolerance: 0.1%}
";

fn slow() -> Probe {
    Probe::integrator().serialises("rightly")
}

/// `slow` tallies its steps in `slow.steps`, and `b` in `b.steps`.
fn looped(a: Probe, slow: Probe, b: Probe) -> Project {
    let project = Project::new();
    project.write("w.yaml", LOOP).write("wave.csv", "time,wave\n0,1\n7,-2\n13,3\n22,-1\n32,2\n");
    project.write("a.fmu", a.inputs(2).bytes()).write("b.fmu", b.tallies(&project.path("b.steps")).bytes());
    project.write("slow.fmu", slow.tallies(&project.path("slow.steps")).bytes());
    project
}

/// The process and the number of each step that a module has taken.
fn steps(project: &Project, module: &str) -> Vec<(u32, f64)> {
    let text = std::fs::read_to_string(project.path(&format!("{module}.steps"))).unwrap_or_default();
    let step = |line: &str| {
        let (process, time) = line.strip_suffix('\n')?.split_once(' ')?;
        Some((process.parse().ok()?, time.parse::<f64>().ok()? / STEP))
    };
    text.split_inclusive('\n').filter_map(step).collect()
}

fn forget_steps(project: &Project) {
    project.write("slow.steps", "").write("b.steps", "");
}

/// Kills the command once `slow`'s steps are as wanted and `delay` has passed. Says whether it had not ended by then.
fn kill(project: &Project, command: &str, delay: Duration, is_due: impl Fn(&[(u32, f64)]) -> bool) -> bool {
    let before = steps(project, "slow").len();
    let mut child = project.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() && !is_due(&steps(project, "slow")[before..]) {
        std::thread::sleep(Duration::from_millis(2));
    }
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

/// Leaves the checkpoint of a run that was killed in the step from 20 s. `slow` must be [`stopping`].
fn kill_at_20(project: &Project) {
    project.write("stop", "");
    let is_there = |steps: &[(u32, f64)]| steps.last().is_some_and(|(_, step)| *step == 79.0);
    let has_checkpoint = || checkpoint_files(project).iter().any(|file| file.to_string_lossy().contains("/81-"));
    assert!(kill(project, RUN_DENSELY, Duration::ZERO, |steps| is_there(steps) && has_checkpoint()));
    std::fs::remove_file(project.path("stop")).unwrap();
    forget_steps(project);
}

/// With a `slow` that hangs at 20 s while there is a file `stop`.
fn stopping(a: Probe, slow: Probe, b: Probe) -> Project {
    let project = looped(a, slow.clone(), b);
    let script = format!("[ ! -e {} ] || printf 'fault hang\\nfault_time 20'", project.path("stop").display());
    project.write("slow.fmu", slow.first_runs(script).tallies(&project.path("slow.steps")).bytes());
    project
}

fn checkpoint_files(project: &Project) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(project.path(".adioss/checkpoints")).min_depth(2).sort_by_file_name();
    all.into_iter().flatten().map(walkdir::DirEntry::into_path).collect()
}

/// The table and the warnings of a run that has a store of its own, and no checkpoint.
fn undisturbed(project: &Project) -> (String, String) {
    let ran = project.adioss("run w.yaml --json -o t.csv --store other --fresh").exits(0);
    forget_steps(project);
    (project.read("t.csv"), ran.stderr)
}

#[track_caller]
fn assert_finishes_as(project: &Project, command: &str, expected: &(String, String)) {
    let ran = project.adioss(command).exits(0);
    assert!(project.read("t.csv") == expected.0, "another table from\n{}", project.read("w.yaml"));
    assert_eq!(ran.stderr, expected.1);
    assert_eq!(entries(&project.path(".adioss/checkpoints")), [] as [PathBuf; 0]);
}

#[test]
fn modules_that_ticks_join_catch_up_on_the_recorded_ticks() {
    let project = stopping(Probe::lag(), slow(), Probe::lag());
    project.write("node.fmu", edited("node", |text| text)).write("bus.fmu", edited("bus", |text| text));
    let nodes = "coupling: gauss-seidel\nrecord: ['*@ticks']\nmodules:\n  one: {fmu: node.fmu, parameters: {cycle: 0.11}}\n  \
                 bus: {fmu: bus.fmu, step: 1}\n  two: {fmu: node.fmu, step: 0.125}";
    project.edit("w.yaml", "modules:", nodes);
    project.edit("w.yaml", "connections: [", "connections: [one.Can <-> bus.Node1, two.Can <-> bus.Node2, ");
    let expected = undisturbed(&project);
    kill_at_20(&project);
    assert_finishes_as(&project, RUN, &expected);
    assert!(steps(&project, "slow").iter().all(|(_, step)| *step > 70.0));
}

#[test]
fn after_a_hundred_seeded_kills_every_table_is_the_undisturbed_one() {
    let ways = ["rightly", "wrongly", "", "by_crashing", "and_changes_course", "pointers", "only_the_time"];
    let (mut random, mut kills) = (ChaCha8Rng::seed_from_u64(24), 0);
    for case in 0.. {
        let way = |probe: Probe, at: usize| match ways[at % ways.len()] {
            "" => probe,
            how => probe.serialises(how),
        };
        let kinds = [Probe::lag(), Probe::lag().model_exchange(), Probe::stairs().event_mode(), Probe::lag().fmi3()];
        let b = way(kinds[random.random_range(0..kinds.len())].clone(), case);
        let project = looped(way(Probe::lag(), random.random_range(0..ways.len())), slow().waits(0.001), b);
        give(
            &project,
            "a",
            ["isolate: false", "isolate: true", "step: 0.75", "step: 0.125"][random.random_range(0..4)],
        );
        let coupling = ["jacobi", "gauss-seidel"][random.random_range(0..2)];
        project.edit("w.yaml", "modules:", &format!("coupling: {coupling}\nmodules:"));
        let (command, expected) = (format!("{RUN} --jobs {}", random.random_range(1..3)), undisturbed(&project));
        let mut furthest = -1.0;
        let mut count_repeated_steps = || {
            let taken = steps(&project, "slow");
            let repeated = taken.iter().filter(|(_, step)| *step <= furthest).count();
            assert!(repeated <= STEPS_IN_INTERVAL, "case {case} took {repeated} steps again");
            furthest = taken.iter().fold(furthest, |most, (_, step)| step.max(most));
            forget_steps(&project);
        };
        for moment in (0..8).map(|_| random.random_range(0.0..115.0)).sorted_by(f64::total_cmp).collect::<Vec<_>>() {
            let delay = Duration::from_micros(random.random_range(0..4000));
            let is_due = |steps: &[(u32, f64)]| steps.last().is_some_and(|(_, step)| *step >= moment);
            kills += usize::from(kill(&project, &command, delay, is_due));
            count_repeated_steps();
            if !entries(&project.path(".adioss/runs")).is_empty() {
                break;
            }
        }
        // A stored run is checked from its start.
        let is_stored = !entries(&project.path(".adioss/runs")).is_empty();
        assert_finishes_as(&project, &command, &expected);
        if !is_stored {
            count_repeated_steps();
        }
        if kills >= 100 {
            break;
        }
    }
}

#[test]
fn only_a_module_whose_state_is_right_skips_its_steps() {
    let restored = [
        Probe::lag().serialises("rightly").warns(),
        Probe::lag().fmi3().all_types().serialises("and_changes_course"),
        Probe::lag().model_exchange().serialises("rightly"),
        Probe::stairs().event_mode().serialises("rightly"),
    ];
    let replayed = ["wrongly", "by_crashing", "by_hanging", "pointers", "a_later_crash"];
    let replayed = replayed.map(|how| Probe::lag().serialises(how)).into_iter().chain([
        Probe::lag(),
        // Its rows so far cannot show that its state is lost.
        Probe::lag().start("gain", 0.0).serialises("only_the_time"),
        Probe::lag().serialises("rightly").first_runs("echo >scratch-file"),
    ]);
    for (b, is_restored) in restored.into_iter().map(|b| (b, true)).chain(replayed.map(|b| (b, false))) {
        let project = stopping(Probe::lag(), slow(), b.clone());
        let expected = undisturbed(&project);
        kill_at_20(&project);
        assert_finishes_as(&project, &RUN.replace("0.04", "600"), &expected);
        let first = steps(&project, "b").iter().map(|(_, step)| *step).fold(f64::INFINITY, f64::min);
        assert_eq!(first > 70.0, is_restored, "{first} of {b:?}");
    }
}

#[test]
fn slow_modules_are_replayed_side_by_side_whatever_the_coupling() {
    let project = stopping(Probe::lag(), Probe::integrator().waits(0.003), Probe::lag());
    project.edit("w.yaml", "modules:", "coupling: gauss-seidel\nmodules:");
    project.write("b.fmu", Probe::lag().waits(0.001).tallies(&project.path("slow.steps")).bytes());
    let expected = undisturbed(&project);
    kill_at_20(&project);
    assert_finishes_as(&project, &format!("{RUN} --jobs 1"), &expected);
    // One after the other, `slow` would end every step before `b` does.
    let taken = steps(&project, "slow");
    let (slow, _) = taken[taken.len() - 2];
    assert!(taken.chunks(2).any(|pair| pair[0].0 != slow), "{taken:?}");
}

#[test]
fn a_wrong_state_costs_no_other_module_a_second_replay() {
    let project = stopping(Probe::lag().serialises("wrongly"), slow(), Probe::lag());
    let expected = undisturbed(&project);
    kill_at_20(&project);
    assert_finishes_as(&project, RUN, &expected);
    assert_eq!(steps(&project, "b").len(), 128);
}

#[test]
fn a_damaged_checkpoint_is_dropped() {
    let cut = |file: &std::path::Path| std::fs::write(file, &std::fs::read(file).unwrap()[..100]).unwrap();
    let project = stopping(Probe::lag(), slow(), Probe::lag());
    let expected = undisturbed(&project);
    for (damage, extension) in [alter, cut].into_iter().cartesian_product(["states", "outputs"]) {
        _ = std::fs::remove_dir_all(project.path(".adioss"));
        kill_at_20(&project);
        checkpoint_files(&project).iter().filter(|it| it.extension().unwrap() == extension).for_each(|it| damage(it));
        assert_finishes_as(&project, RUN, &expected);
        assert_eq!(steps(&project, "slow")[0].1, 0.0);
    }
}

#[test]
fn a_run_starts_again_if_a_module_has_changed_outside_its_files_or_fresh_is_given() {
    for (changed, flags) in [("a", ""), ("slow", ""), ("", "--fresh")] {
        let outside = Project::new();
        let reading = |probe: Probe, name: &str| probe.outside_gain(&outside.write(name, "1").path(name));
        let project = stopping(reading(Probe::lag(), "a"), reading(slow(), "slow"), Probe::lag());
        kill_at_20(&project);
        outside.write(if changed.is_empty() { "neither" } else { changed }, "1.01");
        assert_finishes_as(&project, &format!("{RUN} {flags}"), &undisturbed(&project));
        assert!(steps(&project, "slow").iter().any(|(_, step)| *step == 0.0));
    }
}

#[test]
fn a_run_that_until_ends_goes_on_to_the_same_end() {
    let project = stopping(Probe::lag(), slow(), Probe::lag());
    project.edit("w.yaml", "{inputs: wave.csv}", "{inputs: wave.csv, until: time > 25 and b.y < 100}");
    let expected = undisturbed(&project);
    kill_at_20(&project);
    assert_finishes_as(&project, RUN, &expected);
    assert!(steps(&project, "slow")[0].1 > 70.0);
}

#[test]
fn a_checkpoint_holds_no_env_value_and_serves_no_other() {
    for (secret, is_restored) in [("hunter-4711", true), ("hunter-4712", false)] {
        let project = stopping(Probe::lag(), slow(), Probe::lag());
        let expected = undisturbed(give(&project, "slow", "env: {PROBE_SECRET: hunter-4711}"));
        kill_at_20(&project);
        assert_eq!(files_with(&project, ".adioss", "hunter"), [] as [PathBuf; 0]);
        assert_finishes_as(project.edit("w.yaml", "hunter-4711", secret), RUN, &expected);
        assert_eq!(steps(&project, "slow")[0].1 > 70.0, is_restored);
    }
}

#[test]
fn checkpoints_count_in_the_stores_size_and_are_pruned_with_it() {
    let project = stopping(Probe::lag(), slow(), Probe::lag());
    kill_at_20(&project);
    let bytes: u64 = checkpoint_files(&project).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(project.adioss("store --json").json()["other"]["bytes"].as_u64().unwrap() >= bytes);
    crate::store::wait_until(|| project.adioss("store --prune --older-than 1").code == 0);
    assert!(!checkpoint_files(&project).is_empty());
    assert!(project.adioss("store --prune --json").exits(0).json()["removed"]["bytes"].as_u64().unwrap() > bytes);
    assert_eq!(checkpoint_files(&project), [] as [PathBuf; 0]);
}

#[test]
fn a_failure_reads_as_without_checkpoints_and_leaves_none() {
    let project = looped(Probe::lag(), slow().fault(Fault::Error, 5.0), Probe::lag());
    let reports = ["600", "1e-9"].map(|interval| project.adioss(&RUN.replace("0.04", interval)).exits(3).json());
    assert_eq!(reports[0], reports[1]);
    assert_eq!(entries(&project.path(".adioss/checkpoints")), [] as [PathBuf; 0]);
}

#[test]
fn two_commands_can_keep_checkpoints_of_one_run() {
    let project = looped(Probe::lag(), slow().waits(0.001), Probe::lag());
    let expected = undisturbed(&project);
    let mut other = project.command(&RUN.replace("t.csv", "u.csv")).stdout(Stdio::null()).spawn().unwrap();
    project.adioss(RUN).exits(0);
    assert!(other.wait().unwrap().success());
    assert_eq!([project.read("t.csv"), project.read("u.csv")], [expected.0.clone(), expected.0]);
    assert_eq!(entries(&project.path(".adioss/checkpoints")), [] as [PathBuf; 0]);
}

/// It has mixes that record few columns, playbacks, replays and a switched run.
#[test]
fn every_run_of_a_diagnosis_is_the_same_after_kills() {
    let project = looped(Probe::lag().serialises("rightly"), slow().waits(0.0002), Probe::lag().serialises("wrongly"));
    project.write("new.fmu", Probe::lag().inputs(2).hidden_gain(1.1).serialises("rightly").bytes());
    give(give(&project, "a", "update: {fmu: new.fmu}"), "b", "update: {parameters: {gain: 1.2}}").seal();
    project.edit("w.yaml", "modules:", "doe: {block: 8}\nmodules:");
    let command = |store| format!("diagnose w.yaml --json --jobs 1 --checkpoint 0.02 --store {store}");
    let whole = project.adioss(&command("other")).exits(0).json();
    let mut kills = 0;
    while kill(&project, &command(".adioss"), Duration::ZERO, |steps| steps.len() > 90 + 5 * kills) {
        kills += 1;
    }
    let resumed = project.adioss(&command(".adioss")).exits(0).json();
    assert!(kills > 3 && ["verdict", "culprits", "kpis"].iter().all(|key| resumed[key] == whole[key]), "{resumed}");
    let tables = |store: &str| -> BTreeMap<_, _> {
        let table = |path: &PathBuf| {
            adioss::internals::table::native::Reader::open(path).unwrap().into_table(|_| true).unwrap()
        };
        let stored = entries(&project.path(store).join("runs"));
        stored.iter().map(|path| (path.file_name().unwrap().to_owned(), table(path))).collect()
    };
    assert!(tables(".adioss") == tables("other"));
}

#[test]
fn a_restored_module_goes_on_extrapolating() {
    let project = stopping(Probe::lag().serialises("rightly"), slow(), Probe::lag());
    project.edit("w.yaml", "modules:", "extrapolate: linear\nmodules:");
    let expected = undisturbed(&project);
    kill_at_20(&project);
    assert_finishes_as(&project, RUN, &expected);
    assert!(steps(&project, "slow")[0].1 > 70.0);
}
