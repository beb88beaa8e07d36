//! `--budget`.

use super::{chain, diagnose, gain, names, number};

#[test]
fn a_budget_is_never_exceeded_and_says_what_would_come_next() {
    let project = chain([&gain(1.5), &gain(1.001), &gain(0.8)]);
    for budget in [0.0, 1.9, 2.0, 2.5, 3.2, 4.0] {
        let report = diagnose(&project, &format!("--budget {budget} --store store-{budget}"), 4);
        assert!(number(&report["cost"]["runs"]) <= budget, "{report:#}");
        assert!(report["reason"].as_str().unwrap().contains("budget"));
        assert!(report["next_runs"][0]["command"].as_str().unwrap().starts_with("adioss run w.yaml"));
        assert_eq!(report["kpis"][0]["updated"].is_number(), budget >= 2.0);
    }
    assert_eq!(names(&diagnose(&project, "--budget 12", 0)["culprits"]), ["a", "c"]);
}

#[test]
fn small_budgets_add_up_through_the_store() {
    let project = chain([&gain(1.5), &gain(1.001), &gain(0.8)]);
    project.seal();
    let whole = diagnose(&project, "--store other", 0);
    let attempts = (1..=6).find(|_| project.adioss("diagnose w.yaml --budget 2").code == 0);
    assert!(attempts.is_some_and(|attempts| attempts > 1), "{attempts:?}");
    assert_eq!(diagnose(&project, "--budget 2", 0)["kpis"], whole["kpis"]);
}

#[test]
fn w0_and_w1_are_enough_for_no_discrepancy() {
    let report = diagnose(&chain([&gain(1.001), &gain(1.001), &gain(1.0)]), "--budget 2", 0);
    assert_eq!([&report["verdict"], &report["modules"]["a"]["status"]], ["no-discrepancy", "unknown"]);
}
