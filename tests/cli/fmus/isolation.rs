//! Modules that get a process of their own.

use super::{alone, source, table};
use crate::probe::{CRASH, Fault, Probe};
use crate::support::Project;

/// The modules `m`, `n` and an ordinary `other`.
fn three(m: Probe, n: Probe) -> Project {
    let project = alone(&m.introspection(), "parameters: {u: 1}");
    project.write("n.fmu", n.introspection().bytes()).write("other.fmu", source().introspection().bytes());
    project.edit("w.yaml", "modules:", "modules:\n  n: {fmu: n.fmu, parameters: {u: 1}}\n  other: {fmu: other.fmu}");
    project
}

fn processes(project: &Project) -> usize {
    let table = table(project, "");
    let mut ids = ["m.process", "n.process", "other.process"].map(|column| table[column][1] as u64).to_vec();
    ids.sort_unstable();
    ids.dedup();
    ids.len()
}

#[test]
fn ordinary_modules_share_a_process_but_not_their_globals() {
    let project = three(Probe::gain().shares_globals(), Probe::gain().shares_globals());
    assert_eq!(processes(&project), 1);
    assert_eq!(project.csv("t.csv")["m.y"], [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(processes(project.edit("w.yaml", "m.fmu,", "m.fmu, isolate: true,")), 2);
}

#[test]
fn once_per_process_fmus_get_one_each() {
    assert_eq!(processes(&three(Probe::gain().once_per_process(), Probe::gain().once_per_process())), 3);
}

#[test]
fn two_libraries_under_one_name_are_kept_apart() {
    let project = three(Probe::gain().bundled_gain(2.0), Probe::gain().bundled_gain(3.0));
    let table = table(&project, "");
    assert_eq!((table["m.y"][1], table["n.y"][1]), (2.0, 3.0));
    assert_eq!(processes(&three(Probe::gain().bundled_gain(2.0), Probe::gain())), 1);
}

#[test]
fn a_bundled_library_is_known_by_its_suffix_whatever_else_its_name_holds() {
    let suffix = adioss::internals::os::platform::LIBRARY_SUFFIX;
    let folder = adioss::internals::os::platform::tuple();
    let names = [
        format!("libacme{suffix}lver{suffix}"),
        format!("libacme{suffix}.2"),
        format!("ACME{}", suffix.to_uppercase()),
    ];
    for name in names {
        let probe = Probe::gain().file(&format!("binaries/{folder}/{name}"), "", 0o755);
        assert_eq!(processes(&three(probe.clone(), probe)), 3, "{name}");
    }
}

#[test]
fn an_update_inside_a_bundled_library_shows_in_a_switched_run() {
    let project = alone(&Probe::gain().bundled_gain(2.0), "parameters: {u: 1}, update: {fmu: new.fmu}");
    project.write("new.fmu", Probe::gain().bundled_gain(3.0).bytes());
    project.edit("w.yaml", "modules:", "doe: {block: 2, order: standard}\nmodules:");
    assert_eq!(table(&project, "--doe")["m.y"], [2.0, 2.0, 2.0, 3.0, 3.0]);
}

#[test]
fn a_modules_random_numbers_do_not_depend_on_its_neighbours() {
    let [beside_plain, beside_random] = [Probe::gain(), Probe::gain().uses_rand()]
        .map(|neighbour| table(&three(Probe::gain().uses_rand(), neighbour), ""));
    assert_ne!(beside_plain["m.y"][1], beside_plain["m.y"][2]);
    assert_eq!(beside_plain["m.y"], beside_random["m.y"]);
}

#[test]
fn what_an_fmu_prints_stays_off_standard_output() {
    for keys in ["isolate: true", "isolate: false"] {
        let ran = alone(&source().prints().logs(), keys).adioss("run w.yaml --json").exits(0);
        assert_eq!(ran.json()["cost"]["runs"], 1.0);
        assert!(!ran.stdout.contains("printed"), "{}", ran.stdout);
    }
}

#[test]
fn a_failure_in_its_own_process_is_put_down_to_the_module() {
    for (fault, cause) in [(Fault::Crash, CRASH), (Fault::Exit, "exit code 7"), (Fault::Hang, "--timeout")] {
        let project = alone(&source().fault(fault, 1.0), "isolate: true");
        let ran = project.adioss("run w.yaml --json -o t.csv --timeout 1").exits(3).says(&[cause, "fault at time=1"]);
        assert_eq!(ran.json()["failure"]["module"], "m");
        assert_eq!(project.csv("t.csv")["time"], [0.0, 0.5, 1.0]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hanging_process_is_not_left_behind() {
    let project = alone(&source().introspection().fault(Fault::Hang, 1.0), "isolate: true");
    project.adioss("run w.yaml -o t.csv --timeout 1").exits(3);
    // A zombie has no command line.
    let command_line = format!("/proc/{}/cmdline", project.csv("t.csv")["m.process"][0]);
    let is_gone = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        std::fs::read(&command_line).unwrap_or_default().is_empty()
    };
    assert!((0..1000).any(is_gone));
}
