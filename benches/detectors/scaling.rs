//! The detectors' time on tables of the paper's size, and on ten times that.

use adioss::internals::detect::{Method, Options};
use adioss::internals::schedule::{Design, Settings};

use adioss::internals::os::process::cpu_seconds;

use super::ring::Ring;

const REPEATS: usize = 2;

pub fn run() {
    let [short, long] = [18_000, 180_000].map(seconds);
    println!("CPU seconds for 60 signals of 10 modules, the best of {REPEATS}.\n");
    println!("| Detector | 18,000 rows | 180,000 rows | Ratio |\n|---|--:|--:|--:|");
    for ((name, short), (_, long)) in short.into_iter().zip(long) {
        println!("| {name} | {short:.2} | {long:.2} | {:.1} |", long / short);
    }
}

fn seconds(steps: usize) -> [(&'static str, f64); 4] {
    let ring = Ring::new(10, 6, steps);
    let recording = ring.record(&Settings { design: Design::Random, ..Settings::default() }, &[2, 5]);
    let time = |methods: &[Method]| {
        let mut options = Options::default();
        (options.methods, options.wiring) = (methods.to_vec(), Some(ring.wiring()));
        let once = |_| {
            let start = cpu_seconds();
            let found = recording.detect(&options).findings;
            assert!(found.iter().all(|finding| recording.truth.iter().all(|module| finding.faulty.contains(module))));
            cpu_seconds() - start
        };
        (0..REPEATS).map(once).fold(f64::INFINITY, f64::min)
    };
    let [nodyn, wiring, dmd] = [Method::Nodyn, Method::Wiring, Method::MixedDmd].map(|method| time(&[method]));
    [("NoDyn", nodyn), ("Wiring test", wiring), ("MixED-DMD", dmd), ("All three", nodyn + wiring + dmd)]
}
