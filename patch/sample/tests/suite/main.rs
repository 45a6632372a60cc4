//! A program calls what `cudaforge` built.

use std::ffi::c_void;

use cudaforge_sample as sample;
use cudarc::driver::{CudaContext, DevicePtrMut, DriverError, LaunchConfig, PushKernelArg};
use cudarc::hip;
use testkit::Outcome;

const X: [f32; 2] = [1.5, 100.0];

/// Launches kernels of one module in turn, each with a thread for each element of [`X`].
fn launch(ptx: &str, names: &[&str]) -> Result<Vec<f32>, DriverError> {
    let stream = CudaContext::new(0)?.new_stream()?;
    let (module, mut x) = (
        stream.context().load_module(ptx.into())?,
        stream.clone_htod(&X)?,
    );
    let config = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (2, 1, 1),
        shared_mem_bytes: 0,
    };
    for name in names {
        // SAFETY: each kernel takes a pointer, and a thread uses its own element.
        unsafe {
            stream
                .launch_builder(&module.load_function(name)?)
                .arg(&mut x)
                .launch(config)
        }?;
    }
    stream.clone_dtoh(&x)
}

/// Gives a library's function a copy of [`X`] and a stream.
fn call(function: impl FnOnce(*mut f32, *mut c_void)) -> Result<Vec<f32>, String> {
    let run = || {
        let stream = CudaContext::new(0)?.new_stream()?;
        let mut x = stream.clone_htod(&X)?;
        let (address, guard) = x.device_ptr_mut(&stream);
        function(address as _, stream.cu_stream().cast());
        drop(guard);
        stream.clone_dtoh(&x)
    };
    run().map_err(|error: DriverError| error.to_string())
}

fn kernels_are_compiled_as_they_are_called() -> Outcome {
    assert_eq!(launch(sample::SCALE, &["scale_f16"])?, [4.5, 300.0]);
    assert_eq!(launch(sample::SCALE, &["scale_u8"])?, [3.0, 44.0]);
    let error = launch(sample::SCALE, &["broken"]).unwrap_err().to_string();
    assert!(
        error.contains("scale.cu") && error.contains("undeclared"),
        "{error}"
    );
    Ok(())
}

fn kernels_share_their_variables() -> Outcome {
    assert_eq!(
        launch(sample::COUNTER, &["step", "step", "total"])?,
        [4.0; 2]
    );
    Ok(())
}

fn what_was_not_compiled_fails_once() -> Outcome {
    // SAFETY: it takes no notice of its arguments.
    let error = call(|x, stream| unsafe { sample::product_f16(x, stream) }).unwrap_err();
    assert!(
        error.contains("product_f16 failed: src/library/tensor.cu was not compiled"),
        "{error}"
    );
    // SAFETY: it would write one element.
    let error = call(|x, stream| assert_eq!(unsafe { sample::only_ptx(x, stream) }, 801));
    assert!(error.unwrap_err().contains("assembly.cu was not compiled"));
    assert_eq!(call(|_, _| ()), Ok(X.to_vec()));
    Ok(())
}

fn a_failure_follows_the_output_to_another_thread() -> Outcome {
    let stream = CudaContext::new(0)?.new_stream()?;
    let x = stream.clone_htod(&X)?;
    // SAFETY: it takes no notice of its arguments.
    unsafe { sample::product_f16(std::ptr::null_mut(), stream.cu_stream().cast()) };
    std::thread::scope(|scope| drop(scope.spawn(|| stream.clone_dtoh(&x).unwrap_err())));
    assert!(stream.clone_dtoh(&x).is_err());
    assert_eq!(stream.clone_dtoh(&x)?, X);
    Ok(())
}

mod library {
    use super::*;

    pub(crate) fn tests() -> Vec<testkit::Test> {
        testkit::tests![
            host_code_launches_kernels,
            ptx_gives_way_to_an_older_branch,
            a_refused_launch_is_an_error
        ]
    }

    /// Scales [`X`] with this many threads, unless the library was not compiled.
    fn scale(threads: u32) -> Result<Result<Vec<f32>, String>, testkit::Failure> {
        // SAFETY: each thread uses its own element, and more than two are more than a block can have.
        match call(|x, stream| unsafe { sample::scale_and_shift(x, threads, 0.25, stream) }) {
            Err(why) if why.contains("ROCM_RS_TARGETS") => testkit::skip(why),
            result => Ok(result),
        }
    }

    fn host_code_launches_kernels() -> Outcome {
        assert_eq!(scale(2)?, Ok(vec![4.75, 300.25]));
        Ok(())
    }

    fn ptx_gives_way_to_an_older_branch() -> Outcome {
        drop(scale(2)?);
        // SAFETY: it uses one element.
        let found = call(|x, stream| assert_eq!(unsafe { sample::bytes_summed(x, stream) }, 0));
        assert_eq!(found, Ok(vec![10.0, 100.0]));
        Ok(())
    }

    fn a_refused_launch_is_an_error() -> Outcome {
        assert!(scale(1 << 20)?.unwrap_err().contains("launch failed"));
        Ok(())
    }
}

fn probe() -> hip::Result<String> {
    hip::platform::allow_cpu_fallback();
    Ok(hip::Device::new(0)?.properties().arch.clone())
}

fn main() {
    let tests = testkit::tests![
        kernels_are_compiled_as_they_are_called,
        kernels_share_their_variables,
        what_was_not_compiled_fails_once,
        a_failure_follows_the_output_to_another_thread
    ];
    // A library's failure reaches other threads too.
    let tests = tests
        .into_iter()
        .chain(library::tests())
        .map(testkit::Test::isolated);
    testkit::main(include_str!("skips.txt"), probe, [tests.collect()])
}
