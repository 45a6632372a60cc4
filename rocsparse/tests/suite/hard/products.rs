//! Products, sums and the routines on vectors.

use hip::{Complex32 as C32, Complex64 as C64, Matrix, Order, f16};
use ndarray::Array2;
use rocm_reference::Scalar;
use rocm_reference::hard::Values;
use rocsparse::format::{Coo, Csc, Ell, Format};
use rocsparse::{CsrMatrix, Number, Operation, Real, Sparse, SparseMatrix, SparseVector, Value};
use testkit::{Outcome, Test, numpy};

use super::{Scipy, each};
use crate::support::{instances, open};

pub(super) fn tests() -> Vec<Test> {
    instances! { "hard":
        spmv: <f16> <f32> <C64>;
        spmm: <f16> <f32> <C64>;
        block_spmm: <f32> <C64>;
        long_rows: <f64>;
        sddmm: <f16> <f64> <C32>;
        spgemm: <f64> <C32>;
        spgeam: <f32> <C64>;
        vectors: <f16> <f64> <C32>;
        rotations: <f32>;
    }
}

trait Tested: Value<Factor: Scalar> + Scalar {}

impl<T: Value<Factor: Scalar> + Scalar> Tested for T {}

/// Judges `got` as `alpha * exact + beta * old`, given the sum of the magnitudes of its `terms`. A
/// partial sum may overflow, and as in the BLAS a zero factor may hide NaN.
const JUDGE: &str = "
    want = alpha * exact + (beta * old if beta else 0)
    size = abs(alpha) * size + (abs(beta * old) if beta else 0)
    if not alpha: want = np.where(np.isfinite(got), beta * old if beta else 0, want)
    got = np.where(~np.isfinite(got) & np.isfinite(size) & (2 * size > largest), want, got)
    close(got, want, 4 * (terms + 2) * (u * size + smallest))";

/// The families of two operands, and the two factors.
type Case = (Values, Values, [f64; 2]);

/// Each family on either side, and then zero factors.
fn cases() -> impl Iterator<Item = Case> + Clone {
    let plain = Values::Ordinary;
    let sides =
        Values::all().flat_map(move |it| [(it, plain, [0.75, 0.0]), (plain, it, [-1.0, 0.5])]);
    let zeros = [[0.0, 0.0], [0.0, 1.0], [0.0, 0.5], [1.0, 0.0]];
    sides.chain(zeros.map(|factors| (plain, Values::NaN, factors)))
}

/// Its NaN or infinity is the first element, which a kernel's idle threads are apt to read.
fn dense<T: Scalar>(values: Values, [rows, columns]: [usize; 2]) -> Array2<T> {
    values.array((rows, columns), (rows * columns).div_ceil(2) as u64)
}

/// Row 1 is full, rows 2, 3 and column 4 are empty but for that, and the others have a few entries.
fn matrix<T: Tested>(
    sparse: &Sparse,
    values: Values,
    shape: [usize; 2],
) -> hip::Result<CsrMatrix<T>> {
    let is_stored = |i: usize, j: usize| {
        i == 1 || i / 2 != 1 && j != 4 && (j < 70 && (3 * i + j).is_multiple_of(11) && i + j > 0)
    };
    let places = ndarray::indices(shape).into_iter();
    let places = Vec::from_iter(places.filter(|&(i, j)| is_stored(i, j)));
    let values = values.array::<T, _>(places.len(), 0);
    let triplets = places.iter().zip(values).map(|(&(i, j), x)| (i, j, x));
    CsrMatrix::from_triplets(sparse.stream(), shape, triplets)
}

/// SpMV if there is one column, and otherwise SpMM.
fn check_product<F: Format, T: Tested>(
    sparse: &Sparse,
    a: &SparseMatrix<F, T>,
    (operation, columns, order): (Operation, usize, Order),
    (_, values, factors): Case,
) -> Outcome {
    let (stream, [alpha, beta]) = (sparse.stream(), factors.map(T::Factor::narrow));
    let (mut shape, is_plain) = (a.shape(), operation == Operation::Plain);
    shape.rotate_left(usize::from(!is_plain));
    let b = dense::<T>(values, [shape[1], columns]);
    let old = dense::<T::Factor>(Values::Ordinary, [shape[0], columns]);
    let from = Matrix::upload(stream, &b)?.to_dense(stream, order)?;
    let mut to = Matrix::upload(stream, &old)?.to_dense(stream, order)?;
    if columns == 1 {
        let plan = sparse.plan_spmv(operation, a)?;
        plan.run(alpha, a, from.column(0)?, beta, to.column_mut(0)?)?;
    } else {
        let plan = sparse.plan_spmm(operation, a, &from, &to)?;
        plan.run(alpha, a, &from, beta, &mut to)?;
    }
    let (got, a) = (to.download(stream)?, Scipy::of(stream, a)?);
    numpy!(got, a, b, old, alpha = factors[0], beta = factors[1], is_plain; format!("
    a = a if is_plain else a.conj().T
    exact, size, terms = a @ b, abs(a) @ abs(b), len(b){JUDGE}"))
}

/// Takes each case through the unblocked formats. They take turns with the ways of reading them.
fn in_each_format<T: Tested>(widths: [usize; 2]) -> Outcome {
    let (stream, sparse) = open()?;
    let all = (0..4).flat_map(|format| cases().enumerate().map(move |it| (format, it)));
    each(all, |(format, (turn, case))| {
        let a = matrix::<T>(&sparse, case.0, [34, 66])?;
        // Values that could spread from B are taken every way.
        let spreads = !Values::FINITE.contains(&case.1) && case.2[0] < 0.0 && widths[0] > 1;
        (0..8)
            .filter(|way| spreads || *way == (turn / 2 + format + 4 * turn) % 8)
            .try_for_each(|way| {
                let how = (
                    [Operation::Plain, Operation::Adjoint][way / 4],
                    widths[way / 2 % 2],
                    [Order::RowMajor, Order::ColumnMajor][way % 2],
                );
                let checked = match format {
                    0 => check_product(&sparse, &a, how, case),
                    1 => check_product(&sparse, &a.convert::<Csc, _>(&stream)?, how, case),
                    2 => check_product(&sparse, &a.convert::<Coo, _>(&stream)?, how, case),
                    _ if how.1 > 1 => Ok(()),
                    _ => check_product(&sparse, &a.convert::<Ell, _>(&stream)?, how, case),
                };
                checked.map_err(|failure| format!("{how:?}: {failure:?}").into())
            })
    })
}

fn spmv<T: Tested>() -> Outcome {
    in_each_format::<T>([1, 1])
}

/// rocSPARSE has other kernels past 32 columns.
fn spmm<T: Tested>() -> Outcome {
    in_each_format::<T>([3, 33])
}

fn block_spmm<T: Tested>() -> Outcome {
    let (stream, sparse) = open()?;
    let sides = [1, 2, 3, 4, 5, 8, 17, 33];
    let spread = sides.map(|side| (side, (Values::Ordinary, Values::Masked, [1.0, 0.5])));
    let all = sides.into_iter().cycle().zip(cases()).chain(spread);
    each(all, |(side, case)| {
        let a = matrix::<T>(
            &sparse,
            case.0,
            [side * (2 + 8 / side), side * (2 + 14 / side)],
        )?;
        let a = a.to_blocks(&stream, side)?;
        [
            (1, Order::RowMajor),
            (3, Order::RowMajor),
            (3, Order::ColumnMajor),
        ]
        .into_iter()
        .try_for_each(|(columns, order)| {
            check_product(&sparse, &a, (Operation::Plain, columns, order), case)
        })
    })
}

/// The adaptive SpMV shares a row of over 3,072 entries between blocks.
fn long_rows<T: Tested>() -> Outcome {
    let (_, sparse) = open()?;
    let lengths = [129, 258, 1025, 7001];
    let all = lengths.map(|len| [0.0, 0.5].map(|beta| [1, 2].map(|columns| (len, beta, columns))));
    each(
        all.into_iter().flatten().flatten(),
        |(len, beta, columns)| {
            let a = matrix::<T>(&sparse, Values::LargeMean, [5, len])?;
            let case = (Values::LargeMean, Values::Ordinary, [2.0, beta]);
            check_product(
                &sparse,
                &a,
                (Operation::Plain, columns, Order::RowMajor),
                case,
            )
        },
    )
}

fn sddmm<T: Tested>() -> Outcome {
    let (stream, sparse) = open()?;
    let depths = [1, 2, 3, 5, 9, 33, 66].into_iter().cycle();
    each(depths.zip(cases()), |(depth, (left, right, factors))| {
        let (a, b) = (dense::<T>(left, [9, depth]), dense::<T>(right, [depth, 34]));
        let mut c = matrix::<T::Factor>(&sparse, Values::Ordinary, [9, 34])?;
        let (old, [alpha, beta]) = (Scipy::of(&stream, &c)?, factors.map(T::Factor::narrow));
        let (x, y) = (Matrix::upload(&stream, &a)?, Matrix::upload(&stream, &b)?);
        (sparse.plan_sddmm(&x, &y, &c)?).run(alpha, &x, &y, beta, &mut c)?;
        numpy!(got = stream.download(c.values())?, a, b, old, alpha = factors[0], beta = factors[1]; format!("
    at, old = old.tocoo().coords, old.data
    exact, size, terms = (a @ b)[at], (abs(a) @ abs(b))[at], len(b){JUDGE}"))
    })
}

/// rocSPARSE has a kernel for each length of a product's row, by powers of two.
fn spgemm<T: Tested + Number>() -> Outcome {
    let (stream, sparse) = open()?;
    let lengths = [12, 17, 33, 66, 258, 514, 31].into_iter().cycle();
    let long = (4100, (Values::Ordinary, Values::NaN, [1.0, 0.0]));
    each(
        lengths.zip(cases()).chain([long]),
        |(len, (left, right, [alpha, _]))| {
            let (a, b) = (
                matrix::<T>(&sparse, left, [6, 12])?,
                matrix::<T>(&sparse, right, [12, len])?,
            );
            let c = sparse.spgemm(T::narrow(alpha), &a, &b)?;
            let [got, a, b] = [c, a, b].map(|it| Scipy::of(&stream, &it));
            numpy!(got = got?, a = a?, b = b?, alpha; format!("
    at, got, beta = got.tocoo().coords, got.data, 0
    exact, size, terms = (a @ b).toarray()[at], (abs(a) @ abs(b)).toarray()[at], 12
    a.data[:], b.data[:] = 1, 1
    assert np.array_equal(at, (a @ b).toarray().nonzero()){JUDGE}"))
        },
    )
}

fn spgeam<T: Tested + Number>() -> Outcome {
    let (stream, sparse) = open()?;
    let lengths = [12, 33, 66, 129, 258].into_iter().cycle();
    each(
        lengths.zip(cases()),
        |(len, (left, right, [alpha, beta]))| {
            let a = matrix::<T>(&sparse, left, [6, len])?;
            let b = matrix::<T>(&sparse, right, [len, 6])?.transpose(&stream)?;
            let c = sparse.spgeam(T::narrow(alpha), &a, T::narrow(beta), &b)?;
            let [got, a, b] = [c, a, b].map(|it| Scipy::of(&stream, &it));
            numpy!(got = got?, a = a?, b = b?, alpha, beta; format!("
    at, got, terms = got.tocoo().coords, got.data, 1
    exact, old = a.toarray()[at], b.toarray()[at]
    if not beta: exact = np.where(np.isfinite(got), exact, exact + 0 * old)
    size, a.data[:], b.data[:] = abs(exact), 1, 1
    assert np.array_equal(at, (a + b).toarray().nonzero()){JUDGE}"))
        },
    )
}

/// The values of a sparse and a dense vector, and those vectors.
type Pair<T> = ([Vec<T>; 2], SparseVector<T>, hip::Buffer<T>);

/// The sparse one has `len` entries, at the odd places.
fn pair<T: Tested>(
    sparse: &Sparse,
    len: usize,
    [left, right]: [Values; 2],
) -> hip::Result<Pair<T>> {
    let (x, y) = (
        left.array(len, 1).to_vec(),
        right.array(2 * len, 1).to_vec(),
    );
    let pairs = (1..).step_by(2).zip(x.clone());
    let own = SparseVector::from_pairs(sparse.stream(), 2 * len, pairs)?;
    sparse.stream().upload(&y).map(|dense| ([x, y], own, dense))
}

fn vectors<T: Tested>() -> Outcome {
    let (stream, sparse) = open()?;
    let lengths = [31, 33, 66, 129, 258].into_iter().cycle();
    each(lengths.zip(cases()), |(len, (left, right, factors))| {
        let ([x, old], mut own, mut y) = pair::<T>(&sparse, len, [left, right])?;
        let got = [sparse.dot(&own, &y)?, sparse.dotc(&own, &y)?];
        numpy!(got, x, y = old; format!("
    alpha, beta, y, terms = 1, 0, y[1::2], len(x)
    exact, size = np.array([x @ y, x.conj() @ y]), abs(x) @ abs(y){JUDGE}"))?;
        let [alpha, beta] = factors.map(T::Factor::narrow);
        sparse.axpby(alpha, &own, beta, &mut y)?;
        numpy!(got = stream.download(&y)?, x, old, alpha = factors[0], beta = factors[1]; format!("
    exact = np.insert(x, range(len(x)), 0)
    size, terms = abs(exact), 0{JUDGE}"))?;
        stream.upload_into(&old, &mut y)?;
        sparse.scatter(&own, &mut y)?;
        stream.fill(own.values_mut(), T::default())?;
        sparse.gather(&y, &mut own)?;
        numpy!(y = stream.download(&y)?, back = stream.download(own.values())?, x, old; "
            old[1::2] = x
            assert np.array_equal(np.r_[y, back], np.r_[old, x], equal_nan=True)")
    })
}

fn rotations<T: Tested + Real>() -> Outcome {
    let (stream, sparse) = open()?;
    each(cases().take(24), |(left, right, _)| {
        let ([x, y], mut own, mut dense) = pair::<T>(&sparse, 66, [left, right])?;
        let [alpha, beta] = [0.625, 0.75].map(T::narrow);
        sparse.rot(alpha, beta, &mut own, &mut dense)?;
        let (first, second) = (stream.download(own.values())?, stream.download(&dense)?);
        numpy!(first, second, x, y, alpha = 0.625f64, beta = 0.75f64; format!("
    got, exact, old = np.r_[first, second[1::2]], np.r_[x, y[1::2]], np.r_[y[1::2], -x]
    size, terms = abs(exact), 0{JUDGE}"))
    })
}
