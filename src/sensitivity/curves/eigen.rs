//! The few largest eigenpairs of a symmetric matrix, by Lanczos iteration. A full decomposition finds hundreds more,
//! and the auto-associative model would need six of those for each component.

use nalgebra::{DMatrix, DVector};

/// Up to `count` eigenvalues with their vectors, largest first, of the positive semi-definite matrix that `times`
/// multiplies by.
pub fn leading(size: usize, count: usize, times: impl Fn(&DVector<f64>) -> DVector<f64>) -> Vec<(f64, DVector<f64>)> {
    let (mut basis, mut images): (Vec<DVector<f64>>, Vec<DVector<f64>>) = (Vec::new(), Vec::new());
    // Any start will do that is orthogonal to no eigenvector, so it has no pattern.
    let mut next = DVector::from_fn(size, |index, _| ((index + 1) as f64).powi(2).sin());
    while basis.len() < size.min(40 + 3 * count) {
        let length = next.norm();
        for known in basis.iter().chain(&basis) {
            next.axpy(-known.dot(&next), known, 1.0);
        }
        let Some(unit) = next.try_normalize(1e-13 * length).filter(|_| length.is_finite()) else { break };
        next = times(&unit);
        basis.push(unit);
        images.push(next.clone());
    }
    if basis.is_empty() {
        return Vec::new();
    }
    let basis = DMatrix::from_columns(&basis);
    let projected = basis.transpose() * DMatrix::from_columns(&images);
    let Some(eigen) = projected.try_symmetric_eigen(f64::EPSILON, 10_000) else { return Vec::new() };
    let mut order: Vec<usize> = (0..basis.ncols()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    order
        .into_iter()
        .take(count)
        .map(|index| (eigen.eigenvalues[index], &basis * eigen.eigenvectors.column(index)))
        .collect()
}
