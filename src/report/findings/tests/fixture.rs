//! Findings to render, with every part filled in.

use std::collections::BTreeSet;

use crate::compare::difference::{Behaviour, Condition, Divergence, Range};
use crate::findings::{
    Cost, Curve, Edge, Findings, FmuFile, Kpi, MixRun, Module, Night, Reading, Replayed, Role, ShareKind, Signal,
    Status, Trace, Verdict,
};

pub fn names<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> BTreeSet<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

/// Two culprits whose shares partly cancel. `name` is applied to every text that a user or an FMU chooses.
pub fn explained(name: impl Fn(&str) -> String) -> Findings {
    let (battery, motor, glider, scenario) = (name("battery"), name("motor"), name("glider"), name("us06"));
    let file = |path: &str| {
        Some(FmuFile { path: name(path), hash: blake3::hash(path.as_bytes()).to_string(), approved: false })
    };
    let module = |status, change: &str| Module {
        status,
        changes: vec![name(change)],
        reference: file("old.fmu"),
        updated: file("new.fmu"),
        ..Module::default()
    };
    let torque = Divergence {
        name: name("torque"),
        unit: Some(name("N.m")),
        first_time: 12.3,
        largest: 20.0,
        largest_time: 14.0,
    };
    let condition = Condition {
        signal: name("torque"),
        unit: Some(name("N.m")),
        range: Range::Above(180.0),
        outputs: vec![name("torque")],
    };
    let behaviour = Behaviour { outputs: vec![torque], condition: Some(condition) };
    let replayed = Some(Replayed { scenario: scenario.clone(), behaviour });
    let run = |role, updated: &[&String], value| MixRun {
        role,
        scenario: scenario.clone(),
        updated: names(updated),
        shows: name("a plain run"),
        kpis: vec![Reading { name: name("energy"), value }],
        command: Some(name("adioss run workflow.yaml")),
    };
    let edge = |from: &str, to: &str| Edge { from: from.into(), to: to.into(), signals: names([name("x")]) };
    let night = |day: u32| Night {
        date: format!("2026-03-{day:02}T02:00:00Z"),
        reference: 2.2623,
        value: 2.2623 + 0.001 * f64::from(day % 4),
        passed: day % 4 < 3,
    };
    let trace = |gain: f64| Trace {
        time: (0..600).map(f64::from).collect(),
        value: (0..600).map(|second| gain * (f64::from(second) / 20.0).sin()).collect(),
    };
    Findings {
        culprits: names([&battery, &motor]),
        modules: [
            (battery.clone(), module(Status::Culprit, "resistance: 0.1 -> 0.11")),
            (
                motor.clone(),
                Module { behaviour: replayed, owner: Some(name("drives")), ..module(Status::Culprit, "file") },
            ),
            (glider.clone(), module(Status::Same, "file")),
        ]
        .into(),
        kpis: vec![Kpi {
            scenario: scenario.clone(),
            name: name("energy"),
            unit: Some(name("kWh")),
            expression: name("final(battery.energy)"),
            reference: 2.2623,
            updated: 2.2515,
            limit: 0.00226,
            shares: [(battery.clone(), 0.008), (motor.clone(), -0.0188)].into(),
            shares_are: Some(ShareKind::Exact),
            unexplained: Some(0.0),
            history: (1..15).map(night).collect(),
            ..Kpi::default()
        }],
        signals: vec![Signal {
            scenario: scenario.clone(),
            name: name("speed"),
            within_tolerance: true,
            excess: 0.2,
            limit: 0.5,
            ..Signal::default()
        }],
        runs: vec![run(Role::Reference, &[], 2.2623), run(Role::Reproduce, &[&battery, &motor], 2.2515)],
        cost: Some(Cost { runs: 6.04, rounds: 4 }),
        workflow: Some(name("workflow.yaml")),
        warnings: vec![name("an input is not connected")],
        edges: vec![edge("inputs", &motor), edge(&motor, &battery), edge(&motor, &glider), edge(&glider, &motor)],
        curves: vec![Curve {
            scenario: scenario.clone(),
            name: name("speed"),
            unit: Some(name("m/s")),
            reference: trace(1.0),
            updated: trace(1.1),
            difference: trace(0.1),
        }],
        ..Findings::new(Verdict::Explained)
    }
}

/// The same gap under a verdict that accuses nobody.
pub fn unproven(verdict: Verdict) -> Findings {
    let mut findings = Findings { verdict, culprits: BTreeSet::new(), ..explained(str::to_owned) };
    findings.modules.values_mut().for_each(|module| module.status = Status::Unknown);
    let kpi = &mut findings.kpis[0];
    (kpi.alone, kpi.shares_are, kpi.unexplained) = (std::mem::take(&mut kpi.shares), None, None);
    findings
}
