//! One instance on a test bench, without the engine.

use std::path::Path;
use std::sync::{Arc, Mutex};

use adioss::internals::fmu::{
    Causality, Fmu, Log, Model, ModelError, Place, Progress, Setup, Severity, Solver, Source, Span, Value,
};
use adioss::internals::os::Launcher;
use adioss::internals::table::Texts;
use tempfile::TempDir;

use crate::probe::Probe;

#[derive(Default)]
pub struct Lines(pub Mutex<Vec<(Severity, String)>>);

impl Log for Lines {
    fn line(&self, severity: Severity, text: &str) {
        self.0.lock().unwrap().push((severity, text.into()));
    }

    fn traces(&self) -> bool {
        false
    }
}

#[derive(Clone, Default)]
pub struct Options {
    pub parameters: Vec<(&'static str, Value)>,
    pub solver: Solver,
    pub own_process: bool,
}

pub struct Bench {
    pub model: Box<dyn Model>,
    pub setup: Setup,
    pub outputs: Vec<f64>,
    pub texts: Texts,
    pub time: f64,
    pub log: Arc<Lines>,
    _folder: TempDir,
}

pub fn open(probe: &Probe) -> (Fmu, TempDir) {
    let folder = TempDir::new().unwrap();
    (Fmu::open(&probe.write(folder.path().join("probe.fmu"))).unwrap(), folder)
}

impl Bench {
    pub fn of(probe: &Probe) -> Self {
        Self::with(probe, Options::default()).unwrap()
    }

    pub fn with(probe: &Probe, options: Options) -> Result<Self, ModelError> {
        let (fmu, _folder) = open(probe);
        Self::start(&fmu, options)
    }

    pub fn example(name: &str, options: Options) -> Self {
        Self::start(&Fmu::open(Path::new(&format!("example:{name}"))).unwrap(), options).unwrap()
    }

    /// An initialised instance, with all of its ports in use.
    fn start(fmu: &Fmu, options: Options) -> Result<Self, ModelError> {
        let folder = TempDir::with_prefix("a b%é").unwrap();
        fmu.unpack(folder.path()).unwrap();
        let parameters: Vec<_> = options.parameters.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let [inputs, outputs] = [Causality::Input, Causality::Output]
            .map(|causality| fmu.description.ports(causality, &parameters).into_iter().map(|port| port.name).collect());
        let (name, interface, solver) = ("probe".into(), fmu.choose(None).unwrap(), options.solver);
        let setup =
            Setup { name, interface, parameters, inputs, outputs, start: 0.0, stop: 1e9, rollback: true, solver };
        let launcher = Launcher { program: env!("CARGO_BIN_EXE_adioss").into() };
        let log = Arc::new(Lines::default());
        let mut model = fmu.instantiate(
            &setup,
            Place {
                folder: folder.path(),
                log: log.clone(),
                own_process: options.own_process.then(|| launcher.command("host")),
            },
        )?;
        let (mut outputs, mut texts) = (vec![0.0; setup.outputs.len()], Texts::default());
        model.exchange(None, &mut outputs, &mut texts)?;
        model.leave_initialisation(&mut outputs, &mut texts)?;
        model.start(&mut outputs, &mut texts)?;
        Ok(Self { model, setup, outputs, texts, time: 0.0, log, _folder: folder })
    }

    pub fn try_step(&mut self, length: f64, inputs: &[f64]) -> Result<Progress, ModelError> {
        let span = Span { from: self.time, to: self.time + length, length };
        self.time = span.to;
        self.model.step(span, inputs, &mut self.outputs, &mut self.texts)
    }

    /// Steps, and gives the first output.
    pub fn step(&mut self, length: f64, inputs: &[f64]) -> f64 {
        let progress = self.try_step(length, inputs);
        assert_eq!(progress, Ok(Progress::Continues), "{:?}", self.logged());
        self.outputs[0]
    }

    pub fn output(&self, name: &str) -> f64 {
        self.outputs[self.setup.outputs.iter().position(|output| output == name).unwrap()]
    }

    pub fn logged(&self) -> Vec<(Severity, String)> {
        self.log.0.lock().unwrap().clone()
    }
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
