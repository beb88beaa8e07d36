//! The electric vehicle.

use super::{assert_statuses, diagnose, names, number};
use crate::support::{Project, assert_close};

#[test]
fn the_energy_gap_splits_between_motor_and_battery() {
    let project = Project::from_shipped("vehicle.yaml");
    project.edit("w.yaml", "\ndoe:", "\n# doe:");
    let report = diagnose(&project, "", 0);
    assert_eq!(names(&report["culprits"]), ["battery", "motor"]);
    assert_statuses(&report, &[("driver", "identical"), ("driveline", "same"), ("glider", "same")]);
    let energy = &report["kpis"][0];
    assert_close(number(&energy["shares"]["motor"]), -0.0188, 5e-5);
    assert_close(number(&energy["shares"]["battery"]), 0.0080, 5e-5);
    assert_eq!((energy["shares_are"].as_str(), number(&energy["unexplained"])), (Some("exact"), 0.0));
    assert!(number(&report["cost"]["runs"]) < 13.0, "{}", report["cost"]);
    assert_eq!(report["modules"]["battery"]["behaviour"]["outputs"][0]["first_time"], 0.1);

    let mut again = diagnose(&project, "", 0);
    assert_eq!([&again["cost"]["runs"], &again["cost"]["rounds"]].map(number), [0.0, 0.0]);
    again["cost"] = report["cost"].clone();
    assert_eq!(again, report);
    project.adioss("diagnose w.yaml").exits(0).says(&["battery and motor", "partly cancel"]);
}

#[test]
fn nodyn_names_each_of_the_sixteen_fault_sets_under_twin() {
    let modules = [
        ("battery", "resistance", 0.1),
        ("driveline", "gear_ratio", 8.0),
        ("glider", "rolling_resistance", 0.01),
        ("motor", "max_torque", 200.0),
    ];
    let project = Project::from_shipped("vehicle.yaml");
    project.edit("w.yaml", "stop: 596", "stop: 32");
    let workflow = project.read("w.yaml");
    for (size, set) in [0.1, 0.01].into_iter().flat_map(|size| (0..16).map(move |set| (size, set))) {
        project.write("w.yaml", &workflow);
        let mut faulty = Vec::new();
        for (bit, (module, parameter, value)) in modules.into_iter().enumerate() {
            let is_faulty = set >> bit & 1 == 1;
            faulty.extend(is_faulty.then_some(module));
            let value = if is_faulty { value * (1.0 + size) } else { value };
            let update = format!("handover: twin\n    update: {{parameters: {{{parameter}: {value}}}}}");
            project.edit("w.yaml", &format!("update: {{fmu: example:{module}-1.1}}"), &update);
        }
        let report = diagnose(&project, "--method nodyn --no-confirm", 0);
        assert_eq!(names(&report["detectors"][0]["faulty"]), faulty, "at {size}");
        assert_eq!(
            (&report["replay"], &report["modules"]["motor"]["handover"]),
            (&"per-module".into(), &"twin".into())
        );
    }
}

#[test]
fn with_enough_cores_the_switched_run_adds_no_round_and_a_repeat_guesses_nothing() {
    let project = Project::from_shipped("vehicle.yaml");
    let [first, again] = [(); 2].map(|()| diagnose(&project, "--jobs 64", 0));
    assert_eq!(names(&first["culprits"]), ["battery", "motor"]);
    assert_eq!([&first["cost"]["rounds"], &again["cost"]["runs"]].map(number), [2.0, 0.0]);
}
