//! Curves in few numbers: principal components, and the auto-associative model of Girard and Iovleff.
//!
//! Both take a curve apart one component at a time: project what is left on a direction to get a score, then subtract
//! the curve that this score stands for. In PCA that curve is the direction times the score. In the auto-associative
//! model it is a spline of the score, which can follow a shift in time.

mod auto_associative;
mod eigen;
mod spline;
#[cfg(test)]
mod tests;

use nalgebra::{DMatrix, DVector, DVectorView};
use spline::Spline;
pub use spline::quantile;

/// A fitted reduction.
pub struct Model {
    mean: DVector<f64>,
    components: Vec<Component>,
}

struct Component {
    direction: DVector<f64>,
    /// None in PCA.
    spline: Option<Spline>,
}

impl Component {
    /// Adds `factor` times the curve that `score` stands for.
    fn add_to(&self, curve: &mut DVector<f64>, score: f64, factor: f64) {
        match &self.spline {
            Some(spline) => spline.add_to(curve, score, factor),
            None => curve.axpy(factor * score, &self.direction, 1.0),
        }
    }
}

/// A curve's score on one component, and how well that and the earlier ones reconstruct it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub score: f64,
    pub rms_error: f64,
    pub largest_error: f64,
}

/// Centred curves, one per column.
struct Cloud {
    mean: DVector<f64>,
    residuals: DMatrix<f64>,
    /// A sum of squares below this is rounding, and earns no component.
    negligible: f64,
}

impl Cloud {
    fn new(curves: &[Vec<f64>]) -> Self {
        let instants = curves.first().map_or(0, Vec::len);
        let mut residuals = DMatrix::from_vec(instants, curves.len(), curves.concat());
        let (mean, size) = (residuals.column_mean(), residuals.norm_squared());
        residuals.column_iter_mut().for_each(|mut curve| curve -= &mean);
        Self { negligible: 1e-10 * residuals.norm_squared() + 1e-24 * size, mean, residuals }
    }
}

impl Model {
    /// The first principal components of `curves`, which have one length: `most`, or fewer if nothing is left.
    pub fn principal(curves: &[Vec<f64>], most: usize) -> Self {
        let Cloud { mean, residuals, negligible } = Cloud::new(curves);
        let scatter = &residuals * residuals.transpose();
        let leading = eigen::leading(mean.len(), most, |vector| &scatter * vector);
        let kept = leading.into_iter().take_while(|(spread, _)| *spread > negligible);
        Self {
            mean,
            components: kept.map(|(_, vector)| Component { direction: oriented(vector), spline: None }).collect(),
        }
    }

    pub fn components(&self) -> usize {
        self.components.len()
    }

    /// One step per component.
    pub fn encode(&self, curve: &[f64]) -> Vec<Step> {
        let mut residual = DVectorView::from_slice(curve, curve.len()) - &self.mean;
        let step = |component: &Component| {
            let score = component.direction.dot(&residual);
            component.add_to(&mut residual, score, -1.0);
            let (squares, largest) = (residual.as_slice().iter())
                .fold((0.0, 0.0), |(squares, largest), error| (squares + error * error, error.abs().max(largest)));
            Step { score, rms_error: (squares / curve.len() as f64).sqrt(), largest_error: largest }
        };
        self.components.iter().map(step).collect()
    }

    /// The curve that the first `scores` stand for.
    pub fn decode(&self, scores: &[f64]) -> Vec<f64> {
        let mut curve = self.mean.clone();
        self.components.iter().zip(scores).for_each(|(component, &score)| component.add_to(&mut curve, score, 1.0));
        curve.as_slice().to_vec()
    }
}

/// `direction` at unit length with its largest entry positive, so that a fit does not depend on a solver's whim.
fn oriented(direction: DVector<f64>) -> DVector<f64> {
    let scale = direction[direction.iamax()].signum() / direction.norm();
    direction * scale
}
