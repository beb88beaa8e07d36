//! A finished run stands, whatever its FMUs do as they are terminated, freed or unloaded.

use super::{alone, judged, table};
use crate::probe::Probe;

#[test]
fn a_fault_after_the_last_row_is_a_warning_and_the_run_is_stored() {
    for (fault, cause) in [("error", "`error` from fmi2Terminate"), ("crash", "crashed"), ("hang", "hung")] {
        for keys in ["isolate: false", "isolate: true"] {
            let project = alone(&Probe::integrator().cleanup(fault), &format!("parameters: {{u: 1}}, {keys}"));
            project.adioss("run w.yaml -o t.csv --timeout 1").exits(0).says(&[cause, "as it was freed"]);
            assert_eq!(project.csv("t.csv")["m.y"], [0.0, 0.5, 1.0, 1.5, 2.0]);
            assert_eq!(std::fs::read_dir(project.path(".adioss/runs")).unwrap().count(), 1);
        }
    }
}

#[test]
fn a_library_is_not_unloaded_under_its_own_threads() {
    for probe in [Probe::integrator().lingers(), Probe::integrator().crashes_when_unloaded()] {
        let project = alone(&probe, "parameters: {u: 1}");
        assert_eq!(project.adioss("run w.yaml").exits(0).stderr, "");
        assert_eq!(table(&project, "")["m.y"][4], 2.0);
    }
}

#[test]
fn accept_reports_it() {
    let sound = Probe::integrator().file("resources/unused", "", 0o644);
    for (candidate, passed) in
        [(sound.clone().cleanup("crash"), false), (sound.clone().crashes_when_unloaded(), false), (sound, true)]
    {
        let project = alone(&Probe::integrator(), "parameters: {u: 1}");
        project.write("new.fmu", candidate.bytes());
        let report = judged(&project).adioss("accept w.yaml --module m --candidate new.fmu --json").exits(0).json();
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "cleanup").unwrap();
        assert_eq!([&check["passed"], &check["made"]], [passed, true], "{check}");
    }
}
