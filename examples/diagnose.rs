//! Builds a workflow, runs it, diagnoses an update and guards it with the gates: `cargo run --example diagnose`.

use std::io::Write;

use adioss::{Draft, Gates, Options, Runner, Tolerance};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    show(&mut std::io::stdout())
}

/// A battery under a constant load, whose new version has more resistance.
pub fn show(out: &mut impl Write) -> Result<(), Box<dyn std::error::Error>> {
    // For FMUs that may crash or hang, and to use every core, take `Runner::Workers("adioss".into())`.
    let options = Options::new(Runner::InProcess);
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("workflow.yaml");
    let draft = Draft::new(&file, 60.0, 1.0)
        .module("battery", "example:battery-1.0")
        .parameter("battery", "demand", 40_000.0)
        .kpi("peak_temp", "max(battery.temp)", Tolerance::Absolute(0.01));

    // `Workflow::load` reads a file instead, and `Workflow::between` two releases.
    let workflow = draft.clone().update("battery", "example:battery-1.1").build()?;
    for run in workflow.run(&[], &options)? {
        let rows = run.table.map_or(0, |table| table.time().len());
        writeln!(out, "W0 has {rows} rows, and {:?}", run.kpis)?;
    }
    let diagnosis = workflow.diagnose(&options)?;
    writeln!(out, "{:?}: {:?}", diagnosis.verdict(), diagnosis.statuses().collect::<Vec<_>>())?;
    for kpi in diagnosis.kpis() {
        writeln!(out, "{} went from {:.3} to {:.3}, by {:.3?}", kpi.name, kpi.reference, kpi.updated, kpi.shares)?;
    }

    draft.save()?;
    let gates = Gates::new(&file, options);
    gates.approve(&[], Some("the first release"))?;
    writeln!(out, "First night: {:?}", gates.regress()?.ruling)?;
    writeln!(out, "Delivery: {:?}", gates.accept("battery", "example:battery-1.1")?.decision)?;
    draft.module("battery", "example:battery-1.1").save()?;
    let night = gates.regress()?;
    writeln!(out, "Second night: {:?}\n{}", night.ruling, night.diagnosis)?;
    Ok(())
}
