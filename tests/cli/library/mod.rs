//! The public API, as another crate uses it.

#[path = "../../../examples/diagnose.rs"]
#[allow(dead_code, reason = "its `main`")]
mod example;

use adioss::*;

use crate::probe::{Fault, Probe};
use crate::support::{Project, assert_close};

/// The update of `a` adds 3 * 2 to the KPI. That of `b` is another file that behaves the same.
fn project() -> Project {
    let project = Project::new();
    project.write("old.fmu", Probe::gain().bytes()).write("new.fmu", Probe::gain().file("note", "x", 0o644).bytes());
    project.write(
        "w.yaml",
        "time: {stop: 200, step: 1}
modules:
  a: {fmu: old.fmu, update: {parameters: {offset: 3}}}
  b: {fmu: old.fmu, parameters: {gain: 2}, update: {fmu: new.fmu}}
connections: [inputs.x -> a.u, a.y -> b.u]
scenarios: {ramp: {inputs: ramp.csv}}
kpis: {last: {value: final(b.y), tolerance: 0.1}}
",
    );
    project.write("ramp.csv", "time,x\n0,0\n200,20\n");
    project
}

fn workers() -> Options {
    Options::new(Runner::Workers(env!("CARGO_BIN_EXE_adioss").into()))
}

#[test]
fn a_workflow_is_diagnosed_alike_in_process_and_by_workers() {
    let project = project();
    let workflow = Workflow::load(project.path("w.yaml")).unwrap();
    assert_eq!((workflow.modules().collect(), workflow.scenarios().collect()), (vec!["a", "b"], vec!["ramp"]));
    for options in [Options::new(Runner::InProcess), workers().store(project.path("other")).jobs(2).scenario("ramp")] {
        let diagnosis = workflow.diagnose(&options).unwrap();
        assert_eq!((diagnosis.verdict(), diagnosis.culprits().collect()), (Verdict::Explained, vec!["a"]));
        assert_close(diagnosis.kpis().next().unwrap().shares["a"], 6.0, 1e-12);
        assert_eq!(diagnosis.kpis().next().unwrap().unexplained, Some(0.0));
        diagnosis.write_reports(project.path("out")).unwrap();
        assert_eq!(project.read("out/report.json"), diagnosis.json());
    }
}

#[test]
fn a_crash_in_a_worker_is_a_verdict_and_a_mistake_is_an_error() {
    let project = project();
    project.write("new.fmu", Probe::gain().fault(Fault::Crash, 5.0).bytes());
    let workflow = Workflow::load(project.path("w.yaml")).unwrap();
    assert_eq!(workflow.diagnose(&workers()).unwrap().verdict(), Verdict::Failed);
    let unconnected = Workflow::load(project.edit("w.yaml", "inputs.x -> a.u, ", "").path("w.yaml")).unwrap();
    assert!(unconnected.diagnose(&workers()).unwrap().warnings().iter().any(|warning| warning.contains("`a.u`")));
    assert_eq!(workflow.diagnose(&workers().scenario("rmap")).unwrap_err().kind(), ErrorKind::Input);
    let error = Workflow::load(project.edit("w.yaml", "b.u", "b.v").path("w.yaml")).unwrap_err();
    assert!(error.to_string().contains("w.yaml:5:"), "{error}");
}

/// Callers keep these in threads and in tasks.
const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Workflow, Diagnosis, Options, Gates, Regression, Acceptance, Bisection, Run, Draft, Error)>();
};

#[test]
fn the_example_runs() {
    let mut shown = Vec::new();
    example::show(&mut shown).unwrap();
    let shown = String::from_utf8(shown).unwrap();
    let lines = ["W0 has 61 rows", "Explained: [(\"battery\", Culprit)]", "night: Passed", "Rejected", "night: Failed"];
    assert!(lines.iter().all(|line| shown.contains(line)), "{shown}");
}

#[test]
fn a_built_workflow_runs_and_keeps_the_parameters_that_it_had() {
    let project = project();
    let draft = Draft::new(project.path("built.yaml"), 200.0, 1.0).module("no", "old.fmu").scenario("ramp", "ramp.csv");
    let draft = draft.connect("inputs.x", "no.u").kpi("last", "final(no.y)", Tolerance::Percent(1.0));
    let runs = draft.clone().parameter("no", "gain", 3.0).build().unwrap().run(&[], &workers()).unwrap();
    assert_close(runs[0].kpis["last"].clone().unwrap(), 3.0 * 19.9, 1e-12);
    assert_close(runs[0].table.as_ref().unwrap().column("no.y").unwrap()[11], 3.0, 1e-12);
    assert!(!project.path("built.yaml").exists());
    assert!(draft.clone().parameter("no", "gain", f64::NAN).save().is_err() && !project.path("built.yaml").exists());
    assert!(draft.set(&["kpis", "last", "unti"], "m").build().unwrap_err().to_string().contains("`unit`"));

    let edited = Draft::load(project.path("w.yaml")).unwrap().parameter("b", "offset", 1.0).build().unwrap();
    assert_close(
        edited.run(&["a"], &workers()).unwrap()[0].kpis["last"].clone().unwrap(),
        2.0 * (19.8 + 3.0) + 1.0,
        1e-12,
    );
    project.write("old.fmu", Probe::gain().fault(Fault::Crash, 5.0).bytes());
    let crashing = Workflow::load(project.path("w.yaml")).unwrap();
    assert_eq!(crashing.run(&[], &workers()).unwrap_err().kind(), ErrorKind::Simulation);
}

#[test]
fn two_releases_get_the_answer_of_the_command() {
    let project = project();
    project.write("next.yaml", project.read("w.yaml").replace("gain: 2", "gain: 3"));
    let releases = Workflow::between(project.path("w.yaml"), project.path("next.yaml")).unwrap();
    assert_eq!(releases.changes().collect::<Vec<_>>(), [("b", ChangeKind::Updated)]);
    let diagnosis = releases.diagnose(&workers().narrow().bundles(project.path("out"))).unwrap();
    assert_eq!(diagnosis.statuses().collect::<Vec<_>>(), [("a", Status::Identical), ("b", Status::Culprit)]);
    assert!(diagnosis.causes("b").unwrap().contains("gain") && diagnosis.bundle("b").unwrap().is_dir());
    let own: serde_json::Value = serde_json::from_str(diagnosis.json()).unwrap();
    assert_eq!(own["kpis"], project.adioss("diagnose w.yaml next.yaml --json").json()["kpis"]);
    let same = Workflow::between(project.path("w.yaml"), project.path("w.yaml")).unwrap();
    assert_eq!(same.diagnose(&workers()).unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn the_gates_have_typed_results() {
    let project = project();
    project.write("b-1.fmu", Probe::gain().bytes()).write("b-2.fmu", Probe::gain().hidden_gain(1.5).bytes());
    let gates = Gates::new(project.path("w.yaml"), workers());
    assert_eq!(gates.regress().unwrap_err().kind(), ErrorKind::Input);
    assert_close(gates.approve(&[], None).unwrap().kpis["ramp"]["last"], 2.0 * 19.8, 1e-12);
    assert_eq!(gates.regress().unwrap().ruling, Ruling::Passed);

    assert_eq!(gates.accept("b", project.path("new.fmu")).unwrap().decision, Decision::Accepted);
    assert_eq!(Gates::accept_first(project.path("b-2.fmu"), &workers()).unwrap().decision, Decision::Accepted);
    let rejected = gates.accept("b", project.path("b-2.fmu")).unwrap();
    let faults = rejected.checks.iter().filter(|check| check.rejects).map(|check| (check.name, check.result));
    assert_eq!(faults.collect::<Vec<_>>(), [(CheckName::Kpis, CheckResult::Failed)]);
    assert_eq!((rejected.decision, rejected.bundle), (Decision::Rejected, None));
    let found = gates.bisect("b", &["b-1.fmu", "b-2.fmu"].map(|name| project.path(name))).unwrap();
    assert_eq!((found.is_conclusive, found.first_failing), (true, Some(project.path("b-2.fmu"))));

    project.edit("w.yaml", "gain: 2", "gain: 3");
    let night = gates.regress().unwrap();
    assert_eq!((night.ruling, night.diagnosis.culprits().collect()), (Ruling::Failed, vec!["b"]));
    gates.approve(&["b"], Some("agreed")).unwrap();
    project.adioss("regress w.yaml").exits(0);
}

#[test]
fn a_detector_runs_on_tables() {
    let project = project();
    project.adioss("run w.yaml --doe -o switched.csv --replay replay.parquet").exits(0);
    let [switched, replay] = ["switched.csv", "replay.parquet"].map(|name| Table::read(project.path(name)).unwrap());
    let experiment = Experiment::new().switched(&switched);
    assert_eq!(experiment.detect(Detector::Nodyn).unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(experiment.replay(&replay).detect(Detector::Nodyn).unwrap().faulty, ["a"]);
    let own_replay = Experiment::new().switched(&switched).replay(&switched).detect(Detector::Nodyn);
    assert!(format!("{own_replay:?}").contains("its own replay"));
    project.write("other.yaml", "time: {stop: 1, step: 1}\nmodules: {c: {fmu: c.fmu}}");
    let other = Experiment::new().switched(&switched).wiring(project.path("other.yaml")).unwrap();
    assert!(other.detect(Detector::Wiring).unwrap_err().to_string().contains("which the workflow does not have"));
    assert!(Table::new("short", vec![0.0, 1.0], [("a.y", vec![0.0])]).is_err());
    assert!(Table::new("backwards", vec![1.0, 0.0], [("a.y", vec![0.0, 0.0])]).is_err());
}

#[test]
fn a_worker_refuses_a_caller_of_another_version() {
    Project::new().adioss("worker adioss-0 0.0.1").exits(2).says(&["cannot work for version 0.0.1"]);
}
