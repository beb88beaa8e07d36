//! How often each detector names the right modules, and how its time grows with the tables.
//!
//! `cargo bench --bench detectors`, or with `-- --help` for its settings.

#![allow(clippy::print_stdout, clippy::unwrap_used, reason = "a benchmark prints, and stops at any error")]

mod plants;
mod scaling;

use adioss::internals::detect::{Latent, Method, Options};
use adioss::internals::engine::ReplayKind;
use adioss::internals::schedule::{Design, Settings};
use case::Case;
use clap::Parser;
use plant::Plant;
use plants::{case, plant, rates, ring};
use rates::Tally;

/// Fault sizes and noise levels, both as shares.
const CONDITIONS: [(f64, f64); 4] = [(0.1, 0.0), (0.01, 0.0), (0.1, 0.001), (0.01, 0.001)];

#[derive(Parser)]
struct Args {
    /// The schedules to draw for each of the 16 fault sets in each condition
    #[arg(long, default_value_t = 6)]
    orders: usize,
    /// The first schedule's seed. The detectors were tuned on seeds below 100,000
    #[arg(long, default_value_t = 1_000_000)]
    seed: u64,
    #[arg(long, value_enum, default_value_t)]
    design: Design,
    #[arg(long, default_value_t = Settings::default().block)]
    block: usize,
    /// Switch between twins, with a per-module replay
    #[arg(long)]
    twin: bool,
    /// Leave out MixED-DMD with an autoencoder, which takes most of the time
    #[arg(long)]
    no_embedding: bool,
    /// Measure time against the tables' length instead
    #[arg(long)]
    scaling: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    if args.scaling {
        return scaling::run();
    }
    let detectors = [
        ("NoDyn", Method::Nodyn, Latent::None),
        ("Wiring test", Method::Wiring, Latent::None),
        ("MixED-DMD", Method::MixedDmd, Latent::None),
        ("MixED-DMD with an embedding", Method::MixedDmd, Latent::Auto),
    ];
    println!("Right set, in % of {} cases a column.\n", 16 * args.orders);
    println!("| Plant | Detector | 10 % | 1 % | 10 %, noise | 1 %, noise | All | Accuses an innocent |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for plant in [Plant::vehicle(), Plant::process()] {
        for (name, method, latent) in detectors.into_iter().filter(|each| each.2 == Latent::None || !args.no_embedding)
        {
            let mut options = Options::default();
            (options.methods, options.latent, options.wiring) = (vec![method], latent, Some(plant.wiring()));
            let tallies = [0, 1, 2, 3].map(|condition| rates::measure(&plant, &args.cases(condition), &options));
            print_row(plant.name, name, tallies.map(|rates| rates.calibrated));
            if method != Method::Wiring {
                print_row(plant.name, &format!("{name}, the paper's rule"), tallies.map(|rates| rates.published));
            }
        }
    }
}

impl Args {
    fn cases(&self, condition: usize) -> Vec<Case> {
        let count = 16 * self.orders;
        let (size, noise) = CONDITIONS[condition];
        let case = |index: usize| {
            let case = Case::new(index % 16, self.seed + (condition * count + index) as u64);
            let replay = if self.twin { ReplayKind::PerModule } else { case.replay };
            let settings = Settings { design: self.design, block: self.block, ..case.settings };
            Case { size, noise, replay, settings, ..case }
        };
        (0..count).map(case).collect()
    }
}

fn print_row(plant: &str, detector: &str, tallies: [Tally; 4]) {
    let all: Tally = tallies.into_iter().sum();
    let share = |count: usize, tally: &Tally| 100.0 * count as f64 / tally.cases as f64;
    let right: Vec<String> =
        tallies.iter().chain([&all]).map(|each| format!("{:.0}", share(each.right, each))).collect();
    println!("| {plant} | {detector} | {} | {:.1} |", right.join(" | "), share(all.accusing, &all));
}
