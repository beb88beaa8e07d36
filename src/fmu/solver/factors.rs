//! The LU factors of a shift less the Jacobian: sparse by `rsparse`, or dense by `nalgebra`.

use std::sync::Arc;
use std::{cmp, fmt, iter, ops};

use nalgebra::{ComplexField, DMatrix, DVectorViewMut, Dyn, LU};
use rsparse::data::{Nmrc, Numeric, One, Sprs, Symb, Zero};

use super::System;
use super::jacobian::Jacobian;

pub type Complex = nalgebra::Complex<f64>;

/// A diagonal entry is the pivot unless it is below this share of its column. Other pivots fill the factors, and the
/// states' units alone can make a column very uneven. Newton's method makes up for the digits that this may lose.
const DIAGONAL_PIVOT: f64 = 1e-8;

/// The length rounded down to a power of two, so that the same few factorisations serve after each jump.
pub fn reusable_length(length: f64) -> f64 {
    f64::from_bits(length.to_bits() >> 52 << 52)
}

#[derive(Debug)]
pub struct Factors {
    pub jacobian: Arc<Jacobian>,
    real: Lu<f64, f64>,
    complex: Lu<Complex, Entry>,
}

impl Factors {
    pub fn new(jacobian: Arc<Jacobian>, real: f64, complex: Complex) -> Self {
        Self { real: Lu::new(&jacobian, real), complex: Lu::new(&jacobian, complex), jacobian }
    }

    pub fn solve_real(&self, system: &mut System, values: &mut [f64]) {
        let pattern = &self.jacobian.pattern;
        system.work += pattern.work(2 * pattern.fill + 5 * values.len());
        self.real.solve(values);
    }

    pub fn solve_complex(&self, system: &mut System, values: &mut [Complex]) {
        let pattern = &self.jacobian.pattern;
        system.work += pattern.work(4 * pattern.fill + 10 * values.len());
        self.complex.solve(values);
    }
}

/// For numbers of the type `T`, which `rsparse` knows as `S`.
#[derive(Debug)]
enum Lu<T: ComplexField, S: Numeric<S>> {
    Dense(LU<T, Dyn, Dyn>),
    /// With the order of the columns. The diagonal of U, which is last in each column, is inverted.
    Sparse(Nmrc<S>, Vec<isize>),
    Singular,
}

impl<T: ComplexField<RealField = f64> + Copy + From<S>, S: Numeric<S> + From<T>> Lu<T, S> {
    fn new(jacobian: &Jacobian, shift: T) -> Self {
        let (pattern, size) = (&jacobian.pattern, jacobian.pattern.size());
        let entries = (0..size).flat_map(|column| {
            let entry =
                move |row, value| if row == column { shift - T::from_real(value) } else { T::from_real(-value) };
            jacobian.column(column).map(move |(row, value)| ((row, column), entry(row, value)))
        });
        let Some(order) = &pattern.order else {
            let mut matrix = DMatrix::zeros(size, size);
            entries.for_each(|(place, entry)| matrix[place] = entry);
            return Self::Dense(matrix.lu());
        };
        let signed = |indices: &[usize]| indices.iter().map(|index| index.cast_signed()).collect();
        let (p, i, x) =
            (signed(&pattern.starts), pattern.rows.clone(), entries.map(|(_, entry)| entry.into()).collect());
        let matrix = Sprs { nzmax: i.len(), m: size, n: size, p, i, x };
        let room = pattern.fill / 2 + 2 * size;
        let mut plan = Symb { q: Some(signed(order)), lnz: room, unz: room, ..Symb::new() };
        match rsparse::lu(&matrix, &mut plan, T::from_real(DIAGONAL_PIVOT).into()) {
            Ok(mut factors) => {
                for diagonal in factors.u.p[1..].iter().map(|end| end.cast_unsigned() - 1) {
                    factors.u.x[diagonal] = S::one() / factors.u.x[diagonal];
                }
                Self::Sparse(factors, plan.q.unwrap_or_default())
            }
            Err(_) => Self::Singular,
        }
    }

    /// Gives NaN if the matrix is singular.
    fn solve(&self, values: &mut [T]) {
        let size = values.len();
        match self {
            Self::Dense(factors) if factors.solve_mut(&mut DVectorViewMut::from_slice(values, size)) => {}
            Self::Sparse(Nmrc { l, u, pinv: Some(rows), .. }, columns) => {
                let mut ordered = vec![S::zero(); size];
                rows.iter().zip(&*values).for_each(|(row, value)| ordered[row.cast_unsigned()] = (*value).into());
                substitute(l, u, &mut ordered);
                columns.iter().zip(ordered).for_each(|(column, value)| values[column.cast_unsigned()] = value.into());
            }
            _ => values.fill(T::from_real(f64::NAN)),
        }
    }
}

/// The library's own substitutions take twice as long, since they divide at each column.
fn substitute<S: Numeric<S>>(lower: &Sprs<S>, upper: &Sprs<S>, values: &mut [S]) {
    let subtract = |values: &mut [S], factor: &Sprs<S>, places: ops::Range<usize>, value: S| {
        factor.i[places.clone()].iter().zip(&factor.x[places]).for_each(|(&row, &entry)| values[row] -= entry * value);
    };
    for (column, ends) in lower.p.windows(2).enumerate() {
        subtract(values, lower, ends[0].cast_unsigned() + 1..ends[1].cast_unsigned(), values[column]);
    }
    for (column, ends) in upper.p.windows(2).enumerate().rev() {
        let diagonal = ends[1].cast_unsigned() - 1;
        values[column] *= upper.x[diagonal];
        subtract(values, upper, ends[0].cast_unsigned()..diagonal, values[column]);
    }
}

/// A complex number for `rsparse`, which has none. It only ever compares magnitudes, and those are real.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Entry(Complex);

macro_rules! implement {
    ($($trait:path { $($item:item)* })*) => { $(impl $trait for Entry { $($item)* })* };
}

macro_rules! operator {
    ($operator:ident, $apply:ident, $assigning:ident, $assign:ident) => {
        implement! {
            ops::$operator { type Output = Self; fn $apply(self, other: Self) -> Self { Self(self.0.$apply(other.0)) } }
            ops::$assigning { fn $assign(&mut self, other: Self) { self.0.$assign(other.0) } }
        }
    };
}

operator!(Add, add, AddAssign, add_assign);
operator!(Sub, sub, SubAssign, sub_assign);
operator!(Mul, mul, MulAssign, mul_assign);
operator!(Div, div, DivAssign, div_assign);

implement! {
    ops::Neg { type Output = Self; fn neg(self) -> Self { Self(-self.0) } }
    From<Complex> { fn from(number: Complex) -> Self { Self(number) } }
    Zero { fn zero() -> Self { Self::default() } }
    One { fn one() -> Self { Self(1.0.into()) } }
    PartialOrd { fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> { self.0.re.partial_cmp(&other.0.re) } }
    iter::Sum { fn sum<I: Iterator<Item = Self>>(terms: I) -> Self { Self(terms.map(|term| term.0).sum()) } }
    fmt::Display { fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { fmt::Display::fmt(&self.0, f) } }
    Numeric<Self> {
        fn abs(self) -> Self { Self(self.0.l1_norm().into()) }
        fn max(self, other: Self) -> Self { if self < other { other } else { self } }
        fn powf(self, power: f64) -> Self { Self(self.0.powf(power)) }
        fn sqrt(self) -> Self { Self(self.0.sqrt()) }
    }
}

impl From<Entry> for Complex {
    fn from(entry: Entry) -> Self {
        entry.0
    }
}
