//! What rocSPARSE does not notice, and what can happen between the steps of a run.

use hip::sys::hipError_t;
use hip::{ErrorKind, Matrix, call};
use rocsparse::{CsrMatrix, Diagonal, Operation, Sparse, Triangle};
use testkit::{Outcome, assert_error};

use crate::support::{csr, open};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        the_install_decides,
        isolated(a_factor_that_may_hang_is_not_asked_for).cpu_only(),
        spmm_keeps_nan_to_the_rows_that_use_it,
        a_zero_on_the_diagonal_is_divided_by,
        isolated(a_kernel_that_is_not_launched).cpu_only(),
        isolated(replay_amid_a_tridiagonal_solve).cpu_only(),
        cpu_only(spmv_may_read_one_offset_too_many),
    ]
}

/// Makes each call of `function` leave `status` as HIP's last error, as a launch would.
fn spoil(function: &str, status: hipError_t) {
    rocm_cpu::on_call(function, move || {
        rocm_cpu::fail_call("hipSetDevice", 0, status.0);
        // SAFETY: it only fails.
        let _ = unsafe { hip::sys::hipSetDevice.get().unwrap()(0) };
    });
}

fn a_kernel_that_is_not_launched() -> Outcome {
    let (stream, sparse) = open()?;
    let a = CsrMatrix::<f32>::from_triplets(&stream, [1, 1], [(0, 0, 2.0)])?;
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    let plan = sparse.plan_spmv(Operation::Plain, &a)?;
    let words = &["could not launch"];

    spoil(
        "rocsparse_v2_spmv",
        hipError_t::hipErrorInvalidConfiguration,
    );
    let kind = ErrorKind::InvalidArgument;
    assert_error(plan.run(1.0, &a, &x, 0.0, &mut y), kind, words);
    assert_error(sparse.plan_spmv(Operation::Plain, &a), kind, words);

    spoil(
        "rocsparse_create_handle",
        hipError_t::hipErrorInvalidDeviceFunction,
    );
    assert_error(
        Sparse::new(&stream),
        ErrorKind::MissingKernels,
        &["no kernels"],
    );
    Ok(())
}

fn replay_amid_a_tridiagonal_solve() -> Outcome {
    let (stream, sparse) = open()?;
    let plan = sparse.plan_tridiagonal::<f32>(2, 1)?;
    let (side, diagonal) = (stream.zeros(1)?, stream.upload(&[2.0; 2])?);
    let column = |value| Matrix::from_slice(&stream, [2, 1], &[value; 2]);
    let (mut b, mut other_b) = (column(6.0)?, column(80.0)?);
    let graph = stream.capture(|| plan.run(&side, &diagonal, &side, &mut other_b))?;
    // Each submission starts by asking for the device, so the graph runs between any two steps.
    let turn = std::sync::Mutex::new((graph, stream.clone()));
    rocm_cpu::on_call("hipGetDevice", move || {
        drop(turn.try_lock().map(|it| it.0.replay(&it.1).unwrap()));
    });
    plan.run(&side, &diagonal, &side, &mut b)?;
    rocm_cpu::on_call("hipGetDevice", || ());
    assert_eq!(stream.download(&b)?, [3.0; 2]);
    Ok(())
}

fn spmv_may_read_one_offset_too_many() -> Outcome {
    let (stream, sparse) = open()?;
    let built = CsrMatrix::<f32>::from_triplets(&stream, [1, 1], [(0, 0, 2.0)])?;
    for a in [&built, &sparse.spgemm(1.0, &built, &built)?] {
        let (offsets, mut read) = (a.structure().row_offsets(), [0i32; 3]);
        assert_eq!(stream.download(offsets)?, [0, 1]);
        let (to, from) = (read.as_mut_ptr().cast(), offsets.as_raw().cast());
        let kind = hip::sys::hipMemcpyKind::hipMemcpyDeviceToHost;
        // SAFETY: `read` has 12 bytes, and the CPU device refuses to read past an allocation.
        unsafe { call!(hip::sys::hipMemcpy(to, from, 12, kind)) }?;
    }
    Ok(())
}

/// Without the check, an install that lacks the GPU ends the process.
fn the_install_decides() -> Outcome {
    let stream = hip::Device::best()?.new_stream()?;
    match Sparse::new(&stream) {
        Ok(_) => Ok(()),
        refused => {
            let arch = &stream.device().properties().arch;
            assert_error(refused, ErrorKind::MissingKernels, &["no kernels", arch]);
            Ok(())
        }
    }
}

fn spmm_keeps_nan_to_the_rows_that_use_it() -> Outcome {
    let (stream, sparse) = open()?;
    let a = csr(&stream, &[[2.0, 0.0], [0.0, 3.0]])?;
    let b = Matrix::from_slice(&stream, [2, 2], &[f64::INFINITY, 1.0, 1.0, 2.0])?;
    let mut c = Matrix::from_slice(&stream, [2, 2], &[1.0; 4])?;
    let plan = sparse.plan_spmm(Operation::Plain, &a, &b, &c)?;
    let graph = stream.capture(|| plan.run(1.0, &a, &b, 2.0, &mut c))?;
    plan.run(1.0, &a, &b, 2.0, &mut c)?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&c)?, [f64::INFINITY, 10.0, 13.0, 22.0]);
    Ok(())
}

fn a_zero_on_the_diagonal_is_divided_by() -> Outcome {
    let (stream, sparse) = open()?;
    let mut a = csr(&stream, &[[2.0, 0.0], [1.0, 4.0]])?;
    let (b, mut x) = (stream.upload(&[2.0, 9.0])?, stream.zeros(2)?);
    let plan = sparse.plan_spsv(Triangle::Lower, Diagonal::Stored, Operation::Plain, &a)?;
    for (last, expected) in [(0.0, f64::INFINITY), (4.0, 2.0)] {
        stream.fill(a.values_mut().slice_mut(2..)?, last)?;
        plan.run(1.0, &a, &b, &mut x)?;
        assert_eq!(stream.download(&x)?, [1.0, expected]);
    }
    Ok(())
}

fn a_factor_that_may_hang_is_not_asked_for() -> Outcome {
    let (stream, sparse) = open()?;
    let wave = stream.device().properties().wave_size as usize;
    for (order, calls) in [(wave, 0), (wave + 1, 1)] {
        let entries = (0..order).flat_map(|at| [(at, at, 9f32), (order - 1, at, 1.0)]);
        let a = CsrMatrix::from_triplets(&stream, [order; 2], entries)?;
        sparse.plan_ic0(&a)?.factor(&a)?;
        assert_eq!(rocm_cpu::calls("rocsparse_scsric0"), calls);
    }
    Ok(())
}
