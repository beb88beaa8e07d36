use crate::probe::Probe;
use crate::support::Project;

/// A gain of 1 with these names for its input and output.
fn block(input: &str, output: &str) -> Probe {
    Probe::gain().rename("u", input).rename("y", output)
}

fn with_fmus(fmus: &[(&str, Probe)]) -> Project {
    let project = Project::new();
    fmus.iter().for_each(|(path, probe)| drop(probe.write(project.path(path))));
    project
}

#[test]
fn two_folders_give_a_workflow_whose_update_shows() {
    let project = with_fmus(&[
        ("old/driver-1.0.fmu", block("speed", "Torque_out")),
        ("old/motor_v1.fmu", block("torqueIn", "force")),
        ("old/glider.fmu", block("force", "distance")),
        ("new/driver-1.1.fmu", block("speed", "Torque_out")),
        ("new/Motor_v2.fmu", block("torqueIn", "forces").start("gain", 3.0)),
        ("new/spare.fmu", Probe::lag().inputs(2)),
    ]);
    project.write("old/city.csv", "time,Speed\n0,2\n3.0004,2\n");
    project.adioss("init old new -o work/w.yaml").exits(0).says(&[
        "3 modules, 1 update, 3 connections",
        "driver has no update",
        "`driver.Torque_out` is wired to `motor.torqueIn`",
        "`forces` is taken for the new name of `motor.force`",
        "spare.fmu is left out",
    ]);
    assert!(project.read("work/w.yaml").contains("fmu: ../new/Motor_v2.fmu"));
    for (mix, distance) in [("", 2.0), ("--update all", 6.0)] {
        project.adioss(&format!("run work/w.yaml -o out.csv {mix}")).exits(0);
        let table = project.csv("out.csv");
        assert_eq!([table["time"].last(), table["glider.distance"].last()], [Some(&3.0), Some(&distance)]);
    }
}

#[test]
fn one_folder_pairs_versions_but_not_numbered_parts() {
    let files = ["f/pack-1.9.fmu", "f/pack-1.10.fmu", "f/wheel_1.fmu", "f/wheel_2.fmu"];
    let project = with_fmus(&files.map(|path| (path, Probe::lag())));
    project.adioss("init f").exits(0).says(&["3 modules, 1 update"]);
    assert!(project.read("workflow.yaml").contains("fmu: f/pack-1.9.fmu\n    update:\n      fmu: f/pack-1.10.fmu"));
}

#[test]
fn a_doubtful_wire_is_left_to_the_user() {
    let project = with_fmus(&[
        ("f/a.fmu", block("p", "heat")),
        ("f/b.fmu", Probe::gain().unit("y", "kg").rename("u", "q").edit(r#"name="y""#, r#"name="heat""#)),
        ("f/c.fmu", block("heat", "r")),
        ("g/a.fmu", Probe::gain().inputs(0).unit("y", "kg")),
        ("g/b.fmu", Probe::gain().unit("u", "V").rename("u", "Y").rename("y", "z")),
    ]);
    project.adioss("init f -o f.yaml").exits(0).says(&["0 connections", "`a.heat` and `b.heat`"]);
    assert!(project.read("f.yaml").contains("# - b.heat -> c.heat"));
    project.adioss("init g -o g.yaml").exits(0).says(&["0 connections", "types or units differ"]);
}

#[test]
fn odd_names_stay_text() {
    let project = with_fmus(&[
        ("a #b/no.fmu", block("u", "x: {1} -&gt; #2")),
        ("a #b/time.fmu", block("x: {1} -&gt; #2", "y")),
        ("a #b/Lib.Pump, big.fmu", Probe::gain().inputs(0).rename("y", "z")),
    ]);
    let ran = crate::support::Ran::from(project.command("init --json").arg("a #b").output().unwrap()).exits(0);
    assert_eq!(ran.json()["errors"], serde_json::json!([]));
    project.adioss("run workflow.yaml -o out.csv").exits(0);
    assert_eq!(project.csv("out.csv").names, ["time", "Lib_Pump_ big.z", "no.x: {1} -> #2", "time_1.y"]);
}

#[test]
fn nothing_is_overwritten_unasked_and_nothing_is_written_on_an_error() {
    let project = with_fmus(&[("f/a.fmu", Probe::lag())]);
    project.write("w.yaml", "mine").write("empty/readme.txt", "").write("bad/a.fmu", "no archive");
    project.adioss("init f -o w.yaml").exits(2).says(&["--force"]);
    project.adioss("init empty -o w.yaml --force").exits(2).says(&["no .fmu file in empty"]);
    project.adioss("init bad -o w.yaml --force").exits(2).says(&["a.fmu"]);
    project.adioss("init f missing -o w.yaml --force").exits(2).says(&["missing"]);
    assert_eq!(project.read("w.yaml"), "mine");
    project.adioss("init f -o w.yaml --force").exits(0);
    project.adioss("check w.yaml").exits(0);
}

#[test]
fn fixed_steps_are_kept_exactly() {
    let fixed = |step: f64| {
        let experiment = format!(r#"<DefaultExperiment stopTime="1" stepSize="{step}"/><ModelVariables>"#);
        Probe::lag().edit(r#"StepSize="true""#, r#"StepSize="false""#).edit("<ModelVariables>", &experiment)
    };
    let project = with_fmus(&[("f/video.fmu", fixed(1.0 / 60.0))]);
    project.adioss("init f").exits(0);
    assert!(project.read("workflow.yaml").contains("stop: 1, step: 1/60}"));
    project.write("f/ecu.fmu", fixed(0.01).bytes()).adioss("init f --force").exits(0);
    for line in ["stop: 1, step: 1/300}", "ecu.fmu\n    step: 0.01\n", "video.fmu\n    step: 1/60\n"] {
        assert!(project.read("workflow.yaml").contains(line), "{line}");
    }
    project.adioss("run workflow.yaml").exits(0);
}
