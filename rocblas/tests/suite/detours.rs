//! The routes around rocBLAS's defects that values alone do not show on the CPU device.

use hip::{Batch, Matrix, Order, bf16, f16};
use rocblas::{Matrices, Side, Symmetric, Triangular};
use rocm_cpu::calls;
use rocm_reference::{Scalar, assert_close, gemm, sample};
use testkit::{Outcome, Test};

use crate::start;

const LAUNCH: &str = "hipModuleLaunchKernel";

pub(crate) fn tests() -> Vec<Test> {
    let gfx12 = |test: Test| test.env("ROCM_RS_CPU_DEVICES", "gfx1201");
    let mut tests = testkit::tests![cpu_only(own_kernels_serve), cpu_only(solves_are_guarded)];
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
