//! Solves and factorisations. Each step's bound carries the bounds of the steps that it uses.

use std::collections::BTreeMap;

use ndarray::{Array2, AsArray, Ix1, Ix2};
use num_complex::Complex64;

use super::Entries;
use crate::rounding::{Sum, dot_bound, gamma, stored_bound};
use crate::{Expected, Scalar};

/// A value, and how far a correct computation of it may be off.
#[derive(Clone, Copy, Default)]
struct Bounded {
    value: Complex64,
    error: f64,
}

impl Bounded {
    fn exact(value: impl Into<Complex64>) -> Self {
        Self {
            value: value.into(),
            error: 0.0,
        }
    }

    fn largest(self) -> f64 {
        self.value.norm() + self.error
    }

    fn conj(self) -> Self {
        Self {
            value: self.value.conj(),
            ..self
        }
    }

    /// `scale * start` less the products of `pairs`, computed in `T` in any order.
    fn remainder<T: Scalar>(
        [scale, start]: [Complex64; 2],
        pairs: impl Iterator<Item = (Self, Self)>,
    ) -> Self {
        let (mut sum, mut terms, mut inherited) = (Sum::default(), 1, 0.0);
        let mut magnitude = (scale * start).norm();
        sum.add_product(scale, start);
        for (x, y) in pairs {
            sum.add_product(-x.value, y.value);
            magnitude += x.largest() * y.largest();
            inherited += x.error * y.largest() + x.value.norm() * y.error;
            terms += 1;
        }
        let (value, error) = (sum.value(), inherited + dot_bound::<T>(terms, magnitude));
        Self {
            value,
            error: stored_bound::<T>(value, error),
        }
    }

    /// A quotient. Eight roundings cover a complex reciprocal and the product with it.
    fn over<T: Scalar>(self, divisor: Self) -> Self {
        let value = self.value / divisor.value;
        let smallest = (divisor.value.norm() - divisor.error).max(0.0);
        let inherited = (self.error + value.norm() * divisor.error) / smallest;
        let error = inherited + gamma::<T>(8) * (value.norm() + inherited);
        Self {
            value,
            error: stored_bound::<T>(value, error),
        }
    }
}

/// The solution of `a * x = alpha * b`.
///
/// # Panics
/// Unless `a` is square and triangular, stores its whole diagonal, and has as many rows as `b`.
pub fn solve_triangular<'b, T: Scalar>(
    alpha: T,
    a: &Entries<T>,
    b: impl AsArray<'b, T, Ix2>,
) -> Expected<Ix2> {
    let (b, is_lower) = (b.into(), a.triplets().all(|entry| entry.1 <= entry.0));
    assert_eq!(a.shape, [b.nrows(); 2], "the shapes do not agree");
    assert!(
        is_lower || a.triplets().all(|entry| entry.1 >= entry.0),
        "the matrix is not triangular"
    );
    let mut x = Array2::<Bounded>::default(b.dim());
    for (step, column) in ndarray::indices(b.dim()) {
        let row = if is_lower { step } else { b.nrows() - 1 - step };
        let others = a.row(row).filter(|&(other, _)| other != row);
        let pairs = others.map(|(other, value)| (Bounded::exact(value), x[(other, column)]));
        let rest = Bounded::remainder::<T>([alpha.widen(), b[(row, column)].widen()], pairs);
        x[(row, column)] = rest.over::<T>(Bounded::exact(a.entries[&(row, row)].widen()));
    }
    Expected::new(x.mapv(|x| x.value), x.mapv(|x| x.error))
}

type Factors = BTreeMap<(usize, usize), Bounded>;

/// Computes the entries of the factors in order, each from its element and those before it.
fn factor<T: Scalar>(
    a: &Entries<T>,
    step: impl Fn(&Factors, (usize, usize), [Complex64; 2]) -> Bounded,
) -> Expected<Ix1> {
    assert_eq!(a.shape[0], a.shape[1], "the matrix is not square");
    let mut factors = Factors::new();
    for (row, column, value) in a.triplets() {
        let entry = step(&factors, (row, column), [Complex64::ONE, value.widen()]);
        factors.insert((row, column), entry);
    }
    let values = factors.values().map(|entry| entry.value).collect();
    Expected::new(values, factors.values().map(|entry| entry.error).collect())
}

/// The incomplete LU factors at the entries of `a`: `L` below the diagonal, and `U` from it on.
///
/// # Panics
/// Unless `a` is square and stores its whole diagonal.
pub fn ilu0<T: Scalar>(a: &Entries<T>) -> Expected<Ix1> {
    factor(a, |known, (row, column), start| {
        let left = known.range((row, 0)..(row, row.min(column)));
        let pairs = left.filter_map(|(at, &l)| Some((l, *known.get(&(at.1, column))?)));
        let rest = Bounded::remainder::<T>(start, pairs);
        match column < row {
            true => rest.over::<T>(known[&(column, column)]),
            false => rest,
        }
    })
}

/// The incomplete Cholesky factor at the entries of `a` up to the diagonal, and `a` above it.
///
/// # Panics
/// Unless `a` is square and stores its whole diagonal.
pub fn ic0<T: Scalar>(a: &Entries<T>) -> Expected<Ix1> {
    factor(a, |known, (row, column), start| {
        if column > row {
            return Bounded::exact(start[1]);
        }
        let left = known.range((row, 0)..(row, column));
        let pairs = left.filter_map(|(at, &l)| Some((l, known.get(&(column, at.1))?.conj())));
        let rest = Bounded::remainder::<T>(start, pairs);
        if column < row {
            return rest.over::<T>(known[&(column, column)]);
        }
        // Four more roundings cover a complex magnitude and the root.
        let root = rest.value.re.sqrt();
        Bounded {
            value: root.into(),
            error: rest.error / root + gamma::<T>(4) * root,
        }
    })
}

/// The solution of a tridiagonal system whose diagonal outweighs the rest of each row.
///
/// The bound is normwise, and holds for elimination and for cyclic reduction: a backward error of
/// 16 roundings for each halving of the order, times Varah's bound on the condition number.
///
/// # Panics
/// If the lengths do not agree, or the diagonal does not dominate.
pub fn solve_tridiagonal<'b, T: Scalar>(
    [lower, diagonal, upper]: [&[T]; 3],
    b: impl AsArray<'b, T, Ix2>,
) -> Expected<Ix2> {
    let (mut x, order) = (b.into().mapv(T::widen), diagonal.len());
    let lengths = [lower.len(), upper.len(), x.nrows()];
    assert_eq!(
        lengths,
        [order.max(1) - 1, order.max(1) - 1, order],
        "the lengths do not agree"
    );
    let size = |band: &[T], at: usize| band.get(at).map_or(0.0, |value| value.widen().norm());
    let (mut norm, mut gap) = (0.0f64, f64::INFINITY);
    for row in 0..order {
        let (own, rest) = (
            size(diagonal, row),
            size(lower, row.wrapping_sub(1)) + size(upper, row),
        );
        (norm, gap) = (norm.max(own + rest), gap.min(own - rest));
    }
    assert!(gap > 0.0, "the diagonal does not dominate");

    let mut pivots: Vec<_> = diagonal.iter().map(|value| value.widen()).collect();
    for row in 1..order {
        let multiplier = lower[row - 1].widen() / pivots[row - 1];
        pivots[row] -= multiplier * upper[row - 1].widen();
        let above = &x.row(row - 1) * multiplier;
        x.row_mut(row).zip_mut_with(&above, |x, above| *x -= above);
    }
    for mut column in x.columns_mut() {
        for row in (0..order).rev() {
            let next = upper.get(row).map(|value| value.widen() * column[row + 1]);
            column[row] = (column[row] - next.unwrap_or_default()) / pivots[row];
        }
    }
    let roundings = 16 * (order.max(1).ilog2() as usize + 2);
    let relative = (gamma::<T>(roundings) + gamma::<f64>(16)) * norm / gap;
    let largest = x.map_axis(ndarray::Axis(0), |column| {
        column.fold(0.0, |most, x| x.norm().max(most))
    });
    let bounds = Array2::from_shape_fn(x.dim(), |(_, column)| relative * largest[column]);
    Expected::new(x, bounds)
}
