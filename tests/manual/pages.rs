//! Each block of code in the manual, among the values that it takes for granted.

#![allow(unused_variables, reason = "a block may end with what it shows")]

use rocm::hip::{self, Device, Matrix, Order, Stream, Tensor, f16};
use rocm::lowp::{self, F4E2M1, F8E4M3};
use rocm::rocblas::{Blas, Side, Triangular};
use rocm::{amdsmi, hipblaslt, rccl, rocsolver};
use testkit::Outcome;

macro_rules! block {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"))
    };
}

macro_rules! items {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}

fn main() {
    let tests = testkit::tests![
        custom_kernels,
        fft,
        kernels,
        linear_algebra,
        low_precision,
        matmul,
        monitoring,
        multi_gpu,
        neural_networks,
        primitives,
        random,
        runtime,
        solvers,
        sparse,
        testing,
    ];
    let tests = tests.into_iter().map(testkit::Test::cpu_only).collect();
    let probe = || Device::best().map(|device| device.properties().arch.clone());
    testkit::main("", probe, [tests])
}

fn stream() -> rocm::Result<Stream> {
    Device::best()?.new_stream()
}

fn full<T: hip::Element, const N: usize>(
    stream: &Stream,
    shape: [usize; N],
    value: T,
) -> rocm::Result<Tensor<T, N>> {
    Tensor::from_slice(stream, shape, &vec![value; shape.iter().product()])
}

fn custom_kernels() -> Outcome {
    const SOURCE: &str = r#"
        extern "C" __global__ void axpy(float a, const float *x, float *y, unsigned n) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) y[i] += a * x[i];
        }"#;
    let (stream, n) = (stream()?, 2);
    let device = stream.device();
    let (x, mut y) = (stream.upload(&[1f32, 2.0])?, stream.upload(&[1f32; 2])?);
    block!("custom-kernels-1");
    assert_eq!(stream.download(&y)?, [3.0, 5.0]);
    Ok(())
}

/// The block keeps its result, so this shows only that no call fails.
fn fft() -> Outcome {
    let stream = stream()?;
    let images = full(&stream, [10, 480, 640], 1f32)?;
    block!("fft-1");
    Ok(stream.synchronize()?)
}

fn kernels() -> Outcome {
    use hip::Complex32;
    use hip::map::{Expr, Sum, gather, range, repeat};
    let (stream, scale, alpha) = (stream()?, 2f32, 3f32);
    let x = stream.upload(&[1f32, 2.0])?;
    let (mut y, mut z) = (stream.zeros::<f32>(2)?, stream.zeros::<f32>(2)?);
    block!("kernels-1");
    assert_eq!(stream.download(&z)?, [3.0; 2]);
    assert_eq!(stream.download(&y)?, [3.0, 6.0]);

    // These blocks keep their results, so they show only that no call fails.
    let points = stream.upload(&[Complex32::new(0.3, 0.6)])?;
    let (starts, ends, values) = (stream.upload(&[0u32])?, stream.upload(&[2u32])?, x);
    block!("kernels-2");
    let scores = full(&stream, [2, 3], 1f32)?;
    block!("kernels-3");
    Ok(stream.synchronize()?)
}

fn linear_algebra() -> Outcome {
    let stream = stream()?;
    let (a, b) = (full(&stream, [2, 3], 1f32)?, full(&stream, [1, 3], 2f32)?);
    let (l, mut c) = (full(&stream, [2, 2], 2f32)?, full(&stream, [2, 1], 0f32)?);
    block!("linear-algebra-1");
    assert_eq!(stream.download(&c)?, [3.0, 0.0]);
    Ok(())
}

fn low_precision() -> Outcome {
    block!("low-precision-1");
    let stream = stream()?;
    let weights = full(&stream, [2, 32], 448f32)?;
    let mut codes = Matrix::<F8E4M3>::zeros(&stream, 2, 32)?;
    let (mut scales, mut halves) = (stream.zeros(2)?, Matrix::<f16>::zeros(&stream, 2, 32)?);
    block!("low-precision-2");
    assert_eq!(stream.download(&scales)?, [1.0; 2]);
    assert_eq!(stream.download(&halves)?, [f16::from_f32(384.0); 64]);
    Ok(())
}

fn matmul() -> Outcome {
    let stream = stream()?;
    let (x, weights) = (full(&stream, [2, 32], 1f32)?, full(&stream, [3, 32], 2f32)?);
    let (bias, mut y) = (stream.upload(&[1f32; 3])?, full(&stream, [2, 3], 0f32)?);
    block!("matmul-1");
    assert_eq!(stream.download(&y)?, [65.0; 6]);
    let context = hipblaslt::BlasLt::new(&stream)?;
    block!("matmul-2");
    assert_eq!(stream.download(&y)?, [64.0; 6]);
    Ok(())
}

/// The block only prints, so this shows only that no call fails.
fn monitoring() -> Outcome {
    block!("monitoring-1");
    Ok(())
}

fn multi_gpu() -> Outcome {
    let devices = [Device::new(0)?, Device::new(1)?];
    mod copies {
        items!("multi-gpu-1");
        pub(super) const RUN: fn(&Device, &Device) -> rocm::Result<Vec<f32>> = hand_over;
    }
    mod processes {
        items!("multi-gpu-2");
        pub(super) const RUN: fn(&[f32]) -> rocm::Result<Vec<f32>> = average;
    }
    mod groups {
        items!("multi-gpu-3");
        pub(super) const RUN: fn(&[Communicator], &mut [Buffer<f32>]) -> rocm::Result<()> = sum;
    }
    assert_eq!(copies::RUN(&devices[0], &devices[1])?, [1.0, 2.0]);
    assert_eq!(processes::RUN(&[4.0])?, [4.0]);
    let streams = [devices[0].new_stream()?, devices[1].new_stream()?];
    let mut buffers = [streams[0].upload(&[1.0])?, streams[1].upload(&[2.0])?];
    groups::RUN(&rccl::Communicator::all(&streams)?, &mut buffers)?;
    assert_eq!(streams[1].download(&buffers[1])?, [3.0]);
    Ok(())
}

fn neural_networks() -> Outcome {
    let stream = stream()?;
    let x = full(&stream, [1, 1, 2, 2], 1f32)?;
    let filter = full(&stream, [1, 1, 3, 3], 2f32)?;
    let mut z = full(&stream, [1, 1, 2, 2], 0f32)?;
    block!("neural-networks-1");
    assert_eq!(stream.download(&z)?, [8.0; 4]);
    Ok(())
}

/// The block keeps its results, so this shows only that no call fails.
fn primitives() -> Outcome {
    use hip::map::Sum;
    let stream = stream()?;
    let x = stream.upload(&[0.75f32, 0.25, 1.0])?;
    block!("primitives-1");
    Ok(stream.synchronize()?)
}

fn random() -> Outcome {
    use rocm::reference::random::{Distribution, threshold};
    use rocm::rocrand::{Generator, engine::Philox};
    let stream = stream()?;
    block!("random-1");
    let mut samples = stream.zeros::<f64>(1000)?;
    Generator::<Philox>::new(&stream, 1)?.normal(0.0, 1.0, &mut samples)?;
    let samples = stream.download(&samples)?;
    block!("random-2");
    Ok(())
}

fn runtime() -> Outcome {
    let stream = stream()?;
    let (blas, a) = (Blas::new(&stream)?, full(&stream, [1, 1], 2f32)?);
    let (mut x, mut y) = (full(&stream, [1, 1], 1f32)?, full(&stream, [1, 1], 0f32)?);
    block!("runtime-1");
    let x = stream.download(&x)?[0];
    assert!(x > 0.9 && (x - (2.0 * x).tanh()).abs() < 1e-6, "{x}");
    Ok(())
}

fn solvers() -> Outcome {
    mod program {
        items!("solvers-1");
        pub(super) const RUN: fn() -> rocm::Result<()> = main;
    }
    program::RUN()?;
    let stream = stream()?;
    let (solver, a) = (
        rocsolver::Solver::new(&stream)?,
        full(&stream, [4, 1], 1f64)?,
    );
    let (mut q, mut u) = (full(&stream, [4, 4], 0.0)?, full(&stream, [4, 1], 0.0)?);
    let (mut s, mut vh) = (stream.zeros(1)?, full(&stream, [1, 1], 0.0)?);
    block!("solvers-2");
    assert!((stream.download(&s)?[0] - 2.0).abs() < 1e-14);
    Ok(())
}

fn sparse() -> Outcome {
    let stream = stream()?;
    let (x, mut y) = (stream.upload(&[1.0, 2.0, 3.0])?, stream.zeros(2)?);
    block!("sparse-1");
    assert_eq!(stream.download(&y)?, [1.0, 9.0]);
    Ok(())
}

fn testing() -> Outcome {
    block!("testing-1");
    let stream = stream()?;
    block!("testing-2");
    Ok(())
}
