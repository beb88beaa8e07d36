//! Time and memory of the `adioss` command, against a C loop that does the same with no orchestrator. Linux only.
//!
//! `cargo bench --bench speed -- [ring] [memory] [cores] [isolation] [host] [growth] [store] [demo]`
//!
//! `host` puts the words of `$VIA`, such as `ssh -T localhost`, before `adioss host`.
//!
//! The part `peers` runs only when it is named. It needs `pip install fmpy==0.3.32 libcosimpy==0.0.6`.

#![allow(clippy::print_stdout, clippy::expect_used, reason = "a benchmark reports on the terminal")]

mod ring;
mod size;
mod stand;

use ring::{Features, Ring};
use stand::{Stand, Usage};

const RING_STEPS: u64 = 1_000_000;

type Part = (&'static str, fn(&Stand));
const PARTS: [Part; 8] = [
    ("ring", ring),
    ("memory", memory),
    ("cores", cores),
    ("isolation", isolation),
    ("host", host),
    ("growth", size::growth),
    ("store", size::store),
    ("demo", demo),
];

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let stand = Stand::build();
    for (_, measure) in PARTS.iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|word| word == name)) {
        measure(&stand);
    }
    if asked.iter().any(|word| word == "peers") {
        peers(&stand);
    }
}

/// The best of five, taken in turns so that a busy moment costs every contender alike.
fn best<const N: usize>(cost: fn(&Usage) -> f64, contenders: [&dyn Fn() -> Usage; N]) -> [f64; N] {
    (0..5).fold([f64::INFINITY; N], |best, _| std::array::from_fn(|index| best[index].min(cost(&contenders[index]()))))
}

/// The two may round a unit's factor differently.
fn assert_agree(other: &Usage, ours: &Usage) {
    let (other, ours) = (other.stdout.trim().parse::<f64>().expect("a number"), ours.first_kpi().expect("a KPI"));
    assert!((other / ours - 1.0).abs() < 1e-12, "the results differ: {other} and {ours}");
}

fn ring(stand: &Stand) {
    println!("Ten-module ring: processor time per step, of all processes, start-up included");
    for (recording, steps, floor_file, flags) in [
        ("KPIs only", 4 * RING_STEPS, "", ""),
        ("the store", RING_STEPS, "floor.bin", ""),
        ("Parquet", RING_STEPS, "floor.bin", "-o ring.parquet"),
        ("CSV", RING_STEPS / 4, "floor.csv", "-o ring.csv"),
    ] {
        stand.write(&Ring { steps, records_all: !floor_file.is_empty(), ..Ring::default() });
        let floor = || stand.floor(&format!("ring {steps} {floor_file}"));
        let ours = || stand.adioss(&format!("run ring.yaml --json {flags}"));
        assert_agree(&floor(), &ours());
        let [floor, ours] = best(|usage| usage.cpu, [&floor, &ours]).map(|seconds| seconds / steps as f64 * 1e9);
        println!("  {recording:<10} C loop {floor:>6.0} ns, adioss {ours:>6.0} ns: {:.2} times", ours / floor);
    }
}

fn peers(stand: &Stand) {
    println!("Ten-module ring: processor time per step, with adioss's start-up and without the peer's");
    for (name, peer, features, steps) in [
        ("FMPy's container, FMI 2 and 3", "fmpy", Features::BothStandards, RING_STEPS),
        ("libcosim, FMI 2", "libcosim", Features::Fmi2, RING_STEPS / 4),
    ] {
        stand.write(&Ring { steps, features, ..Ring::default() });
        let (theirs, ours) = (|| stand.peer(&format!("{peer} {steps}")), || stand.adioss("run ring.yaml --json"));
        assert_agree(&theirs(), &ours());
        let [theirs, ours] = best(|usage| usage.cpu, [&theirs, &ours]).map(|seconds| seconds / steps as f64 * 1e9);
        println!("  {name:<34} {theirs:>6.0} ns, adioss {ours:>5.0} ns: {:.2} times", ours / theirs);
    }
}

fn memory(stand: &Stand) {
    println!("Ten-module ring: peak memory of the largest process");
    for flags in ["", "-o ring.parquet", "-o ring.csv"] {
        let [short, long] = [RING_STEPS / 10, 3 * RING_STEPS].map(|steps| {
            stand.write(&Ring { steps, ..Ring::default() });
            stand.adioss(&format!("run ring.yaml {flags}")).mebibytes
        });
        println!("  run {flags:<16} {short:>3.0} MiB at 100,000 steps, {long:>3.0} MiB at 3,000,000");
    }
}

fn cores(stand: &Stand) {
    println!("FMUs that take 1 ms a step: speed with --jobs 2 against --jobs 1");
    for (what, scenarios, steps) in [("across runs", 4, 50), ("within one Jacobi run", 1, 200)] {
        stand.write(&Ring { steps, scenarios, work: 0.001, ..Ring::default() });
        let with = |jobs| stand.adioss(&format!("run ring.yaml --jobs {jobs}"));
        let [one, two] = best(|usage| usage.wall, [&|| with(1), &|| with(2)]);
        println!("  {what:<22} {one:.2} s and {two:.2} s: {:.2} times", one / two);
    }
}

fn isolation(stand: &Stand) {
    const STEPS: u64 = 100_000;
    let with = |isolate: bool| {
        stand.write(&Ring { steps: STEPS, first: format!("isolate: {isolate}"), ..Ring::default() });
        stand.adioss("run ring.yaml")
    };
    let pipe = || stand.floor(&format!("pipe {STEPS}"));
    let [pipe, shared, alone] =
        best(|usage| usage.wall, [&pipe, &|| with(false), &|| with(true)]).map(|s| s / STEPS as f64 * 1e6);
    let added = alone - shared;
    println!(
        "A module in its own process adds {added:.1} µs a step; a bare round trip is {pipe:.1} µs: {:.2} times",
        added / pipe
    );
}

fn host(stand: &Stand) {
    const STEPS: u64 = 100_000;
    let via = std::env::var("VIA").unwrap_or_default();
    let command = via.split_whitespace().chain([env!("CARGO_BIN_EXE_adioss"), "host"]).map(String::from);
    let with = |host: Vec<String>, steps| {
        stand.write(&Ring { steps, first: format!("host: {host:?}"), ..Ring::default() });
        stand.adioss("run ring.yaml --json")
    };
    let (here, hosted) = (|steps| with(Vec::new(), steps), |steps| with(command.clone().collect(), steps));
    let bare = |trips| stand.floor(&format!("via {trips} {via} {} echo", stand.floor_path()));
    assert_eq!(here(100).first_kpi(), hosted(100).first_kpi(), "the results differ");
    // The runs of one step take the time to connect out of the others.
    let [bare, bare_start, hosted, hosted_start, here, here_start] = best(
        |usage| usage.wall,
        [&|| bare(STEPS), &|| bare(1), &|| hosted(STEPS), &|| hosted(1), &|| here(STEPS), &|| here(1)],
    );
    let [bare, added] =
        [bare - bare_start, hosted - hosted_start - (here - here_start)].map(|s| s / STEPS as f64 * 1e6);
    println!(
        "A module behind `{}adioss host` adds {added:.1} µs a step and {:.2} s a run; a bare round trip is {bare:.1} µs: {:.2} times",
        if via.is_empty() { via.clone() } else { format!("{via} ") },
        hosted_start - here_start,
        added / bare
    );
}

fn demo(stand: &Stand) {
    let [seconds] = best(|usage| usage.wall, [&|| stand.adioss("demo")]);
    println!("The demo, from an empty store to its report: {seconds:.2} s");
}
