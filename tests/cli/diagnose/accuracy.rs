//! A quick slice of the accuracy benchmark.

#![allow(dead_code, reason = "the whole benchmark uses the rest")]

#[path = "../../../benches/accuracy/networks/mod.rs"]
mod networks;

use adioss::internals::search::Strategy;

use cases::{Case, HARD, ORDINARY, generate};
use engine::{Fallible, NodeFmu};
use networks::{cases, engine, further, memory, rough, score, truth};
use score::{Outcome, Tally};
use truth::{Claim, Grade, grade};

fn in_memory(case: &Case) -> Fallible<Outcome> {
    Ok(memory::diagnose(&case.network, Strategy::Auto, memory::Savings::Playback, 1))
}

#[test]
fn ordinary_networks_are_diagnosed_rightly_and_cheaply() {
    let tally = Tally::of(|seed| generate(ORDINARY.1, seed), 0..20, in_memory).unwrap();
    assert_eq!(tally.count(|grade| matches!(grade, Grade::Right(_))), 20, "{:?}", tally.remarks);
    assert!(tally.runs() <= 17.0 && tally.share_error() <= 0.03, "{tally}");
}

#[test]
fn each_hard_kind_is_diagnosed_rightly_on_fmus() {
    let fmu = NodeFmu::build().unwrap();
    // Noise differs from run to run, so it has tests of its own, where chance plays no part.
    for (kind, recipe) in HARD.into_iter().filter(|(kind, _)| !kind.starts_with("noise")) {
        let case = generate(recipe, 1);
        let grade = grade(&case, &fmu.diagnose(&case, 1).unwrap().claim);
        assert!(matches!(grade, Grade::Right(_)), "{kind}: {grade:?}");
    }
}

/// About one such verdict in a hundred omits a real change, and one is inconclusive, so one of these may be each.
#[test]
fn the_kinds_that_switch_are_diagnosed_rightly_on_fmus() {
    let (fmu, mut others) = (NodeFmu::build().unwrap(), Vec::new());
    for (family, build) in rough::FAMILIES.into_iter().chain(further::KINDS) {
        let case = rough::generate(build, 2);
        let grade = grade(&case, &fmu.diagnose(&case, 1).unwrap().claim);
        assert!(!matches!(&grade, Grade::Wrong(why) if why.starts_with("accused")), "{family}: {grade:?}");
        others.extend((!matches!(grade, Grade::Right(_) | Grade::OnlyScatter)).then_some((family, grade)));
    }
    let undecided = others.iter().filter(|(_, grade)| *grade == Grade::Inconclusive).count();
    assert!(undecided <= 1 && others.len() - undecided <= 1, "{others:?}");
}

#[test]
fn the_verdict_does_not_depend_on_units_names_or_cores() {
    let cases = rough::FAMILIES.into_iter().flat_map(|(_, family)| [3, 4].map(|seed| rough::generate(family, seed)));
    let all: Vec<_> = cases.map(|case| memory::agreements(&case.network)).collect();
    assert!(!all.as_flattened().contains(&Some(false)), "{all:?}");
    assert!(all.iter().filter(|[in_other_units, ..]| in_other_units.is_some()).count() >= 10, "{all:?}");
}

#[test]
fn a_rebuild_is_no_culprit_when_its_switch_is_inside_its_fmu() {
    let packaged: Vec<_> = further::KINDS.into_iter().filter(|(name, _)| name.contains("FMU")).collect();
    let tally = Tally::of(|seed| rough::only_rebuilt(&packaged, seed), 0..6, in_memory).unwrap();
    assert_eq!((packaged.len(), tally.count(|grade| *grade == Grade::OnlyScatter)), (2, 6), "{tally}");
}

#[test]
fn placebos_reject_wrong_verdicts() {
    let case = rough::generate(rough::FAMILIES[0].1, 2);
    for claim in
        [Claim::NoDiscrepancy, Claim::Explained(case.network.all(), Vec::new()), Claim::Explained(0, Vec::new())]
    {
        assert!(matches!(grade(&case, &claim), Grade::Wrong(_)), "{claim:?}");
    }
}

#[test]
fn idle_cores_save_rounds() {
    let on_many_cores = |case: &Case| {
        Fallible::Ok(memory::diagnose(
            &case.network,
            Strategy::Auto,
            memory::Savings::Playback,
            4 * case.network.modules.len(),
        ))
    };
    let cases = |seed| generate(ORDINARY.1, seed);
    let (one, many) = (Tally::of(cases, 0..20, in_memory).unwrap(), Tally::of(cases, 0..20, on_many_cores).unwrap());
    assert!(
        many.remarks.is_empty()
            && many.within_rounds(2) >= 0.6
            && many.within_rounds(3) >= 0.9
            && one.within_rounds(4) < 0.5,
        "{one}\n{many}"
    );
    assert_eq!(one.agreeing(&many), 20);
}

#[test]
fn misleading_cases_are_diagnosed_rightly() {
    let (hard, switching) = (
        |kind: usize, seed| generate(HARD[kind].1, seed),
        |kind: usize, seed| rough::generate(rough::FAMILIES[kind].1, seed),
    );
    for (what, case) in [
        ("a strongly bent response", hard(14, 10_140_016)),
        ("two hidden faults whose curves nearly cancel", hard(14, 11_140_004)),
        ("a fault that several small changes cancel", hard(1, 12_010_032)),
        ("a change of units with a small change in it", hard(4, 10_040_006)),
        ("a change of units whose effects add up by chance", hard(4, 13_040_175)),
        ("a change of units of which two members nearly cancel", hard(4, 13_040_281)),
        ("a rebuilt valve that only one dither moves", switching(5, 11_050_035)),
    ] {
        let grade = grade(&case, &in_memory(&case).unwrap().claim);
        let is_right = matches!(grade, Grade::Right(error) if error.is_none_or(|error| error <= 0.03));
        assert!(is_right || grade == Grade::OnlyScatter, "{what}: {grade:?}");
    }
    // A rebuild that an integrator magnifies may leave the search without an answer, but never with a wrong one.
    let case = switching(3, 12_030_161);
    let grade = grade(&case, &in_memory(&case).unwrap().claim);
    assert!(matches!(grade, Grade::Right(_) | Grade::OnlyScatter | Grade::Inconclusive), "{grade:?}");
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
