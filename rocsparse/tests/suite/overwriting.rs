//! With a beta of zero, NaN in an output does not reach the result.

use hip::{ErrorKind, Matrix, Order};
use rocsparse::format::{Coo, Csc, Csr, Ell, Format, Unblocked};
use rocsparse::{BsrMatrix, CsrMatrix, Operation, Sparse, SparseMatrix, SparseVector};
use testkit::{Outcome, Test, assert_error};

use crate::support::{instances, open};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = instances! { "overwriting":
        spmv: <Csr> <Csc> <Coo> <Ell>;
        spmm: <Csr> <Csc> <Coo>;
    };
    tests.extend(testkit::tests![block_spmv, block_spmm, sddmm, axpby]);
    tests
}

/// rocSPARSE has kernels of their own for these sides of a block.
const SIDES: [usize; 10] = [1, 2, 3, 4, 5, 8, 16, 17, 32, 33];

type Check<F> = fn(&Sparse, Operation, &SparseMatrix<F, f64>, &[f64]) -> Outcome;

/// A diagonal of `2 * side` whose second half is empty, and its entries.
fn diagonal(side: usize, value: f64) -> (Vec<f64>, Vec<(usize, usize, f64)>) {
    let entries = (0..side).filter(|_| value != 0.0).map(|at| (at, at, value));
    let dense = [vec![value; side], vec![0.0; side]].concat();
    (dense, entries.collect())
}

fn check_spmv<F: Format>(
    sparse: &Sparse,
    operation: Operation,
    a: &SparseMatrix<F, f64>,
    diagonal: &[f64],
) -> Outcome {
    let (stream, n) = (sparse.stream(), diagonal.len());
    let x = stream.upload(&vec![1.0; n])?;
    let mut y = stream.upload(&vec![f64::NAN; n])?;
    let plan = sparse.plan_spmv(operation, a)?;
    plan.run(1.0, a, &x, 0.0, &mut y)?;
    assert_eq!(stream.download(&y)?, diagonal, "{operation:?}");
    Ok(())
}

fn check_spmm<F: Format>(
    sparse: &Sparse,
    operation: Operation,
    a: &SparseMatrix<F, f64>,
    diagonal: &[f64],
) -> Outcome {
    let (stream, n) = (sparse.stream(), diagonal.len());
    for order in [Order::RowMajor, Order::ColumnMajor] {
        let full = |value| {
            let mut matrix = Matrix::zeros_with_order(stream, [n, 2], order)?;
            stream.fill(&mut matrix, value).map(|()| matrix)
        };
        let (b, mut c) = (full(1.0)?, full(f64::NAN)?);
        let plan = sparse.plan_spmm(operation, a, &b, &c)?;
        plan.run(1.0, a, &b, 0.0, &mut c)?;
        let expected = match order {
            Order::RowMajor => diagonal.iter().flat_map(|&it| [it; 2]).collect(),
            Order::ColumnMajor => diagonal.repeat(2),
        };
        let found = stream.download(c.as_slice(order)?)?;
        assert_eq!(found, expected, "{operation:?}, {order:?}");
    }
    Ok(())
}

fn unblocked<F: Unblocked>(check: Check<F>) -> Outcome {
    let (stream, sparse) = open()?;
    for value in [3.0, 0.0] {
        let (dense, entries) = diagonal(2, value);
        let a = SparseMatrix::<F, f64>::from_triplets(&stream, [4, 4], entries)?;
        check(&sparse, Operation::Plain, &a, &dense)?;
        check(&sparse, Operation::Transpose, &a, &dense)?;
    }
    Ok(())
}

fn blocked(check: Check<rocsparse::format::Bsr>) -> Outcome {
    let (stream, sparse) = open()?;
    for (side, value) in SIDES.map(|side| (side, 3.0)).into_iter().chain([(2, 0.0)]) {
        let (dense, entries) = diagonal(side, value);
        let a = BsrMatrix::from_triplets(&stream, [2 * side; 2], side, entries)?;
        check(&sparse, Operation::Plain, &a, &dense)?;
    }
    Ok(())
}

fn spmv<F: Unblocked>() -> Outcome {
    unblocked::<F>(check_spmv)
}

fn spmm<F: Unblocked>() -> Outcome {
    unblocked::<F>(check_spmm)
}

fn block_spmv() -> Outcome {
    blocked(check_spmv)
}

fn block_spmm() -> Outcome {
    blocked(check_spmm)
}

fn sddmm() -> Outcome {
    let (stream, sparse) = open()?;
    let a = Matrix::from_slice(&stream, [2, 2], &[1.0, 2.0, 3.0, 4.0])?;
    let mut c = CsrMatrix::<f64>::from_triplets(&stream, [2, 2], diagonal(2, f64::NAN).1)?;
    let plan = sparse.plan_sddmm(&a, &a, &c)?;
    plan.run(1.0, &a, &a, 0.0, &mut c)?;
    let refused = plan.run(1.0, a.t(), &a, 0.0, &mut c);
    assert_error(refused, ErrorKind::ShapeMismatch, &["ColumnMajor"]);
    assert_eq!(stream.download(c.values())?, [7.0, 22.0]);

    let graph = stream.capture(|| plan.run(2.0, &a, &a, 0.0, &mut c))?;
    stream.fill(c.values_mut(), f64::NAN)?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(c.values())?, [14.0, 44.0]);
    Ok(())
}

fn axpby() -> Outcome {
    let (stream, sparse) = open()?;
    let x = SparseVector::<f64>::from_pairs(&stream, 3, [(1, 2.0)])?;
    let mut y = stream.upload(&[f64::NAN; 3])?;
    sparse.axpby(3.0, &x, 0.0, &mut y)?;
    assert_eq!(stream.download(&y)?, [0.0, 6.0, 0.0]);
    Ok(())
}
