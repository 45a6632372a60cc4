//! Symmetric, Hermitian, triangular and band matrices, and how BLAS stores them.

use ndarray::{Array, Array1, Array2, AsArray, Dimension, Ix2};

use crate::{Expected, Scalar};

/// One half of a matrix, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and above the diagonal.
    Upper,
    /// On and below it.
    Lower,
}

impl Triangle {
    /// Whether the element at this row and column belongs to it.
    pub fn contains(self, (row, column): (usize, usize)) -> bool {
        match self {
            Self::Upper => row <= column,
            Self::Lower => row >= column,
        }
    }
}

/// The complex conjugate of each element.
pub fn conjugate<'a, T: Scalar, D: Dimension>(a: impl AsArray<'a, T, D>) -> Array<T, D> {
    a.into().mapv(|x| T::narrow(x.widen().conj()))
}

/// The symmetric matrix that one triangle of `a` gives.
///
/// # Panics
/// If `a` is not square.
pub fn symmetric<'a, T: Scalar>(a: impl AsArray<'a, T, Ix2>, half: Triangle) -> Array2<T> {
    let a = a.into();
    Array2::from_shape_fn(a.dim(), |(i, j)| {
        a[if half.contains((i, j)) {
            (i, j)
        } else {
            (j, i)
        }]
    })
}

/// The Hermitian matrix that one triangle of `a` gives, with the real part of its diagonal.
///
/// # Panics
/// If `a` is not square.
pub fn hermitian<'a, T: Scalar>(a: impl AsArray<'a, T, Ix2>, half: Triangle) -> Array2<T> {
    let a = a.into();
    Array2::from_shape_fn(a.dim(), |(i, j)| match half.contains((i, j)) {
        _ if i == j => T::narrow(a[(i, i)].widen().re),
        true => a[(i, j)],
        false => T::narrow(a[(j, i)].widen().conj()),
    })
}

/// One triangle of `a` and zeros, with ones on the diagonal if it is `unit`.
pub fn triangular<'a, T: Scalar>(
    a: impl AsArray<'a, T, Ix2>,
    half: Triangle,
    unit: bool,
) -> Array2<T> {
    let a = a.into();
    Array2::from_shape_fn(a.dim(), |(i, j)| match half.contains((i, j)) {
        _ if unit && i == j => T::narrow(1.0),
        true => a[(i, j)],
        false => T::default(),
    })
}

/// The matrix of `rows` rows whose diagonals are in `storage`, the last `below` of them under the
/// main one.
///
/// # Panics
/// If that leaves no main diagonal.
pub fn banded<'a, T: Scalar>(
    storage: impl AsArray<'a, T, Ix2>,
    rows: usize,
    below: usize,
) -> Array2<T> {
    let storage = storage.into();
    assert!(below < storage.nrows(), "the band has no main diagonal");
    let above = storage.nrows() - 1 - below;
    Array2::from_shape_fn((rows, storage.ncols()), |(i, j)| {
        let stored = (above + i)
            .checked_sub(j)
            .and_then(|row| storage.get((row, j)));
        stored.copied().unwrap_or_default()
    })
}

/// The diagonals of `a` from `above` over the main one to `below` under it, as LAPACK stores
/// them, with `filler` in the unused corners.
pub fn band_storage<'a, T: Scalar>(
    a: impl AsArray<'a, T, Ix2>,
    below: usize,
    above: usize,
    filler: T,
) -> Array2<T> {
    let a = a.into();
    Array2::from_shape_fn((below + above + 1, a.ncols()), |(row, j)| {
        let element = (row + j).checked_sub(above).and_then(|i| a.get((i, j)));
        element.copied().unwrap_or(filler)
    })
}

/// One triangle of `a`, column by column.
pub fn packed_storage<'a, T: Scalar>(a: impl AsArray<'a, T, Ix2>, half: Triangle) -> Array1<T> {
    let transposed = a.into().reversed_axes();
    let inside = transposed
        .indexed_iter()
        .filter(|((j, i), _)| half.contains((*i, *j)));
    inside.map(|(_, &x)| x).collect()
}

/// Expects `updated` within one triangle, and exactly `old` outside it.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn within<'a, T: Scalar>(
    updated: &Expected<Ix2>,
    half: Triangle,
    old: impl AsArray<'a, T, Ix2>,
) -> Expected<Ix2> {
    let (old, mut values, mut bounds) = (
        old.into(),
        updated.values().to_owned(),
        updated.bounds().to_owned(),
    );
    assert_eq!(old.dim(), values.dim(), "within: the shapes differ");
    for (at, old) in old.indexed_iter().filter(|(at, _)| !half.contains(*at)) {
        (values[at], bounds[at]) = (old.widen(), 0.0);
    }
    Expected::new(values, bounds)
}
