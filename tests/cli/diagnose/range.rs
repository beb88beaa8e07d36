//! The range example, against a run of every mix.

use std::collections::BTreeSet;

use super::{names, number};
use crate::support::{Project, assert_close};

const UPDATES: [&str; 5] = ["battery", "driveline", "glider", "inverter", "motor"];

#[test]
fn the_range_example_is_diagnosed_as_brute_force_has_it() {
    let project = Project::new();
    project.adioss("demo car").exits(0);
    // One variant keeps this quick.
    let adioss = |command: &str| {
        project.adioss(&format!("{command} car/range.yaml --scenario standard/* --json")).exits(0).json()
    };
    let report = adioss("diagnose");
    let kpis = |mix: usize| {
        let updates: Vec<&str> = (0..5).filter(|bit| mix >> bit & 1 == 1).map(|bit| UPDATES[bit]).collect();
        let run = adioss(&if mix == 0 { "run".into() } else { format!("run --update {}", updates.join(",")) });
        [0, 1].map(|kpi| number(&run["kpis"][kpi]["value"]))
    };
    let values: Vec<[f64; 2]> = (0..32).map(kpis).collect();
    assert!(values.iter().map(|[range, _]| range.to_bits()).collect::<BTreeSet<_>>().len() >= 8);

    let mut guilty = BTreeSet::new();
    for (kpi, limit) in [1e-3 * values[0][0], 0.05].into_iter().enumerate() {
        for (bit, update) in UPDATES.into_iter().enumerate() {
            // Shapley's weights for five updates, by the number of the others.
            let weight =
                |mix: usize| [1.0 / 5.0, 1.0 / 20.0, 1.0 / 30.0, 1.0 / 20.0, 1.0 / 5.0][mix.count_ones() as usize];
            let without = (0..32).filter(|mix| mix >> bit & 1 == 0);
            let share: f64 = without.map(|mix| weight(mix) * (values[mix | 1 << bit][kpi] - values[mix][kpi])).sum();
            guilty.extend((share.abs() > limit).then_some(update));
            assert_close(report["kpis"][kpi]["shares"][update].as_f64().unwrap_or_default(), share, 1e-9);
        }
    }
    assert_eq!(names(&report["culprits"]), guilty.into_iter().collect::<Vec<_>>());
    assert_eq!(names(&report["culprits"]), ["battery", "inverter", "motor"]);
}
