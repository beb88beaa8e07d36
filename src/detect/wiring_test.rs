//! The wiring test: does a module's response to its inputs depend on its switch?
//!
//! Whatever reaches a module from a faulty neighbour comes through its inputs, so a model of its outputs in terms of
//! those inputs sees that module's own change and little else.

use rayon::prelude::*;

use super::algebra::{self, Matrix, column};
use super::calibration::{self, DrawnSchedule, MAX_CONTEXT, Residuals, Sample, Uncalibrated};
use super::experiment::{Experiment, check_finite, standardised, variable_of};
use super::{Connection, DetectError, Wiring};
use crate::table::{Kind, Table};
use crate::words::list;

/// The most variables whose products with each other are features. Later ones enter as themselves.
const MAX_MULTIPLIED: usize = 12;
const MAX_VARIABLES: usize = 64;

/// The columns that one module reads and writes.
struct Ports {
    inputs: Vec<Connection>,
    /// Those that the workflow uses come first.
    outputs: Vec<String>,
    /// How many of the inputs and outputs have their products among the features.
    multiplied: usize,
}

/// Each tested module's position and p-value.
pub fn run(
    experiment: &Experiment,
    wiring: &Wiring,
    drawn: &Result<DrawnSchedule, Uncalibrated>,
    seed: u64,
    warnings: &mut Vec<String>,
) -> Result<Vec<(usize, f64)>, DetectError> {
    let (mut tested, mut unseen) = (Vec::new(), Vec::new());
    for (index, module) in experiment.modules.iter().enumerate() {
        let ports = Ports::of(experiment, wiring, module, warnings)?;
        if ports.outputs.is_empty() { unseen.push(module) } else { tested.push((index, ports)) }
    }
    if !unseen.is_empty() {
        let unseen = list(unseen);
        warnings.push(format!("the wiring test cannot judge {unseen}: it needs a `MODULE.OUTPUT` column that varies"));
    }
    match drawn {
        Ok(drawn) => (tested.par_iter())
            .map(|(module, ports)| {
                Ok((*module, calibration::p_value(drawn, *module, &ports.residuals(experiment)?, seed)))
            })
            .collect(),
        Err(reason) => {
            warnings.push(format!("the wiring test cannot be calibrated, because {reason}"));
            Ok(Vec::new())
        }
    }
}

impl Ports {
    fn of(
        experiment: &Experiment,
        wiring: &Wiring,
        module: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Self, DetectError> {
        let own = experiment.signals.iter().filter(|name| variable_of(module, name).is_some()).cloned();
        let (mut outputs, unused): (Vec<String>, Vec<String>) = own.partition(|name| wiring.uses(name));
        let multiplied = if outputs.is_empty() { unused.len() } else { outputs.len() };
        outputs.extend(unused);
        let tables = || experiment.runs.iter().map(|run| &run.switched).chain(&experiment.references);
        let mut inputs: Vec<Connection> = Vec::new();
        for connection in wiring.inputs_of(module) {
            let source = &connection.source;
            let columns: Option<Vec<_>> = tables().map(|named| named.table.find(source)).collect();
            let Some(columns) = columns else {
                warnings.push(format!("the tables lack `{source}`, which {module} reads: small faults may be missed"));
                continue;
            };
            tables().try_for_each(|named| check_finite(named, source))?;
            if columns.iter().all(|column| column.header.kind != Kind::Text) && !inputs.contains(connection) {
                inputs.push(connection.clone());
            }
        }
        Ok(Self { multiplied: MAX_MULTIPLIED.min(inputs.len() + multiplied), inputs, outputs })
    }

    fn residuals(&self, experiment: &Experiment) -> Result<Residuals, DetectError> {
        let sources = self.inputs.iter().map(|connection| &connection.source);
        let names: Vec<String> = sources.chain(&self.outputs).cloned().collect();
        let scales = experiment.scales(&names);
        Residuals::of(experiment, |table: &Table| self.sample(&standardised(table, &names, &scales)))
    }

    /// `rows` holds the inputs, then the outputs. The features are a constant, the step's inputs and the previous
    /// outputs, their products, and the previous step's inputs.
    fn sample(&self, rows: &Matrix) -> Sample {
        let steps = rows.nrows() - 1;
        let from = |index: usize, first: usize| &column(rows, index)[first..][..steps];
        let inputs: Vec<&[f64]> =
            self.inputs.iter().enumerate().map(|(index, input)| from(index, usize::from(input.same_row))).collect();
        let outputs = |first| (inputs.len()..rows.ncols()).map(move |index| from(index, first));
        let variables: Vec<&[f64]> = inputs.iter().copied().chain(outputs(0)).take(MAX_VARIABLES).collect();

        let mut features = vec![1.0; steps];
        variables.iter().for_each(|variable| features.extend_from_slice(variable));
        for (index, left) in variables.iter().enumerate().take(self.multiplied) {
            variables[..=index].iter().for_each(|right| features.extend(left.iter().zip(*right).map(|(a, b)| a * b)));
        }
        inputs
            .iter()
            .take(MAX_VARIABLES)
            .for_each(|input| features.extend(input[..1].iter().chain(&input[..steps - 1])));
        let context = inputs.iter().copied().chain(outputs(1)).take(MAX_CONTEXT);
        Sample {
            features: Matrix::from_vec(steps, features.len() / steps, features),
            targets: algebra::from_columns(steps, outputs(1).map(|output| output.iter().copied())),
            context: algebra::from_columns(steps, context.map(|variable| variable.iter().copied())),
        }
    }
}
