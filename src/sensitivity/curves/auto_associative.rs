//! Fits the auto-associative model.

use nalgebra::{DMatrix, DVector};

use super::{Cloud, Component, Model, Spline, eigen, oriented};

/// The ridges tried on the neighbours' scatter, as fractions of its trace. Without one that matrix is singular.
const RIDGES: [f64; 6] = [1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5];
/// The numbers of B-splines tried.
const SIZES: [usize; 10] = [4, 6, 8, 12, 16, 20, 28, 40, 56, 80];

impl Model {
    /// The auto-associative model of `curves`, which have one length: `most` components, or fewer if nothing is left.
    /// Generalised cross-validation chooses each component's ridge, and its number of B-splines unless that is given.
    /// A spline needs twice as many curves as it has B-splines, so fewer than eight curves give no component.
    pub fn auto_associative(curves: &[Vec<f64>], most: usize, splines: Option<usize>) -> Self {
        let Cloud { mean, mut residuals, negligible } = Cloud::new(curves);
        let mut sizes = splines.map_or(SIZES.to_vec(), |size| vec![size.min(curves.len() / 2).max(SIZES[0])]);
        sizes.retain(|size| 2 * size <= curves.len());
        let mut components = Vec::new();
        while components.len() < most && residuals.norm_squared() > negligible {
            let Some(component) = best_component(&residuals, &sizes) else { break };
            for mut column in residuals.column_iter_mut() {
                let mut residual = column.clone_owned();
                component.add_to(&mut residual, component.direction.dot(&column), -1.0);
                column.copy_from(&residual);
            }
            components.push(component);
        }
        Self { mean, components }
    }
}

fn best_component(residuals: &DMatrix<f64>, sizes: &[usize]) -> Option<Component> {
    let (total, count) = (residuals.norm_squared(), residuals.ncols() as f64);
    let transposed = residuals.transpose();
    let scatter = residuals * &transposed;
    let steps = steps_to_neighbours(residuals, &(&transposed * residuals));
    let local_scatter = &steps * steps.transpose();

    let mut best: Option<(f64, Component)> = None;
    for direction in RIDGES.iter().filter_map(|&ridge| direction(&scatter, &local_scatter, ridge)) {
        let scores = &transposed * &direction;
        for (spline, explained) in sizes.iter().filter_map(|&size| Spline::fit(scores.as_slice(), residuals, size)) {
            // The floor keeps rounding from choosing among fits that are all perfect.
            let error = (total - explained).max(1e-13 * total) / (1.0 - spline.size() as f64 / count).powi(2);
            if best.as_ref().is_none_or(|(least, _)| error < *least) {
                best = Some((error, Component { direction: direction.clone(), spline: Some(spline) }));
            }
        }
    }
    best.map(|(_, component)| component)
}

/// Each curve minus the nearest one that is not its duplicate. `products` holds the curves' dot products.
fn steps_to_neighbours(curves: &DMatrix<f64>, products: &DMatrix<f64>) -> DMatrix<f64> {
    let lengths = products.diagonal();
    let duplicate = 1e-12 * lengths.mean();
    let mut steps = DMatrix::zeros(curves.nrows(), curves.ncols());
    for (own, products) in products.as_slice().chunks(curves.ncols()).enumerate() {
        let distances =
            products.iter().zip(lengths.as_slice()).map(|(product, length)| lengths[own] + length - 2.0 * product);
        let others = distances.enumerate().filter(|&(other, distance)| other != own && distance > duplicate);
        if let Some((nearest, _)) = others.min_by(|a, b| a.1.total_cmp(&b.1)) {
            steps.set_column(own, &(curves.column(own) - curves.column(nearest)));
        }
    }
    steps
}

/// The direction that spreads all curves the most while it keeps neighbours close.
fn direction(scatter: &DMatrix<f64>, local_scatter: &DMatrix<f64>, ridge: f64) -> Option<DVector<f64>> {
    let mut ridged = local_scatter.clone();
    ridged.set_diagonal(&local_scatter.diagonal().add_scalar(ridge * local_scatter.trace()));
    let factor = ridged.cholesky()?.unpack();
    let whitened = |vector: &DVector<f64>| {
        factor.solve_lower_triangular_unchecked(&(scatter * factor.tr_solve_lower_triangular_unchecked(vector)))
    };
    let (_, vector) = eigen::leading(scatter.nrows(), 1, whitened).pop()?;
    Some(oriented(factor.tr_solve_lower_triangular_unchecked(&vector)))
}
