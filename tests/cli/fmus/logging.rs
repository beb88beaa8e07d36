//! What FMUs are told to log, and where it goes.

use super::{alone, source, table};
use crate::probe::{Fault, Probe};

const CATEGORIES: &str =
    r#"<LogCategories><Category name="logEvents"/><Category name="logStatusError"/></LogCategories><ModelVariables>"#;

fn probes() -> impl Iterator<Item = Probe> {
    [2, 3].into_iter().flat_map(|fmi| [source().fmi(fmi), source().fmi(fmi).edit("<ModelVariables>", CATEGORIES)])
}

#[test]
fn a_failure_shows_the_reason_of_an_fmu_that_logs_only_while_logging_is_on() {
    for (probe, keys) in probes().zip(["", "", "isolate: true", ""]) {
        let project = alone(&probe.quiet().fault(Fault::Error, 1.0), keys);
        project.adioss("run w.yaml").exits(3).says(&["fault at time=1"]);
    }
}

#[test]
fn a_sound_run_is_not_traced() {
    for probe in probes() {
        assert_eq!(table(&alone(&probe.traces(), ""), "")["m.y"], [1.0; 5]);
    }
}

#[test]
fn the_log_file_gets_every_message_also_of_a_run_that_is_stored_or_crashes() {
    for probe in probes() {
        let project = alone(&probe.traces().quiet(), "");
        project.adioss("run w.yaml").exits(0);
        project.adioss("run w.yaml --fmu-log fmus.log").exits(0);
        let steps: String = (1..=4).map(|step| format!("m: info: traced step={step}\n")).collect();
        assert_eq!(project.read("fmus.log"), format!("== scenario default, with nothing updated\n{steps}"));
    }
    let project = alone(&source().fault(Fault::Crash, 1.0), "isolate: true");
    project.adioss("run w.yaml --fmu-log fmus.log").exits(3);
    assert!(project.read("fmus.log").ends_with("m: error: fault at time=1\n"));
}
