//! GEMM and copies, beside the direct vendor calls and cudarc.

use std::sync::Arc;

use cudarc::cublas::sys::{self as cublas, cublasOperation_t::CUBLAS_OP_N};
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::{CudaContext, CudaStream, sys as cuda};
use rocm::hip::{Matrix, Order, PinnedBuffer, bf16};
use rocm::rocblas::Blas;

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    small_gemm(gpu)?;
    large_gemm(gpu)?;
    copies(gpu)
}

pub(crate) fn untracked_stream() -> Outcome<Arc<CudaStream>> {
    let context = CudaContext::new(0)?;
    // SAFETY: each of its buffers is used on one stream, and outlives that stream's work.
    unsafe { context.disable_event_tracking() };
    Ok(context.new_stream()?)
}

/// A cuBLAS handle on our stream, for direct calls with the very same operands as ours.
pub(crate) fn direct_handle(gpu: &Gpu) -> Outcome<CudaBlas> {
    let blas = CudaBlas::new(gpu.cudarc_stream.clone())?;
    // SAFETY: on this platform our stream is a CUDA stream, and it outlives the handle.
    unsafe { cublas::cublasSetStream_v2(*blas.handle(), gpu.stream.as_raw().cast()) }.result()?;
    Ok(blas)
}

/// A square product through cudarc.
fn cudarc_gemm<T>(
    stream: &Arc<CudaStream>,
    n: usize,
    values: &[T],
    [alpha, beta]: [T; 2],
) -> Outcome<impl FnMut() -> Outcome + use<T>>
where
    T: cudarc::driver::DeviceRepr + Copy,
    CudaBlas: Gemm<T>,
{
    let blas = CudaBlas::new(stream.clone())?;
    let (a, b, mut c) = (
        stream.clone_htod(values)?,
        stream.clone_htod(values)?,
        stream.clone_htod(values)?,
    );
    let (n, transa, transb) = (n as i32, CUBLAS_OP_N, CUBLAS_OP_N);
    let config = GemmConfig {
        transa,
        transb,
        m: n,
        n,
        k: n,
        alpha,
        lda: n,
        ldb: n,
        beta,
        ldc: n,
    };
    // SAFETY: each matrix is n by n.
    Ok(move || Ok(unsafe { blas.gemm(config, &a, &b, &mut c) }?))
}

fn matrices<T: rocm::hip::Element>(gpu: &Gpu, n: usize, values: &[T]) -> Outcome<[Matrix<T>; 3]> {
    let matrix = || Matrix::new(gpu.stream.upload(values)?, [n, n], Order::ColumnMajor);
    Ok([matrix()?, matrix()?, matrix()?])
}

fn small_gemm(gpu: &Gpu) -> Outcome {
    const N: i32 = 32;
    let values = [0.5f32; (N * N) as usize];
    let [a, b, mut c] = matrices(gpu, N as usize, &values)?;
    let (blas, handle) = (Blas::new(&gpu.stream)?, direct_handle(gpu)?);
    let (x, y, z, op) = (a.as_raw(), b.as_raw(), c.as_raw(), CUBLAS_OP_N);
    let mut direct = || {
        // SAFETY: each matrix is N by N, and all their work is on this stream.
        let status = unsafe {
            cublas::cublasSgemm_v2(
                *handle.handle(),
                op,
                op,
                N,
                N,
                N,
                &1.0,
                x,
                N,
                y,
                N,
                &0.0,
                z,
                N,
            )
        };
        Ok(status.result()?)
    };
    let cudarc = |stream| cudarc_gemm(stream, N as usize, &values, [1.0, 0.0]);
    compare(
        gpu,
        "queue a 32×32 sgemm",
        Method::ENQUEUE.target(1.03),
        &mut [
            ("cublasSgemm", &mut direct),
            ("rocm", &mut || Ok(blas.gemm(1.0, &a, &b, 0.0, &mut c)?)),
            ("cudarc", &mut cudarc(&gpu.cudarc_stream)?),
            ("cudarc, tracking off", &mut cudarc(&untracked_stream()?)?),
        ],
    )
}

fn large_gemm(gpu: &Gpu) -> Outcome {
    const N: i32 = 8192;
    // A GPU multiplies regular data faster, because it draws less power.
    let scramble = |i: u32| {
        (i.wrapping_mul(0x9e37_79b9)
            .rotate_left(13)
            .wrapping_mul(0x85eb_ca6b)
            >> 8) as f32
    };
    let values: Vec<_> = (0..(N * N) as u32)
        .map(|i| bf16::from_f32(scramble(i) / 8_388_608.0 - 1.0))
        .collect();
    let [a, b, mut c] = matrices(gpu, N as usize, &values)?;
    let (blas, handle) = (Blas::new(&gpu.stream)?, direct_handle(gpu)?);
    let (x, y, z, op) = (
        a.as_raw().cast(),
        b.as_raw().cast(),
        c.as_raw().cast(),
        CUBLAS_OP_N,
    );
    let mut direct = || {
        let (one, zero) = (
            std::ptr::from_ref(&1f32).cast(),
            std::ptr::from_ref(&0f32).cast(),
        );
        let (kind, compute) = (
            cublas::cudaDataType::CUDA_R_16BF,
            cublas::cublasComputeType_t::CUBLAS_COMPUTE_32F,
        );
        let (handle, algorithm) = (
            *handle.handle(),
            cublas::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        );
        // SAFETY: each matrix is N by N, and all their work is on this stream.
        let status = unsafe {
            cublas::cublasGemmEx(
                handle, op, op, N, N, N, one, x, kind, N, y, kind, N, zero, z, kind, N, compute,
                algorithm,
            )
        };
        Ok(status.result()?)
    };
    compare(
        gpu,
        "8192³ bf16 GEMM",
        Method::finished(120, 3).target(1.01),
        &mut [
            ("cublasGemmEx", &mut direct),
            ("rocm", &mut || Ok(blas.gemm(1.0, &a, &b, 0.0, &mut c)?)),
            (
                "cudarc",
                &mut cudarc_gemm(
                    &gpu.cudarc_stream,
                    N as usize,
                    &values,
                    [bf16::ONE, bf16::ZERO],
                )?,
            ),
        ],
    )
}

fn copies(gpu: &Gpu) -> Outcome {
    const BYTES: usize = 1 << 30;
    let Gpu {
        stream,
        cudarc_stream: theirs,
        context,
        ..
    } = gpu;
    let (mut a, mut b) = (stream.zeros::<u8>(BYTES)?, stream.zeros::<u8>(BYTES)?);
    let mut pinned = PinnedBuffer::<u8>::zeros(&gpu.device, BYTES)?;
    let (their_a, mut their_b) = (
        theirs.alloc_zeros::<u8>(BYTES)?,
        theirs.alloc_zeros::<u8>(BYTES)?,
    );
    // SAFETY: only copies use it, and nothing looks at what they copied.
    let mut their_pinned = unsafe { context.alloc_pinned::<u8>(BYTES) }?;
    let direct = |from: *mut u8, to: *mut u8| {
        move || {
            // SAFETY: both have `BYTES` bytes, and all their work is on this stream.
            Ok(unsafe {
                cuda::cuMemcpyAsync(to as u64, from as u64, BYTES, stream.as_raw().cast())
            }
            .result()?)
        }
    };
    compare(
        gpu,
        "copy 1 GiB: within the device",
        Method::finished(50, 4).target(1.01),
        &mut [
            ("cuMemcpyAsync", &mut direct(a.as_raw(), b.as_raw())),
            ("rocm", &mut || Ok(stream.copy(&a, &mut b)?)),
            ("cudarc", &mut || {
                Ok(theirs.memcpy_dtod(&their_a, &mut their_b)?)
            }),
        ],
    )?;
    compare(
        gpu,
        "copy 1 GiB: from pinned memory",
        Method::finished(45, 1).target(1.01),
        &mut [
            ("cuMemcpyAsync", &mut direct(pinned.as_raw(), a.as_raw())),
            ("rocm", &mut || Ok(stream.copy(&pinned, &mut a)?)),
            ("cudarc", &mut || {
                Ok(theirs.memcpy_htod(&their_pinned, &mut their_b)?)
            }),
        ],
    )?;
    compare(
        gpu,
        "copy 1 GiB: to pinned memory",
        Method::finished(45, 1).target(1.01),
        &mut [
            ("cuMemcpyAsync", &mut direct(a.as_raw(), pinned.as_raw())),
            ("rocm", &mut || Ok(stream.copy(&a, &mut pinned)?)),
            ("cudarc", &mut || {
                Ok(theirs.memcpy_dtoh(&their_a, &mut their_pinned)?)
            }),
        ],
    )
}
