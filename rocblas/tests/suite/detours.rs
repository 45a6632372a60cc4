//! The routes around rocBLAS's defects that values alone do not show on the CPU device.

use hip::{Batch, Matrix, Order, Vector, bf16, f16};
use ndarray::Array1;
use rocblas::{Matrices, Side, Symmetric, Triangular};
use rocm_cpu::calls;
use rocm_reference::blas::{Triangle, gemv, min_plus, symmetric};
use rocm_reference::{Scalar, assert_close, gemm, sample};
use testkit::{Outcome, Test};

use crate::start;

const LAUNCH: &str = "hipModuleLaunchKernel";

pub(crate) fn tests() -> Vec<Test> {
    let gfx12 = |test: Test| test.env("ROCM_RS_CPU_DEVICES", "gfx1201");
    let mut tests = testkit::tests![
        cpu_only(own_kernels_serve),
        cpu_only(solves_are_guarded),
        min_plus_in_several_tiles,
        isolated(an_infinity_survives_gemv),
        isolated(an_infinity_survives_symv)
    ];
    let posed = testkit::tests![
        isolated(an_input_is_copied_on_gfx12),
        cpu_only(large_results_are_split)
    ];
    tests.extend(posed.into_iter().map(gfx12));
    tests
}

fn own_kernels_serve() -> Outcome {
    let (stream, blas) = start()?;
    let [x, y] = [40_000.0, -39_936.0].map(|it| stream.upload(&[f16::from_f32(it)]));
    let (mut x, two) = (x?, f16::from_f32(2.0));
    blas.rot(two, two, &mut x, &mut y?)?;
    assert_eq!(stream.download(&x)?, [f16::from_f32(128.0)]);
    let mut y = stream.upload(&[-bf16::ONE])?;
    blas.axpy(1.0 + 1.0 / 1024.0, &stream.upload(&[bf16::ONE])?, &mut y)?;
    assert_eq!(stream.download(&y)?, [bf16::from_f32(1.0 / 1024.0)]);
    let a = Matrix::<f64>::zeros(&stream, 1, 1)?;
    blas.min_plus(1.0, &a, &a, 1.0, &mut Matrix::zeros(&stream, 1, 1)?)?;
    let vendors = ["rocblas_rot_ex", "rocblas_axpy_ex", "rocblas_geam_ex"];
    assert_eq!((vendors.map(calls), calls(LAUNCH)), ([0; 3], 3));
    Ok(())
}

/// A wide matrix takes two passes, and a whole number of rocBLAS's steps takes rocBLAS. A very
/// wide one is shared between them.
fn an_infinity_survives_gemv() -> Outcome {
    let (stream, blas) = start()?;
    for n in [5, 1024, 4099, 16_387] {
        let mut values = vec![1.0f32; 70 * n];
        values[0] = f32::NEG_INFINITY;
        let a = Matrix::new(stream.upload(&values)?, [70, n], Order::ColumnMajor)?;
        let x = Vec::from_iter((0..2 * n).map(|it| (1 + it / n) as f32));
        let (x, mut y) = (
            Matrix::from_slice(&stream, [2, n], &x)?,
            Matrix::zeros(&stream, 2, 70)?,
        );
        blas.gemv(1.0, &a, &x, 0.0, &mut y)?;
        let row = |at: usize| {
            if at.is_multiple_of(70) {
                values[0]
            } else {
                (n * (1 + at / 70)) as f32
            }
        };
        assert_eq!(stream.download(&y)?, Vec::from_iter((0..140).map(row)));
    }
    assert!(rocm_cpu::total_calls() == 0 || calls(LAUNCH) == 4);
    Ok(())
}

/// rocBLAS gets the leading 64 rows and columns, here of vectors that run backwards.
fn an_infinity_survives_symv() -> Outcome {
    const N: usize = 70;
    let (stream, blas) = start()?;
    let (mut a, x) = (
        sample::matrix::<f64>(N, N, 1),
        sample::vector::<f64>(N, 2).abs(),
    );
    let (y, mask) = (sample::vector::<f64>(N, 3), f64::NEG_INFINITY);
    let whole = symmetric(&a, Triangle::Lower);
    let expected = gemv(0.5, &whole, &x, 2.0, &y);
    a[(N - 1, 0)] = mask;
    let backwards = |it: &Array1<f64>| stream.upload(&Vec::from_iter(it.iter().rev().copied()));
    let (x, mut y) = (Vector::from(backwards(&x)?), Vector::from(backwards(&y)?));
    let a = Matrix::upload(&stream, &a)?;
    blas.symv(
        0.5,
        Symmetric::lower(&a),
        x.view().flip(0)?,
        2.0,
        y.view_mut().flip(0)?,
    )?;
    let mut found = Array1::from_iter(stream.download(&y)?.into_iter().rev());
    for end in [0, N - 1] {
        assert_eq!(
            std::mem::replace(&mut found[end], expected.values()[end].re),
            mask
        );
    }
    assert_close(&found, &expected);
    assert!(rocm_cpu::total_calls() == 0 || calls(LAUNCH) == 2);
    Ok(())
}

fn min_plus_in_several_tiles() -> Outcome {
    let (stream, blas) = start()?;
    let (a, b) = (
        sample::matrix::<f64>(67, 18, 1),
        sample::matrix::<f64>(18, 130, 2),
    );
    let c = sample::matrix::<f64>(67, 130, 3);
    let (left, right) = (Matrix::upload(&stream, &a)?, Matrix::upload(&stream, &b)?);
    let mut out = Matrix::upload(&stream, &c)?;
    blas.min_plus(0.5, &left, &right, 1.0, &mut out)?;
    assert_close(&out.download(&stream)?, &min_plus(0.5, &a, &b, 1.0, &c));
    Ok(())
}

fn solves_are_guarded() -> Outcome {
    let (stream, blas) = start()?;
    let a = Matrix::from_slice(&stream, [1, 1], &[2.0f32])?;
    let (mut b, lower) = (Matrix::zeros(&stream, 1, 1)?, Triangular::lower(&a));
    blas.trsv(lower, b.row_mut(0)?)?;
    assert_eq!(calls(LAUNCH), 2);
    blas.trtri(lower, &mut b)?;
    blas.trsv(lower.unit_diagonal(), b.row_mut(0)?)?;
    assert_eq!(calls(LAUNCH), 3);
    let allocations = calls("hipMalloc");
    blas.trsm(Side::Left, 1.0, lower, &mut b)?;
    assert_eq!((calls(LAUNCH), calls("hipMalloc")), (5, allocations));
    assert_eq!(stream.download(&b)?, [0.25]);
    Ok(())
}

/// Weight gradients, in which either input is the smaller, into either order, and as a list.
fn an_input_is_copied_on_gfx12() -> Outcome {
    let (stream, blas) = start()?;
    for order in [Order::RowMajor, Order::ColumnMajor] {
        for (m, n, k) in [(3, 70, 5), (67, 66, 65)] {
            let (x, y) = (
                sample::matrix::<f16>(k, m, 1),
                sample::matrix::<f16>(k, n, 2),
            );
            let (left, right) = (Matrix::upload(&stream, &x)?, Matrix::upload(&stream, &y)?);
            let mut c = Batch::<f32>::zeros_with_order(&stream, [1, m, n], order)?;
            match m {
                3 => blas.gemm(1.0, Matrices::list([left.t()]), &right, 0.0, &mut c)?,
                _ => blas.gemm(1.0, left.t(), &right, 0.0, &mut c)?,
            }
            let zeros = ndarray::Array2::from_elem((m, n), f32::narrow(0.0));
            let found = c.matrix(0)?.download(&stream)?;
            assert_close(&found, &gemm(1.0, x.t(), &y, 0.0, &zeros));
        }
    }
    assert!(rocm_cpu::total_calls() == 0 || calls(LAUNCH) >= 4);
    Ok(())
}

fn large_results_are_split() -> Outcome {
    const LONG: usize = 65_540;
    let (stream, blas) = start()?;
    let ramp = |step| Vec::from_iter((0..2 * LONG).map(|it| (it * step) as f32));
    let two = Matrix::from_slice(&stream, [2, 2], &[2.0f32, 0.0, 0.0, 2.0])?;
    for (shape, side) in [([2, LONG], Side::Left), ([LONG, 2], Side::Right)] {
        let b = Matrix::from_slice(&stream, shape, &ramp(1))?;
        let mut c = Matrix::<f32>::zeros(&stream, shape[0], shape[1])?;
        match side {
            Side::Left => blas.gemm(1.0, &two, &b, 0.0, &mut c)?,
            Side::Right => blas.symm(side, 1.0, Symmetric::lower(&two), &b, 0.0, &mut c)?,
        }
        assert!(stream.download(&c)? == ramp(2));
        blas.trmm(side, 2.0, Triangular::lower(&two), &b, &mut c)?;
        assert!(stream.download(&c)? == ramp(4));
    }
    // Routines other than gemm are asked about their workspace first.
    let names = ["rocblas_sgemm", "rocblas_ssymm", "rocblas_strmm"];
    assert_eq!(names.map(calls), [2, 4, 8]);
    Ok(())
}
