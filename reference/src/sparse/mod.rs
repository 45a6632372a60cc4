//! Sparse matrices: products, sums, triangular solves and incomplete factorisations.
//!
//! The routines work on dense copies, so keep the matrices small. Sparse results list their
//! entries by row and then by column, as CSR does.

mod product;
mod solve;

use std::collections::BTreeMap;

use ndarray::Array2;
use num_complex::Complex64;

pub use product::{sddmm, spgeam, spgemm, spmv};
pub use solve::{ic0, ilu0, solve_triangular, solve_tridiagonal};

use crate::{Scalar, sample};

/// A sparse matrix on the host. A stored zero counts as an entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Entries<T> {
    shape: [usize; 2],
    entries: BTreeMap<(usize, usize), T>,
}

impl<T: Scalar> Entries<T> {
    /// Collects `(row, column, value)` in any order, and adds up duplicates.
    ///
    /// # Panics
    /// If a triplet is outside the shape.
    pub fn new(shape: [usize; 2], triplets: impl IntoIterator<Item = (usize, usize, T)>) -> Self {
        let mut entries = BTreeMap::new();
        for (row, column, value) in triplets {
            assert!(
                row < shape[0] && column < shape[1],
                "({row}, {column}) is outside {shape:?}"
            );
            let add = |sum: &mut T| *sum = T::narrow(sum.widen() + value.widen());
            entries
                .entry((row, column))
                .and_modify(add)
                .or_insert(value);
        }
        Self { shape, entries }
    }

    /// A seeded matrix in which each element is an entry with the probability `density`.
    pub fn sample(shape: [usize; 2], density: f64, seed: u64) -> Self {
        let chance = sample::matrix::<f64>(shape[0], shape[1], !seed);
        let values = sample::matrix::<T>(shape[0], shape[1], seed);
        let kept = values
            .indexed_iter()
            .filter(|(at, _)| (chance[*at] + 1.0) / 2.0 < density);
        Self::new(
            shape,
            kept.map(|((row, column), &value)| (row, column, value)),
        )
    }

    /// A seeded Hermitian matrix whose positive diagonal is over twice the rest of its row, so
    /// that every solve and factorisation is well conditioned.
    pub fn dominant(order: usize, density: f64, seed: u64) -> Self {
        let (mut diagonal, mut triplets) = (vec![1.0; order], Vec::new());
        for (row, column, value) in Self::sample([order; 2], density, seed).triplets() {
            if column < row {
                triplets.extend([(row, column, value), (column, row, conjugate(value))]);
                diagonal[row] += 2.0 * value.widen().norm();
                diagonal[column] += 2.0 * value.widen().norm();
            }
        }
        triplets.extend((0..order).map(|at| (at, at, T::narrow(diagonal[at]))));
        Self::new([order; 2], triplets)
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// `(row, column, value)` for each entry.
    pub fn triplets(&self) -> impl ExactSizeIterator<Item = (usize, usize, T)> {
        self.entries
            .iter()
            .map(|(&(row, column), &value)| (row, column, value))
    }

    /// `(row, column)` for each entry.
    pub fn positions(&self) -> Vec<(usize, usize)> {
        self.entries.keys().copied().collect()
    }

    /// A dense copy.
    pub fn to_dense(&self) -> Array2<T> {
        Array2::from_shape_fn(self.shape, |at| {
            self.entries.get(&at).copied().unwrap_or_default()
        })
    }

    /// The transpose.
    #[must_use]
    pub fn transpose(&self) -> Self {
        self.mirrored(|value| value)
    }

    /// The conjugate transpose.
    #[must_use]
    pub fn adjoint(&self) -> Self {
        self.mirrored(conjugate)
    }

    fn mirrored(&self, change: fn(T) -> T) -> Self {
        let triplets = self
            .triplets()
            .map(|(row, column, value)| (column, row, change(value)));
        Self::new([self.shape[1], self.shape[0]], triplets)
    }

    /// The entries for whose row and column `keep` is true.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        Self::new(
            self.shape,
            self.triplets().filter(|entry| keep(entry.0, entry.1)),
        )
    }

    /// The columns and values of one row.
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, Complex64)> {
        let entries = self.entries.range((row, 0)..(row + 1, 0));
        entries.map(|(at, value)| (at.1, value.widen()))
    }
}

fn conjugate<T: Scalar>(value: T) -> T {
    T::narrow(value.widen().conj())
}
