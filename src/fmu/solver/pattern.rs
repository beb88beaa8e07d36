//! Where the Jacobian can be other than zero, and what follows from that alone.

use serde::{Deserialize, Serialize};

/// The most entries of a Jacobian or of its factors: those of 3000 states that all depend on each other, and some more.
pub const MAX_ENTRIES: usize = 10_000_000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Pattern {
    /// Where each column starts in `rows`, and where the last one ends.
    pub starts: Vec<usize>,
    pub rows: Vec<usize>,
    /// Columns of one group have no row in common, so one evaluation gives them all.
    pub groups: Vec<Vec<usize>>,
    /// An order of elimination that keeps the factors sparse. There is none if they would be nearly full anyway.
    pub order: Option<Vec<usize>>,
    /// The entries of the factors, and the multiplications that it takes to find them.
    pub fill: usize,
    products: f64,
}

impl Pattern {
    /// From the states that each rate depends on.
    pub fn declared(dependencies: &[Vec<usize>]) -> Option<Self> {
        // A pattern that saves few evaluations is better found by them: it may be declared fuller than it is.
        if dependencies.iter().any(|states| 2 * states.len() > dependencies.len()) {
            return None;
        }
        let mut columns = vec![Vec::new(); dependencies.len()];
        for (row, states) in dependencies.iter().enumerate() {
            states.iter().for_each(|&column| columns[column].push(row));
        }
        Self::new(columns)
    }

    /// From the rows of each column, in any order. There is none if it is too large to factorise.
    pub fn new(columns: Vec<Vec<usize>>) -> Option<Self> {
        let (size, mut starts, mut rows) = (columns.len(), vec![0], Vec::new());
        for (diagonal, mut column) in columns.into_iter().enumerate() {
            column.push(diagonal);
            column.sort_unstable();
            column.dedup();
            rows.append(&mut column);
            starts.push(rows.len());
        }
        let (order, _, info) = amd::order(size, &starts, &rows, &amd::Control::default()).ok()?;
        // A dense factorisation does about four multiplications in the time that a sparse one takes for one.
        let (sparse, dense) = (info.n_mult_subs_lu as f64, (size as f64).powi(3) / 3.0 / 4.0);
        let (order, fill, products) = match sparse < dense {
            true => (Some(order), 2 * info.lnz + size, sparse),
            false => (None, size.saturating_mul(size), dense),
        };
        let mut pattern = Self { starts, rows, groups: Vec::new(), order, fill, products };
        (fill <= MAX_ENTRIES).then(|| {
            pattern.groups = pattern.colour();
            pattern
        })
    }

    /// The greedy method of Curtis, Powell and Reid.
    fn colour(&self) -> Vec<Vec<usize>> {
        let (mut groups, mut left): (_, Vec<usize>) = (Vec::new(), (0..self.size()).collect());
        let mut taken_by = vec![usize::MAX; self.size()];
        while !left.is_empty() {
            let group = groups.len();
            let joins = |column: &mut usize| {
                let rows = self.column(*column);
                let is_free = rows.iter().all(|&row| taken_by[row] != group);
                if is_free {
                    rows.iter().for_each(|&row| taken_by[row] = group);
                }
                is_free
            };
            groups.push(left.extract_if(.., joins).collect());
        }
        groups
    }

    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn places(&self, column: usize) -> std::ops::Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    pub fn column(&self, column: usize) -> &[usize] {
        &self.rows[self.places(column)]
    }

    /// So many operations as work. An evaluation counts as one for each entry, and some for each state and call.
    pub fn work(&self, operations: usize) -> f64 {
        operations as f64 / (self.rows.len() + 8 * self.size() + 50) as f64
    }

    /// The work of a real and a complex factorisation.
    pub fn factorisation_work(&self) -> f64 {
        self.work(5 * self.products as usize + if self.order.is_some() { 20 } else { 5 } * self.fill)
    }
}
