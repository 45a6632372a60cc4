//! What the tests share.

use hip::{Buffer, Device, Element, Matrix, Order, Result, Stream};
use ndarray::Array2;
use proptest::prelude::*;
use rocm_reference::Scalar;
use rocm_reference::sparse::Entries;
use rocsparse::format::Unblocked;
use rocsparse::{CsrMatrix, Index, Operation, Sparse, SparseMatrix, Value};
use testkit::{Outcome, Test};

pub(crate) const OPERATIONS: [Operation; 3] =
    [Operation::Plain, Operation::Transpose, Operation::Adjoint];

/// Lists instances of generic tests, named after their types.
macro_rules! instances {
    ($module:literal: $($test:ident: $(<$($type:ident),+>)+;)*) => {
        vec![$($($crate::support::instance($module, stringify!($test), &[$(stringify!($type)),+], $test::<$($type),+>)),+),*]
    };
}
pub(crate) use instances;

pub(crate) fn instance(module: &str, test: &str, types: &[&str], body: fn() -> Outcome) -> Test {
    Test::new(
        format!("{module}::{test}_{}", types.join("_").to_lowercase()),
        body,
    )
}

pub(crate) fn open() -> Result<(Stream, Sparse)> {
    let stream = Device::best()?.new_stream()?;
    Ok((stream.clone(), Sparse::new(&stream)?))
}

/// A size and seed of a test's operands. Sizes include 0, primes, and both sides of a wave's size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub sizes: [usize; 3],
    pub density: f64,
    pub seed: u64,
}

impl Case {
    pub(crate) fn entries<T: Scalar>(self, rows: usize, columns: usize) -> Entries<T> {
        Entries::sample(
            [self.sizes[rows], self.sizes[columns]],
            self.density,
            self.seed ^ rows as u64,
        )
    }

    /// Alpha and beta. Beta is sometimes zero.
    pub(crate) fn factors<T: Scalar>(self) -> [T; 2] {
        let pair = rocm_reference::sample::vector::<T>(2, self.seed);
        [
            pair[0],
            if self.seed.is_multiple_of(4) {
                T::default()
            } else {
                pair[1]
            },
        ]
    }

    /// An order of its own for each operand.
    pub(crate) fn order(self, operand: u32) -> Order {
        [Order::RowMajor, Order::ColumnMajor][(self.seed >> (2 + operand)) as usize % 2]
    }
}

/// Checks the degenerate cases, and then seeded ones. An emulator gets smaller sizes, and the
/// degenerate cases for `f32` and `f64` alone.
pub(crate) fn for_cases<T: Scalar>(count: u32, mut test: impl FnMut(Case) -> Outcome) -> Outcome {
    let is_brief = testkit::under_runner() && (T::IS_COMPLEX || size_of::<T>() == 2);
    for (sizes, density, seed) in [
        ([0, 3, 2], 1.0, 1),
        ([3, 0, 2], 1.0, 5),
        ([3, 2, 0], 1.0, 9),
        ([5, 3, 2], 0.0, 13),
        ([1, 1, 1], 1.0, 2),
        ([13, 7, 3], 0.2, 6),
    ]
    .into_iter()
    .skip(if is_brief { 5 } else { 0 })
    {
        let case = Case {
            sizes,
            density,
            seed,
        };
        test(case).map_err(|failure| format!("{case:?}: {failure:?}"))?;
    }
    let sizes = &[1, 2, 3, 5, 8, 17, 31, 33, 67][..if testkit::under_runner() { 6 } else { 9 }];
    let size = || prop::sample::select(sizes);
    let density = prop::sample::select(vec![0.03, 0.2, 0.9]);
    let cases = ([size(), size(), size()], density, any::<u64>());
    testkit::property(count, cases, |(sizes, density, seed)| {
        test(Case {
            sizes,
            density,
            seed,
        })
    })
}

pub(crate) fn upload<F: Unblocked, T: Value + Scalar, I: Index>(
    stream: &Stream,
    entries: &Entries<T>,
) -> Result<SparseMatrix<F, T, I>> {
    SparseMatrix::<F, T, I>::from_triplets(stream, entries.shape(), entries.triplets())
}

/// The entries of a dense matrix that are not zero.
pub(crate) fn csr<const N: usize>(stream: &Stream, rows: &[[f64; N]]) -> Result<CsrMatrix<f64>> {
    CsrMatrix::from_dense(
        stream,
        &Matrix::from_slice(stream, [rows.len(), N], rows.as_flattened())?,
    )
}

/// A matrix in `order`, with an unused row and column, so that its leading dimension is larger.
pub(crate) fn padded<T: Element>(
    stream: &Stream,
    values: &Array2<T>,
    order: Order,
) -> Result<Matrix<T>> {
    let (rows, columns) = values.dim();
    let whole = Matrix::zeros_with_order(stream, [rows + 1, columns + 1], order)?;
    let mut matrix = whole.narrow(0, ..rows)?.narrow(1, ..columns)?;
    stream.upload_into(&Vec::from_iter(values.iter().copied()), &mut matrix)?;
    Ok(matrix)
}

pub(crate) fn vector<T: Element + Scalar>(
    stream: &Stream,
    len: usize,
    seed: u64,
) -> Result<(Vec<T>, Buffer<T>)> {
    let values = rocm_reference::sample::vector(len, seed).to_vec();
    stream.upload(&values).map(|buffer| (values, buffer))
}

pub(crate) fn apply<T: Scalar>(operation: Operation, entries: &Entries<T>) -> Entries<T> {
    match operation {
        Operation::Plain => entries.clone(),
        Operation::Transpose => entries.transpose(),
        Operation::Adjoint => entries.adjoint(),
    }
}
