//! `adioss inspect`, and the differences and violations that it lists.

use std::path::Path;

use adioss::internals::fmu::{self, Aspect, Fmu, Rule, examples};
use serde_json::json;

use super::bench::open;
use crate::probe::Probe;
use crate::support::Project;

fn example(name: &str) -> Fmu {
    Fmu::open(Path::new(&format!("example:{name}"))).unwrap()
}

#[test]
fn one_fmu_is_described() {
    let project = Project::new();
    project.write("m.fmu", Probe::lag().arrays().unit("y", "km/h").rename("tau", "a&#x9b;2J").bytes());
    let ran =
        project.adioss("inspect m.fmu").exits(0).says(&["FMI 3.0", "saves its state", "3 outputs", "Float64[3,2]"]);
    assert!(!ran.stdout.contains('\u{9b}'));
    let report = project.adioss("inspect m.fmu --json").exits(0).json();
    let output = report["variables"].as_array().unwrap().iter().find(|row| row["name"] == "y").unwrap();
    assert_eq!([&output["causality"], &output["unit"]], ["output", "km/h"]);
    assert_eq!((&report["violations"], &report["refusal"]), (&json!([]), &json!(null)));
}

#[test]
fn files_that_are_no_fmu_are_refused() {
    let project = Project::new();
    project.write("page.fmu", "<html>").write("empty.fmu", "").write("folder.fmu/a", "");
    project.write("short.fmu", &Probe::gain().bytes()[..2000]);
    for name in ["page", "empty", "short"] {
        project.adioss(&format!("inspect {name}.fmu")).exits(2).says(&[name, "not a ZIP archive, or is cut short"]);
    }
    project.write("lfs.fmu", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    project.adioss("inspect lfs.fmu").exits(2).says(&["git lfs pull"]);
    project.adioss("inspect folder.fmu").exits(2).says(&["it is a folder"]);
    project.adioss("inspect example:batery-1.0").exits(2).says(&["did you mean `battery-1.0`?"]);
}

#[test]
fn two_fmus_are_compared() {
    let project = Project::new();
    project.write("a.fmu", Probe::lag().bytes()).write("b.fmu", Probe::lag().inputs(2).start("tau", 0.5).bytes());
    project
        .adioss("inspect a.fmu b.fmu")
        .exits(0)
        .says(&["break the interface\n  added the input u2", "tau: 1 -> 0.5"]);
    let same = project.adioss("inspect a.fmu a.fmu --json").exits(0).json();
    assert_eq!((&same["identical"], &same["differences"]), (&json!(true), &json!([])));
}

#[test]
fn each_kind_of_difference_is_found_and_judged() {
    let old = || Probe::lag().unit("u", "m/s");
    let cases = [
        (old().rename("y", "z"), "removed the output y", true),
        (old().introspection(), "added the output count", false),
        (old().file("sources/a.c", "int a;", 0o644), "changed its sources", false),
        (Probe::lag().unit("u", "km/h"), "unit of u: m/s -> km/h", true),
        (old().unit("y", "m"), "unit of y: none -> m", false),
        (old().edit(r#"<Real start="1"/>"#, r#"<Integer start="1"/>"#), "type of gain: Float64 -> Int32", true),
        (old().edit("tunable", "fixed"), "variability of gain: tunable -> fixed", true),
        (old().without_state_saving(), "Co-Simulation: no longer saves its state", true),
        (old().once_per_process(), "Co-Simulation: now runs only once per process", true),
        (old().model_exchange(), "removed Co-Simulation", true),
        (old().file("binaries/win32/probe.dll", "", 0o644), "added the binary for x86-windows", false),
        (old().edit(r#"Tool="probe""#, r#"Tool="new""#), "exporter: probe -> new", false),
        (old().start("gain", 2.0), "changed resources/settings.txt", false),
        (old().fmi3(), "FMI version: 2.0 -> 3.0", false),
    ];
    for (new, text, breaks) in cases {
        let found = fmu::differences(&open(&old()).0, &open(&new).0);
        assert!(found.iter().any(|difference| difference.text == text), "no {text:?} in {found:?}");
        assert_eq!(found.iter().any(|difference| difference.breaks_interface), breaks, "{found:?}");
    }
}

#[test]
fn each_kind_of_violation_is_found() {
    let cases = [
        (Probe::lag().rename("tau", "gain"), Rule::UniqueName, "gain"),
        (
            Probe::lag().fmi3().edit(r#"tau" valueReference="6""#, r#"tau" valueReference="5""#),
            Rule::UniqueReference,
            "tau",
        ),
        (Probe::lag().edit(r#"causality="input""#, r#"causality="input" variability="fixed""#), Rule::Combination, "u"),
        (Probe::lag().edit(r#"name="x0""#, r#"name="x0" initial="soon""#), Rule::Attribute, "x0"),
        (Probe::lag().unit("y", "m").edit(r#"<Unit name="m"/>"#, ""), Rule::Definition, "y"),
        (Probe::lag().edit(r#"<Real derivative"#, r#"<Real start="1" derivative"#), Rule::StartForbidden, "der(x)"),
        (Probe::lag().arrays().edit(r#"start="0 0 0""#, r#"start="0 0""#), Rule::StartFits, "v_in"),
        (Probe::lag().edit(r#"<Unknown index="2"/>"#, ""), Rule::Structure, "y"),
    ];
    for (probe, rule, variable) in cases {
        let found = fmu::lint(&open(&probe).0);
        assert_eq!(found.iter().map(|v| (v.rule, v.variable.as_deref())).collect::<Vec<_>>(), [(rule, Some(variable))]);
    }
}

#[test]
fn the_examples_follow_the_standard_and_hide_their_changes_in_the_binary() {
    for name in examples::VEHICLE {
        assert_eq!(fmu::lint(&example(name)), []);
        assert_eq!(example(name).digest, example(name).digest);
        if let Some(module) = name.strip_suffix("-1.1") {
            let found = fmu::differences(&example(&format!("{module}-1.0")), &example(name));
            assert_eq!(
                found.iter().map(|difference| difference.aspect).collect::<Vec<_>>(),
                [Aspect::Metadata, Aspect::Binary]
            );
        }
    }
}
