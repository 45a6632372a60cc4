//! What a cached `map` costs the host, and how near `map`, `sum` and MX quantisation come to the
//! bandwidth of a copy.

use std::ffi::c_void;

use cudarc::driver::sys;
use rocm::hip::kernel::{Compiler, Module};
use rocm::hip::map::{Sum, index};
use rocm::hip::quantize::{MxMatrix, Wide};
use rocm::hip::{Matrix, bf16, f16};
use rocm::lowp::{F4E2M1, F6E2M3, F8E4M3, MxElement, ScaleRule};

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

const GIB: usize = 1 << 30;

const SOURCE: &str = r#"
extern "C" __global__ void bare(const float *x, const float *y, float *z, float scale) {
  z[threadIdx.x] = expf(x[threadIdx.x] * y[threadIdx.x]) + scale;
}"#;

fn call(gpu: &Gpu) -> Outcome {
    let Gpu { device, stream, .. } = gpu;
    let code = Compiler::new().compile(SOURCE, device)?;
    // SAFETY: the code is what the compiler made.
    let function = unsafe { Module::load(device, &code) }?.raw_function("bare")?;
    let (x, y, mut z) = (
        stream.full(256, 1f32)?,
        stream.zeros::<f32>(256)?,
        stream.zeros(256)?,
    );
    let (mut pointers, mut scale) = ([&x, &y, &z].map(|buffer| buffer.as_raw()), 2f32);
    let [a, b, c] = pointers.each_mut().map(|p| std::ptr::from_mut(p).cast());
    let mut list: [*mut c_void; 4] = [a, b, c, (&raw mut scale).cast()];
    let mut bare = || {
        let (function, stream) = (function.as_raw().cast(), stream.as_raw().cast());
        let (list, extra) = (list.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: each buffer has 256 elements, and all their work is on this stream.
        Ok(
            unsafe { sys::cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, list, extra) }
                .result()?,
        )
    };
    let mut ours = || Ok(stream.map((&x, &y), &mut z, |(x, y)| (x * y).exp() + 2.0)?);
    let rivals = &mut [("cuLaunchKernel", &mut bare as _), ("map", &mut ours as _)];
    compare(
        gpu,
        "queue a cached map",
        Method::ENQUEUE.target(1.15),
        rivals,
    )
}

/// Records the time that `work` takes for each GiB of the `bytes` that it reads and writes, beside
/// a copy's. It should reach `share` of the copy's bandwidth.
fn bandwidth(
    gpu: &Gpu,
    title: &str,
    share: Option<f64>,
    bytes: usize,
    mut work: impl FnMut() -> rocm::Result<()>,
) -> Outcome {
    let stream = &gpu.stream;
    let (from, mut to) = (stream.full(GIB, 1u8)?, stream.zeros(GIB)?);
    let mut copy = || Ok(stream.copy(&from, &mut to)?);
    let names = ["a copy, per GiB", "rocm"];
    let rivals = &mut [
        (names[0], &mut copy as _),
        (names[1], &mut (|| Ok(work()?)) as _),
    ];
    let mut times = Method::finished(20, 10).sample(gpu, rivals)?;
    for (own, bytes) in times.iter_mut().zip([2 * GIB, bytes]) {
        own.iter_mut()
            .for_each(|time| *time *= GIB as f64 / bytes as f64);
    }
    gpu.results
        .record(title, share.map(f64::recip), &names, &times);
    Ok(())
}

/// 1 GiB of values between -1 and 1.
fn waves<W: Wide>(gpu: &Gpu) -> Outcome<Matrix<W>> {
    let mut values = Matrix::zeros(&gpu.stream, GIB / size_of::<W>() / 16384, 16384)?;
    gpu.stream.map((), &mut values, |()| {
        (index(0) + 3 * index(1)).cast::<f32>().sin().cast()
    })?;
    Ok(values)
}

fn streaming(gpu: &Gpu) -> Outcome {
    let stream = &gpu.stream;
    let (x, mut y) = (waves::<f32>(gpu)?, waves::<f32>(gpu)?);
    bandwidth(gpu, "map over 1 GiB", Some(0.95), 2 * GIB, || {
        stream.map(&x, &mut y, |x| 2.0 * x + 1.0)
    })?;
    bandwidth(gpu, "sum over 1 GiB, to the host", Some(0.95), GIB, || {
        stream.sum(&x).map(drop)
    })?;
    let mut sums = stream.zeros(x.rows())?;
    bandwidth(gpu, "sum over 1 GiB, left on the device", None, GIB, || {
        stream.reduce_into(Sum, &x, sums.slice_mut(..1)?, |x| x)
    })?;
    for axis in 0..2 {
        let title = format!("sums along axis {axis} of a row-major matrix");
        bandwidth(gpu, &title, None, GIB, || {
            stream.reduce_axis(Sum, axis, &x, &mut sums, |x| x)
        })?;
    }
    Ok(())
}

fn mx<W: Wide, E: MxElement>(gpu: &Gpu, wide: &str) -> Outcome {
    let (stream, mut values) = (&gpu.stream, waves::<W>(gpu)?);
    let mut blocks = MxMatrix::<E>::quantize(stream, &values)?;
    let bytes = GIB + blocks.element_bytes().len() + blocks.scale_bytes().len();
    let title = format!("MX quantisation: {wide} to {}", E::FORMAT.name());
    bandwidth(gpu, &title, Some(0.85), bytes, || {
        blocks.requantize(stream, &values, ScaleRule::Ocp)
    })?;
    let title = format!("MX dequantisation: {} to {wide}", E::FORMAT.name());
    bandwidth(gpu, &title, None, bytes, || {
        blocks.dequantize_into(stream, &mut values)
    })
}

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    call(gpu)?;
    streaming(gpu)?;
    mx::<f32, F8E4M3>(gpu, "f32")?;
    mx::<f32, F6E2M3>(gpu, "f32")?;
    mx::<f32, F4E2M1>(gpu, "f32")?;
    mx::<bf16, F8E4M3>(gpu, "bf16")?;
    mx::<bf16, F6E2M3>(gpu, "bf16")?;
    mx::<bf16, F4E2M1>(gpu, "bf16")?;
    mx::<f16, F8E4M3>(gpu, "f16")
}
