//! Eigenproblems and singular values against the reference.

use hip::{Matrix, Vector};
use ndarray::{Array2, Array3};
use rocm_reference::{Scalar, check_close, lapack, sample};
use testkit::{Outcome, Test};

use crate::support::{Case, Placed, Tested, each_case, for_each_type, identity, item};
use crate::support::{lower_only, solver, written};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = for_each_type!("spectra": eigen, svd, extreme_magnitudes, inverse_of_extremes, svd_of_extremes);
    tests.extend(testkit::tests![
        repeated_eigenvalues,
        svd_with_repeated_values,
        svd_whose_last_value_stands_apart,
        divide_and_conquer
    ]);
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

fn times<T: Scalar>(x: T, factor: f64) -> T {
    T::narrow(x.widen() * factor)
}

/// Factors that make the squares of a matrix's elements overflow or vanish.
fn extremes<T: Tested>() -> [f64; 2] {
    let huge = (T::LARGEST.log2() * 0.75).round().exp2();
    [huge, huge.recip()]
}

fn extreme_magnitudes<T: Tested>() -> Outcome {
    let (solver, a) = (solver()?, sample::matrix::<T>(3, 3, 1));
    let stream = solver.stream();
    for factor in extremes::<T>() {
        let scaled = Matrix::upload(stream, &a.mapv(|x| times(x, factor)))?;
        let (mut values, mut out) = (Vector::zeros(stream, 3)?, Matrix::zeros(stream, 3, 3)?);
        solver.eigen(&scaled, &mut values, &mut out)?;
        let values = values.download(stream)?.mapv(|x| times(x, factor.recip()));
        lapack::check_eigen(&a, &values, &out.download(stream)?)?;
        solver.least_squares(&scaled, &scaled, &mut out)?;
        lapack::check_solution(&a, &out.download(stream)?, &a)?;
    }
    Ok(())
}

fn inverse_of_extremes<T: Tested>() -> Outcome {
    let (solver, a) = (solver()?, sample::matrix::<T>(3, 3, 1));
    let stream = solver.stream();
    for factor in extremes::<T>() {
        let scaled = Matrix::upload(stream, &a.mapv(|x| times(x, factor)))?;
        let mut out = Matrix::zeros(stream, 3, 3)?;
        solver.qr(&scaled)?.inverse(&mut out)?;
        let inverse = out.download(stream)?.mapv(|x| times(x, factor));
        lapack::check_solution(&a, &inverse, &identity(3))?;
    }
    Ok(())
}

fn svd_of_extremes<T: Tested>() -> Outcome {
    let (solver, a) = (solver()?, sample::matrix::<T>(3, 3, 1));
    let stream = solver.stream();
    for factor in extremes::<T>() {
        let scaled = Matrix::upload(stream, &a.mapv(|x| times(x, factor)))?;
        let mut values = Vector::zeros(stream, 3)?;
        solver.singular_values(&scaled, &mut values)?;
        let values = values.download(stream)?.mapv(|x| times(x, factor.recip()));
        check_close(&values, &lapack::singular_values(&a))?;
    }
    Ok(())
}

fn check_eigen_of(a: &Array2<f64>) -> Outcome {
    let (solver, n) = (solver()?, a.nrows());
    let stream = solver.stream();
    let (mut values, mut vectors) = (Vector::zeros(stream, n)?, Matrix::zeros(stream, n, n)?);
    solver.eigen(&Matrix::upload(stream, a)?, &mut values, &mut vectors)?;
    lapack::check_eigen(a, &values.download(stream)?, &vectors.download(stream)?)?;
    Ok(())
}

fn with_repeated_values() -> [Array2<f64>; 3] {
    [Array2::zeros((4, 4)), Array2::ones((4, 4)), Array2::eye(4)]
}

fn repeated_eigenvalues() -> Outcome {
    with_repeated_values().iter().try_for_each(check_eigen_of)
}

fn svd_with_repeated_values() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let (mut u, mut vh) = (Matrix::zeros(stream, 4, 4)?, Matrix::zeros(stream, 4, 4)?);
    let mut values = Vector::zeros(stream, 4)?;
    for a in with_repeated_values() {
        solver.svd(&Matrix::upload(stream, &a)?, &mut u, &mut values, &mut vh)?;
        let (u, vh) = (u.download(stream)?, vh.download(stream)?);
        lapack::check_svd(&a, &u, &values.download(stream)?, &vh)?;
    }
    Ok(())
}

/// Given as it is, this makes rocSOLVER count two diagonal blocks, in a list that holds one.
fn svd_whose_last_value_stands_apart() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = ndarray::array![[2.0f64, 1.0, 0.0], [3.0, 4.0, 0.0], [0.0, 0.0, 500.0]];
    let (mut u, mut vh) = (Matrix::zeros(stream, 3, 3)?, Matrix::zeros(stream, 3, 3)?);
    let mut values = Vector::zeros(stream, 3)?;
    solver.svd(&Matrix::upload(stream, &a)?, &mut u, &mut values, &mut vh)?;
    let (u, vh) = (u.download(stream)?, vh.download(stream)?);
    lapack::check_svd(&a, &u, &values.download(stream)?, &vh)?;
    Ok(())
}

/// rocSOLVER divides a problem only from 16 rows on.
fn divide_and_conquer() -> Outcome {
    check_eigen_of(&sample::matrix(20, 20, 1))
}
