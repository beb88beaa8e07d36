//! The public API, as another crate uses it.

use adioss::{Detector, ErrorKind, Experiment, Options, Runner, Table, Verdict, Workflow};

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
