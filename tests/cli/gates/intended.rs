//! `expect` passes the change of its modules, once. The level is the product of the pump's and the tank's gains.

use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::*;

fn expecting(modules: &str) -> Project {
    let project = approved_plant();
    project.edit("w.yaml", "0.1%}", &format!("0.1%, expect: {{change: [2%, 6%], reason: a new pump{modules}}}}}"));
    project
}

/// A gain of 1 is a rebuild.
fn deliver<'p>(project: &'p Project, module: &str, gain: f64) -> &'p Project {
    let probe = if module == "tank" { Probe::integrator() } else { Probe::gain() };
    project.write(&format!("{module}.fmu"), probe.start("gain", gain).bytes())
}

#[test]
fn it_covers_no_other_modules_change_and_its_own_module_is_not_accused() {
    for modules in ["", ", modules: [pump]"] {
        let project = expecting(modules);
        regress(deliver(deliver(&project, "pump", 1.05), "tank", 1.0), "", 0);
        // The sum is within the range, beyond it, and nothing at all.
        for gain in [0.98, 1.015, 1.0 / 1.05].into_iter().take(if modules.is_empty() { 2 } else { 3 }) {
            let report = regress(deliver(&project, "tank", gain), "", 1);
            assert_eq!(
                [&report["culprits"], &report["modules"]["pump"]["status"]],
                [&json!(["tank"]), &json!("harmless")]
            );
            assert_number(&level(&report, "low")["shares"]["tank"], 4.0 * 1.05 * (gain - 1.0));
        }
    }
}

#[test]
fn a_change_of_the_intended_size_by_another_module_fails() {
    let project = expecting(", modules: [pump]");
    deliver(&project, "tank", 1.05)
        .adioss("regress w.yaml")
        .exits(1)
        .says(&["is not made by pump", "update of tank explains"]);
    deliver(&project, "tank", 1.0).write("new.fmu", Probe::integrator().start("gain", 1.05).bytes());
    project.adioss("accept w.yaml --module tank --candidate new.fmu").exits(1);
    project.write("new.fmu", Probe::gain().start("gain", 1.05).bytes());
    project.adioss("accept w.yaml --module pump --candidate new.fmu").exits(0).says(&["a new pump"]);
}

#[test]
fn two_modules_make_it_together_only_if_both_are_named() {
    for (modules, code) in [("", 1), (", modules: [pump, tank]", 0)] {
        regress(deliver(deliver(&expecting(modules), "pump", 1.015), "tank", 1.015), "", code);
    }
    expecting(", modules: [pmup]").adioss("check w.yaml").exits(2).says(&["did you mean `pump`"]);
}

#[test]
fn a_change_outside_the_files_is_not_intended() {
    let project = plant();
    project.write("service", "1").write("tank.fmu", Probe::integrator().outside_gain(&project.path("service")).bytes());
    project.adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "0.1%}", "0.1%, expect: {change: [2%, 6%], reason: a new pump}}");
    regress(deliver(&project, "pump", 1.0).write("service", "1.05"), "", 1);
}

#[test]
fn nor_is_a_new_connection() {
    let project = expecting(", modules: [tank]");
    regress(
        deliver(&project, "tank", 1.0).edit("w.yaml", "pump.y -> tank.u", "{from: pump.y, to: tank.u, factor: 1.04}"),
        "",
        1,
    );
}

#[test]
fn owners_that_overlap_are_not_accused_of_each_others_changes() {
    let project = plant();
    project.write("gauge.fmu", Probe::gain().bytes());
    project.edit("w.yaml", "connections:", "  gauge: {fmu: gauge.fmu}\nconnections:\n  - tank.y -> gauge.u");
    project.edit("w.yaml", "final(tank.y)", "final(gauge.y)").edit(
        "w.yaml",
        "kpis:",
        "kpis:\n  flow: {value: final(pump.y), tolerance: 0.01}",
    );
    project.adioss("baseline w.yaml").exits(0);
    project.edit("w.yaml", "0.01}", "0.01, expect: {change: [2%, 6%], reason: one, modules: [pump]}}");
    project.edit("w.yaml", "0.1%}", "0.1%, expect: {change: [2%, 9%], reason: two, modules: [pump, tank]}}");
    regress(deliver(deliver(&project, "pump", 1.04), "tank", 1.04), "", 0);
    assert_eq!(regress(deliver(&project, "gauge", 1.1), "", 1)["culprits"], json!(["gauge"]));
}

#[test]
fn once_approved_it_is_spent() {
    let project = expecting("");
    deliver(&project, "pump", 1.05).adioss("baseline w.yaml").exits(0);
    deliver(&project, "pump", 1.1)
        .adioss("regress w.yaml")
        .exits(1)
        .says(&["has been approved, and passes nothing more"]);
    regress(project.edit("w.yaml", "6%]", "7%]"), "", 1);
    regress(project.edit("w.yaml", "a new pump", "a newer pump"), "", 0);
}

#[test]
fn every_edit_stands_in_the_answer_of_a_quiet_gate() {
    for (from, to, words) in [
        ("final(tank.y)", "initial(tank.y)", "`value` from final(tank.y) to initial(tank.y)"),
        ("0.1%}", "100, unit: l}", "`unit` from none to l and `tolerance`"),
        ("0.1%}", "0.01%, max: 50}", "`max` from none to 50"),
        ("kpis:", "signals: {tank.y: {tolerance: 1}}\nkpis:", "the tube of tank.y is new"),
        ("low.csv}", "low.csv, repeat: true}", "scenario:low has changed"),
        ("  high: {inputs: high.csv}\n", "", "no longer in the workflow"),
        ("pump.fmu}", "pump.fmu, update: {parameters: {gain: 2}}}", "`update` keys are set aside"),
    ] {
        let ran = approved_plant().edit("w.yaml", from, to).adioss("regress w.yaml --quiet").exits(0);
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
}

#[test]
fn the_history_marks_the_night_on_which_a_module_changed() {
    let project = approved_plant();
    regress(&project, "", 0);
    regress(deliver(&project, "tank", 1.0), "", 0);
    regress(&project, "", 0);
    let report = regress(deliver(&project, "pump", 1.0), "", 0);
    let marks: Vec<_> =
        level(&report, "low")["history"].as_array().unwrap().iter().map(|night| night["changed"].clone()).collect();
    assert_eq!(marks, [Value::Null, json!(["tank"]), Value::Null]);
    assert!(project.read("adioss-out/report.html").contains("a module changed"));
}

/// One store and one baseline through all nights. `ADIOSS_NIGHTS` sets how many.
#[test]
fn over_seeded_nights_no_regression_passes_and_nobody_else_is_accused() {
    const MODULES: [&str; 4] = ["a", "b", "c", "d"];
    let project = Project::new();
    let entries =
        MODULES.map(|name| format!("{name}: {{fmu: {name}.fmu, parameters: {{offset: {}}}}}", u8::from(name == "a")));
    let workflow = |expect: &str| {
        let kpi = format!("kpis: {{out: {{value: final(d.y), tolerance: 0.1%{expect}}}}}");
        format!(
            "time: {{stop: 1, step: 0.25}}\nmodules: {{{}}}\nconnections: [a.y -> b.u, b.y -> c.u, c.y -> d.u]\n{kpi}",
            entries.join(", ")
        )
    };
    let deliver = |name: &str, gain: f64, night: u64| {
        project.write(
            &format!("{name}.fmu"),
            Probe::gain().start("gain", gain).file("night", night.to_string(), 0o644).bytes(),
        );
    };
    let mut gains = [1.0; 4];
    MODULES.iter().for_each(|name| deliver(name, 1.0, 0));
    project.write("w.yaml", workflow("")).adioss("baseline w.yaml").exits(0);
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(15);
    let (mut expect, mut kinds) = (String::new(), std::collections::BTreeSet::new());
    for night in 1..=std::env::var("ADIOSS_NIGHTS").map_or(200, |nights| nights.parse().unwrap()) {
        // The source's gain has no effect, so it is only ever rebuilt.
        let intended = random.random_bool(0.4).then(|| random.random_range(1..4));
        let guilty =
            random.random_bool(0.5).then(|| random.random_range(1..4)).filter(|guilty| Some(*guilty) != intended);
        let mut tonight = gains;
        if let Some(module) = intended {
            tonight[module] *= random.random_range(1.025..1.055);
            expect = format!(", expect: {{change: [2%, 6%], reason: night {night}, modules: [{}]}}", MODULES[module]);
        }
        // Often of the size that an earlier or tonight's `expect` allows.
        guilty.into_iter().for_each(|module| tonight[module] *= [0.96, 0.99, 1.005, 1.04][random.random_range(0..4)]);
        for module in (0..4).filter(|&module| tonight[module] != gains[module] || random.random_bool(0.3)) {
            deliver(MODULES[module], tonight[module], night);
        }
        let ran = project.write("w.yaml", workflow(&expect)).adioss("regress w.yaml --json");
        let culprits: Vec<&str> = guilty.map(|module| MODULES[module]).into_iter().collect();
        assert_eq!((ran.code, &ran.json()["culprits"]), (guilty.is_some().into(), &json!(culprits)), "night {night}");
        kinds.insert((intended.is_some(), guilty.is_some()));
        // The regression is taken back, and the rest approved.
        guilty
            .into_iter()
            .for_each(|module| (tonight[module], _) = (gains[module], deliver(MODULES[module], gains[module], night)));
        project.adioss("baseline w.yaml").exits(0);
        gains = tonight;
    }
    assert_eq!(kinds.len(), 4);
}
