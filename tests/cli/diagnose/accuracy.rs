//! A quick slice of the accuracy benchmark.

#![allow(dead_code, reason = "the whole benchmark uses the rest")]

#[path = "../../../benches/accuracy/networks/mod.rs"]
mod networks;

use adioss::internals::search::Strategy;

use cases::{Case, HARD, ORDINARY, generate};
use engine::{Fallible, NodeFmu};
use networks::{cases, engine, memory, score, truth};
use score::{Outcome, Tally};
use truth::{Claim, Grade, grade};

fn in_memory(case: &Case) -> Fallible<Outcome> {
    Ok(memory::diagnose(&case.network, Strategy::Auto, memory::Savings::Playback))
}

#[test]
fn ordinary_networks_are_diagnosed_rightly_and_cheaply() {
    let tally = Tally::of(ORDINARY.1, 0..20, in_memory).unwrap();
    assert_eq!(tally.count(|grade| matches!(grade, Grade::Right(_))), 20, "{:?}", tally.wrong);
    assert!(tally.runs() <= 13.0 && tally.share_error() <= 0.01, "{tally}");
}

#[test]
fn each_hard_kind_is_diagnosed_rightly_on_fmus() {
    let fmu = NodeFmu::build().unwrap();
    // Noise differs from run to run, so it has tests of its own, where chance plays no part.
    for (kind, recipe) in HARD.into_iter().filter(|(kind, _)| !kind.starts_with("noise")) {
        let case = generate(recipe, 1);
        let grade = grade(&case, &fmu.diagnose(&case).unwrap().claim);
        assert!(matches!(grade, Grade::Right(_)), "{kind}: {grade:?}");
    }
}

#[test]
fn brute_force_rejects_wrong_verdicts() {
    let case = generate(ORDINARY.1, 3);
    let Claim::Explained(culprits, shares) = in_memory(&case).unwrap().claim else { panic!("no culprits") };
    for claim in [
        Claim::NoDiscrepancy,
        Claim::Explained(culprits & (culprits - 1), shares.clone()),
        Claim::Explained(case.network.all(), shares),
        Claim::Inconclusive(1),
    ] {
        assert!(matches!(grade(&case, &claim), Grade::Wrong(_)), "{claim:?}");
    }
}
