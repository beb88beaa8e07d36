//! How time, memory and disk grow with the job.

use crate::ring::Ring;
use crate::stand::{Stand, Usage};

const DIAGNOSE: &str = "diagnose ring.yaml --jobs 2";
const REGRESS: &str = "regress ring.yaml --jobs 2";

fn diagnosed(steps: u64) -> Ring {
    Ring { steps, has_updates: true, ..Ring::default() }
}

/// The least processor time of two.
fn least(measure: impl Fn() -> Usage) -> Usage {
    (0..2).map(|_| measure()).min_by(|a, b| a.cpu.total_cmp(&b.cpu)).expect("two")
}

pub fn growth(stand: &Stand) {
    println!("Ten times the job: processor time of all processes, and peak memory of the largest");
    let outputs = |count: usize| Ring { further_outputs: count / 10 - 5, ..diagnosed(1000) };
    for (what, rings) in [
        ("2,000 to 20,000 outputs", [2000, 20_000].map(outputs)),
        ("50,000 to 500,000 steps", [50_000, 500_000].map(diagnosed)),
        ("5 to 50 scenarios", [5, 50].map(|scenarios| Ring { scenarios, ..diagnosed(5000) })),
        ("20 to 200 modules", [20, 200].map(|modules| Ring { modules, ..diagnosed(10_000) })),
        (
            "18,000 to 180,000 steps, detectors",
            [18_000, 180_000].map(|steps| Ring { has_doe: true, ..diagnosed(steps) }),
        ),
    ] {
        let [small, large] = rings.map(|ring| {
            stand.write(&ring);
            least(|| stand.adioss(DIAGNOSE))
        });
        println!(
            "  {what:<35} {:.2} s to {:.2} s: {:.1} times; {:.0} MiB to {:.0} MiB: {:.1} times",
            small.cpu,
            large.cpu,
            large.cpu / small.cpu,
            small.mebibytes,
            large.mebibytes,
            large.mebibytes / small.mebibytes
        );
    }
}

pub fn store(stand: &Stand) {
    const STEPS: u64 = 500_000;
    println!(
        "500,000 steps of 50 outputs: disk of the store and of --out, and processor time with an empty store and again"
    );
    let table = (STEPS * 51 * 8) as f64;
    let again = |what: &str, command: &str, first: Usage| {
        let [store, reports] = [".adioss", "adioss-out"].map(|folder| stand.bytes(folder) / table);
        let (first, again) = (first.cpu, stand.adioss_again(command).cpu);
        println!(
            "  {what:<28} {store:.1} + {reports:.1} tables; {first:.2} s and {again:.2} s: {:.3} times",
            again / first
        );
    };
    for (what, work) in [("diagnose", 0.0), ("diagnose, 1 µs a module step", 1e-6)] {
        stand.write(&Ring { work, ..diagnosed(STEPS) });
        again(what, DIAGNOSE, stand.adioss(DIAGNOSE));
    }
    stand.write(&Ring { steps: STEPS, ..Ring::default() });
    stand.adioss("baseline ring.yaml");
    stand.write(&Ring { steps: STEPS, is_updated: true, ..Ring::default() });
    again("regress", REGRESS, stand.adioss_again(REGRESS));

    stand.write(&Ring { steps: 4, ..Ring::default() });
    stand.adioss("run ring.yaml");
    let runs = stand.path(".adioss/runs");
    let stored = runs.read_dir().expect("the runs").flatten().next().expect("a run").path();
    (0..100_000).for_each(|run| _ = std::fs::copy(&stored, runs.join(format!("{run:064x}.table"))).expect("room"));
    let seconds = stand.adioss_again("store ring.yaml --prune").wall;
    assert_eq!(runs.read_dir().expect("the runs").count(), 0, "runs are left");
    println!("Pruning 100,000 runs: {seconds:.1} s");
}
