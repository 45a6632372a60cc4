//! Products and sums, against the reference.

use hip::{Complex32 as C32, Complex64 as C64, Stream, f16};
use ndarray::Ix1;
use rocm_reference::sparse::{self, Entries};
use rocm_reference::{Expected, Scalar, check_close, gemm, sample};
use rocsparse::format::{Coo, Csc, Csr, Ell, Format, Unblocked};
use rocsparse::{BsrMatrix, CsrMatrix, Index, Number, Operation, Sparse, SparseMatrix, Value};
use testkit::{Outcome, Test};

use crate::support::{Case, OPERATIONS, apply, for_cases, instances, open, padded, upload, vector};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = instances! { "products":
        spmv: <Csr, f32, i32> <Csr, f64, i64> <Csr, C32, i64> <Csr, C64, i32> <Csr, f16, i32>
            <Csc, f64, i32> <Csc, C32, i64> <Coo, f32, i64> <Coo, C64, i32> <Coo, f16, i32>
            <Ell, f64, i32> <Ell, C32, i64>;
        block_spmv: <f32, i32> <C64, i64>;
        spmm: <Csr, f32, i32> <Csr, C64, i64> <Csr, f16, i32> <Csc, C32, i32> <Coo, f64, i64>;
        block_spmm: <f32, i32> <C64, i64>;
        sddmm: <f32, i32> <C64, i64> <f16, i32>;
        spgemm: <f32, i32> <f64, i64> <C64, i32>;
        spgeam: <f64, i32> <C32, i64>;
    };
    tests.extend(testkit::tests![one_long_row_among_empty_ones]);
    tests
}

/// A value type that the reference knows, as it does the type of its sums.
trait Known: Value<Factor: Scalar> + Scalar {}

impl<T: Value<Factor: Scalar> + Scalar> Known for T {}

fn check_spmv<F: Format, T: Known, I: Index>(
    sparse: &Sparse,
    (case, operation): (Case, Operation),
    entries: &Entries<T>,
    a: &SparseMatrix<F, T, I>,
) -> Outcome {
    let (stream, entries, [alpha, beta]) =
        (sparse.stream(), apply(operation, entries), case.factors());
    let plan = sparse.plan_spmv(operation, a)?;
    for seed in [1, 2] {
        let (x, on_device) = vector::<T>(stream, entries.shape()[1], seed)?;
        let (y, mut result) = vector::<T::Factor>(stream, entries.shape()[0], seed + 2)?;
        plan.run(alpha, a, &on_device, beta, &mut result)?;
        check_close(
            &stream.download(&result)?,
            &sparse::spmv(alpha, &entries, &x, beta, &y),
        )
        .map_err(|mismatch| format!("{operation:?}: {mismatch}"))?;
    }
    Ok(())
}

fn check_spmm<F: Format, T: Known, I: Index>(
    sparse: &Sparse,
    (case, operation): (Case, Operation),
    entries: &Entries<T>,
    a: &SparseMatrix<F, T, I>,
) -> Outcome {
    let (stream, dense, [alpha, beta]) = (
        sparse.stream(),
        apply(operation, entries).to_dense(),
        case.factors(),
    );
    let b = sample::matrix::<T>(dense.ncols(), case.sizes[2], 1);
    let c = sample::matrix::<T::Factor>(dense.nrows(), case.sizes[2], 2);
    let operands = || {
        Ok::<_, hip::Error>((
            padded(stream, &b, case.order(0))?,
            padded(stream, &c, case.order(1))?,
        ))
    };
    let (like, (on_device, mut result)) = (operands()?, operands()?);
    let plan = sparse.plan_spmm(operation, a, &like.0, &like.1)?;
    drop(like);
    plan.run(alpha, a, &on_device, beta, &mut result)?;
    let expected = gemm(alpha, &dense, &b, beta, &c);
    Ok(check_close(&result.download(stream)?, &expected)
        .map_err(|mismatch| format!("{operation:?}: {mismatch}"))?)
}

type Check<F, T, I> =
    fn(&Sparse, (Case, Operation), &Entries<T>, &SparseMatrix<F, T, I>) -> Outcome;

fn each_operation<F: Unblocked, T: Known, I: Index>(count: u32, check: Check<F, T, I>) -> Outcome {
    let (stream, sparse) = open()?;
    let mut operations = OPERATIONS.into_iter().cycle();
    for_cases::<T>(count, |case| {
        let entries = case.entries(0, 1);
        let a = upload(&stream, &entries)?;
        let turns = if testkit::under_runner() {
            1
        } else {
            OPERATIONS.len()
        };
        operations
            .by_ref()
            .take(turns)
            .try_for_each(|operation| check(&sparse, (case, operation), &entries, &a))
    })
}

fn each_block_size<T: Known, I: Index>(check: Check<rocsparse::format::Bsr, T, I>) -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(12, |case| {
        let side = 1 + case.seed as usize % 5;
        let entries = case.entries::<T>(0, 1);
        let shape = entries.shape().map(|length| length.next_multiple_of(side));
        let a = BsrMatrix::from_triplets(&stream, shape, side, entries.triplets())?;
        check(
            &sparse,
            (case, Operation::Plain),
            &Entries::new(shape, entries.triplets()),
            &a,
        )
    })
}

fn spmv<F: Unblocked, T: Known, I: Index>() -> Outcome {
    each_operation::<F, T, I>(16, check_spmv)
}

fn spmm<F: Unblocked, T: Known, I: Index>() -> Outcome {
    each_operation::<F, T, I>(10, check_spmm)
}

fn block_spmv<T: Known, I: Index>() -> Outcome {
    each_block_size::<T, I>(check_spmv)
}

fn block_spmm<T: Known, I: Index>() -> Outcome {
    each_block_size::<T, I>(check_spmm)
}

/// Such a row is shared between blocks, which meet through flags in the plan.
fn one_long_row_among_empty_ones() -> Outcome {
    let (stream, sparse) = open()?;
    let entries = Entries::<f64>::sample([5, 4099], 0.9, 1).filter(|row, _| row == 2);
    let case = Case {
        sizes: [0; 3],
        density: 0.0,
        seed: 1,
    };
    check_spmv(
        &sparse,
        (case, Operation::Plain),
        &entries,
        &upload::<Csr, _, i32>(&stream, &entries)?,
    )
}

fn sddmm<T: Known, I: Index>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(16, |case| {
        let ([m, k, n], [alpha, beta]) = (case.sizes, case.factors());
        let (a, b, entries) = (
            sample::matrix::<T>(m, k, 1),
            sample::matrix::<T>(k, n, 2),
            case.entries(0, 2),
        );
        let (left, right) = (
            padded(&stream, &a, case.order(0))?,
            padded(&stream, &b, case.order(1))?,
        );
        let mut c: CsrMatrix<T::Factor, I> = upload(&stream, &entries)?;
        let plan = sparse.plan_sddmm(&left, &right, &c.duplicate(&stream)?)?;
        plan.run(alpha, &left, &right, beta, &mut c)?;
        Ok(check_close(
            &stream.download(c.values())?,
            &sparse::sddmm(alpha, &a, &b, beta, &entries),
        )?)
    })
}

/// Checks a result's entries, and that its structure would pass validation.
fn check_result<T: Number + Scalar, I: Index>(
    stream: &Stream,
    c: &CsrMatrix<T, I>,
    (positions, values): (Vec<(usize, usize)>, Expected<Ix1>),
) -> Outcome {
    let (offsets, columns) = (c.structure().row_offsets(), c.structure().column_indices());
    let triplets = CsrMatrix::from_arrays(stream, c.shape(), offsets, columns, c.values())?
        .to_triplets(stream)?;
    let (found, sums): (Vec<_>, Vec<_>) = triplets
        .into_iter()
        .map(|(i, j, value)| ((i, j), value))
        .unzip();
    assert_eq!(found, positions);
    Ok(check_close(&sums, &values)?)
}

fn spgemm<T: Number + Scalar, I: Index>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(12, |case| {
        let (a, b, [alpha, _]) = (case.entries::<T>(0, 1), case.entries(1, 2), case.factors());
        let c = sparse.spgemm::<T, I>(alpha, &upload(&stream, &a)?, &upload(&stream, &b)?)?;
        assert_eq!(c.shape(), [case.sizes[0], case.sizes[2]]);
        check_result(&stream, &c, sparse::spgemm(alpha, &a, &b))
    })?;
    let (one, apart) = (
        T::narrow(1.0),
        Entries::new([2, 2], [(0, 1, T::narrow(1.0))]),
    );
    let a = upload::<Csr, T, I>(&stream, &apart)?;
    check_result(
        &stream,
        &sparse.spgemm(one, &a, &a)?,
        sparse::spgemm(one, &apart, &apart),
    )
}

fn spgeam<T: Number + Scalar, I: Index>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(24, |case| {
        let (a, [alpha, beta]) = (case.entries::<T>(0, 1), case.factors());
        let b = Entries::sample(a.shape(), 0.4, 7);
        let c = sparse.spgeam::<T, I>(alpha, &upload(&stream, &a)?, beta, &upload(&stream, &b)?)?;
        check_result(&stream, &c, sparse::spgeam(alpha, &a, beta, &b))
    })
}
