//! Products and sums. For a sparse matrix times a dense one, give [`gemm`] a dense copy.

use std::collections::BTreeSet;

use ndarray::{Array2, AsArray, Axis, Ix1, Ix2};

use super::Entries;
use crate::{Expected, Scalar, gemm};

type Positions = Vec<(usize, usize)>;

fn pick(dense: &Expected<Ix2>, positions: &[(usize, usize)]) -> Expected<Ix1> {
    let (values, bounds) = (dense.values(), dense.bounds());
    let picked = positions.iter().map(|&at| values[at]).collect();
    Expected::new(picked, positions.iter().map(|&at| bounds[at]).collect())
}

/// `alpha * a * x + beta * y`.
///
/// # Panics
/// If the shapes do not agree.
pub fn spmv<'x, 'y, In: Scalar, Out: Scalar>(
    alpha: impl Scalar,
    a: &Entries<In>,
    x: impl AsArray<'x, In>,
    beta: impl Scalar,
    y: impl AsArray<'y, Out>,
) -> Expected<Ix1> {
    let (x, y) = (x.into().insert_axis(Axis(1)), y.into().insert_axis(Axis(1)));
    let rows: Positions = (0..y.len()).map(|row| (row, 0)).collect();
    pick(&gemm(alpha, &a.to_dense(), x, beta, y), &rows)
}

/// `alpha * a * b + beta * c` at the entries of `c`.
///
/// # Panics
/// If the shapes do not agree.
pub fn sddmm<'a, 'b, In: Scalar, Out: Scalar>(
    alpha: impl Scalar,
    a: impl AsArray<'a, In, Ix2>,
    b: impl AsArray<'b, In, Ix2>,
    beta: impl Scalar,
    c: &Entries<Out>,
) -> Expected<Ix1> {
    pick(&gemm(alpha, a, b, beta, &c.to_dense()), &c.positions())
}

/// The positions at which entries of `a` and `b` meet, and `alpha * a * b` there.
///
/// # Panics
/// If the shapes do not agree.
pub fn spgemm<T: Scalar>(alpha: T, a: &Entries<T>, b: &Entries<T>) -> (Positions, Expected<Ix1>) {
    let zeros = Array2::<T>::default([a.shape[0], b.shape[1]]);
    let dense = gemm(alpha, &a.to_dense(), &b.to_dense(), 0.0, &zeros);
    let meetings = |(row, inner, _)| b.row(inner).map(move |(column, _)| (row, column));
    let positions = Vec::from_iter(a.triplets().flat_map(meetings).collect::<BTreeSet<_>>());
    let values = pick(&dense, &positions);
    (positions, values)
}

/// The positions at which `a` or `b` has an entry, and `alpha * a + beta * b` there.
///
/// # Panics
/// If the shapes differ.
pub fn spgeam<T: Scalar>(
    alpha: T,
    a: &Entries<T>,
    beta: T,
    b: &Entries<T>,
) -> (Positions, Expected<Ix1>) {
    assert_eq!(a.shape, b.shape, "spgeam: the shapes differ");
    let positions = Entries::new(a.shape, a.triplets().chain(b.triplets())).positions();
    let column = |matrix: &Entries<T>| {
        let dense = matrix.to_dense();
        Array2::from_shape_fn([positions.len(), 1], |(at, _)| dense[positions[at]])
    };
    let one = Array2::from_elem([1, 1], T::narrow(1.0));
    let rows: Positions = (0..positions.len()).map(|row| (row, 0)).collect();
    let values = pick(&gemm(alpha, &column(a), &one, beta, &column(b)), &rows);
    (positions, values)
}
