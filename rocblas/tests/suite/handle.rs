//! The handle: its lifetime, its workspace, graphs, and raw calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hip::{ErrorKind, Matrix, Stream, call};
use rocblas::sys::{self, rocblas_diagonal, rocblas_fill, rocblas_operation};
use rocblas::{Blas, MathMode, Packed, Side, Triangular, VectorsMut};
use testkit::{CountingAllocator, Outcome, Test, assert_error, tests};

use crate::start;

pub(crate) fn tests() -> Vec<Test> {
    tests![
        work_outlives_its_handle_and_operands,
        work_is_ordered_across_streams_and_threads,
        threads_share_a_handle,
        a_graph_owns_the_handle_and_is_ordered_with_it,
        capture_refuses_what_blocks,
        the_workspace_grows,
        a_size_query_runs_nothing,
        cpu_only(what_ignores_a_size_query_is_not_asked),
        a_raw_call_has_the_handle_to_itself,
        modes_are_kept,
        cpu_only(steady_gemm_makes_no_event_call),
        cpu_only(a_failure_leaves_the_handle_usable),
        cpu_only(an_operand_on_another_device_is_refused),
        steady_gemm_allocates_nothing,
    ]
}

fn matrix(stream: &Stream, values: [f32; 4]) -> hip::Result<Matrix<f32>> {
    Matrix::from_slice(stream, [2, 2], &values)
}

const A: [f32; 4] = [1.0, 2.0, 3.0, 4.0];
const SQUARED: [f32; 4] = [7.0, 10.0, 15.0, 22.0];

fn operands(stream: &Stream) -> hip::Result<(Matrix<f32>, Matrix<f32>)> {
    Ok((matrix(stream, A)?, matrix(stream, [0.0; 4])?))
}

fn work_outlives_its_handle_and_operands() -> Outcome {
    let (stream, blas) = start()?;
    let (a, mut c) = operands(&stream)?;
    blas.gemm(1.0, &a, &a, 0.0, &mut c)?;
    let other = stream.device().new_stream()?;
    drop((blas, a, stream));
    assert_eq!(other.download(&c)?, SQUARED);
    Ok(())
}

fn work_is_ordered_across_streams_and_threads() -> Outcome {
    let ((stream, first), (_, second)) = (start()?, start()?);
    let (a, mut c) = operands(&stream)?;
    first.gemm(1.0, &a, &a, 0.0, &mut c)?;
    let sum = std::thread::spawn(move || {
        second.gemm(-2.0, &a, &a, 1.0, &mut c)?;
        first.dot(c.row(0)?, a.row(0)?)
    });
    assert_eq!(sum.join().unwrap()?, -27.0);
    Ok(())
}

/// Each thread's calls change what the handle keeps: its pointer mode, and its list of addresses.
fn threads_share_a_handle() -> Outcome {
    let (stream, blas) = start()?;
    let double = |start: f32| -> hip::Result<Vec<f32>> {
        let (two, mut x) = (stream.upload(&[2.0f32])?, stream.upload(&[start])?);
        for _ in 0..8 {
            blas.scal(&two, VectorsMut::list([&mut x]))?;
            blas.scal(2.0, &mut x)?;
        }
        stream.download(&x)
    };
    std::thread::scope(|scope| {
        for (start, thread) in [1.0, 3.0, 5.0].map(|it| (it, scope.spawn(move || double(it)))) {
            assert_eq!(thread.join().unwrap()?, [start * 65_536.0]);
        }
        Ok(())
    })
}

fn a_graph_owns_the_handle_and_is_ordered_with_it() -> Outcome {
    let (stream, blas) = start()?;
    let ((a, mut c), other) = (operands(&stream)?, stream.device().new_stream()?);
    let graph = stream.capture(|| blas.gemm(1.0, &a, &a, 1.0, &mut c))?;
    assert_eq!(stream.download(&c)?, [0.0; 4]);
    graph.replay(&other)?;
    // It shares only the workspace with the replay.
    assert_eq!(blas.asum(a.row(1)?)?, 7.0);
    drop((blas, a));
    graph.replay(&other)?;
    assert_eq!(stream.download(&c)?, SQUARED.map(|x| 2.0 * x));
    Ok(())
}

fn capture_refuses_what_blocks() -> Outcome {
    let (stream, blas) = start()?;
    let ((a, mut c), one) = (operands(&stream)?, stream.upload(&[1.0f32])?);
    let graph = stream.capture(|| {
        let (x, refused) = (a.row(0)?, |result| {
            assert_error::<()>(result, ErrorKind::Capture, &[])
        });
        for result in [blas.dot(x, x), blas.dotc(x, x), blas.nrm2(x), blas.asum(x)] {
            assert_error(result, ErrorKind::Capture, &["_into"]);
        }
        refused(blas.iamax(x).map(drop));
        refused(blas.iamin(x).map(drop));
        refused(Blas::new(&stream).map(drop));
        refused(blas.gemm(&one, &a, &a, &one, &mut c));
        blas.gemm(1.0, &a, &a, 0.0, &mut c)
    })?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&c)?, SQUARED);
    Ok(())
}

/// `x = a x`, for an upper triangle of order `n`.
///
/// # Safety
/// The operands have that order, or the call is a size query.
unsafe fn trmv(handle: sys::rocblas_handle, n: i32, a: *const f32, x: *mut f32) -> hip::Result<()> {
    let (upper, plain) = (
        rocblas_fill::rocblas_fill_upper,
        rocblas_operation::rocblas_operation_none,
    );
    let diagonal = rocblas_diagonal::rocblas_diagonal_non_unit;
    // SAFETY: the caller's promise.
    unsafe {
        call!(sys::rocblas_strmv(
            handle, upper, plain, diagonal, n, a, n, x, 1
        ))
    }
}

fn the_workspace_grows() -> Outcome {
    let (stream, blas) = start()?;
    let (a, mut x) = (stream.upload(&[2.0f32])?, stream.upload(&[3.0f32])?);
    // SAFETY: it is a size query.
    let asked =
        blas.workspace_bytes(|handle| unsafe { trmv(handle, 10 << 20, a.as_raw(), x.as_raw()) })?;
    // rocBLAS wants a copy of the vector, and cuBLAS never asks.
    assert!(
        asked >= 40 << 20 || hip::platform::current()?.platform() == hip::Platform::Nvidia,
        "{asked}"
    );
    let mut double = |bytes| {
        blas.with_raw(bytes, |work, handle| {
            // SAFETY: both operands are declared, and have one element.
            unsafe { trmv(handle, 1, work.read(&a)?, work.write(&mut x)?) }
        })
    };
    double(40 << 20)?;
    let graph = stream.capture(|| double(48 << 20))?;
    double(0)?;
    graph.replay(&stream)?;
    drop(graph);
    double(0)?;
    assert_eq!(stream.download(&x)?, [48.0]);
    Ok(())
}

/// Captures the two routines that rocBLAS would run if it were asked for their workspace.
fn a_size_query_runs_nothing() -> Outcome {
    let (stream, blas) = start()?;
    let column = |values: [f64; 2]| Matrix::from_slice(&stream, [2, 1], &values);
    let (diagonals, mut x) = (column([2.0, 4.0])?, column([8.0, 8.0])?);
    let (a, mut b) = (
        diagonals.slice(..1, ..)?,
        Matrix::from_slice(&stream, [1, 1], &[5.0])?,
    );
    let graph = stream.capture(|| {
        blas.trsv(Triangular::upper(Packed(&diagonals)), &mut x)?;
        blas.trsm(Side::Left, 0.0, Triangular::upper(a), &mut b)
    })?;
    assert_eq!(stream.download(&x)?, [8.0, 8.0]);
    assert_eq!(stream.download(&b)?, [5.0]);
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [4.0, 2.0]);
    assert_eq!(stream.download(&b)?, [0.0]);
    Ok(())
}

fn what_ignores_a_size_query_is_not_asked() -> Outcome {
    a_size_query_runs_nothing()?;
    let functions = ["rocblas_dtpsv_strided_batched", "rocblas_dtrsm"];
    assert_eq!(functions.map(rocm_cpu::calls), [1, 1]);
    Ok(())
}

fn a_raw_call_has_the_handle_to_itself() -> Outcome {
    let (stream, blas) = start()?;
    let (a, mut c) = operands(&stream)?;
    let mut square = || blas.gemm(1.0, &a, &a, 0.0, &mut c);
    assert_error(
        blas.with_raw(0, |_, _| square()),
        ErrorKind::Busy,
        &["the rocBLAS handle"],
    );
    assert_error(
        blas.workspace_bytes(|_| square()),
        ErrorKind::Busy,
        &["the rocBLAS handle"],
    );
    let unwind = || std::panic::resume_unwind(Box::new(()));
    assert!(catch_unwind(AssertUnwindSafe(|| blas.workspace_bytes(|_| unwind()))).is_err());
    let capture = || stream.capture(|| blas.with_raw(0, |_, _| unwind()));
    assert!(catch_unwind(AssertUnwindSafe(capture)).is_err());
    square()?;
    assert_eq!(stream.download(&c)?, SQUARED);
    Ok(())
}

fn modes_are_kept() -> Outcome {
    let (stream, blas) = start()?;
    assert_eq!(rocblas::version()?.0, 5);
    assert_eq!(
        (blas.allows_atomics()?, blas.math_mode()?),
        (false, MathMode::Full)
    );
    blas.clone().allow_atomics(true)?;
    blas.set_math_mode(MathMode::Tf32)?;
    assert!(blas.allows_atomics()?);
    if stream.device().properties().arch == "gfx942" {
        assert_eq!(blas.math_mode()?, MathMode::Tf32);
    }
    blas.set_math_mode(MathMode::Full)?;
    assert_eq!(blas.math_mode()?, MathMode::Full);
    Ok(())
}

fn steady_gemm_makes_no_event_call() -> Outcome {
    let (stream, blas) = start()?;
    let (a, mut c) = operands(&stream)?;
    blas.gemm(1.0, &a, a.t(), 0.0, &mut c)?;
    let counts = || {
        let [checks, products] = ["hipGetDevice", "rocblas_sgemm"].map(rocm_cpu::calls);
        [checks, products, rocm_cpu::total_calls()]
    };
    let [checks, products, all] = counts();
    (0..50).try_for_each(|_| blas.gemm(1.0, &a, a.t(), 0.0, &mut c))?;
    // These two make up the total, which leaves none for an event.
    assert_eq!(counts(), [checks + 50, products + 50, all + 100]);
    Ok(())
}

fn steady_gemm_allocates_nothing() -> Outcome {
    let (stream, blas) = start()?;
    let (a, mut c) = operands(&stream)?;
    let mut batch = hip::Batch::zeros_with_order(&stream, [3, 2, 2], hip::Order::RowMajor)?;
    let inputs = batch.to_dense(&stream, hip::Order::RowMajor)?;
    let mut multiply = || {
        blas.gemm(1.0, &a, a.t(), 0.0, &mut c)?;
        blas.gemm(1.0, &inputs, &a, 0.0, &mut batch)
    };
    multiply()?;
    let before = CountingAllocator::allocations();
    multiply()?;
    assert_eq!(CountingAllocator::allocations(), before);
    Ok(())
}

fn a_failure_leaves_the_handle_usable() -> Outcome {
    let (stream, blas) = start()?;
    let ((a, mut c), one) = (operands(&stream)?, stream.upload(&[1.0f32])?);
    let (internal, no_memory) = (6, 5);
    // The pointer mode has to be put back. The first call is the size query.
    rocm_cpu::fail_call("rocblas_sscal", 1, internal);
    let failed = blas.scal(&one, c.row_mut(0)?);
    assert_error(
        failed,
        ErrorKind::Vendor,
        &["scal of length 2", "rocblas_status_internal_error"],
    );
    // GEMM asks for its workspace only when that has run out.
    rocm_cpu::fail_call("rocblas_sgemm", 0, no_memory);
    blas.gemm(1.0, &a, &a, 0.0, &mut c)?;
    assert_eq!(stream.download(&c)?, SQUARED);
    Ok(())
}

fn an_operand_on_another_device_is_refused() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942(), rocm_cpu::Pose::gfx942()]);
    let (here, there) = (
        hip::Device::new(0)?.new_stream()?,
        hip::Device::new(1)?.new_stream()?,
    );
    let (a, mut c) = (matrix(&there, A)?, matrix(&here, A)?);
    assert_error(
        Blas::new(&here)?.gemm(1.0, &a, &a, 0.0, &mut c),
        ErrorKind::WrongDevice,
        &["gemm"],
    );
    assert_eq!(here.download(&c)?, A);
    Ok(())
}
