//! Reports of 100 scenarios. The module gives `y = gain * u + offset`, and its update adds 0.05 to `y`.

use crate::probe::Probe;
use crate::support::Project;

/// The gains are 1 to 20 and the inputs 1 to 5, in a mixed order. So the change is 5 % at worst, in `g1/u1`, and beyond
/// the tolerance of 1.1 % in the 8 scenarios whose product is at most 4.
fn project() -> Project {
    let project = Project::new();
    project.write("unit.fmu", Probe::gain().inputs(1).bytes());
    project.write("new.fmu", Probe::gain().inputs(1).start("offset", 0.05).bytes());
    let line =
        |name: &str, key: &str, value: u32| format!("  {name}{value}: {{parameters: {{unit.{key}: {value}}}}}\n");
    let variants: String = (0..20).map(|index| line("g", "gain", (7 * index + 11) % 20 + 1)).collect();
    let scenarios: String = [4, 2, 5, 1, 3].map(|input| line("u", "u", input)).concat();
    project.write(
        "w.yaml",
        format!(
            "time: {{stop: 1, step: 0.5}}
modules:
  unit: {{fmu: unit.fmu, sealed: true, update: {{fmu: new.fmu}}}}
variants:\n{variants}scenarios:\n{scenarios}kpis:
  duration: {{value: final(time), tolerance: 0.1}}
  level: {{value: final(unit.y), tolerance: 1.1%}}
"
        ),
    );
    project
}

#[track_caller]
fn opens_with_the_worst_case(project: &Project, printed: &str) {
    let opening = [
        "8 of 100 scenarios fail. Of 200 results, 8 moved beyond their tolerance and 192 hold.",
        "Worst case: level in g1/u1 goes from 1 to 1.05 (+5%), 4.5 times its tolerance.",
    ];
    let summary = project.read("adioss-out/summary.md");
    for text in [printed, &summary] {
        assert!(opening.iter().all(|line| text.lines().take(8).any(|own| own == *line)), "{text}");
        assert!(text.lines().count() < 50, "{text}");
    }
    let rows: Vec<&str> = summary.lines().filter(|line| line.starts_with("| g")).collect();
    assert_eq!((rows.len(), rows[0]), (10, r"| g1/u1 | 4.5× tolerance | \! +5% | 0% |"));
    assert!(rows[7].contains(r"\! +1.25%") && rows[8].contains("| holds | +1% |"), "{rows:?}");
    let page = project.read("adioss-out/report.html");
    assert_eq!(page.matches("<a href=\"#chosen-").count(), 100);
    assert!(page.matches("<figure").count() <= 61 && page.len() < 1_000_000);
}

#[test]
fn a_diagnosis_opens_with_the_worst_case() {
    let project = project();
    opens_with_the_worst_case(&project, &project.adioss("diagnose w.yaml").exits(0).stdout);
}

#[test]
fn the_gates_open_with_the_worst_case() {
    let project = project();
    project.edit("w.yaml", ", update: {fmu: new.fmu}", "");
    let rejected = project.adioss("accept w.yaml --module unit --candidate new.fmu").exits(1);
    opens_with_the_worst_case(&project, &rejected.stdout);
    project.adioss("baseline w.yaml").exits(0);
    project.adioss("regress w.yaml").exits(0).says(&["All 100 scenarios pass. Of 200 results, 200 hold."]);
    project.edit("w.yaml", "unit.fmu", "new.fmu");
    opens_with_the_worst_case(&project, &project.adioss("regress w.yaml").exits(1).stdout);
}
