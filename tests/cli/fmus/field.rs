//! Faults that users of other importers have met, in loading, in time and in values.

use super::{alone, source, table};
use crate::probe::{Fault, Probe};
use crate::support::{Project, assert_close};

const SWITCHED: &str = "doe: {block: 1, order: standard}\nmodules:";

#[test]
fn a_module_its_file_and_both_versions_may_share_one_name() {
    let project = Project::new();
    project
        .write("old/probe.fmu", Probe::gain().bytes())
        .write("new/probe.fmu", Probe::gain().hidden_gain(2.0).bytes());
    let module = "probe: {fmu: old/probe.fmu, parameters: {u: 1}, update: {fmu: new/probe.fmu}}";
    project.write("w.yaml", format!("time: {{stop: 2, step: 1}}\n{SWITCHED}\n  {module}\n"));
    assert_eq!(table(&project, "--doe")["probe.y"], [1.0, 1.0, 2.0]);
}

#[test]
fn every_run_has_a_fresh_instance_since_reset_cannot_be_trusted() {
    let project = alone(&Probe::integrator().shares_globals(), "parameters: {u: 1}");
    project.edit("w.yaml", "modules:", "scenarios: {first: {}, second: {}}\nkpis: {y: {value: final(m.y)}}\nmodules:");
    let report = project.adioss("run w.yaml --jobs 1 --fresh --json").exits(0).json();
    assert_eq!([0, 1].map(|scenario| report["kpis"][scenario]["value"].as_f64()), [Some(2.0 + 4.0); 2]);
}

#[test]
fn resources_are_found_under_a_path_with_spaces_and_percent_signs() {
    for fmi in [2, 3] {
        let project = Project::new();
        project.write("a b%20{é}/m.fmu", source().fmi(fmi).bytes());
        project.write("w.yaml", "time: {stop: 1, step: 1}\nmodules:\n  m: {fmu: 'a b%20{é}/m.fmu'}\n");
        let mut command = project.command("run w.yaml -o t.csv");
        command.envs(["TMPDIR", "TMP"].map(|name| (name, project.path("a b%20{é}"))));
        assert!(command.output().unwrap().status.success());
        assert_eq!(project.csv("t.csv")["m.y"], [1.0, 1.0]);
    }
}

#[test]
fn backslashes_in_an_archive_are_mended_with_a_warning() {
    let project = alone(&source().edit_entries("/", "\\"), "");
    project.adioss("run w.yaml").exits(0).says(&["warning", "backslashes"]);
    assert_eq!(project.adioss("inspect m.fmu --json").json()["violations"][0]["rule"], "entry-name");
}

#[test]
fn a_library_under_another_name_is_found_with_a_warning() {
    alone(&source().edit_entries("/probe.", "/model."), "")
        .adioss("run w.yaml")
        .exits(0)
        .says(&["identifier is `probe`"]);
}

#[test]
fn a_parameter_without_a_start_value_is_a_warning_in_a_run_and_a_violation() {
    let project = alone(&source().edit(r#"<Real start="0"/>"#, "<Real/>"), "");
    project.adioss("run w.yaml").exits(0).says(&["warning", "`x0`: it has no start value"]);
    let violation = &project.adioss("inspect m.fmu --json").json()["violations"][0];
    assert_eq!([&violation["rule"], &violation["variable"]], ["start-missing", "x0"]);
}

#[test]
fn no_internal_step_is_lost_to_rounding_late_in_a_switched_run() {
    let project = alone(&Probe::ticker().inputs(0), "handover: twin, update: {parameters: {tau: 2}}");
    // 6399 steps are 255.96 s.
    project.edit("w.yaml", "stop: 2, step: 0.5}", "stop: 1800, step: 0.04}\ndoe: {block: 6399, order: standard}");
    let switched = table(&project, "--doe --replay r.csv");
    assert_eq!((switched["time"][6399], switched["doe.m"][6399], switched["doe.m"][6400]), (255.96, 0.0, 1.0));
    assert!(switched["m.y"].iter().copied().eq((0..=45_000).map(f64::from)));
    let replay = project.csv("r.csv");
    assert!(replay["time"] == switched["time"] && replay["m.y"] == switched["m.y"]);
}

#[test]
fn a_jump_reaches_a_feedthrough_one_step_later_and_not_two() {
    for probe in [Probe::gain(), Probe::gain().fmi3(), Probe::gain().model_exchange()] {
        let project = alone(&probe, "");
        project.write("in.csv", "time,u\n0,0\n1,0\n1,5\n2,5\n");
        project.edit(
            "w.yaml",
            "modules:",
            "scenarios: {s: {inputs: in.csv}}\nconnections: [inputs.u -> m.u]\nmodules:",
        );
        assert_eq!(table(&project, "")["m.y"], [0.0, 0.0, 0.0, 5.0, 5.0]);
    }
}

#[test]
fn a_loop_is_iterated_in_initialisation_only() {
    let project = alone(&Probe::gain().start("gain", 0.5).start("offset", 1.0), "");
    project.edit("w.yaml", "modules:", "connections: [m.y -> n.u, n.y -> m.u]\nmodules:\n  n: {fmu: m.fmu}");
    table(&project, "")["m.y"].iter().for_each(|&y| assert_close(y, 2.0, 1e-8));
}

#[test]
fn the_start_time_reaches_the_fmu() {
    for probe in [source(), source().fmi3(), source().model_exchange()] {
        let project = alone(&probe.introspection(), "");
        project.edit("w.yaml", "stop: 2", "start: 0.2, stop: 1.2");
        assert_eq!(table(&project, "")["m.started"], [0.2; 3]);
    }
}

#[test]
fn a_value_that_would_be_ignored_is_refused_before_the_run() {
    alone(&source(), "parameters: {y: 3}").adioss("run w.yaml").exits(2).says(&[r#"initial="calculated""#]);
    let fixed = alone(&source(), "handover: parameters, update: {parameters: {tau: 3}}");
    fixed
        .edit("w.yaml", "modules:", SWITCHED)
        .adioss("run w.yaml --doe")
        .exits(2)
        .says(&["`tau` is not a tunable parameter"]);
}

#[test]
fn a_start_value_that_only_the_description_has_is_reported() {
    let probe = source().start("gain", 3.0).edit(r#"start="3""#, r#"start="2""#);
    alone(&probe, "").adioss("run w.yaml").exits(0).says(&["uses 3 for `gain`", "description says 2"]);
}

#[test]
fn a_matrix_goes_in_row_order_and_a_short_list_is_refused() {
    let project = alone(&source().arrays(), "parameters: {m: [1, 2, 3, 4, 5, 6], v_in: [0, 7], n: 2}");
    let table = table(&project, "");
    assert_eq!(["m.m_out[1,2]", "m.m_out[2,1]", "m.v_out[2]"].map(|column| table[column][1]), [2.0, 3.0, 7.0]);
    assert!(!table.names.contains(&"m.v_out[3]".into()));
    project.edit("w.yaml", ", 6]", "]").adioss("run w.yaml").exits(2).says(&["shape 3x2"]);
}

#[test]
fn wide_integers_and_strings_reach_the_table_exactly() {
    let values = r#"parameters: {uint64_in: 18446744073709551615, int64_in: -9007199254740993, string_in: "a,b"}"#;
    let project = alone(&source().fmi3().all_types(), values);
    table(&project, "");
    let last = project.read("t.csv").lines().last().unwrap().to_owned();
    assert!(last.contains(r#","a,b","#) && last.contains(",-9007199254740993,18446744073709551615,"), "{last}");
}

#[test]
fn a_failing_fmus_message_is_formatted_whatever_pointer_it_hands_back() {
    let project = alone(&source().wrong_pointer().fault(Fault::Error, 1.0), "");
    project.write("n.fmu", source().bytes()).edit("w.yaml", "modules:", "modules:\n  n: {fmu: n.fmu}");
    let ran = project.adioss("run w.yaml --json").exits(3).says(&["fault at time=1"]);
    let failure = &ran.json()["failure"];
    assert_eq!([&failure["module"], &failure["version"]], ["m", "reference"]);
    assert_eq!(failure["time"], 1.0);
}

#[test]
fn warnings_from_every_getter_are_shown_once() {
    let ran = alone(&source().warns(), "").adioss("run w.yaml").exits(0);
    assert_eq!(ran.stderr.matches("accuracy=0.5").count(), 1, "{}", ran.stderr);
}

#[test]
fn what_cannot_run_is_refused_by_name_with_what_to_ask_for() {
    let cases = [
        (source().edit("2.0", "1.0"), "", ["FMI 1.0", "export it as FMI 2.0 or 3.0"]),
        (source().fmi3().edit("3.0", "3.0-beta.2"), "", ["FMI 3.0-beta.2", "supplier"]),
        (
            source().fmi3().edit("<CoSimulation", "<ScheduledExecution"),
            "",
            ["only Scheduled Execution", "Co-Simulation"],
        ),
        (
            source().fmi3().edit_entries("binaries/", "binaries/other-"),
            "",
            ["only for other-", "an export with binaries/"],
        ),
        (source().edit_entries("binaries/", "sources/"), "", ["only source code", "supplier"]),
        (source().edit_entries("model", "m/model"), "", ["m/modelDescription.xml", "zip the folder's contents"]),
        (source(), "interface: model-exchange", ["only Co-Simulation", "Model Exchange export"]),
    ];
    for (probe, keys, words) in cases {
        alone(&probe, keys).adioss("run w.yaml").exits(2).says(&words).says(&["m.fmu"]);
    }
}

#[test]
fn a_missing_library_is_named() {
    let probe = source().bundled_gain(2.0).edit_entries("libbundled", "other/libbundled");
    alone(&probe, "").adioss("run w.yaml").exits(3).says(&["needs the library libbundled"]);
}

#[test]
fn the_solver_can_be_chosen() {
    let project = alone(&Probe::lag().model_exchange(), "parameters: {u: 1}, solver: {method: stiff, tolerance: 0.01}");
    let error = |project: &Project| (table(project, "")["m.y"][4] - (1.0 - (-2.0_f64).exp())).abs();
    assert!((1e-9..0.01).contains(&error(&project)));
    assert!(error(project.edit("w.yaml", "0.01", "1e-11")) < 1e-10);
}
