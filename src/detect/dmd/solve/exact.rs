//! Both programs, one output at a time, by Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{self, NonnegativeConeT, ZeroConeT};
use clarabel::solver::{DefaultSettings, DefaultSolution, DefaultSolver, IPSolver, SolverStatus};

use super::absolutes::Design;
use super::{Moments, RESIDUAL_WEIGHT, terms_of};
use crate::detect::algebra::{Matrix, column};

/// A sparse matrix's entries, as (row, column, value).
type Entries = Vec<(usize, usize, f64)>;

/// Minimise `xᵀ quadratic x / 2 + linearᵀ x` while `bounds - constraints x` lies in the cones.
struct Program {
    quadratic: Entries,
    linear: Vec<f64>,
    constraints: Entries,
    bounds: Vec<f64>,
    cones: Vec<SupportedConeT<f64>>,
}

/// The variables are the coefficients, a bound on the size of each, and the residual in the basis of the Gram matrix's
/// Cholesky factor. Given the Gram matrix itself, the solver stalls on collinear signals.
pub fn squares(moments: &Moments, output: usize, penalties: &[f64]) -> Option<Vec<f64>> {
    let size = penalties.len();
    let rounding = Matrix::identity(size, size) * (1e-13 * moments.gram.diagonal().max());
    let factor = (&moments.gram + rounding).cholesky()?.unpack();
    let target = factor.solve_lower_triangular(&moments.cross.column(output))?;
    let mut constraints = Entries::new();
    for index in 0..size {
        constraints.extend((index..size).map(|later| (index, later, factor[(later, index)])));
        constraints.push((index, 2 * size + index, 1.0));
        for (row, sign) in [(size + index, 1.0), (2 * size + index, -1.0)] {
            constraints.extend([(row, index, sign), (row, size + index, -1.0)]);
        }
    }
    let zeros = vec![0.0; size];
    let program = Program {
        quadratic: (2 * size..3 * size).map(|index| (index, index, 2.0 * RESIDUAL_WEIGHT)).collect(),
        linear: [&zeros, penalties, &zeros].concat(),
        constraints,
        bounds: [target.as_slice(), &zeros, &zeros].concat(),
        cones: vec![ZeroConeT(size), NonnegativeConeT(2 * size)],
    };
    Some(program.solve()?.x[..size].to_vec())
}

/// Solves the dual, which has one variable between -1 and 1 for each row. The coefficients are its multipliers.
pub fn absolutes(design: &Design, output: usize) -> Option<Vec<f64>> {
    let targets = design.targets(output);
    let (size, rows) = (design.lambdas.len(), targets.len());
    let mut constraints = Entries::new();
    for (first, part) in design.placed() {
        let width = part.before.ncols();
        for (term, index) in terms_of(part.cell).flat_map(|term| (0..width).map(move |index| (term, index))) {
            let values = column(&part.before, index).iter().zip(first..);
            constraints.extend(values.map(|(&value, row)| (term * width + index, row, value)));
        }
    }
    constraints.extend(design.lambdas.iter().enumerate().map(|(index, &lambda)| (index, rows - size + index, lambda)));
    constraints.extend((0..rows).flat_map(|row| [(size + row, row, 1.0), (size + rows + row, row, -1.0)]));
    let program = Program {
        quadratic: Entries::new(),
        linear: targets.iter().map(|target| -target).collect(),
        constraints,
        bounds: [vec![0.0; size], vec![1.0; 2 * rows]].concat(),
        cones: vec![ZeroConeT(size), NonnegativeConeT(2 * rows)],
    };
    Some(program.solve()?.z[..size].to_vec())
}

impl Program {
    fn solve(self) -> Option<DefaultSolution<f64>> {
        let variables = self.linear.len();
        let quadratic = sparse(variables, variables, self.quadratic);
        let constraints = sparse(self.bounds.len(), variables, self.constraints);
        let settings = DefaultSettings { verbose: false, ..DefaultSettings::default() };
        let mut solver =
            DefaultSolver::new(&quadratic, &self.linear, &constraints, &self.bounds, &self.cones, settings).ok()?;
        solver.solve();
        matches!(solver.solution.status, SolverStatus::Solved | SolverStatus::AlmostSolved).then_some(solver.solution)
    }
}

fn sparse(rows: usize, columns: usize, mut entries: Entries) -> CscMatrix {
    entries.sort_unstable_by_key(|&(row, column, _)| (column, row));
    let starts = (0..=columns).map(|column| entries.partition_point(|entry| entry.1 < column)).collect();
    let (positions, values) = entries.into_iter().map(|(row, _, value)| (row, value)).unzip();
    CscMatrix::new(rows, columns, starts, positions, values)
}
