//! Streams, threads, drops and graphs.

use hip::{Batch, ErrorKind, Matrix};
use rocm_reference::{lapack, sample};
use testkit::{Outcome, Test, assert_error};

use crate::support::{definite, item, solver};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        a_solve_outlives_what_it_used,
        threads_share_a_factorisation,
        graphs_replay_solves,
        a_replay_survives_a_failed_refactor,
        a_replay_follows_the_scale_of_a_refactor,
        what_waits_is_refused_during_capture,
        cpu_only(a_failed_call_writes_nothing),
        cpu_only(a_raw_call_has_the_handle_to_itself),
    ]
}

const A: [f64; 4] = [1.0, 3.0, 2.0, 2.0];

fn a_solve_outlives_what_it_used() -> Outcome {
    let solver = solver()?;
    let other = solver.stream().device().new_stream()?;
    let mut a = Matrix::from_slice(&other, [2, 2], &A)?;
    let (mut b, mut x) = (other.zeros(2)?, other.zeros(2)?);
    let lu = solver.lu(&a)?;
    other.fill(&mut a, f64::NAN)?;
    other.fill(&mut b, 4.0)?;
    lu.solve(&b, &mut x)?;
    other.fill(&mut b, f64::NAN)?;
    drop((lu, solver, a, b));
    assert_eq!(other.download(&x)?, [1.0, 1.0]);
    Ok(())
}

fn threads_share_a_factorisation() -> Outcome {
    let (solver, a) = (solver()?, sample::matrix::<f64>(3, 3, 1));
    let stream = solver.stream();
    let qr = solver.qr(&Matrix::upload(stream, &a)?)?;
    let solve = |seed| -> Outcome {
        let (b, mut x) = (sample::matrix(3, 2, seed), Matrix::zeros(stream, 3, 2)?);
        qr.solve(&Matrix::upload(stream, &b)?, &mut x)?;
        Ok(lapack::check_solution(&a, &x.download(stream)?, &b)?)
    };
    std::thread::scope(|scope| {
        let threads = [2, 3, 4].map(|seed| scope.spawn(move || solve(seed)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}

/// The larger case takes rocSOLVER's blocked path.
fn graphs_replay_solves() -> Outcome {
    for (count, n, sides) in [(2, 3, 1), (1, 72, 8)] {
        let solver = solver()?;
        let stream = solver.stream().clone();
        let first = Batch::upload(&stream, &definite::<f64>(count, n, 1))?;
        let (lu, cholesky) = (solver.lu(&first)?, solver.cholesky(&first)?);
        let zeros = || Batch::<f64>::zeros(&stream, count, n, sides);
        let (mut b, mut by_lu, mut by_cholesky) = (zeros()?, zeros()?, zeros()?);
        let graph = stream.capture(|| {
            lu.solve(&b, &mut by_lu)?;
            cholesky.solve(&b, &mut by_cholesky)
        })?;
        let a = definite::<f64>(count, n, 2);
        let second = Batch::upload(&stream, &a)?;
        drop((lu.refactor(&second)?, cholesky.refactor(&second)?, solver));
        for seed in [3, 4] {
            let values = sample::array([count, n, sides], seed);
            stream.copy(&Batch::upload(&stream, &values)?, &mut b)?;
            graph.replay(&stream)?;
            for x in [by_lu.download(&stream)?, by_cholesky.download(&stream)?] {
                let k = count - 1;
                lapack::check_solution(&item(&a, k), &item(&x, k), &item(&values, k))?;
            }
        }
    }
    Ok(())
}

fn a_replay_survives_a_failed_refactor() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let good = Matrix::from_slice(stream, [2, 2], &[2.0f64, 1.0, 1.0, 2.0])?;
    let (lu, cholesky) = (solver.lu(&good)?, solver.cholesky(&good)?);
    let (b, mut x) = (stream.upload(&[7.0, 6.0])?, stream.zeros(4)?);
    let graph = stream.capture(|| {
        lu.solve(&b, x.slice_mut(..2)?)?;
        cholesky.solve(&b, x.slice_mut(2..)?)
    })?;
    let infinite = Matrix::from_slice(stream, [2, 2], &[1.0, 0.0, 0.0, f64::INFINITY])?;
    assert_error(lu.refactor(&infinite), ErrorKind::InvalidArgument, &["NaN"]);
    let indefinite = Matrix::from_slice(stream, [2, 2], &[1.0, 2.0, 2.0, 1.0])?;
    assert!(cholesky.refactor(&indefinite).is_err());
    graph.replay(stream)?;
    assert!(stream.download(&x)?.iter().all(|x| x.is_nan()));
    Ok(())
}

fn a_replay_follows_the_scale_of_a_refactor() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let (mut a, mut x) = (stream.upload(&[2.0f64])?, stream.zeros(1)?);
    let mut lu = solver.lu(&a)?;
    let graph = stream.capture(|| lu.solve(&a, &mut x))?;
    for value in [f64::MIN_POSITIVE / 16.0, 4.0] {
        stream.fill(&mut a, value)?;
        lu = lu.refactor(&a)?;
        graph.replay(stream)?;
        assert_eq!(stream.download(&x)?, [1.0]);
    }
    Ok(())
}

fn what_waits_is_refused_during_capture() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = Matrix::from_slice(stream, [2, 2], &A)?;
    let (mut x, mut values) = (Matrix::zeros(stream, 2, 2)?, stream.zeros(2)?);
    let (lu, spare, qr) = (solver.lu(&a)?, solver.lu(&a)?, solver.qr(&a)?);
    let graph = stream.capture(|| {
        for outcome in [
            solver.lu(&a).map(drop),
            spare.refactor(&a).map(drop),
            solver.cholesky(&a).map(drop),
            solver.qr(&a).map(drop),
            solver.least_squares(&a, &a, &mut x),
            solver.eigenvalues(&a, &mut values),
            solver.singular_values(&a, &mut values),
            lu.determinant().map(drop),
            qr.solve(&a, &mut x),
            qr.q(&mut x),
        ] {
            assert_error(outcome, ErrorKind::Capture, &[]);
        }
        lu.inverse(&mut x)
    })?;
    graph.replay(stream)?;
    assert_eq!(stream.download(&x)?, [-0.5, 0.75, 0.5, -0.25]);
    Ok(())
}

fn a_failed_call_writes_nothing() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = Matrix::from_slice(stream, [2, 2], &A)?;
    let (b, mut x) = (stream.upload(&[7.0, 6.0])?, stream.zeros(2)?);
    for name in ["rocsolver_dgetrf", "rocsolver_dgetrs"] {
        // The first call sizes the workspace, and the second does the work.
        for nth in [0, 1] {
            rocm_cpu::fail_call(name, nth, 6);
            let outcome = solver.lu(&a).and_then(|lu| lu.solve(&b, &mut x));
            assert_error(outcome, ErrorKind::Vendor, &[name, "2x2"]);
        }
    }
    assert_eq!(stream.download(&x)?, [0.0; 2]);
    solver.lu(&a)?.solve(&b, &mut x)?;
    assert_eq!(stream.download(&x)?, [1.0, 2.0]);
    Ok(())
}

fn a_raw_call_has_the_handle_to_itself() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = Matrix::from_slice(stream, [2, 2], &A)?;
    let (b, mut x) = (stream.upload(&[7.0, 6.0])?, stream.zeros(2)?);
    let (lu, qr) = (solver.lu(&a)?, solver.qr(&a)?);
    let sum = solver.with_blas(|blas| {
        blas.workspace_bytes(|_| {
            for outcome in [
                solver.lu(&a).map(drop),
                lu.solve(&b, &mut x),
                qr.solve(&b, &mut x),
            ] {
                assert_error(outcome, ErrorKind::Busy, &["the rocBLAS handle"]);
            }
            Ok(())
        })?;
        blas.asum::<f64>(&b)
    })?;
    assert_eq!((sum, stream.download(&x)?), (13.0, vec![0.0; 2]));
    lu.solve(&b, &mut x)?;
    assert_eq!(stream.download(&x)?, [1.0, 2.0]);
    Ok(())
}
