//! What each operating system does in its own way. CI also runs these as a Windows program.

use std::path::Path;

use adioss::internals::os::platform;
use serde_json::json;

use crate::probe::{Fault, Probe};
use crate::support::{Project, Ran};

/// Two gains in a row, fed with 1. The KPI is their product.
const PAIR: &str = "\
time: {stop: 1, step: 0.25}
modules:
  a: {fmu: a.fmu, parameters: {u: 1}}
  b: {fmu: b.fmu}
connections: [a.y -> b.u]
kpis: {out: {value: final(b.y), tolerance: 0.1%}}
";

fn pair(a: &Probe, b: &Probe) -> Project {
    let project = Project::new();
    project.write("w.yaml", PAIR).write("a.fmu", a.bytes()).write("b.fmu", b.bytes());
    project
}

#[track_caller]
fn product(project: &Project) -> f64 {
    project.adioss("run w.yaml --json").exits(0).json()["kpis"][0]["value"].as_f64().unwrap()
}

#[test]
fn a_nightly_gate_works_under_a_long_path_with_spaces_and_accents() {
    let project = Project::new();
    let folder = ["Prüfstand été 車両 (copy)"; 12].join("/");
    assert!(folder.chars().count() > 260);
    let path = |name: &str| format!("{folder}/{name}");
    let adioss = |command: &str, flags: &[&str]| {
        Ran::from(project.command(command).arg(path("w.yaml")).args(flags).output().unwrap())
    };
    project.write(&path("w.yaml"), PAIR.replace("b.fmu", "'reçu/b 1.fmu'"));
    project.write(&path("a.fmu"), Probe::gain().bytes());
    project.write(&path("reçu/b 1.fmu"), Probe::gain().bundled_gain(2.0).bytes());
    adioss("run", &["-o", &path("résultat.csv")]).exits(0);
    assert_eq!(project.csv(&path("résultat.csv"))["b.y"], [2.0; 5]);
    adioss("baseline", &[]).exits(0);
    project.write(&path("reçu/b 1.fmu"), Probe::gain().bundled_gain(3.0).bytes());
    let report = adioss("regress --json", &["--out", &path("out")]).exits(1).json();
    assert_eq!([&report["culprits"], &report["kpis"][0]["updated"]], [&json!(["b"]), &json!(3.0)]);
    assert!(project.path(&path("out/bundles/b-bundle/updated.fmu")).is_file());
    assert!(project.read(&path("out/report.html")).contains("b 1.fmu"));
    Ran::from(project.command("store --prune --store").arg(path(".adioss")).output().unwrap()).exits(0);
}

#[test]
fn what_an_fmu_prints_just_before_it_aborts_is_shown() {
    for keys in ["isolate: false", "isolate: true"] {
        let project = pair(&Probe::gain(), &Probe::gain().fault(Fault::Abort, 0.5));
        project.edit("w.yaml", "b.fmu", &format!("b.fmu, {keys}"));
        project.adioss("run w.yaml").exits(3).says(&["version of b crashed", "last words", "and some more"]);
    }
}

#[test]
fn a_library_that_a_bundled_library_lacks_is_named() {
    // The bundled library is itself a probe, whose own bundled library goes by a name that is not in the archive.
    let mut inner = Probe::gain().bundled_gain(2.0).library();
    let places: Vec<usize> = memchr::memmem::find_iter(&inner, "libbundled").collect();
    places.into_iter().for_each(|place| inner[place..][..10].copy_from_slice(b"libfurther"));
    let name = format!("binaries/{}/libbundled{}", platform::tuple(), platform::LIBRARY_SUFFIX);
    let outer = Probe::gain().fmi3().bundled_gain(2.0).edit_entries("libbundled", "unused");
    let outer = outer.file(&name.replace("libbundled", "inner"), inner, 0o755).edit_entries("inner", "libbundled");
    pair(&Probe::gain(), &outer).adioss("run w.yaml").exits(3).says(&["needs the library libfurther"]);
}

#[test]
fn each_module_has_its_own_files_and_environment() {
    let show = if cfg!(windows) { "echo gain %GAIN%" } else { "echo gain $GAIN" };
    let probe = Probe::gain().outside_gain(Path::new("data/gain.txt")).first_runs(show);
    let project = pair(&probe, &probe);
    project.write("two.txt", "2").write("three.txt", "3");
    project.edit("w.yaml", "a.fmu", "a.fmu, files: {data/gain.txt: two.txt}, env: {GAIN: '5'}");
    project.edit("w.yaml", "b.fmu", "b.fmu, files: {data/gain.txt: three.txt}, env: {GAIN: '7'}");
    assert_eq!(product(&project), 210.0);
}

#[test]
fn modules_that_write_one_file_name_are_kept_apart_and_leave_nothing() {
    let writer = |gain| Probe::gain().first_runs(format!("echo {gain} >gain.txt")).outside_gain(Path::new("gain.txt"));
    let project = pair(&writer(2), &writer(3));
    std::fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command("run w.yaml --json");
    command.envs(["TMPDIR", "TMP"].map(|name| (name, project.path("tmp"))));
    assert_eq!(Ran::from(command.output().unwrap()).exits(0).json()["kpis"][0]["value"], 6.0);
    assert_eq!(std::fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_kill_from_outside_is_the_machines_fault() {
    let project = pair(&Probe::gain(), &Probe::gain().fault(Fault::Kill, 0.5));
    project.adioss("run w.yaml").exits(4).says(&["killed from outside"]);
}
