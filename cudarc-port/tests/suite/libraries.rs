//! Sizes and layouts that cudarc's own tests leave out.

use std::cell::Cell;
use std::sync::mpsc;

use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::{
    CudaBlas, Gemm, GemmConfig, Gemv, GemvConfig, StridedBatchedConfig, result, sys,
};
use cudarc::cublaslt::{Activation, CudaBlasLT, Matmul, MatmulConfig};
use cudarc::cufft::sys::{cufftType, double2, float2};
use cudarc::cufft::{CudaFft, FftDirection};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut};
use cudarc::nccl::{Comm, ReduceOp, group_end, group_start};
use half::f16;
use testkit::Outcome;

use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        gemm_checks_its_sizes,
        gemm_batches_with_a_shared_operand,
        gemv_steps_backwards,
        raw_gemm_as_candle_calls_it,
        cpu_only(raw_gemm_beyond_one_grid),
        matmul_with_a_bias_for_each_item,
        short_transforms_are_errors,
        transforms_of_overlapping_frames,
        complex_transforms_keep_their_input,
        short_collectives_are_errors,
        a_group_of_two_ranks_keeps_its_operands,
        cpu_only(a_thread_that_is_ending_gets_errors),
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

fn matmul_with_a_bias_for_each_item() -> Outcome {
    let stream = stream()?;
    if hipblaslt::check_kernels(&stream.context().as_hip()).is_err() {
        return testkit::skip("hipBLASLt has no kernels");
    }
    let blas = CudaBlasLT::new(stream.clone())?;
    let upload = |values: &[f32]| {
        stream.clone_htod(&values.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>())
    };
    let (a, b) = (
        upload(&[1.0, 2.0, 3.0, 4.0])?,
        upload(&[1.0, 1.0, 2.0, 0.0])?,
    );
    let (bias, mut c) = (upload(&[1.0, -9.0, 10.0, 20.0])?, upload(&[0.0; 4])?);
    #[rustfmt::skip]
    let config = MatmulConfig {
        transa: false, transb: false, transc: false, m: 2, n: 1, k: 2, alpha: 1.0, lda: 2, ldb: 2, beta: 0.0, ldc: 2,
        stride_a: Some(0), stride_b: Some(2), stride_c: Some(2), stride_bias: Some(2), batch_size: Some(2),
    };
    // SAFETY: the port asks for nothing.
    let mut run = |config| unsafe {
        blas.matmul(config, &a, &b, &mut c, Some(&bias), Some(&Activation::Relu))
    };
    // With no strides it is one product, whatever the batch size.
    run(MatmulConfig {
        stride_a: None,
        stride_b: None,
        stride_c: None,
        ..config
    })?;
    run(config)?;
    assert_fails(
        run(MatmulConfig {
            stride_bias: Some(3),
            ..config
        }),
        &["the bias"],
    );
    assert_eq!(
        stream.clone_dtoh(&c)?,
        [5.0, 0.0, 12.0, 24.0].map(f16::from_f32)
    );
    Ok(())
}

fn short_transforms_are_errors() -> Outcome {
    let stream = stream()?;
    let plan = CudaFft::plan_1d(8, cufftType::CUFFT_R2C, 2, stream.clone())?;
    let (signal, mut spectrum) = (
        stream.alloc_zeros::<f32>(16)?,
        stream.alloc_zeros::<float2>(10)?,
    );
    assert_fails(
        plan.exec_r2c(&signal.slice(1..), &mut spectrum),
        &["input", "needs 16"],
    );
    assert_fails(
        plan.exec_r2c(&signal, &mut spectrum.slice_mut(1..)),
        &["output", "needs 10"],
    );
    assert_fails(
        plan.exec_c2r(&mut spectrum, &mut signal.try_clone()?),
        &["CUFFT_R2C"],
    );
    assert_fails(
        CudaFft::plan_1d(0, cufftType::CUFFT_C2C, 1, stream),
        &["INVALID_SIZE"],
    );
    Ok(())
}

/// Transforms of 4 points need no twiddles, so small integers stay exact.
fn transforms_of_overlapping_frames() -> Outcome {
    let stream = stream()?;
    let plan = CudaFft::plan_many(
        &[4],
        Some(&[4]),
        1,
        2,
        Some(&[3]),
        1,
        4,
        cufftType::CUFFT_D2Z,
        2,
        stream.clone(),
    )?;
    let mut spectra = stream.alloc_zeros::<double2>(7)?;
    plan.exec_d2z(
        &stream.clone_htod(&[1.0, 2.0, 3.0, 4.0, 0.0, 0.0])?,
        &mut spectra,
    )?;
    let found: Vec<_> = stream
        .clone_dtoh(&spectra)?
        .iter()
        .map(|z| [z.x, z.y].map(|x| x.round() as i32))
        .collect();
    assert_eq!(
        found,
        [[10, 0], [-2, 2], [-2, 0], [0, 0], [7, 0], [3, -4], [-1, 0]]
    );
    Ok(())
}

fn complex_transforms_keep_their_input() -> Outcome {
    let stream = stream()?;
    let plan = CudaFft::plan_2d(2, 4, cufftType::CUFFT_Z2Z, stream.clone())?;
    let mut impulse = [double2::default(); 8];
    impulse[5].x = 1.0;
    let (mut input, mut output) = (
        stream.clone_htod(&impulse)?,
        stream.alloc_zeros::<double2>(8)?,
    );
    for (direction, sign) in [(FftDirection::Forward, -1.0), (FftDirection::Inverse, 1.0)] {
        plan.exec_z2z(&mut input, &mut output, direction)?;
        let found: Vec<_> = stream
            .clone_dtoh(&output)?
            .iter()
            .map(|z| z.y * sign)
            .collect();
        assert_eq!(found, [0.0, 1.0, 0.0, -1.0, 0.0, -1.0, 0.0, 1.0]);
    }
    assert_eq!(stream.clone_dtoh(&input)?, impulse);
    Ok(())
}

fn short_collectives_are_errors() -> Outcome {
    let stream = stream()?;
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    let (mut long, mut short) = (stream.clone_htod(&[1; 4])?, stream.clone_htod(&[7; 3])?);
    assert_fails(
        rank.all_reduce(&long, &mut short, &ReduceOp::Sum),
        &["4 elements of output, not 3"],
    );
    assert_fails(
        rank.all_gather(&long, &mut short),
        &["4 elements of output"],
    );
    assert_fails(
        rank.reduce_scatter(&short, &mut long, &ReduceOp::Sum),
        &["4 elements of input"],
    );
    assert_fails(
        rank.group()
            .broadcast(Some(short.as_view()), long.as_view_mut(), 0),
        &["4 elements of input"],
    );
    assert_fails(rank.send(&short, -1), &["the peer is -1"]);
    assert_fails(group_end(), &["no group open"]);
    rank.all_reduce(&short, &mut long, &ReduceOp::Max)?;
    assert_eq!(stream.clone_dtoh(&long)?, [7, 7, 7, 1]);
    Ok(())
}

fn a_group_of_two_ranks_keeps_its_operands() -> Outcome {
    if CudaContext::device_count()? < 2 {
        return testkit::skip("there is one device");
    }
    let streams = vec![
        CudaContext::new(0)?.default_stream(),
        CudaContext::new(1)?.default_stream(),
    ];
    let (ranks, mut sums) = (Comm::from_devices(streams)?, Vec::new());
    group_start()?;
    for rank in &ranks {
        let mut sum = rank.stream().alloc_zeros::<u32>(1)?;
        rank.all_reduce(
            &rank.stream().clone_htod(&[rank.rank() as u32 + 1])?,
            &mut sum,
            &ReduceOp::Sum,
        )?;
        // This would get the input's memory, if that were free.
        sums.push((sum, rank.stream().clone_htod(&[100u32])?));
    }
    group_end()?;
    for (sum, _) in sums {
        assert_eq!(Vec::try_from(sum)?, [3]);
    }
    Ok(())
}

fn a_thread_that_is_ending_gets_errors() -> Outcome {
    struct Last(Option<Box<dyn FnOnce()>>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|work| work());
        }
    }
    thread_local!(static LAST: Cell<Option<Last>> = const { Cell::new(None) });

    let stream = stream()?;
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    let (from, mut to) = (stream.clone_htod(&[3])?, stream.clone_htod(&[0])?);
    let (own, (sender, receiver)) = (stream.clone(), mpsc::channel());
    let flags = CUgraphInstantiate_flags(0);
    let work = move || {
        let (stream, sum) = (rank.stream(), &ReduceOp::Sum);
        let failures = [
            group_start().is_err(),
            group_end().is_err(),
            (stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)).is_err(),
            stream.end_capture(flags).is_err(),
            (rank.group().all_reduce_in_place(to.as_view_mut(), sum)).is_err(),
        ];
        let alone = rank.all_reduce(&from, &mut to, sum);
        drop(sender.send((failures, alone, to, rank)));
    };
    let thread = std::thread::spawn(move || {
        LAST.set(Some(Last(Some(Box::new(work)))));
        // The port's thread-locals start later, and so end earlier.
        assert!(group_end().is_err() && own.end_capture(flags).is_err());
    });
    thread.join().expect("the thread ends");
    let (failures, alone, to, _rank) = receiver.recv()?;
    assert_eq!(failures, [true; 5]);
    // The group's end leaves its failure here, as a status alone.
    assert!(stream.context().check_err().is_err());
    alone?;
    assert_eq!(stream.clone_dtoh(&to)?, [3]);
    Ok(())
}
