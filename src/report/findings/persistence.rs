//! The paired test of an effect, in words and as the commands that repeat it.

use serde_json::{Value, json};

use super::run_list::RunList;
use crate::findings::{Findings, PairedTest, Pairing, Persistence};
use crate::report::json::object;
use crate::report::{Block, Cell, Table};
use crate::words::some_of;

/// Without a full stop.
pub fn sentence(persistence: &Persistence) -> String {
    let test = match persistence {
        Persistence::Tested(test) => test,
        Persistence::Unreached => {
            return "the effect could not be tested in perturbed runs, since no perturbation reaches it".into();
        }
        Persistence::Unperturbed => {
            return "scatter was not tested, which takes `perturbs: true` and a command that honours ADIOSS_SEED"
                .into();
        }
    };
    let (held, of) = (test.held(), test.pairs.len());
    match test.pairing {
        Pairing::Own => format!("the effect held in {held} of {of} slightly perturbed pairs of runs"),
        Pairing::Remainder => format!(
            "the joint effect of the updates that are not accused held in {held} of {of} slightly perturbed pairs of runs"
        ),
        Pairing::Turns => {
            format!("it draws other noise, and the effect held in {held} of {of} runs in which its versions took turns")
        }
    }
}

/// The keys of a module in `report.json`.
pub fn json(runs: &RunList, persistence: &Persistence) -> Value {
    let Persistence::Tested(test) = persistence else { return json!({"persists": null}) };
    let pair = |&(world, held): &(i32, bool)| {
        let entries = json!({
            "scenario": test.scenario, "world": world, "held": held, "commands": commands(runs, test, world),
        });
        object([entries, json!({"without": test.mixes[0], "with": test.mixes[1]})], &["without"])
    };
    let pairs: Vec<Value> = test.pairs.iter().filter(|_| test.pairing != Pairing::Turns).map(pair).collect();
    json!({"persists": {"held": test.held(), "of": test.pairs.len()}, "perturbed_pairs": pairs})
}

fn commands(runs: &RunList, test: &PairedTest, world: i32) -> Vec<String> {
    test.mixes.iter().filter_map(|mix| runs.perturbed_command(&test.scenario, mix, world)).collect()
}

/// Every pair, under the updates that it tests.
pub fn blocks(findings: &Findings, runs: &RunList) -> Vec<Block> {
    let mut tests: Vec<(&PairedTest, Vec<&String>)> = Vec::new();
    for (name, module) in &findings.modules {
        let Some(Persistence::Tested(test)) = &module.persists else { continue };
        match tests.iter_mut().find(|(other, _)| *other == test) {
            Some((_, names)) => names.push(name),
            None => tests.push((test, vec![name])),
        }
    }
    let mut table = Table::new(["Effect of", "World", "Held", "Commands that repeat the pair"]);
    for (test, names) in tests.iter().filter(|(test, _)| test.pairing != Pairing::Turns) {
        for &(world, held) in &test.pairs {
            let (held, commands) = (if held { "yes" } else { "no" }, commands(runs, test, world).join("\n"));
            let commands = if commands.is_empty() { "".into() } else { Cell::code(&commands) };
            table.row([some_of(names, 6).into(), world.to_string().into(), held.into(), commands]);
        }
    }
    let text = "A world perturbs both runs of a pair slightly and alike. An effect that is the update's own shows again \
                between them. One that is an accident of a switching instant does not.";
    let title = format!("Perturbed pairs of runs ({})", table.rows.len());
    if table.rows.is_empty() {
        return Vec::new();
    }
    vec![Block::Folded(title, vec![text.into(), table.without_empty_columns().into()])]
}
