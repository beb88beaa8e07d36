//! A workflow with the user's own simulator, which is a shell script here.

use serde_json::json;

use crate::support::{Project, assert_close};

/// `y` is `slope` times the time, until `stop`. `lines` may change those, and each update makes the rows uneven in its
/// own way. `has NAME` tells whether that is to be applied.
fn project(lines: &str, keys: &str) -> Project {
    let project = Project::new();
    let script = format!(
        r#"#!/bin/sh
has() {{ case ",$ADIOSS_UPDATES," in *",$1,"*) ;; *) false ;; esac; }}
slope=1000 stop=10 unit=m event=$((1 + ${{#ADIOSS_UPDATES}} % 3))
{lines}
echo "time,car.y [$unit],note" > "$ADIOSS_OUTPUT"
for t in 0 $event $event 4 $stop; do echo "$t,$((slope * t)),fine" >> "$ADIOSS_OUTPUT"; done
"#
    );
    project.write("run.sh", script).write(
        "w.yaml",
        format!(
            "simulator: {{command: [./run.sh], files: [run.sh], updates: [a, b, c, d, e, f], {keys}}}
kpis:
  y: {{value: mean(car.y), unit: km, tolerance: 1%}}
"
        ),
    );
    project
}

const TWO_CULPRITS: &str =
    "has b && slope=$((slope + 100)); has e && slope=$((slope - 40)); has f && slope=$((slope + 1))";

#[test]
fn the_culprits_and_their_shares_do_not_depend_on_the_rows_or_the_cores() {
    for jobs in [1, 40] {
        let project = project(TWO_CULPRITS, "sealed: true");
        project.write("w.yaml", project.read("w.yaml") + "signals:\n  car.y: {tolerance: 100}\n");
        let diagnose = format!("diagnose w.yaml --jobs {jobs}");
        let report = project.adioss(&format!("{diagnose} --json")).exits(0).json();
        assert_eq!((&report["culprits"], &report["modules"]["f"]["status"]), (&json!(["b", "e"]), &json!("harmless")));
        assert_close(report["kpis"][0]["reference"].as_f64().unwrap(), 5.0, 1e-12);
        assert_close(report["kpis"][0]["shares"]["b"].as_f64().unwrap(), 0.5, 1e-12);
        assert_close(report["kpis"][0]["shares"]["e"].as_f64().unwrap(), -0.2, 1e-12);
        assert!(report["modules"]["b"]["persists"].is_null());
        assert!(if jobs == 1 { report["cost"]["runs"].as_f64() <= Some(12.0) } else { report["cost"]["rounds"] == 2 });
        project.adioss(&diagnose).exits(0).says(&["scatter was not tested"]);
        assert_eq!(project.adioss(&format!("{diagnose} --json")).json()["cost"]["runs"], 0.0);
    }
}

#[test]
fn perturbed_runs_tell_an_effect_from_scatter_unless_the_seed_is_ignored() {
    let flips = "has c && slope=$((slope + 30 - 60 * (ADIOSS_SEED > 0)))";
    let seeded = format!("has b && slope=$((slope + 200)); {flips}; slope=$((slope + ADIOSS_SEED % 2))");
    let report = project(&seeded, "perturbs: true").adioss("diagnose w.yaml --json").exits(0).json();
    assert_eq!((&report["culprits"], &report["modules"]["c"]["status"]), (&json!(["b"]), &json!("within-scatter")));
    assert_eq!(report["modules"]["b"]["persists"], json!({"held": 2, "of": 2}));
    project(TWO_CULPRITS, "perturbs: true").adioss("diagnose w.yaml").exits(0).says(&["scatter was not tested"]);
    project("", "").adioss("scatter w.yaml").says(&["Cannot tell", "`perturbs: true`"]);
}

#[test]
fn a_change_is_intended_only_if_the_named_update_makes_it() {
    for (update, words) in [("a", "by a is within the intended"), ("b", "is not made by a")] {
        let project = project(&format!("has {update} && slope=1100"), "");
        project.edit("w.yaml", "1%}", "1%, expect: {change: [9%, 11%], reason: more, modules: [a]}}");
        project.adioss("diagnose w.yaml").exits(0).says(&[words]);
    }
}

#[test]
fn the_share_in_a_phase_does_not_depend_on_the_rows() {
    let project = project("has b && slope=1100", "");
    project.edit("w.yaml", "mean(car.y), unit: km", "integral(car.y)");
    project.write("w.yaml", project.read("w.yaml") + "scenarios: {s: {phases: {early: [0, 3], late: [3, 10]}}}\n");
    let report = project.adioss("diagnose w.yaml --json").exits(0).json();
    for (phase, expected) in [("early", 50.0 * 9.0), ("late", 50.0 * 91.0)] {
        assert_close(report["kpis"][0]["phases"][phase]["b"].as_f64().unwrap() / expected, 1.0, 1e-12);
    }
}

#[test]
fn a_command_that_fails_in_any_way_is_reported_and_its_update_named() {
    for (fault, words) in [
        ("echo 'solver gave up' >&2; exit 7", &["solver gave up", "7"][..]),
        ("echo 'no licence'; exit 0", &["no licence", "without writing a table"]),
        ("echo waiting; sleep 600", &["waiting", "--timeout"]),
        ("echo oops > $ADIOSS_OUTPUT; exit", &["table"]),
        ("touch $ADIOSS_OUTPUT.mat; exit", &["rename its `adioss-output.csv.mat`"]),
        ("stop=5", &["from 0 to 5 s", "final(time)"]),
        ("unit=mm", &["`car.y` in mm"]),
    ] {
        let project = project(&format!("if has b; then {fault}; fi"), "");
        project.edit("w.yaml", "a, b, c, d, e, f", "a, b");
        let timeout = if fault.contains("sleep") { 3 } else { 600 };
        project
            .adioss(&format!("diagnose w.yaml --timeout {timeout}"))
            .exits(3)
            .says(words)
            .says(&["because of the update of b"]);
    }
    for endless in ["while :; do echo retry; sleep 1; done", "while :; do yes retry | head -c 9999999; sleep 0.1; done"]
    {
        project(endless, "time_limit: 1").adioss("run w.yaml").exits(3).says(&["time_limit", "retry"]);
    }
}

#[test]
fn a_command_that_cannot_start_is_given_its_remedy() {
    for (first_line, remedy) in [("#!/bin/sh\r", "line ends of Windows"), ("#!/no/shell", "`/no/shell` is installed")] {
        project("", "").edit("run.sh", "#!/bin/sh", first_line).adioss("run w.yaml").exits(3).says(&[remedy]);
    }
    project("", "").edit("w.yaml", "./run.sh", "no-such-tool").adioss("run w.yaml").exits(3).says(&["whole path"]);
}

#[test]
fn a_value_of_env_in_the_table_is_neither_stored_nor_quoted() {
    let project =
        project("has b && { printf 'time,car.y\\n0,1\\n%s,2\\n' $KEY > $ADIOSS_OUTPUT; exit; }", "env: {KEY: sesame}");
    project.edit("run.sh", "fine", "$KEY").adioss("run w.yaml -o t.csv").exits(0);
    assert!(project.read("t.csv").contains("$KEY") && !project.read("t.csv").contains("sesame"));
    project.adioss("diagnose w.yaml").exits(3).says(&["`$KEY` in `time`"]);
    assert!(!project.read("adioss-out/report.json").contains("sesame"));
}

#[test]
fn an_edit_of_a_script_outside_files_counts_though_w0_and_w1_stay_the_same() {
    let project = project("has b && slope=1100", "");
    project.edit("w.yaml", "[./run.sh], files: [run.sh]", &format!("[sh, '{}']", project.path("run.sh").display()));
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["b"]));
    project.edit("run.sh", "has b", "has c");
    assert_eq!(project.adioss("diagnose w.yaml --json").exits(0).json()["culprits"], json!(["c"]));
}

#[test]
fn a_span_of_time_does_not_depend_on_the_rows_and_a_single_row_has_a_mean() {
    let project = project("", "");
    let kpis = [
        ("integral(car.y)", "time > 2.5 and time < 7", 500.0 * (49.0 - 6.25)),
        ("mean(car.y)", "time >= 0.5", 5250.0),
        ("max(car.y)", "time <= 5", 5000.0),
        ("initial(car.y)", "time > when(car.y > 3500)", 3500.0),
        ("duration(car.y > 3000)", "time > 2.5 and time < 7", 4.0),
        ("mean(car.y)", "car.y == 4000", 4000.0),
    ];
    let lines =
        kpis.iter().zip(0..).map(|((value, rows, _), at)| format!("  k{at}: {{value: '{value}', where: '{rows}'}}\n"));
    project.write("w.yaml", project.read("w.yaml") + &lines.collect::<String>());
    for updates in ["", "--update a", "--update a,b,c"] {
        let report = project.adioss(&format!("run w.yaml --json {updates}")).exits(0).json();
        for (at, (.., expected)) in kpis.into_iter().enumerate() {
            assert_close(report["kpis"][at + 1]["value"].as_f64().unwrap() / expected, 1.0, 1e-12);
        }
    }
}

#[test]
fn a_simulator_that_does_not_repeat_itself_has_nobody_accused() {
    let project = project("echo >> $COUNT; slope=$((slope + 50 * $(wc -l < $COUNT)))", "env: {COUNT: FILE}");
    project.edit("w.yaml", "FILE", project.path("count").to_str().unwrap());
    let report = project.adioss("diagnose w.yaml --json --jobs 1").json();
    assert_eq!((&report["verdict"], &report["culprits"]), (&json!("inconclusive"), &json!([])));
}

#[test]
fn a_run_gets_its_scenario_and_updates_as_text_and_follows_an_edit_of_its_files() {
    let project = project(r#"[ "$ADIOSS_SCENARIO $ADIOSS_UPDATES" = 'a $(b); c a,f' ] && slope=2000"#, "sealed: true");
    project.write("w.yaml", project.read("w.yaml") + "scenarios:\n  'a $(b); c':\n");
    let last = || project.adioss("run w.yaml --update f,a -o t.csv").exits(0).says(&["5 rows"]);
    last();
    assert!(project.read("t.csv").contains("20000"));
    project.edit("run.sh", "2000", "3000");
    last();
    assert!(project.read("t.csv").contains("30000"));
}

#[test]
fn mistakes_and_commands_that_need_fmus_are_refused() {
    let project = project(TWO_CULPRITS, "");
    for command in ["baseline", "converge", "diagnose --narrow", "diagnose --ship s.yaml", "diagnose w.yaml"] {
        project.adioss(&format!("{command} w.yaml")).exits(2).says(&["simulator"]);
    }
    project.edit("w.yaml", "mean(car.y)", "mean(car.z)").adioss("diagnose w.yaml").exits(2).says(&["`car.y`"]);
    project.edit("w.yaml", "files: [run.sh], ", "").edit("w.yaml", "a, b", "a, a, 'x,y'");
    project.write("w.yaml", project.read("w.yaml") + "time: {step: 1}\nscenarios: {s: {stop: 3}}\n");
    project.adioss("check w.yaml").exits(2).says(&[
        "add that to `files`",
        "twice",
        "commas",
        "`time` is for",
        "remove `stop`",
    ]);
}

#[test]
fn kpis_weigh_uneven_rows_by_time_and_may_have_the_names_of_columns() {
    let project = project("", "");
    project.edit("run.sh", "car.y", "y").edit(
        "w.yaml",
        "y: {value: mean(car.y), unit: km, tolerance: 1%}",
        "y: {value: mean(y)}",
    );
    let kpis = [
        ("max(y) / y", 2.0),
        ("max(y, max(y) / 4)", 5000.0),
        ("min(der(y))", 1000.0),
        ("duration(y > 2500)", 7.5),
        // The rows at 0, 1, 4 and 10 s stand for 0.5, 2, 4.5 and 3 s.
        ("rms(y) ^ 2", (2.0 * 1e6 + 4.5 * 16e6 + 3.0 * 1e8) / 10.0),
        ("std(y) ^ 2", (2.0 * 1e6 + 4.5 * 16e6 + 3.0 * 1e8) / 10.0 - 25e6),
        ("percentile(y, 50)", 4000.0),
    ];
    let lines = kpis.iter().enumerate().map(|(at, (value, _))| format!("  k{at}: {{value: '{value}'}}\n"));
    project.write("w.yaml", project.read("w.yaml") + &lines.collect::<String>());
    let report = project.adioss("run w.yaml --json").exits(0).json();
    for (at, (_, expected)) in kpis.into_iter().enumerate() {
        assert_close(report["kpis"][at + 1]["value"].as_f64().unwrap() / expected, 1.0, 1e-12);
    }
}
