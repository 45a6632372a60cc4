//! Large FFTs, beside cuFFT's own calls on the same memory and stream.

use std::ffi::c_int;
use std::ptr::null_mut;

use cudarc::cufft::sys as cufft;
use rocm::hip::{Complex32, Order, Tensor};
use rocm::rocfft::{Norm, Transform};

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

const METHOD: Method = Method::finished(40, 10);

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

/// Transforms along the axes from `first` on. The data is zero, which stays finite.
fn complex<const N: usize>(gpu: &Gpu, shape: [usize; N], first: usize) -> Outcome {
    let stream = &gpu.stream;
    let zeros = || Tensor::<Complex32, N>::zeroed(stream, shape, Order::RowMajor);
    let arrays = std::cell::RefCell::new((zeros()?, zeros()?));
    let (from, to) = (
        arrays.borrow().0.as_raw().cast(),
        arrays.borrow().1.as_raw().cast(),
    );

    let batch = shape[..first].iter().product();
    let direct = Direct::new(gpu, &shape[first..], batch, cufft::cufftType::CUFFT_C2C)?;
    let transform = Transform::new(shape).axes(first..N);
    let plain = transform.fft::<f32>(stream)?;
    let scaled = transform.norm(Norm::Ortho).fft::<f32>(stream)?;
    let run = |plan: &rocm::rocfft::Plan<Complex32, Complex32, N>, preserve| {
        let (input, output) = &mut *arrays.borrow_mut();
        Ok(match preserve {
            true => plan.run(&*input, output),
            false => plan.run_overwriting(input, output),
        }?)
    };
    // SAFETY: both arrays have the plan's size, and all their work is on one stream.
    let mut vendor = || Ok(unsafe { cufft::cufftExecC2C(direct.0, from, to, -1) }.result()?);
    let title = format!("complex f32 {shape:?}, from axis {first}");
    compare(
        gpu,
        &title,
        METHOD,
        &mut [
            ("cufftExecC2C", &mut vendor),
            ("run_overwriting", &mut || run(&plain, false)),
            ("run, which copies", &mut || run(&plain, true)),
            ("run_overwriting, scaled", &mut || run(&scaled, false)),
        ],
    )?;
    Ok(())
}

fn real(gpu: &Gpu, shape: [usize; 2]) -> Outcome {
    let plan = Transform::new(shape).rfft::<f32>(&gpu.stream)?;
    let direct = Direct::new(gpu, &shape, 1, cufft::cufftType::CUFFT_R2C)?;
    let mut input = Tensor::zeroed(&gpu.stream, shape, Order::RowMajor)?;
    let mut output =
        Tensor::<Complex32, 2>::zeroed(&gpu.stream, plan.output_shape(), Order::RowMajor)?;
    let (from, to) = (input.as_raw(), output.as_raw().cast());
    // SAFETY: both arrays have the plan's size, and all their work is on one stream.
    let mut vendor = || Ok(unsafe { cufft::cufftExecR2C(direct.0, from, to) }.result()?);
    let mut ours = || Ok(plan.run_overwriting(&mut input, &mut output)?);
    let title = format!("real f32 {shape:?}");
    compare(
        gpu,
        &title,
        METHOD,
        &mut [
            ("cufftExecR2C", &mut vendor),
            ("run_overwriting", &mut ours),
        ],
    )?;
    Ok(())
}
