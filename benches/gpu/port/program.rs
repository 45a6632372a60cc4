// A cudarc program. `port.rs` builds it twice, with cudarc and with the port as `cudarc`.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

use crate::Outcome;

const SOURCE: &str = r#"
    extern "C" __global__ void add(float *sum, const float *a, const float *b, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) sum[i] = a[i] + b[i];
    }"#;

const LEN: u32 = 1024;

/// One launch with three slices on a created stream, after a first whose result is checked.
pub(super) fn launcher() -> Outcome<impl FnMut() -> Outcome> {
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let module = context.load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?;
    let add = module.load_function("add")?;
    let a = stream.clone_htod(&[1.0f32; LEN as usize])?;
    let b = stream.clone_htod(&[2.0f32; LEN as usize])?;
    let mut sum = stream.alloc_zeros::<f32>(LEN as usize)?;

    let mut checked = false;
    Ok(move || {
        let mut launch = stream.launch_builder(&add);
        launch.arg(&mut sum).arg(&a).arg(&b).arg(&LEN);
        // SAFETY: the kernel reads `LEN` elements of `a` and `b`, and writes as many of `sum`.
        unsafe { launch.launch(LaunchConfig::for_num_elems(LEN)) }?;
        if !std::mem::replace(&mut checked, true) {
            assert_eq!(stream.clone_dtoh(&sum)?, [3.0; LEN as usize]);
        }
        Ok(())
    })
}
