//! Commands that overlap on one store. `b` takes its gain from outside, so their runs have one key and other tables.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rand::{RngExt, SeedableRng};

use super::*;
use crate::store::wait_until;
use crate::support::Ran;

const COMMANDS: [&str; 7] = [
    "run w.yaml",
    "run w.yaml --fresh --update all",
    "diagnose w.yaml",
    "diagnose w.yaml --fresh --narrow",
    "regress w.yaml",
    "accept w.yaml --module c --candidate a.fmu",
    "store w.yaml --prune",
];

/// Approved with a gain of 1 in both scenarios. With `HOLD` set, the second scenario waits for the file `go`.
fn approved() -> Project {
    let project = chain(&Probe::gain());
    let [held, go] = ["held", "go"].map(|name| project.path(name).display().to_string());
    let wait = format!("[ -z \"$HOLD\" ] || {{ touch {held}; until [ -e {go} ]; do sleep 0.01; done; }}");
    let script = format!("echo outside_file {}/gain-$GAIN", project.path(".").display());
    project.write("b.fmu", Probe::gain().first_runs(script).bytes()).write("gain-1", "1").write("gain-2", "2");
    let counted = format!("echo >>{0}$HOLD; [ $(wc -l <{0}$HOLD) -lt 2 ] || {wait}", project.path("count").display());
    project.write("c.fmu", Probe::gain().first_runs(counted).bytes());
    project.edit("w.yaml", "kpis:", "scenarios: {one: {}, two: {stop: 2}}\nkpis:");
    give(give(&project, "a", "update: {parameters: {gain: 1.05}}"), "b", "update: {parameters: {gain: 1.1}}");
    answer(command(&project, "baseline w.yaml", 1).spawn().unwrap());
    project
}

fn command(project: &Project, words: &str, gain: usize) -> Command {
    let mut command = project.command(words);
    command.env("GAIN", gain.to_string()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The exit code, and the parts of the report that do not tell of the store.
fn answer(child: Child) -> (i32, [Value; 3]) {
    let ran = Ran::from(child.wait_with_output().unwrap());
    let mut report: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
    report["kpis"].as_array_mut().into_iter().flatten().for_each(|kpi| kpi["history"] = Value::Null);
    (ran.code, ["verdict", "culprits", "kpis"].map(|key| report[key].clone()))
}

#[test]
fn a_gate_judges_its_own_tables_after_another_command_has_replaced_them() {
    let project = approved();
    let held = command(&project, "regress w.yaml --json --jobs 1 --out held-out", 2).env("HOLD", "1").spawn().unwrap();
    wait_until(|| project.path("held").exists());
    let other = answer(command(&project, "regress w.yaml --json", 1).spawn().unwrap());
    project.write("go", "");
    let (code, [.., kpis]) = answer(held);
    assert_eq!((other.0, code, [&kpis[0]["updated"], &kpis[1]["updated"]]), (0, 1, [&json!(2.0); 2]));
}

#[test]
fn commands_that_overlap_at_random_give_the_answers_that_they_give_alone() {
    let (project, mut random) = (approved(), rand_chacha::ChaCha8Rng::seed_from_u64(21));
    let start = |(which, gain): (usize, usize), out: usize| {
        let out = if which == 0 || which == 1 || which == 6 { String::new() } else { format!("--out out-{out}") };
        command(&project, &format!("{} --json {out}", COMMANDS[which]), gain).spawn().unwrap()
    };
    let mut alone = std::collections::HashMap::new();
    for _ in 0..6 {
        let drawn = [1, 2, 1, 2].map(|gain| (random.random_range(0..COMMANDS.len()), gain));
        drawn.iter().for_each(|&each| _ = alone.entry(each).or_insert_with(|| answer(start(each, 0))));
        let mut children = Vec::new();
        for (out, each) in drawn.into_iter().enumerate() {
            std::thread::sleep(Duration::from_millis(random.random_range(0..60)));
            children.push((each, start(each, out)));
        }
        for (each @ (which, _), child) in children {
            let found = answer(child);
            // Pruning is refused while another command runs.
            assert!(
                found == alone[&each] || which == 6 && found.0 == 2,
                "{drawn:?}: {found:?}, not {:?}",
                alone[&each]
            );
        }
    }
}
