//! What thousands of short runs cost beyond their time in the FMU: `cargo bench --bench sensitivity`.
//!
//! Times `adioss sensitivity` on the bouncing ball with one job and an empty store, from start to report, against a
//! bare loop that makes the same calls into the FMU. The aim is at most twice the FMU's time plus 3 ms a run: each run
//! has a fresh process, a private folder and a file in the store, so that none depends on another.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Instant;

use adioss::internals::fmu::{Fmu, Interface, Log, Place, Setup, Severity, Solver, Source, Span, Value};
use adioss::internals::table::Texts;

const WORKFLOW: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/workflows/ball.yaml");
/// As in that workflow.
const RUNS: u32 = 4096;
const STEPS: u32 = 300;
const STEP: f64 = 0.01;
const REPEATS: usize = 3;

type Timing = Result<f64, Box<dyn Error>>;

struct Silent;

impl Log for Silent {
    fn line(&self, _: Severity, _: &str) {}

    fn traces(&self) -> bool {
        false
    }
}

fn bare_loop(folder: &Path) -> Timing {
    let ball = Fmu::open(Path::new("example:bouncing-ball"))?;
    ball.unpack(folder)?;
    let setup = Setup {
        name: "ball".into(),
        interface: Interface::CoSimulation,
        parameters: vec![("e".into(), Value::Real(0.8)), ("h0".into(), Value::Real(1.0))],
        inputs: Vec::new(),
        outputs: vec!["h".into()],
        start: 0.0,
        stop: f64::from(STEPS + 1) * STEP,
        rollback: false,
        solver: Solver::default(),
    };
    let instantiate = || ball.instantiate(&setup, Place { folder, log: Arc::new(Silent), own_process: None });
    // Loading the library is not the FMU's time, so one instance keeps it loaded.
    let _resident = instantiate()?;
    let (mut height, mut texts) = ([0.0], Texts::default());
    let start = Instant::now();
    for _ in 0..RUNS {
        let mut model = instantiate()?;
        model.leave_initialisation(&mut height, &mut texts)?;
        model.start(&mut height, &mut texts)?;
        for step in 0..STEPS {
            let span = Span { from: f64::from(step) * STEP, to: f64::from(step + 1) * STEP, length: STEP };
            model.step(span, &[], &mut height, &mut texts)?;
        }
        model.finish(false)?;
    }
    Ok(start.elapsed().as_secs_f64())
}

fn command(folder: &Path) -> Timing {
    let start = Instant::now();
    let arguments = ["sensitivity", WORKFLOW, "--jobs", "1", "--store", "store"];
    let output = Command::new(env!("CARGO_BIN_EXE_adioss")).args(arguments).current_dir(folder).output()?;
    if !String::from_utf8_lossy(&output.stdout).contains(&format!("in {RUNS} runs")) || !output.status.success() {
        return Err(format!("the study did not do its {RUNS} runs: {output:?}").into());
    }
    Ok(start.elapsed().as_secs_f64())
}

/// The best of a few timings, each in a new folder, in milliseconds a run.
fn best(timed: fn(&Path) -> Timing) -> Timing {
    let mut best = f64::INFINITY;
    for _ in 0..REPEATS {
        best = best.min(timed(tempfile::tempdir()?.path())?);
    }
    Ok(1000.0 * best / f64::from(RUNS))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (in_fmu, whole) = (best(bare_loop)?, best(command)?);
    let aim = 2.0 * in_fmu + 3.0;
    println!("{RUNS} runs of {STEPS} steps, in ms a run");
    println!("  in the FMU          {in_fmu:.3}\n  adioss sensitivity  {whole:.3}\n  the aim, at most    {aim:.3}");
    Ok(if whole <= aim { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
