//! When a share arises, and which outputs carry it.

use serde_json::json;

use super::*;

/// `early` adds a triangle of area 0.5 in the first second, and `late` one of area 1.5 in the second.
fn triangles(kpi: &str, phases: &str) -> Project {
    project(&format!(
        "modules:
  early: {{formulas: {{y: 1 + 0 * time}}, update: {{formulas: {{y: '1 + max(0, 1 - time)'}}}}}}
  late: {{formulas: {{y: 1 + 0 * time}}, update: {{formulas: {{y: '1 + 3 * max(0, time - 1)'}}}}}}
scenarios:
  cycle: {{phases: {phases}}}
kpis:
  out: {{value: '{kpi}', tolerance: 0.01}}
"
    ))
}

#[test]
fn a_share_arises_in_the_phase_in_which_the_update_acts() {
    let project = triangles("integral(early.y + late.y)", "{first: [0, 1], second: [1, 2], across: [0.5, 1.5]}");
    let phases = &diagnose(&project, "", 0)["kpis"][0]["phases"];
    for (phase, expected) in [("first", [0.5, 0.0]), ("second", [0.0, 1.5]), ("across", [0.125, 0.375])] {
        for (culprit, area) in ["early", "late"].into_iter().zip(expected) {
            assert!((phases[phase][culprit].as_f64().unwrap() - area).abs() < 1e-9, "{phases}");
        }
    }
    assert!(project.read("adioss-out/report.html").contains("When the shares arise"));
}

#[test]
fn phases_that_cover_the_run_sum_to_the_share_whatever_the_kpi() {
    for kpi in [
        "mean(early.y * late.y)",
        "rms(early.y + late.y)",
        "std(early.y - late.y)",
        "max(early.y) + max(late.y)",
        "integral(early.y) / final(late.y)",
        "duration(early.y + late.y > 2.5)",
        "percentile(early.y + late.y, 50)",
        "at(early.y, 0.5) * at(late.y, 1.5)",
    ] {
        let report = diagnose(&triangles(kpi, "{a: [0, 0.3], b: [0.3, 1.25], c: [1.25, 9]}"), "", 0);
        let kpi = &report["kpis"][0];
        for culprit in ["early", "late"] {
            let sum: f64 = ["a", "b", "c"].iter().map(|it| kpi["phases"][it][culprit].as_f64().unwrap()).sum();
            assert!((sum - kpi["shares"][culprit].as_f64().unwrap()).abs() < 1e-9, "{kpi}");
        }
    }
}

#[test]
fn a_phase_that_ends_before_it_starts_is_refused() {
    triangles("final(late.y)", "{low: [1, 0]}").adioss("check w.yaml").exits(2).says(&["w.yaml:7", "the phase low"]);
}

#[test]
fn only_the_outputs_that_carry_the_effect_are_named() {
    for (kpi, expected) in
        [("x + y + z / 1000", json!(["motor.heat"])), ("x * w + z / 1000", json!(["motor.gate", "motor.power"]))]
    {
        let project = project(&format!(
            "modules:
  motor:
    formulas: {{power: 0 * time, heat: 1 + 0 * time, noise: 1 + 0 * time, gate: 0 * time}}
    update: {{formulas: {{power: {}, heat: 2 + 0 * time, noise: 2 + 0 * time, gate: 1 + 0 * time}}}}
  cooling: {{fmu: gain.fmu}}
  sum: {{formulas: {{out: {kpi} + 0 * (x + y + w)}}}}
connections: [motor.power -> sum.x, motor.heat -> cooling.u, cooling.y -> sum.y, motor.noise -> sum.z, motor.gate -> sum.w]
kpis:
  out: {{value: final(sum.out), tolerance: 0.01}}
",
            if expected == json!(["motor.heat"]) { "0 * time" } else { "1 + 0 * time" }
        ));
        assert_eq!(diagnose(&project, "", 0)["modules"]["motor"].get("via"), None);
        assert_eq!(diagnose(&project, "--narrow", 0)["modules"]["motor"]["via"], expected);
        let drawn = project.read("adioss-out/report.html").matches("class=\"wire carries").count();
        assert_eq!(drawn, if expected == json!(["motor.heat"]) { 2 } else { 1 });
    }
}

#[test]
fn a_file_under_resources_can_be_the_cause_and_its_changed_line_is_shown() {
    let project = chain([&gain(1.0), "{fmu: new.fmu}", &gain(1.0)]);
    let probe = |gain: f64, note: &str| {
        let files = [
            ("resources/notes.txt", note),
            ("sources/model.c", &format!("/* 2026-01-0{} */\nk = {gain};\n", note.len())),
        ];
        files
            .into_iter()
            .fold(Probe::gain().inputs(3).hidden_gain(1.1).only_from(3.0 / gain - 1.0), |probe, (name, text)| {
                probe.file(name, text, 0o644)
            })
    };
    probe(1.0, "old").write(project.path("old.fmu"));
    probe(1.5, "newer").file("resources/more.txt", "", 0o644).write(project.path("new.fmu"));
    project.edit("w.yaml", "b: {fmu: gain.fmu", "b: {fmu: old.fmu");
    let module = &diagnose(&project, "--narrow", 0)["modules"]["b"];
    assert_eq!(module["causes"], json!(["resources/settings.txt"]), "{module}");
    assert!(
        module["changes"].as_array().unwrap().contains(&json!("sources/model.c: line 2: `k = 1;` -> `k = 1.5;`")),
        "{module}"
    );
}
