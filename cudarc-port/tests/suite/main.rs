//! The port's own tests, the same for every platform. cudarc's run in `cargo xtask cudarc-suite`.

mod blas;
mod collectives;
mod conversions;
mod cudnn;
mod exact;
mod fft;
mod foreign;
mod guarantees;
mod language;
mod libm;
mod loading;
mod matmul;
mod numbers;
mod raw_blas;
mod raw_memory;
mod references;
mod warps;

use std::fmt::Display;
use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaStream, DeviceRepr, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::{Ptx, compile_ptx};
use testkit::Failure;

type Result<T> = std::result::Result<T, Failure>;

fn stream() -> Result<Arc<CudaStream>> {
    Ok(CudaContext::new(0)?.new_stream()?)
}

fn load(stream: &CudaStream, ptx: Ptx) -> Result<CudaFunction> {
    Ok(stream.context().load_module(ptx)?.load_function("kernel")?)
}

fn block(threads: u32) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (threads, 1, 1),
        shared_mem_bytes: 0,
    }
}

/// Runs `kernel(T *data)` in one block, and gives the data afterwards.
///
/// # Safety
/// The kernel stays within the data.
unsafe fn run<T: DeviceRepr>(ptx: Ptx, threads: u32, data: &[T]) -> Result<Vec<T>> {
    let stream = stream()?;
    let (kernel, mut data) = (load(&stream, ptx)?, stream.clone_htod(data)?);
    // SAFETY: the caller's promise.
    unsafe {
        stream
            .launch_builder(&kernel)
            .arg(&mut data)
            .launch(block(threads))
    }?;
    Ok(stream.clone_dtoh(&data)?)
}

/// Compiles `kernel(element *data)`, in which `t` is the thread's index.
fn kernel(head: &str, element: &str, body: &str) -> Result<Ptx> {
    let signature = format!("extern \"C\" __global__ void kernel({element} *data)");
    Ok(compile_ptx(format!(
        "{head}\n{signature} {{\nint t = threadIdx.x;\n{body}\n}}"
    ))?)
}

#[track_caller]
fn assert_fails<T>(result: std::result::Result<T, impl Display>, words: &[&str]) {
    let Err(error) = result else {
        panic!("the call succeeded")
    };
    let text = error.to_string();
    assert!(
        words.iter().all(|word| text.contains(word)),
        "{words:?} are not all in: {text}"
    );
}

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    Ok(hip::Device::new(0)?.properties().arch.clone())
}

fn main() {
    let tests = [
        blas::tests(),
        collectives::tests(),
        conversions::tests(),
        cudnn::tests(),
        exact::tests(),
        fft::tests(),
        foreign::tests(),
        guarantees::tests(),
        language::tests(),
        libm::tests(),
        loading::tests(),
        matmul::tests(),
        raw_blas::tests(),
        raw_memory::tests(),
        references::tests(),
        warps::tests(),
    ];
    testkit::main(include_str!("skips.txt"), probe, tests)
}
