//! How often `adioss diagnose` is right, and what it costs, on generated networks that brute force can judge.
//!
//! `cargo bench --bench accuracy [-- ORDINARY_CASES CASES_PER_HARD_KIND FIRST_SEED]`

#![allow(clippy::print_stdout, reason = "the results are the output")]

mod networks;

use adioss::internals::search::{Sides, Strategy};

use cases::{Case, HARD, ORDINARY, Recipe};
use engine::{Fallible, NodeFmu};
use memory::Savings;
use networks::{cases, engine, memory, score};
use score::{HEADER, Outcome, Tally};

/// The search was tuned on seeds below the first one here.
const DEFAULTS: [u64; 3] = [500, 30, 8_000_000];

const VARIANTS: [(&str, Strategy, Savings); 6] = [
    ("`factorial`", Strategy::Factorial(Sides::Both), Savings::ShortReplays),
    ("`one-at-a-time`", Strategy::OneAtATime, Savings::ShortReplays),
    ("Group tests alone", Strategy::Auto, Savings::GroupTests),
    ("+ order by whole replays", Strategy::Auto, Savings::WholeReplays),
    ("+ short replays first", Strategy::Auto, Savings::ShortReplays),
    ("+ playback (`auto`)", Strategy::Auto, Savings::Playback),
];

fn main() -> Fallible<()> {
    let mut given = std::env::args().filter_map(|argument| argument.parse().ok());
    let [ordinary, hard, first] = DEFAULTS.map(|default| given.next().unwrap_or(default));
    let tally = |kind: u64, recipe: Recipe, diagnose: &dyn Fn(&Case) -> Fallible<Outcome>| {
        let start = first + 10_000 * kind;
        Tally::of(recipe, start..start + if kind == 0 { ordinary } else { hard }, diagnose)
    };

    println!("`adioss diagnose` on FMUs\n\n{HEADER}");
    let (fmu, mut all_hard, mut wrong) = (NodeFmu::build()?, Tally::default(), Vec::new());
    for (kind, (name, recipe)) in (0..).zip([ORDINARY].into_iter().chain(HARD)) {
        let row = tally(kind, recipe, &|case| fmu.diagnose(case))?;
        println!("| {name} | {row}");
        wrong.extend(row.wrong.iter().map(|(seed, why)| format!("Wrong: {name}, seed {seed}: {why}")));
        if kind > 0 {
            all_hard.add(row);
        }
    }
    println!("| all hard kinds | {all_hard}\n\n{}", wrong.join("\n"));

    println!("\nThe same cases in memory\n\n{HEADER}");
    for (name, strategy, savings) in VARIANTS {
        let diagnose = |case: &Case| Ok(memory::diagnose(&case.network, strategy, savings));
        println!("| {name}, ordinary | {}", tally(0, ORDINARY.1, &diagnose)?);
        if strategy != Strategy::Auto || savings == Savings::Playback {
            let mut all_hard = Tally::default();
            for (kind, (_, recipe)) in (1..).zip(HARD) {
                all_hard.add(tally(kind, recipe, &diagnose)?);
            }
            println!("| {name}, hard | {all_hard}");
        }
    }
    Ok(())
}
