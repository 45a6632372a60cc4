//! Eigenproblems and singular values against the reference.

use hip::{Matrix, Vector};
use ndarray::{Array2, Array3};
use rocm_reference::{Scalar, check_close, lapack, sample};
use testkit::{Outcome, Test};

use crate::support::{Case, Placed, Tested, each_case, for_each_type, identity, item};
use crate::support::{lower_only, solver, written};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = for_each_type!("spectra": eigen, svd, extreme_magnitudes);
    tests.extend(testkit::tests![repeated_values, divide_and_conquer]);
    tests
}

fn eigen<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count, n, places, ..
         }| {
            let a: Array3<T> = sample::array([count, n, n], case.seed);
            let placed = Placed::new(solver, places[0], &lower_only(&a))?;
            let mut values = Placed::blank(solver, places[1], [1, count, n])?;
            let vectors = written(solver, places[2], [count, n, n], |vectors| {
                solver.eigen(
                    placed.view()?,
                    values.view_mut()?.index_axis::<2>(0, 0)?,
                    vectors,
                )
            })?;
            let alone = written(solver, places[2], [count, n, 1], |values| {
                solver.eigenvalues(placed.view()?, values)
            })?;
            let values = item(&values.read()?, 0);
            for k in 0..count {
                lapack::check_eigen(&item(&a, k), &values.row(k), &item(&vectors, k))?;
                check_close(
                    item(&alone, k).column(0),
                    &lapack::eigenvalues(&item(&a, k)),
                )?;
            }
            Ok(())
        },
    )
}

fn svd<T: Tested>() -> Outcome {
    each_case(
        |solver,
         case @ Case {
             count,
             m,
             n,
             places,
             ..
         }| {
            let (a, least): (Array3<T>, _) = (sample::array([count, m, n], case.seed), m.min(n));
            let placed = Placed::new(solver, places[0], &a)?;
            let alone = written(solver, places[2], [count, least, 1], |values| {
                solver.singular_values(placed.view()?, values)
            })?;
            let thin_or_full = [(least, least), (m, n)];
            for (columns, rows) in &thin_or_full[..1 + usize::from(m != n)] {
                let mut u = Placed::blank(solver, places[1], [count, m, *columns])?;
                let mut vh = Placed::blank(solver, places[2], [count, *rows, n])?;
                let values = written(solver, places[0], [count, least, 1], |values| {
                    solver.svd(placed.view()?, u.view_mut()?, values, vh.view_mut()?)
                })?;
                let (u, vh) = (u.read()?, vh.read()?);
                for k in 0..count {
                    let a = item(&a, k);
                    lapack::check_svd(
                        &a,
                        &item(&u, k),
                        &item(&values, k).column(0),
                        &item(&vh, k),
                    )?;
                    check_close(item(&alone, k).column(0), &lapack::singular_values(&a))?;
                }
            }
            assert_eq!(placed.read()?, a);
            Ok(())
        },
    )
}

/// The squares of these matrices' elements overflow or vanish.
fn extreme_magnitudes<T: Tested>() -> Outcome {
    fn times<T: Scalar>(x: T, factor: f64) -> T {
        T::narrow(x.widen() * factor)
    }
    let (solver, a) = (solver()?, sample::matrix::<T>(3, 3, 1));
    let (stream, huge) = (solver.stream(), (T::LARGEST.log2() * 0.75).round().exp2());
    for factor in [huge, huge.recip()] {
        let scaled = Matrix::upload(stream, &a.mapv(|x| times(x, factor)))?;
        let (mut values, mut out) = (Vector::zeros(stream, 3)?, Matrix::zeros(stream, 3, 3)?);
        let undo = |x: T::Real| times(x, factor.recip());
        solver.eigen(&scaled, &mut values, &mut out)?;
        lapack::check_eigen(
            &a,
            &values.download(stream)?.mapv(undo),
            &out.download(stream)?,
        )?;
        solver.singular_values(&scaled, &mut values)?;
        check_close(
            &values.download(stream)?.mapv(undo),
            &lapack::singular_values(&a),
        )?;
        solver.least_squares(&scaled, &scaled, &mut out)?;
        lapack::check_solution(&a, &out.download(stream)?, &a)?;
        solver.qr(&scaled)?.inverse(&mut out)?;
        let inverse = out.download(stream)?.mapv(|x| times(x, factor));
        lapack::check_solution(&a, &inverse, &identity(3))?;
    }
    Ok(())
}

fn check_both(a: &Array2<f64>, with_svd: bool) -> Outcome {
    let (solver, n) = (solver()?, a.nrows());
    let stream = solver.stream();
    let (on_device, mut values) = (Matrix::upload(stream, a)?, Vector::zeros(stream, n)?);
    let (mut u, mut vh) = (Matrix::zeros(stream, n, n)?, Matrix::zeros(stream, n, n)?);
    solver.eigen(&on_device, &mut values, &mut u)?;
    lapack::check_eigen(a, &values.download(stream)?, &u.download(stream)?)?;
    if with_svd {
        solver.svd(&on_device, &mut u, &mut values, &mut vh)?;
        lapack::check_svd(
            a,
            &u.download(stream)?,
            &values.download(stream)?,
            &vh.download(stream)?,
        )?;
    }
    Ok(())
}

fn repeated_values() -> Outcome {
    let matrices = [Array2::zeros((4, 4)), Array2::ones((4, 4)), Array2::eye(4)];
    matrices.iter().try_for_each(|a| check_both(a, true))
}

/// rocSOLVER divides a problem only from 16 rows on.
fn divide_and_conquer() -> Outcome {
    check_both(&sample::matrix(20, 20, 1), false)
}
