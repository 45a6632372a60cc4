//! Matrices that have no answer.

use hip::{Batch, ErrorKind, Matrix};
use rocm_reference::sample;
use testkit::{Outcome, Test, assert_error};

use crate::support::{Tested, for_each_type, solver};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests =
        for_each_type!("failures": the_matrix_at_fault_is_named, nan_and_infinity_are_refused);
    tests.extend(testkit::tests![
        overflow_midway_is_an_error,
        a_pivot_with_no_reciprocal_is_an_error,
        nan_on_the_right_spreads,
        sizes_past_32_bits_are_refused,
        cpu_only(missing_kernels_are_an_error).env("ROCBLAS_TENSILE_LIBPATH", "/no/such/folder"),
    ]);
    tests
}

/// Two 2x2 matrices, of which the second is singular.
const ONE_BAD: [f64; 8] = [2.0, 0.0, 0.0, 2.0, 1.0, 0.0, 0.0, 0.0];

fn the_matrix_at_fault_is_named<T: Tested>() -> Outcome {
    let solver = solver()?;
    let (stream, values) = (solver.stream(), ONE_BAD.map(T::narrow));
    let a = Batch::from_slice(stream, [2, 2, 2], &values)?;
    let mut x = Batch::from_slice(stream, [2, 2, 2], &values)?;
    let singular = ErrorKind::Singular { batch: 1, index: 1 };
    assert_error(
        solver.lu(&a),
        singular,
        &["LU", "2 matrices of 2x2", "matrix 1"],
    );
    let qr = solver.qr(&a)?;
    assert_error(qr.solve(&a, &mut x), singular, &["QR"]);
    assert_error(qr.inverse(&mut x), singular, &["QR"]);
    let determinants: Vec<_> = qr.determinants()?.iter().map(|it| it.value()).collect();
    assert_eq!(determinants, [4.0, 0.0].map(T::narrow));
    let indefinite = ErrorKind::NotPositiveDefinite { batch: 1, order: 2 };
    assert_error(solver.cholesky(&a), indefinite, &["Cholesky", "matrix 1"]);
    assert_eq!(stream.download(&x)?, values);
    Ok(())
}

fn nan_and_infinity_are_refused<T: Tested>() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let imaginary = hip::Complex64::new(0.0, f64::NAN);
    let bad = [f64::NAN.into(), f64::NEG_INFINITY.into(), imaginary];
    for &bad in &bad[..2 + usize::from(T::IS_COMPLEX)] {
        let mut a = sample::array::<T, _>([2, 3, 3], 1);
        a[(1, 2, 0)] = T::narrow(bad);
        let (a, mut values) = (Batch::upload(stream, &a)?, Matrix::zeros(stream, 2, 3)?);
        let mut x = Batch::zeros(stream, 2, 3, 3)?;
        for outcome in [
            solver.lu(&a).map(drop),
            solver.cholesky(&a).map(drop),
            solver.qr(&a).map(drop),
            solver.least_squares(&a, &a, &mut x),
            solver.eigen(&a, &mut values, &mut x),
            solver.singular_values(&a, &mut values),
        ] {
            assert_error(
                outcome,
                ErrorKind::InvalidArgument,
                &["matrix 1 holds NaN or infinity"],
            );
        }
        assert_eq!(stream.download(&x)?, [T::default(); 18]);
    }
    Ok(())
}

/// Finite input makes infinity, and then NaN, while pivots are still being chosen.
fn overflow_midway_is_an_error() -> Outcome {
    let solver = solver()?;
    for n in [6, 40] {
        let a = sample::matrix::<f32>(n, n, 1).mapv(|x| f32::MAX.copysign(x));
        let a = Matrix::upload(solver.stream(), &a)?;
        assert_error(solver.lu(&a), ErrorKind::Overflow, &["too large"]);
    }
    let a = Matrix::from_slice(solver.stream(), [2, 2], &[f32::MAX; 4])?;
    let mut values = solver.stream().zeros(2)?;
    assert_error(
        solver.eigenvalues(&a, &mut values),
        ErrorKind::Overflow,
        &["too large"],
    );
    Ok(())
}

fn a_pivot_with_no_reciprocal_is_an_error() -> Outcome {
    let solver = solver()?;
    let a = Matrix::from_slice(solver.stream(), [2, 2], &[1.0f64, 0.0, 0.0, 1e-310])?;
    assert_error(solver.lu(&a), ErrorKind::Overflow, &["pivot too small"]);
    Ok(())
}

fn nan_on_the_right_spreads() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let lu = solver.lu(&Matrix::from_slice(
        stream,
        [2, 2],
        &[1.0f32, 3.0, 2.0, 2.0],
    )?)?;
    let mut x = stream.zeros(2)?;
    lu.solve(&stream.upload(&[f32::NAN, 1.0])?, &mut x)?;
    assert!(stream.download(&x)?.iter().all(|x| x.is_nan()));
    lu.solve(&stream.upload(&[7.0, 6.0])?, &mut x)?;
    assert_eq!(stream.download(&x)?, [1.0, 2.0]);
    Ok(())
}

fn sizes_past_32_bits_are_refused() -> Outcome {
    let solver = solver()?;
    let one = Matrix::<f32>::zeros(solver.stream(), 1, 1)?;
    for shape in [[1, 46341, 46341], [1 << 31, 1, 1], [1 << 40, 0, 0]] {
        assert_error(
            solver.lu(one.broadcast(shape)?),
            ErrorKind::Overflow,
            &["32-bit"],
        );
    }
    let mut values = solver.stream().zeros(18_919)?;
    assert_error(
        solver.singular_values(one.broadcast([18_919; 2])?, &mut values),
        ErrorKind::Overflow,
        &["at most 18918 singular values"],
    );
    Ok(())
}

fn missing_kernels_are_an_error() -> Outcome {
    assert_error(
        solver(),
        ErrorKind::MissingKernels,
        &["ROCBLAS_TENSILE_LIBPATH"],
    );
    Ok(())
}
