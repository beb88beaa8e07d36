//! Each kind of change by itself, and those that cannot stand apart.

use serde_json::json;

use super::*;
use crate::probe::Probe;

fn changes(project: &Project) -> Vec<String> {
    let report = project.adioss("check old.yaml new.yaml --json").exits(0).json();
    let line = |it: &Value| {
        let with = it["with"].as_array().into_iter().flatten().map(|name| format!(" +{}", name.as_str().unwrap()));
        format!("{} {}{}", it["kind"].as_str().unwrap(), it["name"].as_str().unwrap(), with.collect::<String>())
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn an_added_or_removed_module_comes_with_its_connection_and_the_value_in_its_place() {
    let project = releases();
    add_heater(&project, "new.yaml", 20.0);
    assert_eq!(changes(&project), ["added heater"]);
    assert!(!project.path(".adioss").exists(), "check runs nothing");
    let report = diagnose(&project, "");
    assert_shares(&report, &[("heater", 80.0)]);
    assert_eq!(
        [&report["modules"]["bus"]["status"], &report["modules"]["heater"]["bundle"]],
        [&json!("identical"), &json!(null)]
    );
    assert!(
        report["edges"]
            .as_array()
            .unwrap()
            .contains(&json!({"from": "heater", "to": "bus", "signals": ["p"], "only_in": "updated"}))
    );
    assert!(project.read("adioss-out/report.html").contains("wire added"));
    let back = project.adioss("diagnose new.yaml old.yaml").exits(0).says(&["The removal of heater explains"]);
    assert!(back.stdout.contains("-80"), "{}", back.stdout);
}

#[test]
fn a_neighbour_whose_formula_gets_other_units_is_not_accused() {
    let project = releases();
    for file in ["old.yaml", "new.yaml"] {
        project.edit(file, "speed}}", "speed}, units: {p: W}}").edit(file, "level}, ", "level}, units: {p: W}, ");
    }
    add_heater(&project, "new.yaml", 0.02).edit("new.yaml", "'0.02'}", "'0.02'}, units: {p: kW}");
    assert_eq!(changes(&project), ["added heater"]);
    assert_shares(&diagnose(&project, ""), &[("heater", 80.0)]);
}

#[test]
fn a_split_is_one_group_and_hides_no_update() {
    let project = releases();
    project
        .edit(
            "new.yaml",
            "  drive: {formulas: {p: 10 * speed}}",
            "  motor: {formulas: {p: 9 * speed}}\n  inverter: {formulas: {p: motor + 16}}",
        )
        .edit("new.yaml", "drive.speed\n  - drive.p", "motor.speed\n  - motor.p -> inverter.motor\n  - inverter.p")
        .edit("new.yaml", "level: 30", "level: 35");
    assert_eq!(
        changes(&project),
        [
            "added motor +drive +inverter",
            "added inverter +drive +motor",
            "removed drive +inverter +motor",
            "updated lights"
        ]
    );
    assert_shares(&diagnose(&project, ""), &[("drive", 8.0), ("inverter", 8.0), ("lights", 20.0), ("motor", 8.0)]);
}

#[test]
fn a_port_that_only_one_version_has_ties_the_update_to_what_feeds_it() {
    let project = releases();
    project.edit(
        "new.yaml",
        "  bus: {formulas: {p: drive",
        "  fan: {formulas: {p: '5'}}\n  bus: {formulas: {p: fan + drive",
    );
    project.edit("new.yaml", "connections:", "connections:\n  - fan.p -> bus.fan");
    assert_eq!(changes(&project), ["added fan +bus", "updated bus +fan"]);
}

#[test]
fn a_new_column_does_not_tie_a_module_to_the_table_s_other_values() {
    let project = releases();
    add_heater(&project, "new.yaml", 1.0).edit("new.yaml", "'1'", "cold").edit("new.yaml", "city.csv", "city2.csv");
    project.edit("new.yaml", "connections:", "connections:\n  - inputs.cold -> heater.cold");
    project.write("city2.csv", "time,speed,cold\n0,11,7\n4,11,7\n");
    assert_shares(&diagnose(&project, ""), &[("heater", 28.0), ("scenario:city", 40.0)]);
    // On other times, the earlier table cannot get that column.
    project.write("city2.csv", "time,speed,cold\n0,11,7\n2,11,7\n4,11,7\n");
    assert_eq!(changes(&project), ["added heater +scenario:city", "scenario scenario:city +heater"]);
}

#[test]
fn wiring_scenarios_and_variants_get_their_shares() {
    let project = releases();
    for (file, level) in [("old.yaml", 30), ("new.yaml", 32)] {
        project.edit(file, "kpis:", &format!("variants: {{eu: {{parameters: {{lights.level: {level}}}}}}}\nkpis:"));
    }
    project.edit("new.yaml", "drive.p -> bus.drive", "{from: drive.p, to: bus.drive, factor: 1.05}");
    project.edit("new.yaml", "city.csv}", "city.csv, parameters: {bus.aux: 3}}");
    let report = diagnose(&project, "");
    assert_shares(&report, &[("scenario:city", 12.0), ("variant:eu", 8.0), ("wiring:bus.drive", 20.0)]);
    assert_eq!(report["modules"]["variant:eu"]["changes"], json!(["lights.level: 30 -> 32"]));
    // Each run's command repeats it.
    let proof = report["runs"].as_array().unwrap().iter().find(|run| run["role"] == "alone").unwrap();
    let command = proof["command"].as_str().unwrap().strip_prefix("adioss ").unwrap();
    assert_eq!(
        project.adioss(&format!("{command} --json")).exits(0).json()["kpis"][0]["value"],
        proof["kpis"][0]["value"]
    );
}

#[test]
fn a_shorter_scenario_is_named_also_under_a_tube() {
    let project = releases();
    project.edit("new.yaml", "city.csv}", "city.csv, stop: 3}").edit(
        "new.yaml",
        "kpis:",
        "signals: {bus.p: {tolerance: 1}}\nkpis:",
    );
    assert_shares(&diagnose(&project, ""), &[("scenario:city", -130.0)]);
}

#[test]
fn files_in_two_folders_are_compared_by_their_contents_and_one_delivery_has_one_bundle() {
    let project = Project::new();
    let workflow = "time: {stop: 1, step: 0.5}\ncoupling: gauss-seidel
modules: {left: {fmu: wheel.fmu, parameters: {u: 1}}, right: {fmu: wheel.fmu, parameters: {u: 2}}}
kpis: {sum: {value: final(left.y + right.y), tolerance: 1%}}";
    for (folder, gain) in [("a", 1.0), ("b", 1.5)] {
        project
            .write(&format!("{folder}/w.yaml"), workflow)
            .write(&format!("{folder}/wheel.fmu"), Probe::gain().hidden_gain(gain).bytes());
    }
    let report = project.adioss("diagnose a/w.yaml b/w.yaml --json").exits(0).json();
    assert_shares(&report, &[("left", 0.5), ("right", 1.0)]);
    assert_eq!(report["modules"]["left"]["bundle"], report["modules"]["right"]["bundle"]);
    assert_eq!(project.path("adioss-out/bundles").read_dir().unwrap().count(), 1);
}

#[test]
fn another_environment_is_an_update() {
    let project = Project::new();
    let workflow = |gain| {
        format!("time: {{stop: 1, step: 0.5}}
modules: {{a: {{fmu: a.fmu, parameters: {{u: 1}}, env: {{GAIN: '{gain}'}}}}}}\nkpis: {{y: {{value: final(a.y), tolerance: 1%}}}}")
    };
    project.write("old.yaml", workflow(1)).write("new.yaml", workflow(2)).write("a.fmu", Probe::gain().bytes());
    assert_eq!(changes(&project), ["updated a"]);
    assert_eq!(diagnose(&project, "")["cost"]["runs"].as_f64().map(|runs| runs >= 2.0), Some(true));
}

#[test]
fn a_kpi_that_only_the_new_release_can_give_is_no_all_clear() {
    let project = releases();
    add_heater(&project, "new.yaml", 0.0).edit("new.yaml", "kpis:", "kpis:\n  heat: {value: final(heater.p)}");
    project.adioss("diagnose old.yaml new.yaml").exits(4).says(&["no reference for heat"]);
}

#[test]
fn workflows_with_everything_or_nothing_in_common_are_refused() {
    let project = releases();
    project.adioss("diagnose old.yaml new.yaml").exits(2).says(&["nothing to explain"]);
    project.write(
        "new.yaml",
        "time: {stop: 1, step: 1}\nmodules: {ball: {formulas: {y: '1'}}}\nkpis: {y: {value: final(ball.y)}}",
    );
    for command in ["diagnose", "check"] {
        project.adioss(&format!("{command} old.yaml new.yaml")).exits(2).says(&["no module in common", "formerly"]);
    }
}

/// The loads are constant, so each change has the share that it has alone.
#[test]
fn nine_changes_to_thirteen_modules_take_at_most_thirty_runs_and_every_share_is_shown() {
    let project = Project::new();
    let workflow = |is_new: bool| {
        let pick = |old: &'static str, new: &'static str| if is_new { new } else { old };
        let mut modules: Vec<String> = (1..=9)
            .map(|n| format!("m{n}: {{fmu: {}.fmu}}", if is_new && n <= 4 { format!("m{n}") } else { "gain".into() }))
            .collect();
        modules.push(
            pick("drive: {formulas: {y: 3 * u}}", "motor: {formulas: {y: 2 * u}}, inverter: {formulas: {y: 1.6 * u}}")
                .into(),
        );
        modules.push(pick("fan: {formulas: {y: '1.5'}}", "pump: {formulas: {y: '2.5'}}").into());
        let sum = (1..=9).map(|n| format!("m{n} + ")).collect::<String>();
        modules.push(format!(
            "bus: {{formulas: {{y: {sum}drive + fan + pump + cycle}}, parameters: {{{}: 0}}}}",
            pick("pump", "fan")
        ));
        let mut wires: Vec<String> =
            (1..=9).flat_map(|n| [format!("inputs.u -> m{n}.u"), format!("m{n}.y -> bus.m{n}")]).collect();
        wires[16] = pick("inputs.u -> m9.u", "inputs.v -> m9.u").into();
        wires.push(
            pick(
                "inputs.u -> drive.u, drive.y -> bus.drive",
                "inputs.u -> motor.u, motor.y -> inverter.u, inverter.y -> bus.drive",
            )
            .into(),
        );
        wires.push(pick("fan.y -> bus.fan", "pump.y -> bus.pump").into());
        format!(
            "time: {{stop: 2, step: 0.25}}\nmodules: {{{}}}\nconnections: [{}, inputs.w -> bus.cycle]\nscenarios: {{s: {{inputs: {}.csv}}}}
kpis: {{load: {{value: final(bus.y), tolerance: 0.1%}}}}",
            modules.join(", "), wires.join(", "), pick("old", "new")
        )
    };
    project
        .write("old.yaml", workflow(false))
        .write("new.yaml", workflow(true))
        .write("gain.fmu", Probe::gain().bytes());
    project
        .write("old.csv", "time,u,v,w\n0,1,1.7,1\n2,1,1.7,1\n")
        .write("new.csv", "time,u,v,w\n0,1,1.7,1.3\n2,1,1.7,1.3\n");
    for (n, gain) in [(1, 1.4), (2, 1.0), (3, 1.9), (4, 1.0)] {
        project
            .write(&format!("m{n}.fmu"), Probe::gain().hidden_gain(gain).file("build", n.to_string(), 0o644).bytes());
    }
    let report = diagnose(&project, "--jobs 1");
    let split = 0.2 / 3.0;
    let shares = [
        ("drive", split),
        ("fan", -1.5),
        ("inverter", split),
        ("m1", 0.4),
        ("m3", 0.9),
        ("motor", split),
        ("pump", 2.5),
        ("scenario:s", 0.3),
        ("wiring:m9.u", 0.7),
    ];
    assert_shares(&report, &shares);
    assert!(report["cost"]["runs"].as_f64().unwrap() <= 30.0, "{}", report["cost"]);
    let (text, summary) = (project.adioss("diagnose old.yaml new.yaml").stdout, project.read("adioss-out/summary.md"));
    for (name, share) in [
        ("fan", "-1.5"),
        ("m1", "+0.4"),
        ("m3", "+0.9"),
        ("pump", "+2.5"),
        ("scenario:s", "+0.3"),
        ("wiring:m9.u", "+0.7"),
        ("drive", "+0.0667"),
    ] {
        let has_row = |text: &str| {
            text.lines().any(|line| line.trim_start_matches([' ', '|']).starts_with(name) && line.contains(share))
        };
        assert!(has_row(&text) && has_row(&summary), "{name}\n{text}\n{summary}");
    }
    project.adioss("run old.yaml new.yaml --update pump -o mix.csv").exits(0);
    let columns = project.csv("mix.csv").names;
    assert_eq!(
        ["pump.y", "fan.y", "drive.y", "motor.y"].map(|name| columns.contains(&name.to_owned())),
        [true, true, true, false]
    );
}

#[test]
fn the_demo_s_second_release_is_explained() {
    let project = Project::new();
    project.adioss("demo .").exits(0);
    let report = project.adioss("diagnose release-1.yaml release-2.yaml --json").exits(0).json();
    assert_eq!(report["culprits"], json!(["converter", "electronics", "heat_pump", "inverter", "scenario:commute"]));
}
