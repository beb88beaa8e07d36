//! The few matrix operations that all detectors share. A matrix has one column per variable.

use nalgebra::{DMatrix, DMatrixView, Dyn};

pub type Matrix = DMatrix<f64>;

pub fn column(matrix: &Matrix, index: usize) -> &[f64] {
    &matrix.as_slice()[index * matrix.nrows()..][..matrix.nrows()]
}

pub fn column_mut(matrix: &mut Matrix, index: usize) -> &mut [f64] {
    let rows = matrix.nrows();
    &mut matrix.as_mut_slice()[index * rows..][..rows]
}

/// Sets columns of `rows` cells each side by side.
pub fn from_columns<C: IntoIterator<Item = f64>>(rows: usize, columns: impl IntoIterator<Item = C>) -> Matrix {
    let columns = columns.into_iter();
    let mut cells = Vec::with_capacity(rows * columns.size_hint().0);
    let width = columns.map(|column| cells.extend(column)).count();
    Matrix::from_vec(rows, width, cells)
}

/// Sets matrices of one width one below the other.
pub fn stack(mut parts: Vec<Matrix>) -> Matrix {
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let (rows, width) = (parts.iter().map(Matrix::nrows).sum(), parts.first().map_or(0, Matrix::ncols));
    let mut cells = Vec::with_capacity(rows * width);
    for index in 0..width {
        parts.iter().for_each(|part| cells.extend_from_slice(column(part, index)));
    }
    Matrix::from_vec(rows, width, cells)
}

/// `leftᵀ right`.
pub fn cross(left: &Matrix, right: &Matrix) -> Matrix {
    // nalgebra has a blocked kernel for `*` only, and only when no side is this narrow.
    if left.ncols().min(right.ncols()).min(left.nrows()) <= 5 {
        return left.tr_mul(right);
    }
    let (rows, width) = left.shape();
    DMatrixView::<f64, Dyn, Dyn>::from_slice_with_strides(left.as_slice(), width, rows, rows, 1) * right
}

/// Solves `gram x = right` as if each variable had been scaled to norm 1 and `ridge` added to the diagonal.
pub fn solve(gram: &Matrix, right: &Matrix, ridge: f64) -> Option<Matrix> {
    let mut damped = gram.clone();
    for index in 0..gram.nrows() {
        let square = gram[(index, index)];
        damped[(index, index)] = if square > 0.0 { square * (1.0 + ridge) } else { 1.0 };
    }
    Some(damped.cholesky()?.solve(right))
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// The sample standard deviation.
pub fn deviation(values: &[f64]) -> f64 {
    let mean = mean(values);
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len().saturating_sub(1).max(1) as f64)
        .sqrt()
}

/// Tracks how much of each variable the chosen ones leave unexplained: a Cholesky factorisation with free pivots.
pub struct Span {
    remainder: Matrix,
    squares: Vec<f64>,
}

impl Span {
    pub fn new(gram: Matrix) -> Self {
        Self { squares: gram.diagonal().as_slice().to_vec(), remainder: gram }
    }

    /// The share of a variable's sum of squares that lies outside the span.
    pub fn unexplained(&self, index: usize) -> f64 {
        if self.squares[index] > 0.0 { self.remainder[(index, index)] / self.squares[index] } else { 0.0 }
    }

    /// Adds a variable if more than `least` of it is unexplained, and says whether it did.
    pub fn add(&mut self, index: usize, least: f64) -> bool {
        let new = self.unexplained(index) > least;
        if new {
            let direction = self.remainder.column(index).into_owned();
            self.remainder.ger(-1.0 / direction[index], &direction, &direction, 1.0);
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_blocked_cross_product_equals_the_plain_one() {
        let left = Matrix::from_fn(40, 7, |row, column| ((row * row + 3 * column) % 11) as f64);
        let right = Matrix::from_fn(40, 9, |row, column| ((row * column) % 7) as f64);
        assert_eq!(cross(&left, &right), left.transpose() * right);
    }

    #[test]
    fn a_span_refuses_a_combination_of_its_members() {
        let data = from_columns(3, [[1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [3.0, -2.0, 0.0], [0.0, 1.0, 1.0]]);
        let mut span = Span::new(cross(&data, &data));
        assert_eq!([0, 1, 2].map(|index| span.add(index, 1e-9)), [true, true, false]);
        assert!((span.unexplained(3) - 0.5).abs() < 1e-12);
    }
}
