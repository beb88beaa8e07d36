//! How often `adioss diagnose` is right, and what it costs, on generated systems that brute force can judge.
//!
//! `cargo bench --bench accuracy [-- [fmus] [memory] [methods] [same] [cores] ORDINARY PER_HARD_KIND PER_ROUGH_FAMILY FIRST_SEED]`
//!
//! The words choose among the four parts. Without one, all run. `cores` repeats the first two with many cores.

#![allow(clippy::print_stdout, reason = "the results are the output")]

mod networks;

use adioss::internals::search::{Sides, Strategy};

use cases::{Case, HARD, ORDINARY};
use engine::{Fallible, NodeFmu};
use memory::Savings;
use networks::{cases, engine, further, memory, rough, score};
use score::{HEADER, Outcome, Tally};

/// The search was tuned on seeds below the first one here.
const DEFAULTS: [u64; 4] = [1000, 30, 200, 30_000_000];
const PARTS: [&str; 4] = ["fmus", "memory", "methods", "same"];

const VARIANTS: [(&str, Strategy, Savings); 5] = [
    ("`factorial`", Strategy::Factorial(Sides::Both), Savings::ShortReplays),
    ("`one-at-a-time`", Strategy::OneAtATime, Savings::ShortReplays),
    ("Group tests alone", Strategy::Auto, Savings::GroupTests),
    ("+ order by whole replays", Strategy::Auto, Savings::WholeReplays),
    ("+ short replays first", Strategy::Auto, Savings::ShortReplays),
];

/// Makes the cases of one row from their seeds.
type Kind = (&'static str, u64, Box<dyn Fn(u64) -> Case>);

fn main() -> Fallible<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let mut given = arguments.iter().filter_map(|argument| argument.parse().ok());
    let [ordinary, hard, rough, first] = DEFAULTS.map(|default| given.next().unwrap_or(default));
    let named = PARTS.map(|part| arguments.iter().any(|argument| argument == part));
    let [on_fmus, in_memory, by_method, for_sameness] = if named.contains(&true) { named } else { [true; 4] };
    let smooth = |count, (name, recipe)| -> Kind { (name, count, Box::new(move |seed| cases::generate(recipe, seed))) };
    let switching = |(name, family)| -> Kind { (name, rough, Box::new(move |seed| rough::generate(family, seed))) };
    let rebuilt = |name, kinds: &'static [_]| -> Kind {
        (name, 2 * rough, Box::new(move |seed| rough::only_rebuilt(kinds, seed)))
    };
    let sets = [
        ("rough", Vec::from(rough::FAMILIES.map(switching))),
        ("ordinary", vec![smooth(ordinary, ORDINARY)]),
        ("hard", Vec::from(HARD.map(|kind| smooth(hard, kind)))),
        (
            "further",
            Vec::from(further::KINDS.map(|(name, family)| -> Kind {
                (name, rough / 2, Box::new(move |seed| rough::generate(family, seed)))
            })),
        ),
        (
            "only rebuilt",
            vec![rebuilt("The rough kinds", &rough::FAMILIES), rebuilt("The further kinds", &further::KINDS[..13])],
        ),
    ];
    let table =
        |title: &str, sets: &[(&str, Vec<Kind>)], by_kind: bool, diagnose: &dyn Fn(&Case) -> Fallible<Outcome>| {
            println!("\n{title}\n\n{HEADER}");
            let (mut tallies, mut remarks) = (Vec::new(), Vec::new());
            for (set, kinds) in sets.iter().filter(|(_, kinds)| kinds[0].1 > 0) {
                let mut all = Tally::default();
                for (start, (name, count, generate)) in (first..).step_by(10_000).zip(kinds) {
                    let row = Tally::of(generate, start..start + count, diagnose)?;
                    if by_kind && kinds.len() > 1 {
                        println!("| {name} | {row}");
                    }
                    remarks.extend(row.remarks.iter().map(|(seed, why)| format!("{name}, seed {seed}: {why}")));
                    all.add(row);
                }
                println!("| all {set} | {all}");
                tallies.push(all);
            }
            println!("\n{}", remarks.join("\n"));
            Fallible::Ok(tallies)
        };
    let by_cores = |place: &str, diagnose: &dyn Fn(&Case, usize) -> Fallible<Outcome>| {
        let one = table(&format!("{place}, one core"), &sets, true, &|case| diagnose(case, 1))?;
        if !arguments.iter().any(|argument| argument == "cores") {
            return Ok(());
        }
        let title = format!("{place}, with cores to spare");
        let many = table(&title, &sets, false, &|case| diagnose(case, 500))?;
        for ((set, _), (one, many)) in sets.iter().filter(|(_, kinds)| kinds[0].1 > 0).zip(one.iter().zip(&many)) {
            println!("The same verdict and culprits with one core and with many, {set}: {}", one.agreeing(many));
        }
        Fallible::Ok(())
    };

    if on_fmus {
        let fmu = NodeFmu::build()?;
        by_cores("`adioss diagnose` on FMUs", &|case, cores| fmu.diagnose(case, cores))?;
    }
    if in_memory {
        by_cores("In memory", &|case, cores| {
            Ok(memory::diagnose(&case.network, Strategy::Auto, Savings::Playback, cores))
        })?;
    }
    if for_sameness {
        let kinds = (first..).step_by(10_000).zip(rough::FAMILIES);
        let cases = kinds
            .flat_map(|(start, (_, kind))| (start..start + rough / 4).map(move |seed| rough::generate(kind, seed)));
        let all: Vec<_> = cases.map(|case| memory::agreements(&case.network)).collect();
        for (at, way) in ["in other units", "with other names", "on many cores"].into_iter().enumerate() {
            let asked = all.iter().filter_map(|agreements| agreements[at]);
            println!(
                "The same verdict and culprits {way}: {} of {}",
                asked.clone().filter(|it| *it).count(),
                asked.count()
            );
        }
    }
    for (name, strategy, savings) in VARIANTS.into_iter().filter(|_| by_method) {
        let sets = if strategy == Strategy::Auto { &sets[1..2] } else { &sets[1..3] };
        table(name, sets, false, &|case| Ok(memory::diagnose(&case.network, strategy, savings, 1)))?;
    }
    Ok(())
}
