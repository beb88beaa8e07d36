//! Seeded faults at random points of whole campaigns. `ADIOSS_CAMPAIGNS` sets how many.

use std::collections::BTreeMap;
use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::faults::counting;
use super::*;

const COMMANDS: [&str; 5] = [
    "diagnose w.yaml",
    "regress moved.yaml",
    "regress same.yaml",
    "accept w.yaml --module a --candidate a-new.fmu",
    "accept w.yaml --module b --candidate b-new.fmu",
];

/// The updates of `a` and `c` move the KPI, and that of `b` is a rebuild. Every instance obeys its line of `plan`.
fn project() -> Project {
    let project = chain(&Probe::gain());
    let script = format!(r#"eval "$(sed -n ${{N}}p {})""#, project.path("plan").display());
    let probe = |note: &str| rebuilt(counting(Probe::lag().start("tau", 0.1), &project, &script), note);
    project.write("plan", "").write("moved.yaml", CHAIN).write("same.yaml", CHAIN);
    for (module, gain) in [("a", 1.05), ("b", 1.0), ("c", 1.1)] {
        project.write(&format!("{module}.fmu"), probe(module).bytes());
        project.write(&format!("{module}-new.fmu"), probe(&format!("new {module}")).start("gain", gain).bytes());
        give(&project, module, &format!("update: {{fmu: {module}-new.fmu}}"));
    }
    project.adioss("baseline moved.yaml").exits(0);
    project.adioss("baseline same.yaml").exits(0);
    project.edit("moved.yaml", ".fmu", "-new.fmu").edit("same.yaml", "b.fmu", "b-new.fmu");
    project
}

/// The exit code, the verdict and the culprits; and how many instances were made.
fn campaign(project: &Project, command: &str, jobs: usize, plan: &str) -> (Value, usize) {
    _ = std::fs::remove_dir_all(project.path(".adioss"));
    project.write("plan", plan).write("count", "");
    let ran = project.adioss(&format!("{command} --json --jobs {jobs}"));
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
    (json!([ran.code, report["verdict"], report["culprits"]]), project.read("count").len())
}

/// One to three faults, of which each strikes one to three instances in a row.
fn plan(random: &mut ChaCha8Rng, instances: usize) -> String {
    let mut lines = vec![String::new(); instances + 3];
    for _ in 0..random.random_range(1..=3) {
        let (first, kind) =
            (random.random_range(0..instances), ["refuse", "error", "crash", "kill"][random.random_range(0..4)]);
        for line in &mut lines[first..first + random.random_range(1..=3)] {
            *line = kind.into();
        }
    }
    // A failure that repeats at the same time is the model's by definition, so no two have one time.
    let mut time = random.random_range(0..9);
    lines.iter().fold(String::new(), |mut plan, kind| {
        time = (time + usize::from(!kind.is_empty())) % 9;
        _ = match kind.as_str() {
            "" => writeln!(plan),
            "refuse" => writeln!(plan, "false"),
            kind => writeln!(plan, "echo fault {kind}; echo fault_time 0.{}", time + 1),
        };
        plan
    })
}

#[test]
fn a_disturbed_campaign_gives_the_undisturbed_verdict_or_exit_4() {
    let campaigns = std::env::var("ADIOSS_CAMPAIGNS").map_or(20, |count| count.parse().unwrap());
    let project = project();
    let undisturbed = COMMANDS.map(|command| campaign(&project, command, 1, ""));
    assert_eq!(undisturbed.each_ref().map(|(answer, _)| answer[0].as_i64().unwrap()), [0, 1, 0, 1, 0]);
    assert_eq!([&undisturbed[0].0[2], &undisturbed[1].0[2]], [&json!(["a", "c"]); 2]);
    let mut tally = BTreeMap::new();
    for seed in 0..campaigns {
        let (mut random, index) = (ChaCha8Rng::seed_from_u64(seed as u64), seed % COMMANDS.len());
        let (expected, instances) = &undisturbed[index];
        let plan = plan(&mut random, *instances);
        let (answer, _) = campaign(&project, COMMANDS[index], random.random_range(1..=2), &plan);
        assert!(answer == *expected || answer[0] == 4, "seed {seed}: {answer} in place of {expected}, under\n{plan}");
        *tally.entry(if answer == *expected { "the same verdict" } else { "exit 4" }).or_insert(0) += 1;
    }
    assert!(tally["the same verdict"] > campaigns / 2, "{tally:?}");
    std::fs::write(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("injection.txt"), format!("{tally:?}\n"))
        .unwrap();
}
