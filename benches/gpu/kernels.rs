//! The host's time to launch a kernel with three buffers.

use std::ffi::c_void;

use cudarc::driver::{self, CudaContext, PushKernelArg, sys};
use rocm::hip::kernel::{Compiler, In, LaunchConfig, Module, Out};

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

const LENGTH: u32 = 256;

const SOURCE: &str = r#"
extern "C" __global__ void add(const float *x, const float *y, float *sum, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = x[i] + y[i];
}"#;

/// A launch through cudarc, on a created stream of a context of its own.
fn with_cudarc(tracking: bool) -> Outcome<impl FnMut() -> Outcome> {
    let context = CudaContext::new(0)?;
    if !tracking {
        // SAFETY: the buffers are used on one stream, and outlive its work.
        unsafe { context.disable_event_tracking() };
    }
    let stream = context.new_stream()?;
    let module = context.load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?;
    let add = module.load_function("add")?;
    let buffer = || stream.alloc_zeros::<f32>(LENGTH as usize);
    let (x, y, mut sum) = (buffer()?, buffer()?, buffer()?);
    let config = driver::LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (LENGTH, 1, 1),
        shared_mem_bytes: 0,
    };
    Ok(move || {
        let mut launch = stream.launch_builder(&add);
        launch.arg(&x).arg(&y).arg(&mut sum).arg(&LENGTH);
        // SAFETY: each buffer has `LENGTH` elements.
        Ok(unsafe { launch.launch(config) }.map(drop)?)
    })
}

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let Gpu { device, stream, .. } = gpu;
    let code = Compiler::new().compile(SOURCE, device)?;
    // SAFETY: the code is what the compiler made.
    let module = unsafe { Module::load(device, &code) }?;
    let add = module.function::<(In<f32>, In<f32>, Out<f32>, u32)>("add")?;
    let buffer = |value| stream.full(LENGTH as usize, value);
    let (x, y, mut sum) = (buffer(1.0)?, buffer(2.0)?, buffer(0.0)?);

    // On this platform our handles are CUDA's, so the bare call has the very same operands.
    let (function, raw_stream) = (add.as_raw().cast(), stream.as_raw().cast());
    let (mut pointers, mut length) = ([&x, &y, &sum].map(|buffer| buffer.as_raw()), LENGTH);
    let [a, b, c] = pointers.each_mut().map(|p| std::ptr::from_mut(p).cast());
    let mut list: [*mut c_void; 4] = [a, b, c, (&raw mut length).cast()];
    let mut bare = || {
        let (list, extra) = (list.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: each buffer has `LENGTH` elements, and all their work is on this stream.
        let status = unsafe {
            sys::cuLaunchKernel(function, 1, 1, 1, LENGTH, 1, 1, 0, raw_stream, list, extra)
        };
        Ok(status.result()?)
    };
    let config = LaunchConfig::new(1, LENGTH);
    // SAFETY: each buffer has `LENGTH` elements.
    let mut ours = || Ok(unsafe { add.launch(stream, config, (&x, &y, &mut sum, LENGTH)) }?);
    // An empty grid goes through all our checks and ordering, and stops short of the driver.
    let (empty, mut spare) = (LaunchConfig::new(0, LENGTH), buffer(0.0)?);
    // SAFETY: as above.
    let mut overhead = || Ok(unsafe { add.launch(stream, empty, (&x, &y, &mut spare, LENGTH)) }?);

    compare(
        gpu,
        "queue a launch with three buffers",
        Method::ENQUEUE.target(1.03),
        &mut [
            ("cuLaunchKernel", &mut bare),
            ("rocm", &mut ours),
            ("rocm, without the driver", &mut overhead),
            ("cudarc, tracking off", &mut with_cudarc(false)?),
            ("cudarc", &mut with_cudarc(true)?),
        ],
    )?;
    // The bare call wrote the same sums.
    stream.fill(&mut sum, 0.0)?;
    // SAFETY: each buffer has `LENGTH` elements.
    unsafe { add.launch(stream, config, (&x, &y, &mut sum, LENGTH)) }?;
    if stream.download(&sum)? != [3.0; LENGTH as usize] {
        return Err("the kernel's sums are wrong".into());
    }
    Ok(())
}
