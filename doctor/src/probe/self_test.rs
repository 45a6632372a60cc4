//! One small operation per library, whose result is known.

use rocm::hip::{self, Matrix, Stream, Tensor, f16};
use rocm::miopen::{Convolution, Dnn};
use rocm::rccl::{Collectives, Communicator, Reduction};
use rocm::rocrand::{Generator, engine::Philox};
use rocm::rocsparse::{CsrMatrix, Operation, Sparse};
use rocm::{amdsmi, hipblaslt, rocblas, rocfft, rocsolver};

use super::{Result, check};
use crate::library::Library;
use crate::report::{Cause, Failure};

/// Runs the library's test, and says what it did.
pub(super) fn run(library: Library, stream: &Stream) -> Result<&'static str> {
    match library {
        Library::Hip => copy(stream).and(Ok("copied to, on and from the GPU")),
        Library::Hiprtc => kernel(stream).and(Ok("compiled and ran a kernel")),
        Library::Rocblas => gemm(stream).and(Ok("multiplied matrices in f32")),
        Library::Hipblaslt => matmul(stream).and(Ok("multiplied matrices in f16")),
        Library::Rocfft => fft(stream).and(Ok("transformed a signal")),
        Library::Rocrand => random(stream).and(Ok("drew uniform numbers")),
        Library::Rocsparse => spmv(stream).and(Ok("multiplied a sparse matrix by a vector")),
        Library::Rocsolver => solve(stream).and(Ok("solved a linear system")),
        Library::Rccl => all_reduce(stream).and(Ok("reduced over one rank")),
        Library::Miopen => convolve(stream).and(Ok("convolved an image")),
        Library::Amdsmi => identity(stream).and(Ok("found the GPU and its memory")),
        Library::Roctx => Ok(hip::trace::scope(
            "rocm-doctor",
            || "opened and closed a range",
        )?),
    }
}

fn copy(stream: &Stream) -> Result<()> {
    let mut copy = stream.zeros(4)?;
    stream.copy(&stream.upload(&[1u32, 2, 3, 4])?, &mut copy)?;
    check(&stream.download(&copy)?, &[1.0, 2.0, 3.0, 4.0], 0.0)
}

fn kernel(stream: &Stream) -> Result<()> {
    let mut squares = stream.zeros(3)?;
    stream.map(&stream.upload(&[2u32, 3, 4])?, &mut squares, |x| x * x)?;
    check(&stream.download(&squares)?, &[4.0, 9.0, 16.0], 0.0)
}

const SIDE: usize = 16;

/// Two matrices of small integers, and their product, which is exact even in `f16`.
fn factors<T: hip::Element + From<u8>>(stream: &Stream) -> Result<([Matrix<T>; 3], Vec<f64>)> {
    let [a, b] =
        [7, 9].map(|period| Vec::from_iter((0..SIDE * SIDE).map(|at| (at % period) as u8)));
    let entry = |at: usize| {
        let term = |k| f64::from(a[at / SIDE * SIDE + k] * b[k * SIDE + at % SIDE]);
        (0..SIDE).map(term).sum()
    };
    let upload = |values: &[u8]| {
        let values = Vec::from_iter(values.iter().map(|&value| T::from(value)));
        Matrix::from_slice(stream, [SIDE, SIDE], &values)
    };
    let matrices = [upload(&a)?, upload(&b)?, Matrix::zeros(stream, SIDE, SIDE)?];
    Ok((matrices, (0..SIDE * SIDE).map(entry).collect()))
}

fn gemm(stream: &Stream) -> Result<()> {
    let ([a, b, mut c], product) = factors::<f32>(stream)?;
    rocblas::Blas::new(stream)?.gemm(1.0, &a, &b, 0.0, &mut c)?;
    check(&stream.download(&c)?, &product, 0.0)
}

fn matmul(stream: &Stream) -> Result<()> {
    let ([a, b, mut c], product) = factors::<f16>(stream)?;
    let matmul = hipblaslt::Matmul::new(&a, &b, &mut c);
    hipblaslt::BlasLt::new(stream)?.plan(&matmul)?.run(matmul)?;
    check(&stream.download(&c)?, &product, 0.0)
}

fn fft(stream: &Stream) -> Result<()> {
    let signal = Matrix::from_slice(stream, [1, 4], &[1.0f64, 2.0, 3.0, 5.0])?;
    let mut spectrum = Matrix::zeros(stream, 1, 3)?;
    let plan = rocfft::Transform::new([1, 4])
        .axes([1])
        .rfft::<f64>(stream)?;
    plan.run(&signal, &mut spectrum)?;
    let spectrum = stream.download(&spectrum)?;
    let parts = Vec::from_iter(spectrum.iter().flat_map(|bin| [bin.re, bin.im]));
    check(&parts, &[11.0, 0.0, -2.0, 3.0, -3.0, 0.0], 1e-12)
}

fn random(stream: &Stream) -> Result<()> {
    let mut values = stream.zeros::<f32>(4096)?;
    Generator::<Philox>::new(stream, 1)?.uniform(&mut values)?;
    check_uniform(&stream.download(&values)?)
}

/// Every value lies in (0, 1], which one that was never written does not, and they spread evenly.
fn check_uniform(values: &[f32]) -> Result<()> {
    let count = values.len() as f64;
    let share =
        |top: f32| values.iter().filter(|&&it| it > 0.0 && it <= top).count() as f64 / count;
    check(&[share(1.0)], &[1.0], 0.0)?;
    // Six standard deviations of a share.
    let tolerance = 3.0 / count.sqrt();
    check(&[0.25, 0.5, 0.75].map(share), &[0.25, 0.5, 0.75], tolerance)
}

fn spmv(stream: &Stream) -> Result<()> {
    let entries = [(0, 0, 2.0), (0, 2, 3.0), (1, 1, 4.0)];
    let a = CsrMatrix::<f32>::from_triplets(stream, [2, 3], entries)?;
    let mut y = stream.zeros(2)?;
    let plan = Sparse::new(stream)?.plan_spmv(Operation::Plain, &a)?;
    plan.run(1.0, &a, &stream.upload(&[1.0, 10.0, 100.0])?, 0.0, &mut y)?;
    check(&stream.download(&y)?, &[302.0, 40.0], 0.0)
}

fn solve(stream: &Stream) -> Result<()> {
    let a = Matrix::from_slice(stream, [2, 2], &[1.0f64, 3.0, 4.0, 2.0])?;
    let b = Matrix::from_slice(stream, [2, 1], &[11.0, 14.0])?;
    let mut x = Matrix::zeros(stream, 2, 1)?;
    rocsolver::Solver::new(stream)?.lu(&a)?.solve(&b, &mut x)?;
    check(&stream.download(&x)?, &[2.0, 3.0], 1e-12)
}

fn all_reduce(stream: &Stream) -> Result<()> {
    let (values, mut sums) = (stream.upload(&[1.0f32, 2.0])?, stream.zeros(2)?);
    for rank in Communicator::all(std::slice::from_ref(stream))? {
        rank.all_reduce(&values, &mut sums, Reduction::Sum)?;
        rank.synchronize()?;
    }
    check(&stream.download(&sums)?, &[1.0, 2.0], 0.0)
}

fn convolve(stream: &Stream) -> Result<()> {
    let image = Tensor::from_slice(stream, [1, 1, 2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 7.0])?;
    let filter = Tensor::from_slice(stream, [1, 1, 2, 2], &[1.0, 0.0, 2.0, -1.0])?;
    let mut output = Tensor::from_slice(stream, [1, 1, 1, 2], &[0.0; 2])?;
    let convolution = Convolution::new(image.shape(), filter.shape());
    convolution
        .forward(&Dnn::new(stream)?)?
        .run(&image, &filter, &mut output)?;
    // Winograd's algorithm, which MIOpen may choose, is not exact.
    check(&stream.download(&output)?, &[4.0, 5.0], 1e-4)
}

fn identity(stream: &Stream) -> Result<()> {
    let gpu = amdsmi::Gpu::of_device(&stream.device())?;
    match gpu.memory_total(amdsmi::Memory::Vram)? {
        Some(amdsmi::Bytes(1..)) => Ok(()),
        _ => Err(Failure::new(
            Cause::Error,
            format!("{gpu} reports no memory"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::check_uniform;

    #[test]
    fn one_value_out_of_range_fails() {
        let mut values = Vec::from_iter((1..=4096).map(|at| at as f32 / 4096.0));
        assert!(check_uniform(&values).is_ok());
        for wrong in [0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            values[4095] = wrong;
            assert!(check_uniform(&values).is_err(), "{wrong}");
        }
    }
}
