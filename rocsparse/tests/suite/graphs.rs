//! What a graph replays, and what a capture refuses.

use hip::{Buffer, ErrorKind, Matrix, Result, Stream};
use rocsparse::Diagonal::Stored;
use rocsparse::Operation::{Plain, Transpose};
use rocsparse::Triangle::Lower;
use rocsparse::format::{Coo, Csc, Csr, Ell, Unblocked};
use rocsparse::{CsrMatrix, SparseMatrix, SparseVector};
use testkit::{Outcome, Test, assert_error};

use crate::support::{csr, instances, open};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests =
        instances! { "graphs": spmv: <Csr> <Csc> <Coo> <Ell>; spmm: <Csr> <Csc> <Coo>; };
    tests.extend(testkit::tests![
        block_spmv,
        block_spmm,
        sddmm,
        tridiagonal,
        vectors,
        a_graph_owns_its_plan_and_matrix,
        blocking_calls_are_refused,
        factors_are_refused,
    ]);
    tests
}

const A: [[f64; 2]; 2] = [[2.0, 0.0], [1.0, 4.0]];

/// Captures `work`, which must be linear in its input, and replays it on changing inputs. It also
/// runs before and after, outside the graph.
fn replays(
    stream: &Stream,
    expected: [f64; 4],
    mut work: impl FnMut(&Matrix<f64>, &mut Matrix<f64>) -> Result<()>,
) -> Outcome {
    let (mut input, mut output) = (Matrix::zeros(stream, 2, 2)?, Matrix::zeros(stream, 2, 2)?);
    let graph = stream.capture(|| work(&input, &mut output))?;
    for (scale, replayed) in [
        (1.0, false),
        (2.0, true),
        (4.0, true),
        (8.0, false),
        (16.0, true),
    ] {
        stream.upload_into(&[8.0, 4.0, 16.0, 32.0].map(|x| x * scale), &mut input)?;
        stream.fill(&mut output, 0.0)?;
        match replayed {
            true => graph.replay(stream)?,
            false => work(&input, &mut output)?,
        }
        assert_eq!(
            stream.download(&output)?,
            expected.map(|x| x * scale),
            "replayed: {replayed}"
        );
    }
    Ok(())
}

fn square(stream: &Stream) -> Result<Matrix<f64>> {
    Matrix::zeros(stream, 2, 2)
}

fn spmv<F: Unblocked>() -> Outcome {
    let (stream, sparse) = open()?;
    let a: SparseMatrix<F, f64> = csr(&stream, &A)?.convert(&stream)?;
    let (plain, transposed) = (
        sparse.plan_spmv(Plain, &a)?,
        sparse.plan_spmv(Transpose, &a)?,
    );
    replays(&stream, [16.0, 24.0, 64.0, 128.0], |x, y| {
        plain.run(1.0, &a, x.row(0)?, 0.0, y.row_mut(0)?)?;
        transposed.run(1.0, &a, x.row(1)?, 0.0, y.row_mut(1)?)
    })
}

fn block_spmv() -> Outcome {
    let (stream, sparse) = open()?;
    let a = csr(&stream, &A)?.to_blocks(&stream, 2)?;
    let plan = sparse.plan_spmv(Plain, &a)?;
    replays(&stream, [16.0, 24.0, 0.0, 0.0], |x, y| {
        plan.run(1.0, &a, x.row(0)?, 0.0, y.row_mut(0)?)
    })
}

fn spmm<F: Unblocked>() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, like): (SparseMatrix<F, f64>, _) =
        (csr(&stream, &A)?.convert(&stream)?, square(&stream)?);
    let plan = sparse.plan_spmm(Plain, &a, &like, &like)?;
    replays(&stream, [16.0, 8.0, 72.0, 132.0], |b, c| {
        plan.run(1.0, &a, b, 0.0, c)
    })
}

fn block_spmm() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, like) = (csr(&stream, &A)?.to_blocks(&stream, 2)?, square(&stream)?);
    let plan = sparse.plan_spmm(Plain, &a, like.t(), like.t())?;
    replays(&stream, [16.0, 24.0, 32.0, 144.0], |b, c| {
        plan.run(1.0, &a, b.t(), 0.0, c.t_mut())
    })
}

fn sddmm() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, mut c) = (
        Matrix::from_slice(&stream, [2, 2], A.as_flattened())?,
        csr(&stream, &[[0.0, 1.0], [1.0, 0.0]])?,
    );
    let plan = sparse.plan_sddmm(&a, &a, &c)?;
    replays(&stream, [8.0, 72.0, 0.0, 0.0], |b, output| {
        plan.run(1.0, &a, b, 0.0, &mut c)?;
        stream.copy(c.values(), output.row_mut(0)?)
    })
}

fn tridiagonal() -> Outcome {
    let (stream, sparse) = open()?;
    let (bands, plan) = (
        stream.upload(&[1.0, 2.0, 4.0, 0.0])?,
        sparse.plan_tridiagonal(2, 2)?,
    );
    replays(&stream, [4.0, 2.0, 3.0, 7.5], |b, x| {
        stream.copy(b, x.view_mut())?;
        plan.run(bands.slice(..1)?, bands.slice(1..3)?, bands.slice(3..)?, x)
    })
}

fn vectors() -> Outcome {
    let (stream, sparse) = open()?;
    let mut x = SparseVector::<f64>::from_pairs(&stream, 2, [(1, 0.0)])?;
    replays(&stream, [0.0, -8.0, 0.0, 12.0], |input, y| {
        sparse.gather(input.row(0)?, &mut x)?;
        sparse.scatter(&x, y.row_mut(1)?)?;
        sparse.axpby(1.0, &x, 2.0, y.row_mut(1)?)?;
        sparse.rot(1.0, 2.0, &mut x, y.row_mut(0)?)
    })
}

fn a_graph_owns_its_plan_and_matrix() -> Outcome {
    let (stream, sparse) = open()?;
    let (mut a, x, mut y) = (
        csr(&stream, &A)?,
        stream.upload(&[1.0, 1.0])?,
        stream.zeros(2)?,
    );
    let plan = sparse.plan_spmv(Plain, &a)?;
    let graph = stream.capture(|| plan.run(1.0, &a, &x, 1.0, &mut y))?;
    stream.fill(a.values_mut(), 3.0)?;
    drop((plan, sparse, a, x));
    let _reused: Vec<Buffer<i32>> = (0..8).map(|_| stream.full(3, -7)).collect::<Result<_>>()?;
    graph.replay(&stream.device().new_stream()?)?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&y)?, [6.0, 12.0]);
    Ok(())
}

fn blocking_calls_are_refused() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, b, mut y) = (
        csr(&stream, &A)?,
        stream.upload(&[1.0, 1.0])?,
        stream.zeros(2)?,
    );
    let x = SparseVector::<f64>::from_pairs(&stream, 2, [(1, 1.0)])?;
    let (solver, mut unborn) = (sparse.plan_spsv(Lower, Stored, Plain, &a)?, None);
    let graph = stream.capture(|| {
        let indices = unborn.insert(stream.zeros::<i32>(3)?);
        let refused = [
            CsrMatrix::<f64>::from_arrays(&stream, [2, 2], &*indices, &[], &[]).map(drop),
            SparseVector::<f64>::from_arrays(&stream, 2, indices.slice(..1)?, &[1.0]).map(drop),
            a.transpose(&stream).map(drop),
            sparse.plan_spmv(Plain, &a).map(drop),
            sparse.plan_spsv(Lower, Stored, Plain, &a).map(drop),
            sparse.plan_tridiagonal::<f64>(2, 1).map(drop),
            sparse.spgemm(1.0, &a, &a).map(drop),
            sparse.spgeam(1.0, &a, 1.0, &a).map(drop),
            sparse.dot(&x, &b).map(drop),
            solver.solve(1.0, &a, &b, &mut y),
            solver.run(1.0, &a, &b, &mut y),
            rocsparse::Sparse::new(&stream).map(drop),
        ];
        refused
            .into_iter()
            .for_each(|result| assert_error(result, ErrorKind::Capture, &["capture"]));
        sparse.scatter(&x, &mut y)
    })?;
    let unborn = unborn.ok_or("the capture did not run")?;
    assert_error(
        CsrMatrix::<f64>::from_arrays(&stream, [2, 2], &unborn, &[], &[]),
        ErrorKind::Capture,
        &[],
    );
    graph.replay(&stream)?;
    assert_eq!(stream.download(&y)?, [0.0, 1.0]);
    Ok(())
}

fn factors_are_refused() -> Outcome {
    let (stream, sparse) = open()?;
    let a = csr(&stream, &A)?;
    let plan = sparse.plan_ilu0(&a)?;
    assert_error(
        stream.capture(|| plan.factor(&a).map(drop)),
        ErrorKind::Capture,
        &["ILU0"],
    );
    Ok(())
}
