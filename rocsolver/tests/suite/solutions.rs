//! Factorisations and least squares against the reference.

use hip::{BatchView, BatchViewMut, Matrix, Result};
use ndarray::{Array3, arr0};
use rocm_reference::{assert_close, check_close, lapack, sample};
use rocsolver::{Determinant, Solver};
use testkit::{Outcome, Test};

use crate::support::{Case, Placed, Tested, definite, each_case, for_each_type, identity, item};
use crate::support::{lower_only, solver, written};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = for_each_type!("solutions": lu, cholesky, qr_square, qr_any_shape, least_squares, a_rank_deficient_fit);
    tests.extend(testkit::tests![
        beyond_one_block,
        no_pivot_is_missed,
        batches_beyond_one_wave,
        determinants_keep_their_range
    ]);
    tests
}

/// Checks what every factorisation of square matrices offers.
fn check_square<T: Tested>(
    (solver, case, a): (&Solver, Case, &Array3<T>),
    solve: impl FnOnce(BatchView<'_, T>, BatchViewMut<'_, T>) -> Result<()>,
    invert: impl FnOnce(BatchViewMut<'_, T>) -> Result<()>,
    determinants: Vec<Determinant<T>>,
) -> Outcome {
    let Case {
        count,
        n,
        sides,
        places,
        ..
    } = case;
    let b = sample::array([count, n, sides], !case.seed);
    let placed = Placed::new(solver, places[1], &b)?;
    let x = written(solver, places[2], [count, n, sides], |x| {
        solve(placed.view()?, x)
    })?;
    let inverse = written(solver, places[1], [count, n, n], invert)?;
    assert_eq!(placed.read()?, b);
    assert_eq!(determinants.len(), count);
    for (k, determinant) in determinants.iter().enumerate() {
        let a = item(a, k);
        lapack::check_solution(&a, &item(&x, k), &item(&b, k))?;
        lapack::check_solution(&a, &item(&inverse, k), &identity(n))?;
        check_close(&arr0(determinant.value()), &lapack::determinant(&a))?;
    }
    Ok(())
}

fn lu<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count, n, places, ..
         }| {
            let a: Array3<T> = sample::array([count, n, n], case.seed);
            let placed = Placed::new(solver, places[0], &a)?;
            let lu = solver.lu(placed.view()?)?;
            assert_eq!(placed.read()?, a);
            let l = written(solver, places[1], [count, n, n], |l| lu.l(l))?;
            let u = written(solver, places[2], [count, n, n], |u| lu.u(u))?;
            for k in 0..count {
                let rows = &lu.permutation()[k * n..][..n];
                lapack::check_lu(&item(&a, k), rows, &item(&l, k), &item(&u, k))?;
            }
            check_square(
                (solver, case, &a),
                |b, x| lu.solve(b, x),
                |x| lu.inverse(x),
                lu.determinants()?,
            )
        },
    )
}

fn cholesky<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count, n, places, ..
         }| {
            let a = definite::<T>(count, n, case.seed);
            let it = solver.cholesky(Placed::new(solver, places[0], &lower_only(&a))?.view()?)?;
            let l = written(solver, places[2], [count, n, n], |l| it.l(l))?;
            for k in 0..count {
                lapack::check_cholesky(&item(&a, k), &item(&l, k))?;
            }
            check_square(
                (solver, case, &a),
                |b, x| it.solve(b, x),
                |x| it.inverse(x),
                it.determinants()?,
            )
        },
    )
}

fn qr_square<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count, n, places, ..
         }| {
            let a: Array3<T> = sample::array([count, n, n], case.seed);
            let qr = solver.qr(Placed::new(solver, places[0], &a)?.view()?)?;
            check_square(
                (solver, case, &a),
                |b, x| qr.solve(b, x),
                |x| qr.inverse(x),
                qr.determinants()?,
            )
        },
    )
}

/// Checks the solutions that `solve` gives for matrices of any shape.
fn check_fit<T: Tested>(
    (solver, case, a): (&Solver, Case, &Array3<T>),
    solve: impl FnOnce(BatchView<'_, T>, BatchViewMut<'_, T>) -> Result<()>,
) -> Outcome {
    let Case {
        count,
        m,
        n,
        sides,
        places,
        ..
    } = case;
    let b = sample::array([count, m, sides], !case.seed);
    let placed = Placed::new(solver, places[1], &b)?;
    let x = written(solver, places[2], [count, n, sides], |x| {
        solve(placed.view()?, x)
    })?;
    assert_eq!(placed.read()?, b);
    for k in 0..count {
        check_close(
            &item(&x, k),
            &lapack::least_squares(&item(a, k), &item(&b, k)),
        )?;
    }
    Ok(())
}

fn qr_any_shape<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count,
             m,
             n,
             places,
             ..
         }| {
            let a: Array3<T> = sample::array([count, m, n], case.seed);
            let qr = solver.qr(Placed::new(solver, places[0], &a)?.view()?)?;
            let r = written(solver, places[1], [count, m.min(n), n], |r| qr.r(r))?;
            for columns in [m.min(n), m] {
                let q = written(solver, places[2], [count, m, columns], |q| qr.q(q))?;
                for k in 0..count {
                    lapack::check_qr(&item(&a, k), &item(&q, k), &item(&r, k))?;
                }
            }
            match m >= n {
                true => check_fit((solver, case, &a), |b, x| qr.solve(b, x)),
                false => Ok(()),
            }
        },
    )
}

fn least_squares<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count,
             m,
             n,
             places,
             ..
         }| {
            let a: Array3<T> = sample::array([count, m, n], case.seed);
            let placed = Placed::new(solver, places[0], &a)?;
            check_fit((solver, case, &a), |b, x| {
                solver.least_squares(placed.view()?, b, x)
            })?;
            assert_eq!(placed.read()?, a);
            Ok(())
        },
    )
}

/// The first matrix has rank 1, and the second is near that.
fn a_rank_deficient_fit<T: Tested>() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = [
        1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 1.0, 0.0, 0.0, 0.0625, 0.0, 0.0,
    ];
    let a = hip::Batch::from_slice(stream, [2, 3, 2], &a.map(T::narrow))?;
    let b = [1.0, 0.0, 0.0, 1.0, 1.0, 1.0].map(T::narrow);
    let b = hip::Batch::from_slice(stream, [2, 3, 1], &b)?;
    let mut x = hip::Batch::zeros(stream, 2, 2, 1)?;
    for (cutoff, rank, last) in [(None, 2, 16.0), (Some(0.1), 1, 0.0)] {
        assert_eq!(
            solver.least_squares_with_ranks(&a, &b, &mut x, cutoff)?,
            [1, rank]
        );
        for (found, exact) in
            stream
                .download(&x)?
                .into_iter()
                .zip([1.0 / 28.0, 1.0 / 28.0, 1.0, last])
        {
            assert!(
                (found.widen() - exact).norm() <= 32.0 * T::UNIT_ROUNDOFF * exact,
                "{found:?}"
            );
        }
    }
    let (none, refused) = (b.view().narrow(2, ..0)?, hip::ErrorKind::InvalidArgument);
    let ranks = solver.least_squares_with_ranks(&a, none, x.view_mut().narrow(2, ..0)?, None)?;
    assert_eq!(ranks, [1, 2]);
    let outcome = solver.least_squares_with_ranks(&a, &b, &mut x, Some(f64::NAN));
    testkit::assert_error(outcome, refused, &["cutoff"]);
    let singular = hip::ErrorKind::Singular { batch: 0, index: 1 };
    testkit::assert_error(solver.qr(&a)?.solve(&b, &mut x), singular, &["full rank"]);
    Ok(())
}

/// After row 1, rocSOLVER's search overlooks row 3.
fn no_pivot_is_missed() -> Outcome {
    let solver = solver()?;
    for next_best in [0.0, 1e-20] {
        let a = ndarray::array![
            [0.0, 0.0, 0.0, 1.0],
            [1.0, 0.0, 0.0, 0.0],
            [0.0, next_best, 1.0, 0.0],
            [0.0, 1.0, 1.0, 0.0]
        ];
        let a = Matrix::upload(solver.stream(), &a.mapv(hip::Complex64::from))?;
        assert_eq!(solver.lu(&a)?.permutation(), [1, 3, 2, 0]);
    }
    Ok(())
}

/// rocSOLVER turns to blocked algorithms, and to rocBLAS, past 64 rows.
fn beyond_one_block() -> Outcome {
    let (solver, n) = (solver()?, 72);
    let (stream, a) = (solver.stream(), item(&definite::<f64>(1, n, 1), 0));
    let b = sample::matrix::<f64>(n, 2, 2);
    let (on_device, sides) = (Matrix::upload(stream, &a)?, Matrix::upload(stream, &b)?);
    let mut x = [(); 3].map(|()| Matrix::zeros(stream, n, 2).unwrap());
    solver.lu(&on_device)?.solve(&sides, &mut x[0])?;
    solver.cholesky(&on_device)?.solve(&sides, &mut x[1])?;
    solver.qr(&on_device)?.solve(&sides, &mut x[2])?;
    for x in x {
        lapack::check_solution(&a, &x.download(stream)?, &b)?;
    }
    Ok(())
}

fn check_batch<T: Tested>(solver: &Solver, n: usize) -> Outcome {
    let (stream, shape) = (solver.stream(), [2, n, n]);
    let upload = |a: &Array3<T>| {
        let values: Vec<_> = a.iter().copied().collect();
        hip::Batch::from_slice(stream, shape, &values)
    };
    let (mut a, general): (Array3<T>, Array3<T>) = (definite(2, n, 1), sample::array(shape, 2));
    let (cholesky, lu) = (
        solver.cholesky(&upload(&a)?)?,
        solver.lu(&upload(&general)?)?,
    );
    let read = |copy: &dyn Fn(&mut hip::Batch<T>) -> Result<()>| -> Result<Array3<T>> {
        let mut out = upload(&general)?;
        copy(&mut out)?;
        Ok(Array3::from_shape_vec(shape, stream.download(&out)?).unwrap())
    };
    let root = read(&|out| cholesky.l(out))?;
    let (l, u) = (read(&|out| lu.l(out))?, read(&|out| lu.u(out))?);
    for k in 0..2 {
        lapack::check_cholesky(&item(&a, k), &item(&root, k))?;
        let rows = &lu.permutation()[k * n..][..n];
        lapack::check_lu(&item(&general, k), rows, &item(&l, k), &item(&u, k))?;
    }
    a[[1, n - 2, n - 2]] = T::narrow(-1.0);
    let (batch, order) = (1, n - 1);
    let kind = solver.cholesky(&upload(&a)?).unwrap_err().kind();
    assert_eq!(kind, hip::ErrorKind::NotPositiveDefinite { batch, order });
    Ok(())
}

/// These take the ways round the two kernels whose waves race.
fn batches_beyond_one_wave() -> Outcome {
    let solver = solver()?;
    if testkit::under_runner() {
        return check_batch::<f64>(&solver, 66);
    }
    check_batch::<f64>(&solver, 200)?;
    check_batch::<hip::Complex32>(&solver, 130)
}

fn determinants_keep_their_range() -> Outcome {
    let solver = solver()?;
    for exponent in [-1000, 1000] {
        let big = 2f64.powi(exponent);
        let a = Matrix::from_slice(solver.stream(), [2, 2], &[0.0, big, big, 0.0])?;
        for found in [solver.lu(&a)?.determinant()?, solver.qr(&a)?.determinant()?] {
            assert_eq!((found.sign(), found.value()), (-1.0, -big * big));
            let (exact, one) = (f64::from(2 * exponent) * 2f64.ln(), identity::<f64>(1));
            assert_close(&arr0(found.ln_abs() / exact), &lapack::determinant(&one));
        }
    }
    Ok(())
}
