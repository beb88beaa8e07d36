//! Loads a workflow and diagnoses it: `cargo run --release --example diagnose [W.yaml]`.

#![allow(clippy::print_stdout, reason = "an example shows its result")]

use adioss::{Options, Runner, Verdict, Workflow};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).unwrap_or("workflows/vehicle.yaml".into());
    let workflow = Workflow::load(path)?;
    println!("Modules: {:?}", workflow.modules().collect::<Vec<_>>());

    // For FMUs that may crash or hang, and to use every core, take `Runner::Workers("adioss".into())`.
    let diagnosis = workflow.diagnose(&Options::new(Runner::InProcess).budget(20.0))?;
    diagnosis.warnings().iter().for_each(|warning| println!("Warning: {warning}"));
    if diagnosis.verdict() != Verdict::Explained {
        println!("{diagnosis}");
        return Ok(());
    }
    for kpi in diagnosis.kpis().filter(|kpi| !kpi.within_tolerance) {
        println!("{} went from {} to {}", kpi.name, kpi.reference, kpi.updated);
        for (culprit, share) in &kpi.shares {
            println!("  {share:+.6} of that is from {culprit}");
        }
    }
    Ok(())
}
