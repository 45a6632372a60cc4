//! The sizes and layouts of `cublas` that cudarc's own tests leave out.

use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::{
    CudaBlas, Gemm, GemmConfig, Gemv, GemvConfig, StridedBatchedConfig, result, sys,
};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{DevicePtr, DevicePtrMut};
use half::f16;
use rocblas::sys::rocblas_status;
use testkit::Outcome;

use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        gemm_checks_its_sizes,
        gemm_batches_with_a_shared_operand,
        gemv_steps_backwards,
        raw_gemm_as_candle_calls_it,
        cpu_only(raw_gemm_beyond_one_grid),
        isolated(raw_gemm_copies_an_input_on_gfx12).env("ROCM_RS_CPU_DEVICES", "gfx1201"),
        cpu_only(raw_gemm_asks_for_more_workspace),
        scalars_on_the_device_are_not_captured,
    ]
}

/// The product of 2×2 matrices, the first transposed.
const SQUARE: GemmConfig<f32> = GemmConfig {
    transa: CUBLAS_OP_T,
    transb: CUBLAS_OP_N,
    m: 2,
    n: 2,
    k: 2,
    alpha: 1.0,
    lda: 2,
    ldb: 2,
    beta: 0.0,
    ldc: 2,
};

fn gemm_checks_its_sizes() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let (a, mut c) = (
        stream.clone_htod(&[1.0f32; 4])?,
        stream.clone_htod(&[7.0f32; 4])?,
    );
    // SAFETY: the port asks for nothing.
    unsafe {
        assert_fails(
            blas.gemm(SQUARE, &a, &a, &mut c.slice_mut(1..)),
            &["operand c", "needs 4 elements"],
        );
        assert_fails(
            blas.gemm(GemmConfig { ldb: 3, ..SQUARE }, &a, &a, &mut c),
            &["operand b", "needs 5"],
        );
        assert_fails(
            blas.gemm(GemmConfig { ldc: 1, ..SQUARE }, &a, &a, &mut c),
            &["overlaps"],
        );
        assert_fails(
            blas.gemm(GemmConfig { k: -1, ..SQUARE }, &a, &a, &mut c),
            &["k is -1"],
        );
    }
    assert_eq!(stream.clone_dtoh(&c)?, [7.0; 4]);
    Ok(())
}

fn gemm_batches_with_a_shared_operand() -> Outcome {
    let stream = stream()?;
    let a = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0])?;
    let b = stream.clone_htod(&[1.0f32, 0.0, 0.0, 1.0, 0.0, 2.0, 2.0, 0.0])?;
    let mut c = stream.alloc_zeros::<f32>(8)?;
    let config = StridedBatchedConfig {
        gemm: SQUARE,
        batch_size: 2,
        stride_a: 0,
        stride_b: 4,
        stride_c: 4,
    };
    // SAFETY: the port asks for nothing.
    unsafe { CudaBlas::new(stream.clone())?.gemm_strided_batched(config, &a, &b, &mut c) }?;
    assert_eq!(
        stream.clone_dtoh(&c)?,
        [1.0, 3.0, 2.0, 4.0, 4.0, 8.0, 2.0, 6.0]
    );
    Ok(())
}

fn gemv_steps_backwards() -> Outcome {
    let stream = stream()?;
    let (a, x) = (
        stream.clone_htod(&[1.0f32, 10.0])?,
        stream.clone_htod(&[2.0f32, 0.0, 3.0])?,
    );
    let mut y = stream.alloc_zeros::<f32>(1)?;
    let config = GemvConfig {
        trans: CUBLAS_OP_N,
        m: 1,
        n: 2,
        alpha: 1.0,
        lda: 1,
        incx: -2,
        beta: 0.0,
        incy: 1,
    };
    // SAFETY: the port asks for nothing.
    unsafe { CudaBlas::new(stream.clone())?.gemv(config, &a, &x, &mut y) }?;
    assert_eq!(stream.clone_dtoh(&y)?, [23.0]);
    Ok(())
}

fn raw_gemm_as_candle_calls_it() -> Outcome {
    use sys::cublasComputeType_t::{CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_32F};
    let stream = stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let a = stream.clone_htod(&[1.0, 2.0, 3.0, 4.0].map(f16::from_f32))?;
    let (wide, narrow) = ([2.0f32, 0.0], [f16::from_f32(2.0), f16::ZERO]);
    let scalars = [
        (
            CUBLAS_COMPUTE_32F,
            wide.each_ref().map(|x| std::ptr::from_ref(x).cast()),
        ),
        (
            CUBLAS_COMPUTE_16F,
            narrow.each_ref().map(|x| std::ptr::from_ref(x).cast()),
        ),
    ];
    for (compute, [alpha, beta]) in scalars {
        let mut c = stream.alloc_zeros::<f16>(2)?;
        let ((from, _reading), (to, writing)) = (a.device_ptr(&stream), c.device_ptr_mut(&stream));
        let (half, algorithm) = (
            sys::cudaDataType_t::CUDA_R_16F,
            sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT_TENSOR_OP,
        );
        // SAFETY: each of the 2 items is the product of 2 elements of `a` with themselves.
        #[rustfmt::skip]
        let queued = unsafe {
            result::gemm_strided_batched_ex(
                *blas.handle(), CUBLAS_OP_T, CUBLAS_OP_N, 1, 1, 2, alpha, from as _, half, 2, 2,
                from as _, half, 2, 2, beta, to as _, half, 1, 1, 2, compute, algorithm,
            )
        };
        queued.map(|()| drop(writing))?;
        assert_eq!(stream.clone_dtoh(&c)?, [10.0, 50.0].map(f16::from_f32));
    }
    Ok(())
}

fn raw_gemm_beyond_one_grid() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    for (n, items) in [(600_000, 1), (2, 70_000)] {
        let values = Vec::from_iter((0..n * items).map(|index| index as f32));
        let (a, b) = (stream.clone_htod(&[2f32])?, stream.clone_htod(&values)?);
        let mut c = stream.alloc_zeros::<f32>(values.len())?;
        let ((a, _a), (b, _b)) = (a.device_ptr(&stream), b.device_ptr(&stream));
        let (to, writing) = c.device_ptr_mut(&stream);
        let [alpha, beta] = [&1f32, &0.0].map(|x| std::ptr::from_ref(x).cast());
        let (single, step) = (sys::cudaDataType_t::CUDA_R_32F, n.into());
        // SAFETY: each item of `b` and `c` is a row of `n` elements, and all share `a`.
        #[rustfmt::skip]
        let queued = unsafe {
            result::gemm_strided_batched_ex(
                *blas.handle(), CUBLAS_OP_N, CUBLAS_OP_N, 1, n, 1, alpha, a as _, single, 1, 0,
                b as _, single, 1, step, beta, to as _, single, 1, step, items,
                sys::cublasComputeType_t::CUBLAS_COMPUTE_32F,
                sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT_TENSOR_OP,
            )
        };
        queued.map(|()| drop(writing))?;
        let doubled = values.iter().map(|value| 2.0 * value);
        assert!(doubled.eq(stream.clone_dtoh(&c)?), "{items} of {n} columns");
    }
    Ok(())
}

/// There hipBLASLt's kernels would read past an input that is not contiguous along k.
fn raw_gemm_copies_an_input_on_gfx12() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let values = [1.0, 2.0, 0.0, 3.0, 4.0, 0.0, 5.0, 6.0, 0.0, 7.0, 8.0].map(f16::from_f32);
    let (a, mut c) = (stream.clone_htod(&values)?, stream.alloc_zeros::<f32>(8)?);
    let ((a, _a), (to, writing)) = (a.device_ptr(&stream), c.device_ptr_mut(&stream));
    let [alpha, beta] = [&1f32, &0.0].map(|x| std::ptr::from_ref(x).cast());
    let (half, single) = (
        sys::cudaDataType_t::CUDA_R_16F,
        sys::cudaDataType_t::CUDA_R_32F,
    );
    // SAFETY: each of the 2 items is a 2×2 matrix of `a` times the transpose of the first.
    #[rustfmt::skip]
    let queued = unsafe {
        result::gemm_strided_batched_ex(
            *blas.handle(), CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, alpha, a as _, half, 3, 6,
            a as _, half, 3, 0, beta, to as _, single, 2, 4, 2,
            sys::cublasComputeType_t::CUBLAS_COMPUTE_32F,
            sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT_TENSOR_OP,
        )
    };
    queued.map(|()| drop(writing))?;
    assert_eq!(
        stream.clone_dtoh(&c)?,
        [10.0, 14.0, 14.0, 20.0, 26.0, 30.0, 38.0, 44.0]
    );
    assert!(rocm_cpu::total_calls() == 0 || rocm_cpu::calls("hipModuleLaunchKernel") == 1);
    Ok(())
}

/// Queues `c = alpha a a + beta c` for single `f32`s.
///
/// # Safety
/// `a` and `c` are on the device, and the factors are where the pointer mode says.
#[rustfmt::skip]
unsafe fn square(blas: &CudaBlas, [alpha, a, beta, c]: [u64; 4]) -> Result<(), result::CublasError> {
    let single = sys::cudaDataType_t::CUDA_R_32F;
    // SAFETY: the caller's promise.
    unsafe {
        result::gemm_strided_batched_ex(
            *blas.handle(), CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, alpha as _, a as _, single, 1, 0,
            a as _, single, 1, 0, beta as _, c as _, single, 1, 0, 1,
            sys::cublasComputeType_t::CUBLAS_COMPUTE_32F,
            sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT_TENSOR_OP,
        )
    }
}

fn raw_gemm_asks_for_more_workspace() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let (mut values, one) = (stream.clone_htod(&[3f32, 1.0])?, 1f32);
    let ((a, writing), factor) = (values.device_ptr_mut(&stream), &raw const one as u64);
    let too_little = rocblas_status::rocblas_status_memory_error.0;
    rocm_cpu::fail_call("rocblas_gemm_strided_batched_ex", 0, too_little);
    // SAFETY: the buffer has both elements, and the factor is on the host.
    unsafe { square(&blas, [factor, a, factor, a + 4]) }?;
    drop(writing);
    assert_eq!(rocm_cpu::calls("rocblas_start_device_memory_size_query"), 1);
    assert_eq!(stream.clone_dtoh(&values)?, [3.0, 10.0]);
    Ok(())
}

/// rocBLAS reads them as it queues, so a replay would miss later values.
fn scalars_on_the_device_are_not_captured() -> Outcome {
    let stream = stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    blas.set_pointer_mode(sys::cublasPointerMode_t::CUBLAS_POINTER_MODE_DEVICE)?;
    let mut values = stream.clone_htod(&[2f32, 3.0, 4.0, 5.0])?;
    let (start, writing) = values.device_ptr_mut(&stream);
    // SAFETY: all four are elements of the buffer.
    let queue = || unsafe { square(&blas, [0, 4, 8, 12].map(|offset| start + offset)) };
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    assert_fails(queue(), &["scalars on the device"]);
    stream.end_capture(CUgraphInstantiate_flags(0))?;
    queue().map(|()| drop(writing))?;
    assert_eq!(stream.clone_dtoh(&values)?, [2.0, 3.0, 4.0, 38.0]);
    Ok(())
}
