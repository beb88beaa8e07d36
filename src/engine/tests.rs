//! The master loop on modules that exist only in memory.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use rand::{RngExt, SeedableRng};

use super::run::{Module, Version, Wire};
use super::{CallCounters, Master, Materials, Placed, Restart, Run, Sink};
use crate::digest::Digest;
use crate::fmu::{self, Description, FmuError, Interface, Log, Model, ModelError, Place, Progress, Setup, Span};
use crate::table::native::NativeError;
use crate::table::{Header, Kind, Texts};
use crate::workflow::time::{Grid, Rate, Seconds};
use crate::workflow::{Coupling, Scale};

const STEP: f64 = 0.25;
const STEPS: u64 = 8;

/// `y' = weights · inputs`, by Euler's method. It is its own source, and each instance is a copy.
#[derive(Clone, Debug)]
struct Integrator {
    y: f64,
    /// Each after the module whose output it weighs.
    weights: Vec<(usize, f64)>,
    description: Arc<Description>,
}

impl Model for Integrator {
    fn exchange(&mut self, _: Option<&[f64]>, outputs: &mut [f64], _: &mut Texts) -> Result<(), ModelError> {
        outputs.fill(self.y);
        Ok(())
    }

    fn step(&mut self, span: Span, inputs: &[f64], outputs: &mut [f64], _: &mut Texts) -> Result<Progress, ModelError> {
        self.y += span.length * self.weights.iter().zip(inputs).map(|((_, weight), input)| weight * input).sum::<f64>();
        outputs.fill(self.y);
        Ok(Progress::Continues)
    }
}

impl fmu::Source for Integrator {
    fn path(&self) -> &Path {
        Path::new("integrator")
    }

    fn description(&self) -> &Arc<Description> {
        &self.description
    }

    fn digest(&self) -> Digest {
        Digest::of_bytes(format!("{:?}", (self.y, &self.weights)).as_bytes())
    }

    fn copy_to(&self, _: &Path) -> Result<(), FmuError> {
        unreachable!("it never leaves this process")
    }

    fn instantiate(&self, _: &Setup, _: Place) -> Result<Box<dyn Model>, ModelError> {
        Ok(Box::new(self.clone()))
    }
}

struct Silent;

impl Log for Silent {
    fn line(&self, _: fmu::Severity, _: &str) {}

    fn traces(&self) -> bool {
        false
    }
}

impl Sink for Vec<Vec<f64>> {
    fn row(&mut self, cells: &[f64], _: &Texts) -> Result<(), NativeError> {
        self.push(cells[1..].to_vec());
        Ok(())
    }
}

/// The outputs, row by row. A module without inputs takes two steps a row if `has_other_rate`.
fn simulate(models: &[Integrator], coupling: Coupling, has_other_rate: bool) -> Vec<Vec<f64>> {
    let wire = |module| Wire { column: format!("m{module}.y"), kind: Kind::Real, scale: Scale::IDENTITY, held: false };
    let module = |(index, model): (usize, &Integrator)| {
        let setup = Setup {
            name: format!("m{index}"),
            interface: Interface::CoSimulation,
            parameters: Vec::new(),
            inputs: vec!["u".into(); model.weights.len()],
            outputs: vec!["y".into()],
            start: 0.0,
            stop: STEP * STEPS as f64,
            rollback: false,
            solver: Default::default(),
        };
        let feeds = model.weights.iter().map(|(source, _)| wire(*source)).collect();
        Module {
            name: setup.name.clone(),
            rate: if has_other_rate && model.weights.is_empty() { Rate::Faster(2) } else { Rate::Same },
            columns: vec![Header::real(wire(index).column)],
            versions: vec![Version::new(Arc::new(model.clone()), setup, feeds, vec![wire(index)])],
            switching: None,
            blend: None,
            joint: None,
        }
    };
    let [stop, step] = [STEP * STEPS as f64, STEP].map(|seconds| Seconds::from_decimal(seconds).unwrap());
    let (grid, steps) = Grid::new(Seconds::ZERO, stop, step).unwrap();
    let run = Run::new(grid, steps, coupling, models.iter().enumerate().map(module).collect());
    let words: Vec<AtomicU64> = (0..CallCounters::words(models.len())).map(|_| AtomicU64::new(0)).collect();
    let place = || Ok(Place { folder: Path::new(""), log: Arc::new(Silent), own_process: None });
    let slots = models.iter().map(|source| Placed { source, place: place() }).collect();
    let (counters, restart, mut rows) = (CallCounters(&words), &Restart::default(), Vec::new());
    let materials = Materials { slots, inputs: None, recording: None, threads: 1, counters, restart };
    Master::new(&run, materials).run(&mut rows).unwrap();
    rows
}

/// A constant module at another rate changes no value.
#[test]
fn both_couplings_give_the_textbook_rows() {
    let empty = br#"<fmiModelDescription fmiVersion="3.0"><ModelVariables/></fmiModelDescription>"#;
    let description = Arc::new(Description::read(empty).unwrap());
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(12);
    for coupling in [Coupling::Jacobi, Coupling::GaussSeidel].repeat(100) {
        let count = random.random_range(2..8);
        let model = |index: usize| {
            let weights = (0..index.min(3)).map(|_| (random.random_range(0..count), random.random_range(-1.0..1.0)));
            Integrator { weights: weights.collect(), y: random.random(), description: description.clone() }
        };
        let models: Vec<Integrator> = (0..count).map(model).collect();
        let mut expected = vec![models.iter().map(|model| model.y).collect::<Vec<_>>()];
        for step in 0..STEPS as usize {
            let mut row = expected[step].clone();
            for (index, model) in models.iter().enumerate() {
                let seen = if coupling == Coupling::Jacobi { &expected[step] } else { &row };
                row[index] += STEP * model.weights.iter().map(|(source, weight)| weight * seen[*source]).sum::<f64>();
            }
            expected.push(row);
        }
        assert_eq!(simulate(&models, coupling, false), expected);
        assert_eq!(simulate(&models, coupling, true), expected);
    }
}
