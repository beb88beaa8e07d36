//! The variables whose dynamics are fitted: standardised signals, or an autoencoder's code for them.

use serde::Serialize;

use super::model::{Prediction, SHOWN_STEPS};
use crate::detect::algebra::{self, Matrix, column};
use crate::detect::autoencoder::{Autoencoder, GOOD_ERROR};
use crate::detect::experiment::{Experiment, Scaling, standardised};
use crate::detect::{DetectError, Latent, Options};
use crate::table::Table;
use crate::words::{count, significant};

/// The autoencoder, as it was trained on the references.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Embedding {
    pub size: usize,
    /// Each size that was tried, with the share of the variance that it lost on rows held out from training.
    pub errors: Vec<(usize, f64)>,
    /// Each signal, encoded and decoded.
    pub reconstructions: Vec<Prediction>,
}

pub struct Space {
    /// The variables that are predicted.
    pub names: Vec<String>,
    /// The signals, then the imposed variables.
    sources: Vec<String>,
    scales: Vec<Scaling>,
    signals: usize,
    autoencoder: Option<Autoencoder>,
}

impl Space {
    pub fn plain(experiment: &Experiment, signals: &[String]) -> Self {
        let sources = [signals, &experiment.imposed].concat();
        let scales = experiment.scales(&sources);
        Self { names: signals.to_vec(), sources, scales, signals: signals.len(), autoencoder: None }
    }

    pub fn new(
        experiment: &Experiment,
        signals: &[String],
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Result<(Self, Option<Embedding>), DetectError> {
        let mut space = Self::plain(experiment, signals);
        let sizes = match options.latent {
            Latent::None => return Ok((space, None)),
            Latent::Auto => 1..=signals.len(),
            Latent::Size(size) if (1..=signals.len()).contains(&size) => size..=size,
            Latent::Size(size) => {
                let (signals, most) = (count(signals.len(), "signal"), signals.len());
                return Err(DetectError::Request(format!(
                    "{signals} cannot fill {size} latent variables: choose 1 to {most}"
                )));
            }
        };
        let rows = |table: &Table| standardised(table, signals, &space.scales);
        let training = algebra::stack(experiment.references.iter().map(|named| rows(named.table)).collect());
        let (autoencoder, errors) = Autoencoder::smallest(&training, sizes, options.seed);
        let (size, error) = errors[errors.len() - 1];
        if error > GOOD_ERROR {
            let percent = significant(100.0 * error, 2);
            warnings
                .push(format!("an embedding of size {size} loses {percent} % of the reference: try `--latent auto`"));
        }
        let first = experiment.references[0].table;
        let reconstructions = space.reconstructions(first.time(), &rows(first), &autoencoder);
        space.names = (1..=size).map(|index| format!("L{index}")).collect();
        space.autoencoder = Some(autoencoder);
        Ok((space, Some(Embedding { size, errors, reconstructions })))
    }

    /// The predicted variables, then the imposed ones.
    pub fn columns(&self) -> Vec<String> {
        [&self.names, &self.sources[self.signals..]].concat()
    }

    /// A table in terms of [`Self::columns`].
    pub fn rows(&self, table: &Table) -> Matrix {
        let rows = standardised(table, &self.sources, &self.scales);
        let Some(autoencoder) = &self.autoencoder else { return rows };
        let code = autoencoder.encode(&rows.columns(0, self.signals).into_owned());
        let cells = [code.as_slice(), &rows.as_slice()[self.signals * rows.nrows()..]].concat();
        Matrix::from_vec(rows.nrows(), cells.len() / rows.nrows(), cells)
    }

    /// A predicted variable in its own unit.
    pub fn restore(&self, variable: usize, value: f64) -> f64 {
        if self.autoencoder.is_some() { value } else { self.scales[variable].restore(value) }
    }

    fn reconstructions(&self, time: &[f64], rows: &Matrix, autoencoder: &Autoencoder) -> Vec<Prediction> {
        let decoded = autoencoder.decode(&autoencoder.encode(rows));
        let reconstruction = |(index, name): (usize, &String)| {
            let (actual, decoded) = (column(rows, index), column(&decoded, index));
            let errors: Vec<f64> =
                actual.iter().zip(decoded).map(|(actual, decoded)| (actual - decoded).powi(2)).collect();
            let point = |row: usize| [time[row], self.restore(index, actual[row]), self.restore(index, decoded[row])];
            let points = (0..time.len()).step_by(time.len().div_ceil(SHOWN_STEPS)).map(point).collect();
            Prediction { name: name.clone(), r_squared: 1.0 - algebra::mean(&errors), points }
        };
        self.names.iter().enumerate().map(reconstruction).collect()
    }
}
