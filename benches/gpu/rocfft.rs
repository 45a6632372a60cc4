//! Large FFTs, beside cuFFT's own calls for the same result, on the same memory and stream.

use std::ffi::c_int;
use std::ptr::null_mut;

use cudarc::cublas::sys as cublas;
use cudarc::cufft::sys as cufft;
use cudarc::driver::sys as cuda;
use rocm::hip::{Complex32, Element, Order, Tensor};
use rocm::rocfft::{Norm, Transform};

use crate::calls::direct_handle;
use crate::measure::{Method, compare, uniform};
use crate::{Gpu, Outcome};

const METHOD: Method = Method::finished(40, 10).target(1.01);
const KEEPING: &str = "FFT that keeps its input";
const OVERWRITING: &str = "FFT that gives up its input";

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    complex(gpu, [1 << 24], 0)?;
    complex(gpu, [16_384, 1024], 1)?;
    complex(gpu, [4096, 4096], 0)?;
    complex(gpu, [256, 256, 256], 0)?;
    complex(gpu, [4_000_037], 0)?;
    real(gpu, [8192, 4096])
}

/// A plan of cuFFT's for dense arrays.
struct Direct(cufft::cufftHandle);

impl Direct {
    fn new(gpu: &Gpu, lengths: &[usize], batch: usize, kind: cufft::cufftType) -> Outcome<Self> {
        let mut lengths: Vec<c_int> = lengths.iter().map(|&len| len as c_int).collect();
        let (mut plan, rank, none) = (0, lengths.len() as c_int, null_mut());
        let (lengths, batch) = (lengths.as_mut_ptr(), batch as c_int);
        // SAFETY: there is a length for each dimension, and the stream outlives the plan.
        unsafe {
            cufft::cufftPlanMany(
                &mut plan, rank, lengths, none, 1, 0, none, 1, 0, kind, batch,
            )
            .result()?;
            cufft::cufftSetStream(plan, gpu.stream.as_raw().cast()).result()?;
        }
        Ok(Self(plan))
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and a comparison waits for its work.
        let _ = unsafe { cufft::cufftDestroy(self.0) };
    }
}

fn array<T: Element, const N: usize>(
    gpu: &Gpu,
    shape: [usize; N],
    value: impl FnMut() -> T,
) -> Outcome<(Vec<T>, Tensor<T, N>)> {
    let values = Vec::from_iter(std::iter::repeat_with(value).take(shape.iter().product()));
    let array = Tensor::new(gpu.stream.upload(&values)?, shape, Order::RowMajor)?;
    Ok((values, array))
}

fn versus(
    gpu: &Gpu,
    title: &str,
    (name, mut direct): (&str, impl FnMut() -> Outcome),
    mut ours: impl FnMut() -> rocm::Result<()>,
) -> Outcome {
    let mut ours = || Ok(ours()?);
    compare(
        gpu,
        title,
        METHOD,
        &mut [(name, &mut direct), ("rocm", &mut ours)],
    )
}

fn check_kept<T: Element + PartialEq, const N: usize>(
    gpu: &Gpu,
    input: &Tensor<T, N>,
    values: &[T],
) -> Outcome {
    let is_kept = gpu.stream.download(input)? == values;
    Ok(is_kept.then_some(()).ok_or("an FFT changed its input")?)
}

/// Transforms along the axes from `first` on.
fn complex<const N: usize>(gpu: &Gpu, shape: [usize; N], first: usize) -> Outcome {
    let (stream, mut random) = (&gpu.stream, uniform(1));
    let (values, mut input) = array(gpu, shape, || Complex32::new(random(), random()))?;
    let mut output = Tensor::<Complex32, N>::zeros_with_order(stream, shape, Order::RowMajor)?;
    let (from, to) = (input.as_raw().cast(), output.as_raw().cast());

    let batch: usize = shape[..first].iter().product();
    let direct = Direct::new(gpu, &shape[first..], batch, cufft::cufftType::CUFFT_C2C)?;
    // SAFETY: both arrays have the plan's size, and all their work is on one stream.
    let exec = || Ok(unsafe { cufft::cufftExecC2C(direct.0, from, to, -1) }.result()?);
    // cuFFT cannot scale.
    let (blas, len) = (direct_handle(gpu)?, values.len());
    let factor = ((len / batch) as f32).sqrt().recip();
    let exec_and_scale = || {
        exec()?;
        // SAFETY: as above.
        let status =
            unsafe { cublas::cublasCsscal_v2(*blas.handle(), len as c_int, &factor, to.cast(), 1) };
        Ok(status.result()?)
    };

    let transform = Transform::new(shape).axes(first..N);
    let plain = transform.fft::<f32>(stream)?;
    let scaled = transform.norm(Norm::Ortho).fft::<f32>(stream)?;
    let title = |figure| format!("{figure}: complex {shape:?} from axis {first}");
    versus(gpu, &title(KEEPING), ("cuFFT", exec), || {
        plain.run(&input, &mut output)
    })?;
    versus(
        gpu,
        &title("scaled FFT"),
        ("cuFFT, then cublasCsscal", exec_and_scale),
        || scaled.run(&input, &mut output),
    )?;
    check_kept(gpu, &input, &values)?;
    versus(gpu, &title(OVERWRITING), ("cuFFT", exec), || {
        plain.run_overwriting(&mut input, &mut output)
    })
}

fn real(gpu: &Gpu, shape: [usize; 2]) -> Outcome {
    let (stream, transform) = (&gpu.stream, Transform::new(shape));
    let forward = transform.rfft::<f32>(stream)?;
    let (values, mut signal) = array(gpu, shape, uniform(1))?;
    let zeros = || {
        Tensor::<Complex32, 2>::zeros_with_order(stream, forward.output_shape(), Order::RowMajor)
    };
    let (mut spectrum, spare) = (zeros()?, zeros()?);
    let (reals, complexes, copy) = (signal.as_raw(), spectrum.as_raw(), spare.as_raw());

    let direct = Direct::new(gpu, &shape, 1, cufft::cufftType::CUFFT_R2C)?;
    // SAFETY: the arrays have the plan's sizes, and all their work is on one stream.
    let exec = || Ok(unsafe { cufft::cufftExecR2C(direct.0, reals, complexes.cast()) }.result()?);
    let title = |figure| format!("{figure}: real {shape:?}");
    versus(gpu, &title(KEEPING), ("cuFFT", exec), || {
        forward.run(&signal, &mut spectrum)
    })?;
    check_kept(gpu, &signal, &values)?;
    versus(gpu, &title(OVERWRITING), ("cuFFT", exec), || {
        forward.run_overwriting(&mut signal, &mut spectrum)
    })?;

    // This way round cuFFT overwrites its input, so whoever wants to keep that copies it.
    let inverse = transform.norm(Norm::None).irfft::<f32>(stream)?;
    let direct = Direct::new(gpu, &shape, 1, cufft::cufftType::CUFFT_C2R)?;
    let bytes = spare.len() * size_of::<Complex32>();
    // SAFETY: as above.
    let copy_and_exec = || unsafe {
        cuda::cuMemcpyAsync(copy as u64, complexes as u64, bytes, stream.as_raw().cast())
            .result()?;
        Ok(cufft::cufftExecC2R(direct.0, copy.cast(), reals).result()?)
    };
    let title = format!("inverse real FFT that keeps its input: {shape:?}");
    versus(gpu, &title, ("a copy, then cuFFT", copy_and_exec), || {
        inverse.run(&spectrum, &mut signal)
    })
}
